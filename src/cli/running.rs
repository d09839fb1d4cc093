//! What the commands that reach a running cluster have in common.

use std::io::BufRead;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::bundle::BundlePath;
use super::console::{Console, now};
use super::inputs::{Inputs, Loaded};
use super::{Verdict, rehearsed};
use crate::apply::heat::{Live, Openstack, Rendered};
use crate::apply::{Configs, Mask, Options, Purpose, Ssh};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::params::Target;

#[derive(clap::Args)]
pub struct Reach {
    #[command(flatten)]
    inputs: Inputs,
    /// Leave this node out, as if the cluster did not have it. It can be repeated
    #[arg(long = "skip", value_name = "NAME")]
    skipped: Vec<String>,
    /// What to run in place of ssh. It gets USER@ADDRESS and the remote command, and the script on standard input
    #[arg(long, value_name = "COMMAND", default_value = "ssh")]
    ssh: String,
    /// The account on the nodes. It needs sudo without a password
    #[arg(long, value_name = "NAME", default_value = "core")]
    user: String,
    /// The address of a master to ask for the cluster's nodes, if the parameters have none that answers
    #[arg(long, value_name = "ADDRESS")]
    master: Option<String>,
    /// The cluster's Heat stack. It names the servers, and `apply` creates or updates it
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// What to run in place of openstack
    #[arg(long, value_name = "COMMAND", default_value = "openstack", requires = "stack")]
    openstack: String,
    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    pub report: Report,
    #[command(flatten)]
    bundle: BundlePath,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Report {
    #[default]
    Text,
    /// One document on standard output, at the end
    Json,
}

#[derive(clap::Args)]
pub struct Consent {
    /// Change nothing: show the plan, and exit with 1 if there is anything to do
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask before changing the nodes
    #[arg(long, short)]
    yes: bool,
    /// How long a drain may take, and how long a restarted program may take to be healthy
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..=86400))]
    patience: u32,
}

impl Reach {
    pub fn options(&self, purpose: Purpose, consent: Option<&Consent>) -> Result<Options> {
        Ok(Options {
            master: self.master.clone(),
            openstack: self.stack.as_ref().map(|stack| Openstack::new(&self.openstack, stack)).transpose()?,
            skipped: self.skipped.clone(),
            patience: Duration::from_secs(consent.map_or(0, |consent| consent.patience.into())),
            ..Options::new(purpose, Ssh::new(&self.ssh, &self.user)?)
        })
    }

    /// With the bundle if it is there, since its secrets can then be masked in what the nodes say.
    pub fn load(&self, console: &mut Console) -> Result<Loaded> {
        self.load_by(console, |console| self.inputs.load_with_secrets_at_hand(&self.bundle, console))
    }

    pub fn load_with_secrets(&self, console: &mut Console) -> Result<Loaded> {
        self.load_by(console, |console| self.inputs.load_with_secrets(&self.bundle, console))
    }

    pub fn load_concealed(&self, console: &mut Console) -> Result<Loaded> {
        self.load_by(console, |console| self.inputs.load_concealed(console))
    }

    /// If `--ssh` leads to a rehearsal, the parameters and keys are that one's, and `usual` is not called.
    fn load_by(&self, console: &mut Console, usual: impl FnOnce(&mut Console) -> Result<Loaded>) -> Result<Loaded> {
        let Some(folder) = rehearsed::folder_of(&self.ssh) else { return usual(console) };
        let path = folder.path.display();
        ensure!(self.stack.is_none(), "--ssh leads to the rehearsal in {path}, which has no stack; leave --stack out");
        let record = folder.record()?.with_context(|| format!("the rehearsal in {path} has no machines yet"))?;
        let (loaded, changes) = rehearsed::load(self.inputs.load_concealed(console)?, &folder, &record, console)?;
        console.say(format!("this is the rehearsal in {path}, with keys of its own\n{changes}").trim_end())?;
        Ok(loaded)
    }

    /// Text for people, which makes way for a report in JSON.
    pub fn show(&self, text: &str, console: &Console) -> Result<()> {
        match self.report {
            Report::Text => console.data(text.as_bytes()).map(drop),
            Report::Json => {
                text.lines().for_each(now);
                Ok(())
            }
        }
    }

