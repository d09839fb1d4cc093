use std::path::PathBuf;

use anyhow::{Result, ensure};
use indexmap::IndexSet;

use super::Verdict;
use super::bundle::BundlePath;
use super::console::Console;
use super::inputs::Inputs;
use crate::output::{Existing, write_file};
use crate::params::{Params, Role, Signer};
use crate::resolve::{Late, Resolver};
use crate::secrets::kubeconfig::{self, ADMINISTRATORS};
use crate::secrets::{Key, Step, expiry};
use crate::text::escape;

/// Print a kubeconfig with a new client certificate
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln secrets kubeconfig cluster.yaml --secrets secrets.yaml --out kubeconfig")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    bundle: BundlePath,
    /// Write it to this new file, with the mode 0600
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The user's name. Without this and --group, it is `admin` in system:masters, who may do anything
    #[arg(long)]
    user: Option<String>,
    /// A group of the user's; repeat it for more. The group system:masters may do anything
    #[arg(long)]
    group: Vec<String>,
    /// How long the certificate is valid. It cannot be revoked
    #[arg(long, default_value_t = 365, value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
}

impl Args {
    /// A certificate cannot be revoked, so a named user is an administrator only if that is asked for.
    fn groups(&self) -> Vec<&str> {
        if self.user.is_none() && self.group.is_empty() {
            return vec![ADMINISTRATORS];
        }
        let given = self.group.iter().map(String::as_str).filter(|group| !group.is_empty());
        given.collect::<IndexSet<_>>().into_iter().collect()
    }
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let user = args.user.as_deref().unwrap_or("admin");
    ensure!(!user.is_empty(), "--user needs a name");
    let loaded = args.inputs.load_with_secrets(&args.bundle, console)?;
    let cluster = &loaded.params.cluster;
    let name = &loaded.params.cluster.cluster_name;
    ensure!(
        cluster.certificates == Signer::Local || cluster.tls_disabled,
        "Magnum holds this cluster's CA; use `openstack coe cluster config`"
    );
    ensure!(
        cluster.api_public_address.is_some(),
        "the API's address is not known; add the stack's `api_address` output as --set api_public_address=ADDRESS"
    );
    let server = Resolver::new(&loaded.params, &loaded.bundle, &Late::new()).public_api();
    let mut issued = None;
    let mut summary = "the kubeconfig has no certificate: with `tls_disabled`, anyone may do anything".to_owned();
    if !cluster.tls_disabled {
        let groups = args.groups();
        let leaf = loaded.bundle.ca.issuing.issue(user, &groups, args.days.into())?;
        summary = format!(
            "the certificate is for the user {user} in {}\nit {}\nit is valid until {}, and cannot be revoked",
            describe(&groups),
            rights(&groups, &loaded.params),
            expiry(&leaf.certificate)?.date()
        );
        if groups.is_empty() && has_rbac(&loaded.params) {
            summary += &format!("\n{}", how_to_grant(user));
        }
        if loaded.bundle.rotation(Key::Ca).step() == Some(Step::TrustBoth) {
            summary += "\nit is from the CA that is being replaced, so make another at the rotation's next step";
        }
        issued = Some(leaf);
    }
    let text = kubeconfig::document(name, &server, user, issued.as_ref().map(|leaf| (&loaded.bundle, leaf)));
    match &args.out {
        Some(path) => {
            write_file(path, text.as_bytes(), 0o600, Existing::Refuse)?;
            console.say(format!("wrote {}", path.display()))
        }
        None => console.data(text.as_bytes()),
    }?;
    console.say(summary)
}

fn describe(groups: &[&str]) -> String {
    match groups {
        [] => "no group".to_owned(),
        [group] => format!("the group {group}"),
        _ => format!("the groups {}", groups.join(", ")),
    }
}

fn has_rbac(params: &Params) -> bool {
    params.role_model(Role::Master).profile.settings.kube_version.has_stable_rbac()
}

fn how_to_grant(user: &str) -> String {
    format!(
        "to grant it rights, bind a role: kubectl create rolebinding NAME --namespace NAMESPACE --clusterrole edit --user {}",
        escape::sh(user)
    )
}

fn rights(groups: &[&str], params: &Params) -> &'static str {
    if !has_rbac(params) {
        "may do anything, because this release of Kubernetes runs without RBAC"
    } else if groups.contains(&ADMINISTRATORS) {
        "may do anything, as an administrator whom RBAC cannot limit; for fewer rights, name a user with --user, and leave that group out"
    } else if params.is_classic() && groups.contains(&"system:nodes") {
        "may do anything, as every node of a classic cluster may"
    } else if params.is_classic() {
        "may do what RBAC grants to that user and its groups, and anything through the kubelets' own API"
    } else {
        "may do what RBAC grants to that user and its groups"
    }
}
