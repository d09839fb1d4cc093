//! Overrides that were exported before their templates had a part that the cluster needs.

use super::Templates;
use crate::diagnostic::common_rules::{KUBEADM, OWN_ACCESS};
use crate::diagnostic::{Diagnostic, Rule};
use crate::params::{Params, release_numbers};

const STAMP: &str = "{# Exported from kubekiln ";

/// `template`, after a comment that names this release and prints nothing.
pub fn stamped(template: &str) -> String {
    // `-#}` drops the line break, but would drop an indent too.
    let end = if template.starts_with(char::is_whitespace) { "#}" } else { "-#}\n" };
    format!("{STAMP}{} {end}{template}", env!("CARGO_PKG_VERSION"))
}

/// A change to templates that a copy must have too.
struct Needed {
    templates: &'static [&'static str],
    since: [u32; 3],
    when: fn(&Params) -> bool,
    rule: &'static Rule,
    finding: fn() -> Diagnostic,
}

const NEEDED: [Needed; 3] = [
    Needed {
        templates: &["current/approver.sh", "current/kubekiln-approver.service"],
        since: [0, 3, 0],
        when: Params::uses_tickets,
        rule: OWN_ACCESS,
        finding: || Diagnostic::error("this override admits no minion that shows a ticket"),
    },
    Needed {
        templates: &["current/bootstrap.yaml"],
        since: [0, 3, 0],
        when: Params::uses_tickets,
        rule: OWN_ACCESS,
        finding: || Diagnostic::warning("this override may let the bootstrap token join under any node's name"),
    },
    // A master would write Secrets that kubeadm's masters cannot read.
    Needed {
        templates: &["common/certificates.sh", "common/cluster.env"],
        since: [0, 3, 0],
        when: |params| params.cluster.kubeadm.is_some(),
        rule: KUBEADM,
        finding: || Diagnostic::error("this override cannot run beside kubeadm's masters"),
    },
];

pub fn overrides<'a>(templates: &'a Templates, params: &'a Params) -> impl Iterator<Item = Diagnostic> + 'a {
    NEEDED.iter().filter(|needed| (needed.when)(params)).flat_map(move |needed| {
        let is_older = |name: &&&str| {
            let is_copy = !templates.builds_on_built_in(name);
            templates.overrides.get(**name).is_some_and(|own| is_copy && release_of(&own.text) < Some(needed.since))
        };
        needed.templates.iter().filter(is_older).map(|name| {
            let help = format!(
                "make your changes again on `kubekiln templates export {name}`, and keep the comment at its start"
            );
            (needed.finding)().rule(needed.rule).at(templates.place(name).as_ref()).help(help)
        })
    })
}

/// A licence may stand above the stamp. Releases before 0.3.0 wrote none.
fn release_of(text: &str) -> Option<[u32; 3]> {
    release_numbers(text.split_once(STAMP)?.1.split([' ', '-', '+']).next()?)
}
