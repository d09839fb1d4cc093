//! Gives every master the data of a snapshot, with the script that `etcd_backup` would put on it.

use std::fs::File;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::api::METADATA_LIST_IF_KNOWN;
use super::configs::Configs;
use super::fleet::Fleet;
use super::health::now;
use super::node::{Finding, Node};
use super::protocol::Event;
use super::ssh::{Answer, Call, QUERY_LIMIT, at_once};
use super::update::LONGEST_SCRIPT;
use super::{Options, members};
use crate::change::record::Record;
use crate::format::script;
use crate::layout::{ETCD_BACKUP_ENV, ETCD_TOOLS};
use crate::snapshot::{self, Contents, Keys};
use crate::text::{counted, joined};

const SENT_FILES: [&str; 3] = [ETCD_BACKUP_ENV, ETCD_TOOLS, "/opt/kubekiln/bin/etcd-restore"];
/// Clients must meet a higher revision than any they have seen, also after an earlier restore. So revisions follow the
/// clock, at more than any etcd writes in a second.
const REVISIONS_PER_SECOND: u64 = 10_000;
const LEAST_BUMP: u64 = 1_000_000_000;

pub struct Restore<'a> {
    pub masters: Vec<&'a Node>,
    pub contents: Contents,
    pub notes: Vec<String>,
    path: &'a Path,
    fleet: &'a Fleet<'a>,
    options: &'a Options,
}

/// Before anything else, since it needs no node.
pub fn open(path: &Path) -> Result<File> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        file.metadata()?.is_file(),
        "{} is no plain file; each master is sent the snapshot, so save it as one",
        path.display()
    );
    snapshot::verify(&file)
        .map_err(|error| anyhow!("{} is damaged, or is no snapshot of etcd: {error:#}", path.display()))?;
    Ok(file)
}

fn done(answer: Answer, node: &Node) -> Result<Answer> {
    ensure!(answer.succeeded(), "{}: {}", node.name, answer.reason().trim_start_matches("refused: "));
    Ok(answer)
}

