//! The forms that `limits.tsv` names.

use super::advice::{advise, dual_stack};
use super::{api_server, etcd, kubelet, types};
use crate::diagnostic::suggest;
use crate::go::{self, Parsed};
use crate::kubernetes::Release;
use crate::kubernetes::flags::Type;

pub fn check(form: &str, detail: &str, release: Release, kind: Type, value: &str) -> Parsed<()> {
    let items = || value.split(',');
    match form {
        "choice" => choice(detail, value),
        "range" => range(detail, kind, value),
        "zero-or-range" if number(kind, value) == Some(0.0) => Ok(()),
        "zero-or-range" => range(detail, kind, value).map_err(|advice| format!("{advice}, or 0")),
        "positive" => advise(number(kind, value).is_none_or(|number| number > 0.0), "write a value above zero"),
        "filled" => advise(!value.trim().is_empty(), "leave no value or item empty"),
        "off" => advise(is_off(kind, value), "remove the flag: with it the program does one thing and then ends"),
        "version" => version(release, value),
        "allowed-path" => advise(!value.strip_suffix('*').unwrap_or(value).contains('*'), "a `*` can only end a path"),
        "metric-labels" => metric_labels(value),
        "cidr" => go::cidr(value).map(drop),
        "cipher" => go::tls_cipher(value).map(drop),
        "origin" => api_server::origin(value),
        "transport-security" => api_server::transport_security(value),
        "cache-size" => api_server::cache_size(value),
        "etcd-override" => api_server::etcd_override(value),
        "issuer" => advise(!value.contains(':') || go::url(value).is_ok(), "write a URL, or a name with no colon"),
        "emulated-version" => emulated_version(release, value),
        _ if value.is_empty() => Ok(()),
        "name" => advise(!value.trim().is_empty(), "write a name, or remove the flag"),
        "previous-minor" => {
            let previous = format!("1.{}", release.minor.saturating_sub(1));
            advise(value == previous, &format!("write `{previous}`, the release before this one"))
        }
        "tls-version" => go::tls_version(value).map(drop),
        "ciphers" => items().try_for_each(|item| go::tls_cipher(item).map(drop)),
        "cidrs" => items().try_for_each(|item| go::cidr(item.trim()).map(drop)),
        "dual-stack-cidrs" => dual_stack(items().map(|item| go::cidr(item).map(|range| range.addr()))),
        "node-ips" => kubelet::node_ips(value),
        "port-range" => go::port_range(value).map(drop),
        "open-port" => advise(types::address_and_port(value) != Ok(Some(0)), "write a port from 1 to 65535"),
        "https-url" => advise(go::url(value)?.scheme == "https", "write a URL that begins with `https://`"),
        "oidc-issuer" => api_server::oidc_issuer(value),
        "thresholds" => kubelet::thresholds(value),
        "grace-periods" => kubelet::grace_periods(value),
        "reclaims" => kubelet::reclaims(value),
        "reservations" => kubelet::reservations(value),
        "labels" => kubelet::labels(value),
        "headers" => kubelet::headers(value),
        "listen-urls" => etcd::listen_urls(value),
        "hosts" => etcd::advertised_urls(value),
        "members" => etcd::members(value).map(drop),
        "retention" => etcd::retention(value),
        "token-provider" => etcd::token_provider(value),
        "log-level" => choice("debug,info,warn,error,dpanic,panic,fatal", &value.to_lowercase()),
        _ => Ok(()),
    }
}

/// An empty item in `choices` allows an empty value.
fn choice(choices: &str, value: &str) -> Parsed<()> {
    if choices.split(',').any(|choice| choice == value) {
        return Ok(());
    }
    if choices.split(',').any(|choice| choice == value.trim()) {
        return Err("remove the blanks around it".to_owned());
    }
    Err(suggest(value, choices.split(',').filter(|choice| !choice.is_empty())))
}

fn number(kind: Type, text: &str) -> Option<f64> {
    match kind {
        Type::Duration => go::duration(text).ok().map(|nanoseconds| nanoseconds as f64),
        Type::Float(_) => go::float(text, 64).ok(),
        _ => go::integer(text, 64).ok().map(|number| number as f64),
    }
}

/// `bounds` is `LEAST..MOST`, of which either can be left out.
fn range(bounds: &str, kind: Type, value: &str) -> Parsed<()> {
    let (least, most) = bounds.split_once("..").unwrap_or_default();
    let Some(value) = number(kind, value) else { return Ok(()) };
    if number(kind, least).is_none_or(|least| value >= least) && number(kind, most).is_none_or(|most| value <= most) {
        return Ok(());
    }
    Err(match (least, most) {
        (_, "") => format!("write {least} or more"),
        ("", _) => format!("write {most} or less"),
        _ => format!("write a value from {least} to {most}"),
    })
}

fn is_off(kind: Type, value: &str) -> bool {
    if kind == Type::Switch { go::switch(value) != Ok(true) } else { value.is_empty() }
}

/// `--version` prints and ends, unless it gives the build another suffix.
fn version(release: Release, value: &str) -> Parsed<()> {
    let is_own = crate::kubernetes::Version::parse(value).is_some_and(|given| given.release() == release);
    advise(is_own || go::switch(value) == Ok(false), "remove the flag; `kube_version` chooses the release")
}

fn emulated_version(release: Release, value: &str) -> Parsed<()> {
    let oldest = release.minor.saturating_sub(3).max(31);
    let (component, version) = value.split_once('=').unwrap_or(("kube", value));
    let minor = version.trim().trim_start_matches('v').strip_prefix("1.");
    let minor = minor.and_then(|minor| minor.strip_suffix(".0").unwrap_or(minor).parse().ok());
    let is_sound = component.trim() == "kube" && minor.is_some_and(|minor| (oldest..=release.minor).contains(&minor));
    advise(is_sound, &format!("write a release from `1.{oldest}` to `1.{}`, with no patch", release.minor))
}

fn metric_labels(value: &str) -> Parsed<()> {
    let is_sound = go::pairs(value)?.iter().all(|(key, _)| key.split(',').count() == 2);
    advise(is_sound, "write `metric,label=value`")
}
