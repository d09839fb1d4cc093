//! YAML and JSON into a tree. The parser's events keep what serde would drop: places, source text and repeated keys.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};

use super::{Entries, Entry, Node, Origin, Value};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::{Source, Span};

#[derive(Default)]
pub struct Parsed {
    /// The documents that are not empty, each with the bytes that it takes up.
    pub documents: Vec<(Node, Range<usize>)>,
    /// Keys given twice. Their lists are joined and their maps merged, as the first coreos-cloudinit does.
    pub repeated: Vec<RepeatedKey>,
}

pub struct RepeatedKey {
    pub name: String,
    pub first: Span,
    pub again: Span,
}

impl RepeatedKey {
    pub fn diagnostic(&self) -> Diagnostic {
        Diagnostic::error(format!("the key `{}` is given twice", self.name))
            .at(&self.again)
            .also(&self.first, "first given here")
            .help("keep one, and move what the other holds into it")
    }
}

type Parse<T> = Result<T, Box<Diagnostic>>;

/// How many of the marks that begin or separate values `text` has.
pub fn punctuation(text: &str) -> usize {
    text.bytes().filter(|byte| matches!(byte, b',' | b':' | b'[' | b'{' | b'&' | b'*' | b'!' | b'?' | b'#')).count()
}

pub fn parse_yaml(source: &Rc<Source>) -> Parse<Parsed> {
    if punctuation(&source.text) > limits::PUNCTUATION {
        let message = format!("{} is over the limit of {} punctuation marks", source.name, limits::PUNCTUATION);
        return Err(Box::new(Diagnostic::error(message)));
    }
    let (text, offsets) = for_parser(&source.text);
    let mut builder = Builder {
        source,
        parser: Parser::new_from_str(&text),
        offsets,
        anchors: HashMap::new(),
        size: Size::default(),
        deepest: 0,
        end: 0,
        parsed: Parsed::default(),
    };
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(builder.parsed),
            (Event::DocumentStart(_), start) => {
                let first = builder.next()?;
                let node = builder.node(first, 0)?;
                let (_, end) = builder.next()?;
                if !node.is_null() {
                    builder.parsed.documents.push((node, start.range.start..end.range.start));
                }
            }
            _ => {}
        }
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

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

struct Anchored {
    node: Node,
    size: Size,
    height: usize,
}

struct Builder<'a> {
    source: &'a Rc<Source>,
    parser: Parser<'a, saphyr_parser::StrInput<'a>>,
    /// The byte offset of each character, since the parser counts characters.
    offsets: Option<Vec<u32>>,
    anchors: HashMap<usize, Anchored>,
    size: Size,
    deepest: usize,
    /// Where the latest event ended.
    end: usize,
    parsed: Parsed,
}

impl<'a> Builder<'a> {
    fn span(&self, start: usize, end: usize) -> Span {
        let byte = |index: usize| match &self.offsets {
            Some(offsets) => offsets.get(index).map_or(self.source.text.len(), |at| *at as usize),
            None => index,
        };
        self.source.span(byte(start)..byte(end))
    }

