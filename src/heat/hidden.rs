//! The secrets of a role's user data. Each is a hidden parameter of the stack, and the templates hold only its name.

use std::collections::HashMap;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha384};

use super::group::Group;
use super::late::TOKEN_START;
use super::payload::Payload;
use crate::format::{Carriage, gzip, ignition};
use crate::layout::PKI_DIRECTORY;
use crate::node::{Claim, File, NodeConfig, Provenance, System};
use crate::params::Profile;
use crate::secret_scan::PLACEHOLDER;
use crate::text::digest;

/// A smaller file gains nothing from gzip.
const WORTH_COMPRESSING: usize = 1024;

pub const MARKER_START: &str = "__HIDDEN_";

/// Stands for a hidden parameter until the file around it is encoded, which would escape a `$`.
pub fn marker(parameter: &str) -> String {
    format!("{MARKER_START}{parameter}__")
}

pub fn has_tokens(file: &File) -> bool {
    file.text().is_some_and(|text| text.contains(TOKEN_START))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The whole file, in base64.
    Whole,
    /// The whole file, in gzip and base64.
    Compressed,
    /// The text between two of the file's late values, escaped for the payload.
    Stretch,
    /// No file, but an Ignition config with the users, kernel arguments and `ignition`, in base64.
    FirstBoot,
}

#[derive(Clone)]
pub struct SecretFile {
    pub parameter: String,
    pub file: Rc<File>,
    pub form: Form,
    /// `None` while secrets are concealed.
    pub value: Option<String>,
    /// For checking the user data while `value` is unknown. It is no longer than a real one would be.
    pub stand_in: String,
}

impl SecretFile {
    pub fn description(&self) -> String {
        let path = &self.file.path;
        match self.form {
            Form::Whole => format!("The content of {path}, in base64."),
            Form::Compressed => format!("The content of {path}, in gzip and base64."),
            Form::Stretch => format!("A part of {path}, as kubekiln rendered it."),
            Form::FirstBoot => "The users, kernel arguments and Ignition settings, in base64.".to_owned(),
        }
    }
}

pub struct Hidden {
    prefix: String,
    payload: Payload,
    is_driver: bool,
    pub all: Vec<SecretFile>,
    /// How many of them each path has.
    counts: HashMap<String, usize>,
    /// For each version of a secret file, what the templates hold in its place.
    published: HashMap<(String, Vec<u8>), (File, Carriage)>,
}

impl Hidden {
    pub fn new(group: Group, payload: Payload, is_driver: bool) -> Self {
        // In a driver, a pool's template can stand in for the minions'.
        let prefix = if is_driver { group.role.to_string() } else { group.key() };
        Self { prefix, payload, is_driver, all: Vec::new(), counts: HashMap::new(), published: HashMap::new() }
    }

    /// Whether the templates can hold `file` as it is. A declared secret with late values has no others.
    pub fn is_needed_for(file: &File) -> bool {
        let holds_rendered_secret =
            || file.provenance.claim == Claim::Inferred || file.text().is_some_and(|text| text.contains(PLACEHOLDER));
        file.provenance.secret && (!has_tokens(file) || holds_rendered_secret())
    }

    /// What the templates hold in place of `file`, and how, if it is hidden.
    pub fn published(&self, file: &File) -> Option<&(File, Carriage)> {
        file.provenance.secret.then(|| self.published.get(&(file.path.clone(), file.content.clone()))).flatten()
    }

    /// `real` is the same file with its secrets read.
    pub fn add_file(&mut self, file: &Rc<File>, real: Option<&File>) {
        let key = (file.path.clone(), file.content.clone());
        if self.published.contains_key(&key) {
            return;
        }
        let (content, carriage) = if has_tokens(file) {
            (self.add_stretches(file, real), Carriage::Readable)
        } else {
            self.add_whole(file, real)
        };
        self.published.insert(key, (File { content: content.into_bytes(), ..File::clone(file) }, carriage));
    }

    fn add_whole(&mut self, file: &Rc<File>, real: Option<&File>) -> (String, Carriage) {
        // Only an inferred secret has its real size in a review, where the same choice must be made.
        let is_long = file.provenance.claim == Claim::Inferred && file.content.len() >= WORTH_COMPRESSING;
        let from_magnum = like_magnums(file).filter(|_| self.is_driver);
        let compress = is_long || from_magnum.is_some();
        let encode = |content: &[u8]| if compress { STANDARD.encode(gzip(content)) } else { STANDARD.encode(content) };
        let (form, carriage) =
            if compress { (Form::Compressed, Carriage::EncodedGzip) } else { (Form::Whole, Carriage::Encoded) };
        let value = real.map(|real| encode(&real.content));
        (self.add(file, form, value, encode(&from_magnum.unwrap_or_else(|| least_content(file)))), carriage)
    }

