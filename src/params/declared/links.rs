//! `networks`, and the routes of any link.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::params::rules::*;
use crate::params::shape::*;

/// What a link has unless it is told otherwise.
pub const USUAL_MTU: u32 = 1500;

parameters! {
    pub struct Bond {
        /// Its members.
        interfaces: Vec<String> = list(text(&INTERFACE)),
        /// How they share traffic.
        mode: String = choice(&["802.3ad", "active-backup", "balance-rr", "balance-xor", "balance-tlb", "balance-alb", "broadcast"]).default("802.3ad"),
        /// What decides the member that a packet leaves by. Unset, it is `layer2`.
        hash_policy: Option<String> = choice(&["layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4"]),
        /// How often the switch is asked for LACP's packets. Unset, it is `slow`.
        lacp_rate: Option<String> = choice(&["slow", "fast"]),
    }

    pub struct ExtraNetwork {
        /// The interface. A `vlan` with no `interface`, `mac` or `bond` goes on the interface or bond of `network`.
        interface: Option<String> = text(&INTERFACE),
        /// The MAC address that the interface is known by, or that the bond is given.
        mac: Option<String> = text(&MAC),
        /// The link's static address, or one of each family.
        address: Vec<IpNet> = list(text(&LINK_ADDRESS)),
        /// Take an IPv4 address from DHCP, but no routes, name servers or host name.
        dhcp: Option<bool> = boolean().derived("`true` with no `address`"),
        /// The largest packet.
        mtu: Option<u32> = integer(1280..=65535),
        /// Joins several interfaces in a bond, which has this network's name.
        bond: Option<Bond> = record(Bond::fields()).optional(),
        /// Puts the addresses on this tagged VLAN of the interface or bond.
        vlan: Option<u16> = integer(1..=4094),
        /// The ranges that are reached over this link.
        routes: Vec<Route> = list(record(Route::fields())),
    }

    pub struct Route {
        /// The range.
        to: IpNet = text(&CIDR).required(),
        /// The router. Unset, the range is on the link itself.
        via: Option<IpAddr> = text(&IP),
        /// Among routes to one range, the lowest wins.
        metric: Option<u32> = integer(1..=u32::MAX.into()),
    }
}

impl ExtraNetwork {
    pub fn uses_dhcp(&self) -> bool {
        self.dhcp.unwrap_or(self.address.is_empty())
    }

    /// Whether it names no link of its own, and so shares that of `network`.
    pub fn shares_main_link(&self) -> bool {
        self.interface.is_none() && self.mac.is_none() && self.bond.is_none()
    }
}
