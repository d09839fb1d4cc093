use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Verdict;
use super::console::{Console, now};
use super::running::{self, Consent, Reach};
use crate::apply::{Configs, Fleet, Purpose, Restore, Source, restore};
use crate::output::{Existing, write_file};
use crate::params::Params;
use crate::text::{counted, joined};

/// Save a snapshot of etcd on this machine
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  kubekiln backup cluster.yaml --out etcd.db

It changes no node, so it asks nothing. Exit status: 0 saved, 1 a dry run, 2 nothing was saved.")]
pub struct BackupArgs {
    #[command(flatten)]
    reach: Reach,
    /// The new file, which only you can read
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    consent: Consent,
}

/// Take the whole cluster back to a snapshot of etcd
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  kubekiln restore cluster.yaml --snapshot etcd.db

Exit status: 0 restored, 1 stopped or a dry run, 2 nothing was changed because of an error.")]
pub struct RestoreArgs {
    #[command(flatten)]
    reach: Reach,
    /// A snapshot from `backup`, from a master's timer, or from before a change
    #[arg(long, value_name = "FILE")]
    snapshot: PathBuf,
    #[command(flatten)]
    consent: Consent,
}

pub fn backup(BackupArgs { reach, out, consent }: &BackupArgs, console: &mut Console) -> Result<Verdict> {
    ensure!(out.symlink_metadata().is_err(), "{} exists already, and is left as it is; name a new file", out.display());
    let cannot_write = || format!("cannot write {}", out.display());
    let options = reach.options(Purpose::Apply, Some(consent))?;
    let loaded = reach.load(console)?;
    let configs = running::configs(&loaded, &options, console)?;
    let source = Source::find(&Fleet::named(&configs, &options), &configs, &options)?;
    let mut report = json!({"result": "planned", "node": source.name, "path": out, "bytes": null});
    if consent.dry_run {
        reach.show(&format!("save the etcd of {} as {}\n", source.name, out.display()), console)?;
        reach.end(|| report, &[], &options, console)?;
        return Ok(Verdict::Attention);
    }
    let folder = out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // It has no name until it is whole, so a run that is killed leaves nothing of the cluster behind.
    let mut fetched = tempfile::tempfile_in(folder).with_context(cannot_write)?;
    source.fetch(&fetched, &options)?;
    let bytes = crate::output::copy_to_new_file(&mut fetched, out, folder).with_context(cannot_write)?;
    source.note(&options)?;
    reach.show(
        &format!("saved the etcd of {} as {} ({} MiB)\n", source.name, out.display(), bytes.div_ceil(1 << 20)),
        console,
    )?;
    (report["result"], report["bytes"]) = (json!("saved"), json!(bytes));
    reach.end(|| report, &[], &options, console)?;
    if !has_own_key(&loaded.params) {
        return console.say("keep the secrets bundle with it: a restore needs the keys of this time");
    }
    let path = PathBuf::from(format!("{}.key", out.display()));
    let saved =
        source.encryption_key(&options).and_then(|key| write_file(&path, key.as_bytes(), 0o600, Existing::Refuse));
    match saved {
        Ok(()) => console.say(format!(
            "only the master had the key to its Secrets, so that is now in {0}: keep it apart, and set `encryption_key: {{file: {0}}}`",
            path.display()
        )),
        Err(error) => console.say(format!("keep the master's encryption key too, which was not saved: {error:#}")),
    }
}

fn has_own_key(params: &Params) -> bool {
    let cluster = &params.cluster;
    params.uses_magnum() && !params.is_classic() && !cluster.format.is_stack() && cluster.encryption_key.is_none()
}

pub fn restore(args: &RestoreArgs, console: &mut Console) -> Result<Verdict> {
    let RestoreArgs { reach, snapshot, consent } = args;
    let options = reach.options(Purpose::Masters, Some(consent))?;
    let loaded = reach.load(console)?;
    let mut report =
        json!({"result": "refused", "errors": [], "masters": [], "revision": null, "notes": [], "cause": null});
    let outcome = restore::open(snapshot).and_then(|file| {
        let mut configs = running::configs(&loaded, &options, console)?;
        let fleet = Fleet::find(&mut configs, &options, &now)?;
        let restore = Restore::plan((snapshot, &file), &fleet, &mut configs, &options)?;
        run_restore(&restore, args, &mut configs, &mut report, console)
    });
    let errors = match &outcome {
        Err(error) if !error.is::<crate::diagnostic::Refused>() => vec![format!("{error:#}")],
        _ => Vec::new(),
    };
    if outcome.is_err() {
        console.say("nothing was changed")?;
    }
    report["errors"] = json!(errors);
    reach.end(|| report, &errors, &options, console)?;
    outcome
}

/// After an error, no master's etcd has been touched.
fn run_restore(
    restore: &Restore,
    args: &RestoreArgs,
    configs: &mut Configs,
    report: &mut serde_json::Value,
    console: &mut Console,
) -> Result<Verdict> {
    let names: Vec<&String> = restore.masters.iter().map(|master| &master.name).collect();
    let (revision, objects) = (restore.contents.revision, counted(restore.contents.objects, "object"));
    (report["masters"], report["revision"], report["notes"]) = (json!(names), json!(revision), json!(restore.notes));
    let steps = format!(
        "{}:\n  stop etcd, the API server and the controllers\n  replace etcd's data with {}: {objects}, at revision {revision}\n",
        joined(&names, ", "),
        args.snapshot.display()
    );
    args.reach.show(&restore.notes.iter().fold(steps, |text, note| format!("{text}  note: {note}\n")), console)?;
    if let Some((result, verdict)) =
        args.consent.withheld(&format!("Restore {}?", counted(names.len(), "master")), console)?
    {
        report["result"] = json!(result);
        return Ok(verdict);
    }
    now("sending the snapshot");
    let outcome = restore.send(configs).map(|()| restore.carry_out(&|name, line| now(&format!("{name}: {line}"))));
    restore.clean_up();
    if let Err(error) = outcome? {
        (report["result"], report["cause"]) = (json!("stopped"), json!(format!("{error:#}")));
        console.say(format!("{error:#}\nstopped; fix the fault and run this again"))?;
        return Ok(Verdict::Attention);
    }
    report["result"] = json!("restored");
    args.reach.show("\nrestored\n", console)?;
    console.say("the Nodes and add-ons are as they were then; `kubekiln apply` brings them to the parameters")
}
