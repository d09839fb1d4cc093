//! `secrets rotate`, and what it and `secrets status` say of each step.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Verdict;
use super::console::Console;
use super::editing::{self, Editing};
use crate::diagnostic::Diagnostic;
use crate::secrets::adoption::own_key;
use crate::secrets::{Authority, Bundle, Key, Move, Step};
use crate::text::joined;

/// Move the rotation of a key one step on: trust both, switch, drop the old. Apply each step before the next
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kubekiln secrets rotate secrets.yaml encryption-key\n  \
    kubekiln secrets rotate secrets.yaml ca --cert ca.crt --key ca.key\n  kubekiln secrets rotate secrets.yaml ca --back")]
pub struct Args {
    /// The bundle; - reads standard input and writes standard output
    file: PathBuf,
    /// The key. Several move together, each from its own step
    #[arg(required = true)]
    what: Vec<Key>,
    /// Go one step back. No key is lost
    #[arg(long, conflicts_with_all = ["resume", "key", "cert"])]
    back: bool,
    /// Begin with the key of the rotation that --back last called off, in place of a new one
    #[arg(long, conflicts_with_all = ["key", "cert"])]
    resume: bool,
    /// Begin with this CA certificate of your own, in place of a new one
    #[arg(long, value_name = "PEM", requires = "key")]
    cert: Option<PathBuf>,
    /// That CA's key, or your own service account key or encryption key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let keys: Vec<Key> = BTreeSet::from_iter(args.what.iter().copied()).into_iter().collect();
    let direction = match &args.key {
        Some(path) => {
            ensure!(keys.len() == 1, "--key is for one key; begin each of the others with a call of its own");
            Move::StartWith(own_key(keys[0], args.cert.as_deref(), path)?)
        }
        None if args.back => Move::Back,
        None if args.resume => Move::Resume,
        None => Move::On,
    };
    let editing = Editing::begin(&args.file)?;
    editing.file.verify_whole()?;
    let before = editing.file.bundle().clone();
    let mut bundle = before.clone();
    for key in &keys {
        bundle.rotate(*key, direction.clone()).with_context(|| format!("cannot rotate {}", key.name()))?;
    }
    let updated = editing.file.replaced_by(&bundle)?;
    editing.save(&updated, console)?;

    for key in &keys {
        let moved = Moved { key: *key, before: &before, bundle: &bundle, is_back: args.back };
        console.diagnostics.extend(moved.warnings());
        console.say(format!("{}: {}", key.name(), moved.headline()))?;
        if matches!(direction, Move::On) && moved.has_begun() && bundle.rotation(*key).can_resume() {
            console.say("  The key is new. For the one that was called off, use --back, and then --resume.")?;
        }
    }
    console.say("\nNext:")?;
    for (number, task) in (1..).zip(tasks(args, &keys, &bundle)) {
        console.say(format!("  {number}. {task}"))?;
    }
    Ok(Verdict::Fine)
}

/// What the bundle asks of the nodes at a step.
pub fn meaning(key: Key, step: Step) -> String {
    let (noun, verb) = match key {
        Key::Encryption => ("key", "encrypts"),
        Key::ServiceAccount => ("key", "signs"),
        _ => ("CA", "signs"),
    };
    match step {
        Step::TrustBoth => format!("the old {noun} {verb}, and the new one is trusted too"),
        Step::Switch => format!("the new {noun} {verb}, and the old one is still trusted"),
        Step::DropOld => format!("only the new {noun} is trusted"),
    }
}

/// One key, before and after the call.
struct Moved<'a> {
    key: Key,
    before: &'a Bundle,
    bundle: &'a Bundle,
    is_back: bool,
}

