//! The embedded tables. They are searched as text, so that a run pays only for the rows that it needs.

use std::ops::RangeInclusive;

/// Rows of `N` tab-separated cells, below a heading of comments.
#[derive(Clone, Copy)]
pub struct Table<const N: usize>(pub &'static str);

impl<const N: usize> Table<N> {
    pub fn rows(self) -> impl Iterator<Item = [&'static str; N]> {
        self.0.lines().filter(|line| !line.starts_with('#')).map(cells)
    }

    /// The rows whose first cells are `key`. The table must be sorted by those cells.
    pub fn find(self, key: &[&str]) -> impl Iterator<Item = [&'static str; N]> + use<N> {
        let mut prefix = key.join("\t");
        prefix.push('\t');
        let bytes = self.0.as_bytes();
        let line_start = |at: usize| bytes[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let mut range = 0..bytes.len();
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            let start = line_start(middle);
            if bytes[start..] < *prefix.as_bytes() {
                range.start = middle + 1;
            } else {
                range.end = start;
            }
        }
        self.0[range.start..].lines().take_while(move |line| line.starts_with(&prefix)).map(cells)
    }

    #[cfg(test)]
    pub fn assert_searchable(self, key_cells: usize) {
        assert!(self.0.lines().all(|line| line.starts_with('#') || line.split('\t').count() == N));
        for row in self.rows() {
            assert!(self.find(&row[..key_cells]).any(|found| found == row), "{row:?} is out of order");
        }
    }
}

fn cells<const N: usize>(line: &'static str) -> [&'static str; N] {
    let mut cells = line.split('\t');
    std::array::from_fn(|_| cells.next().unwrap_or_default())
}

/// The minors between two cells. `-` leaves an end open.
pub fn minors(first: &str, last: &str) -> RangeInclusive<u32> {
    first.parse().unwrap_or(0)..=last.parse().unwrap_or(u32::MAX)
}

/// Of several runs of minors, the one that holds `minor`, else the last before it, else the first after it.
pub fn nearest<T>(
    runs: impl Iterator<Item = (RangeInclusive<u32>, T)>,
    minor: u32,
) -> Option<(RangeInclusive<u32>, T)> {
    runs.min_by_key(|(run, _)| (run.start().saturating_sub(minor), minor.saturating_sub(*run.end())))
}
