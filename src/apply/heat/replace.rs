//! Gives nodes new servers: one update deletes the old ones, and the next makes the new and waits for their signals.
//! A node keeps its name, its addresses and etcd's volume.

use anyhow::{Context, Result, ensure};

use super::change::{Change, drained, other_release};
use super::files::Update;
use super::repair::Repair;
use crate::apply::members::why_needed;
use crate::apply::openstack::live::{Live, Server};
use crate::apply::protocol::Member;
use crate::apply::ssh::QUERY_LIMIT;
use crate::apply::{Configs, Finding, Fleet, Node, Options};
use crate::diagnostic::suggest;
use crate::resolve::as_text;

pub struct Replacement<'a> {
    change: Change<'a>,
    servers: Vec<&'a Server>,
    pub objections: Vec<String>,
    pub notes: Vec<String>,
}

/// What is known of a master that is to go.
#[derive(Clone, Copy)]
struct Master<'a> {
    name: &'a str,
    has_volume: bool,
    /// It does not answer, and the user has given it up.
    is_lost: bool,
}

impl<'a> Replacement<'a> {
    /// It changes nothing. `fleet` has its masters examined, and is empty if none answers.
    pub fn plan(
        names: &[String],
        change: Change<'a>,
        fleet: &Fleet,
        configs: &Configs,
        options: &Options,
    ) -> Result<Self> {
        let live = change.live;
        let find = |name: &String| {
            let known = live.servers.iter().map(|it| it.name.as_str());
            live.server(name).with_context(|| format!("the stack has no server `{name}`: {}", suggest(name, known)))
        };
        let servers: Vec<&Server> = names.iter().map(find).collect::<Result<_>>()?;
        let (mut objections, mut notes) = (change.plan.objections.clone(), Vec::new());
        let others = change.plan.newcomers.iter().chain(change.plan.goers.iter().map(|it| &it.name));
        objections.extend(others.take(1).map(|name| {
            format!("the parameters also add or remove servers, such as {name}; run `kubekiln apply` first")
        }));
        let is_behind = |node: &&Node| {
            matches!(node.finding, Finding::Refused(_))
                || node.plans(|plan| plan.changes_minor || plan.changes_keys || plan.migrates_etcd)
        };
        objections.extend(fleet.masters().filter(|it| !names.contains(&it.name) || it.is_live()).find(is_behind).map(|it| {
            format!("a server with these parameters would not fit {}, which has another release or other keys; run `kubekiln apply` first", it.name)
        }));
        objections.extend(other_release(fleet, configs));

        let members = fleet.members.as_deref().unwrap_or_default();
        let mut working = Vec::new();
        for server in servers.iter().filter(|it| it.has_booted) {
            let name = server.name.as_str();
            let node = fleet.nodes.iter().chain(&fleet.skipped).find(|node| node.name == name);
            let is_ready = node.and_then(|it| it.registered.as_ref()).is_some_and(|it| it.unready.is_none());
            if !server.group.is_masters() {
                objections.extend(
                    (fleet.nodes.is_empty() || fleet.unlisted.is_some()).then(|| {
                        format!("the API does not answer, so {name} cannot be drained; start with the masters")
                    }),
                );
                working.extend(is_ready.then_some(name));
                continue;
            }
            working.extend(members.iter().any(|it| it.name == name && it.is_healthy).then_some(name));
            let address =
                node.map(|it| it.address.clone()).or(server.address.map(|it| it.to_string())).unwrap_or_default();
            let is_lost = options.skipped.iter().any(|it| it == name)
                && options.ssh.query(&address, &["identify"], QUERY_LIMIT, &|_| {})?.lost_connection();
            match judge(Master { name, has_volume: server.has_etcd_volume, is_lost }, members) {
                Ok(note) => notes.extend(note),
                Err(objection) => objections.push(objection),
            }
        }
        objections.extend(
            (working.len() > 1).then(|| format!("{} are at work; replace them one at a time", working.join(" and "))),
        );
        notes.push("what is on its own disk and boot volume is lost, and it gets new ssh host keys".to_owned());
        Ok(Self { change, servers, objections, notes })
    }

    fn stays(&self, server: &Server) -> bool {
        self.servers.iter().all(|it| it.name != server.name)
    }

    /// Lines of a plan.
    pub fn steps(&self) -> Vec<String> {
        let Change { live, plan, rendered, .. } = &self.change;
        let value = |names: [String; 2]| {
            names
                .map(|it| as_text(&rendered.declared.value(&it)))
                .into_iter()
                .find(|it| !it.is_empty())
                .unwrap_or_default()
        };
        let mut lines = Repair::new(live, |it| self.stays(it)).steps();
        lines.extend(
            plan.changed.iter().map(|[name, had, wanted]| format!("change {name} from `{had:.60}` to `{wanted:.60}`")),
        );
        for Server { name, group, has_booted, .. } in &self.servers {
            let flavor = value([
                format!("{}_flavor", group.0),
                if group.is_masters() { "master_flavor" } else { "minion_flavor" }.to_owned(),
            ]);
            let image = value([format!("{}_image", group.0), "server_image".to_owned()]);
            lines.extend(has_booted.then(|| format!("drain {name}, and DELETE its server and its Node")));
            lines.push(format!(
                "make a new {name} with the flavor {flavor} and the image {image}, and wait for its signal"
            ));
        }
        let others = plan.comers.iter().filter(|name| self.servers.iter().all(|it| it.name != **name));
        lines.extend(others.map(|name| format!("make the server {name}, which the stack lacks")));
        lines
    }

