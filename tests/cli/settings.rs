//! Settings files. tests/real/test_settings.py compares the verdicts with the real programs'; this tests the findings.

use crate::common::{CURRENT, Folder, Run};

const CRI: &str = "containerd_config:\n  plugins:\n    io.containerd.grpc.v1.cri:\n      ";
const AUDIT: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: None\n";

fn check(layer: &str) -> Run {
    let folder = Folder::empty();
    folder.write("cluster.yaml", CURRENT).write("layer.yaml", layer);
    folder.run("check cluster.yaml layer.yaml")
}

/// A layer in which `flag` of the API server names a file with this content.
fn naming(flag: &str, content: &str) -> String {
    let path = "/etc/kubernetes/config/named.yaml";
    format!("files:\n  {path}: {content:?}\nextra_args:\n  apiserver: {{{flag}: {path}}}\n")
}

#[test]
fn what_stops_the_kubelet_is_an_error_at_its_line_with_the_fix() {
    for (fields, fix) in [
        ("maxPods: \"50\"", "without quotes"),
        ("systemReserved: {cpu: 1, memory: 2Gi}", "put it in quotes"),
        ("clusterDNS: 10.254.0.10", "put it in brackets"),
        ("cgroupDriver: system", "did you mean `systemd`?"),
        ("apiVersion: v1", "kubelet.config.k8s.io/v1beta1"),
        ("kind: null", "kind: KubeletConfiguration"),
        ("imageGCHighThresholdPercent: 70", "the defaults are 85 and 80"),
        ("imageGCLowThresholdPercent: 90", "the defaults are 85 and 80"),
        ("shutdownGracePeriod: 30s, shutdownGracePeriodCriticalPods: 60s", "make that longer"),
        ("enforceNodeAllocatable: [pods, kube-reserved], kubeReserved: {cpu: 500m}", "`kubeReservedCgroup`"),
        ("cpuManagerPolicy: static", "`reservedSystemCPUs`"),
        ("containerLogMaxSize: 50MB", "not a quantity"),
        ("featureGates: {TTLAfterFinished: true}", "it was removed"),
        ("evictionHard: {memory.availible: 1Gi}", "did you mean `memory.available`?"),
        ("evictionSoft: {memory.available: 1Gi}", "`evictionSoftGracePeriod.memory.available`"),
        ("registerWithTaints: [{effect: NoSchedule}]", "`registerWithTaints[0].key` is missing"),
    ] {
        check(&format!("\nkubelet_config: {{{fields}}}\n")).refuses(fix).says("layer.yaml:2:").has_errors(1);
    }
}

#[test]
fn what_the_kubelet_tolerates_is_a_warning() {
    for (layer, advice) in [
        ("kubelet_config: {systemReserverd: {cpu: 500m}}", "did you mean `systemReserved`?"),
        ("kubelet_config: {maxpods: 200}", "did you mean `maxPods`?"),
        ("kubelet_config: {max_pods: 200}", "did you mean `maxPods`?"),
        ("kubelet_config: {swapBehavior: NoSwap}", "it belongs under `memorySwap`"),
        ("kubelet_config: {failCgroupV1: false}\nkube_version: v1.29.4", "it comes in v1.31"),
        ("kubelet_config: {maxPods: 500}", "a /24 has 253"),
        ("kubelet_config: {cgroupDriver: cgroupfs}", "differs from containerd's"),
    ] {
        check(layer).succeeds().says(advice).says("layer.yaml:1:");
    }
    check("kubelet_config: {maxPods: 500}\nflannel_network_subnetlen: 22").succeeds_without_warning();
}

#[test]
fn a_flag_goes_over_its_field_and_takes_the_blame() {
    let layer = |fields, flags| format!("kubelet_config: {{{fields}}}\nextra_args: {{kubelet: {{{flags}}}}}\n");
    check(&layer("imageGCHighThresholdPercent: 70", "image-gc-low-threshold: 60")).succeeds_without_warning();
    check(&layer("cpuManagerPolicy: static", "kube-reserved: cpu=1")).succeeds_without_warning();
    let run = check(&layer("imageGCHighThresholdPercent: 90", "image-gc-high-threshold: 70"));
    run.refuses("`--image-gc-high-threshold`").says("layer.yaml:2:").has_errors(1);
    check("extra_args: {kubelet: {eviction-soft: \"memory.available<1Gi\"}}").refuses("layer.yaml:1:").has_errors(1);
}

