//! Reads cloud-config, and says what its consumer would ignore or refuse.

use std::rc::Rc;

use serde_json::json;

use super::shared_rules::{DECIMAL_MODE, IGNORED_KEY};
use super::{Consumer, Outcome, UserDataReader, base64, cloud_init};
use crate::diagnostic::common_rules::{HEADER, REPEATED_KEY};
use crate::diagnostic::{Diagnostic, closest, rules};
use crate::document::{Node, parse_yaml};
use crate::format::cloud_config::{ADDRESS_TOKENS, START_UNIT};
use crate::format::packed;
use crate::layout::{HOSTNAME, NETWORKD_DIRECTORY};
use crate::node::{File, UNIT_DIRECTORY, UnitState, parse_owner, usual_mode};
use crate::source::Source;

rules! {
    /// `$private_ipv4` and similar tokens, which are empty on bare metal.
    ADDRESS_TOKEN = ("address-token", UserData, Either);
}

/// For each kind of map: the keys that the model holds, and the others that coreos-cloudinit knows.
type Keys = (&'static [&'static str], &'static str);
const TOP: Keys = (&["write_files", "hostname", "ssh_authorized_keys", "users", "coreos"], "manage_etc_hosts");
const COREOS: Keys = (&["units"], "update locksmith flannel oem etcd etcd2 fleet");
const FILE: Keys = (&["path", "content", "permissions", "owner", "encoding"], "");
const UNIT: Keys = (&["name", "content", "enable", "mask", "drop_ins"], "runtime command");
const DROPIN: Keys = (&["name", "content"], "");
const USER: Keys = (
    &["name", "ssh_authorized_keys", "groups", "shell", "passwd"],
    "gecos homedir no_create_home primary_group no_user_group system no_log_init coreos_ssh_import_github coreos_ssh_import_github_users coreos_ssh_import_url",
);

/// The first coreos-cloudinit reads a hyphen in a key as an underscore.
fn get<'n>(node: &'n Node, key: &str) -> Option<&'n Node> {
    node.get(key).or_else(|| node.get(&key.replace('_', "-")))
}

fn texts(node: Option<&Node>) -> Vec<String> {
    let items =
        node.map_or(&[][..], |node| if node.text().is_some() { std::slice::from_ref(node) } else { node.items() });
    items.iter().map(|item| item.text().map_or_else(|| item.to_json().to_string(), str::to_owned)).collect()
}

fn switch(node: &Node, key: &str) -> Option<bool> {
    node.text_of(key).map(|text| ["true", "yes", "on", "y"].contains(&text.to_lowercase().as_str()))
}

/// For the source of an Ignition config, which no machine reads.
fn untranslated(source: &Source, root: &Node) -> Option<Diagnostic> {
    let has = |key| root.get(key).is_some();
    let (what, command) = match () {
        () if has("variant") && has("version") => ("a Butane config", "butane --strict"),
        () if source.text.starts_with("#cloud-config") => return None,
        () if ["storage", "systemd", "passwd"].into_iter().any(has) => ("a Container Linux Config", "ct --in-file"),
        () => return None,
    };
    let error = Diagnostic::error(format!("{} is {what}, which no machine reads as it is", source.name));
    Some(
        error.help(format!(
            "run `{command} {}` first, and give kubekiln the Ignition config that it prints",
            source.name
        )),
    )
}

fn unknown_key<'k>(written: &str, known: impl Iterator<Item = &'k str>) -> Diagnostic {
    let help = match closest(&written.replace('-', "_"), known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "remove it; if the file is for Canonical's cloud-init, lint it with `--os cloud-init`".to_owned(),
    };
    let shown = written.split([':', '=', ' ']).next().unwrap_or_default();
    Diagnostic::error(format!("coreos-cloudinit ignores the key `{shown}`")).help(help)
}

