//! `secrets rotate`: what each step gives the nodes, going back, and what the review says of it.

use std::collections::BTreeSet;

use serde_yaml::{Mapping, Value};

use crate::common::{CLASSIC, CURRENT, Files, Folder, checkout, decoded};

const KEYS: [(&str, &str); 5] = [
    ("ca", "ca.pem"),
    ("etcd-ca", "etcd-ca.pem"),
    ("front-proxy-ca", "front-proxy-ca.pem"),
    ("service-account-key", "service-account.key"),
    ("encryption-key", "encryption.key"),
];
const ALL: &str = "secrets rotate secrets.yaml ca etcd-ca front-proxy-ca service-account-key encryption-key";

fn entries(folder: &Folder) -> Mapping {
    serde_yaml::from_str(&folder.read("secrets.yaml")).unwrap()
}

/// The CAs' keys and the two others, under whatever name the bundle has them.
fn private_keys(folder: &Folder) -> BTreeSet<String> {
    let is_rotated = |name: &Value| name.as_str().is_some_and(|name| name.contains("ca") || name.contains("_key"));
    let key = |value: Value| value.get("key").unwrap_or(&value).as_str().unwrap().trim().to_owned();
    entries(folder).into_iter().filter(|(name, _)| is_rotated(name)).map(|(_, value)| key(value)).collect()
}

/// The PEM blocks or lines of one of a node's key files.
fn given(tree: &Files, node: &str, file: &str) -> Vec<String> {
    let text = tree.text(&format!("{node}/etc/kubekiln/pki/{file}"));
    match pem::parse_many(text).unwrap() {
        blocks if blocks.is_empty() => text.lines().map(str::to_owned).collect(),
        blocks => blocks.iter().map(pem::encode).collect(),
    }
}

#[test]
fn each_key_is_trusted_then_used_then_alone_and_no_other_changes() {
    let folder = Folder::with_cluster(CURRENT);
    for (name, file) in KEYS {
        let mut trees = vec![folder.tree("cluster.yaml")];
        for step in 1..=3 {
            let run = folder.run(&format!("secrets rotate secrets.yaml {name}")).succeeds_without_warning();
            run.says(&format!("{name}: step {step} of 3")).says("kubekiln apply").omits("PRIVATE");
            trees.push(folder.tree("cluster.yaml"));
        }
        let [before, both, switched, after] = [0, 1, 2, 3].map(|step| given(&trees[step], "master", file));
        assert_eq!([before.len(), both.len(), switched.len(), after.len()], [1, 2, 2, 1], "{name}");
        assert!(both[0] == before[0] && switched[0] == after[0] && before != after, "{name}");
        if name == "service-account-key" {
            assert!([&both[1], &switched[1]].iter().all(|block| block.contains("BEGIN PUBLIC KEY")));
            let [both, switched, after] = [1, 2, 3].map(|at| given(&trees[at], "minion", "token-signers"));
            assert_eq!(switched, [&both[1][..], &both[0]]);
            assert_eq!(after, both[1..]);
        } else {
            assert!(both[1] == after[0] && switched[1] == before[0], "{name}");
        }
        for tree in &trees {
            for ledger in ["master/etc/kubekiln/owned", "minion/etc/kubekiln/owned"] {
                assert_eq!(tree.text(ledger), trees[0].text(ledger));
            }
            assert!(tree.containing("PRIVATE KEY-----").iter().all(|path| path.starts_with("master/")));
            for (_, other) in KEYS.iter().filter(|(other, _)| *other != name) {
                assert!(given(tree, "master", other) == given(&trees[0], "master", other), "{name} changed {other}");
            }
        }
        trees[3].assert_nowhere(before[0].lines().nth(2).unwrap_or(&before[0]));
    }
}

#[test]
fn going_back_loses_no_key_and_resuming_gives_the_same_files() {
    let folder = Folder::with_cluster(CURRENT);
    let mut trees = vec![folder.tree("cluster.yaml")];
    // Into a second rotation.
    for _ in 0..4 {
        folder.run(ALL).succeeds();
        trees.push(folder.tree("cluster.yaml"));
    }
    let keys = private_keys(&folder);
    assert_eq!(keys.len(), 15);
    for tree in trees.iter().rev().skip(1) {
        folder.run(&format!("{ALL} --back")).succeeds();
        let mut now = folder.tree("cluster.yaml");
        // A minion keeps this once it has had it.
        now.0.retain(|path, _| tree.has(path) || !path.ends_with("token-signers"));
        now.assert_same_as(tree);
        assert!(private_keys(&folder) == keys);
    }
    folder.run(&format!("{ALL} --back")).refuses("cannot rotate ca: there is no step to go back from");
    for (tree, option) in trees[1..].iter().zip(["--resume", "", "", "--resume"]) {
        folder.run(&format!("{ALL} {option}")).succeeds();
        folder.tree("cluster.yaml").assert_same_as(tree);
    }
}

