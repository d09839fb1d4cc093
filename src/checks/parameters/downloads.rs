//! Whether anything vouches for the programs that nodes download.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::diagnostic::{Diagnostic, rules};
use crate::params::{Params, Profile};
use crate::text::joined;

rules! {
    /// With a `download_mirror` on plain HTTP, anyone on the network can replace a program that `checksums` does not
    /// pin.
    pub UNVERIFIED_DOWNLOAD = ("unverified-download", Risks, Risk);
}

pub fn mirror(params: &Params, found: &mut Vec<Diagnostic>) {
    found.extend(unverified_downloads(params, &params.profiles()));
}

/// Over plain HTTP, whoever can replace a program can also replace the `.sha256` beside it.
pub fn unverified_downloads(params: &Params, profiles: &[&Rc<Profile>]) -> Option<Diagnostic> {
    let cluster = &params.cluster;
    cluster.download_mirror.as_ref().filter(|mirror| !mirror.starts_with("https://") && !params.is_classic())?;
    let names = profiles.iter().flat_map(|profile| download_names(params, profile));
    let missing: BTreeSet<String> = names.filter(|name| !cluster.checksums.contains_key(name)).collect();
    let keys = joined(&missing, ", ");
    let error = if cluster.format.is_stack() {
        let message =
            "`download_mirror` is plain HTTP, and a stack can be given a `kube_version` that `checksums` does not pin";
        let pins = if missing.is_empty() { String::new() } else { format!("; `checksums` also lacks {keys}") };
        Diagnostic::error(message).help(format!("serve the mirror over HTTPS, with its CA in `ca_certificates`{pins}"))
    } else if missing.is_empty() {
        return None;
    } else {
        Diagnostic::error("`download_mirror` is plain HTTP, so nodes would run programs that nothing vouches for")
            .help(format!("serve the mirror over HTTPS, or add these to `checksums`: {keys}"))
    };
    params.unless_allowed(UNVERIFIED_DOWNLOAD, error.at(params.place("download_mirror")))
}

/// The keys of `checksums` that a node looks for. A test holds them to those that `artifacts` lists.
fn download_names(params: &Params, profile: &Profile) -> [String; 3] {
    let (version, arch) = (&profile.settings.kube_version, &profile.settings.arch);
    let cni = &params.cluster.cni_plugins_version;
    [format!("kubelet-{version}-{arch}"), format!("kubectl-{version}-{arch}"), format!("cni-plugins-{cni}-{arch}")]
}
