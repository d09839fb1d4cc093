//! `apply` with a stand-in for ssh that plays the nodes. tests/real/day_two has real ones.

use crate::common::{Folder, Run};

const CLUSTER: &str = "\
kube_version: v1.34.3
api_address: 10.0.0.5
pools: {gpu: {}}
nodes:
  web-0: {role: minion, ip: 10.0.0.20}
  web-1: {role: minion, ip: 10.0.0.21}
  master-0: {role: master, ip: 10.0.0.10}
  master-1: {role: master, ip: 10.0.0.11}
  master-2: {role: master, ip: 10.0.0.12}
";

/// A node answers from the files `ADDRESS.QUESTION`, or else `any.QUESTION`, which are shell. All but questions is logged.
const SSH: &str = r##"
address=${1#core@}
test "$2 $3 $4 $5" = 'sudo bash -s --' || exit 9
shift 5
cat >"$address.stdin"
case $* in --*--dry-run) question=plan ;; --*) question=update ;; *) question=$1 ;; esac
case $question in update) echo "update $address" >>log ;; *cordon | drain) echo "$1 $2" >>log ;; esac
fact() { echo "#kubekiln $*"; }
file() { fact file "$1" "$(printf "$2" | base64 | tr -d '\n')"; }
node() { fact node "{\"name\":\"$1\",\"address\":\"$2\",\"version\":\"${version:-v1.34.3}\",\"is_cordoned\":${3:-false},\"is_marked\":${4:-false}}"; }
differs() { fact planned; fact live; fact work; for it; do fact "$it"; done; printf 'write /etc/x\ndry run\n'; }
for answer in "$address.any" "$address.$question" "any.$question"; do test ! -e "$answer" || { . "./$answer"; exit; }; done
"##;

const NAMED: &str = "node master-0 10.0.0.10; node master-1 10.0.0.11; node master-2 10.0.0.12; node web-1 10.0.0.21";
const UP_TO_DATE: &str = "fact planned; fact live; echo it is up to date";
const OF_POOL: &str = r"file /etc/kubekiln/provisioned 'role=minion\n'
file /etc/kubekiln/registration.env 'REGISTRATION_FLAGS=--node-labels=node.kubernetes.io/pool=gpu\n'";

fn cluster() -> Folder {
    let folder = Folder::with_cluster(CLUSTER);
    folder.write("ssh", SSH).write("log", "");
    folder.write("any.nodes", format!("{NAMED}; node web-0 10.0.0.20; node found 10.0.0.30"));
    folder.write("any.members", "for it in 0 1 2; do fact member master-$it up up; done");
    folder.write("any.plan", "differs restarts").write("10.0.0.30.files", OF_POOL);
    folder
}

fn apply(folder: &Folder, options: &str) -> Run {
    folder.write("log", "");
    folder.shell(&format!("kubekiln apply cluster.yaml --ssh 'sh ./ssh' {options}"))
}

/// What was done, with an update as the last part of the node's address.
fn done(folder: &Folder) -> String {
    folder.read("log").replace("update 10.0.0.", "").trim_end().replace('\n', ", ")
}

#[test]
fn masters_go_first_and_a_machine_of_a_pool_is_found_through_the_api() {
    let folder = cluster();
    apply(&folder, "--yes").succeeds().prints("found (10.0.0.30, config gpu):\n  write /etc/x\n").prints(": updated");
    assert_eq!(done(&folder), "10, 11, 12, 20, 21, 30");
    assert!(folder.read("10.0.0.30.stdin").contains("node='gpu'"));
    apply(&folder, "--yes --node web-1 --node gpu").succeeds();
    assert_eq!(done(&folder), "21, 30");
    apply(&folder, "--yes --skip master-1 --skip found --skip web-0").succeeds();
    assert_eq!(done(&folder), "10, 12, 21");
}

#[test]
fn nothing_changes_without_a_yes() {
    let folder = cluster();
    apply(&folder, "").refuses("pass --yes").prints("write /etc/x");
    apply(&folder, "<<<no").exits(1).says("Update 6 nodes?");
    apply(&folder, "--dry-run --yes").exits(1).says("drift on 6 of 6 nodes");
    assert_eq!(done(&folder), "");
    apply(&folder, "--node web-0 <<<y").succeeds();
    assert_eq!(done(&folder), "20");
}

