//! A Node as the API has it.

use std::net::{IpAddr, SocketAddr};

use serde_json::Value;

use super::api::{items, text};
use crate::change::marks::{self, Marks};
use crate::kubernetes::Version;
use crate::resolve::POOL_LABEL;

/// This annotation tells a later run that kubekiln, and not a person, took the node out of service.
pub const MARK: &str = "kubekiln.io/cordoned";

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
    pub fn new(node: &Value) -> Option<Self> {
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
