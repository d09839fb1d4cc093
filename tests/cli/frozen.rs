//! What users stored with a released kubekiln, and scripted against it, still works. See tests/frozen/README.md.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{Files, Folder, checkout};

/// The first release sent a mirror no login.
const MIRROR_WITH_LOGIN: &str = "/etc/containerd/certs.d/docker.io/hosts.toml";

const RELEASES: [&str; 2] = ["0.1.0", "0.2.0"];

/// A copy of what that release wrote.
fn released(version: &str) -> Folder {
    let folder = Folder::empty();
    for (path, file) in Files::under(&checkout(&format!("tests/frozen/{version}"))).0 {
        folder.write(&path, file.bytes);
    }
    folder
}

/// Every path in the data with the type at its end, such as `.changes[].path: text`. Null has no type to keep.
fn outline(value: &Value, path: &str) -> BTreeSet<String> {
    let typed = |name: &str| BTreeSet::from([format!("{path}: {name}")]);
    match value {
        Value::Null => BTreeSet::new(),
        Value::Bool(_) => typed("switch"),
        Value::Number(_) => typed("number"),
        Value::String(_) => typed("text"),
        Value::Array(items) => {
            items.iter().flat_map(|item| outline(item, &format!("{path}[]"))).chain(typed("list")).collect()
        }
        Value::Object(entries) => {
            entries.iter().flat_map(|(key, value)| outline(value, &format!("{path}.{key}"))).collect()
        }
    }
}

#[track_caller]
fn assert_nothing_lost(what: &str, then: &BTreeSet<String>, now: &BTreeSet<String>) {
    assert!(!then.is_empty(), "{what}");
    let lost: Vec<_> = then.difference(now).collect();
    assert!(lost.is_empty(), "{what} has lost {lost:#?}");
}

#[track_caller]
fn assert_keeps_keys(folder: &Folder, report: &str, command: &str) {
    let then = serde_json::from_str(&folder.read(&format!("reports/{report}.json"))).unwrap();
    let now = folder.run(&format!("{command} --report json")).json();
    assert_nothing_lost(report, &outline(&then, ""), &outline(&now, ""));
}

/// The parameters and outputs of a stack's templates, such as `kubecluster.yaml: parameters.server_image`.
fn stack_names(stack: &Files) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for path in stack.paths().into_iter().filter(|path| ["kubecluster.yaml", "nodegroup.yaml"].contains(path)) {
        let template = stack.yaml(path);
        for section in ["parameters", "outputs"] {
            let keys = template[section].as_mapping().unwrap().keys();
            names.extend(keys.map(|key| format!("{path}: {section}.{}", key.as_str().unwrap())));
        }
    }
    names
}

#[test]
fn parameter_files_render_with_the_bundle() {
    let folder = released("0.1.0");
    let bundle = folder.read("params/secrets.yaml");
    let files = folder.files("params");
    let examples = files.paths().into_iter().filter(|path| path.ends_with(".yaml") && !path.contains('/'));
    let others = ["heat-params", "environments/coreos.yaml --format heat"];
    for (index, example) in examples.filter(|path| *path != "secrets.yaml").chain(others).enumerate() {
        folder.run(&format!("render params/{example} --out out-{index}")).succeeds();
    }
    assert_eq!(folder.read("params/secrets.yaml"), bundle);
}

#[test]
fn the_bundle_keeps_every_key_through_an_update() {
    let folder = released("0.1.0");
    let entries = || -> serde_yaml::Mapping { serde_yaml::from_str(&folder.read("params/secrets.yaml")).unwrap() };
    let before = entries();
    folder.run("secrets update params/secrets.yaml --token").succeeds();
    let after = entries();
    for (name, value) in &before {
        assert_eq!(after[name] == *value, name != "bootstrap_token", "{name:?}");
    }
    folder.run("render params/wide.yaml --out out").succeeds();
}

