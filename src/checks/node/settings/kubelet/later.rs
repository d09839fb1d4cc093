//! Settings with which the kubelet starts, and the node suffers later.

use super::Kubelet;
use crate::checks::node::commands::Invocation;
use crate::checks::node::settings::field::Field;

/// Each names only systemd-resolved's listener on loopback.
const STUB_RESOLVERS: [&str; 2] = ["/run/systemd/resolve/stub-resolv.conf", "/usr/lib/systemd/resolv.conf"];
const MEBIBYTE: f64 = 1_048_576.0;
/// It renews after a quarter of this, and the controller manager waits 40 or 50 seconds.
const LONGEST_LEASE: i64 = 80;

pub fn check(kubelet: &Kubelet, invocation: &Invocation) {
    let root = &kubelet.root;
    let resolver = root.get("resolvConf");
    if resolver.text().is_some_and(|path| STUB_RESOLVERS.contains(&path)) {
        let problem = "names a resolver on loopback, so CoreDNS would forward to itself and exit";
        resolver.warn(problem, "use /run/systemd/resolve/resolv.conf");
    }
    let lease = root.get("nodeLeaseDurationSeconds");
    if lease.integer().is_some_and(|seconds| seconds > LONGEST_LEASE) {
        lease.warn("is so long that one late renewal makes the node NotReady", "keep it at 40");
    }
    let rotation = root.get("rotateCertificates");
    if rotation.is_given() && rotation.switch() == Some(false) && invocation.has("bootstrap-kubeconfig") {
        rotation.warn("is off, so the node leaves the cluster when its certificate ends", "set it to true");
    }
    access(root);
    pressure(root);
}

fn access(root: &Field) {
    let webhook = root.at("authentication.webhook.enabled");
    if webhook.switch() == Some(false) {
        webhook.warn("is off, so the kubelet refuses the tokens of metrics-server and Prometheus", "set it to true");
    }
    let mode = root.at("authorization.mode");
    if mode.text() == Some("AlwaysAllow") {
        mode.warn("lets whoever the kubelet admits run commands in any pod of the node", "use `Webhook`");
    }
}

fn pressure(root: &Field) {
    let hard = root.get("evictionHard");
    let is_whole = hard.is_set() && root.get("mergeDefaultEvictionSettings").switch() != Some(true);
    let is_unwatched = |signal: &&str| [&hard, &root.get("evictionSoft")].iter().all(|it| !it.get(signal).is_given());
    if let Some(signal) = ["memory.available", "nodefs.available"].into_iter().find(is_unwatched).filter(|_| is_whole) {
        let help = "list `memory.available`, `nodefs.available`, `nodefs.inodesFree` and `imagefs.available`";
        hard.warn(&format!("replaces all defaults, so no pod is evicted when `{signal}` runs out"), help);
    }
    let reserved = ["kubeReserved", "systemReserved"].map(|key| root.get(key).get("memory"));
    for memory in reserved.iter().chain([&hard.get("memory.available")]) {
        let bytes = memory.text().and_then(|text| crate::go::quantity(text).ok());
        if bytes.is_some_and(|bytes| bytes > 0.0 && bytes < MEBIBYTE) {
            memory.warn("is less than a mebibyte, since `m` means a thousandth of a byte", "write the unit `Mi`");
        }
    }
    for (item, memory) in root.get("enforceNodeAllocatable").items().iter().flat_map(|item| [(item, 0), (item, 1)]) {
        if item.text() == Some(["kube-reserved", "system-reserved"][memory]) && reserved[memory].is_set() {
            item.warn(
                "makes the reserved memory a limit, at which the node's own programs are killed",
                "enforce only `pods`",
            );
        }
    }
    let collection = root.get("imageGCHighThresholdPercent");
    let free = if hard.is_set() { hard.get("imagefs.available").text() } else { Some("15%") };
    let free = free.and_then(|text| text.strip_suffix('%')?.parse::<f64>().ok());
    let start = collection.or(Field::integer, 85).filter(|percent| *percent < 100);
    if start.zip(free).is_some_and(|(start, free)| start as f64 > 100.0 - free) {
        let blamed = if collection.is_given() { collection } else { hard.get("imagefs.available") };
        let help = "keep `imageGCHighThresholdPercent` at or below 100 minus `imagefs.available`";
        blamed.warn("lets the disk reach its eviction threshold before unused images are deleted", help);
    }
}
