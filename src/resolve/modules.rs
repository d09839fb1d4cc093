//! The kernel modules that a node's settings ask for.

use indexmap::IndexSet;

use crate::params::Settings;

/// The kernel parameters that exist only once a module is loaded, by how their names begin.
const OWNERS: [(&str, &str); 11] = [
    ("net.netfilter.nf_conntrack_", "nf_conntrack"),
    ("net.nf_conntrack_max", "nf_conntrack"),
    ("net.bridge.", "br_netfilter"),
    ("net.ipv4.vs.", "ip_vs"),
    ("net.sctp.", "sctp"),
    ("net.mpls.", "mpls_router"),
    ("net.rds.", "rds"),
    ("net.tipc.", "tipc"),
    ("sunrpc.", "sunrpc"),
    ("fs.nfs.nlm_", "lockd"),
    ("fs.nfs.nfs_", "nfs"),
];

pub(super) fn wanted(settings: &Settings) -> Vec<String> {
    let owner = |name: &String| OWNERS.iter().find(|(start, _)| name.replace('/', ".").starts_with(start));
    let implied = settings.sysctls.keys().filter_map(owner).map(|(_, module)| (*module).to_owned());
    settings.kernel_modules.iter().cloned().chain(implied).collect::<IndexSet<_>>().into_iter().collect()
}
