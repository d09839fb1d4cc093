//! Telling which configs hold secrets, and taking them out.

use std::rc::Rc;

use crate::node::{NodeConfig, System};
use crate::params::Machine;

/// `config` without its secret files and password hashes. The update script brings them later.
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
