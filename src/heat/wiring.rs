//! Fills the Heat templates: which value goes from the stack to a node's template, and from there into its user data.

use serde_json::{Map, Value, json};
use tera::Context;

use super::Output;
use super::late::{CONDITIONS, LateValues, placeholder};
use super::parameters::Parameter;
use super::user_data::RoleUserData;
use crate::components::derived::Firewall;
use crate::diagnostic::Diagnostic;
use crate::params::Params;
use crate::params::Payload;
use crate::render::Templates;

/// The late values that a node's own template works out.
fn in_node(name: &str, is_master: bool) -> Option<Value> {
    Some(match name {
        "node_name" => json!({"get_param": "name"}),
        "node_ip" if is_master => json!({"get_param": ["ips", {"get_param": "index"}]}),
        "node_ip" => json!({"get_attr": ["port", "fixed_ips", 0, "ip_address"]}),
        "wait_url" => json!({"get_attr": ["wait_handle", "endpoint"]}),
        "wait_token" => json!({"get_attr": ["wait_handle", "token"]}),
        _ => return None,
    })
}

/// What the cluster's template passes for any other.
fn in_cluster(name: &str) -> Value {
    let of_masters = |output| json!({"list_join": [",", {"get_attr": ["master_ports", output]}]});
    match name {
        "api_address" | "api_public_address" => json!({"get_attr": [name, "value"]}),
        "master_count" => json!({"get_param": "number_of_masters"}),
        "master_addresses" => of_masters("ip"),
        "etcd_members" => of_masters("etcd_member"),
        "etcd_endpoints" => of_masters("etcd_endpoint"),
        "service_account_key" => json!({"get_attr": [name, "value"]}),
        // 43 letters and digits, padded, are 32 bytes in base64.
        "encryption_key" => json!({"list_join": ["", [{"get_attr": [name, "value"]}, "="]]}),
        _ => json!({"get_param": name}),
    }
}

struct NodeWiring {
    /// What the cluster's template passes, and how the node's declares it.
    passed: Map<String, Value>,
    declared: Map<String, Value>,
    conditions: Map<String, Value>,
    replacements: Map<String, Value>,
}

fn wire(user_data: &RoleUserData, late: &LateValues, parameters: &[Parameter], payload: Payload) -> NodeWiring {
    let mut node =
        NodeWiring { passed: Map::new(), declared: Map::new(), conditions: Map::new(), replacements: Map::new() };
    let used = user_data.used_names();
    for name in used.iter().copied() {
        let own = in_node(name, user_data.role == crate::params::Role::Master);
        if own.is_none() && name != "wait_condition_timeout" {
            let parameter = parameters.iter().find(|parameter| parameter.name == name);
            let is_hidden = parameter.map_or(name.ends_with("_key"), |parameter| parameter.hidden);
            node.declared.insert(
                name.to_owned(),
                if is_hidden { json!({"type": "string", "hidden": true}) } else { json!({"type": "string"}) },
            );
            node.passed.insert(name.to_owned(), in_cluster(name));
        }
        let value = own.unwrap_or_else(|| json!({"get_param": name}));
        node.replacements
            .insert(placeholder(name), late.get(name).map_or(value.clone(), |late| late.expression(value, payload)));
    }
    for (condition, names) in CONDITIONS {
        let is_set = |name: &&str| json!({"not": {"equals": [{"get_param": name}, ""]}});
        let tests: Vec<Value> = names.iter().filter(|name| used.contains(name)).map(is_set).collect();
        let test = match tests.as_slice() {
            [] => json!(false),
            [only] => only.clone(),
            _ => json!({"or": tests}),
        };
        node.conditions.insert(format!("has_{condition}"), test);
    }
    node
}

pub fn templates(
    params: &Params,
    late: &LateValues,
    roles: &[RoleUserData],
    parameters: &[Parameter],
) -> Result<Vec<Output>, Box<Diagnostic>> {
    let templates = Templates::of_folder("heat")?;
    let cluster = &params.cluster;
    let payload = params.cluster.os.payload();
    let mut context = Context::new();
    context.insert("os", &cluster.os);
    context.insert("api_port", &cluster.kubernetes_port);
    context.insert("scheme", if cluster.tls_disabled { "http" } else { "https" });
    context.insert("firewall", &Firewall::of(params));
    context.insert("pod_cidr", &cluster.pod_cidr.first());
    context.insert("head", payload.head());
    context.insert("foot", &payload.foot());
    context.insert("separator", payload.separator());

    let mut outputs = Vec::new();
    let mut passed = Map::new();
    for user_data in roles {
        let node = wire(user_data, late, parameters, payload);
        let (mut fragments, choices) = user_data.fragments();
        context.insert("role", &user_data.role);
        context.insert("declared", &node.declared);
        context.insert("conditions", &node.conditions);
        context.insert("replacements", &node.replacements);
        context.insert("fragments", &choices);
        context.insert("tail", &user_data.tail(&mut fragments));
        outputs.push(Output::new(
            format!("kube{}.yaml", user_data.role),
            templates.render("heat/kubenode.yaml", &context)?,
        ));
        outputs.extend(fragments.into_iter().map(|fragment| Output {
            path: fragment.path,
            text: fragment.text,
            content: Some(fragment.content),
        }));
        passed.insert(user_data.role.to_string(), node.passed.into());
    }
    context.insert("passed", &passed);
    context.insert(
        "parameters",
        &parameters.iter().map(|parameter| (parameter.name.clone(), parameter.declaration())).collect::<Map<_, _>>(),
    );
    for name in ["kubecluster.yaml", "masterport.yaml", "removals.yaml"] {
        outputs.push(Output::new(name, templates.render(&format!("heat/{name}"), &context)?));
    }
    Ok(outputs)
}
