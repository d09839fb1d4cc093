use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::console::{Console, Download, now};
use super::inputs::{Inputs, Loaded};
use super::try_down::Place;
use super::{Verdict, rehearsed, running};
use crate::apply::{Fleet, Options, Purpose, Ssh, Status};
use crate::params::{MOST_MASTERS, Params};
use crate::pipeline::RenderedCluster;
use crate::rehearsal::image::{self, Fetch};
use crate::rehearsal::roster::{self, Wish};
use crate::rehearsal::watch::{Stage, Watch};
use crate::rehearsal::{self, Access, Folder, Interrupt, Program, Record, Size};
use crate::secrets::{Adopted, Bundle};
use crate::text::{counted, escape, joined};

/// Boot a small copy of the cluster in local QEMU machines, or start one again
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln try up cluster.yaml
  kubekiln try up base.yaml production.yaml --masters 3 --per-pool 0 --node storage-0

Exit status: 0 its nodes are Ready, 1 they are not and the machines still run, 2 an error.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Boot this disk image, and fetch none. It is only read, and must stay until `try down`
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Trust this OpenPGP key for the fetched image, in place of the system's own
    #[arg(long, value_name = "FILE", conflicts_with = "image")]
    signing_key: Option<PathBuf>,
    /// How many masters [default: 1]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..=MOST_MASTERS.into()))]
    masters: Option<u8>,
    /// How many minions of each pool, and of those in no pool [default: 1]
    #[arg(long, value_name = "COUNT")]
    per_pool: Option<u8>,
    /// Have this node among them. It can be repeated
    #[arg(long = "node", value_name = "NAME")]
    nodes: Vec<String>,
    /// The memory of each machine [default: 2048]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(512..=1 << 20))]
    memory: Option<u32>,
    /// The processors of each machine [default: 2]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..=64))]
    cpus: Option<u8>,
    /// Give the machines the secrets of your own files, units and add-ons, with which they can act on real services
    #[arg(long)]
    with_secrets: bool,
    /// How long the nodes may take to be Ready [default: 900, or 5400 if they are emulated]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(0..=86400))]
    patience: Option<u32>,
    /// End as soon as the machines are switched on
    #[arg(long, conflicts_with = "patience")]
    no_wait: bool,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let real = args.inputs.load_concealed(console)?;
    rehearsed::refuse_classic(&real.params, console)?;
    console.diagnostics.stop_on_denied()?;
    let interrupt = Interrupt::catch()?;
    let folder = Folder::open_or_make(&args.place.path()?)?;
    if let Some(record) = folder.record()? {
        let (loaded, record) = args.reopen(real, &folder, record, console)?;
        return args.boot(&loaded, &folder, record, &interrupt, console);
    }
    let outcome = (args.create(real, &folder, &interrupt, console))
        .and_then(|(loaded, record)| args.boot(&loaded, &folder, record, &interrupt, console));
    if outcome.is_err() {
        rehearsal::stop_machines(&folder)?;
        folder.remove()?;
        // A program that got the signal too has failed with words of its own.
        interrupt.check().map_err(|_| anyhow::anyhow!("interrupted, so the rehearsal was removed"))?;
    }
    outcome
}

impl Args {
    fn guests(&self, real: &Params) -> Result<Vec<roster::Guest>> {
        let count = |given: Option<u8>| given.unwrap_or(1).into();
        roster::choose(real, &Wish { masters: count(self.masters), per_pool: count(self.per_pool), nodes: &self.nodes })
    }

    fn size(&self, usual: Size) -> Size {
        Size { memory_mib: self.memory.unwrap_or(usual.memory_mib), cpus: self.cpus.unwrap_or(usual.cpus) }
    }

    /// Everything is checked and rendered before the image is fetched.
    fn create(
        &self,
        real: Loaded,
        folder: &Folder,
        interrupt: &Interrupt,
        console: &mut Console,
    ) -> Result<(Loaded, Record)> {
        let programs = [Program::Qemu, Program::QemuImg, Program::Ssh, Program::SshKeygen, Program::Curl, Program::Gpg];
        let mut record = Record {
            cluster_name: real.params.cluster.cluster_name.clone(),
            os: real.params.cluster.os,
            guests: self.guests(&real.params)?,
            image: self.image.as_deref().map(image::given).transpose()?.unwrap_or_default(),
            size: self.size(Size { memory_mib: 2048, cpus: 2 }),
            with_secrets: self.with_secrets,
            api_port: 0,
        };
        rehearsal::require(if self.image.is_some() { &programs[..4] } else { &programs })?;
        rehearsal::check_version()?;
        rehearsal::stop_machines(folder)?;
        folder.reset()?;
        Access(folder).make_ssh_key()?;
        folder.save_bundle(&Bundle::new(Adopted::default(), None)?)?;
        let (loaded, changes) = rehearsed::load(real, folder, &record, console)?;
        let RenderedCluster { nodes, mut writers, .. } = loaded.render(console)?;
        let guests = nodes.iter().filter(|node| node.machine.is_one());
        let configs: Vec<_> = guests.map(|it| (it.machine, writers.document(&it.config, it.compression))).collect();
        console.catch_up();
        now(&format!(
            "a rehearsal of {} with keys of its own, on {} of {} MiB: {}",
            record.cluster_name,
            counted(record.guests.len(), "machine"),
            record.size.memory_mib,
            joined(record.guests.iter().map(|guest| &guest.name), ", ")
        ));
        changes.to_string().lines().for_each(now);

        if self.image.is_none() {
            let (params, signing_key, bar) = (&loaded.params, self.signing_key.as_deref(), Download::default());
            let progress = &|bytes| bar.show(bytes);
            record.image = Fetch { params, signing_key, folder, interrupt, tell: &now, progress }.official()?;
        }
        rehearsal::create_machines(folder, &record, &configs)?;
        folder.save(&record)?;
        Ok((loaded, record))
    }

