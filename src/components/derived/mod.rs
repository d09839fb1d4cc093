//! What follows from the declarations. Nothing here changes when a component is added.

mod artifacts;
pub mod catalogue;
mod certificate_plan;
mod environment;
mod firewall;
mod gates;
mod ignition_urls;
mod needs;
mod pods;
mod setup;
mod view;
mod volumes;

pub use artifacts::{Artifact, artifacts, ignition_artifacts};
pub use firewall::Firewall;
pub use needs::settings_in;
pub use pods::{Mount, RenderedPod, innermost};
pub use setup::{Part, Setup};
pub use view::{WholeNode, whole_view};
pub use volumes::Volume;
