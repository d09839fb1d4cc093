//! The Heat stack's part of a change, through the user's own `openstack` command. docs/operate/heat.md describes it.

mod change;
mod files;
mod plan;
mod removal;
mod repair;
mod replace;

pub use super::openstack::client::Openstack;
pub use super::openstack::live::{Live, Server};
pub use change::Change;
pub use files::Rendered;
pub use removal::delete;
pub use replace::Replacement;
