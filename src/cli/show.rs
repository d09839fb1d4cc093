use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Verdict;
use super::console::Console;
use crate::diagnostic::{Diagnostic, Severity};
use crate::format::{self, Consumer, UserData};
use crate::review::{Cover, Masking, listing};
use crate::source::read_bytes;

const SHORTEST_KEY: usize = 16;

/// Decode a cloud-config or Ignition file, whoever wrote it, or an update script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln show out/master-0.ign
  git config diff.kubekiln.textconv 'kubekiln show' && echo '*.ign diff=kubekiln' >> .gitattributes")]
pub struct Args {
    /// The user data; - is standard input
    file: PathBuf,
    /// Show keys, tokens and passwords
    #[arg(long)]
    show_secrets: bool,
    /// A file of random bytes to tag each secret with, so that two runs show whether it changed [default: a private
    /// key or bootstrap token in the user data]
    #[arg(long, value_name = "FILE", conflicts_with = "show_secrets")]
    mask_key: Option<PathBuf>,
}

/// The user data, and its size in bytes. With no `consumer`, it is read for cloud-init if it has a sign of that.
pub fn read(path: &Path, consumer: Option<Consumer>, console: &mut Console) -> Result<(UserData, usize)> {
    let bytes = read_bytes(path)?;
    let mut read_for = |consumer| {
        format::read_for(consumer, &path.display().to_string(), &bytes)
            .map_err(|error| console.diagnostics.refuse(*error))
    };
    let mut user_data = read_for(consumer.unwrap_or(Consumer::Flatcar))?;
    if consumer.is_none() && user_data.sign_of_cloud_init.is_some() {
        user_data = read_for(Consumer::CloudInit)?;
    }
    Ok((user_data, bytes.len()))
}

/// The user data, with a warning for each file in it that cannot be shown as it would land.
pub fn decode(path: &Path, console: &mut Console) -> Result<UserData> {
    let (mut user_data, _) = read(path, None, console)?;
    crate::secrecy::mark_api_logins(&mut user_data.config);
    let undecoded = user_data.undecoded.iter();
    console.diagnostics.extend(undecoded.map(|finding| Diagnostic { severity: Severity::Warning, ..finding.clone() }));
    Ok(user_data)
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let user_data = decode(&args.file, console)?;
    let cover = match &args.mask_key {
        Some(path) => {
            let key = read_bytes(path)?;
            let help = "make one with `head -c 32 /dev/urandom`";
            ensure!(key.len() >= SHORTEST_KEY, "{} has fewer than {SHORTEST_KEY} bytes; {help}", path.display());
            Cover::Keyed(key)
        }
        None => Cover::for_config(&user_data.config),
    };
    let listing = listing(&user_data.config, if args.show_secrets { Masking::Off } else { Masking::On(&cover) });
    console.data(format!("# {}\n\n{listing}", user_data.kind.escape_debug()).as_bytes())
}
