//! Rules for each flag on its own: that the program has it, and takes its value.

use super::{Findings, Invocation, TrackedConfig};
use crate::diagnostic::Severity;
use crate::kubernetes::{Program, flags};

pub fn names(invocation: &Invocation, _: &TrackedConfig, findings: &mut Findings) {
    let program = invocation.program;
    // An unknown flag of Kubernetes in `extra_args` has had its warning, with the parameters.
    let has_warned = invocation.file.provenance.template.is_some() && program != Program::Etcd;
    for flag in &invocation.flags {
        let Some(fault) = flags::check(program, &flag.name, invocation.release.minor) else { continue };
        if fault.severity == Severity::Error || !has_warned {
            let name = flag.name.replace('_', "-");
            findings.add("flag", Some(flag.line), fault.blame_name(&["extra_args", program.key(), &name]));
        }
    }
}
