//! One parameter on the two sides of a review.

pub struct ParameterChange {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}