    /// Heat must still fill in the late values, so only the text around them is hidden.
    fn add_stretches(&mut self, file: &Rc<File>, real: Option<&File>) -> String {
        let real_parts = real.and_then(File::text).map(around_tokens);
        let mut content = String::new();
        for (index, (stretch, token)) in around_tokens(file.text().unwrap_or_default()).into_iter().enumerate() {
            let payload = self.payload;
            let value = real_parts.as_ref().map(|parts| parts.get(index).map_or("", |(stretch, _)| stretch));
            if !stretch.is_empty() {
                let value = value.map(|value| payload.escape_lines(value));
                content += &self.add(file, Form::Stretch, value, payload.escape_lines(stretch));
            }
            content += token;
        }
        content
    }

    /// Hides all of `system` but its units, if it holds a secret. Returns the marker that stands for it.
    pub fn add_system(&mut self, profile: &Profile, system: &System, real: Option<&System>) -> Option<String> {
        let has_password = system.users.values().any(|user| user.password_hash.is_some());
        let keys = profile.first_boot_secret().or(has_password.then(|| vec!["users".to_owned()]))?;
        let provenance = Provenance { place: profile.place(&[&keys[0]]).cloned(), ..Provenance::default() };
        let file = Rc::new(File { provenance, ..File::new(format!("`{}`", keys.join(".")), "", 0o600) });
        let encode = |system: &System| {
            let settings = System { units: Default::default(), ..system.clone() };
            STANDARD.encode(ignition::document_of(&settings))
        };
        let stand_in = encode(&System { other: Default::default(), ..system.clone() });
        Some(self.add(&file, Form::FirstBoot, real.map(encode), stand_in))
    }

    fn add(&mut self, file: &Rc<File>, form: Form, value: Option<String>, stand_in: String) -> String {
        let stem = match (form, file.path.strip_prefix(PKI_DIRECTORY)) {
            (Form::FirstBoot, _) => "first_boot_settings".to_owned(),
            (_, Some(name)) => name.to_owned(),
            _ => format!("{}_{}", file.path.rsplit('/').next().unwrap_or_default(), digest(file.path.as_bytes(), 6)),
        };
        let name = stem.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let parameter = match *self.counts.entry(file.path.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => format!("{}_{name}", self.prefix),
            number => format!("{}_{name}_{number}", self.prefix),
        };
        let marker = marker(&parameter);
        self.all.push(SecretFile { parameter, file: Rc::clone(file), form, value, stand_in });
        marker
    }
}

/// Each stretch of `text` with the late value's token that follows it. The last one has the final line break instead.
fn around_tokens(mut text: &str) -> Vec<(&str, &str)> {
    let mut parts = Vec::new();
    while let Some(start) = text.find(TOKEN_START) {
        let name = start + TOKEN_START.len();
        let end = text[name..].find("__").map_or(name, |length| name + length + "__".len());
        parts.push((&text[..start], &text[start..end]));
        text = &text[end..];
    }
    parts.push(text.split_at(text.trim_end_matches('\n').len()));
    parts
}

/// For a secret that has not been read. `check` must not refuse for its size what `render` would accept.
fn least_content(secret: &File) -> Vec<u8> {
    // A P-256 key and its certificate, the smallest that a bundle holds.
    const KEY_BYTES: usize = 240;
    const CERTIFICATE_BYTES: usize = 500;
    match secret.path.strip_prefix(PKI_DIRECTORY) {
        Some(name) if name.ends_with("-key.pem") => vec![b'x'; KEY_BYTES],
        Some(name) if name.ends_with(".pem") => vec![b'x'; CERTIFICATE_BYTES],
        _ => secret.content.clone(),
    }
}

/// Stands for a key or a certificate from Magnum, which are of RSA with 2048 bits. It compresses no better than they do.
fn like_magnums(secret: &File) -> Option<Vec<u8>> {
    const KEY_BYTES: usize = 1250;
    const CERTIFICATE_BYTES: usize = 800;
    let name = secret.path.strip_prefix(PKI_DIRECTORY)?.strip_suffix(".pem")?;
    let noise = (0..=u8::MAX).flat_map(|block| Sha384::digest([block]));
    let size = if name.ends_with("-key") { KEY_BYTES } else { CERTIFICATE_BYTES };
    Some(STANDARD.encode(Vec::from_iter(noise.take(size))).into_bytes())
}

/// A Magnum driver has no place for a secret. What is one only by its mode or name is published, as it was asked to be.
pub fn published_in_driver(config: NodeConfig, mut warn: impl FnMut(&File)) -> NodeConfig {
    let publish = |file: Rc<File>| {
        let is_users_own = file.provenance.template.is_none() && file.provenance.claim == Claim::Inferred;
        if !is_users_own || !crate::secrecy::find(&file, &String::from_utf8_lossy(&file.content)).is_empty() {
            return file;
        }
        warn(&file);
        let provenance = Provenance { secret: false, claim: Claim::Waived, ..file.provenance.clone() };
        Rc::new(File { provenance, ..File::clone(&file) })
    };
    NodeConfig { files: config.files.into_iter().map(publish).collect(), ..config }
}
