//! `cloud_provider: openstack`: who gets what, and what is refused. tests/real has the real API server.

use crate::access::{assert_finds, check, flags, rendered};
use crate::common::{CLASSIC, CURRENT, Folder};

const ON: &str = "cluster_name: shop\ncloud_provider: openstack\nauth_url: https://keystone.example/v3\n\
                  application_credential_id: abc\napplication_credential_secret: secret-of-the-cloud\n";
const TRUST: &str = "cloud_provider: openstack\nmagnum_url: http://cloud.example/v1\nauth_url: http://cloud.example/v3\n\
                     cluster_uuid: id-in-magnum\ntrustee_user_id: b\ntrustee_password: password-of-the-trustee\n\
                     trust_id: trust-of-the-owner\n";
const CONTROLLER: &str = "openstack-cloud-controller-manager";

#[test]
fn only_a_master_has_the_credential_and_every_kubelet_waits_for_the_controller() {
    let files = rendered(CURRENT, ON);
    assert_eq!(files.containing("secret-of-the-cloud"), ["master/etc/kubekiln/cloud.env"]);
    assert_eq!(files.file("master/etc/kubekiln/cloud.env").mode & 0o777, 0o600);
    for role in ["master", "minion"] {
        files.assert_has(&format!("{role}/etc/systemd/system/kubelet.service"), "--cloud-provider=external");
    }
    for text in ["cloud.conf", "cinder"] {
        assert!(files.containing(text).iter().all(|path| path.starts_with("master/")), "{text}");
    }
    assert!(!files.text("master/etc/kubernetes/addons/cinder-csi.yaml").contains("cloud.conf"));
    rendered(CURRENT, &format!("{ON}cinder_csi: false")).assert_nowhere("cinder-csi-plugin");
}

#[test]
fn load_balancers_are_marked_with_a_name_that_no_other_cluster_has() {
    assert_eq!(flags(&rendered(CURRENT, ON), CONTROLLER, "--cluster-name"), ["--cluster-name=shop"]);
    let files = rendered(CURRENT, TRUST);
    assert_eq!(flags(&files, CONTROLLER, "--cluster-name"), ["--cluster-name=id-in-magnum"]);
    files.assert_has("master/etc/kubekiln/cloud.env", "trust-of-the-owner");
    check(CURRENT, &ON.replace("cluster_name: shop\n", "")).refuses("each other's load balancers");
}

#[test]
fn the_images_fit_the_release_and_follow_the_repository() {
    let folder = Folder::with_cluster(&format!("{CURRENT}{ON}image_repository: mirror.example/k8s\n"));
    for (version, controller, provisioner) in [("v1.29.4", "v1.29.1", "v3.6.2"), ("v1.35.0", "v1.35.0", "v5.3.0")] {
        let arguments = format!("cluster.yaml --set kube_version={version}");
        let listed = folder.run(&format!("artifacts {arguments}")).succeeds();
        let listed = listed.prints(&format!("mirror.example/k8s/{CONTROLLER}:{controller}"));
        let listed = listed.prints(&format!("mirror.example/k8s/csi-provisioner:{provisioner}"));
        let files = folder.tree(&arguments);
        for path in files.containing("image: ") {
            for image in files.text(path).lines().filter_map(|line| line.trim().strip_prefix("image: ")) {
                assert!(listed.stdout.contains(image.trim_matches('"')) && image.contains("mirror.example"), "{image}");
            }
        }
        let needs_flag = files.text("master/etc/kubernetes/addons/cinder-csi.yaml").contains("no-os-client");
        assert_eq!(needs_flag, version == "v1.29.4");
    }
}

#[test]
fn what_cannot_work_is_refused_where_it_is_written() {
    let on = format!("{CURRENT}{ON}");
    assert_finds(CLASSIC, "error[platform]", "cloud_provider: openstack", "no meaning on container-linux");
    assert_finds(CURRENT, "error[cloud-provider]", "cloud_provider: openstack", "application_credential_secret");
    assert_finds(CURRENT, "warning[no-effect]", "openstack_region: one", "without OpenStack's cloud provider");
    let driver = "kube_version: v1.34.3\nformat: magnum\n";
    assert_finds(driver, "error[cloud-provider]", "application_credential_id: abc", "would share");
    for (finding, layer, text) in [
        ("error[cloud-provider]", "cloud_config: {Balancer: {enabled: false}}", "no section"),
        ("error[cloud-provider]", "cloud_config: {Global: {user-id: me}}", "of the login"),
        ("error[cloud-provider]", "cloud_config: {LoadBalancer: {monitor-delay: 5}}", "a duration"),
        ("error[cloud-provider]", "extra_args: {kubelet: {cloud-provider: null}}", "no provider ID"),
        ("warning[cloud-setting]", "cloud_config: {LoadBalancer: {lb-metod: x}}", "lb-method"),
        ("warning[cloud-setting]", "extra_args: {kubelet: {root-dir: /var/lib/other}}", "no volumes"),
    ] {
        assert_finds(&on, finding, layer, text);
    }
}

#[test]
#[ignore = "long"]
fn the_default_name_must_be_spelt_out() {
    let nameless = ON.replace("cluster_name: shop\ncloud_provider: openstack\n", "");
    for base in [CURRENT, "kube_version: v1.34.3\nformat: heat\n"] {
        let base = format!("{base}{nameless}allow: [cloud-setting]\n");
        assert_finds(
            &base,
            "error[cloud-setting]",
            "cloud_provider: openstack",
            "a running cluster must keep its name",
        );
        check(&base, "cloud_provider: openstack\ncluster_name: kubernetes").succeeds().omits("cloud-setting");
    }
    // Magnum's ID marks the load balancers.
    check(CURRENT, TRUST).succeeds().omits("cloud-setting");
    check("kube_version: v1.34.3\nformat: magnum\n", "cloud_provider: openstack").succeeds().omits("cloud-setting");
}

#[test]
fn the_review_says_what_turning_it_on_or_off_leaves_to_do() {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("on.yaml", ON).write("more.yaml", "cloud_config: {LoadBalancer: {internal-lb: true}}");
    folder.run("golden update cluster.yaml --dir off").succeeds();
    folder.run("golden update cluster.yaml on.yaml --dir on").succeeds();

    let on = folder.run("golden check cluster.yaml on.yaml --dir off").exits(1);
    on.prints("kubectl taint node").prints("restart kubelet.service").omits("secret-of-the-cloud");
    folder.run("golden check cluster.yaml --dir on").exits(1).prints("first delete the Services and claims");
    let changed = folder.run("golden check cluster.yaml on.yaml more.yaml --dir on").exits(1);
    changed.prints("kubekiln-cloud.service").prints(CONTROLLER).prints("static pod cinder-csi-controller");
}
