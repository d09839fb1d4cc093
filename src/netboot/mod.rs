//! The static tree that takes a machine from iPXE to its config.

mod inventory;
pub mod release;
mod secrecy;

use std::borrow::Cow;
use std::rc::Rc;

use serde_json::{Value, json};
use tera::Context;

pub use inventory::Inventory;
pub use secrecy::Delivery;

use crate::components::derived::Artifact;
use crate::diagnostic::{Diagnostic, Diagnostics, rules};
use crate::format::{Writer, Writers};
use crate::node::{File, NodeConfig, System, UNIT_DIRECTORY, UnitState, User};
use crate::params::{Machine, Params, Payload, Role};
use crate::pipeline::{Job, Rendered};
use crate::render::Templates;
use inventory::Selector;
use release::{Boot, Release};

rules! {
    /// `netboot` serves a node's secrets at a path that can be guessed.
    NETBOOT_TOKENS = ("netboot-tokens", Cluster, Warning);
}

const INSTALL_UNIT: &str = "kubekiln-install.service";

type Outcome<T> = Result<T, Box<Diagnostic>>;

pub struct Options<'a> {
    /// Where the tree is served, with no slash at the end.
    pub base_url: &'a str,
    pub with_secrets: bool,
}

pub struct Served {
    pub path: String,
    pub text: String,
    /// Holds a secret, or the token that leads to one.
    pub is_secret: bool,
}

/// A machine that the tree serves.
pub struct Entry<'a> {
    pub node: &'a Rendered<'a>,
    pub delivery: Delivery,
    selector: Selector<'a>,
}

/// Those of `nodes` that a machine can ask for. `nodes` are the machines of `inventory`, rendered.
pub fn entries<'a>(job: Job, inventory: &Inventory, nodes: &'a [Rendered], options: &Options) -> Vec<Entry<'a>> {
    let unknown = nodes.iter().find(|node| matches!(inventory.selector(node.machine), Some(Selector::Unknown)));
    let entry = |node: &'a Rendered| {
        let selector = inventory.selector(node.machine)?;
        Some(Entry { node, selector, delivery: Delivery::of(job.params, node, unknown, options.with_secrets) })
    };
    nodes.iter().filter_map(entry).collect()
}

/// What keeps any of `entries` from being served, or from being served safely.
pub fn check(job: Job, entries: &[Entry], options: &Options, diagnostics: &mut Diagnostics) {
    for Entry { node: Rendered { machine, .. }, delivery, .. } in entries {
        let release = Release::new(job.params, &machine.profile.settings.arch);
        diagnostics.extend(release.err().map(|error| *error).or_else(|| withheld_secret(machine, options)));
        if *delivery == Delivery::Exposed {
            diagnostics.push(exposed(machine, options));
        }
    }
}

/// `entries` have been checked. `write` gets the files of one at a time.
pub fn tree(
    job: Job,
    entries: &[Entry],
    options: &Options,
    diagnostics: &mut Diagnostics,
    mut write: impl FnMut(Served) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let templates = Templates::of_folder("netboot").map_err(|error| diagnostics.refuse(*error))?;
    let mut tree = Tree { job, options, templates, writers: Writers::new(job.payload()), files: Vec::new() };
    for entry in entries {
        tree.add_machine(entry).map_err(|error| diagnostics.refuse(*error))?;
        tree.files.drain(..).try_for_each(&mut write)?;
    }
    let entry = tree.render("boot.ipxe", &json!({"base_url": options.base_url}));
    write(Served {
        path: "boot.ipxe".to_owned(),
        text: entry.map_err(|error| diagnostics.refuse(*error))?,
        is_secret: false,
    })
}

/// With `--with-secrets` the warning is the same for all machines, so it is shown once.
fn exposed(machine: &Machine, options: &Options) -> Diagnostic {
    let cause = "this cluster has no secrets bundle to make tokens from";
    let warning = if options.with_secrets {
        Diagnostic::warning(format!("{cause}, so a node's name leads to its config"))
    } else {
        Diagnostic::warning(format!("{cause}, so the name `{}` leads to that minion's own secrets", machine.name))
            .at(machine.place.as_ref())
            .help("give it an `ip` and an `install_disk`, and keep its secrets in `files`: then `apply` brings them")
    };
    warning.rule(NETBOOT_TOKENS)
}

/// The error for a master that cannot boot without a secret that is not served.
fn withheld_secret(machine: &Machine, options: &Options) -> Option<Diagnostic> {
    let keys =
        (machine.role == Role::Master && !options.with_secrets).then(|| machine.profile.first_boot_secret())??;
    let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    let place = (1..=keys.len()).rev().find_map(|depth| machine.profile.place(&keys[..depth]));
    let message = format!("`{}` is a secret that a master needs at first boot", keys.join("."));
    let help = "move it to `files`, which the script delivers, or pass --with-secrets on a network that you trust";
    // An excerpt of the line could show the secret.
    let notes = place.iter().map(|place| format!("at {place}")).collect();
    Some(Diagnostic { notes, ..Diagnostic::error(message).help(help) })
}

/// The operating system's files, if the parameters say anything about netboot and enough to name them.
pub fn artifacts(params: &Params) -> Vec<Artifact> {
    let settings: Vec<_> = params.profiles().into_iter().map(|profile| &*profile.settings).collect();
    let is_used = params.place("netboot").is_some() || settings.iter().any(|own| own.install_disk.is_some());
    let files = |own: &&crate::params::Settings| {
        Some(Release::new(params, &own.arch).ok()?.artifacts(own.install_disk.is_some()))
    };
    settings.iter().filter(|_| is_used).filter_map(files).flatten().collect()
}

