//! Reads Ignition 2 and 3: takes out what the model holds, and keeps the rest.

use std::rc::Rc;

use serde_json::{Value, json};

use super::shared_rules::{DECIMAL_MODE, IGNORED_KEY};
use super::{Outcome, UserDataReader, base64};
use crate::checks::ignition::check_user_data;
use crate::diagnostic::common_rules::{HEADER, REPEATED_KEY};
use crate::diagnostic::{Diagnostic, closest};
use crate::document::{Node, parse_yaml};
use crate::layout::NETWORKD_DIRECTORY;
use crate::node::{File, UNIT_DIRECTORY, UnitState, owner, usual_mode};
use crate::params::Payload;
use crate::source::{Source, Span};
use crate::text::prune_json;

/// The keys of the maps under each key, in any version of the specification. Those after `|` are only in version 2.
const KEYS: [(&str, &str); 10] = [
    ("", "ignition storage systemd passwd kernelArguments | networkd"),
    ("ignition", "version config timeouts security proxy |"),
    ("storage", "disks raid filesystems files directories links luks |"),
    ("files", "path overwrite contents append mode user group | filesystem"),
    ("contents", "source compression verification httpHeaders |"),
    ("systemd", "units |"),
    ("units", "name enabled mask contents dropins | enable"),
    ("dropins", "name contents |"),
    ("passwd", "users groups |"),
    (
        "users",
        "name passwordHash sshAuthorizedKeys uid gecos homeDir noCreateHome primaryGroup groups noUserGroup noLogInit shell system shouldExist | create",
    ),
];

fn take_if(map: &mut Value, key: &str, fits: fn(&Value) -> bool) -> Option<Value> {
    map.get(key).is_some_and(fits).then(|| map.as_object_mut()?.shift_remove(key))?
}

fn take_text(map: &mut Value, key: &str) -> Option<String> {
    take_if(map, key, Value::is_string)?.as_str().map(str::to_owned)
}

fn take_switch(map: &mut Value, key: &str) -> Option<bool> {
    take_if(map, key, Value::is_boolean)?.as_bool()
}

fn take_texts(map: &mut Value, key: &str) -> Vec<String> {
    let list = take_if(map, key, |list| list.as_array().is_some_and(|items| items.iter().all(Value::is_string)));
    list.and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default()
}

