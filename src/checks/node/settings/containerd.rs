//! containerd's configuration.
//!
//! A node may have containerd 1.7 or 2, so the file is judged for each. What works on neither is an error, and what
//! stops only one is a warning.

use std::rc::Rc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::field::{Cause, Fault, Faults, Field, UNLIMITED};
use super::report::{Sources, is_built_in};
use super::schema::{Decoder, Schema};
use crate::checks::node::findings::Findings;
use crate::checks::node::shared_rules::SYNTAX;
use crate::diagnostic::{Diagnostic, Severity};
use crate::document::{Entry, Node, Origin, Value};
use crate::go;
use crate::kubernetes::settings::Structs;
use crate::layout::CONTAINERD_CONFIG;
use crate::source::Source;

const PARAMETER: &str = "containerd_config";
const CRI: &str = "io.containerd.grpc.v1.cri";
/// containerd 2 has split most of [`CRI`] into these.
const SPLIT_CRI: [&str; 2] = ["io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"];
const SNAPSHOTTERS: [&str; 8] = ["overlayfs", "native", "btrfs", "zfs", "devmapper", "blockfile", "erofs", "aufs"];
const LOG_LEVELS: [&str; 8] = ["trace", "debug", "info", "warn", "warning", "error", "fatal", "panic"];

pub fn check(findings: &mut Findings, text: &str) {
    let file = findings.file;
    if is_built_in(file, PARAMETER, findings) {
        return;
    }
    let source = Source::new(CONTAINERD_CONFIG, text);
    let document = match DeTable::parse(text) {
        Ok(table) => node(&Spanned::new(table.span(), DeValue::Table(table.into_inner())), &source),
        // An override of a template has this finding already.
        Err(_) if file.provenance.template.is_some() => return,
        Err(error) => {
            let line = error.span().map(|range| source.span(range).line());
            let finding = Diagnostic::error(format!("not valid TOML: {}", error.message()));
            return findings.add(SYNTAX, line, finding);
        }
    };
    let judge = |major| {
        let faults = Faults::default();
        Judge { root: Field::root(&document, &faults), major, is_for_kubelet: file.is_rendered() }.check();
        faults.take()
    };
    let version = document.text_of("version").and_then(|version| version.parse().ok()).unwrap_or(1);
    let mut faults = if version > 2 { judge(2) } else { combined(judge(1), judge(2)) };
    // Version 4 is for containerd 2.3, which is newer than the tables.
    faults.retain(|fault| fault.cause != Cause::UnknownField || version < 4);
    Sources { files: vec![file], parameter: Some(PARAMETER), invocation: None }.report(faults, findings);
}

fn node(value: &Spanned<DeValue>, source: &Rc<Source>) -> Node {
    let origin = Origin::File(source.span(value.span()));
    match value.get_ref() {
        DeValue::String(text) => Node { value: Value::Scalar { text: text.as_ref().into(), plain: false }, origin },
        DeValue::Array(items) => Node::list(items.iter().map(|item| node(item, source)).collect(), origin),
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| {
                let entry = Entry { key: Origin::File(source.span(key.span())), node: node(value, source) };
                (key.get_ref().to_string(), entry)
            });
            Node::map(entries.collect(), origin)
        }
        _ => Node::scalar(&source.text[value.span()], origin),
    }
}

/// The faults of containerd 1.7 and of containerd 2, as one list.
fn combined(older: Vec<Fault>, newer: Vec<Fault>) -> Vec<Fault> {
    let rank = |fault: &Fault| {
        (fault.severity == Severity::Error, fault.cause != Cause::UnknownField, fault.position.path.len())
    };
    let mut faults = Vec::new();
    for (own, others, name) in [(&older, &newer, "1.7"), (&newer, &older, "2")] {
        for fault in own {
            let path = &fault.position.path;
            let mut overlapping = others.iter().filter(|other| {
                path.starts_with(&other.position.path) || other.position.path.starts_with(path) && rank(other).0
            });
            match overlapping.next() {
                Some(other) if rank(other) > rank(fault) || rank(other) == rank(fault) && name == "2" => {}
                Some(_) => faults.push(fault.clone()),
                None if fault.cause == Cause::UnknownField => {}
                None => {
                    let problem = format!("{}, on a node that has containerd {name}", fault.problem);
                    faults.push(Fault { severity: Severity::Warning, problem, ..fault.clone() });
                }
            }
        }
    }
    faults
}

struct Judge<'a> {
    root: Field<'a>,
    major: u32,
    /// Somebody else's containerd may serve Docker alone.
    is_for_kubelet: bool,
}

