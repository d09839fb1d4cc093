//! Every parameter, with its type, its default and its line in the reference.

pub mod aliases;
pub mod cluster;
pub mod ignition;
pub mod machine;
pub mod values;
