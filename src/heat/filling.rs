//! Fills the Heat templates: which value goes from the stack to a node's template, and from there into its user data.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use super::Output;
use super::conditions::Condition;
use super::group::Group;
use super::late::{LateValues, Origin, join_key_parameter, placeholder, ticket_expression};
use super::parameter::Parameter;
use super::pools::INHERITED;
use super::update::VACANT;
use super::user_data::{ByGroup, UserData};
use crate::components::derived::Firewall;
use crate::diagnostic::Diagnostic;
use crate::params::{Machine, Params, Role};
use crate::render::Templates;
use crate::resolve::StackValue;

const DEFAULT_NODE_PORTS: RangeInclusive<u16> = 30000..=32767;

/// How a value reaches a node's user data.
enum Route {
    /// The node's own template works it out, with this expression.
    Own(Value),
    /// The cluster's template passes this expression as a parameter.
    Passed { expression: Value, hidden: bool },
}

fn route(value: StackValue, model: &Machine) -> Route {
    let name = json!({"get_param": "name"});
    let address = match model.role {
        Role::Master => json!({"get_param": ["ips", {"get_param": "index"}]}),
        Role::Minion => json!({"get_attr": ["port", "fixed_ips", 0, "ip_address"]}),
    };
    let passed = |expression| Route::Passed { expression, hidden: false };
    let secret = |expression| Route::Passed { expression, hidden: true };
    let of_masters = |output| passed(json!({"list_join": [",", {"get_attr": ["master_ports", output]}]}));
    let of_resource = json!({"get_attr": [value.name(), "value"]});
    match value {
        StackValue::NodeName => Route::Own(name),
        StackValue::NodeIp => Route::Own(address),
        StackValue::JoinTicket => Route::Own(ticket_expression(model, name, address)),
        StackValue::WaitUrl => Route::Own(json!({"get_attr": ["wait_handle", "endpoint"]})),
        StackValue::WaitToken => Route::Own(json!({"get_attr": ["wait_handle", "token"]})),
        StackValue::WaitConditionTimeout => Route::Own(json!({"yaql": {
            // When the whole stack times out, Heat takes no more signals.
            "expression": "min($.data[0], $.data[1] * 60)",
            "data": [{"get_param": "wait_condition_timeout"}, {"get_param": "create_timeout"}],
        }})),
        StackValue::ApiAddress | StackValue::ApiPublicAddress => passed(of_resource),
        StackValue::NodeNamePrefix => passed(json!({"get_param": "node_name_prefix"})),
        StackValue::Parameter(name) => passed(json!({"get_param": name})),
        StackValue::RosterLogin => Route::Own(json!({"yaql": {
            // The attribute is JSON as text, and most of it would only take room in the user data.
            "expression": r#"regex('"(auth_url|user_id|password|project_id)": "([^"]*)"').searchAll(coalesce($.data, ''), $2.value + '=' + $3.value).join(',')"#,
            "data": {"get_attr": ["roster_reader", "signal"]},
        }})),
        StackValue::MasterCount => passed(json!({"get_param": "number_of_masters"})),
        StackValue::MasterAddresses => of_masters("ip"),
        StackValue::EtcdMembers => of_masters("etcd_member"),
        StackValue::EtcdEndpoints => of_masters("etcd_endpoint"),
        StackValue::ServiceAccountKey => secret(of_resource),
        // 43 letters and digits, padded, are 32 bytes in base64.
        StackValue::EncryptionKey => secret(json!({"list_join": ["", [of_resource, "="]]})),
    }
}

#[derive(Default)]
struct NodeInputs {
    /// What the cluster's template passes, and how the node's declares it.
    passed: Map<String, Value>,
    declared: Map<String, Value>,
    conditions: Map<String, Value>,
    replacements: Map<String, Value>,
}

