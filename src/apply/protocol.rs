//! What a node's scripts report. Each such line begins with `#kubekiln`, and all others are for people.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::change::facts::{Account, Stat};
use crate::change::{Forgets, Subject};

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
    Forgets(Forgets),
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

/// A voting member of etcd.
pub struct Member {
    pub name: String,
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
                let [name, groups, keys, password, shell] = words(rest);
                let groups = groups.split(',').map(str::to_owned).collect();
                let keys = decoded(&keys)?.lines().map(str::to_owned).collect();
                Self::User(name, Account { groups, keys, password, shell })
            }
            "pending" => Self::Pending(Subject::of_word(rest)?),
            "interrupted" => Self::Interrupted,
            "live" => Self::Live,
            "has-certificates" => Self::HasCertificates,
            "needs-reboot" => Self::NeedsReboot,
            "applies-cloud-config" => Self::Forgets(Forgets::AppliesCloudConfig),
            "runs-from-memory" => Self::Forgets(Forgets::RunsFromMemory),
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
                let [name, etcd, api] = words(rest);
                Self::Member(Member { name: for_people(&name), is_healthy: etcd == "up", serves_api: api == "up" })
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
