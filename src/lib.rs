//! kubekiln renders Kubernetes node configs from typed parameters, and refuses what cannot boot.
//!
//! The command line is the interface. This library offers just that, to programs that would rather link than spawn.

mod apply;
mod change;
mod checks;
mod cli;
mod components;
mod diagnostic;
mod document;
mod excerpt;
mod format;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod go;
mod heat;
mod import;
mod kubernetes;
mod layout;
mod limits;
mod migration;
mod netboot;
mod node;
mod output;
mod params;
mod pipeline;
mod rehearsal;
mod render;
mod resolve;
mod review;
mod secrecy;
mod secret_scan;
mod secrets;
mod snapshot;
mod source;
#[cfg(test)]
mod testing;
mod text;
mod worker;

/// Runs one command, with `arguments` as a program gets them, the first being its name.
///
/// Returns the exit status: 0 fine, 1 differences or findings, 2 bad input or any other failure.
///
/// ```
/// assert_eq!(kubekiln::run(["kubekiln", "check", "no-such-file.yaml"]), 2);
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>) -> u8 {
    cli::run(arguments)
}
