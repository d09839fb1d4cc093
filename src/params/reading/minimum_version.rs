//! `min_kubekiln_version`. It is read before the layers are validated, because files that were written for a newer
//! kubekiln may be full of what this one takes for mistakes.

use std::rc::Rc;

use crate::diagnostic::Diagnostic;
use crate::document::Node;
use crate::params::declared::aliases;
use crate::source::{Source, Span};

const KEY: &str = "min_kubekiln_version";
const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

type Layer = (Rc<Source>, Result<Node, Box<Diagnostic>>);

/// The error for layers that ask for a newer kubekiln. As for any parameter, the last layer that sets it decides.
pub fn unmet(layers: &[Layer]) -> Option<Diagnostic> {
    let (wanted, place) = layers.iter().rev().find_map(|(source, layer)| match layer {
        Ok(root) => in_tree(root),
        Err(_) => in_lines(source),
    })?;
    let wanted = wanted.trim().trim_start_matches(['v', 'V']);
    let own = OWN_VERSION.split(['-', '+']).next()?;
    (release_numbers(wanted)? > release_numbers(own)?).then(|| {
        Diagnostic::error(format!("this cluster needs kubekiln {wanted} or later, and this is kubekiln {OWN_VERSION}"))
            .at(place.as_ref())
            .help("install a newer kubekiln; nothing else was checked")
    })
}

fn in_tree(root: &Node) -> Option<(&str, Option<Span>)> {
    let (_, entry) = root.entries().find(|(key, _)| aliases::spelling(key) == KEY)?;
    Some((entry.node.text().unwrap_or_default(), entry.node.span().cloned()))
}

/// For a file that does not parse, since a newer kubekiln may read syntax that this one does not.
fn in_lines(source: &Rc<Source>) -> Option<(&str, Option<Span>)> {
    let is_quoting = |character: char| character.is_whitespace() || "\"',".contains(character);
    source.text.lines().enumerate().find_map(|(index, line)| {
        let (key, value) = line.split('#').next()?.split_once([':', '='])?;
        (aliases::spelling(key.trim_matches(is_quoting)) == KEY)
            .then(|| (value.trim_matches(is_quoting), Some(source.line_span(index + 1))))
    })
}

/// `None` for what is no version, which validation then reports.
pub fn release_numbers(version: &str) -> Option<[u32; 3]> {
    match version.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>()?[..] {
        [major, minor] => Some([major, minor, 0]),
        [major, minor, patch] => Some([major, minor, patch]),
        _ => None,
    }
}
