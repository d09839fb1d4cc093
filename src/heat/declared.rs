//! The parameters of a rendered stack, read back from its files. They may be an earlier release's.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{ENVIRONMENT_FILE, TOP_TEMPLATE, update};
use crate::params::shape::Update;
use crate::resolve::as_text;

pub struct Declared {
    pub template: Value,
    environment: Value,
}

impl Declared {
    pub fn read(document: impl Fn(&str) -> Option<Value>) -> Option<Self> {
        Some(Self { template: document(TOP_TEMPLATE)?, environment: document(ENVIRONMENT_FILE)? })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.template["parameters"].as_object().into_iter().flat_map(Map::keys)
    }

    pub fn declaration(&self, name: &str) -> &Value {
        &self.template["parameters"][name]
    }

    /// Null for a secret. A count is a number, however it is written.
    pub fn value(&self, name: &str) -> Value {
        let value = self.environment["parameters"].get(name).unwrap_or(&self.declaration(name)["default"]);
        let count = as_text(value).parse::<u64>().ok().filter(|_| update::of(name) == Some(Update::CountsMinions));
        count.map_or_else(|| value.clone(), Value::from)
    }

    /// Each pool, with its count.
    pub fn pools(&self) -> BTreeMap<String, u64> {
        let pool = |name: &String| match update::setting_of(name)? {
            (pool, "count") => Some((pool, self.value(name).as_u64()?)),
            _ => None,
        };
        self.names().filter_map(pool).collect()
    }
}
