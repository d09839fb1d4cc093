//! The objects of the add-ons, and what becomes of those that leave them.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use serde_json::Value;

use super::record::Record;
use crate::document::{Node, parse_yaml};
use crate::layout::{ADDON_DIRECTORY, ADDON_PLAN, is_within};
use crate::node::{File, NodeConfig};
use crate::secret_scan::PLACEHOLDER;
use crate::source::Source;

/// The built-in kinds that are in no namespace. `apply` asks the API instead.
const CLUSTER_WIDE: &str = "APIService CSIDriver ClusterRole ClusterRoleBinding CustomResourceDefinition FlowSchema \
    IngressClass MutatingWebhookConfiguration Namespace Node PersistentVolume PodSecurityPolicy PriorityClass \
    PriorityLevelConfiguration RuntimeClass StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding \
    ValidatingWebhookConfiguration";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object {
    pub kind: String,
    /// Empty if it has none, or a review's placeholder hides it.
    pub namespace: String,
    pub name: String,
    /// Empty if a placeholder hides it.
    pub api_version: String,
    pub is_once: bool,
}

#[derive(Default)]
pub struct Listing {
    pub objects: BTreeSet<Object>,
    /// The paths of the add-ons whose objects only a master can list: URLs and kustomize folders.
    pub built_on_masters: Vec<String>,
    /// The paths of the files that are one placeholder.
    pub hidden: Vec<String>,
    /// The files of the config that was added last. The next master's are most often the same.
    last: Vec<Rc<File>>,
}

pub fn is_of_addons(path: &str) -> bool {
    path.starts_with(ADDON_DIRECTORY) || path == ADDON_PLAN
}

pub fn files(config: &NodeConfig) -> Vec<Rc<File>> {
    config.files.iter().filter(|file| is_of_addons(&file.path)).cloned().collect()
}

/// The steps of the add-on plan that apply something: the form, `always` or `once`, the namespace and the path.
fn steps(config: &NodeConfig) -> impl Iterator<Item = [&str; 4]> {
    let steps = Record(config).text(ADDON_PLAN).lines();
    let steps = steps.filter_map(|line| <[&str; 4]>::try_from(Vec::from_iter(line.splitn(4, ' '))).ok());
    steps.filter(|[form, ..]| *form == "file" || form.starts_with("add-"))
}

impl Listing {
    pub fn add(&mut self, config: &NodeConfig) {
        if std::mem::replace(&mut self.last, files(config)) == self.last {
            return;
        }
        for [form, how, namespace, path] in steps(config) {
            let text = Record(config).text(path);
            if ["add-url", "add-kustomize"].contains(&form) {
                self.built_on_masters.push(path.to_owned());
            } else if text.trim_start().starts_with(PLACEHOLDER) {
                self.hidden.push(path.to_owned());
            } else {
                self.objects.extend(objects_in(text, namespace).map(|it| Object { is_once: how == "once", ..it }));
            }
        }
    }

    /// Whether one of the objects is `other`, as the API would store it.
    pub fn has(&self, other: &Object) -> bool {
        let first = Object {
            namespace: String::new(),
            name: String::new(),
            api_version: String::new(),
            is_once: false,
            ..other.clone()
        };
        self.objects.range(first..).take_while(|it| it.kind == other.kind).any(|it| it.is(other))
    }
}

/// The add-ons of one config that cannot be listed here, and that differ in the other.
pub fn unlisted_changes(listing: &Listing, one: &NodeConfig, other: &NodeConfig) -> Vec<String> {
    let differs = |path: &&String| {
        let files =
            |config: &NodeConfig| Vec::from_iter(config.files.iter().filter(|it| is_within(&it.path, path)).cloned());
        let step = |config| steps(config).find(|[.., other]| other == *path).map(|words| words.join(" "));
        files(one) != files(other) || step(one) != step(other)
    };
    listing.built_on_masters.iter().chain(&listing.hidden).filter(differs).cloned().collect()
}

