//! Settings with which everything starts, and the cluster suffers later.

use crate::access::assert_finds;
use crate::common::Folder;

const BASE: &str = "\
kube_version: v1.34.3
api_address: 10.0.0.5
allow: [no-login]
nodes:
  a: {role: master, ip: 10.0.0.10}
  b: {role: master, ip: 10.0.0.11}
  c: {role: master, ip: 10.0.0.12}
  d: {role: minion, ip: 10.0.0.20}
";
const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], MORE}}";

/// The rule, a layer, the harmful and a harmless value for its `@`, and what the warning says.
#[rustfmt::skip]
const CASES: &[[&str; 5]] = &[
    ["setting-value", "kubelet_config: {resolvConf: /run/systemd/resolve/@}", "stub-resolv.conf", "resolv.conf", "forward to itself"],
    ["setting-value", "kubelet_config: {evictionHard: {memory.available: 1Gi@}}", "", ", nodefs.available: 5%", "replaces all defaults"],
    ["setting-value", "kubelet_config: {kubeReserved: {memory: 500@}}", "m", "Mi", "thousandth"],
    ["setting-value", "kubelet_config: {imageGCHighThresholdPercent: @}", "95", "85", "before unused images"],
    ["setting-value", "kubelet_config: {nodeLeaseDurationSeconds: @}", "200", "60", "NotReady"],
    ["setting-value", "kubelet_config: {authentication: {webhook: {enabled: @}}}", "false", "true", "metrics-server"],
    ["setting-value", "kubelet_config: {authorization: {mode: @}}", "AlwaysAllow", "Webhook", "run commands"],
    ["setting-value", "kubelet_config: {rotateCertificates: @}", "false", "null", "its certificate ends"],
    ["setting-value", "kubelet_config: {systemReserved: {memory: 1Gi}, systemReservedCgroup: /system.slice, enforceNodeAllocatable: [pods@]}", ", system-reserved", "", "are killed"],
    ["name-server", "network: {interface: eth0, dns: [10.0.0.2, 10.0.0.3, 10.0.0.4@]}", ", 10.0.0.6", "", "3 name servers"],
    ["name-server", "network: {interface: eth0, dns: [@]}", "10.100.0.2", "10.0.0.2", "inside `pod_cidr`"],
    ["name-server", "network: {interface: eth0, search: [@]}", "corp.cluster.local", "corp.example", "cannot find"],
    ["risky-flag", "extra_args: {apiserver: {etcd-compaction-interval: @}}", "0s", "10m", "quota"],
    ["risky-flag", "extra_args: {apiserver: {kubelet-preferred-address-types: @}}", "Hostname", "InternalIP", "resolve"],
    ["risky-flag", "extra_args: {apiserver: {requestheader-allowed-names: @}}", "aggregator", "front-proxy-client", "metrics-server"],
    ["risky-flag", "extra_args: {apiserver: {requestheader-client-ca-file: /etc/kubernetes/ssl/@.pem}}", "ca", "front-proxy-ca", "pose as anyone"],
    ["risky-flag", "extra_args: {controller_manager: {controllers: '@-ttl'}}", "", "*,", "not named is off"],
    ["risky-flag", "extra_args: {controller_manager: {node-monitor-grace-period: @}}", "10s", "30s", "late heartbeat"],
    ["risky-flag", "extra_args: {controller_manager: {terminated-pod-gc-threshold: @}}", "0", "100", "never deleted"],
    ["risky-flag", "extra_args: {etcd: {data-dir: @}}", "/tmp/etcd", "/var/lib/etcd", "after a reboot"],
    ["risky-flag", "extra_args: {etcd: {unsafe-no-fsync: @}}", "true", "false", "power cut"],
    ["risky-flag", "extra_args: {kubelet: {root-dir: @}}", "/var/kubelet", "/var/lib/kubelet", "CSI drivers"],
    ["sysctl", "sysctls: {net.ipv4.ip_local_port_range: @ 65535}", "1024", "32768", "node port"],
    ["sysctl", "sysctls: {fs.inotify.max_user_instances: @}", "64", "8192", "watchers"],
    ["risky-file", r#"units: {kubelet.service: {dropins: {a.conf: "[Service]\nPrivateTmp=@\n"}}}"#, "yes", "no", "empty volumes"],
    ["risky-file", r#"units: {containerd.service: {dropins: {a.conf: "[Service]\nLimitNOFILE=@\n"}}}"#, "infinity", "1048576", "inherit"],
    ["risky-file", r#"files: {/etc/systemd/network/a.network: "[Match]\nName=@\n"}"#, "*", "en*", "links of pods"],
    ["risky-file", r#"files: {/etc/nftables.conf: "flush @\n"}"#, "ruleset", "table inet own", "rules of Services"],
    ["risky-setting", "registries: {docker.io: {mirrors: ['https://cache.@']}}", "tools.svc", "example", "only pods"],
    ["risky-setting", "extra_args: {scheduler: {leader-elect: @}}", "false", "true", "no election"],
    ["risky-setting", "files: {/etc/cni/net.d/@.conf: '{}'}", "05-bridge", "99-loopback", "before flannel's"],
    ["own-runtime", "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {containerd: {runtimes: {gpu: {runtime_type: io.containerd.runc.v2@}}}}}}", "", ", options: {SystemdCgroup: true}", "killed again"],
];

#[test]
#[ignore = "long"]
fn each_gets_a_warning_and_its_harmless_neighbour_none() {
    let folder = Folder::with_cluster(BASE);
    for [rule, layer, harmful, harmless, text] in CASES {
        assert_finds(BASE, &format!("warning[{rule}]"), &layer.replace('@', harmful), text);
        folder
            .write("own.yaml", layer.replace('@', harmless))
            .run("check cluster.yaml own.yaml")
            .succeeds_without_warning();
    }
}

#[test]
fn a_static_pod_gets_a_warning_for_what_it_will_not_find() {
    let file = |name: &str, more: &str| format!("/etc/kubernetes/manifests/{name}: '{}'", POD.replace("MORE", more));
    for (files, text) in [
        (file("a.yaml", "volumes: [{name: a, hostPath: {path: /etc/kubernetes/admin.conf}}]"), "is kubeadm's"),
        (file("a.yaml", "serviceAccountName: a"), "does not list"),
        (format!("{}, {}", file("a.yaml", ""), file("a.yaml.bak", "")), "same name"),
    ] {
        assert_finds(BASE, "warning[static-pod]", &format!("files: {{{files}}}"), text);
    }
}