#[test]
fn a_key_that_was_called_off_is_not_used_unasked() {
    let folder = Folder::with_cluster(CURRENT);
    let rotate = |option: &str| folder.run(&format!("secrets rotate secrets.yaml encryption-key {option}"));
    rotate("--resume").refuses("no rotation of it was called off");
    rotate("").succeeds();
    let first = entries(&folder)["rotation_encryption_key_next"].clone();
    rotate("--resume").refuses("has begun");
    rotate("--back").succeeds().says("called off");
    rotate("").succeeds().says("--resume");
    assert!(entries(&folder)["rotation_encryption_key_next"] != first);
    assert!(entries(&folder)["rotation_encryption_key_withdrawn_1"] == first);
}

#[test]
fn status_and_each_call_say_where_a_rotation_stands_and_what_follows() {
    let folder = Folder::with_cluster(CURRENT);
    let rotate = |what: &str| folder.run(&format!("secrets rotate secrets.yaml {what}")).succeeds();
    folder.run("secrets status secrets.yaml").succeeds().omits("step");
    rotate("ca encryption-key").says("Restart your own pods");
    folder.run("secrets kubeconfig cluster.yaml").succeeds().says("the CA that is being replaced");
    rotate("ca encryption-key").says("new kubeconfig");
    let kubeconfig = folder.run("secrets kubeconfig cluster.yaml").succeeds().omits("being replaced").stdout;
    for entry in ["ca", "rotation_ca_previous"] {
        assert!(decoded(&kubeconfig).contains(entries(&folder)[entry]["certificate"].as_str().unwrap()), "{entry}");
    }
    rotate("encryption-key etcd-ca").says("backup of etcd").says("rotation_encryption_key_retired_1");

    let status = folder.run("secrets status secrets.yaml").succeeds();
    status.prints("step 2 of 3").prints("ca.previous").says("secrets rotate secrets.yaml ca etcd-ca`");
    let report = folder.run("secrets status secrets.yaml --report json").json();
    let steps: Vec<String> =
        report["rotations"].as_array().unwrap().iter().map(|it| format!("{} {}", it["name"], it["step"])).collect();
    assert_eq!(steps, ["\"ca\" 2", "\"etcd-ca\" 1", "\"encryption-key\" 3"]);
    rotate("encryption-key --back").says("trust the retired encryption-key again");
}

#[test]
fn a_bundle_has_format_2_only_while_a_rotation_is_under_way_and_keeps_the_rest() {
    let folder = Folder::empty();
    let released = std::fs::read_to_string(checkout("tests/frozen/0.1.0/params/secrets.yaml")).unwrap();
    folder.write("secrets.yaml", format!("{released}# Ask Operations.\nown_entry: kept\n").replace('\n', "\r\n"));
    for format in [2, 2, 1] {
        folder.run(ALL).succeeds_without_warning();
        folder.run("secrets update secrets.yaml --token").succeeds();
        assert_eq!(entries(&folder)["format"], format);
        assert!(folder.read("secrets.yaml").contains("# Ask Operations.\r\nown_entry: kept\r\n"));
    }

    folder.write("secrets.json", serde_json::to_string(&entries(&folder)).unwrap());
    folder.shell("kubekiln secrets rotate - ca --back <secrets.json >secrets.yaml").succeeds();
    assert!(entries(&folder).contains_key("rotation_ca_previous"));
    assert!(!entries(&folder).contains_key("rotation_ca_retired_1"));
}

#[test]
fn a_damaged_rotation_is_refused_and_a_refused_call_changes_nothing() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("secrets rotate secrets.yaml ca").succeeds();
    let text = folder.read("secrets.yaml");
    folder.run("secrets rotate secrets.yaml ca etcd-ca --back").refuses("cannot rotate etcd-ca");
    folder.run("secrets rotate secrets.yaml token").refuses("service-account-key");
    assert!(folder.read("secrets.yaml") == text);

    let whole = entries(&folder);
    for (name, value, reason) in [
        ("rotation_ca_next", Value::from("text"), "`rotation_ca_next` is damaged"),
        ("rotation_ca_next", whole["minion"].clone(), "is not a CA's"),
        ("rotation_ca_previous", whole["etcd_ca"].clone(), "not both"),
        ("rotation_encryption_key_retired_1", Value::from("short"), "32 random bytes"),
    ] {
        let mut damaged = whole.clone();
        damaged.insert(name.into(), value);
        folder.write("secrets.yaml", serde_yaml::to_string(&damaged).unwrap());
        folder.run("render cluster.yaml --out out").refuses(reason).omits("BEGIN");
    }
    folder.write("secrets.yaml", text.replace("rotation_ca_next", "lost"));
    folder.run("render cluster.yaml --out out").refuses("lost a rotation's entry");
}

