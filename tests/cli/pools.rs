//! Named groups of minions.

use crate::common::{CURRENT, Folder};

const CLUSTER: &str = "\
kube_version: v1.34.3
install_disk: /dev/sda
labels: {site: north, tier: any}
roles:
  minion: {labels: {tier: web}, files: {/etc/role: minion}}
pools:
  gpu:
    labels: {tier: gpu, card: a100}
    taints: ['gpu=true:NoSchedule']
    files: {/etc/pool: gpu}
  batch:
    files: {/etc/role: null}
nodes:
  master-0: {role: master, ip: 10.0.0.10, mac: '52:54:00:00:00:10'}
  gpu-0: {pool: gpu, ip: 10.0.0.30, mac: '52:54:00:00:00:30'}
  gpu-1: {pool: gpu, ip: 10.0.0.31, mac: '52:54:00:00:00:31', labels: {card: h100}, sysctls: {vm.swappiness: 1}}
  web-0: {role: minion, ip: 10.0.0.20, mac: '52:54:00:00:00:20', sysctls: {vm.swappiness: 1}}
";
const REGISTRATION: &str = "etc/kubekiln/registration.env";
const UPDATE: &str = "golden update cluster.yaml --dir golden";
const CHECK: &str = "golden check cluster.yaml --dir golden";

#[test]
fn a_pool_goes_between_its_role_and_its_nodes() {
    let folder = Folder::with_cluster(CLUSTER);
    let tree = folder.write("layer.yaml", "pools: {gpu: {labels: {site: null}}}").tree("cluster.yaml layer.yaml");
    tree.assert_has(&format!("gpu-0/{REGISTRATION}"), "--node-labels=tier=gpu,card=a100,")
        .assert_has(&format!("gpu-0/{REGISTRATION}"), "node.kubernetes.io/pool=gpu --register-with-taints=gpu=true")
        .assert_has(&format!("gpu-1/{REGISTRATION}"), "card=h100")
        .assert_has(&format!("batch/{REGISTRATION}"), "site=north,tier=web");
    let having = |path: &str| tree.paths().into_iter().filter_map(|found| found.strip_suffix(path)).collect::<Vec<_>>();
    assert_eq!(having("/etc/pool"), ["gpu-0", "gpu-1"]);
    assert_eq!(having("/etc/role"), ["gpu-0", "gpu-1", "web-0"]);
    folder.run("explain cluster.yaml --node gpu-0 --key labels.card").prints("a100").prints("cluster.yaml:8");
}

#[test]
fn only_the_first_pool_changes_the_masters() {
    let folder = Folder::with_cluster(&format!("{CURRENT}pools: {{a: {{}}}}\n"));
    folder.run(UPDATE).succeeds();
    let report = folder.run(&format!("{CHECK} --set pools.b.labels.c=d")).exits(1);
    report.prints("Nodes added:\n  the pool b").omits("master");
    folder.run(&format!("{CHECK} --set pools.a=null")).exits(1).prints("/opt/kubekiln/bin/roles on master");
}

#[test]
fn a_classic_kubelet_sets_the_role_label_while_it_may() {
    let folder = Folder::with_cluster("api_address: 10.0.0.10\npools: {gpu: {}}\n");
    let old = folder.tree("cluster.yaml --set kube_version=v1.9.6");
    old.assert_has(&format!("gpu/{REGISTRATION}"), "node-role.kubernetes.io/gpu=");
    assert!(!old.has("master/opt/kubekiln/bin/roles"));

    let new = folder.tree("cluster.yaml --set kube_version=v1.18.8");
    assert!(!new.text(&format!("gpu/{REGISTRATION}")).contains("node-role"));
    new.assert_has("master/opt/kubekiln/bin/roles", "node.kubernetes.io/pool");
}

