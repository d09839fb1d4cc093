//! The steps of a key rotation. Each of a node's key files lists the keys that it trusts, with the one in use first, so
//! its file and the wanted one say which step this is.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::record::Record;
use super::{Action, ClusterStep, Observed, Plan, Refusal};
use crate::layout::{PKI_DIRECTORY, PROVISIONED};
use crate::node::NodeConfig;
use crate::secret_scan::PLACEHOLDER;
use crate::secrets::{Key, listed_keys};
use crate::text::{digest, joined};

/// The steps that have begun on a node and are not finished, as lines of `FILE MOVES DIGEST-BEFORE DIGEST-AFTER`.
pub const RECORD: &str = "/var/lib/kubekiln/key-steps";

const CA: &str = "ca.pem";
const FRONT_PROXY_CA: &str = "front-proxy-ca.pem";
const SIGNING_KEY: &str = "service-account.key";
const ENCRYPTION_KEY: &str = "encryption.key";
const SIGNERS: &str = "token-signers";
const LISTS: [&str; 6] = [CA, "etcd-ca.pem", FRONT_PROXY_CA, SIGNING_KEY, ENCRYPTION_KEY, SIGNERS];

pub fn paths() -> impl Iterator<Item = String> {
    LISTS.into_iter().map(path_of)
}

fn path_of(name: &str) -> String {
    format!("{PKI_DIRECTORY}{name}")
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Move {
    Trust,
    Switch,
    Drop,
    /// Back from a switch that was not finished.
    Undo,
    /// The file is missing. There is no `token-signers` before the first rotation. Any other has been removed by hand, so
    /// that a node which was left behind gets the cluster's keys at once.
    Rejoin,
}

/// What happens to one file.
struct Step {
    moves: Vec<Move>,
    /// False if an earlier run began it.
    is_new: bool,
    before: String,
    after: String,
}

struct Steps(BTreeMap<&'static str, Step>);

impl Steps {
    fn begins(&self, file: &str, wanted: Move) -> bool {
        self.0.get(file).is_some_and(|step| step.is_new && step.moves.contains(&wanted))
    }

    fn finishes(&self, file: &str, wanted: Move) -> bool {
        self.0.get(file).is_some_and(|step| step.moves.contains(&wanted))
    }
}

pub(super) fn judge(now: &Observed, new: &NodeConfig, plan: &mut Plan) -> Vec<Refusal> {
    let has_changed = |name| plan.causes.contains_key(&path_of(name));
    let has_news = !now.host.key_steps.is_empty() || LISTS.into_iter().any(has_changed);
    // With Magnum as the signer, a changed key requires reprovisioning.
    let has_bundle = new.file(&path_of(CA)).is_some_and(|file| !file.text().unwrap_or_default().contains(PLACEHOLDER));
    if !(has_news && has_bundle && now.host.has_certificates) {
        return Vec::new();
    }
    let (mut steps, mut reasons) = (Steps(BTreeMap::new()), Vec::new());
    for name in LISTS {
        match step_of(name, now, new) {
            Ok(step) => steps.0.extend(step.map(|step| (name, step))),
            Err(reason) => {
                plan.causes.entry(path_of(name)).or_default().actions.insert(Action::Reprovision);
                reasons.push(Refusal::reprovision(reason));
            }
        }
    }
    reasons.extend(obstacle(&steps, now, new).map(|reason| Refusal { kind: "key-step", reason }));
    add_notes(&steps, plan);
    if new.file(&path_of("ca-key.pem")).is_some() {
        add_masters_steps(&steps, Record(new).is_classic(), plan);
    } else {
        add_minions_steps(&steps, new.file(&path_of("bootstrap-token")).is_some(), plan);
    }
    // Without anything to do afterwards, the runner's own journal is enough.
    if !plan.after.is_empty() {
        let mut record = String::new();
        for (name, Step { moves, before, after, .. }) in &steps.0 {
            let _ = writeln!(record, "{name} {} {before} {after}", joined(moves, ","));
        }
        plan.own_texts.extend((record != now.host.key_steps).then(|| (RECORD.to_owned(), record)));
    }
    plan.after.extend((!plan.after.is_empty() || !now.host.key_steps.is_empty()).then_some(ClusterStep::Settle));
    reasons
}

fn key_name(file: &str) -> String {
    Key::of_file(file).unwrap_or(Key::ServiceAccount).name()
}

fn step_of(name: &str, now: &Observed, new: &NodeConfig) -> Result<Option<Step>, String> {
    let path = path_of(name);
    let Some(wanted) = new.file(&path) else { return Ok(None) };
    let after = digest(&wanted.content, 64);
    let Some(present) = now.config.file(&path) else {
        return Ok(Some(Step { moves: vec![Move::Rejoin], is_new: true, before: "none".to_owned(), after }));
    };
    let before = digest(&present.content, 64);
    let unfinished = recorded(name, &now.host.key_steps).filter(|step| step.after == before);
    let [present, wanted] = [present, wanted].map(|file| file.text().unwrap_or_default());
    if before == after || present.contains(PLACEHOLDER) {
        return Ok(unfinished);
    }
    let key = key_name(name);
    if unfinished.as_ref().is_some_and(|step| step.before != after) {
        return Err(format!(
            "this node has not finished the last step of the rotation of {key}. Go back to that step with \
             'kubekiln secrets rotate FILE {key} --back', and apply it again"
        ));
    }
    let mut moves = moves(&key, &path, &listed_keys(present), &listed_keys(wanted))?;
    // The pods have had both CAs since that step began, and the API may be what it broke.
    moves.extend((unfinished.is_some() && moves == [Move::Switch]).then_some(Move::Undo));
    Ok((!moves.is_empty()).then_some(Step { moves, is_new: true, before, after }))
}

fn recorded(name: &str, record: &str) -> Option<Step> {
    record.lines().find_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [file, moves, before, after] if file == name => Some(Step {
            moves: moves.split(',').filter_map(|word| word.parse().ok()).collect(),
            is_new: false,
            before: before.to_owned(),
            after: after.to_owned(),
        }),
        _ => None,
    })
}

