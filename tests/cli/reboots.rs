//! Which nodes take turns to reboot. test_host_reboots.py and test_minion_reboots.py in tests/real run the locks.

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
fn only_nodes_that_may_reboot_get_the_lock() {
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
        assert_eq!(with_lock(""), "abcminion");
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

const ONE_MASTER: &str = "reboot_strategy: reboot\nnodes:\n  a: {role: master, ip: 10.0.0.10}\n";
const SCRIPT: &str = "minion/opt/kubekiln/bin/reboot-lock";

#[test]
fn a_first_minion_has_the_lock_and_changes_no_master() {
    for system in SYSTEMS {
        let folder = Folder::with_cluster(&format!("{ONE_MASTER}{system}"));
        folder.write("minion.yaml", "nodes: {minion: {role: minion}}");
        let (before, after) = (folder.tree("cluster.yaml"), folder.tree("cluster.yaml minion.yaml"));
        let of_master: Vec<_> = after.paths().into_iter().filter(|path| path.starts_with("a/")).collect();
        assert_eq!(before.paths(), of_master);
        assert!(of_master.iter().all(|path| before.text(path) == after.text(path)));
        assert!(after.has(SCRIPT) && !after.has("a/opt/kubekiln/bin/reboot-lock"));

        let is_classic = system == SYSTEMS[0];
        assert_eq!(after.has("a/etc/kubernetes/addons/reboot-lock.yaml"), !is_classic);
        for off in ["reboot_strategy=off", "os_updates=false"] {
            folder.tree(&format!("cluster.yaml --set {off}")).assert_nowhere("kubekiln:reboot-lock");
        }
    }
}

#[test]
fn a_minion_asks_with_its_kubelets_certificate() {
    let folder = Folder::with_cluster(NODES);
    for (settings, certificate) in [
        ("kube_version: v1.18.8", "/worker.pem"),
        ("kube_version: v1.34.3", "/var/lib/kubelet/pki/kubelet-client-current.pem"),
        ("kube_version: v1.34.3\nextra_args: {kubelet: {cert-dir: /var/pki}}", "/var/pki/kubelet-client-current.pem"),
    ] {
        folder.write("layer.yaml", settings).tree("cluster.yaml layer.yaml").assert_has(SCRIPT, certificate);
    }
}

#[test]
fn fedora_fetches_updates_unless_they_are_off() {
    let folder = Folder::with_cluster(&format!("{NODES}{}", SYSTEMS[2]));
    folder.write("window.yaml", "reboot_window: Sun 03:00");
    let staging = folder.tree("cluster.yaml window.yaml --set reboot_strategy=off");
    let off = folder.tree("cluster.yaml --set reboot_strategy=off --set os_updates=false");
    for node in ["a", "minion"] {
        let config = format!("{node}/etc/zincati/config.d/90-kubekiln.toml");
        let socket = format!("{node}/etc/systemd/system/kubekiln-reboot-lock.socket");
        let address = staging.text(&socket).lines().find_map(|line| line.strip_prefix("ListenStream=")).unwrap();
        assert_eq!(
            staging.text(&config),
            format!("[updates]\nstrategy = \"fleet_lock\"\nfleet_lock.base_url = \"http://{address}/\"\n")
        );
        assert!(off.text(&config).contains("enabled = false") && !off.has(&socket));
    }
}

#[test]
fn a_strategy_of_the_users_own_gets_a_warning_where_it_wins() {
    let folder = Folder::with_cluster(&format!("{NODES}{}", SYSTEMS[2]));
    for strategy in ["reboot", "off"] {
        let check = |name: &str| {
            let files = format!("{{/etc/zincati/config.d/{name}.toml: \"[updates]\\nstrategy = 'immediate'\"}}");
            folder.write("layer.yaml", format!("reboot_strategy: '{strategy}'\nroles: {{minion: {{files: {files}}}}}"));
            folder.run("check cluster.yaml layer.yaml")
        };
        check("95-own").succeeds().says("warning[reboot-together]");
        check("55-own").succeeds_without_warning();
    }
}
