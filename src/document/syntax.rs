//! The messages for text that is not YAML.

use std::rc::Rc;

use super::events::SyntaxError;
use crate::diagnostic::{Diagnostic, closest};
use crate::source::{Source, Span};
use crate::text::secret_names::is_secret_name;

/// Both parsers have refused the text. The strict one says more, unless it stopped at something that libyaml takes.
pub fn explain(source: &Rc<Source>, strict: SyntaxError, of_libyaml: Option<SyntaxError>) -> Diagnostic {
    let character_at = |at: usize| {
        let length = source.text.get(at..).and_then(|rest| rest.chars().next()).map_or(0, char::len_utf8);
        source.span(at..at + length)
    };
    let is_pedantic = ["indent", "tab", "comment"].iter().any(|word| strict.problem.contains(word));
    let line = |error: &SyntaxError| character_at(error.at).line();
    let error = of_libyaml.as_ref().filter(|other| is_pedantic && line(other) > line(&strict)).unwrap_or(&strict);
    let finding = with_advice(&error.problem, &character_at(error.at));
    let within = of_libyaml.as_ref().filter(|other| line(other) == line(error)).and_then(|other| other.within);
    let is_open = |what: &str| ["flow mapping", "flow sequence", "quoted scalar"].iter().any(|it| what.contains(it));
    match within.filter(|(what, start)| is_open(what) && character_at(*start).line() < line(error)) {
        Some((_, start)) => finding.also(&character_at(start), "the value that begins here is not closed"),
        None => finding,
    }
}

/// `known` are the anchors above the alias.
pub fn unknown_anchor<'k>(name: &str, place: &Span, known: impl Iterator<Item = &'k str>) -> Diagnostic {
    let meant = closest(name, known);
    let before = place.source.text[..place.range.start].rsplit('\n').next().unwrap_or_default();
    let key = before.trim_end_matches([' ', ':']).rsplit([' ', '{', ',']).next().unwrap_or_default();
    // It may be a password that begins with `*`, and lacks its quotes.
    let is_word = name.chars().all(|c| c.is_ascii_lowercase() || c == '-' || c == '_');
    let may_be_secret = !is_word || key == "content" || is_secret_name(key) || key.contains("key");
    if meant.is_none() && key != "<<" && may_be_secret {
        let error = Diagnostic::error("this alias refers to no anchor above it").at(place);
        return error.help("if the value begins with `*`, quote it");
    }
    place.reveal();
    let help = match meant {
        Some(meant) => format!("did you mean `*{meant}`?"),
        None => format!("put `&{name}` on a value above it, in this document; or quote text that begins with `*`"),
    };
    Diagnostic::error(format!("there is no anchor `{name}` above this alias")).at(place).help(help)
}

fn with_advice(problem: &str, place: &Span) -> Diagnostic {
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
