//! Rules over a [`NodeConfig`], whether kubekiln rendered it or read it.

mod combinations;
mod commands;
mod content;
mod findings;
mod flags;
mod host;
mod judge;
mod launchers;
mod pods;
mod settings;
mod shared_rules;
mod tracked;
pub mod units;

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};

use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::{READ_ONLY_PATH, SIZE};
use crate::layout::{ADDON_DIRECTORY, CONTAINERD_CONFIG};
use crate::node::{File, NodeConfig, POD_DIRECTORY};
use crate::params::{Machine, Os, Payload, Places, Profile};
use crate::secret_scan;
use crate::source::Span;
use crate::text::joined;
use commands::Invocation;
use findings::Findings;
use launchers::Launcher;
use shared_rules::PATH_CLASH;
use tracked::{Reads, TrackedConfig};

/// Each runs for every invocation of Kubernetes or etcd, with `findings` about the invocation's file.
///
/// A check must depend only on its arguments. It is not repeated for a node that has the same files as far as it read.
const COMMAND_CHECKS: &[fn(&Invocation, &TrackedConfig, &mut Findings)] = &[
    // One check on each line.
    flags::names,
    flags::values,
    combinations::check,
    // Last, because it leaves out what the others have found.
    settings::named_files,
];

/// For how many kinds of node the checks of one file are remembered.
const REMEMBERED: usize = 16;

pub struct Linter {
    /// `None` for foreign user data, when nobody has said.
    os: Option<Os>,
    payload: Payload,
    /// Whether it may be none of kubekiln's three, and so have no read-only folders.
    is_any_system: bool,
    places: Option<Places>,
    /// The files are kept so that their addresses cannot come to mean others.
    seen: HashMap<*const File, Rc<File>>,
    launchers: HashMap<*const File, Launcher>,
    /// For each launcher, what its latest checks read.
    checked: HashMap<*const File, VecDeque<Reads>>,
    /// The profiles whose host has been checked, kept for the same reason as the files.
    hosts: HashMap<*const Profile, Rc<Profile>>,
}

impl Linter {
    pub fn new(os: Option<Os>, payload: Payload) -> Self {
        Self {
            os,
            payload,
            is_any_system: false,
            places: None,
            seen: HashMap::new(),
            launchers: HashMap::new(),
            checked: HashMap::new(),
            hosts: HashMap::new(),
        }
    }

    /// Lets findings in rendered configs point at the parameters that they blame.
    pub fn blaming(self, places: Places) -> Self {
        Self { places: Some(places), ..self }
    }

    pub fn on_any_system(self) -> Self {
        Self { is_any_system: true, ..self }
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
                let parameters = self.places.as_ref().zip(machine);
                let launcher = self.check_file(&mut Findings { file, parameters, found: &mut found }, config);
                self.launchers.extend(launcher.map(|launcher| (Rc::as_ptr(file), launcher)));
            }
        }
        self.check_commands(machine, config, &mut found);
        let is_new_host = match machine {
            Some(Machine { profile, .. }) => self.hosts.insert(Rc::as_ptr(profile), Rc::clone(profile)).is_none(),
            // Rendered files with no machine are only a part of one.
            None => config.files.iter().all(|file| !file.is_rendered()),
        };
        if is_new_host {
            found.extend(host::check(config, self.os, self.payload, self.places.as_ref().zip(machine)));
        }
        clashes(config, machine.and_then(|machine| machine.profile.place(&["ignition"])), &mut found);
        found
    }

    fn check_commands(&mut self, machine: Option<&Machine>, config: &NodeConfig, found: &mut Vec<Diagnostic>) {
        let release = machine.map(|machine| machine.profile.settings.kube_version.release());
        for file in &config.files {
            let Some(launcher) = self.launchers.get(&Rc::as_ptr(file)) else { continue };
            let checked = self.checked.entry(Rc::as_ptr(file)).or_default();
            if checked.iter().any(|reads| reads.are_same_in(config, release)) {
                continue;
            }
            let tracked = TrackedConfig::new(config, release);
            let mut findings = Findings { file, parameters: self.places.as_ref().zip(machine), found };
            for invocation in launcher.invocations(file, &tracked) {
                COMMAND_CHECKS.iter().for_each(|check| check(&invocation, &tracked, &mut findings));
            }
            checked.push_front(tracked.into_reads());
            checked.truncate(REMEMBERED);
        }
    }

    /// Returns what the file may start.
    fn check_file(&self, findings: &mut Findings, config: &NodeConfig) -> Option<Launcher> {
        let file = findings.file;
        if !file.path.starts_with('(') {
            self.check_path(findings);
        }
        content::secrecy(findings);
        let text = file.text().filter(|text| text.trim_end() != secret_scan::PLACEHOLDER)?;
        content::placeholders(findings, text);
        content::syntax(findings, text);
        if file.path == CONTAINERD_CONFIG {
            settings::containerd::check(findings, text);
        }
        if file.unit().is_some() {
            units::check(findings, text, config, self.os);
            Launcher::of_unit(text)
        } else if file.path.strip_prefix(POD_DIRECTORY).is_some_and(|name| !name.starts_with('.')) {
            pods::check(findings, text).map(|spec| Launcher::Pods(vec![spec]))
        } else if file.path.starts_with(ADDON_DIRECTORY) {
            Launcher::of_addon(text)
        } else {
            None
        }
    }

    fn check_path(&self, findings: &mut Findings) {
        let path = &findings.file.path;
        let is_passing = ["/run/", "/tmp/"].iter().any(|start| path.starts_with(start));
        let reason = match (self.os, self.payload) {
            _ if !path.starts_with('/') => Some("the path must be absolute".to_owned()),
            _ if self.is_any_system => None,
            (_, Payload::Ignition) if is_passing => {
                Some("what Ignition writes to /run or /tmp is gone before the system starts".to_owned())
            }
            (Some(os), _) => os.unwritable(path),
            (None, Payload::Ignition) => {
                Os::Flatcar.unwritable(path).filter(|_| Os::FedoraCoreos.unwritable(path).is_some())
            }
            (None, _) => Os::Flatcar.unwritable(path),
        };
        if let Some(reason) = reason {
            findings.add(READ_ONLY_PATH, None, Diagnostic::error("no file can be provisioned here").help(reason));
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
                .rule(PATH_CLASH)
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
    let error = Diagnostic::error(format!("{what} has {size} bytes, over {whose} limit of {limit}")).rule(SIZE);
    let error = error
        .at(sizes.iter().take(5).find_map(|(file, _)| file.provenance.place.as_ref()))
        .note(format!("the largest files take:\n{largest}"));
    let addons = sizes.iter().filter(|(file, _)| file.provenance.maker == crate::node::Maker::UserAddon);
    if addons.map(|(_, size)| size).sum::<usize>() >= size - limit {
        return Some(
            error.help("have the masters fetch large add-ons: give each a `url` and its `sha256` in place of a path"),
        );
    }
    Some(error.help(
        "have the node fetch large files: with a unit, or with a `source` and its hash in Ignition's `storage.files`",
    ))
}
