//! The terms of a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::impact::{Effect, pod_at};

/// Something that runs on a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Unit(String),
    /// By its manifest's name, without the extension.
    Pod(String),
}

/// A DaemonSet or Deployment of one of kubekiln's own add-ons.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Workload {
    pub name: String,
    pub is_daemon_set: bool,
    pub is_only_on_masters: bool,
    /// Where the API has it, and the list of its pods.
    pub path: String,
    pub pods_path: String,
    pub images: Vec<String>,
}

/// What a node has to show before any node changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    User(String),
    Group(String),
    /// A name, which may be a glob, or a hardware address.
    Interface(String),
    Disk {
        device: String,
        format: String,
    },
    BootLoader,
    SnapshotRoom,
    Downloads,
    Image(String),
    RktImage(String),
}

/// What a node has to show before it keeps a change, in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    Health,
    Pod,
    Rollout(Workload),
    Login,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitChange {
    Enable,
    Disable,
    Mask,
    Unmask,
    /// It has left the config, so it is disabled and stopped.
    Retire,
}

/// What the node's runner carries out. It can undo each, except where [`Plan::irreversible`] says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum NodeStep {
    Snapshot,
    UpdateUser(String),
    KernelArguments {
        gone: Vec<String>,
        new: Vec<String>,
    },
    Write(String),
    Remove(String),
    /// Only a boot may start or stop the unit of a disk.
    SetUnit {
        name: String,
        change: UnitChange,
        is_of_disk: bool,
    },
    ResetKubelet(Vec<String>),
    /// The unit should run, and does not. Nothing waits for it, so one that stays broken holds no other change back.
    Start(String),
    Restart(Subject),
}

/// What `apply` does for a step of a key rotation or a move from kubeadm, before or after the node's own steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterStep {
    GivePodsBothCas,
    RewriteSecrets,
    ReissueTokens,
    TryBootstrapToken,
    ForgetKubeletCertificates,
    ReadSecrets,
    PublishFrontProxyCa,
    PublishCa,
    RestartAddonsForTokens,
    RenewKubeletCertificates,
    AwaitPodTokens,
    TakeOverAddons,
    EncryptSecrets,
    Settle,
}

/// What a change means for a node, as a review says it. The costlier come later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    Snapshot,
    UpdateUser(String),
    UpdateNode,
    Start(String),
    Stop(Subject),
    Restart(Subject),
    RollOut(Workload),
    Drain,
    Reboot,
    Reprovision,
}

/// What one changed file or section accounts for.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Cause {
    pub actions: BTreeSet<Action>,
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub needs: BTreeSet<Need>,
    pub before: Vec<ClusterStep>,
    pub steps: Vec<NodeStep>,
    pub proofs: BTreeSet<Proof>,
    pub after: Vec<ClusterStep>,
    /// What `apply` changes on the Node, once the machine has its files.
    pub marks: super::marks::Edit,
    pub drains: bool,
    pub needs_reboot: bool,
    /// The settings for which that reboot has to follow at once.
    pub reboots_for: Vec<String>,
    /// The files that only a boot reads. If that boot fails, the node puts them back.
    pub for_boot: BTreeSet<String>,
    pub changes_minor: bool,
    pub changes_keys: bool,
    /// etcd's new release may change its data, so it stays once it has started.
    pub migrates_etcd: bool,
    pub irreversible: Vec<String>,
    /// What it means for the cluster, beyond what the causes say.
    pub notes: Vec<String>,
    /// What stays as it is, since its change requires reprovisioning.
    pub held: Vec<String>,
    /// The text of each written file that is not the config's.
    pub own_texts: BTreeMap<String, String>,
    /// By path, or by the name of a section.
    pub causes: BTreeMap<String, Cause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Refusal {
    pub kind: &'static str,
    /// With the way round.
    pub reason: String,
}

pub struct Refused {
    pub reasons: Vec<Refusal>,
    /// What the change would have come to. A review shows it.
    pub would_be: Plan,
}

