use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::Verdict;
use super::console::{Console, now};
use super::inputs::Loaded;
use super::running::{self, Consent, Reach};
use crate::apply::heat::{Change, Live};
use crate::apply::report::End;
use crate::apply::{
    self, Configs, Drain, Finding, Fleet, Node, Options, Purpose, Rollout, Standing, recovery, verifying,
};
use crate::params::Secrets;
use crate::text::{counted, joined};

/// Bring the running cluster to the parameters, over ssh and in a safe order
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln apply cluster.yaml
  kubekiln apply cluster.yaml --pool gpu --batch 4 --reboot --yes
  kubekiln apply cluster.yaml --stack prod
  kubekiln apply cluster.yaml --dry-run --ssh 'ssh -J bastion.example'

Exit status: 0 done or no drift, 1 drift, stopped at a node or a node is unwell, 2 nothing was changed because of an error.")]
pub struct Args {
    #[command(flatten)]
    rollout: RolloutArgs,
    /// In a dry run, read no secret and leave the secret files uncompared. This is the default without a bundle
    #[arg(long, requires = "dry_run", conflicts_with = "secrets")]
    without_secrets: bool,
    /// Leave out the changes that take reprovisioning, and make the others
    #[arg(long)]
    hold_back: bool,
    /// Reboot each node whose change needs it
    #[arg(long)]
    reboot: bool,
}

/// Reboot nodes in a safe order, and change nothing else
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln reboot cluster.yaml
  kubekiln reboot cluster.yaml --pool gpu --batch 4 --yes

Exit status: 0 done, 1 stopped at a node or a dry run, 2 nothing was changed because of an error.")]
pub struct RebootArgs {
    #[command(flatten)]
    rollout: RolloutArgs,
}

#[derive(clap::Args)]
struct RolloutArgs {
    #[command(flatten)]
    reach: Reach,
    /// Only this node, or the machines of this address-free config. It can be repeated
    #[arg(long = "node", value_name = "NAME")]
    nodes: Vec<String>,
    /// Only the nodes of this pool. It can be repeated
    #[arg(long = "pool", value_name = "NAME")]
    pools: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    /// When to drain a node
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    drain: Drain,
    /// How many minions to do at a time
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    batch: u16,
}

impl RolloutArgs {
    fn options(&self, purpose: Purpose) -> Result<Options> {
        let (nodes, pools) = (self.nodes.clone(), self.pools.clone());
        Ok(Options {
            nodes,
            pools,
            drain: self.drain,
            batch: self.batch.into(),
            ..self.reach.options(purpose, Some(&self.consent))?
        })
    }
}

pub fn apply(args: &Args, console: &mut Console) -> Result<Verdict> {
    let RolloutArgs { reach, consent, .. } = &args.rollout;
    let options = Options { holds_back: args.hold_back, reboots: args.reboot, ..args.rollout.options(Purpose::Apply)? };
    let loaded = match consent.dry_run {
        true if args.without_secrets => reach.load_concealed(console)?,
        true => reach.load(console)?,
        false => reach.load_with_secrets(console)?,
    };
    if loaded.params.secrets == Secrets::Concealed {
        console.say("no secret was read, so only the modes and owners of secret files are compared")?;
    }
    run(&args.rollout, &loaded, &options, console)
}

pub fn reboot(RebootArgs { rollout }: &RebootArgs, console: &mut Console) -> Result<Verdict> {
    let options = Options { reboots: true, ..rollout.options(Purpose::Reboot)? };
    run(rollout, &rollout.reach.load(console)?, &options, console)
}

fn run(args: &RolloutArgs, loaded: &Loaded, options: &Options, console: &mut Console) -> Result<Verdict> {
    let is_whole = options.purpose == Purpose::Apply && options.nodes.is_empty() && options.pools.is_empty();
    let Some(client) = options.openstack.as_ref().filter(|_| is_whole) else {
        if options.openstack.is_some() && options.purpose == Purpose::Apply {
            console.say("with --node or --pool, the stack itself is not updated")?;
        }
        return run_with(args, loaded, running::configs(loaded, options, console)?, None, options, console);
    };
    let mut configs = running::rendered_configs(loaded, options, console)?;
    let rendered = running::rendered_stack(loaded, console)?;
    let live = running::idle_stack(client)?.unwrap_or_default();
    let change = Change::new(client, &rendered, &live);
    if live.has_running_master() && !change.is_refused() {
        configs.find_stack(Some(&live), options)?;
    }
    run_with(args, loaded, configs, Some(&change), options, console)
}

