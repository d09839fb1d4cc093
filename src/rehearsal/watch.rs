//! Follows the machines from power-on until their nodes are Ready.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::folder::Folder;
use super::guests::{CONSOLE, folder_of};
use super::interrupt::Interrupt;
use super::qemu;
use super::roster::Guest;
use crate::apply::{Cluster, Ssh};
use crate::params::Role;
use crate::text::joined;

const REMINDER: Duration = Duration::from_secs(60);
const CONSOLE_LINES: usize = 25;
/// What Flatcar's and Fedora CoreOS's initramfs print when Ignition has failed.
const DEAD_ENDS: [&str; 3] = ["emergency mode", "emergency shell", "Ignition has failed"];

#[derive(Clone, PartialEq, Eq)]
pub enum Stage {
    Booting,
    /// ssh works.
    Booted,
    /// With the reason that it is not Ready.
    Registered(String),
    Ready,
    /// It will get no further.
    Failed(&'static str),
}

impl Stage {
    pub fn answers(&self) -> bool {
        !matches!(self, Self::Booting | Self::Failed(_))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Booting => "does not answer on ssh".to_owned(),
            Self::Booted => "has booted, and has not joined the cluster".to_owned(),
            Self::Registered(reason) => format!("has joined, and is not Ready: {reason}"),
            Self::Ready => "is Ready".to_owned(),
            Self::Failed(how) => (*how).to_owned(),
        }
    }
}

pub struct Watch<'a> {
    pub folder: &'a Folder,
    pub guests: Vec<&'a Guest>,
    pub ssh: &'a Ssh,
    pub interrupt: &'a Interrupt,
}

impl Watch<'_> {
    /// How far each guest has come when all are Ready, one has failed, or `patience` has ended.
    pub fn until_ready(&self, patience: Duration, tell: &dyn Fn(&str)) -> Result<Vec<Stage>> {
        let start = Instant::now();
        let mut told_at = start;
        let mut stages = vec![Stage::Booting; self.guests.len()];
        // Each question takes much of an emulated processor.
        let pause = Duration::from_secs(if qemu::accelerator().is_some() { 2 } else { 10 });
        loop {
            let next = self.look(&stages)?;
            let is_due = told_at.elapsed() >= REMINDER;
            for ((guest, old), new) in self.guests.iter().zip(&stages).zip(&next) {
                if std::mem::discriminant(old) != std::mem::discriminant(new) || (is_due && *new != Stage::Ready) {
                    let line = format!("{:>4} s  {} {}", start.elapsed().as_secs(), guest.name, new.describe());
                    tell(&self.ssh.for_people(&line));
                    told_at = Instant::now();
                }
            }
            stages = next;
            let has_failed = stages.iter().any(|stage| matches!(stage, Stage::Failed(_)));
            if has_failed || stages.iter().all(|stage| *stage == Stage::Ready) || start.elapsed() >= patience {
                return Ok(stages);
            }
            self.interrupt.sleep(pause)?;
        }
    }

    fn look(&self, before: &[Stage]) -> Result<Vec<Stage>> {
        let mut stages = Vec::new();
        for (guest, stage) in self.guests.iter().zip(before) {
            stages.push(match stage {
                _ if qemu::running_in(&folder_of(self.folder, guest)).is_none() => Stage::Failed("has stopped"),
                Stage::Booting if self.boot_id(guest)?.is_some() => Stage::Booted,
                Stage::Booting if self.is_at_dead_end(guest) => Stage::Failed("has stopped its boot"),
                known => known.clone(),
            });
        }
        let masters = self.guests.iter().zip(&stages).filter(|(it, stage)| it.role == Role::Master && stage.answers());
        let (ssh, masters) = (self.ssh.clone(), masters.map(|(guest, _)| guest.name.clone()).collect());
        let nodes = self.interrupt.abandoning(move || Cluster::new(&ssh, masters).nodes())?.unwrap_or_default();
        for (guest, stage) in self.guests.iter().zip(&mut stages).filter(|(_, stage)| stage.answers()) {
            let Some(node) = nodes.iter().find(|node| node.name == guest.name) else { continue };
            match &node.unready {
                Some(reason) => *stage = Stage::Registered(reason.clone()),
                None if *stage == Stage::Ready => {}
                // The API may still have what the node said before a restart.
                None if self.boot_id(guest)?.as_ref() == Some(&node.boot_id) => *stage = Stage::Ready,
                None => {}
            }
        }
        Ok(stages)
    }

    fn boot_id(&self, guest: &Guest) -> Result<Option<String>> {
        let (ssh, name) = (self.ssh.clone(), guest.name.clone());
        self.interrupt.abandoning(move || ssh.boot_id(&name))?
    }

    fn is_at_dead_end(&self, guest: &Guest) -> bool {
        self.last_lines(guest, CONSOLE).iter().any(|line| DEAD_ENDS.iter().any(|words| line.contains(words)))
    }

    fn last_lines(&self, guest: &Guest, file: &str) -> Vec<String> {
        let bytes = std::fs::read(folder_of(self.folder, guest).join(file)).unwrap_or_default();
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(CONSOLE_LINES)..].iter().map(|line| self.ssh.for_people(line)).collect()
    }

    /// The end of a machine's console, and anything that QEMU has said.
    pub fn evidence(&self, guest: &Guest) -> String {
        let section = |file: &str, lines: Vec<String>| {
            let path = folder_of(self.folder, guest).join(file);
            format!(
                "{}: the end of {}:\n{}\n",
                guest.name,
                path.display(),
                joined(lines.iter().map(|it| format!("  {it}")), "\n")
            )
        };
        let (console, of_qemu) = (self.last_lines(guest, CONSOLE), self.last_lines(guest, qemu::LOG));
        let silent = format!("{}: its console is empty; is the image a whole disk, made for QEMU?\n", guest.name);
        let console = if console.is_empty() { silent } else { section(CONSOLE, console) };
        if of_qemu.is_empty() { console } else { console + &section(qemu::LOG, of_qemu) }
    }
}
