//! kubekiln's own mounts, probes, ports and flags follow the user's settings, or a finding says that they cannot.

use serde_yaml::Value;

use crate::common::{CLASSIC, Files, Folder, Run, checkout};

const BASE: &str =
    "kube_version: v1.34.3\nnodes:\n  master: {role: master, ip: 10.0.0.10}\n  minion: {role: minion, ip: 10.0.0.20}\n";
const AUDIT: &str = r#""apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]\n""#;
const UNIT: &str = r#"units: {agent.service: {content: "[Service]\nExecStart=/usr/bin/agent\n"}}"#;

fn check(base: &str, layer: &str) -> Run {
    Folder::empty().write("base.yaml", base).write("own.yaml", layer).run("check base.yaml own.yaml")
}

/// `finding` is such as `error[port-clash]`, and must point at the layer's last line.
#[track_caller]
fn assert_finds(base: &str, finding: &str, layer: &str, text: &str) {
    let run = check(base, layer).exits(if finding.starts_with("error") { 2 } else { 0 }).says(text);
    let place = format!("--> own.yaml:{}:", layer.lines().count());
    let mut places = run.stderr.split(finding).skip(1).filter_map(|rest| rest.lines().nth(1));
    assert!(places.any(|line| line.contains(&place)), "expected {finding} at {place}\n{run}");
}

#[track_caller]
fn rendered(base: &str, layer: &str) -> Files {
    let folder = Folder::with_cluster(base);
    folder.write("own.yaml", layer).run("check cluster.yaml own.yaml").succeeds_without_warning();
    folder.tree("cluster.yaml own.yaml")
}

fn pod(files: &Files, name: &str) -> Value {
    files.yaml(&format!("master/etc/kubernetes/manifests/{name}.yaml"))["spec"].clone()
}

/// Each mount as `PATH ro` or `PATH rw`, once its volume is seen to be the same path of the host.
fn mounts(spec: &Value) -> Vec<String> {
    let describe = |mount: &Value| {
        let volume = spec["volumes"].as_sequence().unwrap().iter().find(|it| it["name"] == mount["name"]).unwrap();
        assert_eq!(volume["hostPath"]["path"], mount["mountPath"]);
        format!("{} {}", mount["mountPath"].as_str().unwrap(), if mount["readOnly"] == true { "ro" } else { "rw" })
    };
    spec["containers"][0]["volumeMounts"].as_sequence().unwrap().iter().map(describe).collect()
}

#[track_caller]
fn assert_added_mounts(layer: &str, name: &str, expected: &[&str]) {
    let usual = mounts(&pod(&rendered(BASE, "{}"), name));
    assert_eq!(mounts(&pod(&rendered(BASE, layer), name))[usual.len()..], *expected);
}

fn audit(policy: &str, log: &str) -> String {
    format!(
        "files: {{{policy}: {AUDIT}}}\nextra_args: {{apiserver: {{audit-policy-file: {policy}, audit-log-maxage: 7, audit-log-path: {log}}}}}\n"
    )
}

#[test]
fn a_pod_mounts_what_its_flags_name() {
    for (policy, log, added) in [
        (
            "/etc/kubernetes/audit.yaml",
            "/var/log/kubernetes/audit.log",
            &["/var/log/kubernetes rw", "/etc/kubernetes/audit.yaml ro"][..],
        ),
        ("/etc/kubernetes/config/audit.yaml", "/var/log/audit.log", &["/var/log rw"]),
        ("/srv/audit/policy.yaml", "/srv/audit/audit.log", &["/srv/audit rw"]),
        ("/etc/12/policy.yaml", "'-'", &["/etc/12 ro"]),
    ] {
        assert_added_mounts(&audit(policy, log), "kube-apiserver", added);
    }
    assert_added_mounts("extra_args: {etcd: {wal-dir: /var/lib/etcd/wal}}", "etcd", &[]);
    assert_added_mounts(
        "extra_args: {etcd: {data-dir: /mnt/data, wal-dir: /var/data/wal}}",
        "etcd",
        &["/mnt/data rw", "/var/data rw"],
    );
    // The host cannot make this folder, and a mount would keep the pod from starting.
    let layer = "extra_args: {controller_manager: {flex-volume-plugin-dir: /usr/libexec/flex}}";
    assert_finds(BASE, "warning[unmounted-path]", layer, "goes with the container");
}

