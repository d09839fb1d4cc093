//! What the titles of a table's columns mean.

use crate::params::ROOT;
use crate::params::shape::{Kind, Shape};

#[derive(Clone, PartialEq)]
pub enum Column {
    Name,
    Role,
    Pool,
    Address,
    Subnet,
    Arch,
    /// `key=value` items of this map.
    Pairs(&'static str),
    List(&'static [&'static str]),
    /// The path of one of a node's parameters.
    Setting(Vec<String>),
    Unknown,
}

/// Without case, blanks and punctuation.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn role(text: &str) -> Option<&'static str> {
    match letters(text).as_str() {
        "master" | "masters" | "controlplane" | "controlplanemaster" | "cp" | "controller" => Some("master"),
        // kubectl shows a worker's role so.
        _ if text == "<none>" => Some("minion"),
        "minion" | "minions" | "worker" | "workers" | "node" | "agent" => Some("minion"),
        _ => None,
    }
}

pub fn of_title(title: &str) -> Column {
    let setting = |keys: &[&str]| Column::Setting(keys.iter().map(|key| (*key).to_owned()).collect());
    match letters(title).as_str() {
        "name" | "hostname" | "host" | "node" | "nodename" | "machine" | "machinename" | "server" | "servername" => {
            Column::Name
        }
        "role" | "roles" | "noderole" => Column::Role,
        "pool" | "nodepool" => Column::Pool,
        "ip" | "ips" | "ipaddress" | "ipaddr" | "address" | "internalip" | "nodeip" => Column::Address,
        "ipv4" | "ipv4address" | "ipv6" | "ipv6address" => Column::Address,
        "mac" | "macaddress" | "macaddr" | "hwaddr" => setting(&["mac"]),
        "subnet" | "netmask" | "subnetmask" | "mask" | "prefix" | "cidr" => Column::Subnet,
        "gateway" | "defaultgateway" | "gw" => Column::List(&["network", "gateway"]),
        "dns" | "dnsservers" | "nameserver" | "nameservers" => Column::List(&["network", "dns"]),
        "interface" => setting(&["network", "interface"]),
        "mtu" => setting(&["network", "mtu"]),
        "arch" | "architecture" => Column::Arch,
        "installdisk" => setting(&["install_disk"]),
        "labels" | "label" => Column::Pairs("labels"),
        "taints" | "taint" => Column::List(&["taints"]),
        _ => {
            let node = ROOT.inner("nodes").and_then(|nodes| nodes.inner(""));
            // A label's key keeps its case, unless the whole title has lost it.
            let path = |node| path_in(node, title).or_else(|| path_in(node, &title.to_lowercase().replace(' ', "_")));
            node.and_then(path).map_or(Column::Unknown, Column::Setting)
        }
    }
}

/// The keys of a dotted title, if it names a single value or a list. The key of a map may have dots itself.
fn path_in(shape: &Shape, title: &str) -> Option<Vec<String>> {
    let is_single =
        |shape: &Shape| matches!(shape.kind, Kind::Text(_) | Kind::Choice(_) | Kind::Bool | Kind::Integer(_));
    match (&shape.kind, title.split_once('.')) {
        (Kind::Map(_, value), _) if is_single(value) => Some(vec![title.to_owned()]),
        (Kind::Record(_) | Kind::Map(..), Some((first, rest))) => {
            Some([vec![first.to_owned()], path_in(shape.inner(first)?, rest)?].concat())
        }
        (Kind::Record(_), None) => {
            let field = shape.inner(title)?;
            let is_list = matches!(&field.kind, Kind::List(item) if is_single(item));
            (is_single(field) || is_list).then(|| vec![title.to_owned()])
        }
        _ => None,
    }
}
