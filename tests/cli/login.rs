//! The warning of machines that nobody can log in to.

use crate::common::{CLASSIC, CURRENT, Folder, Run};

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDf0Tz0mWkq5m0yq0H0v0Yx1m3m8m0m2m4m6m8m0m2m4 ops@example";
const RULE: &str = "warning[no-login]";

fn check(layer: &str, options: &str) -> Run {
    let folder = Folder::with_cluster("kube_version: v1.34.3\n");
    folder.write("layer.yaml", layer.replace("KEY", KEY));
    let address = if options.contains("format") { "" } else { "--set api_address=10.0.0.10" };
    folder.run(format!("check cluster.yaml layer.yaml {address} {options}").trim_end())
}

#[test]
fn only_check_warns_once_with_a_place_and_the_fix() {
    for stack in [CLASSIC, CURRENT] {
        let folder = Folder::with_cluster(stack);
        let run = folder.run("check cluster.yaml").succeeds().says("nobody can log in to any node");
        assert_eq!(run.says("cluster.yaml:1").says("`ssh_authorized_keys`").stderr.matches(RULE).count(), 1);
        folder.run("check cluster.yaml --deny-warnings").refuses(RULE);
        folder.run("check cluster.yaml --deny-warnings --set allow=no-login").succeeds().omits(RULE);
        folder.run("check cluster.yaml --deny-warnings --set allow=nothing").refuses(RULE).says("[unknown-rule]");
        folder.run("render cluster.yaml --out out --deny-warnings").succeeds().omits(RULE);
        folder.run("golden update cluster.yaml --dir golden --deny-warnings").succeeds().omits(RULE);
    }
}

#[test]
fn whatever_could_let_somebody_in_is_enough() {
    for layer in [
        "ssh_authorized_keys: [KEY]",
        "users: {ops: {ssh_authorized_keys: [KEY]}}",
        "users: {ops: {password_hash: {file: unread}}}",
        "files: {/home/core/.ssh/authorized_keys: KEY}",
        "files: {/etc/ssh/sshd_config.d/ca.conf: TrustedUserCAKeys /etc/ca.pub}",
        "files: {/opt/bin/keys: {mode: '0755', content: \"#!/bin/sh\\ncat /mnt/keys | update-ssh-keys -a site\"}}",
        "units: {site.service: {content: {file: unread}}}",
        "units: {coreos-metadata-sshkeys@core.service: {enabled: true}}",
        "kernel_arguments: [flatcar.autologin]",
        "ignition: {ignition: {config: {merge: [{source: 'https://a.example/users.ign'}]}}}",
        "ignition: {storage: {files: [{path: /home/core/.ssh/authorized_keys, contents: {source: 'https://a.example/k'}}]}}",
    ] {
        check(layer, "").succeeds().omits(RULE);
    }
}

#[test]
fn an_account_that_nobody_can_use_is_not_enough() {
    for layer in [
        "ssh_authorized_keys: []",
        "users: {ops: {groups: [sudo]}}",
        "users: {ops: {ssh_authorized_keys: [KEY], shell: /sbin/nologin}}",
        "units: {sshd.socket: {enabled: true}}",
        "files: {/etc/motd: hello}",
    ] {
        check(layer, "").succeeds().says(RULE);
    }
}

#[test]
fn the_pools_and_nodes_without_a_login_are_named() {
    let layer = "\
roles: {master: {ssh_authorized_keys: [KEY]}}
pools: {web: {}, db: {}}
nodes:
  one: {role: master, ip: 10.0.0.10}
  web-0: {pool: web}
  web-1: {pool: web}
  db-0: {pool: db, ssh_authorized_keys: [KEY]}
  db-1: {pool: db}
";
    check(layer, "").succeeds().says("log in to the pool web, db-1:").says("layer.yaml:5");
}

#[test]
#[ignore = "long"]
fn a_stack_may_have_a_key_pair() {
    check("vars: {}", "--format heat").succeeds().says(RULE).says("`ssh_key_name`");
    check("ssh_key_name: ops", "--format heat").succeeds().omits(RULE);
    check("vars: {}", "--format magnum").succeeds().omits(RULE);
}
