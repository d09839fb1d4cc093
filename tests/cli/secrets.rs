//! The secrets bundle: it is made once, kept, and never quoted.

use serde_yaml::Value;

use crate::common::{CURRENT, Folder};

fn bundle(folder: &Folder) -> Value {
    serde_yaml::from_str(&folder.read("secrets.yaml")).unwrap()
}

fn edit(folder: &Folder, change: impl FnOnce(&mut Value)) {
    let mut entries = bundle(folder);
    change(&mut entries);
    folder.write("secrets.yaml", serde_yaml::to_string(&entries).unwrap());
}

/// The entries that `secrets update` adds or changes.
fn updated(folder: &Folder, options: &str) -> Vec<String> {
    let before = bundle(folder);
    folder.run(&format!("secrets update secrets.yaml {options}")).succeeds();
    let after = bundle(folder);
    assert!(before.as_mapping().unwrap().keys().all(|name| after.get(name).is_some()), "an entry is lost");
    let changed = after.as_mapping().unwrap().iter().filter(|(name, value)| before.get(name) != Some(value));
    changed.map(|(name, _)| name.as_str().unwrap().to_owned()).collect()
}

#[test]
fn init_makes_a_private_bundle_and_never_overwrites() {
    let folder = Folder::with_cluster(CURRENT);
    let before = folder.files("");
    assert_eq!(before.file("secrets.yaml").mode, 0o600);
    folder.run("secrets init secrets.yaml").refuses("exists already");
    folder.files("").assert_same_as(&before);

    folder.shell("ln -s elsewhere link").succeeds();
    folder.run("secrets init link").refuses("exists already");
    assert!(!folder.exists("elsewhere"));
}

#[test]
fn two_bundles_share_no_secret() {
    let [first, second] = [(); 2].map(|()| bundle(&Folder::with_cluster(CURRENT)));
    let shared = first.as_mapping().unwrap().iter().filter(|(name, value)| second.get(name) == Some(value));
    assert_eq!(shared.map(|(name, _)| name.as_str().unwrap()).collect::<Vec<_>>(), ["format"]);
}

#[test]
fn a_misspelt_path_is_an_error_and_makes_no_secrets() {
    let folder = Folder::with_cluster(CURRENT);
    let before = folder.files("");
    for line in [
        "render cluster.yaml --out out --secrets secret.yaml",
        "netboot cluster.yaml --out out --base-url http://boot.example --secrets secret.yaml",
        "secrets kubeconfig cluster.yaml --secrets secret.yaml",
        "secrets update secret.yaml",
        "secrets status secret.yaml",
    ] {
        folder.run(line).refuses("secret.yaml");
    }
    folder.files("").assert_same_as(&before);
}

#[test]
fn update_changes_only_what_is_asked_for() {
    let folder = Folder::with_cluster(CURRENT);
    edit(&folder, |entries| entries["newer"] = serde_yaml::from_str("{list: [1, '2', \"a\\nb\"]}").unwrap());
    assert!(updated(&folder, "").is_empty());
    assert_eq!(updated(&folder, "--leaves"), ["minion", "minion_etcd"]);

    let id = |folder| bundle(folder)["bootstrap_token"].as_str().unwrap()[..7].to_owned();
    let before = id(&folder);
    assert_eq!(updated(&folder, "--token"), ["bootstrap_token"]);
    assert_eq!(id(&folder), before, "the old token must be replaced in the cluster, not joined");
    assert_eq!(folder.files("").file("secrets.yaml").mode, 0o600);
}

#[test]
fn update_adds_what_is_missing_and_render_does_not() {
    let folder = Folder::with_cluster(CURRENT);
    edit(&folder, |entries| {
        entries.as_mapping_mut().unwrap().retain(|name, _| name != "netboot_secret" && name != "minion");
    });
    folder.run("render cluster.yaml --out out").refuses("lacks netboot_secret, minion").says("secrets update");
    assert_eq!(updated(&folder, ""), ["netboot_secret", "minion"]);
    folder.run("render cluster.yaml --out out").succeeds();
}

#[test]
fn update_does_not_replace_a_ca_that_has_signed() {
    let folder = Folder::with_cluster(CURRENT);
    edit(&folder, |entries| drop(entries.as_mapping_mut().unwrap().remove("ca")));
    let before = folder.read("secrets.yaml");
    folder.run("secrets update secrets.yaml").refuses("restore");
    assert_eq!(folder.read("secrets.yaml"), before);
}

