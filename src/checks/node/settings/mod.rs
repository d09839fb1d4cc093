//! Settings files: the kubelet's, containerd's, and those that the control plane's flags name.
//!
//! Fields and types come from the tables of [`crate::kubernetes::settings`]. The rules follow each program's own
//! validation, and tests/real/test_settings.py compares them with the real programs.

mod admission;
mod audit;
mod authentication;
mod authorization;
pub mod containerd;
mod encryption;
mod field;
mod kubelet;
mod names;
mod reader;
mod report;
mod scheduler;
mod schema;

use super::commands::Invocation;
use super::findings::Findings;
use super::tracked::TrackedConfig;
use crate::kubernetes::Program;
use crate::kubernetes::settings::FIRST_MINOR;
use field::{Faults, Field};
use reader::FieldReader;

type Check = fn(&Field, &FieldReader);

const NAMED_FILES: [(Program, &str, Check); 6] = [
    (Program::ApiServer, "audit-policy-file", audit::check),
    (Program::ApiServer, "admission-control-config-file", admission::check),
    (Program::ApiServer, "authentication-config", authentication::check),
    (Program::ApiServer, "authorization-config", authorization::check),
    (Program::ApiServer, "encryption-provider-config", encryption::check),
    (Program::Scheduler, "config", scheduler::check),
];

/// Checks the files that an invocation names.
pub fn named_files(invocation: &Invocation, config: &TrackedConfig, findings: &mut Findings) {
    if invocation.program == Program::Kubelet {
        return kubelet::check(invocation, config, findings);
    }
    for (_, flag, check) in NAMED_FILES.iter().filter(|(program, ..)| *program == invocation.program) {
        let Some(path) = invocation.flag(flag).and_then(|flag| flag.value.as_deref()) else { continue };
        let faults = Faults::default();
        let reader = FieldReader::new(invocation, config, &faults);
        // Of older releases, the tables know no field.
        if let Some(document) = reader.read(path).filter(|_| reader.minor() >= FIRST_MINOR) {
            check(&Field::root(&document, &faults), &reader);
        }
        reader.sources(None).report(faults.take(), findings);
    }
}