/// A node may go on only if it trusts the key that will be in use, and will still trust the one that is. Then nodes
/// before and after the step understand each other, in whichever direction it goes.
fn moves(key: &str, path: &str, present: &[String], wanted: &[String]) -> Result<Vec<Move>, String> {
    let (Some(in_use), Some(next)) = (present.first(), wanted.first()) else {
        return Err(format!("{path} is damaged; remove it, and run this again"));
    };
    if !wanted.iter().any(|it| present.contains(it)) {
        return Err(format!(
            "this node does not know this {key}: it missed a step of a rotation, or this is another cluster's bundle. \
             'kubekiln secrets rotate FILE {key} --back' goes back a step"
        ));
    }
    if !(present.contains(next) && wanted.contains(in_use)) {
        return Err(format!(
            "this node missed a step of the rotation of {key}, or this bundle is an older copy. Go to the step between, \
             as with 'kubekiln secrets rotate FILE {key} --back', and apply that first"
        ));
    }
    let found = [
        (Move::Trust, wanted.iter().any(|it| !present.contains(it))),
        (Move::Switch, next != in_use),
        (Move::Drop, present.iter().any(|it| !wanted.contains(it))),
    ];
    Ok(found.into_iter().filter_map(|(it, is_made)| is_made.then_some(it)).collect())
}