#[test]
#[ignore = "long"]
fn a_pool_of_500_stores_each_file_once_and_is_named_in_reports() {
    let nodes = (0..500)
        .map(|index| format!("  more-{index}: {{pool: gpu, ip: 10.0.{}.{}}}\n", 1 + index / 250, 1 + index % 250));
    let folder = Folder::with_cluster(&(CLUSTER.to_owned() + &nodes.collect::<String>() + "pod_cidr: 10.64.0.0/14\n"));
    folder.run(UPDATE).succeeds();
    let golden = folder.files("golden");
    let ending = |end: &str| golden.paths().into_iter().filter(|path| path.ends_with(end)).collect::<Vec<_>>();
    assert_eq!(ending("/etc/pool"), ["pools/gpu/files/etc/pool"]);
    assert_eq!(ending("/etc/role"), ["roles/minion/files/etc/role"]);
    let own: Vec<_> = golden.paths().into_iter().filter_map(|path| path.strip_prefix("nodes/more-7/")).collect();
    assert_eq!(own, ["files/etc/hostname", "files/etc/kubekiln/node.env", "files/etc/kubekiln/ticket", "node.yaml"]);

    let report = folder.run(&format!("{CHECK} --set pools.gpu.kubelet_config.maxPods=20")).exits(1);
    report.prints("the pool gpu (502 nodes): restart kubelet.service");
}

#[test]
fn a_report_shows_a_new_pools_files_and_a_new_nodes_own() {
    let folder = Folder::with_cluster(CLUSTER);
    folder.run(UPDATE).succeeds();
    folder
        .run(&format!("{CHECK} --set nodes.gpu-2.pool=gpu"))
        .exits(1)
        .prints("Nodes added:\n  gpu-2")
        .omits("/etc/pool");
    let report = folder.run(&format!("{CHECK} --set pools.new.files./etc/new=x --report json")).exits(1).json();
    let added = report["changes"].as_array().unwrap().iter().find(|change| change["path"] == "/etc/new").unwrap();
    assert_eq!(added["pools"], serde_json::json!(["new"]));

    let before = folder.files("golden");
    folder.run(&format!("{UPDATE} --set pools.batch=null --set nodes.web-0.pool=gpu")).succeeds();
    assert!(!folder.exists("golden/pools/batch"));
    folder.run(CHECK).exits(1).prints("removed /etc/pool on web-0");
    folder.run(UPDATE).succeeds();
    folder.files("golden").assert_same_as(&before);
}

#[test]
fn a_pools_machines_netboot_and_an_unknown_one_joins_no_pool_unasked() {
    const NETBOOT: &str = "netboot cluster.yaml --out www --base-url http://boot.example";
    let folder = Folder::with_cluster(CLUSTER);
    folder.run(NETBOOT).succeeds_without_warning();
    folder
        .files("www")
        .assert_has("machines/52-54-00-00-00-30.ipxe", "/nodes/gpu-0/")
        .assert_has("machines/pool-batch.ipxe", "/nodes/batch/")
        .assert_has("matchbox/groups/kubernetes-pool-batch.json", "\"pool\": \"batch\"")
        .assert_has("machines/default.ipxe", "/nodes/any_minion/");
    folder.run(&format!("{NETBOOT} --set nodes.any.pool=gpu")).succeeds_without_warning();
    folder.files("www").assert_has("machines/default.ipxe", "/nodes/any/");
}

#[test]
fn mistakes_are_refused_at_their_line() {
    let folder = Folder::with_cluster(CLUSTER);
    for (layer, message) in [
        ("nodes: {a: {pool: gpus}}", "did you mean `gpu`?"),
        ("nodes: {master-0: {pool: gpu}}", "a master cannot be in a pool"),
        ("nodes: {a: {ip: 10.0.0.99}}", "`role` is required"),
        ("pools: {control-plane: {}}", "cannot be named `control-plane`"),
        ("pools: {GPU_nodes: {}}", "a key of `pools` is not"),
        ("pools: {web-0: {}}", "takes the name of a node"),
        ("pools: {gpu: {lables: {a: b}}}", "did you mean `labels`?"),
        ("pools: {batch: {kube_version: v1.35.0}}", "newer than a master"),
    ] {
        folder
            .write("layer.yaml", layer)
            .run("check cluster.yaml layer.yaml")
            .refuses(message)
            .says("layer.yaml:1")
            .has_errors(1);
    }
    folder.run("check cluster.yaml --set pools.gpu=null").refuses("there is no pool `gpu`").says("cluster.yaml:15");
}
