use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use time::OffsetDateTime;

use super::console::Console;
use super::editing::{Editing, wide_trust};
use super::{Report, Verdict, kubeconfig, rotate};
use crate::diagnostic::Diagnostic;
use crate::output::{Existing, clear_beside, write_file};
use crate::params::rules;
use crate::secrets::{Adopted, Authority, Bundle, Key, Renewal, Step, adoption, expiry, loss_warning};
use crate::text::joined;

/// Make, update and use the secrets bundle
#[derive(clap::Subcommand)]
pub enum Command {
    Init(InitArgs),
    Update(UpdateArgs),
    Rotate(rotate::Args),
    Status(StatusArgs),
    Kubeconfig(kubeconfig::Args),
}

/// Write a new bundle. One that exists is never overwritten
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubekiln secrets init secrets.yaml\n  kubekiln secrets init secrets.yaml --ca-cert ca.crt --ca-key ca.key\n  kubekiln secrets init secrets.yaml --kubeadm-pki /etc/kubernetes/pki"
)]
pub struct InitArgs {
    /// Where to write it; - is standard output
    file: PathBuf,
    /// Tie it to the cluster with this `cluster_name`, so that no other can use it
    #[arg(long, value_name = "NAME", alias = "cluster-name", value_parser = cluster_name)]
    cluster: Option<String>,
    /// Adopt the three CAs and the service account key in kubeadm's folder. The options below take their place
    #[arg(long, value_name = "DIR")]
    kubeadm_pki: Option<PathBuf>,
    /// Adopt this certificate as the cluster's CA
    #[arg(long, value_name = "PEM", requires = "ca_key")]
    ca_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "PEM", requires = "ca_cert")]
    ca_key: Option<PathBuf>,
    /// Adopt this certificate as etcd's CA
    #[arg(long, value_name = "PEM", requires = "etcd_ca_key")]
    etcd_ca_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "PEM", requires = "etcd_ca_cert")]
    etcd_ca_key: Option<PathBuf>,
    /// Adopt this certificate as the front proxy's CA
    #[arg(long, value_name = "PEM", requires = "front_proxy_ca_key")]
    front_proxy_ca_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "PEM", requires = "front_proxy_ca_cert")]
    front_proxy_ca_key: Option<PathBuf>,
    /// Adopt this private key for signing service account tokens
    #[arg(long, value_name = "PEM")]
    service_account_key: Option<PathBuf>,
    /// Adopt the `secretbox` key of this EncryptionConfiguration
    #[arg(long, value_name = "FILE")]
    encryption_config: Option<PathBuf>,
}

/// Add what a bundle lacks, and reissue its leaves or token. CAs and keys stay as they are
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln secrets update secrets.yaml --token")]
pub struct UpdateArgs {
    /// The bundle; - reads standard input and writes standard output
    file: PathBuf,
    /// Reissue the certificates that classic minions share
    #[arg(long)]
    leaves: bool,
    /// Replace the bootstrap token
    #[arg(long)]
    token: bool,
    /// Tie it to the cluster with this `cluster_name`, so that no other can use it
    #[arg(long, value_name = "NAME", alias = "cluster-name", value_parser = cluster_name)]
    cluster: Option<String>,
}

/// Show when the bundle's certificates end, and where its rotations stand. The exit status is 1 if one ends soon
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln secrets status secrets.yaml --warn-days 90")]
pub struct StatusArgs {
    /// The bundle
    file: PathBuf,
    /// How many days count as soon
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    warn_days: u32,
    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    report: Report,
}

pub fn cluster_name(text: &str) -> Result<String, String> {
    rules::NAME.apply(text).map_err(|_| format!("it must be {}", rules::NAME.what))
}

pub fn run(command: &Command, console: &mut Console) -> Result<Verdict> {
    match command {
        Command::Init(args) => init(args, console),
        Command::Update(args) => update(args, console),
        Command::Rotate(args) => rotate::run(args, console),
        Command::Status(args) => status(args, console),
        Command::Kubeconfig(args) => kubeconfig::run(args, console),
    }
}

fn init(args: &InitArgs, console: &mut Console) -> Result<Verdict> {
    let adopt = |certificate: &Option<PathBuf>, key: &Option<PathBuf>| match (certificate, key) {
        (Some(certificate), Some(key)) => Authority::adopt(certificate, key),
        _ => Ok(Authority::default()),
    };
    let encryption = args.encryption_config.as_deref().map(adoption::encryption_key).transpose()?;
    let (encryption_key, warning) = encryption.unwrap_or_default();
    let service_account_key = args.service_account_key.as_deref().map(adoption::service_account_key).transpose()?;
    let mut adopted = Adopted {
        ca: adopt(&args.ca_cert, &args.ca_key)?,
        etcd_ca: adopt(&args.etcd_ca_cert, &args.etcd_ca_key)?,
        front_proxy_ca: adopt(&args.front_proxy_ca_cert, &args.front_proxy_ca_key)?,
        service_account_key: service_account_key.unwrap_or_default(),
        encryption_key,
    };
    let of_folder = args.kubeadm_pki.as_deref().map(|folder| adopted.complete_from_kubeadm(folder)).transpose()?;
    console.diagnostics.extend(of_folder.into_iter().flatten().chain(warning).map(Diagnostic::warning));
    let bundle = Bundle::new(adopted, args.cluster.clone())?;
    console.diagnostics.extend(bundle.authorities().into_iter().filter_map(|(name, ca)| wide_trust(name, ca)));
    let text = bundle.to_yaml()?;
    if args.file == Path::new("-") {
        return console.data(text.as_bytes());
    }
    write_file(&args.file, text.as_bytes(), 0o600, Existing::Refuse)?;
    console.say(format!("wrote {}; keep it out of git, and back it up", args.file.display()))
}

