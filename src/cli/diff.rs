use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::console::Console;
use super::{Report, Verdict, rendered, stored};
use crate::review::{Builds, Comparison, Cover, Masking, Snapshot, compare, hidden, report};

/// Compare two golden trees, two folders that `render` wrote, or two files of user data in any format. The exit status is 1 if they differ
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kubekiln diff old/golden golden --report markdown\n  kubekiln diff master.yaml master.ign"
)]
pub struct Args {
    /// A golden tree, a rendered folder, or a file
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
    let cover = Cover::numbered();
    let masking = if args.show_secrets { Masking::Off } else { Masking::On(&cover) };
    let comparison = match (args.old.is_dir(), args.new.is_dir()) {
        (true, true) => {
            match (rendered::snapshot(&args.old, masking, console)?, rendered::snapshot(&args.new, masking, console)?) {
                (Some(old), Some(new)) => compare(&old, &new, masking, None),
                (None, None) => compare_trees(&args.old, &args.new)?,
                _ => bail!(
                    "`render` wrote only one of {} and {}; compare two of its folders, or two golden trees",
                    args.old.display(),
                    args.new.display()
                ),
            }
        }
        (false, false) => {
            let mut file =
                |path| super::show::decode(path, console).map(|user_data| Snapshot::of_user_data(user_data.config));
            compare(&file(&args.old)?, &file(&args.new)?, masking, None)
        }
        _ => bail!(
            "{} and {} must both be golden trees or rendered folders, or both be files that exist",
            args.old.display(),
            args.new.display()
        ),
    };
    print(&comparison, args.report, console)
}

fn compare_trees(old: &Path, new: &Path) -> Result<Comparison> {
    let (mut before, mut after) = (stored::read(old, 0)?, stored::read(new, 0)?);
    let mut missing = stored::fill_gaps(&mut before, &after.files);
    missing.extend(stored::fill_gaps(&mut after, &before.files));
    missing.sort();
    missing.dedup();
    let sides = (stored::snapshot(&before, old)?, stored::snapshot(&after, new)?);
    let writers = Builds { old: before.written_by, new: after.written_by };
    let comparison = compare(&sides.0, &sides.1, Masking::Off, Some(writers));
    Ok(Comparison { missing, not_compared: hidden::places(&after.files), ..comparison })
}

pub fn print(comparison: &Comparison, form: Report, console: &Console) -> Result<Verdict> {
    match form {
        Report::Text => console.styled(&report::text(comparison)),
        Report::Markdown => console.data(report::markdown(comparison).as_bytes()),
        Report::Json => console.json(&report::json(comparison)),
    }?;
    Ok(if comparison.is_empty() { Verdict::Fine } else { Verdict::Attention })
}
