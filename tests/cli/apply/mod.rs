//! `apply` with a stand-in for ssh that plays the nodes. tests/real/day_two has real ones.

mod cluster;
mod commands;
mod identity;
mod nodes;
mod plans;

use nodes::Cluster;
use serde_json::json;

const ONE_DOWN: &str = "fact member master-0 up up 0; fact member master-1 up up 1; fact member master-2 down down 2";
const A_FILE: &str = "--set files./etc/greeting=hello";

#[test]
fn masters_go_first_and_a_machine_of_a_pool_is_found_through_the_api() {
    let cluster = Cluster::outdated();
    let run = cluster.apply("--yes").succeeds().prints(": updated");
    run.prints(
        "found (10.0.0.30, config gpu):\n  write /etc/systemd/system/kubelet.service\n  restart kubelet.service\n",
    );
    assert_eq!(cluster.done(), "10, 11, 12, 20, 21, 30");
    cluster.apply("--yes --node web-1 --node gpu").succeeds();
    assert_eq!(cluster.done(), "21, 30");
    cluster.apply("--yes --skip master-1 --skip found --skip web-0").succeeds();
    assert_eq!(cluster.done(), "10, 12, 21");
}

#[test]
fn nothing_changes_without_a_yes() {
    let cluster = Cluster::outdated();
    cluster.apply("").refuses("pass --yes").prints("restart kubelet.service");
    cluster.apply("<<<no").exits(1).says("Update 6 nodes?");
    assert!(!cluster.read("calls").contains("prepare"));
    cluster.apply("--dry-run --yes").exits(1).says("drift on 6 of 6 nodes");
    assert_eq!(cluster.done(), "");
    cluster.apply("--node web-0 <<<y").succeeds();
    assert_eq!(cluster.done(), "20");
}

#[test]
fn the_first_failure_stops_the_run_and_the_next_run_goes_on() {
    let cluster = Cluster::outdated();
    cluster.write("10.0.0.11.update", "echo '  | password=hunter2hunter2' >&2; fact rolled-back it broke; exit 1");
    let run = cluster.apply("--yes").exits(1).says("master-1:   | password=").omits("hunter2");
    run.prints("master-0: updated\nmaster-1: rolled back, and healthy with its old files: it broke")
        .prints("master-2, web-0, web-1, found (10.0.0.30, config gpu): not started");
    assert_eq!(cluster.done(), "10, 11");

    cluster.boot("", &["master-0"]);
    cluster.write("10.0.0.11.update", "fact updated").write("10.0.0.20.update", "exit 255");
    cluster.apply("--yes --batch 2").exits(1).prints("web-0: failed: the connection was lost").prints("web-1: updated");
    assert!(["11, 12, 20, 21", "11, 12, 21, 20"].contains(&cluster.done().as_str()));
}

#[test]
#[ignore = "long"]
fn a_node_whose_connection_is_lost_is_asked_how_its_update_ended() {
    let cluster = Cluster::outdated();
    cluster.write("any.update", "fact began; exit 255").write("any.check_in", "fact rolled-back nobody logged in");
    cluster.apply("--yes --node web-0").exits(1).prints("web-0: rolled back, and healthy with its old files: nobody");
}

#[test]
#[ignore = "long"]
fn a_master_that_is_down_goes_first_and_no_other_goes_while_it_is() {
    let cluster = Cluster::outdated();
    cluster.write("any.members", ONE_DOWN);
    let run = cluster.apply("--yes --patience 1").exits(1);
    run.prints("master-0: not started: etcd has no majority without master-0");
    assert_eq!(cluster.done(), "12");
}

#[test]
#[ignore = "long"]
fn stopping_something_on_a_master_needs_a_majority_as_a_restart_does() {
    let cluster = Cluster::booted_with("--set api_vip=true");
    cluster.write("any.members", ONE_DOWN);
    let run = cluster.apply("--yes --patience 1 --node master-0").exits(1).prints("stop the static pod kube-vip");
    run.prints("prove: it stays healthy").prints("etcd has no majority without master-0");
    assert_eq!(cluster.done(), "");
}

