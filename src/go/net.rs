//! Addresses, ports and URLs.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;

use super::{Parsed, decimal};

/// `net.ParseIP` from Go 1.17, which pflag's address flags use.
pub fn strict_ip(text: &str) -> Parsed<IpAddr> {
    text.parse().map_err(|_| "write one IP address, with no name, port or prefix length".to_owned())
}

/// Kubernetes's `ParseIPSloppy`, which also takes leading zeros, as earlier Go did.
pub fn ip(text: &str) -> Parsed<IpAddr> {
    let padded = || {
        let octets: [u8; 4] = text.split('.').map(digits).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(IpAddr::V4(Ipv4Addr::from(octets)))
    };
    strict_ip(text).or_else(|advice| padded().ok_or(advice))
}

/// `ParseCIDRSloppy`. The address may have bits beyond the prefix.
pub fn cidr(text: &str) -> Parsed<IpNet> {
    let parse = || {
        let (address, length) = text.split_once('/')?;
        IpNet::new(ip(address).ok()?, digits(length)?).ok()
    };
    parse().ok_or_else(|| "write an address and a prefix length, such as `10.0.0.0/16`".to_owned())
}

fn digits(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// `net.SplitHostPort`. Either part may be empty, and neither is looked into.
pub fn host_port(text: &str) -> Parsed<(&str, &str)> {
    let split = || {
        let (host, port) = text.rsplit_once(':')?;
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let host = bracketed.or(Some(host).filter(|host| !host.contains(':')))?;
        (!host.contains(['[', ']']) && !port.contains(['[', ']'])).then_some((host, port))
    };
    split().ok_or_else(|| "write a host and a port, such as `127.0.0.1:8080` or `[::1]:8080`".to_owned())
}

/// A port's number, which may be 0.
pub fn port(text: &str) -> Parsed<u16> {
    text.parse().map_err(|_| "write a port from 0 to 65535".to_owned())
}

/// Kubernetes's `PortRange`: `8080`, `30000-32767`, or `30000+2767`. Empty text is `None`.
pub fn port_range(text: &str) -> Parsed<Option<RangeInclusive<u16>>> {
    let text = text.trim();
    let parse = || {
        let (first, last) = match (text.split_once('-'), text.split_once('+')) {
            (None, None) => (port(text).ok()?, port(text).ok()?),
            (Some((first, last)), None) => (port(first).ok()?, port(last).ok()?),
            (None, Some((first, more))) => {
                let first = port(first).ok()?;
                (first, first.checked_add(decimal(more).ok()?.try_into().ok()?)?)
            }
            _ => return None,
        };
        (first <= last).then_some(first..=last)
    };
    match parse() {
        None if !text.is_empty() => Err("write the first and the last port, such as `30000-32767`".to_owned()),
        range => Ok(range),
    }
}

/// The parts of a URL. Those that it lacks are empty.
#[derive(Debug, Default, PartialEq)]
pub struct Url<'a> {
    /// In lower case.
    pub scheme: String,
    pub has_user: bool,
    /// With its port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

/// `url.Parse`, which takes far more than a browser does: a bare word is a path.
pub fn url(text: &str) -> Parsed<Url<'_>> {
    split_url(text).ok_or_else(|| "write a URL, such as `https://host.example:443`".to_owned())
}

fn split_url(text: &str) -> Option<Url<'_>> {
    let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
    if rest.contains(|character: char| character.is_ascii_control()) {
        return None;
    }
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.chars().all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character))
    };
    let (scheme, rest) = rest.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", rest));
    let mut url = Url { scheme: scheme.to_ascii_lowercase(), path: rest, query, fragment, ..Url::default() };
    if let Some(rest) = rest.strip_prefix("//") {
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        url.path = path;
        url.has_user = authority.contains('@');
        url.host = authority.rsplit('@').next().filter(|host| is_host(host))?;
    } else if !scheme.is_empty() && !rest.starts_with('/') {
        // What follows the scheme is opaque, as in `localhost:2379`.
        url.path = "";
    } else if rest.split('/').next()?.contains(':') {
        return None;
    }
    let is_escape = |after: &str| after.as_bytes().get(..2).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
    [url.path, fragment].iter().all(|part| part.split('%').skip(1).all(is_escape)).then_some(url)
}

fn is_host(host: &str) -> bool {
    let port = match host.strip_prefix('[') {
        Some(rest) => {
            rest.rsplit_once(']').and_then(|(_, after)| after.strip_prefix(':').or(after.is_empty().then_some("")))
        }
        None => Some(host.rsplit_once(':').map_or("", |(_, port)| port)),
    };
    port.is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit()))
        && !host.contains([' ', '\\', '^', '`', '{', '|', '}'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubernetes_takes_leading_zeros_and_pflag_does_not() {
        assert_eq!(ip("010.0.0.1"), strict_ip("10.0.0.1"));
        assert!(strict_ip("010.0.0.1").is_err() && ip("10.0.0.256").is_err() && ip("10.0.0").is_err());
        assert!(cidr("10.0.0.1/8").is_ok() && cidr("fd00::/64").is_ok());
        assert!(cidr("10.0.0.0").is_err() && cidr("10.0.0.0/33").is_err() && cidr("10.0.0.0/+8").is_err());
    }

    #[test]
    fn ports_and_their_ranges() {
        assert_eq!(host_port("[::1]:80"), Ok(("::1", "80")));
        assert_eq!(host_port(":"), Ok(("", "")));
        assert!(host_port("::1").is_err() && host_port("host").is_err());
        assert_eq!(port_range("30000+10"), Ok(Some(30000..=30010)));
        assert_eq!(port_range(" "), Ok(None));
        for text in ["30000:32767", "2-1", "1-65536", "65535+1", "1-2+3", "-1"] {
            assert!(port_range(text).is_err(), "{text}");
        }
    }

    #[test]
    fn urls_are_split_as_go_splits_them() {
        let whole = url("HTTPS://me@[::1]:443/a?b#c").unwrap();
        assert_eq!((whole.scheme.as_str(), whole.host, whole.path, whole.query), ("https", "[::1]:443", "/a", "b"));
        assert_eq!(url("localhost:2379").unwrap().scheme, "localhost");
        assert_eq!(url("word").unwrap().path, "word");
        for text in ["127.0.0.1:2379", "://a", "http://a:b", "http://a b", "http://a/%zz", "http://[::1"] {
            assert!(url(text).is_err(), "{text}");
        }
    }
}
