//! Faults that users of similar tools have reported, each kept here as the right result.

use serde_json::Value;

use crate::common::{CLASSIC, CURRENT, Folder};

fn current(more: &str) -> Folder {
    Folder::with_cluster(&format!("{CURRENT}{more}"))
}

fn classic(more: &str) -> Folder {
    Folder::with_cluster(&format!("{CLASSIC}{more}"))
}

fn ignition(folder: &Folder) -> Value {
    folder.run("render cluster.yaml --node minion").succeeds().json()
}

fn cloud_config(folder: &Folder) -> serde_yaml::Value {
    serde_yaml::from_str(&folder.run("render cluster.yaml --format cloud-config --node minion").succeeds().stdout)
        .unwrap()
}

#[test]
fn a_mode_without_a_leading_zero_is_octal_or_refused() {
    let folder = current("files:\n  /etc/a: {content: x, mode: 644}\n  /etc/b: {content: x, mode: 0o750}\n");
    let tree = folder.tree("cluster.yaml");
    assert_eq!((tree.file("minion/etc/a").mode, tree.file("minion/etc/b").mode), (0o644, 0o750));
    folder.run("check cluster.yaml --set files./etc/a.mode=420").refuses("looks like 0644 in decimal");
    folder.run("check cluster.yaml --set files./etc/a.mode=384").refuses("0600, not 384");
}

#[test]
fn a_mode_is_octal_text_in_cloud_config_and_a_number_in_ignition() {
    let folder = current("files:\n  /etc/a: {content: x, mode: 0600}\n");
    let ignition = ignition(&folder);
    let cloud_config = cloud_config(&folder);
    let file = ignition["storage"]["files"].as_array().unwrap().iter().find(|file| file["path"] == "/etc/a").unwrap();
    assert_eq!(file["mode"], 384);
    let file = cloud_config["write_files"].as_sequence().unwrap().iter().find(|file| file["path"] == "/etc/a").unwrap();
    assert_eq!(file["permissions"], "0600");
}

#[test]
fn words_that_yaml_1_1_retypes_keep_their_text() {
    let folder = current("reboot_strategy: off\nlabels: {gpu: no, at: 1.10}\nkubelet_config: {clusterDomain: 'on'}\n");
    let tree = folder.tree("cluster.yaml");
    tree.assert_has("minion/etc/flatcar/update.conf", "REBOOT_STRATEGY=off");
    tree.assert_has("minion/etc/kubekiln/registration.env", "gpu=no,at=1.10");
    tree.assert_has("minion/etc/kubernetes/kubelet.yaml", "clusterDomain: \"on\"");
    folder.write("mac.yaml", "nodes:\n  a: {role: minion, mac: 52:54:00:12:34:56}\n");
    folder.run("explain cluster.yaml mac.yaml --key nodes.a.mac").prints("52:54:00:12:34:56");
}

#[test]
fn a_version_never_goes_through_a_float() {
    Folder::empty().write("a.yaml", "kube_version: 1.30\n").run("check a.yaml").refuses("such as `v1.30.0`");
}

#[test]
fn a_misplaced_or_misspelt_key_is_an_error_with_its_place_and_a_suggestion() {
    for (text, line, help) in [
        ("write_files: []\n", 3, "kubekiln's name for this is `files`"),
        ("pod_cdir: 10.1.0.0/16\n", 3, "did you mean `pod_cidr`?"),
        ("addons:\n  files: {}\n", 4, "`files` goes at the top level"),
        ("manifests: [a]\n", 3, "`manifests` goes under `addons`"),
    ] {
        current(text).run("check cluster.yaml").refuses(&format!("cluster.yaml:{line}:")).says(help).has_errors(1);
    }
}

