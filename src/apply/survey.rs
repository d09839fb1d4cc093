//! The few files of a node that decide which config it gets.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::ssh::Answer;
use crate::layout::{NODE_ENV, PROVISIONED, REGISTRATION_ENV};
use crate::resolve::POOL_LABEL;

const TRUSTED_CAS: &str = "/etc/kubekiln/pki/ca.pem";

#[derive(Default)]
pub struct Survey(HashMap<String, String>);

impl Survey {
    /// The arguments for the script of queries.
    pub fn question() -> Vec<String> {
        ["files", PROVISIONED, NODE_ENV, REGISTRATION_ENV, TRUSTED_CAS].map(str::to_owned).into()
    }

    pub fn new(answer: &Answer) -> Self {
        let file = |fact: &str| {
            let (path, content) = fact.split_once(' ').unwrap_or((fact, ""));
            Some((path.to_owned(), String::from_utf8(STANDARD.decode(content).ok()?).ok()?))
        };
        Self(answer.facts("file").filter_map(file).collect())
    }

    /// Empty if the node has no such file.
    pub fn file(&self, path: &str) -> &str {
        self.0.get(path).map_or("", String::as_str)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn is_provisioned(&self) -> bool {
        !self.file(PROVISIONED).is_empty()
    }

    pub fn is_master(&self) -> bool {
        setting(self.file(PROVISIONED), "role") == Some("master")
    }

    /// The name that its config gave it. A config for any number of machines gives none.
    pub fn given_name(&self) -> Option<&str> {
        setting(self.file(NODE_ENV), "NODE_NAME").filter(|name| !name.is_empty())
    }

    pub fn pool(&self) -> Option<&str> {
        let mut words = self.file(REGISTRATION_ENV).split([' ', ',', '"', '\'', '\n']);
        words.find_map(|word| {
            word.split_once(POOL_LABEL)
                .filter(|(before, _)| before.is_empty() || before.ends_with('='))?
                .1
                .strip_prefix('=')
        })
    }

    pub fn trusted_cas(&self) -> usize {
        self.file(TRUSTED_CAS).matches("-----BEGIN").count()
    }
}

/// The value of `key` among `KEY=VALUE` lines, without its quotes.
pub fn setting<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
    Some(value.trim_matches(['"', '\'']))
}
