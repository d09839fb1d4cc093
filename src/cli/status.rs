use anyhow::Result;

use super::Verdict;
use super::console::Console;
use super::running::{self, Reach, Report};
use crate::apply::{Fleet, Options, Purpose, Status};

/// Say how each node, etcd, the add-ons, certificates and backups are, and why not
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln status cluster.yaml
  kubekiln status cluster.yaml --report json --ssh 'ssh -J bastion.example'

Exit status: 0 healthy, 1 not, 2 an error.")]
pub struct Args {
    #[command(flatten)]
    reach: Reach,
    /// Only this node, or the machines of this address-free config. It can be repeated
    #[arg(long = "node", value_name = "NAME")]
    nodes: Vec<String>,
    /// Only the nodes of this pool. It can be repeated
    #[arg(long = "pool", value_name = "NAME")]
    pools: Vec<String>,
}

pub fn run(Args { reach, nodes, pools }: &Args, console: &mut Console) -> Result<Verdict> {
    let options = reach.options(Purpose::Status, None)?;
    let options = Options { nodes: nodes.clone(), pools: pools.clone(), ssh: options.ssh.impatient(), ..options };
    let loaded = reach.load(console)?;
    let mut configs = running::configs(&loaded, &options, console)?;
    let status = Status::new(&Fleet::find(&mut configs, &options, &|_| {})?, &mut configs);
    match reach.report {
        Report::Text => console.data(status.to_string().as_bytes()),
        Report::Json => console.json(&status),
    }?;
    Ok(if status.healthy { Verdict::Fine } else { Verdict::Attention })
}
