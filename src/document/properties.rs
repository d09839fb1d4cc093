use proptest::prelude::*;
use serde_json::Value;

use super::{Node, parse_assignments, parse_yaml};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, decode_text};
use crate::testing::{data, mutated, printed_by_sh, seeded, text};
use crate::text::escape;

const DOCUMENTS: &[&str] = &[
    "a: &é {b: [1, \"é\"], c: ~}\nd: {<<: *é, b: 2}\ne: |\n  text\n---\n- ? f\n  : !!str g\n- a: 1\n  a: 2\n",
    "{\"a\": [\"\\ud83d\\ude00\", \"\\\\ud83d\", {\"é\": null}], \"b\": 1.30}",
    "# é\nexport A=\"é \\\" b\"\nB='c' # d\nA=\"é \\\" b\";\nC=\n",
];

/// The specification forbids each of these, and libyaml takes it.
const LAX_DOCUMENTS: &[&str] = &[
    "a: [\n  \"b\",\nc\n]\nd: {\ne: 1,\n}\n",
    "a:\n  b: \"c\n  d\\\n e\"\n  f: 'g\nh'\n",
    "a:\n  - b: [1,\n\t2]#c\n    d: \"e\"#f\n",
    "a: [\n'b !c,d', e!,\nf\n]\n",
    "- &a b\n- *a: >-\n    c\n\n    d\n- !!str 1\n- e: |+\n    no last line break",
];

/// `None` for data that kubekiln does not take as it is: tags, keys that are no text, and merges.
fn is_same(ours: &Node, theirs: &serde_yaml::Value) -> Option<bool> {
    use serde_yaml::Value as Yaml;
    let all = |pairs: Vec<(&Node, &Yaml)>| pairs.iter().try_fold(true, |all, (a, b)| Some(is_same(a, b)? && all));
    match theirs {
        Yaml::Null => Some(ours.is_null()),
        Yaml::String(text) => Some(ours.text() == Some(text)),
        // The parameter's type decides what a bare word is, so the tree keeps its text.
        Yaml::Bool(_) | Yaml::Number(_) => Some(serde_yaml::from_str::<Yaml>(ours.text()?).ok()? == *theirs),
        Yaml::Sequence(items) => {
            Some(all(ours.items().iter().zip(items).collect())? && ours.items().len() == items.len())
        }
        Yaml::Mapping(entries) => {
            let keys: Vec<&str> =
                entries.keys().map(|key| key.as_str().filter(|key| *key != "<<")).collect::<Option<_>>()?;
            let values = ours.entries().map(|(_, entry)| &entry.node).zip(entries.values());
            Some(all(values.collect())? && ours.entries().map(|(key, _)| key).eq(keys))
        }
        Yaml::Tagged(_) => None,
    }
}

fn assert_reads_like_serde_yaml(text: &str) {
    let Ok(theirs) = serde_yaml::from_str::<serde_yaml::Value>(text) else { return };
    match parse_yaml(&Source::new("", text)) {
        Ok(parsed) => {
            let root = parsed.documents.first().map_or(Node::null(super::Origin::Default), |(root, _)| root.clone());
            assert_ne!(is_same(&root, &theirs), Some(false), "{text:?} is {}", root.to_json());
        }
        Err(error) => {
            let is_on_purpose = ["tags are not", "a key must be text", "`<<` takes", "value that contains it"];
            assert!(is_on_purpose.iter().any(|words| error.message.contains(words)), "{text:?}: {}", error.message);
        }
    }
}

#[test]
fn what_only_libyaml_takes_is_read() {
    for text in LAX_DOCUMENTS {
        let (root, _) =
            &parse_yaml(&Source::new("", *text)).unwrap_or_else(|error| panic!("{}", error.message)).documents[0];
        assert_eq!(is_same(root, &serde_yaml::from_str(text).unwrap()), Some(true), "{text}");
    }
}

#[test]
fn what_only_the_specification_takes_is_read_too() {
    assert_eq!(parsed("a: &b.c [?d]\ne: *b.c\n"), serde_json::json!({"a": ["?d"], "e": ["?d"]}));
}

#[test]
fn a_tag_before_a_comma_is_read_or_refused() {
    assert_eq!(parsed("[a!, !!str, b]"), serde_json::json!(["a!", "", "b"]));
    for text in ["{\"a\"!,b}", "[[]!a,b]", "['a'!<b>,c]", "[a !, !b,]"] {
        assert!(parse_yaml(&Source::new("", text)).is_err(), "{text}");
    }
}

fn assert_places_are_in_the_text(node: &Node) {
    let keys = node.entries().map(|(_, entry)| entry.key.span());
    for span in keys.chain([node.span()]) {
        let span = span.unwrap();
        assert!(span.source.text.get(span.range.clone()).is_some());
    }
    node.items().iter().chain(node.entries().map(|(_, entry)| &entry.node)).for_each(assert_places_are_in_the_text);
}

