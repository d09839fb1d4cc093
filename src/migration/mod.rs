//! Brings forward what earlier releases stored. Each module is named for the release that wrote it.

pub mod v0_1;
