//! Which template lands where, and what a change to that file takes on a running node.

use std::fmt;

use tera::Value;

use super::{Facts, Runner, Setup, When};
use crate::layout::{
    ADDON_DIRECTORY, CLUSTER_ENV, POD_DIRECTORY, PROXY_ENV, SCRIPT_DIRECTORY, SCRIPT_LIBRARY, UNIT_DIRECTORY,
};
use crate::resolve::{Link, NodeView};

/// What a changed file takes, in order of cost.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    Unit(String),
    Pod(String),
    Reboot,
    Reprovision,
}

impl Effect {
    pub fn unit(name: &str) -> Self {
        Self::Unit(name.to_owned())
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit(name) => write!(f, "restart {name}"),
            Self::Pod(name) => write!(f, "restart the static pod {name}"),
            Self::Reboot => f.write_str("reboot"),
            Self::Reprovision => f.write_str("reprovision"),
        }
    }
}

/// For each file, a name for the `*` in its path, and the template's `item`.
pub type Items = Vec<(String, Value)>;

pub fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Items {
    names.into_iter().map(|name| (name.to_owned(), Value::from(name))).collect()
}

/// For a path with no `*`: one file, whose template gets `item`.
pub fn only(item: &impl serde::Serialize) -> Items {
    vec![(String::new(), Value::from_serializable(item))]
}

#[derive(Clone, Copy)]
pub enum Each {
    /// One file, whose `item` is its name without the extension.
    Once,
    OfProfile(fn(&Setup) -> Items),
    OfNode(fn(&NodeView) -> Items),
    /// A file for each of the node's links that passes the test.
    Link(fn(&Link) -> bool),
}

pub struct Placement {
    pub template: &'static str,
    pub path: String,
    pub mode: u32,
    pub when: When,
    pub each: Each,
    /// Enables the unit that the file is, or is a drop-in of.
    pub enables: bool,
    pub secret: bool,
    /// With `hardening` only root may read it, whatever its template says.
    pub is_closed_if_hardened: bool,
    /// The file holds the pod that runs the component's flags, so it gets the mounts that they need.
    pub is_pod: bool,
    /// What a change takes. `None` restarts the component's runner.
    pub takes: Option<Vec<Effect>>,
    /// kubekiln's other files that this one reads, so that a change to them takes the same. A folder ends in a slash.
    pub reads: Vec<String>,
    /// The units that name it are done with it once they have started, so a change restarts none of them.
    pub is_for_starts: bool,
    /// The user's own files may fit the path too, so a path alone does not show that a file is this one.
    pub shares_path: bool,
    /// The file repeats what these built-in templates say, so it is left out where the user overrides only them.
    pub repeats: &'static [&'static str],
}

impl Placement {
    pub fn file(template: &'static str, path: impl Into<String>) -> Self {
        Self {
            template,
            path: path.into(),
            mode: 0o644,
            when: Facts::always,
            each: Each::Once,
            enables: false,
            secret: false,
            is_closed_if_hardened: false,
            is_pod: false,
            takes: None,
            reads: Vec::new(),
            is_for_starts: false,
            shares_path: false,
            repeats: &[],
        }
    }

    pub fn unit(template: &'static str, name: &str) -> Self {
        Self::file(template, format!("{UNIT_DIRECTORY}{name}"))
    }

    pub fn dropin(template: &'static str, unit: &str, name: &str) -> Self {
        Self::file(template, format!("{UNIT_DIRECTORY}{unit}.d/{name}.conf"))
    }

    pub fn script(template: &'static str, name: &str) -> Self {
        Self::file(template, format!("{SCRIPT_DIRECTORY}{name}")).mode(0o755)
    }

    /// A script that begins with kubekiln's shell library, which loads the cluster's variables.
    pub fn job(template: &'static str, name: &str) -> Self {
        Self::script(template, name).reads([SCRIPT_LIBRARY, CLUSTER_ENV, PROXY_ENV])
    }

    pub fn static_pod(template: &'static str, name: &str) -> Self {
        Self { is_pod: true, ..Self::file(template, format!("{POD_DIRECTORY}{name}.yaml")).closed_if_hardened() }
    }

    /// Objects that the masters apply.
    pub fn addon(template: &'static str, name: &str) -> Self {
        Self::file(template, format!("{ADDON_DIRECTORY}{name}.yaml")).takes([Effect::unit(Runner::ADDON_UNIT)])
    }

    pub fn when(self, when: When) -> Self {
        Self { when, ..self }
    }

    pub fn enabled(self) -> Self {
        Self { enables: true, ..self }
    }

    pub fn secret(self) -> Self {
        Self { secret: true, mode: 0o600, ..self }
    }

    pub fn closed_if_hardened(self) -> Self {
        Self { is_closed_if_hardened: true, ..self }
    }

    pub fn for_starts(self) -> Self {
        Self { is_for_starts: true, ..self }
    }

    pub fn sharing_path(self) -> Self {
        Self { shares_path: true, ..self }
    }

    pub fn repeating(self, repeats: &'static [&'static str]) -> Self {
        Self { repeats, ..self }
    }

    pub fn mode(self, mode: u32) -> Self {
        Self { mode, ..self }
    }

    pub fn for_each(self, items: fn(&Setup) -> Items) -> Self {
        Self { each: Each::OfProfile(items), ..self }
    }

    pub fn for_each_of_node(self, items: fn(&NodeView) -> Items) -> Self {
        Self { each: Each::OfNode(items), ..self }
    }

    pub fn for_each_link(self, is_meant: fn(&Link) -> bool) -> Self {
        Self { each: Each::Link(is_meant), ..self }
    }

    pub fn takes<const N: usize>(self, effects: [Effect; N]) -> Self {
        Self { takes: Some(effects.into()), ..self }
    }

    pub fn reads<const N: usize>(mut self, paths: [&str; N]) -> Self {
        self.reads.extend(paths.map(str::to_owned));
        self
    }

    /// Whether one of its files may be at `path`.
    pub fn lands_at(&self, path: &str) -> bool {
        match self.path.split_once('*') {
            Some((start, end)) => path.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => self.path == path,
        }
    }
}
