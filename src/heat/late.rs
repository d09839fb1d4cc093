//! The values that Heat fills in when it creates the stack.
//!
//! Each has three stand-ins. Templates are rendered with its *token*, `__LATE_NAME__`, which no escaping changes. In the
//! fragments the token becomes its *placeholder*, `$NAME`, which Heat replaces. Its *sample* is a realistic value, with
//! which kubekiln checks the result.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::conditions::{Condition, Variant};
use super::driver_values;
use super::payload::Payload;
use super::substitutes::Substitutes;
use crate::params::rules::TextRule;
use crate::params::shape::{Field, Heat, Kind};
use crate::params::{Machine, Params, ROOT, Role};
use crate::resolve::{Late, OCTAVIA_PROVIDER, StackValue, as_text, pool_label};
use crate::secret_scan::PLACEHOLDER;
use crate::secrets::ticket::{Claim, JOIN_KEY, Owner};
use crate::text::{escape, joined};

/// What a stack's signer and cloud provider cannot do without, so that the templates give them no default.
pub const CREDENTIALS: [&str; 8] = [
    "magnum_url",
    "auth_url",
    "cluster_uuid",
    "trustee_user_id",
    "trustee_password",
    "trust_id",
    "application_credential_id",
    "application_credential_secret",
];

/// Lengths with room to spare, for the path of a wait handle's URL, a Keystone token, and a login.
const WAIT_PATH_BYTES: usize = 220;
const WAIT_TOKEN_BYTES: usize = 250;
const ROSTER_LOGIN_BYTES: usize = 200;
const TICKET_DIGITS: usize = 96;

#[derive(Clone, Copy)]
pub enum Origin {
    /// A parameter of the stack. A constraint holds its value to the rule.
    Parameter {
        name: &'static str,
        rule: &'static TextRule,
    },
    Stack(StackValue),
}

pub struct LateValue {
    pub origin: Origin,
    /// A value as long and as awkward as a real one, for checking the payload and its size.
    pub sample: String,
}

pub const TOKEN_START: &str = "__LATE_";

pub fn token(name: &str) -> String {
    format!("{TOKEN_START}{}__", name.to_uppercase())
}

pub fn placeholder(name: &str) -> String {
    format!("${}", name.to_uppercase())
}

/// Each value that some stack fills in, and whether it is a parameter. The others are made by the stack.
pub fn names() -> impl Iterator<Item = (&'static str, bool)> {
    let parameters =
        ROOT.fields().iter().filter(|field| field.shape.heat == Heat::Late).map(|field| (field.name, true));
    parameters.chain(StackValue::all().map(|value| (value.name(), false)))
}

/// The hidden parameter that holds the masters' key for tickets.
pub fn join_key_parameter() -> String {
    format!("{}_{}", Role::Master, JOIN_KEY.replace('-', "_"))
}

/// How Heat makes the ticket of a server in `model`'s group, from expressions for its name and address.
pub fn ticket_expression(model: &Machine, name: Value, address: Value) -> Value {
    let owner = Owner::Node("%name%".to_owned());
    let claim = Claim { owner, pool: pool_label(model).map(str::to_owned), addresses: Some("%address%".to_owned()) };
    // While Heat validates, an attribute is null, which `list_join` takes and `str_replace` does not.
    let values = json!({"%name%": name, "%address%": {"list_join": ["", [address]]}});
    let claim = json!({"str_replace": {"template": claim.to_string(), "params": values}});
    json!({"digest": ["sha384", {"list_join": [" ", [{"get_param": join_key_parameter()}, claim]]}]})
}

pub struct LateValues {
    pub all: Vec<LateValue>,
    /// `http://`, `https://` or nothing: it decides what is rendered, so only the host after it is late.
    pub registry_scheme: &'static str,
    /// The conditions that hold for the values in the parameters.
    pub given: Variant,
    /// By token.
    placeholders: Substitutes,
}

impl LateValues {
    pub fn of(params: &Params) -> Self {
        let of_parameters = ROOT.fields().iter().filter_map(|field| LateValue::of_parameter(field, params));
        let of_stack = StackValue::all().filter_map(|value| LateValue::of_stack(value, params));
        let all: Vec<_> = of_parameters.chain(of_stack).collect();
        Self {
            placeholders: Substitutes::new(
                TOKEN_START,
                all.iter().map(|it| (token(it.name()), placeholder(it.name()))),
            ),
            all,
            registry_scheme: registry_scheme(params),
            given: Condition::holding(|name| given(params, name).is_some()),
        }
    }

