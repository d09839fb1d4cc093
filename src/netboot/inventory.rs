//! Whether the machines can be booted from the network, and which of them an unknown machine becomes.

use std::rc::Rc;

use super::release::Release;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::params::{Host, Machine, Params, Role, Signer};

/// No node can have this name, so it stands for the minions that the inventory does not list.
const UNLISTED: &str = "any_minion";

/// Checks what only a network boot needs, and leaves `params` with exactly one machine to fall back on.
pub fn prepare(params: &mut Params, with_secrets: bool, diagnostics: &mut Diagnostics) -> Result<(), Refused> {
    if params.cluster.format.is_stack() {
        let error = Diagnostic::error(format!("the format `{}` has no machines to netboot", params.cluster.format));
        let help = format!("list them under `nodes`, and pass --format {}", params.cluster.os.payload());
        return Err(diagnostics.refuse(error.at(params.place("format")).help(help)));
    }
    if params.cluster.certificates == Signer::Magnum && !params.cluster.tls_disabled && !with_secrets {
        let error = Diagnostic::error("with Magnum as the signer, every node's config can have any name signed");
        let help = "use `certificates: local`, or pass --with-secrets on a network that you trust";
        diagnostics.push(error.at(params.place("certificates")).at(params.place("magnum_url")).help(help));
    }
    if fallback(params).is_none() {
        params.machines.push(unlisted_minion(params));
    }
    for machine in &params.machines {
        diagnostics.extend(Release::new(params, &machine.profile.settings.arch).err().map(|error| *error));
        diagnostics.extend(finding(params, machine));
    }
    diagnostics.extend(mixed_architectures(params));
    // Nothing limits the size of a file on a web server.
    params.cluster.max_user_data_bytes.get_or_insert(0);
    diagnostics.stop_on_error()
}

/// The minion that a machine with an unknown MAC address becomes.
pub fn fallback(params: &Params) -> Option<&Machine> {
    params.machines.iter().find(|machine| machine.role == Role::Minion && !machine.is_one())
}

fn unlisted_minion(params: &Params) -> Machine {
    let mut minion = params.role_model(Role::Minion).clone();
    minion.name = UNLISTED.to_owned();
    // Link settings that find their interface by `mac` cannot apply to a machine that has none.
    if minion.host.network.as_ref().is_some_and(|network| network.interface.is_none() && network.bond.is_none()) {
        let labels = minion.host.labels.clone();
        let taints = minion.host.taints.clone();
        minion.host = Rc::new(Host { labels, taints, network: None });
    }
    minion
}

fn finding(params: &Params, machine: &Machine) -> Option<Diagnostic> {
    let name = &machine.name;
    let default = &fallback(params)?.name;
    let found = match (machine.role, &machine.mac) {
        (Role::Master, None) => {
            Diagnostic::error(format!("the master `{name}` has no `mac`, so it would boot as a minion"))
                .help("list it under `nodes`, with the MAC address of one of its interfaces")
        }
        (Role::Master, Some(_)) if machine.profile.settings.install_disk.is_none() => {
            Diagnostic::warning(format!("the master `{name}` runs from memory, so a reboot loses its etcd data"))
                .help("set `install_disk`")
        }
        (Role::Minion, None) if name != default => {
            Diagnostic::warning(format!("`{name}` has no `mac`, so no machine netboots as it"))
                .help("add its `mac`, unless it boots in another way")
        }
        _ => return None,
    };
    Some(found.at(machine.place.as_ref()).at(params.place("kube_version")))
}

/// Only Fedora CoreOS has the architecture in its file names.
fn mixed_architectures(params: &Params) -> Option<Diagnostic> {
    let mut profiles = params.profiles().into_iter();
    let first = profiles.next()?;
    let other = profiles.find(|profile| profile.settings.arch != first.settings.arch)?;
    let is_ambiguous = params.cluster.netboot.os_url.is_some() && params.cluster.os == crate::params::Os::Flatcar;
    is_ambiguous.then(|| {
        Diagnostic::error("`netboot.os_url` holds one architecture's kernel, and the nodes have two")
            .at(params.place("netboot"))
            .also(other.place(&["arch"]).or(first.place(&["arch"])), "one of them")
            .help("use `download_mirror` in its place")
    })
}
