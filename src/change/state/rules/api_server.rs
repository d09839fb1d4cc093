//! Where the API server finds the cluster's objects, and whom it lets in.

use std::collections::BTreeMap;

use super::etcd::{Url, member_hosts};
use super::parameters::MOVED_PORT;
use super::{CLOUD_PROVIDER, encryption, is_turned_off, trust};
use crate::change::record::Record;
use crate::change::state::Outcome;
use crate::change::state::read::{Side, known_text, programs, yaml};
use crate::change::state::rule::{Change, Form, StateRule, Subject};
use crate::change::state::watch::{Syntax, Watch};
use crate::kubernetes::{Program, gates};

const ISSUER: &str = "--service-account-issuer";
const AUDIENCES: &[&str] = &["--api-audiences", "--service-account-api-audiences"];
const KEY_FILE: &str = "--service-account-key-file";
const AUTHORIZATION_FILE: &str = "--authorization-config";
/// kubekiln turns it on there. From the next release on, the stable version serves its objects.
const POLICIES_OF_V1_29: &str = "admissionregistration.k8s.io/v1beta1";

pub static API_SERVER: Subject =
    Subject { name: "kube-apiserver", read: programs::api_server, syntax: Syntax::Kubernetes, rules: RULES };

const RULES: &[StateRule] = &[
    StateRule::refused(
        &["--etcd-prefix"],
        "cannot change, because every object is stored under the old one and the cluster would look empty: keep it, \
         or move the workloads to a new cluster",
    )
    .unset_is("/registry")
    .form(Form::Path),
    StateRule::depends(&["--etcd-servers"], |change| {
        change.refused_if(
            !is_same_etcd(change, change.old, change.new),
            "names another etcd, which lacks the cluster's objects: keep one of the old servers in the list while you \
             add and remove members",
        )
    })
    .form(Form::Set),
    StateRule::depends(&["--etcd-servers-overrides"], overrides).form(Form::Set),
    StateRule::compares(&["--storage-backend"], storage_backend).watched(|side| match side.settings.minor {
        Some(6) if side.text("--storage-backend").is_none() => Watch::same().and(r":v1\.5\."),
        _ => Watch::same(),
    }),
    StateRule::depends(&["--storage-media-type"], |change| {
        change.irreversible("stores objects in another encoding from now on")
    })
    .unset_is("application/vnd.kubernetes.protobuf"),
    StateRule::depends(&["--storage-versions", "--storage-version"], |change| {
        change.irreversible("stores objects in other versions from now on")
    })
    .form(Form::Set),
    StateRule::depends(&["--emulated-version"], emulated_version).form(Form::Set),
    StateRule::depends(&["--min-compatibility-version"], |change| {
        change.irreversible("may store objects in versions that an earlier release cannot read")
    }),
    StateRule::compares(encryption::FLAGS, encryption::judge).form(Form::File).watched(encryption::watch),
    StateRule::depends(&[ISSUER], issuers).form(Form::List).watched(|_| Watch::same().or_new()),
    StateRule::depends(AUDIENCES, audiences).form(Form::Set),
    StateRule::compares(&[KEY_FILE], trust::verifying_keys).form(Form::Files).watched(|it| trust::watch(it, KEY_FILE)),
    StateRule::compares(&["--service-account-signing-key-file"], token_key).form(Form::File),
    StateRule::refused(
        &["--service-account-signing-endpoint"],
        "cannot change, because another signer lacks the key of the pods' tokens: keep it, and replace the key with \
         `kubekiln secrets rotate`",
    ),
    StateRule::compares(&["--client-ca-file"], trust::authorities)
        .form(Form::File)
        .watched(|side| trust::watch(side, "--client-ca-file")),
    StateRule::compares(&["--requestheader-client-ca-file"], trust::authorities)
        .form(Form::File)
        .watched(|side| trust::watch(side, "--requestheader-client-ca-file").or_new()),
    StateRule::compares(&["--etcd-cafile"], trust::authorities)
        .form(Form::File)
        .watched(|side| trust::watch(side, "--etcd-cafile")),
    StateRule::depends(&["--tls-cert-file"], |change| trust::certificate(change, "nodes and pods")).form(Form::File),
    StateRule::compares(&[AUTHORIZATION_FILE, "--authorization-mode"], authorizers).form(Form::Files).watched(|side| {
        let file = side.text(AUTHORIZATION_FILE).and_then(|path| side.config.file(path));
        let has_needed =
            authorizer_types(side).is_none_or(|types| needed(side).iter().all(|it| types.contains(&it.to_string())));
        Watch::same()
            .or_new_if(has_needed)
            .with_content(file, Watch::pattern(r#"type"?: *"?(Node|RBAC|ABAC)"#).or_new())
    }),
    StateRule::note(&["--authorization-policy-file"], "must go on granting the group system:nodes what kubelets need")
        .form(Form::Path)
        .unset_is("/etc/kubernetes/config/nodes-policy.jsonl"),
    StateRule::depends(&["--enable-bootstrap-token-auth", "--experimental-bootstrap-token-auth"], |change| {
        change.refused_if(
            is_turned_off(change),
            "cannot be turned off, because minions need the token to join, and again when the CA is rotated or their \
             certificate has run out: keep it on, and replace a leaked token with `kubekiln secrets update --token`",
        )
    })
    .unset_is("false")
    .form(Form::Switch),
    StateRule::depends(&["--secure-port"], |change| change.refused_if(has_tls(change.after), MOVED_PORT))
        .unset_is("6443")
        .watched(|side| Watch::same_if(has_tls(side))),
    StateRule::depends(&["--insecure-port", "--port"], |change| change.refused_if(!has_tls(change.after), MOVED_PORT))
        .unset_is("8080")
        .watched(|side| Watch::same_if(!has_tls(side))),
    StateRule::depends(&["--bind-address"], |change| {
        change.refused_if(
            has_tls(change.after)
                && change.new_text().parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback()),
            "would hide the API from the minions and pods that use it: remove the flag",
        )
    })
    .watched(|side| Watch::same_if(has_tls(side))),
    StateRule::note(
        &["--advertise-address"],
        "is where pods reach this master, so it must be an address of the machine",
    ),
    StateRule::refused(
        &["--service-cluster-ip-range", "--portal-net"],
        "cannot change, because Services keep their addresses: keep it, and from v1.33 add a ServiceCIDR object for \
         more",
    )
    .unset_is("10.0.0.0/24")
    .form(Form::List),
    StateRule::depends(&["--service-node-port-range", "--service-node-ports"], |change| {
        let [old, new] = [change.old_text(), change.new_text()].map(|it| crate::go::port_range(it).ok().flatten());
        let is_kept = old.zip(new).is_some_and(|(old, new)| new.contains(old.start()) && new.contains(old.end()));
        change.note_if(!is_kept, "leaves out ports that Services may have, which keep them until they are recreated")
    })
    .unset_is("30000-32767")
    .unwatched(),
    StateRule::depends(&["--runtime-config"], served_apis)
        .form(Form::Set)
        .watched(|_| Watch::same().tolerating([format!("--runtime-config={POLICIES_OF_V1_29}=true")])),
    StateRule::depends(&["--feature-gates"], |change| {
        let minor = Record(change.after.config).kubelet_minor();
        let is_default =
            |gate| minor.and_then(|minor| gates::is_on(Program::ApiServer, minor, gate, &[])) == Some(true);
        let is_lost = |gate| !is_default(gate) || change.added().any(|it| it.strip_suffix("=false") == Some(gate));
        change.note_if(
            change.dropped().filter_map(|gate| gate.strip_suffix("=true")).any(is_lost),
            "no longer turns a feature on, and stored objects may still use its fields",
        )
    })
    .form(Form::Set)
    .unwatched(),
    StateRule::depends(&["--allow-privileged"], |change| {
        change.note_if(
            is_turned_off(change),
            "is off, so privileged pods such as kube-proxy's run on and cannot be recreated",
        )
    })
    .unset_is("false")
    .form(Form::Switch)
    .unwatched(),
    StateRule::note(
        &["--endpoint-reconciler-type"],
        "differs among the masters until all have it, so pods may miss some of them",
    )
    .unset_is("lease"),
    renames_users(&["--oidc-issuer-url"]),
    renames_users(&["--oidc-username-claim"]).unset_is("sub"),
    renames_users(&["--oidc-username-prefix"]),
    renames_users(&["--oidc-groups-claim"]),
    StateRule::depends(&["--oidc-groups-prefix"], renames_groups).unwatched(),
    CLOUD_PROVIDER,
];

const fn renames_users(keys: &'static [&'static str]) -> StateRule {
    StateRule::depends(keys, may_rename).unwatched()
}

