//! The shapes that Kubernetes asks of names.

use super::field::Field;

const LOWER_CASE: &str = "use lower-case letters, digits and hyphens";

fn is_word(text: &str, is_end: fn(char) -> bool, inside: &str) -> bool {
    text.starts_with(is_end) && text.ends_with(is_end) && text.chars().all(|c| is_end(c) || inside.contains(c))
}

pub fn is_lower_case_word(text: &str, inside: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), inside)
}

pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_lower_case_word(part, "-"))
}

fn is_label_value(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

pub fn dns_label(field: &Field) {
    field.expect("a valid name", LOWER_CASE, |text| text.len() <= 63 && is_lower_case_word(text, "-"));
}

pub fn subdomain(field: &Field) {
    field.expect("a valid name", &format!("{LOWER_CASE}, with dots between the parts"), is_subdomain);
}

pub fn label_key(field: &Field) {
    field.expect("a valid key", "write it like `example.com/tier`", |text| match text.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_label_value(name),
        None => is_label_value(text),
    });
}

pub fn label_value(field: &Field) {
    field.expect("a valid value", "use up to 63 letters, digits and `-_.`", is_label_value);
}
