//! What `templates/commands/status.sh` says of a node.

use std::collections::BTreeMap;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

pub const DAY: i64 = 86_400;

#[derive(Default)]
pub struct Health {
    pub system: String,
    /// How many seconds its clock is ahead of this machine's.
    pub clock_offset: i64,
    pub has_system_update: bool,
    pub is_updating: bool,
    /// The folder with the least room, and what percentage of its disk is free.
    pub fullest: Option<(String, u64)>,
    /// The one that ends first.
    pub certificate: Option<Certificate>,
    /// The files that list more than one key.
    pub rotating: Vec<String>,
    pub failed_units: Vec<String>,
    /// Why one of kubekiln's scripts failed or waits, by its name.
    pub steps: BTreeMap<String, String>,
    /// By a unit's or static pod's name. The kubelet's errors are under `reach`.
    logs: BTreeMap<String, Vec<String>>,
    /// What curl said when the node asked the API for its own Node.
    pub reach: Option<String>,
    /// The control plane's static pods that have no running container.
    pub down: Vec<String>,
    pub serves_api: bool,
    pub etcd: Option<Etcd>,
    pub alarms: Vec<String>,
    pub quota: Option<u64>,
    /// Its time and path.
    pub backup: Option<(i64, String)>,
}

pub struct Certificate {
    pub path: String,
    pub begins: i64,
    pub ends: i64,
}

pub struct Etcd {
    pub cluster: String,
    pub is_leader: bool,
    pub bytes: u64,
}

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs().try_into().unwrap_or(i64::MAX))
}

impl Health {
    pub fn log(&self, subject: &str) -> Vec<String> {
        self.logs.get(subject).cloned().unwrap_or_default()
    }

    /// `None` for a line that cannot be read.
    pub fn hear(&mut self, key: &str, text: &str) -> Option<()> {
        let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
        match key {
            "system" => text.trim().clone_into(&mut self.system),
            "clock" => self.clock_offset = text.parse::<i64>().ok()?.saturating_sub(now()),
            "system-update" => self.has_system_update = true,
            "updating" => self.is_updating = true,
            "disk" => {
                let (all, rest) = rest.split_once(' ')?;
                let free = first.parse::<u64>().ok()?.saturating_mul(100).checked_div(all.parse().ok()?)?;
                self.fullest =
                    self.fullest.take().filter(|(_, least)| *least <= free).or(Some((rest.to_owned(), free)));
            }
            "certificate" => {
                let bytes = STANDARD.decode(first).ok()?;
                let (_, parsed) = x509_parser::parse_x509_certificate(&bytes).ok()?;
                let [begins, ends] =
                    [parsed.validity().not_before, parsed.validity().not_after].map(|it| it.timestamp());
                let earlier = self.certificate.take().filter(|other| other.ends <= ends);
                self.certificate = earlier.or(Some(Certificate { path: rest.to_owned(), begins, ends }));
            }
            "keys" => self.rotating.extend((first.parse::<u32>().ok()? > 1).then(|| rest.to_owned())),
            "failed" => self.failed_units.push(text.to_owned()),
            "step" => drop(self.steps.insert(crate::layout::stem_of(first).to_owned(), rest.to_owned())),
            "log" => self.logs.entry(first.to_owned()).or_default().push(rest.to_owned()),
            "reach" => drop(self.reach.get_or_insert_with(|| rest.to_owned())),
            "down" => self.down.push(text.to_owned()),
            "api" => self.serves_api = true,
            "etcd" => {
                let status: Value = serde_json::from_str(text).ok()?;
                self.etcd = Some(Etcd {
                    cluster: status["header"]["cluster_id"].as_str()?.to_owned(),
                    is_leader: status["header"]["member_id"] == status["leader"],
                    bytes: status["dbSize"].as_str()?.parse().ok()?,
                });
            }
            "alarm" => self.alarms.push(text.to_owned()),
            "quota" => self.quota = text.parse().ok().filter(|quota| *quota > 0),
            "backup" => self.backup = Some((first.parse().ok()?, rest.to_owned())),
            _ => return None,
        }
        Some(())
    }
}
