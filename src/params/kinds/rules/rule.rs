//! What a kind of text is: a pattern, a way to normalise it, and the words for a message.

use std::sync::OnceLock;

use regex_lite::Regex;

/// Gives the one spelling of a value, or advice. The advice never repeats a value that may be a secret.
type Normalise = fn(&str) -> Result<String, String>;

pub struct TextRule {
    pub what: &'static str,
    pub example: &'static str,
    /// What the normalised value must match as a whole, in syntax that Rust, Python and JavaScript share.
    pub pattern: Option<&'static str>,
    pub normalise: Option<Normalise>,
    /// Blanks and the empty string are part of the value.
    pub verbatim: bool,
    /// A comma does not separate two of these.
    pub keeps_commas: bool,
    /// Where this is a secret, only the login in it is, and a review shows the rest.
    pub is_url_with_login: bool,
    /// A label or a taint, which is never a secret.
    pub is_label: bool,
    /// A file or variable that holds no URL gives the content itself, as a data URL.
    pub is_source: bool,
    /// For a late parameter: the characters that the pattern admits and that Heat may have to escape.
    pub special: &'static str,
    /// What a stack takes, and its pattern, where that is less than bare metal does.
    pub in_stack: Option<(&'static str, &'static str)>,
    compiled: OnceLock<Option<Regex>>,
}

impl TextRule {
    pub(super) const fn new(what: &'static str, example: &'static str) -> Self {
        Self {
            what,
            example,
            pattern: None,
            normalise: None,
            verbatim: false,
            keeps_commas: false,
            is_url_with_login: false,
            is_label: false,
            is_source: false,
            special: "",
            in_stack: None,
            compiled: OnceLock::new(),
        }
    }

    pub(super) const fn matching(mut self, pattern: &'static str) -> Self {
        self.pattern = Some(pattern);
        self
    }

    pub(super) const fn with(mut self, normalise: Normalise) -> Self {
        self.normalise = Some(normalise);
        self
    }

    pub(super) const fn admitting(mut self, special: &'static str) -> Self {
        self.special = special;
        self
    }

    pub(super) const fn in_stack(mut self, what: &'static str, pattern: &'static str) -> Self {
        self.in_stack = Some((what, pattern));
        self
    }

    pub(super) const fn verbatim(mut self) -> Self {
        self.verbatim = true;
        self
    }

    pub(super) const fn keeping_commas(mut self) -> Self {
        self.keeps_commas = true;
        self
    }

    pub(super) const fn url_with_login(mut self) -> Self {
        self.is_url_with_login = true;
        self
    }

    pub(super) const fn label(mut self) -> Self {
        self.is_label = true;
        self
    }

    pub(super) const fn source(mut self) -> Self {
        self.is_source = true;
        self
    }

    pub fn apply(&self, text: &str) -> Result<String, String> {
        let text = if self.verbatim { text } else { text.trim() };
        let advice = |specific: String| match specific.is_empty() {
            false => specific,
            true if text.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) => {
                "replace the typographic quotes with plain ones".to_owned()
            }
            true => format!("write it like `{}`", self.example),
        };
        let text = self.normalise.map_or_else(|| Ok(text.to_owned()), |normalise| normalise(text)).map_err(advice)?;
        let Some(pattern) = self.pattern else { return Ok(text) };
        let compiled = self.compiled.get_or_init(|| Regex::new(&format!("^(?:{pattern})$")).ok());
        if compiled.as_ref().is_some_and(|pattern| pattern.is_match(&text)) {
            Ok(text)
        } else {
            Err(advice(String::new()))
        }
    }
}
