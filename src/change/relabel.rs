//! Adds to a plan the changes of a Node's labels, taints and annotations.

use super::marks::{Edit, FILES, Kind, NodeObject, changes, of_config, recorded};
use super::record::Record;
use super::{Action, Observed, Plan};
use crate::layout::REGISTRATION_ENV;
use crate::node::NodeConfig;

pub(super) fn plan(now: &Observed, new: &NodeConfig, plan: &mut Plan) {
    let differing: Vec<&str> = FILES.into_iter().filter(|path| now.config.file(path) != new.file(path)).collect();
    let cause = differing.first().copied().unwrap_or(REGISTRATION_ENV);
    let had = || of_config(&now.config);
    let changes = match &now.host.node {
        NodeObject::Unknown | NodeObject::AsConfigured if differing.is_empty() => return,
        NodeObject::Unknown => {
            let note = "the API has no such Node now; if it has joined before, run `apply` again once it is listed";
            return plan.causes.entry(cause.to_owned()).or_default().notes.push(note.to_owned());
        }
        NodeObject::AsConfigured => changes(&had(), &[had()], &of_config(new)),
        NodeObject::Seen(on_node) => {
            let earlier = recorded(on_node).unwrap_or_else(|| now.host.first_marks.clone());
            changes(on_node, &[earlier, had()], &of_config(new))
        }
    };
    let registers_cordoned = |config| Record(config).text(REGISTRATION_ENV).contains("--register-schedulable=false");
    if registers_cordoned(&now.config) != registers_cordoned(new) {
        plan.notes.push("this release has no taints: cordon or uncordon the master yourself".to_owned());
    }
    if changes.iter().any(|it| it.kind == Kind::Taint && it.value.is_some() && it.key.ends_with(":NoExecute")) {
        plan.notes.push("a new NoExecute taint evicts the pods that do not tolerate it".to_owned());
    }
    if !changes.is_empty() {
        for path in differing {
            plan.causes.entry(path.to_owned()).or_default().actions.insert(Action::UpdateNode);
        }
        plan.marks = Edit { changes, given: of_config(new) };
    }
}
