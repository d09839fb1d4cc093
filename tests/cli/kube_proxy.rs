//! The parameter `kube_proxy`.

use crate::common::{CLASSIC, CURRENT, Folder};

const DAEMON_SET: &str = "master/etc/kubernetes/addons/kube-proxy.yaml";
const STATIC_POD: &str = "minion/etc/kubernetes/manifests/kube-proxy.yaml";
const NONE: &str = "--set kube_proxy=none --set network_driver=none";

#[test]
fn each_mode_gets_its_flag_its_modules_and_where_needed_its_gate() {
    let folder = Folder::with_cluster(CURRENT);
    for (mode, version, path, module, gate) in [
        ("nftables", "v1.34.3", DAEMON_SET, "nf_tables", None),
        ("nftables", "v1.29.4", DAEMON_SET, "nf_tables", Some("NFTablesProxyMode=true")),
        ("ipvs", "v1.34.3", DAEMON_SET, "ip_vs_rr", None),
        ("ipvs", "v1.18.8", STATIC_POD, "ip_vs_rr", None),
        ("ipvs", "v1.9.6", STATIC_POD, "ip_vs_rr", Some("SupportIPVSProxyMode=true")),
    ] {
        let tree = folder.tree(&format!("cluster.yaml --set kube-proxy={mode} --set kube_version={version}"));
        tree.assert_has(path, &format!("--proxy-mode={mode}"));
        tree.assert_has(&format!("minion/etc/modules-load.d/kubekiln-{mode}.conf"), module);
        assert_eq!(tree.text(path).contains(gate.unwrap_or("feature-gates")), gate.is_some(), "{mode} {version}");
    }
}

#[test]
fn a_mode_that_does_not_fit_is_reported() {
    let folder = Folder::with_cluster(CURRENT);
    let check = |settings: &str| folder.run(&format!("check cluster.yaml --set {}", settings.replace(' ', " --set ")));
    check("kube_proxy=nftables kube_version=v1.18.8").refuses("from v1.29");
    check("kube_proxy=ipvs kube_version=v1.8.15").refuses("from v1.9");
    check("kube_proxy=ipvs kube_version=v1.35.0").succeeds().says("deprecated");
    check("kube_proxy=none").succeeds().says("nothing provides Services");
    check("kube_proxy=nftables extra_args.proxy.proxy-mode=ipvs").succeeds().says("replaces `kube_proxy: nftables`");
    check("kube_proxy=none network_driver=none extra_args.proxy.v=2").succeeds().says("no kube-proxy to take `v`");
    check("extra_args.kube_proxy.proxy-mode=ipvs").succeeds_without_warning();
}

#[test]
fn without_kube_proxy_the_network_plugin_is_told_where_the_api_is() {
    for stack in [CLASSIC, CURRENT] {
        let folder = Folder::with_cluster(stack);
        let tree = folder.tree(&format!("cluster.yaml {NONE}"));
        assert!(!tree.has(DAEMON_SET) && !tree.has(STATIC_POD));
        let data = &tree.yaml("master/etc/kubernetes/addons/api-endpoint.yaml")["data"];
        assert_eq!([&data["KUBERNETES_SERVICE_HOST"], &data["KUBERNETES_SERVICE_PORT"]], ["10.0.0.10", "6443"]);
        folder.run(&format!("artifacts cluster.yaml {NONE}")).succeeds().omits("kube-proxy");
        folder.run(&format!("render cluster.yaml {NONE} --set api_address=null --format heat --out stack")).succeeds();
    }
}

#[test]
fn the_review_asks_for_a_reboot_where_the_old_mode_leaves_rules_behind() {
    let folder = Folder::with_cluster(&format!("{CURRENT}network_driver: none\n"));
    for (old, new, reboots) in [
        ("iptables", "nftables", false),
        ("iptables", "ipvs", true),
        ("ipvs", "iptables", true),
        ("iptables", "none", true),
    ] {
        folder.run(&format!("golden update cluster.yaml --dir golden --set kube_proxy={old}")).succeeds();
        let check = format!("golden check cluster.yaml --dir golden --set kube_proxy={new}");
        let report = folder.run(&format!("{check} --report json")).json();
        let groups = report["running_nodes"].as_array().unwrap();
        assert!(groups.iter().all(|group| group["takes"].to_string().contains("reboot") == reboots), "{old} to {new}");
        assert!(groups.iter().any(|group| group["nodes"].to_string().contains("minion")));
        assert_eq!(folder.run(&check).stdout.contains("the masters delete kube-proxy"), new == "none");
    }
}
