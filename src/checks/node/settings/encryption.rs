//! The API server's `EncryptionConfiguration`.

use super::field::{Field, UNLIMITED, refuse_repeats};
use super::reader::FieldReader;
use crate::kubernetes::scalars::decode_base64;

const STRICT_FROM: u32 = 31;
const PROVIDERS: [&str; 5] = ["aescbc", "aesgcm", "secretbox", "kms", "identity"];
const NOT_RESOURCES: [&str; 3] = ["apiserveripinfo", "serviceipallocations", "servicenodeportallocations"];

pub fn check(root: &Field, reader: &FieldReader) {
    // The format's first name still works.
    let is_first_form = root.get("kind").text() == Some("EncryptionConfig");
    if is_first_form || !reader.decode(root, "EncryptionConfiguration", reader.strict_from(STRICT_FROM)) {
        return;
    }
    let mut earlier = Vec::new();
    let mut kms_names = Vec::new();
    for entry in root.get("resources").require().items() {
        resources(&entry.get("resources").require().items(), &mut earlier);
        for provider in entry.get("providers").require().items() {
            let given: Vec<&str> = PROVIDERS.into_iter().filter(|name| provider.get(name).is_given()).collect();
            match given[..] {
                ["identity"] => {}
                ["kms"] => kms(&provider.get("kms"), reader, &mut kms_names),
                ["secretbox"] => keys(&provider.get("secretbox"), &[32], "32"),
                [aes] => keys(&provider.get(aes), &[16, 24, 32], "16, 24 or 32"),
                [] => provider.refuse(
                    "names no provider",
                    format!("give one of {}, as in `identity: {{}}`", PROVIDERS.join(", ")),
                ),
                _ => provider.refuse("names several providers", "begin each with a `-` of its own"),
            }
        }
    }
    refuse_repeats(kms_names);
}

/// `earlier` has the resources and groups of the entries before, and gets these.
fn resources<'a>(resources: &[Field<'a>], earlier: &mut Vec<(&'a str, &'a str)>) {
    let split = |field: &Field<'a>| field.text().map(|text| text.split_once('.').unwrap_or((text, "")));
    let covers = |wide: &(&str, &str), group: &str| wide.0 == "*" && (wide.1 == "*" || wide.1 == group);
    refuse_repeats(resources.iter().cloned());
    for (index, field) in resources.iter().enumerate() {
        let Some((resource, group)) = split(field) else { continue };
        let mut others = resources.iter().enumerate().filter(|(at, _)| *at != index).filter_map(|(_, one)| split(one));
        if field.text().is_some_and(|text| text.contains(char::is_uppercase)) {
            field.refuse("has capital letters", "write the resource's plural in lower case, such as `secrets`");
        } else if field.text() == Some("*") || group == "*" && resource != "*" {
            field.refuse("is not a valid wildcard", "write `*.*` for all, `*.` for the core group, or like `*.apps`");
        } else if ["events.k8s.io", "extensions"].contains(&group) || NOT_RESOURCES.contains(&resource) {
            field.refuse("cannot be encrypted under that name", "remove it; for events, write `events`");
        } else if others.any(|other| covers(&other, group)) || earlier.iter().any(|other| covers(other, group)) {
            field.refuse("is covered by a wildcard", "remove it, or put it in an entry before the wildcard's");
        }
    }
    earlier.extend(resources.iter().filter_map(split));
}

fn keys(provider: &Field, sizes: &[usize], in_words: &str) {
    for key in provider.get("keys").require().items() {
        key.get("name").require();
        let what = format!("{in_words} bytes in base64");
        key.get("secret").require().expect(&what, "make one with `head -c 32 /dev/urandom | base64`", |text| {
            decode_base64(text).is_some_and(|bytes| sizes.contains(&bytes.len()))
        });
    }
}

/// `unique_names` gets the provider's name if no other may have it.
fn kms<'a>(kms: &Field<'a>, reader: &FieldReader, unique_names: &mut Vec<Field<'a>>) {
    let [version, name, cache] = ["apiVersion", "name", "cachesize"].map(|key| kms.get(key));
    version.choose(&["v1", "v2"]);
    name.require();
    kms.get("timeout").lasts(1..=UNLIMITED, "use more than 0s");
    kms.get("endpoint")
        .require()
        .expect("a socket", "write it like `unix:///run/kms.sock`", |text| text.starts_with("unix:"));
    if version.text() == Some("v2") {
        name.expect("a valid name", "remove the `:`", |text| !text.contains(':'));
        unique_names.push(name);
        if cache.is_given() {
            cache.refuse("is not for KMS v2", "remove it");
        }
    } else if reader.invocation.gate("KMSv1") == Some(false) {
        version
            .refuse("is v1 or missing, and KMS v1 is off", "write `apiVersion: v2`, or turn on the feature gate KMSv1");
    } else if cache.integer() == Some(0) {
        cache.refuse("is 0", "use a negative number for no cache");
    }
}
