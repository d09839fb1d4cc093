//! `mounts` and `swap`. tests/real runs their scripts.

use crate::common::{CLASSIC, CURRENT, Folder};
use crate::host::assert_finds;

const UNITS: &str = "master/etc/systemd/system";

#[test]
fn a_mount_that_cannot_work_is_refused() {
    let refused = |layer: &str, text| (layer.to_owned(), "error[mount]", text);
    assert_finds(&[
        refused("mounts: {/usr/share/data: /dev/sdb}", "read-only"),
        refused("os: fedora-coreos\nmounts: {/data: /dev/sdb}", "top level"),
        refused("mounts: {/etc/data: /dev/sdb}", "needs /etc"),
        refused("mounts: {/var: /dev/sdb}", "needs /var"),
        refused("mounts: {/opt: /dev/sdb}", "/opt/kubekiln"),
        refused("os: fedora-coreos\nmounts: {/var/opt: /dev/sdb}", "/opt/kubekiln"),
        refused("os: fedora-coreos\nmounts: {/srv/a: /dev/sdb, /var/srv/a: /dev/sdc}", "the same folder"),
        refused("mounts: {/var/lib/etcd/member/wal: /dev/sdb}", "mount the disk on /var/lib/etcd"),
        refused(&format!("mounts: {{/var/{}a: /dev/sdb}}", "a-".repeat(50)), "too long"),
        refused("mounts: {/var/a: /dev/sdb, /var/b: /dev/sdb}", "used twice"),
        refused("mounts: {/var/a: /dev/sdb}\nswap: {device: /dev/sdb2}", "used twice"),
        refused("install_disk: /dev/sda\nmounts: {/var/a: /dev/sda}", "system is installed"),
        refused("install_disk: /dev/nvme0n1\nswap: {device: /dev/nvme0n1p9}", "system is installed"),
        refused("mounts: {/var/a: {device: /dev/sdb, options: [noauto]}}", "at every boot"),
        refused("mounts: {/var/lib: {device: /dev/sdb, options: [noexec]}}", "/var/lib/containerd"),
        refused("mounts: {/var/a: {device: /dev/sdb, options: [ro]}}\nfiles: {/var/a/b: x}", "writes /var/a/b"),
        refused(
            "mounts: {/var/a: /dev/sdb}\nignition: {storage: {disks: [{device: /dev/sdb, partitions: [{number: 1}]}]}}",
            "Ignition puts something else",
        ),
    ]);
    let own_unit = "mounts: {/var/a: /dev/sdb}\nunits: {var-a.mount: {content: \"[Mount]\\nWhat=/dev/sdc\\n\"}}";
    Folder::with_cluster(&format!("{CURRENT}{own_unit}"))
        .run("check cluster.yaml")
        .refuses("both `mounts` and `units`");
}

#[test]
fn swap_that_cannot_work_is_refused() {
    let refused = |layer: &str, text| (layer.to_owned(), "error[swap]", text);
    assert_finds(&[
        refused("swap: {size: 1G}", "exactly one"),
        refused("swap: {zram: true, device: /dev/sdb}", "exactly one"),
        refused("swap: {device: /dev/sdb, size: 1G}", "the whole"),
        refused("swap: {file: /var/swapfile}", "needs a `size`"),
        refused("swap: {file: /tmp/swap, size: 1G}", "cannot be made"),
        refused("swap: {file: /var/a, size: 1G}\nmounts: {/var/a: /dev/sdb}", "cannot be made"),
    ]);
    let folder = Folder::with_cluster(&format!("{CURRENT}swap: {{zram: true}}"));
    folder.run("check cluster.yaml --set kubelet_config.failSwapOn=true").refuses("turns swap on");
    folder.run("check cluster.yaml --set swap.size=4096").refuses("`4G`");
}

#[test]
fn what_keeps_data_on_a_disk_needs_its_mount() {
    let mounts = "mounts: {/var/lib: /dev/sdb, /srv/my-data: /dev/sdc}";
    let classic = Folder::with_cluster(&format!("{CLASSIC}{mounts}")).tree("cluster.yaml");
    let all = "RequiredBy=kubelet.service containerd.service docker.service etcd-member.service flanneld.service\n";
    classic.assert_has(&format!("{UNITS}/var-lib.mount"), all);
    classic.assert_has(&format!(r"{UNITS}/srv-my\x2ddata.mount"), "RequiredBy=kubelet.service\n");
    assert_eq!(classic.containing("etcd's data is on this disk"), ["master/etc/kubekiln/etcd-disk-var-lib"]);

    let moved = "os: fedora-coreos\ncontainerd_config: {root: /srv/my-data/images}";
    let fedora = Folder::with_cluster(&format!("{CURRENT}{mounts}\n{moved}")).tree("cluster.yaml");
    let unit = format!(r"{UNITS}/var-srv-my\x2ddata.mount");
    fedora
        .assert_has(&unit, "Where=/var/srv/my-data\n")
        .assert_has(&unit, "RequiredBy=kubelet.service containerd.service\n");
}

