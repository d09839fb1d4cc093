//! The errors that `allow` can lift, and whether it names rules that exist. A misspelt one would silence nothing.

use crate::diagnostic::{Diagnostic, Rule, closest, rules};
use crate::params::Params;

rules! {
    /// A name in `allow` is not that of a rule.
    pub UNKNOWN_RULE = ("unknown-rule", Cluster, Warning);
}

impl Params {
    /// `error` as a finding of `rule`, unless `allow` names that. It is for what works, but is too dangerous to get by
    /// default. It is decided here and not where warnings are dropped, because a stack's parameters are checked again.
    pub fn unless_allowed(&self, rule: &'static Rule, error: Diagnostic) -> Option<Diagnostic> {
        let is_allowed = self.cluster.allow.iter().any(|allowed| allowed == rule.name);
        (!is_allowed)
            .then(|| error.rule(rule).note(format!("to accept the risk, add `{rule}` to the parameter `allow`")))
    }
}

pub fn names(params: &Params, found: &mut Vec<Diagnostic>) {
    let known = || Rule::all().into_iter().map(|rule| rule.name);
    for item in params.tree.items_of("allow") {
        let Some(name) = item.text().filter(|name| known().all(|known| known != *name)) else { continue };
        let help = closest(name, known())
            .map_or("a warning shows its rule in brackets".to_owned(), |meant| format!("did you mean `{meant}`?"));
        found.push(Diagnostic::warning(format!("there is no rule `{name}`")).at(item.span()).help(help));
    }
}