#[test]
fn dropins_from_several_layers_join_one_unit() {
    let folder = current("units:\n  kubelet.service: {dropins: {a.conf: \"[Service]\\nNice=1\\n\"}}\n");
    folder.write("more.yaml", "units:\n  kubelet.service: {dropins: {b.conf: \"[Service]\\nUMask=0077\\n\"}}\n");
    let config = folder.run("render cluster.yaml more.yaml --node minion").succeeds().json();
    let units = config["systemd"]["units"].as_array().unwrap();
    let kubelets: Vec<_> = units.iter().filter(|unit| unit["name"] == "kubelet.service").collect();
    assert_eq!(kubelets.len(), 1);
    let dropins: Vec<_> = kubelets[0]["dropins"].as_array().unwrap().iter().map(|dropin| &dropin["name"]).collect();
    assert_eq!(dropins, ["10-kubekiln-join.conf", "a.conf", "b.conf"]);
}

#[test]
fn a_key_or_a_path_given_twice_is_an_error_that_names_both_places() {
    let run = current("cluster_name: a\ncluster_name: b\n").run("check cluster.yaml");
    run.refuses("`cluster_name` is given twice").says("3 | cluster_name").says("4 | cluster_name");
    let both = "files:\n  /etc/systemd/system/a.timer: \"[Timer]\\n\"\nunits:\n  a.timer: {content: \"[Timer]\\n\"}\n";
    let run = current(both).run("check cluster.yaml");
    run.refuses("a.timer is written twice").says("cluster.yaml:4").says("cluster.yaml:6");
}

#[test]
fn a_percent_sign_in_a_proxy_password_never_reaches_a_unit() {
    for folder in [classic, current].map(|stack| stack("http_proxy: http://u:p%5Fx@proxy.example:3128\n")) {
        let tree = folder.tree("cluster.yaml");
        assert_eq!(tree.containing("p%5Fx"), ["master/etc/kubekiln/proxy.env", "minion/etc/kubekiln/proxy.env"]);
        assert_eq!(tree.file("minion/etc/kubekiln/proxy.env").mode, 0o600);
    }
}

#[test]
fn a_password_full_of_punctuation_arrives_unchanged() {
    let folder = Folder::with_examples();
    let password = r#"a$b#c;d"e\f'g`id` %h"#;
    folder.write("password", password).write("more.yaml", "trustee_password: {file: password}\n");
    folder.run("render params/magnum.yaml more.yaml --format tree --out out").succeeds();
    let read = folder.shell(r#". out/minion/etc/sysconfig/heat-params && printf %s "$TRUSTEE_PASSWORD""#);
    assert_eq!(read.succeeds().stdout, password);
}

#[test]
fn a_mount_unit_must_be_named_as_systemd_escapes_its_path() {
    let unit = |name: &str| {
        format!("units:\n  {name}: {{content: \"[Mount]\\nWhat=/dev/sdb\\nWhere=/var/lib/etcd-data\\n\"}}\n")
    };
    current(&unit("var-lib-etcd-data.mount")).run("check cluster.yaml").refuses(r"var-lib-etcd\x2ddata.mount");
    let tree = current(&unit(r"var-lib-etcd\x2ddata.mount")).tree("cluster.yaml");
    tree.assert_has(r"minion/etc/systemd/system/var-lib-etcd\x2ddata.mount", "Where=/var/lib/etcd-data");
}

#[test]
fn an_address_token_is_refused_as_an_address_and_kept_as_content() {
    let folder = classic("files:\n  /etc/a: \"at $public_ipv4\\n\"\n");
    folder.run("check cluster.yaml --set api_address=$public_ipv4").refuses("is not an IP address or a DNS name");
    assert_eq!(folder.tree("cluster.yaml").text("minion/etc/a"), "at $public_ipv4\n");
    // coreos-cloudinit replaces the token wherever it can see it.
    folder.run("render cluster.yaml --node minion").succeeds().omits("$public_ipv4");
}

#[test]
fn a_byte_order_mark_and_crlf_change_no_template_and_binary_files_stay_as_they_are() {
    let folder = current("files:\n  /etc/blob: {source: blob}\n");
    let blob = b"\xef\xbb\xbf\r\n\0\xff\r";
    let before = folder.write("blob", blob).tree("cluster.yaml");
    let script = folder.run("templates export current/download.sh").succeeds().stdout;
    folder.write("own/current/download.sh", format!("\u{feff}{}", script.replace('\n', "\r\n")));
    folder.tree("cluster.yaml --templates own").assert_same_as(&before);
    assert_eq!(before.file("minion/etc/blob").bytes, blob);
}

#[test]
fn a_script_with_crlf_is_refused() {
    let folder = current("files:\n  /opt/bin/a: {source: a.sh, mode: 0755}\n");
    folder.write("a.sh", "#!/bin/sh\r\ntrue\r\n").run("check cluster.yaml").refuses("Windows line ends");
}

#[test]
fn the_cloud_config_header_is_always_the_first_line() {
    let folder = Folder::with_cluster(&format!("\u{feff}# A banner\n{CLASSIC}"));
    for node in ["master", "minion"] {
        assert!(folder.run(&format!("render cluster.yaml --node {node}")).stdout.starts_with("#cloud-config\n"));
    }
}

#[test]
fn user_data_over_the_limit_names_its_largest_files() {
    let mut state = 1u64;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    });
    let folder = current("files:\n  /etc/noise: {source: noise}\n");
    folder.write("noise", noise.take(60_000).collect::<Vec<u8>>());
    folder.run("check cluster.yaml").succeeds().says("a cloud may take only 49149");
    let run = folder.run("render cluster.yaml --set max_user_data_bytes=49149 --out out");
    run.refuses("the largest files take").says("/etc/noise").says("with a `source` and its hash");
    assert!(!folder.exists("out"));
}

