//! Takes a node out of the cluster, alive or dead: its pods, its member of etcd, its keys and its Node.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::configs::Configs;
use super::fleet::Fleet;
use super::heat::Server;
use super::members::why_it_stays;
use super::protocol::{Event, Member};
use super::registered::Registered;
use super::ssh::QUERY_LIMIT;
use super::turn::Turn;
use super::{Drain, Options, kubeadm};
use crate::diagnostic::suggest;
use crate::secrets::ticket::Claim;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Drain,
    AwaitApiStop,
    RemoveMember,
    BarName,
    Wipe,
    DeleteServer,
    DeleteNode,
    FreeName,
}

pub struct Removal {
    pub name: String,
    pub address: String,
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
    /// Why it must not begin.
    pub objections: Vec<String>,
    is_master: bool,
    is_of_kubeadm: bool,
    /// Snapshots that nobody asked for are only more copies of the data.
    keeps_snapshots: bool,
    member: Option<Member>,
    was_cordoned: bool,
    /// With `--stack`.
    server: Option<Server>,
}

/// What is at the node's address.
enum Machine {
    Ours {
        api_address: String,
        runs_from_memory: bool,
    },
    /// It has been wiped, or installed as another node.
    Other,
    Unreachable(String),
    Skipped,
    OfKubeadm,
    /// Heat deletes it.
    Server,
    /// Only its name is at stake.
    Waiting,
}

