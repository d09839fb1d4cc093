//! The values that Heat fills in when it creates the stack.

use std::collections::BTreeMap;

use regex_lite::Regex;
use serde_json::{Value, json};

use super::payload::Payload;
use crate::params::shape::{Heat, Kind};
use crate::params::{Params, ROOT, Role, Signer};
use crate::resolve::{Late, as_text};
use crate::text::secrets::PLACEHOLDER;
use crate::text::{escape, joined};

/// Each Heat condition that chooses between variants of a fragment, and the parameters of which one must be set.
pub const CONDITIONS: [(&str, &[&str]); 3] = [
    ("insecure_registry", &["insecure_registry_url"]),
    ("proxy", &["http_proxy", "https_proxy"]),
    ("no_proxy", &["no_proxy"]),
];

/// Which of the conditions hold, a bit for each.
pub type Variant = usize;
pub const ALL_SET: Variant = (1 << CONDITIONS.len()) - 1;

/// What a stack's signer cannot do without, so that the templates give them no default.
pub const CREDENTIALS: [&str; 6] =
    ["magnum_url", "auth_url", "cluster_uuid", "trustee_user_id", "trustee_password", "trust_id"];

pub struct LateValue {
    pub name: &'static str,
    /// A value as long and as awkward as a real one, for checking the payload and its size.
    pub sample: String,
    /// The pattern that a constraint holds the value to.
    alphabet: &'static str,
}

pub fn token(name: &str) -> String {
    format!("__LATE_{}__", name.to_uppercase())
}

pub fn placeholder(name: &str) -> String {
    format!("${}", name.to_uppercase())
}

pub struct LateValues {
    pub all: Vec<LateValue>,
    /// `http://`, `https://` or nothing: it decides what is rendered, so only the host after it is late.
    pub registry_scheme: String,
    /// The conditions that hold for the values in the parameters.
    pub given: Variant,
}

impl LateValues {
    pub fn of(params: &Params) -> Self {
        let given = |name: &str| as_text(params.public.get(name).unwrap_or(&Value::Null));
        let registry = given("insecure_registry_url");
        let (registry_scheme, registry_host) = registry.split_at(registry.find("://").map_or(0, |at| at + 3));
        let mut all = Vec::new();
        for field in
            ROOT.fields().iter().filter(|field| field.shape.heat == Heat::Late && can_be_late(field.name, params))
        {
            let kind = if let Kind::List(item) = &field.shape.kind { &item.kind } else { &field.shape.kind };
            let (Kind::Text(rule) | Kind::Secret(rule)) = kind else { continue };
            let sample = match field.name {
                "kube_version" => params.role_model(Role::Master).profile.settings.kube_version.tag(),
                "fixed_network_cidr" => params.stack_network().to_string(),
                "insecure_registry_url" if !registry.is_empty() => registry_host.to_owned(),
                "trustee_password" => "a \"pass$word\" with \\ and %".to_owned(),
                name if given(name).contains(PLACEHOLDER) => rule.example.to_owned(),
                name if given(name).is_empty() && (CREDENTIALS.contains(&name) || condition_of(name).is_some()) => {
                    rule.example.to_owned()
                }
                name => given(name),
            };
            all.push(LateValue { name: field.name, sample, alphabet: rule.pattern.unwrap_or_default() });
        }
        all.extend(of_stack(params).into_iter().map(|(name, sample, alphabet)| LateValue { name, sample, alphabet }));
        let holds = |(_, names): &(&str, &[&str])| names.iter().any(|name| !given(name).is_empty());
        let given =
            CONDITIONS.iter().enumerate().filter(|(_, condition)| holds(condition)).map(|(bit, _)| 1 << bit).sum();
        Self { all, registry_scheme: registry_scheme.to_owned(), given }
    }

    pub fn get(&self, name: &str) -> Option<&LateValue> {
        self.all.iter().find(|value| value.name == name)
    }

    pub fn tokens(&self, variant: Variant) -> Late {
        self.stand_ins(variant, |value| token(value.name))
    }

    pub fn samples(&self, variant: Variant) -> Late {
        self.stand_ins(variant, |value| value.sample.clone())
    }

    fn stand_ins(&self, variant: Variant, text: impl Fn(&LateValue) -> String) -> Late {
        let stand_in = |value: &LateValue| match condition_of(value.name) {
            Some(bit) if variant & (1 << bit) == 0 => String::new(),
            _ if value.name == "insecure_registry_url" => self.registry_scheme.clone() + &text(value),
            _ => text(value),
        };
        self.all.iter().map(|value| (value.name, stand_in(value))).collect()
    }

    pub fn with_placeholders(&self, text: &str) -> String {
        self.all.iter().fold(text.to_owned(), |text, value| text.replace(&token(value.name), &placeholder(value.name)))
    }
}

fn condition_of(name: &str) -> Option<usize> {
    CONDITIONS.iter().position(|(_, names)| names.contains(&name))
}