impl UserDataReader {
    pub(super) fn cloud_config(&mut self, source: &Rc<Source>, bytes: &[u8]) -> Outcome {
        let parsed = parse_yaml(source)?;
        let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let has_header = first_line.trim_ascii_end() == b"#cloud-config";
        let is_config = |root: &Node| {
            root.as_map().is_some()
                && (source.text.contains("cloud-config")
                    || TOP.0.iter().any(|key| get(root, key).is_some())
                    || root.entries().all(|(key, _)| cloud_init::knows(&[], key)))
        };
        if let Some(error) = parsed.documents.first().and_then(|(root, _)| untranslated(source, root)) {
            return Err(error.into());
        }
        if !parsed.documents.first().map_or(has_header, |(root, _)| is_config(root)) {
            let error = Diagnostic::error(format!("{} is not user data", source.name));
            return Err(error
                .help("kubekiln reads cloud-config, Ignition, scripts and multipart MIME, also in gzip or base64")
                .into());
        }
        self.kinds.push("cloud-config".to_owned());
        if !has_header {
            let error =
                Diagnostic::error("the first line is not `#cloud-config`, so the machine ignores the whole file")
                    .rule(HEADER);
            self.findings.push(
                error
                    .at(&source.line_span(1))
                    .help("put nothing before it, not even a byte order mark, and save the file as UTF-8"),
            );
        }
        let fatal = "Flatcar then applies nothing at all, and cloud-init keeps only the last";
        self.findings.extend(parsed.repeated.iter().map(|key| key.diagnostic().rule(REPEATED_KEY).note(fatal)));
        if let Some(at) = ADDRESS_TOKENS
            .iter()
            .filter_map(|token| source.text.find(token))
            .min()
            .filter(|at| !source.text[..*at].ends_with('\\') && self.consumer != Consumer::CloudInit)
        {
            let warning = Diagnostic::warning("this address token becomes empty on bare metal and with a config drive")
                .rule(ADDRESS_TOKEN);
            self.findings.push(warning.at(&source.span(at..at + 1)).help("write the address itself"));
        }
        for (index, (root, _)) in parsed.documents.iter().enumerate() {
            if index > 0 {
                let error = Diagnostic::error("the machine reads only the first YAML document").rule(IGNORED_KEY);
                self.findings.push(error.at(root.span()).help("remove the `---`"));
            }
            self.document(root)?;
        }
        Ok(())
    }

    fn document(&mut self, root: &Node) -> Outcome {
        self.has_coreos_key |= root.get("coreos").is_some();
        self.rest(root, TOP, &[]);
        for entry in self.records(root, "write_files", "path", &[]) {
            self.file(entry)?;
        }
        self.unpack()?;
        if let Some(name) = root.text_of("hostname") {
            match self
                .files
                .iter()
                .find(|file| file.path == HOSTNAME)
                .map(|file| file.text().unwrap_or_default().trim() == name)
            {
                Some(true) => {}
                Some(false) => self.keep(&["hostname"], name.into()),
                None => self.add(File::new(HOSTNAME, format!("{name}\n"), 0o644), root.place(&["hostname"])),
            }
        }
        let keys = texts(get(root, "ssh_authorized_keys"));
        if !keys.is_empty() {
            self.system.users.entry("core".to_owned()).or_default().ssh_authorized_keys.extend(keys);
        }
        for entry in self.records(root, "users", "name", &[]) {
            let name = entry.text_of("name").unwrap_or_default();
            self.rest(entry, USER, &["users", name]);
            let user = self.system.users.entry(name.to_owned()).or_default();
            user.ssh_authorized_keys.extend(texts(get(entry, "ssh_authorized_keys")));
            user.groups.extend(texts(entry.get("groups")));
            user.shell = entry.text_of("shell").map(str::to_owned).or(user.shell.take());
            user.password_hash = entry.text_of("passwd").map(str::to_owned).or(user.password_hash.take());
        }
        if let Some(coreos) = root.get("coreos") {
            self.rest(coreos, COREOS, &["coreos"]);
            self.records(coreos, "units", "name", &["coreos"]).into_iter().for_each(|unit| self.unit(unit));
        }
        Ok(())
    }

