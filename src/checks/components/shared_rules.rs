//! The rules that several modules here report.

use crate::diagnostic::rules;

rules! {
    /// A path that the program cannot see or that another mount hides, or `extra_volumes` that cannot apply.
    pub UNMOUNTED_PATH = ("unmounted-path", Components, Either);
    /// Two programs listen on one port, or the node port range includes a program's port.
    pub PORT_CLASH = ("port-clash", Components, Either);
    /// A program listens on another node's address, or where other nodes cannot reach it.
    pub LISTEN_ADDRESS = ("listen-address", Components, Either);
    /// A range that does not fit cluster DNS, the API's certificate, flannel or kube-proxy.
    pub CLUSTER_RANGE = ("cluster-range", Components, Either);
    /// The API server would verify kubelets that sign their own certificates.
    pub KUBELET_CERTIFICATES = ("kubelet-certificates", Components, Warning);
    /// Static pods, CNI plugins, registry settings or certificates are not where their reader would look.
    pub OWN_FOLDER = ("own-folder", Components, Either);
}
