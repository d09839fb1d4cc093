//! Certificates and their keys.

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use pkcs8::der::asn1::{Any, AnyRef, BitStringRef, OctetStringRef, Utf8StringRef};
use pkcs8::der::{Decode, Encode, Tag};
use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier, PrivateKeyInfoRef};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData, SigningKey,
};
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ECDSA_P384_SHA384_FIXED, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey,
    VerificationAlgorithm,
};
use serde::{Deserialize, Serialize};
use time::{Duration, OffsetDateTime};
use x509_parser::certificate::X509Certificate;

const AUTHORITY_DAYS: i64 = 3650;

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const ORGANIZATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.10");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
const P384: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.34");

/// Both in PEM.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    pub fn is_empty(&self) -> bool {
        self.certificate.is_empty() && self.key.is_empty()
    }

    pub fn new_authority(name: &str) -> Result<Self> {
        let key = generate()?;
        let mut params = params(name, AUTHORITY_DAYS);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.extend([KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign]);
        Ok(Self { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// A client certificate from this CA, which ends no later than the CA does.
    pub fn issue(&self, user: &str, groups: &[&str], days: i64) -> Result<Self> {
        let key = generate()?;
        let mut params = params(user, days);
        params.not_after = params.not_after.min(expiry(&self.certificate)?);
        ensure!(params.not_after > OffsetDateTime::now_utc(), "the CA has expired");
        params.is_ca = IsCa::ExplicitNoCa;
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        params.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, read_key(&self.key)?)?;
        let draft = params.signed_by(&key, &issuer)?;
        let issuer_name = inspect(&self.certificate, |ca| ca.subject().as_raw().to_vec())?;
        let certificate = with_names(draft.der(), &issuer_name, &subject(user, groups)?, issuer.key())?;
        Ok(Self { certificate: to_pem(&pem::Pem::new("CERTIFICATE", certificate)), key: key.serialize_pem() })
    }

    pub fn verify_key(&self) -> Result<()> {
        let key = read_key(&self.key)?;
        let matches = inspect(&self.certificate, |certificate| has_key(certificate, &key))?;
        ensure!(matches, "the key does not match the certificate");
        Ok(())
    }
}

pub fn belong_together(certificate: &str, key: &str) -> bool {
    read_key(key).and_then(|key| inspect(certificate, |certificate| has_key(certificate, &key))).unwrap_or(false)
}

fn has_key(certificate: &X509Certificate, key: &KeyPair) -> bool {
    *certificate.public_key().subject_public_key.data == *key.public_key_raw()
}

/// The public half of a private key, in PEM.
pub fn public_key(key: &str) -> Result<String> {
    Ok(public_pem(read_key(key)?.subject_public_key_info()))
}

/// The public key of each certificate and key in `text`.
pub fn public_keys(text: &str) -> Vec<String> {
    let public = |block: &String| {
        let of_certificate = inspect(block, |certificate| public_pem(certificate.public_key().raw.to_vec()));
        of_certificate.or_else(|_| public_key(block)).unwrap_or_else(|_| block.clone())
    };
    pem_blocks(text, "").iter().map(public).collect()
}

fn public_pem(der: Vec<u8>) -> String {
    to_pem(&pem::Pem::new("PUBLIC KEY", der))
}

pub fn expiry(certificate: &str) -> Result<OffsetDateTime> {
    inspect(certificate, |certificate| certificate.validity().not_after.to_datetime())
}

pub fn verify_may_sign(certificate: &str) -> Result<()> {
    inspect(certificate, |certificate| {
        ensure!(certificate.is_ca(), "the certificate is not a CA's");
        let usage = certificate.key_usage().ok().flatten();
        ensure!(usage.is_none_or(|usage| usage.value.key_cert_sign()), "the CA may not sign certificates");
        Ok(())
    })?
}

pub fn is_signed_by(certificate: &str, issuer: &str) -> bool {
    let signs = |issuer: &X509Certificate| {
        inspect(certificate, |certificate| {
            issuer.subject().as_raw() == certificate.issuer().as_raw()
                && certificate.verify_signature(Some(issuer.public_key())).is_ok()
        })
    };
    matches!(inspect(issuer, signs), Ok(Ok(true)))
}

/// Whether the first key in `keys` signed a service account token. Old releases name no key in their tokens.
pub fn has_signed_token(keys: &str, token: &str) -> bool {
    let verify = || {
        let (message, signature) = token.trim().rsplit_once('.')?;
        let key = read_key(keys).ok()?;
        let algorithms: [&dyn VerificationAlgorithm; 3] =
            [&ECDSA_P256_SHA256_FIXED, &ECDSA_P384_SHA384_FIXED, &RSA_PKCS1_2048_8192_SHA256];
        let signature = URL_SAFE_NO_PAD.decode(signature).ok()?;
        let mut verifiers = algorithms.into_iter().map(|algorithm| UnparsedPublicKey::new(algorithm, key.der_bytes()));
        Some(verifiers.any(|verifier| verifier.verify(message.as_bytes(), &signature).is_ok()))
    };
    verify() == Some(true)
}

fn inspect<T>(certificate: &str, look: impl FnOnce(&X509Certificate) -> T) -> Result<T> {
    let block = pem::parse(certificate).ok().context("the certificate is not in PEM")?;
    let (_, certificate) =
        x509_parser::parse_x509_certificate(block.contents()).ok().context("the certificate cannot be read")?;
    Ok(look(&certificate))
}

/// Each block of `text` whose label ends with `tag`.
pub fn pem_blocks(text: &str, tag: &str) -> Vec<String> {
    pem::parse_many(text).unwrap_or_default().iter().filter(|block| block.tag().ends_with(tag)).map(to_pem).collect()
}

fn to_pem(block: &pem::Pem) -> String {
    pem::encode_config(block, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}

/// rcgen's own default is P-384, which is many times slower in ring and in old releases of Go.
fn generate() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

pub fn new_key() -> Result<String> {
    Ok(generate()?.serialize_pem())
}

fn params(common_name: &str, days: i64) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    // A new machine often takes its local time for UTC, so its clock can be hours behind.
    params.not_before = OffsetDateTime::now_utc() - Duration::days(1);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days);
    params.key_usages.push(KeyUsagePurpose::DigitalSignature);
    params
}

