//! The commands around `render`: init, explain, artifacts, schema and completions.

use crate::common::{CURRENT, Folder};

#[test]
fn the_starter_for_each_os_renders_at_once() {
    for (os, extension) in [("container-linux", "yaml"), ("flatcar", "ign"), ("fedora-coreos", "ign")] {
        let folder = Folder::empty();
        folder.run(&format!("init demo --os {os}")).succeeds();
        folder.run("render demo/cluster.yaml --out demo/out").succeeds_without_warning();
        let files = folder.files("demo");
        assert_eq!(files.file("secrets.yaml").mode, 0o600);
        files.assert_has(".gitignore", "/secrets.yaml\n").assert_has("cluster.yaml", &format!("os: {os}"));
        assert!(files.has(&format!("out/master-0.{extension}")), "{:?}", files.paths());
    }
}

#[test]
fn a_new_cluster_starts_with_a_pod_standard_and_room_for_the_system() {
    for os in ["flatcar", "fedora-coreos"] {
        let folder = Folder::empty();
        folder.run(&format!("init demo --os {os}")).succeeds();
        let files = folder.tree("demo/cluster.yaml");
        let standard = files.yaml("master-0/etc/kubernetes/config/kubekiln-pod-security.yaml");
        assert_eq!(standard["defaults"]["enforce"], "baseline");
        for setting in ["systemReserved", "kubeReserved"] {
            assert_eq!(files.containing(setting).len(), 2, "{setting} on each node");
        }
    }
    let folder = Folder::empty();
    folder.run("init demo --os container-linux").succeeds();
    let starter = folder.read("demo/cluster.yaml");
    assert!(["pod_security", "pod-security", "Reserved", "\n\n\n"].iter().all(|it| !starter.contains(it)), "{starter}");
}

#[test]
fn init_keeps_what_is_there() {
    let folder = Folder::empty();
    folder.write("demo/.gitignore", "mine").run("init demo").succeeds();
    let before = folder.files("demo");
    before.assert_has(".gitignore", "mine\n");
    folder.run("init demo").refuses("exists already, so nothing was written");
    folder.files("demo").assert_same_as(&before);
}

#[test]
fn every_example_checks_without_a_warning() {
    let folder = Folder::with_examples();
    let examples = folder.files("params");
    for name in examples.paths().into_iter().filter(|name| !name.contains('/') && *name != "secrets.yaml") {
        folder.run(&format!("check params/{name}")).succeeds_without_warning();
    }
    for cluster in ["staging", "production"] {
        let layers = format!("params/production/base.yaml params/production/{cluster}.yaml");
        folder.run(&format!("check {layers}")).succeeds_without_warning();
    }
}

#[test]
fn explain_gives_the_line_default_or_rule_behind_each_value() {
    let folder = Folder::empty();
    folder.write("a.yaml", CURRENT).write("b.yaml", "\nportal_network_cidr: 10.3.0.0/24\n");
    let explain = |key: &str| folder.run(&format!("explain a.yaml b.yaml --set cluster_name=a --key {key}"));
    assert_eq!(explain("PORTAL_NETWORK_CIDR").stdout, "service_cidr  10.3.0.0/24  b.yaml:2\n");
    assert_eq!(explain("pod_cidr").stdout, "pod_cidr  10.100.0.0/16  default\n");
    explain("dns_service_ip").prints("10.3.0.10  rule: the tenth address");
    explain("cluster_name").prints("the command line");
    explain("http_proxy").succeeds().says("is not set");
    explain("pod_cdir").refuses("did you mean `pod_cidr`?");
    folder.run("explain a.yaml --report markdown").prints("| kube_version | v1.34.3 | a.yaml:1 |");
}

#[test]
fn explain_merges_the_scopes_of_one_node() {
    let folder = Folder::with_examples();
    let run = folder.run("explain params/classic.yaml --node minion-0").succeeds();
    run.prints("labels.tier").prints("extra_args.kubelet.max-pods").prints("gpu=true:NoSchedule");
    folder.run("explain params/classic.yaml --node minion0").refuses("did you mean `minion-0`?");
}

