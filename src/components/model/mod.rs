//! The terms in which a component is declared.

mod command_line;
mod facts;
mod files;
mod images;
mod needs;
mod pki;
mod ports;
mod setup;
mod volume;

pub use command_line::{Arg, CommandLine};
pub use facts::{Facts, When};
pub use files::{Each, Effect, Items, Placement, named, only};
pub use images::{Image, KUBERNETES_REGISTRY, companions};
pub use needs::{Access, Need, settings_in};
pub use pki::{Ca, Leaf, Names, Usage};
pub use ports::{Health, Peers, Port, Protocol};
pub use setup::{Part, Setup};
pub use volume::Volume;

use crate::kubernetes::Program;

pub struct Component {
    /// Whether it runs on a machine. None of its files, images, ports or certificates count on any other.
    pub when: When,
    pub runs_as: Runner,
    pub files: Vec<Placement>,
    /// kubekiln's own flags for it.
    pub flags: Option<fn(&Facts, &mut CommandLine)>,
    /// Flags that its template adds unless the user has set or removed them, so that an older override stays as it is.
    /// A release that lacks one goes without it.
    /// With `hardening` they are among its own.
    pub default_flags: &'static [(&'static str, &'static str)],
    /// Whether its own flags differ from node to node. Templates then have them in `node.flags`, and not in `machine.flags`.
    pub has_node_flags: bool,
    /// The program whose `extra_args` go over those flags.
    pub program: Option<Program>,
    /// Makes kubekiln's flags fit the user's. The setup has the components before this one in the list.
    pub adapt: fn(&Setup, &mut CommandLine),
    /// The paths in the user's settings for it. Those in flags are found without this.
    pub needs: fn(&Facts, &CommandLine) -> Vec<Need>,
    pub images: fn(&Facts) -> Vec<Image>,
    /// What it listens on, given its flags with the user's among them.
    pub ports: fn(&Facts, &CommandLine) -> Vec<Port>,
    /// The users that get a kubeconfig and a certificate, besides those that its flags name.
    pub users: fn(&Facts) -> Vec<Leaf>,
}

impl Default for Component {
    fn default() -> Self {
        Self {
            when: Facts::always,
            runs_as: Runner::Nothing,
            files: Vec::new(),
            flags: None,
            default_flags: &[],
            has_node_flags: false,
            program: None,
            adapt: |_, _| {},
            needs: |_, _| Vec::new(),
            images: |_| Vec::new(),
            ports: |_, _| Vec::new(),
            users: |_| Vec::new(),
        }
    }
}

/// What restarts when one of the component's files changes, unless that file says otherwise.
#[derive(Clone, Copy)]
pub enum Runner {
    /// Its files are for others to read.
    Nothing,
    Unit(&'static str),
    StaticPod(&'static str),
    /// Objects that the masters apply.
    Addon,
}

impl Runner {
    pub const ADDON_UNIT: &str = "kubekiln-addons.service";

    pub fn restart(self) -> Option<Effect> {
        match self {
            Self::Nothing => None,
            Self::Unit(name) => Some(Effect::unit(name)),
            Self::StaticPod(name) => Some(Effect::Pod(name.to_owned())),
            Self::Addon => Some(Effect::unit(Self::ADDON_UNIT)),
        }
    }
}
