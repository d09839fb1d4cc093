//! Finds the [`Invocation`]s in pods and units, expanding variables as the kubelet and systemd do.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::commands::{Flag, Invocation, Pod, Word, program_at};
use super::tracked::TrackedConfig;
use crate::document::{Node, parse_yaml};
use crate::kubernetes::{Program, Release, flags};
use crate::layout::OWN_SETTINGS_DIRECTORY;
use crate::node::{File, UNIT_DIRECTORY};
use crate::secret_scan::PLACEHOLDER;
use crate::source::Source;
use crate::text::unit_file::{self, Setting};

/// kubekiln's own variables hold a node's name, addresses, labels and taints. They are checked as parameters, and
/// reading them would have every node checked anew.
const OWN_ENVIRONMENT: [&str; 2] = [OWN_SETTINGS_DIRECTORY, "/run/kubekiln/"];
const OWN_FLAGS: &str = "REGISTRATION_FLAGS";

type Environment = BTreeMap<String, String>;

/// A file that may start one of the programs.
pub enum Launcher {
    /// The `spec` of each pod or pod template.
    Pods(Vec<Node>),
    Unit,
}

impl Launcher {
    pub fn of_unit(text: &str) -> Option<Self> {
        let names_one = ["kubelet", "etcd", "kube-", "hyperkube"].iter().any(|name| text.contains(name));
        (names_one && text.contains("ExecStart")).then_some(Self::Unit)
    }

    pub fn of_addon(text: &str) -> Option<Self> {
        if !text.contains("kube-proxy") || !text.contains("DaemonSet") {
            return None;
        }
        let documents = parse_yaml(&Source::new("", text)).ok()?.documents;
        let daemon_sets = documents.iter().filter(|(document, _)| document.text_of("kind") == Some("DaemonSet"));
        Some(Self::Pods(
            daemon_sets.filter_map(|(set, _)| set.get("spec")?.get("template")?.get("spec").cloned()).collect(),
        ))
    }

    pub fn invocations(&self, file: &Rc<File>, config: &TrackedConfig) -> Vec<Invocation> {
        let Self::Pods(specs) = self else { return of_unit(file, config).into_iter().collect() };
        let containers = specs.iter().flat_map(|spec| spec.items_of("containers").iter().map(move |one| (spec, one)));
        containers.filter_map(|(spec, container)| of_container(file, spec, container, config.release())).collect()
    }
}

fn is_placeholder(text: &str) -> bool {
    text.contains(PLACEHOLDER) || text.contains("{{")
}

/// The words of a container's command. A `$` is unknown unless it is doubled: whoever reads it may replace it.
pub fn container_words(container: &Node) -> Vec<Word> {
    let word = |node: &Node| {
        let text = node.text().unwrap_or_default();
        let is_known = !text.split("$$").any(|part| part.contains('$')) && !is_placeholder(text);
        Word { text: text.replace("$$", "$"), line: node.span().map_or(1, |span| span.line()), is_known }
    };
    container.items_of("command").iter().chain(container.items_of("args")).map(word).collect()
}

pub fn image_tag(container: &Node) -> &str {
    let image = container.text_of("image").and_then(|image| image.split('@').next()).unwrap_or_default();
    image.rsplit_once(':').map_or("", |(_, tag)| tag)
}

fn of_container(file: &Rc<File>, spec: &Node, container: &Node, own: Option<Release>) -> Option<Invocation> {
    let words = container_words(container);
    let (program, length) = program_at(&words)?;
    let tagged = Release::parse(program, image_tag(container));
    let release = match program {
        Program::Etcd => tagged.unwrap_or(Release::UNKNOWN),
        _ => own.filter(|_| file.provenance.template.is_some()).or(tagged)?,
    };
    let mut invocation = Invocation::new(program, release, file, words[0].line, &words[length..]);
    let variables = container.items_of("env").iter();
    let variables = variables.filter_map(|variable| Some((variable.text_of("name")?, variable.text_of("value"))));
    add_etcd_variables(&mut invocation, variables);
    invocation.is_partial |= program == Program::Etcd && container.get("envFrom").is_some();
    invocation.pod = Some(Pod { spec: spec.clone(), container: container.clone() });
    Some(invocation)
}

/// The invocation of the unit that `file` belongs to, if it is `file` that has its last `ExecStart`.
fn of_unit(file: &Rc<File>, config: &TrackedConfig) -> Option<Invocation> {
    let (unit, _) = file.unit()?;
    let base = config.file(&format!("{UNIT_DIRECTORY}{unit}"));
    let dropins = config.files_under(&format!("{UNIT_DIRECTORY}{unit}.d/")).iter().filter(|file| file.unit().is_some());
    let files: Vec<(&Rc<File>, &str)> =
        base.into_iter().chain(dropins).filter_map(|file| Some((file, file.text()?))).collect();
    let settings: Vec<(&Rc<File>, Setting)> = files
        .iter()
        .flat_map(|(file, text)| unit_file::parse(text).0.into_iter().map(|setting| (*file, setting)))
        .collect();
    let (_, start) =
        settings.iter().rfind(|(_, setting)| setting.key == "ExecStart").filter(|(of, _)| Rc::ptr_eq(of, file))?;

    let (environment, is_whole) = environment(settings.iter().map(|(_, setting)| setting), config);
    let words = unit_words(start, file.text()?, &environment)?;
    let (program, length) = program_at(&words).or_else(|| contained_program(unit, &words))?;
    let tag = environment.get("ETCD_IMAGE_TAG").filter(|_| program == Program::Etcd);
    // A later file overrides an earlier one, and within a file the first version counts.
    let values = files.iter().rev().flat_map(|(file, _)| settings.iter().filter(|(of, _)| Rc::ptr_eq(of, file)));
    let mut named = values.flat_map(|(_, setting)| setting.value.split([' ', '=', ':', '"', '/']));
    let release = match (program, tag) {
        (_, Some(tag)) => Release::parse(program, tag),
        (Program::Kubelet, _) if unit == "kubelet.service" && config.release().is_some() => config.release(),
        _ => named.find_map(|word| Release::parse(program, word).filter(|_| word.starts_with('v'))),
    };
    let release = release.or((program == Program::Etcd).then_some(Release::UNKNOWN))?;

    let mut invocation = Invocation::new(program, release, file, start.line, &words[length..]);
    add_etcd_variables(&mut invocation, environment.iter().map(|(name, value)| (name.as_str(), Some(value.as_str()))));
    invocation.is_partial |= files.iter().any(|(_, text)| text.trim_end() == PLACEHOLDER);
    invocation.is_partial |= program == Program::Etcd && !is_whole;
    Some(invocation)
}

