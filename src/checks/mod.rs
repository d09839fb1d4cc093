//! What kubekiln refuses or warns of, grouped by what each check looks at.
//!
//! | Module | Looks at |
//! | --- | --- |
//! | [`parameters`] | The merged parameters, before anything is rendered |
//! | [`components`] | Whether the user's settings fit kubekiln's own flags, files and ports |
//! | [`node`] | One machine's files, units and users, whether kubekiln rendered them or read them |
//! | [`ignition`] | A config in Ignition's own terms |
//! | [`heat_templates`] | The templates of a stack |
//!
//! Each module declares the rules that it reports, with [`rules!`](crate::diagnostic::rules).

pub mod components;
pub mod heat_templates;
pub mod ignition;
pub mod node;
pub mod parameters;
