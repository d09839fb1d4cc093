//! `etcd_backup`. tests/real/test_etcd_backup.py runs the scripts.

use serde_json::json;

use crate::common::{CLASSIC, CURRENT, Folder};

#[test]
fn masters_save_snapshots_unless_told_not_to_or_none_could_hold_the_cluster() {
    let timer = "master/etc/systemd/system/kubekiln-etcd-backup.timer";
    for (base, layer, has_timer) in [
        (CURRENT, "{}", true),
        (CLASSIC, "kube_version: v1.16.4", true),
        (CURRENT, "etcd_backup: false", false),
        (CURRENT, "etcd_backup: {enabled: false, keep: 3}", false),
        (CLASSIC, "kube_version: v1.5.2_coreos.1", false),
    ] {
        let tree = Folder::with_cluster(base).write("own.yaml", layer).tree("cluster.yaml own.yaml");
        assert_eq!(tree.has(timer), has_timer, "{layer}");
        assert!(!tree.has("master/opt/kubekiln/bin/etcd-restore") && !tree.has(&timer.replace("master/", "minion/")));
    }
}

#[test]
fn only_snapshots_that_nobody_sized_are_held_to_a_tenth_of_the_disk() {
    let folder = Folder::with_cluster(CURRENT);
    for (setting, percent) in
        [("every=1h", 10), ("keep=50", 100), ("folder=/var/lib/a", 100), ("max_disk_percent=5", 5)]
    {
        let tree = folder.tree(&format!("cluster.yaml --set etcd_backup.{setting}"));
        assert!(
            tree.text("master/etc/kubekiln/etcd-backup.env").contains(&format!("PERCENT={percent}\n")),
            "{setting}"
        );
    }
}

#[test]
fn the_masters_of_a_cluster_that_asks_also_get_the_restore_script() {
    for base in [CURRENT, CLASSIC] {
        let folder = Folder::with_cluster(base);
        let [without, with] = ["false", "90m"].map(|it| folder.tree(&format!("cluster.yaml --set etcd_backup={it}")));
        assert!(without.paths().iter().all(|path| !path.contains("etcd-backup") && !path.contains("etcd-restore")));
        let added: Vec<_> = with.paths().into_iter().filter(|path| !without.paths().contains(path)).collect();
        assert!(added.contains(&"master/opt/kubekiln/bin/etcd-restore"), "{added:?}");
        assert!(added.iter().all(|path| path.starts_with("master/")), "{added:?}");
        assert!(with.text("master/etc/systemd/system/kubekiln-etcd-backup.timer").contains("OnUnitActiveSec=90m\n"));
    }
}

#[test]
fn turning_it_on_or_changing_it_restarts_no_part_of_the_cluster() {
    let folder = Folder::with_cluster(CURRENT);
    let hook = "etcd_backup: {every: 1h, keep: 3, folder: /var/lib/other, hook: 'cp \"$1\" /srv'}\n";
    for layer in ["etcd_backup: false\n", "{}\n", "etcd_backup: {}\n", hook, "etcd_backup: false\n"] {
        folder.write("backup.yaml", layer);
        if folder.exists("golden") {
            let report = folder.run("golden check cluster.yaml backup.yaml --dir golden --report json").exits(1).json();
            assert_eq!(report["running_nodes"][0]["nodes"], json!(["master"]));
            for step in report["running_nodes"][0]["takes"].as_array().unwrap() {
                assert!(step["name"].as_str().unwrap().starts_with("kubekiln-etcd-backup."), "{step}");
            }
        }
        folder.run("golden update cluster.yaml backup.yaml --dir golden").succeeds();
    }
}

#[test]
fn a_stack_takes_it() {
    let folder = Folder::with_examples();
    folder.write("backup.yaml", "etcd_backup: {hook: 'cp \"$1\" /srv'}\n");
    for stack in ["params/heat.yaml", "params/environments/coreos.yaml --format heat --set kube_version=v1.18.8"] {
        folder.run(&format!("check backup.yaml {stack}")).succeeds();
    }
}

#[test]
fn what_would_give_no_backup_is_refused() {
    let folder = Folder::with_cluster(CURRENT);
    for (layer, message) in [
        ("etcd_backup: {every: 6}", "minutes, hours or days"),
        ("etcd_backup: {every: 0h}", "minutes, hours or days"),
        ("etcd_backup: {keep: 0}", "keep"),
        ("etcd_backup: {folder: /var/lib/etcd/old}", "lost with etcd's own data"),
        ("{etcd_backup: {folder: /var/db/x}, extra_args: {etcd: {data-dir: /var/db}}}", "lost with etcd's own data"),
        ("etcd_backup: {folder: /tmp/etcd}", "that lasts"),
        ("etcd_backup: {folder: /usr/share/etcd}", "that lasts"),
        ("{etcd_backup: 6h, kube_version: v1.5.2_coreos.1}", "no snapshot holds"),
    ] {
        folder
            .write("backup.yaml", layer)
            .run("check cluster.yaml backup.yaml")
            .refuses(message)
            .says("backup.yaml:1:");
    }
}
