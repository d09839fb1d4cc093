//! What a refusal says, and what it must never say.

use crate::common::{CURRENT, Folder, Run};

fn check(parameters: &str) -> Run {
    Folder::empty().write("a.yaml", parameters).run("check a.yaml")
}

#[test]
fn an_error_shows_the_file_the_line_and_the_fix() {
    let expected = "\
error: unknown parameter `lables` in `roles.minion`
 --> a.yaml:4:12
  |
4 |   minion: {lables: ***}
  |            ^^^^^^
  |
  = help: did you mean `labels`?

";
    assert_eq!(check(&format!("{CURRENT}roles:\n  minion: {{lables: web}}\n")).exits(2).stderr, expected);
}

#[test]
fn the_line_after_a_hidden_block_keeps_its_indentation() {
    check(&format!("{CURRENT}files:\n  /etc/a:\n    content: |\n      a\n    mdoe: 1\n")).refuses("7 |     mdoe: ");
}

#[test]
fn the_column_counts_characters() {
    check(&format!("{CURRENT}# é\n{}", "roles: {minion: {files: {/etc/é: {content: é, mdoe: 1}}}}\n"))
        .refuses("a.yaml:4:47");
}

#[test]
fn one_run_reports_faults_of_every_kind_from_every_file() {
    let folder = Folder::empty();
    folder.write("a.yaml", format!("{CURRENT}kubernetes_port: many\npod_cidr: 10.254.0.0/16\nfiles: {{/usr/a: x}}\n"));
    folder.write("b.yaml", "cluster_nmae: a\nextra_args: {kubelet: {network-plugin: cni}}\n");
    let run = folder.run("check a.yaml b.yaml --set arch=sparc").refuses("stopped by 6 errors").has_errors(6);
    ["a.yaml:3:", "a.yaml:4:", "a.yaml:5:", "b.yaml:1:", "b.yaml:2:", "--set:1:"].into_iter().fold(run, Run::says);
}

#[test]
fn a_bad_version_does_not_hide_faults_in_other_values() {
    check("kube_version: latest\napi_address: a b\nlables: {}\n").exits(2).has_errors(3);
}

#[test]
fn one_fault_gives_one_error() {
    for parameters in [
        "kube_verison: v1.34.3\napi_address: 10.0.0.10\n",
        "kube_version: 1.34\napi_address: 10.0.0.10\n",
        "kube_version: v1.34.3\napi_adress: 10.0.0.10\n",
        "kube_version: v1.34.3\nnode:\n  m: {role: master, ip: 10.0.0.10}\n",
        "kube_version: v1.34.3\nnodes:\n  m: {role: mastr, ip: 10.0.0.10}\n",
        "kube_version: v1.34.3\nnodes:\n  m: {ip: 10.0.0.10}\n",
        "kube_version: v1.34.3\nnodes:\n  m: {role: master, ip: 10.0.0.300}\n",
        "kube_version: v1.34.3\nnodes:\n  M_1: {role: master, ip: 10.0.0.10}\n",
        "kube_version: v1.34.3\nnodes:\n  - {name: m, role: master, ip: 10.0.0.10}\n",
        "kube_version: v1.34.3\napi_address: 10.100.0.1\npod_cidr: 10.1.0.0/33\n",
        "kube_version: v1.34.3\napi_address: 10.0.0.10\nos: flatcart\n",
        "kube_version: v1.34.3\napi_address: 10.0.0.10\nfiles: {/etc/a: {contents: x}}\n",
        "kube_version: v1.34.3\napi_address: 10.0.0.10\nfiles: {/etc/a: {sorce: x}}\n",
        "kube_version: v1.34.3\napi_address: 10.0.0.10\nregistries: {r.example: {username: a, pasword: b}}\n",
        "kube_version: v1.34.3\napi_address: 10.0.0.10\nlabels: [a\n",
    ] {
        check(parameters).exits(2).has_errors(1);
    }
}

#[test]
fn a_fault_that_every_node_inherits_is_reported_once() {
    let nodes: String =
        (0..30).map(|index| format!("  w{index}: {{role: minion, sysctls: {{a.b: {index}}}}}\n")).collect();
    check(&format!("{CURRENT}files: {{/usr/a: x}}\nnodes:\n{nodes}")).refuses("/usr is read-only").has_errors(1);
}

#[test]
fn a_node_without_its_role_points_at_the_node() {
    check(&format!("{CURRENT}nodes:\n  w:\n    ip: 10.0.0.20\n")).refuses("`role` is required").says("a.yaml:5:");
}