fn may_rename(change: &Change) -> Option<Outcome> {
    let has_provider = [change.before, change.after].iter().all(|side| side.text("--oidc-issuer-url").is_some());
    change.note_if(has_provider, "may rename users or groups, and role bindings keep the old names")
}

/// The prefix has a default, so this can be news to somebody who changed no parameter.
fn renames_groups(change: &Change) -> Option<Outcome> {
    if [change.before, change.after].iter().any(|side| side.text("--oidc-groups-claim").is_none()) {
        return may_rename(change);
    }
    let (old, new) = (change.old_text(), change.new_text());
    let kept = if old.is_empty() { "-" } else { old };
    change.note(&format!(
        "renames each of the provider's groups from `{old}NAME` to `{new}NAME`, so their members lose what is bound to \
         the old names: bind the new names first, or keep the old with `oidc.groups_prefix: \"{kept}\"`"
    ))
}

fn has_tls(side: &Side) -> bool {
    side.text("--tls-cert-file").is_some()
}

/// For the key that signs tokens, here or in the controller manager.
pub fn token_key(change: &Change) -> Option<Outcome> {
    let accepts_two = |side: &Side| Side::of(&API_SERVER, side.config).items(KEY_FILE).len() > 1;
    trust::signing_key(change, accepts_two(change.before) && accepts_two(change.after), "tokens")
}

