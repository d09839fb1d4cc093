//! Replaces any number of keys in one pass over a text.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// Every key has the same start, and has it only there. So no two overlap, and the result is that of Heat's `str_replace`.
pub struct Substitutes {
    start: &'static str,
    values: HashMap<String, String>,
    lengths: BTreeSet<usize>,
}

impl Substitutes {
    pub fn new(start: &'static str, pairs: impl Iterator<Item = (String, String)>) -> Self {
        let values: HashMap<_, _> = pairs.collect();
        Self { start, lengths: values.keys().map(String::len).collect(), values }
    }

    /// Where one key begins another, the longer counts.
    pub fn found_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        text.match_indices(self.start).filter_map(|(at, _)| {
            let mut ranges = self.lengths.iter().rev().map(|length| at..at + length);
            ranges.find(|range| text.get(range.clone()).is_some_and(|key| self.values.contains_key(key)))
        })
    }

    pub fn replace_in(&self, text: &str) -> String {
        let mut replaced = String::with_capacity(text.len());
        let mut copied = 0;
        for range in self.found_in(text) {
            let Some(before) = text.get(copied..range.start) else { continue };
            copied = range.end;
            replaced.extend([before, &self.values[&text[range]]]);
        }
        replaced + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_gives_what_heat_does(
            pairs in prop::collection::btree_map("[$][AB_]{1,3}", "[$ABx]{0,3}", 0..6),
            text in "[$AB_é]{0,20}",
        ) {
            let substitutes = Substitutes::new("$", pairs.clone().into_iter());
            prop_assert_eq!(substitutes.replace_in(&text), crate::heat::str_replace(&text, &pairs));
        }
    }
}
