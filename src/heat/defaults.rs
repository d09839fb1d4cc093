//! A node's record of what the parameters said of its late values.
//!
//! A value that was given at stack creation differs from the parameters without being drift. With this record, `apply`
//! tells that from a parameter that has been changed since.

use std::rc::Rc;

use super::group::Group;
use crate::layout::LATE_DEFAULTS;
use crate::node::{File, Maker, NodeConfig, Provenance};
use crate::params::shape::{Heat, Kind};
use crate::params::{Params, ROOT};
use crate::resolve::as_text;
use crate::text::digest;

/// A longer value, such as a certificate, is recorded by its digest.
const LONGEST_VALUE: usize = 100;
/// Stands for a value that may be a secret. No digest does, since one could be guessed from it.
pub const UNDISCLOSED: &str = "(set)";

/// Each late parameter, and what the record says of it. That is empty if it is unset.
pub fn of(params: &Params, group: Group) -> impl Iterator<Item = (&'static str, String)> {
    let version = group.model(params).profile.settings.kube_version.to_string();
    ROOT.fields().iter().filter(|field| field.shape.heat == Heat::Late).map(move |field| {
        let value = params.public.get(field.name).map(as_text).unwrap_or_default();
        let recorded = match field.shape.kind {
            _ if field.name == "kube_version" => version.clone(),
            Kind::Secret(_) if !value.is_empty() => UNDISCLOSED.to_owned(),
            _ if value.len() > LONGEST_VALUE || value.contains('\n') => digest(value.as_bytes(), 16),
            _ => value,
        };
        (field.name, recorded)
    })
}

pub fn with_record(config: &NodeConfig, params: &Params, group: Group) -> NodeConfig {
    let set = of(params, group).filter(|(_, value)| !value.is_empty());
    // With `=` or `:` between them, a name and its value would look like a secret.
    let lines: String = set.map(|(name, value)| format!("{name} {value}\n")).collect();
    let provenance = Provenance { maker: Maker::Ledger, ..Provenance::default() };
    let record = Rc::new(File { provenance, ..File::new(LATE_DEFAULTS, lines, 0o644) });
    let NodeConfig { mut files, system } = without_record(config);
    files.push(record);
    NodeConfig::new(files, system)
}

pub fn without_record(config: &NodeConfig) -> NodeConfig {
    let files = config.files.iter().filter(|file| file.path != LATE_DEFAULTS).cloned().collect();
    NodeConfig { files, system: Rc::clone(&config.system) }
}