impl Removal {
    /// `fleet` must not ask the node itself for the cluster.
    pub fn plan(name: &str, frees_name: bool, fleet: &Fleet, configs: &Configs, options: &Options) -> Result<Self> {
        ensure!(
            !fleet.cluster.masters.is_empty(),
            "the parameters have no master but {name}, and the last master cannot be removed"
        );
        if let Some(reason) = &fleet.unlisted {
            bail!(
                "only the other masters can take {name} out, and {reason}; without a majority of etcd, see `kubekiln restore`"
            );
        }
        let node = fleet.nodes.iter().find(|node| node.name == name);
        let registered = node.and_then(|node| node.registered.as_ref());
        let server = configs.stack.as_ref().and_then(|stack| stack.server(name));
        ensure!(
            server.is_none_or(|it| !it.group.is_masters()),
            "a stack cannot lose a master; `kubekiln replace` gives {name} a new server"
        );
        let record = fleet.records.as_ref().and_then(|records| records.get(name));
        let is_removed = record == Some(&Claim::REMOVED);
        let is_of_kubeadm = node.is_some_and(|node| node.is_of_kubeadm);
        let is_kubeadm_master = is_of_kubeadm && registered.is_some_and(Registered::is_control_plane);
        // The parameters may list its successor under the same name.
        let frees_name =
            frees_name || is_kubeadm_master || (is_of_kubeadm && node.is_some_and(|node| node.config.is_some()));
        let is_minion = server.is_some()
            || (record.is_some() && node.is_none_or(|node| !node.is_master))
            || node.is_some_and(|node| {
                !node.is_master && (node.config.is_some() || registered.is_some_and(Registered::is_minion))
            });
        let is_minion = if is_of_kubeadm { !is_kubeadm_master } else { is_minion };
        let members =
            if is_minion { Vec::new() } else { fleet.cluster.members().context("the members of etcd are unknown")? };
        // Another master may have the address now, so that counts only for a member that no other node is named for.
        let is_unclaimed = |member: &Member| !fleet.nodes.iter().any(|other| other.name == member.name);
        let by_address =
            || members.iter().find(|member| is_unclaimed(member) && node.is_some_and(|node| member.is_on(node)));
        let member = members.iter().find(|member| member.name == name).or_else(by_address);
        if node.is_none() && member.is_none() && server.is_none() && record.is_none() {
            match configs.machine(name) {
                Some(_) => bail!(
                    "`{name}` is a config for any number of machines; name one of them, as `kubekiln status` does"
                ),
                None => bail!(
                    "there is no node `{name}`: {}",
                    suggest(name, fleet.nodes.iter().map(|node| node.name.as_str()))
                ),
            }
        }
        let address = node.map(|node| node.address.as_str()).filter(|address| !address.is_empty());
        let of_member =
            member.and_then(|member| member.host().parse::<std::net::IpAddr>().ok()).map(|it| it.to_string());
        let address = address.map(str::to_owned).or(of_member).unwrap_or_default();
        let machine = match server {
            Some(_) => Machine::Server,
            None if is_of_kubeadm => Machine::OfKubeadm,
            // The machine there is not in the cluster under this name, and may be waiting for it.
            None if frees_name && record.is_some() && registered.is_none() => Machine::Waiting,
            None => Machine::at(&address, name, configs, options)?,
        };
        let is_ready = registered.is_some_and(|it| it.unready.is_none());
        // A Node stays Ready for a while after its machine has died. A member of etcd does not stay healthy.
        let is_alive = member.map_or(is_ready, |member| member.is_healthy);
        let is_ours = matches!(machine, Machine::Ours { .. });
        // The kubelet of such a master may know only its own API server.
        let serves_api = is_of_kubeadm && member.is_some_and(|member| member.serves_api);
        let can_evict = is_ours
            || serves_api
            || (is_of_kubeadm && member.is_none())
            || (is_alive && matches!(machine, Machine::Skipped | Machine::Server));
        let due = [
            (Step::Drain, is_ready && can_evict && options.drain != Drain::Never),
            (Step::AwaitApiStop, serves_api),
            (Step::RemoveMember, member.is_some()),
            // If Heat fails to delete the server, it stays at work.
            (Step::DeleteServer, server.is_some()),
            (Step::BarName, is_minion && fleet.records.is_some() && !is_removed && !frees_name),
            (Step::Wipe, is_ours),
            (Step::DeleteNode, registered.is_some()),
            (Step::FreeName, frees_name && record.is_some()),
        ];
        let mut removal = Self {
            name: name.to_owned(),
            steps: due.into_iter().filter(|(_, is_due)| *is_due).map(|(step, _)| step).collect(),
            notes: Vec::new(),
            objections: Vec::from_iter(member.and_then(|member| why_it_stays(&members, member))),
            is_master: member.is_some()
                || node.is_some_and(|node| node.is_master)
                || registered.is_some_and(|it| !it.is_minion()),
            is_of_kubeadm,
            keeps_snapshots: configs.sets_snapshots(),
            member: member.cloned(),
            was_cordoned: registered.is_some_and(|it| it.is_cordoned && !it.awaits_uncordon()),
            address,
            server: server.cloned(),
        };
        let is_barred = is_minion && fleet.records.is_some() && !frees_name;
        removal.judge(&machine, is_alive, is_barred);
        if is_kubeadm_master && is_alive {
            removal.objections.extend(kubeadm::dependants(fleet, name, &removal.address)?);
        }
        if member.is_some_and(|member| !member.is_learner) && members.iter().filter(|it| !it.is_learner).count() == 3 {
            removal.notes.push("two masters stop if either does: add or remove another soon".to_owned());
        }
        if server.is_some() {
            removal.notes.push(
                "lower its group's count in the parameters too, or the next `apply` makes a new server".to_owned(),
            );
        } else if configs.stack.is_some() && options.openstack.is_none() {
            removal.notes.push("its server stays in the stack; with --stack, Heat deletes it".to_owned());
        } else if is_of_kubeadm {
            removal.notes.push("afterwards, run `kubeadm reset` on the machine, or install it again".to_owned());
        } else if is_barred {
            removal.notes.push("afterwards, take it out of the parameters if it is there; --free-name lets a machine have its name again".to_owned());
        } else if node.is_some_and(|node| node.config.is_some()) && !matches!(machine, Machine::Waiting) {
            removal.notes.push(
                "afterwards, take it out of the parameters or install it again; then run `kubekiln apply`".to_owned(),
            );
        }
        Ok(removal)
    }