fn objects_in(text: &str, default_namespace: &str) -> impl Iterator<Item = Object> {
    let documents = parse_yaml(&Source::new("", text)).map(|parsed| parsed.documents).unwrap_or_default();
    let default_namespace = if default_namespace == "-" { "default" } else { default_namespace };
    let object = |node: &Node| {
        let metadata = node.get("metadata")?;
        let namespace = metadata.text_of("namespace").filter(|it| !it.is_empty()).unwrap_or(default_namespace);
        Some(Object::new(node.text_of("apiVersion")?, node.text_of("kind")?, namespace, metadata.text_of("name")?))
    };
    let listed: Vec<Object> =
        documents.iter().flat_map(|(it, _)| crate::params::objects_of(it)).filter_map(object).collect();
    // All that a review has of a document with a Secret in it.
    let concealed = text.lines().filter_map(|line| {
        let (kind, name) = line.strip_prefix("# ")?.strip_suffix(PLACEHOLDER)?.strip_suffix(": ")?.split_once(' ')?;
        Some(Object::new("", kind, "", name))
    });
    listed.into_iter().chain(concealed).filter(|object| !object.name.contains("<secret"))
}

impl Object {
    fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let namespace = if CLUSTER_WIDE.split_whitespace().any(|it| it == kind) { "" } else { namespace };
        let [api_version, kind, namespace, name] = [api_version, kind, namespace, name].map(str::to_owned);
        Self { kind, namespace, name, api_version, is_once: false }
    }

    /// From a line that `addon_objects` printed on a master.
    pub fn of_line(line: &str) -> Option<Self> {
        let [how, api_version, kind, namespace, name]: [String; 5] = serde_json::from_str(line).ok()?;
        Some(Self { is_once: how == "once", ..Self::new(&api_version, &kind, &namespace, &name) })
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// The group `extensions` once served the same objects as others do now.
    pub fn is(&self, other: &Self) -> bool {
        let is_any_group = |it: &Self| it.api_version.is_empty() || it.group() == "extensions";
        (self.kind == other.kind && self.name == other.name)
            && (self.namespace == other.namespace || self.namespace.is_empty() || other.namespace.is_empty())
            && (self.group() == other.group() || is_any_group(self) || is_any_group(other))
    }
}

/// Each object of `had` that `wanted` lacks, with the reason if it is never deleted.
pub fn leaving(had: &BTreeSet<Object>, wanted: &Listing) -> Vec<(Object, Option<&'static str>)> {
    let mut found: Vec<(Object, Option<&str>)> = Vec::new();
    for object in had.iter().filter(|object| !wanted.has(object)) {
        let reason = match object.kind.as_str() {
            "Namespace" => Some("all that is in it would go too"),
            "CustomResourceDefinition" => Some("every object of its kind would go too"),
            "PersistentVolume" | "PersistentVolumeClaim" => Some("it holds data"),
            _ => object.is_once.then_some("it was applied once"),
        };
        let mut same_kind = found.iter_mut().rev().take_while(|(it, _)| it.kind == object.kind);
        match same_kind.find(|(it, _)| it.is(object)) {
            Some((_, earlier)) => *earlier = earlier.or(reason),
            None => found.push((object.clone(), reason)),
        }
    }
    found
}

