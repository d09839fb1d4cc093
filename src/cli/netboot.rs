use std::path::PathBuf;

use anyhow::{Result, bail};

use super::Verdict;
use super::bundle::BundlePath;
use super::console::{Console, Progress};
use super::inputs::Inputs;
use super::render::describe;
use crate::netboot::{self, Delivery, Entry, Inventory, Options};
use crate::output::{Directory, Kind, Prune};
use crate::params::rules;
use crate::text::{counted, joined};

/// Write a static tree that boots the machines with iPXE, from any web server
#[derive(clap::Args)]
#[command(after_help = "\
Point iPXE at URL/boot.ipxe. A machine is found by its `mac`, and any other becomes a minion.

Example:
  kubekiln netboot cluster.yaml --out netboot --base-url http://10.0.0.2:8080")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The folder to write to. What an earlier run wrote there and is no longer rendered is removed
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Where machines reach that folder
    #[arg(long, value_name = "URL")]
    base_url: String,
    /// Serve every machine's secrets, the masters' too. Whoever knows a master's MAC address can then take over the cluster
    #[arg(long)]
    with_secrets: bool,
    #[command(flatten)]
    bundle: BundlePath,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    // The error leaves the URL out, because it may hold a password.
    let Ok(base_url) = rules::URL.apply(&args.base_url) else {
        bail!("--base-url must be {} and no query, like http://10.0.0.2:8080", rules::URL.what);
    };
    let loaded = args.inputs.load_with_secrets(&args.bundle, console)?;
    let inventory = Inventory::new(&loaded.params, args.with_secrets, &mut console.diagnostics)?;
    let progress = Progress::new("rendering", loaded.params.machines.len());
    // Nothing limits the size of a file on a web server.
    let no_limit = Some(0);
    let machines = inventory.machines();
    let nodes = loaded.job().render_machines(machines, no_limit, &mut console.diagnostics, &|| progress.tick())?.nodes;
    drop(progress);
    let options = Options { base_url: &base_url, with_secrets: args.with_secrets };
    let entries = netboot::entries(loaded.job(), &inventory, &nodes, &options);
    netboot::check(loaded.job(), &entries, &options, &mut console.diagnostics);
    console.diagnostics.stop_on_error()?;
    console.diagnostics.stop_on_denied()?;

    let mut directory = Directory::open(&args.out, Kind::Netboot)?;
    let mut secret = 0;
    netboot::tree(loaded.job(), &entries, &options, &mut console.diagnostics, |file| {
        secret += usize::from(file.is_secret);
        directory.add(&file.path, file.text.as_bytes(), if file.is_secret { 0o600 } else { 0o644 })
    })?;
    let summary = directory.commit(Prune::All)?;
    console.say(format!("rendered {base_url}/boot.ipxe {}", describe(&summary, &args.out)))?;
    if secret > 0 {
        let count = counted(secret, "file");
        console.say(format!("{count} with secrets, mode 0600: run the web server as their owner, with no listings"))?;
    }
    if args.with_secrets {
        return console.say("whoever reaches the server and knows a master's MAC address can take over the cluster");
    }
    if loaded.params.needs_bundle() {
        console.say("whoever reaches the server can join as a minion")?;
    }
    if let Some(names) = names_of(&entries, Delivery::UnderToken) {
        console.say(format!("these boot with their own secrets, which their MAC address leads to: {names}"))?;
    }
    if let Some(names) = names_of(&entries, Delivery::Withheld) {
        console.say(format!("these boot without their secrets, and wait for `kubekiln apply`: {names}"))?;
    }
    Ok(Verdict::Fine)
}

/// The machines with this delivery, if there are any. A fleet's list is cut short.
fn names_of(entries: &[Entry], delivery: Delivery) -> Option<String> {
    const MOST_NAMED: usize = 20;
    let mut names = entries.iter().filter(|entry| entry.delivery == delivery).map(|entry| &entry.node.machine.name);
    let first = joined(names.by_ref().take(MOST_NAMED), ", ");
    match names.count() {
        0 => Some(first).filter(|first| !first.is_empty()),
        more => Some(format!("{first}, and {more} more")),
    }
}