#[test]
fn drop_ins_go_over_the_file() {
    let layer = |dropin: &str| {
        let content = format!("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{dropin}\n");
        format!(
            "kubelet_config: {{imageGCHighThresholdPercent: 70}}\nfiles: {{/etc/kubelet.d/1.conf: {content:?}}}\n\
             extra_args: {{kubelet: {{config-dir: /etc/kubelet.d}}}}\n"
        )
    };
    check(&layer("imageGCLowThresholdPercent: 60")).succeeds_without_warning();
    check(&layer("imageGCLowThresholdPercent: 60\nmaxPods: -1")).refuses("/etc/kubelet.d/1.conf, line 4: `maxPods`");
}

#[test]
fn a_node_s_own_mistake_is_found_though_its_role_is_sound() {
    let nodes = "nodes:\n  m: {role: master, ip: 10.0.0.10}\n  a: {role: minion}\n  \
                 b: {role: minion, kubelet_config: {port: -1}, containerd_config: {oom_score: high}}\n";
    check(nodes).refuses("layer.yaml:4:").has_errors(2);
}

#[test]
fn the_kubelet_is_held_against_swap_and_cgroup_v1() {
    let swap = "units:\n  dev-sdb.swap: {enabled: true, content: \"[Swap]\\nWhat=/dev/sdb\\n[Install]\\nWantedBy=swap.target\\n\"}\n";
    check(&format!("{swap}kubelet_config: {{failSwapOn: true}}"))
        .refuses("dev-sdb.swap turns swap on")
        .says("layer.yaml:");
    check(&format!("{swap}kubelet_config: {{failSwapOn: false}}")).succeeds();

    let v1 = "kernel_arguments: [systemd.unified_cgroup_hierarchy=0]\n";
    check(v1).succeeds();
    check(&format!("{v1}kube_version: v1.35.0")).refuses("failCgroupV1").says("layer.yaml:1:");
    check(&format!("{v1}kube_version: v1.35.0\nkubelet_config: {{failCgroupV1: false}}")).succeeds();
}

#[test]
fn a_release_that_was_not_asked_gets_the_benefit_of_the_doubt() {
    let fields = "kubelet_config: {crashLoopBackOff: {maxContainerRestartPeriod: 30s}, tlsCurvePreferences: [29]}\n";
    check(fields).refuses("KubeletCrashLoopBackOffMax");
    check(&format!("{fields}kube_version: v1.36.0")).succeeds().omits("kubelet_config");
    check("kubelet_config: {maxPods: many}\nkube_version: v1.36.0").refuses("a whole number");

    let new_field = naming(
        "admission-control-config-file",
        "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nnew: 1\n",
    );
    check(&new_field).refuses("`new` is not a field");
    check(&format!("{new_field}kube_version: v1.36.0")).succeeds().says("`new` is not a known field");
}

#[test]
fn what_works_with_no_containerd_is_an_error() {
    for (layer, line, fix) in [
        ("containerd_config: {oom_score: \"high\"}".to_owned(), 1, "a whole number"),
        ("containerd_config: {version: 3}".to_owned(), 1, "keep version 2"),
        ("containerd_config: {plugins: {cri: {sandbox_image: a}}}".to_owned(), 1, "`io.containerd.grpc.v1.cri`"),
        (
            format!("{CRI}registry: {{mirrors: {{docker.io: {{endpoint: [\"https://m.example\"]}}}}}}"),
            4,
            "`registries`",
        ),
        (format!("{CRI}containerd: {{default_runtime_name: nvidia}}"), 4, "define it under `runtimes`"),
        (format!("{CRI}systemd_cgroup: true"), 4, "`SystemdCgroup`"),
        (
            format!("{CRI}containerd: {{runtimes: {{runc: {{options: {{SystemdCgroup: \"true\"}}}}}}}}"),
            4,
            "without quotes",
        ),
    ] {
        check(&layer).refuses(fix).says(&format!("layer.yaml:{line}:")).has_errors(1);
    }
}

