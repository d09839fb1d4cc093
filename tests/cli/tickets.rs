//! What each config may join as. tests/real/five_nodes has the masters judge it.

use crate::common::Folder;

const CLUSTER: &str = "\
kube_version: v1.34.3
pools: {gpu: {}, web: {}}
nodes:
  master-0: {role: master, ip: 10.0.0.10}
  web-0: {pool: web, ip: 10.0.0.20}
  by-mac: {role: minion, mac: '52:54:00:00:00:01'}
  moved: {role: minion, ip: 10.0.0.22, extra_args: {kubelet: {node-ip: 10.0.1.22}}}
  minion: {role: minion}
";

#[test]
fn each_minion_has_a_ticket_for_what_it_registers_with_and_none_has_the_key() {
    let tree = Folder::with_cluster(CLUSTER).tree("cluster.yaml");
    let key = tree.text("master-0/etc/kubekiln/pki/join-key").trim();
    let mut proofs = std::collections::BTreeSet::new();
    for (config, claim) in [
        ("web-0", "node:web-0 web 10.0.0.20"),
        ("by-mac", "node:by-mac - -"),
        ("moved", "node:moved - 10.0.1.22"),
        ("minion", "config:minion - -"),
        ("gpu", "config:gpu gpu -"),
    ] {
        let path = format!("{config}/etc/kubekiln/ticket");
        let (first, proof) = tree.text(&path).split_once('\n').unwrap();
        assert_eq!((first, tree.0[&path].mode), (claim, 0o600));
        assert!(proofs.insert(proof));
    }
    let holders = tree.0.iter().filter(|(_, file)| String::from_utf8_lossy(&file.bytes).contains(key));
    assert_eq!(Vec::from_iter(holders.map(|(path, _)| path.as_str())), ["master-0/etc/kubekiln/pki/join-key"]);
}

#[test]
fn a_new_token_replaces_every_ticket() {
    let folder = Folder::with_cluster(CLUSTER);
    let ticket = || folder.tree("cluster.yaml").text("gpu/etc/kubekiln/ticket").to_owned();
    let before = ticket();
    folder.run("secrets update secrets.yaml --token").succeeds();
    assert_ne!(ticket(), before);
}

#[test]
fn another_minion_or_pool_changes_no_master() {
    let folder = Folder::with_cluster(CLUSTER);
    let master = |more: &str| folder.run(&format!("render cluster.yaml --node master-0 {more}")).succeeds().stdout;
    assert_eq!(master("--set pools.new.count=1 --set nodes.new-0.pool=new --set nodes.new-0.ip=10.0.0.30"), master(""));
}

#[test]
fn kubelets_are_verified_unless_their_certificates_are_the_users_own() {
    let folder = Folder::with_cluster(CLUSTER);
    let verifies = |more: &str| {
        let tree = folder.tree(&format!("cluster.yaml {more}"));
        tree.text("master-0/etc/kubernetes/manifests/kube-apiserver.yaml").contains("--kubelet-certificate-authority=")
    };
    assert!(verifies(""));
    assert!(!verifies("--set pools.gpu.kubelet_config.serverTLSBootstrap=true"));
}

#[test]
fn an_approver_from_before_tickets_is_refused() {
    let folder = Folder::with_cluster(CLUSTER);
    let check = |text: &str| {
        folder.write("own/current/approver.sh", text);
        folder.run("check cluster.yaml --templates own")
    };
    let exported = folder.run("templates export current/approver.sh").succeeds().stdout;
    check(&exported).succeeds_without_warning();
    check(&format!("{{# Our copy -#}}\n{exported}").replace('\n', "\r\n")).succeeds_without_warning();
    check("{% extends \"builtin/current/approver.sh\" %}").succeeds_without_warning();

    let (_, unstamped) = exported.split_once('\n').unwrap();
    for old in [unstamped, &exported.replacen(env!("CARGO_PKG_VERSION"), "0.2.9", 1), "#!/bin/bash\n# extends\n"] {
        check(old).refuses("admits no minion").says("own/current/approver.sh:1");
    }
}
