//! Which of a role's files travel together, and how: compressed in the user data, or from the user's own URL.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use super::hidden::{Hidden, has_tokens};
use super::late::{LateValues, token};
use super::payload::Payload;
use crate::format::{Carriage, cloud_config, gzip, ignition, packed};
use crate::layout::{HEAT_PARAMS, HOSTNAME, NETWORKD_DIRECTORY};
use crate::node::{File, Maker, NodeConfig, System, UnitState};
use crate::text::{digest, joined};

/// The folder of the output that holds the files to host.
pub const HOSTED_FOLDER: &str = "hosted/";
const SHA256_DIGITS: usize = 64;

/// Nothing reads these before the archive is unpacked, early in the first boot.
const READ_LATE: [&str; 3] = ["/etc/kubekiln/", "/etc/kubernetes/", HEAT_PARAMS];
/// A node may need these to fetch the archive, and coreos-cloudinit itself acts on the host name.
const READ_EARLY: [&str; 5] = [HOSTNAME, "/etc/hosts", "/etc/resolv.conf", NETWORKD_DIRECTORY, "/etc/ssl/certs/"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style<'a> {
    /// Heat fills the late values into each file that has them.
    Plain,
    /// The node fills them in, so those files can be compressed too.
    Packed,
    /// The same, and the node fetches the packed files from below this URL.
    Hosted(&'a str),
}

/// A file that the user must serve.
pub struct Hosted {
    pub name: String,
    pub text: String,
}

impl Hosted {
    /// The file, its URL and its digest.
    fn new(base_url: &str, group: &str, extension: &str, text: String) -> (Self, String, String) {
        let digest = digest(text.as_bytes(), SHA256_DIGITS);
        let name = format!("{group}-{digest}.{extension}");
        let url = hosted_url(base_url, &name);
        (Self { name, text }, url, digest)
    }
}

pub fn hosted_url(base_url: &str, name: &str) -> String {
    format!("{}/{name}", base_url.trim_end_matches('/'))
}

#[derive(Default)]
pub struct Packing {
    /// The files that travel together. Each is the same in every variant, and none holds a secret.
    pub files: Vec<Rc<File>>,
    /// The entries of a cloud-config that carry them. With Ignition, the tail does.
    pub entries: String,
    /// It is the same in every variant, so it may name a unit that one has no use for.
    pub tail: String,
    /// The file of late values, if the node fills them in.
    pub values: Option<Rc<File>>,
    pub hosted: Option<Hosted>,
}

pub struct Packer<'a> {
    /// The role or pool.
    pub group: &'a str,
    pub payload: Payload,
    pub late: &'a LateValues,
    pub variants: &'a [NodeConfig],
    /// The variant that has every unit.
    pub fullest: &'a NodeConfig,
    /// Stands for a config, in base64, with all of the system but its units.
    pub hidden_settings: Option<&'a str>,
}