impl<'a> Restore<'a> {
    /// It changes nothing. An error is a reason against the restore.
    pub fn plan(
        (path, file): (&'a Path, &File),
        fleet: &'a Fleet<'a>,
        configs: &mut Configs,
        options: &'a Options,
    ) -> Result<Self> {
        let masters: Vec<&Node> = fleet.masters().collect();
        let skipped: Vec<&Node> = fleet.skipped.iter().filter(|node| node.is_master).collect();
        ensure!(
            masters.len() > skipped.len(),
            "a restore needs most of the listed masters; boot the others, or list only those that you have"
        );
        masters.iter().try_for_each(|master| can_restore(master))?;
        let others = members::unlisted(fleet, &[]);
        let is_alive =
            |name: &&str| fleet.members.iter().flatten().any(|member| member.name == *name && member.is_healthy);
        if let Some(name) = others.into_iter().find(is_alive) {
            bail!("{name} runs this etcd too, and is not in the parameters; list it, or run `kubekiln remove` for it");
        }

        let answer =
            done(options.ssh.query(&masters[0].address, &["cluster_keys"], QUERY_LIMIT, &|_| {})?, masters[0])?;
        let text_of = |name: &str| {
            let mut texts = answer.events.iter();
            texts
                .find_map(|event| {
                    if let Event::Text { path, text } = event { (path == name).then_some(text.as_str()) } else { None }
                })
                .unwrap_or_default()
        };
        let contents = snapshot::read(file, text_of("ca"), &Keys::new(text_of("encryption")));
        let contents = contents.with_context(|| format!("cannot read {}", path.display()))?;
        let cluster_name = configs.cluster_name().to_owned();
        let record = Record(&configs.wanted(masters[0])?.config);
        let has_tls = !text_of("ca").is_empty();
        let etcd_minor = record.etcd_release().map(|release| release.minor);
        if let Some(reason) = misfit(&contents, &cluster_name, has_tls, etcd_minor) {
            bail!("{} {reason}", path.display());
        }

        let mut notes = vec!["all that the cluster has stored since the snapshot is lost; each master keeps its present data beside the new".to_owned()];
        notes.extend(
            skipped.iter().map(|node| format!("{} joins again once you install it with a blank disk", node.name)),
        );
        notes.extend(
            (contents.unverified > 0).then(|| {
                format!("of the key for {}, only the name was compared", counted(contents.unverified, "object"))
            }),
        );
        notes.extend(
            record
                .is_classic()
                .then(|| "afterwards, run `kubekiln reboot`: flannel's leases are in no snapshot".to_owned()),
        );
        Ok(Self { masters, contents, notes, path, fleet, options })
    }

    /// Each master gets the snapshot, and shows that it can unpack it. Its etcd is not touched.
    pub fn send(&self, configs: &mut Configs) -> Result<()> {
        let mut jobs = Vec::new();
        for master in &self.masters {
            let config = configs.with_backups(master)?;
            let mut words = vec!["receive".to_owned()];
            for path in SENT_FILES {
                let file = config.file(path).with_context(|| format!("the templates give no {path}"))?;
                words.extend([path.to_owned(), STANDARD.encode(&file.content)]);
            }
            jobs.push((
                master.address.as_str(),
                script::query_with_input(&Vec::from_iter(words.iter().map(String::as_str))),
            ));
        }
        let (ssh, path, arguments) = (&self.options.ssh, self.path, &["receive".to_owned()]);
        let answers = at_once(&jobs, |(address, script)| {
            ssh.run(&Call { input: Some(path), ..Call::new(address, script, arguments, LONGEST_SCRIPT) }, &|_| {})
        })?;
        answers.into_iter().zip(&self.masters).try_for_each(|(answer, master)| done(answer, master).map(drop))
    }

    pub fn carry_out(&self, tell: &dyn Fn(&str, &str)) -> Result<()> {
        let ask = |master: &Node, words: &[&str], hear: &dyn Fn(&str)| {
            done(self.options.ssh.query(&master.address, words, LONGEST_SCRIPT, hear)?, master)
        };
        for master in &self.masters {
            tell(&master.name, "stopping the control plane");
            ask(master, &["restore_with", "--stop"], &|_| {})?;
        }
        let bump = (now().unsigned_abs() * REVISIONS_PER_SECOND).saturating_sub(self.contents.revision).max(LEAST_BUMP);
        for master in &self.masters {
            let hear = |line: &str| {
                if !line.starts_with("etcd waits for a majority") {
                    tell(&master.name, line);
                }
            };
            ask(master, &["restore_snapshot", &bump.to_string()], &hear)?;
        }
        let deadline = Instant::now() + self.options.patience;
        loop {
            match self.fleet.cluster.list("/api/v1/secrets", Some(METADATA_LIST_IF_KNOWN), |_| Some(())) {
                Ok(secrets) => {
                    tell("cluster", &format!("the API answers, and reads all {}", counted(secrets.len(), "Secret")));
                    break Ok(());
                }
                Err(error) if Instant::now() > deadline => {
                    break Err(error.context("etcd is restored, but the Secrets cannot be read"));
                }
                Err(_) => sleep(Duration::from_secs(2)),
            }
        }
    }

    /// The masters' copies hold the whole cluster. One that stays is replaced by the next restore.
    pub fn clean_up(&self) {
        let addresses: Vec<&str> = self.masters.iter().map(|master| master.address.as_str()).collect();
        let ssh = &self.options.ssh;
        let _ = at_once(&addresses, |address| ssh.query(address, &["discard_sent"], QUERY_LIMIT, &|_| {}));
    }
}

fn can_restore(master: &Node) -> Result<()> {
    let name = &master.name;
    match &master.finding {
        Finding::Unreachable(reason) => {
            bail!("cannot reach {name}: {reason}; fix that, or leave it out with --skip {name}")
        }
        Finding::Refused(reasons) => {
            bail!(
                "these are not the parameters that {name} runs: {}",
                joined(reasons.iter().map(|it| &it.reason), "; ")
            )
        }
        Finding::Planned(it) if it.plan.changes_minor || it.plan.migrates_etcd => {
            bail!("{name} runs another release than the parameters say; restore with the release that it runs")
        }
        Finding::Planned(it) if it.host.is_live => Ok(()),
        Finding::Planned(_) | Finding::NotAsked | Finding::Foreign(_) => {
            bail!("{name} has not finished its boot; see `kubekiln status`")
        }
    }
}

/// Why the snapshot is not for this cluster as it is now, to follow the file's name.
fn misfit(contents: &Contents, cluster_name: &str, has_tls: bool, etcd_minor: Option<u32>) -> Option<String> {
    let way_round = "install the masters from the bundle of its time, and restore it there";
    if let Some(other) = contents.cluster_name.as_ref().filter(|other| *other != cluster_name) {
        Some(format!("is of the cluster `{}`, and these are the parameters of `{cluster_name}`", other.escape_debug()))
    } else if contents.objects == 0 {
        Some("holds no objects".to_owned())
    } else if has_tls && !contents.has_ca && contents.decrypted == 0 {
        Some(format!(
            "is another cluster's: it has none of the masters' CAs. If it is from before a rotation, {way_round}"
        ))
    } else if let Some(first) = contents.unreadable.first() {
        let count = counted(contents.unreadable.len(), "object");
        Some(format!(
            "has {count} that the masters' encryption keys cannot read, such as {}; {way_round}",
            first.escape_debug()
        ))
    } else {
        let (theirs, ours) = contents.etcd_minor.zip(etcd_minor).filter(|(theirs, ours)| theirs > ours)?;
        Some(format!(
            "is from etcd 3.{theirs}, and the masters run 3.{ours}; install them with the release of its time"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_has_to_fit_the_name_the_keys_and_the_release() {
        let sound = || Contents { objects: 9, has_ca: true, decrypted: 1, etcd_minor: Some(5), ..Contents::default() };
        for (contents, expected) in [
            (sound(), ""),
            // The CA has been rotated since.
            (Contents { has_ca: false, ..sound() }, ""),
            (Contents { has_ca: false, decrypted: 0, ..sound() }, "is another cluster's"),
            (Contents { cluster_name: Some("other".to_owned()), ..sound() }, "is of the cluster `other`"),
            (Contents { unreadable: vec!["/registry/secrets/a/b".to_owned()], ..sound() }, "has 1 object that"),
            (Contents { etcd_minor: Some(6), ..sound() }, "is from etcd 3.6"),
            (Contents { objects: 0, ..sound() }, "holds no objects"),
        ] {
            let reason = misfit(&contents, "ours", true, Some(5)).unwrap_or_default();
            assert!(reason.starts_with(expected) && reason.is_empty() == expected.is_empty(), "{reason}");
        }
    }
}
