//! `try`: a small copy of the cluster in local virtual machines. docs/start/try.md says what it replaces, and why.
//!
//! `roster` and `parameters` only decide. The other modules run programs and keep files.

mod access;
mod folder;
mod guests;
pub mod image;
mod interrupt;
pub mod parameters;
mod programs;
mod qemu;
pub mod roster;
pub mod watch;

pub use access::Access;
pub use folder::{Folder, Record};
pub use guests::{create_machines, start_machines, stop_machines};
pub use interrupt::Interrupt;
pub use programs::{Program, require};
pub use qemu::{Size, accelerator, check_version};

/// The value of `arch` that runs on this computer without emulation.
pub const HOST_ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
