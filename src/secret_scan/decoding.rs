//! Undoes the encodings in which a secret may hide.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

/// The most that is unpacked from one data URL to look for secrets.
const MOST_UNPACKED: u64 = 4 << 20;

pub fn decoded_base64(text: &str) -> Option<String> {
    let bytes = STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok()?;
    String::from_utf8(unpacked(bytes)).ok()
}

fn unpacked(bytes: Vec<u8>) -> Vec<u8> {
    let mut inner = Vec::new();
    let is_gzip = bytes.starts_with(&[0x1f, 0x8b])
        && flate2::read::GzDecoder::new(bytes.as_slice()).take(MOST_UNPACKED).read_to_end(&mut inner).is_ok();
    if is_gzip { inner } else { bytes }
}

/// The text that a data URL holds, unpacked if it is in gzip.
pub fn data_url(url: &str) -> Option<String> {
    let (header, data) = url.strip_prefix("data:")?.split_once(',')?;
    let bytes: Vec<u8> = percent_encoding::percent_decode_str(data).collect();
    if header.ends_with(";base64") {
        decoded_base64(&String::from_utf8_lossy(&bytes))
    } else {
        String::from_utf8(unpacked(bytes)).ok()
    }
}
