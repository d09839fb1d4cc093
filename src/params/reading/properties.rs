use proptest::prelude::*;

use crate::checks;
use crate::diagnostic::Diagnostics;
use crate::params::rules::TextRule;
use crate::params::shape::{Kind, Shape};
use crate::params::{FileCache, Layers, ROOT, Secrets, canonical_key};
use crate::source::Source;
use crate::testing::{mutated, seeded, text, text_of};

const FILES: &[&str] = &[
    include_str!("../../../params/classic.yaml"),
    include_str!("../../../params/fedora-coreos.yaml"),
    include_str!("../../../params/magnum.yaml"),
    "KUBE_VERSION=v1.9.6\nKUBE_MASTER_IP=\"10.0.0.10\"\nNO_PROXY=a,b\nWAIT_CURL=c\n",
    include_str!("../../../params/production/base.yaml"),
];

#[rustfmt::skip]
const PATH_PIECES: &[&str] = &[
    ".", ".", "\\.", "=", "nodes.", "roles.worker.", "files./a", "units.a.service", "labels.", "extra_args.kubelet.", "ip",
    "mode", "dropins", "kubelet_config.", "ignition.storage", "KUBE_TAG", "a", "null", "[1]", "{a: b}", "{env: A}",
];

/// Values in other spellings than the rules' own examples.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "10.0.0.10", "[FD00::0:1]", "fd00:0::/64", "Api.Example.", "52-54-00-AB-34-56", "1.9.6+coreos.0", "docker://a.example/b/",
    "HTTPS://a.example:5000/", "u:p w%2@proxy.example:3128", "https://a.example/v3/", "/etc/a/", "0o644", "--max-pods",
    "a:NoSchedule", "ssh-ed25519\tAAAA a", "a.service",
];

fn rules_in(shape: &Shape) -> Vec<&'static TextRule> {
    match &shape.kind {
        Kind::Text(rule) | Kind::Secret(rule) => vec![*rule],
        Kind::List(item) => rules_in(item),
        Kind::Map(key, value) => [vec![*key], rules_in(value)].concat(),
        _ => shape.fields().iter().flat_map(|field| rules_in(&field.shape)).collect(),
    }
}

fn every_rule() -> Vec<&'static TextRule> {
    let mut rules = rules_in(&ROOT);
    rules.sort_by_key(|rule| std::ptr::from_ref(*rule));
    rules.dedup_by_key(|rule| std::ptr::from_ref(*rule));
    rules
}

/// Every refusal must come with an error message.
fn assert_is_read_or_refused(file: &str, assignments: &[String]) {
    let diagnostics = &mut Diagnostics::default();
    let layers = Layers::parse(&[Source::new("a", file)], assignments, diagnostics);
    match layers.and_then(|layers| {
        checks::parameters::load(&layers, Secrets::Concealed, &mut FileCache::default(), diagnostics)
    }) {
        Ok(params) => assert!(!params.settings().is_empty()),
        Err(_) => assert!(diagnostics.errors() > 0),
    }
    for diagnostic in diagnostics.iter() {
        assert!(!diagnostic.styled().contains("does not fit its type"), "{}", diagnostic.message);
    }
}

#[test]
fn every_pattern_compiles() {
    for rule in every_rule() {
        assert!(rule.pattern.is_none_or(|pattern| regex_lite::Regex::new(pattern).is_ok()), "{}", rule.what);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_rule_accepts_its_own_result_unchanged(text in prop_oneof![1 => text(), 4 => mutated(VALUES)]) {
        for rule in every_rule() {
            if let Ok(once) = rule.apply(&text) {
                prop_assert_eq!(rule.apply(&once), Ok(once), "{}", rule.what);
            }
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_refused(file in mutated(FILES)) {
        assert_is_read_or_refused(&file, &[]);
    }

    #[test]
    fn any_assignment_is_read_or_refused(path in text_of(PATH_PIECES), value in text_of(PATH_PIECES)) {
        assert_is_read_or_refused(FILES[3], &[format!("{path}={value}")]);
    }

    #[test]
    fn a_key_with_dots_stays_whole_in_a_path(key in "[a-c]{1,2}(\\.[a-c]{1,2}){0,3}") {
        let layers = Layers::parse(&[], &[format!("nodes.{key}.labels.{key}=x")], &mut Diagnostics::default()).unwrap();
        prop_assert!(layers.tree.place(&["nodes", &key, "labels", &key]).is_some());
        prop_assert_eq!(canonical_key(&format!("NODES.{key}.KUBE_TAG")), Some(format!("nodes.{key}.kube_version")));
    }
}