#[test]
#[ignore = "long"]
fn no_master_is_started_while_another_run_is_at_one() {
    let cluster = Cluster::booted_with("");
    cluster.write("10.0.0.12.turn", "fact updating");
    let run = cluster.apply(&format!("--yes --patience 1 {A_FILE}")).exits(1);
    run.prints("master-0: not started: another update is running on master-2");
    assert_eq!(cluster.done(), "");
    assert!(cluster.read("calls").contains("release 10.0.0.10"));

    // The other run leaves a master down. That counts, although this run had planned no restart.
    cluster.write("10.0.0.12.turn", "test -e seen || fact reserved; touch seen").write("any.members", ONE_DOWN);
    cluster
        .apply(&format!("--yes --node master-0 --patience 1 {A_FILE}"))
        .exits(1)
        .says("waiting: another `apply` has reserved the masters")
        .prints("etcd has no majority without master-0");
    assert_eq!(cluster.done(), "");
}

#[test]
fn a_master_that_does_not_answer_has_no_say_in_whose_turn_it_is() {
    let cluster = Cluster::outdated();
    cluster.write("10.0.0.12.any", "echo $question >>asked; exit 255");
    cluster.apply("--yes --node master-0 --node master-1").succeeds();
    assert_eq!((cluster.done(), cluster.read("asked")), ("10, 11".to_owned(), "turn\n".to_owned()));
}

#[test]
#[ignore = "long"]
fn a_minion_is_drained_when_the_change_calls_for_it() {
    let cluster = Cluster::booted_with("--set kernel_arguments=quiet");
    let web_0 = |options: &str, status| {
        cluster.apply(&format!("--yes --node web-0 {options}")).exits(status);
        cluster.done()
    };
    assert_eq!(web_0("", 0), "20");
    assert_eq!(web_0("--reboot", 0), "cordon, drain, 20, uncordon");
    cluster.write("10.0.0.20.facts", format!("#kubekiln runs-from-memory\n{}", cluster.read("10.0.0.20.facts")));
    assert_eq!(web_0("--reboot", 0), "20");
    cluster.boot("--set kube_version=v1.33.4", &["web-0"]);
    assert_eq!(web_0("--drain never", 0), "20");

    cluster.write("any.update", "exit 1");
    assert_eq!(web_0("", 1), "cordon, drain, 20");
    cluster.write("any.drain", "exit 1").write("any.update", "fact updated");
    assert_eq!(web_0("", 1), "cordon, drain, uncordon");
    // A person has cordoned it.
    cluster.write("any.drain", "");
    cluster.list(|node| node["spec"]["unschedulable"] = json!(true));
    assert_eq!(web_0("", 0), "drain, 20");
    // A killed run has.
    cluster.boot("", &["web-0"]);
    cluster.list(|node| node["metadata"]["annotations"]["kubekiln.io/cordoned"] = json!("by apply"));
    assert_eq!(web_0("", 0), "uncordon");
}

#[test]
#[ignore = "long"]
fn one_node_that_refuses_or_cannot_be_reached_keeps_all_as_they_are() {
    for (is_down, reason) in [(true, "cannot reach web-1"), (false, "refused on web-1")] {
        let cluster = Cluster::outdated();
        cluster.boot("--set kube_version=v1.31.0", &["web-1"]);
        if is_down {
            cluster.write("10.0.0.21.any", "exit 255");
        }
        cluster.apply("--yes").refuses(reason);
        assert_eq!(cluster.done(), "");
        cluster.apply("--yes --node master-0").succeeds();

        cluster.run("secrets rotate secrets.yaml ca").succeeds();
        cluster.apply("--yes --node master-0").refuses("web-1 is not ready for it");
        assert_eq!(cluster.done(), "");
        cluster.apply("--yes --node master-0 --skip web-1").succeeds();
    }
}

#[test]
fn no_node_changes_unless_every_node_has_what_its_plan_needs() {
    let cluster = Cluster::outdated();
    cluster.write("10.0.0.30.prepare", "echo 'refused: cannot pull a: not found' >&2; exit 2");
    cluster.apply("--yes").refuses("found: cannot pull a: not found").says("nothing was changed");
    assert_eq!(cluster.done(), "");
}

