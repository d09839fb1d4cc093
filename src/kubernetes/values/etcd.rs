//! Forms that only etcd's flags have.

use super::advice::advise;
use crate::go::{self, Parsed, Url};

fn is_socket(url: &Url) -> bool {
    ["unix", "unixs"].contains(&url.scheme.as_str())
}

pub fn urls(value: &str) -> Parsed<Vec<Url<'_>>> {
    let parse = |item| {
        let url = go::url(str::trim(item)).ok()?;
        let is_web = ["http", "https"].contains(&url.scheme.as_str());
        (is_socket(&url) || is_web && go::host_port(url.host).is_ok() && url.path.is_empty()).then_some(url)
    };
    let advice = "write each URL with a scheme and a port, and no path, such as `https://10.0.0.10:2379`";
    value.split(',').map(parse).collect::<Option<_>>().ok_or_else(|| advice.to_owned())
}

/// The host and the port of each URL that is not a socket's.
pub fn endpoints(value: &str) -> Parsed<Vec<(&str, &str)>> {
    urls(value)?.iter().filter(|url| !is_socket(url)).map(|url| go::host_port(url.host)).collect()
}

pub fn listen_urls(value: &str) -> Parsed<()> {
    endpoints(value)?.into_iter().try_for_each(|(host, port)| {
        advise(
            host == "localhost" || go::ip(host).is_ok(),
            "etcd listens on an IP address or `localhost`, not a name",
        )?;
        advise(port.is_empty() || go::port(port).is_ok(), "write a port up to 65535")
    })
}

pub fn advertised_urls(value: &str) -> Parsed<()> {
    advise(endpoints(value)?.iter().all(|(host, _)| !host.is_empty()), "write the host at which others reach etcd")
}

/// The name and the URL of each entry in `--initial-cluster`.
pub fn members(value: &str) -> Parsed<Vec<(&str, &str)>> {
    let member = |item| {
        let (name, url) =
            str::split_once(item, '=').ok_or("write `name=URL` for each member, with commas between them")?;
        urls(url).map(|_| (name, url.trim()))
    };
    value.split(',').filter(|item| !item.is_empty()).map(member).collect()
}

pub fn retention(value: &str) -> Parsed<()> {
    if go::decimal(value).is_ok_and(|count| count >= 0) { Ok(()) } else { go::duration(value).map(drop) }
}

pub fn token_provider(value: &str) -> Parsed<()> {
    let mut parts = value.split(',');
    let is_sound = match parts.next() {
        Some("simple") => true,
        Some("jwt") => value.contains("sign-method="),
        _ => false,
    };
    let advice = "write `simple`, or `jwt,sign-method=RS256,priv-key=PATH`";
    advise(is_sound && parts.all(|option| option.split('=').count() == 2), advice)
}
