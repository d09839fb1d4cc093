//! Writing to disk, so that nothing is ever half written and nothing of the user's is lost.

mod directory;
mod file;
mod leftovers;
mod new_folder;
mod record;
mod scribe;
mod stored;
mod transaction;

pub use directory::{Directory, Prune, Summary};
pub use file::{Existing, copy_to_new_file, put_file, write_file};
pub use leftovers::{STAGING, clear_beside};
pub use record::Kind;
pub use stored::Stored;
pub use transaction::Transaction;
