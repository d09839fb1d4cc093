//! The Heat stack's part of a change, through the user's own `openstack` command. docs/operate/heat.md describes it.

mod change;
mod client;
mod files;
mod live;
mod plan;
mod removal;
mod repair;
mod replace;

pub use change::Change;
pub use client::Openstack;
pub use files::Rendered;
pub use live::{Live, Server};
pub use removal::delete;
pub use replace::Replacement;
