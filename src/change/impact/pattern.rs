//! Sets of paths, which Rust matches itself and the update script matches with `grep`.

/// In a pattern's text, any run of characters within one part of a path.
pub const ANY_NAME: char = '\u{1}';
/// Any run of characters, slashes too.
pub const ANY_PATH: char = '\u{2}';
const WILDCARDS: [char; 2] = [ANY_NAME, ANY_PATH];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern(String);

impl Pattern {
    /// `text` may hold [`ANY_NAME`] and [`ANY_PATH`].
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn starting_with(start: &str) -> Self {
        Self(format!("{start}{ANY_PATH}"))
    }

    /// From a path in a component's declaration, which may have a `*`, or end in a slash to stand for a whole folder.
    pub fn declared(path: &str) -> Self {
        if path.ends_with('/') { Self::starting_with(path) } else { Self(path.replace('*', &ANY_NAME.to_string())) }
    }

    /// What every matching path begins with.
    pub fn start(&self) -> &str {
        self.0.split(WILDCARDS).next().unwrap_or_default()
    }

    /// The only path that matches, if there is no wildcard.
    pub fn literal(&self) -> Option<&str> {
        (!self.0.contains(WILDCARDS)).then_some(&self.0)
    }

    pub fn matches(&self, path: &str) -> bool {
        // `ends[n]` says whether the pattern so far can stand for the first `n` bytes. This never backtracks.
        let path = path.as_bytes();
        let mut ends = vec![false; path.len() + 1];
        ends[0] = true;
        for byte in self.0.bytes() {
            if WILDCARDS.contains(&char::from(byte)) {
                for at in 0..path.len() {
                    ends[at + 1] |= ends[at] && (char::from(byte) == ANY_PATH || path[at] != b'/');
                }
            } else {
                for at in (0..path.len()).rev() {
                    ends[at + 1] = ends[at] && path[at] == byte;
                }
                ends[0] = false;
            }
        }
        ends[path.len()]
    }

    /// For `grep -E -x`.
    pub fn to_regex(&self) -> String {
        let mut regex = String::new();
        for character in self.0.chars() {
            match character {
                ANY_NAME => regex.push_str("[^/]*"),
                ANY_PATH => regex.push_str(".*"),
                '.' | '[' | '\\' | '(' | ')' | '*' | '+' | '?' | '{' | '|' | '^' | '$' => {
                    regex.extend(['\\', character])
                }
                _ => regex.push(character),
            }
        }
        regex
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{printed_by_sh, seeded};
    use crate::text::escape::sh;

    proptest! {
        #![proptest_config(seeded(20))]

        #[test]
        fn grep_matches_what_rust_matches(
            text in "[a/.\\[\\]\\\\(){}*+?|^$é\u{1}\u{1}\u{2}]{1,5}",
            fillings in prop::collection::vec("[a/.é]{0,3}", 8),
        ) {
            let pattern = Pattern::new(text.as_str());
            let paths: Vec<String> =
                fillings.iter().flat_map(|filling| [text.replace(WILDCARDS, filling), text.replace('.', filling).replace(WILDCARDS, "")]).collect();
            let ask = |path: &String| {
                format!("printf '%s\\n' {} | grep -Eqx -e {}; printf '%s\\0' $?\n", sh(path), sh(&pattern.to_regex()))
            };
            let expected: Vec<&str> = paths.iter().map(|path| if pattern.matches(path) { "0" } else { "1" }).collect();
            prop_assert_eq!(printed_by_sh(&paths.iter().map(ask).collect::<String>()), expected);
        }
    }
}
