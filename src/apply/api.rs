//! The Kubernetes API, reached through a master with its own credentials.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::cluster::Cluster;
use super::protocol::Event;
use super::ssh::QUERY_LIMIT;

pub const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";
/// No Secret's data leaves the master with these.
pub const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
pub const ONLY_METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/// The same, but the classic stack's API may give the whole object.
pub const METADATA_IF_KNOWN: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub const METADATA_LIST_IF_KNOWN: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub struct Reply {
    /// 0 if no server answered.
    pub status: u16,
    pub body: Value,
}

impl Reply {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl Cluster<'_> {
    /// The same request for each of `targets`, which are paths or whole URLs.
    pub fn requests(&self, method: &str, accept: &str, body: Option<&Value>, targets: &[&str]) -> Result<Vec<Reply>> {
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let body = body.map(Value::to_string).unwrap_or_default();
        let head = ["api", method, if method == "PATCH" { MERGE_PATCH } else { JSON }, accept, &body];
        let answer = self.ask(&[&head, targets].concat(), QUERY_LIMIT, &|_| {})?;
        let (mut replies, mut text) = (Vec::new(), String::new());
        for event in answer.events {
            let Event::Api(line) = event else { continue };
            match line.parse() {
                Ok(status) => {
                    let body = serde_json::from_str(&std::mem::take(&mut text)).unwrap_or_default();
                    replies.push(Reply { status, body });
                }
                Err(_) => text += &line,
            }
        }
        if replies.len() != targets.len() {
            bail!("the master did not pass the request on to its API server");
        }
        Ok(replies)
    }

    pub fn request(&self, method: &str, accept: &str, body: Option<&Value>, target: &str) -> Result<Reply> {
        self.requests(method, accept, body, &[target])?.pop().context("the API did not answer")
    }

    pub fn body_of(&self, reply: Reply) -> Result<Value> {
        match (reply.status, reply.body["message"].as_str()) {
            _ if reply.succeeded() => Ok(reply.body),
            (0, _) => bail!("the API did not answer"),
            (status, message) => {
                bail!("the API answered {status}: {}", self.ssh.for_people(message.unwrap_or_default()))
            }
        }
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.body_of(self.request("GET", JSON, None, path)?)
    }

    pub fn patch(&self, path: &str, patch: &Value) -> Result<()> {
        self.body_of(self.request("PATCH", METADATA_IF_KNOWN, Some(patch), path)?).map(drop)
    }

    /// What `keep` makes of each item. It asks in pages, since a list can be large.
    pub fn list<T>(&self, path: &str, accept: Option<&str>, keep: impl Fn(&Value) -> Option<T>) -> Result<Vec<T>> {
        let (mut kept, mut next) = (Vec::new(), String::new());
        loop {
            let page = format!("{path}{}limit=500&continue={next}", if path.contains('?') { '&' } else { '?' });
            let page = self.body_of(self.request("GET", accept.unwrap_or(JSON), None, &page)?)?;
            kept.extend(items(&page["items"]).filter_map(&keep));
            next = url::form_urlencoded::byte_serialize(text(&page["metadata"]["continue"]).as_bytes()).collect();
            if next.is_empty() {
                return Ok(kept);
            }
        }
    }
}

/// Empty if it is no text.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
