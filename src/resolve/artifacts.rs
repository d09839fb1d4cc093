//! The images and downloads that nodes fetch.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Client, Download, Image, Images, Resolver};
use crate::params::{Profile, Role};

const KUBERNETES: &str = "registry.k8s.io";

/// From each minor on: the tags of etcd, CoreDNS and pause. The current ones are those that kubeadm pairs with it.
const COMPANIONS: [(u32, &str, &str, &str); 10] = [
    (0, "v3.3.20", "1.3.1", "3.1"),
    (16, "v3.3.20", "1.6.7", "3.1"),
    (29, "3.5.16-0", "v1.11.1", "3.9"),
    (30, "3.5.16-0", "v1.11.3", "3.9"),
    (31, "3.5.24-0", "v1.11.3", "3.10"),
    (33, "3.5.24-0", "v1.12.0", "3.10"),
    (34, "3.6.5-0", "v1.12.1", "3.10.1"),
    (35, "3.6.6-0", "v1.13.1", "3.10.1"),
    (36, "3.6.8-0", "v1.14.2", "3.10.2"),
    (37, "3.7.0-0", "v1.14.6", "3.10.2"),
];

fn companions(minor: u32) -> (u32, &'static str, &'static str, &'static str) {
    COMPANIONS.into_iter().rfind(|(first, ..)| *first <= minor).unwrap_or(COMPANIONS[0])
}

fn image(repository: &str, tag: &str, upstream: String) -> Image {
    Image { repository: repository.to_owned(), tag: tag.to_owned(), name: format!("{repository}:{tag}"), upstream }
}

