//! A bundle as a file: reading it, noticing that it was cut short, and writing it back.
//!
//! The first entry, `begin`, and the last, `the_end`, hold the same random mark. `begin` comes before `format`, so any
//! part of a file that passes for a bundle shows that it must have an end. They are entries because tools drop
//! comments, and their names stay first and last when a tool sorts the keys. Bundles of 0.1.0 have neither.
//!
//! No error quotes the file, since any part of it may be a secret.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::edit::{self, Place};
use super::random::random;
use super::{Bundle, Renewal};
use crate::document::{Node, parse_yaml};
use crate::params::rules;
use crate::source::{Source, Span, decode_text, read_bytes};
use crate::text::hex;

const FORMAT: u32 = 1;
/// While a key is rotated. A release that knows only format 1 would give nodes one of the two keys, so it must refuse.
const FORMAT_IN_ROTATION: u32 = 2;
const HEADER: &str = "# A kubekiln secrets bundle. Whoever reads it controls the cluster. Back it up.\n";
const BEGIN: &str = "begin";
const END: &str = "the_end";
const MARK_PREFIX: &str = "bundle-";
const CLUSTER_NAME: &str = "cluster_name";
const RESTORE: &str = "restore it from a backup";

pub struct BundleFile {
    bundle: Bundle,
    source: Rc<Source>,
    root: Node,
    has_crlf: bool,
}

/// A bundle's file after an update.
pub struct Updated {
    pub text: String,
    /// The entries that were made or reissued.
    pub made: Vec<&'static str>,
    /// False if the file could not be edited in place, and had comments.
    pub kept_comments: bool,
}

impl Bundle {
    /// Reads a bundle that has every entry, each of them sound.
    pub fn read_whole(path: &Path) -> Result<Self> {
        let file = BundleFile::read(path)?;
        file.verify_whole()?;
        Ok(file.bundle)
    }

    /// The text of a new file.
    pub fn to_yaml(&self) -> Result<String> {
        let mark = new_mark()?;
        let entries = [vec![(BEGIN.to_owned(), mark.clone())], self.stored(), vec![(END.to_owned(), mark)]].concat();
        let body: String = entries.iter().map(|(name, value)| edit::entry_text(name, value)).collect();
        Ok(format!("{HEADER}# `{BEGIN}` and `{END}` show whether the file is whole. Keep them first and last.\n{body}"))
    }

    /// All that a file holds of it, in the order of a new file.
    fn stored(&self) -> Vec<(String, Value)> {
        let format = if self.rotations_under_way().is_empty() { FORMAT } else { FORMAT_IN_ROTATION };
        let first =
            [("format", Some(json!(format))), (CLUSTER_NAME, self.cluster_name.as_ref().map(|name| json!(name)))];
        let present =
            first.into_iter().chain(self.entries()).filter_map(|(name, value)| Some((name.to_owned(), value?)));
        present.chain(self.rotation_entries()).collect()
    }
}

/// What it means for a cluster that its bundle has lost these entries.
pub fn loss_warning(missing: &[&str]) -> String {
    if missing.iter().all(|name| ["minion", "minion_etcd"].contains(name)) {
        format!("a running cluster still accepts the lost certificates, so if the bundle was cut short, {RESTORE}")
    } else {
        format!("a running cluster needs the lost keys and cannot use new ones, so if one uses this bundle, {RESTORE}")
    }
}

fn new_mark() -> Result<Value> {
    Ok(format!("{MARK_PREFIX}{}", hex(&random::<6>()?)).into())
}

