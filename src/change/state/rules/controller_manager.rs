//! What the controller manager has handed out and signed.

use ipnet::IpNet;

use super::api_server::token_key;
use super::etcd::member_hosts;
use super::{CLOUD_PROVIDER, has_built_in_cloud, is_turned_off, trust};
use crate::change::state::Outcome;
use crate::change::state::read::{Side, programs};
use crate::change::state::rule::{Change, Form, StateRule, Subject};
use crate::change::state::watch::{Syntax, Watch};

const ALLOCATES: &str = "--allocate-node-cidrs";
const COMMON_SIGNER: &str = "--cluster-signing-key-file";

pub static CONTROLLER_MANAGER: Subject = Subject {
    name: "kube-controller-manager",
    read: programs::controller_manager,
    syntax: Syntax::Kubernetes,
    rules: RULES,
};

const RULES: &[StateRule] = &[
    StateRule::depends(&["--cluster-cidr"], |change| {
        let ranges = |texts: &[String]| texts.iter().filter_map(|it| it.parse().ok()).collect::<Vec<IpNet>>();
        let (old, new) = (ranges(change.old), ranges(change.new));
        change.refused_if(
            allocates(change) && !(old.len() == new.len() && new.iter().zip(&old).all(|(new, old)| new.contains(old))),
            "must hold the ranges that nodes have been given, or the controller exits: keep it, or widen it",
        )
    })
    .form(Form::List),
    StateRule::depends(&["--node-cidr-mask-size-ipv4", "--node-cidr-mask-size"], |change| mask(change, '.'))
        .unset_is("24"),
    StateRule::depends(&["--node-cidr-mask-size-ipv6", "--node-cidr-mask-size"], |change| mask(change, ':'))
        .unset_is("64"),
    StateRule::depends(&["--cidr-allocator-type"], |change| {
        change.refused_if(allocates(change), "cannot change, because nodes keep the ranges that they have: keep it")
    })
    .unset_is("RangeAllocator"),
    StateRule::note(&[ALLOCATES], "counts for nodes that have no pod range yet, and the others keep theirs")
        .unset_is("false")
        .form(Form::Switch),
    StateRule::note(
        &["--service-cluster-ip-range"],
        "must be the API server's, or a new node may be given Services' addresses",
    )
    .form(Form::List),
    StateRule::depends(&["--cluster-name"], |change| {
        change.refused_if(
            has_built_in_cloud(change.before),
            "cannot change, because the cloud's load balancers and routes are found by it: keep it",
        )
    })
    .unset_is("kubernetes")
    .watched(|side| Watch::same_if(has_built_in_cloud(side))),
    CLOUD_PROVIDER,
    StateRule::compares(&["--root-ca-file"], trust::authorities)
        .form(Form::File)
        .watched(|it| trust::watch(it, "--root-ca-file")),
    StateRule::compares(&["--service-account-private-key-file"], token_key).form(Form::File),
    signer(&["--cluster-signing-kubelet-client-key-file", COMMON_SIGNER]),
    signer(&["--cluster-signing-kubelet-serving-key-file", COMMON_SIGNER]),
    other_signer(&["--cluster-signing-kube-apiserver-client-key-file"]),
    other_signer(&["--cluster-signing-legacy-unknown-key-file"]),
    StateRule::depends(&["--use-service-account-credentials"], |change| {
        change.refused_if(
            is_turned_off(change),
            "cannot be turned off, because RBAC grants the controllers' rights to those accounts: keep it on",
        )
    })
    .unset_is("false")
    .form(Form::Switch)
    .watched(|side| Watch::same().or_new_if(side.text("--use-service-account-credentials") == Some("true"))),
    StateRule::depends(&["--leader-elect"], |change| second_leader(change).filter(|_| is_turned_off(change)))
        .unset_is("true")
        .form(Form::Switch),
    StateRule::depends(&["--leader-elect-resource-name"], second_leader).unset_is("kube-controller-manager"),
    StateRule::depends(&["--leader-elect-resource-namespace"], second_leader).unset_is("kube-system"),
    StateRule::depends(&["--leader-elect-resource-lock"], |change| {
        let lock = |side: &Side| match (side.text("--leader-elect-resource-lock"), side.settings.minor) {
            (Some(lock), _) => lock.to_owned(),
            (None, Some(..17)) => "endpoints".to_owned(),
            (None, Some(17..20)) => "endpointsleases".to_owned(),
            (None, _) => "leases".to_owned(),
        };
        // A name such as `endpointsleases` holds both locks.
        let (old, new) = (lock(change.before), lock(change.after));
        second_leader(change).filter(|_| !old.contains(&new) && !new.contains(&old))
    }),
    StateRule::depends(&["--controllers"], |change| {
        change.note_if(
            change.added().any(|name| name.starts_with('-')) || change.dropped().any(|name| !name.starts_with('-')),
            "turns a controller off, so its objects are no longer kept up, and its finalizers block deletions",
        )
    })
    .unset_is("*")
    .form(Form::Set)
    .unwatched(),
    StateRule::note(
        &["--legacy-service-account-token-clean-up-period"],
        "decides when token Secrets that were not used are deleted",
    ),
];

/// The certificate belongs to the key, and moves to another file during a rotation. So the key stands for both.
const fn signer(keys: &'static [&'static str]) -> StateRule {
    StateRule::compares(keys, |change| trust::signing_key(change, false, "kubelets' certificates")).form(Form::File)
}

/// Nothing of kubekiln's depends on it.
const fn other_signer(keys: &'static [&'static str]) -> StateRule {
    StateRule::note(keys, "must name a CA that is trusted by those who get this signer's certificates")
        .form(Form::Path)
        .unset_is("/etc/kubekiln/pki/ca-key.pem")
}

fn allocates(change: &Change) -> bool {
    [change.before, change.after]
        .iter()
        .all(|side| side.text(ALLOCATES).is_some_and(|it| crate::go::switch(it) == Ok(true)))
}

/// `separator` tells the family's ranges from the other's.
fn mask(change: &Change, separator: char) -> Option<Outcome> {
    change.refused_if(
        allocates(change) && change.after.text("--cluster-cidr").is_some_and(|ranges| ranges.contains(separator)),
        "cannot change, because nodes keep the ranges that they have and the pod network expects one size: keep it, \
         or move the workloads to a new cluster",
    )
}

fn second_leader(change: &Change) -> Option<Outcome> {
    change.refused_if(
        member_hosts(change.after.config).len() > 1,
        "cannot change with several masters, because two controller managers would act at once: keep it",
    )
}
