//! What users stored with a released kubekiln, and scripted against it, still works. See tests/frozen/README.md.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{Files, Folder, checkout};

/// A copy of what 0.1.0 wrote.
fn released() -> Folder {
    let folder = Folder::empty();
    for (path, file) in Files::under(&checkout("tests/frozen/0.1.0")).0 {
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

#[test]
fn parameter_files_render_with_the_bundle() {
    let folder = released();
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
    let folder = released();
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
    let folder = released();
    for example in ["classic", "heat", "wide"] {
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
fn running_nodes_can_be_updated_in_place() {
    let folder = released();
    for (example, node, extension) in
        [("wide", "master-0", "ign"), ("wide", "minion-0", "ign"), ("classic", "master-0", "yaml")]
    {
        folder.write("today", folder.run(&format!("render params/{example}.yaml --node {node}")).succeeds().stdout);
        let report = folder.run(&format!("diff nodes/{example}-{node}.{extension} today --report json"));
        assert!(report.json()["changes"].is_array());
        report.omits("reprovision").omits("a secret changed");
    }
}

#[test]
fn exported_templates_still_give_the_files_that_they_gave() {
    let folder = released();
    let names: BTreeSet<String> = folder.files("templates").0.into_keys().collect();
    let listing = folder.run("templates list").succeeds().stdout;
    let listed = listing.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect();
    assert_nothing_lost("the list of templates", &names, &listed);

    // The default image of etcd at v1.33 has moved to a later patch since.
    for (example, etcd) in [("classic", ""), ("wide", "--set images.etcd=registry.example:5000/k8s/etcd:3.5.24-0")] {
        let check = format!("golden check params/{example}.yaml --dir golden/{example} --templates templates {etcd}");
        let report = folder.run(&format!("{check} --report json")).json();
        assert_eq!(report["changes"], serde_json::json!([]), "{example}");
    }
    folder.run("render params/heat.yaml --templates templates --out stack").succeeds();
}

#[test]
fn templates_see_every_name_that_they_saw() {
    let folder = released();
    folder.write("own/common/proxy.env", folder.read("view.template"));
    folder.run("golden update params/wide.yaml --templates own --dir today").succeeds();
    let names = |path| outline(&serde_yaml::from_str(&folder.read(path)).unwrap(), "");
    assert_nothing_lost("the view", &names("view.yaml"), &names("today/nodes/master-0/files/etc/kubekiln/proxy.env"));
}

#[test]
fn json_reports_have_every_key_that_they_had() {
    let folder = released();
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
        let then = serde_json::from_str(&folder.read(&format!("reports/{name}.json"))).unwrap();
        let now = folder.run(&format!("{command} --report json")).json();
        assert_nothing_lost(name, &outline(&then, ""), &outline(&now, ""));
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
    let folder = released();
    let then = serde_json::from_str(&folder.read("reports/schema.json")).unwrap();
    assert_nothing_lost("the schema", &names(&then, ""), &names(&folder.run("schema").json(), ""));
}

#[test]
fn commands_have_every_option_and_choice_that_they_had() {
    let accepted = |help: &str| -> BTreeSet<String> {
        let help = help.split("\nExample").next().unwrap();
        let options = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
        let options = options.filter_map(|line| line.split("  ").next()).map(str::to_owned);
        let text = help.split_whitespace().collect::<Vec<_>>().join(" ");
        let choices = text.split("[possible values: ").skip(1).filter_map(|rest| rest.split(']').next());
        options.chain(choices.flat_map(|choices| choices.split(", ")).map(str::to_owned)).collect()
    };
    let folder = released();
    let pages = folder.files("help");
    for page in pages.paths() {
        let command = page.trim_start_matches("kubekiln").trim_end_matches(".txt").replace('-', " ");
        let now = folder.run(&format!("{command} --help")).succeeds().stdout;
        assert_nothing_lost(page, &accepted(pages.text(page)), &accepted(&now));
    }
}
