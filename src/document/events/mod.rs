//! What the two YAML parsers yield, in one form.
//!
//! kubectl, PyYAML and coreos-cloudinit all follow libyaml, which takes some text that the specification forbids. JSON and
//! YAML 1.2 in turn allow some that libyaml refuses.

mod ahead;
mod libyaml;
mod strict;

use std::ops::Range;

pub use ahead::read_ahead;
pub use libyaml::Libyaml;
pub use strict::Strict;

pub enum Event {
    DocumentStart,
    DocumentEnd,
    StreamStart,
    StreamEnd,
    Scalar {
        text: String,
        is_plain: bool,
        marks: Marks,
    },
    ListStart(Marks),
    MapStart(Marks),
    /// Of a list or a map.
    End,
    Alias(String),
}

/// What may stand before a value.
pub struct Marks {
    pub anchor: Option<String>,
    pub tag: Option<Tag>,
}

pub enum Tag {
    /// Such as `str` for `!!str`.
    Core(String),
    Other,
}

pub struct SyntaxError {
    pub problem: String,
    /// In bytes, like every place here.
    pub at: usize,
    /// What the parser was in the middle of, and where that began.
    pub within: Option<(&'static str, usize)>,
}

pub trait Events {
    /// The place of a value leaves out its anchor and its tag, and that of a block of text its `|` or `>`.
    fn next(&mut self) -> Result<(Event, Range<usize>), SyntaxError>;
}
