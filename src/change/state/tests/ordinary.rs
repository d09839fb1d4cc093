//! The changes that must pass.

use std::path::Path;

use super::*;
use crate::checks;
use crate::migration::v0_1::stack_tree;
use crate::review::golden::{self, Tree};
use crate::review::stack;
use crate::secrets::{Key, Move};

fn assert_passes(old: &[NodeConfig], new: &[NodeConfig], outcomes: &str, what: &str) {
    assert_eq!(kinds(old, new), outcomes, "{what}");
    for (old, new) in old.iter().zip(new) {
        assert_eq!(failed_guards(old, new), [""; 0], "{what}");
    }
}

#[test]
#[ignore = "long"]
fn ordinary_changes_pass_in_both_directions() {
    let on_both_stacks = [
        "extra_args: {etcd: {snapshot-count: 5000}, apiserver: {v: 2}, controller_manager: {v: 2}, kubelet: {v: 2}}",
        "{labels: {a: b}, taints: ['a:NoSchedule'], files: {/etc/motd: hello}, \
         http_proxy: 'http://proxy.example:3128'}",
        "{audit: metadata, etcd_backup: 6h, api_extra_names: [api.example], image_repository: mirror.example/k8s}",
        "oidc: {issuer_url: 'https://id.example', client_id: k}",
        "mounts: {/var/lib/etcd: {device: /dev/sdb}}",
        "extra_args: {kubelet: {kube-reserved: 'cpu=2,memory=1Gi'}}",
        "{api_address: 10.0.0.10, nodes: {master-1: {role: master, ip: 10.0.0.11}}}",
        "extra_args: {etcd: {initial-cluster-state: existing}}",
    ];
    let on_current = [
        "hardening: cis",
        "{kubelet_serving_certificates: true, pod_security: baseline, kube_proxy: nftables, swap: {zram: true}}",
        "kubelet_config: {systemReserved: {cpu: '2', memory: 1Gi}, topologyManagerPolicy: best-effort}",
        "containerd_config: {debug: {level: debug}, metrics: {address: '127.0.0.1:1338'}}",
        "extra_volumes: {etcd: {/srv/a: {}}, apiserver: {/srv/b: {}}}",
        "registries: {docker.io: {mirrors: ['https://mirror.example']}}",
    ];
    let changes =
        on_both_stacks.iter().flat_map(|it| [("", it), (CLASSIC, it)]).chain(on_current.iter().map(|it| ("", it)));
    for (stack, change) in changes {
        let (old, new) = (render(&[stack]), render(&[stack, change]));
        assert_passes(&old, &new, "", change);
        assert_passes(&new, &old, "", change);
    }
}

#[test]
fn what_only_adds_passes() {
    let additions = [
        ("extra_args: {etcd: {quota-backend-bytes: 8589934592}}", ""),
        (
            "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {containerd: {runtimes: {nvidia: {runtime_type: \
          io.containerd.runc.v2, options: {BinaryName: nvidia-runtime, SystemdCgroup: true}}}}}}}",
            "",
        ),
        (
            "extra_args: {apiserver: {service-account-issuer: \
             ['https://kubernetes.default.svc.cluster.local', 'https://a.example']}}",
            "",
        ),
        ("extra_args: {kubelet: {cloud-provider: external}}", "note"),
        (THREE_MASTERS, "note"),
    ];
    for (change, outcomes) in additions {
        assert_passes(&render(&[]), &render(&[change]), outcomes, change);
    }
    let replaced = render(&[THREE_MASTERS, "nodes: {master-2: {ip: 10.0.0.13}}"]);
    assert_passes(&render(&[THREE_MASTERS]), &replaced, "", "a replaced master");
}

#[test]
fn every_guard_passes_on_a_node_that_is_up_to_date() {
    for node in [render(&[]), render(&[CLASSIC])].concat() {
        assert_eq!(failing(guards(&node), &node), [""; 0]);
    }
}

#[test]
fn a_master_that_is_replaced_at_another_address_is_not_refused() {
    let [old, new] = ["", "nodes: {master-0: {ip: 10.0.0.13}}"].map(|it| render(&[THREE_MASTERS, it]));
    assert_eq!(kinds(&old, &new), "note");
}

