//! Add-ons with `url`, `namespace` and `apply`, and what the API would refuse in any.

use crate::common::{CLASSIC, CURRENT, Folder, checkout};

const PLAN: &str = "master/etc/kubekiln/addons.plan";
const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const URL: &str = "https://releases.example/v1/install.yaml";

fn with_entries(stack: &str, entries: &str) -> Folder {
    let entries = entries.replace("DIGEST", &"ab".repeat(32)).replace("URL", &format!("'{URL}'"));
    let folder = Folder::with_cluster(&format!("{stack}addons:\n  manifests: [{entries}]\n"));
    folder.write("a.yaml", CONFIG_MAP);
    folder
}

/// Text that does not compress.
fn noise(bytes: usize) -> String {
    let states = std::iter::successors(Some(1_u64), |state| Some(state.wrapping_mul(6_364_136_223_846_793_005) ^ 1));
    states.take(bytes).map(|state| char::from(b'a' + ((state >> 40) % 26) as u8)).collect()
}

#[test]
fn an_entry_that_makes_no_sense_is_refused_with_its_fix() {
    for (entry, message) in [
        ("{namespace: a}", "neither `path` nor `url`"),
        ("{path: a.yaml, url: URL, sha256: DIGEST}", "both `path` and `url`"),
        ("{path: a.yaml, sha256: DIGEST}", "only for a `url`"),
        ("{url: URL}", "add `sha256`"),
        ("URL", "write `{url: URL, sha256: DIGEST}`"),
        ("{url: URL, sha256: abc}", "not a SHA-256 digest"),
        ("{url: 'https://ops:hunter2@a.example/a', sha256: DIGEST}", "password"),
        ("{url: 'https://a.example/a?token=hunter2', sha256: DIGEST}", "password or token"),
        ("{path: a.yaml, namespace: Team_A}", "not a namespace's name"),
        ("{path: a.yaml, apply: onec}", "`once`"),
        ("{path: a.yaml, namespce: a}", "did you mean `namespace`"),
    ] {
        let run = with_entries(CURRENT, entry).run("check cluster.yaml");
        run.refuses(message).says("cluster.yaml:4:").has_errors(1).omits("hunter2");
    }
    let folder = with_entries(CLASSIC, "{path: a.yaml, apply: once}");
    folder.run("check cluster.yaml --set kube_version=v1.8.15").refuses("needs the kubectl of v1.9");
}

#[test]
fn a_url_goes_through_the_mirror_and_is_an_artifact() {
    let folder =
        with_entries(CURRENT, "{url: URL, sha256: DIGEST}, {url: 'http://site.example/install.yaml', sha256: DIGEST}");
    let arguments = "cluster.yaml --set download_mirror=https://mirror.example";
    let mirrored = "https://mirror.example/releases.example/v1/install.yaml";
    let tree = folder.tree(arguments);
    tree.assert_has("master/etc/kubernetes/addons/user/install.yaml.url", mirrored);
    tree.assert_has("master/etc/kubernetes/addons/user/install.yaml-2.url", " http://site.example/install.yaml");
    assert_eq!(folder.tree(&format!("{arguments} --set kube_version=v1.18.8")).containing(mirrored).len(), 1);
    let report = folder.run(&format!("artifacts {arguments} --report json")).json();
    let listed = serde_json::json!({"kind": "download", "source": mirrored, "upstream": URL});
    assert!(report["artifacts"].as_array().unwrap().contains(&listed), "{report}");
}

#[test]
fn every_kind_of_entry_renders_on_both_stacks_in_every_format() {
    for stack in [CLASSIC, CURRENT] {
        let folder = with_entries(stack, "{url: URL, sha256: DIGEST, apply: once}, {path: a.yaml, namespace: a}, own");
        folder.write("own/kustomization.yaml", "secretGenerator: [{name: a, files: [pin], literals: [a=hunter2]}]\n");
        folder.write("own/pin", "hunter2");
        folder.run("check cluster.yaml --set max_user_data_bytes=0").succeeds_without_warning();
        folder.run("render cluster.yaml --format script --out scripts").succeeds();
        folder.run("render cluster.yaml --set api_address=null --format heat --out stack").succeeds();
        let stack = folder.files("stack");
        let public = stack.0.iter().filter(|(_, file)| file.mode & 0o004 != 0);
        for (path, file) in public {
            assert!(!crate::common::decoded(&String::from_utf8_lossy(&file.bytes)).contains("hunter2"), "{path}");
        }
    }
}

