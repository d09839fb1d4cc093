//! The steps by which a node gets the certificates that its components declare.

use crate::components::model::{Ca, Leaf, Names, Setup, Usage};

/// Running nodes have these in this order, and another would restart their certificate unit. Any others follow.
const ORDER: [&str; 9] = [
    "etcd-client",
    "worker",
    "etcd",
    "apiserver",
    "kubelet-client",
    "controller-manager",
    "scheduler",
    "admin",
    "front-proxy-client",
];

impl Setup<'_> {
    /// Each is a call of a function in the node's certificate script.
    pub(super) fn certificate_steps(&self) -> Vec<String> {
        let facts = &self.facts;
        let mut leaves = self.leaves.clone();
        leaves.sort_by_key(|leaf| ORDER.iter().position(|name| *name == leaf.name).unwrap_or(ORDER.len()));
        let mut steps = Vec::new();
        let fetch = |steps: &mut Vec<String>, ca: Ca| {
            let step = format!("authority {}", ca.name());
            if !steps.contains(&step) {
                steps.push(step);
            }
        };
        fetch(&mut steps, Ca::Cluster);
        for leaf in leaves {
            fetch(&mut steps, leaf.ca);
            if facts.machine.master || facts.cluster.magnum {
                steps.push(self.issue(leaf));
            } else {
                // A minion has no CA's key, so the bundle holds its certificates ready made.
                steps.extend([format!("copy {}-key.pem 0600", leaf.name), format!("copy {}.pem 0644", leaf.name)]);
            }
        }
        self.trusted.iter().for_each(|ca| fetch(&mut steps, *ca));
        steps
    }

    /// The names of the files that the node makes in `kube_certs_path`.
    pub fn certificate_files(&self) -> Vec<String> {
        let facts = &self.facts;
        let cas = self.leaves.iter().map(|leaf| leaf.ca).chain(self.trusted.iter().copied()).chain([Ca::Cluster]);
        let mut names: Vec<String> = cas.map(|ca| format!("{}.pem", ca.name())).collect();
        names.extend(self.leaves.iter().flat_map(|leaf| ["", "-key"].map(|end| format!("{}{end}.pem", leaf.name))));
        if facts.machine.master {
            names.extend(["service-account.pem", "service-account-key.pem"].map(String::from));
            names.extend((!facts.cluster.classic).then(|| "encryption.yaml".to_owned()));
        }
        if facts.cluster.tls { names } else { Vec::new() }
    }

    fn issue(&self, leaf: Leaf) -> String {
        let (usage, names) = match leaf.usage {
            Usage::Client => ("clientAuth", None),
            Usage::Server(names) => ("serverAuth", Some(names)),
            Usage::ServerAndClient(names) => ("serverAuth,clientAuth", Some(names)),
        };
        let names = names.map(|names| match names {
            Names::Node => String::new(),
            Names::Localhost => "localhost,127.0.0.1,".to_owned(),
            Names::Api => format!("{},", self.facts.cluster.api_names),
        });
        let names = names.map(|names| format!(" \"{names}${{NODE_NAME}},${{NODE_IPS}}\"")).unwrap_or_default();
        let quote = if leaf.subject.contains(['$', ' ']) { "\"" } else { "" };
        format!("issue {} {} {quote}{}{quote} {usage}{names}", leaf.name, leaf.ca.name(), leaf.subject)
    }
}