#[test]
fn the_first_failure_stops_the_run_and_the_next_run_goes_on() {
    let folder = cluster();
    folder.write("10.0.0.11.update", "echo '  | password=hunter2hunter2' >&2; fact rolled-back; exit 1");
    let run = apply(&folder, "--yes").exits(1).says("master-1:   | password=").omits("hunter2");
    run.prints("master-0: updated\nmaster-1: rolled back")
        .prints("master-2, web-0, web-1, found (10.0.0.30, config gpu): not started");
    assert_eq!(done(&folder), "10, 11");

    folder.write("10.0.0.10.plan", UP_TO_DATE).write("10.0.0.11.update", "").write("10.0.0.20.update", "exit 255");
    apply(&folder, "--yes --batch 2")
        .exits(1)
        .prints("web-0: failed: the connection was lost")
        .prints("web-1: updated");
    assert!(["11, 12, 20, 21", "11, 12, 21, 20"].contains(&done(&folder).as_str()));
}

#[test]
fn a_master_that_is_down_goes_first_and_no_other_goes_while_it_is() {
    let folder = cluster();
    folder
        .write("any.members", "fact member master-0 up up; fact member master-1 up up; fact member master-2 down down");
    apply(&folder, "--yes --patience 1")
        .exits(1)
        .prints("master-0: not started: etcd has no majority without master-0");
    assert_eq!(done(&folder), "12");
}

#[test]
fn no_master_is_started_while_another_run_is_at_one() {
    let folder = cluster();
    folder.write("10.0.0.12.reserve", "fact updating").write("any.release", "echo $address >>released");
    apply(&folder, "--yes --patience 1")
        .exits(1)
        .prints("master-0: not started: another update is running on master-2");
    assert_eq!(done(&folder), "");
    assert!(folder.read("released").contains("10.0.0.10"));

    // The other run leaves a master down. That counts, although this run had planned no restart.
    folder.write("any.plan", "differs").write("10.0.0.12.reserve", "test -e seen || fact reserved; touch seen");
    folder
        .write("any.members", "fact member master-0 up up; fact member master-1 up up; fact member master-2 down down");
    apply(&folder, "--yes --node master-0 --patience 1")
        .exits(1)
        .says("waiting: another `apply` has reserved the masters")
        .prints("etcd has no majority without master-0");
    assert_eq!(done(&folder), "");
}

#[test]
fn a_master_that_does_not_answer_has_no_say_in_whose_turn_it_is() {
    let folder = cluster();
    folder.write("10.0.0.12.any", "echo $question >>asked; exit 255");
    apply(&folder, "--yes --node master-0 --node master-1").succeeds();
    assert_eq!((done(&folder), folder.read("asked")), ("10, 11".to_owned(), "reserve\n".to_owned()));
}

#[test]
fn a_minion_is_drained_when_the_change_calls_for_it() {
    let folder = cluster();
    let web_0 = |options: &str, status| {
        apply(&folder, &format!("--yes --node web-0 {options}")).exits(status);
        done(&folder).replace(" web-0", "")
    };
    folder.write("any.plan", "differs needs-reboot");
    assert_eq!(web_0("", 0), "20");
    assert_eq!(web_0("--reboot", 0), "cordon, drain, 20, uncordon");
    folder.write("any.plan", "differs needs-reboot forgets-at-boot");
    assert_eq!(web_0("--reboot", 0), "20");
    folder.write("any.plan", "differs new-minor");
    assert_eq!(web_0("--drain never", 0), "20");

    folder.write("any.update", "exit 1");
    assert_eq!(web_0("", 1), "cordon, drain, 20");
    folder.write("any.drain", "exit 1").write("any.update", "");
    assert_eq!(web_0("", 1), "cordon, drain, uncordon");
    // A person has cordoned it.
    folder.write("any.drain", "").write("any.nodes", format!("{NAMED}; node web-0 10.0.0.20 true"));
    assert_eq!(web_0("", 0), "drain, 20");
    // A killed run has.
    folder.write("any.plan", UP_TO_DATE).write("any.nodes", format!("{NAMED}; node web-0 10.0.0.20 true true"));
    assert_eq!(web_0("", 0), "20, uncordon");
}

