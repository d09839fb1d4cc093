//! The stack's half of `apply`. It follows the nodes' half, so that no new server is newer than the masters.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::files::{Rendered, Update};
use super::plan::Plan;
use super::repair::Repair;
use crate::apply::api::{items, text};
use crate::apply::openstack::client::Openstack;
use crate::apply::openstack::live::{Live, Server};
use crate::apply::{Configs, Drain, Fleet, Options};
use crate::heat::update::{self, APPLIED, VACANT};
use crate::kubernetes::Version;
use crate::params::shape::Update as Effect;
use crate::secrets::ticket::Claim;

pub struct Change<'a> {
    pub(super) client: &'a Openstack,
    pub(super) rendered: &'a Rendered,
    /// Empty if the stack does not exist.
    pub(super) live: &'a Live,
    pub(super) plan: Plan,
    /// The top stack's resources that Heat's preview would delete, besides the pools'.
    dropped: Vec<String>,
}

impl<'a> Change<'a> {
    /// It changes nothing.
    pub fn new(client: &'a Openstack, rendered: &'a Rendered, live: &'a Live) -> Self {
        let plan = Plan::new(live, &rendered.values(), &rendered.digest());
        let mut change = Self { client, rendered, live, plan, dropped: Vec::new() };
        let is_asked = change.plan.objections.is_empty() && rendered.has_secrets();
        match change.plan.last.as_ref().filter(|_| is_asked).map(|last| rendered.preview(client, change.verb(), last)) {
            None => {}
            Some(Ok(preview)) => {
                let names = items(&preview["deleted"]).map(|it| text(&it["resource_name"]).to_owned());
                change.dropped = names.filter(|name| !name.contains("pool_")).collect();
            }
            Some(Err(error)) => change.plan.objections.push(refusal(&format!("{error:#}"))),
        }
        change
    }

    fn verb(&self) -> &'static str {
        if self.exists() { "update" } else { "create" }
    }

    pub fn name(&self) -> &str {
        &self.client.stack
    }

    pub fn exists(&self) -> bool {
        !self.live.name.is_empty()
    }

    pub fn is_refused(&self) -> bool {
        !self.plan.objections.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.plan.last.is_some() || self.is_refused()
    }

    pub fn adds_masters(&self) -> bool {
        self.plan.adds_masters
    }

    pub fn comers(&self) -> &[String] {
        &self.plan.comers
    }

    pub fn deletes(&self, name: &str) -> bool {
        self.plan.goers.iter().any(|server| server.name == name)
    }

    pub fn deleted_count(&self) -> usize {
        self.plan.goers.len()
    }

    pub fn objections(&self, fleet: &Fleet, configs: &Configs) -> Vec<String> {
        let mut found = self.plan.objections.clone();
        found.extend(other_release(fleet, configs).filter(|_| !self.plan.comers.is_empty()));
        found.extend(
            fleet
                .unlisted
                .as_ref()
                .filter(|_| !self.plan.goers.is_empty())
                .map(|reason| format!("no server is deleted while it cannot be drained, and {reason}")),
        );
        found
    }

    /// Lines of a plan.
    pub fn steps(&self, options: &Options) -> Vec<String> {
        let Plan { comers, goers, changed, first, last, objections, .. } = &self.plan;
        let mut lines: Vec<String> = objections.iter().map(|it| format!("refused: {it}")).collect();
        let Some(last) = last else { return lines };
        lines.extend(Repair::new(self.live, |it| !self.deletes(&it.name)).steps());
        lines.extend(first.iter().map(|it| format!("update it to {}", it.purpose)));
        lines.push(if self.live.name.is_empty() {
            "create it".to_owned()
        } else {
            format!("update it to {}", last.purpose)
        });
        lines.extend(changed.iter().map(|[name, had, wanted]| {
            let effect = match update::of(name) {
                Some(Effect::OnlyByApply(_)) => "for new servers; `kubekiln replace` gives it to a running one",
                Some(Effect::Refused(it) | Effect::InPlace(it) | Effect::NewServers(it) | Effect::Nothing(it)) => it,
                Some(Effect::CountsMinions | Effect::RemovesMinions) | None => "what that does is not known",
            };
            format!("change {name} from `{had:.60}` to `{wanted:.60}`: {effect}")
        }));
        lines.extend(comers.iter().map(|name| format!("make the server {name}")));
        let drain = if options.drain == Drain::Never { "" } else { "drain and " };
        lines.extend(goers.iter().map(|it| format!("{drain}DELETE the server {}, and its Node", it.name)));
        lines.extend(self.dropped.iter().map(|name| format!("DELETE the resource {name}")));
        lines.extend(self.plan.adds_masters.then(|| "then give the other nodes the new list of masters".to_owned()));
        lines.extend(
            self.rendered
                .has_hosted_files()
                .then(|| "note: new servers fetch files from `user_data_url`; publish them first".to_owned()),
        );
        lines.extend(
            (!self.rendered.has_secrets()).then(|| "note: without the secrets, Heat has not checked this".to_owned()),
        );
        lines
    }

    pub fn json(&self, options: &Options) -> Value {
        json!({
            "name": self.client.stack,
            "exists": self.exists(),
            "made": self.plan.comers,
            "deleted": Vec::from_iter(self.plan.goers.iter().map(|it| &it.name)),
            "changed": Vec::from_iter(self.plan.changed.iter().map(|[name, from, to]| json!({"name": name, "from": from, "to": to}))),
            "steps": self.steps(options),
        })
    }

    /// Returns the stack as it is afterwards. After an interruption, the next plan has what is left.
    pub fn carry_out(&self, fleet: &Fleet, options: &Options, tell: &dyn Fn(&str)) -> Result<Live> {
        let last = &self.last();
        self.prepare(fleet, |it| !self.deletes(&it.name), &[], tell)?;
        // A pool that is made again numbers its servers from the start.
        let is_barred = |name: &&String| fleet.records.as_ref().and_then(|all| all.get(*name)) == Some(&Claim::REMOVED);
        self.comers().iter().filter(is_barred).try_for_each(|name| fleet.cluster.record(name, None))?;
        let goers: Vec<&Server> = self.plan.goers.iter().collect();
        drained(&goers, fleet, options, tell, || self.send(last, &[], tell))?;
        goers
            .iter()
            .filter(|_| self.live.has_running_master())
            .try_for_each(|it| fleet.cluster.delete_node(&it.name))?;
        Ok(Live::read(self.client)?.unwrap_or_default())
    }

    /// The update that leaves the stack as it was rendered.
    pub(super) fn last(&self) -> Update {
        self.plan.last.clone().unwrap_or_else(|| Update::last(&self.rendered.digest(), false))
    }

    /// All that comes before a server is deleted. `vacant` are left without a server from the first update on.
    pub(super) fn prepare(
        &self,
        fleet: &Fleet,
        stays: impl Fn(&Server) -> bool,
        vacant: &[&str],
        tell: &dyn Fn(&str),
    ) -> Result<()> {
        // The plan may have waited for its answer, and the nodes' half takes a while.
        let now = Live::read(self.client)?.unwrap_or_default();
        now.require_idle()?;
        let state =
            |live: &Live| (live.parameters.clone(), Vec::from_iter(live.servers.iter().map(|it| it.id.clone())));
        ensure!(state(&now) == state(self.live), "the stack has changed since the plan was made");
        Repair::new(self.live, stays).carry_out(self.client, &fleet.cluster.nodes().unwrap_or_default())?;
        self.plan.first.iter().try_for_each(|update| self.send(update, vacant, tell))
    }

    pub(super) fn send(&self, update: &Update, vacant: &[&str], tell: &dyn Fn(&str)) -> Result<()> {
        let mut update = update.clone();
        if !vacant.is_empty() {
            let already = update.parameters.get(VACANT).into_iter().flat_map(items).map(text);
            let all = already.chain(vacant.iter().copied()).collect();
            update.parameters.insert(VACANT.to_owned(), all);
            update.parameters.shift_remove(APPLIED);
        }
        tell(&format!("waiting for Heat to {}", if self.live.name.is_empty() { "create it" } else { &update.purpose }));
        self.rendered.send(self.client, self.verb(), &update, &self.live.tags)
    }
}

