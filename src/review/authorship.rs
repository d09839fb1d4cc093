//! Tells the author's changes from those of a new kubekiln.

use super::Parameters;
use super::parameter_change::ParameterChange;
use crate::layout::{ONCE_ADDON_DIRECTORY, USER_ADDON_DIRECTORY};
use crate::params::ROOT;
use crate::params::shape::Shape;

/// Whether the file on a node is one of `files`, `units` or `addons.manifests`.
pub fn is_own_file(path: &str, parameters: &Parameters) -> bool {
    let entry = match crate::node::unit_at(path) {
        Some((unit, Some(dropin))) => format!("units.{unit}.dropins.{dropin}."),
        Some((unit, None)) => format!("units.{unit}."),
        None => format!("files.{path}."),
    };
    let gives_text =
        |key: &String| key.split_once(&entry).is_some_and(|(_, field)| ["content", "source"].contains(&field));
    [USER_ADDON_DIRECTORY, ONCE_ADDON_DIRECTORY].iter().any(|folder| path.starts_with(folder))
        || parameters.keys().any(gives_text)
}

/// Whether one release lacks the parameter, or has another default, and the other has it at its default. A tree lists every default.
pub fn is_new_default(change: &ParameterChange) -> bool {
    // Its default has changed, and a tree does not say which values were given.
    if change.name == "kubelet_serving_certificates" && change.new.as_deref() == Some("true") {
        return true;
    }
    let (None, Some(value)) = (&change.old, &change.new) else { return false };
    let inner = |shape: &'static Shape, key| shape.field(key).filter(|_| !shape.optional).map(|field| &field.shape);
    change.name.split('.').try_fold(&*ROOT, inner).is_some_and(|shape| {
        shape.default == Some(value) || (shape.derived.is_some() && ["false", "none"].contains(&value.as_str()))
    })
}
