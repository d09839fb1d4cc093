//! The rules that several modules here report.

use crate::diagnostic::rules;

rules! {
    /// The machine ignores a key.
    pub IGNORED_KEY = ("ignored-key", UserData, Either);
    /// Content that cannot be decoded.
    pub ENCODING = ("encoding", UserData, Either);
    /// A mode in the wrong base: `420` in cloud-config, or `644` in Ignition.
    pub DECIMAL_MODE = ("decimal-mode", UserData, Either);
}
