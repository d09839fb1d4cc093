//! The text of an input file, and places in it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use crate::limits;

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

/// Text as editors save it (UTF-8, or UTF-16 with its byte order mark; any line ends), as UTF-8 with LF.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        bail!("it holds NUL bytes, so it is binary, or UTF-16 with no byte order mark; save it as UTF-8");
    }
    if is_damaged {
        let line = 1 + text.chars().take_while(|c| *c != char::REPLACEMENT_CHARACTER).filter(|c| *c == '\n').count();
        bail!("line {line} is not {}; save the file as UTF-8", encoding.name());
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
    pub visibility: RefCell<Visibility>,
}

/// What excerpts may show of a source.
#[derive(Default)]
pub struct Visibility {
    pub hidden: HashSet<Range<usize>>,
    /// Stretches that cannot be secrets, though they are inside a hidden one or the text is not vetted.
    pub revealed: HashSet<Range<usize>>,
    pub is_vetted: bool,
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
        let (line_starts, visibility) = Default::default();
        Rc::new(Self { name, text, directory, line_starts, visibility })
    }

    /// Says that every secret in the text has been hidden. Until then, excerpts show keys only.
    pub fn mark_vetted(&self) {
        self.visibility.borrow_mut().is_vetted = true;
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

    pub fn line_starts(&self) -> &[usize] {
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
        self.source.visibility.borrow_mut().hidden.insert(self.range.clone());
    }

    /// Shows this text in excerpts, unless it looks like a secret itself.
    pub fn reveal(&self) {
        self.source.visibility.borrow_mut().revealed.insert(self.range.clone());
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
