//! `audit`, `oidc` and `pod_security`: what they render, and what is refused. tests/real has the real API servers.

use serde_yaml::Value;

use crate::common::{CLASSIC, CURRENT, Files, Folder, Run};

const POLICY: &str = "master/etc/kubernetes/config/kubekiln-audit-policy.yaml";
const OWN_POLICY: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Request}]\n";
const OIDC: &str = "oidc: {issuer_url: \"https://id.example/\", client_id: kubernetes}\n";

pub fn check(base: &str, layer: &str) -> Run {
    Folder::empty().write("base.yaml", base).write("own.yaml", layer).run("check base.yaml own.yaml")
}

/// `finding` is such as `error[version]`. It must point at the layer's last line.
#[track_caller]
pub fn assert_finds(base: &str, finding: &str, layer: &str, text: &str) {
    let run = check(base, layer).exits(if finding.starts_with("error") { 2 } else { 0 }).says(finding).says(text);
    let place = run.stderr.split(finding).nth(1).and_then(|rest| rest.lines().nth(1)).unwrap_or_default();
    assert!(place.contains(&format!("--> own.yaml:{}:", layer.lines().count())), "{run}");
}

#[track_caller]
pub fn rendered(base: &str, layer: &str) -> Files {
    let folder = Folder::with_cluster(base);
    folder.write("own.yaml", layer).run("check cluster.yaml own.yaml").succeeds_without_warning();
    folder.tree("cluster.yaml own.yaml")
}

/// The pod's flags that begin with `start`.
pub fn flags(files: &Files, pod: &str, start: &str) -> Vec<String> {
    let pod = files.yaml(&format!("master/etc/kubernetes/manifests/{pod}.yaml"));
    let words = pod["spec"]["containers"][0]["command"].as_sequence().unwrap().iter().filter_map(Value::as_str);
    words.filter(|word| word.starts_with(start)).map(str::to_owned).collect()
}

fn release(minor: u32) -> String {
    format!("kube_version: v1.{minor}.2\napi_address: 10.0.0.10\n")
}

#[test]
fn the_audit_log_is_rotated_in_a_folder_of_the_host() {
    let files = rendered(CURRENT, "audit: {path: /var/log/api/requests.log, max_size: 5, max_age: 7}");
    let expected = ["path=/var/log/api/requests.log", "maxsize=5", "maxbackup=10", "maxage=7"];
    assert_eq!(flags(&files, "kube-apiserver", "--audit-log-"), expected.map(|flag| format!("--audit-log-{flag}")));
    files.assert_has("master/etc/kubernetes/manifests/kube-apiserver.yaml", "mountPath: /var/log/api}");
    assert_eq!(files.containing("kind: Policy"), [POLICY]);
}

#[test]
fn a_ready_policy_has_the_form_of_the_release() {
    for (minor, version) in [(8, "v1beta1"), (11, "v1beta1"), (12, "v1")] {
        let policy = rendered(&release(minor), "audit: request").yaml(POLICY);
        assert_eq!(policy["apiVersion"], format!("audit.k8s.io/{version}"));
    }
    assert_finds(&release(7), "error[version]", "audit: metadata", "needs v1.8 or later");
}

#[test]
fn a_later_layer_replaces_the_policy_whichever_kind_it_is() {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("site/policy.yaml", OWN_POLICY).write("site/own.yaml", "audit: {policy: {source: policy.yaml}}");
    folder.write("ready.yaml", "audit: {policy: metadata}");
    let files = folder.tree("cluster.yaml ready.yaml site/own.yaml");
    assert_eq!((files.text(POLICY), files.containing("kind: Policy").len()), (OWN_POLICY, 1));
    folder.tree("cluster.yaml site/own.yaml ready.yaml").assert_has(POLICY, "omitStages");
    folder.tree("cluster.yaml site/own.yaml --set audit=null").assert_nowhere("audit");
}

#[test]
fn a_changed_policy_restarts_the_api_server_alone() {
    let folder = Folder::with_cluster(&format!("{CURRENT}audit: {{policy: {{source: policy.yaml}}}}\n"));
    folder.write("policy.yaml", OWN_POLICY).run("golden update cluster.yaml --dir golden").succeeds();
    folder.write("policy.yaml", OWN_POLICY.replace("Request", "Metadata"));
    let report = folder.run("golden check cluster.yaml --dir golden --report json").json();
    let takes = &report["running_nodes"][0]["takes"];
    assert_eq!((takes.as_array().unwrap().len(), &takes[0]["name"]), (1, &"kube-apiserver".into()), "{report:#}");
}

