//! A place in another program's document. It remembers what was read, so that the rest can be listed.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use crate::document::{Node, Origin};
use crate::source::Span;

#[derive(Clone)]
pub struct Cursor<'a> {
    node: Option<&'a Node>,
    /// Of the key, or else of the nearest thing above that is there.
    pub origin: &'a Origin,
    pub path: String,
    read: Rc<RefCell<HashSet<String>>>,
}

/// Go writes these for a field that nobody has set.
pub fn is_zero(node: &Node) -> bool {
    match node.text() {
        Some(text) => ["", "0", "0s", "false"].contains(&text),
        None => node.items().is_empty() && node.entries().all(|(_, entry)| is_zero(&entry.node)),
    }
}

impl<'a> Cursor<'a> {
    pub fn new(root: &'a Node) -> Self {
        Self { node: Some(root), origin: &root.origin, path: String::new(), read: Rc::default() }
    }

    pub fn child(&self, key: &str) -> Self {
        let entry = self.node.and_then(|node| node.as_map()?.get(key));
        Self {
            node: entry.map(|entry| &entry.node).filter(|node| !node.is_null()),
            origin: entry.map_or(self.origin, |entry| &entry.key),
            path: if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) },
            read: Rc::clone(&self.read),
        }
    }

    /// `path` has dots between its keys.
    pub fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |cursor, key| cursor.child(key))
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.node.into_iter().flat_map(Node::entries).map(|(key, _)| (key.as_str(), self.child(key))).collect()
    }

    pub fn items(&self) -> Vec<Self> {
        let item = |(index, node): (usize, &'a Node)| Self {
            node: Some(node),
            origin: &node.origin,
            path: format!("{}[{index}]", self.path),
            read: Rc::clone(&self.read),
        };
        self.node.map_or(&[][..], Node::items).iter().enumerate().map(item).collect()
    }

    pub fn span(&self) -> Option<&'a Span> {
        self.origin.span()
    }

    /// Looks without reading.
    pub fn peek(&self) -> Option<&'a Node> {
        self.node
    }

    /// Reads it, and all below it.
    pub fn take(&self) -> Option<&'a Node> {
        self.read.borrow_mut().insert(self.path.clone());
        self.node
    }

    /// Text that is not blank. A list or a map stays unread.
    pub fn text(&self) -> Option<&'a str> {
        self.node?.text().and_then(|_| self.take()?.text()).map(str::trim).filter(|text| !text.is_empty())
    }

    /// Reads it if it has one of these values.
    pub fn is(&self, values: &[&str]) -> bool {
        self.node.and_then(Node::text).is_some_and(|text| values.contains(&text)) && self.take().is_some()
    }

    pub fn is_on(&self) -> bool {
        self.node.and_then(crate::go::Scalar::of) == Some(crate::go::Scalar::Switch(true)) && self.take().is_some()
    }

    /// The outermost places of which nothing was read, and that say something.
    pub fn unread(&self) -> Vec<Self> {
        let mut found = Vec::new();
        self.collect_unread(&mut found);
        found
    }

    /// Returns whether any of it was read.
    fn collect_unread(&self, found: &mut Vec<Self>) -> bool {
        if self.read.borrow().contains(&self.path) {
            return true;
        }
        let start = found.len();
        let children = self.entries().into_iter().map(|(_, child)| child).chain(self.items());
        let is_partly_read = children.filter(|child| child.collect_unread(found)).count() > 0;
        if !is_partly_read {
            found.truncate(start);
            found.extend(self.node.filter(|node| !is_zero(node)).map(|_| self.clone()));
        }
        is_partly_read
    }
}
