//! The labels, taints and annotations of a Node. A kubelet sets them only when it registers, so `apply` changes them later.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Map, Value, json};

use super::record::{Record, setting};
use crate::kubernetes::labels::is_start_up_taint;
use crate::layout::{ANNOTATIONS, REGISTRATION_ENV};
use crate::node::NodeConfig;
use crate::resolve::POOL_LABEL;

/// The annotation in which `apply` lists what it has given a Node.
const GIVEN: &str = "kubekiln.io/given";
/// Where a node keeps the two files as they were before their first change.
pub const FIRST_FILES: [&str; 2] =
    ["/var/lib/kubekiln/registered/registration.env", "/var/lib/kubekiln/registered/annotations.json"];
pub const FILES: [&str; 2] = [REGISTRATION_ENV, ANNOTATIONS];
const ROLE: &str = "node-role.kubernetes.io/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Label,
    Taint,
    Annotation,
}

/// A taint's key is `KEY:EFFECT`, since one key can have several effects.
pub type Marks = BTreeMap<(Kind, String), String>;

/// What is known of a machine's Node.
#[derive(Clone, Default)]
pub enum NodeObject {
    /// It has not registered, or the API did not answer.
    #[default]
    Unknown,
    /// It has just what its config says, as a review assumes.
    AsConfigured,
    Seen(Marks),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub kind: Kind,
    pub key: String,
    /// `None` removes it.
    pub value: Option<String>,
}

#[derive(Clone, Default)]
pub struct Edit {
    pub changes: Vec<Change>,
    /// All that is kubekiln's afterwards.
    pub given: Marks,
}

/// From the texts of [`FILES`].
pub fn of_texts([registration, annotations]: [&str; 2]) -> Marks {
    let flags = setting(registration, "REGISTRATION_FLAGS").unwrap_or_default().split(' ');
    let items =
        |flag: &'static str| flags.clone().filter_map(move |it| it.strip_prefix(flag)).flat_map(|it| it.split(','));
    let mut marks = Marks::new();
    for (key, value) in items("--node-labels=").filter_map(|label| label.split_once('=')) {
        marks.insert((Kind::Label, key.to_owned()), value.to_owned());
        marks.extend((key == POOL_LABEL).then(|| ((Kind::Label, format!("{ROLE}{value}")), String::new())));
    }
    for (start, effect) in items("--register-with-taints=").filter_map(|taint| taint.rsplit_once(':')) {
        let (key, value) = start.split_once('=').unwrap_or((start, ""));
        marks.insert((Kind::Taint, format!("{key}:{effect}")), value.to_owned());
    }
    marks.extend(of_map(Kind::Annotation, &serde_json::from_str(annotations).unwrap_or_default()));
    marks
}

pub fn of_config(config: &NodeConfig) -> Marks {
    of_texts(FILES.map(|path| Record(config).text(path)))
}

pub fn of_node(node: &Value) -> Marks {
    let taints =
        taints_of(node).map(|it| ((Kind::Taint, taint_key(it)), it["value"].as_str().unwrap_or("").to_owned()));
    let metadata = &node["metadata"];
    of_map(Kind::Label, &metadata["labels"])
        .chain(of_map(Kind::Annotation, &metadata["annotations"]))
        .chain(taints)
        .collect()
}

fn of_map(kind: Kind, map: &Value) -> impl Iterator<Item = ((Kind, String), String)> {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(move |(key, value)| Some(((kind, key.clone()), value.as_str()?.to_owned())))
}

fn taints_of(node: &Value) -> impl Iterator<Item = &Value> {
    node["spec"]["taints"].as_array().into_iter().flatten()
}

fn taint_key(taint: &Value) -> String {
    format!("{}:{}", taint["key"].as_str().unwrap_or_default(), taint["effect"].as_str().unwrap_or_default())
}

pub fn recorded(on_node: &Marks) -> Option<Marks> {
    let record: BTreeMap<String, String> =
        serde_json::from_str(on_node.get(&(Kind::Annotation, GIVEN.to_owned()))?).ok()?;
    let mark = |(name, value): (String, String)| {
        let (kind, key) = name.split_once(' ')?;
        Some(((kind.parse().ok()?, key.to_owned()), value))
    };
    Some(record.into_iter().filter_map(mark).collect())
}

/// Only what is in one of the lists `given`, and still has that value, is kubekiln's to remove.
pub fn changes(on_node: &Marks, given: &[Marks], wanted: &Marks) -> Vec<Change> {
    let is_role = |(kind, key): &(Kind, String)| *kind == Kind::Label && key.starts_with(ROLE);
    let is_leaving = |(mark, value): &(&(Kind, String), &String)| {
        // A node keeps its role, whatever its pool is called, and also once its kubelet may no longer set the label.
        let is_lasting = is_role(mark) && (mark.1.ends_with("/worker") || mark.1.ends_with("/master"));
        !wanted.contains_key(*mark) && !is_lasting && given.iter().any(|given| given.get(*mark) == Some(*value))
    };
    // Its controller has lifted such a taint, and the node would take no more pods if it came back.
    let is_lifted = |(kind, key): &(Kind, String)| {
        *kind == Kind::Taint && key.rsplit_once(':').is_some_and(|(key, _)| is_start_up_taint(key))
    };
    let coming: Vec<_> =
        wanted.iter().filter(|(mark, value)| on_node.get(*mark) != Some(*value) && !is_lifted(mark)).collect();
    // The masters may give the Node its old pool's role until the pool has changed.
    let mut soon = on_node.clone();
    soon.extend(
        on_node
            .get(&(Kind::Label, POOL_LABEL.to_owned()))
            .map(|pool| ((Kind::Label, format!("{ROLE}{pool}")), String::new())),
    );
    let leaving: Vec<_> = soon.iter().filter(is_leaving).collect();
    // The masters label a new node with its pool's role by themselves, within a minute.
    let pools_role = wanted.get(&(Kind::Label, POOL_LABEL.to_owned())).map(|pool| format!("{ROLE}{pool}"));
    if leaving.is_empty() && coming.iter().all(|(mark, _)| is_role(mark) && Some(&mark.1) == pools_role.as_ref()) {
        return Vec::new();
    }
    let change = |(kind, key): &(Kind, String), value| Change { kind: *kind, key: key.clone(), value };
    let leaving = leaving.into_iter().map(|(mark, _)| change(mark, None));
    leaving.chain(coming.into_iter().map(|(mark, value)| change(mark, Some(value.clone())))).collect()
}