#[test]
fn golden_trees_open_and_no_node_needs_reprovisioning() {
    for (version, example) in
        [("0.1.0", "classic"), ("0.1.0", "heat"), ("0.1.0", "wide"), ("0.2.0", "pools"), ("0.2.0", "heat-pools")]
    {
        let folder = released(version);
        let arguments = format!("params/{example}.yaml --dir golden/{example}");
        let report = folder.run(&format!("golden check {arguments} --report json")).omits("reprovision").json();
        for key in ["added_nodes", "removed_nodes", "orphans"] {
            assert_eq!(report[key], serde_json::json!([]), "{example}: {key}");
        }
        let changed = report["parameters"].as_array().unwrap().iter().filter(|change| !change["old"].is_null());
        assert_eq!(changed.collect::<Vec<_>>(), Vec::<&Value>::new(), "{example}");

        folder.run(&format!("golden update {arguments}")).succeeds().omits("orphan");
        folder.run(&format!("golden check {arguments}")).succeeds();
    }
}

#[test]
fn a_new_releases_changes_stand_apart_from_the_authors() {
    let folder = released("0.1.0");
    let check = "golden check params/heat.yaml --dir golden/heat";
    let report = folder.run(&format!("{check} --report json")).json();
    assert_eq!(report["parameters"], serde_json::json!([]));
    assert!(report["new_defaults"].as_array().unwrap().len() >= 12, "{}", report["new_defaults"]);
    folder.run(check).prints("the author changed no parameter").omits("fragments/").omits("Deleted from");

    let report = folder.run(&format!("{check} --set hardening=cis --set files./etc/motd=hello"));
    let report = report.prints("hardening: (unset) -> cis").prints("these are the author's own files: /etc/motd");
    assert!(
        report
            .stdout
            .lines()
            .find(|line| line.starts_with("added ") || line.starts_with("changed "))
            .unwrap()
            .contains("/etc/motd")
    );
}

/// The defaults of 0.1.0.
const AS_BEFORE: &str = "--set etcd_backup=false --set kubelet_serving_certificates=false";
/// Its etcd for v1.34.
const OLD_ETCD: &str = "--set images.etcd=registry.k8s.io/etcd:3.6.5-0";

/// Whether the file belongs to a part that 0.1.0 had no template for, or lists such parts.
fn is_newer(path: &str) -> bool {
    let lists = ["(units)", "/etc/kubekiln/owned", "/etc/kubekiln/addons.plan"];
    let of_identity = ["approver", "join", "ticket", "node-policy", "/etc/kubekiln/certificates.plan"];
    let others = ["kubelet-version", "metadata-guard", "/reboot-lock", "/locksmithd.service.d/", MIRROR_WITH_LOGIN];
    lists.iter().chain(&of_identity).chain(&others).any(|it| path.contains(it))
}

/// With that release's own templates, the nodes differ only in the parts that came later.
#[test]
fn a_stacks_tree_of_format_1_compares_without_noise() {
    let folder = released("0.1.0");
    let check = format!(
        "golden check params/heat.yaml --dir golden/heat --templates templates {AS_BEFORE} {OLD_ETCD} --report json"
    );
    let report = folder.run(&check).says("any node's name").json();
    let paths = report["changes"].as_array().unwrap().iter().map(|change| change["path"].as_str().unwrap());
    let on_nodes: Vec<_> = paths.filter(|path| path.starts_with(['/', '('])).collect();
    let is_of_later_release =
        |path: &&str| is_newer(path) || ["roster", "late-defaults"].iter().any(|it| path.contains(it));
    assert!(on_nodes.iter().all(is_of_later_release), "{on_nodes:#?}");

    folder.run("golden update params/heat.yaml --dir golden/heat").succeeds();
    assert!(folder.read("golden/heat/.kubekiln-golden").contains("\nformat: 2\n"));
    assert!(!folder.exists("golden/heat/stack/fragments"));
}

#[test]
fn running_nodes_can_be_updated_in_place() {
    let folder = released("0.1.0");
    for (example, node, extension) in
        [("wide", "master-0", "ign"), ("wide", "minion-0", "ign"), ("classic", "master-0", "yaml")]
    {
        folder.write("today", folder.run(&format!("render params/{example}.yaml --node {node}")).succeeds().stdout);
        let report = folder.run(&format!("diff nodes/{example}-{node}.{extension} today --report json"));
        let changes = report.omits("reprovision").json()["changes"].as_array().unwrap().clone();
        let changed_secrets = changes.iter().filter(|change| change.to_string().contains("a secret changed"));
        assert!(
            changed_secrets.clone().all(|it| it["path"] == MIRROR_WITH_LOGIN),
            "{:?}",
            Vec::from_iter(changed_secrets)
        );
    }
}

