//! The URLs that Ignition fetches for the parameter `ignition`, with any credential in them covered.

use serde_json::Value;
use url::{Position, Url};

use crate::secrecy;
use crate::secret_scan::{PLACEHOLDER, data_url};

/// Any other part of a query may be a signature or a token.
const HARMLESS_IN_QUERY: [&str; 9] = ["arch", "download", "file", "format", "name", "os", "raw", "ref", "version"];
/// How deep configs inside data URLs are followed.
const DEEPEST_MERGE: usize = 4;

pub fn of(settings: &Value) -> Vec<String> {
    let mut urls = Vec::new();
    collect(settings, 0, &mut urls);
    urls
}

fn collect(config: &Value, depth: usize, urls: &mut Vec<String>) {
    let covered = secrecy::covered("ignition", config, &|_| PLACEHOLDER.to_owned());
    walk(config, &covered, &mut |source, covered| match data_url(source) {
        Some(content) if depth < DEEPEST_MERGE => {
            let inner = serde_json::from_str::<Value>(&content).unwrap_or_default();
            if inner["ignition"]["version"].is_string() {
                collect(&inner, depth + 1, urls);
            }
        }
        _ => urls.extend(shown(source, covered)),
    });
}

/// Visits each source, and each Tang server's URL, with what a review shows of it.
fn walk(value: &Value, covered: &Value, visit: &mut impl FnMut(&str, &str)) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        walk(item, &covered[index], visit);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        match inner.as_str() {
            Some(text) if key == "source" || key == "url" => visit(text, covered[key].as_str().unwrap_or_default()),
            _ => walk(inner, &covered[key], visit),
        }
    }
}

fn shown(source: &str, covered: &str) -> Option<String> {
    let url = Url::parse(source).ok().filter(Url::has_host)?;
    let server = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
    // The path of a secret file may be all that guards it.
    if !covered.contains(url.path()) && covered.contains(PLACEHOLDER) {
        return Some(format!("{server}/{PLACEHOLDER}"));
    }
    let is_harmless = url.query_pairs().all(|(key, _)| HARMLESS_IN_QUERY.contains(&&*key));
    let query = url.query().map(|query| format!("?{}", if is_harmless { query } else { PLACEHOLDER }));
    Some(format!("{server}{}{}", url.path(), query.unwrap_or_default()))
}

/// `url` without a login or a query that may hold a credential.
pub fn without_credentials(url: &str) -> Option<String> {
    shown(url, url)
}
