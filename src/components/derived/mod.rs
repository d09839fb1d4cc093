//! What follows from the declarations. Nothing here changes when a component is added.

mod artifacts;
pub mod catalogue;
mod certificate_plan;
mod firewall;
mod gates;
mod setup;
mod view;
mod volumes;

pub use artifacts::{Artifact, artifacts};
pub use firewall::Firewall;
pub use setup::Setup;
pub use view::whole_view;
pub use volumes::Volume;
