//! Events from a parser of YAML 1.2, of which JSON is a part.

use std::borrow::Cow;
use std::ops::Range;

use saphyr_parser::{Event as Parsed, Parser, ScalarStyle, StrInput};

use super::{Event, Events, Marks, SyntaxError, Tag};

pub struct Strict<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// The byte offset of each character, since the parser counts characters.
    offsets: Option<Vec<u32>>,
    length: usize,
}

impl Strict<'_> {
    pub fn read<T>(text: &str, read: impl FnOnce(&mut Strict) -> T) -> T {
        let (prepared, offsets) = for_parser(text);
        read(&mut Strict { parser: Parser::new_from_str(&prepared), offsets, length: text.len() })
    }

    fn byte(&self, character: usize) -> usize {
        match &self.offsets {
            Some(offsets) => offsets.get(character).map_or(self.length, |at| *at as usize),
            None => character,
        }
    }
}

fn marks(anchor: usize, tag: Option<&saphyr_parser::Tag>) -> Marks {
    let tag = tag.map(|tag| if tag.is_yaml_core_schema() { Tag::Core(tag.suffix.clone()) } else { Tag::Other });
    Marks { anchor: (anchor != 0).then(|| anchor.to_string()), tag }
}

impl Events for Strict<'_> {
    fn next(&mut self) -> Result<(Event, Range<usize>), SyntaxError> {
        let Some(next) = self.parser.next_event() else { return Ok((Event::StreamEnd, 0..0)) };
        let (event, span) = next.map_err(|error| SyntaxError {
            problem: error.info().to_owned(),
            at: self.byte(error.marker().index()),
            within: None,
        })?;
        let event = match event {
            Parsed::Nothing | Parsed::StreamStart => Event::StreamStart,
            Parsed::StreamEnd => Event::StreamEnd,
            Parsed::DocumentStart(_) => Event::DocumentStart,
            Parsed::DocumentEnd => Event::DocumentEnd,
            Parsed::Alias(anchor) => Event::Alias(anchor.to_string()),
            Parsed::Scalar(text, style, anchor, tag) => Event::Scalar {
                text: text.into_owned(),
                is_plain: style == ScalarStyle::Plain,
                marks: marks(anchor, tag.as_deref()),
            },
            Parsed::SequenceStart(anchor, tag) => Event::ListStart(marks(anchor, tag.as_deref())),
            Parsed::MappingStart(anchor, tag) => Event::MapStart(marks(anchor, tag.as_deref())),
            Parsed::SequenceEnd | Parsed::MappingEnd => Event::End,
        };
        Ok((event, self.byte(span.start.index())..self.byte(span.end.index())))
    }
}

/// The text to parse, and the byte offset in `text` of each of its characters. ASCII needs no such table.
/// JSON writes some characters as two escapes, `\ud83d\ude00`, which YAML does not have.
fn for_parser(text: &str) -> (Cow<'_, str>, Option<Vec<u32>>) {
    let may_have_pairs = text.contains("\\ud") || text.contains("\\uD");
    if !may_have_pairs || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return (text.into(), (!text.is_ascii()).then(|| text.char_indices().map(|(at, _)| at as u32).collect()));
    }
    let mut joined = String::new();
    let mut offsets = Vec::new();
    let mut is_escaped = false;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        let is_escape = character == '\\' && !is_escaped;
        let pair = text.get(at..at + 12).filter(|_| is_escape);
        let whole = pair.and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        if whole.is_some() {
            characters.nth(10);
        }
        is_escaped = is_escape && whole.is_none();
        joined.push(whole.unwrap_or(character));
        offsets.push(at as u32);
    }
    (joined.into(), Some(offsets))
}