/// Whether two lists of servers share one, or both name only the masters' own.
fn is_same_etcd(change: &Change, old: &[String], new: &[String]) -> bool {
    let is_own = |side: &Side, servers: &[String]| {
        let members = member_hosts(side.config);
        let listeners = Side::of(&super::etcd::ETCD, side.config);
        let listens_on = |port: &str| listeners.items("--listen-client-urls").iter().any(|url| url.ends_with(port));
        let is_member = |server: &String| {
            Url::parse(server).is_some_and(|url| url.is_local() || members.iter().any(|host| host == url.host))
                && server.rfind(':').is_some_and(|at| listens_on(server[at..].trim_end_matches('/')))
        };
        !servers.is_empty() && servers.iter().all(is_member)
    };
    old.iter().any(|server| new.contains(server)) || is_own(change.before, old) && is_own(change.after, new)
}

fn overrides(change: &Change) -> Option<Outcome> {
    let servers = |side: &Side, overrides: &[String], resource: &str| -> Vec<String> {
        let own = overrides.iter().find_map(|entry| entry.strip_prefix(resource)?.strip_prefix('#'));
        let servers = own.map_or_else(|| side.items("--etcd-servers"), |servers| servers.split(';').collect());
        servers.into_iter().map(str::to_owned).collect()
    };
    let resources = change.dropped().chain(change.added()).filter_map(|entry| entry.split('#').next());
    let is_moved = |resource: &&str| {
        !is_same_etcd(
            change,
            &servers(change.before, change.old, resource),
            &servers(change.after, change.new, resource),
        )
    };
    let moved: Vec<&str> = resources.filter(is_moved).collect();
    if moved.iter().all(|resource| resource.ends_with("/events")) {
        return change.note_if(!moved.is_empty(), "moves events to another etcd, so those that are stored are lost");
    }
    change.refused("would look for a resource in another etcd, which lacks its objects: keep it, or move only events")
}

fn storage_backend(change: &Change) -> Option<Outcome> {
    let backend = |side: &Side| match side.text("--storage-backend") {
        Some(backend) => backend.to_owned(),
        None => if side.settings.minor == Some(5) { "etcd2" } else { "etcd3" }.to_owned(),
    };
    let old = backend(change.before);
    let media_type = if old == "etcd2" { " and `storage-media-type: application/json`" } else { "" };
    change.refused_if(
        old != backend(change.after),
        &format!(
            "would change, and etcd's other store has none of the cluster's objects: set `storage-backend: \
             {old}`{media_type} in `extra_args.apiserver`"
        ),
    )
}

fn emulated_version(change: &Change) -> Option<Outcome> {
    let minor = |side: &Side, values: &[String]| {
        let given = values.iter().find_map(|value| value.trim_start_matches("kube=").strip_prefix("1.")?.parse().ok());
        given.or(side.settings.minor)
    };
    let (old, new): (u32, u32) = minor(change.before, change.old).zip(minor(change.after, change.new))?;
    if old.abs_diff(new) > 1 {
        return change
            .refused("moves by more than one minor release, which may not read what is stored: go one at a time");
    }
    change.irreversible("makes the API server store objects as another minor release does").filter(|_| old != new)
}