#[test]
fn what_one_containerd_takes_is_at_most_a_warning() {
    check(&format!("{CRI}sandbox_imag: a")).succeeds().says("did you mean `sandbox_image`?").says("layer.yaml:4:");
    check(&format!("{CRI}cni: {{bin_dirs: [/a]}}")).succeeds().says("is replaced by `cni.bin_dir`");
    check("containerd_config: {version: 1}").succeeds().says("on a node that has containerd 1.7");
    check(&format!("{CRI}cni: {{use_internal_loopback: true}}")).succeeds_without_warning();
    check("containerd_config: {version: 3, plugins: {io.containerd.grpc.v1.cri: null}}").succeeds_without_warning();
    let imported =
        format!("{CRI}containerd: {{default_runtime_name: nvidia}}\n  imports: [/etc/containerd/conf.d/*.toml]");
    check(&imported).succeeds_without_warning();
}

#[test]
fn a_file_that_a_flag_names_is_checked_line_by_line() {
    let audit = |content: &str| check(&naming("audit-policy-file", content));
    audit(AUDIT).succeeds().omits("named.yaml, line");
    audit(&format!("{AUDIT}- level: metadata\n")).refuses("named.yaml, line 5: `rules[1].level`").says("layer.yaml:2:");
    audit("apiVersion: audit.k8s.io/v1beta1\nkind: Policy\nrules: [{level: Metadata\n").refuses("not valid YAML");
    audit(&AUDIT.replace("/v1", "/v1beta1")).refuses("write `apiVersion: audit.k8s.io/v1`");
    audit(&format!("{AUDIT}  verb: [get]\n")).succeeds().says("did you mean `verbs`?");
    audit("# Nothing yet.\n").refuses("the file is not a Policy");
    audit(&format!("{AUDIT}rules: []\n")).succeeds().says("has a key twice");
}

#[test]
fn a_finding_in_a_secret_file_shows_nothing_of_it() {
    let folder = Folder::with_cluster(CURRENT);
    let content = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n\
                   - resources: [secrets]\n  providers:\n  - aescbc: {keys: [{name: a, secret: CANARY}, {name: b, CANARY2}]}\n";
    folder.write("keys.yaml", content).write(
        "layer.yaml",
        "files: {/etc/kubernetes/config/keys.yaml: {source: keys.yaml, secret: true, mode: \"0600\"}}\n\
         extra_args: {apiserver: {encryption-provider-config: /etc/kubernetes/config/keys.yaml}}\n",
    );
    folder.run("render cluster.yaml layer.yaml --out out").refuses("16, 24 or 32 bytes in base64").omits("CANARY");
}

#[test]
fn lint_finds_the_same_in_anybody_s_user_data() {
    let file = |path: &str, content: &str| format!("- {{path: {path}, permissions: \"0644\", content: {content:?}}}\n");
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: api}\nspec:\n  containers:\n  \
               - {name: api, image: \"r.example/kube-apiserver:v1.33.4\", command: [kube-apiserver, --audit-policy-file=/in/a.yaml],\n     \
               volumeMounts: [{name: in, mountPath: /in}]}\n  volumes: [{name: in, hostPath: {path: /etc/audit}}]\n";
    let files = [
        file("/etc/kubernetes/manifests/api.yaml", pod),
        file("/etc/audit/a.yaml", &AUDIT.replace("None", "Nothing")),
        file(
            "/etc/containerd/config.toml",
            "version = 2\ndisabled_plugins = [\"io.containerd.grpc.v1.cri\"]\noom_score = \"x\"\n",
        ),
        file("/etc/systemd/system/kubelet.service", "[Service]\nExecStart=/opt/v1.33.4/kubelet --config=/etc/k.yaml\n"),
        file(
            "/etc/k.yaml",
            "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPod: 5\nport: ${PORT}\n",
        ),
    ];
    let folder = Folder::empty();
    let report = folder
        .write("data", format!("#cloud-config\nwrite_files:\n{}", files.concat()))
        .run("lint data --report json")
        .exits(1)
        .json();
    let findings = report["findings"].as_array().unwrap().iter();
    let ours = findings.filter(|finding| finding["rule"].as_str().unwrap().contains("setting"));
    let mut found: Vec<_> =
        ours.map(|finding| (finding["line"].as_u64().unwrap(), finding["rule"].as_str().unwrap())).collect();
    found.sort();
    assert_eq!(found, [(4, "setting-value"), (5, "setting-type"), (7, "unknown-setting")], "{report:#}");
}
