//! What the masters are asked about the whole cluster, and asked to do.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::api::{JSON, MERGE_PATCH, METADATA_IF_KNOWN, Reply, items, text};
use super::protocol::{Event, Member};
use super::registered::{MARK, Registered};
use super::ssh::{Answer, QUERY_LIMIT, Ssh};
use crate::change::marks;
use crate::text::joined;

/// The exit status of a master that cannot answer, although another might.
const ASK_ANOTHER: i32 = 3;

pub struct Cluster<'a> {
    pub ssh: &'a Ssh,
    /// The masters' addresses, in the order in which they are asked.
    pub masters: Vec<String>,
    /// The index of the one that answered last. It is asked first, so that one that is down is waited for only once.
    answering: AtomicUsize,
}

impl<'a> Cluster<'a> {
    pub fn new(ssh: &'a Ssh, masters: Vec<String>) -> Self {
        Self { ssh, masters, answering: AtomicUsize::default() }
    }

    /// The answer of the first master that can give one.
    pub fn ask(&self, question: &[&str], limit: Duration, hear: &dyn Fn(&str)) -> Result<Answer> {
        let mut excuses = Vec::new();
        let in_turn =
            self.masters.iter().enumerate().cycle().skip(self.answering.load(Relaxed)).take(self.masters.len());
        for (index, address) in in_turn {
            let answer = self.ssh.query(address, question, limit, hear)?;
            if answer.succeeded() {
                self.answering.store(index, Relaxed);
                return Ok(answer);
            }
            if !answer.lost_connection() && answer.status != Some(ASK_ANOTHER) {
                bail!("{}", answer.reason());
            }
            excuses.push(format!("{address}: {}", answer.reason()));
        }
        if excuses.is_empty() {
            bail!("no master has a known address; name one with --master");
        }
        bail!("no master answers ({})", joined(excuses, "; "))
    }

    pub fn nodes(&self) -> Result<Vec<Registered>> {
        self.list("/api/v1/nodes", None, Registered::new)
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        let events = self.ask(&["members"], QUERY_LIMIT, &|_| {})?.events.into_iter();
        Ok(events.filter_map(|event| if let Event::Member(member) = event { Some(member) } else { None }).collect())
    }

    pub fn cordon(&self, node: &str, is_cordoned: bool) -> Result<()> {
        let (mark, unschedulable) = is_cordoned.then_some(("by apply", true)).unzip();
        let patch = json!({"metadata": {"annotations": {MARK: mark}}, "spec": {"unschedulable": unschedulable}});
        self.patch(&format!("/api/v1/nodes/{node}"), &patch)
    }

    /// Others change a Node's taints too, and then the API refuses a patch that was made before.
    pub fn edit_node(&self, node: &str, edit: &marks::Edit) -> Result<()> {
        let path = format!("/api/v1/nodes/{node}");
        for tries_left in (0..5).rev().filter(|_| !edit.changes.is_empty()) {
            let reply = self.request("PATCH", METADATA_IF_KNOWN, Some(&edit.patch(&self.get(&path)?)), &path)?;
            if reply.status != 409 || tries_left == 0 {
                return self.body_of(reply).map(drop);
            }
        }
        Ok(())
    }

    pub fn delete_node(&self, node: &str) -> Result<()> {
        let reply = self.request("DELETE", METADATA_IF_KNOWN, None, &format!("/api/v1/nodes/{node}"))?;
        if reply.status == 404 { Ok(()) } else { self.body_of(reply).map(drop) }
    }

    pub fn drain(&self, node: &str, force: bool, limit: Duration, hear: &dyn Fn(&str)) -> Result<()> {
        let options = [format!("--timeout={}s", limit.as_secs()), format!("--force={force}")];
        self.ask(&["drain", node, &options[0], &options[1]], limit + QUERY_LIMIT, hear).map(drop)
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