/// The nodes with their plans. A stack with no master that runs has none.
fn survey<'a>(
    args: &RolloutArgs,
    configs: &mut Configs,
    change: Option<&Change>,
    options: &'a Options,
) -> Result<Fleet<'a>> {
    if change.is_some() && configs.stack.is_none() {
        return Ok(Fleet::named(configs, options));
    }
    let mut fleet = Fleet::find(configs, options, &now)?;
    let joiners = recovery::joiners(&fleet);
    if !args.consent.dry_run && !joiners.is_empty() {
        // With them, etcd has a majority to spare while the other masters change.
        recovery::await_health(joiners, configs, options, &now)?;
        fleet = Fleet::find(configs, options, &now)?;
    }
    if let Some(change) = change {
        let is_heats = |node: &Node| change.deletes(&node.name) || change.comers().contains(&node.name);
        let heats: Vec<Node> = fleet.nodes.extract_if(.., |node| is_heats(node)).collect();
        fleet.skipped.extend(heats);
    }
    if !args.consent.dry_run && fleet.chosen().any(|node| node.plans(|plan| plan.changes_keys)) {
        fleet.examine(configs, options, &|_| true, &now)?;
    }
    if let Some(reason) = &fleet.unlisted {
        now(&format!("the API gives no list of nodes: {reason}"));
    }
    if options.purpose == Purpose::Apply {
        verifying::defer(&mut fleet, configs, options)?;
        apply::addons::plan(&mut fleet, configs);
    }
    fleet.note_pods_with_old_trust();
    Ok(fleet)
}

fn run_with(
    args: &RolloutArgs,
    loaded: &Loaded,
    mut configs: Configs,
    change: Option<&Change>,
    options: &Options,
    console: &mut Console,
) -> Result<Verdict> {
    let mut fleet = survey(args, &mut configs, change, options)?;
    args.reach.show(&apply::describe(&fleet, options), console)?;
    if let Some(change) = change {
        let heading = format!("the stack {}", change.name());
        let text = if change.has_work() {
            running::section(&heading, change.steps(options), options)
        } else {
            format!("{heading}: up to date\n")
        };
        args.reach.show(&text, console)?;
    }

    let work = change.filter(|change| change.has_work());
    let end = if args.consent.dry_run && options.purpose == Purpose::Apply {
        find_drift(&fleet, &configs, work, options, console)?
    } else if let Some(end) = stop_before_change(args, &mut fleet, &mut configs, work, options, console)? {
        end
    } else {
        let end = if fleet.has_work(options) {
            let end = roll_out(args, &fleet, &mut configs, options, console)?;
            verify_kubelets(end, args, &fleet, &mut configs, options, console)?
        } else {
            End::new("updated")
        };
        match work.filter(|_| end.result != "stopped") {
            Some(change) => change_stack(end, args, loaded, (change, &fleet), options, console)?,
            None => end,
        }
    };
    args.reach.end(|| apply::report::json(&fleet, change, options, &end), &end.errors, options, console)?;
    Ok(if ["updated", "nothing-to-do", "no-drift"].contains(&end.result) { Verdict::Fine } else { Verdict::Attention })
}

/// `end` is that of the nodes' half.
fn change_stack<'a>(
    end: End<'a>,
    args: &RolloutArgs,
    loaded: &Loaded,
    (change, fleet): (&Change, &Fleet),
    options: &Options,
    console: &mut Console,
) -> Result<End<'a>> {
    let name = change.name();
    let tell = |line: &str| now(&format!("the stack {name}: {}", options.ssh.for_people(line)));
    let outcome = change.carry_out(fleet, options, &tell).and_then(|live| {
        if change.adds_masters() {
            announce_masters(args, loaded, (change, &live), options, console)?;
        }
        Ok(live)
    });
    match outcome {
        Ok(live) => {
            args.reach
                .show(&format!("the stack {name}: {}; the API is at {}\n", live.status, live.api_address), console)?;
            Ok(End { stack: Some(Ok(())), ..end })
        }
        Err(error) => {
            tell(&format!("{error:#}"));
            console.say("stopped; fix the fault and run this again, which goes on from here")?;
            Ok(End { result: "stopped", stack: Some(Err(format!("{error:#}"))), ..end })
        }
    }
}