#[test]
fn nodes_that_are_left_out_count_for_the_version_skew() {
    let cluster = Cluster::booted_with("--set kube_version=v1.33.4");
    let list = |of_web_0: &str| {
        cluster.list(|node| {
            let version = if node["metadata"]["name"] == "web-0" { of_web_0 } else { "v1.33.4" };
            node["status"]["nodeInfo"]["kubeletVersion"] = json!(version);
        });
    };
    list("v1.33.4");
    cluster.apply("--yes --node web-1").refuses("upgrade the masters first");
    list("v1.30.1");
    cluster.apply("--yes --node master-0").refuses("web-0 runs v1.30.1, which is too old");
    list("v1.33.4");
    cluster.boot("", &["master-0"]);
    cluster.apply("--yes --node master-0 --set kube_version=v1.35.0").refuses("master-1 runs v1.33.4");
}

#[test]
#[ignore = "long"]
fn a_machine_that_no_config_is_for_gets_nothing() {
    let cluster = Cluster::booted_with("");
    cluster.apply("--dry-run").succeeds().says("no drift on 6 nodes");
    let file = |path: &str, text: &str| {
        format!("fact text \"$(printf '{text}' | base64 | tr -d '\\n')\" /etc/kubekiln/{path}\n")
    };
    let of_pool = |role: &str, pool: &str| {
        file("provisioned", &format!("role={role}"))
            + &file("registration.env", &format!("F=node.kubernetes.io/pool={pool}"))
    };
    for (files, record, reason) in [
        (String::new(), "config:gpu gpu", "kubekiln did not provision it"),
        (of_pool("minion", "gpu"), "config:gone gone", "config of its pool `gone`"),
        (of_pool("minion", "gpu"), "node:found -", "installed as `found`"),
        (of_pool("minion", "gpu"), "removed -", "it was removed"),
        (of_pool("minion", "gpu") + &file("node.env", "NODE_NAME=old-0"), "adopted gpu", "installed as `old-0`"),
        // A minion cannot ask for a master's keys.
        (of_pool("master", "gpu"), "config:gpu gpu", "it calls itself a master"),
    ] {
        cluster.record(&[("found", &format!("{record} 10.0.0.30"))]);
        cluster.write("10.0.0.30.probe", files + "fact probed digest");
        cluster.apply("--dry-run").exits(1).prints(reason);
        cluster.apply(&format!("--yes {A_FILE}")).succeeds();
        assert!(!cluster.read("10.0.0.30.stdin").contains("write_file"));
    }
    cluster.list(|node| node["status"]["addresses"][0]["address"] = json!("-oProxyCommand=false"));
    cluster.apply("--dry-run").refuses("cannot reach found").prints("the API gives no address");
}

#[test]
fn drift_detection_needs_no_bundle() {
    let cluster = Cluster::booted_with("");
    let asks_for_key = || {
        let script = cluster.read("10.0.0.11.stdin");
        script.lines().find(|line| line.starts_with("asked_texts=")).unwrap().contains("encryption.key")
    };
    cluster.apply("--dry-run").succeeds();
    assert!(asks_for_key());
    cluster.apply("--dry-run --without-secrets").succeeds().says("no secret was read");
    assert!(!asks_for_key());
    std::fs::remove_file(cluster.path("secrets.yaml")).unwrap();
    cluster.apply("--dry-run").succeeds().says("no secret was read");
    cluster.apply("--yes").refuses("needs a secrets bundle");
}

#[test]
fn mistaken_options_are_named() {
    let cluster = Cluster::outdated();
    cluster.apply("--node web-9").refuses("there is no node `web-9`");
    cluster.apply("--pool gpus").refuses("did you mean `gpu`");
    cluster.apply("--user=-oBad").refuses("--user takes");
    cluster.shell("kubekiln apply cluster.yaml --ssh ./absent").refuses("cannot run `./absent`");
    cluster.shell("kubekiln apply cluster.yaml --ssh \"'\"").refuses("--ssh takes a command");
    cluster
        .shell("kubekiln apply cluster.yaml --ssh true --yes")
        .refuses("cannot reach")
        .prints("did not run the script");
    cluster.write("any.nodes", "echo not ready >&2; exit 3");
    cluster.apply("--yes").refuses("only the API knows the machines of the config `gpu`");
    cluster.apply("--yes --node master-0").succeeds();
}
