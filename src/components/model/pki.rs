//! The certificates that a node makes for its components.

use crate::layout::KUBECONFIG_DIRECTORY;

/// One of the cluster's certificate authorities.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ca {
    Cluster,
    Etcd,
    FrontProxy,
}

impl Ca {
    /// Its file's name without `.pem`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cluster => "ca",
            Self::Etcd => "etcd-ca",
            Self::FrontProxy => "front-proxy-ca",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Client,
    Server(Names),
    ServerAndClient(Names),
}

/// What a server's certificate is valid for, besides the node's own name and addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    /// Nothing more.
    Node,
    Localhost,
    /// All that the API is reached by.
    Api,
}

/// A certificate and its key: `NAME.pem` and `NAME-key.pem` in `kube_certs_path`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Leaf {
    pub name: &'static str,
    pub ca: Ca,
    /// As OpenSSL takes it. The node's shell expands `${NODE_NAME}` here.
    pub subject: &'static str,
    pub usage: Usage,
}

impl Leaf {
    pub const fn client(name: &'static str, ca: Ca, subject: &'static str) -> Self {
        Self { name, ca, subject, usage: Usage::Client }
    }

    /// The kubeconfig with which a program is this certificate's user.
    pub fn kubeconfig(&self) -> String {
        format!("{KUBECONFIG_DIRECTORY}{}-kubeconfig.yaml", self.name)
    }
}
