//! Whether the nodes can share a cluster with kubeadm's. The component `kubeadm` compares the masters' flags.

use crate::diagnostic::Diagnostic;
use crate::params::{NetworkDriver, Params};

pub fn beside(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    let Some(kubeadm) = cluster.kubeadm.as_ref().filter(|_| !params.is_classic()) else { return };
    let mut refuse = |message: String, key: &[&str], help: &str| {
        let error = Diagnostic::error(message).at(params.place_at(key));
        found.push(error.also(params.place("kubeadm"), "the cluster to join").help(help));
    };
    if cluster.format.is_stack() || !params.masters_sign() {
        let message = "only listed masters with a secrets bundle can join kubeadm's".to_owned();
        return refuse(message, &["format"], "list the machines under `nodes`, and use no stack");
    }
    if kubeadm.masters.is_empty() {
        let message = "with no master of kubeadm's to join, a new master would start a cluster of its own".to_owned();
        refuse(message, &["kubeadm", "masters"], "list them; once the last has gone, remove all of `kubeadm`");
    }
    for profile in params.profiles().into_iter().filter(|it| it.settings.kube_version.minor != kubeadm.version.minor) {
        let message = format!("{} cannot replace {} a node at a time", profile.settings.kube_version, kubeadm.version);
        let help = format!("use a release of v1.{}, and upgrade once kubeadm's nodes have gone", kubeadm.version.minor);
        refuse(message, &["kube_version"], &help);
    }
    if cluster.network_driver == NetworkDriver::Flannel {
        let message = "the cluster has its network plugin, and flannel would be a second one on every node".to_owned();
        refuse(message, &["network_driver"], "set `network_driver: none`");
    }
    if cluster.addons.dns && cluster.cluster_dns.port != 53 {
        let message = "kubeadm's CoreDNS pods listen on port 53, and another port would stop DNS while they change";
        refuse(message.to_owned(), &["cluster_dns", "port"], "set `cluster_dns: {port: 53}`");
    }
    let api = cluster.api_address.as_ref().and_then(|address| address.parse().ok());
    if api.is_some_and(|api| kubeadm.masters.contains(&api)) {
        let message = "the new nodes would reach the API at a master of kubeadm's, and lose it with that master";
        let help = "set `api_address` to a load balancer, or to a new master on another address";
        refuse(message.to_owned(), &["api_address"], help);
    }
}