fn update(args: &UpdateArgs, console: &mut Console) -> Result<Verdict> {
    let name = args.file.display();
    let editing = Editing::begin(&args.file)?;
    let file = &editing.file;
    let updated = file.updated(Renewal { leaves: args.leaves, token: args.token }, args.cluster.as_deref())?;
    let old_cluster = file.bundle().cluster_name.clone();
    let new_cluster = args.cluster.as_ref().filter(|cluster| old_cluster.as_ref() != Some(cluster));
    let missing = file.bundle().missing();
    let is_changed = !updated.made.is_empty() || new_cluster.is_some();
    if let Some((_, transaction)) = editing.target.as_ref().filter(|_| !is_changed) {
        transaction.clear_leftovers();
        return console.say(format!("{name} lacks nothing; --leaves and --token reissue those"));
    }
    editing.save(&updated, console)?;
    if !missing.is_empty() {
        let warning = format!("{name} lacked {}; {}", missing.join(", "), loss_warning(&missing));
        console.diagnostics.push(Diagnostic::warning(warning));
    }
    if let Some(cluster) = new_cluster {
        let before = old_cluster.map(|old| format!(", in place of `{old}`")).unwrap_or_default();
        console.say(format!("tied {name} to the cluster `{cluster}`{before}"))?;
    }
    if !updated.made.is_empty() {
        console.say(format!("made {} in {name}; render again to give them to the nodes", updated.made.join(", ")))?;
    }
    Ok(Verdict::Fine)
}

/// Each certificate, with its name and what to do when it ends.
fn certificates(bundle: &Bundle) -> Vec<(String, &str, &'static str)> {
    let mut all = Vec::new();
    for (name, authority) in bundle.authorities() {
        all.push((
            name.to_owned(),
            authority.issuing.certificate.as_str(),
            "replace it with `kubekiln secrets rotate`",
        ));
        for (number, other) in (1..).zip(&authority.others) {
            all.push((format!("{name}.trusted.{number}"), other, "what it issued will no longer be trusted"));
        }
    }
    for key in bundle.rotations_under_way().into_iter().filter(|key| key.is_ca()) {
        let rotation = bundle.rotation(key);
        let role = if rotation.step() == Some(Step::TrustBoth) { "next" } else { "previous" };
        let name = format!("{}.{role}", key.entry());
        all.extend(rotation.other().map(|other| (name, other.certificate.as_str(), "finish the rotation")));
    }
    for (name, leaf, _) in bundle.leaves() {
        all.push((name.to_owned(), &leaf.certificate, "run `kubekiln secrets update --leaves`"));
    }
    all
}

fn status(args: &StatusArgs, console: &mut Console) -> Result<Verdict> {
    let bundle = Bundle::read_whole(&args.file)?;
    clear_beside(&args.file);
    let now = OffsetDateTime::now_utc();
    let mut rows = Vec::new();
    let mut entries = Vec::new();
    let mut verdict = Verdict::Fine;
    for (name, certificate, advice) in certificates(&bundle) {
        let end = expiry(certificate)?;
        let days = (end - now).whole_days();
        let state = if end <= now {
            "expired"
        } else if days < args.warn_days.into() {
            "expiring"
        } else {
            "valid"
        };
        let advice = if state == "valid" { String::new() } else { format!(": {advice}") };
        verdict = if state == "valid" { verdict } else { Verdict::Attention };
        rows.push([name.clone(), end.date().to_string(), format!("{days} days"), format!("{state}{advice}")]);
        entries.push(json!({"name": name, "expires": end.date().to_string(), "days_left": days, "state": state}));
    }
    let steps: Vec<_> = Key::ALL.into_iter().filter_map(|key| Some((key, bundle.rotation(key).step()?))).collect();
    if args.report == Report::Json {
        let entry = |(key, step): &(Key, Step)| json!({"name": key.name(), "step": *step as u8, "finished": *step == Step::DropOld, "state": rotate::meaning(*key, *step)});
        let rotations: Vec<_> = steps.iter().map(entry).collect();
        console.json(&json!({"certificates": entries, "cluster_name": bundle.cluster_name, "rotations": rotations}))?;
    } else {
        console.table(args.report, ["Certificate", "Ends", "Left", "State"], &rows)?;
        show_rotations(&steps, args, console)?;
    }
    if let Some(cluster) = &bundle.cluster_name {
        console.say(format!("{} is tied to the cluster `{cluster}`", args.file.display()))?;
    }
    Ok(verdict)
}

fn show_rotations(steps: &[(Key, Step)], args: &StatusArgs, console: &mut Console) -> Result<Verdict> {
    if steps.is_empty() {
        return Ok(Verdict::Fine);
    }
    let row =
        |(key, step): &(Key, Step)| [key.name(), format!("step {} of 3", *step as u8), rotate::meaning(*key, *step)];
    console.data(b"\n")?;
    console.table(args.report, ["Rotation", "Step", "State"], &steps.iter().map(row).collect::<Vec<_>>())?;
    console.say("`kubekiln apply PARAMS --dry-run` shows whether the nodes have taken these steps")?;
    match joined(steps.iter().filter(|(_, step)| *step != Step::DropOld).map(|(key, _)| key.name()), " ") {
        names if names.is_empty() => Ok(Verdict::Fine),
        names => console.say(format!("once they have, run `kubekiln secrets rotate {} {names}`", args.file.display())),
    }
}