impl Packer<'_> {
    pub fn pack(&self, style: Style) -> Packing {
        let is_everywhere = |file: &Rc<File>| self.variants.iter().all(|other| other.file(&file.path) == Some(file));
        let shared = self.fullest.files.iter().filter(|file| !Hidden::is_needed_for(file) && is_everywhere(file));
        let (archived, others): (Vec<_>, Vec<_>) =
            shared.cloned().partition(|file| style != Style::Plain && self.is_for_archive(file));
        let archive = (style != Style::Plain).then(|| packed::archive(&archived));
        let values = archive.as_deref().map(|archive| self.values(archive));
        let mut packing = match self.payload {
            Payload::CloudConfig => self.cloud_config(style, archive),
            Payload::Ignition => {
                self.ignition(style, archive, others.into_iter().filter(|file| !has_tokens(file)).collect())
            }
        };
        packing.files.extend(archived);
        Packing { values, ..packing }
    }

    fn is_for_archive(&self, file: &File) -> bool {
        let is_in = |starts: &[&str]| starts.iter().any(|start| file.path.starts_with(start));
        // coreos-cloudinit enables units before it starts the one that unpacks.
        let is_unit = file.unit().is_some_and(|(_, dropin)| dropin.is_none());
        let is_in_time = match self.payload {
            Payload::CloudConfig => !is_in(&READ_EARLY) && !is_unit,
            Payload::Ignition => has_tokens(file) && is_in(&READ_LATE),
        };
        is_in_time && packed::can_hold(file) && (!has_tokens(file) || packed::plain_text(file).is_some())
    }

    fn values(&self, archive: &str) -> Rc<File> {
        let names = self.late.all.iter().map(|value| value.name()).filter(|name| archive.contains(&token(name)));
        let lines: String = names.map(|name| format!("{}={}\n", name.to_uppercase(), token(name))).collect();
        Rc::new(File::new(packed::VALUES, lines, 0o600))
    }

    fn cloud_config(&self, style: Style, archive: Option<String>) -> Packing {
        let Some(archive) = archive else {
            return Packing { tail: cloud_config::tail(self.fullest), ..Packing::default() };
        };
        let (entry, hosted) = if let Style::Hosted(base_url) = style {
            let (hosted, url, digest) = Hosted::new(base_url, self.group, "txt", archive);
            let source = File::new(packed::SOURCE, format!("{digest} {url}\n"), 0o644);
            (cloud_config::entry(&source, Carriage::Readable), Some(hosted))
        } else {
            (cloud_config::entry(&File::new(packed::ARCHIVE, archive, 0o600), Carriage::Compressed), None)
        };
        let entries = entry + &cloud_config::entry(&packed::script(), Carriage::Compressed);
        Packing { entries, tail: cloud_config::unpacking_tail(self.fullest), hosted, ..Packing::default() }
    }

    /// Ignition itself writes the `constant` files, from a config that it merges.
    fn ignition(&self, style: Style, archive: Option<String>, constant: Vec<Rc<File>>) -> Packing {
        let mut system = match self.hidden_settings {
            Some(_) => System { units: self.fullest.system.units.clone(), ..System::default() },
            None => System::clone(&self.fullest.system),
        };
        let mut entries: Vec<String> = constant.iter().map(|file| entry_to_compress(file)).collect();
        if let Some(archive) = archive {
            let machinery = [File::new(packed::ARCHIVE, archive, 0o600), packed::script(), packed::ignition_unit()];
            entries.extend(machinery.iter().map(|file| ignition::entry(file, Carriage::Readable)));
            system.units.insert(packed::UNIT.to_owned(), UnitState::Enabled);
        }
        let inner = [ignition::HEAD, &joined(entries, ignition::SEPARATOR), &ignition::tail(&system, &[])].concat();

        let (mut settings, first, hosted) = if let Style::Hosted(base_url) = style {
            let (hosted, url, digest) = Hosted::new(base_url, self.group, "ign", inner);
            let source = json!({"source": url, "verification": {"hash": format!("sha256-{digest}")}});
            (self.fetch_settings(base_url, &system), source, Some(hosted))
        } else {
            (json!({}), compressed_source(inner.as_bytes()), None)
        };
        let hidden = self.hidden_settings.map(|settings| json!({"source": format!("data:;base64,{settings}")}));
        settings["config"]["merge"] = [first].into_iter().chain(hidden).collect();
        let outer = System { other: Map::from_iter([("ignition".to_owned(), settings)]), ..System::default() };
        Packing { files: constant, tail: ignition::tail(&outer, &[]), hosted, ..Packing::default() }
    }

    /// What Ignition must know before it fetches: the user's own settings for that, and the CAs that nodes trust.
    fn fetch_settings(&self, base_url: &str, system: &System) -> Value {
        let own = system.other.get("ignition").and_then(Value::as_object).into_iter().flatten();
        let mut settings: Value =
            own.filter(|(key, _)| *key != "config").map(|(key, value)| (key.clone(), value.clone())).collect();
        let is_trust = |file: &&Rc<File>| file.provenance.template == Some("common/ca-certificates.pem");
        let trust = self.fullest.files.iter().find(is_trust).filter(|file| !file.provenance.secret);
        if let Some(trust) = trust.filter(|_| base_url.starts_with("https:")) {
            let list = &mut settings["security"]["tls"]["certificateAuthorities"];
            let own = list.as_array().into_iter().flatten().cloned();
            *list = own.chain([compressed_source(&trust.content)]).collect();
        }
        settings
    }
}

fn compressed_source(content: &[u8]) -> Value {
    json!({"compression": "gzip", "source": format!("data:;base64,{}", STANDARD.encode(gzip(content)))})
}

/// Percent-encoded text shares its words with the other files. Random text compresses better in base64.
fn entry_to_compress(file: &File) -> String {
    let readable = ignition::entry(file, Carriage::Readable);
    if file.provenance.maker != Maker::User {
        return readable;
    }
    let base64 = ignition::entry(file, Carriage::Base64);
    if gzip(base64.as_bytes()).len() < gzip(readable.as_bytes()).len() { base64 } else { readable }
}
