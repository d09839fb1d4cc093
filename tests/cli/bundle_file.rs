//! A bundle that was cut short shows it, and an update keeps what the user put in the file.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_yaml::{Mapping, Value};

use crate::common::{CURRENT, Folder, checkout};

const READERS: [&str; 6] = [
    "render cluster.yaml --out out",
    "netboot cluster.yaml --out out --base-url http://boot.example",
    "secrets kubeconfig cluster.yaml",
    "secrets status secrets.yaml",
    "secrets update secrets.yaml",
    "secrets update - --token --leaves < secrets.yaml",
];

fn entries(text: &str) -> Mapping {
    serde_yaml::from_str(text).unwrap()
}

fn released_bundle() -> String {
    std::fs::read_to_string(checkout("tests/frozen/0.1.0/params/secrets.yaml")).unwrap()
}

fn sorted(text: &str) -> String {
    let by_name: std::collections::BTreeMap<String, Value> = serde_yaml::from_str(text).unwrap();
    serde_yaml::to_string(&by_name).unwrap()
}

/// Cuts between entries and inside them. The unit tests try many more.
#[test]
fn every_command_refuses_a_cut_bundle_and_says_to_restore_it() {
    let folder = Folder::with_cluster(CURRENT);
    let text = folder.read("secrets.yaml");
    let starts =
        ["ca:", "service_account_key:", "encryption_key:", "minion:"].map(|key| text.find(&format!("\n{key}")));
    for end in starts.into_iter().flatten().flat_map(|at| [at + 1, at + 40]).chain([0, 90, text.len() - 4]) {
        folder.write("secrets.yaml", &text[..end]);
        for command in READERS {
            let run = folder.shell(&format!("kubekiln {command}")).refuses("restore it from a backup");
            assert!(run.omits("adds what is missing").stdout.is_empty());
        }
        assert!(folder.read("secrets.yaml") == text[..end] && !folder.exists("out"));
    }
}

#[test]
fn a_whole_bundle_may_be_sorted_reversed_or_turned_into_json() {
    let folder = Folder::with_cluster(CURRENT);
    let text = folder.read("secrets.yaml");
    let expected = folder.tree("cluster.yaml");
    let reversed: Mapping = entries(&text).into_iter().collect::<Vec<_>>().into_iter().rev().collect();
    let json = serde_json::to_string_pretty(&entries(&text)).unwrap();
    for form in [sorted(&text), serde_yaml::to_string(&reversed).unwrap(), json, text.trim_end().to_owned()] {
        folder.write("secrets.yaml", &form).tree("cluster.yaml").assert_same_as(&expected);
        folder.run("secrets update secrets.yaml --leaves --token --cluster kubernetes").succeeds_without_warning();
        folder.run("secrets status secrets.yaml").succeeds();
        assert_eq!(entries(&folder.read("secrets.yaml"))["ca"], entries(&text)["ca"]);
    }
}

#[test]
fn an_older_bundle_that_lacks_a_key_gets_a_warning_wherever_a_new_one_is_offered() {
    let folder = Folder::with_cluster(CURRENT);
    let text = released_bundle();
    let cut = &text[..text.find("encryption_key:").unwrap()];
    let warning = "a running cluster needs the lost keys";
    folder.write("secrets.yaml", cut).run("render cluster.yaml --out out").refuses(warning).says("secrets update");
    folder.shell("kubekiln secrets update - < secrets.yaml").succeeds().says(warning).prints("encryption_key: ");
    folder.run("secrets update secrets.yaml").succeeds().says(warning);

    // The update has marked it.
    let text = folder.read("secrets.yaml");
    folder.run("render cluster.yaml --out out").succeeds();
    folder.write("secrets.yaml", &text[..text.find("encryption_key:").unwrap()]);
    folder.run("secrets update secrets.yaml").refuses("has been cut short");
}

#[test]
fn an_update_changes_no_other_line() {
    for line_end in ["\n", "\r\n"] {
        let folder = Folder::with_cluster(CURRENT);
        let text = folder.read("secrets.yaml");
        let token = entries(&text)["bootstrap_token"].as_str().unwrap().to_owned();
        let edited = text
            .replace(&format!("\"{token}\""), &format!("'{token}'   # rotated in May"))
            .replace("\nminion:\n", "\n\n# For the old racks.\nminion:  # shared\n  # The public half.\n")
            .replace("\netcd_ca:", "\nnotes: {ticket: 0017, ok: yes}\netcd_ca:");
        let edited = format!("# Ask Ada first.\n{edited}# Last words.\n").replace('\n', line_end);
        folder
            .write("secrets.yaml", &edited)
            .run("secrets update secrets.yaml --token --leaves")
            .succeeds_without_warning();

        let after = folder.read("secrets.yaml");
        let new_token = entries(&after)["bootstrap_token"].as_str().unwrap().to_owned();
        assert!(new_token != token && entries(&after)["minion"] != entries(&text)["minion"]);
        let is_pem = |line: &&str| line.starts_with("    ");
        let layout = |text: &str| text.split_inclusive('\n').filter(|line| !is_pem(line)).collect::<String>();
        assert_eq!(layout(&after), layout(&edited).replace(&token, &new_token));
    }
}

#[test]
fn an_entry_that_was_emptied_on_purpose_is_made_again_in_its_place() {
    let folder = Folder::with_cluster(CURRENT);
    let text = folder.read("secrets.yaml");
    let secret = format!("\"{}\"", entries(&text)["netboot_secret"].as_str().unwrap());
    folder.write("secrets.yaml", text.replace(&secret, "# leaked")).run("secrets update secrets.yaml").succeeds();
    let after = folder.read("secrets.yaml");
    assert!(after.contains("# leaked\n") && !after.contains(&secret));
    assert!(entries(&after).keys().eq(entries(&text).keys()));
    folder.run("render cluster.yaml --out out").succeeds();
}

#[test]
fn an_update_keeps_the_owner_and_what_the_group_may_do() {
    let folder = Folder::with_cluster(CURRENT);
    let path = folder.path("secrets.yaml");
    // Only root can give a file away. For others, this tests the mode.
    let _ = std::os::unix::fs::chown(&path, Some(1234), Some(5678));
    let owner = || path.metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let before = owner();
    for (mode, expected) in [(0o640, 0o640), (0o644, 0o600)] {
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(mode)).unwrap();
        folder.run("secrets update secrets.yaml --token").succeeds();
        assert_eq!((owner(), folder.files("").file("secrets.yaml").mode), (before, expected));
    }
}
