//! Whether a value can be read as its flag's type.

use super::{etcd, kubelet};
use crate::go::{self, Parsed};
use crate::kubernetes::flags::Type;
use crate::kubernetes::{Program, gates};

/// From here on, `--v` takes no sign.
const FIRST_WITH_UNSIGNED_LEVELS: u32 = 29;

pub fn parse(program: Program, minor: u32, flag: &str, kind: Type, value: &str) -> Parsed<()> {
    match kind {
        Type::Switch => go::switch(value).map(drop),
        Type::Integer(bits) => go::integer(value, bits).map(drop),
        Type::Unsigned(bits) => go::unsigned(value, bits).map(drop),
        Type::Float(bits) => go::float(value, bits).map(drop),
        Type::Duration => go::duration(value).map(drop),
        Type::Quantity => go::quantity(value).map(drop),
        Type::List => go::csv(value).map(drop),
        Type::Named("level") => level(minor, value),
        Type::Named("pairs") => go::pairs(value).map(drop),
        Type::Named("cert-key") => certificate_and_key(value),
        Type::Text | Type::Repeated => Ok(()),
        Type::Named(_) if value.is_empty() => Ok(()),
        Type::Named("ip") => go::ip(value.trim()).map(drop),
        Type::Named("ipport") => address_and_port(value).map(drop),
        Type::Named("cidr") => go::cidr(value.trim()).map(drop),
        Type::Named("port-range") => go::port_range(value).map(drop),
        Type::Named("gates") => gates::parse(program, minor, value).map(drop),
        Type::Named("map") => map(flag, value),
        Type::Named("vmodule") => levels_by_file(value),
        Type::Named("taints") => kubelet::taints(value),
        Type::Named("reserved-memory") => kubelet::reserved_memory(value),
        Type::Named("urls") if flag == "cors" && value == "*" => Ok(()),
        Type::Named("urls") => etcd::urls(value).map(drop),
        Type::Named(_) => Ok(()),
    }
}

fn level(minor: u32, value: &str) -> Parsed<()> {
    let is_signed = value.starts_with(['-', '+']) && minor >= FIRST_WITH_UNSIGNED_LEVELS;
    let level = value.parse::<i32>().ok().filter(|_| !is_signed);
    level.map(drop).ok_or_else(|| "write a level as a number, from 0 for the least to about 10".to_owned())
}

fn levels_by_file(value: &str) -> Parsed<()> {
    let is_sound = |item: &str| {
        item.split_once('=').is_some_and(|(pattern, level)| !pattern.is_empty() && level.parse::<u32>().is_ok())
    };
    let are_sound = value.split(',').filter(|item| !item.is_empty()).all(is_sound);
    are_sound.then_some(()).ok_or_else(|| "write `pattern=level`, with commas between them".to_owned())
}

fn map(flag: &str, value: &str) -> Parsed<()> {
    match flag {
        "eviction-hard" | "eviction-soft" => go::thresholds(value).map(drop),
        // Here a name can stand alone.
        "runtime-config" | "node-labels" => Ok(()),
        // Here commas belong to the value.
        "oidc-required-claim" if value.contains('=') => Ok(()),
        _ => go::map(value).map(drop),
    }
}

/// An address, and the port after it if there is one.
pub fn address_and_port(value: &str) -> Parsed<Option<u16>> {
    if go::ip(value).is_ok() {
        return Ok(None);
    }
    let port = go::host_port(value).and_then(|(host, port)| go::ip(host).and(go::port(port)));
    port.map(Some).map_err(|_| "write an IP address with or without a port, such as `0.0.0.0:10249`".to_owned())
}

fn certificate_and_key(value: &str) -> Parsed<()> {
    let (files, names) = value.split_once(':').unwrap_or((value, "any"));
    let is_sound = files.split(',').count() == 2 && !names.trim().is_empty();
    let advice = "write `CERTIFICATE,KEY` or `CERTIFICATE,KEY:NAME,NAME`; a list gives several of them";
    is_sound.then_some(()).ok_or_else(|| advice.to_owned())
}