#[test]
fn a_pod_mounts_what_its_files_name() {
    let layer = r#"
extra_args: {apiserver: {admission-control-config-file: /etc/kubernetes/admission.yaml}}
files:
  /etc/kubernetes/admission.yaml: |
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins: [{name: PodSecurity, path: psa.yaml}]
  /etc/kubernetes/psa.yaml: "apiVersion: pod-security.admission.config.k8s.io/v1\nkind: PodSecurityConfiguration\n"
"#;
    assert_added_mounts(layer, "kube-apiserver", &["/etc/kubernetes/psa.yaml ro", "/etc/kubernetes/admission.yaml ro"]);
    let misspelt = layer.replace("path: psa", "path: pas");
    check(BASE, &misspelt)
        .refuses("`path` on line 3 of /etc/kubernetes/admission.yaml")
        .says("own.yaml:4")
        .says("psa.yaml?");
}

#[test]
fn extra_volumes_add_mounts() {
    let layer =
        "extra_volumes: {scheduler: {/var/run/kms: {read_only: false}, /opt/kms: {}, /etc/kubernetes/config: {}}}";
    assert_added_mounts(layer, "kube-scheduler", &["/var/run/kms rw", "/opt/kms ro"]);
    rendered(BASE, "extra_volumes: {proxy: {/opt/a: {}}}").assert_has(
        "master/etc/kubernetes/addons/kube-proxy.yaml",
        "        - {name: a, mountPath: /opt/a, readOnly: true}\n",
    );
    for (base, finding, layer) in [
        (BASE, "error[read-only-mount]", "extra_volumes: {scheduler: {/etc/kubernetes/config: {read_only: false}}}"),
        (BASE, "error[unmounted-path]", "roles: {minion: {extra_volumes: {proxy: {/opt/a: {}}}}}"),
        (CLASSIC, "error[unmounted-path]", "extra_volumes: {etcd: {/opt/a: {}}}"),
    ] {
        assert_finds(base, finding, layer, "");
    }
}

#[test]
fn an_override_neither_loses_nor_repeats_a_mount() {
    let folder = Folder::with_cluster(BASE);
    folder.write("own.yaml", audit("/etc/audit/policy.yaml", "/var/log/kubernetes/audit.log"));
    let expected = mounts(&pod(&folder.tree("cluster.yaml own.yaml"), "kube-apiserver"));
    let released = checkout("tests/frozen/0.1.0/templates");
    for (index, name) in ["pod", "kube-apiserver", "kube-controller-manager"].into_iter().enumerate() {
        let name = format!("common/{name}.yaml");
        folder.write(&format!("old-{index}/{name}"), std::fs::read(released.join(&name)).unwrap());
        let files = folder.tree(&format!("cluster.yaml own.yaml --templates old-{index}"));
        assert_eq!(mounts(&pod(&files, "kube-apiserver")), expected);
        assert_eq!(
            mounts(&pod(&files, "kube-controller-manager")).iter().filter(|it| it.contains("ca-key")).count(),
            1
        );
    }

    // In flow style, and with the policy at another path than on the host.
    let flow = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {volumes: [{name: a, hostPath: {path: /etc/audit} }],\n \
                containers: [{name: a, image: a, volumeMounts: [{name: a, mountPath: /policies}]}]} }\n";
    folder.write("flow/common/kube-apiserver.yaml", flow);
    let arguments =
        "cluster.yaml own.yaml --templates flow --set extra_args.apiserver.audit-policy-file=/policies/policy.yaml";
    folder.run(&format!("check {arguments}")).succeeds_without_warning();
    let files = folder.tree(arguments);
    let mounted = pod(&files, "kube-apiserver")["containers"][0]["volumeMounts"].clone();
    let mounted: Vec<_> = mounted.as_sequence().unwrap().iter().map(|it| it["mountPath"].as_str().unwrap()).collect();
    assert_eq!(mounted, ["/policies", "/etc/kubernetes/ssl", "/var/log/kubernetes"]);
}

#[test]
fn a_stack_mounts_the_same() {
    let layer = audit("/etc/audit/policy.yaml", "/var/log/kubernetes/audit.log")
        .replace("{audit-", "{client-ca-file: /etc/kubernetes/ssl/ca.pem, audit-")
        + "kubelet_config: {port: 10350}\n";
    let folder = Folder::with_cluster("kube_version: v1.34.3\nformat: heat\n");
    folder.write("own.yaml", layer).run("golden update cluster.yaml own.yaml --dir golden").succeeds();
    let stack = folder.files("golden");
    stack.assert_has(
        "roles/master/files/etc/kubernetes/manifests/kube-apiserver.yaml",
        "mountPath: /var/log/kubernetes}",
    );
    stack
        .assert_has("stack/kubecluster.yaml", "port_range_min: 10350")
        .assert_nowhere("mountPath: /etc/kubernetes/ssl");
}

