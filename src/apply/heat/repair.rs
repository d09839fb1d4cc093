//! Takes back the marks by which Heat would fail every update, or want to replace a server that works.

use anyhow::{Result, ensure};

use crate::apply::openstack::client::Openstack;
use crate::apply::openstack::live::{Live, Resource, Server};
use crate::apply::registered::Registered;
use crate::text::joined;

/// A handle keeps each signal under an ID, and the node's own had the first.
const SUCCESS: &str = r#"{"id": "1", "status": "SUCCESS", "reason": "its Node is Ready"}"#;

pub struct Repair<'a> {
    live: &'a Live,
    marked: Vec<&'a Resource>,
    unsignalled: Vec<&'a Server>,
}

impl<'a> Repair<'a> {
    /// The servers that `stays` rules out are going anyway.
    pub fn new(live: &'a Live, stays: impl Fn(&Server) -> bool) -> Self {
        let marked = live.resources.iter().filter(|it| it.status == "CHECK_FAILED").collect();
        let unsignalled = live.servers.iter().filter(|it| it.has_booted && it.lacks_signal && stays(it)).collect();
        Self { live, marked, unsignalled }
    }

    /// Lines of a plan.
    pub fn steps(&self) -> Vec<String> {
        let marked =
            self.marked.iter().map(|it| format!("mark {} as healthy again, so that Heat keeps it", it.path.join(".")));
        let unsignalled = self
            .unsignalled
            .iter()
            .map(|it| format!("tell Heat that {} works after all, if its Node is Ready", it.name));
        marked.chain(unsignalled).collect()
    }

    pub fn carry_out(&self, client: &Openstack, nodes: &[Registered]) -> Result<()> {
        let is_ready = |server: &Server| nodes.iter().any(|node| node.name == server.name && node.unready.is_none());
        let lost: Vec<&str> = self.unsignalled.iter().filter(|it| !is_ready(it)).map(|it| it.name.as_str()).collect();
        ensure!(
            lost.is_empty(),
            "Heat fails every update while {} has not joined; fix it, or run `kubekiln replace {}`",
            lost.join(", "),
            joined(lost.iter().map(|name| format!("--node {name}")), " ")
        );
        for server in &self.unsignalled {
            let handle = [server.group.0.clone(), server.index.to_string(), "wait_handle".to_owned()];
            client.run(&[
                "stack",
                "resource",
                "signal",
                "--data",
                SUCCESS,
                self.live.stack_of(&handle),
                "wait_handle",
            ])?;
        }
        for Resource { path, .. } in &self.marked {
            client.run(&[
                "stack",
                "resource",
                "mark",
                "unhealthy",
                "--reset",
                self.live.stack_of(path),
                &path[path.len() - 1],
            ])?;
        }
        Ok(())
    }
}
