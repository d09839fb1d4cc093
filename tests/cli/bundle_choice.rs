//! Which bundle a command opens, and that one cluster does not get another's keys unnoticed.

use crate::common::Folder;

const CLUSTER: &str = "kube_version: v1.34.3\ninstall_disk: /dev/sda\nnodes:\n  master: {role: master, ip: 10.0.0.10, mac: \"52:54:00:00:00:10\"}\n";
const OPENERS: [&str; 3] =
    ["render --out out", "netboot --out boot --base-url http://boot.example", "secrets kubeconfig"];
const LAYERS: &str = "cluster.yaml staging/env.yaml";

fn two_clusters(staging: &str) -> Folder {
    let folder = Folder::with_cluster(CLUSTER);
    folder.write("staging/env.yaml", format!("cluster_name: staging\n{staging}"));
    folder.run("secrets init staging/secrets.yaml").succeeds();
    folder
}

#[track_caller]
fn assert_renders_with(folder: &Folder, arguments: &str, bundle: &str) {
    let entries: serde_yaml::Value = serde_yaml::from_str(&folder.read(bundle)).unwrap();
    assert!(entries["ca"]["key"] == folder.tree(arguments).text("master/etc/kubekiln/pki/ca-key.pem"));
}

#[test]
fn a_bundle_beside_each_layer_gives_a_warning_that_names_both() {
    let folder = two_clusters("");
    for command in OPENERS {
        let run = folder.run(&format!("{command} {LAYERS}")).succeeds();
        run.says("secrets.yaml is used, and staging/secrets.yaml is not").says("used the secrets bundle secrets.yaml");
    }
    assert_renders_with(&folder, LAYERS, "secrets.yaml");

    folder.write("staging/secrets.yaml", folder.read("secrets.yaml"));
    folder.run(&format!("render {LAYERS} --out out")).succeeds_without_warning();
    std::fs::remove_file(folder.path("secrets.yaml")).unwrap();
    folder.run(&format!("render {LAYERS} --out out")).refuses("there is staging/secrets.yaml");
}

#[test]
fn a_layer_names_its_bundle_and_the_option_wins() {
    let folder = two_clusters("secrets: secrets.yaml\n");
    for command in OPENERS {
        let line = format!("{command} {LAYERS}");
        folder.run(&line).succeeds_without_warning().says("used the secrets bundle staging/secrets.yaml");
        let run = folder.run(&format!("{line} --secrets secrets.yaml"));
        run.succeeds_without_warning().says("used the secrets bundle secrets.yaml");
    }
    assert_renders_with(&folder, LAYERS, "staging/secrets.yaml");
    assert_renders_with(&folder, &format!("{LAYERS} --secrets secrets.yaml"), "secrets.yaml");
    assert_renders_with(&folder, &format!("{LAYERS} --set secrets=null"), "secrets.yaml");
}

#[test]
fn a_later_layer_that_forgot_to_name_its_bundle_gives_the_warning() {
    let folder = two_clusters("");
    folder.write("cluster.yaml", format!("{CLUSTER}secrets: secrets.yaml\n"));
    folder.run(&format!("render {LAYERS} --out out")).succeeds().says("staging/secrets.yaml is not");
}

#[test]
fn reviews_open_no_named_bundle_and_do_not_depend_on_where_it_is() {
    let folder = two_clusters("secrets: absent.yaml\n");
    folder
        .run(&format!("render {LAYERS} --out out"))
        .refuses("no secrets bundle staging/absent.yaml")
        .says("env.yaml:2");
    folder.run(&format!("check {LAYERS}")).succeeds_without_warning();
    folder.run(&format!("explain {LAYERS}")).succeeds().prints("absent.yaml");
    folder.write("own/current/containerd.conf", "# {{ params.secrets }}\n");
    folder.run(&format!("golden update {LAYERS} --templates own --dir golden")).succeeds();
    assert!(!folder.files("golden").containing("# absent.yaml").is_empty());
    let elsewhere =
        "cd staging; kubekiln golden check $PWD/../cluster.yaml $PWD/env.yaml --templates ../own --dir ../golden";
    folder.shell(elsewhere).succeeds();
}

#[test]
fn a_tied_bundle_serves_only_its_cluster() {
    let folder = two_clusters("");
    folder.run("secrets update secrets.yaml --cluster kubernetes").succeeds().says("tied");
    for command in OPENERS {
        folder.run(&format!("{command} cluster.yaml")).succeeds();
        let run = folder.run(&format!("{command} {LAYERS} --secrets secrets.yaml"));
        run.refuses("the bundle of the cluster `kubernetes`, and this is `staging`").omits("client-key");
    }
    folder.run("secrets update secrets.yaml --cluster staging").succeeds().says("in place of `kubernetes`");
    folder.run(&format!("render {LAYERS} --out out")).succeeds();
    folder.run("secrets status secrets.yaml").succeeds().says("tied to the cluster `staging`");

    folder.run("secrets init new.yaml --cluster no").succeeds();
    folder.run("render cluster.yaml --out out --secrets new.yaml").refuses("cluster `no`");
    folder.run("secrets init other.yaml --cluster Not_A_Name").refuses("lower-case");
}

#[test]
fn init_ties_the_bundle_only_to_a_name_that_it_is_given() {
    let folder = Folder::empty();
    folder.run("init free").succeeds().says("--cluster NAME");
    folder.run("render free/cluster.yaml --out out --set cluster_name=edited").succeeds();
    folder.run("init tied --cluster prod").succeeds();
    folder.run("render tied/cluster.yaml --out out").succeeds_without_warning();
    folder.run("render tied/cluster.yaml --out out --set cluster_name=edited").refuses("cluster `prod`");
}
