//! A node's answer to the probe, and the few of its files that decide which config it gets.

use anyhow::Result;

use super::Options;
use super::protocol::{Ending, Event};
use super::ssh::{Call, QUERY_LIMIT};
use crate::change::facts::{Facts, Question};
use crate::change::record::setting;
use crate::format::script::Probe;
use crate::layout::{NODE_ENV, PROVISIONED, REGISTRATION_ENV};
use crate::resolve::POOL_LABEL;

const TRUSTED_CAS: &str = "/etc/kubekiln/pki/ca.pem";

#[derive(Default)]
pub struct Survey {
    pub facts: Facts,
    /// Of all that a plan is made from.
    pub digest: String,
    pub last_update: Option<Ending>,
    /// The settings of insecure registries, by their paths.
    pub insecure: Vec<String>,
}

impl Survey {
    /// What every node is asked.
    pub fn question() -> Question {
        let texts = [PROVISIONED, NODE_ENV, REGISTRATION_ENV, TRUSTED_CAS].map(str::to_owned).into();
        Question { texts, ..Question::default() }
    }

    /// The inner error says why the node gave none. The probe first waits for an update that is still going on.
    pub fn take(address: &str, probe: &Probe, options: &Options) -> Result<Result<Self, String>> {
        let wait = 3 * options.patience;
        let (script, arguments) = (&probe.script(wait.as_secs()), &["probe".to_owned()]);
        let answer = options.ssh.run(&Call { address, script, arguments, limit: QUERY_LIMIT + wait }, &|_| {})?;
        if !answer.succeeded() {
            return Ok(Err(answer.reason()));
        }
        Ok(Self::new(answer.events)
            .ok_or("the command of --ssh did not run the script on its standard input".to_owned()))
    }

    /// `None` if the probe did not run to its end.
    fn new(events: Vec<Event>) -> Option<Self> {
        let mut survey = Self::default();
        for event in events {
            let Facts { files, texts, units, users, host } = &mut survey.facts;
            match event {
                Event::File(path, stat) => drop(files.insert(path, stat)),
                Event::Text { path, text } => drop(texts.insert(path, text)),
                Event::Unit { name, state } => drop(units.insert(name, state)),
                Event::User(name, account) => drop(users.insert(name, account)),
                Event::Pending(subject) => host.pending.push(subject),
                Event::Interrupted => host.is_interrupted = true,
                Event::Live => host.is_live = true,
                Event::HasCertificates => host.has_certificates = true,
                Event::NeedsReboot => host.needs_reboot = true,
                Event::Forgets(why) => host.forgets = Some(why),
                Event::Insecure(path) => survey.insecure.push(path),
                Event::Ended(ending) => survey.last_update = Some(ending),
                Event::Probed(digest) => return Some(Self { digest: digest.unwrap_or_default(), ..survey }),
                _ => {}
            }
        }
        None
    }

    /// Empty if the node has no such file.
    pub fn file(&self, path: &str) -> &str {
        self.facts.text(path)
    }

    pub fn is_provisioned(&self) -> bool {
        !self.file(PROVISIONED).is_empty()
    }

    pub fn is_master(&self) -> bool {
        setting(self.file(PROVISIONED), "role") == Some("master")
    }

    /// The name that its config gave it. A config for any number of machines gives none.
    pub fn given_name(&self) -> Option<&str> {
        setting(self.file(NODE_ENV), "NODE_NAME").filter(|name| !name.is_empty())
    }

    pub fn pool(&self) -> Option<&str> {
        let mut words = self.file(REGISTRATION_ENV).split([' ', ',', '"', '\'', '\n']);
        words.find_map(|word| {
            word.split_once(POOL_LABEL)
                .filter(|(before, _)| before.is_empty() || before.ends_with('='))?
                .1
                .strip_prefix('=')
        })
    }

    pub fn trusted_cas(&self) -> usize {
        self.file(TRUSTED_CAS).matches("-----BEGIN").count()
    }
}