    pub fn get(&self, name: &str) -> Option<&LateValue> {
        self.all.iter().find(|value| value.name() == name)
    }

    pub fn tokens(&self, variant: Variant) -> Late {
        self.stand_ins(variant, |value| token(value.name()))
    }

    pub fn samples(&self, variant: Variant) -> Late {
        self.stand_ins(variant, |value| value.sample.clone())
    }

    fn stand_ins(&self, variant: Variant, text: impl Fn(&LateValue) -> String) -> Late {
        let stand_in = |value: &LateValue| match value.condition() {
            // Heat gives an unset parameter as the empty string.
            Some(condition) if !condition.holds_in(variant) => String::new(),
            Some(Condition::InsecureRegistry) => format!("{}{}", self.registry_scheme, text(value)),
            Some(Condition::Proxy | Condition::NoProxy) | None => text(value),
        };
        self.all.iter().map(|value| (value.name(), stand_in(value))).collect()
    }

    pub fn with_placeholders(&self, text: &str) -> String {
        self.placeholders.replace_in(text)
    }
}

/// A parameter's value as text, unless it is unset.
fn given(params: &Params, name: &str) -> Option<String> {
    params.public.get(name).map(as_text).filter(|text| !text.is_empty())
}

fn registry_scheme(params: &Params) -> &'static str {
    let url = params.cluster.insecure_registry_url.as_deref();
    let is_its_scheme = |scheme: &&str| url.is_some_and(|url| url.starts_with(scheme));
    ["http://", "https://"].into_iter().find(is_its_scheme).unwrap_or("")
}