/// The new masters' addresses are known only once Heat has made them. Their own files have them already.
fn announce_masters(
    args: &RolloutArgs,
    loaded: &Loaded,
    (change, live): (&Change, &Live),
    options: &Options,
    console: &mut Console,
) -> Result<()> {
    // ssh does not know the new servers' host keys yet.
    let skipped = options.skipped.iter().chain(change.comers()).filter(|name| !change.deletes(name)).cloned().collect();
    let options = &Options { skipped, ..options.clone() };
    let mut configs = running::rendered_configs(loaded, options, console)?;
    configs.find_stack(Some(live), options)?;
    ensure!(follow_up(args, &mut configs, options, console)?, "not every node has the new list of masters");
    Ok(())
}

/// The masters' last step, if their plan has left it until every kubelet has its certificate.
fn verify_kubelets<'a>(
    end: End<'a>,
    args: &RolloutArgs,
    fleet: &Fleet,
    configs: &mut Configs,
    options: &Options,
    console: &mut Console,
) -> Result<End<'a>> {
    if !std::mem::take(&mut configs.defers_verifying) || end.result == "stopped" {
        return Ok(end);
    }
    let masters = fleet.masters().filter(|node| node.variant.defers_verifying).map(|node| node.name.clone());
    let of_masters = Options { nodes: masters.collect(), pools: Vec::new(), ..options.clone() };
    let is_done = verifying::await_certificates(fleet, options).and_then(|left| {
        if left.is_empty() {
            return follow_up(args, configs, &of_masters, console);
        }
        console.say(format!("left for a later run: {}", options.ssh.for_people(&verifying::step(&left))))?;
        Ok(true)
    });
    match is_done {
        Ok(true) => return Ok(end),
        Ok(false) => {}
        Err(error) => drop(
            console.say(format!("{error:#}\nstopped; fix the fault and run this again, which goes on from here"))?,
        ),
    }
    Ok(End { result: "stopped", ..end })
}

/// A second round of a run that has been agreed to. False if it stopped at a node.
fn follow_up(args: &RolloutArgs, configs: &mut Configs, options: &Options, console: &mut Console) -> Result<bool> {
    let mut fleet = survey(args, configs, None, options)?;
    args.reach.show(&apply::describe(&fleet, options), console)?;
    let mut errors = apply::objections(&fleet, configs, options);
    if errors.is_empty() {
        errors = apply::preflight::check(&mut fleet, configs, options, &now)?;
    }
    ensure!(errors.is_empty(), "{}", errors.join("; "));
    Ok(roll_out(args, &fleet, configs, options, console)?.result == "updated")
}

/// `None` if the plan is approved, and every node has shown that it can carry its part out.
fn stop_before_change(
    args: &RolloutArgs,
    fleet: &mut Fleet,
    configs: &mut Configs,
    change: Option<&Change>,
    options: &Options,
    console: &mut Console,
) -> Result<Option<End<'static>>> {
    let mut errors = apply::objections(fleet, configs, options);
    errors.extend(change.iter().flat_map(|change| change.objections(fleet, configs)));
    if errors.is_empty() {
        let count = fleet.chosen().filter(|node| node.has_work(options)).count();
        if !fleet.has_work(options) && change.is_none() {
            let end = look_again(End::new("nothing-to-do"), args, fleet, configs, options, console)?;
            if end.unwell.is_empty() {
                console.say("nothing to do")?;
            }
            return Ok(Some(end));
        }
        let verb = if options.purpose == Purpose::Reboot { "Reboot" } else { "Update" };
        let subject = match change {
            Some(change) if count == 0 => {
                format!("{} the stack {}", if change.exists() { verb } else { "Create" }, change.name())
            }
            Some(change) => format!("{verb} {} and the stack {}", counted(count, "node"), change.name()),
            None => format!("{verb} {}", counted(count, "node")),
        };
        let deleted = [(fleet.pruning.deleted.len(), "object"), (change.map_or(0, Change::deleted_count), "server")];
        let deleted = deleted.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun));
        let question = match joined(deleted, " and ") {
            deleted if deleted.is_empty() => format!("{subject}?"),
            deleted => format!("{subject}, and delete {deleted}?"),
        };
        if let Some((result, _)) = args.consent.withheld(&question, console)? {
            return Ok(Some(End::new(result)));
        }
        errors = apply::preflight::check(fleet, configs, options, &now)?;
    }
    if errors.is_empty() {
        return Ok(None);
    }
    console.say("nothing was changed")?;
    Ok(Some(End::refused(errors)))
}