/// Drains the servers' nodes, and does `work`. If either fails, pods may come back to them.
pub(super) fn drained(
    servers: &[&Server],
    fleet: &Fleet,
    options: &Options,
    tell: &dyn Fn(&str),
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let is_meant = |name: &str| options.drain != Drain::Never && servers.iter().any(|it| it.name == name);
    let nodes = fleet.nodes.iter().chain(&fleet.skipped).filter_map(|node| node.registered.as_ref());
    let nodes: Vec<_> = nodes.filter(|it| is_meant(&it.name) && it.unready.is_none()).collect();
    let ours: Vec<&str> =
        nodes.iter().filter(|it| !it.is_cordoned || it.awaits_uncordon()).map(|it| it.name.as_str()).collect();
    // All at once, so that no pod moves to one that goes next.
    let outcome = ours.iter().try_for_each(|name| fleet.cluster.cordon(name, true)).and_then(|()| {
        for node in &nodes {
            tell(&format!("draining {}", node.name));
            let drained = fleet.cluster.drain(&node.name, options.drain == Drain::Force, options.patience, tell);
            drained.with_context(|| format!("cannot drain {}; see --drain", node.name))?;
        }
        work()
    });
    // If this fails too, the next `apply` uncordons them.
    ours.iter().filter(|_| outcome.is_err()).for_each(|name| drop(fleet.cluster.cordon(name, false)));
    outcome
}

/// Masters keep a `kube_version` that was given when the stack was created, and new servers get the rendered one.
pub(super) fn other_release(fleet: &Fleet, configs: &Configs) -> Option<String> {
    fleet.masters().find_map(|master| {
        let kept = Version::parse(master.variant.stack.as_ref()?.kept_version()?)?;
        let rendered = &configs.machine(master.config.as_ref()?)?.profile.settings.kube_version;
        (kept.minor != rendered.minor).then(|| {
            format!("{} runs {kept}, and new servers would get {rendered}; set `kube_version: {kept}`", master.name)
        })
    })
}

/// Heat names the immutable parameters, and not why they are.
fn refusal(said: &str) -> String {
    let Some((_, names)) = said.split_once("immutable and may not be updated: ") else {
        return format!("Heat would not accept the stack: {said}");
    };
    let reason = |name: &str| {
        format!(
            "`{name}`: {}",
            update::refusal(name).unwrap_or("it differs from the stack's; is this the cluster's bundle?")
        )
    };
    format!("Heat refuses another value for {}", crate::text::joined(names.split(", ").map(reason), "; "))
}
