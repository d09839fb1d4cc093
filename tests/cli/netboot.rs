//! The netboot tree: what is in it, who can read what, and what is refused.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::common::{CURRENT, Files, Folder, Run, decoded};

const RACK: &str = "\
kube_version: v1.34.3
install_disk: /dev/sda
nodes:
  master-0: {role: master, ip: 10.0.0.10, mac: '52:54:00:AB:00:10'}
  minion-0: {role: minion, ip: 10.0.0.20, mac: '52:54:00:AB:00:20'}
";
const MASTER: &str = "machines/52-54-00-ab-00-10.ipxe";
const MINION: &str = "machines/52-54-00-ab-00-20.ipxe";
const OWN_SECRETS: &str = "\
https_proxy: http://user:SECRET-proxy@proxy.example:3128
files: {/etc/token: {content: SECRET-file, secret: true}}
units: {own.service: {content: \"[Service]\\nExecStart=/bin/echo SECRET-unit\\n[Install]\\nWantedBy=multi-user.target\\n\", secret: true, enabled: true}}
users: {ops: {password_hash: '$6$SECRET$hash'}}
";

/// The same machines on Container Linux, where the minion has the settings `own`.
fn classic_rack(own: &str) -> String {
    let rack = RACK.replace("v1.34.3", "v1.18.8").replace("ip: 10.0.0.20", &format!("ip: 10.0.0.20, {own}"));
    rack + "netboot: {os_url: 'http://mirror.example/cl'}\n"
}

fn netboot(folder: &Folder, options: &str) -> Run {
    folder.run(&format!("netboot cluster.yaml --out www --base-url http://boot.example/rack/ {options}"))
}

fn tree(folder: &Folder, options: &str) -> Files {
    netboot(folder, options).succeeds();
    folder.files("www")
}

/// The path in the tree of the config that an iPXE script names.
fn named_by<'a>(files: &'a Files, script: &str) -> &'a str {
    let (_, rest) = files.text(script).split_once("=http://boot.example/rack/").unwrap();
    rest.split_whitespace().next().unwrap()
}

/// One line of each key and token in the bundle.
fn bundle_secrets(folder: &Folder) -> Vec<String> {
    let bundle: serde_yaml::Value = serde_yaml::from_str(&folder.read("secrets.yaml")).unwrap();
    let keys = ["ca", "etcd_ca", "front_proxy_ca"].map(|name| &bundle[name]["key"]);
    let lines =
        keys.into_iter().chain([&bundle["service_account_key"]]).map(|key| key.as_str().unwrap().lines().nth(1));
    let token = STANDARD.encode(&bundle["bootstrap_token"].as_str().unwrap()[7..]);
    lines
        .chain([Some(token.as_str()), bundle["encryption_key"].as_str()])
        .map(|line| line.unwrap().to_owned())
        .collect()
}

#[test]
fn a_masters_config_holds_secrets_only_when_asked() {
    let folder = Folder::with_cluster(&format!("{RACK}{OWN_SECRETS}"));
    let own = ["SECRET-proxy", "SECRET-file", "SECRET-unit", "$SECRET$"].map(String::from);
    let secrets = [bundle_secrets(&folder), own.into()].concat();
    for (options, are_served) in [("--with-secrets", true), ("", false)] {
        let files = tree(&folder, options);
        let path = named_by(&files, MASTER).replace("install.", "config.");
        let config = decoded(&files.text(&path).replace("\\u0024", "$"));
        for secret in &secrets {
            assert_eq!(config.contains(secret), are_served, "{secret} with {options:?}");
        }
        assert_eq!(files.file(&path).mode, if are_served { 0o600 } else { 0o644 });
    }
}

#[test]
fn a_classic_master_enables_no_unit_that_it_lacks() {
    let classic = RACK.replace("v1.34.3", "v1.18.8") + "netboot: {os_url: 'http://mirror.example/cl'}\n";
    let files = tree(&Folder::with_cluster(&format!("{classic}{OWN_SECRETS}")), "");
    let config = files.yaml("nodes/master-0/config.yaml");
    let units = serde_yaml::to_string(&config["coreos"]["units"]).unwrap();
    assert!(units.contains("kubelet.service") && !units.contains("own.service"), "{units}");
    assert!(!files.containing("SECRET").contains(&"nodes/master-0/config.yaml"));
    assert!(!files.containing("PRIVATE KEY").contains(&"nodes/master-0/config.yaml"));
}