fn inputs_of(
    group: Group,
    user_data: &UserData,
    late: &LateValues,
    hidden: &HashSet<&str>,
    params: &Params,
) -> NodeInputs {
    let payload = params.cluster.os.payload();
    let mut node = NodeInputs::default();
    let used = Vec::from_iter(user_data.used_names.iter().map(String::as_str));
    for name in used.iter().copied() {
        // Any other name is that of a secret file's parameter, whose value needs no escaping.
        let late_value = late.get(name);
        let route = match late_value.map(|value| value.origin) {
            Some(Origin::Stack(value)) => route(value, group.model(params)),
            Some(Origin::Parameter { .. }) | None => {
                Route::Passed { expression: json!({"get_param": name}), hidden: hidden.contains(name) }
            }
        };
        let mut value = match route {
            Route::Own(expression) => expression,
            Route::Passed { expression, hidden } => {
                let declaration =
                    if hidden { json!({"type": "string", "hidden": true}) } else { json!({"type": "string"}) };
                node.declared.insert(name.to_owned(), declaration);
                node.passed.insert(name.to_owned(), expression);
                json!({"get_param": name})
            }
        };
        if let Some(late_value) = late_value {
            value = late_value.expression(value, payload);
        }
        node.replacements.insert(placeholder(name), value);
    }
    if used.contains(&StackValue::JoinTicket.name()) {
        node.declared.insert(join_key_parameter(), json!({"type": "string", "hidden": true}));
        node.passed.insert(join_key_parameter(), json!({"get_param": join_key_parameter()}));
    }
    node.declared.insert(VACANT.to_owned(), json!({"type": "comma_delimited_list", "default": []}));
    node.passed.insert(VACANT.to_owned(), json!({"get_param": VACANT}));
    for condition in Condition::ALL {
        let is_set = |name: &&str| json!({"not": {"equals": [{"get_param": name}, ""]}});
        let tests: Vec<Value> = condition.parameters().iter().filter(|name| used.contains(name)).map(is_set).collect();
        let test = match tests.as_slice() {
            [] => json!(false),
            [only] => only.clone(),
            _ => json!({"or": tests}),
        };
        node.conditions.insert(condition.name_in_heat(), test);
    }
    node
}

/// Gives each the parameters of all, so that a driver can send a pool's template in place of the minions'.
fn make_alike(nodes: Vec<&mut NodeInputs>) {
    let passed: Map<_, _> = nodes.iter().flat_map(|node| node.passed.clone()).collect();
    let declared: Map<_, _> = nodes.iter().flat_map(|node| node.declared.clone()).collect();
    for node in nodes {
        (node.passed, node.declared) = (passed.clone(), declared.clone());
    }
}

/// What kubecluster.yaml needs to know of the default minions or of a pool.
fn minion_group(group: Group, passed: &Map<String, Value>) -> Value {
    let key = group.key();
    let setting = |(setting, of_stack): (&str, &str)| {
        let own = json!({"get_param": format!("{key}_{setting}")});
        let inherited = json!({"get_param": of_stack});
        let value =
            if group.pool.is_some() { json!({"if": [{"equals": [own, ""]}, inherited, own]}) } else { inherited };
        (setting.to_owned(), value)
    };
    let name = |of_minions: &str, suffix: &str| group.pool.map_or(of_minions.to_owned(), |_| format!("{key}{suffix}"));
    let mut settings: Map<_, _> = INHERITED.into_iter().map(setting).collect();
    let policy = settings.shift_remove("nodes_affinity_policy");
    json!({
        "pool": group.pool.unwrap_or_default(),
        "name": group.pool.unwrap_or("minion"),
        "key": key,
        "removals": group.pool.map_or("removals".to_owned(), |_| format!("removals_of_{key}")),
        "template": group.template(),
        "resource": name("kube_minions", ""),
        "count": name("number_of_minions", "_count"),
        "to_remove": name("minions_to_remove", "_minions_to_remove"),
        "settings": settings,
        "policy": policy,
        "passed": passed,
    })
}

