//! From files to typed values: each layer is validated, the layers are merged, and the result is converted.

pub mod addons;
pub mod attachments;
pub mod convert;
pub mod derive;
pub mod guarded;
pub mod inventory;
pub mod layers;
#[cfg(test)]
mod properties;
pub mod validate;
