//! For random pairs of configs: the plan turns a model node with the first into one with the second, and is what the
//! review says.

mod model;

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::facts::Knowledge;
use super::impact::Impacts;
use super::{Action, Choices, Plan, Refusal, Refused, plan};
use crate::checks;
use crate::diagnostic::Diagnostics;
use crate::node::NodeConfig;
use crate::params::{FileCache, Layers, Secrets};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::review::{Masking, Snapshot, compare, golden};
use crate::secrets::{Adopted, Bundle};
use crate::source::Source;
use crate::testing::seeded;
use crate::text::digest;
use model::Model;

const NODES: &str =
    "max_user_data_bytes: 0\nnodes: {m: {role: master, ip: 10.0.0.10}, w: {role: minion, ip: 10.0.0.20}}";
const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

/// Each system, with the releases that a pair may have.
const SYSTEMS: [(&str, [&str; 3]); 3] = [
    ("os: flatcar", ["v1.33.4", "v1.33.5", "v1.34.3"]),
    ("os: fedora-coreos", ["v1.33.4", "v1.33.5", "v1.34.3"]),
    ("os: container-linux", ["v1.17.9", "v1.17.17", "v1.18.8"]),
];

/// Layers of parameters. Later ones go over earlier ones.
const SETTINGS: &[&str] = &[
    "sysctls: {vm.swappiness: 1}",
    "ntp_servers: [ntp.example]",
    "https_proxy: 'http://proxy.example:3128'",
    "api_extra_names: [api.example]",
    "insecure_registry_url: 'registry.example:5000'",
    "labels: {tier: web}",
    "addons: {dns: false}",
    "kube_proxy: ipvs",
    "etcd_backup: {every: 6h}",
    "network: {interface: eno1, mtu: 9000}",
    "mounts: {/var/data: /dev/sdb}",
    "extra_args: {scheduler: {v: 2}, kubelet: {max-pods: 64}}",
    "extra_args: {etcd: {snapshot-count: 9}, proxy: {v: 2}}",
    "ssh_authorized_keys: [KEYa]",
    "ssh_authorized_keys: [KEYb]",
    "users: {ops: {ssh_authorized_keys: [KEYc]}}",
    "users: {ops: {groups: [sudo, docker]}}",
    "users: {ops: {shell: /bin/sh}}",
    "sysctls: {vm.max_map_count: 262144}",
    "labels: {tier: db, zone: a}",
    "taints: ['gpu=yes:PreferNoSchedule']",
    "nodes: {w: {annotations: {team: storage}}}",
    "schedulable_masters: true",
    "files: {/etc/own.conf: one}",
    "files: {/etc/own.conf: {content: two, mode: '0755', owner: core}}",
    "nodes: {w: {files: {/etc/own.conf: three, /etc/only here: a}}}",
    "units: {own.service: {enabled: true, content: \"[Service]\\nExecStart=/bin/cat /etc/own.conf\\n[Install]\\nWantedBy=multi-user.target\"}}",
    "nodes: {w: {units: {here.service: {enabled: true, content: \"[Service]\\nExecStart=/bin/cat /etc/own.conf\\n[Install]\\nWantedBy=multi-user.target\"}}}}",
    "units: {kubelet.service: {dropins: {own.conf: \"[Service]\\nNice=1\"}}}",
    "units: {sshd.socket: {mask: true}}",
    "units: {fstrim.timer: {enabled: true}}",
    "units: {fstrim.timer: {enabled: false}}",
    "files: {/etc/kubernetes/manifests/own.yaml: '{apiVersion: v1, kind: Pod, metadata: {name: own}, spec: {containers: [{name: a, image: a, args: [/etc/own.conf]}]}}'}",
];
const OF_CURRENT: &[&str] = &[
    "kernel_arguments: [quiet, hugepages=8]",
    "kernel_arguments: [quiet, nosmt]",
    "kubelet_config: {cpuManagerPolicy: static, reservedSystemCPUs: '0'}",
    "swap: {zram: true}",
    "api_address: 10.0.0.10\nkubelet_serving_certificates: true",
];

/// One cluster as `apply` renders it, and as the golden tree has it.
struct Cluster {
    configs: BTreeMap<String, (NodeConfig, Knowledge)>,
    tree: Snapshot,
}

