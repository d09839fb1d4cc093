//! What of the host a component's pod must see for its flags to work.

use crate::components::model::{Arg, CommandLine, Facts};
use crate::layout::{KUBECONFIG_DIRECTORY, is_within, stem_of};

/// A path that is the same in the pod as on the host.
#[derive(Clone)]
pub struct Volume {
    /// A wish. It may be no valid name, and another volume may have it.
    pub name: String,
    pub path: String,
    /// The `type` of its `hostPath`.
    pub kind: Option<&'static str>,
    pub is_writable: bool,
    /// Whether a parameter gives the path, which may then be a late value.
    pub is_configurable: bool,
    /// What the program opens: `path`, or something in it. A pod that has this already needs no more.
    pub needed: String,
}

impl Volume {
    fn new(name: &str, path: &str, kind: Option<&'static str>) -> Self {
        Self {
            name: name.to_owned(),
            path: path.to_owned(),
            kind,
            is_writable: false,
            is_configurable: false,
            needed: path.to_owned(),
        }
    }
}

pub(super) fn for_flags(facts: &Facts, line: &CommandLine) -> Vec<Volume> {
    let certs = || Volume { is_configurable: true, ..Volume::new("certs", line.certs(), None) };
    let mut volumes = Vec::new();
    for (flag, arg) in line.args() {
        match arg {
            Arg::Text(_) | Arg::OfNode(_) => {}
            Arg::Certificate(_) | Arg::Key(_) | Arg::Trusts(_) => volumes.push(certs()),
            Arg::Reads(path) if is_within(path, line.certs()) => volumes.push(certs()),
            Arg::Reads(path) => volumes.push(Volume::new(stem_of(path), path, Some("File"))),
            Arg::Kubeconfig(_) => {
                volumes.push(Volume::new("config", KUBECONFIG_DIRECTORY.trim_end_matches('/'), None));
                volumes.extend(facts.cluster.tls.then(certs));
            }
            Arg::Writes(folder) => {
                let volume = Volume::new(flag.trim_end_matches("-dir"), folder, Some("DirectoryOrCreate"));
                volumes.push(Volume { is_writable: true, ..volume });
            }
        }
    }
    volumes.sort_by_key(|volume| volume.is_writable);
    volumes.dedup_by(|one, other| one.needed == other.needed);
    volumes
}
