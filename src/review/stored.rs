//! The YAML files that a golden tree has besides the nodes' own.

use anyhow::Result;
use serde::Serialize;

use crate::text::yaml;

pub(super) fn document(data: &impl Serialize) -> Vec<u8> {
    yaml::document(&serde_json::to_value(data).unwrap_or_default()).into_bytes()
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = crate::source::decode_text(bytes)?;
    // serde_yaml has no bound on what aliases expand to, and this parser has.
    if text.contains('*') {
        crate::document::parse_yaml(&crate::source::Source::new("", text.as_str()))
            .map_err(|error| anyhow::anyhow!(error.message))?;
    }
    Ok(serde_yaml::from_str(&text)?)
}
