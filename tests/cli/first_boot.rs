//! What shortens a master's first boot. tests/real boots it, and benches/ times it.

use crate::common::{CLASSIC, CURRENT, Folder};

const UNIT: &str = "etc/systemd/system/kubekiln-pull.service";
const LIST: &str = "etc/kubekiln/first-pulls";
const CRI: &str = "containerd_config:\n  plugins:\n    io.containerd.grpc.v1.cri:";

/// The last part of each image's name, without its tag.
fn pulled(parameters: &str) -> Vec<String> {
    let tree = Folder::with_cluster(&format!("{CURRENT}{parameters}")).tree("cluster.yaml");
    assert!(!tree.has(&format!("minion/{UNIT}")));
    tree.assert_has(&format!("master/{UNIT}"), LIST);
    let images = tree.text(&format!("master/{LIST}")).lines();
    let name = |image: &str| {
        assert!(tree.containing(image).len() > 1, "nothing else names {image}");
        image.rsplit(['/', ':']).nth(1).unwrap().to_owned()
    };
    images.map(name).collect()
}

#[test]
fn a_master_pulls_the_images_that_it_needs_to_get_ready() {
    let control_plane = ["pause", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
    assert_eq!(pulled("network_driver: none\nkube_proxy: none\n"), control_plane);
    assert_eq!(pulled("")[control_plane.len()..], ["kube-proxy", "flannel", "flannel-cni-plugin"]);
    assert_eq!(pulled("images: {etcd: 'own.example/store:3.6.5'}\n")[1], "store");
}

#[test]
fn nothing_is_pulled_ahead_where_the_kubelet_might_pull_otherwise() {
    for parameters in [
        format!("{CURRENT}{CRI} {{registry: {{config_path: /etc/own}}}}\n"),
        format!("{CURRENT}{CRI} {{containerd: {{snapshotter: native}}}}\n"),
        format!("{CURRENT}containerd_config: {{grpc: {{address: /run/own.sock}}}}\n"),
        CLASSIC.to_owned(),
    ] {
        let tree = Folder::with_cluster(&parameters).tree("cluster.yaml");
        assert!(tree.has("master/etc/systemd/system/kubelet.service"));
        assert!(!tree.has(&format!("master/{UNIT}")), "{parameters}");
    }

    let folder = Folder::with_cluster(CURRENT);
    folder.run("templates export current/etcd.yaml --dir own").succeeds();
    assert!(!folder.tree("cluster.yaml --templates own").has(&format!("master/{UNIT}")));
}

#[test]
fn another_image_restarts_only_its_own_pod() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("golden update cluster.yaml --dir golden").succeeds();
    let check = folder.run("golden check cluster.yaml --dir golden --set images.etcd=own.example/etcd:3.6.5").exits(1);
    check.prints(LIST).omits("restart kubekiln-pull").omits("restart kubelet");
}

#[test]
fn the_controller_managers_quick_start_yields_to_the_users_flags() {
    let folder = Folder::with_cluster(CURRENT);
    let pod = "master/etc/kubernetes/manifests/kube-controller-manager.yaml";
    folder.tree("cluster.yaml").assert_has(pod, "--kube-api-burst=200").assert_has(pod, "retry-period=1s");

    folder
        .write("own.yaml", "extra_args: {controller_manager: {kube-api-burst: 50, leader-elect-retry-period: null}}\n");
    let tree = folder.tree("cluster.yaml own.yaml");
    tree.assert_has(pod, "--kube-api-burst=50").assert_nowhere("burst=200").assert_nowhere("retry-period");
}
