//! Whether the machines can be booted from the network, and which of them an unknown machine becomes.

use std::borrow::Cow;
use std::rc::Rc;

use super::release::Release;
use crate::checks::parameters::unverified_downloads;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, rules};
use crate::params::{Host, Machine, Os, Params, Role, Signer};

rules! {
    /// `netboot` cannot tell a node by its MAC address.
    NO_MAC = ("no-mac", Cluster, Warning);
    /// A netbooted master with no `install_disk` loses its etcd data at each reboot.
    DISKLESS_MASTER = ("diskless-master", Risks, Risk);
}

/// No node can have this name, so it stands for the minions that the inventory does not list.
const UNLISTED: &str = "any_minion";

pub struct Inventory<'a> {
    params: &'a Params,
    /// What a machine with an unknown MAC address becomes.
    fallback: Cow<'a, Machine>,
}

impl<'a> Inventory<'a> {
    /// Checks what only a network boot needs.
    pub fn new(params: &'a Params, with_secrets: bool, diagnostics: &mut Diagnostics) -> Result<Self, Refused> {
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
        let serves_any =
            |machine: &&Machine| machine.role == Role::Minion && !machine.is_one() && !machine.is_whole_pool();
        let listed = params.machines.iter().find(serves_any);
        let inventory =
            Self { params, fallback: listed.map_or_else(|| Cow::Owned(unlisted_minion(params)), Cow::Borrowed) };
        for machine in inventory.machines() {
            diagnostics.extend(Release::new(params, &machine.profile.settings.arch).err().map(|error| *error));
            diagnostics.extend(inventory.finding(machine));
        }
        // The parameters' own check has not seen a minion that they do not list.
        diagnostics.extend(unverified_downloads(params, &[&inventory.fallback.profile]));
        diagnostics.extend(inventory.mixed_architectures());
        diagnostics.stop_on_error().map(|()| inventory)
    }

    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        let unlisted = if let Cow::Owned(unlisted) = &self.fallback { Some(unlisted) } else { None };
        self.params.machines.iter().chain(unlisted)
    }

    /// How a booting machine asks for the config of `machine`. `None` if it cannot.
    pub fn selector<'m>(&self, machine: &'m Machine) -> Option<Selector<'m>> {
        match &machine.mac {
            Some(mac) => Some(Selector::Mac(mac)),
            None if machine.is_whole_pool() => Some(Selector::Pool(&machine.name)),
            None => (machine.name == self.fallback.name).then_some(Selector::Unknown),
        }
    }

    fn finding(&self, machine: &Machine) -> Option<Diagnostic> {
        let name = &machine.name;
        let found = match (machine.role, self.selector(machine)) {
            (Role::Master, None) => {
                Diagnostic::error(format!("the master `{name}` has no `mac`, so it would boot as a minion"))
                    .help("list it under `nodes`, with the MAC address of one of its interfaces")
            }
            (Role::Master, Some(_)) if machine.profile.settings.install_disk.is_none() => {
                let message = format!("the master `{name}` runs from memory, so a reboot loses its etcd data");
                self.params.unless_allowed(DISKLESS_MASTER, Diagnostic::error(message).help("set `install_disk`"))?
            }
            (Role::Minion, None) => Diagnostic::warning(format!("`{name}` has no `mac`, so no machine netboots as it"))
                .rule(NO_MAC)
                .help("add its `mac`, unless it boots in another way"),
            _ => return None,
        };
        Some(found.at(machine.place.as_ref()).at(self.params.place("kube_version")))
    }

    /// Only Fedora CoreOS has the architecture in its file names.
    fn mixed_architectures(&self) -> Option<Diagnostic> {
        let params = self.params;
        let mut profiles = self.machines().map(|machine| &machine.profile);
        let first = profiles.next()?;
        let other = profiles.find(|profile| profile.settings.arch != first.settings.arch)?;
        let is_ambiguous = params.cluster.netboot.os_url.is_some() && params.cluster.os == Os::Flatcar;
        is_ambiguous.then(|| {
            Diagnostic::error("`netboot.os_url` holds one architecture's kernel, and the nodes have two")
                .at(params.place("netboot"))
                .also(other.place(&["arch"]).or(first.place(&["arch"])), "one of them")
                .help("use `download_mirror` in its place")
        })
    }
}

#[derive(Clone, Copy)]
pub enum Selector<'a> {
    Mac(&'a str),
    /// A pool that lists no nodes. DHCP sends its machines to its own script.
    Pool(&'a str),
    Unknown,
}

fn unlisted_minion(params: &Params) -> Machine {
    let mut minion = params.role_model(Role::Minion).clone();
    minion.name = UNLISTED.to_owned();
    // Link settings that find their interface by `mac` cannot apply to a machine that has none.
    if minion.host.network.as_ref().is_some_and(|network| network.interface.is_none() && network.bond.is_none()) {
        let labels = minion.host.labels.clone();
        let taints = minion.host.taints.clone();
        let mut networks = minion.host.networks.clone();
        networks.retain(|_, network| !network.shares_main_link());
        minion.host =
            Rc::new(Host { labels, taints, annotations: minion.host.annotations.clone(), network: None, networks });
    }
    // Nor can an address or a MAC that belongs to one machine.
    Rc::make_mut(&mut minion.host).networks.retain(|_, network| network.address.is_empty() && network.mac.is_none());
    minion
}
