//! The rules that several modules here report.

use crate::diagnostic::rules;

rules! {
    /// A flag lacks the flag or feature gate that it depends on, as `oidc-issuer-url` does alone.
    pub FLAG_NEEDS = ("flag-needs", Flags, Either);
    /// Two flags exclude each other. One may be kubekiln's own.
    pub FLAG_CONFLICT = ("flag-conflict", Flags, Either);
    /// Two numbers are in the wrong order. A flag that is not given counts with its default.
    pub FLAG_ORDER = ("flag-order", Flags, Either);
    /// A file or an override's output that is not valid YAML, JSON or TOML, or has a key twice.
    pub SYNTAX = ("syntax", SettingsFiles, Either);
    /// A manifest that the kubelet skips, two pods of one name, or a pod that needs kubeadm's files, a service account
    /// or a pull secret.
    pub STATIC_POD = ("static-pod", UserData, Either);
    /// Two things are at one path.
    pub PATH_CLASH = ("path-clash", UserData, Error);
}
