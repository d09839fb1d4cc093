//! Whether the nodes can fetch and load their `system_extensions`.

use crate::diagnostic::{Diagnostic, closest, rules};
use crate::params::{Os, Params, Payload, Profile};

rules! {
    /// A system extension that the node may not get, or one with a `url` and no `sha256`.
    pub EXTENSION = ("extension", Host, Either);
    /// Flatcar does not boot if its release lacks an extension, such as an NVIDIA driver for arm64. A later release may
    /// have it.
    UNKNOWN_EXTENSION = ("unknown-extension", Risks, Risk);
}

/// The extensions that Flatcar releases offer, besides NVIDIA's drivers, whose names have a version.
const OF_RELEASE: [&str; 5] = ["incus", "overlaybd", "podman", "python", "zfs"];
const NVIDIA: &str = "nvidia-drivers-";
/// Each is there with and without `-open`, for amd64 alone.
const NVIDIA_VERSIONS: [&str; 3] = ["535", "550", "570"];
const OF_LTS: [&str; 3] = ["podman", "python", "zfs"];

pub fn extensions(params: &Params, found: &mut Vec<Diagnostic>) {
    let os = params.cluster.os;
    for profile in params.profiles().into_iter().filter(|profile| !profile.settings.system_extensions.is_empty()) {
        if os != Os::Flatcar {
            let error = Diagnostic::error(format!("`system_extensions` are Flatcar's, and the system is {os}"));
            let help = "remove them, and bring the programs in `files` or in a container";
            found.push(error.at(profile.place(&["system_extensions"])).help(help));
            continue;
        }
        for (name, extension) in &profile.settings.system_extensions {
            let finding = match (&extension.url, &extension.sha256) {
                (Some(_), Some(_)) => None,
                (Some(_), None) => Some(
                    Diagnostic::error(format!("the extension `{name}` runs as root, so its `url` needs a `sha256`"))
                        .help("add what `sha256sum` prints for the image"),
                ),
                (None, Some(_)) => Some(
                    Diagnostic::error(format!("the extension `{name}` has a `sha256` and no `url`"))
                        .help("add the `url`; Flatcar verifies the extensions of its release by itself"),
                ),
                (None, None) => of_release(params, profile, name),
            };
            found.extend(finding.map(|finding| finding.at(profile.place(&["system_extensions", name]))));
        }
    }
}

/// Flatcar fetches these in its initramfs, and does not boot without them.
fn of_release(params: &Params, profile: &Profile, name: &str) -> Option<Diagnostic> {
    let cluster = &params.cluster;
    let arguments = &profile.settings.kernel_arguments;
    let has_own_server = arguments.iter().any(|argument| argument.starts_with("flatcar.release_file_server_url="));
    let is_closed = cluster.download_mirror.is_some() || cluster.https_proxy.is_some() || cluster.http_proxy.is_some();
    if let Some(error) = absent(params, profile, name).and_then(|error| params.unless_allowed(UNKNOWN_EXTENSION, error))
    {
        Some(error)
    } else if cluster.format.payload(cluster.os) == Payload::CloudConfig {
        let message = format!("Flatcar loads `{name}` before it reads a cloud-config, so only from the second boot on");
        Some(Diagnostic::warning(message).help("use the format `ignition`, or reboot each new node once"))
    } else if !OF_RELEASE.contains(&name) && !name.starts_with(NVIDIA) {
        let message = format!("Flatcar is not known to offer `{name}`, and does not boot if it cannot fetch it");
        let help = closest(name, OF_RELEASE).map_or_else(
            || format!("give its `url` and `sha256`, or name one of {} and {NVIDIA}VERSION", OF_RELEASE.join(", ")),
            |meant| format!("did you mean `{meant}`?"),
        );
        Some(Diagnostic::warning(message).help(help))
    } else if is_closed && !has_own_server {
        let message = format!("Flatcar fetches `{name}` with neither proxy nor mirror, and does not boot if it cannot");
        let help = "name your own server in `kernel_arguments`, as `flatcar.release_file_server_url=URL`";
        Some(Diagnostic::warning(message).help(help))
    } else {
        None
    }
}

/// An error for an extension that Flatcar has, but not in this version, channel or architecture.
fn absent(params: &Params, profile: &Profile, name: &str) -> Option<Diagnostic> {
    let driver = name.strip_prefix(NVIDIA).map(|version| version.trim_end_matches("-open"));
    let is_lts = params.cluster.netboot.is_lts();
    let (what, help) = match driver {
        _ if is_lts && !OF_LTS.contains(&name) && (driver.is_some() || OF_RELEASE.contains(&name)) => {
            (format!("Flatcar LTS has no `{name}`"), format!("it has {}; use the channel `stable`", OF_LTS.join(", ")))
        }
        Some(_) if profile.settings.arch != "amd64" => {
            (format!("Flatcar has `{name}` only for amd64"), "give the `url` and `sha256` of your own build".to_owned())
        }
        Some(version) if !NVIDIA_VERSIONS.contains(&version) => {
            (format!("Flatcar has no `{name}`"), format!("its drivers are {}", NVIDIA_VERSIONS.join(", ")))
        }
        _ => return None,
    };
    Some(Diagnostic::error(format!("{what}, and does not boot if it cannot fetch it")).help(help))
}
