//! Heat, through the user's own `openstack` command.

pub mod client;
pub mod live;
