//! Each rule, in both directions.

use super::*;
use crate::change::state::read::Side;
use crate::change::state::rules::SUBJECTS;

/// With a unit of the user's, a flag may name a file that kubekiln does not write.
const OWN_MEANS: &str = r#"units: {own.service: {enabled: true,
    content: "[Service]\nExecStart=/usr/bin/true\n[Install]\nWantedBy=multi-user.target\n"}}"#;

/// What both sides have, the two sides, and the outcomes there and back.
struct Case {
    shared: Vec<String>,
    sides: [String; 2],
    outcomes: [&'static str; 2],
}

fn change(to: String, there: &'static str, back: &'static str) -> Case {
    Case { shared: vec![OWN_MEANS.to_owned()], sides: [String::new(), to], outcomes: [there, back] }
}

fn both(to: String, outcome: &'static str) -> Case {
    change(to, outcome, outcome)
}

impl Case {
    fn on(mut self, layer: impl Into<String>) -> Self {
        self.shared.push(layer.into());
        self
    }

    fn from(mut self, layer: String) -> Self {
        self.sides[0] = layer;
        self
    }

    fn render(&self, render: fn(&[&str]) -> Cluster) -> [Cluster; 2] {
        [0, 1].map(|side| render(&Vec::from_iter(self.shared.iter().chain([&self.sides[side]]).map(String::as_str))))
    }
}

fn etcd(flags: &str) -> String {
    format!("extra_args: {{etcd: {{{flags}}}}}")
}

fn api(flags: &str) -> String {
    format!("extra_args: {{apiserver: {{{flags}}}}}")
}

fn controllers(flags: &str) -> String {
    format!("extra_args: {{controller_manager: {{{flags}}}}}")
}

fn kubelet(flags: &str) -> String {
    format!("extra_args: {{kubelet: {{{flags}}}}}")
}

fn fields(fields: &str) -> String {
    format!("kubelet_config: {{{fields}}}")
}

fn containerd(fields: &str) -> String {
    format!("containerd_config: {{{fields}}}")
}

fn plugin(name: &str, fields: &str) -> String {
    containerd(&format!("plugins: {{io.containerd.{name}: {{{fields}}}}}"))
}

fn cri(fields: &str) -> String {
    plugin("grpc.v1.cri", fields)
}

fn file(path: &str, text: &str) -> String {
    format!("files: {{{path}: {{secret: false, content: {}}}}}", serde_json::Value::from(text))
}

fn dropin(unit: &str, line: &str) -> String {
    format!(
        "units: {{{unit}: {{dropins: {{50-own.conf: {}}}}}}}",
        serde_json::Value::from(format!("[Service]\n{line}\n"))
    )
}

fn certificate() -> String {
    rcgen::generate_simple_self_signed([]).unwrap().cert.pem()
}

fn of_etcd() -> Vec<Case> {
    let peers = "listen-peer-urls: 'https://10.0.0.10:2380,https://127.0.0.1:2390'";
    let variable = |assignment| dropin("etcd-member.service", &format!("Environment={assignment}"));
    let settings = |folder| file("/etc/etcd/etcd.yaml", &format!("name: master-0\ndata-dir: {folder}\n"));
    vec![
        both(etcd("data-dir: /var/lib/etcd-new"), "refused"),
        both(etcd("data-dir: /var/lib/etcd/"), ""),
        both(etcd("wal-dir: /var/lib/etcd-wal"), "refused"),
        both("extra_volumes: {etcd: {/var/lib/etcd/member: {read_only: true}}}".into(), ""),
        both("extra_volumes: {etcd: {/var/lib/etcd: {}, /var/lib: {}}}".into(), ""),
        both(etcd("name: other, initial-cluster: 'other=https://10.0.0.10:2380'"), "refused"),
        both(
            etcd(
                "initial-advertise-peer-urls: 'https://10.0.0.10:2390', \
                 initial-cluster: 'master-0=https://10.0.0.10:2390'",
            ),
            "refused",
        ),
        change(etcd("listen-peer-urls: 'https://10.0.0.10:2390'"), "refused", ""),
        both(etcd(peers), ""),
        both(etcd("listen-peer-urls: 'https://0.0.0.0:2380'"), ""),
        both(etcd("listen-client-urls: 'http://127.0.0.1:2379'"), "refused"),
        change(etcd("listen-client-urls: 'https://127.0.0.1:2379'"), "note", ""),
        change(etcd("listen-client-urls: 'https://127.0.0.1:2379'"), "refused", "").on(CLASSIC),
        both(etcd("peer-trusted-ca-file: /etc/kubernetes/ssl/ca.pem"), "refused"),
        both(etcd("trusted-ca-file: /etc/kubernetes/ssl/ca.pem"), "refused"),
        change(etcd("peer-cert-file: /etc/own/a.pem, peer-key-file: /etc/own/b.pem"), "refused", "note"),
        change(etcd("cert-file: /etc/own/a.pem, key-file: /etc/own/b.pem"), "refused", "note"),
        change(etcd("peer-cert-allowed-cn: peer"), "refused", ""),
        both(etcd("peer-cert-allowed-cn: etcd"), ""),
        both(etcd("peer-cert-allowed-hostname: localhost"), "note"),
        change(etcd("force-new-cluster: true"), "refused", ""),
        change(etcd("quota-backend-bytes: 8589934592"), "", "refused"),
        change(etcd("quota-backend-bytes: 8589934592"), "", "refused").from(etcd("quota-backend-bytes: 8589834592")),
        change(etcd("quota-backend-bytes: 1000000000"), "refused", ""),
        change(etcd("quota-backend-bytes: -1"), "", "refused"),
        change(etcd("max-request-bytes: 1000000"), "note", ""),
        change(etcd("unsafe-no-fsync: true"), "note", ""),
        change(etcd("v2-deprecation: write-only-drop-data"), "irreversible", ""),
        both(etcd("config-file: /etc/etcd/by-hand.yaml"), "note refused"),
        both(settings("/var/lib/other"), "refused")
            .from(settings("/var/lib/etcd"))
            .on(etcd("config-file: /etc/etcd/etcd.yaml")),
        both(variable("ETCD_DATA_DIR=/var/lib/etcd2"), "refused").on(CLASSIC),
        both(variable("ETCD_DATA_DIR=/var/lib/etcd"), "").on(CLASSIC),
        both(variable("ETCD_NAME=other"), "refused").on(CLASSIC),
        change(variable("ETCD_FORCE_NEW_CLUSTER=true"), "refused", "").on(CLASSIC),
        change(variable("ETCD_ENABLE_V2=false"), "refused", "").on(CLASSIC),
        change(variable("ETCD_QUOTA_BACKEND_BYTES=4000000000"), "", "refused").on(CLASSIC),
        both(
            variable("\"RKT_RUN_ARGS=--volume d,kind=host,source=/mnt --mount volume=d,target=/var/lib/etcd\""),
            "refused",
        )
        .on(CLASSIC),
        both(etcd("experimental-enable-v2v3: /v2"), "refused").on(CLASSIC),
    ]
}

fn of_api_server() -> Vec<Case> {
    const OLD: &str = "https://kubernetes.default.svc.cluster.local";
    const KEYS: &str = "service-account-key-file: [/etc/kubernetes/ssl/service-account.pem, /etc/own/b.pem]";
    let issuers = |list: &str| api(&format!("service-account-issuer: [{}]", list.replace("OLD", OLD)));
    let oidc = |more: &str| format!("oidc: {{issuer_url: 'https://id.example', client_id: k, {more}}}");
    let authorizers = |types: &[&str]| {
        let entries = joined(types.iter().map(|it| format!("- {{type: {it}, name: {}}}\n", it.to_lowercase())), "");
        let head = "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthorizationConfiguration\nauthorizers:\n";
        file("/etc/own/authorization.yaml", &format!("{head}{entries}"))
    };
    let (one, other) = (certificate(), certificate());
    let own_ca = api("client-ca-file: /etc/own/ca.pem");
    vec![
        both(api("etcd-prefix: /other"), "refused"),
        both(api("etcd_prefix: /other"), "refused"),
        both(api("etcd-prefix: /registry"), ""),
        both(api("etcd-servers: 'https://etcd.example:2379'"), "refused"),
        both(api("etcd-servers: 'https://10.0.0.10:2379,https://10.0.0.11:2379'"), "").on(THREE_MASTERS),
        both(api("etcd-servers-overrides: '/pods#https://etcd.example:2379'"), "refused"),
        both(api("etcd-servers-overrides: '/events#https://etcd.example:2379'"), "note"),
        both(api("storage-backend: etcd3"), ""),
        both(api("storage-backend: etcd2"), "refused").on("kube_version: v1.9.6"),
        both(api("storage-media-type: application/json"), "irreversible"),
        both(api("storage-versions: apps/v1"), "irreversible").on("kube_version: v1.9.6"),
        both(api("emulated-version: '1.33'"), "irreversible"),
        both(api("emulated-version: '1.32'"), "refused"),
        both(api("emulated-version: '1.34'"), ""),
        both(api("min-compatibility-version: '1.35'"), "irreversible").on("kube_version: v1.35.0"),
        change(api("encryption-provider-config: null"), "refused", "irreversible"),
        both(api("encryption-provider-config: /etc/own/by-hand.yaml"), "refused"),
        both("cluster_domain: corp.example".into(), "note refused"),
        both("cluster_domain: corp.example".into(), "note").on(issuers("'https://a.example', 'OLD'")),
        both("cluster_domain: corp.example".into(), "note").on(CLASSIC),
        change(
            format!("cluster_domain: corp.example\n{}", issuers("'https://a.example', 'OLD'")),
            "note",
            "note refused",
        ),
        change(issuers("'OLD', 'https://a.example'"), "", "note"),
        change(issuers("'https://a.example', 'OLD'"), "note", "refused"),
        change(issuers("'https://a.example'"), "note", "").from(issuers("'https://a.example', 'OLD'")),
        both(api("api-audiences: other"), "refused"),
        change(api(&format!("api-audiences: 'other,{OLD}'")), "", "note"),
        change(api(KEYS), "", "note"),
        both(api("service-account-key-file: /etc/own/b.pem"), "refused"),
        both(api("service-account-signing-key-file: /etc/own/a.pem"), "refused"),
        both(api("service-account-signing-key-file: /etc/own/a.pem"), "note").on(api(KEYS)),
        both(api("service-account-signing-endpoint: /run/signer/socket"), "refused"),
        change(api("client-ca-file: null"), "refused", ""),
        change(api("client-ca-file: /etc/own/by-hand.pem"), "refused", "note"),
        both(file("/etc/own/ca.pem", &other), "refused").from(file("/etc/own/ca.pem", &one)).on(own_ca.clone()),
        change(file("/etc/own/ca.pem", &format!("{one}{other}")), "", "note")
            .from(file("/etc/own/ca.pem", &one))
            .on(own_ca),
        both(api("requestheader-client-ca-file: /etc/kubernetes/ssl/etcd-ca.pem"), "refused"),
        both(api("etcd-cafile: /etc/kubernetes/ssl/ca.pem"), "refused"),
        change(api("tls-cert-file: /etc/own/a.pem, tls-private-key-file: /etc/own/b.pem"), "refused", "note"),
        change(api("authorization-mode: RBAC"), "refused", ""),
        change(api("authorization-mode: RBAC"), "refused", "").on(CLASSIC),
        change(api("authorization-mode: AlwaysAllow"), "", "note"),
        both(api("authorization-config: /etc/own/authorization.yaml"), "").on(authorizers(&["Node", "RBAC"])),
        change(authorizers(&["RBAC"]), "refused", "")
            .from(authorizers(&["Node", "RBAC"]))
            .on(api("authorization-config: /etc/own/authorization.yaml")),
        both(api("authorization-policy-file: /etc/own/policy.jsonl"), "note").on(CLASSIC),
        change(api("enable-bootstrap-token-auth: false"), "refused", ""),
        both("kubernetes_port: 8443".into(), "refused"),
        both("kubernetes_port: 8443".into(), "refused").on(CLASSIC).on("tls_disabled: true"),
        change(api("bind-address: 127.0.0.1"), "refused", ""),
        both(api("advertise-address: 10.0.9.9"), "note"),
        both(api("service-cluster-ip-range: 10.254.0.0/17"), "refused"),
        change(api("service-node-port-range: 30000-31000"), "note", ""),
        change(api("runtime-config: batch/v1=false"), "refused", ""),
        change(api("runtime-config: storagemigration.k8s.io/v1alpha1=true"), "", "note"),
        change(api("runtime-config: api/beta=false"), "note", ""),
        change(api("feature-gates: MutatingAdmissionPolicy=true"), "", "note"),
        change(api("feature-gates: WatchList=true"), "", ""),
        change("{kube_allow_priv: false, network_driver: none, kube_proxy: none}".into(), "note", "")
            .from("{network_driver: none, kube_proxy: none}".into()),
        both(api("endpoint-reconciler-type: none"), "note"),
        both("oidc: {issuer_url: 'https://other.example'}".into(), "note").on(oidc("")),
        both(oidc("username_claim: email, username_prefix: a, groups_claim: b, groups_prefix: c"), "note")
            .from(oidc("")),
        both(oidc("username_claim: email"), ""),
        both(api("cloud-provider: openstack"), "refused").on(CLASSIC),
    ]
}

fn of_encryption() -> Vec<Case> {
    let provider = |kind: &str, name: &str, letter: &str| {
        format!("{{{kind}: {{keys: [{{name: {name}, secret: '{}='}}]}}}}", letter.repeat(43))
    };
    let (one, two, plain) = (provider("aescbc", "one", "A"), provider("aescbc", "two", "E"), "{identity: {}}");
    let own = |resources: &str, providers: &[&str]| {
        let head = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:";
        file(
            "/etc/own/at-rest.yaml",
            &format!("{head}\n- resources: [{resources}]\n  providers: [{}]\n", providers.join(", ")),
        )
    };
    let flag = api("encryption-provider-config: /etc/own/at-rest.yaml");
    let from = |case: Case, old| case.from(old).on(flag.clone());
    vec![
        both(flag.clone(), "refused").on(own("secrets", &[&one, plain])),
        from(both(own("secrets", &[&two]), "refused"), own("secrets", &[&one])),
        from(both(own("secrets", &[&provider("aesgcm", "one", "A")]), "refused"), own("secrets", &[&one])),
        from(change(own("secrets", &[&one, &two]), "", "irreversible"), own("secrets", &[&one])),
        from(change(own("secrets", &[&two, &one]), "irreversible", "refused"), own("secrets", &[&one])),
        from(
            change(own("secrets, configmaps", &[&one, plain]), "irreversible", "refused"),
            own("secrets", &[&one, plain]),
        ),
        from(both(own("secrets, configmaps", &[&one]), "refused"), own("secrets", &[&one])),
        from(change(own("'*.*'", &[&one, plain]), "irreversible", "refused"), own("secrets", &[&one, plain])),
    ]
}

fn of_controller_manager() -> Vec<Case> {
    let signer = |name: &str| {
        controllers(&format!(
            "cluster-signing-{name}cert-file: /etc/own/a.pem, cluster-signing-{name}key-file: /etc/own/b.pem"
        ))
    };
    let dual_stack = "{pod_cidr: [10.100.0.0/16, 'fd00:1::/56'], service_cidr: [10.254.0.0/16, 'fd00:2::/112'], nodes: \
        {master-0: {ip: [10.0.0.10, 'fd00::10']}, minion-0: {ip: [10.0.0.20, 'fd00::20']}}}";
    vec![
        change(controllers("cluster-cidr: 10.100.0.0/17"), "refused", ""),
        both(controllers("node-cidr-mask-size-ipv4: 25"), "refused"),
        both(controllers("node-cidr-mask-size: 24"), ""),
        both(controllers("node-cidr-mask-size-ipv6: 66"), "refused").on(dual_stack),
        both(controllers("cidr-allocator-type: CloudAllocator"), "refused").on(CLASSIC).on("network_driver: none"),
        both(controllers("allocate-node-cidrs: false"), "note"),
        both(controllers("service-cluster-ip-range: 10.254.0.0/17"), "note"),
        both(controllers("cluster-name: other"), ""),
        both(controllers("cluster-name: other"), "refused").on(CLASSIC).on(controllers("cloud-provider: openstack")),
        both(controllers("cloud-provider: external"), "note"),
        both(controllers("root-ca-file: /etc/kubernetes/ssl/etcd-ca.pem"), "refused"),
        both(controllers("service-account-private-key-file: /etc/own/a.pem"), "refused"),
        both(signer(""), "refused"),
        both(signer("kubelet-serving-"), "refused"),
        both(signer("legacy-unknown-"), "note"),
        both(signer("kube-apiserver-client-"), "note"),
        change(controllers("use-service-account-credentials: false"), "refused", ""),
        change(controllers("leader-elect: false"), "refused", "").on(THREE_MASTERS),
        both(controllers("leader-elect: false"), ""),
        both(controllers("leader-elect-resource-name: a, leader-elect-resource-namespace: b"), "refused")
            .on(THREE_MASTERS),
        both(controllers("leader-elect-resource-lock: leases"), "").on(THREE_MASTERS).on(CLASSIC),
        both(controllers("leader-elect-resource-lock: configmaps"), "refused").on(THREE_MASTERS).on(CLASSIC),
        change(controllers("controllers: '*,-ttl'"), "note", ""),
        both(controllers("legacy-service-account-token-clean-up-period: 24h"), "note"),
    ]
}

fn of_kubelet() -> Vec<Case> {
    let pinned = fields("cpuManagerPolicy: static, reservedSystemCPUs: '0'");
    let counted = fields("cpuManagerPolicy: static, kubeReserved: {cpu: 500m, memory: 1Gi}");
    let memory = |first: u32, second: u32| {
        fields(&format!(
            "memoryManagerPolicy: Static, kubeReserved: {{memory: 900Mi}}, evictionHard: {{memory.available: 100Mi}}, \
             reservedMemory: [{{numaNode: 0, limits: {{memory: {first}Mi}}}}, \
             {{numaNode: 1, limits: {{memory: {second}Mi}}}}]"
        ))
    };
    let in_folder = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupRoot: /pods\n";
    let own_pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: own}\n\
        spec: {containers: [{name: own, image: 'a.example/own:1'}]}\n";
    let classic = |flag: &str| both(kubelet(flag), "reboot").on(CLASSIC);
    vec![
        both(kubelet("root-dir: /var/lib/other"), "refused"),
        both(kubelet("root_dir: /var/lib/kubelet"), ""),
        both(kubelet("cert-dir: /var/lib/other"), "refused"),
        both(kubelet("hostname-override: other"), "refused"),
        both(
            "nodes: {minion-0: {extra_args: {kubelet: {hostname-override: minion-0, node-ip: 10.0.0.20}}}}".into(),
            "",
        ),
        both(kubelet("node-ip: 10.0.9.9"), "refused"),
        change(fields("providerID: 'metal://a'"), "", "refused"),
        both(kubelet("provider-id: 'metal://a'"), "").from(fields("providerID: 'metal://a'")),
        both(kubelet("cloud-provider: external"), "note"),
        change("roles: {minion: {kubelet_config: {staticPodPath: /etc/pods}}}".into(), "refused", "")
            .on(file("/etc/kubernetes/manifests/own.yaml", own_pod)),
        both("roles: {minion: {kubelet_config: {staticPodPath: /etc/pods}}}".into(), ""),
        change(kubelet("client-ca-file: /etc/own/by-hand.pem"), "refused", "note"),
        change(fields("rotateCertificates: false"), "note", ""),
        both(kubelet("config: /etc/own/by-hand.yaml"), "note"),
        both(fields("cgroupDriver: cgroupfs"), "reboot"),
        both(kubelet("cgroup-driver: systemd"), ""),
        both(fields("cgroupRoot: /pods"), "reboot"),
        both(file("/etc/kubelet.d/10-own.conf", in_folder), "reboot")
            .from(file("/etc/kubelet.d/10-own.conf", &in_folder.replace("cgroupRoot: /pods", "maxPods: 110")))
            .on(kubelet("config-dir: /etc/kubelet.d")),
        both(fields("cgroupsPerQOS: false, enforceNodeAllocatable: [none]"), "reboot"),
        both(fields("containerRuntimeEndpoint: 'unix:///run/crio/crio.sock'"), "reboot"),
        both(fields("containerRuntimeEndpoint: 'unix:///var/run/containerd/containerd.sock'"), ""),
        both(fields("imageServiceEndpoint: 'unix:///run/images.sock'"), "reboot"),
        both(fields("enableControllerAttachDetach: false"), "reboot"),
        both(fields("podLogsDir: /var/log/other"), "reboot"),
        both(fields("userNamespaces: {idsPerPod: 131072}"), "reboot"),
        classic("container-runtime: remote, container-runtime-endpoint: 'unix:///run/crio.sock'"),
        classic("docker-endpoint: 'unix:///run/other.sock', experimental-dockershim-root-directory: /var/lib/other"),
        classic("network-plugin: cni, cni-conf-dir: /etc/other, cni-cache-dir: /var/lib/other"),
        both(kubelet("enable-cri: false"), "reboot").on("kube_version: v1.6.7"),
        both(kubelet("dynamic-config-dir: /var/lib/kubelet/dynamic"), "note").on(CLASSIC),
        both(pinned.clone(), "reset"),
        both(kubelet("cpu-manager-policy: static, kube-reserved: cpu=1"), "reset").on(CLASSIC),
        both(kubelet("cpu-manager-policy: static, reserved-cpus: '0'"), "").from(pinned.clone()),
        both(fields("reservedSystemCPUs: '0,1'"), "reset").on(pinned.clone()),
        both(fields("reservedSystemCPUs: '0,1'"), "").from(fields("reservedSystemCPUs: '0-1'")).on(pinned.clone()),
        both(fields("cpuManagerPolicyOptions: {full-pcpus-only: 'true', strict-cpu-reservation: 'true'}"), "reset")
            .from(fields("cpuManagerPolicyOptions: {full-pcpus-only: 'true', strict-cpu-reservation: 'false'}"))
            .on(pinned.clone()),
        both(fields("topologyManagerPolicy: restricted, topologyManagerScope: pod"), "reset").on(pinned),
        both(fields("kubeReserved: {cpu: 1500m}"), "reset").on(counted.clone()),
        both(fields("systemReserved: {cpu: '1'}"), "reset").on(counted.clone()),
        both(fields("kubeReserved: {cpu: 900m, memory: 2Gi}"), "").on(counted),
        both(memory(500, 500), "reset"),
        both(memory(400, 600), "reset").from(memory(500, 500)),
        both(kubelet("reserved-memory: '0:memory=500Mi;1:memory=500Mi'"), "").on(memory(500, 500)),
        change(fields("maxPods: 50"), "note", ""),
        change(fields("podsPerCore: 5"), "note", ""),
        change(fields("allowedUnsafeSysctls: [net.core.somaxconn]"), "", "note"),
        both(fields("volumePluginDir: /var/lib/other"), "note"),
    ]
}

