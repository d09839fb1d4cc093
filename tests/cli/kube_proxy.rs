//! The parameter `kube_proxy`.

use serde_json::{Value, json};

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

/// The last object in an add-on file.
fn last_object(text: &str) -> Value {
    serde_yaml::from_str(text.rsplit("\n---\n").next().unwrap()).unwrap()
}

#[test]
fn the_startup_probe_follows_the_health_port_where_that_is_known() {
    const CONFIG: &str = "extra_args: {proxy: {config: /etc/proxy.yaml}}\n";
    let flags = |flags: &str| format!("extra_args: {{proxy: {{{flags}}}}}");
    let file = |entry: &str| format!("{CONFIG}files: {{/etc/proxy.yaml: {{{entry}}}}}\n");
    let moved = "content: 'healthzBindAddress: 0.0.0.0:10300'";
    for (layer, expected) in [
        (String::new(), Some(("127.0.0.1", 10256))),
        (flags("healthz-bind-address: '0.0.0.0:10300'"), Some(("127.0.0.1", 10300))),
        (flags("healthz-bind-address: '[::1]:10300'"), Some(("::1", 10300))),
        (flags("healthz-bind-address: 0.0.0.0, healthz-port: 10300"), Some(("127.0.0.1", 10300))),
        (flags("healthz-port: 10300"), Some(("127.0.0.1", 10256))),
        (flags("healthz-port: 0"), None),
        (flags("healthz-bind-address: ''"), None),
        (flags("healthz-bind-address: '192.0.2.1:10256'"), None),
        (file(moved), Some(("127.0.0.1", 10300))),
        (file("content: 'mode: iptables'"), Some(("127.0.0.1", 10256))),
        (file(&format!("{moved}, secret: true")), None),
        (file(moved) + "roles: {minion: {files: {/etc/proxy.yaml: 'mode: iptables'}}}", None),
    ] {
        let tree = Folder::with_cluster(&format!("{CURRENT}{layer}\n")).tree("cluster.yaml");
        let probe = &last_object(tree.text(DAEMON_SET))["spec"]["template"]["spec"]["containers"][0]["startupProbe"];
        let expected = expected.map(|(host, port)| {
            json!({"tcpSocket": {"host": host, "port": port}, "periodSeconds": 1, "failureThreshold": 999_999})
        });
        assert_eq!(*probe, expected.unwrap_or_default(), "{layer}");
    }
}

#[test]
fn no_workload_counts_as_available_the_moment_that_it_runs() {
    let cloud = "cloud_provider: openstack\ncluster_name: a\nauth_url: https://keystone.example/v3\n\
        application_credential_id: a\napplication_credential_secret: b\n";
    for (cluster, count) in [(CLASSIC.to_owned(), 1), (format!("{CURRENT}{cloud}"), 4)] {
        let tree = Folder::with_cluster(&cluster).tree("cluster.yaml");
        let addons = tree.paths().into_iter().filter(|path| path.contains("/addons/") && path.ends_with(".yaml"));
        let objects = addons.flat_map(|path| tree.text(path).split("\n---\n")).map(last_object);
        let workloads: Vec<_> = objects.filter(|object| object["spec"]["template"].is_object()).collect();
        assert_eq!(workloads.len(), count);
        for workload in workloads {
            let has_probe = workload["spec"]["template"]["spec"]["containers"][0]["readinessProbe"].is_object();
            assert!(has_probe || workload["spec"]["minReadySeconds"].as_u64() >= Some(2), "{}", workload["metadata"]);
        }
    }
}
