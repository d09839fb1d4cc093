//! One thing that an update does to a stack.

use crate::heat::update::Verdict;
use crate::review::mask::printable;

pub struct StackChange {
    /// A parameter as kubekiln names it, or a part of the stack in parentheses.
    pub name: String,
    /// The name that Heat's own messages use.
    pub heat_parameter: Option<String>,
    pub verdict: Verdict,
    pub reason: String,
}

impl StackChange {
    pub(super) fn new(name: &str, (verdict, reason): (Verdict, impl Into<String>)) -> Self {
        Self { name: printable(name), heat_parameter: None, verdict, reason: reason.into() }
    }
}
