use std::io::BufRead;
use std::time::Duration;

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::Verdict;
use super::bundle::BundlePath;
use super::console::{Console, now};
use super::inputs::{Inputs, Loaded};
use crate::apply::{self, Configs, Drain, Finding, Fleet, Mask, Node, Options, Outcome, Rollout, Ssh, Standing};
use crate::diagnostic::Diagnostic;
use crate::params::{Secrets, Target};
use crate::text::counted;

/// Bring running nodes to the config, over ssh and in a safe order
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln apply cluster.yaml
  kubekiln apply cluster.yaml --pool gpu --batch 4 --reboot --yes
  kubekiln apply cluster.yaml --dry-run --ssh 'ssh -J bastion.example'

Exit status: 0 done or no drift, 1 drift or stopped at a node, 2 nothing was changed because of an error.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only this node, or the machines of this address-free config. It can be repeated
    #[arg(long = "node", value_name = "NAME")]
    nodes: Vec<String>,
    /// Only the nodes of this pool. It can be repeated
    #[arg(long = "pool", value_name = "NAME")]
    pools: Vec<String>,
    /// Leave this node out, as if the cluster did not have it. It can be repeated
    #[arg(long = "skip", value_name = "NAME")]
    skipped: Vec<String>,
    /// Change nothing: show what differs, and exit with 1 if anything does
    #[arg(long)]
    dry_run: bool,
    /// In a dry run, read no secret and leave the secret files uncompared. This is the default without a bundle
    #[arg(long, requires = "dry_run", conflicts_with = "secrets")]
    without_secrets: bool,
    /// Do not ask before changing the nodes
    #[arg(long, short)]
    yes: bool,
    /// Leave out the changes that take reprovisioning, and make the others
    #[arg(long)]
    hold_back: bool,
    /// Reboot each node whose change needs it
    #[arg(long)]
    reboot: bool,
    /// When to drain a node
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    drain: Drain,
    /// How many minions to update at a time
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    batch: u16,
    /// How long a drain may take, and how long a restarted program may take to be healthy
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..=86400))]
    patience: u32,
    /// What to run in place of ssh. It gets USER@ADDRESS and the remote command, and the script on standard input
    #[arg(long, value_name = "COMMAND", default_value = "ssh")]
    ssh: String,
    /// The account on the nodes. It needs sudo without a password
    #[arg(long, value_name = "NAME", default_value = "core")]
    user: String,
    /// The address of a master to ask for the cluster's nodes, if the parameters have none that answers. A Heat stack needs it
    #[arg(long, value_name = "ADDRESS")]
    master: Option<String>,
    /// The form of the plan and the outcome
    #[arg(long, value_enum, default_value_t)]
    report: Report,
    #[command(flatten)]
    bundle: BundlePath,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Report {
    #[default]
    Text,
    /// One document on standard output, at the end
    Json,
}

/// How a run ends.
struct End<'a> {
    /// Its name in JSON.
    result: &'static str,
    verdict: Verdict,
    /// With any of these, no node was changed.
    errors: Vec<String>,
    outcomes: Vec<(&'a Node, Outcome)>,
}

impl End<'_> {
    fn new(result: &'static str, verdict: Verdict) -> Self {
        Self { result, verdict, errors: Vec::new(), outcomes: Vec::new() }
    }

    fn refused(errors: Vec<String>) -> Self {
        Self { errors, ..Self::new("refused", Verdict::Attention) }
    }
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let options = Options {
        ssh: Ssh::new(&args.ssh, &args.user)?,
        master: args.master.clone(),
        nodes: args.nodes.clone(),
        pools: args.pools.clone(),
        skipped: args.skipped.clone(),
        holds_back: args.hold_back,
        reboots: args.reboot,
        drain: args.drain,
        batch: args.batch.into(),
        patience: Duration::from_secs(args.patience.into()),
    };
    let loaded = load(args, console)?;
    if loaded.params.cluster.format == Target::Magnum {
        let error = Diagnostic::error("a driver's parameters do not say what the labels of one of its clusters chose");
        let help = "add a file with `format: heat`, `certificates: magnum`, and the cluster's own `cloud_provider`, \
                    `cinder_csi`, `etcd_volume_size` and `image_repository`";
        bail!(console.diagnostics.refuse(error.at(loaded.params.place("format")).help(help)));
    }
    let mut configs = Configs::new(loaded.job(), &loaded.layers, &loaded.reader, &mut console.diagnostics)?;
    console.diagnostics.stop_on_denied()?;
    console.catch_up();

    options.ssh.learn_secrets(|mask| *mask = Mask::new(&loaded.params, &loaded.bundle));
    configs.find_stack(&options)?;
    let mut fleet = Fleet::find(&mut configs, &options, &now)?;
    if !args.dry_run && fleet.chosen().any(|node| node.plans(|plan| plan.changes_keys)) {
        fleet.examine(&mut configs, &options, &|_| true, &now)?;
    }
    if let Some(reason) = &fleet.unlisted {
        now(&format!("the API gives no list of nodes: {reason}"));
    }
    fleet.note_pods_with_old_trust();
    show(&apply::describe(&fleet, &options), args, console)?;

    let end = if args.dry_run {
        find_drift(&fleet, &configs, &options, console)?
    } else {
        match stop_before_change(args, &mut fleet, &mut configs, &options, console)? {
            Some(end) => end,
            None => roll_out(args, &fleet, &mut configs, &options, console)?,
        }
    };
    if args.report == Report::Json {
        console.json(&apply::report::json(&fleet, &options, end.result, &end.errors, &end.outcomes))?;
    }
    console.diagnostics.extend(end.errors.iter().map(|error| Diagnostic::error(options.ssh.for_people(error))));
    console.diagnostics.stop_on_error()?;
    Ok(end.verdict)
}