#[test]
fn a_file_that_cannot_be_there_is_an_error_and_one_that_could_a_warning() {
    for layer in [
        "extra_args: {apiserver: {authentication-config: /etc/kubernetes/config/typo.yaml}}",
        "extra_args: {apiserver: {etcd-cafile: /etc/kubernetes/ssl/etcd/ca.pem}}",
        "extra_args: {apiserver: {service-account-key-file: [/etc/old.pem, /etc/kubernetes/ssl/service-account.pem]}}",
        "extra_args: {scheduler: {config: scheduler.yaml}}",
        "extra_args: {kubelet: {config_dir: /etc/kubelet.d}}",
        "kubelet_config: {tlsCertFile: ssl/apiserver.pem, tlsPrivateKeyFile: ssl/apiserver-key.pem}",
        "containerd_config: {imports: [more.toml]}",
        "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {containerd: {runtimes: {runc: {base_runtime_spec: /etc/spec}}}}}}",
    ] {
        assert_finds(BASE, "error[missing-file]", layer, "which nothing puts on the node");
        assert_finds(
            BASE,
            "warning[missing-file]",
            &format!("{UNIT}\n{layer}"),
            "only if /etc/systemd/system/agent.service",
        );
    }
    let webhook = "extra_args: {apiserver: {audit-webhook-config-file: /etc/a/hook}}";
    assert_finds(BASE, "warning[missing-file]", webhook, "");
    let with_policy = audit("/etc/a/policy.yaml", "'-', audit-webhook-config-file: /etc/a/hook");
    assert_finds(BASE, "error[missing-file]", &with_policy, "/etc/a/hook");
    let on_masters = "roles: {master: {files: {/etc/ca.pem: a}}}\nextra_args: {kubelet: {client-ca-file: /etc/ca.pem}}";
    assert_finds(BASE, "error[missing-file]", on_masters, "give it to this minion too");
    let on_a_disk = "ignition: {storage: {links: [{path: /etc/a, target: /var/a}]}}\nextra_args: {kubelet: {client-ca-file: /etc/a/b}}";
    assert_finds(BASE, "warning[missing-file]", on_a_disk, "only if `ignition`");
    assert_finds(BASE, "warning[missing-file]", "kubelet_config: {resolvConf: /etc/pods.resolv}", "");
    assert_finds(
        BASE,
        "warning[missing-file]",
        "kubelet_config: {containerRuntimeEndpoint: 'unix:///run/crio/crio.sock'}",
        "",
    );
}

#[test]
fn files_that_are_fetched_made_at_boot_or_on_the_system_are_there() {
    for layer in [
        "ignition: {storage: {files: [{path: /etc/ca.pem, contents: {source: 'https://a.example/ca'}}]}}\n\
         extra_args: {kubelet: {client-ca-file: /etc/ca.pem}}",
        "extra_args: {scheduler: {requestheader-client-ca-file: /etc/kubernetes/ssl/front-proxy-ca.pem}}",
        "extra_args: {controller_manager: {root-ca-file: /etc/ssl/certs/ca-certificates.crt}}",
        "kubelet_config: {resolvConf: /etc/resolv.conf}\ncontainerd_config: {imports: [/etc/containerd/conf.d/*.toml]}",
    ] {
        check(BASE, layer).succeeds_without_warning();
    }
}

#[test]
fn a_path_in_a_secret_is_checked_when_it_is_read_and_never_quoted() {
    let kubeconfig =
        "apiVersion: v1\nkind: Config\nclusters: [{name: a, cluster: {certificate-authority: /etc/canary.pem}}]\n";
    let layer = "files: {/etc/hook/kubeconfig: {content: {file: hook}}, /etc/canary.pem: a}\n\
                 extra_args: {apiserver: {authentication-token-webhook-config-file: /etc/hook/kubeconfig}}\n";
    let folder = Folder::with_cluster(BASE);
    folder.write("hook", kubeconfig).write("own.yaml", layer);
    let run = folder.run("render cluster.yaml own.yaml --out out").succeeds();
    run.says("names a path, which the pod does not mount").says("extra_volumes.apiserver").omits("names /etc/canary");
    folder.write("more.yaml", "extra_volumes: {apiserver: {/etc/canary.pem: {}}}\n");
    folder.run("render cluster.yaml own.yaml more.yaml --out out").succeeds_without_warning();
}

