//! Turns Ctrl-C and SIGTERM into an error, so that `try up` can clear up after itself.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const POLL: Duration = Duration::from_millis(50);

pub struct Interrupt {
    has_come: Arc<AtomicBool>,
    is_over: Arc<AtomicBool>,
}

impl Interrupt {
    /// The signals end the process again once this is dropped.
    pub fn catch() -> Result<Self> {
        let (has_come, is_over) = (Arc::default(), Arc::default());
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&is_over))?;
            flag::register(signal, Arc::clone(&has_come))?;
        }
        Ok(Self { has_come, is_over })
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.has_come.load(Relaxed), "interrupted");
        Ok(())
    }

    pub fn sleep(&self, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        self.wait_for(|| Ok((Instant::now() >= end).then_some(())))
    }

    pub fn wait_for<T>(&self, mut outcome: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        loop {
            self.check()?;
            match outcome()? {
                Some(value) => return Ok(value),
                None => std::thread::sleep(POLL),
            }
        }
    }

    /// Does not wait for `work` after an interrupt.
    pub fn abandoning<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let thread = std::thread::spawn(work);
        self.wait_for(|| Ok(thread.is_finished().then_some(())))?;
        thread.join().map_err(|_| anyhow::anyhow!("a thread failed"))
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        self.is_over.store(true, Relaxed);
    }
}
