//! Whether `mounts` and `swap` name places and devices that a node can use.

use crate::diagnostic::{Diagnostic, rules};
use crate::layout::{CNI_PLUGINS, KUBELET_DATA, SCRIPT_LIBRARY, disk_unit, folder_of, is_within, mount_unit};
use crate::params::{Mount, Os, Params, Profile, Role};
use crate::source::Span;

rules! {
    /// A disk is mounted where the system needs the place, its device is in use, or its options cannot work.
    pub MOUNT = ("mount", Host, Error);
    /// Swap on a device that is in use, or with settings that cannot work.
    pub SWAP = ("swap", Host, Error);
}

/// The system mounts or fills these itself, before kubekiln's units run.
const SYSTEM_FOLDERS: [&str; 7] = ["/boot", "/etc", "/oem", "/run", "/tmp", "/var/lock", "/var/run"];
/// With one of these, the device would not simply be mounted at boot.
const UNFIT_OPTIONS: [&str; 6] = ["bind", "rbind", "move", "remount", "noauto", "x-systemd.automount"];
const LONGEST_UNIT_NAME: usize = 238;

pub fn mounts(params: &Params, found: &mut Vec<Diagnostic>) {
    let os = params.cluster.os;
    for profile in params.profiles() {
        let mounts = &profile.settings.mounts;
        let place = |path: &str| profile.tree.key_place(&["mounts", path]);
        for (index, (path, mount)) in mounts.iter().enumerate() {
            if let Some(help) = unfit_place(os, profile, path) {
                found.push(Diagnostic::error(format!("a disk cannot be mounted on {path}")).at(place(path)).help(help));
                continue;
            }
            let real = os.real_path(path);
            if let Some(first) = mounts.keys().take(index).find(|first| os.real_path(first) == real) {
                let error = Diagnostic::error(format!("on {os}, {first} and {path} are the same folder"));
                found.push(error.at(place(path)).also(place(first), "the other").help("keep one"));
            }
            let unit = mount_unit(&real);
            if profile
                .units
                .iter()
                .any(|own| own.name == unit && (own.spec.content.is_some() || own.spec.source.is_some()))
            {
                let error = Diagnostic::error(format!("both `mounts` and `units` make {unit}")).at(place(path));
                let error = error.also(profile.place(&["units", &unit]), "the unit");
                found.push(error.help("remove one; a drop-in can change the unit that `mounts` makes"));
            }
            let options = profile.place(&["mounts", path, "options"]);
            found.extend(unfit_option(params, profile, path, mount).map(|error| error.at(options)));
        }
    }
}

/// Why nothing can be mounted on `path`, and what to do.
fn unfit_place(os: Os, profile: &Profile, path: &str) -> Option<String> {
    let real = os.real_path(path);
    let scripts = folder_of(SCRIPT_LIBRARY);
    let is_below = |folder: &&str| is_within(&real, &os.real_path(folder)) && real != os.real_path(folder);
    let etcd = profile.settings.etcd_folders().find(is_below).filter(|_| profile.role == Role::Master);
    if let Some(advice) = os.unwritable(path) {
        Some(advice.split(';').next().map(|reason| format!("{reason}; use a folder below /var"))?)
    } else if let Some(folder) = SYSTEM_FOLDERS.iter().find(|folder| is_within(path, folder)) {
        Some(format!("the system needs {folder} before it mounts disks; use a folder below /var"))
    } else if path == "/var" {
        Some("the system needs /var before it mounts disks; use a folder below it, or `ignition`".to_owned())
    } else if os.mount_touches(path, scripts) {
        Some(format!("that would hide {scripts}, whose scripts prepare the disk; use a folder beside it"))
    } else if let Some(folder) = etcd {
        Some(format!("etcd makes and renames the folders in {folder} itself; mount the disk on {folder}"))
    } else {
        (disk_unit(&mount_unit(&real)).len() > LONGEST_UNIT_NAME)
            .then(|| "its unit's name would be too long for systemd; use a shorter path".to_owned())
    }
}

