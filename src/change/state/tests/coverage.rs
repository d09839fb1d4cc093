//! Every flag and field that the surveys know has a rule, or is listed as holding no state.

use std::collections::BTreeSet;

use crate::change::state::read::programs::CRI_PLUGINS;
use crate::change::state::rules::SUBJECTS;
use crate::kubernetes::Program;

const STATELESS: &str = include_str!("../rules/stateless.txt");
const FLAGS: [&str; 3] = [
    include_str!("../../../kubernetes/flags.tsv"),
    include_str!("../../../kubernetes/surveyed/flags.tsv"),
    include_str!("../../../kubernetes/upstream/flags.tsv"),
];
const FIELDS: [&str; 3] = [
    include_str!("../../../kubernetes/surveyed/settings.tsv"),
    include_str!("../../../kubernetes/upstream/settings.tsv"),
    include_str!("../../../kubernetes/surveyed/containerd.tsv"),
];

fn rows(tables: [&'static str; 3]) -> Vec<Vec<&'static str>> {
    let lines = tables.into_iter().flat_map(str::lines).filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split('\t').collect()).collect()
}

/// The paths of the single values and lists below a struct, as rules spell them.
fn paths(rows: &[Vec<&str>], of: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for row in rows.iter().filter(|row| row[0] == of) {
        let (name, kind) = (row[1].trim_start_matches("io.containerd."), row[4]);
        let prefix = match name {
            "plugins" if of == "config" => String::new(),
            _ if CRI_PLUGINS.contains(&name) => "cri.".to_owned(),
            _ if kind.starts_with("{}") && name != "options" => format!("{name}.*."),
            _ => format!("{name}."),
        };
        let is_runtimes = name == "options" && of.ends_with(".runtimes");
        let below = paths(rows, if is_runtimes { "runc.options" } else { kind.trim_start_matches("{}") });
        found.extend(below.is_empty().then(|| name.to_owned()));
        found.extend(below.iter().map(|path| format!("{prefix}{path}")));
    }
    found
}

/// The names under each heading that lists `program`. A heading may end with what their paths begin with.
fn stateless(program: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut prefix = None;
    for line in STATELESS.lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')?.split_once(':')) {
            Some((programs, start)) => prefix = programs.split(' ').any(|it| it == program).then_some(start.trim()),
            None => names.extend(line.split_whitespace().filter_map(|name| Some(format!("{}{name}", prefix?)))),
        }
    }
    names
}

#[test]
fn every_flag_and_field_has_been_reviewed() {
    let (flags, fields) = (rows(FLAGS), rows(FIELDS));
    let flags_of = |program: Program| -> BTreeSet<String> {
        let is_its = |row: &&Vec<&str>| row[0] == program.key() || row[0] == "*" && program != Program::Etcd;
        flags.iter().filter(is_its).map(|row| format!("--{}", row[1])).collect()
    };
    let known = [
        ("etcd", flags_of(Program::Etcd)),
        ("kube-apiserver", flags_of(Program::ApiServer)),
        ("kube-controller-manager", flags_of(Program::ControllerManager)),
        ("kubelet", &flags_of(Program::Kubelet) | &paths(&fields, "config/v1beta1.KubeletConfiguration")),
        ("containerd", paths(&fields, "config")),
    ];
    let mut faults = Vec::new();
    for (program, known) in known {
        let rules = SUBJECTS.iter().filter(|subject| subject.name == program).flat_map(|subject| subject.rules);
        let ruled: BTreeSet<String> = rules.flat_map(|rule| rule.keys).map(|key| key.to_string()).collect();
        let stateless = stateless(program);
        let is_known =
            |key: &&String| known.contains(*key) || known.iter().any(|it| it.starts_with(&format!("{key}.")));
        faults.extend(known.difference(&(&ruled | &stateless)).map(|key| format!("unreviewed {program} {key}")));
        faults.extend(ruled.intersection(&stateless).map(|key| format!("twice {program} {key}")));
        faults
            .extend(ruled.union(&stateless).filter(|key| !is_known(key)).map(|key| format!("unknown {program} {key}")));
    }
    assert!(faults.is_empty(), "give each a rule, or a place in stateless.txt:\n{}", faults.join("\n"));
}
