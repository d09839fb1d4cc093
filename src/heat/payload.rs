//! What the Heat templates must know of the payload's format. Both are a head, the files, and a tail.

use crate::format::{cloud_config, ignition};
use crate::node::System;
pub use crate::params::Payload;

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