#[test]
fn update_works_on_a_pipe_and_behind_a_link() {
    let folder = Folder::with_cluster(CURRENT);
    let before = bundle(&folder);
    let piped = folder.shell("kubekiln secrets update - --token < secrets.yaml").succeeds();
    let piped: Value = serde_yaml::from_str(&piped.stdout).unwrap();
    assert!(piped["ca"] == before["ca"] && piped["bootstrap_token"] != before["bootstrap_token"]);

    folder.shell("ln -s secrets.yaml link && kubekiln secrets update link --token && test -L link").succeeds();
    assert_ne!(bundle(&folder)["bootstrap_token"], before["bootstrap_token"]);
}

#[test]
fn status_exits_with_1_once_a_certificate_ends_soon() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("secrets status secrets.yaml").succeeds().prints("front_proxy_ca").omits("expiring");
    let report = folder.run("secrets status secrets.yaml --warn-days 2000 --report json").exits(1).json();
    let states: Vec<_> = report["certificates"].as_array().unwrap().iter().map(|entry| &entry["state"]).collect();
    assert_eq!(states, ["valid", "valid", "valid", "expiring", "expiring"]);
    folder.run("secrets status secrets.yaml --warn-days 2000").exits(1).prints("secrets update --leaves");
}

#[test]
fn an_expired_ca_is_reported_and_cannot_be_adopted() {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(2020, 1, 2);
    let certificate = params.self_signed(&key).unwrap().pem();
    let folder = Folder::with_cluster(CURRENT);
    folder.write("ca.crt", &certificate).write("ca.key", key.serialize_pem());
    folder.run("secrets init new.yaml --ca-cert ca.crt --ca-key ca.key").refuses("ca.crt has expired");

    edit(&folder, |entries| {
        entries["front_proxy_ca"]["certificate"] = certificate.into();
        entries["front_proxy_ca"]["key"] = key.serialize_pem().into();
    });
    folder.run("secrets status secrets.yaml").exits(1).prints("2020-01-02").prints("expired");
}

#[test]
fn a_damaged_bundle_is_refused_unquoted_and_left_alone() {
    let folder = Folder::with_cluster(CURRENT);
    let text = folder.read("secrets.yaml");
    let entries = bundle(&folder);
    let token = entries["bootstrap_token"].as_str().unwrap();
    let key_line = |name: &str| entries[name]["key"].as_str().unwrap().lines().nth(1).unwrap();
    let with_token = |line: String| text.replace(&format!("\"{token}\""), &line);
    for (damaged, message) in [
        (text.replace(key_line("ca"), key_line("etcd_ca")), "in `ca`"),
        (text.replace(key_line("ca"), &key_line("ca")[..30]), "in `ca`"),
        (with_token(token.to_uppercase()), "`bootstrap_token` is not"),
        (with_token(format!("[{token}]")), "wrong form"),
        (with_token(format!("\"{token}")), "secrets.yaml:"),
        (with_token(format!("*{token}")), "secrets.yaml:"),
        (with_token(format!("!{token} a")), "secrets.yaml"),
        (format!("{text}bootstrap_token: {token}\n"), "given twice"),
        (format!("{text}sops: {{version: 3}}\n"), "encrypted with SOPS"),
        (text.replace("format: 1", "format: 2"), "has format 2, and this kubekiln reads format 1"),
        (text.replace("format: 1", ""), "is not a secrets bundle"),
        (String::new(), "is not a secrets bundle"),
    ] {
        folder.write("secrets.yaml", &damaged);
        for line in ["render cluster.yaml --out out", "secrets status secrets.yaml", "secrets update secrets.yaml"] {
            let run = folder.run(line).refuses(message).omits(&key_line("ca")[..30]);
            run.omits(&token[7..]).omits(&token[7..].to_uppercase());
        }
        assert!(folder.read("secrets.yaml") == damaged && !folder.exists("out"));
    }
}

#[test]
fn a_bundle_that_a_windows_editor_saved_renders_the_same() {
    let folder = Folder::with_cluster(CURRENT);
    let expected = folder.tree("cluster.yaml");
    let text = format!("\u{feff}{}", folder.read("secrets.yaml").replace('\n', "\r\n"));
    let little_endian: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big_endian = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.into_bytes(), little_endian, big_endian] {
        folder.write("secrets.yaml", bytes).tree("cluster.yaml").assert_same_as(&expected);
    }
}
