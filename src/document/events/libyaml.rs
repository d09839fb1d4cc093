//! Events from a port of libyaml.

use std::io::{BufReader, Chain, Read};
use std::ops::Range;

use libyaml_safer::{EventData, Mark, Parser, ScalarStyle};

use super::{Event, Events, Marks, SyntaxError, Tag};

const CORE_TAGS: &str = "tag:yaml.org,2002:";
/// The port panics where a block of text or an escape meets the end of the input, so a last line gets this for its end.
/// libyaml keeps it in a value as it is, so it can be taken off again.
const ADDED_BREAK: &str = "\u{2028}";

pub struct Libyaml<'a> {
    text: &'a str,
    parser: Parser<BufReader<Chain<&'a [u8], &'static [u8]>>>,
}

impl<'a> Libyaml<'a> {
    /// `None` for text on which the port would panic: that with a tag which ends at a comma.
    pub fn new(text: &'a str) -> Option<Self> {
        (!has_tag_before_comma(text)).then(|| Self::unguarded(text))
    }

    fn unguarded(text: &'a str) -> Self {
        let mut parser = Parser::new();
        let end = if text.ends_with('\n') { "" } else { ADDED_BREAK };
        // Given all of the text at once, it would hold it a second time, at four bytes a character.
        parser.set_input(BufReader::new(text.as_bytes().chain(end.as_bytes())));
        Self { text, parser }
    }

    /// Where the value itself begins.
    fn after_marks(&self, place: &Range<usize>, marks: &Marks, is_block: bool) -> usize {
        let mut rest = &self.text[place.clone()];
        for _ in 0..usize::from(marks.anchor.is_some()) + usize::from(marks.tag.is_some()) {
            rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
            while rest.starts_with('#') {
                rest = after_line(rest).trim_start();
            }
        }
        if is_block {
            rest = after_line(rest).trim_start_matches([' ', '\n']);
        }
        place.end - rest.len()
    }
}

/// Only the parser knows whether a `!` begins a tag. So it reads a copy with a backtick for each `!` in doubt, which is
/// harmless inside a value, and an error where a tag would begin.
fn has_tag_before_comma(text: &str) -> bool {
    if !text.contains('!') {
        return false;
    }
    let masked = |word: &str| match word.rsplit_once(',') {
        Some((start, end)) => format!("{},{end}", start.replace('!', "`")),
        None => word.to_owned(),
    };
    let copy: String = text.split_inclusive([' ', '\n']).map(masked).collect();
    if copy == text {
        return false;
    }
    let mut events = Libyaml::unguarded(&copy);
    loop {
        match events.next() {
            Ok((Event::StreamEnd, _)) => return false,
            Ok(_) => {}
            Err(error) => return copy.as_bytes().get(error.at) != text.as_bytes().get(error.at),
        }
    }
}

fn after_line(text: &str) -> &str {
    text.split_once('\n').map_or("", |(_, rest)| rest)
}

fn marks(anchor: Option<String>, tag: Option<String>) -> Marks {
    let tag = tag.map(|tag| tag.strip_prefix(CORE_TAGS).map_or(Tag::Other, |name| Tag::Core(name.to_owned())));
    Marks { anchor, tag }
}

impl Events for Libyaml<'_> {
    fn next(&mut self) -> Result<(Event, Range<usize>), SyntaxError> {
        let byte = |mark: Mark| self.text.len().min(mark.index as usize);
        let event = self.parser.parse().map_err(|error| SyntaxError {
            problem: error.problem().to_owned(),
            at: error.problem_mark().map_or(0, byte),
            within: error.context().zip(error.context_mark().map(byte)),
        })?;
        let mut place = byte(event.start_mark)..byte(event.end_mark);
        let has_added_break = event.end_mark.index as usize > self.text.len();
        let mut is_block = false;
        let event = match event.data {
            EventData::StreamStart { .. } => Event::StreamStart,
            EventData::StreamEnd => Event::StreamEnd,
            EventData::DocumentStart { .. } => Event::DocumentStart,
            EventData::DocumentEnd { .. } => Event::DocumentEnd,
            EventData::Alias { anchor } => Event::Alias(anchor),
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                if has_added_break && value.ends_with(ADDED_BREAK) {
                    value.pop();
                }
                is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                Event::Scalar { text: value, is_plain: style == ScalarStyle::Plain, marks: marks(anchor, tag) }
            }
            EventData::SequenceStart { anchor, tag, .. } => Event::ListStart(marks(anchor, tag)),
            EventData::MappingStart { anchor, tag, .. } => Event::MapStart(marks(anchor, tag)),
            EventData::SequenceEnd | EventData::MappingEnd => Event::End,
        };
        if let Event::Scalar { marks, .. } | Event::ListStart(marks) | Event::MapStart(marks) = &event {
            place.start = self.after_marks(&place, marks, is_block);
        }
        Ok((event, place))
    }
}
