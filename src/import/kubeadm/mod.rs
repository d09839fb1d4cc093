//! kubeadm's configuration, from its files or from a running cluster.

mod cluster;
mod flags;
mod kubelet;
mod nodes;
mod paths;
mod proxy;
mod running;

use super::cursor::Cursor;
use super::draft::Draft;
use super::model::Model;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::document::{Node, Parsed};
use crate::kubernetes::quoted;

const VERSIONS: [&str; 2] = ["kubeadm.k8s.io/v1beta3", "kubeadm.k8s.io/v1beta4"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// The first names the machine, and the cluster's flags may have its address.
    Node,
    Cluster,
    Kubelet,
    Proxy,
    Pod,
    /// It only steers a run of kubeadm.
    Passing,
    Unknown,
}

struct Importer<'a> {
    draft: &'a mut Draft,
    model: Model,
    /// The API servers use an etcd that kubeadm does not run.
    has_external_etcd: bool,
    /// The address of each master that the input describes, with its node if that is in the parameters.
    masters: Vec<(String, Option<String>)>,
}

pub fn read(files: &[&Parsed], draft: &mut Draft, diagnostics: &mut Diagnostics) {
    let mut documents = Vec::new();
    files.iter().for_each(|parsed| running::unwrap(parsed, &mut documents, diagnostics));
    let mut documents: Vec<(Kind, &Node)> = documents.iter().map(|root| (kind_of(root, diagnostics), root)).collect();
    if documents.is_empty() || diagnostics.errors() > 0 {
        return;
    }
    documents.sort_by_key(|(kind, _)| *kind);
    let documents: Vec<(Kind, Cursor)> = documents.into_iter().map(|(kind, root)| (kind, Cursor::new(root))).collect();
    let of_kind = |wanted| documents.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, document)| document);
    of_kind(Kind::Cluster).for_each(|document| cluster::version(document, draft));
    let first = of_kind(Kind::Cluster).next();
    let has_external_etcd = first.is_some_and(|it| it.at("etcd.external").peek().is_some());
    let certificates = first.and_then(|it| it.at("certificatesDir").text()).unwrap_or("/etc/kubernetes/pki");
    draft.moved = paths::moved(certificates, has_external_etcd);
    let mut importer = Importer {
        model: Model::new(draft.text("kube_version")),
        has_external_etcd,
        masters: of_kind(Kind::Pod).filter_map(running::address).map(|address| (address, None)).collect(),
        draft,
    };
    for (kind, document) in &documents {
        let name = document.at("kind").text().unwrap_or_default();
        document.at("apiVersion").take();
        match kind {
            Kind::Node => importer.node(document, name == "InitConfiguration"),
            Kind::Cluster => importer.cluster(document),
            Kind::Kubelet => importer.kubelet(document),
            Kind::Proxy => importer.proxy(document),
            Kind::Pod => importer.pod(document),
            Kind::Passing => _ = document.take(),
            Kind::Unknown => {
                document.take();
                let message = format!("kubeadm has no {} in this `apiVersion`, and ignores the document", quoted(name));
                importer.draft.leave(document.at("kind").span(), message, "fix `apiVersion` and `kind`, or remove it");
            }
        }
        for unread in document.unread() {
            let help = "kubekiln has no such setting, or kubeadm has none of this name and form";
            importer.draft.leave(unread.span(), format!("`{}` is not imported", unread.path), help);
        }
    }
    if let Some(first) = first {
        importer.complete(first);
    }
    importer.join(&Vec::from_iter(of_kind(Kind::Pod)), first.is_some());
}

fn kind_of(root: &Node, diagnostics: &mut Diagnostics) -> Kind {
    let (version, kind) = (root.text_of("apiVersion").unwrap_or_default(), root.text_of("kind").unwrap_or_default());
    let is_kubeadms = VERSIONS.contains(&version);
    if version.starts_with("kubeadm.") && !is_kubeadms {
        let error =
            Diagnostic::error("`import` reads kubeadm's versions v1beta3 and v1beta4").at(root.place(&["apiVersion"]));
        diagnostics.push(error.help("convert the file with `kubeadm config migrate`"));
    }
    match (kind, version) {
        ("InitConfiguration" | "JoinConfiguration", _) if is_kubeadms => Kind::Node,
        ("ClusterConfiguration", _) if is_kubeadms => Kind::Cluster,
        ("ResetConfiguration" | "UpgradeConfiguration", _) if is_kubeadms => Kind::Passing,
        ("KubeletConfiguration", "kubelet.config.k8s.io/v1beta1") => Kind::Kubelet,
        ("KubeProxyConfiguration", "kubeproxy.config.k8s.io/v1alpha1") => Kind::Proxy,
        ("Pod", "v1") => Kind::Pod,
        _ => Kind::Unknown,
    }
}

impl Importer<'_> {
    /// Reads a text into a parameter.
    fn copy(&mut self, from: &Cursor, to: &[&str]) {
        if let Some(text) = from.text() {
            self.draft.set_text(to, text, from.origin);
        }
    }

    fn leave(&mut self, cursor: &Cursor, problem: &str, help: &str) {
        cursor.take();
        self.draft.leave(cursor.span(), format!("`{}` {problem}", cursor.path), help);
    }

    fn differs(&mut self, text: &str) {
        self.draft.differences.insert(text.to_owned());
    }
}
