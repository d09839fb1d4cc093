//! What a change does to who may log in, become root, or use the API.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::hunks::changed_lines;
use super::parameter_change::ParameterChange;
use crate::document::parse_yaml;
use crate::layout::{ADDON_DIRECTORY, KUBELET_CONFIG, POD_DIRECTORY};
use crate::node::{File, NodeConfig, System, User};
use crate::source::Source;
use crate::text::joined;

/// Parts of the paths of the files that decide it, each with what it decides.
const PATHS: [(&[&str], &str); 2] = [
    (&["/etc/sudoers", "/etc/doas", "/polkit-1/"], "who may act as root"),
    (
        &[
            "/etc/ssh/",
            "/.ssh/",
            "/etc/pam.d/",
            "/etc/security/",
            "/etc/sssd/",
            "/etc/passwd",
            "/etc/shadow",
            "/etc/group",
            "/sysusers.d/",
        ],
        "who may log in",
    ),
];

/// How the names begin of the flags by which the API server, the kubelet and etcd let callers in.
const FLAGS: &str = "anonymous-auth authentication- authorization- token-auth-file basic-auth-file oidc- client-ca-file \
    requestheader- enable-bootstrap-token-auth service-account-issuer service-account-key-file service-account-lookup \
    api-audiences insecure-bind-address insecure-port read-only-port enable-admission-plugins disable-admission-plugins \
    admission-control client-cert-auth peer-client-cert-auth trusted-ca-file peer-trusted-ca-file";

/// Those that act on a cloud, or on many files at once.
const PARAMETERS: &str = "ssh_key_name api_allowed_cidr ssh_allowed_cidr node_port_allowed_cidr floating_ip_enabled \
    master_lb_floating_ip_enabled tls_disabled";

pub fn of_parameter(change: &ParameterChange) -> Option<String> {
    let now = change.new.as_deref().unwrap_or("unset");
    PARAMETERS.split_whitespace().any(|name| name == change.name).then(|| format!("{} is now {now}", change.name))
}

/// `config` has the file, or had it. `diff` is as the report shows it.
pub fn of_file(files: [Option<&Rc<File>>; 2], diff: &str, config: &NodeConfig) -> Vec<String> {
    let Some(path) = files[1].or(files[0]).map(|file| file.path.as_str()) else { return Vec::new() };
    let [old, new] = files.map(|file| file.and_then(|file| file.text()).unwrap_or_default());
    if path.starts_with(ADDON_DIRECTORY) {
        return of_rbac(old, new);
    }
    let decided = PATHS.iter().find(|(parts, _)| parts.iter().any(|part| path.contains(part)));
    let mut lines = Vec::from_iter(decided.map(|(_, what)| format!("{path}, which says {what}")));
    let [was_setuid, is_setuid] = files.map(|file| file.is_some_and(|file| file.mode & 0o6000 != 0));
    lines.extend((was_setuid || is_setuid).then(|| format!("{path}, which runs with its owner's rights")));

    let launchers = config.files.iter().filter(|file| file.path.starts_with(POD_DIRECTORY) || file.unit().is_some());
    let texts = launchers.filter_map(|file| file.text()).filter(|text| text.contains(path));
    let naming = texts.flat_map(flags).find(|(_, value)| *value == path);
    lines.extend(naming.map(|(flag, _)| format!("{path}, which --{flag} names")));

    let changed = changed_lines(diff);
    let [gone, added] =
        ['-', '+'].map(|sign| BTreeSet::from_iter(changed.lines().filter(|it| it.starts_with(sign)).flat_map(flags)));
    let names = BTreeSet::from_iter(gone.symmetric_difference(&added).map(|(flag, _)| format!("--{flag}")));
    lines.extend((!names.is_empty()).then(|| format!("{} in {path}", joined(names, ", "))));

    if path == KUBELET_CONFIG {
        let [old, new] = [old, new].map(|text| documents(text).pop().unwrap_or_default());
        let fields = ["authentication", "authorization", "readOnlyPort"].into_iter();
        lines.extend(fields.filter(|field| old[field] != new[field]).map(|field| format!("the kubelet's {field}")));
    }
    lines
}

/// Those of [`FLAGS`] in `text`, each with its value.
fn flags(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let words = text.split([' ', '"', '\'', '\n']).filter_map(|word| word.strip_prefix("--"));
    let decides = |word: &&str| FLAGS.split_whitespace().any(|start| word.starts_with(start));
    words.filter(decides).map(|word| word.split_once('=').unwrap_or((word, "")))
}

