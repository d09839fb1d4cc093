//! The steps of Kubernetes and etcd that the review refuses, and the new masters that it points out.
//! tests/real/test_update_steps.py holds the update script to the same verdicts.

use serde_json::{Value, json};

use crate::common::{Folder, checkout};

const PAIR: &str = "kube_version: v1.34.3\napi_address: 10.0.0.5\nnodes:\n  master-0: {role: master, ip: 10.0.0.10}\n  \
                    minion-0: {role: minion, ip: 10.0.0.20}\n";
const SECOND_MASTER: &str = "nodes:\n  master-1: {role: master, ip: 10.0.0.11}\n";

fn stored(parameters: &str) -> Folder {
    let folder = Folder::with_cluster(parameters);
    folder.run("golden update cluster.yaml --dir golden").succeeds();
    folder
}

fn report(folder: &Folder, change: &str) -> Value {
    folder.run(&format!("golden check cluster.yaml {change} --dir golden --report json")).exits(1).json()
}

fn kinds(report: &Value) -> Vec<&str> {
    report["refused"].as_array().unwrap().iter().map(|refusal| refusal["kind"].as_str().unwrap()).collect()
}

#[test]
fn every_form_of_the_report_has_the_refusal_and_the_way_round() {
    let folder = stored(PAIR);
    let reason = "Kubernetes v1.34 to v1.36 skips a minor release: bring every node to v1.35 first";
    let change = "--set kube_version=v1.36.1";
    let check = format!("golden check cluster.yaml {change} --dir golden");
    folder.run(&check).exits(1).prints("Refused: ").prints(&format!("master-0, minion-0: {reason}"));
    folder.run(&format!("{check} --report markdown")).exits(1).prints("**Refused: ").prints("skips a minor release");
    let expected = json!([{"kind": "skipped-minor", "reason": reason, "nodes": ["master-0", "minion-0"], "pools": []}]);
    assert_eq!(report(&folder, change)["refused"], expected);

    folder.run(&format!("golden update cluster.yaml {change} --dir other")).succeeds();
    folder.run("diff golden other").exits(1).prints(reason);
    folder.run("diff other golden").exits(1).prints("v1.36 to v1.34 is a downgrade");
}

#[test]
fn an_update_of_the_tree_is_refused_unless_the_cluster_is_new() {
    let folder = stored(PAIR);
    let update = "golden update cluster.yaml --set kube_version=v1.31.4 --dir golden";
    folder.run(update).refuses("v1.34 to v1.31 is a downgrade").says("etcd 3.6.16 to 3.5.24").says("--new-cluster");
    folder.run("golden check cluster.yaml --dir golden").succeeds();
    folder.run(&format!("{update} --new-cluster")).succeeds();
    folder.run("golden check cluster.yaml --set kube_version=v1.31.4 --dir golden").succeeds();
}

#[test]
fn another_name_or_generation_is_another_cluster() {
    let folder = stored(PAIR);
    for change in ["--set kube_version=v1.31.4 --set cluster_name=next", "--set kube_version=v1.18.8"] {
        assert_eq!(report(&folder, change)["refused"], json!([]), "{change}");
    }
}

#[test]
fn the_default_images_lead_through_every_minor() {
    let folder = stored(&PAIR.replace("v1.34.3", "v1.29.4"));
    for minor in 30..=37 {
        folder.run(&format!("golden update cluster.yaml --set kube_version=v1.{minor}.0 --dir golden")).succeeds();
    }
}

#[test]
fn only_the_nodes_that_take_the_step_are_named() {
    let folder = stored(PAIR);
    let refused = &report(&folder, "--set nodes.minion-0.kube_version=v1.33.4")["refused"];
    assert_eq!((&refused[0]["kind"], &refused[0]["nodes"]), (&json!("downgrade"), &json!(["minion-0"])));
}

#[test]
fn a_master_of_0_1_0_takes_etcds_later_patch_before_the_next_minor() {
    let folder = Folder::empty();
    let release = checkout("tests/frozen/0.1.0");
    for name in ["bed.yaml", "cluster.yaml", "one-master.yaml", "one-master/master-0.ign", "../params/secrets.yaml"] {
        folder.write(name.rsplit('/').next().unwrap(), std::fs::read(release.join("cluster").join(name)).unwrap());
    }
    let render = "render bed.yaml cluster.yaml one-master.yaml --set allow=unverified-download --node master-0";
    folder.write("today.ign", folder.run(render).succeeds().stdout);
    folder.write("next.ign", folder.run(&format!("{render} --set kube_version=v1.34.3")).succeeds().stdout);
    for (files, expected) in [
        ("master-0.ign next.ign", &["etcd-patch-too-old"][..]),
        ("master-0.ign today.ign", &[]),
        ("today.ign next.ign", &[]),
    ] {
        assert_eq!(kinds(&folder.run(&format!("diff {files} --report json")).exits(1).json()), expected, "{files}");
    }
}

#[test]
fn a_stack_is_held_to_the_steps_of_kubernetes() {
    let folder = stored("kube_version: v1.34.3\nformat: heat\n");
    for (version, expected) in
        [("v1.36.1", &["skipped-minor"][..]), ("v1.33.4", &["downgrade", "etcd-downgrade"]), ("v1.34.1", &[])]
    {
        assert_eq!(kinds(&report(&folder, &format!("--set kube_version={version}"))), expected, "{version}");
    }
}

#[test]
fn a_new_master_is_pointed_out_if_it_cannot_find_the_running_etcd() {
    for version in ["v1.34.3", "v1.18.8"] {
        let folder = stored(&PAIR.replace("v1.34.3", version));
        folder.write("second.yaml", SECOND_MASTER);
        let joins = "--set nodes.master-0.ip=10.0.0.12 --set extra_args.etcd.initial-cluster-state=existing";
        for (change, expected) in [
            ("second.yaml", json!([])),
            ("second.yaml --set nodes.master-0.ip=10.0.0.12", json!(["master-0", "master-1"])),
            ("--set nodes.master-0.ip=10.0.0.12", json!(["master-0"])),
            ("--set nodes.minion-0.role=master", json!([])),
            (joins, json!([])),
            ("second.yaml --set cluster_name=next", json!([])),
            ("--set nodes.minion-1.role=minion --set nodes.minion-1.ip=10.0.0.21", json!([])),
        ] {
            assert_eq!(report(&folder, change)["starts_new_etcd"], expected, "{version}: {change}");
        }
        for command in ["check", "update"] {
            let run =
                folder.run(&format!("golden {command} cluster.yaml --set nodes.master-0.ip=10.0.0.12 --dir golden"));
            assert!((run.stdout + &run.stderr).contains("master-0: it would start a new etcd"), "{command}");
        }
    }
}