/// Text for people, which makes way for a report in JSON.
fn show(text: &str, args: &Args, console: &Console) -> Result<()> {
    match args.report {
        Report::Text => console.data(text.as_bytes()).map(drop),
        Report::Json => {
            text.lines().for_each(now);
            Ok(())
        }
    }
}

/// `None` if the plan is approved, and every node has shown that it can carry its part out.
fn stop_before_change(
    args: &Args,
    fleet: &mut Fleet,
    configs: &mut Configs,
    options: &Options,
    console: &mut Console,
) -> Result<Option<End<'static>>> {
    let mut errors = apply::objections(fleet, configs, options);
    if errors.is_empty() {
        let count = fleet.chosen().filter(|node| node.has_work(options)).count();
        if count == 0 {
            console.say("nothing to do")?;
            return Ok(Some(End::new("nothing-to-do", Verdict::Fine)));
        }
        if !args.yes && !agrees(&format!("Update {}? [y/N]", counted(count, "node")))? {
            console.say("nothing was changed")?;
            return Ok(Some(End::new("declined", Verdict::Attention)));
        }
        errors = apply::preflight::check(fleet, configs, options, &now)?;
    }
    if errors.is_empty() {
        return Ok(None);
    }
    console.say("nothing was changed")?;
    Ok(Some(End::refused(errors)))
}

fn load(args: &Args, console: &mut Console) -> Result<Loaded> {
    let loaded = match args.dry_run {
        true if args.without_secrets => args.inputs.load_concealed(console)?,
        true => args.inputs.load_with_secrets_at_hand(&args.bundle, console)?,
        false => args.inputs.load_with_secrets(&args.bundle, console)?,
    };
    if loaded.params.secrets == Secrets::Concealed {
        console.say("no secret was read, so only the modes and owners of secret files are compared")?;
    }
    Ok(loaded)
}

/// A node that was not seen is neither drift nor its absence.
fn find_drift(fleet: &Fleet, configs: &Configs, options: &Options, console: &mut Console) -> Result<End<'static>> {
    let unseen: Vec<&Node> = fleet.chosen().filter(|node| matches!(node.finding, Finding::Unreachable(_))).collect();
    let unseen = (!unseen.is_empty())
        .then(|| format!("cannot reach {}; fix that, or leave a node out with --skip NAME", apply::names(&unseen)));
    if let Some(error) = unseen.or_else(|| apply::missing_machines(fleet, configs, options)) {
        return Ok(End::refused(vec![error]));
    }
    let drifted = fleet.chosen().filter(|node| node.has_drifted(options)).count();
    let seen = counted(fleet.chosen().count(), "node");
    if drifted == 0 {
        console.say(format!("no drift on {seen}"))?;
        return Ok(End::new("no-drift", Verdict::Fine));
    }
    console.say(format!("drift on {drifted} of {seen}; nothing was changed"))?;
    Ok(End::new("drift", Verdict::Attention))
}

fn agrees(question: &str) -> Result<bool> {
    now(question);
    let Some(answer) = std::io::stdin().lock().lines().next() else {
        bail!("nobody answered, so nothing was changed; pass --yes to go on without a question");
    };
    Ok(["y", "yes"].contains(&answer?.trim().to_lowercase().as_str()))
}

fn roll_out<'a>(
    args: &Args,
    fleet: &'a Fleet<'a>,
    configs: &mut Configs,
    options: &'a Options,
    console: &mut Console,
) -> Result<End<'a>> {
    let outcomes = Rollout { fleet, options, tell: &|node, line| now(&format!("{node}: {line}")) }.run(configs);
    let mut groups = IndexMap::<&Standing, Vec<&Node>>::new();
    outcomes.iter().for_each(|(node, outcome)| groups.entry(&outcome.standing).or_default().push(node));
    let lines = groups.iter().map(|(standing, nodes)| format!("{}: {standing}\n", apply::names(nodes)));
    let notes =
        outcomes.iter().flat_map(|(node, it)| it.notes.iter().map(|note| format!("{}: note: {note}\n", node.name)));
    show(&format!("\n{}", lines.chain(notes).collect::<String>()), args, console)?;
    if groups.keys().any(|standing| standing.is_failure()) {
        console.say("stopped; fix the fault and run this again, which goes on from here")?;
        return Ok(End { outcomes, ..End::new("stopped", Verdict::Attention) });
    }
    if outcomes.iter().any(|(node, outcome)| outcome.standing == Standing::NeedsReboot && !node.forgets_at_boot()) {
        console.say("to reboot them in a safe order, run this again with --reboot")?;
    }
    Ok(End { outcomes, ..End::new("updated", Verdict::Fine) })
}
