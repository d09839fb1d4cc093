use std::path::{Path, PathBuf};

use anyhow::Result;
use strum::VariantNames;

use super::Verdict;
use super::console::Console;
use super::findings::{Finding, Form};
use crate::checks::node::{Linter, oversized};
use crate::diagnostic::common_rules::HEADER;
use crate::diagnostic::{Diagnostic, Refused, Severity};
use crate::format::Consumer;
use crate::limits::NOVA_USER_DATA_BYTES;
use crate::params::{Os, Payload};
use crate::text::counted;

const CLOUD_INIT: &str = "cloud-init";

/// Check cloud-config or Ignition files, whoever wrote them. The exit status is 1 if anything is found
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln lint master.yaml minion.ign --os flatcar")]
pub struct Args {
    /// The user data; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The system that they are for, or cloud-init for any that runs Canonical's. Unset, each file's keys decide
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(Os::VARIANTS.iter().chain([&CLOUD_INIT])))]
    os: Option<String>,
    /// The most bytes that a file may have, or 0 for no limit
    #[arg(long, value_name = "BYTES", default_value_t = NOVA_USER_DATA_BYTES)]
    max_bytes: usize,
    /// Leave out the warnings of this rule
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    report: Form,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let mut found = Vec::new();
    let mut outcome = Ok(());
    for path in &args.files {
        let earlier = console.diagnostics.iter().count();
        match findings(path, args.os.as_deref(), args.max_bytes, console) {
            Ok(findings) => found.extend(findings.into_iter().map(|finding| (path.display().to_string(), finding))),
            Err(error) if error.is::<Refused>() => outcome = Err(Refused),
            Err(error) => outcome = Err(console.diagnostics.refuse(Diagnostic::error(format!("{error:#}")))),
        }
        // A code host would take a report that is silent about an unreadable file as proof that the file is fine.
        if args.report.is_for_code_host() {
            let refusals = console.diagnostics.iter().skip(earlier);
            found.extend(refusals.map(|refusal| (path.display().to_string(), refusal.clone())));
        }
    }
    found.retain(|(_, finding)| !finding.is_allowed_by(&args.allow));
    let all: Vec<_> = found.iter().map(|(file, diagnostic)| Finding { file: Some(file), diagnostic }).collect();
    super::findings::print(&all, &args.files, args.report, console)?;
    outcome?;
    console.say(format!("{} in {}", counted(found.len(), "finding"), counted(args.files.len(), "file")))?;
    Ok(if found.is_empty() { Verdict::Fine } else { Verdict::Attention })
}

fn findings(path: &Path, system: Option<&str>, limit: usize, console: &mut Console) -> Result<Vec<Diagnostic>> {
    let os = system.filter(|name| *name != CLOUD_INIT).map(|name| serde_json::from_value(name.into())).transpose()?;
    let consumer = system.map(|_| match os {
        None => Consumer::CloudInit,
        Some(Os::ContainerLinux) => Consumer::ContainerLinux,
        Some(Os::Flatcar | Os::FedoraCoreos) => Consumer::Flatcar,
    });
    let (user_data, size) = super::show::read(path, consumer, console)?;
    let guess = user_data.sign_of_cloud_init.filter(|_| consumer.is_none());
    if let Some(sign) = &guess {
        console
            .say(format!("{} has {sign}, so it is judged for cloud-init; --os names another reader", path.display()))?;
    }
    let mut linter = Linter::new(os, user_data.format);
    let mut found = user_data.findings;
    if consumer == Some(Consumer::CloudInit) || guess.is_some() {
        linter = linter.on_any_system();
        if user_data.format == Payload::Ignition {
            found.push(
                Diagnostic::error(format!("{} is for Ignition, and cloud-init ignores it", path.display()))
                    .rule(HEADER),
            );
        }
    }
    found.extend(linter.check(&user_data.config));
    let sizes = user_data.config.files.iter().map(|file| (&**file, file.content.len()));
    let too_large = oversized(&path.display().to_string(), size, limit, sizes).filter(|_| limit > 0);
    found.extend(too_large.map(|finding| Diagnostic { severity: Severity::Warning, ..finding }));
    found.sort_by_key(|finding| finding.place.as_ref().map(|place| (place.source.name.clone(), place.range.start)));
    Ok(found)
}