#[test]
fn exported_templates_still_give_the_files_that_they_gave() {
    let folder = released("0.1.0");
    let names: BTreeSet<String> = folder.files("templates").0.into_keys().collect();
    let listing = folder.run("templates list").succeeds().stdout;
    let listed = listing.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect();
    assert_nothing_lost("the list of templates", &names, &listed);

    // The default image of etcd at v1.33 has moved to a later patch since.
    for (example, etcd) in [("classic", ""), ("wide", "--set images.etcd=registry.example:5000/k8s/etcd:3.5.24-0")] {
        let check = format!(
            "golden check params/{example}.yaml --dir golden/{example} --templates templates {AS_BEFORE} {etcd}"
        );
        let report = folder.run(&format!("{check} --report json")).json();
        let changes = report["changes"].as_array().unwrap().iter().filter(|it| !is_newer(it["path"].as_str().unwrap()));
        assert_eq!(changes.count(), 0, "{example}: {}", report["changes"]);
    }
    folder.run("render params/heat.yaml --templates templates --out stack").succeeds();
}

#[test]
fn templates_see_every_name_that_they_saw() {
    let folder = released("0.1.0");
    folder.write("own/common/proxy.env", folder.read("view.template"));
    folder.run("golden update params/wide.yaml --templates own --dir today").succeeds();
    let names = |path| outline(&serde_yaml::from_str(&folder.read(path)).unwrap(), "");
    assert_nothing_lost("the view", &names("view.yaml"), &names("today/nodes/master-0/files/etc/kubekiln/proxy.env"));
}

#[test]
fn json_reports_have_every_key_that_they_had() {
    let folder = released("0.1.0");
    let changes = "--set kubelet_config.maxPods=100 --set extra_args.scheduler.v=3 \
                   --set nodes.minion-0.network.mtu=9000 --set nodes.minion=null";
    for (name, command) in [
        ("golden-check", format!("golden check params/wide.yaml --dir golden/wide {changes}").as_str()),
        ("diff", "diff nodes/wide-master-0.ign nodes/wide-minion-0.ign"),
        ("lint", "lint nodes/faulty.yaml"),
        ("explain", "explain params/wide.yaml"),
        ("artifacts", "artifacts params/wide.yaml"),
        ("secrets-status", "secrets status params/secrets.yaml"),
    ] {
        assert_keeps_keys(&folder, name, command);
    }

    let folder = released("0.2.0");
    for (name, command) in [
        (
            "golden-check",
            "golden check params/pools.yaml --dir golden/pools --set pools.gpu.kubelet_config.maxPods=100",
        ),
        ("golden-check-stack", "golden check params/heat-pools.yaml --dir golden/heat-pools --set pools.web.count=3"),
        ("secrets-status", "secrets status rotation/secrets.yaml"),
    ] {
        assert_keeps_keys(&folder, name, command);
    }
}

#[test]
fn the_schema_has_every_parameter_and_choice_that_it_had() {
    fn names(schema: &Value, path: &str) -> BTreeSet<String> {
        let members = |key: &str| schema[key].as_object().into_iter().flatten();
        let fields = members("properties").chain(members("definitions"));
        let below = fields.flat_map(|(name, field)| names(field, &format!("{path}.{name}")));
        let inner = ["items", "additionalProperties"].into_iter().filter(|key| schema[*key].is_object());
        let choices = schema["enum"].as_array().into_iter().flatten().map(|choice| format!("{path}={choice}"));
        below.chain(inner.flat_map(|key| names(&schema[key], path))).chain(choices).chain([path.to_owned()]).collect()
    }
    for folder in RELEASES.map(released) {
        let then = serde_json::from_str(&folder.read("reports/schema.json")).unwrap();
        let mut then = names(&then, "");
        // The changelog has the step for this one.
        then.retain(|name| !name.contains(".bond.permissions"));
        assert_nothing_lost("the schema", &then, &names(&folder.run("schema").json(), ""));
    }
}

