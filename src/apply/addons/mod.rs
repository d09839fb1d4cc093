//! The add-ons' objects in the cluster: deletes those that have left, and has a master apply those that are missing.

pub mod lookup;

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::api::{METADATA_IF_KNOWN, items, text};
use super::cluster::Cluster;
use super::configs::Configs;
use super::fleet::Fleet;
use super::node::{Finding, Node};
use super::protocol::Event;
use super::pruning::{Doomed, Pruning};
use super::ssh::{Answer, QUERY_LIMIT, at_once};
use crate::change::addons::{self, Listing, Object};
use crate::change::record::Record;
use crate::change::{NodeStep, Plan, Proof, Subject};
use crate::components::model::Runner;
use crate::layout::{ADDON_PLAN, is_within};
use crate::text::joined;
use lookup::Found;

/// Where the masters' add-on job lists the digests of what it has applied.
const HISTORY: &str = "/api/v1/namespaces/kube-system/secrets/kubekiln-addons";
/// How long an object's finalizers may take before the run goes on.
const LONGEST_ENDING: Duration = Duration::from_secs(30);

pub fn changes_addons(plan: &Plan) -> bool {
    plan.steps
        .iter()
        .any(|step| matches!(step, NodeStep::Write(path) | NodeStep::Remove(path) if addons::is_of_addons(path)))
}

fn objects_of(answer: Answer) -> Result<Vec<Object>> {
    if !answer.succeeded() {
        bail!("{}", answer.reason());
    }
    Ok(answer
        .events
        .into_iter()
        .filter_map(|event| if let Event::Object(it) = event { Some(it) } else { None })
        .collect())
}

/// The objects that any master is to have, as far as they can be listed here.
pub fn wanted(fleet: &Fleet, configs: &mut Configs) -> Listing {
    let mut listing = Listing::default();
    for master in fleet.masters() {
        configs.wanted(master).into_iter().for_each(|wanted| listing.add(&wanted.config));
    }
    listing
}

/// Adds the fleet's part of the plan. It changes nothing.
pub fn plan(fleet: &mut Fleet, configs: &mut Configs) {
    let masters: Vec<&Node> = fleet.masters().filter(|node| node.is_chosen && node.is_live()).collect();
    let is_remembering = |node: &&&Node| node.plans(changes_addons) || !node.condition.earlier_objects.is_empty();
    let remembering: Vec<&Node> = masters.iter().filter(is_remembering).copied().collect();
    let unit = Subject::Unit(Runner::ADDON_UNIT.to_owned());
    let reapplies = [NodeStep::Restart(unit), NodeStep::Start(Runner::ADDON_UNIT.to_owned())];
    let is_reapplied = masters
        .iter()
        .filter_map(|it| it.planned())
        .any(|it| reapplies.iter().any(|step| it.plan.steps.contains(step)));
    let settled =
        masters.iter().find(|node| !is_reapplied && node.planned().is_some_and(|it| it.host.has_applied_addons));
    let settled = settled.map(|node| node.name.clone());
    if remembering.is_empty() && settled.is_none() {
        return;
    }
    let mut wanted = wanted(fleet, configs);
    let compared = match &fleet.unlisted {
        Some(_) => Err(anyhow::anyhow!("the API does not answer")),
        None => settled
            .as_ref()
            .map_or(Ok(None), |_| lacking(fleet, &wanted, configs))
            .and_then(|lack| Ok((lack, Pruning::new(&fleet.cluster, &remembering, &mut wanted, configs)?))),
    };
    let (lack, pruning) =
        compared.unwrap_or_else(|error| (None, Pruning { unknown: Some(format!("{error:#}")), ..Pruning::default() }));
    fleet.pruning = pruning;
    let master = fleet.nodes.iter_mut().find(|node| Some(&node.name) == settled.as_ref());
    if let (Some(Finding::Planned(planned)), Some(lack)) = (master.map(|node| &mut node.finding), lack) {
        let [restart, _] = reapplies;
        planned.plan.steps.push(restart);
        planned.plan.proofs.insert(Proof::Health);
        planned.plan.notes.push(lack);
    }
}

