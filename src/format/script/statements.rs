//! The statements of a plan that exact and guarded scripts have in common. `templates/script/runner.sh` defines them.

use std::collections::HashMap;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::change::demands::{self, LastingPod};
use crate::change::impact::{Effect, Impact};
use crate::change::record::{ETCD_FILES, Record};
use crate::change::{Need, Proof, RESTART_ORDER};
use crate::layout::{OWN_PROGRAM_DIRECTORY, OWN_SETTINGS_DIRECTORY, POD_DIRECTORY, REGISTRY_LOGINS};
use crate::node::{File, NodeConfig, UnitState, User};
use crate::text::escape::sh;
use crate::text::joined;

/// How long a changed node has to stay healthy, with nothing starting again.
const CALM_SECONDS: &str = "6";

/// A function of the runner, with its arguments.
pub fn call(function: &str, arguments: &[&str]) -> String {
    arguments.iter().fold(function.to_owned(), |line, argument| line + " " + &sh(argument))
}

/// `need`, `step` or `chore`, with what it does in words.
pub fn task(kind: &str, text: &impl ToString, command: &str) -> String {
    format!("{kind} {} {command}", sh(&text.to_string()))
}

pub fn array(name: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("{name}=({})", joined(items.into_iter().map(|item| sh(item.as_ref())), " "))
}

/// Manifests are parsed once for all nodes that share them. Each file is kept, so that its address cannot come to mean another.
#[derive(Default)]
pub struct Pods(HashMap<*const File, (Rc<File>, Option<LastingPod>)>);

/// Who the node is, and what has to stay healthy on it.
pub fn head(name: &str, config: &NodeConfig, pods: &mut Pods) -> Vec<String> {
    let mut lines = vec![format!("node={}", sh(name)), array("order", RESTART_ORDER)];
    let runners = demands::pod_runners(config);
    let mut vital: Vec<&str> = runners.clone();
    for file in manifests(config) {
        let (_, pod) = pods.0.entry(Rc::as_ptr(file)).or_insert_with(|| (Rc::clone(file), demands::lasting_pod(file)));
        if let Some(LastingPod { name, containers }) = pod {
            lines.push(call("lasting_pod", &[&file.path, name, &containers.to_string()]));
            vital.push(&file.path);
        }
    }
    vital.push("node");
    vital.extend(Record(config).is_master().then_some("api-address"));
    lines.push(array("vital", vital.into_iter().filter(|_| !runners.is_empty())));
    let pause = demands::pause_image(config).filter(|_| demands::can_prove_pods(config));
    lines.push(format!("pause_image={}", sh(&pause.unwrap_or_default())));
    let enabled =
        config.system.units.iter().filter(|(_, state)| **state == UnitState::Enabled).map(|(name, _)| name.as_str());
    // With no modules to load at the boot, it has not run.
    lines.extend(enabled.chain(["systemd-modules-load.service"]).map(|name| call("started_unit", &[name])));
    lines
}

/// With what others depend on first.
pub fn manifests(config: &NodeConfig) -> Vec<&Rc<File>> {
    let mut files: Vec<_> = config.files.iter().filter(|file| file.path.starts_with(POD_DIRECTORY)).collect();
    files.sort_by_key(|file| (file.path != ETCD_FILES[0], !file.path.ends_with("/kube-apiserver.yaml")));
    files
}

/// Marks etcd as migrating, with the files that stay once it has started.
pub fn etcd_migration(config: &NodeConfig, impact: &Impact) -> [String; 2] {
    let etcd = [Effect::Pod("etcd".to_owned()), Effect::unit("etcd-member.service")];
    let paths = config.files.iter().map(|file| file.path.as_str());
    let paths =
        paths.filter(|path| !path.starts_with(OWN_SETTINGS_DIRECTORY) && !path.starts_with(OWN_PROGRAM_DIRECTORY));
    let is_etcds = |path: &&str| impact.of(path).iter().any(|effect| etcd.contains(effect));
    [array("etcd_files", paths.filter(is_etcds)), task("chore", &"note that etcd migrates", "note_migration")]
}

