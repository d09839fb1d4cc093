//! What a change means to a running cluster.

pub mod state;
