//! Writes Ignition 3.3.0, one file to a line.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Map, Value, json};

use super::{Carriage, gzip, quick_gzip};
use crate::node::{File, Maker, System, UnitState};
use crate::text::{joined, overlay_json, prune_json};

/// The files come first, so that what follows them can be written apart.
pub const HEAD: &str = "{\"storage\":{\"files\":[\n";
pub const SEPARATOR: &str = ",\n";

/// Ignition's unit parser refuses a longer line.
const LONGEST_UNIT_LINE: usize = 2047;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'/')
    .remove(b':')
    .remove(b'=')
    .remove(b',')
    .remove(b'@')
    .remove(b'+')
    .remove(b'(')
    .remove(b')');

pub fn percent_encoded(bytes: &[u8]) -> String {
    percent_encode(bytes, ESCAPED).collect()
}

/// JSON in which no `$` is left for Heat to mistake for a placeholder.
fn inert(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    if json.contains('$') { json.replace('$', "\\u0024") } else { json }
}

/// Whether `systemd.units` can carry the file. It has no modes or owners, and its parser is fussier than systemd.
pub fn fits_in_unit(file: &File) -> bool {
    let is_plain = |text: &str| {
        let is_short = |text: &str| text.len() <= LONGEST_UNIT_LINE;
        text.starts_with(['[', '#']) && (is_short(text) || text.lines().all(is_short))
    };
    file.mode == 0o644 && file.owner.is_none() && file.unit().is_some() && file.text().is_some_and(is_plain)
}

pub fn entry(file: &File, carriage: Carriage) -> String {
    /// About what an entry has besides its path and its content.
    const FRAME: usize = 160;
    let mut out = String::with_capacity(FRAME + file.path.len() + 2 * file.content.len());
    let _ = write!(out, "{{\"path\":{},\"mode\":{},\"overwrite\":true", inert(&file.path), file.mode);
    if let Some((user, group)) = file.owner.as_ref().and_then(|owner| owner.split_once(':')) {
        let account = |name: &str| name.parse::<u32>().map_or_else(|_| json!({"name": name}), |id| json!({"id": id}));
        let _ = write!(out, ",\"user\":{},\"group\":{}", account(user), account(group));
    }
    out += ",\"contents\":{";
    if matches!(carriage, Carriage::Compressed | Carriage::EncodedGzip) {
        out += "\"compression\":\"gzip\",";
    }
    let is_readable = carriage == Carriage::Readable && file.text().is_some();
    out += if is_readable { "\"source\":\"data:," } else { "\"source\":\"data:;base64," };
    match carriage {
        _ if is_readable => out.extend(percent_encode(&file.content, ESCAPED)),
        Carriage::Readable | Carriage::Base64 => STANDARD.encode_string(&file.content, &mut out),
        // Each node of a fleet may have its own.
        Carriage::Compressed if file.provenance.maker == Maker::Ledger => {
            STANDARD.encode_string(quick_gzip(&file.content), &mut out)
        }
        Carriage::Compressed => STANDARD.encode_string(gzip(&file.content), &mut out),
        Carriage::Encoded | Carriage::EncodedGzip => out += &String::from_utf8_lossy(&file.content),
    }
    out + "\"}}"
}

/// A whole config that has no files but those of the parameter `ignition`.
pub fn document_of(system: &System) -> String {
    let tail = tail(system, &[]);
    [HEAD, tail.strip_prefix(SEPARATOR).unwrap_or(&tail)].concat()
}

/// A whole config, in the form that is smallest once another merges it from a [`compressed_source`].
pub fn to_compress(files: &[Rc<File>], system: &System) -> String {
    let (in_units, files): (Vec<_>, Vec<_>) = files.iter().partition(|file| fits_in_unit(file));
    [HEAD, &joined(files.iter().map(|file| entry_to_compress(file)), SEPARATOR), &tail(system, &in_units)].concat()
}

pub fn compressed_source(content: &[u8]) -> Value {
    gzip_source(&gzip(content))
}

pub fn gzip_source(compressed: &[u8]) -> Value {
    json!({"compression": "gzip", "source": format!("data:;base64,{}", STANDARD.encode(compressed))})
}

/// Percent-encoded text shares its words with the other files. Random text compresses better in base64.
fn entry_to_compress(file: &File) -> String {
    let readable = entry(file, Carriage::Readable);
    if file.provenance.maker != Maker::User {
        return readable;
    }
    let base64 = entry(file, Carriage::Base64);
    if gzip(base64.as_bytes()).len() < gzip(readable.as_bytes()).len() { base64 } else { readable }
}

/// All that follows the files. `in_units` are the files that `systemd.units` carries.
pub fn tail(system: &System, in_units: &[&Rc<File>]) -> String {
    let user = |(name, user): (&String, &crate::node::User)| json!({"name": name, "sshAuthorizedKeys": user.ssh_authorized_keys, "groups": user.groups, "shell": user.shell, "passwordHash": user.password_hash});
    let mut rest = json!({
        "ignition": {"version": "3.3.0"},
        "systemd": {"units": units(system, in_units)},
        "passwd": {"users": system.users.iter().map(user).collect::<Value>()},
        "kernelArguments": {"shouldExist": system.kernel_arguments},
    });
    overlay_json(&mut rest, &Value::Object(system.other.clone()));
    prune_json(&mut rest);

    let mut out = String::new();
    let mut storage = rest.as_object_mut().and_then(|rest| rest.shift_remove("storage")).unwrap_or_default();
    let files = storage.as_object_mut().and_then(|storage| storage.shift_remove("files")).unwrap_or_default();
    out.extend(files.as_array().into_iter().flatten().map(|file| format!("{SEPARATOR}{}", inert(file))));
    let members = |map: &Value| {
        map.as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| format!(",\n\"{key}\":{}", inert(value)))
            .collect::<String>()
    };
    format!("{out}\n]{}}}{}}}\n", members(&storage), members(&rest))
}

fn units(system: &System, files: &[&Rc<File>]) -> Value {
    let mut units: BTreeMap<&str, Map<String, Value>> = BTreeMap::new();
    let named = |name: &str| Map::from_iter([("name".to_owned(), name.into())]);
    for (name, state) in &system.units {
        let (key, value) =
            if *state == UnitState::Masked { ("mask", true) } else { ("enabled", *state == UnitState::Enabled) };
        units.entry(name).or_insert_with(|| named(name)).insert(key.to_owned(), value.into());
    }
    for (file, (name, dropin)) in files.iter().filter_map(|file| Some((file, file.unit()?))) {
        let unit = units.entry(name).or_insert_with(|| named(name));
        match dropin {
            None => drop(unit.insert("contents".to_owned(), file.text().into())),
            Some(dropin) => {
                let dropins = unit.entry("dropins").or_insert_with(|| json!([])).as_array_mut();
                dropins.into_iter().for_each(|dropins| dropins.push(json!({"name": dropin, "contents": file.text()})));
            }
        }
    }
    units.into_values().map(Value::Object).collect()
}