impl Edit {
    /// A merge patch for `node`. It replaces the whole list of taints, so it holds only for this version of the Node.
    pub fn patch(&self, node: &Value) -> Value {
        let of_kind = |kind| self.changes.iter().filter(move |change| change.kind == kind);
        let entries = |kind| of_kind(kind).map(|it| (it.key.clone(), json!(it.value))).collect::<Map<_, _>>();
        let given: Map<_, _> =
            self.given.iter().map(|((kind, key), value)| (format!("{kind} {key}"), json!(value))).collect();
        let mut annotations = entries(Kind::Annotation);
        annotations.insert(GIVEN.to_owned(), Value::Object(given).to_string().into());
        let mut patch = json!({"metadata": {"labels": entries(Kind::Label), "annotations": annotations}});
        if of_kind(Kind::Taint).next().is_some() {
            let kept =
                taints_of(node).filter(|taint| of_kind(Kind::Taint).all(|it| it.key != taint_key(taint))).cloned();
            let new = of_kind(Kind::Taint).filter_map(|change| {
                let (key, effect) = change.key.rsplit_once(':')?;
                Some(json!({"key": key, "value": change.value.as_ref()?, "effect": effect}))
            });
            patch["spec"] = json!({"taints": kept.chain(new).collect::<Value>()});
            patch["metadata"]["resourceVersion"] = node["metadata"]["resourceVersion"].clone();
        }
        patch
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, key, value } = self;
        match (value, key.rsplit_once(':').filter(|_| *kind == Kind::Taint)) {
            (None, _) => write!(f, "remove the {kind} {key}"),
            (Some(value), Some((key, effect))) => write!(f, "set the taint {key}={value}:{effect}"),
            // Its value may be long.
            (Some(_), _) if *kind == Kind::Annotation => write!(f, "set the annotation {key}"),
            (Some(value), _) => write!(f, "set the label {key}={value}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(labels: &str, taints: &str) -> Marks {
        of_texts([&format!("REGISTRATION_FLAGS=\"--node-labels={labels} --register-with-taints={taints}\""), ""])
    }

    fn said(on_node: &Marks, given: Marks, wanted: &Marks) -> String {
        crate::text::joined(changes(on_node, &[given], wanted), "; ")
    }

    #[test]
    fn only_what_kubekiln_set_goes() {
        let on_node = marks("ours=1,theirs=1,edited=by-hand", "ours=:NoSchedule,theirs=:NoSchedule");
        assert_eq!(
            said(&on_node, marks("ours=1,edited=1", "ours=:NoSchedule"), &marks("new=2", "ours=x:NoExecute")),
            "remove the label ours; remove the taint ours:NoSchedule; set the label new=2; set the taint ours=x:NoExecute"
        );
    }

    #[test]
    fn a_taint_that_its_controller_has_lifted_stays_away() {
        let wanted = marks("", "node.cilium.io/agent-not-ready=true:NoExecute,gpu=:NoSchedule");
        assert_eq!(said(&Marks::new(), wanted.clone(), &wanted), "set the taint gpu=:NoSchedule");
    }

    #[test]
    fn a_role_follows_the_pool_and_is_no_drift_on_a_new_node() {
        let [web, gpu] = ["web", "gpu"].map(|pool| marks(&format!("{POOL_LABEL}={pool}"), ""));
        assert_eq!(
            said(&web, web.clone(), &gpu),
            format!("remove the label {ROLE}web; set the label {ROLE}gpu=; set the label {POOL_LABEL}=gpu")
        );
        let new = of_node(&json!({"metadata": {"labels": {POOL_LABEL: "web"}}}));
        assert_eq!(said(&new, web.clone(), &web), "");
    }

    #[test]
    fn a_patch_keeps_the_taints_of_others_and_lists_what_is_given() {
        let theirs = json!({"key": "theirs", "effect": "NoExecute", "timeAdded": "then"});
        let mut node = json!({"metadata": {"resourceVersion": "7"}, "spec": {"taints": [theirs, {"key": "old", "effect": "NoSchedule"}]}});
        let wanted = marks("a=b", "new=1:NoSchedule");
        let edit =
            Edit { changes: changes(&of_node(&node), &[marks("", "old=:NoSchedule")], &wanted), given: wanted.clone() };
        let patch = edit.patch(&node);
        assert_eq!(patch["spec"]["taints"], json!([theirs, {"key": "new", "value": "1", "effect": "NoSchedule"}]));
        assert_eq!(patch["metadata"]["resourceVersion"], "7");
        crate::text::overlay_json(&mut node, &patch);
        assert_eq!(recorded(&of_node(&node)), Some(wanted));
    }
}
