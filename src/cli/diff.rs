use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::console::Console;
use super::{Report, Verdict, stored};
use crate::review::{Builds, Comparison, Cover, Masking, Snapshot, compare, report};

/// Compare two golden trees, or two files of user data in any format. The exit status is 1 if they differ
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubekiln diff old/golden golden --report markdown\n  kubekiln diff master.yaml master.ign"
)]
pub struct Args {
    /// A golden tree, or a file
    old: PathBuf,
    /// The same kind of thing
    new: PathBuf,
    /// Show keys, tokens and passwords
    #[arg(long)]
    show_secrets: bool,
    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    report: Report,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let comparison = match (args.old.is_dir(), args.new.is_dir()) {
        (true, true) => compare_trees(&args.old, &args.new)?,
        (false, false) => {
            let mut file =
                |path| super::show::decode(path, console).map(|user_data| Snapshot::of_user_data(user_data.config));
            let cover = Cover::numbered();
            let masking = if args.show_secrets { Masking::Off } else { Masking::On(&cover) };
            compare(&file(&args.old)?, &file(&args.new)?, masking)
        }
        _ => bail!(
            "{} and {} must both be golden trees, or both be files that exist",
            args.old.display(),
            args.new.display()
        ),
    };
    print(&comparison, args.report, console)
}

fn compare_trees(old: &Path, new: &Path) -> Result<Comparison> {
    let open = |dir: &Path| -> Result<_> {
        let tree = stored::read(dir, 0)?;
        Ok((stored::snapshot(&tree, dir)?, tree.written_by))
    };
    let (old, old_writer) = open(old)?;
    let (new, new_writer) = open(new)?;
    let writers = Some(Builds { old: old_writer, new: new_writer });
    Ok(Comparison { writers, ..compare(&old, &new, Masking::Off) })
}

pub fn print(comparison: &Comparison, form: Report, console: &Console) -> Result<Verdict> {
    match form {
        Report::Text => console.styled(&report::text(comparison)),
        Report::Markdown => console.data(report::markdown(comparison).as_bytes()),
        Report::Json => console.json(&report::json(comparison)),
    }?;
    Ok(if comparison.is_empty() { Verdict::Fine } else { Verdict::Attention })
}
