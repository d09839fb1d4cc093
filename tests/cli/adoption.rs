//! `secrets init` with kubeadm's folder. tests/real/test_adoption.py has one that kubeadm made.

use std::fs;

use serde_yaml::Value;

use crate::common::{CURRENT, Folder};

const INIT: &str = "secrets init adopted.yaml --kubeadm-pki pki";
const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

fn bundle(folder: &Folder, name: &str) -> Value {
    serde_yaml::from_str(&folder.read(name)).unwrap()
}

/// `pki` has the keys of `secrets.yaml`, less the files that are `missing`.
fn with_pki(missing: &[&str]) -> Folder {
    let folder = Folder::with_cluster(CURRENT);
    let keys = bundle(&folder, "secrets.yaml");
    for (entry, stem) in [("ca", "ca"), ("etcd_ca", "etcd/ca"), ("front_proxy_ca", "front-proxy-ca")] {
        folder.write(&format!("pki/{stem}.crt"), keys[entry]["certificate"].as_str().unwrap());
        folder.write(&format!("pki/{stem}.key"), keys[entry]["key"].as_str().unwrap());
    }
    folder.write("pki/sa.key", keys["service_account_key"].as_str().unwrap());
    missing.iter().for_each(|name| fs::remove_file(folder.path(&format!("pki/{name}"))).unwrap());
    folder
}

fn encryption_config(resources: &str, providers: &str) -> String {
    format!("kind: EncryptionConfiguration\nresources:\n- resources: [{resources}]\n  providers: [{providers}]\n")
}

#[test]
fn a_whole_folder_is_adopted() {
    let folder = with_pki(&[]);
    folder.run(INIT).succeeds_without_warning();
    for entry in ["ca", "etcd_ca", "front_proxy_ca", "service_account_key"] {
        assert!(bundle(&folder, "adopted.yaml")[entry] == bundle(&folder, "secrets.yaml")[entry], "{entry}");
    }
    folder.run("render cluster.yaml --secrets adopted.yaml --out out").succeeds();
}

#[test]
fn a_folder_that_lacks_a_key_is_refused_unless_an_option_gives_it() {
    for (missing, reason) in [
        (&["ca.key"][..], "external CA"),
        (&["etcd/ca.key"], "--etcd-ca-key"),
        (&["ca.crt", "ca.key"], "has no ca.crt"),
        (&["front-proxy-ca.crt"], "front-proxy-ca.crt"),
        (&["sa.key"], "--service-account-key"),
    ] {
        let folder = with_pki(missing);
        folder.run(INIT).refuses(reason);
        assert!(!folder.exists("adopted.yaml"));
    }
    with_pki(&[]).run("secrets init adopted.yaml --kubeadm-pki pki/ca.crt").refuses("is not a folder");
    with_pki(&["etcd/ca.crt", "etcd/ca.key"]).run(INIT).succeeds().says("`etcd_ca` is a new CA");

    let folder = with_pki(&[]);
    for name in ["ca.key", "sa.key"] {
        fs::rename(folder.path(&format!("pki/{name}")), folder.path(name)).unwrap();
    }
    folder.run(&format!("{INIT} --ca-cert pki/ca.crt --ca-key ca.key --service-account-key sa.key")).succeeds();
}

#[test]
fn an_encryption_config_is_adopted_only_if_the_masters_could_read_what_it_wrote() {
    let provider = |kind: &str, name: &str| format!("{{{kind}: {{keys: [{{name: {name}, secret: {KEY}}}]}}}}");
    let ours = provider("secretbox", "key1");
    let folder = with_pki(&[]);
    let adopt = |config: String| {
        folder.write("pki/enc.yaml", config).run("secrets init - --kubeadm-pki pki --encryption-config pki/enc.yaml")
    };
    adopt(encryption_config("secrets", &format!("{ours}, {{identity: {{}}}}"))).succeeds_without_warning().prints(KEY);
    folder.run(INIT).succeeds().says("pki/enc.yaml is not adopted");
    let aes = provider("aescbc", "key1");
    adopt(encryption_config("secrets", &format!("{ours}, {aes}"))).succeeds().says("only the first key");
    for (config, reason) in [
        (encryption_config("secrets", &aes), "secretbox"),
        (encryption_config("secrets", &provider("secretbox", "other")), "named key1"),
        (encryption_config("secrets, configmaps", &ours), "`secrets` alone"),
        (format!("[{KEY}"), "is not an EncryptionConfiguration"),
        (format!("resources:\n\t- {KEY}\n"), "not one valid YAML document, at line 2"),
    ] {
        adopt(config).refuses(reason).omits(KEY);
    }
}
