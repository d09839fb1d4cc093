//! Which kubekiln wrote a golden tree, so that a reviewer can tell kubekiln's changes from the author's.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub version: String,
    /// Of the sources and templates that it was built from. 0.1.0 has none.
    digest: Option<String>,
}

impl Build {
    pub fn current() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), digest: Some(env!("KUBEKILN_SOURCE_DIGEST").to_owned()) }
    }

    /// Only 0.1.0 wrote trees that name no writer.
    pub fn unrecorded() -> Self {
        Self { version: "0.1.0".to_owned(), digest: None }
    }

    /// Reports print the result, so it takes only the characters of a version.
    pub fn parse(text: &str) -> Option<Self> {
        let (version, digest) = text.trim_end().strip_suffix(')')?.split_once(" (sources ")?;
        let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
        (is_plain(version) && is_plain(digest))
            .then(|| Self { version: version.to_owned(), digest: Some(digest.to_owned()) })
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.digest {
            Some(digest) => write!(f, "{} (sources {digest})", self.version),
            None => write!(f, "{}", self.version),
        }
    }
}

/// The writers of the two sides of a comparison.
pub struct Builds {
    pub old: Build,
    pub new: Build,
}

impl Builds {
    /// Two builds of one version that agree on every file are not worth a remark.
    pub fn remark(&self, is_identical: bool) -> Option<String> {
        let Self { old, new } = self;
        if old == new || (is_identical && old.version == new.version) {
            return None;
        }
        let caution = if is_identical { "" } else { ", so some changes may be kubekiln's and not the author's" };
        Some(format!("{old} -> {new}{caution}"))
    }
}
