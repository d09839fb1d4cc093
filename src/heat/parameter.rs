//! One parameter of the stack.

use serde_json::{Value, json};

use super::constraints::Pattern;
use super::update::{self, IMMUTABLE_WHEN_NESTED, refusal};
use crate::params::MOST_MASTERS;
use crate::resolve::as_text;

#[derive(Default)]
pub struct Parameter {
    pub name: String,
    pub kind: &'static str,
    pub description: String,
    /// `None` makes it required.
    pub default: Option<Value>,
    pub constraints: Vec<Value>,
    pub hidden: bool,
    pub immutable: bool,
    pub given: Given,
}

/// Which environment file has the parameter's value.
#[derive(Default)]
pub enum Given {
    #[default]
    Nowhere,
    Openly(Value),
    /// `None` while secrets are concealed.
    Secretly(Option<String>),
}

impl Parameter {
    pub fn new(name: &str, kind: &'static str, description: impl Into<String>) -> Self {
        let immutable = refusal(name).is_some() && name != IMMUTABLE_WHEN_NESTED;
        Self { name: name.to_owned(), kind, description: description.into(), immutable, ..Self::default() }
    }

    pub fn guard(name: &str, value: String) -> Self {
        Self {
            constraints: vec![json!({"allowed_values": [value], "description": "must keep the rendered value"})],
            default: Some(value.into()),
            ..Self::new(
                name,
                "string",
                "Not for setting. It makes Heat refuse the templates of another kind of cluster.",
            )
        }
    }

    pub fn matching(mut self, Pattern { regex, description }: Pattern, may_be_empty: bool) -> Self {
        let (optional, or_empty) = if may_be_empty { ("?", ", or empty") } else { ("", "") };
        // Heat takes Python's first match, so without the anchor a longer alternative would be missed.
        self.constraints.push(json!({"allowed_pattern": format!(r"(?:{regex}){optional}\Z"), "description": format!("must be {description}{or_empty}")}));
        self
    }

    /// In an environment file, a count would win over `--parameter`. As a default it has a sign, by which removals.yaml
    /// tells it from one that somebody gave.
    pub fn with_rendered_count(self) -> Self {
        let count = as_text(self.default.as_ref().unwrap_or(&Value::Null));
        let description = format!("{} A plus sign marks the count that was rendered.", self.description);
        // Heat cannot match a pattern against a number from YAML. The group itself refuses what is no count.
        Self { default: Some(format!("+{count}").into()), ..Self::new(&self.name, "string", description) }
    }

    /// For `apply --stack`. The stack keeps these templates, so they must not let a later update lower the masters' number.
    pub fn open_to_apply(&mut self) {
        self.immutable &= !update::is_only_by_apply(&self.name);
        if self.name == "number_of_masters" {
            self.constraints = vec![
                json!({"allowed_values": [self.default], "description": "can be changed only by `kubekiln apply`"}),
            ];
        }
    }

    /// A driver makes those changes too. It gives the largest cluster one more master while it replaces the others.
    pub fn open_to_driver(&mut self) {
        self.immutable &= !update::is_only_by_apply(&self.name);
        if self.name == "number_of_masters" {
            self.constraints = vec![json!({"range": {"min": 1, "max": MOST_MASTERS + 1}})];
        }
    }

    pub fn declaration(&self) -> Value {
        let mut declaration = json!({"type": self.kind, "description": self.description});
        let optional = [
            ("default", self.default.clone()),
            ("hidden", self.hidden.then_some(true.into())),
            ("immutable", self.immutable.then_some(true.into())),
            ("constraints", Some(self.constraints.clone().into()).filter(|_| !self.constraints.is_empty())),
        ];
        optional.into_iter().for_each(|(key, value)| value.into_iter().for_each(|value| declaration[key] = value));
        declaration
    }
}
