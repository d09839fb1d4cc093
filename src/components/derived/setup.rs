//! Works out the [`Setup`] of a profile from the components' declarations.

use std::rc::Rc;

use super::{gates, needs, volumes};
use crate::components::Name;
use crate::components::model::{Arg, CommandLine, Facts, Part, Setup};
use crate::kubernetes::Program;
use crate::params::Profile;
use crate::resolve::Resolver;

impl<'a> Setup<'a> {
    pub fn new(resolver: &'a Resolver<'a>, profile: &Rc<Profile>) -> Self {
        let facts = Facts::new(resolver, profile);
        let has_node_flags = |name: &Name| name.component().has_node_flags;
        let mut setup = Self {
            facts,
            parts: Vec::with_capacity(Name::ALL.len()),
            users: Vec::new(),
            leaves: Vec::new(),
            trusted: Vec::new(),
            with_node_flags: Name::ALL.iter().copied().filter(has_node_flags).collect(),
            bound_ports: Vec::new(),
        };
        for name in Name::ALL {
            let part = setup.declare(*name);
            let bound = part.ports.iter().filter(|port| port.address.is_some_and(|address| !address.is_loopback()));
            setup.bound_ports.extend(bound.map(|port| (*name, port.clone())));
            setup.parts.push(part);
        }
        // A master's own clients reach the API where it listens.
        let api_address = setup.part(Name::ApiServer).ports.first().and_then(|port| port.address);
        if let Some(address) = api_address {
            setup.facts.machine.api_server = resolver.url(&address.to_string(), setup.facts.given.kubernetes_port);
        }
        setup
    }

    fn declare(&mut self, name: Name) -> Part {
        let component = name.component();
        let runs = (component.when)(&self.facts);
        let flags = component.flags.filter(|_| runs || !component.has_node_flags);
        let mut line = CommandLine::new(&self.facts);
        if let Some(flags) = flags {
            flags(&self.facts, &mut line);
            for (flag, value) in component.default_flags.iter().filter(|_| Facts::hardened(&self.facts)) {
                line.set(flag, value);
            }
        }
        if runs {
            let users = (component.users)(&self.facts).into_iter().map(Arg::Kubeconfig);
            users.for_each(|user| self.provide(&user));
            line.args().for_each(|(_, arg)| self.provide(arg));
        }
        let has_pod = runs && component.files.iter().any(|file| file.is_pod && (file.when)(&self.facts));
        let mut volumes = if has_pod { volumes::for_flags(&self.facts, &line) } else { Vec::new() };
        self.merge_users_flags(name, &mut line);
        let mut part = Part { name, runs, line: None, ports: Vec::new(), volumes: Vec::new(), needs: Vec::new() };
        if runs {
            (component.adapt)(self, &mut line);
            part.ports = (component.ports)(&self.facts, &line);
            part.needs = needs::of(&self.facts, component, &line);
        }
        if has_pod {
            volumes.extend(volumes::for_user(&self.facts, name, &part.needs));
            volumes.iter_mut().for_each(|volume| volume.drop_unverifiable_kind(&self.facts));
        }
        Part { line: Some(line).filter(|_| runs || flags.is_some()), volumes, ..part }
    }

    fn merge_users_flags(&self, name: Name, line: &mut CommandLine) {
        let component = name.component();
        let is_in_view = !component.has_node_flags || (component.when)(&self.facts);
        let Some(program) = component.program.filter(|_| is_in_view) else { return };
        let key = program.key();
        let profile = &self.facts.profile;
        let extra = profile.settings.extra_args.of(key);
        let own_gates = line.text("feature-gates").unwrap_or_default().to_owned();
        line.merge(extra);
        if program != Program::Etcd {
            gates::add(program, &profile.settings, &own_gates, line);
        }
        for flag in extra.keys() {
            line.mark_as_users(flag, profile.place(&["extra_args", key, flag]).or(profile.place(&["extra_args", key])));
        }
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
            Arg::Text(_) | Arg::OfNode(_) | Arg::Reads(_) | Arg::Writes(_) | Arg::WritesFile(_) => {}
        }
    }
}