impl Judge<'_> {
    fn schema(&self) -> Schema {
        Schema { structs: Structs::of_containerd(self.major), decoder: Decoder::Toml }
    }

    fn check(&self) {
        let root = &self.root;
        let plugins = root.get("plugins");
        let version = root.get("version").or(Field::integer, 1).unwrap_or(2);
        if version < 2 {
            if self.major == 1 && plugins.get(CRI).is_set() {
                root.get("version").refuse("is not 2, so plugins with full names are ignored", "write `version = 2`");
            }
            let without_plugins = root.node.map(|node| node.select(|key| key != "plugins"));
            return without_plugins.iter().for_each(|node| self.schema().check(&root.other_root(node), "config"));
        }
        self.plugin_names();
        if version > 2 {
            self.refuse_keys_of_version_2();
        } else if self.major > 1 {
            self.warn_of_replaced_keys();
        }
        self.schema().check(root, "config");
        self.daemon();
        let split = SPLIT_CRI.iter().filter(|_| self.major > 1);
        let sections: Vec<Field> = [&CRI].into_iter().chain(split).map(|name| plugins.get(name)).collect();
        for section in &sections {
            self.cri(section);
            self.runtimes(&section.get("containerd"), &sections);
        }
    }

    fn plugin_names(&self) {
        let refuse_short = |field: &Field, name: &str| {
            let is_full = if self.major == 1 {
                name.starts_with("io.containerd.") && name.split('.').count() > 3
            } else {
                name.contains('.')
            };
            let mut known = self.schema().structs.fields("config.plugins").map(|(full, _)| full);
            if !is_full {
                let full = known.find(|full| full.rsplit('.').next() == Some(name)).unwrap_or(CRI);
                field.refuse("is not a plugin's full name", format!("write it like `{full}`"));
            }
        };
        let lists = ["disabled_plugins", "required_plugins"].map(|key| self.root.get(key).items());
        for item in lists.iter().flatten() {
            item.text().inspect(|name| refuse_short(item, name));
        }
        for (name, settings) in self.root.get("plugins").entries().iter().filter(|_| self.major == 1) {
            refuse_short(settings, name);
        }
        for disabled in lists[0].iter().filter(|item| self.is_for_kubelet && item.text() == Some(CRI)) {
            disabled.refuse("turns off the plugin that the kubelet talks to", "remove it");
        }
    }

    fn refuse_keys_of_version_2(&self) {
        let structs = self.schema().structs;
        let has_moved =
            |key: &str| structs.type_of("grpc.v1.cri", key).is_some() && structs.type_of("cri.server", key).is_none();
        let entries = self.root.get("plugins").get(CRI).entries();
        if let Some((key, moved)) = entries.iter().find(|(key, _)| has_moved(key)) {
            let problem = format!(
                "is above 2, which containerd 1.7 refuses, and with which containerd 2 ignores `{key}` in `{CRI}`"
            );
            self.root.get("version").refuse_with(&[moved], &problem, "keep version 2, which both read");
        }
    }

    /// When containerd 2 converts version 2, some old keys overwrite their successors.
    fn warn_of_replaced_keys(&self) {
        let plugins = self.root.get("plugins");
        let [runtime, images] = SPLIT_CRI;
        for (old, plugin, new) in [
            ("registry", images, "registry"),
            ("sandbox_image", images, "pinned_images.sandbox"),
            ("cni.bin_dir", runtime, "cni.bin_dirs"),
            ("cni.bin_dir", CRI, "cni.bin_dirs"),
        ] {
            let new = plugins.get(plugin).at(new);
            if new.is_given() && plugins.get(CRI).at(old).is_given() {
                let problem = format!("is replaced by `{old}` in `{CRI}`");
                // As with a wrong type, nothing inside it is looked at.
                new.add(Cause::Type, Severity::Warning, &[], &problem, "set that instead, or remove it");
            }
        }
    }

    fn daemon(&self) {
        let root = &self.root;
        let levels = format!("choose from {}", LOG_LEVELS.join(", "));
        root.at("debug.level")
            .expect("a log level", &levels, |text| LOG_LEVELS.contains(&text.to_lowercase().as_str()));
        root.at("debug.format").choose(&["text", "json"]);
        for key in ["metrics.address", "grpc.tcp_address"] {
            root.at(key).parse("an address with its port", go::host_port);
        }
        for (_, timeout) in root.get("timeouts").entries() {
            timeout.require().parse("a duration", go::duration);
        }
        let [folder, state] = ["root", "state"].map(|key| root.get(key));
        if folder.is_set() && folder.text().is_some_and(|text| Some(text) == state.text()) {
            state.refuse_with(&[&folder], "is the same as `root`", "give each a folder of its own");
        }
        for (_, proxy) in root.get("proxy_plugins").entries() {
            proxy.get("type").require().choose(&["snapshot", "content", "sandbox", "diff"]);
        }
        for unpacker in root.get("plugins").get("io.containerd.transfer.v1.local").get("unpack_config").items() {
            // Only containerd 2 pulls its images through this plugin.
            if self.major > 1 {
                unpacker.get("platform").require();
            }
        }
        let bolt = root.get("plugins").get("io.containerd.metadata.v1.bolt");
        bolt.get("content_sharing_policy").choose(&["shared", "isolated"]);
    }

    fn cri(&self, section: &Field) {
        for key in ["stream_idle_timeout", "image_pull_progress_timeout", "drain_exec_sync_io_timeout"] {
            section.get(key).parse("a duration", go::duration);
        }
        section.get("stats_collect_period").within(1..=UNLIMITED);
        section.get("stream_server_port").parse("a port", go::port);
        let has_tls = section.get("enable_tls_streaming").or(Field::switch, false);
        for (_, file) in section.get("x509_key_pair_streaming").entries() {
            if file.is_set() && has_tls == Some(false) {
                file.refuse("needs `enable_tls_streaming`", "set that to true");
            }
        }
        let registry = section.get("registry");
        let folder = registry.get("config_path");
        let tls = registry.get("configs").entries().into_iter().map(|(_, config)| config.get("tls"));
        for old in [registry.get("mirrors")].into_iter().chain(tls.filter(|_| self.major == 1)) {
            if old.is_set() && folder.is_set() {
                let help = match self.is_for_kubelet {
                    true => "use the parameter `registries`, which writes hosts.toml files",
                    false => "move it into a hosts.toml under `config_path`",
                };
                old.refuse_with(&[&folder], "stops the CRI plugin when `config_path` is set", help);
            }
        }
        if self.major == 1 && section.get("systemd_cgroup").switch() == Some(true) && !self.uses_first_runtime(section)
        {
            section
                .get("systemd_cgroup")
                .refuse("stops the CRI plugin", "use `SystemdCgroup` in the runtime's `options`");
        }
        let proxies = self.root.get("proxy_plugins").entries();
        let snapshotters: Vec<&str> = SNAPSHOTTERS.into_iter().chain(proxies.iter().map(|(name, _)| *name)).collect();
        if !self.root.get("imports").is_set() {
            let chosen = ["containerd.snapshotter", "snapshotter"].map(|path| section.at(path));
            chosen.iter().filter(|one| one.is_given()).for_each(|one| one.require().choose(&snapshotters));
        }
    }

    /// containerd 1.7 keeps some keys for `io.containerd.runtime.v1.linux` alone.
    fn uses_first_runtime(&self, section: &Field) -> bool {
        section.node.is_some_and(|node| node.to_json().to_string().contains("io.containerd.runtime.v1.linux"))
    }

    fn runtimes(&self, holder: &Field, sections: &[Field]) {
        let default = holder.get("default_runtime_name");
        let is_defined = |name: &str| {
            name == "runc" || sections.iter().any(|section| section.at("containerd.runtimes").get(name).is_given())
        };
        let may_be_elsewhere = self.root.get("imports").is_set() || holder.at("default_runtime.runtime_type").is_set();
        if default.text().is_some_and(|name| !is_defined(name)) && !may_be_elsewhere {
            default
                .refuse("names a runtime that is not defined", "define it under `runtimes`, with its `runtime_type`");
        }
        let is_old = self.major == 1 && !self.uses_first_runtime(holder);
        if is_old && holder.get("no_pivot").switch() == Some(true) {
            holder.get("no_pivot").refuse("stops the CRI plugin", "use `NoPivotRoot` in the runtime's `options`");
        }
        for (_, runtime) in holder.get("runtimes").entries() {
            if runtime.get("runtime_type").text() == Some("io.containerd.runc.v2") {
                self.schema().check(&runtime.get("options"), "runc.options");
            }
            for old in ["runtime_engine", "runtime_root"].map(|key| runtime.get(key)) {
                if is_old && old.is_set() {
                    old.refuse("stops the CRI plugin", "use `BinaryName` and `Root` in the runtime's `options`");
                }
            }
            runtime.get("io_type").choose(&["fifo", "streaming"]);
            let base = runtime.get("privileged_without_host_devices");
            let all = runtime.get("privileged_without_host_devices_all_devices_allowed");
            if all.switch() == Some(true) && base.or(Field::switch, false) == Some(false) {
                all.refuse_with(&[&base], "needs `privileged_without_host_devices`", "set that to true too");
            }
        }
    }
}