/// The node ports, if the API server is given any. It takes the last value of a repeated flag.
fn node_ports(params: &Params) -> Option<RangeInclusive<u16>> {
    let flags = &params.role_model(Role::Master).profile.settings.extra_args.apiserver;
    let range = flags.get("service-node-port-range")?.as_ref()?.all().last()?;
    crate::go::port_range(range).ok()?
}

pub fn templates(
    templates: &Templates,
    params: &Params,
    late: &LateValues,
    roles: &ByGroup,
    parameters: &[Parameter],
) -> Result<Vec<Output>, Box<Diagnostic>> {
    let cluster = &params.cluster;
    let payload = params.cluster.os.payload();
    let mut context = super::overrides::context(params);
    context.insert("os", &cluster.os);
    context.insert("is_driver", &params.is_driver());
    context.insert("api_port", &cluster.kubernetes_port);
    context.insert("scheme", if cluster.tls_disabled { "http" } else { "https" });
    context.insert("firewall", &Firewall::of(params));
    let (first, last) = node_ports(params).unwrap_or(DEFAULT_NODE_PORTS).into_inner();
    context.insert("node_ports", &json!({"first": first, "last": last}));
    context.insert("pod_cidr", &cluster.pod_cidr.first());
    context.insert("has_etcd_volume", &(params.cloud.etcd_volume_size > 0));
    context.insert("has_cloud_provider", &params.has_cloud_provider());
    context.insert("head", payload.head());
    context.insert("foot", &payload.foot());
    context.insert("separator", payload.separator());

    let mut outputs = Vec::new();
    let mut passed = Map::new();
    let mut minions = Vec::new();
    let hidden = parameters.iter().filter(|it| it.hidden).map(|it| it.name.as_str()).collect();
    let mut nodes: Vec<_> =
        roles.iter().map(|(group, user_data)| (*group, inputs_of(*group, user_data, late, &hidden, params))).collect();
    if params.is_driver() {
        make_alike(nodes.iter_mut().filter(|(group, _)| group.role == Role::Minion).map(|(_, node)| node).collect());
    }
    for (group, node) in nodes {
        let user_data = &roles[&group];
        context.insert("role", &group.role);
        context.insert("pool", group.pool.unwrap_or_default());
        context.insert("declared", &node.declared);
        context.insert("conditions", &node.conditions);
        context.insert("replacements", &node.replacements);
        context.insert("fragments", &user_data.choices);
        context.insert("tail", &user_data.tail);
        outputs.push(Output::new(group.template(), templates.render("heat/kubenode.yaml", &context)?));
        if !params.is_driver() {
            outputs.push(super::nested::template(
                templates,
                context.clone(),
                group,
                user_data,
                late,
                parameters,
                params,
            )?);
        }
        outputs.extend_from_slice(&user_data.fragments);
        if group.role == Role::Minion && (group.pool.is_none() || !params.is_driver()) {
            minions.push(minion_group(group, &node.passed));
        }
        passed.insert(group.to_string(), node.passed.into());
    }
    context.insert("passed", &passed);
    context.insert("minion_groups", &minions);
    let mut declared: Map<_, _> = parameters.iter().map(|it| (it.name.clone(), it.declaration())).collect();
    context.insert("parameters", &declared);
    for name in ["kubecluster.yaml", "masterport.yaml", "removals.yaml"] {
        outputs.push(Output::new(name, templates.render(&format!("heat/{name}"), &context)?));
    }
    if params.is_driver() {
        // A node group's stack never holds the masters' keys.
        declared.retain(|name, _| passed["master"].get(name).is_none() || passed["minion"].get(name).is_some());
        context.insert("parameters", &declared);
        outputs.push(Output::new("nodegroup.yaml", templates.render("heat/nodegroup.yaml", &context)?));
    }
    Ok(outputs)
}
