//! A [`NodeConfig`] in the forms that machines take, and back.

pub mod cloud_config;
mod compress;
pub mod ignition;
pub mod packed;
mod read;
pub mod script;

use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};
use serde_json::Value;

pub use compress::{gzip, quick_gzip};
pub use read::{Consumer, UserData, read, read_files, read_for};

use crate::layout::OWN_PROGRAM_DIRECTORY;
use crate::node::{File, NodeConfig, System};
use crate::params::Payload;

/// Below this, gzip and base64 save nothing worth the loss of readability.
const WORTH_COMPRESSING: usize = 512;

/// How a file's content is carried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carriage {
    /// As text where the format allows, else in base64.
    Readable,
    Base64,
    Compressed,
    /// The content is in base64 already, or stands for text that will be.
    Encoded,
    /// The same, and in gzip below the base64.
    EncodedGzip,
}

impl Payload {
    pub fn extension(self) -> &'static str {
        match self {
            Self::CloudConfig => "yaml",
            Self::Ignition => "ign",
        }
    }

    /// One file, as an item of the payload's list of files.
    pub fn entry(self, file: &File, carriage: Carriage) -> String {
        match self {
            Self::CloudConfig => cloud_config::entry(file, carriage),
            Self::Ignition => ignition::entry(file, carriage),
        }
    }
}

/// What it takes for a document to fit. Each is less readable than the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    EachFile,
    Scripts,
    Most,
}

/// A [`Writer`] for documents as they are, and one for those that must be compressed to fit.
pub struct Writers {
    pub plain: Writer,
    pub compressing: Writer,
}

impl Writers {
    pub fn new(payload: Payload) -> Self {
        Self { plain: Writer::new(payload, false), compressing: Writer::new(payload, true) }
    }

    pub fn document(&mut self, config: &NodeConfig, compression: Compression) -> String {
        match compression {
            Compression::None => self.plain.document(config),
            Compression::EachFile => self.compressing.document(config),
            Compression::Scripts => self.with_together(config, |file| file.path.starts_with(OWN_PROGRAM_DIRECTORY)),
            Compression::Most => self.with_together(config, |file| !file.provenance.secret),
        }
    }

    /// The files that are `meant` are compressed as one text, and so share their words.
    fn with_together(&mut self, config: &NodeConfig, is_meant: fn(&File) -> bool) -> String {
        let payload = self.plain.payload;
        let can_go = |file: &File| match payload {
            // A unit's file and its state stay in one config.
            Payload::Ignition => file.unit().is_none(),
            Payload::CloudConfig => packed::suits_cloud_config(file) && packed::can_hold(file),
        };
        let (together, mut loose): (Vec<_>, Vec<_>) =
            config.files.iter().cloned().partition(|file| is_meant(file) && can_go(file));
        if payload == Payload::Ignition {
            let source = ignition::compressed_source(ignition::to_compress(&together, &System::default()).as_bytes());
            let mut system = System::clone(&config.system);
            let merged = &mut system.other.entry("ignition").or_insert(Value::Null)["config"]["merge"];
            *merged = [source].into_iter().chain(merged.as_array().into_iter().flatten().cloned()).collect();
            return self.compressing.document(&NodeConfig::new(loose, Rc::new(system)));
        }
        let archive = File::new(packed::ARCHIVE, packed::archive(&together), 0o600);
        loose.extend([archive, File::new(packed::VALUES, "", 0o600), packed::script(payload)].map(Rc::new));
        let entries: Vec<_> = loose.iter().map(|file| self.compressing.entry(file)).collect();
        [cloud_config::HEAD, &entries.concat(), &cloud_config::unpacking_tail(config)].concat()
    }
}

/// Writes nodes' documents, encoding each shared file once.
pub struct Writer {
    payload: Payload,
    compress: bool,
    /// The file is kept so that its address cannot come to mean another.
    encoded: HashMap<*const File, (Rc<File>, Rc<str>)>,
    /// The last Ignition tail, and what it was made from. The next node most often has the same.
    tail: (NodeConfig, String),
}

impl Writer {
    /// Ignition is always compressed: nobody reads it undecoded.
    pub fn new(payload: Payload, compress: bool) -> Self {
        let compress = compress || payload == Payload::Ignition;
        Self { payload, compress, encoded: HashMap::new(), tail: Default::default() }
    }

    pub fn document(&mut self, config: &NodeConfig) -> String {
        match self.payload {
            Payload::Ignition => {
                // What the last tail carried is known to fit, and looking again would mean reading it.
                let was_in_unit = |file: &Rc<File>| self.tail.0.file(&file.path).is_some_and(|it| Rc::ptr_eq(it, file));
                let (in_units, files): (Vec<_>, Vec<_>) =
                    config.files.iter().partition(|file| was_in_unit(file) || ignition::fits_in_unit(file));
                let entries: Vec<_> = files.into_iter().map(|file| self.entry(file)).collect();
                let mut parts = vec![ignition::HEAD];
                parts.extend(entries.iter().flat_map(|entry| [ignition::SEPARATOR, entry]).skip(1));
                parts.push(self.ignition_tail(&config.system, &in_units));
                parts.concat()
            }
            Payload::CloudConfig => {
                let entries: Vec<_> = config.files.iter().map(|file| self.entry(file)).collect();
                [cloud_config::HEAD, &entries.concat(), &cloud_config::tail(config)].concat()
            }
        }
    }

    fn ignition_tail(&mut self, system: &Rc<System>, in_units: &[&Rc<File>]) -> &str {
        let (last, text) = &self.tail;
        if text.is_empty() || last.system != *system || !last.files.iter().eq(in_units.iter().copied()) {
            let source = NodeConfig { files: in_units.iter().copied().cloned().collect(), system: Rc::clone(system) };
            self.tail = (source, ignition::tail(system, in_units));
        }
        &self.tail.1
    }

    pub fn entry(&mut self, file: &Rc<File>) -> Rc<str> {
        if let Some((_, entry)) = self.encoded.get(&Rc::as_ptr(file)) {
            return Rc::clone(entry);
        }
        let encode = |carriage| self.payload.entry(file, carriage);
        let mut entry = encode(Carriage::Readable);
        if self.compress && file.content.len() >= WORTH_COMPRESSING {
            entry = [entry, encode(Carriage::Base64), encode(Carriage::Compressed)]
                .into_iter()
                .min_by_key(String::len)
                .unwrap_or_default();
        }
        let entry: Rc<str> = entry.into();
        if Rc::strong_count(file) > 1 {
            self.encoded.insert(Rc::as_ptr(file), (Rc::clone(file), Rc::clone(&entry)));
        }
        entry
    }
}
