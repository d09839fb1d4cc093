//! A node's answer to the probe, and the few of its files that decide which config it gets.

use anyhow::Result;

use super::health::Health;
use super::protocol::{Ending, Event};
use super::ssh::{Call, QUERY_LIMIT};
use super::{Options, Purpose};
use crate::change::addons::Object;
use crate::change::facts::{Facts, Question};
use crate::change::liveness::Liveness;
use crate::change::record::{ETCD_FILES, setting};
use crate::format::script::Probe;
use crate::layout::{API_MANIFEST, NODE_ENV, PROVISIONED, REGISTRATION_ENV};
use crate::resolve::POOL_LABEL;

pub const VERIFYING_FLAG: &str = "kubelet-certificate-authority";

const TRUSTED_CAS: &str = "/etc/kubekiln/pki/ca.pem";

#[derive(Default)]
pub struct Survey {
    pub facts: Facts,
    /// Of all that a plan is made from.
    pub digest: String,
    pub last_update: Option<Ending>,
    /// The settings of insecure registries, by their paths.
    pub insecure: Vec<String>,
    pub condition: Condition,
}

/// What is kept of a survey, whether or not a plan can be made from it.
#[derive(Default)]
pub struct Condition {
    pub is_provisioned: bool,
    pub is_live: bool,
    pub needs_reboot: bool,
    /// False if its config turns the kubelet off.
    pub runs_pods: bool,
    pub is_joining: bool,
    pub verifies_kubelets: bool,
    pub troubles: Vec<(String, Liveness)>,
    /// A master's digest of the add-ons that it has applied.
    pub addons_digest: Option<String>,
    /// The objects that its add-ons had before the changes since the last `apply`.
    pub earlier_objects: Vec<Object>,
    /// Only if it was asked for.
    pub health: Option<Box<Health>>,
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
        let (script, name) = match options.purpose {
            Purpose::Status => (probe.with_health(), "health"),
            Purpose::Apply | Purpose::Reboot | Purpose::Masters => (probe.script(wait.as_secs()), "probe"),
        };
        let answer = options.ssh.run(&Call::new(address, &script, &[name.to_owned()], QUERY_LIMIT + wait), &|_| {})?;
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
            let Facts { files, texts, units, liveness, users, host } = &mut survey.facts;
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
                Event::AppliesCloudConfig => host.applies_cloud_config = true,
                Event::RunsFromMemory => host.runs_from_memory = true,
                Event::Liveness(name, it) => drop(liveness.insert(name, it)),
                Event::Joining => survey.condition.is_joining = true,
                Event::Object(object) => survey.condition.earlier_objects.push(object),
                Event::Seen { key, text } if key == "addons" => survey.condition.addons_digest = Some(text),
                Event::Seen { key, text } => drop(survey.condition.health.get_or_insert_default().hear(&key, &text)),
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

    /// Whether `etcd-join` has laid its own flags over etcd's manifest.
    pub fn has_joining_flags(&self) -> bool {
        self.file(ETCD_FILES[0]).starts_with("# Edited by etcd-join.")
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

    pub fn verifies_kubelets(&self) -> bool {
        self.file(API_MANIFEST).contains(&format!("--{}=", VERIFYING_FLAG))
    }

    pub fn trusted_cas(&self) -> usize {
        self.file(TRUSTED_CAS).matches("-----BEGIN").count()
    }
}
