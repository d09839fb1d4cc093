//! A second thread that does jobs in the order given. Where no thread can be had, the results are the same.

use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::thread::{Builder, scope};

/// As much as the main thread has, so that a template may nest as deeply on either.
const STACK_BYTES: usize = 8 << 20;

pub struct Worker<'a, Job, Done> {
    jobs: Sender<Job>,
    results: &'a mut dyn Iterator<Item = Done>,
}

impl<Job, Done> Worker<'_, Job, Done> {
    pub fn give(&self, job: Job) {
        // This fails only after a panic on the thread, which `with_worker` passes on.
        let _ = self.jobs.send(job);
    }

    /// Waits for the oldest job that has been given and not taken. There must be one.
    pub fn take(&mut self) -> Option<Done> {
        self.results.next()
    }
}

pub fn with_worker<Job: Send, Done: Send, T>(
    work: impl FnMut(Job) -> Done + Send,
    direct: impl FnOnce(Worker<Job, Done>) -> T,
) -> T {
    let (jobs, queue) = channel();
    // A thread that fails to start does not give its closure back, so it only borrows the work.
    let working = Mutex::new(queue.into_iter().map(work));
    let do_next = || working.lock().ok()?.next();
    scope(|scope| {
        let (done, results) = channel();
        let do_all = move || std::iter::from_fn(do_next).try_for_each(|result| done.send(result)).is_ok();
        match Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, do_all) {
            Ok(_) => direct(Worker { jobs, results: &mut results.into_iter() }),
            Err(_) => direct(Worker { jobs, results: &mut std::iter::from_fn(do_next) }),
        }
    })
}