#[test]
fn a_path_that_the_program_cannot_use_is_reported() {
    let policy = "/etc/kubernetes/config/audit.yaml";
    assert_finds(BASE, "error[read-only-mount]", &audit(policy, "/etc/kubernetes/config/audit.log"), "read-only");
    assert_finds(BASE, "warning[unmounted-path]", &audit(policy, "/audit.log"), "goes with the container");
    assert_finds(CLASSIC, "error[unmounted-path]", &audit("/etc/ssl/certs/audit.yaml", "'-'"), "another folder");
    let under_rkt = "files: {/etc/ca.pem: a}\nextra_args: {kubelet: {client-ca-file: /etc/ca.pem}}";
    assert_finds(CLASSIC, "warning[unmounted-path]", under_rkt, "rkt does not mount");
}

#[test]
fn probes_follow_the_flags() {
    let connects = "{tcpSocket: {host: 127.0.0.1, port: 6443}}";
    for (name, flags, expected) in [
        ("kube-apiserver", "apiserver: {anonymous-auth: 'false'}", connects),
        ("kube-apiserver", "apiserver: {anonymous_auth: '0'}", connects),
        ("kube-apiserver", "apiserver: {bind-address: 10.0.0.10}", "{httpGet: {host: 10.0.0.10, port: 6443}}"),
        (
            "kube-scheduler",
            "scheduler: {bind-address: '::1', secure-port: 1259}",
            "{httpGet: {host: '::1', port: 1259}}",
        ),
        ("kube-scheduler", "scheduler: {bind-address: 0.0.0.0}", "{httpGet: {host: 127.0.0.1, port: 10259}}"),
        ("kube-scheduler", "scheduler: {authorization-always-allow-paths: /metrics}", "{tcpSocket: {port: 10259}}"),
        ("kube-controller-manager", "controller_manager: {secure-port: 0}", "~"),
        ("etcd", "etcd: {listen-metrics-urls: 'http://10.0.0.10:2382'}", "{httpGet: {host: 10.0.0.10, port: 2382}}"),
        ("etcd", "etcd: {listen-metrics-urls: 'https://0.0.0.0:2381'}", "{tcpSocket: {host: 127.0.0.1, port: 2381}}"),
        ("etcd", "etcd: {listen-metrics-urls: null}", "~"),
    ] {
        let spec = pod(&rendered(BASE, &format!("extra_args: {{{flags}}}")), name);
        let probe = &spec["containers"][0]["livenessProbe"];
        let expected: Value = serde_yaml::from_str(expected).unwrap();
        assert_eq!(probe.is_null(), expected.is_null(), "{flags}");
        for (kind, fields) in expected.as_mapping().into_iter().flatten() {
            fields
                .as_mapping()
                .unwrap()
                .iter()
                .for_each(|(key, value)| assert_eq!(probe[kind][key], *value, "{flags}"));
        }
    }
}

#[test]
fn kubekilns_flags_and_files_follow_the_users() {
    let apiserver = "master/etc/kubernetes/manifests/kube-apiserver.yaml";
    let controllers = "master/etc/kubernetes/manifests/kube-controller-manager.yaml";
    let authorization = "files: {/etc/a/authz.yaml: \"apiVersion: apiserver.config.k8s.io/v1\\nkind: AuthorizationConfiguration\\n\
                         authorizers: [{type: Node, name: node}, {type: RBAC, name: rbac}]\\n\"}\n\
                         extra_args: {apiserver: {authorization-config: /etc/a/authz.yaml}}";
    rendered(BASE, authorization).assert_nowhere("--authorization-mode").assert_has(apiserver, "path: \"/livez");
    rendered(BASE, "extra_args: {apiserver: {disable-admission-plugins: NodeRestriction}}")
        .assert_nowhere("--enable-admission");
    rendered(BASE, "extra_args: {controller_manager: {node-cidr-mask-size: 25}}").assert_nowhere("mask-size-ipv4");
    let signer = "extra_args: {controller_manager: {cluster-signing-kubelet-serving-cert-file: /etc/kubernetes/ssl/etcd-ca.pem, \
                  cluster-signing-kubelet-serving-key-file: /etc/kubekiln/pki/etcd-ca-key.pem}}";
    rendered(BASE, signer)
        .assert_nowhere("--cluster-signing-cert-file")
        .assert_has(controllers, "--cluster-signing-kubelet-client-key-file=/etc/kubekiln/pki/ca-key.pem")
        .assert_has(controllers, "mountPath: /etc/kubekiln/pki/etcd-ca-key.pem");
    rendered(BASE, "extra_args: {etcd: {listen-client-urls: 'https://10.0.0.10:2479'}}")
        .assert_has(apiserver, "--etcd-servers=https://10.0.0.10:2479");
    rendered(BASE, "extra_args: {apiserver: {bind-address: 10.0.0.10}}")
        .assert_has("master/etc/kubernetes/config/admin-kubeconfig.yaml", "https://10.0.0.10:6443");
    rendered(BASE, "containerd_config: {grpc: {address: /run/c.sock}}")
        .assert_has("minion/etc/kubernetes/kubelet.yaml", "unix:///run/c.sock");
}

