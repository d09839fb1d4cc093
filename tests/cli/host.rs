//! Mistakes about the host: accounts, units, sysctls, disks, routes and taints.

use crate::common::Folder;

const BASE: &str = "\
kube_version: v1.34.3
nodes:
  master-0: {role: master, ip: 10.0.0.10}
  minion-0: {role: minion, ip: 10.0.0.20}
";

/// A layer with the enabled unit `name`. A `|` in `text` stands for a line break.
fn unit(name: &str, text: &str) -> String {
    let install = if text.contains("[Install]") { "" } else { "|[Install]|WantedBy=multi-user.target" };
    format!(
        "units: {{{name}: {{enabled: true, content: \"{}\\n\"}}}}\n",
        format!("{text}{install}").replace('|', "\\n")
    )
}

fn service(unit_section: &str) -> String {
    unit("a.service", &format!("[Unit]|{unit_section}|[Service]|ExecStart=/bin/true"))
}

fn dropin(name: &str, text: &str) -> String {
    format!("units: {{{name}: {{dropins: {{20-x.conf: \"{}\\n\"}}}}}}\n", text.replace('|', "\\n"))
}

fn mount(more: &str) -> String {
    unit(
        "var-data.mount",
        &format!(
            "[Unit]|After=network-online.target|Wants=network-online.target|[Mount]|What=/dev/sdb|Where=/var/data|{more}"
        ),
    )
}

const DISK: &str = "ignition: {storage: {filesystems: [{device: /dev/sdb, format: xfs, path: /var/data}]}}\n";
const THREE_MASTERS: &str = "api_address: 10.0.0.5\nnodes: {master-1: {role: master, ip: 10.0.0.11}, master-2: {role: master, ip: 10.0.0.12}}\n";

#[track_caller]
pub fn assert_finds(cases: &[(String, &str, &str)]) {
    let folder = Folder::empty();
    folder.write("base.yaml", BASE);
    for (layer, expected, text) in cases {
        let run =
            folder.write("layer.yaml", layer).run("check base.yaml layer.yaml --set allow=no-login --report json");
        let report = run.json();
        let [finding] = report["findings"].as_array().unwrap().as_slice() else {
            panic!("not one finding for {layer}{run}")
        };
        let verdict = format!("{}[{}]", finding["severity"].as_str().unwrap(), finding["rule"].as_str().unwrap());
        assert_eq!((verdict.as_str(), finding["file"].as_str()), (*expected, Some("layer.yaml")), "{layer}{run}");
        assert!(finding["help"].is_string() && finding.to_string().contains(text), "{layer}{run}");
        run.exits(if expected.starts_with("error") { 2 } else { 0 });
    }
}

#[test]
fn accounts_must_exist() {
    assert_finds(&[
        ("files: {/etc/a: {content: x, owner: deploy}}".into(), "warning[unknown-owner]", "the user `deploy`"),
        (
            "files: {/etc/a: {content: x, owner: 'root:dockr'}}".into(),
            "warning[unknown-owner]",
            "did you mean `docker`?",
        ),
        (
            "ignition: {storage: {directories: [{path: /srv/a, group: {name: web}}]}}".into(),
            "warning[unknown-owner]",
            "`web`",
        ),
        (unit("a.service", "[Service]|User=app|ExecStart=/bin/true"), "warning[unknown-owner]", "cannot start"),
        ("users: {ops: {groups: [developers]}}".into(), "warning[unknown-group]", "`developers`"),
        ("users: {ops: {groups: [kvm]}}".into(), "warning[unknown-group]", "outside /etc/group"),
        ("ignition: {passwd: {groups: [{name: dialout}]}}".into(), "warning[unknown-group]", "fails to make it"),
        ("users: {ops: {shell: /bin/zsh}}".into(), "warning[unknown-shell]", "cannot log in"),
    ]);
}

