//! The controller manager's flags that do not fit the pod network.

use ipnet::IpNet;

use super::shared_rules::CLUSTER_RANGE;
use crate::components::model::{CommandLine, Setup};
use crate::diagnostic::Diagnostic;
use crate::text::joined;

pub fn check(Setup { facts, .. }: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    // The classic flannel hands out its own shares.
    if facts.cluster.classic && facts.cluster.flannel {
        return;
    }
    let allocates = line.get("allocate-node-cidrs").is_some() && line.switch("allocate-node-cidrs") != Some(false);
    if !allocates && facts.cluster.flannel {
        let warning = Diagnostic::warning("flannel exits on a node that has been given no share of the pod range");
        let warning = warning.rule(CLUSTER_RANGE).at(line.place("allocate-node-cidrs"));
        found.push(warning.help("remove the flag, or set `network_driver: none`"));
    }
    let pod_ranges = &facts.given.pod_cidr;
    let given = line.items("cluster-cidr").into_iter().filter_map(|range| range.parse::<IpNet>().ok());
    let outside = joined(given.filter(|range| !pod_ranges.iter().any(|ours| ours.contains(range))), ",");
    if allocates && !outside.is_empty() {
        let ours = joined(pod_ranges, ",");
        let finding = if facts.cluster.flannel {
            Diagnostic::error(format!("nodes would get shares of {outside}, and flannel takes only those of {ours}"))
        } else {
            Diagnostic::warning(format!(
                "nodes would get shares of {outside}, and kube-proxy takes {ours} for the pods'"
            ))
        };
        found.push(
            finding.rule(CLUSTER_RANGE).at(line.place("cluster-cidr")).help("remove the flag, and set `pod_cidr`"),
        );
    }
}
