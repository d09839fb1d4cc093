//! What a plan holds, and what reaches the nodes and the operator.

use serde_json::{Value, json};

use super::nodes::{Cluster, MACHINES};

fn node<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["nodes"].as_array().unwrap().iter().find(|node| node["name"] == name).unwrap()
}

#[test]
fn a_dry_run_asks_each_node_once_and_sends_no_file() {
    let cluster = Cluster::outdated();
    let data =
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {}}}}}", "a".repeat(200_000));
    cluster.write("addon.yaml", data);
    cluster.apply("--dry-run --set addons.manifests=addon.yaml --set max_user_data_bytes=0").exits(1);
    let mut calls: Vec<String> = cluster.read("calls").lines().map(str::to_owned).collect();
    calls.sort();
    // The masters are also asked for the objects of the add-ons that they have.
    calls.retain(|call| !call.starts_with("present_objects 10.0.0.1"));
    let probes = MACHINES.map(|(.., end)| format!("probe 10.0.0.{end}"));
    assert_eq!(
        calls,
        [
            &["members 10.0.0.10", "nodes 10.0.0.10"].map(str::to_owned)[..],
            &probes[..],
            &["records 10.0.0.10".to_owned()]
        ]
        .concat()
    );
    for (.., end) in MACHINES {
        assert!(cluster.read(&format!("10.0.0.{end}.stdin")).len() < 16_000);
    }
}

#[test]
fn an_upgrade_names_what_cannot_be_undone_and_saves_etcd_first() {
    let cluster = Cluster::booted_with("--set kube_version=v1.33.4");
    cluster.run("golden update cluster.yaml --dir golden --set kube_version=v1.33.4").succeeds();
    let review = cluster.run("golden check cluster.yaml --dir golden").exits(1);
    review
        .prints("Cannot be undone, so etcd is saved first:\n  master-0, master-1, master-2: Kubernetes v1.33 to v1.34")
        .prints("etcd 3.5 to 3.6");

    cluster.write("any.update", "fact snapshot /saved.db; fact updated");
    let report = cluster.apply("--yes --report json").succeeds().says("cannot be undone: etcd 3.5 to 3.6").json();
    assert_eq!(report["result"], "updated");
    let master = node(&report, "master-0");
    assert_eq!(master["plan"]["steps"][0]["step"], "snapshot");
    assert_eq!(master["outcome"], json!({"standing": "updated", "cause": null, "snapshot": "/saved.db", "notes": []}));
    assert!(
        master["plan"]["needs"].as_array().unwrap().contains(&json!("pull registry.k8s.io/kube-apiserver:v1.34.3"))
    );

    let review = cluster.run("golden check cluster.yaml --dir golden --report json").json();
    for (name, config, _) in MACHINES {
        let mut groups = review["running_nodes"].as_array().unwrap().iter();
        let group = groups.find(|group| group["nodes"].as_array().unwrap().contains(&json!(config))).unwrap();
        assert_eq!(node(&report, name)["plan"]["takes"], group["takes"], "{name}");
    }
}

#[test]
fn a_node_that_only_a_daemon_set_reaches_pulls_its_image_first() {
    let cluster = Cluster::booted_with("--set extra_args.proxy.v=9");
    cluster.apply("--yes").succeeds().prints("web-0, web-1, found (10.0.0.30, config gpu):\n  roll out kube-proxy\n");
    assert_eq!(cluster.done(), "10, 11, 12");
    assert!(cluster.read("10.0.0.20.stdin").contains("need_image 'registry.k8s.io/kube-proxy:v1.34.3'"));
}

#[test]
fn the_review_and_apply_refuse_alike() {
    let cluster = Cluster::booted_with("");
    cluster.run("golden update cluster.yaml --dir golden").succeeds();
    for (change, kind) in [
        ("cluster_domain=corp.example", "holds-state"),
        ("extra_args.etcd.data-dir=/var/lib/etcd-new", "holds-state"),
        ("extra_args.apiserver.encryption-provider-config=null", "holds-state"),
        ("dns_service_ip=10.254.0.53", "holds-state"),
        ("'units.kubelet\\.service.enabled=false'", "stops-master"),
        ("kube_version=v1.33.4", "downgrade"),
    ] {
        let review = cluster
            .shell(&format!("kubekiln golden check cluster.yaml --dir golden --report json --set {change}"))
            .json();
        let refusals = review["refused"].as_array().unwrap().iter();
        let refusals = refusals.filter(|it| it["nodes"].as_array().unwrap().contains(&json!("master-0")));
        let refusals: Value = refusals.map(|it| json!({"kind": it["kind"], "reason": it["reason"]})).collect();
        assert_eq!(refusals[0]["kind"], kind, "{change}");

        let report = cluster.apply(&format!("--yes --report json --set {change}")).exits(2).json();
        assert_eq!(
            (&report["result"], &node(&report, "master-0")["refused"]),
            (&json!("refused"), &refusals),
            "{change}"
        );
        assert_eq!(cluster.done(), "");
    }
}

