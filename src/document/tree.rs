//! The tree that every input format is parsed into.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::source::Span;

#[derive(Clone)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Value {
    Null,
    /// The text as written. Only an unquoted, `plain` scalar may be read as a number or a boolean.
    Scalar {
        text: Rc<str>,
        plain: bool,
    },
    List(Rc<Vec<Node>>),
    Map(Rc<Entries>),
}

pub type Entries = IndexMap<String, Entry, foldhash::fast::RandomState>;

#[derive(Clone)]
pub struct Entry {
    pub key: Origin,
    pub node: Node,
}

#[derive(Clone)]
pub enum Origin {
    File(Span),
    Default,
    /// Derived from other parameters. The text says how.
    Rule(&'static str),
}

impl Origin {
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::File(span) => Some(span),
            _ => None,
        }
    }
}

impl Node {
    pub fn null(origin: Origin) -> Self {
        Self { value: Value::Null, origin }
    }

    pub fn scalar(text: &str, origin: Origin) -> Self {
        Self { value: Value::Scalar { text: text.into(), plain: true }, origin }
    }

    /// Text that is never taken for a number or a boolean.
    pub fn quoted(text: &str, origin: Origin) -> Self {
        Self { value: Value::Scalar { text: text.into(), plain: false }, origin }
    }

    pub fn list(items: Vec<Node>, origin: Origin) -> Self {
        Self { value: Value::List(Rc::new(items)), origin }
    }

    pub fn map(entries: Entries, origin: Origin) -> Self {
        Self { value: Value::Map(Rc::new(entries)), origin }
    }

    pub fn span(&self) -> Option<&Span> {
        self.origin.span()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether this is `{file: PATH}` or `{env: NAME}`.
    pub fn is_reference(&self) -> bool {
        self.entries().count() == 1 && self.text_of("file").or(self.text_of("env")).is_some()
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn as_map(&self) -> Option<&Entries> {
        match &self.value {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.as_map().into_iter().flatten()
    }

    /// The value under `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key).map(|entry| &entry.node).filter(|node| !node.is_null())
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::items)
    }

    /// Where the value at `path` was written: at the value if it is a scalar, else at its key.
    pub fn place(&self, path: &[&str]) -> Option<&Span> {
        let entry = self.entry(path)?;
        entry.node.span().filter(|_| entry.node.text().is_some()).or(entry.key.span())
    }

    pub fn key_place(&self, path: &[&str]) -> Option<&Span> {
        self.entry(path)?.key.span()
    }

    fn entry(&self, path: &[&str]) -> Option<&Entry> {
        let (last, parents) = path.split_last()?;
        let parent = parents.iter().try_fold(self, |node, key| node.get(key))?;
        parent.as_map()?.get(*last).filter(|entry| !entry.node.is_null())
    }

    pub fn insert(&mut self, key: &str, node: Node) {
        if let Value::Map(entries) = &mut self.value {
            Rc::make_mut(entries).insert(key.to_owned(), Entry { key: node.origin.clone(), node });
        }
    }

    /// Returns what was there, unless it was null.
    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        Rc::make_mut(entries).shift_remove(key).map(|entry| entry.node).filter(|node| !node.is_null())
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let Value::Map(entries) = &mut self.value else { return None };
        Rc::make_mut(entries).get_mut(key).map(|entry| &mut entry.node).filter(|node| !node.is_null())
    }

    /// A map's values with their keys, or a list's items with no key.
    pub fn children_mut(&mut self) -> Box<dyn Iterator<Item = (&str, &mut Node)> + '_> {
        match &mut self.value {
            Value::List(items) => Box::new(Rc::make_mut(items).iter_mut().map(|item| ("", item))),
            Value::Map(entries) => {
                Box::new(Rc::make_mut(entries).iter_mut().map(|(key, it)| (key.as_str(), &mut it.node)))
            }
            Value::Null | Value::Scalar { .. } => Box::new(std::iter::empty()),
        }
    }

    /// The entries whose keys `keep` accepts.
    pub fn select(&self, keep: impl Fn(&str) -> bool) -> Node {
        let kept = self.entries().filter(|(key, _)| keep(key));
        Self::map(kept.map(|(key, entry)| (key.clone(), entry.clone())).collect(), self.origin.clone())
    }

    /// A copy with the children that `change` replaces, or `None` if it replaces none.
    /// `change` gets each child with its index, and with its key if this is a map.
    pub fn with_children(&self, mut change: impl FnMut(&str, usize, &Node) -> Option<Node>) -> Option<Node> {
        let items = self.items().iter().map(|item| ("", item));
        let children = items.chain(self.entries().map(|(key, entry)| (key.as_str(), &entry.node)));
        let mut copy = None;
        for (index, (key, child)) in children.enumerate() {
            let Some(changed) = change(key, index, child) else { continue };
            match &mut copy.get_or_insert_with(|| self.clone()).value {
                Value::List(items) => Rc::make_mut(items)[index] = changed,
                Value::Map(entries) => Rc::make_mut(entries)[index].node = changed,
                Value::Null | Value::Scalar { .. } => {}
            }
        }
        copy
    }

    /// Lays `later` over this: maps merge by key, and anything else replaces. Nulls stay, to cover what is below.
    pub fn overlay(&mut self, later: &Node) {
        // A reference stands for one value, so `{env: NAME}` replaces `{file: PATH}`.
        if self.is_reference() && later.is_reference() {
            return self.clone_from(later);
        }
        let (Value::Map(entries), Value::Map(later_entries)) = (&mut self.value, &later.value) else {
            return self.clone_from(later);
        };
        for (key, later) in later_entries.iter() {
            let entries = Rc::make_mut(entries);
            match entries.get_mut(key) {
                Some(entry) => {
                    entry.key = later.key.clone();
                    entry.node.overlay(&later.node);
                }
                None => drop(entries.insert(key.clone(), later.clone())),
            }
        }
    }

    /// Keeps the whole value out of excerpts.
    pub fn hide(&self) {
        self.span().inspect(|span| span.hide());
        self.items().iter().for_each(Node::hide);
        self.entries().for_each(|(_, entry)| entry.node.hide());
    }

    /// The data, where no type is known: plain scalars are guessed, and `1.30` stays text.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Scalar { text, plain: true } => match &**text {
                "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" => true.into(),
                "false" | "False" | "FALSE" | "no" | "No" | "NO" => false.into(),
                text => match text.parse::<serde_json::Number>() {
                    Ok(number) if number.to_string() == text => number.into(),
                    _ => text.into(),
                },
            },
            Value::Scalar { text, .. } => (**text).into(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|(key, entry)| (key.clone(), entry.node.to_json())).collect(),
        }
    }

    pub fn kind_name(&self) -> &'static str {
        match self.value {
            Value::Null => "nothing",
            Value::Scalar { .. } => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }
}
