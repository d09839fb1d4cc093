//! Telling which configs hold secrets, how those reach their machine, and taking them out.

use std::rc::Rc;

use crate::node::{NodeConfig, System};
use crate::params::{Machine, Params, Role};
use crate::pipeline::Rendered;

/// How a machine gets its secrets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// In a config at a path that follows from its name. It has none, or none that must be kept from other machines.
    Open,
    /// From `apply`, once it has booted without them.
    Withheld,
    /// In a config at a path that only its MAC address leads to.
    UnderToken,
    /// As with `Open`, although they are its own: there is no bundle to make a token from.
    Exposed,
}

impl Delivery {
    /// `unknown` is what a machine that is not in the inventory gets, so anybody can read it.
    pub fn of(params: &Params, node: &Rendered, unknown: Option<&Rendered>, with_secrets: bool) -> Self {
        let machine = node.machine;
        let served = if params.needs_bundle() { Self::UnderToken } else { Self::Exposed };
        match machine.role {
            _ if with_secrets => served,
            Role::Master if holds_secrets(machine, &node.config) => Self::Withheld,
            Role::Minion if machine.is_one() && has_own_secrets(params, node, unknown) => {
                if can_wait_for_apply(machine) { Self::Withheld } else { served }
            }
            Role::Master | Role::Minion => Self::Open,
        }
    }
}

/// `apply` needs an address to reach, and what it brings to a machine that runs from memory is gone at the next boot.
fn can_wait_for_apply(machine: &Machine) -> bool {
    !machine.ips.is_empty()
        && machine.profile.settings.install_disk.is_some()
        && machine.profile.first_boot_secret().is_none()
}

/// Whether the named minion `node` has a secret that `unknown` lacks.
fn has_own_secrets(params: &Params, node: &Rendered, unknown: Option<&Rendered>) -> bool {
    // Whoever has the config of a minion that bootstraps can join under its name.
    if !params.is_classic() && params.needs_bundle() {
        return true;
    }
    let Some(unknown) = unknown else { return holds_secrets(node.machine, &node.config) };
    let mut files = node.config.files.iter().filter(|file| file.provenance.secret);
    let mut hashes = node.config.system.users.values().filter_map(|user| user.password_hash.as_ref());
    let is_shared = |hash| unknown.config.system.users.values().any(|user| user.password_hash.as_ref() == Some(hash));
    let (own, other) = (&node.machine.profile.settings, &unknown.machine.profile.settings);
    let boots_alike = own.ignition == other.ignition && own.kernel_arguments == other.kernel_arguments;
    files.any(|file| unknown.config.file(&file.path).is_none_or(|other| other.content != file.content))
        || !hashes.all(is_shared)
        || (!boots_alike && node.machine.profile.first_boot_secret().is_some())
}

/// `config` without its secret files and password hashes. `apply` or the update script brings them later.
pub fn without_secrets(config: &NodeConfig) -> NodeConfig {
    let (secret, files): (Vec<_>, Vec<_>) = config.files.iter().cloned().partition(|file| file.provenance.secret);
    let mut system = System::clone(&config.system);
    system.users.values_mut().for_each(|user| user.password_hash = None);
    // coreos-cloudinit stops at a unit that it cannot enable.
    system.units.retain(|name, _| !secret.iter().any(|file| file.unit() == Some((name, None))));
    NodeConfig::new(files, Rc::new(system))
}

pub fn holds_secrets(machine: &Machine, config: &NodeConfig) -> bool {
    config.files.iter().any(|file| file.provenance.secret)
        || config.system.users.values().any(|user| user.password_hash.is_some())
        || machine.profile.first_boot_secret().is_some()
}

/// Whether the kernel's command line, which the iPXE script carries, holds a secret.
pub fn boots_with_secret(machine: &Machine) -> bool {
    !machine.profile.settings.kernel_arguments.is_empty() && machine.profile.first_boot_secret().is_some()
}
