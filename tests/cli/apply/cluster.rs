//! What follows the parameters besides a node's files: its Node, its units, users and kernel, and the add-ons' objects.

use serde_json::json;

use super::nodes::Cluster;

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

fn review(old: &str, new: &str) -> crate::common::Run {
    let cluster = Cluster::booted_with("");
    cluster.write("old.yaml", old).write("new.yaml", new);
    cluster.run("golden update cluster.yaml old.yaml --dir golden").succeeds();
    cluster.run("golden check cluster.yaml new.yaml --dir golden")
}

#[test]
fn a_node_gets_its_labels_and_taints_and_nothing_restarts() {
    let cluster = Cluster::booted_with("--set labels.old=1");
    cluster.list(|node| node["metadata"]["labels"]["theirs"] = json!("1"));
    let run = cluster.apply("--yes --node web-0 --set labels.new=2 --set taints=gpu:NoExecute").succeeds();
    let run = run.prints("  remove the label old\n  set the label new=2\n  set the taint gpu=:NoExecute\n");
    run.prints("evicts the pods").omits("theirs").omits("restart");
    assert_eq!(cluster.done(), "20, mark");

    // A node that keeps its old files keeps its old labels too.
    cluster.write("any.update", "fact rolled-back it broke");
    cluster.apply("--yes --node web-0").exits(1);
    assert_eq!(cluster.done(), "20");
}

#[test]
fn annotations_reach_only_the_nodes_that_have_them() {
    let run = review("", "nodes: {web-0: {annotations: {example.com/team: storage}}}").exits(1);
    run.prints("1 running node affected")
        .prints("web-0: update the Node's")
        .prints("\"example.com/team\": \"storage\"");
    review("", "annotations: {kubekiln.io/given: x}").refuses("are kubekiln's own");
}

#[test]
fn a_stopped_unit_is_started_and_one_that_stays_down_fails_the_run_but_holds_no_node_back() {
    let cluster = Cluster::outdated();
    let stopped = "Id=kubekiln-renew.timer ActiveState=inactive InactiveEnterTimestampMonotonic=9";
    cluster.write("10.0.0.10.facts", format!("#kubekiln liveness {stopped}\n{}", cluster.read("10.0.0.10.facts")));
    let run = cluster.apply("--yes").exits(1).prints("  unwell: kubekiln-renew.timer is stopped\n");
    run.prints("  start kubekiln-renew.timer\n").prints("master-0: still unwell: kubekiln-renew.timer is stopped");
    assert_eq!(cluster.done(), "10, 11, 12, 20, 21, 30");
}

#[test]
#[ignore = "long"]
fn a_minion_with_no_node_and_a_master_with_no_etcd_are_drift() {
    let cluster = Cluster::booted_with("");
    let mut listed: serde_json::Value = serde_json::from_str(&cluster.read("nodes.json")).unwrap();
    listed["items"].as_array_mut().unwrap().retain(|node| node["metadata"]["name"] != "web-1");
    cluster.write("nodes.json", listed.to_string()).write("any.members", super::ONE_DOWN);
    let run = cluster.apply("--dry-run").exits(1).says("drift on 2 of 6 nodes");
    run.prints("master-2:\n  unwell: its member of etcd is not healthy").prints("web-1:\n  unwell: it has no Node");
    assert_eq!(cluster.apply("--yes --patience 1 --report json").exits(1).json()["result"], "unwell");
}

#[test]
fn masters_that_left_the_parameters_have_to_be_removed_first() {
    let fewer = "nodes: {master-1: null, master-2: null}";
    review("", fewer).exits(1).prints("`kubekiln remove` has to take out before `apply`:\n  master-1, master-2\n");
    let cluster = Cluster::booted_with("");
    cluster.write("fewer.yaml", fewer);
    cluster.apply("fewer.yaml --yes").refuses("etcd still has master-1, master-2");
    assert_eq!(cluster.done(), "");
}

#[test]
fn the_review_names_each_object_that_leaves() {
    let cluster = Cluster::booted_with("");
    let object = |kind: &str, name: &str| format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\n");
    let many: String = (0..30).map(|number| object("ConfigMap", &format!("c{number}"))).collect();
    cluster.write(
        "a.yaml",
        many + &object("Secret", "login") + &object("Namespace", "team") + &object("Service", "moves"),
    );
    cluster.write("b.yaml", object("Service", "moves"));
    cluster.run("golden update cluster.yaml --dir golden --set addons.manifests=a.yaml").succeeds();
    let check = "golden check cluster.yaml --dir golden --set addons.manifests=b.yaml --set addons.dns=false";
    let run = cluster.run(check).exits(1).prints("  ConfigMap default/c9\n").prints("  Secret login\n");
    run.prints("  Deployment kube-system/coredns\n")
        .prints("left in the cluster:\n  Namespace team: all that is in it")
        .omits("Service default/moves");
}

#[test]
fn what_a_user_or_the_kernel_loses_is_planned() {
    let ops = |settings: &str| format!("users: {{ops: {{{settings}}}}}");
    review(&ops("groups: [sudo]"), &ops("")).prints("update the user ops");
    review(&ops("shell: /bin/sh"), &ops("")).prints("update the user ops");
    let [long, short] = ["Ada at work", "Ada"].map(|comment| ops(&format!("ssh_authorized_keys: [{KEY} {comment}]")));
    review(&long, &short).omits("update the user");
    review("users: {core: {groups: [docker]}}", "").prints("core stays in the group docker");
    review("sysctls: {vm.swappiness: 1}", "").prints("reboot").prints("the kernel keeps vm.swappiness");
    review("sysctls: {vm.swappiness: 1}", "sysctls: {vm.swappiness: 2}").omits("reboot");
}
