//! Which of a role's files travel together, and how: compressed in the user data, or from the user's own URL.

use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::hidden::{Hidden, has_tokens};
use super::late::{LateValues, token};
use super::payload::Payload;
use crate::format::{Carriage, cloud_config, gzip, ignition, packed, quick_gzip};
use crate::layout::{
    CONTAINERD_CONFIG, DISK_SCRIPT, HEAT_PARAMS, OWN_PROGRAM_DIRECTORY, OWN_SETTINGS_DIRECTORY, SCRIPT_LIBRARY,
};
use crate::node::{File, Maker, NodeConfig, System, UnitState};
use crate::text::digest;

/// The folder of the output that holds the files to host.
pub const HOSTED_FOLDER: &str = "hosted/";
const SHA256_DIGITS: usize = 64;

/// Nothing reads these before the archive is unpacked, early in the first boot.
const READ_LATE: [&str; 5] =
    [OWN_SETTINGS_DIRECTORY, "/etc/kubernetes/", CONTAINERD_CONFIG, HEAT_PARAMS, OWN_PROGRAM_DIRECTORY];
/// A disk is prepared before the archive's files in /opt are written.
const READ_BY_DISKS: [&str; 2] = [DISK_SCRIPT, SCRIPT_LIBRARY];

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
        let is_users = matches!(file.provenance.maker, Maker::User | Maker::UserAddon);
        let is_for_disks = is_in(&READ_BY_DISKS) && self.fullest.file(READ_BY_DISKS[0]).is_some();
        let is_in_time = match self.payload {
            Payload::CloudConfig => packed::suits_cloud_config(file),
            // Unescaped, kubekiln's own text compresses better here than in Ignition's list.
            Payload::Ignition => is_in(&READ_LATE) && !is_for_disks && (has_tokens(file) || !is_users),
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
        let entries = entry + &cloud_config::entry(&packed::script(self.payload), Carriage::Compressed);
        Packing { entries, tail: cloud_config::unpacking_tail(self.fullest), hosted, ..Packing::default() }
    }

    /// Ignition itself writes the `constant` files, from a config that it merges.
    fn ignition(&self, style: Style, archive: Option<String>, constant: Vec<Rc<File>>) -> Packing {
        let mut system = match self.hidden_settings {
            Some(_) => System { units: self.fullest.system.units.clone(), ..System::default() },
            None => System::clone(&self.fullest.system),
        };
        let mut files = constant.clone();
        let mut archive = archive.map(|archive| File::new(packed::ARCHIVE, archive, 0o600));
        if archive.is_some() {
            files.extend(packed::ignition_machinery().map(Rc::new));
            system.units.extend(packed::UNITS.map(|unit| (unit.to_owned(), UnitState::Enabled)));
        }
        files.extend(archive.take_if(|_| style != Style::Packed).map(Rc::new));
        let inner = ignition::to_compress(&files, &system);

        let (mut settings, first, hosted) = if let Style::Hosted(base_url) = style {
            let (hosted, url, digest) = Hosted::new(base_url, self.group, "ign", inner);
            let source = json!({"source": url, "verification": {"hash": format!("sha256-{digest}")}});
            (self.fetch_settings(base_url, &system), source, Some(hosted))
        } else {
            // What does not fit in the plain style is packed, and only then squeezed.
            let compress = if style == Style::Plain { quick_gzip } else { gzip };
            (json!({}), ignition::gzip_source(&compress(inner.as_bytes())), None)
        };
        let hidden = self.hidden_settings.map(|settings| json!({"source": format!("data:;base64,{settings}")}));
        settings["config"]["merge"] = [first].into_iter().chain(hidden).collect();
        let outer = System { other: Map::from_iter([("ignition".to_owned(), settings)]), ..System::default() };
        let archive = archive.map(|file| [ignition::SEPARATOR, &ignition::entry(&file, Carriage::Compressed)].concat());
        let tail = archive.unwrap_or_default() + &ignition::tail(&outer, &[]);
        Packing { files: constant, tail, hosted, ..Packing::default() }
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
            *list = own.chain([ignition::compressed_source(&trust.content)]).collect();
        }
        settings
    }
}
