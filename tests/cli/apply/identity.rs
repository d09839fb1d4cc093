//! The masters' records, and verified kubelets. tests/real/five_nodes has real nodes.

use serde_json::json;

use super::nodes::Cluster;

const VAULT: &str =
    "--set pools.vault.files./etc/vault.content=swordfish --set pools.vault.files./etc/vault.secret=true";
const UNVERIFIED: &str = "fact seen kubelet 10.0.0.21:10250";

#[test]
fn a_node_gets_the_config_that_is_on_its_record_whatever_it_says() {
    let cluster = Cluster::booted_with(VAULT);
    cluster.boot_as(VAULT, "vault", 30);
    cluster.list(|_| {});
    cluster.write("10.0.0.30.facts", cluster.read("10.0.0.30.facts").replace("/etc/vault", "/etc/elsewhere"));
    cluster
        .apply(&format!("--yes {VAULT}"))
        .succeeds()
        .prints("found (10.0.0.30, config gpu)")
        .omits("write /etc/vault");
    let sent = cluster.read("10.0.0.30.sent");
    assert!(sent.contains("write_file") && !sent.contains("write_file '/etc/vault'"));
}

#[test]
fn a_listed_node_goes_on_record_in_its_new_pool_before_it_changes() {
    let cluster = Cluster::booted_with("");
    let moved = "--set nodes.web-0.pool=gpu --set nodes.gpu.pool=gpu --node web-0";
    cluster.apply(&format!("--dry-run {moved}")).exits(1).prints("put it on the masters' record, in the pool gpu");
    assert_eq!(cluster.done(), "");
    cluster.apply(&format!("--yes {moved}")).succeeds();
    assert_eq!(cluster.done(), "record, 20, mark");
    assert!(cluster.read("recorded").contains(r#"{"web-0":"node:web-0 gpu 10.0.0.20"}"#));
}

#[test]
fn the_nodes_of_a_cluster_without_records_are_shown_with_their_pools() {
    let cluster = Cluster::booted_with("");
    cluster.write("any.records", "fact api 404");
    let run = cluster.apply("--dry-run").exits(1).prints("web-0, web-1:\n  put it on the masters' record, in no pool");
    run.prints("record as a machine of the config gpu, in the pool gpu");
    // Records that cannot be read are not taken for none.
    cluster.write("any.records", "fact api 500");
    cluster.apply("--yes").refuses("only the API knows the machines of the config `gpu`");
}

#[test]
fn a_name_that_is_barred_or_taken_gets_nothing_until_it_is_freed() {
    let cluster = Cluster::outdated();
    for (record, reason) in
        [("removed - -", "it was removed"), ("config:gpu gpu 10.0.0.31", "the config `gpu` has a cert")]
    {
        cluster.record(&[("web-0", record)]);
        cluster.apply("--yes").refuses("refused on web-0").prints(reason).prints("--free-name");
        assert_eq!(cluster.done(), "");
    }
    cluster.record(&[("gone", "removed - -")]);
    cluster.command("remove", "--yes --node gone").succeeds().says("nothing to do");
    cluster.command("remove", "--yes --node gone --free-name").succeeds();
    assert_eq!(cluster.done(), "record");
    assert!(cluster.read("recorded").contains(r#"{"gone":null}"#));
}

#[test]
#[ignore = "long"]
fn api_servers_verify_kubelets_only_once_all_have_their_certificates() {
    let cluster = Cluster::booted_with("--set kubelet_serving_certificates=false");
    let sends_flag = || cluster.read("10.0.0.10.sent").contains("write_file '/etc/kubernetes/manifests/kube-apiserver");
    cluster.write("any.unverified", UNVERIFIED);
    let run = cluster.apply("--yes --skip web-1").succeeds().prints("last, once the kubelets of web-1 have");
    run.says("left for a later run");
    assert_eq!((cluster.done().as_str(), sends_flag()), ("10, 11, 12, 20, 30", false));

    cluster.write("any.unverified", format!("grep -qx 21 log || {UNVERIFIED}"));
    cluster.apply("--yes").succeeds();
    assert_eq!((cluster.done().as_str(), sends_flag()), ("10, 11, 12, 20, 21, 30, 10, 11, 12", true));
}

#[test]
fn status_gives_the_masters_reason_for_a_machine_that_has_no_node() {
    let cluster = Cluster::booted_with("");
    let request = |year: u32, verdict: &str| {
        let metadata = json!({"creationTimestamp": format!("{year}-01-01T00:00:00Z"), "annotations": {"kubekiln.io/join": "late ..."}});
        json!({"metadata": metadata, "status": {"conditions": [{"type": verdict, "message": "late was removed"}]}})
    };
    let status = |requests: serde_json::Value| {
        cluster.write("requests.json", json!({"items": requests}).to_string());
        cluster.command("status", "")
    };
    status(json!([request(9000, "Denied")])).exits(1).prints("join as late, and is refused: late was removed");
    status(json!([request(9001, "Approved"), request(9000, "Denied")])).omits("late");
    status(json!([request(2000, "Denied")])).omits("late");
    let unticketed =
        json!({"metadata": {"creationTimestamp": "9000"}, "spec": {"username": "system:bootstrap:abcdef"}});
    status(json!([unticketed])).exits(1).prints("with the token alone");
}
