//! Every supported release, and the parameters that must take effect wherever they apply.

use crate::common::{CLASSIC, CURRENT, Files, Folder};

fn command(tree: &Files, pod: &str) -> Vec<String> {
    let pod = tree.yaml(&format!("master/etc/kubernetes/manifests/{pod}.yaml"));
    serde_yaml::from_value(pod["spec"]["containers"][0]["command"].clone()).unwrap()
}

fn render(folder: &Folder, version: &str) -> Files {
    let line = format!("render cluster.yaml --set kube_version={version} --format tree --out out");
    folder.run(&line).succeeds_without_warning();
    folder.files("out")
}

#[test]
fn every_classic_minor_gets_its_subcommands_and_wrapper_settings() {
    let folder = Folder::with_cluster(CLASSIC);
    for minor in 5..=18 {
        let tree = render(&folder, &format!("v1.{minor}.2"));
        for name in ["apiserver", "controller-manager", "scheduler", "proxy"] {
            let subcommand = if minor >= 15 { format!("kube-{name}") } else { name.to_owned() };
            assert_eq!(command(&tree, &format!("kube-{name}"))[..2], ["/hyperkube", &subcommand], "v1.{minor}");
        }
        let kubelet = tree.text("minion/etc/systemd/system/kubelet.service");
        assert!(kubelet.contains("ExecStart=/usr/lib/coreos/kubelet-wrapper"));
        assert!(kubelet.contains(&format!("KUBELET_IMAGE_TAG=v1.{minor}.2\n")));
        assert_eq!(kubelet.contains("--exec=/usr/local/bin/kubelet"), minor >= 17, "v1.{minor}");
        assert_eq!(kubelet.contains("--require-kubeconfig"), minor < 8, "v1.{minor}");
        assert!(minor < 15 || !kubelet.contains("--allow-privileged"), "v1.{minor}");
    }
}

#[test]
fn every_current_minor_gets_its_binaries_and_images() {
    let folder = Folder::with_cluster(CURRENT);
    for minor in 29..=37 {
        let tree = render(&folder, &format!("v1.{minor}.2"));
        for name in ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
            assert_eq!(command(&tree, name)[0], name);
            tree.assert_has(&format!("master/etc/kubernetes/manifests/{name}.yaml"), &format!("/{name}:v1.{minor}.2"));
        }
        tree.assert_has("minion/etc/kubekiln/downloads", &format!("/v1.{minor}.2/bin/linux/amd64/kubelet"));
        tree.assert_has("minion/etc/systemd/system/kubelet.service", "ExecStart=/usr/bin/env /opt/bin/kubelet");
        tree.assert_nowhere("hyperkube").assert_nowhere("kubelet-wrapper");
    }
}

#[test]
fn a_release_between_the_stacks_is_refused_and_a_future_one_warns() {
    let folder = Folder::with_cluster(CURRENT);
    for version in ["v1.4.9", "v1.19.0", "v1.28.15"] {
        folder
            .run(&format!("check cluster.yaml --set kube_version={version}"))
            .refuses("has no stack for")
            .has_errors(1);
    }
    folder.run("check cluster.yaml --set kube_version=v1.45.0").succeeds().says("is newer than v1.37");
}

#[test]
fn the_headline_parameters_leave_no_default_behind() {
    let folder = Folder::with_cluster(
        "api_address: 10.0.0.10\nkube_version: v1.9.6+own.1\nhyperkube_image_repo: reg.example:5000/own/kube\n\
         kube_certs_path: /srv/pki\nhost_certs_path: /srv/public-cas\ninsecure_registry_url: reg.example:5000\n",
    );
    let tree = folder.tree("cluster.yaml");
    for default in ["/etc/kubernetes/ssl", "/usr/share/ca-certificates", "k8s.io/hyperkube", "coreos/hyperkube"] {
        tree.assert_nowhere(default);
    }
    let image = "reg.example:5000/own/kube:v1.9.6_own.1";
    for pod in ["apiserver", "controller-manager", "scheduler", "proxy"] {
        tree.assert_has(&format!("master/etc/kubernetes/manifests/kube-{pod}.yaml"), image);
    }
    tree.assert_has("master/opt/kubekiln/bin/client", image);
    for node in ["master", "minion"] {
        for (path, text) in [
            ("etc/systemd/system/kubelet.service", "KUBELET_IMAGE_URL=docker://reg.example:5000/own/kube\n"),
            ("etc/systemd/system/kubelet.service", "KUBELET_IMAGE_TAG=v1.9.6_own.1\n"),
            ("etc/systemd/system/kubelet.service", "source=/srv/pki"),
            ("etc/kubernetes/config/worker-kubeconfig.yaml", "/srv/pki/ca.pem"),
            ("etc/kubernetes/manifests/kube-proxy.yaml", "/srv/public-cas"),
            ("etc/systemd/system/docker.service.d/30-kubekiln-registry.conf", "--insecure-registry=reg.example:5000"),
        ] {
            tree.assert_has(&format!("{node}/{path}"), text);
        }
    }
}

#[test]
fn the_certificate_paths_leave_no_default_behind_on_the_current_stack() {
    let folder =
        Folder::with_cluster(&format!("{CURRENT}kube_certs_path: /srv/pki\nhost_certs_path: /srv/public-cas\n"));
    let tree = folder.tree("cluster.yaml");
    tree.assert_nowhere("/etc/kubernetes/ssl").assert_nowhere("/usr/share/ca-certificates");
    tree.assert_has("master/etc/kubernetes/manifests/kube-apiserver.yaml", "/srv/public-cas");
    tree.assert_has("master/etc/kubernetes/manifests/etcd.yaml", "/srv/pki/");
}

#[test]
fn a_flag_is_judged_by_the_release() {
    let check = |version: &str, flag: &str| {
        let folder = Folder::empty();
        folder
            .write("a.yaml", CURRENT)
            .run(&format!("check a.yaml --set kube_version={version} --set extra_args.{flag}=1"))
    };
    check("v1.14.0", "kubelet.allow-privileged").succeeds_without_warning();
    check("v1.15.0", "kubelet.allow-privileged").refuses("removed in v1.15").has_errors(1);
    check("v1.34.3", "apiserver.insecure-port").refuses("removed in v1.24").has_errors(1);
    check("v1.9.6", "apiserver.enable-admission-plugins").refuses("added in v1.10").has_errors(1);
    check("v1.34.3", "kubelet.max-pod").refuses("did you mean `max-pods`?").has_errors(1);
    check("v1.34.3", "kubelet.from-a-fork").succeeds().says("is not a known flag of kubelet");
}

#[test]
fn extra_args_add_replace_and_remove_flags() {
    let flags = "extra_args:\n  apiserver: {--v: 4, authorization-mode: RBAC, allow-privileged: null}\n";
    let words = command(&Folder::with_cluster(&format!("{CURRENT}{flags}")).tree("cluster.yaml"), "kube-apiserver");
    let named = |flag: &str| words.iter().filter(|word| word.starts_with(flag)).collect::<Vec<_>>();
    assert_eq!(named("--v="), ["--v=4"]);
    assert_eq!(named("--authorization-mode"), ["--authorization-mode=RBAC"]);
    assert!(named("--allow-privileged").is_empty());
}
