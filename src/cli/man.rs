use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::Verdict;
use super::console::Console;
use crate::output::{Existing, Transaction, put_file};
use crate::text::counted;

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln man --out ~/.local/share/man/man1")]
pub struct Args {
    /// The folder, which is made if need be. Pages of the same names are replaced, and other files are left alone
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: &Args, program: Command, console: &mut Console) -> Result<Verdict> {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let mut pages = Vec::new();
    collect(&program, &mut pages)?;
    let mut transaction =
        Transaction::begin_making(&args.out).with_context(|| format!("cannot make {}", args.out.display()))?;
    let outcome = pages
        .iter()
        .try_for_each(|(name, page)| put_file(&mut transaction, &args.out.join(name), page, 0o644, Existing::Replace));
    transaction.finish(outcome)?;
    console.say(format!("wrote {} to {}", counted(pages.len(), "man page"), args.out.display()))
}

/// The file names and contents of the pages of a command and of all below it.
fn collect(command: &Command, pages: &mut Vec<(String, Vec<u8>)>) -> Result<()> {
    let man = Man::new(command.clone().after_help(None::<&str>))
        .source(concat!("kubekiln ", env!("CARGO_PKG_VERSION")))
        .manual("kubekiln manual");
    let mut page = Vec::new();
    man.render(&mut page)?;
    if let Some(closing) = command.get_after_help() {
        page.extend(examples(&closing.to_string()).to_roff().bytes());
    }
    pages.push((man.get_filename(), page));
    command.get_subcommands().filter(|below| !below.is_hide_set()).try_for_each(|below| collect(below, pages))
}

/// clap_mangen would run the examples together as one paragraph.
fn examples(closing: &str) -> Roff {
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]);
    for line in closing.lines().filter(|line| !line.is_empty() && !line.starts_with("Example")) {
        match line.strip_prefix("  ") {
            Some(command) => roff.control("nf", []).text([roman(command)]).control("fi", []),
            None => roff.control("PP", []).text([roman(line)]),
        };
    }
    roff
}
