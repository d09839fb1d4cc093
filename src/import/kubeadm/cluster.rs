//! kubeadm's ClusterConfiguration.

use ipnet::IpNet;

use super::Importer;
use super::flags::{Flag, given};
use super::paths::Mount;
use crate::change::record::Record;
use crate::document::{Node, Origin};
use crate::import::cursor::Cursor;
use crate::import::draft::Draft;
use crate::kubernetes::{Program, Version};
use crate::text::joined;

const UPSTREAM: [&str; 2] = ["registry.k8s.io", "k8s.gcr.io"];
const NANOSECONDS_A_DAY: i64 = 86_400_000_000_000;
const SECTIONS: [(&str, Program); 4] = [
    ("apiServer", Program::ApiServer),
    ("controllerManager", Program::ControllerManager),
    ("scheduler", Program::Scheduler),
    ("etcd.local", Program::Etcd),
];

pub fn version(document: &Cursor, draft: &mut Draft) {
    let field = document.at("kubernetesVersion");
    let Some(text) = field.text() else { return };
    let text = format!("v{}", text.trim_start_matches('v'));
    match Version::parse(&text) {
        None => draft.leave(
            field.span(),
            "`kubernetesVersion` is not one release",
            "set `kube_version` to what your nodes run",
        ),
        Some(version) => {
            draft.set_text(&["kube_version"], &text, field.origin);
            if version.minor < crate::kubernetes::FIRST_CURRENT_MINOR {
                draft.leave(
                    field.span(),
                    format!("kubekiln does not render {text} for today's systems"),
                    "upgrade with kubeadm to v1.29 or later",
                );
            }
        }
    }
}

/// `HOST`, `HOST:PORT` or `[ADDRESS]:PORT`.
fn host_and_port(endpoint: &str) -> (&str, Option<&str>) {
    let parts = endpoint.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let (host, port) = parts.map_or((endpoint, None), |(host, port)| (host, Some(port)));
    (host.trim_matches(['[', ']']), port)
}

