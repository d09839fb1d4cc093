//! Settings that real clusters have: each is accepted and reaches the node, or is refused for a reason.

use crate::access::{assert_finds, rendered};
use crate::common::{CURRENT, Folder};

const BASE: &str = "kube_version: v1.34.3\napi_address: 10.0.0.10\nallow: [no-login]\n";
const BOND: &str = "network: {search: [a.example], bond: {interfaces: [a, b], hash_policy: layer3+4, lacp_rate: fast}}, \
    nodes: {master: {role: master, ip: 10.0.0.10, mac: '52:54:00:00:00:10'}}";

#[test]
#[ignore = "long"]
fn each_reaches_its_file() {
    let mirror =
        "registries: {docker.io: {mirrors: ['https://h.example/v2/hub']}, h.example: {username: u, password: p}}";
    let scheduler = "{extra_args: {scheduler: {config: /etc/s.yaml}}, \
        files: {/etc/s.yaml: \"apiVersion: kubescheduler.config.k8s.io/v1\\nkind: KubeSchedulerConfiguration\\n\"}}";
    let conntrack = "sysctls: {net.netfilter.nf_conntrack_max: 1048576}";
    let proxied = "{https_proxy: 'http://p.example:3128', oidc: {issuer_url: 'https://i.example', client_id: a}}";
    for (layer, path, text) in [
        (mirror, "etc/containerd/certs.d/docker.io/hosts.toml", "override_path = true"),
        (mirror, "etc/containerd/certs.d/docker.io/hosts.toml", "[host.\"https://h.example/v2/hub\".header]"),
        (
            scheduler,
            "etc/s.yaml",
            "clientConnection: {kubeconfig: \"/etc/kubernetes/config/scheduler-kubeconfig.yaml\"}",
        ),
        (conntrack, "etc/modules-load.d/kubekiln-extra.conf", "nf_conntrack\n"),
        (conntrack, "etc/kubernetes/addons/kube-proxy.yaml", "--conntrack-max-per-core=0"),
        (proxied, "etc/kubernetes/manifests/kube-apiserver.yaml", "HTTPS_PROXY"),
        ("kernel_modules: [sunrpc]", "etc/modules-load.d/kubekiln-extra.conf", "sunrpc\n"),
        ("extra_env: {etcd: {A: $(B)}}", "etc/kubernetes/manifests/etcd.yaml", "{name: \"A\", value: \"$$(B)\"}"),
        ("extra_env: {kubelet: {A: 5% b}}", "etc/systemd/system/kubelet.service", "Environment=\"A=5%% b\""),
        (
            "cluster_dns: {forward: [10.0.0.2, '10.0.0.3:54']}",
            "etc/kubernetes/addons/coredns.yaml",
            "forward . 10.0.0.2 10.0.0.3:54",
        ),
        ("cluster_dns: {replicas: 3}", "etc/kubernetes/addons/coredns.yaml", "replicas: 3"),
        (
            "kubelet_config: {memoryThrottlingFactor: .9}",
            "etc/kubernetes/kubelet.yaml",
            "memoryThrottlingFactor: 0.9\n",
        ),
        ("api_extra_names: [0.0.0.0, '*.example']", "etc/kubekiln/certificates.plan", "0.0.0.0,*.example"),
    ] {
        rendered(BASE, layer).assert_has(&format!("master/{path}"), text);
    }
    for (os, texts) in [
        ("flatcar", ["TransmitHashPolicy=layer3+4", "LACPTransmitRate=fast", "Domains=a.example"]),
        ("fedora-coreos", ["xmit_hash_policy=layer3+4", "lacp_rate=fast", "dns-search=a.example;"]),
    ] {
        let files = rendered(BASE, &format!("{{os: {os}, {BOND}}}"));
        assert!(texts.iter().all(|text| files.containing(text).len() == 1), "{os}");
    }
    let external = Folder::with_cluster(CURRENT).tree("cluster.yaml --set cloud_provider=external");
    external
        .assert_has("minion/etc/systemd/system/kubelet.service", "--cloud-provider=external")
        .assert_nowhere("cloud.conf");
    let narrow = "{service_cidr: 'fd00:1::/112', pod_cidr: 'fd00:2::/108', api_address: 'fd00::1', network_driver: none, \
        extra_args: {controller_manager: {allocate-node-cidrs: false}}}";
    rendered(BASE, narrow);
}

#[test]
fn what_cannot_work_is_refused() {
    for (finding, layer, text) in [
        (
            "error[link]",
            "network: {bond: {interfaces: [a, b], mode: active-backup, lacp_rate: fast}}",
            "has no `lacp_rate`",
        ),
        ("error[cluster-dns]", "cluster_dns: {forward: [127.0.0.53]}", "CoreDNS itself"),
        ("error[cluster-dns]", "cluster_dns: {port: 8080}", "another use"),
        ("error[ranges]", "node_subnet: ['fd00::/64']", "the cluster is not"),
        ("error[ranges]", "node_subnet: [10.100.0.0/24]", "overlaps"),
        ("warning[cloud-provider]", "cloud_provider: external", "no add-on brings one"),
        ("error", "ignition: {storage: {files: [{path: /etc/a, mode: 440}]}}", "leading zero"),
    ] {
        assert_finds(BASE, finding, layer, text);
    }
    Folder::with_cluster(BASE).run("check cluster.yaml --set nodes.minion-0.colour.a=b").refuses("unknown parameter");
}

#[test]
fn an_addon_is_held_to_the_apis_schema() {
    let deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  replicas: 3\n  template:\n    spec:\n      \
        containers:\n      - {name: a, image: a, ports: [{containerPort: 80}]}\n";
    let folder = Folder::with_cluster(BASE);
    let check =
        |manifest: &str| folder.write("a.yaml", manifest).run("check cluster.yaml --set addons.manifests=a.yaml");
    check(deployment).succeeds_without_warning();
    for (old, new, line, text) in [
        ("replicas: 3", "replica: 3", 5, "did you mean `replicas`"),
        ("replicas: 3", "replicas: '3'", 5, "must be a whole number"),
        ("image:", "imag:", 9, "did you mean `image`"),
        ("[{containerPort: 80}]", "{containerPort: 80}", 9, "must be a list"),
        ("kind: Deployment", "kind: deployment", 2, "did you mean `Deployment`"),
        ("name: a}", "name: a, labels: {x: 0x1F}}", 3, "must be text"),
    ] {
        check(&deployment.replace(old, new)).refuses(text).says(&format!("a.yaml:{line}:")).has_errors(1);
    }
}

#[test]
fn lint_gives_advice_that_keeps_the_file_working() {
    let user_data = "#cloud-config\nwrite_files:\n\
        - {path: /etc/systemd/system/a.service, content: \"[Service]\\nEnvironment=DIR=/usr/local # note\\nExecStart=/bin/true\\n\"}\n\
        - {path: /opt/a, permissions: '0755', content: \"#!/bin/sh\\nPASSWORD=Zx81hfKq0p2mLw77\\n\"}\n";
    let run = Folder::empty().write("a.yaml", user_data).run("lint a.yaml").exits(1);
    let said = run.stdout.clone() + &run.stderr;
    assert!(said.contains("move the comment") && said.contains("0700") && !said.contains("error[unit]"), "{said}");
}
