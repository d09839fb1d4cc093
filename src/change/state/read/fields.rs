//! Settings files, as values by path.

use serde_json::Value;

use super::Settings;
use crate::document::parse_yaml;
use crate::source::Source;

/// Each document of a YAML or JSON text.
pub fn documents(text: &str) -> Option<Vec<Value>> {
    let parsed = parse_yaml(&Source::new("", text)).ok()?;
    Some(parsed.documents.iter().map(|(document, _)| document.to_json()).collect())
}

pub fn yaml(text: &str) -> Option<Value> {
    documents(text)?.into_iter().next().filter(Value::is_object)
}

pub fn toml(text: &str) -> Option<Value> {
    serde_json::to_value(text.parse::<toml::Table>().ok()?).ok()
}

pub fn single(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

impl Settings {
    /// Lays `value` over what `path` has so far. An empty text stands for the default.
    pub(super) fn add_fields(&mut self, path: &str, value: &Value) {
        let items: Vec<String> = match value {
            Value::Object(entries) => {
                for (key, value) in entries {
                    self.add_fields(format!("{path}.{key}").trim_start_matches('.'), value);
                }
                entries.iter().filter_map(|(key, value)| Some(format!("{key}={}", single(value)?))).collect()
            }
            Value::Array(items) => items.iter().filter_map(single).collect(),
            _ => single(value).into_iter().filter(|text| !text.is_empty()).collect(),
        };
        if items.is_empty() {
            self.values.remove(path);
        } else {
            self.values.insert(path.to_owned(), items);
        }
    }
}
