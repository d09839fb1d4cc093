//! The files, units and users of Ignition and cloud-config.

use serde_json::Value;

use super::Input;
use super::draft::{Draft, nested};
use super::model::Model;
use crate::diagnostic::Diagnostics;
use crate::document::{Entries, Node, Origin, Parsed};
use crate::layout::{HOSTNAME, NETWORKD_DIRECTORY};
use crate::node::{File, UnitState, User, unit_at};
use crate::params::Payload;
use crate::source::Span;

/// A file with one of these runs or configures kubeadm's Kubernetes, which kubekiln's takes the place of.
const OF_KUBEADM: [&str; 5] =
    ["kubeadm init", "kubeadm join", "kubeadm.k8s.io/", "KUBELET_KUBEADM_ARGS", "pkgs.k8s.io"];
/// coreos-cloudinit fills these in.
const ADDRESS_VARIABLES: [&str; 2] = ["$private_ipv", "$public_ipv"];
const OF_FEDORA: [&str; 4] = ["rpm-ostree", "/etc/NetworkManager/", "zincati", "/etc/yum.repos.d/"];

struct Importer<'a> {
    draft: &'a mut Draft,
    model: Model,
    /// Empty, or the keys of the one node that the input names.
    scope: Vec<&'a str>,
    root: Option<&'a Node>,
    /// The units that were left over.
    dropped: Vec<String>,
}

pub fn read(input: &Input, parsed: &Parsed, draft: &mut Draft, diagnostics: &mut Diagnostics) {
    let data = match crate::format::read(&input.name, &input.bytes) {
        Ok(data) => data,
        Err(error) => return diagnostics.push(*error),
    };
    diagnostics.extend(
        parsed.repeated.iter().take(1).filter(|_| data.format == Payload::Ignition).map(|key| key.diagnostic()),
    );
    let (files, system) = (&data.config.files, &data.config.system);
    let mentions =
        |file: &File, word: &str| file.path.contains(word) || file.text().is_some_and(|it| it.contains(word));
    if data.format == Payload::Ignition && files.iter().any(|file| OF_FEDORA.iter().any(|word| mentions(file, word))) {
        draft.assume("os", "fedora-coreos", "The nodes' operating system, as far as the imported files tell.");
    }
    let host_name = data.config.file(HOSTNAME).and_then(|file| file.text()).map(str::trim);
    let node = host_name.filter(|name| draft.get(&["nodes", name]).is_some());
    let (model, root) = (Model::new(draft.text("kube_version")), parsed.documents.first().map(|(root, _)| root));
    let scope = node.map_or(Vec::new(), |name| vec!["nodes", name]);
    let mut importer = Importer { draft, model, scope, root, dropped: Vec::new() };
    for finding in &data.undecoded {
        importer.draft.leave(finding.place.as_ref(), finding.message.clone(), "add the file to `files`");
    }
    files.iter().for_each(|file| importer.file(file));
    system.units.iter().for_each(|(name, state)| importer.state(name, *state));
    system.users.iter().for_each(|(name, user)| importer.user(name, user));
    for argument in &system.kernel_arguments {
        let origin = importer.origin(&["kernelArguments"]);
        importer.draft.add_text(&[&importer.scope[..], &["kernel_arguments"]].concat(), argument, &origin);
    }
    let is_ignition_3 = data.kind.starts_with("Ignition 3");
    system.other.iter().for_each(|(key, value)| importer.other(key, value, is_ignition_3));
}

fn node_of(value: &Value, origin: &Origin) -> Node {
    match value {
        Value::Null => Node::null(origin.clone()),
        Value::String(text) => Node::quoted(text, origin.clone()),
        Value::Array(items) => Node::list(items.iter().map(|item| node_of(item, origin)).collect(), origin.clone()),
        Value::Object(entries) => {
            let mut map = Node::map(Entries::default(), origin.clone());
            entries.iter().for_each(|(key, value)| map.insert(key, node_of(value, origin)));
            map
        }
        other => Node::scalar(&other.to_string(), origin.clone()),
    }
}

/// The lines of a file that are no comment.
fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
}

