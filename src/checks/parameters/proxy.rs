//! `kube_proxy` against the release and the other settings.

use crate::diagnostic::{Diagnostic, rules};
use crate::params::{KubeProxy, NetworkDriver, Params};

rules! {
    /// A `kube_proxy` that the release lacks or has deprecated, `none` with flannel, or flags that contradict it.
    pub KUBE_PROXY = ("kube-proxy", Cluster, Either);
}

const FIRST_WITH_IPVS: u32 = 9;
const FIRST_TO_DEPRECATE_IPVS: u32 = 35;

pub fn mode(params: &Params, found: &mut Vec<Diagnostic>) {
    let Some(place) = params.place("kube_proxy") else { return };
    let mode = params.cluster.kube_proxy;
    let minors = || params.profiles().into_iter().map(|profile| profile.settings.kube_version.minor);
    let finding = match mode {
        KubeProxy::Nftables if params.is_classic() => {
            Some(Diagnostic::error("kube-proxy has the mode `nftables` from v1.29").help("use `iptables` or `ipvs`"))
        }
        KubeProxy::Ipvs if minors().any(|minor| minor < FIRST_WITH_IPVS) => Some(
            Diagnostic::error(format!("kube-proxy has a usable mode `ipvs` from v1.{FIRST_WITH_IPVS}"))
                .help("use `iptables`"),
        ),
        KubeProxy::Ipvs if minors().any(|minor| minor >= FIRST_TO_DEPRECATE_IPVS) => Some(
            Diagnostic::warning(format!("Kubernetes deprecated the mode `ipvs` in v1.{FIRST_TO_DEPRECATE_IPVS}"))
                .help("use `nftables`"),
        ),
        KubeProxy::None if params.cluster.network_driver == NetworkDriver::Flannel => Some(
            Diagnostic::warning("nothing provides Services: there is no kube-proxy, and flannel does not replace it")
                .help("set `network_driver: none`, and add a network plugin that does, such as Cilium"),
        ),
        _ => None,
    };
    found.extend(finding.map(|finding| finding.at(place)));

    for profile in params.profiles() {
        for (flag, value) in &profile.settings.extra_args.proxy {
            let is_other_mode = flag.replace('_', "-") == "proxy-mode"
                && value.as_ref().is_none_or(|value| value.all() != [mode.to_string()]);
            let message = match mode {
                KubeProxy::None if value.is_some() => format!("there is no kube-proxy to take `{flag}`"),
                KubeProxy::None => continue,
                _ if is_other_mode => format!("this flag replaces `kube_proxy: {mode}`"),
                _ => continue,
            };
            let warning = Diagnostic::warning(message).at(profile.tree.key_place(&["extra_args", "proxy", flag]));
            found.push(warning.also(place, "the mode").help("remove the flag"));
        }
    }
}
