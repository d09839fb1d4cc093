//! A nested template whose output is the user data of a role or pool, for people who have Heat templates of their own.

use serde_json::{Map, Value, json};
use tera::Context;

use super::Output;
use super::group::Group;
use super::late::{LateValues, Origin, join_key_parameter, placeholder, ticket_expression};
use super::parameter::Parameter;
use super::user_data::UserData;
use crate::diagnostic::Diagnostic;
use crate::layout::port;
use crate::params::{Machine, Params, Role};
use crate::render::Templates;
use crate::resolve::StackValue;

/// `context` is that of the group's node template.
pub fn template(
    templates: &Templates,
    mut context: Context,
    group: Group,
    user_data: &UserData,
    late: &LateValues,
    parameters: &[Parameter],
    params: &Params,
) -> Result<Output, Box<Diagnostic>> {
    let mut declared = Map::new();
    let mut replacements = Map::new();
    for name in user_data.used_names.iter().map(String::as_str) {
        let late_value = late.get(name);
        let (declaration, mut value) = match late_value.map(|value| value.origin) {
            Some(Origin::Parameter { .. } | Origin::Stack(StackValue::Parameter(_))) | None => {
                (parameters.iter().find(|parameter| parameter.name == name).map(mutable), json!({"get_param": name}))
            }
            Some(Origin::Stack(value)) => (declaration(value, params), expression(value, group.model(params), params)),
        };
        if let Some(late_value) = late_value {
            value = late_value.expression(value, params.cluster.os.payload());
        }
        declared.extend(declaration.map(|declaration| (name.to_owned(), declaration)));
        replacements.insert(placeholder(name), value);
    }
    if replacements.contains_key(&placeholder(StackValue::JoinTicket.name())) {
        let key = parameters.iter().find(|parameter| parameter.name == join_key_parameter());
        declared.extend(key.map(|key| (key.name.clone(), mutable(key))));
    }
    context.insert("declared", &declared);
    context.insert("replacements", &replacements);
    Ok(Output::new(format!("userdata-{group}.yaml"), templates.render("heat/userdata.yaml", &context)?))
}

/// What an update may change is for the user's own template to say.
fn mutable(parameter: &Parameter) -> Value {
    let mut declaration = parameter.declaration();
    declaration.as_object_mut().map(|keys| keys.shift_remove("immutable"));
    declaration
}

/// `None` for a value that follows from the parameters that every such template has.
fn declaration(value: StackValue, params: &Params) -> Option<Value> {
    let key = |description: &str, pattern: &str, form: &str| {
        let description = format!("{description} All masters need the same. An OS::Heat::RandomString can make it.");
        let constraint = json!({"allowed_pattern": format!(r"{pattern}\Z"), "description": format!("must be {form}")});
        json!({"type": "string", "description": description, "hidden": true, "constraints": [constraint]})
    };
    match value {
        StackValue::ServiceAccountKey => Some(key(
            "64 hexadecimal digits, from which the masters make the key that signs service account tokens.",
            "[0-9A-Fa-f]{64}",
            "64 hexadecimal digits",
        )),
        StackValue::EncryptionKey => Some(key(
            "43 letters and digits, which are the key that encrypts Secrets in etcd.",
            "[A-Za-z0-9]{43}",
            "43 letters and digits",
        )),
        StackValue::NodeNamePrefix => Some(json!({
            "type": "string",
            "description": "The name that marks the cluster's load balancers and volumes in the project.",
            "default": params.cluster.cluster_name,
            "constraints": [{"allowed_pattern": r"[-a-z0-9]+\Z", "description": "must be a name in lower case"}],
        })),
        _ => None,
    }
}

fn expression(value: StackValue, model: &Machine, params: &Params) -> Value {
    let role = model.role;
    let given = |name: &str| json!({"get_param": name});
    let given_or = |name: &str, otherwise: Value| json!({"if": [format!("has_{name}"), given(name), otherwise]});
    let api_address = given_or("api_address", given("node_ip"));
    let addresses = given_or("master_addresses", given(if role == Role::Master { "node_ip" } else { "api_address" }));
    let split = |list: &Value| json!({"str_split": [",", list]});
    let for_masters = |for_each: Value, text: String| json!({"list_join": [",", {"repeat": {"for_each": for_each, "permutations": false, "template": text}}]});
    let scheme = if params.cluster.tls_disabled { "http" } else { "https" };
    match value {
        StackValue::NodeName
        | StackValue::NodeNamePrefix
        | StackValue::NodeIp
        | StackValue::WaitUrl
        | StackValue::WaitToken
        | StackValue::WaitConditionTimeout
        | StackValue::ServiceAccountKey
        | StackValue::Parameter(_) => given(value.name()),
        StackValue::JoinTicket => ticket_expression(model, given("node_name"), given("node_ip")),
        // Only kubekiln's own stack lists its servers.
        StackValue::RosterLogin => json!(""),
        StackValue::EncryptionKey => json!({"list_join": ["", [given(value.name()), "="]]}),
        StackValue::ApiAddress => api_address,
        StackValue::ApiPublicAddress => given_or("api_public_address", api_address),
        StackValue::MasterAddresses => addresses,
        StackValue::MasterCount => json!({"yaql": {"expression": "$.data.len()", "data": split(&addresses)}}),
        StackValue::EtcdEndpoints => {
            for_masters(json!({"<ip>": split(&addresses)}), format!("{scheme}://<ip>:{}", port::ETCD_CLIENT))
        }
        StackValue::EtcdMembers => {
            let names =
                if role == Role::Master { given_or("master_names", given("node_name")) } else { addresses.clone() };
            let lists = json!({"<name>": split(&names), "<ip>": split(&addresses)});
            for_masters(lists, format!("<name>={scheme}://<ip>:{}", port::ETCD_PEER))
        }
    }
}