fn of_runtime() -> Vec<Case> {
    let runc = |options: &str| cri(&format!("containerd: {{runtimes: {{runc: {{options: {{{options}}}}}}}}}"));
    let docker = |fields: &str| file("/etc/docker/daemon.json", &format!("{{\n{fields}\n}}\n"));
    let moved = |(name, field): (&str, &str)| {
        let [old, new] =
            ["ext4", "xfs"].map(|value| format!("{field}: {}{value}", if field == "root_path" { "/var/" } else { "" }));
        let snapshotter = format!("snapshotter.v1.{name}");
        both(plugin(&snapshotter, &new), "refused")
            .from(plugin(&snapshotter, &old))
            .on(cri(&format!("containerd: {{snapshotter: {name}}}")))
    };
    let folders =
        ["overlayfs", "native", "aufs", "btrfs", "zfs", "erofs", "blockfile", "devmapper"].map(|it| (it, "root_path"));
    let others = [("blockfile", "fs_type"), ("devmapper", "fs_type"), ("devmapper", "pool_name")];
    let cases = [
        both(containerd("root: /var/lib/other"), "note reboot"),
        both(containerd("root: /var/lib/containerd"), ""),
        both(containerd("state: /run/other"), "reboot"),
        both(containerd("grpc: {address: /run/other.sock}"), "reboot"),
        both(containerd("ttrpc: {address: /run/other.sock}"), "reboot"),
        both(cri("containerd: {snapshotter: native}"), "reboot"),
        both(cri("netns_mounts_under_state_dir: true, enable_selinux: true"), "reboot"),
        both(
            cri("systemd_cgroup: true, \
                 containerd: {runtimes: {runc: {runtime_type: io.containerd.runtime.v1.linux}}}"),
            "reboot",
        ),
        both(cri("disable_cgroup: true"), "reboot"),
        both(cri("cni: {conf_dir: /etc/other}"), "reboot"),
        both(plugin("runtime.v1.linux", "runtime_root: /run/other"), "reboot"),
        both(runc("SystemdCgroup: false"), "reboot"),
        both(runc("Root: /run/other"), "reboot").from(runc("Root: /run/runc")),
        change(cri("containerd: {runtimes: {runsc: {runtime_type: io.containerd.runsc.v1}}}"), "", "note reboot"),
        both(cri("containerd: {default_runtime_name: runsc}"), "note")
            .on(cri("containerd: {runtimes: {runsc: {runtime_type: io.containerd.runsc.v1}}}")),
        both(plugin("snapshotter.v1.zfs", "root_path: /var/other"), ""),
        both(file("/etc/containerd/conf.d/own.toml", "state = \"/run/other\"\n"), "reboot")
            .from(file("/etc/containerd/conf.d/own.toml", "version = 2\n"))
            .on(containerd("imports: [conf.d/*.toml]")),
        both(
            docker(
                r#""data-root": "/var/a", "exec-root": "/run/a",
                "storage-driver": "btrfs", "exec-opts": ["a=b"], "userns-remap": "a""#,
            ),
            "reboot",
        )
        .from(docker(""))
        .on(CLASSIC),
    ];
    folders.into_iter().chain(others).map(moved).chain(cases).collect()
}