#[test]
fn no_snippet_shows_a_secret() {
    for faulty in [
        "trustee_password: \"hunter2",
        "trustee_password: hunter2: x",
        "trustee_password: *hunter2",
        "trustee_password: !hunter2",
        "trustee_password: [hunter2]",
        "trustee_password: {hunter2: x}",
        "trustee_password: {hunter2}",
        "trustee_password: hunter2é",
        "trustee_password: é #hunter2",
        "trustee_password:hunter2",
        "trustee_password:hunter2: x",
        "trustee_pasword: hunter2",
        "trustee_pasword: &hunter2",
        "trustee_password: a\ntrustee_password: hunter2",
        "trustee_password: |\n    a\n  hunter2\n",
        "trustee_password: |\n  hunter2\n  hunter2\n",
        "trustee_password: a\nTRUSTEE_PASSWORD: hunter2",
        "http_proxy: http://u:hunter2@a b",
        "htp_proxy: u:hunter2@proxy.example",
        "magnum_url: https://u:hunter2@m.example",
        "magnum_url: https://u:hunter2/x@m.example",
        "image_repository: u:hunter2@r.example/a",
        "registries: {'u:hunter2@r.example': {}}",
        "registries: {r.example: {password: hunter2, mirorrs: a}}",
        "registries: {r.example: {username: u, password: a,hunter2}}",
        "registries: {R_: {pw: hunter2}}",
        "x-a: &a hunter2é\ntrustee_password: *a",
        "vars: {a: &a hunter2, b c: d}\ntrustee_password: *a",
        "registries: {r.example: {<<: {pw: hunter2}, pw: a}}",
        "files: {/usr/a: {content: hunter2, secret: true}}",
        "files: {relative: hunter2}",
        "units: {a.service: {content: hunter2, secret: true, mask: true}}",
        "users: {ops: {password_hash: hunter2}}",
        "extra_args: {apiserver: {oidc-client-secret: hunter2, insecure-port: 1}}",
    ] {
        check(&format!("{CURRENT}{faulty}\n")).exits(2).omits("hunter2");
    }
    for faulty in [
        "A=1\nTRUSTEE_PASSWORD=\"hunter2\n",
        "A=1\nTRUSTEE_PASSWORD=a hunter2\n",
        "A=1\nTRUSTEE_PASWORD=hunter2\n",
        "A=1\nhunter2\n",
        "TRUSTEE_PASSWORD=a\nTRUSTEE_PASSWORD=hunter2\n",
        "{parameters: {trust_id: a, b: c}, parameter_defaults: {TRUST_ID: é hunter2, b: hunter2}}",
        "{parameters: {ca_key: hunter2, b: c}}",
    ] {
        check(faulty).exits(2).omits("hunter2");
    }
}

#[test]
fn no_snippet_shows_a_secret_from_the_command_line() {
    let folder = Folder::empty();
    folder.write("a.yaml", CURRENT);
    for assignment in [
        "trustee_pasword=hunter2",
        "trustee_pasword=[hunter2",
        "trustee_password=hunter2é",
        "trustee_password:hunter2",
        "trustee_password:hunter2.a=b",
        "hunter2",
        "registries.r.example.pasword=hunter2",
        "registries={r.example: {password: hunter2}}",
        "files./usr/a.content=hunter2",
    ] {
        Run::of(folder.command("check a.yaml --set").arg(assignment)).exits(2).omits("hunter2");
    }
}

#[test]
fn a_private_key_outside_a_secret_is_refused_unseen() {
    let key = "-----BEGIN PRIVATE KEY-----\\nhunter2\\n-----END PRIVATE KEY-----\\n";
    check(&format!("{CURRENT}extra_args: {{kubelet: {{node-labels: \"{key}\"}}}}\n"))
        .refuses("holds a private key")
        .omits("hunter2");
    check(&format!("{CURRENT}files: {{/etc/a: \"{key}\"}}\n")).refuses("holds a private key").omits("hunter2");
    check(&format!("{CURRENT}files: {{/etc/a: {{content: \"{key}\", mode: 0600}}}}\n")).succeeds_without_warning();
}

#[test]
fn input_cannot_send_control_codes_to_a_terminal() {
    let folder = Folder::empty();
    folder.write("a.yaml", format!("{CURRENT}\"a\\e[2Jb\": 1\nfiles: {{/etc/a: {{source: \"\\x9b\"}}}}\n"));
    let run = Run::of(folder.command("check a.yaml").env("CLICOLOR_FORCE", "1"));
    run.refuses("\u{1b}[").omits("\u{1b}[2J").omits("\u{9b}");
    folder.run("check a.yaml").exits(2).omits("\u{1b}");
}