#[test]
#[ignore = "long"]
fn a_change_that_could_lock_the_operator_out_is_proved_by_a_new_login() {
    let cluster = Cluster::outdated();
    let needs_login = |change: &str| {
        let report = cluster.apply(&format!("--dry-run --report json --node web-0 {change}")).json();
        node(&report, "web-0")["plan"]["proofs"].as_array().unwrap().contains(&json!("a new login works"))
    };
    assert!(!needs_login(""));
    for change in [
        "users.ops.shell=/bin/sh",
        "files./etc/anything=1",
        "'sysctls.vm\\.swappiness=1'",
        "'units.sshd\\.socket.mask=true'",
    ] {
        assert!(needs_login(&format!("--set {change}")), "{change}");
    }
    cluster.write("any.update", "fact awaits-login; until grep -q check_in calls; do sleep 1; done; fact updated");
    cluster.apply("--yes --node web-0").succeeds();
}

#[test]
fn no_secret_that_a_node_quotes_is_printed() {
    let cluster = Cluster::outdated();
    let bundle: serde_yaml::Value = serde_yaml::from_str(&cluster.read("secrets.yaml")).unwrap();
    let key = bundle["encryption_key"].as_str().unwrap().trim();
    cluster.write("login.yaml", "registries: {r.example: {username: robot, password: swordfish}}");
    cluster.write("any.update", format!("echo 'bad {key} here' >&2; fact failed it said swordfish; exit 1"));
    for report in ["text", "json"] {
        let run = cluster.apply(&format!("login.yaml --yes --report {report}")).exits(1);
        run.says("bad <secret> here").prints("it said <secret>").omits(key).omits("swordfish");
    }
}

#[test]
fn each_step_of_a_rotation_is_planned_from_the_keys_that_a_node_has() {
    let cluster = Cluster::booted_with("");
    let rotate =
        |options: &str| cluster.run(&format!("secrets rotate secrets.yaml ca encryption-key {options}")).succeeds();
    let plan = |name: &str| cluster.apply(&format!("--dry-run --node {name}")).exits(1);
    let follow = || cluster.boot("", &["master-0", "web-0"]);
    rotate("");
    plan("master-0").prints("ca: the node will trust another key too").omits("Secret");
    rotate("");
    plan("master-0").prints("refused: this node missed a step of the rotation of ca");
    rotate("--back");
    follow();
    rotate("");
    plan("master-0").prints("so that they trust both CAs\n  write").omits("rewrite every Secret");
    plan("web-0").prints("get the kubelet new certificates");
    follow();
    rotate("");
    plan("master-0").prints("rewrite every Secret").prints("check that every Secret can be read");
    plan("master-1").prints("refused: this node does not know this ca");
}

#[test]
fn what_requires_reprovisioning_can_be_held_back() {
    let cluster = Cluster::booted_with("--set mounts./var/lib/etcd=/dev/sdb");
    cluster.write("new.yaml", "ignition: {passwd: {groups: [{name: new}]}}\nsysctls: {vm.swappiness: 1}");
    cluster.apply("new.yaml --yes").refuses("the change is refused").prints("make the other changes with --hold-back");
    let report = cluster.apply("new.yaml --yes --hold-back --report json").succeeds().json();
    let plan = &node(&report, "master-0")["plan"];
    assert_eq!(plan["held_back"], json!(["/etc/kubekiln/provisioned", "/etc/kubekiln/etcd-disk-var-lib-etcd"]));
    assert_eq!(plan["takes"], json!([{"action": "restart-unit", "name": "systemd-sysctl.service"}]));
}

#[test]
#[ignore = "long"]
fn a_runtime_that_would_lose_its_containers_is_not_restarted_before_the_reboot() {
    let cluster = Cluster::booted_with("");
    let change = "--yes --node web-0 --set containerd_config.root=/var/lib/other";
    cluster.apply(change).refuses("web-0 must reboot right after this change; add --reboot");
    cluster.apply(&format!("{change} --reboot")).succeeds().omits("restart containerd");
    assert_eq!(cluster.done(), "cordon, drain, 20, uncordon");
}

#[test]
fn the_review_and_apply_say_that_a_prefix_renames_the_providers_groups() {
    let oidc = "--set oidc.issuer_url=https://id.example --set oidc.client_id=a --set oidc.groups_claim=groups";
    let before = format!("{oidc} --set oidc.groups_prefix=-");
    let cluster = Cluster::booted_with(&before);
    cluster.run(&format!("golden update cluster.yaml --dir golden {before}")).succeeds();
    let review = cluster.run(&format!("golden check cluster.yaml --dir golden {oidc}"));
    for run in [review, cluster.apply(&format!("--dry-run {oidc}"))] {
        run.exits(1).prints("groups from `NAME` to `oidc:NAME`").prints("`oidc.groups_prefix: \"-\"`");
    }
}

#[test]
fn netbooted_machines_get_their_secrets_before_there_is_an_api() {
    let cluster = Cluster::booted_with("");
    for (.., end) in MACHINES {
        let path = format!("10.0.0.{end}.facts");
        let is_withheld = |line: &str| {
            ["#kubekiln live", "#kubekiln has-certificates"].contains(&line) || line.contains(" /etc/kubekiln/pki/")
        };
        let facts = cluster.read(&path);
        cluster
            .write(&path, facts.split_inclusive('\n').filter(|line| !is_withheld(line.trim_end())).collect::<String>());
    }
    cluster.write("any.nodes", "echo not ready >&2; exit 3").write("any.members", "exit 3");
    cluster.apply("--yes --patience 1 --set pools=null").succeeds().prints("web-0, web-1: updated");
    assert_eq!(cluster.done(), "10, 11, 12, 20, 21");
    assert!(cluster.read("10.0.0.20.sent").contains("/etc/kubekiln/pki/bootstrap-token"));
}
