//! What the masters are asked about the whole cluster, and asked to do.

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::api::{METADATA_IF_KNOWN, items, text};
use super::protocol::{Event, Member};
use super::ssh::{Answer, QUERY_LIMIT, Ssh};
use crate::change::marks::{self, Marks};
use crate::kubernetes::Version;
use crate::resolve::POOL_LABEL;
use crate::text::joined;

/// This annotation tells a later run that kubekiln, and not a person, took the node out of service.
const MARK: &str = "kubekiln.io/cordoned";
/// The exit status of a master that cannot answer, although another might.
const ASK_ANOTHER: i32 = 3;

/// A node as the API knows it.
#[derive(Clone)]
pub struct Registered {
    pub name: String,
    address: String,
    kubelet_port: Option<u16>,
    pub version: String,
    pub boot_id: String,
    /// Why it is not Ready.
    pub unready: Option<String>,
    /// Such as `DiskPressure`.
    pub pressures: Vec<String>,
    pub marks: Marks,
    pub pool: Option<String>,
    pub is_cordoned: bool,
    is_marked: bool,
}

impl Registered {
    fn new(node: &Value) -> Option<Self> {
        let address = items(&node["status"]["addresses"]).find(|it| it["type"] == "InternalIP");
        let conditions = || items(&node["status"]["conditions"]);
        let ready = conditions().find(|it| it["type"] == "Ready");
        let pressures = conditions().filter(|it| text(&it["type"]).ends_with("Pressure") && it["status"] == "True");
        Some(Self {
            unready: ready
                .map_or(Some("it has not reported"), |it| (it["status"] != "True").then(|| text(&it["message"])))
                .map(str::to_owned),
            pressures: pressures.map(|it| text(&it["type"]).to_owned()).collect(),
            marks: marks::of_node(node),
            name: node["metadata"]["name"].as_str()?.to_owned(),
            address: address.map_or("", |it| text(&it["address"])).to_owned(),
            kubelet_port: node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"]
                .as_u64()
                .and_then(|it| it.try_into().ok()),
            version: text(&node["status"]["nodeInfo"]["kubeletVersion"]).to_owned(),
            boot_id: text(&node["status"]["nodeInfo"]["bootID"]).to_owned(),
            pool: node["metadata"]["labels"][POOL_LABEL].as_str().map(str::to_owned),
            is_cordoned: node["spec"]["unschedulable"] == true,
            is_marked: !node["metadata"]["annotations"][MARK].is_null(),
        })
    }

    /// A kubelet reports this itself, so nothing but an address may reach ssh's command line.
    pub fn address(&self) -> Option<IpAddr> {
        self.address.parse().ok()
    }

    pub fn kubelet(&self) -> Option<SocketAddr> {
        Some(SocketAddr::new(self.address()?, self.kubelet_port?))
    }

    pub fn version(&self) -> Option<Version> {
        Version::parse(&self.version)
    }

    /// Every node of kubekiln's has one.
    pub fn role(&self) -> Option<&str> {
        let role = self.marks.get(&(marks::Kind::Label, "node.kubernetes.io/role".to_owned()));
        role.map(String::as_str).filter(|role| ["master", "minion"].contains(role))
    }

    pub fn is_minion(&self) -> bool {
        self.role() == Some("minion")
    }

    pub fn is_control_plane(&self) -> bool {
        self.marks.contains_key(&(marks::Kind::Label, "node-role.kubernetes.io/control-plane".to_owned()))
    }

    /// Whether an earlier run cordoned it and did not get to undo that.
    pub fn awaits_uncordon(&self) -> bool {
        self.is_marked
    }
}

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
