//! Add-ons without their secrets, for a cluster that must not act in the real one's name.

use std::rc::Rc;

use serde_json::Value;

use super::{Form, Manifest, objects};
use crate::document::{Node, parse_yaml};
use crate::node::File;
use crate::secret_scan::{self, WITHHELD};
use crate::source::{Source, decode_text};

/// Secrets keep their names and keys, so pods still start. A kustomization has its secrets in too many forms, and goes whole.
pub fn withhold_secrets(manifests: &mut Vec<Manifest>) {
    manifests.retain_mut(|manifest| {
        let is_built = matches!(manifest.form, Form::Kustomization);
        let mut secret = manifest.files.iter_mut().filter(|file| file.provenance.secret);
        secret.all(|file| {
            let text = emptied(file).filter(|_| !is_built);
            text.map(|text| Rc::make_mut(file).content = text.into_bytes()).is_some()
        })
    });
}

/// Each document stays on its lines, by which the masters find namespaces and definitions.
fn emptied(file: &File) -> Option<String> {
    let source = Source::new(&file.path, decode_text(&file.content).ok()?);
    let line_ends = |text: &str| "\n".repeat(text.matches('\n').count());
    let mut text = String::new();
    let mut copied = 0;
    for (document, range) in parse_yaml(&source).ok()?.documents {
        let written = &source.text[range.clone()];
        text += &source.text[copied..range.start];
        copied = range.end;
        text += &match objects::of(&document).iter().any(|object| object.text_of("kind") == Some("Secret")) {
            true => format!("--- {}{}", without_values(&document), line_ends(written)),
            false => secret_scan::replace(written, |secret| format!("{WITHHELD}{}", line_ends(secret))),
        };
    }
    Some(text + &source.text[copied..])
}

fn without_values(document: &Node) -> Value {
    fn empty(object: &mut Value) {
        object.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().for_each(empty);
        // Pulling an image changes nothing.
        let is_for_pulls = object["type"].as_str().is_some_and(|kind| kind.starts_with("kubernetes.io/docker"));
        if object["kind"] != "Secret" || is_for_pulls {
            return;
        }
        for key in ["data", "stringData"] {
            let values =
                object.get_mut(key).and_then(Value::as_object_mut).into_iter().flat_map(|map| map.values_mut());
            // This word is also valid base64.
            values.for_each(|value| *value = WITHHELD.into());
        }
        // `kubectl get` leaves a copy of the values there.
        let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        annotations.map(|map| map.shift_remove("kubectl.kubernetes.io/last-applied-configuration"));
    }
    let mut object = document.to_json();
    empty(&mut object);
    object
}
