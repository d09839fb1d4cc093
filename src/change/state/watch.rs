//! How a script finds a setting in a node's files, and which of its changes it refuses.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::read::Side;
use crate::node::File;
use crate::text::joined;

/// How a subject's files spell a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Flags, and fields in YAML or JSON.
    Kubernetes,
    /// Flags, variables, and the flags' names as fields.
    Etcd,
    Toml,
    /// The rules are named for kubekiln's parameters, and bring their own patterns.
    Parameters,
}

impl Syntax {
    pub fn has_parameters(self) -> bool {
        self == Self::Parameters
    }

    /// What finds the settings that `keys` name, with their values.
    pub fn patterns(self, keys: &[&str], side: &Side) -> Vec<String> {
        let names = |names: BTreeSet<String>, before: &str, after: &str| {
            (!names.is_empty()).then(|| format!("{before}({}){after}", joined(names, "|")))
        };
        // A dot matches both `-` and `_`.
        let flags = || keys.iter().filter_map(|key| key.strip_prefix("--")).map(|flag| flag.replace('-', "."));
        let fields = keys.iter().filter(|key| !key.starts_with("--")).filter_map(|key| key.rsplit('.').next());
        let fields = fields.map(str::to_owned).collect();
        let on_command_line = names(flags().collect(), "--", r#"([= "][^\\]*|$)"#);
        let patterns = match self {
            Self::Kubernetes => vec![on_command_line, names(fields, "", r#""?:.*"#)],
            Self::Etcd => {
                let variables = flags().map(|flag| flag.to_uppercase());
                let in_file = flags().filter(|_| side.text("--config-file").is_some());
                vec![
                    on_command_line,
                    names(variables.collect(), "ETCD_", r"=[^\\]*"),
                    names(in_file.collect(), "^ *", ":.*"),
                ]
            }
            Self::Toml => vec![names(fields, "^ *", " *=.*")],
            Self::Parameters => Vec::new(),
        };
        patterns.into_iter().flatten().collect()
    }
}

/// What a guard compares for one rule. By default, nothing.
#[derive(Default)]
pub struct Watch {
    /// Whether the rule's own flags and fields are compared.
    pub by_name: bool,
    pub pattern: Option<String>,
    /// Whether the node may lack what it is to get.
    pub may_be_new: bool,
    /// What either side may have or lack, without quotes and spaces.
    pub tolerated: Vec<String>,
    /// Other files that bear on the setting, and what to compare in them.
    pub content: Option<(Vec<String>, Box<Watch>)>,
}

impl Watch {
    pub fn same() -> Self {
        Self { by_name: true, ..Self::default() }
    }

    pub fn same_if(holds: bool) -> Self {
        Self { by_name: holds, ..Self::default() }
    }

    pub fn pattern(pattern: impl Into<String>) -> Self {
        Self::default().and(pattern)
    }

    pub fn and(self, pattern: impl Into<String>) -> Self {
        Self { pattern: Some(pattern.into()), ..self }
    }

    pub fn or_new(self) -> Self {
        self.or_new_if(true)
    }

    pub fn or_new_if(self, may_be_new: bool) -> Self {
        Self { may_be_new, ..self }
    }

    pub fn tolerating(self, tolerated: impl IntoIterator<Item = String>) -> Self {
        Self { tolerated: Vec::from_iter(tolerated), ..self }
    }

    pub fn with_content(self, file: Option<&Rc<File>>, watch: Self) -> Self {
        self.with_contents(Vec::from_iter(file.map(|file| file.path.clone())), watch)
    }

    pub fn with_contents(self, paths: Vec<String>, watch: Self) -> Self {
        Self { content: Some((paths, Box::new(watch))), ..self }
    }
}

/// For POSIX's extended expressions.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        escaped.extend(r"\.[()*+?{|^$".contains(character).then_some('\\').into_iter().chain([character]));
    }
    escaped
}

/// Matches at the start of any larger whole number.
pub fn above(limit: u64) -> String {
    let digits = limit.to_string();
    let larger_at = |(at, digit): (usize, u8)| {
        (digit < b'9')
            .then(|| format!("{}[{}-9][0-9]{{{}}}", &digits[..at], char::from(digit + 1), digits.len() - at - 1))
    };
    let longer = format!("[0-9]{{{}}}", digits.len() + 1);
    joined(digits.bytes().enumerate().filter_map(larger_at).chain([longer]), "|")
}
