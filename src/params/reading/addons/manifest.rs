//! One YAML or JSON file of an add-on: read, checked, and kept from reviews if it holds a Secret.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::schema::Route;
use super::{EarlyDocument, Entry, Form, Manifest, objects};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::GUESSED_SECRET;
use crate::document::{Node, parse_yaml};
use crate::node::File;
use crate::params::reading::convert::{Converter, Secrets};
use crate::secret_scan::{self, Kind, PLACEHOLDER, WAIVER, conceal};
use crate::source::{Source, decode_text};
use crate::text::yaml;

pub struct Yaml {
    bytes: Rc<Vec<u8>>,
    pub source: Rc<Source>,
    pub documents: Vec<(Node, Range<usize>)>,
}

impl Yaml {
    /// Its objects, with the items of a `List` in the list's place.
    pub fn objects(&self) -> impl Iterator<Item = &Node> {
        self.documents.iter().flat_map(|(document, _)| objects::of(document))
    }

    pub fn images(&self) -> Vec<String> {
        let mut images = Vec::new();
        self.documents.iter().for_each(|(document, _)| objects::container_images(document, &mut images));
        images
    }

    /// Keeps its Secrets out of messages. If it has any, returns its text with only their names.
    pub fn hide_secrets(&self) -> Option<String> {
        // Any object's data is hidden, in case it is a Secret with a misspelt `kind`.
        for object in self.objects() {
            ["data", "stringData"].into_iter().filter_map(|key| object.get(key)).for_each(Node::hide);
        }
        let is_secret = |object: &Node| object.text_of("kind") == Some("Secret");
        let reviewable = self.objects().any(is_secret).then(|| {
            let mut text = String::new();
            for (document, range) in &self.documents {
                if !objects::of(document).iter().any(is_secret) {
                    text += &self.source.text[range.clone()];
                    continue;
                }
                document.hide();
                for object in objects::of(document) {
                    let name = objects::name_of(object).unwrap_or_default();
                    let _ = match is_secret(object) {
                        true => writeln!(text, "---\n# Secret {name}: {PLACEHOLDER}"),
                        false => write!(text, "---\n{}", yaml::document(&object.to_json())),
                    };
                }
            }
            text
        });
        self.source.mark_vetted();
        reviewable
    }

    /// Asks about the first value that a review masks besides the Secrets. `reviewable` is the text without those.
    fn guess_in(&self, reviewable: &str) -> Option<Diagnostic> {
        let guess = secret_scan::find(reviewable).into_iter().find(|found| found.kind == Kind::Credential)?;
        let line_start = reviewable[..guess.range.start].rfind('\n').map_or(0, |at| at + 1);
        let end =
            self.source.text.find(&reviewable[line_start..guess.range.end]).map(|at| at + guess.range.end - line_start);
        let place = end.map_or_else(|| self.source.span(0..0), |end| self.source.span(end - guess.range.len()..end));
        place.hide();
        let warning = Diagnostic::warning("a value looks like a secret, so reviews hide it").rule(GUESSED_SECRET);
        Some(
            warning
                .at(&place)
                .help(format!("move it to a Secret; if it is no secret, add the comment `{WAIVER}` to its line")),
        )
    }

    fn early_documents(&self) -> Vec<EarlyDocument> {
        let mut early = Vec::new();
        for (document, range) in &self.documents {
            let first_line = document.span().map_or(1, |span| span.line());
            let last_line = self.source.span(range.end.saturating_sub(1)..range.end).line();
            for object in objects::of(document) {
                if let Some(kind @ ("Namespace" | "CustomResourceDefinition")) = object.text_of("kind") {
                    let name = objects::name_of(object).unwrap_or_default().to_owned();
                    early.push(EarlyDocument { is_namespace: kind == "Namespace", name, first_line, last_line });
                }
            }
        }
        early
    }
}

impl Converter<'_> {
    /// `None` if its syntax is wrong, which has then been reported.
    pub(super) fn yaml(&mut self, path: &Path) -> Result<Option<Yaml>> {
        let bytes = self.reader.read(path.to_owned())?;
        let text = decode_text(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
        let source = Source::new(path.display().to_string(), text);
        match parse_yaml(&source) {
            Ok(parsed) => {
                self.diagnostics.extend(parsed.repeated.iter().map(|key| key.diagnostic()));
                Ok(Some(Yaml { bytes, source, documents: parsed.documents }))
            }
            Err(_) if ["{{ .Values.", "{{- ", "{{ .Release."].iter().any(|sign| source.text.contains(sign)) => {
                bail!(
                    "{} is a template of Helm's, and the masters have no Helm: use what `helm template` prints",
                    source.name
                )
            }
            Err(error) => {
                self.diagnostics.push(*error);
                Ok(None)
            }
        }
    }

    /// `reviewable` is the text without its secrets, if it has any.
    pub(super) fn shipped(&mut self, entry: Entry, yaml: &Yaml, path: String, reviewable: Option<String>) -> Rc<File> {
        self.diagnostics.extend(reviewable.as_deref().and_then(|text| yaml.guess_in(text)));
        // The node cuts documents out by line, so only UTF-8 with the same line numbers is copied as it is.
        let is_usable = std::str::from_utf8(&yaml.bytes)
            .is_ok_and(|text| !text.contains('\0') && text.lines().count() == yaml.source.text.lines().count());
        let content = match (&reviewable, self.secrets) {
            (Some(text), Secrets::Concealed) => conceal(text).into_bytes(),
            _ if is_usable => yaml.bytes.to_vec(),
            _ => yaml.source.text.clone().into_bytes(),
        };
        entry.file(path, content, reviewable.is_some())
    }

    pub(super) fn plain_file(&mut self, entry: Entry, path: &Path, on_masters: String) -> Result<Option<Manifest>> {
        let Some(yaml) = self.yaml(path)? else { return Ok(None) };
        if yaml.documents.is_empty() {
            bail!("{} holds no manifest", path.display());
        }
        self.diagnostics.extend(yaml.objects().flat_map(|object| objects::faults(object, entry, Route::Direct)));
        let file = self.shipped(entry, &yaml, on_masters.clone(), yaml.hide_secrets());
        let manifest = entry.manifest(Form::File, on_masters, vec![file]);
        Ok(Some(Manifest { early: yaml.early_documents(), images: yaml.images(), ..manifest }))
    }
}
