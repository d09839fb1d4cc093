//! Fetches a snapshot of etcd.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Options;
use super::configs::Configs;
use super::fleet::Fleet;
use super::protocol::Event;
use super::ssh::{Call, QUERY_LIMIT, at_once};
use super::update::LONGEST_SCRIPT;
use crate::format::script;
use crate::text::joined;

pub struct Source {
    pub name: String,
    address: String,
}

impl Source {
    /// The master whose etcd has come furthest. It needs neither the API nor a majority.
    pub fn find(fleet: &Fleet, configs: &Configs, options: &Options) -> Result<Self> {
        let addresses = &fleet.cluster.masters;
        ensure!(!addresses.is_empty(), "no master has a known address; name one with --master");
        let answers = at_once(addresses, |address| options.ssh.query(address, &["revision"], QUERY_LIMIT, &|_| {}))?;
        let answers = || addresses.iter().zip(&answers);
        if let Some((address, other)) = answers().find_map(|(address, it)| {
            Some((address, it.seen("cluster").filter(|name| *name != configs.cluster_name())?))
        }) {
            bail!(
                "{address} is in the cluster `{other}`, and these are the parameters of `{}`",
                configs.cluster_name()
            );
        }
        let revisions =
            answers().filter_map(|(address, it)| Some((it.seen("revision")?.parse::<u64>().ok()?, address)));
        let Some((_, address)) = revisions.rev().max_by_key(|(revision, _)| *revision) else {
            bail!(
                "no master's etcd answers ({})",
                joined(answers().map(|(address, it)| format!("{address}: {}", it.reason())), "; ")
            );
        };
        let name = fleet.masters().find(|node| node.address == *address).map_or(address, |node| &node.name);
        Ok(Self { name: name.clone(), address: address.clone() })
    }

    /// Writes the snapshot into `file`, and verifies it.
    pub fn fetch(&self, file: &File, options: &Options) -> Result<()> {
        let out = RefCell::new(anyhow::Ok(BufWriter::new(file)));
        let write = |event: &Event| {
            let (Event::Blob(blob), mut out) = (event, out.borrow_mut()) else { return };
            let written = out.as_mut().map_or(Ok(()), |file| anyhow::Ok(file.write_all(&STANDARD.decode(blob)?)?));
            if let Err(error) = written {
                *out = Err(error);
            }
        };
        let (script, arguments) = (&script::query(&["snapshot"]), &["snapshot".to_owned()]);
        let answer =
            options.ssh.watch(&Call::new(&self.address, script, arguments, LONGEST_SCRIPT), &|_| {}, &write)?;
        out.into_inner()?.flush()?;
        ensure!(answer.succeeded(), "{} gave no snapshot: {}", self.name, answer.reason());
        crate::snapshot::verify(file)
            .map_err(|error| anyhow!("the snapshot from {} is damaged: {error:#}", self.name))?;
        file.sync_all().context("cannot write the snapshot")
    }

    /// The key that the master made for itself, if the parameters give it none.
    pub fn encryption_key(&self, options: &Options) -> Result<String> {
        let answer = options.ssh.query(&self.address, &["cluster_keys"], QUERY_LIMIT, &|_| {})?;
        let key = |event: &Event| {
            let Event::Text { path, text } = event else { return None };
            let config: serde_json::Value = serde_yaml::from_str(text).ok().filter(|_| path == "encryption")?;
            Some(config["resources"][0]["providers"][0]["secretbox"]["keys"][0]["secret"].as_str()?.to_owned())
        };
        answer.events.iter().find_map(key).with_context(|| format!("{} has no encryption key of kubekiln's", self.name))
    }

    /// For `status`.
    pub fn note(&self, options: &Options) -> Result<()> {
        options.ssh.query(&self.address, &["note_backup"], QUERY_LIMIT, &|_| {}).map(drop)
    }
}
