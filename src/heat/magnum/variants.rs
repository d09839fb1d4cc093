//! The kinds of cluster that a Magnum driver offers.
//!
//! A label such as `cloud_provider_enabled` decides which files the nodes get, so Heat cannot act on it. Nor can it on
//! a minor release. The driver holds a stack for each choice instead, and each file that they share once.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::checks;
use crate::diagnostic::common_rules::VERSION;
use crate::diagnostic::{Diagnostic, Diagnostics, Severity, rules};
use crate::heat::parameter::Parameter;
use crate::heat::user_data::Earlier;
use crate::heat::{Built, HOSTED_FOLDER, Output, stack};
use crate::kubernetes::Version;
use crate::params::{FileCache, Layers, Params, Role, Secrets};
use crate::pipeline::Job;

rules! {
    /// A Magnum driver could not give a cluster the cloud provider if its labels asked for it.
    DRIVER_LABEL = ("driver-label", Heat, Warning);
}

/// Each choice's name in labels.py, whether it has the cloud provider and the Cinder driver, and what a refusal calls it.
const CLOUDS: [(&str, bool, bool, &str); 3] = [
    ("plain", false, false, "no cloud provider"),
    ("cloud-provider", true, false, "the cloud provider"),
    ("cinder", true, true, "the cloud provider and Cinder"),
];

/// With the rendered one, as many as Kubernetes maintains.
const MINORS_BELOW: u32 = 2;

#[derive(Default, Serialize)]
pub struct Variants {
    /// By name: where the package has each file that differs from the one in `templates`.
    pub offered: BTreeMap<String, BTreeMap<String, String>>,
    /// By kind of cluster: each minor release, with the name of its stack.
    pub minors: BTreeMap<String, Vec<(u32, String)>>,
    /// By kind of cluster: what to tell a tenant who asks for it.
    pub missing: BTreeMap<String, String>,
}

impl Variants {
    fn add(&mut self, kind: &str, name: String, built: Built, files: &mut Vec<Output>) {
        let others: Vec<u32> = built.minors.into_iter().filter(|minor| !self.has(kind, *minor)).collect();
        let minors = self.minors.entry(kind.to_owned()).or_default();
        minors.extend(others.into_iter().map(|minor| (minor, name.clone())));
        minors.sort();
        let moved = store(&format!("variants/{name}"), built.outputs, files);
        self.offered.insert(name, moved);
    }

    fn has(&self, kind: &str, minor: u32) -> bool {
        self.minors.get(kind).is_some_and(|minors| minors.iter().any(|(known, _)| *known == minor))
    }
}

