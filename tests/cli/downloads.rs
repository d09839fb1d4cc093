//! Programs from a mirror that anybody on the network can stand in for.

use crate::access::{assert_finds, check};
use crate::common::{CLASSIC, CURRENT, Folder};

const PLAIN: &str = "download_mirror: http://mirror.example\n";
const ALLOWED: &str = "allow: [unverified-download]\n";
const ERROR: &str = "error[unverified-download]";
const USUAL: [&str; 3] = ["cni-plugins-v1.9.1-amd64", "kubectl-v1.34.3-amd64", "kubelet-v1.34.3-amd64"];

fn pinned(names: &[&str]) -> String {
    let entries: String = names.iter().map(|name| format!("  {name}: {}\n", "a".repeat(64))).collect();
    format!("checksums:\n{entries}")
}

#[test]
fn a_plain_mirror_is_refused_unless_every_download_is_pinned_or_that_is_allowed() {
    assert_finds(CURRENT, ERROR, PLAIN, &USUAL.join(", "));
    assert_finds(CURRENT, ERROR, PLAIN, "add `unverified-download` to the parameter `allow`");
    check(CURRENT, &format!("{PLAIN}{}", pinned(&USUAL[1..]))).refuses(&format!("`checksums`: {}\n", USUAL[0]));
    for (base, layer) in [
        (CURRENT, format!("{PLAIN}{}", pinned(&USUAL))),
        (CURRENT, format!("{PLAIN}{ALLOWED}")),
        (CURRENT, PLAIN.replace("http", "https")),
        (CLASSIC, PLAIN.to_owned()),
    ] {
        check(base, &layer).succeeds_without_warning();
    }
}

#[test]
fn the_missing_keys_are_those_that_artifacts_lists() {
    let pools = "pools: {old: {kube_version: v1.33.4, arch: arm64}}\ncni_plugins_version: v1.8.0\n";
    let folder = Folder::with_cluster(&format!("{CURRENT}{PLAIN}{pools}"));
    let listed = folder.run("artifacts cluster.yaml --set allow=unverified-download --report json").succeeds().json();
    let mut names: Vec<_> =
        listed["artifacts"].as_array().unwrap().iter().filter_map(|it| it["name"].as_str()).collect();
    names.sort_unstable();
    assert_eq!(names.len(), 6);
    folder.run("check cluster.yaml").refuses(&format!("`checksums`: {}\n", names.join(", ")));
    folder.write("pins.yaml", pinned(&names)).run("check cluster.yaml pins.yaml").succeeds_without_warning();
}

#[test]
#[ignore = "long"]
fn no_checksum_covers_the_version_that_a_stack_is_given_later() {
    for format in ["heat", "magnum"] {
        let base = format!("kube_version: v1.34.3\nformat: {format}\n{}", pinned(&USUAL));
        assert_finds(&base, ERROR, PLAIN, "a stack can be given a `kube_version`");
        let folder = Folder::with_cluster(&format!("{base}{PLAIN}{ALLOWED}"));
        folder.run("render cluster.yaml --out out").succeeds().omits("driver-label");
    }
}

#[test]
fn an_unknown_machine_that_netboots_needs_its_checksums_too() {
    let master = "nodes: {m: {role: master, ip: 10.0.0.10, mac: '52:54:00:00:00:10', install_disk: /dev/sda}}\n";
    let arm = "roles: {minion: {arch: arm64}}\n";
    let folder = Folder::with_cluster(&format!("{CURRENT}{PLAIN}{master}{arm}{}", pinned(&USUAL)));
    folder.run("check cluster.yaml").succeeds();
    let run = folder.run("netboot cluster.yaml --out www --base-url http://boot.example");
    run.refuses(ERROR).says("kubelet-v1.34.3-arm64");
}