impl Refusal {
    /// The kind of those that a newly installed node gets round.
    pub const REPROVISION: &str = "reprovision";

    pub fn of_state(reason: String) -> Self {
        Self { kind: "holds-state", reason }
    }

    pub fn reprovision(reason: String) -> Self {
        Self { kind: Self::REPROVISION, reason }
    }
}

impl Subject {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Unit(name) => Effect::Unit(name.clone()),
            Self::Pod(name) => Effect::Pod(name.clone()),
        }
    }

    /// How a node's scripts spell it.
    pub fn word(&self) -> String {
        match self {
            Self::Unit(name) => name.clone(),
            Self::Pod(name) => format!("pod:{name}"),
        }
    }

    pub fn of_word(word: &str) -> Option<Self> {
        let pod = word.strip_prefix("pod:").map(|name| Self::Pod(name.to_owned()));
        pod.or_else(|| crate::node::is_unit_name(word).then(|| Self::Unit(word.to_owned())))
    }
}

impl Action {
    pub fn of_effect(effect: &Effect) -> Self {
        match effect {
            Effect::Unit(name) => Self::Restart(Subject::Unit(name.clone())),
            Effect::Pod(name) => Self::Restart(Subject::Pod(name.clone())),
            Effect::Reboot => Self::Reboot,
            Effect::Reprovision => Self::Reprovision,
        }
    }
}

impl NodeStep {
    pub fn action(&self) -> Option<Action> {
        match self {
            Self::Snapshot => Some(Action::Snapshot),
            Self::UpdateUser(name) => Some(Action::UpdateUser(name.clone())),
            Self::Remove(path) => pod_at(path).map(|name| Action::Stop(Subject::Pod(name.to_owned()))),
            Self::SetUnit { name, change: UnitChange::Disable | UnitChange::Mask | UnitChange::Retire, is_of_disk } => {
                (!is_of_disk).then(|| Action::Stop(Subject::Unit(name.clone())))
            }
            Self::Start(name) => Some(Action::Start(name.clone())),
            Self::Restart(subject) => Some(Action::Restart(subject.clone())),
            // A restart or a reboot follows each of these, where one is needed.
            Self::SetUnit { change: UnitChange::Enable | UnitChange::Unmask, .. }
            | Self::KernelArguments { .. }
            | Self::Write(_)
            | Self::ResetKubelet(_) => None,
        }
    }
}

impl Plan {
    pub fn has_work(&self) -> bool {
        !(self.before.is_empty() && self.steps.is_empty() && self.after.is_empty() && self.marks.changes.is_empty())
    }

    /// Whether it stops or restarts anything.
    pub fn disturbs(&self) -> bool {
        self.proofs.contains(&Proof::Health)
    }

    pub fn rollouts(&self) -> impl Iterator<Item = &Workload> {
        self.proofs.iter().filter_map(|proof| if let Proof::Rollout(workload) = proof { Some(workload) } else { None })
    }

    /// All that happens on the node, apart from files being written and removed.
    pub fn actions(&self) -> BTreeSet<Action> {
        let flagged = [
            (self.drains, Action::Drain),
            (self.needs_reboot, Action::Reboot),
            (!self.marks.changes.is_empty(), Action::UpdateNode),
        ];
        let flagged = flagged.into_iter().filter_map(|(is_due, action)| is_due.then_some(action));
        let rollouts = self.rollouts().cloned().map(Action::RollOut);
        self.steps.iter().filter_map(NodeStep::action).chain(flagged).chain(rollouts).collect()
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit(name) => f.write_str(name),
            Self::Pod(name) => write!(f, "the static pod {name}"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Snapshot => f.write_str("save a snapshot of etcd"),
            Self::UpdateUser(name) => write!(f, "update the user {name}"),
            Self::UpdateNode => f.write_str("update the Node's labels, taints or annotations"),
            Self::Start(name) => write!(f, "start {name}"),
            Self::Stop(subject) => write!(f, "stop {subject}"),
            Self::Restart(subject) => write!(f, "restart {subject}"),
            Self::RollOut(Workload { name, is_daemon_set: true, .. }) => write!(f, "roll out {name}"),
            Self::RollOut(Workload { name, .. }) => write!(f, "roll out {name} where it runs"),
            Self::Drain => f.write_str("drain"),
            Self::Reboot => f.write_str("reboot"),
            Self::Reprovision => f.write_str("reprovision"),
        }
    }
}

