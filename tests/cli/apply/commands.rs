//! `status`, `reboot`, `remove`, `backup` and `restore`. tests/real/test_masters.py and test_following.py have real nodes.

use serde_json::json;

use super::ONE_DOWN;
use super::nodes::Cluster;

#[test]
fn status_reports_without_the_bundle_the_api_or_a_node() {
    let cluster = Cluster::outdated();
    std::fs::remove_file(cluster.path("secrets.yaml")).unwrap();
    let run = cluster.command("status", "").succeeds().prints("\nhealthy\n");
    run.prints("web-0     minion  yes    v1.34.3     flatcar 1  -       apply");

    cluster
        .write("10.0.0.21.any", "echo 'No route to host' >&2; exit 255")
        .write("any.nodes", "echo not ready >&2; exit 3");
    let report = cluster.command("status", "--report json").exits(1).json();
    let causes = report["problems"].to_string();
    assert!(
        causes.contains("the API does not answer") && causes.contains("it cannot be reached: No route to host"),
        "{causes}"
    );
    assert_eq!((&report["nodes"][0]["system"], &report["nodes"][0]["ready"]), (&json!("flatcar 1"), &json!(null)));
    assert!(!cluster.read("calls").contains("update"));
}

#[test]
fn status_names_the_trouble_of_a_host_once_for_all_that_have_it() {
    let cluster = Cluster::booted_with("");
    for (fact, cause) in [
        ("disk 1 100 /var/lib/etcd", "the disk of /var/lib/etcd is 99% full"),
        ("clock 0", "its clock is"),
        ("failed own.service", "own.service has failed"),
        (
            "reach api curl: (60) unable to get local issuer certificate",
            "its kubelet is cut off: it does not trust the API's CA",
        ),
    ] {
        for end in [20, 21] {
            cluster.write(&format!("10.0.0.{end}.health"), format!("fact seen '{fact}'; cat $address.facts"));
        }
        cluster.command("status", "").exits(1).prints(&format!("\nweb-0, web-1: {cause}")).prints("\n1 problem\n");
    }
}

#[test]
fn status_of_many_nodes_fits_a_screen() {
    let cluster = Cluster::booted_with("");
    let nodes: String = (100..200).map(|end| format!("  n{end}: {{role: minion, ip: 10.0.0.{end}}}\n")).collect();
    cluster.write("more.yaml", format!("nodes:\n{nodes}"));
    let run = cluster.command("status", "more.yaml").exits(1).prints("n100 and 99 more");
    assert!(run.stdout.lines().count() <= 40, "{}", run.stdout);
}

#[test]
#[ignore = "long"]
fn reboot_has_the_guards_of_apply_and_changes_no_file() {
    let cluster = Cluster::outdated();
    cluster.command("reboot", "--dry-run").exits(1).prints("  drain\n  reboot\n").omits("write");
    assert_eq!(cluster.done(), "");
    cluster.command("reboot", "--yes --node master-1 --node web-0").succeeds().prints("master-1, web-0: rebooted");
    assert_eq!(cluster.done(), "11, cordon, drain, 20, uncordon");
    assert!(!cluster.read("10.0.0.20.sent").contains("\n  write_file"));

    cluster.write("any.members", ONE_DOWN);
    cluster
        .command("reboot", "--yes --node master-0 --patience 1")
        .exits(1)
        .prints("etcd has no majority without master-0");
    cluster.write("10.0.0.20.facts", format!("#kubekiln runs-from-memory\n{}", cluster.read("10.0.0.20.facts")));
    cluster.command("reboot", "--yes --node web-0").refuses("refused on web-0").prints("it runs from memory");
    assert_eq!(cluster.done(), "");
}