#[test]
fn explain_shows_no_secret() {
    let secrets = "\
http_proxy: http://u:hunter2@proxy.example
https_proxy: http://hunter2@proxy.example
registries: {r.example: {username: u, password: hunter2}}
files: {/etc/a: {content: hunter2, secret: true}}
users: {ops: {password_hash: $6$hunter2}}
vars: {api_token: hunter2}
ignition: {storage: {luks: [{name: a, device: /dev/sdb, keyFile: {source: 'data:,hunter2'}}]}}
";
    let folder = Folder::empty();
    folder.write("a.yaml", format!("{CURRENT}{secrets}"));
    for options in ["", "--report json", "--node master"] {
        folder.run(&format!("explain a.yaml {options}")).succeeds().prints("<secret>").omits("hunter2");
    }
}

#[test]
fn artifacts_lists_what_the_nodes_fetch_and_mirrors_leave_no_public_name() {
    let folder = Folder::with_examples();
    let mirrored = "--set image_repository=own.example/k8s --set download_mirror=https://own.example";
    for arguments in [
        "params/classic.yaml --set image_repository=own.example/k8s".to_owned(),
        format!("params/flatcar.yaml {mirrored}"),
        format!("params/fedora-coreos.yaml {mirrored}"),
    ] {
        let report = folder.run(&format!("artifacts {arguments} --report json")).json();
        let tree = folder.tree(&arguments);
        let artifacts = report["artifacts"].as_array().unwrap();
        assert!(artifacts.len() >= 4);
        for artifact in artifacts {
            let [source, upstream] = ["source", "upstream"].map(|key| artifact[key].as_str().unwrap());
            assert!(source.trim_start_matches("https://").starts_with("own.example/"), "{source}");
            assert!(!upstream.contains("own.example"), "{upstream}");
            tree.assert_nowhere(upstream);
        }
        for file in tree.0.values() {
            let text = String::from_utf8_lossy(&file.bytes);
            for image in text.lines().filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("image: ")) {
                assert!(
                    artifacts.iter().any(|listed| listed["source"] == image.trim_matches('"')),
                    "{image} is not listed"
                );
            }
        }
    }
}

#[test]
fn the_schema_and_the_reference_describe_the_parameters() {
    let folder = Folder::empty();
    let schema = folder.run("schema").succeeds().json();
    assert_eq!(schema["properties"]["kubernetes_port"]["default"], 6443);
    assert_eq!(schema["additionalProperties"], false);
    folder.run("schema --report markdown").succeeds().prints("| `addons.kubectl.command` |");
}

#[test]
fn completions_work_in_bash_and_exist_for_other_shells() {
    let folder = Folder::empty();
    let complete = "COMP_WORDS=(kubekiln ren); COMP_CWORD=1; _kubekiln kubekiln ren kubekiln; echo ${COMPREPLY[*]}";
    assert_eq!(folder.shell(&format!("eval \"$(kubekiln completions bash)\"; {complete}")).stdout, "render\n");
    for shell in ["zsh", "fish"] {
        folder.run(&format!("completions {shell}")).succeeds().prints("artifacts");
    }
}

#[test]
fn bad_usage_exits_with_2_and_help_with_0() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("render --help").succeeds().prints("Examples:");
    folder.run("render cluster.yaml").refuses("--out");
    folder.run("render cluster.yaml --format tree --node master").refuses("add --out DIR");
    folder.run("check gone.yaml").refuses("cannot read gone.yaml").has_errors(1);
    folder.run("render cluster.yaml --out cluster.yaml").refuses("cannot write to the folder cluster.yaml");
}

#[test]
fn every_command_has_a_man_page() {
    let folder = Folder::empty();
    folder.run("man --out pages").succeeds();
    let pages = folder.files("pages");
    pages.assert_has("kubekiln.1", "apply").assert_has("kubekiln-secrets-rotate.1", "back");
    pages.assert_has("kubekiln-apply.1", ".SH EXAMPLES");
}

#[test]
fn a_new_cluster_has_a_release_whose_wrong_flags_are_errors() {
    let folder = Folder::empty();
    folder.run("init demo").succeeds();
    for wrong in ["etcd.heartbeat-interval=500", "scheduler.leader-elect-renew-deadline=1h"] {
        folder.run(&format!("check demo/cluster.yaml --set extra_args.{wrong}")).refuses("error[flag-order]");
    }
}
