//! The controller manager's signers, and how it shares out the pods' range.

use ipnet::IpNet;

use super::{FIRST_CURRENT, Judge};
use crate::checks::node::shared_rules::{FLAG_CONFLICT, FLAG_NEEDS, FLAG_ORDER};
use crate::go;

const SIGNERS: [&str; 4] = ["kube-apiserver-client", "kubelet-client", "kubelet-serving", "legacy-unknown"];
const RANGE: &str = "cluster-cidr";
const MASK: &str = "node-cidr-mask-size";
const MASKS: [&str; 2] = ["node-cidr-mask-size-ipv4", "node-cidr-mask-size-ipv6"];
const LAST_WITH_CLOUD_ALLOCATORS: u32 = 30;
/// An IPv6 range can be cut into no more shares than this many bits count.
const MOST_IPV6_SHARE_BITS: f64 = 16.0;

pub fn check(judge: &mut Judge) {
    if judge.minor < FIRST_CURRENT {
        return;
    }
    signers(judge);
    if judge.value("service-cluster-ip-range").is_some_and(|ranges| ranges.split(',').count() > 2) {
        judge.refuse_value("service-cluster-ip-range", &[], "write one range, or one for IPv4 and one for IPv6");
    }
    let is_range_allocator = judge.value("cidr-allocator-type") == Some("RangeAllocator");
    if !judge.is_on("allocate-node-cidrs") || !runs_node_allocator(judge) {
        return;
    }
    let services = judge.value("service-cluster-ip-range").unwrap_or_default().split(',');
    let families: Vec<bool> = services.filter_map(|range| Some(go::cidr(range).ok()?.addr().is_ipv4())).collect();
    if matches!(families[..], [first, second] if first == second) {
        judge.refuse_value("service-cluster-ip-range", &[], "write one range, or one for IPv4 and one for IPv6");
    }
    if judge.minor > LAST_WITH_CLOUD_ALLOCATORS && judge.is_empty("cidr-allocator-type") {
        judge.refuse_value("cidr-allocator-type", &[], "write `RangeAllocator`, or remove the flag");
    }
    if is_range_allocator {
        judge.because("allocate-node-cidrs", "`--allocate-node-cidrs`", RANGE);
        node_ranges(judge);
    }
}

fn signers(judge: &mut Judge) {
    if !judge.invocation.flags.iter().any(|flag| SIGNERS.iter().any(|signer| flag.name.contains(signer))) {
        return;
    }
    for signer in SIGNERS {
        let [certificate, key] = ["cert", "key"].map(|part| format!("cluster-signing-{signer}-{part}-file"));
        judge.together(&certificate, &key);
        judge.excludes(&certificate, "cluster-signing-cert-file");
        judge.excludes(&key, "cluster-signing-key-file");
    }
}

/// The first item that names a controller decides, and `*` stands for the rest.
fn runs_node_allocator(judge: &Judge) -> bool {
    let controllers = judge.items("controllers").unwrap_or_default();
    let names_it = |item: &&String| ["nodeipam", "node-ipam-controller"].contains(&item.trim_start_matches('-'));
    controllers.iter().find(names_it).map_or(controllers.iter().any(|item| item == "*"), |item| !item.starts_with('-'))
}

fn node_ranges(judge: &mut Judge) {
    let Some(value) = judge.value(RANGE).filter(|value| !value.is_empty()) else { return };
    let ranges: Vec<IpNet> = match value.trim().split(',').map(go::cidr).collect() {
        Ok(ranges) => ranges,
        Err(advice) => return judge.refuse_value(RANGE, &[], advice),
    };
    let families = [true, false].map(|is_ipv4| ranges.iter().filter(|range| range.addr().is_ipv4() == is_ipv4).count());
    if families.iter().any(|count| *count > 1) {
        return judge.refuse_value(RANGE, &[], "write one range, or one for IPv4 and one for IPv6");
    }
    let is_given = |judge: &Judge, flag: &str| judge.number(flag).is_some_and(|size| size != 0.0);
    if is_given(judge, MASK) && ranges.len() > 1 {
        let help = format!("use `{}` and `{}`", MASKS[0], MASKS[1]);
        return judge.refuse(FLAG_CONFLICT, &[MASK, RANGE], format!("`--{MASK}` is not for a dual stack"), help);
    }
    for (flag, count) in MASKS.into_iter().zip(families) {
        if is_given(judge, flag) && is_given(judge, MASK) {
            return judge.conflict(MASK, flag);
        } else if is_given(judge, flag) && count == 0 {
            let message = format!("`--{flag}` needs a range of that family in `--{RANGE}`");
            return judge.refuse(FLAG_NEEDS, &[flag, RANGE], message, format!("set `{flag}: null`"));
        }
    }
    for range in ranges {
        let (flag, default) = if range.addr().is_ipv4() { (MASKS[0], 24.0) } else { (MASKS[1], 64.0) };
        let flag = if is_given(judge, MASK) { MASK } else { flag };
        let Some(size) = judge.number(flag).map(|size| if size == 0.0 { default } else { size }) else { continue };
        let least = f64::from(range.prefix_len());
        let most = if range.addr().is_ipv4() { f64::INFINITY } else { least + MOST_IPV6_SHARE_BITS };
        if !(least..=most).contains(&size) {
            let message = format!("a /{least} in `--{RANGE}` cannot be cut into a /{size} for each node");
            let change = if size < least { "at least" } else { "at most" };
            let help = format!("make `{flag}` {change} {}, or change the range", size.clamp(least, most));
            judge.refuse(FLAG_ORDER, &[flag, RANGE], message, help);
        }
    }
}
