//! What a component listens on. Liveness probes and the security groups of a Heat stack follow from it.

use std::net::IpAddr;

use serde::Serialize;

use super::CommandLine;
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Tcp,
    Udp,
}

/// The machines of the cluster that connect to a port.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peers {
    Masters,
    /// With the reason, which becomes a comment in the security group.
    Nodes(&'static str),
}

/// How the kubelet tells that a pod is alive.
#[derive(Clone, Copy)]
pub enum Health {
    /// The port takes connections. This is for a server that answers nobody without credentials.
    Connect,
    Http(&'static str),
    Https(&'static str),
}

#[derive(Clone)]
pub struct Port {
    pub protocol: Protocol,
    pub number: u16,
    /// `None` for all of the machine's addresses, and for the node's own.
    pub address: Option<IpAddr>,
    /// Where the user has moved it.
    pub place: Option<Span>,
    pub open_to: Vec<Peers>,
    pub health: Option<Health>,
}

impl Port {
    pub fn tcp(number: u16) -> Self {
        Self { protocol: Protocol::Tcp, number, address: None, place: None, open_to: Vec::new(), health: None }
    }

    pub fn udp(number: u16) -> Self {
        Self { protocol: Protocol::Udp, ..Self::tcp(number) }
    }

    /// The port that `flag` gives, else `default`. Zero, which turns a port off, gives `None`.
    pub fn of_flag(line: &CommandLine, flag: &str, default: u16) -> Option<Self> {
        let number = line.text(flag).and_then(|text| text.parse().ok()).unwrap_or(default);
        (number > 0).then(|| Self::tcp(number).moved_at(line.place(flag)))
    }

    /// `host` is an address or `localhost`. Any other stands for all addresses.
    pub fn on(self, host: Option<&str>) -> Self {
        let host = host.map(|host| if host == "localhost" { crate::layout::LOOPBACK } else { host });
        let address = host.and_then(|host| host.trim_matches(['[', ']']).parse().ok());
        Self { address: address.filter(|address: &IpAddr| !address.is_unspecified()), ..self }
    }

    /// The first place that is given counts.
    pub fn moved_at(self, place: Option<&Span>) -> Self {
        Self { place: self.place.or(place.cloned()), ..self }
    }

    /// On the address that `flag` gives.
    pub fn on_flag(self, line: &CommandLine, flag: &str) -> Self {
        self.on(line.text(flag)).moved_at(line.place(flag))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        (self.protocol, self.number) == (other.protocol, other.number)
            && self.address.zip(other.address).is_none_or(|(ours, theirs)| ours == theirs)
    }

    pub fn open_to(mut self, peers: Peers) -> Self {
        self.open_to.push(peers);
        self
    }

    pub fn health(self, health: Health) -> Self {
        Self { health: Some(health), ..self }
    }
}
