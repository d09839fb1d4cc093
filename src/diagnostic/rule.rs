//! The name by which `allow` and the reports know a kind of finding.

use std::fmt;

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub name: &'static str,
    pub topic: Topic,
    pub level: Level,
    pub doc: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::VariantArray))]
#[strum(serialize_all = "kebab-case")]
pub enum Topic {
    Risks,
    Flags,
    SettingsFiles,
    Components,
    Host,
    LaterHarm,
    UserData,
    Cluster,
    Heat,
}

/// The severity of a rule's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    /// An error where the setting cannot work anywhere, and a warning where some site or release could make it work.
    Either,
    /// An error unless `allow` names the rule.
    Risk,
}

inventory::collect!(Rule);

/// Declares rules beside the code that reports them. Each one's comment is its row in docs/reference/rules.md.
///
/// ```text
/// rules! {
///     /// Two taints have the same key and effect.
///     pub TAINT = ("taint", Host, Error);
/// }
/// ```
macro_rules! rules {
    ($($(#[doc = $doc:literal])+ $visibility:vis $constant:ident = ($name:literal, $topic:ident, $level:ident);)+) => {$(
        $(#[doc = $doc])+
        $visibility const $constant: &$crate::diagnostic::Rule = &$crate::diagnostic::Rule {
            name: $name,
            topic: $crate::diagnostic::Topic::$topic,
            level: $crate::diagnostic::Level::$level,
            doc: concat!($($doc),+),
        };
        ::inventory::submit!($crate::diagnostic::Rule { ..*$constant });
    )+};
}
pub(crate) use rules;

impl Rule {
    /// By name.
    pub fn all() -> Vec<&'static Self> {
        let mut all = Vec::from_iter(inventory::iter::<Self>);
        all.sort_by_key(|rule| rule.name);
        all
    }

    pub fn explanation(&self) -> &'static str {
        self.doc.trim()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
