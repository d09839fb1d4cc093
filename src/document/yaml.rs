//! YAML and JSON into a tree. The parser's events keep what serde would drop: places, source text and repeated keys.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use serde::de::IgnoredAny;

use super::events::{Event, Events, Libyaml, Marks, Strict, SyntaxError, Tag, read_ahead};
use super::{Entries, Entry, Node, Origin, Value, syntax};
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

/// How many of the marks that begin or separate values `text` has.
pub fn punctuation(text: &str) -> usize {
    text.bytes().filter(|byte| matches!(byte, b',' | b':' | b'[' | b'{' | b'&' | b'*' | b'!' | b'?' | b'#')).count()
}

/// Reads what libyaml reads, to the same values. What it refuses may still be YAML 1.2.
pub fn parse_yaml(source: &Rc<Source>) -> Result<Parsed, Box<Diagnostic>> {
    if punctuation(&source.text) > limits::PUNCTUATION {
        let message = format!("{} is over the limit of {} punctuation marks", source.name, limits::PUNCTUATION);
        return Err(Box::new(Diagnostic::error(message)));
    }
    let text = source.text.as_str();
    let is_json = text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let read = |parser| read_ahead(parser, text.len(), |events| build(source, events));
    let of_libyaml = match Libyaml::new(text).filter(|_| !is_json).map(read) {
        Some(Ok(parsed)) => return Ok(parsed),
        Some(Err(Failure::Refusal(error))) => return Err(error),
        Some(Err(Failure::Syntax(error))) => Some(error),
        None => None,
    };
    Strict::read(text, |events| build(source, events)).map_err(|failure| match failure {
        Failure::Syntax(error) => Box::new(syntax::explain(source, error, of_libyaml)),
        Failure::Refusal(error) => error,
    })
}

enum Failure {
    /// The other parser may read it.
    Syntax(SyntaxError),
    Refusal(Box<Diagnostic>),
}

type Built<T> = Result<T, Failure>;

fn build(source: &Rc<Source>, events: &mut dyn Events) -> Built<Parsed> {
    let mut builder = Builder {
        source,
        events,
        anchors: HashMap::new(),
        size: Size::default(),
        deepest: 0,
        end: 0,
        parsed: Parsed::default(),
    };
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(builder.parsed),
            (Event::DocumentStart, start) => {
                builder.anchors.clear();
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
    events: &'a mut dyn Events,
    /// `None` while the anchored value is still being read.
    anchors: HashMap<String, Option<Anchored>>,
    size: Size,
    deepest: usize,
    /// Where the latest event ended.
    end: usize,
    parsed: Parsed,
}

impl Builder<'_> {
    fn next(&mut self) -> Built<(Event, Span)> {
        let (event, range) = self.events.next().map_err(Failure::Syntax)?;
        let span = self.source.span(range);
        self.end = span.range.end;
        Ok((event, span))
    }

    fn node(&mut self, (event, span): (Event, Span), depth: usize) -> Built<Node> {
        let before = self.size;
        let deepest_before = std::mem::take(&mut self.deepest);
        self.grow(Size { values: 1, bytes: 0 }, depth, &span)?;

        let (node, anchor) = match event {
            Event::Scalar { text, is_plain, marks } => {
                self.grow(Size { values: 0, bytes: text.len() }, depth, &span)?;
                let plain = match self.begin(&marks, &span)? {
                    Some("str" | "binary") => false,
                    Some("int" | "float" | "bool" | "null") => true,
                    _ => is_plain,
                };
                let value = match &*text {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Value::Null,
                    text => Value::Scalar { text: text.into(), plain },
                };
                // A block scalar ends only at the next key.
                let length = self.source.text[span.range.clone()].trim_end_matches([' ', '\n']).len();
                let origin = Origin::File(self.source.span(span.range.start..span.range.start + length));
                (Node { value, origin }, marks.anchor)
            }
            Event::ListStart(marks) => {
                self.begin(&marks, &span)?;
                (Node::list(self.items(depth)?, self.to_closing_bracket(&span)), marks.anchor)
            }
            Event::MapStart(marks) => {
                self.begin(&marks, &span)?;
                (Node::map(self.entries(depth)?, self.to_closing_bracket(&span)), marks.anchor)
            }
            Event::Alias(name) => {
                let (node, size, height) = match self.anchors.get(&name) {
                    Some(Some(target)) => (target.node.clone(), target.size, target.height),
                    Some(None) => return Err(refusal("this alias refers to a value that contains it", &span)),
                    None => {
                        let known = self.anchors.keys().map(String::as_str);
                        return Err(Failure::Refusal(Box::new(syntax::unknown_anchor(&name, &span, known))));
                    }
                };
                self.grow(size, depth + height, &span)?;
                (node, None)
            }
            _ => return Err(refusal("the file ends in the middle of a value", &span)),
        };
        if let Some(anchor) = anchor {
            let size = Size { values: self.size.values - before.values, bytes: self.size.bytes - before.bytes };
            self.anchors.insert(anchor, Some(Anchored { node: node.clone(), size, height: self.deepest - depth }));
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    /// Notes the anchor of a value, and returns its tag.
    fn begin<'m>(&mut self, marks: &'m Marks, span: &Span) -> Built<Option<&'m str>> {
        self.anchors.extend(marks.anchor.clone().map(|anchor| (anchor, None)));
        match &marks.tag {
            Some(Tag::Core(name)) => Ok(Some(name)),
            Some(Tag::Other) => {
                let error = Diagnostic::error("YAML tags are not supported").at(span);
                Err(Failure::Refusal(Box::new(error.help("if the value begins with `!`, quote it"))))
            }
            None => Ok(None),
        }
    }

    /// The place of a collection that has just been read.
    fn to_closing_bracket(&self, start: &Span) -> Origin {
        let is_bracketed = self.source.text[start.range.clone()].starts_with(['[', '{']);
        Origin::File(if is_bracketed { self.source.span(start.range.start..self.end) } else { start.clone() })
    }

    fn grow(&mut self, by: Size, depth: usize, span: &Span) -> Built<()> {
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

    fn items(&mut self, depth: usize) -> Built<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::End, _) => return Ok(items),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn entries(&mut self, depth: usize) -> Built<Entries> {
        let mut entries = Entries::default();
        let mut inherited = Vec::new();
        let mut repeated = HashSet::new();
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::End) {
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

fn refusal(message: &str, span: &Span) -> Failure {
    Failure::Refusal(Box::new(Diagnostic::error(message).at(span)))
}
