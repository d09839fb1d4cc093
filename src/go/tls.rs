//! The names of TLS versions and cipher suites.

use super::Parsed;
use crate::diagnostic::closest;

const VERSIONS: [&str; 4] = ["VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"];

/// What `crypto/tls` implements, secure or not, and the two older names that Kubernetes and etcd keep.
const CIPHERS: [&str; 27] = [
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_ECDSA_WITH_RC4_128_SHA",
    "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_RSA_WITH_RC4_128_SHA",
    "TLS_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_RSA_WITH_AES_256_CBC_SHA",
    "TLS_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_RSA_WITH_RC4_128_SHA",
];

/// A version as Kubernetes names it. The result is the minor: 2 for `VersionTLS12`.
pub fn tls_version(text: &str) -> Parsed<usize> {
    VERSIONS.iter().position(|known| *known == text).ok_or_else(|| {
        let digits: String = text.chars().filter(char::is_ascii_digit).collect();
        match VERSIONS.iter().find(|known| digits.len() == 2 && known.ends_with(&digits)) {
            Some(meant) => format!("write `{meant}`"),
            None => format!("choose from {}", VERSIONS.join(", ")),
        }
    })
}

/// One cipher suite, by its name in Go.
pub fn tls_cipher(text: &str) -> Parsed<&'static str> {
    CIPHERS.into_iter().find(|known| *known == text).ok_or_else(|| match closest(text, CIPHERS) {
        Some(meant) if meant == text.trim() => "remove the blanks around the commas".to_owned(),
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "use the names of Go's crypto/tls, such as `TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256`".to_owned(),
    })
}
