//! Keeps the secrets that `apply` knows out of the lines that it prints from nodes.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::quality::RandomState;

use crate::document::{Node, parse_yaml};
use crate::node::{Claim, File, Maker, NodeConfig};
use crate::params::{Disclosed, Params, Secrets};
use crate::render::{built_in, built_in_names};
use crate::secrecy::{self, Secrecy};
use crate::secret_scan::{self, Known, Pieces, label};
use crate::secrets::Bundle;
use crate::source::Source;

/// The lines of kubekiln's templates, which are public wherever else they stand.
static PUBLIC_LINES: LazyLock<HashSet<&str>> =
    LazyLock::new(|| built_in_names().into_iter().filter_map(built_in).flat_map(str::lines).map(str::trim).collect());

/// The settings in those lines, by which kubekiln's own files are told from the user's.
static STRUCTURE: LazyLock<HashSet<&str>> =
    LazyLock::new(|| PUBLIC_LINES.iter().map(|line| label(line)).filter(|label| *label != "Environment").collect());

#[derive(Default)]
pub struct Mask {
    known: Known,
    /// The parameters have placeholders for their secrets, so there is nothing to learn.
    is_concealed: bool,
    /// Hashes of the files that were learnt. An address would need its `Rc` kept, which cannot go to another thread.
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Mask {
    /// Every key, token and password of the bundle, also those of a rotation, and every secret that the parameters
    /// declare or read.
    pub fn new(params: &Params, bundle: &Bundle) -> Self {
        if params.secrets == Secrets::Concealed {
            return Self { is_concealed: true, ..Self::default() };
        }
        let mut mask = Self::default();
        let mut pieces = Pieces::new(&mut mask.known);
        bundle.secrets().for_each(|secret| pieces.whole(secret));
        for secret in &params.disclosed {
            match secret {
                Disclosed::Whole(text) => pieces.whole(text),
                Disclosed::Within(text) => pieces.parts(text),
                Disclosed::Url(url) => pieces.url(url),
            }
        }
        for registry in params.cluster.registries.values() {
            if let (Some(user), Some(password)) = (&registry.username, &registry.password) {
                pieces.login(user, password.expose());
            }
        }
        let own = params.profiles().into_iter().flat_map(|profile| &profile.files);
        own.chain(params.manifests.iter().flat_map(|manifest| &manifest.files)).for_each(|file| mask.learn_file(file));
        mask
    }

    /// The secrets in a config's files and users.
    pub fn learn(&mut self, config: &NodeConfig) {
        if self.is_concealed {
            return;
        }
        config.files.iter().for_each(|file| self.learn_file(file));
        for hash in config.system.users.values().filter_map(|user| user.password_hash.as_ref()) {
            if self.seen.insert(self.hasher.hash_one(hash)) {
                Pieces::new(&mut self.known).whole(hash);
            }
        }
    }

    fn learn_file(&mut self, file: &File) {
        let origin = &file.provenance;
        if (file.is_rendered() && !origin.secret)
            || !self.seen.insert(self.hasher.hash_one((&file.path, file.mode, origin.claim as u8, &file.content)))
        {
            return;
        }
        let is_whole = match (origin.maker, origin.claim) {
            _ if secrecy::is_table_of_logins(file) => true,
            (Maker::Bundle, _) | (Maker::User | Maker::UserAddon, Claim::Declared) => true,
            // A template's secrets come from the parameters, and the rest of it is public.
            (Maker::Component | Maker::AddonPlan | Maker::Ledger, _) => false,
            (Maker::User | Maker::UserAddon | Maker::Unknown, _) => secrecy::of_file(file) == Secrecy::Whole,
        };
        let text = String::from_utf8_lossy(&file.content);
        let mut pieces = Pieces::new(&mut self.known);
        if origin.maker == Maker::UserAddon && learn_objects(&text, &mut pieces) {
            return;
        }
        match file.text() {
            _ if !is_whole => pieces.parts(&text),
            None => self.known.add(&file.content),
            Some(text) if !file.is_rendered() => self.learn_text(text),
            Some(text) if text.trim().contains('\n') => pieces.lines(text, &PUBLIC_LINES),
            Some(text) => pieces.whole(text),
        }
    }

    /// The text of a secret file that was read from a node. It may be one of kubekiln's or the user's.
    pub fn learn_text(&mut self, text: &str) {
        if self.is_concealed || !self.seen.insert(self.hasher.hash_one(text)) {
            return;
        }
        let mut pieces = Pieces::new(&mut self.known);
        if text.trim().contains('\n') || STRUCTURE.contains(label(text)) {
            pieces.lines(text, &STRUCTURE);
        } else {
            pieces.whole(text);
        }
    }

    /// `line` with every known secret, and whatever [`secret_scan::conceal`] recognises, replaced by the placeholder.
    pub fn cover(&self, line: &str) -> String {
        secret_scan::conceal_with(line, &self.known)
    }
}

/// Learns the Secrets among Kubernetes objects or in a kustomization. `false` if `text` is neither.
fn learn_objects(text: &str, pieces: &mut Pieces) -> bool {
    let Ok(parsed) = parse_yaml(&Source::new("", text)) else { return false };
    let is_object = |node: &Node| node.get("kind").or(node.get("secretGenerator")).is_some();
    let documents = parsed.documents.iter().map(|(document, _)| document);
    if !documents.clone().any(is_object) {
        return false;
    }
    for document in documents {
        let objects = || document.items_of("items").iter().chain([document]);
        let is_secret = |object: &&Node| matches!(object.text_of("kind"), Some("Secret" | "SecretGenerator"));
        for secret in objects().filter(is_secret).chain(document.items_of("secretGenerator")) {
            learn_secret(secret, pieces);
        }
        if !objects().any(|object| is_secret(&object)) {
            pieces.parts(&document.to_json().to_string());
        }
        let patches = ["patches", "patchesJson6902", "patchesStrategicMerge"].map(|key| document.items_of(key));
        for patch in patches.into_iter().flatten() {
            let text = patch.text_of("patch").or(patch.text()).unwrap_or_default();
            if !learn_objects(text, pieces) && patch.get("target").is_some_and(|target| is_secret(&target)) {
                pieces.lines(text, &HashSet::from(["op", "path"]));
            }
        }
    }
    true
}

fn learn_secret(secret: &Node, pieces: &mut Pieces) {
    let entries = |key| {
        let all = secret.get(key).into_iter().flat_map(Node::entries);
        all.filter_map(|(name, entry)| Some((name.as_str(), entry.node.text()?)))
    };
    let literals = secret.items_of("literals").iter().filter_map(|literal| literal.text()?.split_once('='));
    entries("stringData").chain(literals).for_each(|(name, value)| pieces.entry(name, value));
    for (name, value) in entries("data") {
        let decoded = STANDARD.decode(value.split_whitespace().collect::<String>()).ok();
        match decoded.and_then(|bytes| String::from_utf8(bytes).ok()) {
            Some(text) => pieces.entry(name, &text),
            None => pieces.whole(value),
        }
    }
}

#[cfg(test)]
mod tests;
