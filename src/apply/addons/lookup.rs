//! Finds objects in the API by their kind and name.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::apply::api::{JSON, Reply, items, text};
use crate::apply::cluster::Cluster;
use crate::change::addons::Object;
use crate::text::joined;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

pub enum Found {
    Nothing,
    Error(String),
    Object { path: String, body: Value },
}

pub fn escaped(segment: &str) -> String {
    utf8_percent_encode(segment, ESCAPED).to_string()
}

fn root_of(api_version: &str) -> String {
    format!(
        "/{}/{}",
        if api_version.contains('/') { "apis" } else { "api" },
        joined(api_version.split('/').map(escaped), "/")
    )
}

fn get_each(cluster: &Cluster, paths: BTreeSet<String>, accept: &str) -> Result<HashMap<String, Reply>> {
    let replies = cluster.requests("GET", accept, None, &Vec::from_iter(paths.iter().map(String::as_str)))?;
    Ok(paths.into_iter().zip(replies).collect())
}

/// In the order of `objects`. It takes a few calls to one master, however many they are.
pub fn all(cluster: &Cluster, objects: &[&Object], accept: &str) -> Result<Vec<Found>> {
    let mut roots: Vec<String> = objects.iter().map(|object| root_of(&object.api_version)).collect();
    let mut kinds = get_each(cluster, roots.iter().cloned().collect(), JSON)?;
    // The API may have dropped the version that an earlier add-on named, and still have the object under another.
    if kinds.values().any(|reply| reply.status == 404) {
        let groups = cluster.get("/apis")?;
        for (root, object) in roots.iter_mut().zip(objects).filter(|(root, _)| kinds[&**root].status == 404) {
            let group = items(&groups["groups"]).find(|group| group["name"] == object.group());
            group.into_iter().for_each(|group| *root = root_of(text(&group["preferredVersion"]["groupVersion"])));
        }
        kinds = get_each(cluster, roots.iter().cloned().collect(), JSON)?;
    }
    let path_of = |(object, root): (&&Object, &String)| {
        let Reply { status, body } = &kinds[root];
        let is_meant = |resource: &&Value| resource["kind"] == object.kind && !text(&resource["name"]).contains('/');
        let Some(resource) = items(&body["resources"]).find(is_meant) else {
            return Err(if [200, 404].contains(status) {
                Found::Nothing
            } else {
                Found::Error(format!("{root} answers {status}"))
            });
        };
        let namespace = if resource["namespaced"] == true {
            format!("/namespaces/{}", escaped(&object.namespace))
        } else {
            String::new()
        };
        Ok(format!("{root}{namespace}/{}/{}", escaped(text(&resource["name"])), escaped(&object.name)))
    };
    let paths: Vec<Result<String, Found>> = objects.iter().zip(&roots).map(path_of).collect();
    let replies = get_each(cluster, paths.iter().flatten().cloned().collect(), accept)?;
    let found = |path: String| match &replies[&path] {
        reply if reply.succeeded() => Found::Object { body: reply.body.clone(), path },
        Reply { status: 404, .. } => Found::Nothing,
        Reply { status, .. } => Found::Error(format!("the API answers {status}")),
    };
    Ok(paths.into_iter().map(|path| path.map_or_else(|other| other, found)).collect())
}