#[test]
fn wrong_audit_settings_are_refused_at_their_line() {
    let own = |policy: &str| format!("audit: {{policy: {{content: {policy:?}}}}}");
    for (base, finding, layer, text) in [
        (CURRENT, "error:", "audit: {policy: metdata}".to_owned(), "did you mean `metadata`"),
        (CURRENT, "error:", "audit: {policy: {source: gone.yaml}}".to_owned(), "gone.yaml"),
        (CURRENT, "error[access]", "audit: {policy: {ready: request, content: x}}".to_owned(), "both"),
        (CURRENT, "error[path]", "audit: {path: /etc/kubernetes/ssl/audit.log}".to_owned(), "a folder of its own"),
        (CURRENT, "error[path]", "audit: {path: /usr/share/audit/log}".to_owned(), "a folder of its own"),
        (CURRENT, "error[setting-value]", own(&OWN_POLICY.replace("Request", "All")), "level"),
        (&release(11), "error[version]", own(OWN_POLICY), "audit.k8s.io/v1beta1"),
    ] {
        assert_finds(base, finding, &layer, text);
    }
}

#[test]
fn oidc_keeps_the_issuer_as_it_is_spelt_and_repeats_each_required_claim() {
    let layer = OIDC.replace('}', ", required_claims: {hd: example.org, tier: a}, signing_algs: [RS256, ES256]}");
    for base in [CLASSIC, CURRENT] {
        let expected = [
            "--oidc-issuer-url=https://id.example/",
            "--oidc-client-id=kubernetes",
            "--oidc-signing-algs=RS256,ES256",
            "--oidc-required-claim=hd=example.org",
            "--oidc-required-claim=tier=a",
        ];
        assert_eq!(flags(&rendered(base, &layer), "kube-apiserver", "--oidc-"), expected);
    }
}

#[test]
fn the_providers_groups_have_a_prefix_unless_none_is_asked_for() {
    let old_master = "kube_version: v1.8.2\nnodes: {master: {role: master, ip: 10.0.0.10, kube_version: v1.7.2}}\n";
    for (base, fields, expected) in [
        (CURRENT, "groups_claim: groups", Some("oidc:")),
        (&release(8), "groups_claim: groups", Some("oidc:")),
        (CURRENT, "groups_claim: groups, groups_prefix: systems-", Some("systems-")),
        (CURRENT, "groups_claim: groups, groups_prefix: \"-\"", None),
        (CURRENT, "username_claim: email", None),
        (&release(7), "groups_claim: groups", None),
        (&release(7), "groups_claim: groups, groups_prefix: \"-\"", None),
        (old_master, "groups_claim: groups", None),
    ] {
        let files = rendered(base, &OIDC.replace('}', &format!(", {fields}}}")));
        let expected = Vec::from_iter(expected.map(|prefix| format!("--oidc-groups-prefix={prefix}")));
        assert_eq!(flags(&files, "kube-apiserver", "--oidc-groups-prefix"), expected, "{base}{fields}");
    }
    let folder = Folder::with_cluster(&format!("{CURRENT}{OIDC}"));
    folder.run("explain cluster.yaml").succeeds().omits("groups_prefix");
    let explained = folder.run("explain cluster.yaml --set oidc.groups_claim=groups").succeeds().stdout;
    let line = explained.lines().find(|line| line.starts_with("oidc.groups_prefix")).unwrap();
    assert!(line.contains(" oidc: ") && line.contains("with `groups_claim`"), "{line}");
}

