//! The images and downloads that nodes fetch.

use std::collections::BTreeSet;

use serde::Serialize;

use super::ignition_urls;
use crate::components::download::{Download, downloads};
use crate::components::model::Facts;
use crate::components::{Name, extensions};
use crate::params::Layers;
use crate::resolve::Resolver;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Artifact {
    pub kind: &'static str,
    /// What nodes ask for.
    pub source: String,
    pub upstream: String,
    /// A download's key in `checksums`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

pub fn artifacts(resolver: &Resolver) -> BTreeSet<Artifact> {
    let params = resolver.params;
    let image = |source, upstream| Artifact { kind: "image", source, upstream, name: None };
    let download = |source, upstream, name| Artifact { kind: "download", source, upstream, name };
    let mut all = BTreeSet::new();
    for profile in params.profiles() {
        let facts = Facts::new(resolver, profile);
        let running = Name::ALL.iter().map(|name| name.component()).filter(|component| (component.when)(&facts));
        let images = running.flat_map(|component| (component.images)(&facts)).filter(|image| image.is_fetched);
        all.extend(images.map(|used| image(used.name, used.upstream)));
        all.extend(system_extensions(&facts));
        for Download { name, url, upstream, .. } in downloads(&facts) {
            if !params.cluster.checksums.contains_key(&name) {
                all.insert(download(format!("{url}.sha256"), format!("{upstream}.sha256"), None));
            }
            all.insert(download(url, upstream, Some(name)));
        }
    }
    for manifest in &params.manifests {
        if let crate::params::Form::Url { source, upstream } = &manifest.form {
            all.insert(download(source.clone(), upstream.clone(), None));
        }
    }
    let client = params.cluster.addons.kubectl.image.iter();
    let client = client.filter(|client| !all.iter().any(|artifact| artifact.source == **client));
    let users: Vec<&String> = params.manifests.iter().flat_map(|manifest| &manifest.images).chain(client).collect();
    all.extend(users.into_iter().map(|name| image(name.clone(), name.clone())));
    all
}

fn system_extensions(facts: &Facts) -> Vec<Artifact> {
    let artifact = |kind, source, upstream| Artifact { kind, source, upstream, name: None };
    let own = extensions::own(facts).into_iter().map(|it| artifact("download", it.url, it.upstream.to_owned()));
    let of_release = extensions::release_urls(facts).into_iter().filter_map(|(source, upstream)| {
        Some(artifact("extension", ignition_urls::without_credentials(&source)?, upstream))
    });
    own.chain(of_release).collect()
}

/// What the user's `ignition` names. The layers are asked, since the parameters have lost the URL of a secret file.
pub fn ignition_artifacts(layers: &Layers) -> impl Iterator<Item = Artifact> {
    let urls = layers.ignition_as_written().flat_map(|settings| ignition_urls::of(&settings));
    urls.map(|url| Artifact { kind: "ignition", source: url.clone(), upstream: url, name: None })
}
