//! Whether each program can listen where it is told to.

use super::shared_rules::{LISTEN_ADDRESS, PORT_CLASH};
use crate::components::Name;
use crate::components::model::{Port, Setup};
use crate::diagnostic::Diagnostic;
use crate::params::Machine;

fn listeners<'s>(setup: &'s Setup) -> impl Iterator<Item = (Name, &'s Port)> {
    setup.running().flat_map(|part| part.ports.iter().map(|port| (part.name, port)))
}

fn program(name: Name) -> &'static str {
    match name.component().program {
        Some(program) => program.name(),
        None if name == Name::Host => "sshd",
        None => name.key(),
    }
}

pub fn clashes(setup: &Setup) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    // kubekiln's own ports do not clash.
    for (name, moved) in listeners(setup).filter(|(_, port)| port.place.is_some()) {
        let others = listeners(setup).filter(|(_, other)| !std::ptr::eq(*other, moved) && moved.overlaps(other));
        // Of two that the user has moved, one finding is enough.
        let is_told_here = |(other_name, other): &(Name, &Port)| {
            other.place.is_none() || (*other_name, std::ptr::from_ref(*other)) < (name, std::ptr::from_ref(moved))
        };
        for (other_name, other) in others.filter(is_told_here) {
            let message = if name == other_name {
                format!("{} is told to listen on port {} twice", program(name), moved.number)
            } else {
                format!("{} and {} both listen on port {}", program(name), program(other_name), moved.number)
            };
            // kube-proxy runs on without its port, and a site may have moved sshd.
            let may_work = [name, other_name].iter().any(|name| [Name::Proxy, Name::Host].contains(name));
            let finding = if may_work { Diagnostic::warning(message) } else { Diagnostic::error(message) };
            let finding = finding.rule(PORT_CLASH).at(moved.place.as_ref()).also(other.place.as_ref(), "the other");
            found.push(finding.help("choose a port that is free; they share the node's network"));
        }
    }
    found
}

/// An address that is set for several machines, and that belongs to one of them.
pub fn foreign_addresses(setup: &Setup, machine: &Machine) -> Vec<Diagnostic> {
    let finding = |(name, port): &(Name, Port)| {
        let address = port.address.filter(|address| !machine.ips.contains(address))?;
        let owner = setup.facts.params.machines.iter().find(|other| other.ips.contains(&address))?;
        let message = format!("{} cannot listen on {address} on any node but {}", program(*name), owner.name);
        let help = format!("set it under `nodes.{}`, or use 0.0.0.0", owner.name);
        Some(Diagnostic::error(message).rule(LISTEN_ADDRESS).at(port.place.as_ref()).help(help))
    };
    setup.bound_ports.iter().filter_map(finding).collect()
}
