//! Where kubeadm keeps a file, and where kubekiln has the same.

use super::Importer;
use crate::document::Origin;
use crate::layout::resolved;

/// Below `certificatesDir`, and below `kube_certs_path` unless it is a whole path.
const CERTIFICATES: [(&str, &str); 18] = [
    ("ca.crt", "ca.pem"),
    ("ca.key", "/etc/kubekiln/pki/ca-key.pem"),
    ("apiserver.crt", "apiserver.pem"),
    ("apiserver.key", "apiserver-key.pem"),
    ("apiserver-kubelet-client.crt", "kubelet-client.pem"),
    ("apiserver-kubelet-client.key", "kubelet-client-key.pem"),
    ("front-proxy-ca.crt", "front-proxy-ca.pem"),
    ("front-proxy-client.crt", "front-proxy-client.pem"),
    ("front-proxy-client.key", "front-proxy-client-key.pem"),
    ("sa.pub", "service-account.pem"),
    ("sa.key", "service-account-key.pem"),
    ("apiserver-etcd-client.crt", "etcd-client.pem"),
    ("apiserver-etcd-client.key", "etcd-client-key.pem"),
    ("etcd/ca.crt", "etcd-ca.pem"),
    ("etcd/server.crt", "etcd.pem"),
    ("etcd/server.key", "etcd-key.pem"),
    ("etcd/peer.crt", "etcd.pem"),
    ("etcd/peer.key", "etcd-key.pem"),
];
const KUBECONFIGS: [(&str, &str); 3] = [
    ("/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/config/controller-manager-kubeconfig.yaml"),
    ("/etc/kubernetes/scheduler.conf", "/etc/kubernetes/config/scheduler-kubeconfig.yaml"),
    ("/var/lib/kube-proxy/kubeconfig.conf", "/etc/kube-proxy/kubeconfig"),
];

/// kubekiln mounts each path of the host at the same path in the pod.
pub struct Mount {
    pub host: String,
    pub pod: String,
    pub is_read_only: bool,
    pub origin: Origin,
}

impl Mount {
    pub fn on_host(&self, path: &str) -> Option<String> {
        let rest =
            path.strip_prefix(self.pod.trim_end_matches('/')).filter(|it| it.is_empty() || it.starts_with('/'))?;
        Some(format!("{}{rest}", self.host.trim_end_matches('/')))
    }
}

/// `folder` is `certificatesDir`. The files for an etcd that kubeadm does not run are not the cluster's own.
pub fn moved(folder: &str, has_external_etcd: bool) -> Vec<(String, String)> {
    let certificates = CERTIFICATES.iter().filter(|(name, _)| !(has_external_etcd && name.contains("etcd")));
    let certificates =
        certificates.map(|(theirs, ours)| (resolved(folder, theirs), resolved("/etc/kubernetes/ssl", ours)));
    certificates.chain(KUBECONFIGS.map(|(theirs, ours)| (theirs.to_owned(), ours.to_owned()))).collect()
}

impl Importer<'_> {
    /// `None` for a file that kubeadm does not make.
    pub(super) fn our_path(&self, path: &str) -> Option<String> {
        self.draft.moved.iter().find(|(theirs, _)| theirs == path).map(|(_, ours)| ours.clone())
    }
}