#[test]
#[ignore = "long"]
fn minor_upgrades_pass() {
    let classic = (6..18).flat_map(|minor| [(minor, ""), (minor, "tls_disabled: true")]);
    for (minor, shared) in classic.chain((29..36).map(|minor| (minor, ""))) {
        let [old, new] = [minor, minor + 1].map(|minor| render(&[&format!("kube_version: v1.{minor}.4"), shared]));
        // v1.8 is the first to get RBAC.
        let outcomes = if (minor, shared) == (7, "") { "note" } else { "" };
        assert_passes(&old, &new, outcomes, &format!("from v1.{minor} {shared}"));
    }
}

#[test]
fn each_step_of_a_rotation_passes() {
    for stack in ["", CLASSIC] {
        let mut bundle = Bundle::new(Adopted::default(), None).unwrap();
        for step in 1..=3 {
            let old = render_with(&[stack], Secrets::Read, &bundle);
            for key in <Key as clap::ValueEnum>::value_variants() {
                bundle.rotate(*key, Move::On).unwrap();
            }
            let new = render_with(&[stack], Secrets::Read, &bundle);
            assert_ne!(old, new);
            assert_passes(&old, &new, "", &format!("step {step} {stack}"));
        }
    }
}

fn tree_at(folder: &str) -> Tree {
    fn add(tree: &mut Tree, root: &Path, folder: &Path) {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                add(tree, root, &path);
            } else {
                tree.insert(
                    path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(),
                    std::fs::read(&path).unwrap(),
                );
            }
        }
    }
    let (mut tree, root) = (Tree::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    add(&mut tree, &root, &root);
    tree
}

/// Today's golden tree of a parameter file, with `more` over it.
fn tree_of(file: &str, more: &str) -> Tree {
    let mut sources = vec![Source::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()];
    sources.extend((!more.is_empty()).then(|| Source::new("more.yaml", more)));
    let (diagnostics, reader) = (&mut Diagnostics::default(), &mut FileCache::default());
    let layers = Layers::parse(&sources, &[], diagnostics).ok().unwrap();
    let params = checks::parameters::load(&layers, Secrets::Concealed, reader, diagnostics).ok().unwrap();
    TEMPLATES.with(|templates| {
        let job = Job { params: &params, templates, bundle: &Bundle::concealed() };
        if params.cluster.format == crate::params::Target::Heat {
            stack::of_stack(&params, templates, crate::heat::build(job, &layers, reader, diagnostics).ok().unwrap())
        } else {
            golden::of_cluster(&params, &job.render(diagnostics, &|| {}).ok().unwrap())
        }
    })
}

fn nodes_of(tree: &Tree) -> Vec<NodeConfig> {
    let snapshot = golden::snapshot(stack_tree::migrated(tree).as_ref().unwrap_or(tree), "tree").unwrap();
    snapshot.machines.into_values().map(|subject| subject.config).collect()
}

#[test]
fn the_first_releases_output_passes_to_todays() {
    for name in ["classic", "wide", "heat"] {
        let old = nodes_of(&tree_at(&format!("tests/frozen/0.1.0/golden/{name}")));
        let new = nodes_of(&tree_of(&format!("tests/frozen/0.1.0/params/{name}.yaml"), ""));
        assert!(old.len() == new.len() && old.len() > 1 && old != new);
        assert_passes(&old, &new, "", name);
    }
}

#[test]
fn a_stacks_nodes_are_judged_from_its_fragments() {
    const PARAMETERS: &str = "tests/frozen/0.1.0/params/heat.yaml";
    let moved_data = "extra_args: {etcd: {wal-dir: /var/lib/wal}}";
    let frozen = nodes_of(&tree_at("tests/frozen/0.1.0/golden/heat"));
    assert_eq!(kinds(&frozen, &nodes_of(&tree_of(PARAMETERS, moved_data))), "refused");
    assert_eq!(kinds(&frozen, &nodes_of(&tree_of(PARAMETERS, "hardening: cis"))), "");
    let classic = |more: &str| nodes_of(&tree_of(PARAMETERS, &format!("{CLASSIC}\nos: container-linux\n{more}")));
    assert_eq!(kinds(&classic(""), &classic(moved_data)), "refused");
    assert_eq!(kinds(&classic(""), &classic("extra_args: {kubelet: {cgroup-driver: systemd}}")), "reboot");
}
