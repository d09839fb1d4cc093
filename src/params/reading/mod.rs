//! From files to typed values: each layer is validated, the layers are merged, and the result is converted.

pub mod addons;
pub mod attachments;
pub mod convert;
pub mod derive;
pub mod foreign;
pub mod groups_prefix;
pub mod guarded;
pub mod inventory;
pub mod layers;
pub(super) mod minimum_version;
mod numbers;
pub(super) mod profile;
#[cfg(test)]
mod properties;
mod resource_registry;
pub mod validate;