fn documents(text: &str) -> Vec<Value> {
    let documents = parse_yaml(&Source::new("", text)).unwrap_or_default().documents;
    documents.iter().flat_map(|(document, _)| crate::params::objects_of(document)).map(|it| it.to_json()).collect()
}

fn of_rbac(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| {
        let objects = if text.contains("rbac.authorization.k8s.io") { documents(text) } else { Vec::new() };
        let is_rbac = |object: &Value| object["apiVersion"].as_str().is_some_and(|api| api.starts_with("rbac."));
        let grant = |object: Value| {
            let rights = ["roleRef", "subjects", "rules", "aggregationRule"].map(|field| object[field].clone());
            (described(&object["kind"], &object["metadata"]), rights)
        };
        objects.into_iter().filter(is_rbac).map(grant).collect::<BTreeMap<_, _>>()
    });
    let grant = |[role, subjects, ..]: &[Value; 4]| {
        let subjects = subjects.as_array().into_iter().flatten().map(|subject| described(&subject["kind"], subject));
        let subjects = Some(joined(subjects, ", ")).filter(|it| !it.is_empty()).unwrap_or("nobody".to_owned());
        Some(format!("{} for {subjects}", role["name"].as_str()?))
    };
    let line = |name: &String| {
        let (before, after) = (old.get(name), new.get(name));
        let what = match (before.map(grant), after.map(grant)) {
            _ if before == after => return None,
            (Some(Some(before)), Some(Some(after))) => format!("{after}, and no longer {before}"),
            (_, Some(Some(after))) => after,
            (Some(Some(before)), None) => format!("no longer {before}"),
            (None, _) => "added".to_owned(),
            (_, None) => "removed".to_owned(),
            (Some(_), Some(None)) => "other rules".to_owned(),
        };
        Some(format!("{name}: {what}"))
    };
    BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter().filter_map(line).collect()
}

/// Such as `ServiceAccount kube-system/flannel`.
fn described(kind: &Value, identity: &Value) -> String {
    let namespace = identity["namespace"].as_str().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{} {namespace}{}", kind.as_str().unwrap_or_default(), identity["name"].as_str().unwrap_or_default())
}

pub fn of_users(old: &System, new: &System) -> Vec<String> {
    let nobody = User::default();
    let line = |name: &String| {
        let (before, after) = (old.users.get(name), new.users.get(name));
        let (had, has) = (before.unwrap_or(&nobody), after.unwrap_or(&nobody));
        let mut parts = Vec::new();
        // Every system has `core`.
        parts.extend((name != "core" && before.is_none()).then(|| "added".to_owned()));
        parts.extend((name != "core" && after.is_none()).then(|| "removed".to_owned()));
        for (verb, one, other) in [("gains", has, had), ("loses", had, has)] {
            let keys = one.ssh_authorized_keys.iter().filter(|key| !other.ssh_authorized_keys.contains(key));
            parts.extend(keys.map(|key| format!("{verb} the key {}", key_name(key))));
            let groups = one.groups.iter().filter(|group| !other.groups.contains(group));
            parts.extend(groups.map(|group| format!("{verb} the group {group}")));
            parts.extend(
                (one.password_hash.is_some() && other.password_hash.is_none()).then(|| format!("{verb} a password")),
            );
        }
        let has_other_password =
            had.password_hash.as_ref().zip(has.password_hash.as_ref()).is_some_and(|(a, b)| a != b);
        parts.extend(has_other_password.then(|| "has another password".to_owned()));
        parts.extend(
            (before.is_some() && after.is_some() && had.shell != has.shell).then(|| "has another shell".to_owned()),
        );
        (!parts.is_empty()).then(|| format!("the user {name}: {}", parts.join(", ")))
    };
    BTreeSet::from_iter(old.users.keys().chain(new.users.keys())).into_iter().filter_map(line).collect()
}

/// Its last characters, and its comment. Anybody can write any comment.
fn key_name(key: &str) -> String {
    let mut words = key.split(' ').skip_while(|word| !word.starts_with("AAAA"));
    let data = words.next().unwrap_or_default();
    let end = data.get(data.len().saturating_sub(8)..).unwrap_or_default();
    joined([format!("...{end}").as_str()].into_iter().chain(words), " ")
}
