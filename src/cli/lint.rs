use std::path::{Path, PathBuf};

use anyhow::Result;
use strum::VariantNames;

use super::console::Console;
use super::findings::Finding;
use super::{Report, Verdict};
use crate::diagnostic::{Diagnostic, Refused, Severity};
use crate::limits::NOVA_USER_DATA_BYTES;
use crate::lint::{Linter, oversized};
use crate::params::Os;
use crate::text::counted;

/// Check cloud-config or Ignition files, whoever wrote them. The exit status is 1 if anything is found
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln lint master.yaml minion.ign --os flatcar")]
pub struct Args {
    /// The user data; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The system that they are for. Unset, a path is read-only only if it is so on each that reads the format
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(Os::VARIANTS))]
    os: Option<String>,
    /// The most bytes that a file may have, or 0 for no limit
    #[arg(long, value_name = "BYTES", default_value_t = NOVA_USER_DATA_BYTES)]
    max_bytes: usize,
    /// Leave out the warnings of this rule
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    report: Report,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let os = args.os.as_deref().map(|os| serde_json::from_value(os.into())).transpose()?;
    let mut found = Vec::new();
    let mut outcome = Ok(());
    for path in &args.files {
        match findings(path, os, args.max_bytes, console) {
            Ok(findings) => found.extend(findings.into_iter().map(|finding| (path.display().to_string(), finding))),
            Err(error) if error.is::<Refused>() => outcome = Err(Refused),
            Err(error) => outcome = Err(console.diagnostics.refuse(Diagnostic::error(format!("{error:#}")))),
        }
    }
    found.retain(|(_, finding)| !finding.is_allowed_by(&args.allow));
    let all: Vec<_> = found.iter().map(|(file, diagnostic)| Finding { file: Some(file), diagnostic }).collect();
    super::findings::print(&all, args.report, console)?;
    outcome?;
    console.say(format!("{} in {}", counted(found.len(), "finding"), counted(args.files.len(), "file")))?;
    Ok(if found.is_empty() { Verdict::Fine } else { Verdict::Attention })
}

fn findings(path: &Path, os: Option<Os>, limit: usize, console: &mut Console) -> Result<Vec<Diagnostic>> {
    let (user_data, size) = super::show::read(path, console)?;
    let mut found = user_data.findings;
    found.extend(Linter::new(os, user_data.format).check(&user_data.config));
    let sizes = user_data.config.files.iter().map(|file| (&**file, file.content.len()));
    let too_large = oversized(&path.display().to_string(), size, limit, sizes).filter(|_| limit > 0);
    found.extend(too_large.map(|finding| Diagnostic { severity: Severity::Warning, ..finding }));
    found.sort_by_key(|finding| finding.place.as_ref().map(|place| (place.source.name.clone(), place.range.start)));
    Ok(found)
}
