//! Where a code host should show a finding. Hosts know files only by their paths from the root of the repository.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Finding;
use crate::source::{Source, Span};

pub struct Location {
    /// From the root of the repository. It is absolute for a file outside it.
    pub path: PathBuf,
    /// `None` where the finding is about the whole file, or its lines are not the file's, as in gzip or a MIME part.
    pub region: Option<Region>,
}

/// Lines and characters, counted from 1. The end is the character after the last.
pub struct Region {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

pub struct Locator<'a> {
    root: PathBuf,
    inputs: &'a [PathBuf],
    /// Whether the text of a source is that of the file with its name. The findings keep each source alive.
    is_on_disk: RefCell<HashMap<*const Source, bool>>,
}

impl<'a> Locator<'a> {
    pub fn new(inputs: &'a [PathBuf]) -> Self {
        let working_folder = resolved(Path::new("."));
        let repository_of =
            |path: &Path| path.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let root = repository_of(&working_folder)
            .or_else(|| inputs.iter().find_map(|input| repository_of(&resolved(input))))
            // Without git, `actions/checkout` unpacks an archive there.
            .or_else(|| Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok())
            .unwrap_or(working_folder);
        Self { root, inputs, is_on_disk: RefCell::default() }
    }

    /// GitHub drops or refuses a finding that has no file. One that comes from `--set`, a pipe or a default is
    /// therefore shown on the first input.
    pub fn of_finding(&self, finding: &Finding) -> Location {
        finding.diagnostic.place.as_ref().and_then(|place| self.of_span(place)).unwrap_or_else(|| {
            let is_input = |file: &&Path| self.inputs.iter().any(|input| input == file);
            let is_tracked = |file: &&Path| file.is_file() && self.within_root(file).is_relative();
            let own = finding.file.map(Path::new).filter(|file| is_input(file) || is_tracked(file));
            let inputs = || self.inputs.iter().map(PathBuf::as_path);
            let file = own.or_else(|| inputs().find(is_tracked)).or_else(|| inputs().next());
            Location { path: self.within_root(file.unwrap_or(Path::new("-"))), region: None }
        })
    }

    pub fn of_span(&self, span: &Span) -> Option<Location> {
        let file = Path::new(&span.source.name);
        let has_same_text = || Source::read(file).is_ok_and(|on_disk| on_disk.text == span.source.text);
        let mut known = self.is_on_disk.borrow_mut();
        let is_on_disk = known
            .entry(std::rc::Rc::as_ptr(&span.source))
            .or_insert_with(|| file != Path::new("-") && file.is_file() && has_same_text());
        is_on_disk.then(|| Location { path: self.within_root(file), region: Some(region(span)) })
    }

    fn within_root(&self, file: &Path) -> PathBuf {
        let path = resolved(file);
        let inside = path.strip_prefix(&self.root).ok().filter(|inside| !inside.as_os_str().is_empty());
        inside.unwrap_or(&path).to_owned()
    }
}

/// Follows links, so that the path is that of the file whose lines a reviewer sees.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

fn region(span: &Span) -> Region {
    let length = span.source.text.get(span.range.clone()).map_or(0, |text| text.trim_end().len());
    let end = span.source.span(span.range.start + length..span.range.end);
    Region { line: span.line(), column: span.column(), end_line: end.line(), end_column: end.column() }
}