#[test]
fn commands_have_every_option_and_choice_that_they_had() {
    let accepted = |help: &str| -> BTreeSet<String> {
        let help = help.split("\nExample").next().unwrap();
        let options = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
        let options = options.filter_map(|line| line.split("  ").next()?.split(':').next()).map(str::to_owned);
        let text = help.split_whitespace().collect::<Vec<_>>().join(" ");
        let choices = text.split("[possible values: ").skip(1).filter_map(|rest| rest.split(']').next());
        options.chain(choices.flat_map(|choices| choices.split(", ")).map(str::to_owned)).collect()
    };
    for folder in RELEASES.map(released) {
        let pages = folder.files("help");
        for page in pages.paths() {
            let command = page.trim_start_matches("kubekiln").trim_end_matches(".txt").replace('-', " ");
            let now = folder.run(&format!("{command} --help")).succeeds().stdout;
            assert_nothing_lost(page, &accepted(pages.text(page)), &accepted(&now));
        }
    }
}

#[test]
fn a_bundle_in_the_middle_of_a_rotation_gives_a_master_the_same_keys() {
    let folder = released("0.2.0");
    assert!(folder.read("rotation/secrets.yaml").contains("\nformat: 2\n"));
    let tree = folder.tree("params/pools.yaml --secrets rotation/secrets.yaml");
    let given = folder.files("rotation/pki");
    assert_eq!(given.paths().len(), 8);
    for name in given.paths() {
        assert_eq!(tree.text(&format!("master-0/etc/kubekiln/pki/{name}")), given.text(name), "{name}");
    }
}

#[test]
fn a_rotation_that_a_release_began_can_be_finished() {
    let folder = released("0.2.0");
    for keys in ["ca etcd-ca service-account-key encryption-key", "etcd-ca service-account-key"] {
        folder.run(&format!("secrets rotate rotation/secrets.yaml {keys}")).succeeds();
    }
    assert!(folder.read("rotation/secrets.yaml").contains("\nformat: 1\n"));

    let before = folder.tree("params/pools.yaml --secrets params/secrets.yaml");
    let after = folder.tree("params/pools.yaml --secrets rotation/secrets.yaml");
    for name in ["ca.pem", "etcd-ca.pem", "front-proxy-ca.pem", "encryption.key"] {
        let path = format!("master-0/etc/kubekiln/pki/{name}");
        let trusted = folder.read(&format!("rotation/pki/{name}"));
        assert!(trusted.contains(after.text(&path).trim()), "{name} is not one that the nodes trusted");
        assert!(!after.text(&path).contains(before.text(&path).trim()), "{name} still has the old one");
    }
}

#[test]
fn a_stack_with_pools_keeps_its_names_and_its_servers() {
    let folder = released("0.2.0");
    folder.run("render params/heat-pools.yaml --out today").succeeds();
    assert_nothing_lost("the stack", &stack_names(&folder.files("stacks/pools")), &stack_names(&folder.files("today")));

    let report = folder.run("golden check params/heat-pools.yaml --dir golden/heat-pools --report json").json();
    let verdict = report["existing_stack"]["verdict"].as_str().unwrap_or("nothing");
    assert!(["nothing", "new-servers-only", "changed-in-place"].contains(&verdict), "{}", report["existing_stack"]);
}

/// Magnum finds a cluster's driver by its entry point, and a new driver goes on managing the old one's stacks.
#[test]
fn a_driver_is_replaced_by_one_with_the_same_names() {
    let folder = released("0.2.0");
    let names = || {
        let project = folder.read("driver/pyproject.toml");
        let own = project.lines().filter(|line| line.starts_with("name =") || line.contains(":Driver"));
        // Autoscalers read the outputs. Only the driver itself gives the parameters.
        let mut names = stack_names(&folder.files("driver/kubekiln_flatcar/templates"));
        names.retain(|name| name.contains(": outputs."));
        names.extend(own.map(str::to_owned));
        names
    };
    let then = names();
    folder.run("render params/magnum-driver.yaml --out driver").succeeds();
    assert_nothing_lost("the driver", &then, &names());
}
