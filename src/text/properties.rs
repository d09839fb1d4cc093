use proptest::prelude::*;

use super::{escape, yaml};
use crate::secret_scan;
use crate::testing::{data, seeded, text, text_of};

#[rustfmt::skip]
const SECRETIVE: &[&str] = &[
    "password", "Token", "\"auth", "=", ": ", "\"", "\\\"", "'", "Bearer ", "x", "é", "://", "u:p", "@", "/", "\n",
    "-----BEGIN ", "PRIVATE KEY-----", "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0t", "AAAA",
];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_data_survives_as_a_yaml_document(data in data()) {
        prop_assert_eq!(serde_yaml::from_str::<serde_json::Value>(&yaml::document(&data)).unwrap(), data);
    }

    #[test]
    fn a_block_scalar_holds_its_text_whatever_follows(text in text_of(&["a", " ", "\t", "\n", "#", "é", "- "])) {
        if let Some(block) = escape::yaml_block(&text, 4) {
            let read: serde_json::Value = serde_yaml::from_str(&format!("- a: {block}\n\n  b: c\n")).unwrap();
            prop_assert_eq!(read, serde_json::json!([{"a": text, "b": "c"}]));
        }
    }

    #[test]
    fn markdown_is_one_line_with_no_markup(text in text()) {
        prop_assert!(!escape::markdown(&text).contains(['\n', '\r', '|', '`', '<', '[', '*']));
    }

    #[test]
    fn found_secrets_are_in_order_and_apart(text in text_of(SECRETIVE)) {
        let mut end = 0;
        for found in secret_scan::find(&text) {
            prop_assert!(end <= found.range.start && text.get(found.range.clone()).is_some_and(|text| !text.is_empty()));
            end = found.range.end;
        }
        prop_assert_eq!(secret_scan::replace(&text, str::to_owned), text);
    }

    #[test]
    fn a_labelled_secret_is_concealed_among_any_other_lines(
        before in text_of(SECRETIVE),
        after in text_of(SECRETIVE),
        line in prop::sample::select(&[
            "PASSWORD=hunter2", "api_key: 'a hunter2'", r#""token": "a\" hunter2""#, r#"{\"password\":\"hunter2\"}"#,
            "Authorization: Bearer hunter2", "https://u:hunter2@host/", "secret: {password: hunter2}",
            "password=\"never closed hunter2",
        ][..]),
    ) {
        let concealed = secret_scan::conceal(&[&before, line, &after].join("\n"));
        prop_assert!(!concealed.contains("hunter2"), "{}", concealed);
    }
}