impl Resolver<'_> {
    /// `name` from `home`, unless the parameters send it elsewhere.
    fn redirected(&self, home: &str, name: &str, tag: &str, replacement: &Option<String>) -> Image {
        let upstream = format!("{home}/{name}:{tag}");
        match replacement.as_ref().and_then(|replacement| replacement.rsplit_once(':')) {
            Some((repository, tag)) => image(repository, tag, upstream),
            None => image(
                &format!("{}/{name}", self.params.cluster.image_repository.as_deref().unwrap_or(home)),
                tag,
                upstream,
            ),
        }
    }

    pub(super) fn images(&self, profile: &Profile) -> Images {
        let version = &profile.settings.kube_version;
        let replaced = &self.params.cluster.images;
        let (_, etcd, _, pause) = companions(version.minor);
        // Every master applies the add-ons, so all must name the same images, also in the middle of an upgrade.
        let oldest = self.oldest_master_version();
        let (_, _, coredns, _) = companions(oldest.minor);
        let tag = self.late_or("kube_version", || version.tag());
        let component = |name| self.redirected(KUBERNETES, name, &tag, &None);
        let images = Images {
            kubelet: Image::default(),
            apiserver: component("kube-apiserver"),
            controller_manager: component("kube-controller-manager"),
            scheduler: component("kube-scheduler"),
            proxy: self.redirected(KUBERNETES, "kube-proxy", &self.late_or("kube_version", || oldest.tag()), &None),
            etcd: self.redirected(KUBERNETES, "etcd", etcd, &replaced.etcd),
            pause: self.redirected(KUBERNETES, "pause", pause, &replaced.pause),
            coredns: self.redirected("registry.k8s.io/coredns", "coredns", coredns, &replaced.coredns),
            flannel: self.redirected("ghcr.io/flannel-io", "flannel", "v0.28.9", &replaced.flannel),
            flannel_cni_plugin: self.redirected(
                "ghcr.io/flannel-io",
                "flannel-cni-plugin",
                "v1.9.1-flannel3",
                &replaced.flannel_cni_plugin,
            ),
            kube_vip: self.redirected("ghcr.io/kube-vip", "kube-vip", "v1.0.3", &replaced.kube_vip),
        };
        if !self.cluster.classic {
            return images;
        }

        let home = if version.is_coreos_build() { "quay.io/coreos" } else { KUBERNETES };
        let tag = self.params.cluster.hyperkube_tag.as_ref().unwrap_or(&tag);
        let hyperkube = image(&self.text("hyperkube_image_repo"), tag, format!("{home}/hyperkube:{}", version.tag()));
        // Magnum's convention for a cloud with no way out.
        let registry = &self.cluster.insecure_registry.host;
        let takes_local_pause =
            !registry.is_empty() && replaced.pause.is_none() && self.params.cluster.image_repository.is_none();
        Images {
            kubelet: hyperkube.clone(),
            apiserver: hyperkube.clone(),
            controller_manager: hyperkube.clone(),
            scheduler: hyperkube.clone(),
            proxy: hyperkube,
            etcd: self.redirected("quay.io/coreos", "etcd", etcd, &replaced.etcd),
            pause: if takes_local_pause {
                image(&format!("{registry}/google_containers/pause"), "3.0", format!("{KUBERNETES}/pause:3.0"))
            } else {
                images.pause
            },
            coredns: self.redirected(KUBERNETES, "coredns", coredns, &replaced.coredns),
            flannel: self.redirected("quay.io/coreos", "flannel", "v0.11.0", &replaced.flannel),
            ..images
        }
    }

    pub(super) fn client(&self, images: &Images) -> Client {
        let given = &self.params.cluster.addons.kubectl;
        let (image, command): (&str, &[&str]) = match (&given.image, given.command.is_empty()) {
            (Some(image), _) => (image, &["kubectl"]),
            (None, true) if self.cluster.classic => (&images.kubelet.name, &["/hyperkube", "kubectl"]),
            (None, _) => ("", &["/opt/bin/kubectl"]),
        };
        let mut command = if given.command.is_empty() {
            command.iter().map(ToString::to_string).collect()
        } else {
            given.command.clone()
        };
        Client { image: image.to_owned(), program: command.remove(0), arguments: command }
    }

    pub(super) fn downloads(&self, profile: &Profile) -> Vec<Download> {
        if self.cluster.classic {
            return Vec::new();
        }
        let cluster = &self.params.cluster;
        let arch = &profile.settings.arch;
        let version = self.late_or("kube_version", || profile.settings.kube_version.to_string());
        let cni = &cluster.cni_plugins_version;
        let download = |program, version: &str, path: String| Download {
            program,
            name: format!("{program}-{version}-{arch}"),
            url: format!("{}/{path}", cluster.download_mirror.as_deref().unwrap_or("https:/")),
            upstream: format!("https://{path}"),
        };
        let binary =
            |program| download(program, &version, format!("dl.k8s.io/release/{version}/bin/linux/{arch}/{program}"));
        let plugins = format!(
            "github.com/containernetworking/plugins/releases/download/{cni}/cni-plugins-linux-{arch}-{cni}.tgz"
        );
        // While the kubelet is missing its unit restarts, and each restart runs a failed download again.
        vec![binary("kubectl"), download("cni-plugins", cni, plugins), binary("kubelet")]
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Artifact {
    pub kind: &'static str,
    /// What nodes ask for.
    pub source: String,
    pub upstream: String,
    /// A download's key in `checksums`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

pub fn artifacts(resolver: &Resolver) -> BTreeSet<Artifact> {
    let params = resolver.params;
    let cluster = &resolver.cluster;
    let mut all = BTreeSet::new();
    for profile in params.profiles() {
        let images = resolver.images(profile);
        let is_master = profile.role == Role::Master;
        let client = resolver.client(&images).image;
        let used = [
            (&images.kubelet, cluster.classic),
            (&images.apiserver, is_master),
            (&images.controller_manager, is_master),
            (&images.scheduler, is_master),
            (&images.etcd, is_master),
            (&images.proxy, true),
            (&images.pause, true),
            (&images.coredns, params.cluster.addons.dns),
            (&images.flannel, cluster.flannel),
            (&images.flannel_cni_plugin, cluster.flannel && !cluster.classic),
            (&images.kube_vip, params.cluster.api_vip),
        ];
        let own = params
            .manifests
            .iter()
            .flat_map(|manifest| &manifest.images)
            .chain([&client].into_iter().filter(|client| **client != images.kubelet.name));
        let used = used.into_iter().filter(|(_, is_used)| *is_used).map(|(image, _)| (&image.name, &image.upstream));
        for (source, upstream) in used.chain(own.map(|image| (image, image))) {
            all.insert(Artifact { kind: "image", source: source.clone(), upstream: upstream.clone(), name: None });
        }
        for Download { name, url, upstream, .. } in resolver.downloads(profile) {
            if !params.cluster.checksums.contains_key(&name) {
                all.insert(Artifact {
                    kind: "download",
                    source: format!("{url}.sha256"),
                    upstream: format!("{upstream}.sha256"),
                    name: None,
                });
            }
            all.insert(Artifact { kind: "download", source: url, upstream, name: Some(name) });
        }
    }
    all
}
