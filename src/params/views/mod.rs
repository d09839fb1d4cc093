//! Ways to look at the finished parameters: as a flat list, by place, and as a machine's first boot needs them.

pub mod explain;
pub mod first_boot;
pub mod places;
pub mod schema;
