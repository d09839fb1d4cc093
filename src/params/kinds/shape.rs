//! The types of parameters. Validation, the JSON Schema, the reference and Heat's `parameters:` all read these.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::rules::TextRule;
use crate::kubernetes::Generation;

#[derive(Clone)]
pub struct Shape {
    pub kind: Kind,
    pub default: Option<&'static str>,
    /// How the value is worked out when nobody gives it.
    pub derived: Option<&'static str>,
    pub required: bool,
    /// A record that is absent unless given, or a map value for which null is a setting of its own.
    pub optional: bool,
    /// The field that a record's value goes to when it is given as a single value.
    pub shorthand: Option<&'static str>,
    /// The fields of this record are alternatives, so a layer that gives one takes the others away.
    pub is_one_of: bool,
    /// The only generation that the parameter applies to.
    pub generation: Option<Generation>,
    /// Passed on to another program, so a secret may be anywhere in it. See `guarded`.
    pub guarded: bool,
    /// Within a guarded setting, text that may also be `{file: PATH}` or `{env: NAME}`.
    pub takes_secret: bool,
    /// Text that may also be a list of such texts.
    pub takes_list: bool,
    /// Public text that may also be `{file: PATH}`, which is read even where secrets are not.
    pub takes_file: bool,
    pub heat: Heat,
    /// `None` exactly if `heat` is `Fixed`.
    pub update: Option<Update>,
    /// The name in Heat templates, where Magnum's is not ours.
    pub heat_name: Option<&'static str>,
    /// Another name for this field, and for no other field of the same name.
    pub alias: Option<&'static str>,
}

#[derive(Clone)]
pub enum Kind {
    Text(&'static TextRule),
    /// Inline text, `{file: PATH}` or `{env: NAME}`, never shown.
    Secret(&'static TextRule),
    /// Like a secret, but public unless its record says otherwise.
    Content,
    Choice(&'static [&'static str]),
    Bool,
    Integer(RangeInclusive<i64>),
    List(Box<Shape>),
    Map(&'static TextRule, Box<Shape>),
    Record(Vec<Field>),
    /// Another program's settings, passed on as they are.
    Free,
}

/// What becomes of a parameter in a Heat stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heat {
    /// The value is fixed when kubekiln renders, and the stack has no such parameter.
    Fixed,
    /// The value is fixed when kubekiln renders. Magnum sends it too, so the stack accepts that one value.
    Pinned,
    /// Filled into the nodes' files when the stack is created.
    Late,
    /// Used by the stack's cloud resources, and by no node.
    Cloud,
}

/// What a stack update does with another value of a stack's parameter. Each text is the reason that a review gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Refused(&'static str),
    /// Refused, but for `apply --stack`, which first sees to it that no running server is touched.
    OnlyByApply(&'static str),
    InPlace(&'static str),
    NewServers(&'static str),
    Nothing(&'static str),
    CountsMinions,
    RemovesMinions,
}

impl Update {
    pub const USER_DATA: Self = Self::NewServers("running servers keep their user data");
}

#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub shape: Shape,
}

impl Field {
    /// With its links to the manual.
    pub fn markdown(&self) -> String {
        self.doc.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// For a Heat template or an editor, where a link to the manual would lead nowhere.
    pub fn description(&self) -> String {
        static LINK: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[([^\[\]]+)\]\([^)]+\)").ok());
        let text = self.markdown();
        LINK.as_ref().map_or(text.clone(), |link| link.replace_all(&text, "$1").into_owned())
    }

    pub fn heat_name(&self) -> &'static str {
        self.shape.heat_name.unwrap_or(self.name)
    }
}

fn shape(kind: Kind) -> Shape {
    Shape {
        kind,
        default: None,
        derived: None,
        required: false,
        optional: false,
        shorthand: None,
        is_one_of: false,
        generation: None,
        guarded: false,
        takes_secret: false,
        takes_list: false,
        takes_file: false,
        heat: Heat::Fixed,
        update: None,
        heat_name: None,
        alias: None,
    }
}

pub fn text(rule: &'static TextRule) -> Shape {
    shape(Kind::Text(rule))
}

pub fn secret(rule: &'static TextRule) -> Shape {
    shape(Kind::Secret(rule))
}

pub fn content() -> Shape {
    shape(Kind::Content)
}

pub fn choice(names: &'static [&'static str]) -> Shape {
    shape(Kind::Choice(names))
}

pub fn boolean() -> Shape {
    shape(Kind::Bool)
}

pub fn integer(range: RangeInclusive<i64>) -> Shape {
    shape(Kind::Integer(range))
}

pub fn list(item: Shape) -> Shape {
    shape(Kind::List(Box::new(item)))
}

pub fn map(key: &'static TextRule, value: Shape) -> Shape {
    shape(Kind::Map(key, Box::new(value)))
}

pub fn record(fields: Vec<Field>) -> Shape {
    shape(Kind::Record(fields))
}

pub fn free() -> Shape {
    shape(Kind::Free)
}

impl Shape {
    pub fn default(self, text: &'static str) -> Self {
        Self { default: Some(text), ..self }
    }

