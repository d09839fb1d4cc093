//! Flags' values, feature gates, and the rules between flags. tests/real/test_flags.py holds them to the real programs.

use crate::common::{CLASSIC, CURRENT, Files, Folder, Run};

fn check(base: &str, layer: &str) -> Run {
    Folder::with_cluster(base).write("layer.yaml", layer).run("check cluster.yaml layer.yaml")
}

/// Each case is a layer of one line, its rule, the text at which the one error points, and a part of its fix.
#[track_caller]
fn assert_refused(base: &str, cases: &[(&str, &str, &str, &str)]) {
    for (layer, rule, marked, fix) in cases {
        let column = layer.find(marked).unwrap() + 1;
        check(base, layer)
            .refuses(&format!("error[{rule}]"))
            .says(&format!("--> layer.yaml:1:{column}\n"))
            .says(fix)
            .has_errors(1);
    }
}

fn flags_of(tree: &Files, pod: &str, flag: &str) -> Vec<String> {
    let pod = tree.yaml(&format!("master/etc/kubernetes/manifests/{pod}.yaml"));
    let words: Vec<String> = serde_yaml::from_value(pod["spec"]["containers"][0]["command"].clone()).unwrap();
    words.iter().filter_map(|word| Some(word.strip_prefix(&format!("--{flag}="))?.to_owned())).collect()
}

#[test]
fn a_value_that_the_program_cannot_take_is_refused_where_it_was_written() {
    assert_refused(
        CURRENT,
        &[
            ("extra_args: {kubelet: {max-pods: lots}}", "flag-value", "lots", "a whole number"),
            ("extra_args: {apiserver: {profiling: no}}", "flag-value", "no}", "write `false`"),
            ("extra_args: {controller_manager: {node_monitor_grace_period: 40}}", "flag-value", "40", "add a unit"),
            ("extra_args: {apiserver: {authorization-mode: 'Node,RBCA'}}", "flag-value", "'Node", "`RBAC`?"),
            ("extra_args: {apiserver: {service-node-port-range: '30000:32767'}}", "flag-value", "'3", "30000-32767"),
            ("extra_args: {apiserver: {tls-min-version: '1.2'}}", "flag-value", "'1.2", "`VersionTLS12`"),
            ("extra_args: {apiserver: {goaway-chance: 0.5}}", "flag-value", "0.5", "from 0 to 0.02"),
            ("extra_args: {apiserver: {api-audiences: [a, 'b\"']}}", "flag-value", "'b", "a double quote"),
            ("extra_args: {proxy: {proxy-mode: ipvss}}", "flag-value", "ipvss", "`ipvs`?"),
            ("extra_args: {scheduler: {version: true}}", "flag-value", "true", "remove the flag"),
            ("extra_args: {etcd: {quota-backend-bytes: 8GB}}", "flag-value", "8GB", "with no unit"),
            ("extra_args: {etcd: {listen-peer-urls: 'https://a:2380'}}", "flag-value", "'https", "an IP address"),
        ],
    );
}

#[test]
fn a_name_that_the_program_does_not_know_is_refused() {
    assert_refused(
        CURRENT,
        &[
            ("extra_args: {scheduler: {max-pods: 50}}", "flag", "max-pods", "under `extra_args.kubelet`"),
            ("extra_args: {etcd: {quota-backend-byte: 1}}", "flag", "quota", "`quota-backend-bytes`?"),
            (
                "extra_args: {kubelet: {node-labels: node-role.kubernetes.io/a=}}",
                "reserved-label",
                "node-role",
                "kubectl",
            ),
            ("extra_args: {kubelet: {cloud-provider: openstack}}", "cloud-provider", "openstack", "`external`"),
            ("extra_args: {controller_manager: {cloud-provider: aws}}", "cloud-provider", "aws", "`external`"),
            ("extra_args: {controller_manager: {controllers: '*,-jobs'}}", "controller", "'*", "`job`?"),
            ("extra_args: {apiserver: {runtime-config: batch/v2alpha1=true}}", "api-version", "batch", "help"),
            ("extra_args: {apiserver: {feature-gates: NoSuchGate=true}}", "feature-gate", "NoSuch", "remove it"),
            ("extra_args: {apiserver: {feature-gates: PodSecurity=true}}", "feature-gate", "PodSec", "was removed"),
            ("extra_args: {kubelet: {feature-gates: NodeSwap}}", "flag-value", "NodeSwap", "`Name=true`"),
            ("admission_control_list: [NodeRestrictoin]", "admission-plugin", "NodeR", "`NodeRestriction`?"),
            ("admission_control_list: [LimitRanger, PodSecurityPolicy]", "admission-plugin", "PodS", "no longer"),
            ("feature_gates: {NodeSwop: true}", "feature-gate", "NodeSwop", "`NodeSwap`?"),
            ("feature_gates: {SidecarContainers: false}", "feature-gate", "Sidecar", "locked to true"),
        ],
    );
}