/// A node that was not seen is neither drift nor its absence.
fn find_drift(
    fleet: &Fleet,
    configs: &Configs,
    change: Option<&Change>,
    options: &Options,
    console: &mut Console,
) -> Result<End<'static>> {
    let unseen: Vec<&Node> = fleet.chosen().filter(|node| matches!(node.finding, Finding::Unreachable(_))).collect();
    let unseen = (!unseen.is_empty())
        .then(|| format!("cannot reach {}; fix that, or leave a node out with --skip NAME", apply::names(&unseen)));
    if let Some(error) = unseen.or_else(|| apply::missing_machines(fleet, configs, options)) {
        return Ok(End::refused(vec![error]));
    }
    let drifted = fleet.chosen().filter(|node| node.has_drifted(options)).count();
    let seen = counted(fleet.chosen().count(), "node");
    let in_cluster = !apply::cluster_steps(fleet, options).is_empty();
    if drifted == 0 && !in_cluster && change.is_none() {
        console.say(format!("no drift on {seen}"))?;
        return Ok(End::new("no-drift"));
    }
    let besides = [(in_cluster, ", and in the cluster"), (change.is_some(), ", and in the stack")];
    let besides: String = besides.into_iter().filter_map(|(is_so, words)| is_so.then_some(words)).collect();
    console.say(format!("drift on {drifted} of {seen}{besides}; nothing was changed"))?;
    Ok(End { unwell: recovery::unwell(fleet), ..End::new("drift") })
}

fn roll_out<'a>(
    args: &RolloutArgs,
    fleet: &'a Fleet<'a>,
    configs: &mut Configs,
    options: &'a Options,
    console: &mut Console,
) -> Result<End<'a>> {
    let (outcomes, pruned) =
        Rollout { fleet, options, tell: &|node, line| now(&format!("{node}: {line}")) }.run(configs);
    let mut groups = IndexMap::<&Standing, Vec<&Node>>::new();
    outcomes.iter().for_each(|(node, outcome)| groups.entry(&outcome.standing).or_default().push(node));
    let lines = groups.iter().map(|(standing, nodes)| match standing {
        Standing::Rebooted if options.purpose == Purpose::Reboot => format!("{}: rebooted\n", apply::names(nodes)),
        _ => format!("{}: {standing}\n", apply::names(nodes)),
    });
    let notes =
        outcomes.iter().flat_map(|(node, it)| it.notes.iter().map(|note| format!("{}: note: {note}\n", node.name)));
    let of_cluster: Vec<String> = match &pruned {
        Some(Ok(ending)) => {
            let deleted = Some(fleet.pruning.deleted.len()).filter(|count| *count > 0);
            deleted
                .map(|count| format!("deleted {}", counted(count, "object")))
                .into_iter()
                .chain(ending.clone())
                .chain(fleet.pruning.unknown.iter().map(|reason| format!("note: no object was compared: {reason}")))
                .collect()
        }
        Some(Err(cause)) => vec![format!("failed: {cause}")],
        None => Vec::from_iter((!fleet.pruning.deleted.is_empty()).then(|| "no object was deleted".to_owned())),
    };
    let of_cluster = of_cluster.iter().map(|line| format!("cluster: {}\n", options.ssh.for_people(line)));
    args.reach.show(&format!("\n{}", lines.chain(notes).chain(of_cluster).collect::<String>()), console)?;
    if groups.keys().any(|standing| standing.is_failure()) || matches!(pruned, Some(Err(_))) {
        console.say("stopped; fix the fault and run this again, which goes on from here")?;
        return Ok(End { outcomes, pruned, ..End::new("stopped") });
    }
    if outcomes.iter().any(|(node, outcome)| outcome.standing == Standing::NeedsReboot && !node.runs_from_memory()) {
        console.say("to reboot them in a safe order, run this again with --reboot")?;
    }
    let end = End { outcomes, pruned, ..End::new("updated") };
    // Without the API, each node's own proofs are all that there is to go by.
    if fleet.unlisted.is_some() { Ok(end) } else { look_again(end, args, fleet, configs, options, console) }
}

/// A run is not done while a node that was unwell before it still is.
fn look_again<'a>(
    end: End<'a>,
    args: &RolloutArgs,
    fleet: &Fleet,
    configs: &mut Configs,
    options: &Options,
    console: &mut Console,
) -> Result<End<'a>> {
    let names = recovery::unwell(fleet).into_iter().map(|(name, _)| name).collect();
    let unwell = recovery::await_health(names, configs, options, &now)?;
    if unwell.is_empty() {
        return Ok(end);
    }
    args.reach.show(
        &String::from_iter(unwell.iter().map(|(name, cause)| format!("{name}: still unwell: {cause}\n"))),
        console,
    )?;
    console.say("`kubekiln status` has the logs, and what to do")?;
    Ok(End { result: "unwell", unwell, ..end })
}
