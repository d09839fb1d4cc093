//! What `try up` gives its machines, with stand-ins for QEMU and ssh. tests/real/test_try.py has the real ones.

use std::os::unix::fs::PermissionsExt;

use crate::common::{CLASSIC, CURRENT, Folder, Run};

const STAND_INS: [(&str, &str); 4] = [
    ("qemu-img", r#"echo "$*" >>"${0%/*}/../disks"; echo '{"format": "raw"}'"#),
    ("ssh", r#"echo "$*" >>"${0%/*}/../logins"; exit 255"#),
    (
        "ssh-keygen",
        r#"for key; do :; done; echo ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB >"$key.pub""#,
    ),
    (QEMU, r#"[ "$1" = --version ] || { read -r _; echo '{"return": {}}' >&0; }"#),
];
const QEMU: &str = if cfg!(target_arch = "aarch64") { "qemu-system-aarch64" } else { "qemu-system-x86_64" };

struct Laptop(Folder);

impl Laptop {
    fn new(folder: Folder) -> Self {
        folder.write("image", "x").write("share/qemu/edk2-aarch64-code.fd", "");
        for (name, script) in STAND_INS {
            folder.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
            std::fs::set_permissions(folder.path(&format!("bin/{name}")), PermissionsExt::from_mode(0o755)).unwrap();
        }
        Self(folder)
    }

    fn with(parameters: &str) -> Self {
        Self::new(Folder::with_cluster(parameters))
    }

    fn run(&self, line: &str) -> Run {
        Run::of(self.0.command(line).env("PATH", self.0.path("bin")))
    }

    fn up(&self, arguments: &str) -> Run {
        self.run(&format!("try up {arguments} --image image --dir try --no-wait"))
    }

    fn machines(&self) -> String {
        let entries = self.0.path("try/machines").read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names.join(" ")
    }

    /// Every file of a machine, with its secrets, and the rest of its config.
    fn all_of(&self, machine: &str) -> String {
        let config = self.0.read(&format!("try/machines/{machine}/config.ign"));
        percent_encoding::percent_decode_str(&config).decode_utf8_lossy().into_owned()
    }
}

#[test]
fn every_example_of_the_current_stack_can_be_rehearsed() {
    let laptop = Laptop::new(Folder::with_examples());
    for (files, machines) in [
        ("params/flatcar.yaml", "master-0 minion-0"),
        ("params/flatcar.yaml --masters 3 --per-pool 3", "master-0 master-1 master-2 minion minion-0 minion-1"),
        ("params/flatcar.yaml --per-pool 0 --node master-2 --node minion", "master-2 minion"),
        ("params/fedora-coreos.yaml --masters 2", "master-0 master-1 minion-0"),
        ("params/heat.yaml", "master minion"),
        ("params/heat-pools.yaml --masters 3", "gpu master master-1 master-2 web"),
        ("params/magnum-driver.yaml --set kube_version=v1.37.3", "master minion"),
        ("params/production/base.yaml params/production/production.yaml", "general gpu master-0 storage-0"),
    ] {
        laptop.up(files).succeeds_without_warning();
        assert_eq!(laptop.machines(), machines, "{files}");
        laptop.run("try down --dir try").succeeds();
        assert!(!laptop.0.exists("try"));
    }
}

const CREDENTIALS: &str = "
cluster_name: shop
cloud_provider: openstack
auth_url: https://keystone.example/v3
application_credential_id: CANARYid
application_credential_secret: {env: NOT_SET}
etcd_backup: {hook: \"#!/bin/sh\\naws s3 cp $1 s3://CANARY\\n\"}
extra_args:
  apiserver:
    etcd-servers: https://CANARY.example:2379
    token-auth-file: /etc/kubernetes/tokens.csv
    service-account-signing-key-file: /etc/kubernetes/signing.key
vars: {api_token: CANARYvar}
files:
  /etc/motd: hello
  /etc/kubernetes/tokens.csv: \"needed1234,ci,1\\n\"
  /etc/kubernetes/signing.key: {content: OWNkey}
  /etc/agent/login: {content: {file: login}}
  /etc/agent/env: \"AWS_SECRET_ACCESS_KEY=OWN7hG2kL9mN4pQ8rS3tV6wX1yZ5aB0cD2eF4gH6\\n\"
  /opt/bin/plain: {content: \"#!/bin/sh\\necho plain script\\n\", mode: '0700'}
units:
  agent.service: {enabled: true, content: \"[Service]\\nEnvironmentFile=/etc/agent/env\\nExecStart=/opt/bin/plain\\n[Install]\\nWantedBy=multi-user.target\\n\"}
  vpn.service: {secret: true, content: \"[Service]\\nExecStart=/usr/bin/true OWNunit\\n\"}
ignition: {storage: {files: [{path: /etc/from-ignition, contents: {source: {file: login}}}]}}
addons: {manifests: [dns.yaml, built]}
";
const ADDON: &str = "\
apiVersion: v1
kind: Secret
metadata: {name: route53, namespace: dns}
stringData:
  key: |
    OWNaddon
    more
---
apiVersion: v1
kind: Secret
metadata: {name: pull}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{\"auths\": {\"pull.example\": {}}}'}
---
apiVersion: v1
kind: Namespace
metadata: {name: dns}
";

fn with_credentials() -> Laptop {
    let laptop = Laptop::with(&format!("{CURRENT}{CREDENTIALS}"));
    let generator = "secretGenerator: [{name: a, literals: [password=OWNliteral]}]\n";
    laptop.0.write("login", "OWNfile").write("dns.yaml", ADDON).write("built/kustomization.yaml", generator);
    laptop
}

#[test]
fn no_key_hook_or_credential_of_the_real_cluster_reaches_a_machine() {
    let laptop = with_credentials();
    let run = laptop.up("cluster.yaml").succeeds().omits("CANARY").omits("OWN");
    run.says("etcd_backup.hook").says("files./etc/agent/login").says("the add-on dns.yaml");
    let master = laptop.all_of("master");
    let bundle = laptop.0.read("secrets.yaml");
    let keys = bundle.split("BEGIN PRIVATE KEY").skip(1).map(|key| key.lines().nth(2).unwrap().trim());
    assert!(keys.clone().count() > 3 && master.contains("BEGIN PRIVATE KEY"));
    for absent in ["CANARY", "OWN", "T1dO"].into_iter().chain(keys) {
        assert!(!master.contains(absent) && !laptop.all_of("minion").contains(absent), "{absent}");
    }
    for kept in ["hello", "plain script", "needed1234", "agent.service", "route53", "pull.example", "BBBBBBBB"] {
        assert!(master.contains(kept), "{kept}");
    }
    // The masters cut the Namespace out by its lines.
    let addon = &master[master.find("--- {").unwrap()..];
    assert_eq!(
        addon.lines().position(|line| line == "kind: Namespace"),
        ADDON.lines().position(|it| it == "kind: Namespace")
    );
    laptop.run("lint try/machines/master/config.ign").omits("error[");
}

#[test]
fn the_users_own_secrets_are_there_on_request_but_the_clouds_are_not() {
    let laptop = with_credentials();
    laptop.up("cluster.yaml --with-secrets --set vars=null").succeeds();
    let master = laptop.all_of("master");
    assert!(["OWNfile", "OWNunit", "OWNaddon", "OWNliteral"].iter().all(|secret| master.contains(secret)));
    assert!(!master.contains("CANARY"));
}

#[test]
fn each_disk_gets_a_virtual_one_and_a_partition_stays_on_its_disk() {
    let laptop = Laptop::with(&format!(
        "{CURRENT}install_disk: /dev/sda
mounts: {{/var/lib/a: /dev/nvme0n1p2, /var/lib/b: /dev/md/data}}
swap: {{device: /dev/sdd}}
kernel_arguments: [hugepages=4096, quiet]
kubelet_config: {{systemReserved: {{memory: 16Gi, cpu: 100m}}}}
ignition:
  storage:
    disks:
    - {{device: /dev/nvme0n1, partitions: [{{number: 2, sizeMiB: 1000000}}]}}
    - {{device: /dev/sda, partitions: [{{label: extra, sizeMiB: 100}}]}}
    raid: [{{name: data, level: raid1, devices: [/dev/sdb, /dev/disk/by-partlabel/extra]}}]"
    ));
    laptop
        .up("cluster.yaml --per-pool 0")
        .succeeds()
        .says("kubelet_config.systemReserved.memory")
        .omits("Reserved.cpu");
    let master = laptop.all_of("master");
    for absent in ["/dev/sd", "/dev/nvme", "hugepages", "16Gi"] {
        assert!(!master.contains(absent), "{absent}");
    }
    for kept in ["-part2", "virtio-try-system", "/dev/md/data", "by-partlabel/extra", "quiet"] {
        assert!(master.contains(kept), "{kept}");
    }
    let disks = laptop.0.read("disks");
    let made = disks.lines().filter(|line| line.starts_with("create"));
    let mut gib: Vec<u64> = made.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap() >> 30).collect();
    gib.sort();
    assert_eq!(gib, [16, 16, 32, 992]);
}

#[test]
fn a_command_whose_ssh_leads_to_the_rehearsal_asks_only_its_machines_with_its_keys() {
    let laptop = Laptop::new(Folder::with_examples());
    laptop
        .up("params/flatcar.yaml --set vars.a=CANARY")
        .succeeds()
        .prints("flatcar.yaml --set vars.a=VALUE --ssh 'ssh -F /");
    std::fs::remove_file(laptop.0.path("params/secrets.yaml")).unwrap();
    for command in ["apply --yes", "status", "reboot --yes", "backup --out snapshot"] {
        laptop.0.write("logins", "");
        let mut line = laptop.0.command(&format!("{command} params/flatcar.yaml"));
        Run::of(line.args(["--ssh", "ssh -F try/ssh_config"]).env("PATH", laptop.0.path("bin")))
            .says("this is the rehearsal in");
        let logins = laptop.0.read("logins");
        assert!(logins.contains("core@10.0.0.10") && !logins.contains("core@10.0.0.11"), "{logins}");
    }
    laptop.up("params/fedora-coreos.yaml").refuses("holds a rehearsal of the cluster `rack`");
    assert!(laptop.0.exists("try/rehearsal.json"));
}

#[test]
fn what_cannot_be_tried_is_refused_with_nothing_left() {
    let laptop = Laptop::with(CURRENT);
    laptop.0.write("classic.yaml", CLASSIC).write("packed", "BZh91").write("full/mine", "");
    for (arguments, words) in [
        ("classic.yaml --image image --dir a/b", "Container Linux"),
        ("cluster.yaml --image packed --dir a/b", "run `bunzip2`"),
        ("cluster.yaml --image absent --dir a/b", "cannot read the image absent"),
        ("cluster.yaml --image image --dir a/b --node minon", "`minion`"),
        ("cluster.yaml --image image --dir a/b --per-pool 200", "limit of 32"),
        ("cluster.yaml --image image --dir a/b --set extra_args.kubelet.network-plugin=cni", "removed in v1.24"),
        ("cluster.yaml --image image --dir full", "has other files"),
        ("cluster.yaml --image image --dir a/$b", "dollar sign"),
        ("cluster.yaml --dir a/b", "needs curl, gpg, which PATH does not have"),
    ] {
        laptop.run(&format!("try up {arguments}")).refuses(words);
        assert!(!laptop.0.exists("a"), "{arguments}");
    }
    laptop.run("try down --dir full").succeeds().says("no rehearsal");
    assert_eq!(laptop.0.path("full").read_dir().unwrap().count(), 1);
    laptop.0.write(&format!("bin/{QEMU}"), "#!/bin/sh\necho QEMU emulator version 6.2.0\n");
    laptop.up("cluster.yaml").refuses("QEMU 7.2 or later");
}

#[test]
fn a_machine_that_stops_is_a_failure_at_once() {
    let run = Laptop::with(CURRENT).run("try up cluster.yaml --image image --dir try").exits(1);
    run.says("master has stopped").says("its console is empty").prints("kubekiln try down --dir /");
}
