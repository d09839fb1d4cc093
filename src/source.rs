//! The text of an input file, and places in it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use crate::limits;
use crate::text::secrets;

/// A longer line is not shown: every diagnostic on it would search it for secrets again.
const LONGEST_SHOWN: usize = 32 * 1024;

/// Reads a file, a pipe, or standard input for `-`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let input: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(cannot_read)?)
    };
    let mut bytes = Vec::new();
    input.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
    if bytes.len() > limits::FILE_BYTES {
        bail!("{} is over the limit of {} for one file", path.display(), limits::in_mib(limits::FILE_BYTES));
    }
    Ok(bytes)
}

/// Text as editors save it (UTF-8 or UTF-16, any byte order mark, any line ends), as UTF-8 with LF.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16(&units)
            .ok()
            .filter(|_| bytes.len().is_multiple_of(2))
            .context("it is damaged UTF-16; save it as UTF-8")
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, _, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, ..] => utf16(u16::from_be_bytes)?,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(error) => {
                let line = 1 + bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
                bail!("line {line} is not UTF-8; save the file as UTF-8");
            }
        },
    };
    if text.contains('\0') {
        bail!("it holds NUL bytes, so it is not text; save it as UTF-8");
    }
    let text = text.trim_start_matches('\u{feff}');
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() })
}

pub struct Source {
    pub name: String,
    pub text: String,
    /// What paths in this file are relative to.
    pub directory: PathBuf,
    line_starts: OnceCell<Vec<usize>>,
    hidden: RefCell<HashSet<Range<usize>>>,
    /// Stretches that cannot be secrets, though they are inside a hidden one or the text is not vetted.
    revealed: RefCell<Vec<Range<usize>>>,
    vetted: Cell<bool>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Rc<Self> {
        Self::within(name.into(), text.into(), PathBuf::new())
    }

    pub fn read(path: &Path) -> Result<Rc<Self>> {
        let text = decode_text(&read_bytes(path)?).with_context(|| format!("cannot read {}", path.display()))?;
        // Paths in a piped file are relative to the working folder.
        let is_beside_others = path.is_file() && !path.starts_with("/dev") && !path.starts_with("/proc");
        let directory = path.parent().filter(|_| is_beside_others).unwrap_or(Path::new(""));
        Ok(Self::within(path.display().to_string(), text, directory.to_owned()))
    }

    fn within(name: String, text: String, directory: PathBuf) -> Rc<Self> {
        let (line_starts, hidden, revealed, vetted) = Default::default();
        Rc::new(Self { name, text, directory, line_starts, hidden, revealed, vetted })
    }

    /// Says that every secret in the text has been hidden. Until then, excerpts show keys only.
    pub fn mark_vetted(&self) {
        self.vetted.set(true);
    }

    pub fn span(self: &Rc<Self>, range: Range<usize>) -> Span {
        let end = range.end.min(self.text.len());
        Span { source: Rc::clone(self), range: range.start.min(end)..end }
    }

    /// The whole of a line, counted from 1.
    pub fn line_span(self: &Rc<Self>, line: usize) -> Span {
        let start = self.line_starts().get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        let text = self.text[start..].lines().next().unwrap_or_default();
        self.span(start + text.len() - text.trim_start().len()..start + text.len())
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }
}

#[derive(Clone)]
pub struct Span {
    pub source: Rc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn line(&self) -> usize {
        self.source.line_starts().partition_point(|start| *start <= self.range.start)
    }

    /// Counted in characters, from 1.
    pub fn column(&self) -> usize {
        let before = self.source.text.get(self.source.line_starts()[self.line() - 1]..self.range.start);
        1 + before.map_or(0, |text| text.chars().count())
    }

    /// Keeps this text out of every excerpt.
    pub fn hide(&self) {
        self.source.hidden.borrow_mut().insert(self.range.clone());
    }

    /// Shows this text in excerpts, unless it looks like a secret itself.
    pub fn reveal(&self) {
        if secrets::find(&self.source.text[self.range.clone()]).is_empty() {
            self.source.revealed.borrow_mut().push(self.range.clone());
        }
    }

    /// The first line of the span with its secrets starred out, and the span's part of that line.
    pub fn excerpt(&self) -> (String, Range<usize>) {
        let start = self.source.line_starts()[self.line() - 1];
        let line = self.source.text[start..].lines().next().unwrap_or_default();
        if line.len() > LONGEST_SHOWN {
            return ("...".to_owned(), 0..3);
        }
        let mut hidden: Vec<Range<usize>> = secrets::find(line).into_iter().map(|found| found.range).collect();
        if self.source.vetted.get() {
            let marked = self.source.hidden.borrow();
            let on_line = marked.iter().filter(|range| range.end > start && range.start < start + line.len());
            hidden.extend(on_line.map(|range| range.start.saturating_sub(start)..range.end - start));
            // An unquoted secret may contain ` #` or begin with `&`, so what follows it is hidden, and any anchor.
            let ends = hidden.iter().map(|range| range.end);
            let comment =
                ends.filter(|end| line.get(*end..).is_some_and(|rest| rest.trim_start().starts_with('#'))).min();
            let anchor = line.rsplit_once(": &").filter(|(_, name)| !name.contains(' ')).map(|(key, _)| key.len() + 2);
            hidden.extend(comment.into_iter().chain(anchor).map(|start| start..line.len()));
        } else {
            hidden.push(leading_key_length(line)..line.len());
        }
        let mut is_hidden = vec![false; line.len()];
        for range in hidden {
            is_hidden[range.start.min(line.len())..range.end.min(line.len())].fill(true);
        }
        for range in self.source.revealed.borrow().iter() {
            let on_line = |at: usize| at.saturating_sub(start).min(line.len());
            is_hidden[on_line(range.start)..on_line(range.end)].fill(false);
        }

        let mut shown = String::new();
        let mut marked = 0..0;
        let mut starring = false;
        for (at, character) in line.char_indices() {
            if !is_hidden[at] {
                shown.push(if character.is_control() && character != '\t' { '\u{fffd}' } else { character });
            } else if !starring {
                shown.push_str("***");
            }
            starring = is_hidden[at];
            if start + at < self.range.start && !(starring && is_hidden.get(self.range.start - start) == Some(&true)) {
                marked.start = shown.len();
            }
            if start + at < self.range.end.max(self.range.start + 1) {
                marked.end = shown.len();
            }
        }
        (shown, marked)
    }
}

/// How much of a line is indentation and a plain key with its `:` or `=`.
fn leading_key_length(line: &str) -> usize {
    let rest = line.trim_start_matches([' ', '\t', '-']);
    let indent = line.len() - rest.len();
    let key = rest.find(|c: char| !(c.is_ascii_alphanumeric() || "_./-\"".contains(c))).unwrap_or(rest.len());
    match &rest[key..] {
        after if after.starts_with(": ") => indent + key + 2,
        ":" => line.len(),
        // Padded base64 also ends in `=`, so only a variable's name counts.
        after if after.starts_with('=') && rest[..key].bytes().all(|b| b.is_ascii_uppercase() || b == b'_') => {
            indent + key + 1
        }
        _ => line.len() - line.trim_start().len(),
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.source, &other.source) && self.range == other.range
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