impl<'a> Importer<'a> {
    /// The nearest place that the document has.
    fn place(&self, path: &[&str]) -> Option<&'a Span> {
        let root = self.root?;
        (1..=path.len()).rev().find_map(|length| root.key_place(&path[..length])).or(root.span())
    }

    fn origin(&self, path: &[&str]) -> Origin {
        self.place(path).cloned().map_or(Origin::Default, Origin::File)
    }

    fn obstacle(&self, file: &File) -> Option<(&'static str, &'static str)> {
        let text = file.text().unwrap_or_default();
        let is_of_network =
            [NETWORKD_DIRECTORY, "/etc/NetworkManager/system-connections/"].iter().any(|it| file.path.starts_with(it));
        let has_address = settings(text).any(|line| line.starts_with("Address=") || line.starts_with("address"));
        let unit = unit_at(&file.path).map(|(unit, _)| unit);
        let is_ours = self.model.master.file(&file.path).is_some() || file.path.starts_with("/etc/kubernetes/pki/");
        [
            (!file.path.starts_with('/'), "runs once", "make a unit of it"),
            (file.path == HOSTNAME, "names one machine", "list that machine under `nodes`, or in a CSV"),
            (is_ours, "is a file that kubekiln writes itself", "move what you changed in it to the parameters"),
            (
                OF_KUBEADM.iter().any(|word| text.contains(word)),
                "is for kubeadm",
                "import kubeadm's configuration itself",
            ),
            (
                unit.is_some_and(|unit| self.dropped.iter().any(|it| it == unit)),
                "is for a unit that is not imported",
                "see that unit",
            ),
            (
                ADDRESS_VARIABLES.iter().any(|word| text.contains(word)),
                "has a variable of coreos-cloudinit's",
                "use NODE_IP from /run/kubekiln/node.env",
            ),
            (
                is_of_network && has_address && self.scope.is_empty(),
                "has the address of one machine",
                "use `ip` and `network` under `nodes`",
            ),
        ]
        .into_iter()
        .find(|(holds, ..)| *holds)
        .map(|(_, problem, help)| (problem, help))
    }

    fn file(&mut self, file: &File) {
        let origin = &file.provenance.place.clone().map_or(Origin::Default, Origin::File);
        let scope = self.scope.clone();
        let text = file.text().unwrap_or_default();
        let is_in = |folder: &str| file.path.starts_with(folder) && file.path.ends_with(".conf");
        let ours = |folder: &str, line: &str| {
            let files = self.model.master.files.iter().filter(|file| file.path.starts_with(folder));
            files
                .filter_map(|file| file.text())
                .flat_map(settings)
                .any(|it| it.replace(' ', "") == line.replace(' ', ""))
        };
        let is_plain_sysctl = |line: &str| line.contains('=') && !line.starts_with('-') && !line.contains('*');
        if file.path == HOSTNAME && !scope.is_empty() {
        } else if is_in("/etc/sysctl.d/") && settings(text).all(is_plain_sysctl) {
            for (name, value) in
                settings(text).filter(|line| !ours("/etc/sysctl.d/", line)).filter_map(|it| it.split_once('='))
            {
                self.draft.set_text(&[&scope[..], &["sysctls", name.trim()]].concat(), value.trim(), origin);
            }
        } else if is_in("/etc/modules-load.d/") {
            for module in settings(text).filter(|line| !ours("/etc/modules-load.d/", line)) {
                self.draft.add_text(&[&scope[..], &["kernel_modules"]].concat(), module, origin);
            }
        } else if let Some((problem, help)) = self.obstacle(file) {
            self.draft.leave(origin.span(), format!("{} {problem}", file.path), help);
            self.dropped
                .extend(unit_at(&file.path).filter(|(_, dropin)| dropin.is_none()).map(|(unit, _)| unit.to_owned()));
        } else if let Some((unit, dropin)) = unit_at(&file.path) {
            let dropin = dropin.map_or(Vec::new(), |name| vec!["dropins", name]);
            self.draft.set_source(&[&scope[..], &["units", unit], &dropin].concat(), file, origin);
        } else {
            let entry = [&scope[..], &["files", &file.path]].concat();
            let usual_mode = if self.draft.set_source(&entry, file, origin) { 0o600 } else { 0o644 };
            let mode = Some(format!("{:04o}", file.mode)).filter(|_| file.mode != usual_mode);
            for (key, value) in [("mode", &mode), ("owner", &file.owner)] {
                value.iter().for_each(|value| self.draft.set_text(&[&entry[..], &[key]].concat(), value, origin));
            }
        }
    }

    fn state(&mut self, name: &str, state: UnitState) {
        if self.dropped.iter().any(|unit| unit == name) || self.model.master.system.units.get(name) == Some(&state) {
            return;
        }
        let (key, value) = match state {
            UnitState::Enabled => ("enabled", "true"),
            UnitState::Disabled => ("enabled", "false"),
            UnitState::Masked => ("mask", "true"),
        };
        let section = if self.root.is_some_and(|root| root.get("coreos").is_some()) { "coreos" } else { "systemd" };
        let origin = self.origin(&[section, "units"]);
        self.draft.set_text(&[&self.scope[..], &["units", name, key]].concat(), value, &origin);
    }

    fn user(&mut self, name: &str, user: &User) {
        let section = ["passwd", "users"].into_iter().find(|key| self.root.is_some_and(|root| root.get(key).is_some()));
        let origin = &self.origin(&[section.unwrap_or("ssh_authorized_keys")]);
        let account = [&self.scope[..], &["users", name]].concat();
        let at = |key| [&account[..], &[key]].concat();
        let keys = if name == "core" {
            [&self.scope[..], &["ssh_authorized_keys"]].concat()
        } else {
            at("ssh_authorized_keys")
        };
        if name != "core" {
            self.draft.set(&account, Node::map(Entries::default(), origin.clone()));
        }
        user.ssh_authorized_keys.iter().for_each(|key| self.draft.add_text(&keys, key, origin));
        user.groups.iter().for_each(|group| self.draft.add_text(&at("groups"), group, origin));
        user.shell.iter().for_each(|shell| self.draft.set_text(&at("shell"), shell, origin));
        if let Some(hash) = &user.password_hash {
            let path = self.draft.attach(&format!("{name}.password-hash"), hash.as_bytes(), true);
            self.draft.set(&at("password_hash"), nested(&["file"], Node::quoted(&path, origin.clone())));
        }
    }

    /// coreos-cloudinit starts these at each boot. Returns whether `units` says nothing else.
    fn started(&mut self, units: &Value) -> bool {
        let mut is_all = true;
        for (name, unit) in units.as_object().into_iter().flatten() {
            let is_started = unit.as_object().is_some_and(|it| it.len() == 1)
                && matches!(unit["command"].as_str(), Some("start" | "restart"));
            let source = self.draft.get(&[&self.scope[..], &["units", name, "source"]].concat()).and_then(Node::text);
            let text = source
                .and_then(|source| self.draft.attachments.get(source))
                .map(|it| String::from_utf8_lossy(&it.content));
            if is_started && text.is_some_and(|text| !text.contains("[Install]")) {
                let origin = self.origin(&["coreos", "units"]);
                let help = "add `[Install]` with `WantedBy=multi-user.target` to its file, and set `enabled: true`";
                self.draft.leave(origin.span(), format!("nothing starts {name}, which has no `[Install]`"), help);
            } else if is_started && source.is_some() {
                self.state(name, UnitState::Enabled);
            } else {
                is_all = false;
            }
        }
        is_all && units.is_object()
    }

    /// Ignition 3 passes through where the parameter `ignition` has a place for it.
    fn other(&mut self, section: &str, value: &Value, is_ignition_3: bool) {
        let help = "kubekiln has no parameter for it; use `files` and `units` if you still need it";
        let Some(entries) = value.as_object() else {
            return self.draft.leave(self.place(&[section]), format!("`{section}` is not imported"), help);
        };
        for (key, value) in entries {
            let origin = self.origin(&[section, key]);
            if (section, key.as_str()) == ("coreos", "units") && self.started(value) {
                continue;
            }
            if (section, key.as_str()) == ("ntp", "servers") {
                self.draft.set(&[&self.scope[..], &["ntp_servers"]].concat(), node_of(value, &origin));
                continue;
            }
            let path = [&self.scope[..], &["ignition", section, key]].concat();
            // The reader has decoded such a resource, and its text may be a secret.
            let is_inline = |item: &Value| item.to_string().contains("\"data:") || item.get("append").is_some();
            let is_carried = is_ignition_3
                && match value.as_array() {
                    Some(items) => {
                        let plain = items.iter().filter(|item| !is_inline(item)).map(|item| node_of(item, &origin));
                        self.draft.try_extend(&path, plain).is_ok() && !items.iter().any(is_inline)
                    }
                    None => !is_inline(value) && self.draft.try_set(&path, node_of(value, &origin)).is_ok(),
                };
            if !is_carried {
                self.draft.leave(origin.span(), format!("`{section}.{key}` is not imported, or only in part"), help);
            }
        }
    }
}