/// A program that its own unit starts through another, as with `docker run`, and where its flags begin.
fn contained_program(unit: &str, words: &[Word]) -> Option<(Program, usize)> {
    (1..words.len()).rev().find_map(|at| {
        let (program, length) = program_at(&words[at..])?;
        let is_value = words[at - 1].text.starts_with('-') && !words[at - 1].text.contains('=');
        let is_own = unit.strip_suffix(".service") == Some(program.name()) && program != Program::Etcd;
        (is_own && !is_value && !words[at].text.contains(['=', ':'])).then_some((program, at + length))
    })
}

/// A unit's variables, and whether every file that sets some is in sight.
fn environment<'a>(settings: impl Iterator<Item = &'a Setting<'a>>, config: &TrackedConfig) -> (Environment, bool) {
    let mut variables = Environment::new();
    let mut paths = Vec::new();
    for setting in settings {
        match (setting.key, setting.value.as_str()) {
            ("Environment", "") => variables.clear(),
            ("EnvironmentFile", "") => paths.clear(),
            ("EnvironmentFile", path) => paths.push(path.trim_start_matches('-')),
            ("Environment", value) => {
                for assignment in unit_file::words(value).unwrap_or_default() {
                    let Some((name, value)) = assignment.split_once('=') else { continue };
                    match without_specifiers(value) {
                        Some(value) => variables.insert(name.to_owned(), value),
                        None => variables.remove(name),
                    };
                }
            }
            _ => {}
        }
    }
    let mut is_whole = true;
    for path in paths.into_iter().filter(|path| !OWN_ENVIRONMENT.iter().any(|own| path.starts_with(own))) {
        let text = config.file(path).and_then(|file| file.text()).filter(|text| text.trim_end() != PLACEHOLDER);
        is_whole &= text.is_some();
        for line in text.unwrap_or_default().replace("\\\n", "").lines().filter(|line| !line.starts_with(['#', ';'])) {
            let Some((name, value)) = line.split_once('=') else { continue };
            match unit_file::words(value) {
                Some(words) => variables.insert(name.trim().to_owned(), words.join(" ")),
                None => variables.remove(name.trim()),
            };
        }
    }
    (variables, is_whole)
}

fn without_specifiers(text: &str) -> Option<String> {
    (!text.split("%%").any(|part| part.contains('%'))).then(|| text.replace("%%", "%"))
}

/// The words of `start`, which is a setting in the unit file `text`.
fn unit_words(start: &Setting, text: &str, environment: &Environment) -> Option<Vec<Word>> {
    let lines: Vec<&str> = text.lines().collect();
    let mut line = start.line;
    let mut words = Vec::new();
    for word in unit_file::words(&start.value)? {
        let name = word.split('=').next().unwrap_or_default();
        line += lines.get(line - 1..)?.iter().position(|text| text.contains(name)).unwrap_or(0);
        let variable = word.strip_prefix('$');
        if let Some(value) = variable.and_then(|name| environment.get(name)) {
            let word = |text: String| Word { is_known: !text.contains('$') && !is_placeholder(&text), text, line };
            words.extend(unit_file::words(value)?.into_iter().map(word));
        } else if variable != Some(OWN_FLAGS) {
            let expanded = without_specifiers(&word).and_then(|word| expand(&word, environment));
            let expanded = expanded.filter(|text| !is_placeholder(text));
            words.push(Word { is_known: expanded.is_some(), text: expanded.unwrap_or(word), line });
        }
    }
    Some(words)
}

fn expand(mut word: &str, environment: &Environment) -> Option<String> {
    let mut expanded = String::new();
    while let Some((before, after)) = word.split_once('$') {
        let (value, rest) = match after.strip_prefix('$') {
            Some(rest) => ("$", rest),
            None => {
                let (name, rest) = after.strip_prefix('{')?.split_once('}')?;
                (environment.get(name).filter(|value| !value.contains('$'))?.as_str(), rest)
            }
        };
        expanded.extend([before, value]);
        word = rest;
    }
    Some(expanded + word)
}

/// etcd takes each flag from a variable as well, and passes over those that are empty or name no flag.
fn add_etcd_variables<'a>(invocation: &mut Invocation, variables: impl Iterator<Item = (&'a str, Option<&'a str>)>) {
    if invocation.program != Program::Etcd {
        return;
    }
    let line = invocation.line;
    let minor = invocation.release.minor;
    let flags = variables.filter(|(_, value)| *value != Some("")).filter_map(|(name, value)| {
        let name = name.strip_prefix("ETCD_")?.to_ascii_lowercase().replace('_', "-");
        let value = value.filter(|value| !value.contains('$') && !is_placeholder(value)).map(str::to_owned);
        flags::accepts(Program::Etcd.key(), &name, minor).then_some(Flag { name, value, line })
    });
    invocation.flags.splice(..0, flags);
}