fn unfit_option(params: &Params, profile: &Profile, path: &str, mount: &Mount) -> Option<Diagnostic> {
    let refusal = |option: &str, reason: String| {
        Diagnostic::error(format!("{path} cannot be mounted with `{option}`: {reason}")).help("remove that option")
    };
    if let Some(option) = UNFIT_OPTIONS.into_iter().find(|option| mount.has_option(option)) {
        return Some(refusal(option, "`mounts` mounts a device, at every boot".to_owned()));
    }
    let settings = &profile.settings;
    let os = params.cluster.os;
    let holds = |other: &&str| is_within(&os.real_path(other), &os.real_path(path));
    let runtime = if params.is_classic() { "/var/lib/docker" } else { settings.containerd_folder() };
    let with_programs = [runtime, "/opt/bin", CNI_PLUGINS];
    if let Some(folder) = with_programs.into_iter().find(holds).filter(|_| mount.has_option("noexec")) {
        return Some(refusal("noexec", format!("the node runs programs from {folder}")));
    }
    let mut written = with_programs
        .into_iter()
        .chain([KUBELET_DATA, "/var/log", &params.cluster.kube_certs_path])
        .chain(settings.etcd_folders().filter(|_| profile.role == Role::Master))
        .chain(settings.swap.iter().filter_map(|swap| swap.file.as_deref()))
        .chain(profile.files.iter().map(|file| file.path.as_str()))
        .chain(settings.ignition_paths());
    let written = written.find(holds).filter(|_| mount.has_option("ro"))?;
    Some(refusal("ro", format!("the node writes {written}")))
}

/// A device that `mounts` or `swap` names.
struct Claim<'a> {
    device: &'a str,
    format: &'a str,
    place: Option<&'a Span>,
}

pub fn devices(params: &Params, found: &mut Vec<Diagnostic>) {
    for profile in params.profiles() {
        let settings = &profile.settings;
        let mounts = settings.mounts.iter().map(|(path, mount)| Claim {
            device: &mount.device,
            format: &mount.format,
            place: profile.place(&["mounts", path, "device"]),
        });
        let swap = settings.swap.iter().filter_map(|swap| swap.device.as_deref());
        let swap = swap.map(|device| Claim { device, format: "swap", place: profile.place(&["swap", "device"]) });
        let claims: Vec<Claim> = mounts.chain(swap).collect();
        for (index, claim) in claims.iter().enumerate() {
            let device = claim.device;
            let overlaps = |first: &&Claim| is_on(device, first.device) || is_on(first.device, device);
            let error = match claims[..index].iter().find(overlaps) {
                Some(first) => Some(
                    Diagnostic::error(format!("{device} is used twice, in whole or in part"))
                        .at(claim.place)
                        .also(first.place, "first used here")
                        .help("give each use a disk or a partition of its own"),
                ),
                None => on_system_disk(params, profile, claim).or_else(|| taken_by_ignition(profile, claim)),
            };
            found.extend(error);
        }
    }
}

/// Whether `device` is `disk` or one of its partitions, as far as names tell.
fn is_on(device: &str, disk: &str) -> bool {
    let separator = match disk {
        _ if disk.starts_with("/dev/disk/") => "-part",
        _ if disk.ends_with(|last: char| last.is_ascii_digit()) => "p",
        _ => "",
    };
    let number = device.strip_prefix(disk).and_then(|rest| rest.strip_prefix(separator));
    let has_partitions = !disk.starts_with("/dev/mapper/") && !disk.starts_with("/dev/md/");
    device == disk || (has_partitions && number.is_some_and(|number| number.parse::<u8>().is_ok()))
}