    /// The entries of a list that have the key that names them. Anything else there is kept as data.
    fn records<'n>(&mut self, parent: &'n Node, key: &str, name: &str, path: &[&str]) -> Vec<&'n Node> {
        let Some(list) = get(parent, key) else { return Vec::new() };
        let is_list = matches!(list.value, crate::document::Value::List(_));
        let (named, others): (Vec<_>, Vec<_>) = if is_list {
            list.items().iter().partition(|item| item.text_of(name).is_some())
        } else {
            (Vec::new(), vec![list])
        };
        for other in others {
            let error =
                Diagnostic::error(format!("`{key}` takes a list of maps, each with a `{name}`")).rule(IGNORED_KEY);
            // cloud-init also takes a user's bare name, such as `default`, and a map of users.
            if key == "users" {
                self.sign_of_cloud_init.get_or_insert_with(|| "a user that is no map with a `name`".to_owned());
            }
            match self.consumer {
                Consumer::CloudInit if key == "users" => {}
                Consumer::CloudInit => self.findings.push(error.at(other.span())),
                _ => self
                    .findings
                    .push(error.at(other.span()).help("Flatcar applies nothing at all when a type is wrong")),
            }
            self.keep(&[path, &[&format!("{key} (not understood)")]].concat(), json!([other.to_json()]));
        }
        named
    }

    /// Keeps what the model has no place for, and reports what the machine would ignore.
    fn rest(&mut self, node: &Node, (modelled, known): Keys, path: &[&str]) {
        if node.as_map().is_none() {
            return self.keep(&[path, &["(not understood)"]].concat(), node.to_json());
        }
        for (written, entry) in node.entries() {
            let key = written.replace('-', "_");
            let names = || modelled.iter().copied().chain(known.split_whitespace());
            let is_known = names().any(|name| name == key);
            if !is_known && cloud_init::knows(path, written) {
                self.sign_of_cloud_init.get_or_insert_with(|| format!("the key `{written}`"));
            }
            let finding = match self.consumer {
                Consumer::CloudInit => cloud_init::ignored_key(path, written),
                _ if !is_known => Some(unknown_key(written, names())),
                Consumer::Flatcar if key != *written => Some(
                    Diagnostic::error(format!("Flatcar silently ignores `{written}`")).help(format!("write `{key}`")),
                ),
                Consumer::Flatcar | Consumer::ContainerLinux => None,
            };
            self.findings.extend(finding.map(|finding| finding.rule(IGNORED_KEY).at(entry.key.span())));
            let is_shadowed = key != *written && node.get(&key).is_some();
            let is_misshapen = ["content", "hostname", "owner", "shell", "passwd"].contains(&key.as_str())
                && entry.node.text().is_none()
                && !entry.node.is_null();
            if !modelled.contains(&key.as_str()) || is_shadowed || is_misshapen {
                let keep = if path.is_empty() { Self::keep } else { Self::keep_each };
                keep(self, &[path, &[written]].concat(), entry.node.to_json());
            } else if key != *written {
                // The files are the same with either spelling, and yet the machines are not.
                self.keep(&[path, &[written]].concat(), "spelt with a hyphen, so Flatcar ignores it".into());
            }
        }
    }

    fn file(&mut self, entry: &Node) -> Outcome {
        let path = entry.text_of("path").unwrap_or_default();
        let text = entry.text_of("content").unwrap_or_default();
        self.rest(entry, FILE, &["write_files", path]);
        let decoded = |text| base64(text).ok_or("it is not base64 with padding".to_owned());
        let content = match entry.text_of("encoding").unwrap_or_default().to_lowercase().as_str() {
            "" | "text/plain" => Ok(text.as_bytes().to_vec()),
            "b64" | "base64" => decoded(text),
            // Bare gzip comes as `!!binary`, which is base64 too.
            "gz" | "gzip" | "gz+b64" | "gz+base64" | "gzip+b64" | "gzip+base64" => {
                decoded(text).and_then(|bytes| self.gunzip(&bytes))
            }
            _ => Err("its encoding is unknown".to_owned()),
        };
        let content = match content {
            Ok(content) => content,
            Err(reason) => {
                let error = Diagnostic::error(format!("cannot decode {path}: {reason}")).at(entry.place(&["encoding"]));
                if reason.contains("limit") {
                    return Err(error.into());
                }
                self.cannot_decode(error.note("one such file fails the whole document"));
                self.keep(&["write_files", path, "undecoded_secret"], text.into());
                Vec::new()
            }
        };
        let mode = if self.consumer == Consumer::CloudInit {
            self.mode_for_cloud_init(entry, path)
        } else {
            self.mode(entry, path)
        };
        let mut file = File { owner: entry.text_of("owner").and_then(parse_owner), ..File::new(path, content, mode) };
        let appends = self.consumer == Consumer::CloudInit && switch(entry, "append") == Some(true);
        if let Some(earlier) = self.files.iter().position(|earlier| earlier.path == path).filter(|_| appends) {
            file.content.splice(0..0, self.files.remove(earlier).content.clone());
        }
        self.add(file, entry.place(&["path"]));
        Ok(())
    }

    /// It reads text as octal, and takes a number as YAML gives it.
    fn mode_for_cloud_init(&mut self, entry: &Node, path: &str) -> u32 {
        let Some(node) = entry.get("permissions") else { return 0o644 };
        let text = node.text().unwrap_or_default();
        let as_octal = u32::from_str_radix(text.trim_start_matches("0o"), 8).ok();
        let as_number = node.to_json().as_u64().and_then(|number| u32::try_from(number).ok());
        let message = match (as_number, as_octal) {
            (Some(number), Some(meant)) if usual_mode(number).is_none() && usual_mode(meant).is_some() => {
                format!("the mode of {path} has no quotes and no leading zero, so cloud-init reads it as {number:04o}")
            }
            (Some(mode), _) | (None, Some(mode)) => return mode,
            (None, None) => format!("the mode of {path} is not octal digits"),
        };
        let help = format!("write \"{:04o}\"", as_octal.unwrap_or(0o644));
        self.findings.push(Diagnostic::error(message).rule(DECIMAL_MODE).at(node.span()).help(help));
        as_number.unwrap_or(0o644)
    }

    fn mode(&mut self, entry: &Node, path: &str) -> u32 {
        let Some(text) = entry.text_of("permissions") else { return 0o644 };
        let as_octal = u32::from_str_radix(text, 8).ok().filter(|mode| *mode <= 0o7777);
        let as_decimal = text.parse().ok().filter(|_| !text.starts_with('0')).and_then(usual_mode);
        let fault = match (as_octal, as_decimal) {
            (_, Some(meant)) => Some((
                format!("the mode of {path} is in decimal, but coreos-cloudinit reads its digits as octal"),
                meant,
            )),
            (None, None) => Some((format!("the mode of {path} is not octal digits"), 0o644)),
            (Some(_), None) => None,
        };
        if let Some((message, meant)) = fault {
            self.findings.push(
                Diagnostic::error(message)
                    .rule(DECIMAL_MODE)
                    .at(entry.place(&["permissions"]))
                    .help(format!("write \"{meant:04o}\"")),
            );
        }
        if as_octal.is_none() {
            self.keep(&["write_files", path, "permissions"], text.into());
        }
        as_octal.or(as_decimal).unwrap_or(0o644)
    }

    fn unit(&mut self, entry: &Node) {
        let name = entry.text_of("name").unwrap_or_default();
        let content = entry.text_of("content").filter(|content| !content.is_empty());
        if name == packed::UNIT && content == Some(packed::CLOUD_CONFIG_UNIT) {
            return;
        }
        // kubekiln's start unit follows from the rest of the config, so it is left out unless it was edited.
        if name == START_UNIT {
            let config = crate::node::NodeConfig::new(self.files.clone(), Rc::new(self.system.clone()));
            if content == Some(&crate::format::cloud_config::start_unit(&config)) {
                return;
            }
        }
        self.rest(entry, UNIT, &["coreos", "units", name]);
        let is_network = [".network", ".netdev", ".link"].iter().any(|suffix| name.ends_with(suffix));
        let path = format!("{}{name}", if is_network { NETWORKD_DIRECTORY } else { UNIT_DIRECTORY });
        if let Some(content) = content {
            self.add(File::new(&path, content, 0o644), entry.place(&["name"]));
        }
        for dropin in self.records(entry, "drop_ins", "name", &["coreos", "units", name]) {
            let dropin_name = dropin.text_of("name").unwrap_or_default();
            self.rest(dropin, DROPIN, &["coreos", "units", name, dropin_name]);
            self.add(
                File::new(format!("{path}.d/{dropin_name}"), dropin.text_of("content").unwrap_or_default(), 0o644),
                dropin.place(&["name"]),
            );
        }
        let state = UnitState::from_switches(switch(entry, "mask"), switch(entry, "enable"));
        // `enable: false` does nothing, so it does not undo an earlier entry for the same unit.
        let is_idle = |state: &UnitState| *state == UnitState::Disabled && self.system.units.contains_key(name);
        let state = state.filter(|state| !is_idle(state));
        self.system.units.extend(state.map(|state| (name.to_owned(), state)));
    }
}
