//! What a change does to a running node. The review and `apply` both ask [`plan`], so they cannot disagree.
//!
//! Nothing here does I/O.

pub mod addons;
pub mod demands;
pub mod facts;
mod handover;
pub mod hold;
pub mod impact;
pub mod kernel;
pub mod keys;
pub mod liveness;
pub mod marks;
mod observed;
mod planner;
#[cfg(test)]
mod properties;
pub mod record;
mod relabel;
pub mod state;
mod steps;
mod system;
mod users;
pub mod versions;

pub use observed::{Host, Observed};
pub use planner::{Choices, RESTART_ORDER, effects_of, plan, reboot, reprovisioning, stopping_master};
pub use steps::{
    Action, Cause, ClusterStep, Need, NodeStep, Plan, Proof, Refusal, Refused, Subject, UnitChange, Workload,
};
pub use system::{KERNEL_ARGUMENTS, OTHER_SETTINGS, UNITS, USERS, first_boot_reason, vital_subjects};