fn issuers(change: &Change) -> Option<Outcome> {
    let signing = change.old.first()?;
    if !change.new.contains(signing) {
        let is_kubekilns = signing.starts_with("https://kubernetes.default.svc");
        return change.refused(&format!(
            "follows `cluster_domain` and must keep the issuer of the pods' tokens, or they all get 401: set \
             `service-account-issuer: [NEW, {}]` in `extra_args.apiserver`, and drop the second once every pod is \
             recreated",
            if is_kubekilns { signing } else { "OLD" }
        ));
    }
    if change.dropped().next().is_some() {
        return change.note("drops an issuer, so pods that still have its tokens get 401 until they are recreated");
    }
    change.note_if(
        change.new_text() != signing,
        "issues tokens under a new name, which a master accepts only once it is updated: recreate every pod before \
         you drop the old one",
    )
}

fn audiences(change: &Change) -> Option<Outcome> {
    let in_force = |side: &Side, given: &[String]| {
        if given.is_empty() { side.items(ISSUER).into_iter().map(str::to_owned).collect() } else { given.to_vec() }
    };
    let (old, new) = (in_force(change.before, change.old), in_force(change.after, change.new));
    let kept = old.iter().filter(|audience| new.contains(audience)).count();
    if kept == 0 && !old.is_empty() {
        return change.refused(
            "must keep an audience of the pods' tokens, or they all get 401: list the old one too, which by default \
             is the issuer, until every pod is recreated",
        );
    }
    change.note_if(kept < old.len(), "drops an audience, so tokens that have no other stop working")
}

/// `None` if they are in a file that cannot be read.
fn authorizer_types(side: &Side) -> Option<Vec<String>> {
    let Some(path) = side.text(AUTHORIZATION_FILE) else {
        let modes = side.items("--authorization-mode");
        return Some(
            if modes.is_empty() { vec!["AlwaysAllow"] } else { modes }.into_iter().map(str::to_owned).collect(),
        );
    };
    let file = yaml(known_text(side.config.file(path)?)?)?;
    Some(file["authorizers"].as_array()?.iter().filter_map(|it| Some(it["type"].as_str()?.to_owned())).collect())
}

fn needed(side: &Side) -> [&'static str; 2] {
    if side.is_classic() { ["RBAC", "ABAC"] } else { ["Node", "RBAC"] }
}

fn authorizers(change: &Change) -> Option<Outcome> {
    let Some((old, new)) = authorizer_types(change.before).zip(authorizer_types(change.after)) else {
        return change
            .note_if(trust::is_changed(change), "names a file that cannot be read: it must keep Node and RBAC");
    };
    let has = |types: &[String], name: &str| types.iter().any(|it| it == name);
    if has(&new, "AlwaysAllow") {
        return None;
    }
    if let Some(lost) = needed(change.after).iter().find(|name| has(&old, name) && !has(&new, name)) {
        return change.refused(&format!(
            "must keep {lost}, from which running kubelets and controllers get their rights: add yours beside it"
        ));
    }
    change.note_if(has(&old, "AlwaysAllow"), "starts to check rights, so pods that use the API need role bindings")
}

fn served_apis(change: &Change) -> Option<Outcome> {
    let switches = |entries: &[String]| -> BTreeMap<String, bool> {
        let switch = |entry: &String| match entry.split_once('=') {
            Some((api, value)) => (api.to_owned(), crate::go::switch(value) != Ok(false)),
            None => (entry.clone(), true),
        };
        entries.iter().map(switch).collect()
    };
    let (old, new) = (switches(change.old), switches(change.new));
    // Before v1.19, workloads and their bindings are still served by betas.
    let is_stable = |api: &str| !api.contains("alpha") && (!api.contains("beta") || change.after.is_classic());
    let is_off = |switches: &BTreeMap<String, bool>, api: &str| match switches.get(api) {
        Some(is_on) => !is_on,
        None => !is_stable(api) || ["api/all", "api/ga"].iter().any(|all| switches.get(*all) == Some(&false)),
    };
    let has_graduated =
        |api: &str| api == POLICIES_OF_V1_29 && Record(change.before.config).kubelet_minor() == Some(29);
    let is_lost = |api: &&String| {
        !has_graduated(api) && is_off(&new, api) && (!is_off(&old, api) || !old.contains_key(*api) && !is_stable(api))
    };
    let lost: Vec<&String> = old.keys().chain(new.keys()).filter(is_lost).collect();
    if lost.iter().any(|api| is_stable(api)) {
        return change.refused(
            "turns off an API that is on by default, whose objects stay in etcd with nothing to serve or delete them: \
             keep it on, and deny it with RBAC",
        );
    }
    change.note_if(
        !lost.is_empty(),
        "turns off an alpha or beta API: delete its objects first, or they stay in etcd unserved",
    )
}
