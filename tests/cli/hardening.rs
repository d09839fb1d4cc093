//! `hardening` and `kubelet_serving_certificates`. tests/real/production holds running nodes to them.

use crate::access::{assert_finds, check, flags, rendered};
use crate::common::{CLASSIC, CURRENT, Files, Folder, checkout};

const MAGNUM: &str = "magnum_url: http://cloud.example/v1\nauth_url: http://cloud.example/v3\ncluster_uuid: a\n\
                      trustee_user_id: b\ntrustee_password: password-of-the-trustee\ntrust_id: trust-of-the-owner\n";
const SERVING: &str = "kubelet_serving_certificates: true\n";
const CLOSED: [&str; 5] = [
    "master/etc/kubernetes/manifests/kube-apiserver.yaml",
    "master/etc/kubernetes/manifests/etcd.yaml",
    "master/etc/kubernetes/config/admin-kubeconfig.yaml",
    "master/etc/kubernetes/kubelet.yaml",
    "minion/etc/kubernetes/kubelet.yaml",
];

#[track_caller]
fn assert_closed_and_not_profiling(files: &Files) {
    for path in CLOSED {
        assert_eq!(files.file(path).mode & 0o777, 0o600, "{path}");
    }
    for pod in ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
        assert_eq!(flags(files, pod, "--profiling"), ["--profiling=false"], "{pod}");
    }
}

#[test]
fn what_costs_nothing_is_the_default_and_can_be_undone() {
    assert_closed_and_not_profiling(&rendered(CURRENT, "{}"));
    let files = rendered(CURRENT, "extra_args: {apiserver: {profiling: true}, scheduler: {profiling: null}}");
    assert_eq!(flags(&files, "kube-apiserver", "--profiling"), ["--profiling=true"]);
    assert_eq!(flags(&files, "kube-scheduler", "--profiling"), [""; 0]);
}

#[test]
fn hardening_also_holds_for_the_overrides_of_an_earlier_release() {
    let folder = Folder::with_cluster(&format!("{CURRENT}hardening: cis\n"));
    for (path, file) in Files::under(&checkout("tests/frozen/0.1.0/templates")).0 {
        folder.write(&format!("own/{path}"), file.bytes);
    }
    let files = folder.tree("cluster.yaml --templates own");
    assert_closed_and_not_profiling(&files);
    assert_eq!(files.file("minion/etc/systemd/system/kubelet.service").mode & 0o777, 0o600);
    assert_eq!(files.yaml("minion/etc/kubernetes/kubelet.yaml")["serverTLSBootstrap"], true);
}

#[test]
fn a_closed_file_stays_readable_in_a_diff_unless_it_holds_a_secret() {
    let folder = Folder::with_cluster(&format!("{CURRENT}hardening: cis\n"));
    folder.write("value", "opaque-words");
    for (name, value) in [("a", "first"), ("b", "second"), ("secret", "{file: value}")] {
        folder.write("own.yaml", format!("kubelet_config: {{providerID: {value}}}"));
        folder.write(name, folder.run("render cluster.yaml own.yaml --node master").succeeds().stdout);
    }
    folder.run("diff a b").exits(1).prints("+providerID: second").omits("a secret changed");
    for command in ["diff a secret", "diff secret a", "show secret"] {
        folder.run(command).prints("kubelet.yaml").omits("opaque-words");
    }
}

#[test]
fn a_setting_that_fails_a_check_is_pointed_out_by_number() {
    let base = format!("{CURRENT}hardening: cis\n");
    check(&base, "{}").succeeds_without_warning();
    for (number, layer) in [
        ("1.2.5", "kubelet_serving_certificates: false"),
        ("1.2.10", "admission_control_list: [AlwaysAdmit]"),
        ("1.2.14", "extra_args: {apiserver: {disable-admission-plugins: NodeRestriction}}"),
        ("1.2.15", "extra_args: {apiserver: {profiling: null}}"),
        ("1.2.17", "audit: {max_age: 7}"),
        ("1.2.19", "extra_args: {apiserver: {audit-log-maxsize: 5}}"),
        ("1.3.7", "extra_args: {controller_manager: {bind-address: 0.0.0.0}}"),
        ("2.2", "extra_args: {etcd: {client-cert-auth: false}}"),
        ("4.2.1", "roles: {minion: {kubelet_config: {authentication: {anonymous: {enabled: true}}}}}"),
        ("4.2.2", "extra_args: {kubelet: {authorization-mode: AlwaysAllow}}"),
        ("4.2.10", "kubelet_config: {rotateCertificates: false}"),
        ("4.3.1", "extra_args: {proxy: {metrics-bind-address: \"0.0.0.0:10249\"}}"),
    ] {
        assert_finds(&base, "warning[cis]", layer, &format!("CIS check {number},"));
        check(CURRENT, layer).omits("[cis]");
    }
    check(&base, "audit: {max_age: 7}\nallow: [cis]").succeeds_without_warning();
}

#[test]
fn only_a_minion_that_bootstraps_asks_for_its_serving_certificate() {
    let signed_at_boot = |files: &Files| files.containing("issue kubelet-serving ").len();
    let local = rendered(CURRENT, SERVING);
    assert_eq!(local.containing("serverTLSBootstrap"), ["minion/etc/kubernetes/kubelet.yaml"]);
    assert_eq!((signed_at_boot(&local), local.has("master/opt/kubekiln/bin/approver")), (1, true));
    for base in [CURRENT, CLASSIC] {
        let by_magnum = rendered(&format!("{base}{MAGNUM}"), SERVING);
        by_magnum.assert_nowhere("serverTLSBootstrap").assert_nowhere("approver");
        assert_eq!(signed_at_boot(&by_magnum), 2);
        assert_eq!(flags(&by_magnum, "kube-apiserver", "--kubelet-certificate-authority").len(), 1);
    }
}

#[test]
fn adding_a_minion_changes_no_master() {
    let folder = Folder::with_cluster(&format!("{CURRENT}{SERVING}"));
    let master = |others: &str| {
        folder.write("own.yaml", format!("nodes: {{master: {{role: master, ip: 10.0.0.10}}{others}}}"));
        folder.run("render cluster.yaml own.yaml --node master").succeeds().stdout
    };
    assert!(master("") == master(", minion: {role: minion, ip: 10.0.0.20}"));
}

#[test]
fn what_cannot_work_is_reported_at_its_line() {
    assert_finds(CLASSIC, "error[platform]", "hardening: cis", "`hardening` has no meaning");
    assert_finds(CLASSIC, "error[access]", SERVING, "share one identity");
    let base = format!("{CURRENT}{SERVING}");
    for (layer, text) in [
        ("kubelet_config: {serverTLSBootstrap: false}", "would not ask"),
        ("feature_gates: {RotateKubeletServerCertificate: false}", "would not ask"),
        ("kubelet_config: {serverTLSBootstrap: true}", "nobody approves"),
    ] {
        assert_finds(&base, "warning[kubelet-certificates]", layer, text);
    }
}

#[test]
fn a_hardened_stack_fits_in_user_data() {
    let folder = Folder::with_examples();
    let layer = "hardening: cis\npod_security: baseline\n\
                 oidc: {issuer_url: \"https://id.example\", client_id: kubernetes, groups_claim: groups}\n";
    folder.write("own.yaml", layer).run("check params/heat.yaml own.yaml").succeeds_without_warning();
}
