//! What of the host a component's pod must see for its flags to work.

use crate::components::Name;
use crate::components::model::{Access, Arg, CommandLine, Facts, Need, Volume};
use crate::layout::{
    KUBECONFIG_DIRECTORY, KUBELET_DATA, folder_of, is_shared_folder, is_system_path, is_within, stem_of,
};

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
            Arg::WritesFile(path) => {
                let volume = Volume::new(flag.trim_end_matches("-path"), folder_of(path), Some("DirectoryOrCreate"));
                volumes.push(Volume { is_writable: true, ..volume });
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

/// The user's `extra_volumes`, and then what their flags and files name.
pub(super) fn for_user(facts: &Facts, name: Name, needs: &[Need]) -> Vec<Volume> {
    let extra = facts.profile.settings.extra_volumes.of(name.key()).into_iter().flatten().map(|(path, spec)| {
        let kind = facts.users_file(path).map(|_| "File");
        Volume { is_writable: !spec.read_only, ..Volume::new(stem_of(path), path, kind) }
    });
    let mut named: Vec<Volume> =
        needs.iter().filter(|need| !need.is_from_secret).filter_map(|need| for_need(facts, need)).collect();
    // A folder that is written to must not be taken first by a mount that is read-only.
    named.sort_by_key(|volume| (!volume.is_writable, volume.path.len()));
    extra.chain(named).collect()
}

/// The folder is mounted where it is the path's own, so that the pod sees a file that is replaced by renaming, and the
/// files that a secret one names beside it.
fn for_need(facts: &Facts, need: &Need) -> Option<Volume> {
    let folder = if need.is_folder { &need.path } else { folder_of(&need.path) };
    let is_given = facts.users_file(&need.path).is_some();
    let can_be_made = facts.given.os.unwritable(folder).is_none();
    let is_for_data = need.access == Access::Writes && ["/mnt", "/srv"].contains(&folder);
    // To read one file, a pod must neither get a node's keys nor lose its image's own CAs and scratch space.
    let reserved =
        ["/etc/kubekiln", "/etc/ssl/certs", "/etc/pki/tls", "/etc/pki/ca-trust", KUBELET_DATA, "/root", "/tmp"];
    let is_reserved = need.access != Access::Writes && reserved.iter().any(|reserved| is_within(folder, reserved));
    let (path, kind) = match need.access {
        _ if is_system_path(&need.path) && !is_given => return None,
        _ if can_be_made && !is_reserved && (is_for_data || !is_shared_folder(folder)) => (folder, "DirectoryOrCreate"),
        Access::Writes => return None,
        // The pod would wait for a file that its program can do without.
        Access::MayRead if !is_given => return None,
        _ if need.is_folder => return None,
        Access::Connects => (need.path.as_str(), "Socket"),
        Access::Reads | Access::MayRead => (need.path.as_str(), "File"),
    };
    let volume = Volume::new(stem_of(path), path, Some(kind));
    Some(Volume { is_writable: need.access == Access::Writes, needed: need.path.clone(), ..volume })
}