fn of_parameters() -> Vec<Case> {
    let magnum = "{magnum_url: 'https://m.example/v1', auth_url: 'https://k.example/v3', cluster_uuid: a1, \
        trustee_user_id: b1, trustee_password: not-real, trust_id: c1}";
    vec![
        both("dns_service_ip: 10.254.0.53".into(), "note refused"),
        both("dns_service_ip: 10.254.0.53".into(), "note refused").on(CLASSIC),
        both("{dns_service_ip: 10.254.0.53, addons: {dns: false}}".into(), "note"),
        both("addons: {dns: false}".into(), "").on("dns_service_ip: 10.254.0.53"),
        both("api_address: 10.0.0.6".into(), "note refused").on(THREE_MASTERS),
        change("{api_address: 10.0.0.6, api_extra_names: [10.0.0.5]}".into(), "note", "note refused").on(THREE_MASTERS),
        both("arch: arm64".into(), "refused"),
        both("cluster_uuid: a2".into(), "refused").on(magnum),
    ]
}

/// Returns the places in the table of the rules that had something to say.
fn check(case: &Case, faults: &mut Vec<String>) -> BTreeSet<(&'static str, usize)> {
    let (real, review) = (case.render(render), case.render(reviewed));
    let mut used = BTreeSet::new();
    for (from, to) in [(0, 1), (1, 0)] {
        let mut expect = |holds: bool, what: String| {
            faults.extend((!holds).then(|| format!("{:?} to {:?}: {what}", case.sides[from], case.sides[to])));
        };
        let seen = [0, 1].map(|node| probed(&real[from][node], &real[to][node]));
        for (by, found) in [("apply", kinds(&seen, &real[to])), ("the review", kinds(&review[from], &review[to]))] {
            expect(found == case.outcomes[from], format!("{by} says {found:?}"));
        }
        for (old, new) in real[from].iter().zip(&real[to]) {
            let is_safe = judge(old, new).iter().all(|finding| matches!(finding.outcome, Outcome::Note(_)));
            expect(is_safe || !failed_guards(old, new).is_empty(), "no guard fails".to_owned());
            expect(
                to == 0 || failing(touched_guards(old, new), new).is_empty(),
                "a guard fails with no change".to_owned(),
            );
            for subject in SUBJECTS {
                let (old, new) = (Side::of(subject, old), Side::of(subject, new));
                let rules =
                    subject.rules.iter().enumerate().filter(|_| old.settings.is_present && new.settings.is_present);
                used.extend(
                    rules.filter_map(|(at, rule)| rule.judge(subject, &old, &new).and(Some((subject.name, at)))),
                );
            }
        }
    }
    used
}