    /// Ends a command. With any `errors`, nothing was changed.
    pub fn end(
        &self,
        report: impl FnOnce() -> serde_json::Value,
        errors: &[String],
        options: &Options,
        console: &mut Console,
    ) -> Result<()> {
        if self.report == Report::Json {
            let mut report = report();
            crate::apply::report::cover(&mut report, options);
            console.json(&report)?;
        }
        console.diagnostics.extend(errors.iter().map(|error| Diagnostic::error(options.ssh.for_people(error))));
        Ok(console.diagnostics.stop_on_error()?)
    }
}

impl Consent {
    /// `None` to go on. Else the result's name in a report, and the verdict.
    pub fn withheld(&self, question: &str, console: &mut Console) -> Result<Option<(&'static str, Verdict)>> {
        let result = match self.dry_run {
            true => "planned",
            false if self.yes || agrees(&format!("{question} [y/N]"))? => return Ok(None),
            false => "declined",
        };
        console.say("nothing was changed")?;
        Ok(Some((result, Verdict::Attention)))
    }
}

fn agrees(question: &str) -> Result<bool> {
    now(question);
    let Some(answer) = std::io::stdin().lock().lines().next() else {
        bail!("nobody answered, so nothing was changed; pass --yes to go on without a question");
    };
    Ok(["y", "yes"].contains(&answer?.trim().to_lowercase().as_str()))
}

/// The config of each node that the parameters know, or that their stack has.
pub fn configs<'a>(loaded: &'a Loaded, options: &Options, console: &mut Console) -> Result<Configs<'a>> {
    let mut configs = rendered_configs(loaded, options, console)?;
    let live =
        options.openstack.as_ref().map(|client| Live::read(client)?.with_context(|| no_stack(client))).transpose()?;
    configs.find_stack(live.as_ref(), options)?;
    Ok(configs)
}

/// The same, before a stack's master has been asked.
pub fn rendered_configs<'a>(loaded: &'a Loaded, options: &Options, console: &mut Console) -> Result<Configs<'a>> {
    if loaded.params.cluster.format == Target::Magnum {
        let error = Diagnostic::error("a driver's clusters are changed through Magnum, which has their keys");
        let help = "render and install the driver again, and run `openstack coe cluster upgrade`";
        bail!(console.diagnostics.refuse(error.at(loaded.params.place("format")).help(help)));
    }
    ensure!(
        options.openstack.is_none() || loaded.params.cluster.format == Target::Heat,
        "--stack is for parameters with `format: heat`, and these have `format: {}`",
        loaded.params.cluster.format
    );
    let configs = Configs::new(loaded.job(), &loaded.layers, &loaded.reader, &mut console.diagnostics)?;
    console.diagnostics.stop_on_denied()?;
    console.catch_up();
    options.ssh.learn_secrets(|mask| *mask = Mask::new(&loaded.params, &loaded.bundle));
    Ok(configs)
}

pub fn no_stack(client: &Openstack) -> String {
    format!("there is no stack `{}`; `openstack stack list` shows those of your project", client.stack)
}

/// The stack as a change needs to know it. `None` if it does not exist.
pub fn idle_stack(client: &Openstack) -> Result<Option<Live>> {
    let Some(mut live) = Live::read(client)? else { return Ok(None) };
    live.require_idle()?;
    live.read_retired(client)?;
    Ok(Some(live))
}

pub fn rendered_stack(loaded: &Loaded, console: &mut Console) -> Result<Rendered> {
    let guarded = loaded.stack(console)?;
    console.diagnostics.stop_on_denied()?;
    console.catch_up();
    let reader = &mut loaded.reader.borrow_mut();
    Rendered::new(
        guarded,
        crate::heat::build_for_apply(loaded.job(), &loaded.layers, reader, &mut Diagnostics::default())?,
    )
}

/// A heading and its lines of a plan.
pub fn section(heading: &str, lines: impl IntoIterator<Item = String>, options: &Options) -> String {
    lines.into_iter().fold(format!("{heading}:\n"), |text, line| format!("{text}  {}\n", options.ssh.for_people(&line)))
}
