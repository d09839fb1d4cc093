use std::io::Read;
use std::rc::Rc;

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::{base64, read};
use crate::checks::node::Linter;
use crate::format::Writer;
use crate::node::{File, NodeConfig, System, UNIT_DIRECTORY, UnitState, User};
use crate::params::Payload;
use crate::testing::{mutated, seeded, text, text_of};
use crate::text::escape;

const USER_DATA: &[&str] = &[
    "#cloud-config\nhostname: a\nusers: [{name: a, groups: [b]}]\nwrite_files:\n- {path: /etc/a, permissions: '0644', encoding: b64, content: YQ==}\n\
     coreos:\n  units:\n  - name: a.service\n    enable: true\n    drop_ins: [{name: a.conf, content: é}]\n",
    r#"{"ignition":{"version":"3.3.0"},"storage":{"files":[{"path":"/etc/a","mode":420,"contents":{"source":"data:,%41"}}]},"systemd":{"units":[{"name":"a.service","contents":"é"}]}}"#,
    "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/cloud-config\n\n#cloud-config\nhostname: a\n--b\n\n#!/bin/sh\n--b--\n",
    "#cloud-config\npackages: [a]\nruncmd: [[a, b]]\nusers: [default, {name: a, sudo: b}]\nwrite_files:\n- {path: a, permissions: 644, append: true}\n",
    "#cloud-config-archive\n- type: text/cloud-boothook\n  content: a\n- |\n  #cloud-config\n  hostname: a\n",
    "#include\nhttps://a.example/b\n",
    r#"{"ignition":{"version":"3.3.0"},"storage":{"disks":[{"device":"/dev/a","partitions":[{"label":"a","number":1}]}],"filesystems":[{"device":"/dev/a1","format":"ext4","path":"/a"}],"files":[{"path":"/a","contents":{"source":"https://a.example/é","verification":{"hash":"sha512-ab"}}}]}}"#,
];

#[rustfmt::skip]
const UNIT_PIECES: &[&str] = &[
    "[Service]\n", "[Install]\n", "ExecStart=", "Environment=", "/bin/kubelet ", "--v=", "v1.16.0 ", "\"", "\\\n", "\n", "%", "a",
];

fn content() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        text().prop_map(String::into_bytes),
        text_of(&["a", " ", "\t", "\n", "#", "é"]).prop_map(String::into_bytes),
        text().prop_map(|text| format!("[Unit]\n{}", text.repeat(60)).into_bytes()),
        vec(any::<u8>(), 0..20),
    ]
}

fn config() -> impl Strategy<Value = NodeConfig> {
    let line = || text().prop_map(|text| format!("a{}", text.replace(char::is_control, "")));
    let path = prop_oneof![
        line().prop_map(|name| format!("/etc/{name}")),
        "[ab]\\.service(\\.d/[ab]\\.conf)?".prop_map(|name| format!("{UNIT_DIRECTORY}{name}")),
    ];
    let owner = option::weighted(0.2, select(&["core:core", "500:root", "root:no"][..]).prop_map(str::to_owned));
    let files = btree_map(path, (content(), prop_oneof![Just(0o644), 0..=0o777u32], owner), 1..5);
    let state = select(&[UnitState::Enabled, UnitState::Disabled, UnitState::Masked][..]);
    let user = (vec(line(), 0..3), vec("no|sudo", 0..2), option::of(line()), option::of(line())).prop_map(
        |(ssh_authorized_keys, groups, shell, password_hash)| User {
            ssh_authorized_keys,
            groups,
            shell,
            password_hash,
        },
    );
    (files, btree_map("[abc]\\.service", state, 0..3), btree_map("core|on", user, 0..3)).prop_map(
        |(files, units, users)| {
            let file = |(path, (content, mode, owner)): (String, (Vec<u8>, _, _))| {
                Rc::new(File { owner, ..File::new(path, content, mode) })
            };
            NodeConfig::new(
                files.into_iter().map(file).collect(),
                Rc::new(System { units, users, ..System::default() }),
            )
        },
    )
}

fn lint_unit(text: &str) -> Vec<String> {
    let config = NodeConfig::new(
        vec![Rc::new(File::new(format!("{UNIT_DIRECTORY}kubelet.service"), text, 0o600))],
        Rc::default(),
    );
    Linter::new(None, Payload::Ignition).check(&config).into_iter().map(|finding| finding.message).collect()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn what_was_written_reads_back_the_same(config in config()) {
        for (format, compress) in [(Payload::CloudConfig, false), (Payload::CloudConfig, true), (Payload::Ignition, true)] {
            let document = Writer::new(format, compress).document(&config);
            prop_assert_eq!(&read("a", document.as_bytes()).unwrap().config, &config, "{}", document);
        }
    }

    #[test]
    fn another_yaml_reader_gets_every_file_out_of_a_cloud_config(config in config(), compress: bool) {
        let document = Writer::new(Payload::CloudConfig, compress).document(&config);
        prop_assert!(!document.contains("$public_ipv4"));
        let document: serde_json::Value = serde_yaml::from_str(&document).unwrap();
        for (index, file) in config.files.iter().enumerate() {
            let entry = &document["write_files"][index];
            let text = entry["content"].as_str().unwrap();
let mut content = Vec::new();
            match entry["encoding"].as_str() {
                None => content = text.into(),
                Some("base64") => content = base64(text).unwrap(),
                Some(_) => drop(flate2::read::GzDecoder::new(&base64(text).unwrap()[..]).read_to_end(&mut content)),
            }
            prop_assert_eq!((entry["path"].as_str(), &content), (Some(file.path.as_str()), &file.content));
            prop_assert_eq!(&entry["permissions"], &format!("{:04o}", file.mode));
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn damaged_user_data_is_read_or_refused(text in mutated(USER_DATA)) {
        let findings = match read("a", text.as_bytes()) {
            Ok(data) => {
                prop_assert!(data.config.files.is_sorted_by_key(|file| &file.path) && !data.kind.is_empty());
                [Linter::new(None, data.format).check(&data.config), data.findings].concat()
            }
            Err(error) => vec![*error],
        };
        prop_assert!(findings.iter().all(|finding| !finding.styled().is_empty()));
    }

    #[test]
    fn a_finding_in_any_unit_names_a_line_that_it_has(text in text_of(UNIT_PIECES)) {
        for message in lint_unit(&text) {
            let line = message.split_once(", line ").and_then(|(_, rest)| rest.split(':').next()?.parse().ok());
            prop_assert!(line.is_none_or(|line| (1..=text.lines().count()).contains(&line)), "{}", message);
        }
    }

    #[test]
    fn escaped_text_raises_no_finding_in_a_unit(text in text()) {
        let argument = escape::systemd_arg(&text);
let variable = escape::systemd_env(&format!("A={text}"));
        let found = lint_unit(&format!("[Service]\nExecStart=/bin/echo {argument}\nEnvironment={variable}\n"));
        prop_assert!(found.is_empty(), "{:?}", found);
    }
}