#[test]
fn a_cloud_config_over_the_limit_is_compressed_first() {
    let folder = classic("max_user_data_bytes: 49149\nfiles:\n  /etc/long: {source: long}\n");
    let run = folder.write("long", "line\n".repeat(20_000)).run("render cluster.yaml --node minion");
    assert!(run.succeeds().prints("encoding: gzip+base64").stdout.len() <= 49_149);
}

#[test]
fn a_format_that_the_os_cannot_read_is_refused() {
    let run = current("os: fedora-coreos\n").run("check cluster.yaml --format cloud-config");
    run.refuses("fedora-coreos reads no cloud-config").says("use the format `ignition`");
    classic("").run("check cluster.yaml --format ignition").refuses("use the format `cloud-config`");
}

#[test]
fn the_api_certificate_follows_the_service_range_and_the_domain() {
    let tree = current("service_cidr: 10.3.0.0/24\ncluster_domain: corp.example\n").tree("cluster.yaml");
    let plan = tree.text("master/etc/kubekiln/certificates.plan");
    let names = plan.lines().find(|line| line.starts_with("issue apiserver ")).unwrap();
    for name in ["10.3.0.1", "kubernetes.default.svc.corp.example", "10.0.0.10"] {
        assert!(names.split([',', '"']).any(|listed| listed == name), "no {name} in {names}");
    }
    tree.assert_nowhere("10.254.");
}

#[test]
fn overlapping_ranges_are_refused_unless_waived() {
    let folder = Folder::with_cluster(
        "kube_version: v1.34.3\napi_address: 192.168.0.10\npod_cidr: 10.0.0.0/8\nservice_cidr: 10.3.0.0/24\n",
    );
    let run = folder.run("check cluster.yaml");
    run.refuses("`pod_cidr` 10.0.0.0/8 overlaps `service_cidr` 10.3.0.0/24").says("3 | pod_cidr").says("4 | service");
    folder.run("check cluster.yaml --set allow_overlapping_ranges=true").succeeds_without_warning();
    folder.run("check cluster.yaml --set pod_cidr=10.9.0.0/25").refuses("smaller than one node's share");
}

