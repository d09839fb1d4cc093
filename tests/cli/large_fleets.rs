//! A large fleet is read, rendered and written on two threads, with the results that a small one gets on one.

use crate::common::Folder;

const HEAD: &str = "\
kube_version: v1.34.3
pod_cidr: 10.64.0.0/10
network: {interface: eno1, subnet: 10.0.0.0/16, gateway: 10.0.0.1, dns: [10.0.0.2]}
roles: {minion: {extra_args: {kubelet: {resolv-conf: /etc/own-resolv.conf}}}}
nodes:
  master: {role: master, ip: 10.0.0.10}
";
/// Many batches of machines, in a file that is large enough to be parsed ahead.
const SIZE: usize = 400;

/// One line for each node. Two nodes have the same files, and so one profile. A flag names one of those files.
fn cluster(numbers: impl IntoIterator<Item = usize>) -> String {
    let node = |n: usize| {
        let address = format!("10.0.{}.{}", 1 + n / 250, 1 + n % 250);
        let rack = n / 2;
        let files = format!("{{/etc/own-resolv.conf: 'search rack-{rack}.example', /etc/asset: 'rack={rack}'}}");
        let own = format!("labels: {{example.com/serial: s{n}}}, network: {{vlan: {}}}, files: {files}", n + 1);
        format!("  n{n}: {{role: minion, ip: {address}, {own}}}\n")
    };
    HEAD.to_owned() + &numbers.into_iter().map(node).collect::<String>()
}

#[test]
fn each_node_gets_what_it_would_in_a_small_cluster() {
    let folder = Folder::with_cluster(&cluster(0..SIZE));
    assert!(folder.read("cluster.yaml").len() > 64 * 1024);
    folder.run("render cluster.yaml --out all").succeeds().says("401 files written");
    for first in (0..SIZE).step_by(100) {
        folder.write("part.yaml", cluster(first..first + 100)).run("render part.yaml --out part").succeeds();
        for name in (first..first + 100).map(|n| format!("n{n}.ign")) {
            assert!(folder.read(&format!("all/{name}")) == folder.read(&format!("part/{name}")), "{name}");
        }
    }
}

#[test]
fn a_mistake_far_down_is_named_by_its_line() {
    let text = cluster(0..SIZE);
    let folder = Folder::with_cluster(&text);
    for (right, wrong) in [("vlan: 300}", "vlan: \"300}"), ("vlan: 300}", "vlan: *absent}"), ("s299}", "!tag s}")] {
        folder.write("cluster.yaml", text.replace(right, wrong));
        folder.run("render cluster.yaml --out out").refuses("cluster.yaml:306:");
    }
    folder.write("cluster.yaml", text);
    folder.write("own/common/hostname", "{{ node.name }}\n{% if node.name == 'n399' %}{{ 1 / 0 }}{% endif %}");
    folder.run("render cluster.yaml --templates own --out out").refuses("hostname:2:");
    assert!(!folder.path("out").exists());
}