pub fn need(need: &Need, config: &NodeConfig) -> String {
    let command = match need {
        Need::User(name) => call("need_account", &["passwd", name]),
        Need::Group(name) => call("need_account", &["group", name]),
        Need::Interface(pattern) => call("need_interface", &[pattern]),
        Need::Disk { device, format } => call("need_disk", &[device, format]),
        Need::BootLoader => call("need_boot_loader", &[]),
        Need::SnapshotRoom => call("need_snapshot_room", &[]),
        Need::Downloads => call("need_downloads", &[]),
        Need::RktImage(image) => call("need_rkt_image", &[image]),
        Need::Image(image) if Record(config).is_classic() => call("need_image", &[image]),
        Need::Image(image) => {
            let image = full_name(image);
            let snapshotter = demands::containerd_setting(config, "snapshotter").unwrap_or("overlayfs".to_owned());
            call("need_image", &[&image, &snapshotter, &login(&image, config).unwrap_or_default()])
        }
    };
    task("need", need, &command)
}

/// As the kubelet reads a name. `ctr` adds nothing to it.
fn full_name(image: &str) -> String {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let (repository, tag) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
    let (host, path) = match repository.split_once('/') {
        Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
        _ => ("docker.io", repository),
    };
    let library = if host == "docker.io" && !path.contains('/') { "library/" } else { "" };
    format!("{host}/{library}{path}{}", digest.map_or(format!(":{tag}"), |digest| format!("@{digest}")))
}

/// The `user:password` in base64 that the kubelet has for the image's registry.
fn login(image: &str, config: &NodeConfig) -> Option<String> {
    let logins: serde_json::Value = serde_json::from_str(Record(config).text(REGISTRY_LOGINS)).ok()?;
    Some(logins["auths"][image.split('/').next()?]["auth"].as_str()?.to_owned())
}

pub fn stage_downloads() -> String {
    task("chore", &"stage the downloads", "stage_downloads")
}

pub fn install() -> String {
    task("chore", &"put the new files in place", "install_files")
}

/// The add-ons need a healthy node. The time for which it has to stay so passes during the proofs that follow.
pub fn first_health() -> String {
    task("chore", &"wait until the node is healthy", "prove_health 0")
}

pub fn lasting_health() -> String {
    task("chore", &format!("prove that {}", Proof::Health), &format!("prove_health {CALM_SECONDS}"))
}

/// `None` for the proof of health, which has two parts.
pub fn proof(proof: &Proof) -> Option<String> {
    let command = match proof {
        Proof::Health => return None,
        Proof::Pod => call("prove_pod", &[]),
        Proof::Rollout(workload) => call("prove_rollout", &[&workload.name, &workload.path, &workload.pods_path]),
        Proof::Login => call("prove_login", &[]),
    };
    Some(task("chore", &format!("prove that {proof}"), &command))
}

/// A file's path, mode and owner, and its content.
pub fn file_words(file: &File) -> (String, String) {
    let owner = sh(file.owner.as_deref().unwrap_or("root:root"));
    (format!("{} {:o} {owner}", sh(&file.path), file.mode), format!("'{}'", STANDARD.encode(&file.content)))
}

/// A user who has left the config keeps their account and files, but no way in and no group.
pub fn user_call(function: &str, name: &str, user: Option<&User>) -> String {
    let Some(user) = user else { return call(function, &[name, "", "", "*", ""]) };
    let [shell, hash] = [&user.shell, &user.password_hash].map(|value| value.as_deref().unwrap_or_default());
    call(function, &[name, &user.groups.join(","), shell, hash, &user.ssh_authorized_keys.join("\n")])
}

/// The last line runs the script, so one that arrives cut short does nothing.
pub fn script<'a>(program: &[&'a str], statements: impl Iterator<Item = &'a String>) -> String {
    let body = statements.flat_map(|statement| ["  ", statement, "\n"]);
    let parts = program.iter().copied().chain(["describe() {\n"]).chain(body).chain(["}\n\nmain \"$@\" </dev/null\n"]);
    Vec::from_iter(parts).concat()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_image_is_named_as_the_kubelet_names_it() {
        for (given, full) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("docker.io/nginx:1", "docker.io/library/nginx:1"),
            ("team/app:1", "docker.io/team/app:1"),
            ("localhost/app", "localhost/app:latest"),
            ("10.0.0.1:5000/a/b", "10.0.0.1:5000/a/b:latest"),
            ("r.example/a:1@sha256:ab", "r.example/a@sha256:ab"),
        ] {
            assert_eq!(super::full_name(given), full);
        }
    }
}