impl Moved<'_> {
    fn has_begun(&self) -> bool {
        !self.is_back && !self.before.rotation(self.key).is_under_way()
    }

    fn headline(&self) -> String {
        let rotation = self.bundle.rotation(self.key);
        let (how, step) = match rotation.step() {
            Some(step) if self.has_begun() && self.before.rotation(self.key).step().is_some() => {
                ("another rotation, ", step)
            }
            Some(step) if !self.is_back => ("", step),
            Some(step) if rotation.is_under_way() => ("back at ", step),
            _ => return "the rotation is called off; the bundle keeps its new key, for --resume".to_owned(),
        };
        format!("{how}step {} of 3: {}", step as u8, meaning(self.key, step))
    }

    fn warnings(&self) -> Vec<Diagnostic> {
        let name = self.key.name();
        let mut warnings = Vec::new();
        if self.is_back && !self.before.rotation(self.key).is_under_way() {
            let warning = Diagnostic::warning(format!("nodes will trust the retired {name} again"));
            warnings.push(warning.help("if it has leaked, go on to step 3 as soon as you can"));
        }
        let new = self.bundle.rotation(self.key).other().filter(|_| self.has_begun() && self.key.is_ca());
        if new.is_some() && self.bundle.rotation_shares_trust(self.key) {
            let warning = format!("the old and the new {name} share a certificate, so the old may stay trusted");
            let help = "call this off with --back, and give the new CA without its root";
            warnings.push(Diagnostic::warning(warning).help(help));
        } else if let Some(new) = new {
            warnings.extend(editing::wide_trust(&name, &Authority::from(new.clone())));
        }
        warnings
    }
}

/// What the operator has to do now, in order.
fn tasks(args: &Args, keys: &[Key], bundle: &Bundle) -> Vec<String> {
    let is_at = |key, step| keys.contains(&key) && bundle.rotation(key).step() == Some(step);
    let reaches = |key, step| is_at(key, step) && !args.back;
    let mut tasks = vec!["Back the bundle up."];
    if reaches(Key::Ca, Step::Switch) || (args.back && is_at(Key::Ca, Step::TrustBoth)) {
        tasks.push(
            "Give everyone a new kubeconfig, from `kubekiln secrets kubeconfig PARAMS`. \
             One that trusts only the other CA stops working at the apply.",
        );
    }
    tasks.push("Run `kubekiln apply PARAMS`.");
    tasks.push("Render again what nodes boot from: a netboot tree, a Heat stack, or a cloud-config.");
    if reaches(Key::Ca, Step::TrustBoth) {
        tasks.push(
            "Restart your own pods that talk to the API, since most read its CA only when they start. \
             kubekiln restarts kube-proxy, CoreDNS and flannel.",
        );
    }
    if reaches(Key::Ca, Step::Switch) {
        tasks.push("Reissue any other certificate that you had from the old CA, such as through a signing request.");
    }
    if reaches(Key::EtcdCa, Step::TrustBoth) {
        tasks.push("If you have etcd clients of your own, have them trust the new CA too.");
    }
    if reaches(Key::EtcdCa, Step::Switch) {
        tasks.push("If you have etcd clients of your own, give them certificates from the new CA.");
    }
    if reaches(Key::FrontProxyCa, Step::TrustBoth) {
        tasks.push("Restart any aggregated API server that reads the front proxy's CA only when it starts.");
    }
    if reaches(Key::ServiceAccount, Step::Switch) {
        tasks.push("Replace the tokens that you made with `kubectl create token`. Pods get new ones by themselves.");
    }
    if reaches(Key::ServiceAccount, Step::DropOld) {
        tasks.push(
            "The apply gives each Secret of the type service-account-token a new token. \
             Copy those again to wherever you use them, and restart the pods that read one only once.",
        );
    }
    let mut tasks: Vec<String> = tasks.into_iter().map(str::to_owned).collect();
    if let Some(entry) = bundle.retired_entry(Key::Encryption).filter(|_| reaches(Key::Encryption, Step::DropOld)) {
        tasks.push(format!(
            "Take a new backup of etcd. The Secrets in older ones need the old key, which the bundle keeps as `{entry}`."
        ));
    }
    let unfinished = joined(keys.iter().filter(|key| bundle.rotation(**key).is_under_way()).map(|key| key.name()), " ");
    if !unfinished.is_empty() {
        tasks.push(format!("Go on with `kubekiln secrets rotate {} {unfinished}`.", args.file.display()));
    }
    tasks
}