    pub fn derived(self, how: &'static str) -> Self {
        Self { derived: Some(how), ..self }
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn shorthand(self, field: &'static str) -> Self {
        Self { shorthand: Some(field), ..self }
    }

    pub fn one_of(self) -> Self {
        Self { is_one_of: true, ..self }
    }

    pub fn guarded(self) -> Self {
        Self { guarded: true, ..self }
    }

    pub fn or_secret(self) -> Self {
        Self { takes_secret: true, ..self }
    }

    pub fn or_file(self) -> Self {
        Self { takes_file: true, ..self }
    }

    pub fn or_list(self) -> Self {
        Self { takes_list: true, ..self }
    }

    pub fn classic(self) -> Self {
        Self { generation: Some(Generation::Classic), ..self }
    }

    pub fn current(self) -> Self {
        Self { generation: Some(Generation::Current), ..self }
    }

    pub fn pinned(self, update: Update) -> Self {
        Self { heat: Heat::Pinned, update: Some(update), ..self }
    }

    pub fn late(self, update: Update) -> Self {
        Self { heat: Heat::Late, update: Some(update), ..self }
    }

    pub fn cloud(self, update: Update) -> Self {
        Self { heat: Heat::Cloud, update: Some(update), ..self }
    }

    pub fn in_heat(self, name: &'static str) -> Self {
        Self { heat_name: Some(name), ..self }
    }

    pub fn also(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    pub fn fields(&self) -> &[Field] {
        match &self.kind {
            Kind::Record(fields) => fields,
            _ => &[],
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// The field that a record's value goes to when it is given as `true` or `false`.
    pub fn switch(&self) -> Option<&'static str> {
        self.field("enabled").filter(|_| self.shorthand.is_some()).map(|field| field.name)
    }

    /// The shape of what is below this one, at `key` if this is a record.
    pub fn inner(&self, key: &str) -> Option<&Shape> {
        match &self.kind {
            Kind::List(inner) | Kind::Map(_, inner) => Some(inner),
            Kind::Free => Some(self),
            Kind::Text(_) if self.takes_list => Some(self),
            _ => self.field(key).map(|field| &field.shape),
        }
    }

    /// What to write, for messages and the reference.
    pub fn expectation(&self) -> String {
        match &self.kind {
            Kind::Text(rule) if self.takes_file => format!("{}, or `{{file: PATH}}`", rule.what),
            Kind::Text(rule) if self.takes_secret => format!("{} (may be secret)", rule.what),
            Kind::Text(rule) if self.takes_list => format!("{}, or a list of them", rule.what),
            Kind::Text(rule) => rule.what.to_owned(),
            Kind::Secret(rule) => format!("{} (secret)", rule.what),
            Kind::Content => "text".to_owned(),
            Kind::Choice(names) => format!("one of `{}`", names.join("`, `")),
            Kind::Bool => "`true` or `false`".to_owned(),
            Kind::Integer(range) => format!("a whole number from {} to {}", range.start(), range.end()),
            Kind::List(item) if item.shorthand.is_some() => {
                format!("a list, each item a map or only its `{}`", item.shorthand.unwrap_or_default())
            }
            Kind::List(item) => format!("a list, each item {}", item.expectation()),
            Kind::Map(key, value) => format!("a map from {} to {}", key.what, value.expectation()),
            Kind::Record(_) | Kind::Free => "a map".to_owned(),
        }
    }
}

/// Declares a struct and the shape of its input at once, so that a parameter is written in one place.
macro_rules! parameters {
    ($(
        $(#[$about:meta])*
        pub struct $name:ident {
            $( $(#[doc = $doc:literal])+ $field:ident : $type:ty = $shape:expr, )*
        }
    )*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, serde::Deserialize)]
        #[allow(dead_code, reason = "some parameters are read only by templates")]
        pub struct $name {
            $( $(#[doc = $doc])+ pub $field: $type, )*
        }

        impl $name {
            pub fn fields() -> Vec<$crate::params::shape::Field> {
                vec![$( $crate::params::shape::Field { name: stringify!($field), doc: concat!($($doc),+), shape: $shape }, )*]
            }

            /// Replaces each field that is not `own` with that of `base`.
            #[allow(dead_code, reason = "only some parameters are inherited")]
            pub fn inherit(&mut self, base: &Self, is_own: impl Fn(&str) -> bool) {
                $( if !is_own(stringify!($field)) { self.$field.clone_from(&base.$field) } )*
            }
        }
    )*};
}
pub(in crate::params) use parameters;
