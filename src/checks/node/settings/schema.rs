//! Compares a file's fields and types with those that its program decodes.

use super::field::{Cause, Field};
use crate::diagnostic::Severity;
use crate::document::Value;
use crate::kubernetes::scalars;
use crate::kubernetes::settings::Structs;

#[derive(Clone, Copy, PartialEq)]
pub enum Decoder {
    /// Kubernetes exits on a field that it does not know.
    Strict,
    /// Kubernetes ignores such a field.
    Lenient,
    /// containerd ignores it too, and does not mind a key's case.
    Toml,
}

#[derive(Clone, Copy)]
pub struct Schema {
    pub structs: Structs,
    pub decoder: Decoder,
}

impl Schema {
    /// Checks a Kubernetes document of this `kind`. False if it is something else, so that no rule applies.
    pub fn check_document(self, root: &Field, kind: &str) -> bool {
        if root.node.is_none_or(|node| node.as_map().is_none()) {
            root.refuse(&format!("is not a {kind}"), "write a map with `apiVersion` and `kind`");
            return false;
        }
        let [version, given_kind] = ["apiVersion", "kind"].map(|key| root.get(key));
        if given_kind.text() != Some(kind) {
            given_kind.refuse("is wrong or missing", format!("write `kind: {kind}`"));
        }
        let Some(of_version) = version.text().and_then(|version| self.structs.type_of(kind, version)) else {
            self.refuse_version(&version, kind);
            return false;
        };
        self.check(root, of_version);
        given_kind.text() == Some(kind)
    }

    fn refuse_version(self, version: &Field, kind: &str) {
        let known: Vec<&str> = self.structs.fields(kind).map(|(version, _)| version).collect();
        let stable = known.iter().find(|known| known.ends_with("/v1"));
        let best = stable.or(known.iter().max_by_key(|known| known.rsplit('/').next())).copied().unwrap_or_default();
        let group = |version: &str| version.split('/').next().map(str::to_owned);
        // A later release may have brought the format out of beta.
        let may_be_newer =
            !self.structs.is_surveyed() && stable.is_none() && version.text().and_then(group) == group(best);
        let severity = if may_be_newer { Severity::Warning } else { Severity::Error };
        let help = format!("write `apiVersion: {best}`");
        version.add(Cause::Value, severity, &[], "is not one that this release is known to read", help);
    }

    pub fn check(self, field: &Field, type_name: &str) {
        let Some(node) = field.node.filter(|_| !field.is_unknown()) else { return };
        let type_name = type_name.trim_start_matches('*');
        let wrong =
            |what: &str, help: String| field.add(Cause::Type, Severity::Error, &[], &format!("must be {what}"), help);
        if let Some(of_items) = type_name.strip_prefix("[]") {
            if !matches!(node.value, Value::List(_)) {
                wrong("a list", "put it in brackets, as in `[a, b]`".to_owned());
            }
            field.items().iter().for_each(|item| self.check(item, of_items));
        } else if let Some((what, outcome)) = scalars::judge(field.scalar(), type_name, self.decoder == Decoder::Toml) {
            outcome.unwrap_or_else(|help| wrong(what, help));
        } else if node.as_map().is_none() {
            wrong("a map", "write `key: value` entries under it".to_owned());
        } else {
            for (key, entry) in field.entries() {
                match type_name.strip_prefix("{}").or_else(|| self.type_of(type_name, key)) {
                    Some(of_entry) => self.check(&entry, of_entry),
                    None => self.unknown(&entry, type_name, key),
                }
            }
        }
    }

    fn type_of(self, of: &str, key: &str) -> Option<&'static str> {
        let in_any_case = || self.structs.fields(of).find(|(name, _)| name.eq_ignore_ascii_case(key));
        self.structs.type_of(of, key).or_else(|| Some(in_any_case().filter(|_| self.decoder == Decoder::Toml)?.1))
    }

    fn unknown(self, entry: &Field, of: &str, key: &str) {
        let help = self.structs.advice_for(of, key);
        let (severity, problem) = match (self.decoder, self.structs.is_surveyed()) {
            (Decoder::Strict, true) => (Severity::Error, "is not a field, and the program exits on it"),
            (Decoder::Strict, false) => (Severity::Warning, "is not a known field, and the program exits on those"),
            (Decoder::Toml, _) => (Severity::Warning, "is ignored by containerd 1.7 and 2.1"),
            (_, true) => (Severity::Warning, "is not a field, so it is ignored"),
            (_, false) => (Severity::Warning, "is not a known field, so it may be ignored"),
        };
        entry.add(Cause::UnknownField, severity, &[], problem, help);
    }
}
