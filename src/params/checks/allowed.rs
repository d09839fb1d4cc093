//! The errors that `allow` can lift, and whether it names rules that exist. A misspelt one would silence nothing.

use crate::diagnostic::{Diagnostic, closest};
use crate::params::Params;

/// The one list of rules. The tests hold every finding that they see to it.
const PAGE: &str = include_str!("../../../docs/reference/rules.md");

/// The names in the first column of the page's tables of rules.
fn known() -> impl Iterator<Item = &'static str> {
    let tables = PAGE.split("\n\n").filter(|block| block.starts_with("| Rule |"));
    let first_cells = tables.flat_map(str::lines).filter_map(|row| row.split('|').nth(1));
    first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2))
}

impl Params {
    /// `error` as a finding of `rule`, unless `allow` names that. It is for what works, but is too dangerous to get by
    /// default. It is decided here and not where warnings are dropped, because a stack's parameters are checked again.
    pub fn unless_allowed(&self, rule: &'static str, error: Diagnostic) -> Option<Diagnostic> {
        let is_allowed = self.cluster.allow.iter().any(|allowed| allowed == rule);
        (!is_allowed)
            .then(|| error.rule(rule).note(format!("to accept the risk, add `{rule}` to the parameter `allow`")))
    }
}

pub fn rules(params: &Params, found: &mut Vec<Diagnostic>) {
    for item in params.tree.items_of("allow") {
        let Some(name) = item.text().filter(|name| known().all(|known| known != *name)) else { continue };
        let help = closest(name, known())
            .map_or("a warning shows its rule in brackets".to_owned(), |meant| format!("did you mean `{meant}`?"));
        found.push(Diagnostic::warning(format!("there is no rule `{name}`")).at(item.span()).help(help));
    }
}
