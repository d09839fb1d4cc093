//! The `parameters:` of the stack, from the parameters' shapes.

use serde_json::{Map, Value, json};

use super::constraints::{Limits, Pattern};
use super::hidden::{Form, SecretFile};
use super::late::{CREDENTIALS, LateValues, rule_of};
use super::parameter::{Given, Parameter};
use super::update::{
    self, APPLIED, COMPARED_SETTINGS, GENERATION, UNKNOWN_TO_OLDER_STACKS, VACANT, is_in_use, is_rotated,
    is_shared_by_masters,
};
use super::{driver_values, pools};
use crate::params::shape::{Field, Heat, Kind, Update};
use crate::params::{Params, ROOT, Role, Secret, Target, rules};
use crate::resolve::as_text;
use crate::secret_scan::PLACEHOLDER;
use crate::secrets::Bundle;

pub struct Builder<'a> {
    pub limits: Limits<'a>,
    /// The same parameters with their secrets read.
    pub revealed: Option<&'a Params>,
    pub late: &'a LateValues,
    pub bundle: &'a Bundle,
    /// The late values that reach a node.
    pub used: &'a [&'a str],
}

impl Builder<'_> {
    pub fn all<'s>(&self, secrets: impl Iterator<Item = &'s SecretFile>) -> Vec<Parameter> {
        let params = self.limits.params;
        let fields = |heat| ROOT.fields().iter().filter(move |field| field.shape.heat == heat);
        let is_free = |field: &&Field| self.used.contains(&field.name) || field.name == "fixed_network_cidr";
        // A late value that these nodes do not use is pinned, so that setting it is refused instead of ignored.
        let is_stuck = |field: &&Field| {
            !is_free(field)
                && !self.value(field).is_empty()
                && !CREDENTIALS.contains(&field.name)
                && !matches!(field.shape.kind, Kind::Secret(_))
        };

        let mut all: Vec<Parameter> = fields(Heat::Late).filter(is_free).filter_map(|field| self.free(field)).collect();
        all.extend(fields(Heat::Cloud).map(|field| self.cloud(field)));
        all.extend(pools::parameters(params).into_iter().filter(|_| !params.is_driver()));
        let is_count = |it: &Parameter| {
            params.cluster.format == Target::Heat && update::of(&it.name) == Some(Update::CountsMinions)
        };
        all = all.into_iter().map(|it| if is_count(&it) { it.with_rendered_count() } else { it }).collect();
        all.extend(driver_values::parameters(params, self.used));
        let prefix = Parameter::new(
            "node_name_prefix",
            "string",
            "Servers and nodes are named PREFIX-master-0, PREFIX-minion-0 and so on.",
        );
        let prefix = Parameter { default: Some(params.cluster.cluster_name.as_str().into()), ..prefix };
        all.push(prefix.matching(self.limits.pattern("", &rules::NAME, false), false));
        all.extend(fields(Heat::Late).filter(is_stuck).chain(fields(Heat::Pinned)).map(|field| self.pinned(field)));

        let unused = |name, kind, description, default| Parameter {
            default: Some(default),
            ..Parameter::new(name, kind, description)
        };
        all.push(unused(
            VACANT,
            "comma_delimited_list",
            "Heat DELETES the servers of these names, and their boot volumes. Once a name is off the list, it makes a new \
             server with the same address. `kubekiln replace` does both, safely.",
            json!([]),
        ));
        all.push(unused(APPLIED, "string", "Not for setting. It tells `kubekiln apply` what it sent last.", json!("")));
        all.push(self.generation());
        all.push(Parameter {
            constraints: vec![
                json!({"allowed_values": [true], "description": "must be true: a node group has a template of its own"}),
            ],
            ..unused("is_cluster_stack", "boolean", "Magnum sets this.", json!(true))
        });
        all.extend(secrets.map(|secret| {
            let parameter = Parameter::new(&secret.parameter, "string", secret.description());
            let pattern =
                Pattern { regex: "[A-Za-z0-9+/]*=*".to_owned(), description: "base64 on one line".to_owned() };
            Parameter {
                hidden: true,
                immutable: is_shared_by_masters(&secret.file.path) && !is_rotated(&secret.file.path, self.bundle),
                given: Given::Secretly(secret.value.clone()),
                ..if secret.form == Form::Stretch { parameter } else { parameter.matching(pattern, false) }
            }
        }));
        let setting = |name| as_text(params.public.get(name).unwrap_or(&Value::Null));
        all.extend(COMPARED_SETTINGS.map(|name| Parameter::guard(name, setting(name))));
        all
    }

    /// See [`GENERATION`].
    fn generation(&self) -> Parameter {
        let (name, value) = GENERATION;
        let is_used = |name: &&str| is_in_use(&self.limits.params.public[*name]);
        let description = "Not for setting. If Heat says that it is immutable, the stack is older than boot volumes and \
            the settings that came with them, and they would replace its servers or its load balancer.";
        let immutable = UNKNOWN_TO_OLDER_STACKS.iter().any(is_used);
        // Only a stack of the format `heat` is given environment files, which could hold the old value.
        let is_closed = immutable && self.limits.params.cluster.format == Target::Heat;
        let constraint = json!({"allowed_values": [value], "description": "must not be set: etcd needs no discovery"});
        Parameter {
            default: Some(value.into()),
            immutable,
            constraints: is_closed.then_some(constraint).into_iter().collect(),
            ..Parameter::new(name, "string", description)
        }
    }

    fn value(&self, field: &Field) -> String {
        let params = self.limits.params;
        match field.name {
            "kube_version" => params.role_model(Role::Master).profile.settings.kube_version.to_string(),
            name => as_text(params.public.get(name).unwrap_or(&Value::Null)),
        }
    }

    fn free(&self, field: &Field) -> Option<Parameter> {
        let rule = rule_of(field)?;
        let is_list = matches!(field.shape.kind, Kind::List(_));
        let is_secret = matches!(field.shape.kind, Kind::Secret(_));
        let is_credential = CREDENTIALS.contains(&field.name);
        let value = if ["kube_version", "fixed_network_cidr"].contains(&field.name) {
            self.late.get(field.name)?.sample.clone()
        } else {
            self.value(field)
        };
        let may_be_empty = !is_credential
            && (is_list
                || is_secret
                || ["insecure_registry_url", "openstack_ca", "openstack_region", "floating_network_id"]
                    .contains(&field.name));
        let (default, given) = match value.as_str() {
            "" => (json!(""), Given::Nowhere),
            value if value.contains(PLACEHOLDER) => {
                (json!(""), Given::Secretly(self.revealed.and_then(|params| secret_named(params, field.name))))
            }
            value => (json!(value), Given::Openly(value.into())),
        };
        let parameter = Parameter::new(field.name, "string", field.description())
            .matching(self.limits.pattern(field.name, rule, is_list), may_be_empty);
        Some(Parameter { default: Some(default).filter(|_| !is_credential), hidden: is_secret, given, ..parameter })
    }

    fn cloud(&self, field: &Field) -> Parameter {
        let value =
            self.limits.params.public.get(field.name).filter(|value| !value.is_null()).cloned().unwrap_or(json!(""));
        // One text with commas, which is what `--parameter` and Magnum's labels give.
        let value = if field.shape.takes_list { as_text(&value).into() } else { value };
        let (kind, constraint) = match &field.shape.kind {
            // Whether the masters mount the volume was decided when their files were rendered.
            Kind::Integer(range) if field.name == "etcd_volume_size" => {
                let (least, most, description) = if value == 0 {
                    (0, 0, "must be 0, because the masters were rendered to mount no volume; set it and render again")
                } else {
                    (1, *range.end(), "must be a size in GiB, because the masters were rendered to mount the volume")
                };
                ("number", Some(json!({"range": {"min": least, "max": most}, "description": description})))
            }
            Kind::Choice(names) => ("string", Some(json!({"allowed_values": names}))),
            Kind::Bool => ("boolean", None),
            Kind::Integer(range) => ("number", Some(json!({"range": {"min": range.start(), "max": range.end()}}))),
            Kind::List(_) => ("comma_delimited_list", None),
            _ => ("string", None),
        };
        let is_set = self.limits.params.place(field.name).is_some() || field.name == "number_of_masters";
        let mut parameter = Parameter {
            default: Some(value.clone()),
            constraints: constraint.into_iter().collect(),
            given: if is_set { Given::Openly(value) } else { Given::Nowhere },
            ..Parameter::new(field.name, kind, field.description())
        };
        if parameter.immutable && kind != "string" {
            parameter.description +=
                " Give it in an environment file: as --parameter, it makes Heat refuse every update.";
        }
        match field.shape.kind {
            Kind::Text(rule) => {
                let (what, regex) = rule.in_stack.unwrap_or((rule.what, rule.pattern.unwrap_or(".+")));
                let pattern = if field.shape.takes_list {
                    Pattern {
                        regex: format!("{regex}(?:,{regex})*"),
                        description: format!("{what}, or several with commas and no blanks"),
                    }
                } else {
                    Pattern { regex: regex.to_owned(), description: what.to_owned() }
                };
                parameter.matching(pattern, field.shape.default.or(field.shape.derived).is_none())
            }
            _ => parameter,
        }
    }

    fn pinned(&self, field: &Field) -> Parameter {
        let (kind, value) = match (&field.shape.kind, self.limits.params.public.get(field.name)) {
            (Kind::Bool, Some(value)) => ("boolean", value.clone()),
            (Kind::Integer(_), Some(value)) => ("number", value.clone()),
            _ => ("string", self.value(field).into()),
        };
        let description =
            format!("must be {value}, which the nodes' files were rendered for; to change it, render the stack again");
        Parameter {
            default: Some(value.clone()),
            constraints: vec![json!({"allowed_values": [value], "description": description})],
            given: if self.limits.params.place(field.name).is_some() { Given::Openly(value) } else { Given::Nowhere },
            ..Parameter::new(field.heat_name(), kind, field.description())
        }
    }
}

fn secret_named(params: &Params, name: &str) -> Option<String> {
    params.secret(name).map(Secret::expose).map(str::to_owned)
}

/// The `parameters:` of an environment file.
pub fn environment(parameters: &[Parameter], value: impl Fn(&Given) -> Option<Value>) -> Map<String, Value> {
    parameters.iter().filter_map(|parameter| Some((parameter.name.clone(), value(&parameter.given)?))).collect()
}
