//! Where each operating system keeps the files that boot it from the network, and what its kernel is told.

use serde::Serialize;

use crate::components::derived::Artifact;
use crate::diagnostic::Diagnostic;
use crate::params::{Os, Params, Payload};

/// The first Fedora CoreOS whose kernel has a dot before the architecture in its name, not a hyphen.
const DOTTED_KERNEL: u32 = 42;

pub const FEDORA_BUILDS: &str = "builds.coreos.fedoraproject.org";

pub fn fedora_arch(arch: &str) -> &'static str {
    if arch == "arm64" { "aarch64" } else { "x86_64" }
}

/// The host and path of a release's folder on its own site.
fn home(params: &Params, arch: &str, version: &str) -> String {
    let channel = &params.cluster.netboot.channel;
    match params.cluster.os {
        Os::Flatcar => format!("{channel}.release.flatcar-linux.net/{arch}-usr/{version}"),
        Os::ContainerLinux => format!("{channel}.release.core-os.net/amd64-usr/{version}"),
        Os::FedoraCoreos => format!("{FEDORA_BUILDS}/prod/streams/{channel}/builds/{version}/{}", fedora_arch(arch)),
    }
}

/// The URL that a release's files are fetched from.
pub fn folder(params: &Params, arch: &str, version: &str) -> String {
    params.cluster.netboot.os_url.clone().unwrap_or_else(|| mirrored(params, &home(params, arch, version)))
}

pub fn mirrored(params: &Params, host_and_path: &str) -> String {
    let mirror = params.cluster.download_mirror.as_ref();
    mirror.map_or_else(|| format!("https://{host_and_path}"), |mirror| format!("{mirror}/{host_and_path}"))
}

pub struct Release {
    os: Os,
    /// The folder that machines fetch from.
    pub url: String,
    upstream: String,
    kernel: String,
    initrd: String,
    /// Fedora CoreOS's root file system, or else the disk image that the installer fetches.
    image: String,
}

/// In the form of a Matchbox profile's `boot`.
#[derive(Serialize)]
pub struct Boot {
    kernel: String,
    initrd: [String; 1],
    args: Vec<String>,
}

impl Release {
    pub fn new(params: &Params, arch: &str) -> Result<Self, Box<Diagnostic>> {
        let cluster = &params.cluster;
        let given = &params.cluster.netboot;
        let refusal = |message: &str, help: &str| {
            let place = ["netboot", "os", "kube_version"].into_iter().find_map(|key| params.place(key));
            Box::new(Diagnostic::error(message).at(place).help(help))
        };
        let version = given.os_version.as_deref().unwrap_or("current");
        let named = |prefix| {
            ["pxe.vmlinuz", "pxe_image.cpio.gz", "image.bin.bz2"].map(|end| format!("{prefix}_production_{end}"))
        };
        let [kernel, initrd, image] = match cluster.os {
            Os::Flatcar => named("flatcar"),
            Os::ContainerLinux if given.os_url.is_none() => {
                return Err(refusal(
                    "Container Linux has no release site any more, so `netboot.os_url` is required",
                    "set it to the URL of a folder that holds coreos_production_pxe.vmlinuz and the images",
                ));
            }
            Os::ContainerLinux => named("coreos"),
            Os::FedoraCoreos => {
                let major =
                    version.split_once('.').and_then(|(major, _)| major.parse::<u32>().ok()).ok_or_else(|| {
                        refusal(
                            "Fedora CoreOS has the release in its file names, so `netboot.os_version` must name one",
                            "give it in full, like `netboot: {os_version: 44.20260802.3.1}`",
                        )
                    })?;
                let arch = fedora_arch(arch);
                let separator = if major < DOTTED_KERNEL { '-' } else { '.' };
                let ends =
                    [format!("kernel{separator}{arch}"), format!("initramfs.{arch}.img"), format!("rootfs.{arch}.img")];
                ends.map(|end| format!("fedora-coreos-{version}-live-{end}"))
            }
        };
        let (url, upstream) = (folder(params, arch, version), format!("https://{}", home(params, arch, version)));
        Ok(Self { os: cluster.os, url, upstream, kernel, initrd, image })
    }

    /// Runs the system from memory, with the config at `config_url`.
    pub fn boot(&self, payload: Payload, config_url: &str, more_arguments: &[String]) -> Boot {
        let Self { url, kernel, initrd, image, .. } = self;
        let arguments = match (self.os, payload) {
            (Os::FedoraCoreos, _) => format!(
                "initrd=main coreos.live.rootfs_url={url}/{image} ignition.firstboot ignition.platform.id=metal \
                 ignition.config.url={config_url}"
            ),
            (_, Payload::Ignition) => format!("initrd={initrd} flatcar.first_boot=1 ignition.config.url={config_url}"),
            (_, Payload::CloudConfig) => format!("initrd={initrd} cloud-config-url={config_url}"),
        };
        let name = if self.os == Os::FedoraCoreos { "--name main " } else { "" };
        Boot {
            kernel: format!("{url}/{kernel}"),
            initrd: [format!("{name}{url}/{initrd}")],
            args: arguments
                .split(' ')
                .map(str::to_owned)
                .chain(more_arguments.iter().map(without_grubs_escape))
                .collect(),
        }
    }

    pub fn artifacts(&self, installs: bool) -> Vec<Artifact> {
        let mut names = vec![self.kernel.clone(), self.initrd.clone()];
        if self.os == Os::FedoraCoreos {
            names.push(self.image.clone());
        } else if installs {
            names.extend([self.image.clone(), format!("{}.sig", self.image)]);
        }
        let artifact = |name| Artifact {
            kind: "boot",
            source: format!("{}/{name}", self.url),
            upstream: format!("{}/{name}", self.upstream),
            name: None,
        };
        names.into_iter().map(artifact).collect()
    }
}

/// GRUB needs `\$` for a dollar sign, and iPXE would pass the backslash on.
fn without_grubs_escape(argument: impl AsRef<str>) -> String {
    argument.as_ref().replace("\\$", "$")
}
