//! Certificates and their keys.

use anyhow::{Context, Result, bail, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};
use time::{Duration, OffsetDateTime};
use x509_parser::certificate::X509Certificate;

const AUTHORITY_DAYS: i64 = 3650;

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
        let mut params = params(name, None, AUTHORITY_DAYS);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.extend([KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign]);
        Ok(Self { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// A client certificate from this CA, which ends no later than the CA does.
    pub fn issue(&self, user: &str, group: Option<&str>, days: i64) -> Result<Self> {
        let key = generate()?;
        let mut params = params(user, group, days);
        params.not_after = params.not_after.min(self.expiry()?);
        ensure!(params.not_after > OffsetDateTime::now_utc(), "the CA has expired");
        params.is_ca = IsCa::ExplicitNoCa;
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        params.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, read_key(&self.key)?)?;
        let leaf = Self { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() };
        // rcgen drops a repeated attribute from the issuer's name, and then nothing would accept the leaf.
        leaf.verify(Some(self)).context("this CA's name repeats an attribute, which kubekiln cannot sign with")?;
        Ok(leaf)
    }

    pub fn expiry(&self) -> Result<OffsetDateTime> {
        self.inspect(|certificate| certificate.validity().not_after.to_datetime())
    }

    /// Checks that key and certificate belong together, and that this is a leaf of `authority`, or else a CA.
    pub fn verify(&self, authority: Option<&Pair>) -> Result<()> {
        let key = read_key(&self.key)?;
        self.inspect(|certificate| {
            ensure!(
                *certificate.public_key().subject_public_key.data == *key.public_key_raw(),
                "the key does not match the certificate"
            );
            let Some(authority) = authority else {
                ensure!(certificate.is_ca(), "the certificate is not a CA's");
                let usage = certificate.key_usage().ok().flatten();
                ensure!(usage.is_none_or(|usage| usage.value.key_cert_sign()), "the CA may not sign certificates");
                return Ok(());
            };
            let is_issuer = |ca: &X509Certificate| {
                ca.subject().as_raw() == certificate.issuer().as_raw()
                    && certificate.verify_signature(Some(ca.public_key())).is_ok()
            };
            ensure!(
                authority.inspect(is_issuer)?,
                "the certificate is from another CA; `kubekiln secrets update --leaves` reissues it"
            );
            Ok(())
        })?
    }

    fn inspect<T>(&self, look: impl FnOnce(&X509Certificate) -> T) -> Result<T> {
        let block = pem::parse(&self.certificate).ok().context("the certificate is not in PEM")?;
        let (_, certificate) =
            x509_parser::parse_x509_certificate(block.contents()).ok().context("the certificate cannot be read")?;
        Ok(look(&certificate))
    }
}

/// rcgen's own default is P-384, which is many times slower in ring and in old releases of Go.
fn generate() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

pub fn new_key() -> Result<String> {
    Ok(generate()?.serialize_pem())
}

fn params(common_name: &str, organisation: Option<&str>, days: i64) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    if let Some(organisation) = organisation {
        params.distinguished_name.push(DnType::OrganizationName, organisation);
    }
    params.distinguished_name.push(DnType::CommonName, common_name);
    // New machines often boot with their clock in local time.
    params.not_before = OffsetDateTime::now_utc() - Duration::days(1);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days);
    params.key_usages.push(KeyUsagePurpose::DigitalSignature);
    params
}

/// Reads PKCS#8, and the older forms that kubeadm and cfssl write, which ring takes only inside PKCS#8.
fn read_key(text: &str) -> Result<KeyPair> {
    const RSA: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00";
    const P256: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
    const P384: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x05\x2b\x81\x04\x00\x22";
    let blocks = pem::parse_many(text).unwrap_or_default();
    let block = blocks.iter().find(|block| block.tag().ends_with("PRIVATE KEY")).context("the key is not in PEM")?;
    let wrapped = |algorithm: &&[u8]| {
        der(0x30, &[b"\x02\x01\x00".to_vec(), der(0x30, algorithm), der(0x04, block.contents())].concat())
    };
    let candidates = match block.tag() {
        "PRIVATE KEY" => vec![block.contents().to_vec()],
        "RSA PRIVATE KEY" | "EC PRIVATE KEY" => [RSA, P256, P384].iter().map(wrapped).collect(),
        _ => bail!("the key has a passphrase or an unusual form; convert it with `openssl pkcs8 -topk8 -nocrypt`"),
    };
    // Classic nodes' Go and OpenSSL take no Ed25519.
    let mut keys = candidates.into_iter().filter_map(|candidate| KeyPair::try_from(candidate).ok());
    let key = keys.find(|key| key.algorithm() != &rcgen::PKCS_ED25519);
    key.context("the key is not RSA of 2,048 to 4,096 bits, P-256 or P-384, or it has a passphrase")
}

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let length: Vec<u8> = content.len().to_be_bytes().into_iter().skip_while(|byte| *byte == 0).collect();
    let long_form = (content.len() > 127).then_some(0x80 | length.len() as u8);
    [tag].into_iter().chain(long_form).chain(length).chain(content.iter().copied()).collect()
}