#[test]
fn units_must_exist_and_be_able_to_start() {
    let pre = dropin("kubelet.service", "[Service]|ExecStartPre=/opt/bin/pre");
    assert_finds(&[
        (dropin("kublet.service", "[Service]|Nice=-5"), "warning[unknown-unit]", "did you mean `kubelet.service`?"),
        (dropin("kubelet.service", "[Unit]|Requires=var-lib-data.mount"), "warning[unknown-unit]", "does not start"),
        (service("After=network-onlin.target"), "warning[unknown-unit]", "`network-online.target`"),
        (service("After=containerd"), "warning[unknown-unit]", "`containerd.service`"),
        (
            unit("a.service", "[Service]|ExecStart=/bin/true|[Install]|WantedBy=multiuser.target"),
            "warning[unknown-unit]",
            "multi-user",
        ),
        ("units: {locksmith.service: {mask: true}}".into(), "warning[unknown-unit]", "`locksmithd.service`"),
        ("units: {chronyd.service: {enabled: true}}".into(), "warning[unknown-unit]", "flatcar"),
        ("units: {containerd.service: {mask: true}}".into(), "warning[masked-unit]", "kubelet.service lacks"),
        ("units: {kubelet.service: {enabled: false}}".into(), "warning[masked-unit]", "never joins"),
        (format!("{pre}files: {{/opt/bin/pre: \"#!/bin/sh\\n\"}}"), "error[not-executable]", "mode: 0755"),
        (
            format!("{pre}files: {{/opt/bin/pre: {{content: \"true\\n\", mode: 0755}}}}"),
            "error[not-executable]",
            "`#!`",
        ),
        (pre.clone(), "warning[missing-program]", "add it to `files`"),
        (dropin("kubelet.service", "[Service]|EnvironmentFile=/etc/a.env"), "warning[missing-program]", "/etc/a.env"),
    ]);
}

#[test]
fn an_ordering_cycle_is_refused() {
    assert_finds(&[
        (
            service("After=kubelet.service|Before=containerd.service"),
            "error[unit-cycle]",
            "a.service, kubelet.service, containerd",
        ),
        (service("After=multi-user.target|Before=kubelet.service"), "error[unit-cycle]", "multi-user.target, kubelet"),
        (service("Before=local-fs.target"), "error[unit-cycle]", "DefaultDependencies=no"),
        (
            dropin("containerd.service", "[Unit]|After=kubelet.service"),
            "error[unit-cycle]",
            "containerd.service, kubelet",
        ),
        (mount("[Unit]|After=containerd.service"), "error[unit-cycle]", "_netdev"),
    ]);
}

