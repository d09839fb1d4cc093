use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::console::Console;
use super::{Report, Verdict};
use crate::components::derived::catalogue;
use crate::diagnostic::{Diagnostic, suggest};
use crate::heat;
use crate::output::{Existing, write_file};
use crate::render::{built_in, built_in_names, stamped};
use crate::text::joined;

/// List the built-in templates, or copy one to change it
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the templates, and where each lands
    List,
    /// Print a template, or copy it into a folder for --templates
    #[command(after_help = "Example:\n  kubekiln templates export current/kubelet.service --dir my-templates")]
    Export {
        /// As `templates list` shows it
        name: String,
        /// Write it to DIR/NAME
        #[arg(long, value_name = "DIR")]
        dir: Option<PathBuf>,
    },
}

pub fn run(command: &Command, console: &mut Console) -> Result<Verdict> {
    let names = built_in_names();
    let Command::Export { name, dir } = command else {
        let paths = |name: &str| {
            joined(catalogue::all().filter(|(_, file)| file.template == name).map(|(_, file)| &file.path), " or ")
        };
        let row = |name: &&str| {
            let landing = match name.strip_prefix("heat/") {
                Some(name) => heat::landing_of(name),
                None => Some(paths(name))
                    .filter(|paths| !paths.is_empty())
                    .unwrap_or("(other templates extend it)".to_owned()),
            };
            [(*name).to_owned(), landing]
        };
        return console.table(Report::Text, ["", ""], &names.iter().map(row).collect::<Vec<_>>());
    };
    let Some(text) = built_in(name).filter(|_| names.contains(&name.as_str())) else {
        let in_folders: Vec<&str> =
            names.iter().copied().filter(|known| known.ends_with(&format!("/{name}"))).collect();
        let help = suggest(name, if in_folders.is_empty() { names } else { in_folders });
        bail!(console.diagnostics.refuse(Diagnostic::error(format!("there is no template `{name}`")).help(help)));
    };
    let text = stamped(text);
    let Some(path) = dir.as_ref().map(|dir| dir.join(name)) else { return console.data(text.as_bytes()) };
    path.parent()
        .map(std::fs::create_dir_all)
        .transpose()
        .with_context(|| format!("cannot write {}", path.display()))?;
    write_file(&path, text.as_bytes(), 0o644, Existing::Refuse)?;
    console.say(format!("wrote {}", path.display()))
}