#[test]
fn flags_that_contradict_each_other_or_a_default_are_refused() {
    assert_refused(
        CURRENT,
        &[
            ("extra_args: {apiserver: {etcd-servers: null}}", "flag-required", "etcd-servers", "give it a value"),
            ("extra_args: {apiserver: {oidc-issuer-url: 'https://a'}}", "flag-needs", "'https", "`oidc-client-id`"),
            ("extra_args: {apiserver: {peer-advertise-port: 1}}", "flag-needs", "1}", "in `feature_gates`"),
            ("extra_args: {etcd: {heartbeat-interval: 500}}", "flag-order", "500", "`--election-timeout` (1000)"),
            ("extra_args: {scheduler: {leader-elect-renew-deadline: 20s}}", "flag-order", "20s", "(15s)"),
            (
                "extra_args: {controller_manager: {node-cidr-mask-size: 25, node-cidr-mask-size-ipv4: 26}}",
                "flag-conflict",
                "25",
                "-ipv4",
            ),
            ("extra_args: {proxy: {iptables-min-sync-period: 1m}}", "flag-order", "1m", "raise `iptables-sync-period`"),
        ],
    );
    let both = r#"
files: {/etc/kubernetes/config/a.yaml: "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\njwt: []\n"}
extra_args: {apiserver: {authentication-config: /etc/kubernetes/config/a.yaml, oidc-issuer-url: "https://a", oidc-client-id: k8s}}"#;
    check(CURRENT, both).refuses("error[flag-conflict]").says("layer.yaml:3:").says("with this");
}

#[test]
fn a_limit_counts_only_where_the_program_looks_at_the_flag() {
    let flags = |more: &str| format!("extra_args: {{apiserver: {{audit-log-maxage: -1, {more}}}}}");
    check(CURRENT, &flags("v: 2")).succeeds();
    check(CURRENT, &flags("audit-log-path: '-'")).refuses("write 0 or more");
    check(CURRENT, "extra_args: {scheduler: {leader-elect: false, leader-elect-renew-deadline: 20s}}").succeeds();
}

#[test]
fn the_classic_stack_is_judged_by_its_own_releases() {
    assert_refused(
        CLASSIC,
        &[
            ("extra_args: {kubelet: {max-pods: lots}}", "flag-value", "lots", "a whole number"),
            ("extra_args: {kubelet: {eviction-hard: memory.available<1GB}}", "flag-value", "memory", "500Mi"),
            ("extra_args: {etcd: {heartbeat-interval: 500}}", "flag-order", "500", "five times"),
            ("feature_gates: {NodeSwap: true}", "feature-gate", "NodeSwap", "a later release"),
        ],
    );
    let old = "admission_control_list: [PodSecurityPolicy]\nfeature_gates: {TTLAfterFinished: true}\n\
        extra_args: {kubelet: {cloud-provider: openstack}, proxy: {proxy-mode: userspace}}";
    check(CLASSIC, old).succeeds_without_warning();
}

#[test]
fn what_is_uncertain_for_a_release_is_a_warning() {
    let at = |version: &str, layer: &str| check(CURRENT, &format!("kube_version: {version}\n{layer}"));
    at("v1.35.0", "feature_gates: {NodeSwap: true, GangScheduling: true}").succeeds_without_warning();
    assert_eq!(at("v1.35.0", "feature_gates: {SomethingNew: true}").succeeds().count("warning"), 1);
    at("v1.35.0", "extra_args: {proxy: {proxy-mode: something}}").succeeds().says("warning[flag-value]");
    at("v1.35.0", "extra_args: {proxy: {proxy-mode: ipvss}}").refuses("error[flag-value]");
    at("v1.37.0", "extra_args: {apiserver: {oidc-client-id: a}}").succeeds().says("warning[flag-needs]");
    let claims = "extra_args: {controller_manager: {concurrent-resourceclaim-syncs: 5}}";
    at("v1.35.0", claims).refuses("it was added in v1.36");
    at("v1.36.0", claims).succeeds_without_warning();
}

