//! Fetches with the user's own curl, which knows their proxy and CAs.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::limits::in_mib;
use crate::rehearsal::interrupt::Interrupt;
use crate::rehearsal::programs::Program;

const SMALL_FILE_BYTES: usize = 4 << 20;
const IMAGE_BYTES: usize = 8 << 30;

pub struct Downloader<'a> {
    pub interrupt: &'a Interrupt,
    pub progress: &'a dyn Fn(Option<u64>),
}

impl Downloader<'_> {
    pub fn bytes(&self, url: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.fetch(url, &mut bytes, SMALL_FILE_BYTES, &|_| {}).map(|()| bytes)
    }

    pub fn file(&self, url: &str, path: &Path) -> Result<()> {
        let mut file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        let outcome = self.fetch(url, &mut file, IMAGE_BYTES, self.progress);
        (self.progress)(None);
        outcome
    }

    /// curl writes to a pipe, so it ends even if kubekiln is killed.
    fn fetch(&self, url: &str, to: &mut dyn Write, limit: usize, progress: &dyn Fn(Option<u64>)) -> Result<()> {
        let redirects = if url.starts_with("https:") { "=https" } else { "=https,http" };
        let mut curl = (Program::Curl.command())
            .args([
                "--fail",
                "--silent",
                "--show-error",
                "--location",
                "--globoff",
                "--no-buffer",
                "--proto-redir",
                redirects,
            ])
            .args(["--connect-timeout", "30", "--speed-limit", "1024", "--speed-time", "60", "--url", url])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run `curl`")?;
        let copied = self.copy(curl.stdout.take().context("curl has no output")?, to, limit, progress);
        if copied.is_err() {
            curl.kill()?;
        }
        let ending = curl.wait_with_output()?;
        self.interrupt.check()?;
        copied.with_context(|| format!("cannot fetch {url}"))?;
        ensure!(ending.status.success(), "cannot fetch {url}: {}", String::from_utf8_lossy(&ending.stderr).trim());
        Ok(())
    }

    fn copy(
        &self,
        mut from: impl Read + Send + 'static,
        to: &mut dyn Write,
        limit: usize,
        progress: &dyn Fn(Option<u64>),
    ) -> Result<()> {
        // A thread reads, so that a site that stalls does not hold an interrupt up.
        let (sender, chunks) = mpsc::sync_channel(16);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        let mut length = 0;
        loop {
            self.interrupt.check()?;
            let chunk = match chunks.recv_timeout(Duration::from_millis(100)) {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                chunk => chunk.unwrap_or_default(),
            };
            length += chunk.len();
            ensure!(length <= limit, "it is over the limit of {}", in_mib(limit));
            to.write_all(&chunk)?;
            progress(Some(length as u64));
        }
    }
}
