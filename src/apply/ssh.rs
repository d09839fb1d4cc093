//! Runs a script on a node, through the user's own `ssh`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::mask::Mask;
use super::protocol::{Ending, Event, MARK};
use crate::format::script;
use crate::text::escape::sh_word;

/// Long enough to type a passphrase, or to check a host key.
pub const QUERY_LIMIT: Duration = Duration::from_secs(180);
/// ssh's exit status when the connection fails.
const NO_CONNECTION: i32 = 255;
const POLL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Ssh {
    program: String,
    options: Vec<String>,
    user: String,
    mask: Arc<RwLock<Mask>>,
    /// No call may take longer, whatever its own limit.
    longest: Duration,
}

/// One script to run.
pub struct Call<'a> {
    pub address: &'a str,
    pub script: &'a str,
    pub arguments: &'a [String],
    pub limit: Duration,
    /// A file that follows the script on standard input.
    pub input: Option<&'a Path>,
}

impl<'a> Call<'a> {
    pub fn new(address: &'a str, script: &'a str, arguments: &'a [String], limit: Duration) -> Self {
        Self { address, script, arguments, limit, input: None }
    }
}

/// What a script said, and how it ended.
#[derive(Default)]
pub struct Answer {
    /// `None` if it ran out of time, or a signal ended it.
    pub status: Option<i32>,
    pub output: Vec<String>,
    pub errors: Vec<String>,
    pub events: Vec<Event>,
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
        Ok(Self {
            program: program.clone(),
            options: options.to_vec(),
            user: user.to_owned(),
            mask: Arc::default(),
            longest: Duration::MAX,
        })
    }

    /// The same, over a new connection even if OpenSSH has one to share. Another command gets no options from kubekiln.
    pub fn afresh(&self) -> Self {
        let mut ssh = self.clone();
        if Path::new(&self.program).file_stem().is_some_and(|name| name == "ssh") {
            ssh.options.extend(["-S", "none"].map(str::to_owned));
        }
        ssh
    }

    /// The same, for a report that a machine which swallows packets must not hold up for minutes.
    pub fn impatient(&self) -> Self {
        Self { longest: Duration::from_secs(60), ..self.clone() }
    }

    pub fn learn_secrets(&self, learn: impl FnOnce(&mut Mask)) {
        learn(&mut self.mask.write().unwrap_or_else(PoisonError::into_inner));
    }

    /// A program's log may quote a secret, or hold codes that a terminal would act on.
    pub fn for_people(&self, line: &str) -> String {
        let covered = self.mask.read().unwrap_or_else(PoisonError::into_inner).cover(line);
        covered.replace(|c: char| c.is_control() && c != '\t', "?")
    }

    /// Runs the function of `templates/commands` that the first word names.
    pub fn query(&self, address: &str, words: &[&str], limit: Duration, hear: &dyn Fn(&str)) -> Result<Answer> {
        let name: Vec<String> = words.iter().take(1).map(ToString::to_string).collect();
        self.run(&Call::new(address, &script::query(words), &name, limit), hear)
    }

    /// `None` if the login fails.
    pub fn boot_id(&self, address: &str) -> Result<Option<String>> {
        let mut answer =
            self.run(&Call::new(address, "cat /proc/sys/kernel/random/boot_id", &[], QUERY_LIMIT), &|_| {})?;
        Ok(answer.output.pop().filter(|_| answer.succeeded()))
    }

    /// `hear` gets each line for people as it comes. An error means that the command itself cannot be started.
    pub fn run(&self, call: &Call, hear: &dyn Fn(&str)) -> Result<Answer> {
        self.watch(call, hear, &|_| {})
    }

    /// The same, and `notice` gets each event as it comes.
    pub fn watch(&self, call: &Call, hear: &dyn Fn(&str), notice: &dyn Fn(&Event)) -> Result<Answer> {
        let file = call
            .input
            .map(|path| File::open(path).with_context(|| format!("cannot read {}", path.display())))
            .transpose()?;
        let limit = call.limit.min(self.longest);
        let mut child = Command::new(&self.program)
            .args(&self.options)
            .arg(format!("{}@{}", self.user, call.address))
            .args((self.user != "root").then_some("sudo"))
            .args(["bash", "-s", "--"])
            // ssh joins the words of a command with blanks, and the node's shell splits them again.
            .args(call.arguments.iter().map(|argument| sh_word(argument)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| {
                format!("cannot run `{}`; install it, or name another command with --ssh", self.program)
            })?;
        // A snapshot may come faster than it can be written.
        let (sender, lines) = mpsc::sync_channel(256);
        if let (Some(mut input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        {
            let script = call.script.to_owned();
            // If the connection fails, the exit status says so.
            thread::spawn(move || {
                input.write_all(script.as_bytes())?;
                file.map_or(Ok(0), |mut file| std::io::copy(&mut file, &mut input))
            });
            forward(output, Line::Output, sender.clone());
            forward(errors, Line::Error, sender);
        }

        let deadline = Instant::now() + limit;
        let mut answer = Answer::default();
        let mut ended_at = None;
        loop {
            match lines.recv_timeout(POLL) {
                Ok(line) => self.take(line, &mut answer, hear, notice),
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
                    let line = Line::Error(format!("no answer within {} seconds", limit.as_secs()));
                    self.take(line, &mut answer, hear, notice);
                    break;
                }
            }
        }
        Ok(answer)
    }

    fn take(&self, line: Line, answer: &mut Answer, hear: &dyn Fn(&str), notice: &dyn Fn(&Event)) {
        let (text, kept) = match line {
            Line::Output(text) => match text.strip_prefix(MARK) {
                Some(line) => {
                    let event = Event::parse(line, &|it| self.for_people(it)).inspect(notice);
                    return answer.events.extend(event.filter(|event| !matches!(event, Event::Blob(_))));
                }
                None => (text, &mut answer.output),
            },
            Line::Error(text) => (text, &mut answer.errors),
        };
        let text = self.for_people(text.trim_end());
        hear(&text);
        kept.push(text);
    }
}

fn forward(stream: impl Read + Send + 'static, kind: fn(String) -> Line, sender: SyncSender<Line>) {
    thread::spawn(move || {
        let mut lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(kind(String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned())))
    });
}

impl Answer {
    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }

    pub fn lost_connection(&self) -> bool {
        self.status.is_none_or(|status| status == NO_CONNECTION)
    }

    pub fn has(&self, is_meant: fn(&Event) -> bool) -> bool {
        self.events.iter().any(is_meant)
    }

    pub fn seen(&self, wanted: &str) -> Option<&str> {
        self.events.iter().find_map(|event| match event {
            Event::Seen { key, text } if key == wanted && !text.is_empty() => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.events.iter().rev().find_map(|event| if let Event::Ended(ending) = event { Some(ending) } else { None })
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
