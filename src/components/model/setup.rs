//! The components as the machines of one profile have them.

use super::{Ca, CommandLine, Facts, Leaf, Need, Port, Volume};
use crate::components::Name;

pub struct Setup<'a> {
    pub facts: Facts<'a>,
    /// In the order of [`Name::ALL`].
    pub parts: Vec<Part>,
    /// Who gets a kubeconfig.
    pub users: Vec<Leaf>,
    /// These are made even where the user's flags name others, so that taking such a flag away changes only its pod.
    pub leaves: Vec<Leaf>,
    pub trusted: Vec<Ca>,
    /// The components whose flags differ from node to node. These two lists spare each node a search of all parts.
    pub with_node_flags: Vec<Name>,
    /// The ports that are bound to one address, other than loopback.
    pub bound_ports: Vec<(Name, Port)>,
}

pub struct Part {
    pub name: Name,
    pub runs: bool,
    /// With the user's flags merged in. Templates see it also where the component does not run.
    pub line: Option<CommandLine>,
    pub ports: Vec<Port>,
    /// What its pod must mount.
    pub volumes: Vec<Volume>,
    /// The paths that the user's settings send it to.
    pub needs: Vec<Need>,
}

impl Setup<'_> {
    pub fn part(&self, name: Name) -> &Part {
        &self.parts[name as usize]
    }

    pub fn running(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.runs)
    }
}