#[test]
fn sysctls_disks_routes_and_taints_must_work() {
    let network = |rest: &str| format!("network: {{interface: eth0, subnet: 10.0.0.0/24, {rest}}}\n");
    let vip = format!("api_address: 10.9.0.5\napi_vip: true\n{}", network("gateway: 10.0.0.1, dns: [10.0.0.2]"));
    assert_finds(&[
        ("sysctls: {net.ipv4.ip_forward: 0}".into(), "warning[sysctl]", "no way out"),
        ("sysctls: {vm.max_map_count: 262k}".into(), "warning[sysctl]", "no unit"),
        ("sysctls: {net.ipv4.ip_local_port_range: '1024,65000'}".into(), "warning[sysctl]", "blanks between"),
        ("sysctls: {vm.swapiness: 1}".into(), "warning[sysctl]", "`vm.swappiness`"),
        ("sysctls: {vm.overcommit_memory: 2}".into(), "warning[sysctl]", "the kubelet sets"),
        ("kubelet_config: {protectKernelDefaults: true}".into(), "warning[sysctl]", "kernel.panic: 10"),
        (DISK.into(), "warning[unmounted-disk]", "`var-data.mount`"),
        (DISK.to_owned() + &mount("").replace("enabled: true, ", ""), "warning[unmounted-disk]", "enabled: true"),
        (
            "install_disk: /dev/sda\nignition: {storage: {disks: [{device: /dev/sda, wipeTable: true}]}}".into(),
            "warning[system-disk]",
            "/dev/sda",
        ),
        (network("gateway: 10.0.0.1"), "warning[no-name-server]", "network.dns"),
        (network("gateway: 10.0.0.1, dns: [127.0.0.1]"), "warning[no-name-server]", "loopback"),
        (network("dns: [10.0.0.2]"), "warning[no-gateway]", "flannel exits"),
        (
            "nodes: {minion-1: {role: minion, ip: 10.0.0.21, network: {bond: {interfaces: [eno1, eno2]}}}}".into(),
            "warning[bond-mac]",
            "10.0.0.21",
        ),
        (vip, "warning[vip-subnet]", "10.9.0.5"),
        (
            format!(
                "{THREE_MASTERS}reboot_strategy: reboot\n{}",
                dropin("locksmithd.service", "[Service]|ExecStart=|ExecStart=/bin/true")
            ),
            "warning[reboot-together]",
            "20-x.conf",
        ),
        ("roles: {minion: {taints: ['a=1:NoSchedule', 'a=2:NoSchedule']}}".into(), "error[taint]", "two taints"),
        ("taints: ['a=1:NoSchedule']".into(), "warning[no-room-for-dns]", "CoreDNS"),
    ]);
}

#[test]
fn what_works_gets_no_warning() {
    let folder = Folder::empty();
    folder.write("base.yaml", BASE);
    for layer in [
        "users: {ops: {groups: [sudo, docker, dev], shell: /bin/bash}}\nignition: {passwd: {groups: [{name: dev}]}}\n\
         files: {/etc/a: {content: x, owner: 'ops:dev'}, /etc/b: {content: x, owner: '1001:systemd-network'}}"
            .to_owned(),
        "units: {locksmithd.service: {mask: true}, zincati.service: {mask: true}, docker.service: {mask: true}, iscsid.service: {enabled: true}}".to_owned(),
        "sysctls: {net.ipv4.tcp_congestion_control: bbr, net.ipv4.tcp_rmem: 4096 87380 6291456, net.ipv6.conf.all.forwarding: 0}".to_owned(),
        "kubelet_config: {protectKernelDefaults: true}\nsysctls: {vm.overcommit_memory: 1, kernel.panic: 10, kernel.panic_on_oops: 1}".to_owned(),
        "taints: ['node.cilium.io/agent-not-ready=true:NoExecute']".to_owned(),
        service("After=multi-user.target nvidia-persistenced.service"),
        service("DefaultDependencies=no|Before=local-fs.target"),
        service("After=kubelet.service|Before=containerd.service").replace("enabled: true, ", ""),
        unit("a.service", "[Service]|ExecStartPre=/usr/bin/curl -o /opt/bin/a https://a.example/a|ExecStart=/opt/bin/a"),
        DISK.to_owned() + &mount("Options=_netdev|[Unit]|After=containerd.service"),
    ] {
        folder.write("layer.yaml", &layer).run("check base.yaml layer.yaml").succeeds_without_warning();
    }
}

#[test]
fn lint_knows_the_same_of_anybodys_user_data() {
    let folder = Folder::empty();
    let unit = "[Unit]\nBefore=sysinit.target\n[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n";
    let config = serde_json::json!({
        "ignition": {"version": "3.3.0"},
        "passwd": {"users": [{"name": "ops", "groups": ["developers"]}]},
        "systemd": {"units": [{"name": "a.service", "enabled": true, "contents": unit}]},
    });
    folder
        .write("a.ign", config.to_string())
        .run("lint a.ign")
        .exits(1)
        .prints("[unit-cycle]")
        .prints("[unknown-group]");
    folder.run("lint a.ign --allow unknown-group,unit-cycle").exits(1).prints("[unit-cycle]").omits("unknown-group");
}