fn on_system_disk(params: &Params, profile: &Profile, claim: &Claim) -> Option<Diagnostic> {
    let settings = &profile.settings;
    let disk = if params.cluster.format.is_stack() { "/dev/vda" } else { settings.install_disk.as_deref()? };
    let may_be_added = claim.device != disk && !settings.ignition_storage("disks").is_empty();
    let error = Diagnostic::error(format!("{} is where the system is installed", claim.device)).at(claim.place);
    let error = error.also(profile.place(&["install_disk"]), "the system's disk");
    (is_on(claim.device, disk) && !may_be_added)
        .then(|| error.help("name another disk, or a partition that `ignition.storage.disks` adds"))
}

fn taken_by_ignition(profile: &Profile, claim: &Claim) -> Option<Diagnostic> {
    let device = claim.device;
    let takes = |list: &str, entry: &serde_json::Value| match list {
        "disks" => entry["device"] == device && entry["partitions"].as_array().is_some_and(|all| !all.is_empty()),
        "raid" => entry["devices"].as_array().is_some_and(|all| all.iter().any(|member| member == device)),
        "filesystems" => entry["device"] == device && entry["format"] != claim.format && entry["format"] != "none",
        _ => entry["device"] == device,
    };
    let mut lists = ["disks", "raid", "luks", "filesystems"].into_iter();
    let list = lists.find(|list| profile.settings.ignition_storage(list).iter().any(|entry| takes(list, entry)))?;
    let error = Diagnostic::error(format!("Ignition puts something else than {} on {device}", claim.format));
    let error = error.at(claim.place).also(profile.place(&["ignition", "storage", list]), "here");
    Some(error.help("name the partition, array or volume that Ignition makes, or give both the same format"))
}

pub fn swap(params: &Params, found: &mut Vec<Diagnostic>) {
    for profile in params.profiles() {
        let Some(swap) = &profile.settings.swap else { continue };
        let mut refuse = |message: &str, key: &str, help: &str| {
            let error = Diagnostic::error(message).at(profile.place(&["swap", key])).at(profile.place(&["swap"]));
            found.push(error.help(help));
        };
        let kinds = [swap.device.is_some(), swap.file.is_some(), swap.zram];
        if kinds.into_iter().filter(|is_given| *is_given).count() != 1 {
            let help = "give one; `null` takes away one that is inherited";
            refuse("`swap` takes exactly one of `device`, `file` and `zram`", "", help);
            continue;
        }
        if swap.device.is_some() && swap.size.is_some() {
            refuse("swap takes the whole of its `device`", "size", "remove `size`");
        }
        let Some(file) = &swap.file else { continue };
        if swap.size.is_none() {
            refuse("a swap file needs a `size`", "file", "add it, like `size: 4G`");
        }
        let is_folder = |path: &str| is_within(path, file);
        let is_taken = crate::layout::is_shared_folder(file)
            || profile.settings.mounts.keys().any(|path| is_folder(path))
            || profile.files.iter().any(|own| is_folder(&own.path));
        let is_on_disk =
            params.cluster.os.unwritable(file).is_none() && !SYSTEM_FOLDERS.iter().any(|it| is_within(file, it));
        if is_taken || !is_on_disk {
            let help = "use a path of its own below /var, such as /var/swapfile";
            refuse(&format!("a swap file cannot be made at {file}"), "file", help);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_on;

    #[test]
    fn partitions_are_told_from_other_disks() {
        for (device, disk) in [
            ("/dev/sda9", "/dev/sda"),
            ("/dev/nvme0n1p2", "/dev/nvme0n1"),
            ("/dev/disk/by-id/wwn-1-part2", "/dev/disk/by-id/wwn-1"),
        ] {
            assert!(is_on(device, disk), "{device}");
        }
        for (device, disk) in [
            ("/dev/sdaa", "/dev/sda"),
            ("/dev/sda10", "/dev/sda1"),
            ("/dev/nvme0n12", "/dev/nvme0n1"),
            ("/dev/disk/by-label/data2", "/dev/disk/by-label/data"),
            ("/dev/mapper/data2", "/dev/mapper/data"),
        ] {
            assert!(!is_on(device, disk), "{device}");
        }
    }
}
