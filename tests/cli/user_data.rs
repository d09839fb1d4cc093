//! `show`, `diff` and `lint` on user data, kubekiln's and other people's.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::common::{CURRENT, Folder};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn with_file(path: &str, content: &str) -> String {
    format!("#cloud-config\nwrite_files:\n- path: {path}\n  content: {content:?}\n")
}

#[test]
fn every_way_to_carry_a_file_compares_equal() {
    let plain = with_file("/etc/a", "one\n");
    let entry = |encoding: &str, bytes: &[u8]| {
        with_file("/etc/a", &STANDARD.encode(bytes)) + &format!("  encoding: {encoding}\n")
    };
    let ignition = |version: &str, file: &str| {
        format!(r#"{{"ignition": {{"version": "{version}"}}, "storage": {{"files": [{{"path": "/etc/a", {file}}}]}}}}"#)
    };
    let packed = format!(
        r#""contents": {{"compression": "gzip", "source": "data:;base64,{}"}}"#,
        STANDARD.encode(gzip("one\n"))
    );
    let child = STANDARD.encode(ignition("3.3.0", &packed));
    let multipart = format!(
        "Content-Type: multipart/mixed; boundary=\"B\"\nMIME-Version: 1.0\n\n--B\nContent-Type: text/cloud-config\nContent-Transfer-Encoding: base64\n\n{}\n--B--\n",
        STANDARD.encode(&plain)
    );
    let folder = Folder::empty();
    folder.write("plain", &plain);
    for other in [
        entry("b64", b"one\n").into_bytes(),
        entry("gzip+base64", &gzip("one\n")).into_bytes(),
        entry("gzip", &gzip("one\n")).replace("content: ", "content: !!binary ").into_bytes(),
        gzip(&plain),
        STANDARD.encode(gzip(&plain)).into_bytes(),
        multipart.into_bytes(),
        ignition("2.2.0", r#""filesystem": "root", "mode": 420, "contents": {"source": "data:,one%0A"}"#).into_bytes(),
        ignition("3.4.0", &packed).into_bytes(),
        format!(
            r#"{{"ignition": {{"version": "3.3.0", "config": {{"merge": [{{"source": "data:;base64,{child}"}}]}}}}}}"#
        )
        .into_bytes(),
    ] {
        folder.write("other", other).run("diff plain other").succeeds();
    }
    folder.write("other", entry("b64", b"two\n")).run("diff plain other").exits(1).prints("-one\n+two\n");
}

#[test]
fn a_nodes_cloud_config_equals_its_ignition_and_passes_lint() {
    let folder = Folder::with_examples();
    for format in ["ignition", "cloud-config"] {
        let render = format!("render params/flatcar.yaml --format {format}");
        // To fit, a master's files are compressed together.
        folder.run(&format!("{render} --set max_user_data_bytes=40000 --out {format}")).succeeds();
        folder.run(&format!("{render} --out plain-{format}")).succeeds();
    }
    let manifest = r#""path":"/etc/kubernetes/manifests/etcd.yaml""#;
    assert_eq!(
        ["plain-ignition", "ignition"].map(|it| folder.read(&format!("{it}/master-0.ign")).contains(manifest)),
        [true, false]
    );
    for other in ["ignition/master-0.ign", "plain-ignition/master-0.ign", "plain-cloud-config/master-0.yaml"] {
        folder.run(&format!("diff cloud-config/master-0.yaml {other}")).succeeds();
    }
    folder
        .run("diff cloud-config/master-0.yaml ignition/master-1.ign")
        .exits(1)
        .prints("+master-1")
        .prints("reprovision");
    folder.run("render params/magnum.yaml --out magnum").succeeds();
    folder
        .run("lint plain-cloud-config/master-0.yaml ignition/minion-0.ign magnum/master.yaml")
        .succeeds()
        .says("0 findings in 3 files");
}

#[test]
fn concatenated_fragments_keep_every_file() {
    let folder = Folder::empty();
    folder.write("joined", with_file("/etc/a", "1") + &with_file("/etc/b", "2") + &with_file("/etc/a", "3"));
    let shown = folder.run("show joined").succeeds().stdout;
    assert_eq!(shown.matches("==> /etc/").count(), 3);
    folder.run("lint joined").exits(1).prints("error[repeated-key]").prints("error[path-clash]");
}

#[test]
fn what_is_not_modelled_is_shown_and_compared() {
    let folder = Folder::empty();
    let disks = |size| {
        format!(
            r#"{{"ignition": {{"version": "3.3.0"}}, "storage": {{"disks": [{{"device": "/dev/sdb", "partitions": [{{"sizeMiB": {size}}}]}}], "files": [{{"path": "/opt/x", "contents": {{"source": "https://files.example/x"}}}}]}}}}"#
        )
    };
    folder
        .write("a", disks(10))
        .write("b", disks(20))
        .write("c", "#cloud-config\nruncmd: [reboot]\ncoreos: {update: {group: beta}}\n");
    folder.run("show a").succeeds().prints("/dev/sdb").prints("https://files.example/x");
    folder.run("diff a b").exits(1).prints("sizeMiB: 20").prints("takes: reprovision");
    folder.run("show c").succeeds().prints("runcmd: [reboot]").prints("group: beta");
    folder.write("d", "#!/bin/sh\necho \x1b[2Jhi\n").run("show d").succeeds().prints("(script 1)").omits("\x1b");
    folder
        .write("f", with_file("/etc/a", "YQ") + "  encoding: b64\n")
        .run("show f")
        .succeeds()
        .says("cannot decode /etc/a");
    folder.run("show no-such-file").refuses("cannot read");
    folder.write("e", "Dear reader,\n").run("show e").refuses("not user data");
}

#[test]
fn secrets_are_masked_and_still_seen_to_change() {
    let config = |canary: &str| {
        let key = format!("-----BEGIN EC PRIVATE KEY-----\n{canary}\n-----END EC PRIVATE KEY-----\n");
        let files = [
            ("/etc/key.pem", key.clone()),
            ("/etc/kubeconfig", format!("client-key-data: {}\ntoken: {canary}\n", STANDARD.encode(key))),
            ("/etc/environment", format!("HTTP_PROXY=http://u:{canary}@proxy\nDB_PASSWORD=\"{canary}\"\n")),
            ("/etc/known_tokens.csv", format!("{canary},admin,1\n")),
            ("/etc/s.yaml", format!("kind: Secret\nmetadata:\n  name: s\ndata:\n  a: {canary}\n")),
            ("/etc/closed", format!("{canary}\n")),
        ];
        let files: String =
            files.iter().map(|(path, content)| format!("- path: {path}\n  content: {content:?}\n")).collect();
        format!(
            "#cloud-config\nusers: [{{name: ops, passwd: {canary}}}]\ncoreos: {{locksmith: {{etcd_password: {canary}}}}}\nwrite_files:\n{files}  permissions: '0600'\n"
        )
    };
    let folder = Folder::empty();
    folder.write("old", config("canary1")).write("new", config("canary2"));

    let shown = folder
        .run("show old")
        .succeeds()
        .omits("canary")
        .omits("LS0tLS1")
        .prints("http://u:<secret ")
        .prints("name: s")
        .stdout;
    assert_ne!(shown, folder.run("show new").stdout, "a textconv diff must see the change");
    for report in ["text", "markdown", "json"] {
        let run = folder.run(&format!("diff old new --report {report}")).exits(1).omits("canary");
        assert_eq!(run.stdout.matches("a secret changed").count(), 6);
        folder.run(&format!("lint old --report {report}")).exits(1).omits("canary");
    }
    assert_eq!(folder.run("show old --show-secrets").stdout.matches("canary1").count(), 9);
    folder
        .write("broken", config("canary1").replace("passwd: canary1", "passwd: \"canary1"))
        .run("show broken")
        .exits(2)
        .omits("canary");
}

#[test]
fn nothing_of_the_bundle_shows() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("render cluster.yaml --out out").succeeds();
    let shown =
        folder.run("show out/master.ign").succeeds().stdout + &folder.run("diff out/master.ign out/minion.ign").stdout;
    let bundle = folder.read("secrets.yaml");
    let values: Vec<&str> =
        bundle.split([' ', '"', '\n', '.']).filter(|word| word.len() >= 16 && !word.contains(['_', '-'])).collect();
    assert!(values.len() > 30);
    for value in values {
        assert!(!shown.contains(value) && !shown.contains(&STANDARD.encode(value)));
    }
}

#[test]
fn each_lint_rule_finds_its_fault_and_passes_the_fixed_file() {
    let unit = |line: &str| with_file("/etc/systemd/system/a.service", &format!("[Service]\n{line}\n"));
    let pod = |flag: &str| {
        let container = format!(
            "{{name: a, image: 'r.example/kube-scheduler:v1.34.3', command: [kube-scheduler, --kubeconfig=/a, {flag}]}}"
        );
        with_file(
            "/etc/kubernetes/manifests/a.yaml",
            &format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{container}]}}}}"),
        )
    };
    let kubelet = |flag: &str| {
        let text = format!(
            "[Service]\nEnvironment=KUBELET_VERSION=v1.9.6_coreos.0\nExecStart=/usr/lib/coreos/kubelet-wrapper \\\n  {flag}\n"
        );
        with_file("/etc/systemd/system/kubelet.service", &text)
    };
    let ignition = |file: &str| {
        format!(
            r#"{{"ignition": {{"version": "3.3.0"}}, "storage": {{"files": [{{"path": "/etc/a", "contents": {{"source": "data:,"}}, {file}}}]}}}}"#
        )
    };
    let good = with_file("/etc/a", "a");
    let password = with_file("/etc/a", "PASSWORD=hunter2");
    let cases = [
        ("header", format!("# banner\n{good}"), good.clone()),
        ("header", format!("\u{feff}{good}"), good.replace('\n', "\r\n")),
        ("header", ignition(r#""mode": 420"#).replace("3.3.0", "3.3"), ignition(r#""mode": 420"#)),
        ("repeated-key", good.clone() + "  path: /etc/b\n", good.clone()),
        ("ignored-key", good.replace("write_files", "write-files"), good.clone()),
        ("ignored-key", good.clone() + "  permission: '0644'\n", good.clone() + "  permissions: '0644'\n"),
        ("ignored-key", ignition(r#""overwite": true"#), ignition(r#""overwrite": true"#)),
        ("decimal-mode", good.clone() + "  permissions: 420\n", good.clone() + "  permissions: 644\n"),
        ("decimal-mode", ignition(r#""mode": 644"#), ignition(r#""mode": 420"#)),
        (
            "encoding",
            with_file("/etc/a", "YQ") + "  encoding: b64\n",
            with_file("/etc/a", "YQ==") + "  encoding: b64\n",
        ),
        ("address-token", with_file("/etc/a", "$public_ipv4"), with_file("/etc/a", "10.0.0.1")),
        (
            "placeholder",
            with_file("/etc/a", "REGION=\"$REGION\"\n"),
            with_file("/etc/a", "#!/bin/sh\nREGION=\"$REGION\"\n"),
        ),
        ("readable-secret", password.clone(), password + "  permissions: '0600'\n"),
        ("script", with_file("/opt/a", "#!/bin/sh\r\n"), with_file("/opt/a", "#!/bin/sh\n")),
        ("unit", unit("ExecStart=/bin/a\n  --lost-continuation"), unit("ExecStart=/bin/a \\\n  --flag")),
        ("unit", unit("ExecStart=/bin/a\nRestat=always"), unit("ExecStart=/bin/a\nRestart=always")),
        ("unit", unit("ExecStart=/bin/a\nExecStart=/bin/b"), unit("Type=oneshot\nExecStart=/bin/a\nExecStart=/bin/b")),
        ("specifier", unit("ExecStart=/bin/a http://h/a%c3%a9"), unit("ExecStart=/bin/a http://h/a%%c3%%a9 %H")),
        ("static-pod", pod("--v=2").replace("image:", "imag:"), pod("--v=2")),
        ("static-pod", pod("2"), pod("'2'")),
        ("flag", pod("--port=0"), pod("--secure-port=443")),
        ("flag", kubelet("--api-servers=x"), kubelet("--kubeconfig=x")),
        ("read-only-path", with_file("/usr/local/bin/a", "a"), with_file("/opt/bin/a", "a")),
        ("size", with_file("/etc/a", &"a".repeat(50_000)), with_file("/etc/a", &"a".repeat(49_000))),
    ];
    let folder = Folder::empty();
    for (rule, faulty, fixed) in cases {
        let findings =
            folder.write("faulty", &faulty).run("lint faulty --report json").exits(1).json()["findings"].clone();
        assert!(
            findings.as_array().unwrap().iter().all(|finding| finding["rule"] == rule && finding["line"].is_u64()),
            "{rule}: {findings}"
        );
        folder.write("fixed", fixed).run("lint fixed").succeeds();
    }
    folder.run("lint faulty absent").exits(2).prints("[size]").says("cannot read absent");
}

#[test]
fn passed_through_storage_cannot_clash_with_a_rendered_file() {
    for (storage, message) in [
        ("links: [{path: /opt/kubekiln, target: /srv}]", "so it cannot hold /opt/kubekiln/"),
        ("files: [{path: /etc/containerd/config.toml, append: [{source: 'data:,a'}]}]", "is also in Ignition's"),
    ] {
        let folder = Folder::with_cluster(&format!("{CURRENT}ignition: {{storage: {{{storage}}}}}\n"));
        folder.run("check cluster.yaml").refuses(message).says("cluster.yaml:3");
    }
}