/// The objects of `wanted` that the cluster lacks. A Job or a Pod may be deleted once it has done its work.
pub fn missing<'w>(cluster: &Cluster, wanted: &'w Listing, configs: &Configs) -> Result<Vec<&'w Object>> {
    let is_lasting =
        |it: &&Object| !it.is_once && !it.api_version.is_empty() && !["Job", "Pod"].contains(&it.kind.as_str());
    let objects: Vec<&Object> =
        wanted.objects.iter().filter(is_lasting).filter(|it| configs.may_fetch(&it.kind)).collect();
    let found = lookup::all(cluster, &objects, METADATA_IF_KNOWN)?;
    Ok(objects.into_iter().zip(found).filter(|(_, found)| matches!(found, Found::Nothing)).map(|(it, _)| it).collect())
}

/// Why the add-ons have to be applied again, although no master's files change.
fn lacking(fleet: &Fleet, wanted: &Listing, configs: &Configs) -> Result<Option<String>> {
    let missing = missing(&fleet.cluster, wanted, configs)?;
    if !missing.is_empty() {
        return Ok(Some(format!("the cluster lacks {}", joined(missing, ", "))));
    }
    let digests: Option<Vec<&String>> = fleet.masters().map(|node| node.condition.addons_digest.as_ref()).collect();
    let Some(digests) = digests else { return Ok(None) };
    let history = fleet.cluster.request("GET", METADATA_IF_KNOWN, None, HISTORY)?;
    let latest = text(&history.body["metadata"]["annotations"]["digests"]).rsplit(' ').next().unwrap_or_default();
    let is_behind = [200, 404].contains(&history.status) && !digests.iter().any(|digest| *digest == latest);
    Ok(is_behind.then(|| "the add-ons that the cluster got last are not those of any master".to_owned()))
}

impl Pruning {
    fn new(cluster: &Cluster, masters: &[&Node], wanted: &mut Listing, configs: &mut Configs) -> Result<Self> {
        let Some(first) = masters.first() else { return Ok(Self::default()) };
        let changing: Vec<&str> =
            masters.iter().filter(|it| it.plans(changes_addons)).map(|it| it.address.as_str()).collect();
        let present = at_once(&changing, |address| {
            objects_of(cluster.ssh.query(address, &["present_objects"], QUERY_LIMIT, &|_| {})?)
        })?;
        let earlier = masters.iter().flat_map(|node| node.condition.earlier_objects.iter().cloned());
        // Without the bundle, the name of the token's Secret is not known.
        let is_known = |it: &Object| configs.has_secrets() || !it.name.starts_with("bootstrap-token-");
        let had: BTreeSet<Object> = earlier.chain(present.into_iter().flatten()).filter(is_known).collect();
        if !addons::leaving(&had, wanted).is_empty() {
            if let Some(path) = wanted.hidden.first() {
                bail!("{path} is a secret, and was not read");
            }
            let built = built_by(first, wanted, cluster, configs)?;
            wanted.objects.extend(built);
        }
        let leaving = addons::leaving(&had, wanted);
        let leaving: Vec<_> = leaving.into_iter().filter(|(object, _)| configs.may_fetch(&object.kind)).collect();
        let found = lookup::all(cluster, &Vec::from_iter(leaving.iter().map(|(object, _)| object)), METADATA_IF_KNOWN)?;
        let is_classic = Record(&configs.wanted(first)?.config).is_classic();
        let mut pruning =
            Self { remembering: masters.iter().map(|node| node.address.clone()).collect(), ..Self::default() };
        let mut claim_owners = None;
        for ((mut object, reason), found) in leaving.into_iter().zip(found) {
            let (path, body) = match found {
                Found::Nothing => continue,
                Found::Error(error) => bail!("cannot read {object}: {error}"),
                Found::Object { path, body } => (path, body),
            };
            let (metadata, uid) = (&body["metadata"], text(&body["metadata"]["uid"]).to_owned());
            text(&metadata["namespace"]).clone_into(&mut object.namespace);
            if wanted.has(&object) || pruning.deleted.iter().any(|it| it.uid == uid) {
                continue;
            }
            let owners = match &claim_owners {
                Some(owners) => owners,
                None => claim_owners.insert(owners_of_claims(cluster)?),
            };
            let manager =
                addons::other_manager(metadata, is_classic).map(|manager| format!("{manager} manages it now"));
            let claim = owners.contains(&uid).then(|| "a volume claim would go with it".to_owned());
            match reason.map(str::to_owned).or(manager).or(claim) {
                Some(reason) => pruning.left.push((object, reason)),
                None => pruning.deleted.push(Doomed { object, path, uid }),
            }
        }
        Ok(pruning)
    }