#[test]
fn wrong_oidc_settings_are_reported_at_their_line() {
    let with = |more: &str| OIDC.replace('}', &format!(", {more}}}"));
    let no_tls = format!("{CLASSIC}tls_disabled: true\n");
    for (base, finding, layer, text) in [
        (CURRENT, "error:", OIDC.replace("https", "http"), "an https URL"),
        (CURRENT, "error:", "oidc: {issuer_url: \"https://id.example\"}".to_owned(), "`client_id` is required"),
        (
            CURRENT,
            "error[access]",
            OIDC.replace("example/", "example/.well-known/openid-configuration"),
            "write `https://id.example`",
        ),
        (CURRENT, "error:", with("signing_algs: [HS256]"), "RS256"),
        (CURRENT, "error:", with("ca: ca.pem"), "certificates in PEM"),
        (CURRENT, "warning[access]", with("username_prefix: \"system:\""), "rights of Kubernetes"),
        (CURRENT, "warning[access]", with("username_prefix: s"), "rights of Kubernetes"),
        (CURRENT, "warning[access]", with("groups_claim: groups, groups_prefix: sys"), "rights of Kubernetes"),
        (CURRENT, "warning[unused-parameter]", with("groups_prefix: \"oidc:\""), "groups_claim"),
        (&release(7), "error[version]", with("username_prefix: x"), "`oidc.username_prefix` needs v1.8"),
        (&release(10), "error[version]", with("required_claims: {a: b}"), "`oidc.required_claims` needs v1.11"),
        (&no_tls, "error[access]", OIDC.to_owned(), "tls_disabled"),
    ] {
        assert_finds(base, finding, &layer, text);
    }
}

#[test]
fn flags_that_agree_are_silent_and_others_win_with_a_warning() {
    let flag = |flag: &str| format!("audit: metadata\n{OIDC}extra_args: {{apiserver: {{{flag}}}}}");
    let same = rendered(CURRENT, &flag("oidc-client-id: kubernetes, audit-log-path: /var/log/kubernetes/audit.log"));
    assert_eq!(flags(&same, "kube-apiserver", "--"), flags(&rendered(CURRENT, &flag("")), "kube-apiserver", "--"));
    for (other, parameter) in [("oidc-client-id: other", "oidc"), ("audit-log-maxage: null", "audit")] {
        assert_finds(CURRENT, "warning[ignored-setting]", &flag(other), &format!("goes over what `{parameter}` says"));
    }
    let files = Folder::with_cluster(&format!("{CURRENT}{}", flag("oidc-client-id: other"))).tree("cluster.yaml");
    assert_eq!(flags(&files, "kube-apiserver", "--oidc-client"), ["--oidc-client-id=other"]);
    assert_finds(CURRENT, "error[ignored-setting]", &flag("authentication-config: /etc/a/b.yaml"), "either");
}

#[test]
fn kubekilns_own_pods_are_exempt_from_every_standard() {
    let base =
        "kube_version: v1.34.3\napi_address: 10.0.0.5\napi_vip: true\nnodes: {master: {role: master, ip: 10.0.0.10}}\n";
    for layer in ["pod_security: restricted", "pod_security: {enforce: restricted, exempt_namespaces: [kube-system]}"] {
        let files = rendered(base, layer);
        let settings = files.yaml("master/etc/kubernetes/config/kubekiln-pod-security.yaml");
        assert_eq!(settings["defaults"]["enforce"], "restricted");
        assert_eq!(settings["exemptions"]["namespaces"], Value::from(vec!["kube-system"]));
        let with_pods = files.containing("containers:");
        assert!(with_pods.len() >= 8, "{with_pods:?}");
        for path in with_pods {
            let mut documents = files.text(path).split("\n---\n").filter(|text| text.contains("containers:"));
            assert!(documents.all(|text| text.contains("namespace: kube-system")), "{path}");
        }
    }
}

#[test]
fn pod_security_is_refused_where_it_would_not_hold() {
    let own_file = |plugins: &str| {
        let file =
            format!("apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins: [{plugins}]\n");
        format!(
            "pod_security: baseline\nfiles: {{/etc/admission/all.yaml: {file:?}}}\n\
             extra_args: {{apiserver: {{admission-control-config-file: /etc/admission/all.yaml}}}}"
        )
    };
    let entry = "{name: PodSecurity, path: /etc/kubernetes/config/kubekiln-pod-security.yaml}";
    assert_finds(CURRENT, "error[ignored-setting]", &own_file(""), entry);
    check(CURRENT, &own_file(entry)).succeeds_without_warning();
    let disabled = "pod_security: baseline\nextra_args: {apiserver: {disable-admission-plugins: PodSecurity}}";
    assert_finds(CURRENT, "error[ignored-setting]", disabled, "needs the admission plugin");
    assert_finds(CLASSIC, "error[platform]", "pod_security: baseline", "`pod_security` has no meaning");
    rendered(CLASSIC, "pod_security: {}").assert_nowhere("admission.yaml");
    assert_finds(CURRENT, "error:", "pod_security: {version: 1.34}", "v1.34");
}