/// Why a master could not carry the steps out.
fn obstacle(steps: &Steps, now: &Observed, new: &NodeConfig) -> Option<String> {
    let begins_any = |name| steps.0.get(name).is_some_and(|step| step.is_new);
    let script = Record(new).text("/opt/kubekiln/bin/certificates");
    if Record(new).is_master() && LISTS.into_iter().any(begins_any) && !script.contains("is_issued_by") {
        return Some(
            "your own common/certificates.sh is from a kubekiln that could not rotate keys; export that template again"
                .to_owned(),
        );
    }
    // The node leaves an encryption.yaml alone if it has more in it than the keys of encryption.key.
    let keys = Record(&now.config).text(&path_of(ENCRYPTION_KEY));
    let is_usual = |line: &str| {
        let key =
            line.strip_prefix("  - secretbox: {keys: [{name: key1, secret: \"").and_then(|it| it.strip_suffix("\"}]}"));
        key.is_some_and(|key| keys.lines().any(|known| known == key))
            || ["apiVersion: ", "kind: "].iter().any(|start| line.starts_with(start))
            || ["resources:", "- resources: [secrets]", "  providers:", "  - identity: {}"].contains(&line)
    };
    let is_edited = now.host.encryption_config.as_ref().is_some_and(|text| !text.lines().all(is_usual));
    (is_edited && begins_any(ENCRYPTION_KEY)).then(|| {
        format!(
            "{}/encryption.yaml has been edited, so encryption-key cannot be rotated. Rewrite what the edit encrypts, \
             remove the file, and restart kubekiln-certificates.service and the API server",
            Record(new).setting(PROVISIONED, "kube_certs_path").unwrap_or_default()
        )
    })
}

fn add_notes(steps: &Steps, plan: &mut Plan) {
    let meanings = [
        (Move::Trust, "trust another key too"),
        (Move::Switch, "switch to the other key"),
        (Move::Drop, "stop trusting the other key"),
    ];
    for (name, (it, meaning)) in LISTS.into_iter().flat_map(|name| meanings.map(|meaning| (name, meaning))) {
        plan.notes.extend(steps.begins(name, it).then(|| format!("{}: the node will {meaning}", key_name(name))));
    }
}

fn chosen<const N: usize>(steps: [(bool, ClusterStep); N]) -> Vec<ClusterStep> {
    steps.into_iter().filter_map(|(is_due, step)| is_due.then_some(step)).collect()
}

fn add_masters_steps(steps: &Steps, is_classic: bool, plan: &mut Plan) {
    plan.before = chosen([
        (steps.begins(CA, Move::Switch) && !steps.begins(CA, Move::Undo), ClusterStep::GivePodsBothCas),
        (steps.begins(ENCRYPTION_KEY, Move::Drop), ClusterStep::RewriteSecrets),
        (steps.begins(SIGNING_KEY, Move::Drop), ClusterStep::ReissueTokens),
    ]);
    plan.after = chosen([
        (steps.finishes(ENCRYPTION_KEY, Move::Drop), ClusterStep::ReadSecrets),
        (steps.finishes(FRONT_PROXY_CA, Move::Drop), ClusterStep::PublishFrontProxyCa),
        (steps.finishes(CA, Move::Drop), ClusterStep::PublishCa),
        // Classic pods read their token once.
        (is_classic && steps.finishes(SIGNING_KEY, Move::Drop), ClusterStep::RestartAddonsForTokens),
        (!is_classic && steps.finishes(SIGNING_KEY, Move::Switch), ClusterStep::AwaitPodTokens),
    ]);
}

fn add_minions_steps(steps: &Steps, bootstraps: bool, plan: &mut Plan) {
    let is_new_key = [Move::Switch, Move::Rejoin];
    plan.before = chosen([
        (bootstraps && is_new_key.iter().any(|it| steps.begins(CA, *it)), ClusterStep::TryBootstrapToken),
        // After a switch it keeps them until the rest of the update has proved healthy.
        (bootstraps && steps.begins(CA, Move::Rejoin), ClusterStep::ForgetKubeletCertificates),
    ]);
    plan.after = chosen([
        (bootstraps && is_new_key.iter().any(|it| steps.finishes(CA, *it)), ClusterStep::RenewKubeletCertificates),
        (is_new_key.iter().any(|it| steps.finishes(SIGNERS, *it)), ClusterStep::AwaitPodTokens),
    ]);
}
