//! From parameters to findings, and to guards that real `grep` and `bash` run.

mod cases;
mod coverage;
mod ordinary;
mod unknown;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::rc::Rc;

use super::guard::Guard;
use super::{Finding, Outcome, files, guards, judge};
use crate::checks;
use crate::diagnostic::Diagnostics;
use crate::node::{File, NodeConfig};
use crate::params::{FileCache, Layers, Params, Secrets};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::secrets::{Adopted, Bundle};
use crate::source::Source;
use crate::testing::printed_by_sh;
use crate::text::escape::sh;
use crate::text::joined;

const BASE: &str = "
kube_version: v1.34.3
nodes:
  master-0: {role: master, ip: 10.0.0.10}
  minion-0: {role: minion, ip: 10.0.0.20}
";
const CLASSIC: &str = "kube_version: v1.18.8";
const THREE_MASTERS: &str = "{api_address: 10.0.0.5, \
    nodes: {master-1: {role: master, ip: 10.0.0.11}, master-2: {role: master, ip: 10.0.0.12}}}";

thread_local! {
    static TEMPLATES: Templates = Templates::load(None, &mut Diagnostics::default()).ok().unwrap();
    static BUNDLE: Bundle = Bundle::new(Adopted::default(), None).unwrap();
}

/// The first master and the minion.
type Cluster = [NodeConfig; 2];

fn parameters(layers: &[&str], secrets: Secrets) -> Params {
    let sources = layers.iter().filter(|layer| !layer.is_empty()).map(|layer| Source::new("test.yaml", *layer));
    let mut diagnostics = Diagnostics::default();
    let read = Layers::parse(&Vec::from_iter(sources), &[], &mut diagnostics)
        .and_then(|layers| checks::parameters::load(&layers, secrets, &mut FileCache::default(), &mut diagnostics));
    read.unwrap_or_else(|_| panic!("{layers:?}: {}", joined(diagnostics.iter().map(|it| &it.message), "; ")))
}

fn render_with(layers: &[&str], secrets: Secrets, bundle: &Bundle) -> Cluster {
    let params = parameters(&[&[BASE], layers].concat(), secrets);
    let mut diagnostics = Diagnostics::default();
    TEMPLATES.with(|templates| {
        let rendered = Job { params: &params, templates, bundle }.render(&mut diagnostics, &|| {});
        let nodes = rendered
            .unwrap_or_else(|_| panic!("{layers:?}: {}", joined(diagnostics.iter().map(|it| &it.message), "; ")))
            .nodes;
        ["master-0", "minion-0"].map(|name| nodes.iter().find(|node| node.machine.name == name).unwrap().config.clone())
    })
}

/// As `apply` has it.
fn render(layers: &[&str]) -> Cluster {
    once("apply", layers, || BUNDLE.with(|bundle| render_with(layers, Secrets::Read, bundle)))
}

/// As a golden tree has it.
fn reviewed(layers: &[&str]) -> Cluster {
    let stored = |config: NodeConfig| {
        NodeConfig::new(config.files.iter().map(crate::secrecy::for_review).collect(), config.system)
    };
    once("review", layers, || render_with(layers, Secrets::Concealed, &Bundle::concealed()).map(stored))
}

/// Most cases begin from the same cluster.
fn once(purpose: &str, layers: &[&str], render: impl FnOnce() -> Cluster) -> Cluster {
    thread_local!(static RENDERED: std::cell::RefCell<BTreeMap<String, Cluster>> = Default::default());
    RENDERED.with_borrow_mut(|known| known.entry(format!("{purpose} {layers:?}")).or_insert_with(render).clone())
}

/// What a probe gives of `node`, if it reads only what `files` asks for.
fn probed(node: &NodeConfig, wanted: &NodeConfig) -> NodeConfig {
    let seen = |paths: &[String]| {
        let see = |file: &Rc<File>| match paths.contains(&file.path) || wanted.file(&file.path) == Some(file) {
            true => Rc::new(File::new(&file.path, file.content.clone(), file.mode)),
            false => Rc::new(File::new(&file.path, "<unread>\n", file.mode)),
        };
        NodeConfig::new(node.files.iter().map(see).collect(), Rc::default())
    };
    let first = files(wanted);
    seen(&[files(&seen(&first)), first].concat())
}

fn edited(config: &NodeConfig, path: &str, edit: impl Fn(&str) -> String) -> NodeConfig {
    let old = config.file(path).unwrap();
    let new = Rc::new(File { content: edit(old.text().unwrap()).into_bytes(), ..File::clone(old) });
    let files = config.files.iter().map(|file| Rc::clone(if file.path == path { &new } else { file }));
    NodeConfig::new(files.collect(), Rc::clone(&config.system))
}

/// The kinds of outcome on all nodes, such as `note reboot`.
fn kinds(old: &[NodeConfig], new: &[NodeConfig]) -> String {
    let findings = old.iter().zip(new).flat_map(|(old, new)| judge(old, new));
    let kinds = findings.map(|finding| match finding.outcome {
        Outcome::Refused(text) => {
            assert!(text.starts_with(&finding.setting) && text.contains(": "), "no way round in: {text}");
            "refused"
        }
        Outcome::ResetsKubelet(_) => "reset",
        Outcome::NeedsReboot => "reboot",
        Outcome::Note(_) => "note",
        Outcome::Irreversible(_) => "irreversible",
    });
    joined(BTreeSet::from_iter(kinds), " ")
}

/// The guards of the files that change. Running them all for each case would be slow.
fn touched_guards(old: &NodeConfig, new: &NodeConfig) -> Vec<Guard> {
    guards(new).into_iter().filter(|guard| guard.files.iter().any(|path| old.file(path) != new.file(path))).collect()
}

fn failed_guards(old: &NodeConfig, new: &NodeConfig) -> Vec<String> {
    failing(touched_guards(old, new), old)
}

/// The settings of the guards that fail on a node that has `old`.
fn failing(guards: Vec<Guard>, old: &NodeConfig) -> Vec<String> {
    if guards.is_empty() {
        return Vec::new();
    }
    let root = tempfile::tempdir().unwrap();
    let mut script = String::new();
    for guard in guards {
        let write = |file: &Rc<File>| {
            let path = root.path().join(file.path.replace('/', "_"));
            std::fs::write(&path, &file.content).unwrap();
            sh(path.to_str().unwrap())
        };
        let present = joined(guard.files.iter().filter_map(|path| old.file(path)).map(write), " ");
        if !present.is_empty() {
            let (extract, allowed) = (sh(&guard.extract), sh(&format!("^({})$", guard.allowed)));
            let found = format!(r#"grep -ohE -e {extract} {present} | tr -d "\"' " | LC_ALL=C sort -u | paste -sd' '"#);
            writeln!(
                script,
                "allowed={allowed}; [[ $({found}) =~ $allowed ]] || printf '%s\\0' {}",
                sh(&guard.setting)
            )
            .unwrap();
        }
    }
    // A warning of grep's or bash's counts as a failure.
    printed_by_sh(&format!("bash -c {} 2>&1", sh(&script)))
}