    /// Options that would need other machines are refused. A new size holds from each machine's next start.
    fn reopen(&self, real: Loaded, folder: &Folder, record: Record, console: &mut Console) -> Result<(Loaded, Record)> {
        let names = |guests: &[roster::Guest]| joined(guests.iter().map(|guest| &guest.name), ", ");
        let asks_for_machines = self.masters.is_some() || self.per_pool.is_some() || !self.nodes.is_empty();
        let differences = [
            (asks_for_machines && names(&self.guests(&real.params)?) != names(&record.guests), "other machines"),
            (
                self.image.as_deref().map(image::given).transpose()?.is_some_and(|it| it != record.image),
                "another image",
            ),
            (self.with_secrets && !record.with_secrets, "none of your secrets"),
        ];
        for (differs, what) in differences {
            let (path, down) = (folder.path.display(), self.place.down_command());
            ensure!(!differs, "the rehearsal in {path} has {what}; for a new one, first run `{down}`");
        }
        rehearsal::require(&[Program::Qemu, Program::QemuImg, Program::Ssh])?;
        let (loaded, _) = rehearsed::load(real, folder, &record, console)?;
        console.catch_up();
        now(&format!("{} has this rehearsal already; only `apply` changes its nodes", folder.path.display()));
        Ok((loaded, Record { size: self.size(record.size), ..record }))
    }

    fn boot(
        &self,
        loaded: &Loaded,
        folder: &Folder,
        mut record: Record,
        interrupt: &Interrupt,
        console: &mut Console,
    ) -> Result<Verdict> {
        let started = rehearsal::start_machines(folder, &mut record, &loaded.params)?;
        Access(folder).write(&record, &loaded.bundle)?;
        interrupt.check()?;
        if !started.is_empty() {
            let how = rehearsal::accelerator().map_or(
                "in emulation, which is ten times slower or worse; for KVM, you need access to /dev/kvm".to_owned(),
                |name| format!("with {}", name.to_uppercase()),
            );
            now(&format!("started {} {how}", joined(started, ", ")));
        }
        let verdict =
            if self.no_wait { Verdict::Fine } else { self.wait(loaded, folder, &record, interrupt, console)? };
        console.data(self.next_steps(folder, &record).as_bytes())?;
        Ok(verdict)
    }

    fn wait(
        &self,
        loaded: &Loaded,
        folder: &Folder,
        record: &Record,
        interrupt: &Interrupt,
        console: &mut Console,
    ) -> Result<Verdict> {
        let ssh = Ssh::new(&Access(folder).ssh_command(), "core")?;
        let ssh = if rehearsal::accelerator().is_some() { ssh.impatient() } else { ssh };
        let options = Options::new(Purpose::Status, ssh);
        let mut configs = running::configs(loaded, &options, console)?;
        let is_wanted = |guest: &&roster::Guest| loaded.params.machines.iter().any(|it| it.name == guest.name);
        let watch =
            Watch { folder, guests: record.guests.iter().filter(is_wanted).collect(), ssh: &options.ssh, interrupt };
        let patience = self.patience.unwrap_or(if rehearsal::accelerator().is_some() { 900 } else { 5400 });
        let stages = watch.until_ready(Duration::from_secs(patience.into()), &now)?;
        let unready: Vec<_> = watch.guests.iter().zip(&stages).filter(|(_, stage)| **stage != Stage::Ready).collect();
        if unready.is_empty() {
            return Ok(Verdict::Fine);
        }
        if stages.iter().any(Stage::answers) {
            now(&Status::new(&Fleet::find(&mut configs, &options, &|_| {})?, &mut configs).to_string());
        }
        unready.iter().for_each(|(guest, _)| now(&watch.evidence(guest)));
        interrupt.check()?;
        for (guest, stage) in unready {
            console.say(options.ssh.for_people(&format!("{} {}", guest.name, stage.describe())))?;
        }
        console.say("the machines are left as they are, for you to look at; `try up` waits for them again")?;
        Ok(Verdict::Attention)
    }

    /// A script, so that it can be pasted.
    fn next_steps(&self, folder: &Folder, record: &Record) -> String {
        let access = Access(folder);
        let (inputs, ssh) = (self.inputs.as_arguments(), access.ssh_command());
        let master = record.guests.first().map_or("", |guest| &guest.name);
        format!(
            "\n# Use the cluster, or log in:\nexport KUBECONFIG={}\n{ssh} {master}\n\n\
             # Change the parameters, and try the change here. The other commands accept this --ssh too:\n\
             kubekiln apply {inputs} --ssh {}\n\n# Remove it:\n{}\n",
            escape::sh_word(&access.kubeconfig().display().to_string()),
            escape::sh(&ssh),
            self.place.down_command()
        )
    }
}
