//! The types that parameters can have, and the schema and reference that follow from them.

pub mod rules;
pub mod shape;