impl BundleFile {
    /// Entries may be missing, but the CAs and keys that are there are sound.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(path, &read_bytes(path)?)
    }

    fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = decode_text(bytes)
            .with_context(|| format!("cannot read {}; if it is damaged, {RESTORE}", path.display()))?;
        let source = Source::new(path.display().to_string(), text);
        let root = parse(&source)?;
        let bundle = entries_of(&root, &source)?;
        let file = Self { bundle, source, root, has_crlf: bytes.windows(2).any(|pair| pair == b"\r\n") };
        file.verify(file.bundle.verify_keys())?;
        file.verify(file.verify_netboot_secret())?;
        Ok(file)
    }

    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    fn verify(&self, check: Result<()>) -> Result<()> {
        check.map_err(|error| anyhow!("{} is damaged: {error:#}; if you did not edit it, {RESTORE}", self.source.name))
    }

    /// Any text can be this secret. So it counts as cut only if it is last in a file that shows other signs of a cut.
    fn verify_netboot_secret(&self) -> Result<()> {
        let secret = &self.bundle.netboot_secret;
        let is_last = !secret.is_empty() && self.source.text.trim_end().ends_with(secret);
        let looks_cut = !self.source.text.ends_with('\n') || !self.bundle.missing().is_empty();
        let has_generated_form = rules::ENCRYPTION_KEY.apply(secret).is_ok();
        ensure!(!(is_last && looks_cut) || has_generated_form, "the file ends in the middle of `netboot_secret`");
        Ok(())
    }

    /// Whether it has every entry, each of them sound.
    pub fn verify_whole(&self) -> Result<()> {
        self.verify(self.bundle.verify_renewable())?;
        let missing = self.bundle.missing();
        ensure!(
            missing.is_empty(),
            "{0} lacks {1}; {2}. Otherwise, `kubekiln secrets update {0}` adds what is missing",
            self.source.name,
            missing.join(", "),
            loss_warning(&missing),
        );
        Ok(())
    }

    pub fn updated(&self, renewal: Renewal, cluster_name: Option<&str>) -> Result<Updated> {
        let mut bundle = self.bundle.clone();
        let made = bundle.update(renewal).with_context(|| format!("cannot update {}", self.source.name))?;
        self.verify(bundle.verify_renewable())?;
        bundle.cluster_name = cluster_name.map(str::to_owned).or(bundle.cluster_name);
        Ok(Updated { made, ..self.replaced_by(&bundle)? })
    }

    /// Changes the text only where an entry changes. A file that changes also gets the marks, if it has none.
    pub fn replaced_by(&self, bundle: &Bundle) -> Result<Updated> {
        let [old, new] = [&self.bundle, bundle].map(Bundle::stored);
        let place = |name: &str| Place::Before(if name == CLUSTER_NAME { "ca" } else { END });
        let changed = new.iter().filter(|entry| !old.contains(entry));
        let mut changes: Vec<_> = changed.map(|(name, value)| (name.as_str(), value.clone(), place(name))).collect();
        let has_those_names = self.root.get(BEGIN).or(self.root.get(END)).is_some();
        if !changes.is_empty() && !has_those_names {
            let mark = new_mark()?;
            changes.extend([(BEGIN, mark.clone(), Place::First), (END, mark, Place::Last)]);
        }
        let mut text = self.source.text.clone();
        let mut kept_comments = true;
        let mut or_anew = |text: &str, in_place: Option<String>, anew: &dyn Fn() -> Option<String>| {
            kept_comments &= in_place.is_some() || !text.contains('#');
            in_place.or_else(anew).context("cannot write the bundle as YAML")
        };
        for (name, _) in old.iter().filter(|(name, _)| new.iter().all(|(other, _)| other != name)) {
            text = or_anew(&text, edit::remove_in_place(&text, name), &|| edit::remove_by_rewriting(&text, name))?;
        }
        for (name, value, place) in changes {
            let in_place = edit::set_in_place(&text, name, &value, place);
            text = or_anew(&text, in_place, &|| edit::set_by_rewriting(&text, name, &value, place))?;
        }
        let text = if self.has_crlf { text.replace('\n', "\r\n") } else { text };
        Ok(Updated { text, made: Vec::new(), kept_comments })
    }
}

fn line_of(span: Option<&Span>, source: &Source) -> String {
    span.map_or(source.name.clone(), ToString::to_string)
}

fn other_format(name: &str, format: u32) -> String {
    format!(
        "{name} has format {format}, and this kubekiln reads format {FORMAT}, or {FORMAT_IN_ROTATION} with a rotation \
         under way; use a newer one"
    )
}

/// The top of a file that is a whole bundle of our format.
fn parse(source: &Rc<Source>) -> Result<Node> {
    let name = &source.name;
    let parsed = parse_yaml(source).map_err(|error| {
        anyhow!("{}: {}; if the bundle was cut short, {RESTORE}", line_of(error.place.as_ref(), source), error.message)
    })?;
    if let Some(key) = parsed.repeated.first() {
        bail!("{}: an entry is given twice; keep one", key.again);
    }
    let not_a_bundle = || {
        format!(
            "{name} is not a secrets bundle; if it was one, {RESTORE}. \
             For a new cluster, `kubekiln secrets init FILE` makes one"
        )
    };
    let [(root, _)] = parsed.documents.as_slice() else { bail!(not_a_bundle()) };
    if root.get("sops").is_some() {
        bail!("{name} is encrypted with SOPS; pass it as <(sops -d {name})");
    }
    let format = root.text_of("format").and_then(|format| format.parse::<u32>().ok());
    if let Some(other) = format.filter(|format| ![FORMAT, FORMAT_IN_ROTATION].contains(format)) {
        bail!(other_format(name, other));
    }
    let mark = |key| root.text_of(key).filter(|mark| mark.starts_with(MARK_PREFIX));
    ensure!(
        mark(BEGIN) == mark(END),
        "{name} has been cut short: its `{BEGIN}` and `{END}` do not match; {RESTORE}, since a running cluster needs the lost keys"
    );
    format.with_context(not_a_bundle)?;
    Ok(root.clone())
}

