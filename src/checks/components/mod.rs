//! Whether the user's settings fit kubekiln's own flags, files and ports.

mod api_policies;
mod api_server;
mod cis;
mod containerd;
mod controller_manager;
mod etcd;
mod files;
mod kubeadm;
mod kubelet;
mod ports;
mod proxy;
mod reboots;
mod shared_rules;
mod world;

pub use ports::foreign_addresses;

use crate::components::Name;
use crate::components::model::{CommandLine, Setup};
use crate::diagnostic::Diagnostic;
use crate::node::NodeConfig;

type Check = fn(&Setup, &CommandLine, &mut Vec<Diagnostic>);

/// Each runs where its component does, and gets that component's flags.
const CHECKS: &[(Name, Check)] = &[
    (Name::Etcd, etcd::check),
    (Name::Reboots, reboots::check),
    (Name::Containerd, containerd::check),
    (Name::Kubelet, kubelet::check),
    (Name::Hardening, |setup, _, found| cis::check(setup, found)),
    (Name::ApiServer, api_policies::check),
    (Name::ApiServer, api_server::check),
    (Name::ControllerManager, controller_manager::check),
    (Name::Proxy, proxy::check),
];

/// `config` is that of any machine with this setup.
pub fn check(setup: &Setup, config: &NodeConfig, has_overrides: bool) -> Vec<Diagnostic> {
    let mut found = ports::clashes(setup);
    let world = world::World { setup, config, has_overrides };
    for part in setup.running() {
        files::check(&world, part, &mut found);
        let Some(line) = &part.line else { continue };
        CHECKS.iter().filter(|(name, _)| *name == part.name).for_each(|(_, check)| check(setup, line, &mut found));
    }
    kubeadm::check(setup, &mut found);
    found
}
