//! Which of the cluster's machines a rehearsal has.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::diagnostic::suggest;
use crate::params::{Machine, Params, Role};

pub const MOST_MACHINES: usize = 32;

/// One virtual machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guest {
    pub name: String,
    /// The entry of `nodes` that has its own settings.
    pub entry: Option<String>,
    pub role: Role,
    pub pool: Option<String>,
    pub ips: Vec<IpAddr>,
    pub mac: String,
    /// On this computer's loopback. 0 until it first starts.
    pub ssh_port: u16,
}

pub struct Wish<'a> {
    pub masters: usize,
    /// In each pool, and also of the minions that are in none.
    pub per_pool: usize,
    /// These are there whatever the counts.
    pub nodes: &'a [String],
}

/// The masters come first. Each keeps the name, addresses and MAC address that the parameters give it.
pub fn choose(params: &Params, wish: &Wish) -> Result<Vec<Guest>> {
    let is_counted = |model: &&Machine| {
        model.role == Role::Master
            || model.pool().is_some()
            || params.cloud.number_of_minions > 0
            || params.pool_models.is_empty()
    };
    let candidates: Vec<&Machine> = match params.machines.is_empty() {
        true => params.groups().filter(is_counted).collect(),
        false => params.machines.iter().collect(),
    };
    let names = || candidates.iter().map(|machine| machine.name.as_str());
    if let Some(name) = wish.nodes.iter().find(|name| names().all(|known| known != *name)) {
        bail!("there is no node `{name}`: {}", suggest(name, names()));
    }
    let mut groups = IndexMap::<_, Vec<&Machine>>::new();
    candidates.iter().for_each(|machine| groups.entry((machine.role, machine.pool())).or_default().push(machine));
    groups.sort_by_key(|(role, _), _| *role);

    let mut unused = Unused::new(params, &candidates);
    let mut guests = Vec::new();
    for ((role, _), mut members) in groups {
        let is_named = |machine: &Machine| wish.nodes.contains(&machine.name);
        let api = params.cluster.api_address.as_ref().and_then(|address| address.parse().ok());
        members.sort_by_key(|machine| (!is_named(machine), api.is_none_or(|api| !machine.ips.contains(&api))));
        let asked = if role == Role::Master { wish.masters } else { wish.per_pool };
        let count = asked.max(members.iter().filter(|machine| is_named(machine)).count());
        ensure!(
            guests.len() + count <= MOST_MACHINES,
            "that is over the limit of {MOST_MACHINES} machines; choose fewer with --per-pool 0 and --node NAME"
        );
        guests.extend(members.iter().take(count).map(|machine| unused.guest_for(machine)));
        let model = members.iter().find(|machine| !machine.is_one()).unwrap_or(&members[0]);
        guests.extend((members.len()..count).map(|_| unused.guest_like(model)));
    }
    Ok(guests)
}

/// Hands out names and addresses that no machine of the parameters has.
struct Unused {
    names: HashSet<String>,
    ips: HashSet<IpAddr>,
    /// For each family of the cluster, whether it is IPv6.
    families: Vec<bool>,
    serial: u8,
}

impl Unused {
    fn new(params: &Params, machines: &[&Machine]) -> Self {
        Self {
            names: machines.iter().map(|machine| machine.name.clone()).collect(),
            ips: machines.iter().flat_map(|machine| machine.ips.iter().copied()).collect(),
            families: params.cluster.service_cidr.iter().map(|range| range.addr().is_ipv6()).collect(),
            serial: 0,
        }
    }

    fn guest_for(&mut self, machine: &Machine) -> Guest {
        self.guest(machine, machine.name.clone(), machine.ips.clone(), machine.mac.clone())
    }

    /// One more than the parameters list. It shares the own settings only of a config that is for any number of machines.
    fn guest_like(&mut self, model: &Machine) -> Guest {
        let stem = model.pool().map_or_else(|| model.role.to_string(), str::to_owned);
        let name = (1..).map(|number| format!("{stem}-{number}")).find(|name| !self.names.contains(name));
        let guest = self.guest(model, name.unwrap_or(stem), Vec::new(), None);
        self.names.insert(guest.name.clone());
        Guest { entry: guest.entry.filter(|_| !model.is_one()), ..guest }
    }

    fn guest(&mut self, machine: &Machine, name: String, ips: Vec<IpAddr>, mac: Option<String>) -> Guest {
        self.serial += 1;
        let ips =
            if ips.is_empty() { self.families.clone().into_iter().filter_map(|it| self.ip(it)).collect() } else { ips };
        Guest {
            name,
            entry: machine.is_listed().then(|| machine.name.clone()),
            role: machine.role,
            pool: machine.pool().map(str::to_owned),
            ips,
            mac: mac.unwrap_or_else(|| format!("52:54:00:6b:01:{:02x}", self.serial)),
            ssh_port: 0,
        }
    }

    /// From the ranges for documentation, which hide no real host.
    fn ip(&mut self, is_ipv6: bool) -> Option<IpAddr> {
        let nth = |number: u8| match is_ipv6 {
            true => IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, number.into())),
            false => IpAddr::V4(Ipv4Addr::new(192, 0, 2, number)),
        };
        (10..u8::MAX).map(nth).find(|ip| self.ips.insert(*ip))
    }
}