    fn next(&mut self) -> Parse<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let span = self.span(span.start.index(), span.end.index());
                self.end = span.range.end;
                Ok((event, span))
            }
            Some(Err(error)) => {
                let place = self.span(error.marker().index(), error.marker().index() + 1);
                Err(Box::new(syntax_error(error.info(), &place)))
            }
            None => Ok((Event::StreamEnd, self.source.span(0..0))),
        }
    }

    fn node(&mut self, (event, span): (Event<'a>, Span), depth: usize) -> Parse<Node> {
        let before = self.size;
        let deepest_before = std::mem::take(&mut self.deepest);
        self.grow(Size { values: 1, bytes: 0 }, depth, &span)?;

        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.grow(Size { values: 0, bytes: text.len() }, depth, &span)?;
                let tag = core_tag(tag.as_deref(), &span)?;
                let plain = style == ScalarStyle::Plain && !matches!(tag, Some("str" | "binary"));
                let value = match &*text {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Value::Null,
                    text => Value::Scalar { text: text.into(), plain },
                };
                // A block scalar ends only at the next key.
                let length = self.source.text[span.range.clone()].trim_end_matches([' ', '\n']).len();
                (
                    Node { value, origin: Origin::File(self.source.span(span.range.start..span.range.start + length)) },
                    anchor,
                )
            }
            Event::SequenceStart(anchor, tag) => {
                core_tag(tag.as_deref(), &span)?;
                (Node::list(self.items(depth)?, self.to_closing_bracket(&span)), anchor)
            }
            Event::MappingStart(anchor, tag) => {
                core_tag(tag.as_deref(), &span)?;
                (Node::map(self.entries(depth)?, self.to_closing_bracket(&span)), anchor)
            }
            Event::Alias(anchor) => {
                let target = self.anchors.get(&anchor);
                let target = target.ok_or_else(|| refusal("this alias refers to a value that contains it", &span))?;
                let node = target.node.clone();
                let size = target.size;
                let height = target.height;
                self.grow(size, depth + height, &span)?;
                (node, 0)
            }
            _ => return Err(refusal("the file ends in the middle of a value", &span)),
        };
        if anchor != 0 {
            let size = Size { values: self.size.values - before.values, bytes: self.size.bytes - before.bytes };
            self.anchors.insert(anchor, Anchored { node: node.clone(), size, height: self.deepest - depth });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    /// The place of a collection that has just been read.
    fn to_closing_bracket(&self, start: &Span) -> Origin {
        let is_bracketed = self.source.text[start.range.clone()].starts_with(['[', '{']);
        Origin::File(if is_bracketed { self.source.span(start.range.start..self.end) } else { start.clone() })
    }

    fn grow(&mut self, by: Size, depth: usize, span: &Span) -> Parse<()> {
        self.size = Size { values: self.size.values + by.values, bytes: self.size.bytes + by.bytes };
        self.deepest = self.deepest.max(depth);
        let limit = if depth > limits::NESTING {
            format!("{} levels of nesting", limits::NESTING)
        } else if self.size.values > limits::VALUES {
            format!("{} values, with aliases expanded", limits::VALUES)
        } else if self.size.bytes > limits::EXPANDED_BYTES {
            format!("{} of text, with aliases expanded", limits::in_mib(limits::EXPANDED_BYTES))
        } else {
            return Ok(());
        };
        Err(refusal(&format!("the file is over the limit of {limit}"), span))
    }

    fn items(&mut self, depth: usize) -> Parse<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn entries(&mut self, depth: usize) -> Parse<Entries> {
        let mut entries = Entries::new();
        let mut inherited = Vec::new();
        let mut repeated = HashSet::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::MappingEnd {
                break;
            }
            let key = self.node((event, span.clone()), depth + 1)?;
            let event = self.next()?;
            let node = self.node(event, depth + 1)?;
            let name = match &key.value {
                Value::Scalar { text, plain: true } if &**text == "<<" => {
                    let maps = if node.as_map().is_some() { std::slice::from_ref(&node) } else { node.items() };
                    if maps.is_empty() || maps.iter().any(|map| map.as_map().is_none()) {
                        return Err(refusal("`<<` takes a map, or a list of maps", &span));
                    }
                    inherited.extend_from_slice(maps);
                    continue;
                }
                Value::Scalar { text, .. } => text.to_string(),
                _ => return Err(refusal("a key must be text; quote it", &span)),
            };
            match entries.get_mut(&name) {
                Some(first) => {
                    if repeated.insert(name.clone()) {
                        first.node.hide();
                    }
                    node.hide();
                    let first_place = first.key.span().unwrap_or(&span).clone();
                    combine(&mut first.node, &node);
                    self.parsed.repeated.push(RepeatedKey { name, first: first_place, again: span });
                }
                None => drop(entries.insert(name, Entry { key: Origin::File(span), node })),
            }
        }
        for (name, entry) in inherited.iter().flat_map(Node::entries) {
            match entries.get(name) {
                // Validation never sees an overridden value, so it is hidden here in case it is a secret.
                Some(_) => entry.node.hide(),
                None => drop(entries.insert(name.clone(), entry.clone())),
            }
        }
        Ok(entries)
    }
}

fn combine(first: &mut Node, again: &Node) {
    match (&mut first.value, &again.value) {
        (Value::List(items), Value::List(more)) => Rc::make_mut(items).extend_from_slice(more),
        (Value::Map(entries), Value::Map(more)) => {
            for (key, entry) in more.iter() {
                let slot = Rc::make_mut(entries).entry(key.clone());
                slot.and_modify(|first| combine(&mut first.node, &entry.node)).or_insert_with(|| entry.clone());
            }
        }
        _ => first.clone_from(again),
    }
}

fn core_tag<'t>(tag: Option<&'t Tag>, span: &Span) -> Parse<Option<&'t str>> {
    match tag {
        Some(tag) if !tag.is_yaml_core_schema() => {
            let error = Diagnostic::error("YAML tags are not supported").at(span);
            Err(Box::new(error.help("if the value begins with `!`, quote it")))
        }
        tag => Ok(tag.map(|tag| tag.suffix.as_str())),
    }
}

fn refusal(message: &str, span: &Span) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(message).at(span))
}

fn syntax_error(problem: &str, place: &Span) -> Diagnostic {
    let [line, line_above] = [1, 2].map(|back| {
        place.line().checked_sub(back).and_then(|index| place.source.text.lines().nth(index)).unwrap_or_default()
    });
    let help = if line.trim_start_matches(' ').starts_with('\t') {
        "YAML is indented with spaces; replace the tabs"
    } else if line.contains(['\u{a0}', '\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) {
        "the line has a typographic quote or a no-break space; retype it in plain ASCII"
    } else if line_above.contains('\u{a0}') {
        "the line above has a no-break space; retype it in plain ASCII"
    } else if line.starts_with("```") {
        "remove the Markdown fence around the text"
    } else if [line, line_above].iter().any(|line| line.trim_start().starts_with("//")) {
        "a comment begins with `#`"
    } else {
        "check the indentation, quotes and brackets on this line and those above it"
    };
    Diagnostic::error(format!("not valid YAML or JSON: {problem}")).at(place).help(help)
}
