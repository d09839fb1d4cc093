//! What follows from the declarations. Nothing here changes when a component is added.

mod artifacts;
pub mod catalogue;
mod certificate_plan;
mod client_connection;
mod environment;
mod firewall;
mod gates;
mod ignition_urls;
pub mod needs;
mod pods;
mod setup;
mod view;
pub mod volumes;

pub use artifacts::{Artifact, artifacts, ignition_artifacts};
pub use client_connection::connect;
pub use firewall::Firewall;
pub use pods::{Mount, RenderedPod, innermost};
pub use view::{WholeNode, whole_view};