#[test]
fn what_the_wiring_cannot_follow_is_reported() {
    for (finding, layer, text) in [
        ("error[api-port]", "extra_args: {apiserver: {secure-port: 8443}}", "kubernetes_port: 8443"),
        ("error[cluster-range]", "extra_args: {apiserver: {service-cluster-ip-range: 10.96.0.0/12}}", "service_cidr"),
        ("error[cluster-range]", "extra_args: {apiserver: {service-cluster-ip-range: 10.252.0.0/14}}", "certificate"),
        ("error[cluster-range]", "extra_args: {controller_manager: {cluster-cidr: 10.244.0.0/16}}", "pod_cidr"),
        ("error[port-clash]", "extra_args: {scheduler: {secure-port: 10257}}", "kube-controller-manager both listen"),
        ("error[port-clash]", "kubelet_config: {healthzPort: 2381}", "kubelet and etcd"),
        ("error[port-clash]", "extra_args: {etcd: {listen-metrics-urls: 'http://0.0.0.0:2379'}}", "twice"),
        ("warning[port-clash]", "extra_args: {proxy: {metrics-bind-address: '0.0.0.0:10250'}}", "kubelet"),
        ("warning[port-clash]", "extra_args: {apiserver: {service-node-port-range: 6000-7000}}", "6443"),
        ("error[listen-address]", "kubelet_config: {address: 10.0.0.20}", "nodes.minion"),
        ("warning[listen-address]", "extra_args: {apiserver: {bind-address: 127.0.0.1}}", "no other node"),
        ("warning[listen-address]", "extra_args: {etcd: {listen-peer-urls: 'https://0.0.0.0:2390'}}", "2380"),
        (
            "warning[own-access]",
            "extra_args: {apiserver: {enable-admission-plugins: AlwaysPullImages}}",
            "NodeRestriction",
        ),
        ("warning[own-access]", "extra_args: {apiserver: {authorization-mode: RBAC}}", "from Node"),
        ("warning[own-access]", "extra_args: {apiserver: {enable-bootstrap-token-auth: false}}", "join"),
        (
            "warning[kubelet-certificates]",
            "{kubelet_serving_certificates: false, extra_args: {apiserver: {kubelet-certificate-authority: /etc/kubernetes/ssl/ca.pem}}}",
            "exec",
        ),
        (
            "warning[own-access]",
            "extra_args: {apiserver: {disable-admission-plugins: ValidatingAdmissionPolicy}}",
            "any pool",
        ),
        ("error[own-folder]", "kubelet_config: {staticPodPath: /etc/pods}", "static pods"),
        (
            "warning[own-folder]",
            "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {cni: {bin_dir: /opt/b}}}}",
            "CNI",
        ),
        ("warning[cluster-dns]", "kubelet_config: {clusterDNS: [10.96.0.10]}", "dns_service_ip"),
        ("warning[cluster-dns]", "extra_args: {kubelet: {cluster-domain: k8s.example}}", "cluster_domain"),
        ("warning[own-runtime]", "kubelet_config: {cgroupDriver: cgroupfs}", "SystemdCgroup"),
    ] {
        assert_finds(BASE, finding, layer, text);
    }
}

#[test]
fn settings_that_fit_the_wiring_get_no_finding() {
    let layer = "
extra_args:
  apiserver:
    secure-port: 6443
    service-cluster-ip-range: 10.254.0.0/15
    enable-admission-plugins: NodeRestriction,AlwaysPullImages
    kubelet-certificate-authority: /etc/kubernetes/ssl/ca.pem
  scheduler: {bind-address: 10.0.0.10, secure-port: 10257}
  controller_manager: {cluster-cidr: 10.100.0.0/17}
kubelet_config: {serverTLSBootstrap: true, clusterDNS: [169.254.20.10], staticPodPath: manifests}
roles: {minion: {kubelet_config: {staticPodPath: '', address: 10.0.0.20}}}
";
    check(BASE, layer).succeeds_without_warning();
}
