//! `system_extensions`, and the URLs that `artifacts` lists for them and for `ignition`.

use crate::common::{CURRENT, Folder};
use crate::host::assert_finds;

const DIGEST: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";

#[test]
fn an_extension_that_the_node_may_not_get_is_reported() {
    const ZFS: &str = "system_extensions: {zfs: {}}";
    assert_finds(&[
        (format!("os: fedora-coreos\n{ZFS}"), "error[extension]", "fedora-coreos"),
        (format!("kube_version: v1.18.8\n{ZFS}"), "error[extension]", "container-linux"),
        ("system_extensions: {a: {url: 'https://a.example/a.raw'}}".into(), "error[extension]", "`sha256`"),
        (format!("system_extensions: {{a: {{sha256: {DIGEST}}}}}"), "error[extension]", "no `url`"),
        ("system_extensions: {podmn: {}}".into(), "warning[extension]", "`podman`"),
        ("system_extensions: {nvidia-drivers-580: {}}".into(), "error[unknown-extension]", "535, 550, 570"),
        ("arch: arm64\nsystem_extensions: {nvidia-drivers-570-open: {}}".into(), "error[unknown-extension]", "amd64"),
        (
            "netboot: {channel: lts}\nsystem_extensions: {nvidia-drivers-550: {}}".into(),
            "error[unknown-extension]",
            "LTS",
        ),
        ("netboot: {os_version: 4081.3.6}\nsystem_extensions: {incus: {}}".into(), "error[unknown-extension]", "LTS"),
        ("kube_version: v1.37.3\nnetboot: {channel: lts}".into(), "error[old-containerd]", "v1.35"),
        (format!("format: cloud-config\n{ZFS}"), "warning[extension]", "second boot"),
        (format!("download_mirror: 'https://m.example'\n{ZFS}"), "warning[extension]", "release_file_server_url"),
    ]);
}

#[test]
fn what_a_release_has_or_the_user_allows_passes() {
    for settings in [
        "system_extensions: {nvidia-drivers-570-open: {}}",
        "system_extensions: {nvidia-drivers-580: {}}\nallow: [unknown-extension]",
        "netboot: {channel: lts}\nsystem_extensions: {zfs: {}}",
        "netboot: {channel: lts, os_version: 4757.3.0}\nsystem_extensions: {incus: {}}",
    ] {
        Folder::with_cluster(&format!("{CURRENT}{settings}")).run("check cluster.yaml").succeeds_without_warning();
    }
}

/// The sources that `artifacts` lists as `kind`.
fn listed(folder: &Folder, kind: &str) -> Vec<String> {
    let report = folder.run("artifacts cluster.yaml --report json").succeeds().omits("CANARY").json();
    let of_kind = report["artifacts"].as_array().unwrap().iter().filter(|artifact| artifact["kind"] == kind);
    of_kind.map(|artifact| artifact["source"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn extensions_reach_the_node_and_the_list_of_artifacts() {
    let folder = Folder::with_cluster(&format!(
        "{CURRENT}download_mirror: https://mirror.example
kernel_arguments: [flatcar.release_file_server_url=http://os.example]
system_extensions: {{zfs: {{}}, tool: {{url: 'https://a.example/tool.raw', sha256: {DIGEST}}}}}"
    ));
    let mirrored = "https://mirror.example/a.example/tool.raw";
    let tree = folder.tree("cluster.yaml");
    assert_eq!(tree.text("minion/etc/flatcar/enabled-sysext.conf"), "zfs\n");
    assert_eq!(tree.text("minion/etc/kubekiln/extensions"), format!("tool {DIGEST} {mirrored}\n"));
    assert!(listed(&folder, "download").contains(&mirrored.to_owned()));
    assert_eq!(listed(&folder, "extension"), ["http://os.example/amd64-usr/VERSION/flatcar-zfs.gz"]);
}

#[test]
fn artifacts_lists_what_ignition_fetches_without_its_credentials() {
    let inner = r#"{"ignition":{"version":"3.3.0","config":{"merge":[{"source":"s3://bucket/inner.ign"}]}}}"#;
    let inner = percent_encoding::utf8_percent_encode(inner, percent_encoding::NON_ALPHANUMERIC);
    let folder = Folder::with_cluster(&format!(
        "{CURRENT}ignition:
  ignition:
    config: {{merge: [{{source: 'https://user:CANARY@a.example/more.ign'}}, {{source: 'data:,{inner}'}}]}}
    security: {{tls: {{certificateAuthorities: [{{source: 'http://a.example:8080/ca.pem?ref=main'}}]}}}}
  storage:
    luks: [{{name: data, device: /dev/sdb, clevis: {{tang: [{{url: 'http://tang.example', thumbprint: abc}}]}}}}]
    files:
    - {{path: /etc/a, contents: {{source: 'https://a.example/a?sig=CANARY'}}, append: [{{source: 'tftp://b.example/b'}}]}}
    - {{path: /etc/b, mode: 0600, contents: {{source: 'https://a.example/CANARY'}}}}
    - {{path: /etc/c, contents: {{source: 'data:,text'}}}}"
    ));
    let expected = [
        "http://a.example:8080/ca.pem?ref=main",
        "http://tang.example/",
        "https://a.example/<secret>",
        "https://a.example/a?<secret>",
        "https://a.example/more.ign",
        "s3://bucket/inner.ign",
        "tftp://b.example/b",
    ];
    assert_eq!(listed(&folder, "ignition"), expected);
}
