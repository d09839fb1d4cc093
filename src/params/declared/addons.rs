//! One entry of `addons.manifests`.

use serde::Deserialize;
use strum::{Display, VariantNames};

use crate::params::rules::*;
use crate::params::shape::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Apply {
    Always,
    Once,
}

parameters! {
    pub struct Addon {
        /// A manifest, a folder of them or a kustomize folder, relative to the file that names it.
        path: Option<String> = text(&LINE),
        /// A manifest that the masters fetch, in place of `path`.
        url: Option<String> = text(&MANIFEST_URL),
        /// The digest of what is at `url`.
        sha256: Option<String> = text(&SHA256),
        /// The namespace of the objects that name none. It is created if it is missing.
        namespace: Option<String> = text(&NAMESPACE_NAME),
        /// With `once`, each object is created one time in the cluster's life, and never changed.
        apply: Apply = choice(Apply::VARIANTS).default("always"),
    }
}
