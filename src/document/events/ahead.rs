//! Parses a large file on a second thread, while the first builds the tree.

use std::ops::Range;

use super::{Event, Events, SyntaxError};
use crate::worker::{Worker, with_worker};

// The fuzzer's inputs are small, and must get here too.
const SMALLEST_TEXT: usize = if cfg!(fuzzing) { 512 } else { 64 * 1024 };
const EVENTS_IN_BATCH: usize = if cfg!(fuzzing) { 16 } else { 1024 };
const BATCHES_AHEAD: usize = 4;

type Next = Result<(Event, Range<usize>), SyntaxError>;

struct Ahead<'a> {
    worker: Worker<'a, (), Vec<Next>>,
    batch: std::vec::IntoIter<Next>,
}

impl Events for Ahead<'_> {
    fn next(&mut self) -> Next {
        if self.batch.len() == 0 {
            self.worker.give(());
            self.batch = self.worker.take().unwrap_or_default().into_iter();
        }
        self.batch.next().unwrap_or(Ok((Event::StreamEnd, 0..0)))
    }
}

/// Gives `build` the events of `parser`, which reads a text of `length` bytes.
pub fn read_ahead<T>(mut parser: impl Events + Send, length: usize, build: impl FnOnce(&mut dyn Events) -> T) -> T {
    if length < SMALLEST_TEXT {
        return build(&mut parser);
    }
    let mut has_ended = false;
    let parse_batch = |()| {
        let mut batch = Vec::with_capacity(EVENTS_IN_BATCH);
        while !has_ended && batch.len() < EVENTS_IN_BATCH {
            let next = parser.next();
            has_ended = matches!(next, Err(_) | Ok((Event::StreamEnd, _)));
            batch.push(next);
        }
        batch
    };
    with_worker(parse_batch, |worker| {
        (0..BATCHES_AHEAD).for_each(|_| worker.give(()));
        build(&mut Ahead { worker, batch: Vec::new().into_iter() })
    })
}
