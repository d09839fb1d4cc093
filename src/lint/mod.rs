//! Rules over a [`NodeConfig`], whether kubekiln rendered it or read it.

mod content;
mod pods;
mod units;

use std::collections::HashMap;
use std::rc::Rc;

use crate::diagnostic::Diagnostic;
use crate::node::{File, NodeConfig, POD_DIRECTORY};
use crate::params::{Format, Machine, Os};
use crate::source::Span;
use crate::text::{joined, secrets};

pub struct Linter {
    /// `None` for foreign user data, when nobody has said.
    os: Option<Os>,
    payload: Format,
    /// The files are kept so that their addresses cannot come to mean others.
    seen: HashMap<*const File, Rc<File>>,
}

/// Collects what is wrong with one file.
struct Findings<'a> {
    file: &'a File,
    found: &'a mut Vec<Diagnostic>,
}

impl Findings<'_> {
    /// `line` is a line of the file itself.
    fn add(&mut self, rule: &'static str, line: Option<usize>, mut finding: Diagnostic) {
        let path = &self.file.path;
        finding.message = match line {
            Some(line) => format!("{path}, line {line}: {}", finding.message),
            None => format!("{path}: {}", finding.message),
        };
        (finding.place, finding.related) = (self.file.provenance.place.clone(), Vec::new());
        if let Some(template) = self.file.provenance.template.filter(|_| finding.place.is_none()) {
            finding = finding.note(format!("it is rendered from the template {template}"));
        }
        self.found.push(finding.rule(rule));
    }
}

impl Linter {
    pub fn new(os: Option<Os>, payload: Format) -> Self {
        Self { os, payload, seen: HashMap::new() }
    }

    /// For anybody's config.
    pub fn check(&mut self, config: &NodeConfig) -> Vec<Diagnostic> {
        self.findings(None, config)
    }

    /// For what was rendered for `machine`, whose parameters the findings then point at.
    pub fn check_rendered(&mut self, machine: &Machine, config: &NodeConfig) -> Vec<Diagnostic> {
        self.findings(Some(machine), config)
    }

    /// A file that an earlier config shared is not checked again.
    fn findings(&mut self, machine: Option<&Machine>, config: &NodeConfig) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for file in &config.files {
            if self.seen.insert(Rc::as_ptr(file), Rc::clone(file)).is_none() {
                self.check_file(&mut Findings { file, found: &mut found }, config);
            }
        }
        clashes(config, machine.and_then(|machine| machine.profile.place(&["ignition"])), &mut found);
        found
    }

    fn check_file(&self, findings: &mut Findings, config: &NodeConfig) {
        let file = findings.file;
        if !file.path.starts_with('(') {
            self.check_path(findings);
        }
        content::secrecy(findings);
        let Some(text) = file.text().filter(|text| text.trim_end() != secrets::PLACEHOLDER) else { return };
        content::placeholders(findings, text);
        content::syntax(findings, text);
        if file.unit().is_some() {
            units::check(findings, text, config, self.os);
        } else if file.path.strip_prefix(POD_DIRECTORY).is_some_and(|name| !name.starts_with('.')) {
            pods::check(findings, text);
        }
    }

    fn check_path(&self, findings: &mut Findings) {
        let path = &findings.file.path;
        let is_passing = ["/run/", "/tmp/"].iter().any(|start| path.starts_with(start));
        let reason = match (self.os, self.payload) {
            _ if !path.starts_with('/') => Some("the path must be absolute".to_owned()),
            (_, Format::Ignition) if is_passing => {
                Some("what Ignition writes to /run or /tmp is gone before the system starts".to_owned())
            }
            (Some(os), _) => os.unwritable(path),
            (None, Format::Ignition) => {
                Os::Flatcar.unwritable(path).filter(|_| Os::FedoraCoreos.unwritable(path).is_some())
            }
            (None, _) => Os::Flatcar.unwritable(path),
        };
        if let Some(reason) = reason {
            findings.add("read-only-path", None, Diagnostic::error("no file can be provisioned here").help(reason));
        }
    }
}

/// `passed_through` is where the `ignition` parameter was set.
fn clashes(config: &NodeConfig, passed_through: Option<&Span>, found: &mut Vec<Diagnostic>) {
    let mut clash = |message: String, first: &File, second: Option<&Span>| {
        let help = match (first.provenance.template, first.unit()) {
            (Some(_), Some((unit, None))) => {
                format!("add a drop-in under `units.{unit}.dropins`, or replace the template with --templates")
            }
            (Some(template), _) => {
                format!("kubekiln writes this file; to change it, replace {template} with --templates")
            }
            _ => "keep one".to_owned(),
        };
        found.push(
            Diagnostic::error(message)
                .rule("path-clash")
                .at(second)
                .also(first.provenance.place.as_ref(), "the other")
                .at(passed_through)
                .help(help),
        );
    };
    for (index, file) in config.files.iter().enumerate() {
        // Sorted, so whatever begins with this path follows it at once.
        let later =
            config.files[index + 1..].iter().map_while(|other| Some((other, other.path.strip_prefix(&file.path)?)));
        for (other, rest) in later.filter(|(_, rest)| rest.is_empty() || rest.starts_with('/')).take(1) {
            let (first, second) = if other.provenance.template.is_some() { (other, file) } else { (file, other) };
            let message = if rest.is_empty() {
                format!("{} is written twice", file.path)
            } else {
                format!("{} is a file, so it cannot hold {}", file.path, other.path)
            };
            clash(message, first, second.provenance.place.as_ref());
        }
    }
    let Some(storage) = config.system.other.get("storage") else { return };
    for kind in ["files", "directories", "links"] {
        for entry in storage[kind].as_array().into_iter().flatten() {
            let Some(path) = entry["path"].as_str() else { continue };
            // Of a file that was read, what the model has no place for stays here under the same path.
            let is_other =
                |file: &File| kind != "files" || file.is_rendered() || !entry["contents"]["source"].is_null();
            if let Some(file) = config.file(path).filter(|file| is_other(file)) {
                clash(format!("{path} is also in Ignition's `storage.{kind}`"), file, None);
            }
            let is_below = |file: &&Rc<File>| file.path.strip_prefix(path).is_some_and(|rest| rest.starts_with('/'));
            if let Some(file) = config.files.iter().find(is_below).filter(|_| kind != "directories") {
                clash(format!("{path} is in Ignition's `storage.{kind}`, so it cannot hold {}", file.path), file, None);
            }
        }
    }
}

/// `sizes` are the bytes that each file takes in the user data.
pub fn oversized<'a>(
    what: &str,
    size: usize,
    limit: usize,
    sizes: impl Iterator<Item = (&'a File, usize)>,
) -> Option<Diagnostic> {
    if size <= limit {
        return None;
    }
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    let whose = if limit == crate::limits::NOVA_USER_DATA_BYTES { "Nova's" } else { "the" };
    let largest = joined(sizes.iter().take(5).map(|(file, size)| format!("{size:>7}  {}", file.path)), "\n");
    let error = Diagnostic::error(format!("{what} has {size} bytes, over {whose} limit of {limit}")).rule("size");
    let error = error
        .at(sizes.iter().take(5).find_map(|(file, _)| file.provenance.place.as_ref()))
        .note(format!("the largest files take:\n{largest}"));
    Some(error.help(
        "have the node fetch large files: with a unit, or with a `source` and its hash in Ignition's `storage.files`",
    ))
}