fn entries_of(root: &Node, source: &Source) -> Result<Bundle> {
    let read = |node: Node| serde_json::from_value::<Bundle>(node.to_json()).ok();
    let wrong_form = |key: Option<&str>| {
        let place = key.and_then(|key| root.key_place(&[key]));
        format!("{}: this entry has the wrong form; if you did not edit the bundle, {RESTORE}", line_of(place, source))
    };
    let mut bundle = read(root.select(|key| root.get(key).is_some())).with_context(|| {
        let mut keys = root.entries().map(|(key, _)| key.as_str()).filter(|key| root.get(key).is_some());
        wrong_form(keys.find(|key| read(root.select(|other| other == *key)).is_none()))
    })?;
    if let Some(name) = root.get(CLUSTER_NAME) {
        let name = name.text().and_then(|name| rules::NAME.apply(name).ok());
        bundle.cluster_name = Some(name.with_context(|| wrong_form(Some(CLUSTER_NAME)))?);
    }
    for (name, entry) in root.entries() {
        bundle.read_rotation_entry(name, || entry.node.to_json()).map_err(|error| {
            let place = line_of(root.key_place(&[name]), source);
            anyhow!("{place}: `{name}` is damaged: {error:#}; if you did not edit it, {RESTORE}")
        })?;
    }
    let format = root.text_of("format").and_then(|format| format.parse().ok());
    if format == Some(FORMAT_IN_ROTATION) && bundle.rotations_under_way().is_empty() {
        bail!("{}, or if it has lost a rotation's entry, {RESTORE}", other_format(&source.name, FORMAT_IN_ROTATION));
    }
    Ok(bundle)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::secrets::Adopted;

    fn new_text() -> String {
        Bundle::new(Adopted::default(), Some("prod".to_owned())).unwrap().to_yaml().unwrap()
    }

    fn read(text: &str) -> Result<BundleFile> {
        BundleFile::from_bytes(Path::new("secrets.yaml"), text.as_bytes())
    }

    /// The bytes inside a line of PEM are alike, so only some of those are tried.
    fn cuts(text: &str) -> impl Iterator<Item = usize> {
        let is_in_pem =
            |end: usize| text[..end].rsplit('\n').next().is_some_and(|line| line.len() > 5 && line.starts_with("    "));
        (0..text.len()).filter(move |end| end % 16 == 0 || !is_in_pem(*end))
    }

    #[test]
    fn a_new_bundle_cut_anywhere_is_refused() {
        let text = new_text();
        // As a tool writes it back: sorted, with no comments and few quotes.
        let sorted: BTreeMap<String, serde_yaml::Value> = serde_yaml::from_str(&text).unwrap();
        for text in [serde_yaml::to_string(&sorted).unwrap().replace('\n', "\r\n"), text] {
            let whole = text.trim_end();
            assert!(read(whole).is_ok());
            for end in cuts(whole) {
                let error = read(&text[..end]).err().unwrap_or_else(|| panic!("accepted a cut at {end}"));
                assert!(format!("{error:#}").contains(RESTORE), "{end}: {error:#}");
            }
        }
    }

    #[test]
    fn no_cut_of_an_older_bundle_yields_part_of_a_key() {
        let mut entries: serde_yaml::Mapping = serde_yaml::from_str(&new_text()).unwrap();
        entries.retain(|name, _| name != BEGIN && name != END && name != CLUSTER_NAME);
        let text = serde_yaml::to_string(&entries).unwrap();
        let trimmed = |value: &Option<Value>| value.as_ref().map(|value| value.to_string().replace("\\n", ""));
        let whole = read(&text).unwrap().bundle.entries();
        let mut accepted = 0;
        for end in cuts(&text) {
            let Ok(file) = read(&text[..end]) else { continue };
            if file.bundle.verify_renewable().is_ok() {
                accepted += 1;
                for ((name, found), (_, whole)) in file.bundle.entries().iter().zip(&whole) {
                    assert!(found.is_none() || trimmed(found) == trimmed(whole), "`{name}`, cut at {end}");
                }
            }
        }
        assert!(accepted >= whole.len());
    }
}
