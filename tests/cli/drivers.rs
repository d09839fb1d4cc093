//! What a Magnum driver holds, and what it refuses to be rendered with. tests/real has Magnum run it.

use crate::common::Folder;

const DRIVER: &str = "cluster_name: a\nkube_version: v1.15.3\nformat: magnum\n";

fn minors(folder: &Folder, options: &str) -> Vec<u32> {
    folder.run(&format!("render cluster.yaml --out out {options}")).succeeds();
    let tables = folder.read("out/kubekiln_a/rendered.py");
    let listed = tables.split_once("\"plain\": {").unwrap().1.split_once('}').unwrap().0;
    listed.lines().filter_map(|line| line.trim().split_once(':')?.0.parse().ok()).collect()
}

#[test]
fn it_offers_the_two_minors_below_or_those_that_are_listed() {
    let folder = Folder::with_cluster(DRIVER);
    let usual = minors(&folder, "");
    assert!([13, 14, 15].iter().all(|minor| usual.contains(minor)) && !usual.contains(&18), "{usual:?}");
    let listed = minors(&folder, "--set kube_minors=v1.18");
    assert!(listed.contains(&18) && !listed.contains(&13), "{listed:?}");
}

#[test]
fn a_listed_minor_that_cannot_work_is_an_error_at_its_line() {
    let folder = Folder::with_cluster(&format!("{DRIVER}kube_minors: [v1.33]\n"));
    folder.run("check cluster.yaml").refuses("cannot offer v1.33").says("cluster.yaml:4");
    let flag = "--set kube_minors=v1.12 --set extra_args.apiserver.api-audiences=a";
    folder.run(&format!("check cluster.yaml {flag}")).refuses("cannot offer v1.12").says("api-audiences");
    folder.run("check cluster.yaml --format heat").succeeds().says("no effect outside a Magnum driver");
}

#[test]
fn a_pool_makes_no_server_and_a_node_groups_stack_has_no_key_of_the_masters() {
    let folder = Folder::with_cluster(&format!("{DRIVER}kube_minors: []\npools: {{gpu: {{count: 2}}}}\n"));
    folder.run("render cluster.yaml --out out").succeeds().says("`count` has no effect").says("cluster.yaml:5");
    let templates = folder.files("out/kubekiln_a/templates");
    assert!(!templates.text("kubecluster.yaml").contains("gpu"));
    assert!(templates.text("kubecluster.yaml").contains("master_ca_key_pem"));
    assert!(!templates.text("nodegroup.yaml").contains("ca_key"));
    assert_eq!(templates.yaml("kubepool-gpu.yaml")["parameters"], templates.yaml("kubeminion.yaml")["parameters"]);
}

#[test]
fn an_override_with_which_an_upgrade_would_move_the_api_is_refused() {
    let folder = Folder::with_cluster(&format!("{DRIVER}kube_minors: []\n"));
    folder.run("templates export heat/kubecluster.yaml --dir own").succeeds();
    folder.run("check cluster.yaml --templates own").succeeds();
    let released = folder.read("own/heat/kubecluster.yaml").replace("if not is_driver", "if true");
    folder.write("own/heat/kubecluster.yaml", &released);
    folder.run("check cluster.yaml --templates own").refuses("another address").says("export");
}
