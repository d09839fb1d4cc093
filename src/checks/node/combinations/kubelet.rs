//! The kubelet's flags. Where it has a file, those that replace a field meet the rules for that file instead.

use super::{FIRST_CURRENT, Judge};
use crate::checks::node::shared_rules::FLAG_NEEDS;
use crate::kubernetes::quoted;

pub fn check(judge: &mut Judge) {
    if judge.is_on("exit-on-lock-contention") {
        judge.because("exit-on-lock-contention", "`--exit-on-lock-contention`", "lock-file");
    }
    if judge.is_empty("config") {
        soft_eviction(judge);
    }
    if judge.minor < FIRST_CURRENT {
        return;
    }
    judge.together("image-credential-provider-config", "image-credential-provider-bin-dir");
    // kubekiln's file has the kubelet ask the API server about every request.
    if judge.invocation.file.provenance.template.is_some() && !judge.has("authentication-token-webhook") {
        judge.require("kubeconfig");
    }
}

fn soft_eviction(judge: &mut Judge) {
    let [soft, grace] = ["eviction-soft", "eviction-soft-grace-period"];
    let (Some(thresholds), Some(periods)) = (judge.items(soft), judge.items(grace)) else { return };
    let signals: Vec<&str> = periods.iter().filter_map(|period| period.split('=').next()).map(str::trim).collect();
    for (signal, amount) in thresholds.iter().filter_map(|threshold| threshold.split_once('<')) {
        if !["0%", "100%"].contains(&amount.trim()) && !signals.contains(&signal.trim()) {
            let message = format!("the soft threshold {} has no grace period", quoted(signal.trim()));
            judge.refuse(FLAG_NEEDS, &[soft, grace], message, format!("give it one in `{grace}`"));
        }
    }
}