    fn judge(&mut self, machine: &Machine, is_alive: bool, is_barred: bool) {
        let name = &self.name;
        let keeps_keys = match is_barred {
            true => "the machine keeps its files, and the secrets in them",
            false => {
                "the machine keeps its keys, and registers again when its kubelet starts: wipe its disk, and rotate the keys if you cannot"
            }
        };
        match machine {
            Machine::Ours { api_address, .. } if *api_address == self.address => self.objections.push(format!(
                "the nodes reach the API at {name}'s own address; first change `api_address`, and apply that"
            )),
            Machine::Ours { runs_from_memory: true, .. } if !is_barred => {
                self.notes.push("it runs from memory, and joins again at its next boot unless you take it out of the netboot tree".to_owned());
            }
            Machine::Ours { .. } => {
                let snapshots = match (self.is_master, self.keeps_snapshots) {
                    (true, true) => "snapshots of etcd, ",
                    (true, false) => "snapshots from before changes, ",
                    (false, _) => "",
                };
                self.notes.push(format!("its users, {snapshots}images, pods' volumes and your own files outside /etc/kubernetes stay"));
            }
            Machine::Unreachable(reason) if is_alive => self.objections.push(format!(
                "{name} is at work in the cluster, and cannot be reached: {reason}. If it has just died, try again in a minute; \
                 to remove it without touching the machine, add --skip {name}"
            )),
            Machine::Unreachable(reason) => self.notes.push(format!("it cannot be reached ({reason}), so {keeps_keys}")),
            Machine::Server | Machine::Waiting | Machine::OfKubeadm => {}
            Machine::Skipped => self.notes.push(keeps_keys.to_owned()),
            Machine::Other => self.notes.push(format!("the machine at {} is no longer {name}, and is not touched", self.address)),
        }
    }

