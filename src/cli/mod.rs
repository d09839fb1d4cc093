//! The command line: arguments in, results out. Nothing else prints.

mod apply;
mod artifacts;
mod backup;
mod bundle;
mod check;
mod console;
mod diff;
mod editing;
mod explain;
mod findings;
mod golden;
mod import;
mod init;
mod inputs;
mod kubeconfig;
mod lint;
mod man;
mod netboot;
mod rehearsed;
mod remove;
mod render;
mod rendered;
mod replace;
mod rotate;
mod running;
mod schema;
mod secrets;
mod show;
mod ssh_key;
mod status;
mod stored;
mod templates;
mod try_down;
mod try_up;

use std::ffi::OsString;
use std::sync::LazyLock;

use clap::{CommandFactory, Parser, Subcommand};

use console::Console;

static LONG_VERSION: LazyLock<String> = LazyLock::new(|| crate::review::Build::current().to_string());

/// Renders Kubernetes node configs for Container Linux, Flatcar and Fedora CoreOS, and refuses what cannot boot.
#[derive(Parser)]
#[command(
    name = "kubekiln",
    version,
    long_version = LONG_VERSION.as_str(),
    max_term_width = 110,
    after_help = "\
Examples:
  kubekiln init demo
  kubekiln render demo/cluster.yaml --out demo/out
  kubekiln try up demo/cluster.yaml
  kubekiln golden check demo/cluster.yaml --dir demo/golden

Exit status: 0 fine, 1 differences or findings, 2 bad input or any other failure."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Import(import::Args),
    Render(render::Args),
    /// Rehearse the cluster in local virtual machines
    #[command(subcommand)]
    Try(Try),
    Apply(apply::Args),
    Status(status::Args),
    Reboot(apply::RebootArgs),
    Remove(remove::Args),
    Replace(replace::Args),
    Backup(backup::BackupArgs),
    Restore(backup::RestoreArgs),
    Check(check::Args),
    Explain(explain::Args),
    #[command(subcommand)]
    Golden(golden::Command),
    Diff(diff::Args),
    Show(show::Args),
    Lint(lint::Args),
    #[command(subcommand)]
    Secrets(secrets::Command),
    Netboot(netboot::Args),
    Artifacts(artifacts::Args),
    #[command(subcommand)]
    Templates(templates::Command),
    Schema(schema::Args),
    Man(man::Args),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(kubekiln completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
enum Try {
    Up(try_up::Args),
    Down(try_down::Args),
}

/// How a command that did its work ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Fine = 0,
    /// Differences, findings, or a certificate near its end.
    Attention = 1,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Report {
    #[default]
    Text,
    Markdown,
    Json,
}

pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    let console = &mut Console::default();
    let outcome = match command {
        Command::Init(args) => init::run(&args, console),
        Command::Import(args) => import::run(&args, console),
        Command::Render(args) => render::run(&args, console),
        Command::Try(Try::Up(args)) => try_up::run(&args, console),
        Command::Try(Try::Down(args)) => try_down::run(&args, console),
        Command::Apply(args) => apply::apply(&args, console),
        Command::Status(args) => status::run(&args, console),
        Command::Reboot(args) => apply::reboot(&args, console),
        Command::Remove(args) => remove::run(&args, console),
        Command::Replace(args) => replace::run(&args, console),
        Command::Backup(args) => backup::backup(&args, console),
        Command::Restore(args) => backup::restore(&args, console),
        Command::Check(args) => check::run(&args, console),
        Command::Explain(args) => explain::run(&args, console),
        Command::Golden(command) => golden::run(&command, console),
        Command::Diff(args) => diff::run(&args, console),
        Command::Show(args) => show::run(&args, console),
        Command::Lint(args) => lint::run(&args, console),
        Command::Secrets(command) => secrets::run(&command, console),
        Command::Netboot(args) => netboot::run(&args, console),
        Command::Artifacts(args) => artifacts::run(&args, console),
        Command::Templates(command) => templates::run(&command, console),
        Command::Schema(args) => schema::run(&args, console),
        Command::Man(args) => man::run(&args, Cli::command(), console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "kubekiln", &mut script);
            console.data(&script)
        }
    };
    console.finish(outcome)
}
