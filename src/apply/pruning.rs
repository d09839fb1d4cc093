//! The objects of add-ons that have left the parameters.

use crate::change::addons::Object;

#[derive(Default)]
pub struct Pruning {
    pub deleted: Vec<Doomed>,
    /// Each with the reason.
    pub left: Vec<(Object, String)>,
    /// Why the objects could not be compared.
    pub unknown: Option<String>,
    /// The addresses of the masters that list earlier objects, or will after their update.
    pub remembering: Vec<String>,
}

pub struct Doomed {
    pub object: Object,
    pub path: String,
    pub uid: String,
}

impl Pruning {
    pub fn has_work(&self) -> bool {
        !self.deleted.is_empty() || !self.left.is_empty()
    }
}