#[test]
fn cluster_traffic_bypasses_the_proxy() {
    let folder = current("https_proxy: proxy.example:3128\nfixed_network_cidr: 10.0.0.0/24\nno_proxy: .corp\n");
    let tree = folder.tree("cluster.yaml");
    let line = tree.text("minion/etc/kubekiln/proxy.env").lines().find(|line| line.starts_with("NO_PROXY=")).unwrap();
    let expected = "localhost 127.0.0.1 10.0.0.0/24 10.100.0.0/16 10.254.0.0/16 .svc .cluster.local 10.0.0.10 .corp";
    for entry in expected.split(' ') {
        assert!(line.split([',', '"']).any(|listed| listed == entry), "no {entry} in {line}");
    }
}

#[test]
fn an_insecure_registry_is_keyed_by_host_and_port_and_keeps_its_scheme_apart() {
    let hosts = |url: &str| -> toml::Table {
        let tree = current(&format!("insecure_registry_url: {url}\n")).tree("cluster.yaml");
        tree.text("minion/etc/containerd/certs.d/reg.example:5000/hosts.toml").parse().unwrap()
    };
    let unverified = hosts("https://reg.example:5000/");
    assert_eq!(unverified["host"]["https://reg.example:5000"]["skip_verify"].as_bool(), Some(true));
    assert!(!unverified.to_string().contains("http://"));
    assert!(!hosts("http://reg.example:5000").to_string().contains("https://"));

    let tree = classic("insecure_registry_url: https://reg.example:5000/\n").tree("cluster.yaml");
    let docker = "minion/etc/systemd/system/docker.service.d/30-kubekiln-registry.conf";
    tree.assert_has(docker, "--insecure-registry=reg.example:5000\"");
    tree.assert_has("minion/opt/kubekiln/bin/fetch-image", "reg.example:5000");
}

#[test]
fn containerd_is_told_where_the_mirrors_are() {
    let tree = current("registries:\n  docker.io: {mirrors: [https://mirror.example]}\n").tree("cluster.yaml");
    tree.assert_has("minion/etc/containerd/config.toml", "config_path = \"/etc/containerd/certs.d\"");
    tree.assert_has("minion/etc/containerd/certs.d/docker.io/hosts.toml", "https://mirror.example");
}

#[test]
fn a_private_repository_leaves_no_public_image_name() {
    for folder in [classic, current].map(|stack| stack("image_repository: reg.example/k8s\n")) {
        let tree = folder.tree("cluster.yaml");
        for public in ["registry.k8s.io", "gcr.io", "quay.io", "ghcr.io", "docker.io"] {
            tree.assert_nowhere(public);
        }
        assert!(tree.containing("reg.example/k8s/pause:").iter().any(|path| path.starts_with("minion/")));
    }
}

#[test]
fn a_removed_flag_is_refused_with_its_release() {
    let run = current("extra_args:\n  kubelet: {network-plugin: cni}\n").run("check cluster.yaml");
    run.refuses("kubelet has no `--network-plugin` in v1.34: it was removed in v1.24").says("cluster.yaml:4:");
}

#[test]
fn a_role_label_that_stops_the_kubelet_is_refused() {
    let folder = classic("labels: {node-role.kubernetes.io/worker: ''}\n");
    folder.run("check cluster.yaml").refuses("from v1.16 the kubelet exits").has_errors(1);
    folder.run("check cluster.yaml --set kube_version=v1.15.12").succeeds();
}

#[test]
fn an_ignition_entry_that_is_spelt_wrongly_is_not_misread() {
    let folder = Folder::empty();
    let with = |file: &str| {
        folder.write("a.ign", format!(r#"{{"ignition": {{"version": "3.3.0"}}, "storage": {{"files": [{file}]}}}}"#))
    };
    let compressed = r#"{"path": "/etc/a", "contents": {"source": "data:,a", "compression": "GZIP"}}"#;
    with(compressed).run("lint a.ign").exits(1);
    with(r#"{"path": "/etc/a", "mode": "384", "contents": {"source": "data:,a"}}"#).run("lint a.ign").exits(1);
    folder.run("show a.ign").prints("/etc/a (0600)");
}
