//! What the wiring must know of the payload's format. Both are a head, the files, and a tail.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, json};

use crate::format::{Carriage, cloud_config, gzip, ignition};
use crate::node::{File, NodeConfig, System};
pub use crate::params::Payload;
use crate::text::joined;

impl Payload {
    pub fn head(self) -> &'static str {
        self.pick(cloud_config::HEAD, ignition::HEAD)
    }

    pub fn separator(self) -> &'static str {
        self.pick("", ignition::SEPARATOR)
    }

    /// What ends a fragment, so that it is valid on its own.
    pub fn foot(self) -> String {
        self.pick(String::new(), ignition::tail(&System::default(), &[]))
    }

    /// Whether the tail can carry files. Compressed together, they take half the room that they take one by one.
    pub fn packs(self) -> bool {
        self == Self::Ignition
    }

    /// `hidden_settings` stands for a config, in base64, with all of the system but its units.
    pub fn tail(self, config: &NodeConfig, packed: &[Rc<File>], hidden_settings: Option<&str>) -> String {
        if !self.packs() {
            return cloud_config::tail(config);
        }
        let only_units = System { units: config.system.units.clone(), ..System::default() };
        let system = if hidden_settings.is_some() { &only_units } else { &config.system };
        let entries = joined(packed.iter().map(|file| ignition::entry(file, Carriage::Readable)), ignition::SEPARATOR);
        let inner = [ignition::HEAD, &entries, &ignition::tail(system, &[])].concat();
        let source = format!("data:;base64,{}", STANDARD.encode(gzip(inner.as_bytes())));
        let mut merged = vec![json!({"compression": "gzip", "source": source})];
        merged.extend(hidden_settings.map(|settings| json!({"source": format!("data:;base64,{settings}")})));
        let other = Map::from_iter([("ignition".to_owned(), json!({"config": {"merge": merged}}))]);
        ignition::tail(&System { other, ..System::default() }, &[])
    }

    /// Text as it must stand inside a readable entry.
    pub fn escape(self, text: &str) -> String {
        self.pick(text.to_owned(), ignition::percent_encoded(text.as_bytes()))
    }

    /// The same for text that may have several lines.
    pub fn escape_lines(self, text: &str) -> String {
        let indented = text.replace('\n', &format!("\n{}", " ".repeat(cloud_config::CONTENT_INDENT)));
        self.pick(indented, self.escape(text))
    }

    fn pick<T>(self, for_cloud_config: T, for_ignition: T) -> T {
        match self {
            Self::CloudConfig => for_cloud_config,
            Self::Ignition => for_ignition,
        }
    }
}
