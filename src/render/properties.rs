use proptest::prelude::*;
use serde_json::{Value, json};
use tera::{Context, Tera};

use super::{Templates, filters, names};
use crate::diagnostic::Diagnostics;
use crate::source::Source;
use crate::testing::{mutated, printed_by_sh, seeded, text};

const TEMPLATES: &[&str] = &[
    "{% for a, b in node.links -%}{{ a.name ~ \"é\" | sh }}{% endfor %}{# node.x #}{% raw %}{{ x }}{% endraw %}",
    "{% set a = node.links %}{% if a[0]?.nmae or node['é'] %}{{ params.vars.a | default(value='b') }}{% endif %}",
];

thread_local! {
    static BUILT_IN: Templates = Templates::load(None, &mut Diagnostics::default()).unwrap();
}

/// What a template prints for the value `v`, or `None` if the guard or a filter refuses it.
fn printed(template: &str, value: &str, is_yaml: bool) -> Option<String> {
    let mut tera = Tera::new();
    let mut context = Context::new();
    filters::install(&mut tera);
    tera.add_raw_template("a", template).unwrap();
    context.insert("v", value);
    filters::unguarded(tera.render("a", &context).ok()?, is_yaml).ok()
}

/// Any text, except for the two noncharacters that the guard uses as its marks.
fn value() -> impl Strategy<Value = String> {
    text().prop_map(|text| text.replace(['\u{fdd0}', '\u{fdd1}'], ""))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_survives_the_filters_for_data(text in value()) {
        let template = "a: {{ v | yaml }}\nb: {{ v | block(indent=2) }}\nc: {{ v | pod_arg }}\nd:\n{{ [v] | yaml_lines(indent=2) }}\n";
        let read: Value = serde_yaml::from_str(&printed(template, &text, true).unwrap()).unwrap();
        prop_assert_eq!(read, json!({"a": text, "b": text, "c": text.replace('$', "$$"), "d": [text]}));

        let read: Value = serde_json::from_str(&printed("[{{ v | json }}]", &text, false).unwrap()).unwrap();
        prop_assert_eq!(read, json!([text]));
        let read: Value = toml::from_str(&printed("{{ v | toml }} = {{ v | toml }}\n", &text, false).unwrap()).unwrap();
        prop_assert_eq!(read, json!({&text: text}));
    }

    #[test]
    fn a_value_without_a_filter_is_refused_or_means_itself(text in prop_oneof![value(), "[-+_.:,=@/\\[\\]01aefnoxy]{0,5}", "[0-9][-0-9_.:eb]{0,6}"]) {
        if let Some(output) = printed("a: {{ v }}\n", &text, true) {
            prop_assert_eq!(serde_yaml::from_str::<Value>(&output).ok(), Some(json!({"a": text})));
        }
    }

    #[test]
    fn the_scan_for_names_points_at_a_name_in_any_text(template in mutated(TEMPLATES)) {
        let source = Source::new("a", template);
let view = json!({"node": {"links": [{"name": ""}]}, "params": {"vars": {}}});
        for error in BUILT_IN.with(|templates| names::misspelt(&source, &templates.variables("common/hostname"), &templates.overrides, &view)) {
            let name = &source.text[error.place.unwrap().range];
            prop_assert!(name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'));
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_text_survives_the_filters_for_sh(text in value()) {
        let script = printed("A={{ v | env }}\nprintf '%s\\0' {{ v | sh }} \"$A\"", &text, false);
        prop_assert_eq!(script.map(|script| printed_by_sh(&script)), (!text.contains('\0')).then(|| vec![text; 2]));
    }
}
