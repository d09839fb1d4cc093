//! CAs of several certificates, and the certificate in a kubeconfig.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_yaml::Value;

use crate::common::{CLASSIC, CURRENT, Folder};

const MANAGER: &str = "master/etc/kubernetes/manifests/kube-controller-manager.yaml";

fn bundle(folder: &Folder) -> Value {
    serde_yaml::from_str(&folder.read("secrets.yaml")).unwrap()
}

/// Puts `extra` before the certificate of a CA, and returns that certificate.
fn prepend(folder: &Folder, name: &str, extra: &str) -> String {
    let mut entries = bundle(folder);
    let own = entries[name]["certificate"].as_str().unwrap().to_owned();
    entries[name]["certificate"] = format!("{extra}{own}").into();
    folder.write("secrets.yaml", serde_yaml::to_string(&entries).unwrap());
    own
}

fn foreign(entry: &str, part: &str) -> String {
    bundle(&Folder::with_cluster(CURRENT))[entry][part].as_str().unwrap().to_owned()
}

#[test]
fn trust_stores_get_every_certificate_and_the_signer_gets_one() {
    let folder = Folder::with_cluster(CURRENT);
    let single = folder.tree("cluster.yaml");
    let other = foreign("ca", "certificate");
    let own = ["ca", "etcd_ca", "front_proxy_ca"].map(|name| prepend(&folder, name, &other));
    let tree = folder.tree("cluster.yaml");
    assert_eq!(tree.paths(), single.paths());
    for (file, own) in ["ca", "etcd-ca", "front-proxy-ca"].iter().zip(&own) {
        assert_eq!(tree.text(&format!("master/etc/kubekiln/pki/{file}.pem")), format!("{own}{other}"));
    }
    tree.assert_has("minion/etc/kubekiln/pki/ca.pem", &other);
    let flag = "--cluster-signing-cert-file=/etc/kubekiln/pki/ca-key.pem";
    let signer = tree.assert_has(MANAGER, flag).text("master/etc/kubekiln/pki/ca-key.pem");
    assert!(signer.contains(&own[0]) && !signer.contains(&other));
    single.assert_has(MANAGER, "--cluster-signing-cert-file=/etc/kubernetes/ssl/ca.pem");
    folder.run("secrets status secrets.yaml").succeeds().prints("etcd_ca.trusted.1");

    folder.write("stack.yaml", "kube_version: v1.34.3\nformat: heat\n").run("render stack.yaml --out stack").succeeds();
    let fragments = folder.files("stack/fragments/master");
    let shows_flag = |name: &&str| folder.run(&format!("show stack/fragments/master/{name}")).stdout.contains(flag);
    assert!(fragments.paths().iter().any(shows_flag));
}

#[test]
fn only_whole_ca_certificates_may_be_trusted() {
    let other = foreign("ca", "certificate");
    for (extra, reason) in [
        (foreign("minion", "certificate"), "is not a CA's"),
        (foreign("ca", "key"), "in `ca`"),
        (other[..200].to_owned() + "\n", "in `ca`"),
    ] {
        let folder = Folder::with_cluster(CURRENT);
        prepend(&folder, "ca", &extra);
        folder.run("render cluster.yaml --out out").refuses(reason);
    }
    let folder = Folder::with_cluster(CURRENT);
    let mut entries = bundle(&folder);
    let both = ["certificate", "key"].map(|part| entries["ca"][part].as_str().unwrap()).concat();
    entries["ca"]["certificate"] = both.into();
    folder.write("secrets.yaml", serde_yaml::to_string(&entries).unwrap());
    folder.run("render cluster.yaml --out out").refuses("minions would get it");
}

#[test]
fn a_named_user_is_an_administrator_only_when_that_is_asked_for() {
    let folder = Folder::with_cluster(CURRENT);
    for (options, subject) in [
        ("", "O=system:masters, CN=admin"),
        ("--user alice", "CN=alice"),
        ("--user admin", "CN=admin"),
        ("--group dev", "O=dev, CN=admin"),
        ("--user alice --group system:masters", "O=system:masters, CN=alice"),
    ] {
        let run = folder.run(&format!("secrets kubeconfig cluster.yaml {options}")).succeeds();
        let kubeconfig: Value = serde_yaml::from_str(&run.stdout).unwrap();
        let encoded = kubeconfig["users"][0]["user"]["client-certificate-data"].as_str().unwrap();
        let block = pem::parse(STANDARD.decode(encoded).unwrap()).unwrap();
        let (_, certificate) = x509_parser::parse_x509_certificate(block.contents()).unwrap();
        assert_eq!(certificate.subject().to_string(), subject);
        assert_eq!(run.stderr.contains("kubectl create rolebinding"), !subject.contains("O="), "{run}");
    }
    let run = folder.run("secrets kubeconfig cluster.yaml --user alice");
    run.says("the user alice in no group").says("--user 'alice'").omits("anything");
}

#[test]
fn a_kubeconfig_says_whom_it_is_for_what_it_may_do_and_until_when() {
    let folder = Folder::with_cluster(CURRENT);
    let run = folder.run("secrets kubeconfig cluster.yaml --user alice --group system:masters").succeeds();
    run.says("the user alice in the group system:masters").says("may do anything").says("cannot be revoked");

    let run =
        folder.run("secrets kubeconfig cluster.yaml --group a --group b,c --group d --group a --days 9999").succeeds();
    let kubeconfig: Value = serde_yaml::from_str(&run.stdout).unwrap();
    let encoded = kubeconfig["users"][0]["user"]["client-certificate-data"].as_str().unwrap();
    let block = pem::parse(STANDARD.decode(encoded).unwrap()).unwrap();
    let (_, certificate) = x509_parser::parse_x509_certificate(block.contents()).unwrap();
    let groups: Vec<_> = certificate.subject().iter_organization().map(|group| group.as_str().unwrap()).collect();
    assert_eq!(groups, ["a", "b,c", "d"]);
    let end = certificate.validity().not_after.to_datetime().date();
    run.says(&format!("valid until {end}")).says("what RBAC grants").omits("anything");

    folder.write("old.yaml", CLASSIC.replace("v1.18.8", "v1.7.16"));
    folder.run("secrets kubeconfig old.yaml --group a").succeeds().says("without RBAC");
}