    /// Lines of a plan.
    pub fn steps(&self) -> Vec<String> {
        let deleted = self.deleted.iter().map(|it| format!("delete {}", it.object));
        let left = self.left.iter().map(|(object, reason)| format!("leave {object}: {reason}"));
        let unknown = self
            .unknown
            .iter()
            .map(|reason| format!("note: the add-ons' objects are not compared, and none is deleted: {reason}"));
        deleted.chain(left).chain(unknown).collect()
    }

    /// Once the masters have their new files. Returns the objects that are still ending.
    pub fn carry_out(&self, cluster: &Cluster, tell: &dyn Fn(&str)) -> Result<Vec<String>> {
        // A webhook whose pods are gone refuses every request, and a custom resource may need its controller in order to end.
        let turn = |object: &Object| match object.group() {
            "admissionregistration.k8s.io" => 0,
            group if group.contains('.') && !group.ends_with(".k8s.io") => 1,
            _ => 2,
        };
        let mut ending = Vec::new();
        for now in 0..3 {
            let mut open: Vec<&Doomed> = self.deleted.iter().filter(|it| turn(&it.object) == now).collect();
            for Doomed { object, path, uid } in &open {
                let options = json!({"kind": "DeleteOptions", "apiVersion": "v1", "propagationPolicy": "Background", "preconditions": {"uid": uid}});
                let reply = cluster.request("DELETE", METADATA_IF_KNOWN, Some(&options), path)?;
                // With 409, somebody has made another object of this name.
                if ![404, 409].contains(&reply.status) {
                    cluster.body_of(reply).map_err(|error| error.context(format!("cannot delete {object}")))?;
                    tell(&format!("deleted {object}"));
                }
            }
            let deadline = Instant::now() + LONGEST_ENDING;
            while !open.is_empty() && Instant::now() < deadline {
                let paths: Vec<&str> = open.iter().map(|it| it.path.as_str()).collect();
                let replies = cluster.requests("GET", METADATA_IF_KNOWN, None, &paths)?;
                let remains =
                    open.into_iter().zip(replies).filter(|(it, reply)| reply.body["metadata"]["uid"] == it.uid);
                open = remains.map(|(it, _)| it).collect();
                sleep(Duration::from_secs(open.len().min(1) as u64));
            }
            ending
                .extend(open.iter().map(|it| format!("{} is being deleted, and waits for its finalizers", it.object)));
        }
        // A master that cannot be told lists them again in the next run, which finds them gone.
        at_once(&self.remembering, |address| cluster.ssh.query(address, &["forget_objects"], QUERY_LIMIT, &|_| {}))?;
        Ok(ending)
    }
}

/// The objects of the URLs and kustomize folders. The master gets those of their files that differ from its own.
fn built_by(master: &Node, wanted: &Listing, cluster: &Cluster, configs: &mut Configs) -> Result<Vec<Object>> {
    let config = &configs.wanted(master)?.config;
    let is_built = |path: &str| wanted.built_on_masters.iter().any(|folder| is_within(path, folder));
    let steps = Record(config).text(ADDON_PLAN).lines().filter(|line| line.splitn(4, ' ').nth(3).is_some_and(is_built));
    let mut words = vec!["coming_objects".to_owned(), steps.flat_map(|line| [line, "\n"]).collect()];
    if words[1].is_empty() {
        return Ok(Vec::new());
    }
    for step in master.planned().into_iter().flat_map(|planned| &planned.plan.steps) {
        if let NodeStep::Write(path) = step
            && let Some(file) = config.file(path).filter(|_| is_built(path))
        {
            words.extend([path.clone(), STANDARD.encode(&file.content)]);
        }
    }
    objects_of(cluster.ssh.query(
        &master.address,
        &Vec::from_iter(words.iter().map(String::as_str)),
        QUERY_LIMIT,
        &|_| {},
    )?)
}

fn owners_of_claims(cluster: &Cluster) -> Result<Vec<String>> {
    let owners = |claim: &serde_json::Value| {
        Some(Vec::from_iter(items(&claim["metadata"]["ownerReferences"]).map(|it| text(&it["uid"]).to_owned())))
    };
    Ok(cluster.list("/api/v1/persistentvolumeclaims", None, owners)?.concat())
}