/// A value on which the shape of the output hangs is rendered in.
fn can_be_late(name: &str, params: &Params) -> bool {
    let cluster = &params.cluster;
    match name {
        "kube_version" => {
            let version = &params.role_model(Role::Master).profile.settings.kube_version;
            let is_the_clusters = |model: &crate::params::Machine| model.profile.place(&[name]) == params.place(name);
            params.role_models.iter().all(is_the_clusters)
                && (params.is_classic() || version.tag() == version.to_string())
        }
        "host_certs_path" => params.is_classic() || cluster.host_certs_path != "/etc/ssl/certs",
        "insecure_registry_url" => !cluster
            .insecure_registry_url
            .iter()
            .any(|url| cluster.registries.contains_key(url.rsplit('/').next().unwrap_or(url))),
        _ => true,
    }
}

/// The values that only the stack's resources give: names, samples and alphabets.
fn of_stack(params: &Params) -> Vec<(&'static str, String, &'static str)> {
    let cluster = &params.cluster;
    let scheme = if params.cluster.tls_disabled { "http" } else { "https" };
    let name = format!("{}-master-0", cluster.cluster_name);
    let masters = || (0..params.cloud.number_of_masters).map(|index| format!("192.168.100.10{index}"));
    let mut values = vec![
        ("node_name", name.clone(), ""),
        ("node_ip", "192.168.100.100".to_owned(), ""),
        ("api_address", "192.168.100.200".to_owned(), ""),
        ("api_public_address", "203.0.113.200".to_owned(), ""),
        ("master_count", params.cloud.number_of_masters.to_string(), ""),
        ("master_addresses", joined(masters(), ","), ""),
        ("etcd_members", joined(masters().map(|ip| format!("{name}={scheme}://{ip}:2380")), ","), ""),
        ("etcd_endpoints", joined(masters().map(|ip| format!("{scheme}://{ip}:2379")), ","), ""),
        ("wait_url", format!("https://heat.example:8004/v1/{}", "x".repeat(220)), r"%\[\]"),
        ("wait_token", "x".repeat(250), "%"),
        ("wait_condition_timeout", params.cloud.wait_condition_timeout.to_string(), ""),
    ];
    if cluster.certificates == Signer::Magnum {
        values.extend(cluster.service_account_key.is_none().then(|| ("service_account_key", "a".repeat(64), "")));
        values.extend(cluster.encryption_key.is_none().then(|| ("encryption_key", "a".repeat(43) + "=", "")));
    }
    values
}

impl LateValue {
    /// What each character that needs it must become on its way into the payload: first for the file, then for the format.
    pub fn escapes(&self, payload: Payload) -> BTreeMap<String, String> {
        let classes = Regex::new(r"\\.|\[(?:\\.|[^\]])+\]|%").ok();
        let parts: Vec<Regex> = classes
            .iter()
            .flat_map(|classes| classes.find_iter(self.alphabet))
            .filter_map(|part| Regex::new(part.as_str()).ok())
            .collect();
        let characters = (' '..='~')
            .chain(['\n'])
            .map(String::from)
            .filter(|character| parts.iter().any(|part| part.is_match(character)));
        // Only a file of variables takes a value with such characters, and there a line break is written `\n`.
        let escaped = characters
            .map(|character| (payload.escape(&escape::env_unquoted(&character.replace('\n', "\\n"))), character));
        escaped
            .filter(|(escaped, character)| escaped != character)
            .map(|(escaped, character)| (character, escaped))
            .collect()
    }

    /// `value`, a Heat expression, trimmed and escaped.
    pub fn expression(&self, mut value: Value, payload: Payload) -> Value {
        if self.name == "insecure_registry_url" {
            value = json!({"str_replace": {"template": value, "params": {"http://": "", "https://": "", "/": ""}}});
        }
        let escapes = self.escapes(payload);
        if !escapes.is_empty() && value.get("get_attr").is_some() {
            // While Heat validates, an attribute is null, which `list_join` takes and `str_replace` does not.
            value = json!({"list_join": ["", [value]]});
        }
        if escapes.is_empty() { value } else { json!({"str_replace": {"template": value, "params": escapes}}) }
    }
}

/// Heat's `str_replace`: the longest key first, and what is put in is not looked at again.
pub fn str_replace(text: &str, params: &BTreeMap<String, String>) -> String {
    fn replace(text: &str, pairs: &[(&String, &String)]) -> String {
        let Some(((key, value), rest)) = pairs.split_first() else { return text.to_owned() };
        joined(text.split(key.as_str()).map(|part| replace(part, rest)), value)
    }
    let mut pairs: Vec<_> = params.iter().filter(|(key, _)| text.contains(*key)).collect();
    pairs.sort_by_key(|(key, _)| std::cmp::Reverse(key.len()));
    replace(text, &pairs)
}