#[test]
fn an_unknown_machines_config_is_the_one_that_render_writes() {
    let folder = Folder::with_cluster(&format!("{RACK}  spare: {{role: minion}}\n"));
    netboot(&folder, "").succeeds_without_warning().says("1 file with secrets, mode 0600").says("join as a minion");
    let files = folder.files("www");
    assert_eq!(files.text("nodes/spare/config.ign"), folder.run("render cluster.yaml --node spare").stdout);
    assert_eq!(files.file("nodes/spare/config.ign").mode, 0o600);
    netboot(&folder, "").says("0 files written");
}

#[test]
fn a_named_minion_waits_for_apply_as_a_master_does() {
    let folder = Folder::with_cluster(&format!("{RACK}{OWN_SECRETS}"));
    netboot(&folder, "").succeeds_without_warning().says("wait for `kubekiln apply`: master-0, minion-0\n");
    let files = folder.files("www");
    assert_eq!(named_by(&files, MINION), "nodes/minion-0/install.ign");
    let config = decoded(files.text("nodes/minion-0/config.ign"));
    assert!(!config.contains("SECRET") && !config.contains("\"path\":\"/etc/kubekiln/pki/bootstrap-token\""));
    assert_eq!(files.file("nodes/minion-0/config.ign").mode, 0o644);
}

#[test]
fn a_named_minion_that_apply_cannot_serve_is_found_only_by_its_mac() {
    let own = "kernel_arguments: [password=SECRET-argument]";
    for cluster in [
        RACK.replace("ip: 10.0.0.20, ", ""),
        RACK.replace("ip: 10.0.0.20", "ip: 10.0.0.20, install_disk: null"),
        RACK.replace("ip: 10.0.0.20", &format!("ip: 10.0.0.20, {own}")),
    ] {
        let folder = Folder::with_cluster(&cluster);
        let run = netboot(&folder, "").succeeds();
        run.says("which their MAC address leads to: minion-0\n").says("`kubekiln apply`: master-0\n");
        let files = folder.files("www");
        let token = named_by(&files, MINION).split('/').nth(2).unwrap();
        assert_eq!(token.len(), 32, "{cluster}");
        assert!(!files.has("nodes/minion-0/config.ign") && !files.has("nodes/minion-0/install.ign"));
        let config = files.text(&format!("nodes/minion-0/{token}/config.ign"));
        assert_eq!(config, folder.run("render cluster.yaml --node minion-0").stdout);
        for path in files.containing(token) {
            let is_record = path.starts_with(".kubekiln-netboot-");
            assert!(is_record || path.contains("52-54-00-ab-00-20") || path.contains(token), "{path}");
            assert_eq!(files.file(path).mode, 0o600, "{path}");
        }
    }
}

#[test]
fn a_classic_minion_keeps_only_the_secrets_that_any_machine_gets() {
    for (own, is_open) in [
        ("labels: {a: b}, files: {/etc/plain: text}", true),
        ("files: {/etc/other: {content: SECRET-own, secret: true}}", false),
        ("files: {/etc/token: {content: SECRET-own}}", false),
        ("users: {ops: {password_hash: '$6$SECRETown$hash'}}", false),
    ] {
        let folder = Folder::with_cluster(&format!("{}{OWN_SECRETS}", classic_rack(own)));
        let run = netboot(&folder, "").succeeds();
        assert_eq!(run.stderr.contains("master-0, minion-0\n"), !is_open, "{own}: {run}");
        let config = folder.read("www/nodes/minion-0/config.yaml");
        assert_eq!(config.contains("SECRET"), is_open, "{own}");
    }
}

#[test]
fn own_secrets_that_nothing_can_protect_get_a_warning() {
    let own = "install_disk: null, files: {/etc/own: {content: SECRET-own, secret: true}}";
    let folder = Folder::with_cluster(&format!("{}tls_disabled: true\n", classic_rack(own)));
    let run = netboot(&folder, "").succeeds().says("warning[netboot-tokens]").omits("SECRET");
    run.says("the name `minion-0` leads to that minion's own secrets");
    netboot(&folder, "--set nodes.minion-0.install_disk=/dev/sda").omits("netboot-tokens").says("apply`: minion-0\n");
}

#[test]
fn a_long_list_of_waiting_machines_is_cut_short() {
    let minion = |n| format!("  n{n}: {{role: minion, ip: 10.0.1.{n}, mac: '52:54:00:00:01:{n}'}}\n");
    let folder = Folder::with_cluster(&format!("{RACK}{}", (10..40).map(minion).collect::<String>()));
    netboot(&folder, "").succeeds().says("n27, and 12 more\n");
}