fn parsed(text: &str) -> Value {
    let documents = parse_yaml(&Source::new("", text)).unwrap_or_else(|error| panic!("{}", error.message)).documents;
    documents.first().map_or(Value::Null, |(root, _)| root.to_json())
}

/// JSON as Python writes it, in ASCII.
fn ascii_json(data: &Value) -> String {
    let spell = |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    data.to_string().encode_utf16().map(spell).collect()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_text_gives_a_tree_with_true_places_or_an_error(text in prop_oneof![text(), mutated(DOCUMENTS), mutated(LAX_DOCUMENTS)]) {
        let source = Source::new("a", text);
        let as_yaml = parse_yaml(&source).map(|parsed| {
            for (root, range) in parsed.documents {
                assert!(source.text.get(range).is_some());
                assert_places_are_in_the_text(&root);
            }
        });
        let as_assignments = parse_assignments(&source).map(|root| assert_places_are_in_the_text(&root));
        for error in [as_yaml, as_assignments].into_iter().filter_map(Result::err) {
            prop_assert!(error.styled().contains("a:"));
        }
    }

    #[test]
    fn whatever_serde_yaml_reads_is_read_to_the_same_values(
        text in prop_oneof![text(), mutated(DOCUMENTS), mutated(LAX_DOCUMENTS), data().prop_map(|data| serde_yaml::to_string(&data).unwrap())],
    ) {
        // JSON is read as JSON, in which U+0085 and U+2028 end no line.
        let is_json = serde_json::from_str::<Value>(&text).is_ok();
        if let Some(text) = decode_text(text.as_bytes()).ok().filter(|_| !is_json || text.is_ascii()) {
            assert_reads_like_serde_yaml(&text);
        }
    }

    #[test]
    fn json_reads_as_the_data_that_it_was_written_from(data in data()) {
        prop_assert_eq!(&parsed(&ascii_json(&data)), &data);
        prop_assert_eq!(&parsed(&crate::text::yaml::document(&data)), &data);
    }

    #[test]
    fn any_bytes_decode_to_plain_text_or_an_error(bytes in prop::collection::vec(prop_oneof![any::<u8>(), 0..14u8, 254..=255u8], 0..8)) {
        if let Ok(text) = decode_text(&bytes) {
            prop_assert!(!text.contains(['\0', '\r']) && !text.starts_with('\u{feff}'), "{:?}", text);
        }
    }

    #[test]
    fn every_encoding_and_line_end_gives_the_same_text(text in text()) {
        let text = format!("ab{}", text.replace(['\0', '\r'], ""));
        for saved in [text.clone(), text.replace('\n', "\r\n"), format!("\u{feff}{}", text.replace('\n', "\r"))] {
            let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{saved}").encode_utf16().flat_map(unit).collect::<Vec<u8>>();
            for bytes in [saved.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
                prop_assert_eq!(&decode_text(&bytes).unwrap(), &text);
            }
        }
    }

    #[test]
    fn an_excerpt_never_shows_what_is_hidden(before in text(), after in text(), place in any::<prop::sample::Index>(), is_vetted: bool) {
        let source = Source::new("a", format!("{before} hunter2 {after}"));
        source.span(before.len() + 1..before.len() + 8).hide();
        if is_vetted {
            source.mark_vetted();
        }
        let starts: Vec<usize> = source.text.char_indices().map(|(at, _)| at).chain([source.text.len()]).collect();
        let span = source.span(*place.get(&starts)..source.text.len());
        let (line, marked) = span.excerpt();
        prop_assert!(line.get(marked).is_some());
        prop_assert!(!Diagnostic::error("").at(&span).styled().contains("hunter2"));
    }

    #[test]
    fn an_assignment_reads_back_from_either_quoting(text in text()) {
        let root = parse_assignments(&Source::new("", format!("A={}\nB={}\n", escape::env(&text), escape::sh(&text)))).unwrap();
        prop_assert_eq!([root.text_of("A"), root.text_of("B")], [Some(text.as_str()); 2]);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn assignments_mean_what_they_do_to_sh(
        word in prop::collection::vec(prop::sample::select(&["a", "é", "#", "=", "\\ ", "\\\\", "\\\n", "'a \\\"'", "\"\\$ \\a'\n\\\\\"", "''"][..]), 0..6),
    ) {
        let line = format!("A={} # note\n", word.concat());
        let root = parse_assignments(&Source::new("", line.as_str())).unwrap();
        prop_assert_eq!(printed_by_sh(&format!("{line}printf '%s\\0' \"$A\"")), [root.text_of("A").unwrap()]);
    }
}