    /// If it stops after the first update, this or `apply` makes the servers.
    pub fn carry_out(&self, fleet: &Fleet, options: &Options, tell: &dyn Fn(&str)) -> Result<()> {
        let change = &self.change;
        let names: Vec<&str> = self.servers.iter().map(|it| it.name.as_str()).collect();
        let last = change.last();
        // The only master takes the API with it, and has nowhere to send its pods that they would come back from.
        let is_only_master = fleet.masters().count() == 1 && self.servers.iter().any(|it| it.group.is_masters());
        let has_api = !fleet.nodes.is_empty() && fleet.unlisted.is_none();
        let delete_nodes = || names.iter().filter(|_| has_api).try_for_each(|name| fleet.cluster.delete_node(name));
        // Heat fails each update that has a server without its signal.
        let unsignalled = self.servers.iter().filter(|it| it.lacks_signal && !it.group.is_masters());
        change.prepare(fleet, |it| self.stays(it), &Vec::from_iter(unsignalled.map(|it| it.name.as_str())), tell)?;
        drained(if is_only_master { &[] } else { &self.servers }, fleet, options, tell, || {
            self.step_down(fleet, options)?;
            if is_only_master {
                delete_nodes()?;
            }
            change.send(&Update { purpose: format!("delete {}", names.join(", ")), ..last.clone() }, &names, tell)
        })?;
        let now = Live::read(change.client)?.unwrap_or_default();
        ensure!(
            names.iter().all(|name| now.server(name).is_none_or(|it| it.id.is_empty())),
            "Heat has kept the server: your override of heat/kubenode.yaml lacks the condition `has_server`; export it again"
        );
        if !is_only_master {
            delete_nodes()?;
        }
        change.send(&Update { purpose: format!("make {}", names.join(", ")), ..last }, &[], tell)
    }

    /// A drain takes a while, so etcd is asked again.
    fn step_down(&self, fleet: &Fleet, options: &Options) -> Result<()> {
        let was_healthy = |name: &str| fleet.members.iter().flatten().any(|it| it.name == name && it.is_healthy);
        for master in
            fleet.masters().filter(|node| was_healthy(&node.name) && self.servers.iter().any(|it| it.name == node.name))
        {
            let members = fleet.cluster.members()?;
            why_needed(&members, &master.name).map_or(Ok(()), |reason| Err(anyhow::anyhow!(reason)))?;
            let own = members.iter().find(|it| it.name == master.name);
            let heir = members.iter().find(|it| it.name != master.name && it.is_healthy && !it.is_learner);
            if let Some((own, heir)) = own.zip(heir) {
                options.ssh.query(&master.address, &["hand_over", &own.id, &heir.id], QUERY_LIMIT, &|_| {})?;
            }
        }
        Ok(())
    }
}

/// A note, or else why the master's server must stay. `members` is empty if etcd does not answer.
fn judge(Master { name, has_volume, is_lost }: Master, members: &[Member]) -> Result<Option<String>, String> {
    let voters = members.iter().filter(|it| !it.is_learner).count();
    let is_healthy = members.iter().any(|it| it.name == name && it.is_healthy);
    let is_voter = members.is_empty() || members.iter().any(|it| it.name == name && !it.is_learner);
    match why_needed(members, name) {
        None if voters > 2 => Ok(None),
        _ if !is_voter => Ok(None),
        Some(reason) if is_healthy => Err(reason),
        _ if has_volume => {
            Ok(Some("the API may be away until the new master is up; etcd's data stays on its volume".to_owned()))
        }
        _ if is_lost => {
            Ok(Some("etcd cannot do without it: once the new server has booted, run `kubekiln restore`".to_owned()))
        }
        _ if is_healthy => Err(format!(
            "etcd cannot do without {name}, and its data is on the server's own disk; first give the stack three masters, which needs a load balancer"
        )),
        _ => Err(format!(
            "{name} may hold data that etcd cannot do without, on the server's own disk. If that server is lost for good and does not answer, add --skip {name}, and restore a snapshot afterwards"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apply::members::tests::members;

    #[test]
    fn a_masters_server_goes_only_if_etcds_data_stays_or_is_given_up() {
        for (states, has_volume, is_lost, expected) in [
            ("hhh", false, false, true),
            ("dhh", false, false, true),
            ("hhd", false, false, false),
            ("hhd", true, false, false),
            ("hh", false, false, false),
            ("lh", false, false, true),
            ("h", false, false, false),
            ("h", true, false, true),
            ("ddh", false, false, false),
            ("ddh", false, true, true),
            ("", false, false, false),
            ("", true, false, true),
            ("", false, true, true),
        ] {
            let verdict = judge(Master { name: "0", has_volume, is_lost }, &members(states));
            assert_eq!(verdict.is_ok(), expected, "{states} {has_volume} {is_lost}");
        }
    }
}
