//! What the classic stack needs because its kubelet runs under rkt. tests/real boots it.

use crate::common::{CLASSIC, Folder};

#[test]
fn a_host_path_has_a_type_only_where_the_kubelet_can_check_it() {
    let layer = "files: {/etc/site.conf: x, /etc/kubernetes/site.conf: x}\n\
                 extra_volumes: {scheduler: {/etc/site.conf: {}, /etc/kubernetes/site.conf: {}}}\n";
    let folder = Folder::with_cluster(CLASSIC);
    let tree = folder.write("own.yaml", layer).tree("cluster.yaml own.yaml");
    let pod = "master/etc/kubernetes/manifests/kube-scheduler.yaml";
    tree.assert_has(pod, "hostPath: {path: /etc/site.conf}");
    tree.assert_has(pod, "hostPath: {path: /etc/kubernetes/site.conf, type: File}");
}

#[test]
fn the_kubelets_certificates_are_mounted_unless_another_mount_holds_them() {
    let folder = Folder::with_cluster(CLASSIC);
    let tree = folder.tree("cluster.yaml");
    let unit = tree.text("minion/etc/systemd/system/kubelet.service");
    let filter = unit.lines().find_map(|line| line.strip_prefix("ExecStartPre=/bin/sh -c ")).unwrap();
    let filter = filter.replace("$$", "$").replace(" >/run/kubekiln/kubelet.env", "");
    let passed_on = |path: &str| {
        folder.shell(&format!("RKT_RUN_ARGS='--a --mount volume=certs,target={path} --b' sh -c {filter}")).succeeds()
    };
    for path in ["/etc/kubernetes/ssl", "/var/lib/kubelet/tls", "/var/log"] {
        assert_eq!(passed_on(path).stdout, "RKT_RUN_ARGS=--a --b\n");
    }
    for path in ["/srv/kube/tls", "/etc/kubernetes-tls", "/srv/etc/kubernetes/ssl"] {
        assert_eq!(passed_on(path).stdout, format!("RKT_RUN_ARGS=--a --mount volume=certs,target={path} --b\n"));
    }
}
