//! Takes one minion out of its group. The stack keeps its templates, so this needs no secret.

use anyhow::{Context, Result};

use super::repair::Repair;
use crate::apply::Fleet;
use crate::apply::openstack::client::Openstack;
use crate::apply::openstack::live::{Live, Server};
use crate::text::joined;

pub fn delete(server: &Server, client: &Openstack, fleet: &Fleet) -> Result<()> {
    // The drain has taken a while, and the count must be the present one.
    let live = Live::read(client)?.context("the stack is gone")?;
    live.require_idle()?;
    if live.server(&server.name).is_none() {
        return Ok(());
    }
    Repair::new(&live, |it| it.name != server.name).carry_out(client, &fleet.cluster.nodes()?)?;
    let (group, index) = (&server.group, server.index.to_string());
    let count = format!("{}={}", group.count_parameter(), live.members(group).count() - 1);
    let remover = group.removal_parameter();
    let named = format!("{remover}={}", joined(live.list(&remover).chain([index.as_str()]), ","));
    client.run(&["stack", "update", "--existing", "--parameter", &count, "--parameter", &named, &client.stack])?;
    client.wait()
}
