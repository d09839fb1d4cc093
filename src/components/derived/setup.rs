//! The components as the machines of one profile have them.

use std::rc::Rc;

use super::volumes::{self, Volume};
use crate::components::Name;
use crate::components::model::{Arg, Ca, CommandLine, Facts, Leaf, Port};
use crate::kubernetes::Program;
use crate::params::Profile;
use crate::resolve::Resolver;

pub struct Setup<'a> {
    pub facts: Facts<'a>,
    /// In the order of [`Name::ALL`].
    pub parts: Vec<Part>,
    /// Who gets a kubeconfig.
    pub users: Vec<Leaf>,
    /// These are made even where the user's flags name others, so that taking such a flag away changes only its pod.
    pub leaves: Vec<Leaf>,
    pub trusted: Vec<Ca>,
}

pub struct Part {
    pub name: Name,
    pub runs: bool,
    /// With the user's flags merged in. Templates see it also where the component does not run.
    pub line: Option<CommandLine>,
    pub ports: Vec<Port>,
    /// What its pod must mount.
    pub volumes: Vec<Volume>,
}

impl<'a> Setup<'a> {
    pub fn new(resolver: &'a Resolver<'a>, profile: &Rc<Profile>) -> Self {
        let facts = Facts::new(resolver, profile);
        let mut setup = Self { facts, parts: Vec::new(), users: Vec::new(), leaves: Vec::new(), trusted: Vec::new() };
        setup.parts = Name::ALL.iter().map(|name| setup.declare(*name)).collect();
        setup
    }

    fn declare(&mut self, name: Name) -> Part {
        let component = name.component();
        let runs = (component.when)(&self.facts);
        let flags = component.flags.filter(|_| runs || !component.has_node_flags);
        let mut line = CommandLine::new(&self.facts);
        if let Some(flags) = flags {
            flags(&self.facts, &mut line);
        }
        if runs {
            let users = (component.users)(&self.facts).into_iter().map(Arg::Kubeconfig);
            users.for_each(|user| self.provide(&user));
            line.args().for_each(|(_, arg)| self.provide(arg));
        }
        let has_pod = runs && component.files.iter().any(|file| file.is_pod && (file.when)(&self.facts));
        let volumes = if has_pod { volumes::for_flags(&self.facts, &line) } else { Vec::new() };
        if let Some(extra_args) = component.extra_args {
            let settings = &self.facts.profile.settings;
            let own_gates = line.text("feature-gates").unwrap_or_default().to_owned();
            line.merge(extra_args(&settings.extra_args));
            if let Some(program) = Program::KUBERNETES.into_iter().find(|program| program.key() == name.key()) {
                super::gates::add(program, settings, &own_gates, &mut line);
            }
        }
        let ports = if runs { (component.ports)(&self.facts, &line) } else { Vec::new() };
        Part { name, runs, line: flags.map(|_| line), ports, volumes }
    }

    fn provide(&mut self, arg: &Arg) {
        fn add<T: PartialEq + Copy>(all: &mut Vec<T>, one: &T) {
            if !all.contains(one) {
                all.push(*one);
            }
        }
        match arg {
            Arg::Kubeconfig(leaf) => {
                add(&mut self.users, leaf);
                add(&mut self.leaves, leaf);
            }
            Arg::Certificate(leaf) | Arg::Key(leaf) => add(&mut self.leaves, leaf),
            Arg::Trusts(ca) => add(&mut self.trusted, ca),
            Arg::Text(_) | Arg::OfNode(_) | Arg::Reads(_) | Arg::Writes(_) => {}
        }
    }

    pub fn part(&self, name: Name) -> &Part {
        &self.parts[name as usize]
    }

    pub fn running(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.runs)
    }
}