#[test]
fn a_rotation_can_go_to_a_ca_of_the_users_own() {
    let folder = Folder::with_cluster(CLASSIC);
    let own = entries(&Folder::with_cluster(CURRENT))["ca"].clone();
    for (name, ca) in [("own", &own), ("present", &entries(&folder)["etcd_ca"])] {
        folder.write(&format!("{name}.crt"), ca["certificate"].as_str().unwrap());
        folder.write(&format!("{name}.key"), ca["key"].as_str().unwrap());
    }
    let rotate = |rest: &str| folder.run(&format!("secrets rotate secrets.yaml {rest}"));
    rotate("ca --cert own.crt --key present.key").refuses("does not match");
    rotate("ca --cert present.crt --key present.key").refuses("etcd-ca has already");
    rotate("ca --key own.key").refuses("--cert");
    rotate("ca etcd-ca --cert own.crt --key own.key").refuses("one key");
    rotate("encryption-key --key own.key").refuses("32 random bytes");
    rotate("ca --cert own.crt --key own.key").succeeds();
    rotate("ca --cert own.crt --key own.key").refuses("has begun");

    let shared = |file| given(&folder.tree("cluster.yaml"), "minion", file);
    let before = ["worker.pem", "worker-key.pem", "etcd-client.pem"].map(shared);
    rotate("ca").succeeds();
    let after = ["worker.pem", "worker-key.pem", "etcd-client.pem"].map(shared);
    assert!(before[0] != after[0] && before[1] != after[1] && before[2] == after[2]);
    rotate("ca").succeeds();
    assert!(entries(&folder)["ca"] == own);
    // It opens only if the shared certificate is from the CA that is left.
    folder.run("secrets status secrets.yaml").succeeds();
}

#[test]
#[ignore = "long"]
fn the_review_restarts_what_reads_a_key_and_reprovisions_only_for_a_leap() {
    for (cluster, what, node, restarted) in [
        (CURRENT, "ca", "master", "kube-apiserver kube-controller-manager kube-scheduler kubelet.service"),
        (CURRENT, "ca", "minion", "kubelet.service"),
        (CURRENT, "etcd-ca", "master", "etcd kube-apiserver"),
        (CURRENT, "front-proxy-ca", "master", "kube-apiserver"),
        (CURRENT, "service-account-key", "master", "kube-apiserver kube-controller-manager kubelet.service"),
        (CURRENT, "service-account-key", "minion", "kubelet.service"),
        (CURRENT, "encryption-key", "master", "kube-apiserver"),
        (CLASSIC, "etcd-ca", "master", "etcd-member.service flanneld.service kube-apiserver"),
        (CLASSIC, "ca", "minion", "kube-proxy kubelet.service"),
    ] {
        let folder = Folder::with_cluster(cluster);
        for step in ["0", "1", "2"] {
            folder.write(step, folder.run(&format!("render cluster.yaml --node {node}")).succeeds().stdout);
            folder.run(&format!("secrets rotate secrets.yaml {what}")).succeeds();
        }
        for pair in ["0 1", "1 2", "2 1"] {
            let report = folder.run(&format!("diff {pair} --report json")).omits("reprovision").json();
            let takes = report["changes"].as_array().unwrap().iter().flat_map(|it| it["takes"].as_array().unwrap());
            let names: BTreeSet<&str> = takes.filter_map(|it| it["name"].as_str()).collect();
            let names: Vec<&str> = names.into_iter().filter(|name| !name.starts_with("kubekiln-")).collect();
            assert_eq!(names.join(" "), restarted, "{what} on a {node}, {pair}");
        }
        if (what, node) != ("service-account-key", "minion") {
            folder.run("diff 0 2").exits(1).prints("reprovision");
        }
    }
}

#[test]
fn a_rotation_that_cannot_work_is_named() {
    let folder = Folder::with_cluster(CLASSIC);
    folder.run("secrets rotate secrets.yaml encryption-key").succeeds();
    folder.run("render cluster.yaml --out out").succeeds().says("does not encrypt Secrets");
    folder.write("magnum.yaml", "kube_version: v1.34.3\nformat: heat\ncertificates: magnum\n");
    folder.run("render magnum.yaml --secrets secrets.yaml --out stack").refuses("no key can be rotated");
}

#[test]
fn a_stack_takes_new_values_only_for_the_keys_that_have_been_rotated() {
    let folder = Folder::with_cluster("kube_version: v1.34.3\nformat: heat\n");
    let immutable = || {
        folder.run("render cluster.yaml --out stack").succeeds();
        let parameters = &folder.files("stack").yaml("kubecluster.yaml")["parameters"];
        ["minion_ca_pem", "master_ca_key_pem", "master_encryption_key"]
            .map(|name| parameters[name]["immutable"] == true)
    };
    assert_eq!(immutable(), [true; 3]);
    for _ in 0..3 {
        folder.run("secrets rotate secrets.yaml ca service-account-key").succeeds();
        assert_eq!(immutable(), [false, false, true]);
    }
}