#[test]
fn remove_wipes_only_the_machine_that_is_the_node() {
    let cluster = Cluster::booted_with("");
    let remove = |options: &str, status| {
        cluster.command("remove", options).exits(status);
        cluster.done()
    };
    let is = |name: &str| format!("fact seen cluster kubernetes; fact seen name {name}; fact probed none");
    cluster.write("10.0.0.20.identify", is("web-0")).write("10.0.0.11.identify", is("master-1"));
    assert_eq!(remove("--node web-0 --dry-run", 1), "");
    assert_eq!(remove("--node web-0 <<<no", 1), "");
    assert_eq!(remove("--node web-0 --yes", 0), "cordon, drain, record, leave, delete");
    assert!(cluster.read("recorded").contains(r#"{"web-0":"removed - -"}"#));
    assert_eq!(remove("--node master-1 --yes", 0), "cordon, drain, drop_member, leave, delete");
    cluster.write("10.0.0.20.identify", is("web-9"));
    assert_eq!(remove("--node web-0 --yes", 0), "record, delete");

    // It is Ready, so it is only out of reach.
    cluster.write("10.0.0.20.any", "exit 255");
    assert_eq!(remove("--node web-0 --yes", 2), "");
    assert_eq!(remove("--node web-0 --skip web-0 --yes", 0), "cordon, drain, record, delete");

    cluster.write("any.members", ONE_DOWN).write("10.0.0.12.any", "exit 255");
    assert_eq!(remove("--node master-1 --yes", 2), "");
    assert_eq!(remove("--node master-2 --yes", 0), "drop_member, delete");
    cluster.command("remove", "--node web-7").refuses("there is no node `web-7`");
    cluster.command("remove", "--node gpu").refuses("a config for any number of machines");
}

#[test]
fn remove_deletes_a_masters_snapshots_only_if_the_parameters_say_nothing_of_them() {
    let cluster = Cluster::booted_with("");
    let parameters = cluster.read("cluster.yaml");
    cluster.write("10.0.0.11.identify", "fact seen cluster kubernetes; fact seen name master-1; fact probed none");
    cluster.write("10.0.0.11.leave", "echo $call >asked");
    for (setting, are_deleted) in [("", true), ("etcd_backup: 6h", false), ("etcd_backup: false", false)] {
        cluster.write("cluster.yaml", format!("{parameters}\n{setting}\n"));
        cluster.command("remove", "--node master-1 --yes").succeeds();
        assert!(cluster.read("asked").contains("with-data"));
        assert_eq!(cluster.read("asked").contains("with-snapshots"), are_deleted, "{setting}");
    }
}

#[test]
fn remove_keeps_the_master_that_is_the_apis_address() {
    let cluster = Cluster::booted_with("");
    let is = "fact seen cluster kubernetes; fact seen name master-0; fact seen api-address 10.0.0.10; fact probed none";
    cluster.write("10.0.0.10.identify", is);
    cluster.command("remove", "--node master-0 --yes").refuses("first change `api_address`");
    assert_eq!(cluster.done(), "");
}

#[test]
fn backup_takes_the_furthest_etcd_and_leaves_no_damaged_file() {
    let cluster = Cluster::booted_with("");
    cluster.write("any.revision", "fact seen revision 5").write("10.0.0.12.revision", "fact seen revision 7");
    cluster.write("any.snapshot", "fact blob $(head -c 99 /dev/zero | base64 | tr -d '\\n')");
    cluster.command("backup", "--out etcd.db").refuses("the snapshot from master-2 is damaged");
    assert!(!cluster.path("etcd.db").exists());

    // The SHA-256 of `abc`.
    cluster.write("any.snapshot", "fact blob YWJj; fact blob ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=");
    cluster.command("backup", "--out etcd.db").succeeds().prints("saved the etcd of master-2");
    assert_eq!(std::fs::read(cluster.path("etcd.db")).unwrap().len(), 35);
    cluster.command("restore", "--snapshot etcd.db --yes").refuses("it is too short").says("nothing was changed");
    cluster.command("restore", "--snapshot cluster.yaml --yes").refuses("is no snapshot of etcd");
    assert_eq!(cluster.read("calls"), "");

    cluster.write("any.revision", "fact seen cluster other; fact seen revision 9");
    cluster.command("backup", "--out other.db").refuses("is in the cluster `other`");
}

#[test]
fn backup_also_saves_a_key_that_only_the_master_has() {
    let cluster = Cluster::booted_with("");
    let magnum = "magnum_url: https://m.example/v1\nauth_url: https://k.example/v3\ncluster_uuid: a\ntrustee_user_id: b\n\
                  trustee_password: c\ntrust_id: d\nkube_version: v1.34.3\nnodes: {master-0: {role: master, ip: 10.0.0.10}}\n";
    cluster.write("cluster.yaml", magnum).write("any.revision", "fact seen revision 5");
    cluster.write("any.snapshot", "fact blob YWJj; fact blob ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=");
    let key = format!("{}=", "Ab1".repeat(14) + "A");
    cluster.write("config", format!("resources: [{{providers: [{{secretbox: {{keys: [{{secret: '{key}'}}]}}}}]}}]"));
    cluster.write("any.cluster_keys", "fact text $(base64 <config | tr -d '\\n') encryption");
    cluster.command("backup", "--out etcd.db").succeeds().says("encryption_key: {file: etcd.db.key}").omits(&key);
    assert_eq!(cluster.read("etcd.db.key"), key);

    cluster.command("backup", "--out later.db --set encryption_key.file=etcd.db.key").succeeds();
    assert!(!cluster.exists("later.db.key"));
}
