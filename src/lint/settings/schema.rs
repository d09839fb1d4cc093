//! Compares a file's fields and types with those that its program decodes.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::field::{Cause, Field, Scalar};
use crate::diagnostic::{Severity, closest, suggest};
use crate::document::Value;
use crate::go::{self, Parsed};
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
        } else if let Some((what, outcome)) = self.single(field.scalar(), type_name) {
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
        let names = || self.structs.fields(of).map(|(name, _)| name);
        let holder = || self.structs.fields(of).find(|(_, inner)| self.structs.type_of(inner, key).is_some());
        let words_joined = key.replace(['-', '_'], "");
        let help = if let Some(minor) = self.structs.comes_in(of, key).filter(|_| self.decoder != Decoder::Toml) {
            format!("it comes in v1.{minor}; remove it until then")
        } else if let Some(meant) = closest(key, names()).or_else(|| closest(&words_joined, names())) {
            format!("did you mean `{meant}`?")
        } else if let Some((holder, _)) = holder() {
            format!("it belongs under `{holder}`")
        } else if names().count() > 12 {
            "remove it, or look its name up in the program's reference".to_owned()
        } else {
            suggest(key, names())
        };
        let (severity, problem) = match (self.decoder, self.structs.is_surveyed()) {
            (Decoder::Strict, true) => (Severity::Error, "is not a field, and the program exits on it"),
            (Decoder::Strict, false) => (Severity::Warning, "is not a known field, and the program exits on those"),
            (Decoder::Toml, _) => (Severity::Warning, "is ignored by containerd 1.7 and 2.1"),
            (_, true) => (Severity::Warning, "is not a field, so it is ignored"),
            (_, false) => (Severity::Warning, "is not a known field, so it may be ignored"),
        };
        entry.add(Cause::UnknownField, severity, &[], problem, help);
    }

    /// What a type is in words, and whether `value` has it. `None` if the type is a map or a struct.
    fn single(self, value: Option<Scalar>, type_name: &str) -> Option<(&'static str, Parsed<()>)> {
        use Scalar::{Float, Integer, Switch, Text};
        let fits = |fits: bool, help: &str| if fits { Ok(()) } else { Err(help.to_owned()) };
        let unquoted = |example: &str| Err(format!("write it without quotes or a unit, as in `{example}`"));
        Some(match (type_name, value) {
            ("any", _) | ("bool", Some(Switch(_))) | ("text", Some(Text(_))) => ("", Ok(())),
            ("bool", _) => ("true or false", Err("write `true` or `false`, without quotes".to_owned())),
            ("text", Some(_)) => ("text", Err("put it in quotes".to_owned())),
            ("text", None) => ("text", Err("write a single value".to_owned())),
            ("float32" | "float64" | "quantity", Some(Integer(_) | Float(_))) => ("", Ok(())),
            ("float32" | "float64", _) => ("a number", unquoted("0.5")),
            ("quantity", Some(Text(text))) => ("a quantity", go::quantity(text.trim()).map(drop)),
            ("quantity", _) => ("a quantity", fits(false, "write an amount such as `100Mi`")),
            ("duration-or-int", Some(Integer(_))) => ("", Ok(())),
            ("duration", Some(Integer(0))) if self.decoder == Decoder::Toml => ("", Ok(())),
            ("duration" | "duration-or-int", Some(Text(text))) => ("a duration", go::duration(text).map(drop)),
            ("duration" | "duration-or-int", _) => ("a duration", fits(false, "add a unit, as in `40s`")),
            ("time", _) => {
                let is_time = matches!(value, Some(Text(text)) if text.as_bytes().get(10) == Some(&b'T'));
                ("a time", fits(is_time, "write it as in `2030-01-31T12:00:00Z`"))
            }
            ("base64", _) => {
                let is_base64 = matches!(value, Some(Text(text)) if decode_base64(text).is_some());
                ("base64", fits(is_base64, "encode it with `base64 -w0`"))
            }
            _ => {
                let (least, most) = integer_limits(type_name)?;
                let number = match value {
                    Some(Integer(integer)) => Some(integer as f64),
                    // On its way through JSON, `1.0` becomes `1`.
                    Some(Float(float)) => Some(float).filter(|_| float.fract() == 0.0 && self.decoder != Decoder::Toml),
                    _ => None,
                };
                let in_range = |number| fits((least..=most).contains(&number), &format!("use {least} to {most}"));
                ("a whole number", number.map_or_else(|| unquoted("50"), in_range))
            }
        })
    }
}

/// For a type such as `int32` or `uint64`.
fn integer_limits(type_name: &str) -> Option<(f64, f64)> {
    let count = 2f64.powi(type_name.trim_start_matches('u').strip_prefix("int")?.parse().ok()?);
    Some(if type_name.starts_with('u') { (0.0, count - 1.0) } else { (-count / 2.0, count / 2.0 - 1.0) })
}

/// Go passes over line breaks, and does not look at the unused bits of the last character.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text.replace(['\r', '\n'], "")).ok()
}