impl Importer<'_> {
    pub(super) fn cluster(&mut self, document: &Cursor) {
        self.copy(&document.at("clusterName"), &["cluster_name"]);
        self.copy(&document.at("networking.dnsDomain"), &["cluster_domain"]);
        self.copy(&document.at("networking.serviceSubnet"), &["service_cidr"]);
        self.copy(&document.at("networking.podSubnet"), &["pod_cidr"]);
        self.endpoint(document);
        self.images(document);
        if document.at("proxy.disabled").is_on() {
            self.draft.set_text(&["kube_proxy"], "none", document.origin);
        }
        if document.at("dns.disabled").is_on() {
            self.draft.set_text(&["addons", "dns"], "false", document.origin);
        }
        let validity = document.at("certificateValidityPeriod");
        if let Some(Ok(nanoseconds)) = validity.peek().and_then(Node::text).map(crate::go::duration) {
            validity.take();
            self.draft.set_text(&["certificate_days"], &(nanoseconds / NANOSECONDS_A_DAY).to_string(), validity.origin);
        }
        document.at("caCertificateValidityPeriod").is(&["87600h0m0s", "87600h"]);
        document.at("encryptionAlgorithm").is(&["RSA-2048", "ECDSA-P256"]);
        document.at("apiServer.timeoutForControlPlane").take();
        document.at("certificatesDir").take();
        for (section, program) in SECTIONS {
            self.component(&document.at(section), program, document);
        }
    }

    fn endpoint(&mut self, document: &Cursor) {
        let field = document.at("controlPlaneEndpoint");
        let (host, port) = field.text().map(host_and_port).unwrap_or_default();
        // The new nodes must outlast a master of kubeadm's.
        let is_leaving = self.masters.iter().any(|(address, node)| address == host && node.is_none());
        if !host.is_empty() && !is_leaving {
            self.draft.set_text(&["api_address"], host, field.origin);
        }
        if port.is_some_and(|port| port != self.draft.text("kubernetes_port").unwrap_or("6443")) {
            let help = "nodes use `kubernetes_port` there too, so have the load balancer offer that port as well";
            self.leave(&field, "has another port than the API servers", help);
        }
        let domain = self.draft.text("cluster_domain").unwrap_or("cluster.local");
        let service = format!("kubernetes.default.svc.{domain}");
        for item in document.at("apiServer.certSANs").items() {
            let Some(name) = item.text() else { continue };
            let is_there = service.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            if !is_there && (name != host || is_leaving) {
                self.draft.add_text(&["api_extra_names"], name, item.origin);
            }
        }
    }

    fn images(&mut self, document: &Cursor) {
        let common = document.at("imageRepository");
        if !common.is(&UPSTREAM) {
            self.copy(&common, &["image_repository"]);
        }
        for (section, key, name) in [("etcd.local", "etcd", "etcd"), ("dns", "coredns", "coredns")] {
            let [repository, tag] = ["imageRepository", "imageTag"].map(|field| document.at(section).at(field));
            let of_etcd = Record(&self.model.master).etcd_image().and_then(|image| image.rsplit(':').next());
            let own = repository.peek().and_then(Node::text).filter(|it| !it.is_empty());
            let Some(text) = tag.text().or(of_etcd.filter(|_| key == "etcd" && own.is_some())) else { continue };
            let from = repository.text().or(common.text()).unwrap_or(UPSTREAM[0]);
            let folder = if key == "coredns" && own.is_none() && UPSTREAM.contains(&from) { "coredns/" } else { "" };
            let image = format!("{from}/{folder}{name}:{text}");
            self.draft.set_text(&["images", key], &image, tag.origin);
        }
    }

    fn component(&mut self, section: &Cursor, program: Program, document: &Cursor) {
        let mut flags = given(&section.at("extraArgs"));
        let own = match program {
            Program::Etcd => vec![("data-dir", section.at("dataDir"))],
            Program::ApiServer => {
                let files = [("etcd-cafile", "caFile"), ("etcd-certfile", "certFile"), ("etcd-keyfile", "keyFile")];
                files.map(|(flag, key)| (flag, document.at("etcd.external").at(key))).to_vec()
            }
            _ => Vec::new(),
        };
        flags.extend(own.into_iter().filter_map(|(name, field)| Some(Flag::new(name, field.text()?, field.origin))));
        let endpoints = document.at("etcd.external.endpoints");
        if program == Program::ApiServer && !endpoints.items().is_empty() {
            flags.push(Flag::new(
                "etcd-servers",
                &joined(endpoints.items().iter().filter_map(Cursor::text), ","),
                endpoints.origin,
            ));
            let help =
                "the API servers use it, but each master runs an etcd too, and `backup` and `restore` are for that one";
            self.leave(&endpoints, "is an etcd that kubekiln does not manage", help);
        }
        let mount = |volume: &Cursor| {
            ["name", "pathType"].iter().for_each(|key| _ = volume.at(key).take());
            let (host, pod) = (volume.at("hostPath").text()?.to_owned(), volume.at("mountPath").text()?.to_owned());
            Some(Mount { host, pod, is_read_only: volume.at("readOnly").is_on(), origin: volume.origin.clone() })
        };
        let mounts: Vec<Mount> = section.at("extraVolumes").items().iter().filter_map(mount).collect();
        self.flags(program, flags, &mounts, &[]);
        self.variables(program, &section.at("extraEnvs"));
    }

    pub(super) fn variables(&mut self, program: Program, list: &Cursor) {
        for variable in list.items().iter().filter(|variable| variable.at("valueFrom").peek().is_none()) {
            if let Some(name) = variable.at("name").text() {
                let value = variable.at("value").take().and_then(Node::text).unwrap_or_default();
                self.draft.set_text(&["extra_env", program.key(), name], value, variable.origin);
            }
        }
    }

    /// kubeadm's defaults, where they are not kubekiln's.
    pub(super) fn complete(&mut self, document: &Cursor) {
        if self.draft.get(&["service_cidr"]).is_none() {
            self.draft.assume(
                "service_cidr",
                "10.96.0.0/12",
                "The addresses of Services, as kubeadm has them by default.",
            );
        }
        let services: Vec<IpNet> =
            self.draft.texts(&["service_cidr"]).iter().filter_map(|it| it.parse().ok()).collect();
        if self.draft.get(&["pod_cidr"]).is_none() {
            let ranges = joined(
                services.iter().map(|it| if it.addr().is_ipv6() { "fd00:10:244::/56" } else { "10.244.0.0/16" }),
                ",",
            );
            self.draft.assume("pod_cidr", &ranges, "kubeadm had no `podSubnet`: put your network plugin's range here.");
            for (key, flag) in [
                ("controller_manager", "allocate-node-cidrs"),
                ("controller_manager", "cluster-cidr"),
                ("proxy", "cluster-cidr"),
            ] {
                let has_proxy = self.draft.text("kube_proxy") != Some("none");
                if self.draft.get(&["extra_args", key, flag]).is_none() && (key != "proxy" || has_proxy) {
                    self.draft.set(&["extra_args", key, flag], Node::null(Origin::Default));
                }
            }
        }
        self.draft.assume(
            "network_driver",
            "none",
            "kubeadm brings no network plugin. Keep yours, or remove this line to get flannel.",
        );
        if self.draft.get(&["addons", "dns"]).is_some() && self.draft.get(&["dns_service_ip"]).is_none() {
            let tenth = services.first().and_then(|range| crate::params::nth_address(*range, 10));
            tenth.inspect(|address| self.draft.set_text(&["dns_service_ip"], &address.to_string(), &Origin::Default));
        }
        let is_address = self.draft.text("api_address").is_some_and(|it| it.parse::<std::net::IpAddr>().is_ok());
        if self.draft.get(&["nodes"]).is_none() && is_address {
            let comment = "With no `nodes`, this is the only master's own address. If it is a load balancer's, list the machines.";
            self.draft.comments.insert("api_address", comment);
        } else if self.draft.get(&["nodes"]).is_none() {
            self.draft.leave(
                document.span(),
                "no input has a master's address",
                "list the machines under `nodes`, or import a CSV too",
            );
        }
        self.note_implicit_flags();
    }
}
