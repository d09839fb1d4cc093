//! Writes new files on two threads. Most of the time goes to the kernel, which can make two files at once.

use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::thread::{Builder, JoinHandle};

use anyhow::{Context, Result, bail};

use super::transaction::write_new;

/// A thread does not pay for fewer files.
const WRITTEN_ALONE: usize = 32;
/// These two bound the memory that waiting files take.
const QUEUED: usize = 16;
const LARGEST_QUEUED: usize = 256 * 1024;

pub struct NewFile<Content> {
    pub staged: PathBuf,
    /// Where it will be in the end, for messages.
    pub target: PathBuf,
    pub content: Content,
    pub mode: u32,
}

impl<Content: AsRef<[u8]>> NewFile<Content> {
    fn write(&self) -> Result<()> {
        write_new(&self.staged, self.content.as_ref(), self.mode)
            .with_context(|| format!("cannot write {}", self.target.display()))
    }
}

struct Helper {
    queue: SyncSender<NewFile<Vec<u8>>>,
    thread: JoinHandle<Result<()>>,
}

/// A file is known to be written only after [`Scribe::finish`].
#[derive(Default)]
pub struct Scribe {
    files: usize,
    helper: Option<Helper>,
}

impl Scribe {
    /// An error may be about an earlier file.
    pub fn write(&mut self, file: NewFile<&[u8]>) -> Result<()> {
        self.files += 1;
        if self.files == WRITTEN_ALONE {
            let (queue, files) = sync_channel::<NewFile<Vec<u8>>>(QUEUED);
            let thread = Builder::new().spawn(move || files.iter().try_for_each(|file| file.write()));
            self.helper = thread.ok().map(|thread| Helper { queue, thread });
        }
        let Some(helper) = self.helper.as_ref().filter(|_| file.content.len() <= LARGEST_QUEUED) else {
            return file.write();
        };
        let NewFile { staged, target, content, mode } = file;
        match helper.queue.try_send(NewFile { staged, target, content: content.to_vec(), mode }) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(file)) => file.write(),
            Err(TrySendError::Disconnected(file)) => self.finish().and_then(|()| file.write()),
        }
    }

    pub fn finish(&mut self) -> Result<()> {
        let Some(Helper { queue, thread }) = self.helper.take() else { return Ok(()) };
        drop(queue);
        thread.join().unwrap_or_else(|_| bail!("the thread that writes files has failed"))
    }
}

impl Drop for Scribe {
    /// Otherwise the helper could still be writing while the staging folder is removed.
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

#[test]
fn a_failure_on_either_thread_is_reported_with_its_file() {
    const FILES: usize = WRITTEN_ALONE + 4 * QUEUED;
    for failing in 0..=FILES {
        let folder = tempfile::tempdir().unwrap();
        let mut scribe = Scribe::default();
        let written = (0..FILES).try_for_each(|number| {
            let name = if number == failing { "absent/file".to_owned() } else { number.to_string() };
            scribe.write(NewFile { staged: folder.path().join(&name), target: name.into(), content: b"a", mode: 0o600 })
        });
        match written.and_then(|()| scribe.finish()) {
            Ok(()) => assert_eq!((failing, folder.path().read_dir().unwrap().count()), (FILES, FILES)),
            Err(error) => assert_eq!(error.to_string(), "cannot write absent/file"),
        }
    }
}