#[test]
fn a_master_runs_from_memory_only_when_that_is_allowed() {
    let folder = Folder::with_cluster(&RACK.replace("install_disk: /dev/sda\n", ""));
    let run = netboot(&folder, "").refuses("error[diskless-master]: the master `master-0` runs from memory");
    run.says("cluster.yaml:3").says("set `install_disk`").says("add `diskless-master` to the parameter `allow`");
    assert!(!folder.exists("www"));
    netboot(&folder, "--set allow=diskless-master --deny-warnings").succeeds_without_warning();
}

#[test]
fn a_token_is_one_nodes_and_only_its_mac_leads_to_it() {
    let folder = Folder::with_cluster(RACK);
    let files = tree(&folder, "--with-secrets");
    let token = |files: &Files, script| named_by(files, script).split('/').nth(2).unwrap().to_owned();
    let master = token(&files, MASTER);
    assert_eq!(master.len(), 32);
    assert_ne!(master, token(&files, "machines/default.ipxe"));
    assert_ne!(master, token(&tree(&Folder::with_cluster(RACK), "--with-secrets"), MASTER));
    for path in files.containing(&master) {
        let is_record = path.strip_prefix(".kubekiln-netboot-").is_some_and(|random| random.len() == 16);
        assert!(is_record || path.contains("52-54-00-ab-00-10") || path.contains(&master), "{path}");
        assert_eq!(files.file(path).mode, 0o600, "{path}");
    }

    let files = tree(&folder, "");
    files.assert_nowhere(&master);
    assert!(!folder.exists(&format!("www/nodes/master-0/{master}")));
}

#[test]
fn an_unknown_machine_becomes_the_minion_with_no_identity() {
    let labelled = format!("{RACK}  spare: {{role: minion, labels: {{tier: spare}}}}\n");
    let files = tree(&Folder::with_cluster(&labelled), "");
    assert_eq!(named_by(&files, "machines/default.ipxe"), "nodes/spare/install.ign");
    assert!(decoded(files.text("nodes/spare/config.ign")).contains("tier=spare"));
}

#[test]
fn with_no_such_minion_it_gets_the_roles_settings() {
    let of_role = format!("{RACK}roles: {{minion: {{labels: {{tier: web}}, network: {{mtu: 9000}}}}}}\n");
    let files = tree(&Folder::with_cluster(&of_role), "");
    let config = decoded(files.text(&named_by(&files, "machines/default.ipxe").replace("install.", "config.")));
    assert!(config.contains("tier=web") && config.contains("NODE_NAME=\"\"") && !config.contains("MACAddress="));
}

#[test]
fn each_system_gets_its_own_kernel_and_arguments() {
    let fedora = "--set os=fedora-coreos --set netboot.os_version=";
    let builds = "https://builds.coreos.fedoraproject.org/prod/streams/stable/builds";
    let url = "http://boot.example/rack/nodes/master-0/config";
    for (options, expected) in [
        (
            "--set netboot.channel=beta".to_owned(),
            format!(
                "kernel https://beta.release.flatcar-linux.net/amd64-usr/current/flatcar_production_pxe.vmlinuz \
                 initrd=flatcar_production_pxe_image.cpio.gz flatcar.first_boot=1 ignition.config.url={url}.ign\n"
            ),
        ),
        ("--format cloud-config".to_owned(), format!("cpio.gz cloud-config-url={url}.yaml\n")),
        (
            "--set kube_version=v1.18.8 --set netboot.os_url=http://mirror.example/cl".to_owned(),
            format!(
                "kernel http://mirror.example/cl/coreos_production_pxe.vmlinuz \
                 initrd=coreos_production_pxe_image.cpio.gz cloud-config-url={url}.yaml\n"
            ),
        ),
        (format!("{fedora}41.1.3.0"), format!("{builds}/41.1.3.0/x86_64/fedora-coreos-41.1.3.0-live-kernel-x86_64 ")),
        (
            format!("{fedora}42.1.3.0 --set arch=arm64"),
            format!(
                "live-kernel.aarch64 initrd=main coreos.live.rootfs_url={builds}/42.1.3.0/aarch64/\
                 fedora-coreos-42.1.3.0-live-rootfs.aarch64.img ignition.firstboot ignition.platform.id=metal \
                 ignition.config.url={url}.ign\ninitrd --name main "
            ),
        ),
    ] {
        let folder = Folder::with_cluster(&RACK.replace("install_disk: /dev/sda", "allow: [diskless-master]"));
        netboot(&folder, &options).succeeds();
        folder.files("www").assert_has(MASTER, &expected).assert_nowhere("sanboot");
    }
}