thread_local! {
    static TOOLS: (Templates, Bundle) =
        (Templates::load(None, &mut Diagnostics::default()).ok().unwrap(), Bundle::new(Adopted::default(), None).unwrap());
}

fn cluster(layers: &[String]) -> Cluster {
    let sources: Vec<_> = layers.iter().map(|text| Source::new("layer.yaml", text.replace("KEY", KEY))).collect();
    let found = &mut Diagnostics::default();
    let mut params = |secrets| {
        checks::parameters::load(&Layers::parse(&sources, &[], found)?, secrets, &mut FileCache::default(), found)
    };
    let both = params(Secrets::Read).and_then(|real| Ok((real, params(Secrets::Concealed)?)));
    let errors = |found: &Diagnostics| format!("{layers:#?}: {:?}", Vec::from_iter(found.iter().map(|it| &it.message)));
    let Ok((real, concealed)) = both else { panic!("{}", errors(found)) };
    TOOLS.with(|(templates, bundle)| {
        let for_nodes = Job { params: &real, templates, bundle }.render(found, &|| {});
        let blank = Bundle::concealed();
        let for_review = Job { params: &concealed, templates, bundle: &blank }.render(found, &|| {});
        let (Ok(for_nodes), Ok(for_review)) = (for_nodes, for_review) else { panic!("{}", errors(found)) };
        let configs = for_nodes.nodes.into_iter().map(|node| {
            let whole_digest = Some(digest(node.machine.profile.first_boot_settings().as_bytes(), 16));
            (node.machine.name.clone(), (node.config, Knowledge { has_secrets: true, whole_digest }))
        });
        Cluster {
            configs: configs.collect(),
            tree: golden::snapshot(&golden::of_cluster(&concealed, &for_review), "").unwrap(),
        }
    })
}

fn pairs() -> impl Strategy<Value = [Vec<String>; 2]> {
    select(&SYSTEMS[..]).prop_flat_map(|(system, releases)| {
        let menu = [SETTINGS, if system.ends_with("linux") { &[] } else { OF_CURRENT }].concat();
        let side = (select(releases.to_vec()), subsequence(menu, 0..12)).prop_map(move |(release, settings)| {
            let base = format!("{system}\nkube_version: {release}\n{NODES}");
            [base].into_iter().chain(settings.into_iter().map(str::to_owned)).collect()
        });
        [side.clone(), side]
    })
}

/// As `apply` makes it: from the node's answer to the probe.
fn plan_for(node: &Model, (config, knowledge): &(NodeConfig, Knowledge)) -> Result<Plan, Box<Refused>> {
    plan(&node.probe(config).observed(config, knowledge), config, Choices::default(), &Impacts::default())
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_plan_leads_to_the_wanted_node_and_is_what_the_review_says([old, new] in pairs()) {
        let (old, new) = (cluster(&old), cluster(&new));
        let review = compare(&old.tree, &new.tree, Masking::Off, None).running;
        let mut rollouts = BTreeSet::new();
        for (name, wanted) in &new.configs {
            let mut node = Model::booted(&old.configs[name].0);
            let reviewed = review.refused.iter().filter(|(_, nodes)| nodes.contains(name)).map(|(it, _)| it);
            let reviewed: Vec<&Refusal> = reviewed.collect();
            let plan = match plan_for(&node, wanted) {
                Ok(plan) => plan,
                Err(refused) => {
                    prop_assert_eq!(Vec::from_iter(&refused.reasons), reviewed);
                    rollouts.extend(refused.would_be.rollouts().cloned().map(Action::RollOut));
                    continue;
                }
            };
            prop_assert_eq!(reviewed, Vec::<&Refusal>::new());
            rollouts.extend(plan.rollouts().cloned().map(Action::RollOut));
            prop_assert_eq!(&plan.actions() | &rollouts, review.actions.get(name).cloned().unwrap_or_default(), "{}", name);
            let irreversible = review.irreversible.iter().filter(|(_, nodes)| nodes.contains(name)).map(|(it, _)| it);
            prop_assert_eq!(Vec::from_iter(&plan.irreversible), irreversible.collect::<Vec<_>>());

            node.carry_out(&plan, &wanted.0);
            prop_assert_eq!(node.differences(&Model::booted(&wanted.0)), Vec::<String>::new(), "{}", name);
            prop_assert_eq!(plan_for(&node, wanted).ok().map(|plan| plan.steps), Some(Vec::new()));
        }
    }
}