    pub fn describe(&self, step: Step) -> &'static str {
        match step {
            Step::Drain => "drain it",
            Step::AwaitApiStop => kubeadm::STOP_API,
            Step::RemoveMember => "remove its member of etcd",
            Step::BarName => "bar its name, so that neither its certificate nor its config lets it back in",
            Step::FreeName => "free its name for the next machine that asks for it",
            Step::Wipe if self.is_master => {
                "stop Kubernetes on the machine, and delete its keys and its copy of etcd's data"
            }
            Step::Wipe => "stop Kubernetes on the machine, and delete its keys",
            Step::DeleteServer => "have Heat DELETE its server, and lower its group's count by one",
            Step::DeleteNode => "delete its Node",
        }
    }

    /// After an interruption, the next plan has the steps that are left. The error says which failed.
    pub fn carry_out(&self, fleet: &Fleet, options: &Options, tell: &dyn Fn(&str)) -> Result<()> {
        for step in &self.steps {
            tell(self.describe(*step));
            let outcome = match step {
                Step::Drain if self.is_of_kubeadm => {
                    kubeadm::keeping_dns(&fleet.cluster, || self.drain(fleet, options, tell))
                }
                Step::Drain => self.drain(fleet, options, tell),
                Step::AwaitApiStop => {
                    self.member.iter().try_for_each(|it| kubeadm::await_api_stop(fleet, it, options.patience))
                }
                Step::RemoveMember => self.remove_member(fleet, options, tell),
                Step::BarName => fleet.cluster.record(&self.name, Some(&Claim::REMOVED)),
                Step::FreeName => fleet.cluster.record(&self.name, None),
                Step::Wipe => self.wipe(options),
                Step::DeleteServer => options
                    .openstack
                    .iter()
                    .zip(&self.server)
                    .try_for_each(|(client, server)| super::heat::delete(server, client, fleet)),
                Step::DeleteNode => fleet.cluster.delete_node(&self.name),
            };
            if outcome.is_err()
                && self.steps[0] == Step::Drain
                && [Step::Drain, Step::RemoveMember, Step::DeleteServer].contains(step)
                && !self.was_cordoned
            {
                // If this fails too, the next `apply` uncordons it.
                let _ = fleet.cluster.cordon(&self.name, false);
            }
            outcome.with_context(|| format!("cannot {}", self.describe(*step)))?;
        }
        Ok(())
    }

    fn drain(&self, fleet: &Fleet, options: &Options, tell: &dyn Fn(&str)) -> Result<()> {
        if !self.was_cordoned {
            fleet.cluster.cordon(&self.name, true)?;
        }
        let drained = fleet.cluster.drain(&self.name, options.drain == Drain::Force, options.patience, tell);
        drained.map_err(|error| anyhow!("{error:#}; see --drain"))
    }

    fn remove_member(&self, fleet: &Fleet, options: &Options, tell: &dyn Fn(&str)) -> Result<()> {
        let mut turn = Turn::new(fleet);
        turn.take(options.patience, tell).map_err(|reason| anyhow!(reason))?;
        // A drain takes a while, and the plan may have waited for its answer.
        let removed = fleet.cluster.members().and_then(|members| {
            let is_leaving = |member: &&Member| self.member.as_ref().is_some_and(|it| it.id == member.id);
            let Some(leaving) = members.iter().find(is_leaving) else { return Ok(()) };
            if let Some(reason) = why_it_stays(&members, leaving) {
                bail!("{reason}");
            }
            let heir = members.iter().find(|member| !is_leaving(member) && member.is_healthy && !member.is_learner);
            if let Some(heir) = heir.filter(|_| self.steps.contains(&Step::Wipe)) {
                options.ssh.query(&self.address, &["hand_over", &leaving.id, &heir.id], QUERY_LIMIT, &|_| {})?;
            } else if let Some(heir) = heir.filter(|_| self.is_of_kubeadm && leaving.is_healthy) {
                // If this fails, the members elect a leader.
                let _ = fleet.cluster.ask(&["hand_over", &leaving.id, &heir.id, "remote"], QUERY_LIMIT, &|_| {});
            }
            fleet.cluster.ask(&["drop_member", &leaving.id], QUERY_LIMIT, &|_| {}).map(drop)
        });
        turn.release();
        removed
    }

    fn wipe(&self, options: &Options) -> Result<()> {
        let words = [
            ("leave", true),
            ("with-data", self.is_master),
            ("with-snapshots", self.is_master && !self.keeps_snapshots),
        ];
        let words = words.map(|(word, is_due)| if is_due { word } else { "" });
        let answer = options.ssh.query(&self.address, &words, 3 * QUERY_LIMIT, &|_| {})?;
        ensure!(answer.succeeded(), "{}", answer.reason());
        Ok(())
    }
}

impl Machine {
    fn at(address: &str, name: &str, configs: &Configs, options: &Options) -> Result<Self> {
        if options.skipped.iter().any(|skipped| skipped == name) {
            return Ok(Self::Skipped);
        } else if address.is_empty() {
            return Ok(Self::Unreachable("it has no known address".to_owned()));
        }
        let answer = options.ssh.query(address, &["identify"], QUERY_LIMIT, &|_| {})?;
        if !answer.has(|event| matches!(event, Event::Probed(_))) {
            return Ok(Self::Unreachable(answer.reason()));
        } else if answer.seen("cluster") != Some(configs.cluster_name()) || answer.seen("name") != Some(name) {
            return Ok(Self::Other);
        }
        let runs_from_memory = answer.has(|event| matches!(event, Event::RunsFromMemory));
        Ok(Self::Ours { api_address: answer.seen("api-address").unwrap_or_default().to_owned(), runs_from_memory })
    }
}