#[test]
fn kernel_arguments_reach_ignition_only_where_there_is_a_boot_loader() {
    let folder = Folder::with_cluster(&format!("{RACK}kernel_arguments: [hugepages=512]\n"));
    for (options, installs) in [("", true), ("--set install_disk=null --set allow=diskless-master", false)] {
        let files = tree(&folder, options);
        files.assert_has(MASTER, ".ign hugepages=512\n");
        assert_eq!(files.text("nodes/master-0/config.ign").contains("shouldExist"), installs);
    }
}

#[test]
fn what_cannot_boot_is_refused_at_its_line() {
    let rack = |more: &str| format!("{RACK}{more}\n");
    let luks = "ignition:\n  storage:\n    luks: [{name: a, device: /dev/sdb, keyFile: {source: 'data:,SECRET'}}]";
    let private = "ignition: {storage: {files: [{path: /etc/a, mode: 384, contents: {source: 'data:,SECRET'}}]}}";
    let magnum = "magnum_url: https://m.example/v1\nauth_url: https://k.example/v3\ncluster_uuid: c\n\
                  trustee_user_id: u\ntrustee_password: SECRET\ntrust_id: t";
    for (parameters, message, line) in [
        (RACK.replace(", mac: '52:54:00:AB:00:10'", ""), "the master `master-0` has no `mac`", 4),
        (CURRENT.to_owned(), "the master `master` has no `mac`", 2),
        (rack("os: fedora-coreos"), "`netboot.os_version` must name one", 6),
        (rack("os: fedora-coreos\nnetboot: {os_version: current}"), "`netboot.os_version` must name one", 7),
        (RACK.replace("v1.34.3", "v1.18.8"), "`netboot.os_url` is required", 1),
        ("kube_version: v1.34.3\nformat: heat\n".to_owned(), "has no machines to netboot", 2),
        (rack("netboot: {os_url: 'http://m.example'}\nroles: {master: {arch: arm64}}"), "one architecture's", 6),
        (rack(luks), "`ignition.storage.luks.keyFile.source` is a secret", 8),
        (rack(private), "`ignition.storage.files.contents.source` is a secret", 6),
        (rack("ignition: {ignition: {proxy: {httpsProxy: 'http://u:SECRET@p.example'}}}"), "httpsProxy` is a", 6),
        (rack(magnum), "every node's config can have any name signed", 6),
    ] {
        let folder = Folder::with_cluster(&parameters);
        netboot(&folder, "").refuses(message).says(&format!("cluster.yaml:{line}")).omits("SECRET");
        assert!(!folder.exists("www"));
    }
    netboot(&Folder::with_cluster(&rack(luks)), "--with-secrets").succeeds();
    netboot(&Folder::with_cluster(&rack(magnum)), "--with-secrets").succeeds().says("no secrets bundle to make tokens");
}

#[test]
fn a_minion_that_no_mac_leads_to_is_left_out_with_a_warning() {
    let folder = Folder::with_cluster(&RACK.replace(", mac: '52:54:00:AB:00:20'", ""));
    netboot(&folder, "").succeeds().says("`minion-0` has no `mac`");
    assert!(!folder.exists("www/nodes/minion-0"));
}

#[test]
fn a_base_url_that_a_script_would_misread_is_refused_unquoted() {
    for url in ["boot.example", "http://a:SECRET@boot.example", "http://boot.example/${SECRET}", "http://b/?SECRET"] {
        let line = format!("netboot cluster.yaml --out www --base-url {url}");
        Folder::with_cluster(RACK).run(&line).refuses("--base-url must be").omits("SECRET");
    }
}

#[test]
fn artifacts_lists_the_systems_files_once_netboot_is_set_up() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("artifacts cluster.yaml").succeeds().omits("flatcar_production");
    let kernel = "stable.release.flatcar-linux.net/amd64-usr/4593.2.5/flatcar_production_pxe.vmlinuz";
    let live = "artifacts cluster.yaml --set netboot.os_version=4593.2.5 --set download_mirror=https://m.example";
    folder.run(live).prints(&format!("https://m.example/{kernel}")).prints(&format!("https://{kernel}")).omits(".bz2");
    folder.run(&format!("{live} --set install_disk=/dev/sda")).prints("flatcar_production_image.bin.bz2.sig");
}
