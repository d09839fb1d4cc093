//! A component's flags, each with what its value is to the program.

use indexmap::IndexMap;

use super::{Ca, Facts, Leaf};
use crate::params::Flags;
use crate::resolve::{NodeView, Resolver};
use crate::source::Span;

#[derive(Clone)]
pub enum Arg {
    Text(String),
    /// Text that differs from node to node.
    OfNode(fn(&Resolver, &NodeView) -> String),
    /// A file on the node.
    Reads(String),
    /// A folder on the node.
    Writes(String),
    /// A file on the node, and others beside it.
    WritesFile(String),
    Certificate(Leaf),
    Key(Leaf),
    /// A kubeconfig for the leaf's user.
    Kubeconfig(Leaf),
    Trusts(Ca),
}

pub struct CommandLine {
    /// A flag is given once for each of its values.
    args: IndexMap<String, Vec<Arg>>,
    /// `kube_certs_path`, which may be a late value's stand-in.
    certs: String,
    /// The flags that the user has set or removed, spelt with dashes, and where.
    given: IndexMap<String, Option<Span>>,
}

impl CommandLine {
    pub fn new(facts: &Facts) -> Self {
        Self { args: IndexMap::new(), given: IndexMap::new(), certs: facts.resolver.text("kube_certs_path") }
    }

    pub fn arg(&mut self, name: &str, arg: Arg) -> &mut Self {
        self.args.insert(name.to_owned(), vec![arg]);
        self
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.arg(name, Arg::Text(value.to_string()))
    }

    /// Gives the flag once more.
    pub fn repeat(&mut self, name: &str, value: String) {
        self.args.entry(name.to_owned()).or_default().push(Arg::Text(value));
    }

    pub fn reads(&mut self, name: &str, path: impl Into<String>) -> &mut Self {
        self.arg(name, Arg::Reads(path.into()))
    }

    /// A file that the node makes in `kube_certs_path`, and that is no certificate.
    pub fn reads_key(&mut self, name: &str, file: &str) -> &mut Self {
        self.reads(name, format!("{}/{file}", self.certs))
    }

    pub fn trusts(&mut self, name: &str, ca: Ca) -> &mut Self {
        self.arg(name, Arg::Trusts(ca))
    }

    pub fn presents(&mut self, certificate_flag: &str, key_flag: &str, leaf: Leaf) -> &mut Self {
        self.arg(certificate_flag, Arg::Certificate(leaf)).arg(key_flag, Arg::Key(leaf))
    }

    /// Sets the flag, and takes away its other spelling.
    pub fn replace(&mut self, name: &str, value: String) {
        self.args.retain(|other, _| other == name || other.replace('_', "-") != name);
        self.set(name, value);
    }

    /// Lays the user's flags over kubekiln's.
    pub fn merge(&mut self, extra: &Flags) {
        for (name, value) in extra {
            let ours = Some(name.replace('_', "-")).filter(|ours| self.args.contains_key(ours));
            let name = ours.unwrap_or_else(|| name.clone());
            match value {
                Some(value) => drop(self.args.insert(name, value.all().iter().cloned().map(Arg::Text).collect())),
                None => drop(self.args.shift_remove(&name)),
            }
        }
    }

    /// Notes that the user has set or removed the flag.
    pub fn mark_as_users(&mut self, name: &str, place: Option<&Span>) {
        self.given.insert(name.replace('_', "-"), place.cloned());
    }

    pub fn is_users(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    /// Where the user has set or removed the flag.
    pub fn place(&self, name: &str) -> Option<&Span> {
        self.given.get(name)?.as_ref()
    }

    /// The user's flags and their values.
    pub fn users(&self) -> impl Iterator<Item = (&str, &str)> {
        self.given.keys().flat_map(|name| self.texts(name).map(|text| (name.as_str(), text)))
    }

    pub fn remove(&mut self, name: &str) {
        self.args.shift_remove(name);
    }

    /// Takes kubekiln's own `excluded` flags away if the user has given `flag`, which cannot stand beside them.
    pub fn withdraw_for(&mut self, flag: &str, excluded: &[&str]) {
        if self.is_users(flag) && self.text(flag).is_some_and(|value| !value.is_empty()) {
            self.args.retain(|name, _| !excluded.contains(&name.as_str()) || self.given.contains_key(name));
        }
    }

    /// The items of a flag that takes a list with commas between.
    pub fn items(&self, name: &str) -> Vec<&str> {
        self.texts(name).flat_map(|text| text.split(',')).map(str::trim).filter(|it| !it.is_empty()).collect()
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        crate::go::switch(self.text(name)?).ok()
    }

    pub fn args(&self) -> impl Iterator<Item = (&str, &Arg)> {
        self.args.iter().flat_map(|(name, args)| args.iter().map(|arg| (name.as_str(), arg)))
    }

    pub fn certs(&self) -> &str {
        &self.certs
    }

    /// Kubernetes reads `_` in a flag's name as `-`.
    fn values(&self, name: &str) -> &[Arg] {
        self.args.get(name).or_else(|| self.args.get(&name.replace('-', "_"))).map_or(&[], Vec::as_slice)
    }

    /// The flag's last value.
    pub fn get(&self, name: &str) -> Option<&Arg> {
        self.values(name).last()
    }

    /// Those of the flag's values that are text which all nodes have alike.
    fn texts<'l>(&'l self, name: &str) -> impl Iterator<Item = &'l str> + use<'l> {
        self.values(name).iter().filter_map(|arg| if let Arg::Text(text) = arg { Some(text.as_str()) } else { None })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.texts(name).last()
    }

    /// What stands after the `=`. Without a node, what differs from node to node is empty.
    pub fn value(&self, arg: &Arg, node: Option<(&Resolver, &NodeView)>) -> String {
        let certs = &self.certs;
        match arg {
            Arg::Text(text) | Arg::Reads(text) | Arg::Writes(text) | Arg::WritesFile(text) => text.clone(),
            Arg::OfNode(value) => node.map(|(resolver, node)| value(resolver, node)).unwrap_or_default(),
            Arg::Certificate(leaf) => format!("{certs}/{}.pem", leaf.name),
            Arg::Key(leaf) => format!("{certs}/{}-key.pem", leaf.name),
            Arg::Kubeconfig(leaf) => leaf.kubeconfig(),
            Arg::Trusts(ca) => format!("{certs}/{}.pem", ca.name()),
        }
    }

    pub fn words(&self, node: Option<(&Resolver, &NodeView)>) -> Vec<String> {
        self.args().map(|(name, arg)| format!("--{name}={}", self.value(arg, node))).collect()
    }
}
