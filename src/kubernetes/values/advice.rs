//! What the checks of several programs share.

use std::net::IpAddr;

use crate::go::Parsed;

/// The advice, unless the value `is_sound`.
pub fn advise(is_sound: bool, advice: &str) -> Parsed<()> {
    if is_sound { Ok(()) } else { Err(advice.to_owned()) }
}

/// One address or range, or one of each family.
pub fn dual_stack(addresses: impl Iterator<Item = Parsed<IpAddr>>) -> Parsed<()> {
    let is_sound = match addresses.collect::<Parsed<Vec<_>>>()?.as_slice() {
        [_] => true,
        [first, second] => first.is_ipv4() != second.is_ipv4(),
        _ => false,
    };
    advise(is_sound, "write one, or one for IPv4 and one for IPv6")
}