/// Who has taken an object over, by its metadata. Only on the current stack does kubekiln apply under a name of its own.
pub fn other_manager(metadata: &Value, is_classic: bool) -> Option<String> {
    const SIGNS: [(&str, &str, &str); 4] = [
        ("annotations", "meta.helm.sh/release-name", "Helm"),
        ("annotations", "argocd.argoproj.io/tracking-id", "Argo CD"),
        ("labels", "kustomize.toolkit.fluxcd.io/name", "Flux"),
        ("labels", "helm.toolkit.fluxcd.io/name", "Flux"),
    ];
    /// They fill in parts of any object.
    const CONTROLLERS: [&str; 3] = ["kube-controller-manager", "kube-apiserver", "clusterrole-aggregation-controller"];
    fn count(fields: &Value) -> usize {
        fields.as_object().map_or(0, |fields| fields.values().map(|field| count(field).max(1)).sum())
    }
    let name = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    if let Some(owner) = metadata["ownerReferences"].get(0) {
        return Some(format!("the {} {}", name(&owner["kind"]), name(&owner["name"])));
    }
    if let Some((.., tool)) = SIGNS.iter().find(|(part, key, _)| !metadata[part][key].is_null()) {
        return Some((*tool).to_owned());
    }
    let entries = metadata["managedFields"].as_array().filter(|_| !is_classic)?;
    let entries = entries.iter().filter(|entry| entry["subresource"].is_null());
    let (ours, others): (Vec<_>, Vec<_>) = entries.partition(|entry| entry["manager"] == "kubekiln");
    let our_fields: usize = ours.iter().map(|entry| count(&entry["fieldsV1"])).sum();
    // One that only adds a field or two, as a CA injector does, has not taken it over.
    let manages = |entry: &&Value| {
        let fields = &entry["fieldsV1"];
        let applied = &fields["f:metadata"]["f:annotations"]["f:kubectl.kubernetes.io/last-applied-configuration"];
        !CONTROLLERS.contains(&name(&entry["manager"]).as_str())
            && (ours.is_empty() || !applied.is_null() || (entry["operation"] == "Apply" && count(fields) >= our_fields))
    };
    others.into_iter().find(manages).map(|entry| name(&entry["manager"]))
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn listing(text: &str) -> Listing {
        Listing { objects: objects_in(text, "-").collect(), ..Listing::default() }
    }

    fn object(api_version: &str, kind: &str, metadata: &str) -> String {
        format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{{metadata}}}}}\n")
    }

    #[test]
    fn an_object_stays_the_same_under_another_version_or_spelling() {
        for (had, wanted, leaves) in [
            (object("extensions/v1beta1", "Deployment", "name: a"), object("apps/v1", "Deployment", "name: a"), false),
            (
                object("x.example/v1beta1", "X", "name: a"),
                object("x.example/v1", "X", "name: a, namespace: default"),
                false,
            ),
            (object("v1", "ClusterRole", "name: a, namespace: x"), object("v1", "ClusterRole", "name: a"), false),
            (object("v1", "Secret", "name: a, namespace: x"), format!("---\n# Secret a: {PLACEHOLDER}\n"), false),
            (object("x.example/v1", "X", "name: a"), object("y.example/v1", "X", "name: a"), true),
            (object("v1", "Service", "name: a"), object("v1", "Service", "name: a, namespace: x"), true),
        ] {
            assert_eq!(!leaving(&listing(&had).objects, &listing(&wanted)).is_empty(), leaves, "{had}{wanted}");
        }
    }

    #[test]
    fn what_holds_data_or_was_ever_applied_once_is_left() {
        let kinds =
            ["Namespace", "CustomResourceDefinition", "PersistentVolume", "PersistentVolumeClaim", "Job", "Pod"];
        let mut had = listing(&kinds.map(|kind| object("v1", kind, "name: a")).concat()).objects;
        had.extend(Object::of_line(r#"["once", "v1", "Job", "default", "a"]"#));
        let found = leaving(&had, &Listing::default());
        let deleted = found.iter().filter(|(_, reason)| reason.is_none()).map(|(object, _)| object);
        assert_eq!((found.len(), crate::text::joined(deleted, ", ").as_str()), (6, "Pod default/a"));
    }

    #[test]
    fn a_manager_that_only_adds_a_field_has_not_taken_an_object_over() {
        let entry = |manager: &str, operation: &str, fields: &Value| json!({"manager": manager, "operation": operation, "fieldsV1": fields});
        let (all, one) = (json!({"f:data": {"f:a": {}, "f:b": {}}}), json!({"f:data": {"f:ca": {}}}));
        let applied =
            json!({"f:metadata": {"f:annotations": {"f:kubectl.kubernetes.io/last-applied-configuration": {}}}});
        let ours = entry("kubekiln", "Apply", &all);
        for (entries, expected) in [
            (json!([]), None),
            (json!([ours, entry("injector", "Apply", &one)]), None),
            (json!([ours, entry("kubectl-edit", "Update", &all)]), None),
            (json!([ours, entry("gitops", "Apply", &all)]), Some("gitops")),
            (json!([ours, entry("by-hand", "Update", &applied)]), Some("by-hand")),
            (json!([entry("kubectl-create", "Update", &one)]), Some("kubectl-create")),
        ] {
            assert_eq!(other_manager(&json!({"managedFields": entries}), false).as_deref(), expected);
        }
        let of_helm = json!({"annotations": {"meta.helm.sh/release-name": "a"}});
        assert_eq!(other_manager(&of_helm, true).as_deref(), Some("Helm"));
    }
}
