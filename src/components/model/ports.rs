//! What a component listens on. Liveness probes and the security groups of a Heat stack follow from it.

use std::net::IpAddr;

use serde::Serialize;

use super::CommandLine;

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

/// How the kubelet tells that a static pod is alive.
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
    /// The flag that moves it.
    pub flag: Option<&'static str>,
    pub open_to: Vec<Peers>,
    pub health: Option<Health>,
}

impl Port {
    pub fn tcp(number: u16) -> Self {
        Self { protocol: Protocol::Tcp, number, address: None, flag: None, open_to: Vec::new(), health: None }
    }

    pub fn udp(number: u16) -> Self {
        Self { protocol: Protocol::Udp, ..Self::tcp(number) }
    }

    /// The port that `flag` gives, else `default`. Zero, which turns a port off, gives `None`.
    pub fn of_flag(line: &CommandLine, flag: &'static str, default: u16) -> Option<Self> {
        let number = line.text(flag).and_then(|text| text.parse().ok()).unwrap_or(default);
        (number > 0).then(|| Self { flag: Some(flag), ..Self::tcp(number) })
    }

    /// `host` is an address or `localhost`. Any other stands for all addresses.
    pub fn on(self, host: Option<&str>) -> Self {
        let host = host.map(|host| if host == "localhost" { crate::layout::LOOPBACK } else { host });
        let address = host.and_then(|host| host.trim_matches(['[', ']']).parse().ok());
        Self { address: address.filter(|address: &IpAddr| !address.is_unspecified()), ..self }
    }

    pub fn open_to(mut self, peers: Peers) -> Self {
        self.open_to.push(peers);
        self
    }

    pub fn health(self, health: Health) -> Self {
        Self { health: Some(health), ..self }
    }
}
