//! Runs a script on a node, through the user's own `ssh`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::text::escape::sh;
use crate::text::secrets::conceal;

/// How a script's lines for kubekiln begin. All others are for people.
const FACT: &str = "#kubekiln ";
/// ssh's exit status when the connection fails.
const NO_CONNECTION: i32 = 255;
const POLL: Duration = Duration::from_millis(200);

pub struct Ssh {
    program: String,
    options: Vec<String>,
    user: String,
}

/// One script to run.
pub struct Call<'a> {
    pub address: &'a str,
    pub script: &'a str,
    pub arguments: &'a [String],
    pub limit: Duration,
}

/// What a script said, and how it ended.
#[derive(Default)]
pub struct Answer {
    /// `None` if it ran out of time, or a signal ended it.
    pub status: Option<i32>,
    pub output: Vec<String>,
    pub errors: Vec<String>,
    facts: Vec<String>,
}

enum Line {
    Output(String),
    Error(String),
}

impl Ssh {
    pub fn new(command: &str, user: &str) -> Result<Self> {
        let words = shlex::split(command).unwrap_or_default();
        let Some((program, options)) = words.split_first() else {
            bail!("--ssh takes a command as a shell would, such as \"ssh -F my-config\"");
        };
        if user.is_empty() || user.starts_with('-') || user.contains(char::is_whitespace) {
            bail!("--user takes the name of an account on the nodes, such as core");
        }
        Ok(Self { program: program.clone(), options: options.to_vec(), user: user.to_owned() })
    }

    /// `hear` gets each line for people as it comes. An error means that the command itself cannot be started.
    pub fn run(&self, call: &Call, hear: &dyn Fn(&str)) -> Result<Answer> {
        let mut child = Command::new(&self.program)
            .args(&self.options)
            .arg(format!("{}@{}", self.user, call.address))
            .args((self.user != "root").then_some("sudo"))
            .args(["bash", "-s", "--"])
            .args(call.arguments.iter().map(|argument| for_remote_shell(argument)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| {
                format!("cannot run `{}`; install it, or name another command with --ssh", self.program)
            })?;
        let (sender, lines) = mpsc::channel();
        if let (Some(mut input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        {
            let script = call.script.to_owned();
            // If the connection fails, the exit status says so.
            thread::spawn(move || input.write_all(script.as_bytes()));
            forward(output, Line::Output, sender.clone());
            forward(errors, Line::Error, sender);
        }

        let deadline = Instant::now() + call.limit;
        let mut answer = Answer::default();
        let mut ended_at = None;
        loop {
            match lines.recv_timeout(POLL) {
                Ok(line) => answer.take(line, hear),
                Err(RecvTimeoutError::Disconnected) if ended_at.is_some() => break,
                Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL / 20),
                // A connection that ssh keeps for later can hold the pipes open.
                Err(RecvTimeoutError::Timeout) if ended_at.is_some_and(|at: Instant| at.elapsed() > 10 * POLL) => break,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if ended_at.is_none() {
                if let Some(status) = child.try_wait()? {
                    answer.status = status.code();
                    ended_at = Some(Instant::now());
                } else if Instant::now() > deadline {
                    child.kill()?;
                    child.wait()?;
                    answer.take(Line::Error(format!("no answer within {} seconds", call.limit.as_secs())), hear);
                    break;
                }
            }
        }
        Ok(answer)
    }
}

/// ssh joins the words of a command with blanks, and the node's shell splits them again.
fn for_remote_shell(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c));
    if is_plain { word.to_owned() } else { sh(word) }
}

fn forward(stream: impl Read + Send + 'static, kind: fn(String) -> Line, sender: Sender<Line>) {
    thread::spawn(move || {
        let mut lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(kind(String::from_utf8_lossy(&line).trim_end().to_owned())))
    });
}

impl Answer {
    fn take(&mut self, line: Line, hear: &dyn Fn(&str)) {
        let (text, kept) = match line {
            Line::Output(text) => match text.strip_prefix(FACT) {
                Some(fact) => return self.facts.push(fact.to_owned()),
                None => (text, &mut self.output),
            },
            Line::Error(text) => (text, &mut self.errors),
        };
        // A program's log may quote a secret, or hold codes that a terminal would act on.
        let text = conceal(&text).replace(|c: char| c.is_control() && c != '\t', "?");
        hear(&text);
        kept.push(text);
    }

    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }

    pub fn lost_connection(&self) -> bool {
        self.status.is_none_or(|status| status == NO_CONNECTION)
    }

    pub fn says(&self, fact: &str) -> bool {
        self.facts.iter().any(|said| said == fact)
    }

    /// What follows `name` in each fact that begins with it.
    pub fn facts<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.facts.iter().filter_map(move |fact| fact.strip_prefix(name)?.strip_prefix(' '))
    }

    /// Why it failed, in one line.
    pub fn reason(&self) -> String {
        let silent = || self.status.map_or("a signal ended ssh".to_owned(), |status| format!("exit status {status}"));
        self.errors.iter().rfind(|line| !line.is_empty()).cloned().unwrap_or_else(silent)
    }
}

/// Does `work` for all items at once, and returns the results in their order.
pub fn at_once<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        let results: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        results.into_iter().map(|result| result.unwrap_or_else(|_| bail!("a connection's thread failed"))).collect()
    })
}