#[test]
fn the_review_says_what_a_change_does_to_the_cluster() {
    let folder = with_entries(CURRENT, "{path: a.yaml, apply: once}, {url: URL, sha256: DIGEST}");
    folder.run("golden update cluster.yaml --dir golden").succeeds();
    folder.write("a.yaml", format!("{CONFIG_MAP}data: {{a: b}}\n"));
    folder.run("golden check cluster.yaml --dir golden").exits(1).prints("none is changed");
    let run = folder.run("golden check cluster.yaml --dir golden --set addons.manifests=a.yaml").exits(1);
    run.prints("install.yaml.url")
        .prints("`apply --dry-run` names each object")
        .prints("restart kubekiln-addons.service");
    folder.run("explain cluster.yaml").prints("{path: a.yaml, apply: once}");
}

#[test]
fn a_file_that_defines_a_namespace_goes_before_those_that_would_create_it() {
    let folder = with_entries(CURRENT, "{path: a.yaml, namespace: team}, {path: team.yaml, apply: once}");
    folder.write("team.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: team}\n");
    let tree = folder.tree("cluster.yaml");
    let steps: Vec<_> = tree.text(PLAN).lines().filter(|line| line.starts_with("add-")).collect();
    let expected = [
        "add-file once - /etc/kubernetes/addons/once/team.yaml",
        "add-file always team /etc/kubernetes/addons/user/a.yaml",
    ];
    assert_eq!(steps, expected);
}

#[test]
fn an_override_of_the_script_that_lacks_a_step_is_refused() {
    let folder = with_entries(CURRENT, "{path: a.yaml, apply: once}");
    folder.write(
        "own/common/addons.sh",
        std::fs::read(checkout("tests/frozen/0.1.0/templates/common/addons.sh")).unwrap(),
    );
    folder.run("check cluster.yaml --templates own").refuses("lacks the step `add-file`");
    folder.run("check cluster.yaml --templates own --set addons.manifests=a.yaml").succeeds();
}

#[test]
fn an_addon_that_overflows_the_user_data_is_sent_to_a_url() {
    let folder = with_entries(CURRENT, "a.yaml");
    folder.write("a.yaml", format!("{CONFIG_MAP}data: {{a: {}}}\n", noise(60_000)));
    folder.run("check cluster.yaml --set api_address=null --format heat").refuses("a `url` and its `sha256`");
}

#[test]
fn what_the_api_would_refuse_is_refused_with_its_line() {
    let widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n";
    let large = |kib: usize| "a b ".repeat(kib * 256);
    for (version, manifest, message) in [
        ("v1.34.3", format!("{CONFIG_MAP}data: {{port: 80}}\n"), "put it in quotes"),
        ("v1.34.3", widget.replace("a}", "a, labels: {on: yes}}"), "`metadata.labels.on` must be text"),
        ("v1.34.3", format!("{CONFIG_MAP}sops: {{mac: a}}\n"), "encrypted with SOPS"),
        ("v1.34.3", format!("{CONFIG_MAP}data: {{a: {}}}\n", large(1025)), "over the API's limit"),
        ("v1.34.3", format!("{widget}spec: {}\n", large(1537)), "over etcd's limit"),
        ("v1.15.12", format!("{widget}spec: {}\n", large(257)), "`apply: once`, or use v1.16"),
        (
            "v1.18.8",
            "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n".into(),
            "came with v1.21",
        ),
    ] {
        let folder = with_entries(CURRENT, "a.yaml");
        let run = folder.write("a.yaml", manifest).run(&format!("check cluster.yaml --set kube_version={version}"));
        run.refuses(message).says("a.yaml:").has_errors(1);
    }
    let folder = with_entries(CURRENT, "a.yaml");
    folder.write("a.yaml", widget.replace("a}", "a, resourceVersion: '7'}"));
    folder.run("check cluster.yaml").succeeds().says("warning[addon]: `resourceVersion`");
}
