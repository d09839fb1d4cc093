use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use time::OffsetDateTime;

use super::console::Console;
use super::inputs::{BundlePath, Inputs};
use super::{Report, Verdict};
use crate::output::{Existing, write_file};
use crate::params::Signer;
use crate::resolve::{Late, Resolver};
use crate::secrets::{Adopted, Bundle, Pair, Renewal};

/// Make, update and use the secrets bundle
#[derive(clap::Subcommand)]
pub enum Command {
    Init(InitArgs),
    Update(UpdateArgs),
    Status(StatusArgs),
    Kubeconfig(KubeconfigArgs),
}

/// Write a new bundle. One that exists is never overwritten
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubekiln secrets init secrets.yaml\n  kubekiln secrets init secrets.yaml --ca-cert ca.crt --ca-key ca.key"
)]
pub struct InitArgs {
    /// Where to write it; - is standard output
    file: PathBuf,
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
}

/// Show when the bundle's certificates end. The exit status is 1 if one ends soon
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

/// Print a kubeconfig with a new client certificate
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln secrets kubeconfig cluster.yaml --secrets secrets.yaml --out kubeconfig")]
pub struct KubeconfigArgs {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    bundle: BundlePath,
    /// Write it to this new file, with the mode 0600
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The user's name
    #[arg(long, default_value = "admin")]
    user: String,
    /// The user's group; the default may do anything
    #[arg(long, default_value = "system:masters")]
    group: String,
    /// How long the certificate is valid. It cannot be revoked
    #[arg(long, default_value_t = 365, value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
}

pub fn run(command: &Command, console: &mut Console) -> Result<Verdict> {
    match command {
        Command::Init(args) => init(args, console),
        Command::Update(args) => update(args, console),
        Command::Status(args) => status(args, console),
        Command::Kubeconfig(args) => kubeconfig(args, console),
    }
}

fn init(args: &InitArgs, console: &mut Console) -> Result<Verdict> {
    let adopt = |certificate: &Option<PathBuf>, key: &Option<PathBuf>| match (certificate, key) {
        (Some(certificate), Some(key)) => Pair::adopt(certificate, key),
        _ => Ok(Pair::default()),
    };
    let adopted = Adopted {
        ca: adopt(&args.ca_cert, &args.ca_key)?,
        etcd_ca: adopt(&args.etcd_ca_cert, &args.etcd_ca_key)?,
        front_proxy_ca: adopt(&args.front_proxy_ca_cert, &args.front_proxy_ca_key)?,
    };
    let text = Bundle::new(adopted)?.to_yaml()?;
    if args.file == Path::new("-") {
        return console.data(text.as_bytes());
    }
    write_file(&args.file, text.as_bytes(), 0o600, Existing::Refuse)?;
    console.say(format!("wrote {}; keep it out of git, and back it up", args.file.display()))
}

fn update(args: &UpdateArgs, console: &mut Console) -> Result<Verdict> {
    let renewal = Renewal { leaves: args.leaves, token: args.token };
    if args.file == Path::new("-") {
        let mut bundle = Bundle::read(&args.file)?;
        bundle.update(renewal)?;
        return console.data(bundle.to_yaml()?.as_bytes());
    }
    // Through a link, it is the file behind it that must change.
    let path = args
        .file
        .canonicalize()
        .with_context(|| format!("cannot update {}; for a pipe, use -", args.file.display()))?;
    let folder = std::fs::File::open(path.parent().unwrap_or(&path))?;
    folder.lock()?;
    let mut bundle = Bundle::read(&args.file)?;
    let made = bundle.update(renewal).with_context(|| format!("cannot update {}", args.file.display()))?;
    if made.is_empty() {
        return console.say(format!("{} lacks nothing; --leaves and --token reissue those", args.file.display()));
    }
    write_file(&path, bundle.to_yaml()?.as_bytes(), 0o600, Existing::Replace)?;
    console.say(format!("made {} in {}; render again to give them to the nodes", made.join(", "), args.file.display()))
}

fn status(args: &StatusArgs, console: &mut Console) -> Result<Verdict> {
    let bundle = Bundle::read_whole(&args.file)?;
    let now = OffsetDateTime::now_utc();
    let mut rows = Vec::new();
    let mut entries = Vec::new();
    let mut verdict = Verdict::Fine;
    for (name, pair, authority) in bundle.certificates() {
        let end = pair.expiry()?;
        let days = (end - now).whole_days();
        let state = if end <= now {
            "expired"
        } else if days < args.warn_days.into() {
            "expiring"
        } else {
            "valid"
        };
        let advice = match (state, authority) {
            ("valid", _) => "",
            (_, Some(_)) => ": run `kubekiln secrets update --leaves`",
            (_, None) => ": a new CA takes a new cluster",
        };
        verdict = if state == "valid" { verdict } else { Verdict::Attention };
        rows.push([name.to_owned(), end.date().to_string(), format!("{days} days"), format!("{state}{advice}")]);
        entries.push(json!({"name": name, "expires": end.date().to_string(), "days_left": days, "state": state}));
    }
    match args.report {
        Report::Json => console.json(&json!({"certificates": entries})),
        report => console.table(report, ["Certificate", "Ends", "Left", "State"], &rows),
    }?;
    Ok(verdict)
}

fn kubeconfig(args: &KubeconfigArgs, console: &mut Console) -> Result<Verdict> {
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
    let mut server = json!({"server": Resolver::new(&loaded.params, &loaded.bundle, &Late::new()).public_api()});
    let mut credentials = json!({});
    if !cluster.tls_disabled {
        let leaf = loaded.bundle.ca.issue(&args.user, Some(&args.group), args.days.into())?;
        server["certificate-authority-data"] = STANDARD.encode(&loaded.bundle.ca.certificate).into();
        credentials = json!({"client-certificate-data": STANDARD.encode(leaf.certificate), "client-key-data": STANDARD.encode(leaf.key)});
    }
    let user = format!("{}@{name}", args.user);
    let text = crate::text::yaml::document(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": user,
        "contexts": [{"name": user, "context": {"cluster": name, "user": user}}],
        "clusters": [{"name": name, "cluster": server}],
        "users": [{"name": user, "user": credentials}],
    }));
    let Some(path) = &args.out else { return console.data(text.as_bytes()) };
    write_file(path, text.as_bytes(), 0o600, Existing::Refuse)?;
    console.say(format!("wrote {}", path.display()))
}