fn check_all(subjects: &[&str], cases: impl IntoIterator<Item = Case>) {
    let mut faults = Vec::new();
    let used: BTreeSet<_> = cases.into_iter().flat_map(|case| check(&case, &mut faults)).collect();
    for subject in SUBJECTS.iter().filter(|subject| subjects.contains(&subject.name)) {
        let unused = subject.rules.iter().enumerate().filter(|(at, _)| !used.contains(&(subject.name, *at)));
        faults.extend(unused.map(|(_, rule)| format!("no case for {:?}", rule.keys)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "long"]
fn etcds_rules() {
    check_all(&["etcd"], of_etcd());
}

#[test]
#[ignore = "long"]
fn the_api_servers_rules() {
    check_all(&["kube-apiserver"], of_api_server().into_iter().chain(of_encryption()));
}

#[test]
#[ignore = "long"]
fn the_controller_managers_rules() {
    check_all(&["kube-controller-manager"], of_controller_manager());
}

#[test]
#[ignore = "long"]
fn the_kubelets_rules() {
    let dns = both("{cluster_domain: corp.example, dns_service_ip: 10.254.0.53}".into(), "note refused");
    check_all(&["kubelet"], of_kubelet().into_iter().chain([dns]));
}

#[test]
#[ignore = "long"]
fn the_runtimes_rules() {
    check_all(&["containerd", "Docker"], of_runtime());
}

#[test]
#[ignore = "long"]
fn the_parameters_rules() {
    let port = both("kubernetes_port: 8443".into(), "refused");
    let subnet = both("node_subnet: 10.0.0.0/24".into(), "note");
    let theirs = "kubeadm: {masters: [10.0.0.30], version: v1.34.3, etcd_version: 3.6.5, flags: {\
                  service-account-issuer: 'https://kubernetes.default.svc.cluster.local', \
                  service-cluster-ip-range: 10.254.0.0/16, allocate-node-cidrs: true, cluster-cidr: 10.100.0.0/16}}";
    let kubeadm = change(theirs.into(), "refused", "irreversible")
        .on("{network_driver: none, cluster_dns: {port: 53}, kubelet_serving_certificates: false}");
    check_all(&["cluster DNS", "the node", "Magnum"], of_parameters().into_iter().chain([port, subnet, kubeadm]));
}

#[test]
fn a_reset_names_the_checkpoint_in_the_kubelets_own_folder() {
    let root = kubelet("root-dir: /var/lib/other");
    let [[_, old], [_, new]] =
        ["", "cpuManagerPolicy: static, reservedSystemCPUs: '0'"].map(|it| render(&[&root, &fields(it)]));
    let outcome = Outcome::ResetsKubelet(vec!["/var/lib/other/cpu_manager_state".to_owned()]);
    assert_eq!(judge(&old, &new), [Finding { setting: "kubelet cpuManagerPolicy".to_owned(), outcome }]);
}

#[test]
fn a_runtimes_setting_goes_by_its_own_name() {
    let runc = "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {containerd: {runtimes: {runc: \
                {options: {BinaryName: crun}}}}}}}";
    let ([_, old], [_, new]) = (render(&[]), render(&[runc]));
    let setting = "containerd cri.containerd.runtimes.*.options.BinaryName".to_owned();
    assert_eq!(judge(&old, &new), [Finding { setting, outcome: Outcome::NeedsReboot }]);
}

#[test]
fn another_folder_of_the_host_behind_etcds_data_is_refused() {
    let [usual, _] = render(&[]);
    let edits = [
        ("{path: /var/lib/etcd", "{path: /mnt/etcd"),
        ("mountPath: /var/lib/etcd}", "mountPath: /var/lib/etcd, readOnly: true}"),
        (
            "mountPath: /var/lib/etcd}",
            "mountPath: /var/lib/etcd}\n    - {name: certs, mountPath: /var/lib/etcd/member}",
        ),
    ];
    for (from, to) in edits {
        let moved = edited(&usual, "/etc/kubernetes/manifests/etcd.yaml", |text| text.replace(from, to));
        for (old, new) in [(&usual, &moved), (&moved, &usual)] {
            assert_eq!(kinds(std::slice::from_ref(old), std::slice::from_ref(new)), "refused", "{to}");
            assert_eq!(failed_guards(old, new), ["a stateful setting of etcd"]);
        }
    }
}

#[test]
fn the_upgrade_that_changes_the_default_store_must_name_the_old_one() {
    let [old, _] = render(&["kube_version: v1.5.8"]);
    let [new, _] = render(&["kube_version: v1.6.7"]);
    assert!(judge(&old, &new).iter().any(|it| matches!(&it.outcome, Outcome::Refused(text) if text.contains("etcd2"))));
    assert!(!failed_guards(&old, &new).is_empty());
    let [kept, _] =
        render(&["kube_version: v1.6.7", &api("storage-backend: etcd2, storage-media-type: application/json")]);
    assert!(!kinds(&[old], &[kept]).contains("refused"));
}
