//! The rules that several modules here report.

use crate::diagnostic::rules;

rules! {
    /// A link in `networks` may claim the node's main link or its address.
    pub SECOND_LINK = ("second-link", Host, Warning);
    /// A system or format that does not fit the other parameters.
    pub PLATFORM = ("platform", Cluster, Either);
    /// A folder that cannot serve its purpose.
    pub PATH = ("path", Cluster, Either);
    /// Address ranges that overlap, or that do not fit an address.
    pub RANGES = ("ranges", Cluster, Either);
    /// Settings in `network` or `networks` that do not fit each other.
    pub LINK = ("link", Cluster, Either);
    /// A setting that does nothing here, such as `api_address` under Heat.
    pub NO_EFFECT = ("no-effect", Cluster, Warning);
}
