//! kube-proxy's modes and periods.

use super::{FIRST_CURRENT, Judge};
use crate::go;

const FIRST_WITH_PRIMARY: u32 = 30;

pub fn check(judge: &mut Judge) {
    let Some(mode) = judge.value("proxy-mode").map(str::to_owned) else { return };
    let backend = if mode == "ipvs" { "ipvs" } else { "iptables" };
    let [period, least] = ["sync-period", "min-sync-period"].map(|name| format!("{backend}-{name}"));
    if judge.number(&period).is_some_and(|period| period <= 0.0) {
        judge.refuse_value(&period, &[], "write a period above zero");
    } else if judge.number(&least).is_some_and(|period| period < 0.0) {
        judge.refuse_value(&least, &[], "write no negative period");
    } else {
        judge.at_least(&period, &least);
    }
    if judge.minor < FIRST_CURRENT {
        return;
    }
    if mode == "nftables" {
        judge.needs_gate("proxy-mode", "NFTablesProxyMode");
    }
    let detections =
        [("BridgeInterface", "pod-bridge-interface"), ("InterfaceNamePrefix", "pod-interface-name-prefix")];
    for (detection, flag) in detections {
        if judge.has("detect-local-mode") && judge.value("detect-local-mode") == Some(detection) {
            judge.because("detect-local-mode", &format!("the mode `{detection}`"), flag);
        }
    }
    node_port_addresses(judge);
}

fn node_port_addresses(judge: &mut Judge) {
    let items = judge.items("nodeport-addresses").unwrap_or_default();
    let has_primary = judge.minor >= FIRST_WITH_PRIMARY;
    if !(has_primary && items == ["primary"]) && items.iter().any(|item| go::cidr(item).is_err()) {
        let or = if has_primary { ", or `primary` alone" } else { "" };
        judge.refuse_value("nodeport-addresses", &[], format!("write ranges such as `10.0.0.0/24`{or}"));
    }
}