impl fmt::Display for NodeStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(path) => write!(f, "write {path}"),
            Self::Remove(path) => {
                write!(f, "remove {path}")?;
                self.action().map_or(Ok(()), |stop| write!(f, ", and {stop}"))
            }
            Self::KernelArguments { gone, new } => {
                let words = gone.iter().map(|it| format!(" -{it}")).chain(new.iter().map(|it| format!(" +{it}")));
                write!(f, "change the kernel arguments:{}", words.collect::<String>())
            }
            Self::SetUnit { name, change, is_of_disk } => match change {
                UnitChange::Enable => write!(f, "enable {name}"),
                UnitChange::Unmask => write!(f, "unmask {name}"),
                UnitChange::Mask => write!(f, "stop {name}, and mask it"),
                UnitChange::Retire if *is_of_disk => write!(f, "disable {name}"),
                UnitChange::Disable | UnitChange::Retire => write!(f, "stop {name}, and disable it"),
            },
            Self::ResetKubelet(paths) => write!(f, "stop the kubelet, and remove {}", paths.join(", ")),
            Self::Snapshot | Self::UpdateUser(_) | Self::Start(_) | Self::Restart(_) => {
                self.action().map_or(Ok(()), |it| it.fmt(f))
            }
        }
    }
}

impl fmt::Display for ClusterStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GivePodsBothCas => "replace the pods of kubekiln's add-ons, so that they trust both CAs",
            Self::RewriteSecrets => "rewrite every Secret; afterwards, older backups of etcd need the dropped key",
            Self::ReissueTokens => "give Secrets of the type service-account-token new tokens; copies stop working",
            Self::TryBootstrapToken => "check that the API accepts the bootstrap token under the wanted CA",
            Self::ForgetKubeletCertificates => "remove the kubelet's certificates from the other CA",
            Self::ReadSecrets => "check that every Secret can be read",
            Self::PublishFrontProxyCa => "take the old front proxy CA from aggregated API servers",
            Self::PublishCa => "take the old CA from aggregated API servers and from the pods of kubekiln's add-ons",
            Self::RestartAddonsForTokens => "replace the pods of kubekiln's add-ons, so that they read new tokens",
            Self::RenewKubeletCertificates => "get the kubelet new certificates, with its ticket",
            Self::AwaitPodTokens => "wait until the node's pods have new tokens",
            Self::TakeOverAddons => "take kube-proxy and CoreDNS over from kubeadm",
            Self::EncryptSecrets => "once every master has its new files, encrypt the Secrets and end `kubeadm join`",
            Self::Settle => "record that these steps are finished",
        })
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(name) => write!(f, "find the user {name}"),
            Self::Group(name) => write!(f, "find the group {name}"),
            Self::Interface(name) => write!(f, "find the interface {name}"),
            Self::Disk { device, .. } => write!(f, "use the disk {device}"),
            Self::BootLoader => f.write_str("find the boot loader's settings"),
            Self::SnapshotRoom => f.write_str("find room for a snapshot of etcd"),
            Self::Downloads => f.write_str("fetch the downloads"),
            Self::Image(name) | Self::RktImage(name) => write!(f, "pull {name}"),
        }
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Health => f.write_str("it stays healthy"),
            Self::Pod => f.write_str("a pod starts"),
            Self::Rollout(workload) => write!(f, "{} rolls out", workload.name),
            Self::Login => f.write_str("a new login works"),
        }
    }
}