struct Tree<'a> {
    job: Job<'a>,
    options: &'a Options<'a>,
    templates: Templates,
    writers: Writers,
    files: Vec<Served>,
}

impl Tree<'_> {
    fn add_machine(&mut self, entry: &Entry) -> Outcome<()> {
        let &Entry { node, selector, delivery } = entry;
        let machine = node.machine;
        let params = self.job.params;
        let settings = &machine.profile.settings;
        let release = Release::new(params, &settings.arch)?;
        let has_token = delivery == Delivery::UnderToken;
        let mut folder = format!("nodes/{}", machine.name);
        if has_token {
            folder = format!("{folder}/{}", self.job.bundle.netboot_token(&machine.name));
        }

        let config = Self::served_config(node, delivery);
        let mut payload = self.job.payload();
        let path = format!("{folder}/config.{}", payload.extension());
        let text = self.writers.document(&config, node.compression);
        let mut url = self.add(path, text, secrecy::holds_secrets(machine, &config));
        if let Some(disk) = &settings.install_disk {
            payload = params.cluster.os.payload();
            let installer = self.installer(node, disk, &release, &url)?;
            let text = Writer::new(payload, false).document(&installer);
            url = self.add(format!("{folder}/install.{}", payload.extension()), text, has_token);
        }
        let boot = release.boot(payload, &url, &node.config.system.kernel_arguments);
        self.add_entries(machine, selector, &boot, has_token || secrecy::boots_with_secret(machine))
    }

    fn served_config<'n>(node: &'n Rendered, delivery: Delivery) -> Cow<'n, NodeConfig> {
        let machine = node.machine;
        let mut config = Cow::Borrowed(&node.config);
        if delivery == Delivery::Withheld {
            config = Cow::Owned(secrecy::without_secrets(&config));
        }
        // A diskless node has no boot loader for Ignition to edit, so only the iPXE script passes kernel arguments.
        if machine.profile.settings.install_disk.is_none() && !config.system.kernel_arguments.is_empty() {
            Rc::make_mut(&mut config.to_mut().system).kernel_arguments.clear();
        }
        config
    }

    /// A live system that only installs. It has `core`'s SSH keys, so that an operator can look into a failed install.
    fn installer(&self, node: &Rendered, disk: &str, release: &Release, config_url: &str) -> Outcome<NodeConfig> {
        let view = json!({
            "name": node.machine.name,
            "disk": disk,
            "os": self.job.params.cluster.os,
            "os_url": release.url,
            "config_url": config_url,
            "is_ignition": self.job.payload() == Payload::Ignition,
        });
        let files = [
            File::new("/opt/kubekiln/bin/install", self.render("install.sh", &view)?, 0o755),
            File::new(format!("{UNIT_DIRECTORY}{INSTALL_UNIT}"), self.render(INSTALL_UNIT, &view)?, 0o644),
        ];
        let keys = node.config.system.users.get("core").map(|core| core.ssh_authorized_keys.clone());
        let core = keys.map(|ssh_authorized_keys| ("core".to_owned(), User { ssh_authorized_keys, ..User::default() }));
        let units = [(INSTALL_UNIT.to_owned(), UnitState::Enabled)].into();
        let system = System { units, users: core.into_iter().collect(), ..System::default() };
        Ok(NodeConfig::new(files.map(Rc::new).into(), Rc::new(system)))
    }

    /// What iPXE and Matchbox find a machine by. These are named by MAC address, so that a node's name leads to no token.
    fn add_entries(&mut self, machine: &Machine, selector: Selector, boot: &Boot, is_secret: bool) -> Outcome<()> {
        let (key, labels) = match selector {
            Selector::Mac(mac) => (mac.replace(':', "-"), Some(json!({"mac": mac}))),
            Selector::Pool(pool) => (format!("pool-{pool}"), Some(json!({"pool": pool}))),
            Selector::Unknown => ("default".to_owned(), None),
        };
        let installs = machine.profile.settings.install_disk.is_some();
        let script = self.render("machine.ipxe", &json!({"name": machine.name, "installs": installs, "boot": boot}))?;
        self.add(format!("machines/{key}.ipxe"), script, is_secret);

        let id = format!("{}-{key}", self.job.params.cluster.cluster_name);
        let mut group = json!({"id": id, "name": machine.name, "profile": id});
        if let Some(labels) = labels {
            group["selector"] = labels;
        }
        let profile = json!({"id": id, "name": machine.name, "boot": boot});
        self.add(format!("matchbox/groups/{id}.json"), format!("{group:#}\n"), false);
        self.add(format!("matchbox/profiles/{id}.json"), format!("{profile:#}\n"), is_secret);
        Ok(())
    }

    /// Returns the file's URL.
    fn add(&mut self, path: String, text: String, is_secret: bool) -> String {
        let url = format!("{}/{path}", self.options.base_url);
        self.files.push(Served { path, text, is_secret });
        url
    }

    fn render(&self, template: &str, view: &Value) -> Outcome<String> {
        let context = Context::from_serialize(view).map_err(|error| Diagnostic::error(error.to_string()))?;
        self.templates.render(&format!("netboot/{template}"), &context)
    }
}
