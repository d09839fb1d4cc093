//! Where Flatcar and Fedora CoreOS publish their images for QEMU, and their signing keys.

use anyhow::{Context, Result};

use super::download::Downloader;
use crate::netboot::release::{FEDORA_BUILDS, fedora_arch, folder, mirrored};
use crate::params::{Os, Params};
use crate::rehearsal::HOST_ARCH;

/// The primary key of "Flatcar Buildbot (Official Builds)". Its subkeys change each year, so the key itself is fetched.
const FLATCAR_FINGERPRINT: &str = "F88CFEDEFF29A5B4D9523864E25D9AED0593B34A";
const FLATCAR_KEY: &str = "www.flatcar.org/security/image-signing-key/Flatcar_Image_Signing_Key.asc";
/// Each release of Fedora has a new key, which no fingerprint here could know. So they never come from a mirror.
const FEDORA_KEYS: &str = "https://fedoraproject.org/fedora.gpg";

pub struct Site<'a> {
    params: &'a Params,
    is_fedora: bool,
}

impl<'a> Site<'a> {
    pub fn new(params: &'a Params) -> Self {
        Self { params, is_fedora: params.cluster.os == Os::FedoraCoreos }
    }

    pub fn name(&self) -> String {
        format!("{}-{}-{HOST_ARCH}", self.params.cluster.os, self.params.cluster.netboot.channel)
    }

    /// The one that the parameters name, or else the channel's newest.
    pub fn version(&self, downloader: &Downloader) -> Result<String> {
        let given = &self.params.cluster.netboot;
        if let Some(version) = given.os_version.as_ref().filter(|version| *version != "current") {
            return Ok(version.clone());
        }
        let url = match self.is_fedora {
            true => mirrored(self.params, &format!("{FEDORA_BUILDS}/streams/{}.json", given.channel)),
            false => format!("{}/version.txt", folder(self.params, HOST_ARCH, "current")),
        };
        let text = String::from_utf8_lossy(&downloader.bytes(&url)?).into_owned();
        let index: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let version = match self.is_fedora {
            true => index["architectures"][fedora_arch(HOST_ARCH)]["artifacts"]["qemu"]["release"].as_str(),
            false => text.lines().find_map(|line| line.strip_prefix("FLATCAR_VERSION=")),
        };
        // It becomes part of a path.
        let is_number = |version: &&str| version.split('.').all(|part| part.parse::<u32>().is_ok());
        version.filter(is_number).map(str::to_owned).with_context(|| format!("{url} names no release for {HOST_ARCH}"))
    }

    pub fn image(&self, version: &str) -> String {
        let name = match HOST_ARCH {
            _ if self.is_fedora => format!("fedora-coreos-{version}-qemu.{}.qcow2.xz", fedora_arch(HOST_ARCH)),
            "arm64" => "flatcar_production_qemu_uefi_image.img".to_owned(),
            _ => "flatcar_production_qemu_image.img".to_owned(),
        };
        format!("{}/{name}", folder(self.params, HOST_ARCH, version))
    }

    pub fn keys(&self) -> String {
        if self.is_fedora { FEDORA_KEYS.to_owned() } else { mirrored(self.params, FLATCAR_KEY) }
    }

    /// The one primary key that may sign, if it is known.
    pub fn fingerprint(&self) -> Option<&'static str> {
        (!self.is_fedora).then_some(FLATCAR_FINGERPRINT)
    }
}