#[test]
fn one_node_that_refuses_or_cannot_be_reached_keeps_all_as_they_are() {
    for (answer, reason) in
        [("exit 255", "cannot reach web-1"), ("test $question = files || exit 2", "refused on web-1")]
    {
        let folder = cluster();
        folder.write("10.0.0.21.any", answer);
        apply(&folder, "--yes").refuses(reason);
        assert_eq!(done(&folder), "");
        apply(&folder, "--yes --node master-0").succeeds();

        folder.write("any.plan", "differs keys");
        apply(&folder, "--yes --node master-0").refuses("web-1 is not ready for it");
        assert_eq!(done(&folder), "");
        apply(&folder, "--yes --node master-0 --skip web-1").succeeds();
    }
}

#[test]
fn nodes_that_are_left_out_count_for_the_version_skew() {
    let folder = cluster();
    folder.write("any.plan", "differs new-minor").write("any.nodes", format!("version=v1.33.4; {NAMED}"));
    apply(&folder, "--yes --node web-1").refuses("upgrade the masters first");
    apply(&folder, "--yes --node master-0 --set kube_version=v1.35.0").refuses("master-1 runs v1.33.4");
    folder.write("any.nodes", format!("{NAMED}; version=v1.30.1; node web-0 10.0.0.20"));
    apply(&folder, "--yes --node master-0").refuses("web-0 runs v1.30.1, which is too old");
}

#[test]
fn a_machine_that_no_config_is_for_gets_no_script() {
    let folder = cluster();
    folder.write("any.plan", UP_TO_DATE);
    apply(&folder, "--dry-run").succeeds().says("no drift on 6 nodes");
    for (files, reason) in [
        (String::new(), "kubekiln did not provision it"),
        (OF_POOL.replace("gpu", "gone"), "config of its pool `gone`"),
        (format!("{OF_POOL}; file /etc/kubekiln/node.env NODE_NAME=old-0"), "installed as `old-0`"),
        // A minion cannot ask for a master's keys.
        (OF_POOL.replace("role=minion", "role=master"), "no address-free config"),
    ] {
        folder.write("10.0.0.30.files", files);
        apply(&folder, "--dry-run").exits(1).prints(reason);
        assert!(!folder.read("10.0.0.30.stdin").contains("want_file"));
    }
    folder.write("any.nodes", "node found -oProxyCommand=false");
    apply(&folder, "--dry-run").refuses("cannot reach found").prints("the API gives no address");
}

#[test]
fn drift_detection_needs_no_bundle_and_then_sends_no_secret() {
    let folder = cluster();
    folder.write("any.plan", UP_TO_DATE);
    let key = "want_file '/etc/kubekiln/pki/ca-key.pem'";
    let is_sent = || !folder.read("10.0.0.10.stdin").lines().find(|line| line.contains(key)).unwrap().ends_with("'?'");
    apply(&folder, "--dry-run").succeeds();
    assert!(is_sent());
    apply(&folder, "--dry-run --without-secrets").succeeds().says("no secret was read");
    assert!(!is_sent());
    std::fs::remove_file(folder.path("secrets.yaml")).unwrap();
    apply(&folder, "--dry-run").succeeds().says("no secret was read");
    apply(&folder, "--yes").refuses("needs a secrets bundle");
}

#[test]
fn mistaken_options_are_named() {
    let folder = cluster();
    apply(&folder, "--node web-9").refuses("there is no node `web-9`");
    apply(&folder, "--pool gpus").refuses("did you mean `gpu`");
    apply(&folder, "--user=-oBad").refuses("--user takes");
    folder.shell("kubekiln apply cluster.yaml --ssh ./absent").refuses("cannot run `./absent`");
    folder.shell("kubekiln apply cluster.yaml --ssh \"'\"").refuses("--ssh takes a command");
    folder
        .shell("kubekiln apply cluster.yaml --ssh true --yes")
        .refuses("cannot reach")
        .prints("did not run the script");
    folder.write("any.nodes", "echo not ready >&2; exit 3");
    apply(&folder, "--yes").refuses("only the API knows the machines of the config `gpu`");
    apply(&folder, "--yes --node master-0").succeeds();
}
