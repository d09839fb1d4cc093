//! The link between the machines, and the API's address on it.
//!
//! The nodes keep their real addresses, since files and add-ons may name them. The link has a route to each and no subnet,
//! so a registry or proxy beside the real nodes is still reached, through the machines' other card.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::scope::{Editor, Reason};
use crate::params::{Params, Role};
use crate::rehearsal::roster::Guest;

/// `kept` are those of `all` that the parameters still have. The routes do not change when one goes.
pub fn layer(real: &Params, kept: &[&Guest], all: &[Guest], editor: &mut Editor) -> Value {
    let addresses = || all.iter().flat_map(|guest| guest.ips.iter().copied());
    let given: Option<IpAddr> = real.cluster.api_address.as_ref().and_then(|address| address.parse().ok());
    let first_master = kept.iter().find(|guest| guest.role == Role::Master);
    let api = given.or_else(|| first_master?.ips.first().copied());
    let of_balancer = api.filter(|api| addresses().all(|address| address != *api));
    if given.is_none() {
        editor.top().remove(Reason::Hardware, &["api_address"]);
        editor.top().remove(Reason::Hardware, &["api_vip"]);
    }

    let mut layer = json!({"api_address": api, "nodes": {}});
    for guest in kept {
        let has_family = |other: &IpAddr| guest.ips.iter().any(|own| own.is_ipv6() == other.is_ipv6());
        let others = addresses().chain(of_balancer).filter(|other| has_family(other) && !guest.ips.contains(other));
        let network = json!({
            "subnet": Vec::from_iter(guest.ips.iter().copied().map(IpNet::from)),
            "routes": Vec::from_iter(others.map(|other| json!({"to": IpNet::from(other)}))),
        });
        let node = &mut layer["nodes"][&guest.name];
        *node = json!({"ip": guest.ips, "mac": guest.mac, "network": network});
        if guest.entry.is_none() {
            (node["role"], node["pool"]) = (json!(guest.role), json!(guest.pool));
        }
    }
    if let Some((address, master)) = of_balancer.filter(|_| !real.cluster.api_vip).zip(first_master) {
        editor.changes.note(Reason::Hardware, format!("the load balancer at {address}"));
        let unit = json!({"enabled": true, "content": holder(address)});
        layer["nodes"][&master.name]["units"] = json!({"kubekiln-try-api.service": unit});
    }
    layer
}

/// A unit that has a master answer at the load balancer's address.
fn holder(address: IpAddr) -> String {
    // Linux answers ARP for an address on any of its links. For IPv6 it has to be told.
    let announcement = match address {
        IpAddr::V4(_) => String::new(),
        IpAddr::V6(_) => format!(
            "ExecStart=/bin/sh -c 'for link in $$(ls /sys/class/net); do \
             echo 1 >/proc/sys/net/ipv6/conf/$$link/proxy_ndp; ip neighbour replace proxy {address} dev $$link; done; true'\n"
        ),
    };
    format!(
        "[Unit]\nDescription=Stand in for the API's load balancer\nBefore=kubelet.service\n\n\
         [Service]\nType=oneshot\nRemainAfterExit=true\n\
         ExecStart=/usr/bin/env ip address replace {} dev lo\n{announcement}\n\
         [Install]\nWantedBy=multi-user.target\n",
        IpNet::from(address)
    )
}
