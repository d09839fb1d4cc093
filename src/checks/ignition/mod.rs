//! What Ignition refuses. Any of it stops a machine's first boot.

mod fields;
mod values;

pub use fields::check_user_data;
pub use values::check_parameter;

use crate::diagnostic::rules;

rules! {
    /// What `ignition-validate` refuses, such as a field of the wrong type, a relative device or an entry given twice.
    pub IGNITION = ("ignition", UserData, Error);
}
