//! Runs the user's `openstack` command for one stack.

use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use crate::apply::api::text;
use crate::text::joined;

const PAUSE: Duration = Duration::from_secs(5);
/// Heat goes on by itself, so a look that fails is tried again.
const FAILED_LOOKS: usize = 6;
/// Words in what the command says, and what to do about it.
const FIXES: [(&[&str], &str); 5] = [
    (
        &["HTTP 401", "requires authentication", "Authentication required", "Failed to validate token"],
        "your OpenStack login is wrong or has expired; log in again",
    ),
    (
        &["required for auth plugin", "Auth plugin requires parameters"],
        "there is no OpenStack login; source your openrc, set OS_CLOUD, or pass --openstack 'openstack --os-cloud NAME'",
    ),
    (&["is not an openstack command", "Unknown command"], "install python-heatclient beside python-openstackclient"),
    (
        &["The Image (", "No images matching"],
        "Heat looks up the image of every running server in each update. If that one is retired, give it a stand-in \
         until its last server is replaced: `openstack image create NAME </dev/null`",
    ),
    (&["replace is restricted"], "Heat wanted to replace it; see `kubekiln replace`, and docs/operate/heat.md"),
];

#[derive(Clone)]
pub struct Openstack {
    words: Vec<String>,
    pub stack: String,
}

/// On one line, with the fix if there is a known one.
pub fn explained(said: &str) -> String {
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    let said: String = said.trim_start_matches("ERROR: ").chars().take(1500).collect();
    match FIXES.iter().find(|(signs, _)| signs.iter().any(|sign| said.contains(sign))) {
        Some((_, fix)) => format!("{}: {fix}", said.trim_end_matches('.')),
        None => said,
    }
}

impl Openstack {
    pub fn new(command: &str, stack: &str) -> Result<Self> {
        let words = shlex::split(command).unwrap_or_default();
        ensure!(
            !words.is_empty(),
            "--openstack needs a command as a shell would read it, such as \"openstack --os-cloud prod\""
        );
        let is_plain = stack.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        ensure!(
            is_plain && stack.starts_with(|c: char| c.is_ascii_alphanumeric()),
            "--stack needs the name or the ID of a stack: letters, digits, `-`, `_` and `.`"
        );
        Ok(Self { words, stack: stack.to_owned() })
    }

    /// The inner error is what the command said.
    fn attempt(&self, arguments: &[&str]) -> Result<Result<Vec<u8>, String>> {
        let program = &self.words[0];
        let output = Command::new(program).args(&self.words[1..]).args(arguments).stdin(Stdio::null()).output();
        let output = output.with_context(|| {
            format!("cannot run `{program}`; install python-openstackclient and python-heatclient, or name another command with --openstack")
        })?;
        let said = String::from_utf8_lossy(&output.stderr);
        // It warns of each plugin that is broken, whatever the command.
        let said = joined(said.lines().filter(|line| !line.starts_with("Could not load '")), "\n");
        let said = if said.trim().is_empty() { output.status.to_string() } else { said };
        Ok(if output.status.success() { Ok(output.stdout) } else { Err(said) })
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.attempt(arguments)?.map_err(|said| anyhow!("{}", explained(&said)))
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        parsed(&self.run(&[arguments, &["--format", "json"]].concat())?)
    }

    /// `None` if there is no such stack.
    pub fn show(&self) -> Result<Option<Value>> {
        match self.attempt(&["stack", "show", &self.stack, "--format", "json"])? {
            Ok(output) => parsed(&output).map(Some),
            Err(said) if said.contains(&format!("Stack not found: {}", self.stack)) => Ok(None),
            Err(said) => bail!("cannot read the stack {}: {}", self.stack, explained(&said)),
        }
    }

    /// For the creation or update that has been begun. Heat has a timeout of its own.
    pub fn wait(&self) -> Result<()> {
        let mut failed_looks = 0;
        loop {
            match self.json(&["stack", "show", &self.stack, "--no-resolve-outputs"]) {
                Ok(stack) if text(&stack["stack_status"]).ends_with("IN_PROGRESS") => failed_looks = 0,
                Ok(stack) if ["CREATE_COMPLETE", "UPDATE_COMPLETE"].contains(&text(&stack["stack_status"])) => {
                    return Ok(());
                }
                Ok(stack) => {
                    bail!(
                        "the stack is {}: {}",
                        text(&stack["stack_status"]),
                        explained(text(&stack["stack_status_reason"]))
                    )
                }
                Err(error) if failed_looks == FAILED_LOOKS => {
                    return Err(error.context("Heat goes on, but cannot be asked"));
                }
                Err(_) => failed_looks += 1,
            }
            sleep(PAUSE);
        }
    }
}

fn parsed(output: &[u8]) -> Result<Value> {
    serde_json::from_slice(output).context("the command of --openstack printed something other than JSON")
}
