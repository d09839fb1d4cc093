//! The parameters that hold state and that are no program's flag or field.

use super::etcd::member_hosts;
use crate::change::state::Outcome;
use crate::change::state::read::{Side, known_text, programs};
use crate::change::state::rule::{Change, StateRule, Subject};
use crate::change::state::watch::{Syntax, Watch};
use crate::layout::{API_MANIFEST, CERTIFICATE_PLAN};

pub const MOVED_PORT: &str = "cannot change, because nodes, kubeconfigs and load balancers use the old port and would \
    lose the API: keep `kubernetes_port`, and let a load balancer offer another port to people";

pub static DNS_SERVICE: Subject = Subject {
    name: "cluster DNS",
    read: programs::dns_service,
    syntax: Syntax::Parameters,
    rules: &[StateRule::refused(
        &["dns_service_ip"],
        "cannot change, because a Service keeps its address: apply the new one with `addons.dns: false`, run `kubectl \
         -n kube-system delete service kube-dns --ignore-not-found`, apply with DNS on again, and recreate every pod",
    )
    .watched(|_| Watch::pattern("clusterIP:.*"))],
};

pub static NODE: Subject = Subject {
    name: "the node",
    read: programs::node,
    syntax: Syntax::Parameters,
    rules: &[
        StateRule::depends(&["api_address"], api_address).watched(|side| {
            let Some(names) = certified_names(side) else { return Watch::default() };
            let addresses = names.into_iter().chain(member_hosts(side.config));
            Watch::pattern("^API_ADDRESS=.*").tolerating(addresses.map(|address| format!("API_ADDRESS={address}")))
        }),
        // On a master, the API server's own flag stands for it.
        StateRule::depends(&["kubernetes_port"], |change| change.refused_if(!is_master(change.after), MOVED_PORT))
            .watched(|side| if is_master(side) { Watch::default() } else { Watch::pattern(r#":[0-9]+"$"#) }),
        StateRule::depends(&["kubeadm"], kubeadm).watched(|_| Watch::pattern("^BESIDE_KUBEADM=.*")),
        StateRule::note(
            &["node_subnet"],
            "changes, so the node may get another address; its pods on the host's network keep the old one until they restart",
        ),
        StateRule::refused(
            &["arch"],
            "cannot change, because the machine could not run the programs: replace the node",
        )
        .watched(|side| if side.text("arch").is_some() { Watch::pattern("-(amd|arm)64 ") } else { Watch::default() }),
    ],
};

pub static MAGNUM: Subject = Subject {
    name: "Magnum",
    read: programs::magnum,
    syntax: Syntax::Parameters,
    rules: &[StateRule::refused(
        &["cluster_uuid"],
        "cannot change, because another cluster's CA would sign this node's certificates: keep it, or replace the \
         node",
    )
    .watched(|_| Watch::pattern("^CLUSTER_UUID=.*"))],
};

fn is_master(side: &Side) -> bool {
    side.config.file(API_MANIFEST).is_some()
}

/// The names in the API server's certificate. `None` on a minion, and without TLS.
fn certified_names(side: &Side) -> Option<Vec<String>> {
    let plan = known_text(side.config.file(CERTIFICATE_PLAN)?)?;
    let names = plan.lines().find_map(|line| line.strip_prefix("issue apiserver ")?.rsplit(' ').next())?;
    Some(names.trim_matches('"').split(',').filter(|name| !name.starts_with('$')).map(str::to_owned).collect())
}

fn api_address(change: &Change) -> Option<Outcome> {
    let old = change.old.first()?;
    // A master has its own address in its certificate anyway.
    let is_a_masters = member_hosts(change.before.config).contains(old);
    if certified_names(change.after).is_some_and(|names| !names.contains(old)) && !is_a_masters {
        return change.refused(
            "cannot drop the old address from the API's certificate while minions use it: list that in \
             `api_extra_names` until every node is updated",
        );
    }
    change.note("changes, so the API must answer at both addresses until every node is updated")
}

fn kubeadm(change: &Change) -> Option<Outcome> {
    match change.new.is_empty() {
        true => change.irreversible("is removed, so Secrets are encrypted, and no master of kubeadm's can run again"),
        false => change
            .refused("cannot be added to a master that runs without it, since that encrypts the Secrets: remove it"),
    }
}