/// The files of all kinds, by their paths in the package. `usual` is the stack that the parameters give.
pub(super) fn all(
    job: Job,
    layers: &Layers,
    reader: &mut FileCache,
    mut usual: Built,
    earlier: &mut Earlier,
    diagnostics: &mut Diagnostics,
) -> (Vec<Output>, Variants) {
    let params = job.params;
    let mut files = Vec::new();
    store("templates", std::mem::take(&mut usual.outputs), &mut files);
    let mut usual = Some(usual);
    let mut variants = Variants::default();
    for (cloud, has_provider, has_cinder, what) in CLOUDS {
        for has_volume in [false, true] {
            let kind = if has_volume { format!("{cloud}-etcd-volume") } else { cloud.to_owned() };
            let is_same_cloud = has_provider == params.has_cloud_provider()
                && (!has_provider || has_cinder == params.cluster.cinder_csi);
            let is_same_volume = has_volume == (params.cloud.etcd_volume_size > 0);
            let mut layers = layers.with("cloud_provider", if has_provider { "openstack" } else { "none" });
            if has_provider {
                layers = layers.with("cinder_csi", &has_cinder.to_string());
            }
            if !is_same_volume {
                // A label gives the real size.
                layers = layers.with("etcd_volume_size", if has_volume { "10" } else { "0" });
            }
            let rendered = match usual.take_if(|_| is_same_cloud && is_same_volume) {
                Some(usual) => Ok(usual),
                None if has_provider && params.is_classic() => Err("it needs Flatcar or Fedora CoreOS".to_owned()),
                None => render(job, &layers, reader, earlier),
            };
            match rendered {
                Ok(built) => variants.add(&kind, kind.clone(), built, &mut files),
                Err(reason) => {
                    let volume = if has_volume { ", with a volume for etcd" } else { "" };
                    let message = format!("cannot make a cluster with {what}{volume}: {reason}");
                    if is_same_volume && !params.is_classic() {
                        let warning = Diagnostic::warning(format!("the driver {message}")).rule(DRIVER_LABEL);
                        diagnostics
                            .push(warning.help("it refuses such a cluster; set `cloud_provider` to see the error"));
                    }
                    variants.missing.insert(kind, format!("This driver {message}."));
                    continue;
                }
            }
            for version in other_versions(params) {
                if variants.has(&kind, version.minor) {
                    continue;
                }
                let rendered = match version.generation() == Some(params.generation()) {
                    true => render(job, &layers.with("kube_version", &version.to_string()), reader, earlier),
                    false => Err(format!("it does not run on {}", params.cluster.os)),
                };
                match (rendered, params.place("kube_minors")) {
                    (Ok(built), _) => variants.add(&kind, format!("{kind}-v1-{}", version.minor), built, &mut files),
                    (Err(reason), Some(place)) if is_same_cloud && is_same_volume => {
                        let error =
                            Diagnostic::error(format!("the driver cannot offer v1.{}: {reason}", version.minor));
                        let help = "remove it from the list, or render with that `kube_version` to see every error";
                        diagnostics.push(error.rule(VERSION).at(place).help(help));
                    }
                    (Err(_), _) => {}
                }
            }
        }
    }
    (files, variants)
}

/// A version of each further minor. A tenant's `kube_tag` gives the patch release.
fn other_versions(params: &Params) -> Vec<Version> {
    let version = &params.role_model(Role::Master).profile.settings.kube_version;
    let listed = params.cluster.kube_minors.iter().filter_map(|minor| minor.strip_prefix("v1.")?.parse().ok());
    let minors: Vec<u32> = match params.place("kube_minors") {
        Some(_) => listed.collect(),
        None => (version.minor.saturating_sub(MINORS_BELOW)..version.minor).rev().collect(),
    };
    minors.into_iter().map(|minor| version.with_minor(minor)).collect()
}

/// The error is the first reason why there is no such stack.
fn render(job: Job, layers: &Layers, reader: &mut FileCache, earlier: &mut Earlier) -> Result<Built, String> {
    let mut found = Diagnostics::default();
    let rendered = checks::parameters::load(layers, Secrets::Concealed, reader, &mut found).and_then(|params| {
        found.stop_on_error()?;
        stack(Job { params: &params, ..job }, layers, reader, Parameter::open_to_driver, earlier, &mut found)
    });
    let first_error = found.iter().find(|finding| finding.severity == Severity::Error);
    rendered.map_err(|_| first_error.map(|error| error.message.clone()).unwrap_or_default())
}

/// Adds the stack's files that `files` lacks. Returns where each is, unless that is its place in `templates`.
fn store(folder: &str, stack: Vec<Output>, files: &mut Vec<Output>) -> BTreeMap<String, String> {
    let mut elsewhere = BTreeMap::new();
    for output in stack {
        // Such a file is named by its digest, and is no part of the package.
        let is_hosted = output.path.starts_with(HOSTED_FOLDER);
        let is_same = |file: &&Output| file.text == output.text && file.path.ends_with(&output.path);
        let known = files.iter().find(is_same).map(|file| file.path.clone());
        let own = if is_hosted { output.path.clone() } else { format!("{folder}/{}", output.path) };
        let path = known.clone().unwrap_or(own);
        if !is_hosted && path != format!("templates/{}", output.path) {
            elsewhere.insert(output.path.clone(), path.clone());
        }
        if known.is_none() {
            files.push(Output { path, ..output });
        }
    }
    elsewhere
}