#[test]
fn kubekilns_own_flags_pass_in_every_release() {
    // A command line that the user has not changed is not judged.
    let changed = "extra_args: {kubelet: {v: 2}, apiserver: {v: 2}, controller_manager: {v: 2}, scheduler: {v: 2}, \
        proxy: {v: 2}, etcd: {max-wals: 5}}";
    for minor in (5..=18).chain(29..=37) {
        let base = if minor < 29 { CLASSIC } else { CURRENT };
        check(base, &format!("kube_version: v1.{minor}.2\n{changed}")).succeeds_without_warning();
    }
    check(CLASSIC, &format!("tls_disabled: true\n{changed}")).succeeds().omits("[flag");
}

#[test]
fn a_list_repeats_a_flag_and_a_later_layer_replaces_it() {
    let folder =
        Folder::with_cluster(&format!("{CURRENT}extra_args: {{apiserver: {{api-audiences: [a, 'b,c', 1]}}}}\n"));
    let audiences = |arguments| flags_of(&folder.tree(arguments), "kube-apiserver", "api-audiences");
    assert_eq!(audiences("cluster.yaml"), ["a", "b,c", "1"]);
    assert_eq!(audiences("cluster.yaml --set extra_args.apiserver.api-audiences=d,e"), ["d,e"]);
    folder.write("none.yaml", "extra_args: {apiserver: {api-audiences: []}}");
    assert!(audiences("cluster.yaml none.yaml").is_empty());
    check(CURRENT, "extra_args: {apiserver: {api-audiences: [[a]]}}").refuses("must be a flag's value, not a list");
}

#[test]
fn feature_gates_reach_every_component_and_yield_to_its_own_settings() {
    let settings = "feature_gates: {MemoryQoS: true, ImageVolume: yes}\n\
        kubelet_config: {featureGates: {MemoryQoS: false}}\n\
        extra_args: {scheduler: {feature_gates: 'ImageVolume=false,AllBeta=true'}, apiserver: {feature-gates: 'kube:AllBeta=true'}}\n";
    let tree = Folder::with_cluster(&format!("{CURRENT}{settings}")).tree("cluster.yaml");
    let gates = |pod| flags_of(&tree, pod, "feature-gates");
    assert_eq!(gates("kube-controller-manager"), ["MemoryQoS=true,ImageVolume=true"]);
    assert_eq!(gates("kube-scheduler"), ["MemoryQoS=true,ImageVolume=false,AllBeta=true"]);
    assert!(flags_of(&tree, "kube-scheduler", "feature_gates").is_empty());
    assert_eq!(gates("kube-apiserver"), ["kube:MemoryQoS=true,kube:ImageVolume=true,kube:AllBeta=true"]);
    assert!(gates("etcd").is_empty());
    tree.assert_has("minion/etc/systemd/system/kubelet.service", "--feature-gates=ImageVolume=true");
    tree.assert_has("master/etc/kubernetes/addons/kube-proxy.yaml", "--feature-gates=MemoryQoS=true,ImageVolume=true");
}

#[test]
fn a_gate_is_left_out_on_a_node_whose_release_lacks_it() {
    let settings = "feature_gates: {EnvFiles: true}\nroles: {minion: {kube_version: v1.32.3}}\n";
    let tree = Folder::with_cluster(&format!("{CURRENT}{settings}")).tree("cluster.yaml");
    assert!(tree.text("master/etc/systemd/system/kubelet.service").contains("EnvFiles=true"));
    assert!(!tree.text("minion/etc/systemd/system/kubelet.service").contains("feature-gates"));
}

#[test]
fn lint_judges_the_flags_in_anybodys_user_data() {
    let user_data = r#"#cloud-config
write_files:
- path: /etc/kubernetes/manifests/api.yaml
  content: |
    apiVersion: v1
    kind: Pod
    metadata: {name: api}
    spec:
      containers:
      - name: api
        image: registry.example/hyperkube:v1.16.4
        command:
        - kube-apiserver
        - --etcd-servers
        - http://127.0.0.1:2379
        - --event-ttl=1d
        - --authorization-mode=Webhook
        - --secure-port=$(PORT)
"#;
    let run = Folder::empty().write("user-data", user_data).run("lint user-data").exits(1);
    run.prints("line 12: kube-apiserver exits on this value of `--event-ttl`")
        .prints("line 13: kube-apiserver: the authorisation mode `Webhook` needs")
        .omits("secure-port")
        .omits("etcd-servers");
}
