//! Container images, and where the parameters send them.

use serde::Serialize;

use super::Facts;

pub const KUBERNETES_REGISTRY: &str = "registry.k8s.io";

/// The tags that go with a release of Kubernetes.
#[derive(Clone, Copy)]
pub struct Companions {
    pub etcd: &'static str,
    pub coredns: &'static str,
    pub pause: &'static str,
}

/// From each minor on: the tags of etcd, CoreDNS and pause. The current ones are those that kubeadm pairs with it.
/// But etcd has later patches: at v1.33 the one that its upgrade guide asks for, and from v1.34 those that fix stale
/// reads, member changes and TLS.
const COMPANIONS: [(u32, &str, &str, &str); 10] = [
    (0, "v3.3.20", "1.3.1", "3.1"),
    (16, "v3.3.20", "1.6.7", "3.1"),
    (29, "3.5.16-0", "v1.11.1", "3.9"),
    (30, "3.5.16-0", "v1.11.3", "3.9"),
    (31, "3.5.24-0", "v1.11.3", "3.10"),
    (33, "v3.5.32", "v1.12.0", "3.10"),
    (34, "3.6.16-0", "v1.12.1", "3.10.1"),
    (35, "3.6.16-0", "v1.13.1", "3.10.1"),
    (36, "3.6.16-0", "v1.14.2", "3.10.2"),
    (37, "v3.7.3", "v1.14.6", "3.10.2"),
];

pub fn companions(minor: u32) -> Companions {
    let (_, etcd, coredns, pause) =
        COMPANIONS.into_iter().rfind(|(first, ..)| *first <= minor).unwrap_or(COMPANIONS[0]);
    Companions { etcd, coredns, pause }
}

#[derive(Clone, Default, Serialize)]
pub struct Image {
    /// Its name in `machine.images`.
    #[serde(skip)]
    pub key: &'static str,
    pub repository: String,
    pub tag: String,
    pub name: String,
    #[serde(skip)]
    pub upstream: String,
    /// False for an image that templates can name, though this machine has no use for it.
    #[serde(skip)]
    pub is_fetched: bool,
}

impl Image {
    pub fn new(key: &'static str, repository: &str, tag: &str, upstream: String) -> Self {
        let name = format!("{repository}:{tag}");
        Self { key, repository: repository.to_owned(), tag: tag.to_owned(), name, upstream, is_fetched: true }
    }

    /// `replacement` is the user's, from `images`.
    pub fn unless_replaced(self, replacement: &Option<String>) -> Self {
        match replacement.as_ref().and_then(|replacement| replacement.rsplit_once(':')) {
            Some((repository, tag)) => Self::new(self.key, repository, tag, self.upstream),
            None => self,
        }
    }
}

impl Facts<'_> {
    /// `home/name:tag`, or the same from `image_repository`.
    pub fn image(&self, key: &'static str, home: &str, name: &str, tag: &str) -> Image {
        let source = self.resolver.image_source(home);
        Image::new(key, &format!("{source}/{name}"), tag, format!("{home}/{name}:{tag}"))
    }

    /// The image that holds a program of Kubernetes at this machine's version.
    pub fn kubernetes_image(&self, key: &'static str, program: &str) -> Image {
        let version = self.version();
        let tag = self.resolver.late_or("kube_version", || version.tag());
        if !self.cluster.classic {
            return self.image(key, KUBERNETES_REGISTRY, program, &tag);
        }
        let home = if version.is_coreos_build() { "quay.io/coreos" } else { KUBERNETES_REGISTRY };
        let tag = self.given.hyperkube_tag.as_ref().unwrap_or(&tag);
        Image::new(key, &self.resolver.text("hyperkube_image_repo"), tag, format!("{home}/hyperkube:{}", version.tag()))
    }
}
