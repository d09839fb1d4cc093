//! Overrides that were exported before their templates had a part that the cluster needs.

use super::Templates;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::{KUBEADM, OWN_ACCESS};

/// Each template, a word that its present form has, and whether no minion could join without that.
const NEEDED: [(&str, &str, bool); 3] = [
    ("current/approver.sh", "kubekiln-nodes", true),
    ("current/kubekiln-approver.service", "RuntimeDirectory", true),
    ("current/bootstrap.yaml", "node-records", false),
];

pub fn overrides(templates: &Templates) -> impl Iterator<Item = Diagnostic> {
    NEEDED.into_iter().filter_map(|(name, word, is_vital)| {
        templates
            .overrides
            .get(name)
            .filter(|source| !source.text.contains(word) && !source.text.contains("extends"))?;
        let finding = match is_vital {
            true => Diagnostic::error("this override admits no minion that shows a ticket"),
            false => Diagnostic::warning("this override may let the bootstrap token join under any node's name"),
        };
        let help = format!("make your changes again on `kubekiln templates export {name}`");
        Some(finding.rule(OWN_ACCESS).at(templates.place(name).as_ref()).help(help))
    })
}

/// Without this part, a master would write Secrets that kubeadm's masters cannot read.
pub fn beside_kubeadm(templates: &Templates) -> impl Iterator<Item = Diagnostic> {
    ["common/certificates.sh", "common/cluster.env"].into_iter().filter_map(|name| {
        let own = templates.overrides.get(name)?;
        let error = Diagnostic::error("this override cannot run beside kubeadm's masters").rule(KUBEADM);
        let help = format!("make your changes again on `kubekiln templates export {name}`");
        let is_current = own.text.contains("cluster.kubeadm") || own.text.contains("extends");
        (!is_current).then(|| error.at(templates.place(name).as_ref()).help(help))
    })
}
