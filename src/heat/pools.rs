//! A pool's stack parameters. Each is `pool_NAME_` and the name of the pool's setting.

use serde_json::{Value, json};

use super::Output;
use super::group::Group;
use super::parameter::{Given, Parameter};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::STACK_QUOTA;
use crate::params::shape::{Field, Kind};
use crate::params::{Params, PoolServers};
use crate::resolve::as_text;

/// The settings that a pool takes from a parameter of the whole stack while its own parameter is empty.
pub const INHERITED: [(&str, &str); 6] = [
    ("flavor", "minion_flavor"),
    ("image", "server_image"),
    ("availability_zone", "availability_zone"),
    ("boot_volume_size", "boot_volume_size"),
    ("boot_volume_type", "boot_volume_type"),
    ("nodes_affinity_policy", "nodes_affinity_policy"),
];

/// The default of `max_json_body_size` in heat.conf.
const REQUEST_BYTES: usize = 1 << 20;

pub fn parameters(params: &Params) -> Vec<Parameter> {
    let fields = PoolServers::fields();
    let pools = Group::all(params).filter_map(|group| Some((group, params.pool_servers.get(group.pool?)?)));
    pools.flat_map(|(group, servers)| fields.iter().map(move |field| parameter(group, field, servers))).collect()
}

/// Each pool has templates of its own, and a client sends them all in one request.
pub fn too_many(params: &Params, templates: &[Output]) -> Option<Diagnostic> {
    let size: usize = templates.iter().map(|output| json!([output.path, output.text]).to_string().len()).sum();
    let message = format!("the stack's templates have about {size} bytes, and Heat takes {REQUEST_BYTES} by default");
    let warning = Diagnostic::warning(message).rule(STACK_QUOTA).at(params.place("pools"));
    (size > REQUEST_BYTES).then(|| warning.help("use fewer pools, unless your cloud has raised `max_json_body_size`"))
}

fn parameter(group: Group, field: &Field, servers: &PoolServers) -> Parameter {
    let name = format!("{}_{}", group.key(), field.name);
    let description = format!("The pool {}. {}", group.pool.unwrap_or_default(), field.description());
    let value = &json!(servers)[field.name];
    let is_set = !as_text(value).is_empty();
    let with = |kind, description, value: Value, constraint: Option<Value>| Parameter {
        default: Some(value.clone()),
        constraints: constraint.into_iter().collect(),
        given: if is_set { Given::Openly(value) } else { Given::Nowhere },
        ..Parameter::new(&name, kind, description)
    };
    let inherited = INHERITED.iter().find(|(setting, _)| *setting == field.name);
    match (inherited, &field.shape.kind) {
        (Some((_, of_stack)), kind) => {
            let constraint = match kind {
                Kind::Choice(names) => Some(json!({"allowed_values": ([&[""], *names].concat())})),
                Kind::Integer(_) => Some(
                    json!({"allowed_pattern": r"(?:0|[1-9][0-9]*)?\Z", "description": "must be a whole number, or empty"}),
                ),
                _ => None,
            };
            with("string", format!("{description} Empty, it is {of_stack}."), as_text(value).into(), constraint)
        }
        (None, Kind::Integer(range)) => with(
            "number",
            description,
            value.clone(),
            Some(json!({"range": {"min": range.start(), "max": range.end()}})),
        ),
        (None, _) => with("comma_delimited_list", description, value.clone(), None),
    }
}