fn items<'v>(root: &'v mut Value, pointer: &str) -> impl Iterator<Item = (usize, &'v mut Value)> + use<'v> {
    root.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten().enumerate()
}

/// Clears an entry that has only its name left.
fn settle(entry: &mut Value) {
    prune_json(entry);
    if entry.as_object().is_some_and(|entry| entry.keys().all(|key| key == "name" || key == "path")) {
        *entry = Value::Null;
    }
}

impl UserDataReader {
    pub(super) fn ignition(&mut self, source: &Rc<Source>, bytes: &[u8]) -> Outcome {
        let mut root: Value = serde_json::from_str(&source.text).map_err(|error| {
            let reason = error.to_string();
            Diagnostic::error(format!("not valid JSON: {}", reason.split(" at line").next().unwrap_or_default()))
                .at(&source.line_span(error.line()))
        })?;
        let version = root.get_mut("ignition").and_then(|ignition| take_text(ignition, "version"));
        let version = version.ok_or_else(|| {
            Diagnostic::error(format!("{} is JSON with no `ignition.version`, so it is not user data", source.name))
        })?;
        let top = source.line_span(1);
        let known = ["2.0.0", "2.1.0", "2.2.0", "2.3.0", "3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0", "3.6.0"];
        if !known.contains(&version.as_str()) {
            let error = Diagnostic::error(format!("Ignition has no stable version {version:?}")).rule(HEADER);
            self.findings.push(error.at(&top).help("3.3.0 reaches the most systems"));
        }
        if !bytes.trim_ascii_start().starts_with(b"{") || bytes.contains(&0) {
            self.findings
                .push(Diagnostic::error("Ignition reads only UTF-8 with no byte order mark").rule(HEADER).at(&top));
        }
        self.kinds.push(format!("Ignition {version}"));
        self.format = Payload::Ignition;

        // The text is parsed again as YAML, because only that parser gives line numbers.
        let parsed = self.wants_findings.then(|| parse_yaml(source).ok()).flatten().unwrap_or_default();
        self.findings.extend(parsed.repeated.iter().map(|key| key.diagnostic().rule(REPEATED_KEY)));
        let tree = parsed.documents.first().map(|(tree, _)| tree);
        tree.inspect(|tree| self.ignored_keys(tree, "", version.starts_with('2')));
        self.findings.extend(tree.into_iter().flat_map(|tree| check_user_data(tree, &version)));
        let place = |section: &str, list: &str, index: usize, key: &str| {
            tree.and_then(|tree| tree.get(section)?.items_of(list).get(index)?.place(&[key])).unwrap_or(&top).clone()
        };

        for (index, file) in items(&mut root, "/storage/files") {
            self.ignition_file(file, &place("storage", "files", index, "path"))?;
        }
        for (section, directory) in [("systemd", UNIT_DIRECTORY), ("networkd", NETWORKD_DIRECTORY)] {
            items(&mut root, &format!("/{section}/units"))
                .for_each(|(index, unit)| self.ignition_unit(unit, directory, &place(section, "units", index, "name")));
        }
        items(&mut root, "/passwd/users").for_each(|(_, user)| self.ignition_user(user));
        self.system.kernel_arguments.extend(
            root.get_mut("kernelArguments").map(|arguments| take_texts(arguments, "shouldExist")).unwrap_or_default(),
        );
        self.children(&mut root, source)?;

        self.decode_urls(&mut root, &top)?;
        prune_json(&mut root);
        root.as_object().into_iter().flatten().for_each(|(key, value)| self.keep(&[key], value.clone()));
        Ok(())
    }

    fn ignored_keys(&mut self, node: &Node, parent: &str, is_version_2: bool) {
        node.items().iter().for_each(|item| self.ignored_keys(item, parent, is_version_2));
        let Some((_, keys)) = KEYS.iter().find(|(name, _)| *name == parent) else { return };
        let known = || keys.split_whitespace().take_while(|key| is_version_2 || *key != "|");
        for (key, entry) in node.entries() {
            if known().any(|known| known == key) {
                self.ignored_keys(&entry.node, key, is_version_2);
            } else {
                let help =
                    closest(key, known()).map_or("remove it".to_owned(), |meant| format!("did you mean `{meant}`?"));
                self.findings.push(
                    Diagnostic::error(format!("Ignition ignores the key `{key}`"))
                        .rule(IGNORED_KEY)
                        .at(entry.key.span())
                        .help(help),
                );
            }
        }
    }

    /// The bytes of a resource that is a data URL, which are then taken out of it.
    fn inline(&mut self, resource: &mut Value, place: &Span) -> Outcome<Option<Vec<u8>>> {
        let Some((header, data)) =
            resource["source"].as_str().and_then(|url| url.strip_prefix("data:")?.split_once(','))
        else {
            return Ok(None);
        };
        let mut bytes = Ok(percent_encoding::percent_decode_str(data).collect::<Vec<u8>>());
        if header.ends_with(";base64") {
            bytes = bytes.and_then(|bytes| {
                base64(&String::from_utf8_lossy(&bytes)).ok_or("it is not base64 with padding".to_owned())
            });
        }
        match resource["compression"].as_str().unwrap_or_default() {
            "" => {}
            "gzip" => bytes = bytes.and_then(|bytes| self.gunzip(&bytes)),
            _ => bytes = Err("its compression is not `gzip`".to_owned()),
        }
        match bytes {
            Ok(bytes) => {
                take_text(resource, "source");
                take_text(resource, "compression");
                Ok(Some(bytes))
            }
            Err(reason) => {
                let error = Diagnostic::error(format!("cannot decode this entry: {reason}")).at(place);
                if reason.contains("limit") {
                    return Err(error.into());
                }
                self.cannot_decode(error);
                resource["undecoded_secret"] = take_text(resource, "source").into();
                Ok(None)
            }
        }
    }

    fn ignition_file(&mut self, entry: &mut Value, place: &Span) -> Outcome {
        let Some(path) = entry["path"].as_str().map(str::to_owned) else { return Ok(()) };
        let mode = entry["mode"].as_u64().and_then(|mode| u32::try_from(mode).ok());
        let meant = mode
            .filter(|mode| usual_mode(*mode).is_none())
            .and_then(|mode| u32::from_str_radix(&mode.to_string(), 8).ok())
            .and_then(usual_mode);
        if meant.is_some() || (mode.is_none() && !entry["mode"].is_null()) {
            let error = Diagnostic::error(format!("Ignition takes the mode of {path} as a decimal number"))
                .rule(DECIMAL_MODE)
                .at(place);
            self.findings.push(error.help(format!("for {0:04o}, write {0}", meant.unwrap_or(0o644))));
        }
        // In version 2, a file may be on another filesystem, or be added to one that exists.
        let is_whole = entry["append"] != true && [Value::Null, json!("root")].contains(&entry["filesystem"]);
        let content = match entry.get_mut("contents").filter(|_| is_whole) {
            Some(contents) => self.inline(contents, place)?,
            None => None,
        };
        let Some(content) = content else { return Ok(()) };
        take_text(entry, "filesystem");
        // What is appended stays in the entry, and only the mode tells whether that is a secret.
        if entry["append"].as_array().is_none_or(Vec::is_empty) {
            take_if(entry, "mode", Value::is_u64);
        }
        take_if(entry, "overwrite", |overwrite| *overwrite == true);
        take_if(entry, "append", Value::is_boolean);
        let mut account = |key| {
            let account = entry.get_mut(key)?;
            take_text(account, "name").or_else(|| take_if(account, "id", Value::is_u64).map(|id| id.to_string()))
        };
        let owner = owner(&account("user").unwrap_or_default(), &account("group").unwrap_or_default());
        // A mode such as `"384"` or `384.0` has been reported above, and is shown as 0600.
        let mode = mode.or_else(|| {
            entry["mode"].to_string().trim_matches('"').trim_end_matches(".0").parse().ok().and_then(usual_mode)
        });
        self.add(File { owner, ..File::new(path, content, mode.unwrap_or(0o644)) }, Some(place));
        settle(entry);
        Ok(())
    }

    fn ignition_unit(&mut self, entry: &mut Value, directory: &str, place: &Span) {
        let Some(name) = entry["name"].as_str().map(str::to_owned) else { return };
        if let Some(contents) = take_text(entry, "contents") {
            self.add(File::new(format!("{directory}{name}"), contents, 0o644), Some(place));
        }
        for (_, dropin) in items(entry, "/dropins") {
            if let Some((dropin_name, contents)) =
                dropin["name"].as_str().map(str::to_owned).and_then(|name| Some((name, take_text(dropin, "contents")?)))
            {
                self.add(File::new(format!("{directory}{name}.d/{dropin_name}"), contents, 0o644), Some(place));
                settle(dropin);
            }
        }
        let is_version_2 = self.kinds.last().is_some_and(|kind| kind.starts_with("Ignition 2"));
        let old_switch = is_version_2.then(|| take_switch(entry, "enable")).flatten().filter(|enable| *enable);
        let state = UnitState::from_switches(take_switch(entry, "mask"), take_switch(entry, "enabled").or(old_switch));
        self.system.units.extend(state.map(|state| (name, state)));
        settle(entry);
    }

    fn ignition_user(&mut self, entry: &mut Value) {
        let Some(name) = entry["name"].as_str() else { return };
        let user = self.system.users.entry(name.to_owned()).or_default();
        user.ssh_authorized_keys.extend(take_texts(entry, "sshAuthorizedKeys"));
        user.groups.extend(take_texts(entry, "groups"));
        user.shell = take_text(entry, "shell").or(user.shell.take());
        user.password_hash = take_text(entry, "passwordHash").or(user.password_hash.take());
        settle(entry);
    }

    /// Reads the configs that this one carries inside itself.
    fn children(&mut self, root: &mut Value, source: &Rc<Source>) -> Outcome {
        let Some(config) = root.pointer_mut("/ignition/config").and_then(Value::as_object_mut) else { return Ok(()) };
        let children = config.values_mut().flat_map(|child| match child {
            Value::Array(children) => children.iter_mut().collect(),
            child => vec![child],
        });
        for child in children {
            if let Some(bytes) = self.inline(child, &source.line_span(1))? {
                let before = self.files.len();
                self.payload(&format!("{} (merged config)", source.name), &bytes)?;
                // A child's file replaces its parent's, and that is no clash.
                let replacing: Vec<_> = self.files.split_off(before);
                self.files.retain(|file| replacing.iter().all(|new| new.path != file.path));
                self.files.extend(replacing);
            }
        }
        Ok(())
    }

    /// Decodes the data URLs in what is kept, so that secrets in them are seen and compression does not count.
    fn decode_urls(&mut self, value: &mut Value, place: &Span) -> Outcome {
        if let Some(bytes) = self.inline(value, place)? {
            match String::from_utf8(bytes) {
                Ok(text) => value["inline"] = text.into(),
                Err(binary) => value["inline_secret"] = crate::text::hex(binary.as_bytes()).into(),
            }
        }
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.decode_urls(item, place)),
            Value::Object(entries) => entries.values_mut().try_for_each(|entry| self.decode_urls(entry, place)),
            _ => Ok(()),
        }
    }
}
