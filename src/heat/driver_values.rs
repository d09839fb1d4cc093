//! The late values that only a driver has, because each of its clusters chooses its own.

use serde_json::json;

use super::constraints::Pattern;
use super::parameter::Parameter;
use crate::params::{Params, rules};
use crate::resolve::{HAS_OCTAVIA, IMAGE_SOURCES, MINION_LABELS, TAINTS_FLAG};

const DEFAULT_LABELS: &str = "magnum.openstack.org/nodegroup=default-worker,magnum.openstack.org/role=worker";

/// What a driver keeps in a stack, so that any conductor can go on with a change.
const RECORDS: [(&str, &str); 2] =
    [("order", "What the tenant asked for last."), ("revisions", "What new servers get, and what the others got.")];

/// `None` outside a driver.
pub fn default_of(name: &str, params: &Params) -> Option<String> {
    let cluster = &params.cluster;
    let value = match name {
        _ if !params.is_driver() => return None,
        MINION_LABELS => DEFAULT_LABELS,
        HAS_OCTAVIA => "true",
        TAINTS_FLAG => "",
        _ => {
            let (home, _) = IMAGE_SOURCES.into_iter().find(|(_, source)| *source == name)?;
            cluster.image_repository.as_deref().unwrap_or(home)
        }
    };
    Some(value.to_owned())
}

/// `used` are the late values that reach a node.
pub fn parameters(params: &Params, used: &[&str]) -> Vec<Parameter> {
    let repository = rules::REPOSITORY.pattern.unwrap_or_default();
    let images = IMAGE_SOURCES.map(|(home, name)| {
        (
            name,
            format!("Where nodes get the images of {home}."),
            repository,
            "a registry and a path, as container_infra_prefix",
        )
    });
    let others = [
        (MINION_LABELS, "The minions' labels in Kubernetes.".to_owned(), "[-A-Za-z0-9_./=,]+", "labels with commas"),
        (TAINTS_FLAG, "The minions' taints.".to_owned(), "|--register-with-taints=[-A-Za-z0-9_./=,:]+", "that flag"),
        (HAS_OCTAVIA, "Whether the cloud has load balancers.".to_owned(), "true|false", "true or false"),
    ];
    let declare = |(name, description, regex, form): (&str, String, &str, &str)| {
        let default = default_of(name, params).filter(|_| used.contains(&name))?;
        let parameter = Parameter { default: Some(default.into()), ..Parameter::new(name, "string", description) };
        Some(parameter.matching(Pattern { regex: regex.to_owned(), description: form.to_owned() }, false))
    };
    let record = |(name, description): (&str, &str)| Parameter {
        default: Some(json!({})),
        ..Parameter::new(name, "json", format!("Not for setting. {description}"))
    };
    let records = RECORDS.into_iter().filter(|_| params.is_driver()).map(record);
    images.into_iter().chain(others).filter_map(declare).chain(records).collect()
}
