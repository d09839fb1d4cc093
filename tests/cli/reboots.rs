//! Which nodes take turns to reboot. tests/real/test_reboots.py runs the lock.

use crate::common::{Folder, decoded};

const NODES: &str = "\
reboot_strategy: reboot
api_address: 10.0.0.5
nodes:
  a: {role: master, ip: 10.0.0.10}
  b: {role: master, ip: 10.0.0.11}
  c: {role: master, ip: 10.0.0.12}
  minion: {role: minion}
";
const SYSTEMS: [&str; 3] =
    ["kube_version: v1.18.8", "kube_version: v1.34.3", "kube_version: v1.34.3\nos: fedora-coreos"];

#[test]
fn only_masters_that_may_reboot_get_the_lock() {
    for system in SYSTEMS {
        let folder = Folder::with_cluster(&format!("{NODES}{system}"));
        folder.run("check cluster.yaml --set allow=reboot-together").succeeds_without_warning();
        let with_lock = |settings: &str| {
            let tree = folder.tree(&format!("cluster.yaml {settings}"));
            tree.paths()
                .iter()
                .filter_map(|path| path.strip_suffix("/opt/kubekiln/bin/reboot-lock"))
                .collect::<String>()
        };
        assert_eq!(with_lock(""), "abc");
        assert_eq!(with_lock("--set reboot_strategy=off") + &with_lock("--set os_updates=false"), "");
    }
}

#[test]
fn a_stack_has_the_lock_whatever_its_number_of_masters() {
    for system in SYSTEMS {
        let folder = Folder::with_cluster(&format!("reboot_strategy: reboot\n{system}"));
        folder.run("render cluster.yaml --format heat --out stack").succeeds_without_warning();
        let stack = folder.files("stack");
        let has_lock = |path: &&str| decoded(stack.text(path)).contains("/kubekiln/reboot-lock | base64");
        let fragments: Vec<_> = stack.paths().into_iter().filter(has_lock).collect();
        assert!(matches!(fragments[..], [path] if path.starts_with("fragments/master/")), "{fragments:?}");
    }
}
