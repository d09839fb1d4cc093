//! What kubeadm's masters run, for as long as kubekiln's share a cluster with them.

use std::net::IpAddr;

use indexmap::IndexMap;

use crate::kubernetes::{Program, Version};
use crate::params::rules::*;
use crate::params::shape::*;

/// The flags that all masters of a cluster must agree on, each with what happens if they do not.
pub const SHARED_FLAGS: [(Program, &str, &str); 12] = [
    (Program::ApiServer, "service-account-issuer", "one master would refuse the tokens that another issues"),
    (Program::ApiServer, "api-audiences", "one master would refuse the tokens that another issues"),
    (Program::ApiServer, "service-cluster-ip-range", "Services would get addresses from two ranges"),
    (Program::ApiServer, "service-node-port-range", "Services would get ports from two ranges"),
    (Program::ApiServer, "secure-port", "the masters would take turns to rewrite the port of the API's Service"),
    (Program::ApiServer, "etcd-prefix", "the new masters would find none of the cluster's objects"),
    (Program::ApiServer, "encryption-provider-config", "one master could not read the Secrets that another writes"),
    (Program::ApiServer, "kubelet-certificate-authority", "`kubectl logs` and `exec` would fail for some nodes"),
    (Program::ControllerManager, "allocate-node-cidrs", "only some new nodes would get a share of the pod range"),
    (
        Program::ControllerManager,
        "cluster-cidr",
        "a controller manager exits on a node whose share is not in its range",
    ),
    (Program::ControllerManager, "node-cidr-mask-size", "nodes would get shares of two sizes"),
    (Program::ControllerManager, "node-cidr-mask-size-ipv6", "nodes would get shares of two sizes"),
];

parameters! {
    pub struct Kubeadm {
        /// The addresses of its masters, whose etcd the new masters join.
        masters: Vec<IpAddr> = list(text(&IP)).required(),
        /// Their release of Kubernetes.
        version: Version = text(&VERSION).required(),
        /// Their release of etcd.
        etcd_version: String = text(&ETCD_VERSION).required(),
        /// Those flags of their API servers and controller managers that all masters must agree on.
        flags: IndexMap<String, String> = map(&FLAG, text(&LINE)).required(),
    }
}