/// A name in DER. Kubernetes takes the user from its common name, and a group from each organization.
fn subject(user: &str, groups: &[&str]) -> Result<Vec<u8>> {
    let mut parts = Vec::new();
    for (kind, text) in groups.iter().map(|group| (ORGANIZATION, *group)).chain([(COMMON_NAME, user)]) {
        let attribute = vec![AnyRef::from(&kind), Utf8StringRef::new(text)?.into()];
        parts.push(Any::new(Tag::Set, attribute.to_der()?)?);
    }
    Ok(parts.to_der()?)
}

/// Puts these names into a certificate, and signs it again. rcgen keeps only one attribute of each kind in a name,
/// which would lose groups, and parts of an issuer such as `DC=example,DC=com`.
fn with_names(certificate: &[u8], issuer: &[u8], subject: &[u8], key: &KeyPair) -> Result<Vec<u8>> {
    // The fields are those of RFC 5280, section 4.1.
    let parts = Vec::<AnyRef>::from_der(certificate)?;
    let [body, algorithm, _signature] = parts[..] else { bail!("the new certificate cannot be read") };
    let mut fields: Vec<AnyRef> = body.decode_as()?;
    let [_version, _serial, _algorithm, issuer_field, _validity, subject_field, ..] = fields.as_mut_slice() else {
        bail!("the new certificate lacks its names");
    };
    *issuer_field = AnyRef::from_der(issuer)?;
    *subject_field = AnyRef::from_der(subject)?;
    let body = fields.to_der()?;
    let signature = BitStringRef::from_bytes(&key.sign(&body)?)?.to_der()?;
    Ok(vec![AnyRef::from_der(&body)?, algorithm, AnyRef::from_der(&signature)?].to_der()?)
}

/// Reads PKCS#8, and the older forms that kubeadm and cfssl write, which ring takes only inside PKCS#8.
fn read_key(text: &str) -> Result<KeyPair> {
    let blocks = pem::parse_many(text).unwrap_or_default();
    let block = blocks.iter().find(|block| block.tag().ends_with("PRIVATE KEY")).context("the key is not in PEM")?;
    let wrapped = |oid, parameters| {
        let algorithm = AlgorithmIdentifierRef { oid, parameters: Some(parameters) };
        PrivateKeyInfoRef::new(algorithm, OctetStringRef::new(block.contents())?).to_der()
    };
    let candidates = match block.tag() {
        "PRIVATE KEY" => vec![block.contents().to_vec()],
        "RSA PRIVATE KEY" => vec![wrapped(RSA, AnyRef::NULL)?],
        "EC PRIVATE KEY" => vec![wrapped(ELLIPTIC_CURVE, (&P256).into())?, wrapped(ELLIPTIC_CURVE, (&P384).into())?],
        _ => bail!("the key has a passphrase or an unusual form; convert it with `openssl pkcs8 -topk8 -nocrypt`"),
    };
    // The Go and OpenSSL of classic nodes cannot use Ed25519.
    let mut keys = candidates.into_iter().filter_map(|candidate| KeyPair::try_from(candidate).ok());
    let key = keys.find(|key| key.algorithm() != &rcgen::PKCS_ED25519);
    key.context("the key is not RSA of 2,048 to 4,096 bits, P-256 or P-384, or it has a passphrase")
}
