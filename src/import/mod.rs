//! Makes parameters of what people have today. docs/start/import.md says what becomes of each part.

mod cursor;
mod draft;
mod kubeadm;
mod model;
mod named_files;
mod table;
mod user_data;
mod writing;

use std::path::Path;
use std::rc::Rc;

pub use draft::Attachment;

use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::document::{Parsed, parse_yaml};
use crate::params::Foreign;
use crate::source::{Source, decode_text};
use draft::Draft;

/// What a new cluster gets when no input names a release.
/// No newer than `Program::last_read`, after which a wrong flag gets only a warning.
pub const DEFAULT_VERSION: &str = "v1.36.5";

pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub struct Imported {
    pub parameters: String,
    pub attachments: Vec<Attachment>,
    pub left_over: Vec<Diagnostic>,
    /// Whether it has the keys of a running cluster to adopt.
    pub joins_kubeadm: bool,
}

impl Input {
    fn file_name(&self) -> &str {
        Path::new(&self.name).file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// `Err` says why it is none of the kinds, which is no fault if a flag names it.
    fn open(&self) -> Result<(Foreign, Rc<Source>, Parsed), Box<Diagnostic>> {
        let name = &self.name;
        if self.bytes.starts_with(b"PK\x03\x04") || self.bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(Diagnostic::error(format!("{name} is a workbook or an archive"))
                .help("save the sheet as CSV UTF-8")
                .into());
        } else if self.bytes.starts_with(b"\x1f\x8b") {
            return Ok((Foreign::UserData, Source::new(name, ""), Parsed::default()));
        }
        let text =
            decode_text(&self.bytes).map_err(|error| Diagnostic::error(format!("cannot read {name}: {error:#}")))?;
        let source = Source::new(name, text);
        if let Some(kind) = Foreign::by_name(&source) {
            return if table::has_header(&source) {
                Ok((kind, source, Parsed::default()))
            } else {
                Err(table::no_header(&source))
            };
        }
        let parsed = parse_yaml(&source);
        let roots = parsed.iter().flat_map(|parsed| &parsed.documents).map(|(root, _)| root);
        let is_user_data =
            ["#cloud-config", "Content-Type:", "MIME-"].iter().any(|start| source.text.starts_with(start));
        let other = || {
            is_user_data.then_some(Foreign::UserData).or_else(|| table::has_header(&source).then_some(Foreign::Table))
        };
        match (Foreign::by_content(&source, roots).or_else(other), parsed) {
            (Some(Foreign::Table), _) if !table::has_header(&source) => Err(table::no_header(&source)),
            (Some(kind), parsed) => Ok((kind, source, parsed.unwrap_or_default())),
            (None, Err(error)) => Err(error),
            (None, Ok(parsed)) if parsed.documents.iter().any(|(root, _)| root.get("variant").is_some()) => {
                Err(Diagnostic::error(format!("{name} is a Butane config"))
                    .help("import what `butane` makes of it")
                    .into())
            }
            (None, Ok(_)) => {
                let error =
                    Diagnostic::error(format!("{name} is nothing that `import` reads, and no imported flag names it"));
                Err(error.help("give kubeadm's configuration, Ignition, cloud-config, or a CSV of machines").into())
            }
        }
    }
}

pub fn import(inputs: &[Input], diagnostics: &mut Diagnostics) -> Result<Imported, Refused> {
    let (mut known, mut others) = (Vec::new(), Vec::new());
    for input in inputs {
        match input.open() {
            Ok(opened) => known.push((input, opened)),
            Err(reason) => others.push((input, reason)),
        }
    }
    let of_kind = |wanted| known.iter().filter(move |(_, (kind, ..))| *kind == wanted);
    let mut draft = Draft::default();
    for (_, (_, source, _)) in of_kind(Foreign::Table) {
        table::read(source, &mut draft, diagnostics);
    }
    let has_table = draft.get(&["nodes"]).is_some();
    let files: Vec<&Parsed> = of_kind(Foreign::Kubeadm).map(|(_, (.., parsed))| parsed).collect();
    kubeadm::read(&files, &mut draft, diagnostics);
    if draft.get(&["kube_version"]).is_none() {
        draft.assume("kube_version", DEFAULT_VERSION, "No input names a release of Kubernetes: put yours here.");
    }
    // A master that runs pods may be the whole cluster.
    if !has_table && draft.get(&["nodes"]).is_some() && draft.get(&["schedulable_masters"]).is_none() {
        draft.add_shared_minion();
    }
    for (input, (.., parsed)) in of_kind(Foreign::UserData) {
        user_data::read(input, parsed, &mut draft, diagnostics);
    }
    let spare: Vec<&Input> = others.iter().map(|(input, _)| *input).collect();
    let used = named_files::attach(&mut draft, &spare);
    diagnostics.extend(others.into_iter().filter(|(input, _)| !used.contains(&input.name)).map(|(_, reason)| *reason));
    diagnostics.stop_on_error()?;
    let joins_kubeadm = draft.get(&["kubeadm"]).is_some();
    let parameters = writing::parameters(&mut draft);
    Ok(Imported {
        parameters,
        attachments: draft.attachments.into_values().collect(),
        left_over: draft.left_over,
        joins_kubeadm,
    })
}
