//! Forms that only the API server's flags have.

use super::advice::advise;
use crate::go::{self, Parsed};

/// One of `--cors-allowed-origins`. Whether it is a regular expression at all is left to the API server.
pub fn origin(value: &str) -> Parsed<()> {
    let is_pinned = (value.contains('^') || value.contains("//")) && value.contains(['$', ':']);
    advise(is_pinned, r"pin both ends of the host in each pattern, as in `//app\.example$`")
}

pub fn transport_security(value: &str) -> Parsed<()> {
    let is_age = value.strip_prefix("max-age=").is_some_and(|age| !age.contains('='));
    let is_sound = is_age || ["includeSubDomains", "preload"].contains(&value);
    advise(is_sound, "choose from `max-age=SECONDS`, `includeSubDomains` and `preload`, with commas between them")
}

pub fn cache_size(value: &str) -> Parsed<()> {
    let is_sound = value.split_once('#').is_some_and(|(_, size)| go::decimal(size).is_ok_and(|size| size >= 0));
    advise(is_sound, "write `resource#size`, such as `secrets#0`")
}

pub fn etcd_override(value: &str) -> Parsed<()> {
    let parts: Vec<&str> = value.split('#').collect();
    let is_sound = matches!(parts[..], [resource, _] if resource.split('/').count() == 2);
    advise(is_sound, "write `group/resource#servers`, such as `/events#https://10.0.0.9:2379`")
}

pub fn oidc_issuer(value: &str) -> Parsed<()> {
    let url = go::url(value)?;
    let is_plain = !url.has_user && url.query.is_empty() && url.fragment.is_empty();
    advise(url.scheme == "https" && is_plain, "write an `https://` URL with no user, query or fragment")
}