#[test]
fn stacks_take_mounts_and_swap() {
    for base in [CLASSIC, CURRENT] {
        let settings = "roles: {master: {mounts: {/var/lib/etcd: /dev/vdb}}, minion: {swap: {zram: true}}}";
        let folder = Folder::with_cluster(&format!("{}\n{settings}", base.lines().next().unwrap()));
        folder.run("render cluster.yaml --format heat --out stack").succeeds_without_warning();
        let stack = folder.files("stack");
        let holds = |role: &str, text: &str| {
            let of_role = stack.paths().into_iter().filter(|path| path.starts_with(&format!("fragments/{role}/")));
            of_role.into_iter().any(|path| crate::common::decoded(stack.text(path)).contains(text))
        };
        assert!(holds("master", "What=/dev/vdb") && !holds("minion", "What=/dev/vdb"));
        assert!(holds("minion", "bin/swap on") && !holds("master", "bin/swap on"));
        folder.run("check cluster.yaml --set format=heat --set swap.device=/dev/vda").refuses("system is installed");
    }
}

#[test]
fn the_review_asks_for_a_reboot_unless_etcd_would_lose_its_disk() {
    let takes = |old: &str, new: &str| {
        let folder = Folder::with_cluster(CURRENT);
        folder.write("old.yaml", format!("mounts: {{{old}}}\nfiles: {{/var/a/b: x}}"));
        folder.write("new.yaml", format!("mounts: {{{new}}}\nfiles: {{/var/a/b: x}}"));
        folder.run("golden update cluster.yaml old.yaml --dir golden").succeeds();
        let report = folder.run("golden check cluster.yaml new.yaml --dir golden --report json").json();
        let groups = report["running_nodes"].as_array().unwrap();
        let master = groups.iter().find(|group| group["nodes"].to_string().contains("master")).unwrap();
        let steps = master["takes"].as_array().unwrap().iter();
        steps.map(|step| step["action"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let (data, etcd) = ("/var/a: /dev/sdb", "/var/lib/etcd: /dev/sdb");
    let tuned = "/var/lib/etcd: {device: /dev/sdb, options: [noatime]}";
    for (old, new) in [("", data), (data, ""), (data, "/var/a: /dev/sdc"), ("", etcd), (etcd, tuned)] {
        assert_eq!(takes(old, new), ["reboot"], "from {old:?} to {new:?}");
    }
    for (old, new) in [(etcd, ""), (etcd, "/var/lib/etcd: /dev/sdc"), ("/var/lib: /dev/sdb", etcd)] {
        assert_eq!(takes(old, new), ["reprovision"], "from {old:?} to {new:?}");
    }
}

#[test]
fn the_kubelet_is_told_of_swap_as_its_release_takes_it() {
    let folder = Folder::with_cluster("api_address: 10.0.0.10\nswap: {zram: true}");
    let tree = |settings: &str| folder.tree(&format!("cluster.yaml --set kube_version={settings}"));
    let config = |settings| tree(settings).yaml("minion/etc/kubernetes/kubelet.yaml");
    let (old, new, system_only) = (config("v1.29.4"), config("v1.34.3"), config("v1.29.4 --set swap.for_pods=false"));
    assert!([&old, &new, &system_only].iter().all(|config| config["failSwapOn"] == false));
    assert!([&old, &new].iter().all(|config| config["memorySwap"]["swapBehavior"] == "LimitedSwap"));
    assert!(old["featureGates"]["NodeSwap"] == true && new["featureGates"]["NodeSwap"].is_null());
    assert!(system_only["memorySwap"].is_null());
    tree("v1.18.8").assert_has("minion/etc/systemd/system/kubelet.service", "--fail-swap-on=false");
    tree("v1.7.16").assert_nowhere("--fail-swap-on");
}

#[test]
fn fedora_coreos_turns_on_no_zram_unless_the_user_does() {
    const CONFIG: &str = "minion/etc/systemd/zram-generator.conf";
    let folder = Folder::with_cluster(&format!("{CURRENT}os: fedora-coreos"));
    assert!(folder.tree("cluster.yaml").text(CONFIG).lines().all(|line| line.starts_with('#')));
    folder
        .write("own.yaml", "files: {/etc/systemd/zram-generator.conf: '[zram0]'}\nkubelet_config: {failSwapOn: false}");
    folder.tree("cluster.yaml own.yaml").assert_has(CONFIG, "[zram0]");
}

#[test]
fn a_flag_may_name_a_file_that_is_on_a_disk_already() {
    let folder = Folder::with_cluster(&format!("{CURRENT}extra_args: {{apiserver: {{oidc-ca-file: /var/a/ca.pem}}}}"));
    folder.write("mount.yaml", "mounts: {/var/a: /dev/sdb}");
    folder.run("check cluster.yaml").says("nothing puts on the node");
    folder.run("check cluster.yaml mount.yaml").says("whoever filled the disk on /var/a").omits("nothing puts");
}