/// Heat cannot fill in a value that decides which files exist, or that differs from the one that a node would get.
fn can_be_late(name: &str, params: &Params) -> bool {
    let cluster = &params.cluster;
    match name {
        "kube_version" => {
            let version = &params.role_model(Role::Master).profile.settings.kube_version;
            let is_the_clusters = |model: &Machine| model.profile.place(&[name]) == params.place(name);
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

/// The rule of a text, or of each item of a list.
pub fn rule_of(field: &Field) -> Option<&'static TextRule> {
    let kind = if let Kind::List(item) = &field.shape.kind { &item.kind } else { &field.shape.kind };
    if let Kind::Text(rule) | Kind::Secret(rule) = kind { Some(rule) } else { None }
}

impl LateValue {
    fn of_parameter(field: &Field, params: &Params) -> Option<Self> {
        let name = field.name;
        let rule = rule_of(field).filter(|_| field.shape.heat == Heat::Late && can_be_late(name, params))?;
        let is_set_later = CREDENTIALS.contains(&name) || Condition::of_parameter(name).is_some();
        let sample = match (name, given(params, name)) {
            ("kube_version", _) => params.role_model(Role::Master).profile.settings.kube_version.tag(),
            ("fixed_network_cidr", _) => params.stack_network().to_string(),
            ("trustee_password" | "application_credential_secret", _) => "a \"pass$word\" with \\ and %".to_owned(),
            ("insecure_registry_url", Some(url)) => url.trim_start_matches(registry_scheme(params)).to_owned(),
            (_, Some(concealed)) if concealed.contains(PLACEHOLDER) => rule.example.to_owned(),
            (_, Some(value)) => value,
            (_, None) if is_set_later => rule.example.to_owned(),
            // An optional value that is likely to stay unset, such as the cloud's CA, takes no room.
            (_, None) => String::new(),
        };
        Some(Self { origin: Origin::Parameter { name, rule }, sample })
    }

    /// `None` for a key that this stack does not make.
    fn of_stack(value: StackValue, params: &Params) -> Option<Self> {
        let cluster = &params.cluster;
        let scheme = if cluster.tls_disabled { "http" } else { "https" };
        let name = format!("{}-master-0", cluster.cluster_name);
        let masters = (0..params.cloud.number_of_masters).map(|index| format!("192.168.100.10{index}"));
        let makes_keys = params.uses_magnum();
        let sample = match value {
            StackValue::NodeName => name,
            StackValue::NodeNamePrefix => cluster.cluster_name.clone(),
            StackValue::NodeIp => "192.168.100.100".to_owned(),
            StackValue::ApiAddress => "192.168.100.200".to_owned(),
            StackValue::ApiPublicAddress => "203.0.113.200".to_owned(),
            StackValue::MasterCount => params.cloud.number_of_masters.to_string(),
            StackValue::MasterAddresses => joined(masters, ","),
            StackValue::EtcdMembers => joined(masters.map(|ip| format!("{name}={scheme}://{ip}:2380")), ","),
            StackValue::EtcdEndpoints => joined(masters.map(|ip| format!("{scheme}://{ip}:2379")), ","),
            StackValue::WaitUrl => format!("https://heat.example:8004/v1/{}", "x".repeat(WAIT_PATH_BYTES)),
            StackValue::WaitToken => "x".repeat(WAIT_TOKEN_BYTES),
            StackValue::WaitConditionTimeout => params.cloud.wait_condition_timeout.to_string(),
            StackValue::RosterLogin => {
                format!("password=!@#%^&*,auth_url={}", "x".repeat(ROSTER_LOGIN_BYTES))
            }
            StackValue::JoinTicket if params.uses_tickets() => "a".repeat(TICKET_DIGITS),
            StackValue::Parameter(OCTAVIA_PROVIDER) => params.cloud.octavia_provider.clone().unwrap_or_default(),
            StackValue::Parameter(name) => driver_values::default_of(name, params)?,
            // These two are as long as the random strings in kubecluster.yaml.
            StackValue::ServiceAccountKey if makes_keys && cluster.service_account_key.is_none() => "a".repeat(64),
            StackValue::EncryptionKey if makes_keys && cluster.encryption_key.is_none() => "a".repeat(43) + "=",
            StackValue::ServiceAccountKey | StackValue::EncryptionKey | StackValue::JoinTicket => return None,
        };
        Some(Self { origin: Origin::Stack(value), sample })
    }

    pub fn name(&self) -> &'static str {
        match self.origin {
            Origin::Parameter { name, .. } => name,
            Origin::Stack(value) => value.name(),
        }
    }

    fn condition(&self) -> Option<Condition> {
        Condition::of_parameter(self.name())
    }

    /// What each character that needs it must become on its way into the payload.
    pub fn escapes(&self, payload: Payload) -> BTreeMap<String, String> {
        let special = match self.origin {
            Origin::Parameter { rule, .. } => rule.special,
            Origin::Stack(StackValue::WaitUrl) => "%[]",
            Origin::Stack(StackValue::RosterLogin) => "!#%&*[]^",
            Origin::Stack(StackValue::WaitToken) => "%",
            // The others are names, numbers, IPv4 addresses and keys in base64.
            Origin::Stack(_) => "",
        };
        special.chars().filter_map(|character| Some((character.into(), escaped(character, payload)?))).collect()
    }

    /// `value`, a Heat expression, trimmed and escaped.
    pub fn expression(&self, mut value: Value, payload: Payload) -> Value {
        if self.condition() == Some(Condition::InsecureRegistry) {
            value = json!({"str_replace": {"template": value, "params": {"http://": "", "https://": "", "/": ""}}});
        }
        let escapes = self.escapes(payload);
        if escapes.is_empty() {
            return value;
        }
        if value.get("get_attr").is_some() {
            // While Heat validates, an attribute is null, which `list_join` takes and `str_replace` does not.
            value = json!({"list_join": ["", [value]]});
        }
        json!({"str_replace": {"template": value, "params": escapes}})
    }
}

/// `None` if the character can stand as it is. It is escaped first for the file, then for the payload. Only a file of
/// variables takes a value with such characters, and there a line break is written `\n`.
fn escaped(character: char, payload: Payload) -> Option<String> {
    let plain = character.to_string();
    Some(payload.escape(&escape::env_unquoted(&plain.replace('\n', "\\n")))).filter(|escaped| *escaped != plain)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Puts each character that needs escaping at each place of a rule's example, and asks the pattern.
    #[test]
    fn a_late_parameters_rule_lists_the_special_characters_that_it_admits() {
        let mut admitted = 0;
        for field in ROOT.fields().iter().filter(|field| field.shape.heat == Heat::Late) {
            let rule = rule_of(field).unwrap();
            let pattern = regex_lite::Regex::new(&format!("^(?:{})$", rule.pattern.unwrap())).unwrap();
            let awkward = (' '..='~').chain(['\n']).filter(|it| escaped(*it, Payload::Ignition).is_some());
            for character in awkward {
                let insertions = [format!("{character}"), format!("{character}41@")];
                let mut probes = (0..=rule.example.len())
                    .map(|at| rule.example.split_at(at))
                    .flat_map(|(before, after)| insertions.iter().map(move |text| format!("{before}{text}{after}")));
                if probes.any(|probe| pattern.is_match(&probe)) {
                    assert!(rule.special.contains(character), "{} admits {character:?}", field.name);
                    admitted += 1;
                }
            }
        }
        assert!(admitted > 50, "{admitted}");
    }
}
