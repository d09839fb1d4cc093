//! What a node's scripts report. Each such line begins with `#kubekiln`, and all others are for people.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::change::Subject;
use crate::change::addons::Object;
use crate::change::facts::{Account, Stat};
use crate::change::liveness::Liveness;

pub const MARK: &str = "#kubekiln ";

pub enum Event {
    File(String, Stat),
    Text {
        path: String,
        text: String,
    },
    Unit {
        name: String,
        state: String,
    },
    User(String, Account),
    Pending(Subject),
    Interrupted,
    Live,
    HasCertificates,
    NeedsReboot,
    AppliesCloudConfig,
    RunsFromMemory,
    /// This master is not a voting member of etcd yet.
    Joining,
    Liveness(String, Liveness),
    Object(Object),
    /// Anything else that a node says of itself, under a word that the asker knows.
    Seen {
        key: String,
        text: String,
    },
    /// The path of a registry's settings that make it insecure.
    Insecure(String),
    /// A probe's last line, with the digest of what it saw. There is none on a machine that kubekiln did not provision.
    Probed(Option<String>),

    /// The node has all that its plan needs.
    Prepared,
    /// The journal is open, so from here on the node finishes or undoes the change by itself.
    Began,
    Snapshot(String),
    AwaitsLogin,
    Rebooting,
    Ended(Ending),

    /// A line of the API's answer, or its status.
    Api(String),
    Member(Member),
    Token {
        header: String,
        path: String,
    },
    /// A part of a snapshot, in base64.
    Blob(String),
    Updating,
    Reserved,
}

/// How an update ended.
#[derive(Clone)]
pub enum Ending {
    Updated,
    Rebooted,
    RolledBack(String),
    Failed(String),
}

/// A member of etcd.
#[derive(Clone)]
pub struct Member {
    /// Its ID, if it has never started.
    pub name: String,
    pub id: String,
    pub peer_url: String,
    pub is_learner: bool,
    pub is_healthy: bool,
    /// Whether the API server on the same master is ready.
    pub serves_api: bool,
}

impl Event {
    /// `line` follows the mark. `for_people` makes a node's own words fit to print.
    pub fn parse(line: &str, for_people: &dyn Fn(&str) -> String) -> Option<Self> {
        let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
        let decoded = |text: &str| Some(String::from_utf8_lossy(&STANDARD.decode(text).ok()?).into_owned());
        Some(match name {
            "file" => {
                let [digest, mode, uid, user, gid, group, path] = words(rest);
                let mode = u32::from_str_radix(&mode, 8).ok()?;
                Self::File(path, Stat { digest, mode, user: [uid, user], group: [gid, group] })
            }
            "text" => {
                let [content, path] = words(rest);
                Self::Text { path, text: decoded(&content)? }
            }
            "unit" => {
                let [name, state] = words(rest);
                Self::Unit { name, state }
            }
            "user" => {
                let [name, whose, groups, keys, password, shell] = words(rest);
                let groups = groups.split(',').map(str::to_owned).collect();
                let keys = decoded(&keys)?.lines().map(str::to_owned).collect();
                Self::User(name, Account { is_kubekilns: whose == "own", groups, keys, password, shell })
            }
            "pending" => Self::Pending(Subject::of_word(rest)?),
            "interrupted" => Self::Interrupted,
            "live" => Self::Live,
            "has-certificates" => Self::HasCertificates,
            "needs-reboot" => Self::NeedsReboot,
            "applies-cloud-config" => Self::AppliesCloudConfig,
            "runs-from-memory" => Self::RunsFromMemory,
            "joining" => Self::Joining,
            "liveness" => Liveness::of(rest).map(|(name, liveness)| Self::Liveness(name, liveness))?,
            "object" => Self::Object(Object::of_line(rest)?),
            "seen" => {
                let [key, text] = words(rest);
                // A mask could take what is only compared or decoded for a secret.
                let is_data = ["certificate", "etcd", "addons", "cluster", "name"].contains(&key.as_str());
                Self::Seen { text: if is_data { text.replace(char::is_control, "?") } else { for_people(&text) }, key }
            }
            "blob" => Self::Blob(rest.to_owned()),
            "insecure" => Self::Insecure(rest.to_owned()),
            "probed" => Self::Probed((rest != "none").then(|| rest.to_owned())),
            "prepared" => Self::Prepared,
            "began" => Self::Began,
            "snapshot" => Self::Snapshot(for_people(rest)),
            "awaits-login" => Self::AwaitsLogin,
            "rebooting" => Self::Rebooting,
            "updated" => Self::Ended(Ending::Updated),
            "rebooted" => Self::Ended(Ending::Rebooted),
            "rolled-back" => Self::Ended(Ending::RolledBack(for_people(rest))),
            "failed" => Self::Ended(Ending::Failed(for_people(rest))),
            "api" => Self::Api(rest.to_owned()),
            "member" => {
                let [name, etcd, api, id, peer_url, role] = words(rest);
                let (is_healthy, serves_api, is_learner) = (etcd == "up", api == "up", role == "learner");
                Self::Member(Member { name: for_people(&name), id, peer_url, is_learner, is_healthy, serves_api })
            }
            "token" => {
                let [header, path] = words(rest);
                Self::Token { header, path: for_people(&path) }
            }
            "updating" => Self::Updating,
            "reserved" => Self::Reserved,
            _ => return None,
        })
    }
}

/// The last has the rest of the text. Those that are missing are empty.
fn words<const N: usize>(text: &str) -> [String; N] {
    let mut words = text.splitn(N, ' ');
    std::array::from_fn(|_| words.next().unwrap_or_default().to_owned())
}
