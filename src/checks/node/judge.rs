//! What the rules about flags have in common: each flag's value in force, and findings that name flags.

use super::shared_rules::{FLAG_CONFLICT, FLAG_NEEDS, FLAG_ORDER};
use super::{Findings, Invocation, TrackedConfig};
use crate::diagnostic::common_rules::{FEATURE_GATE, FLAG_VALUE};
use crate::diagnostic::{Diagnostic, Rule, rules};
use crate::go;
use crate::kubernetes::{Program, gates};

rules! {
    /// A flag that the program requires is removed or empty.
    FLAG_REQUIRED = ("flag-required", Flags, Either);
}

/// The methods that ask about a flag are true only if that is certain, so a rule says nothing about what it cannot see.
pub struct Judge<'a, 'f> {
    pub invocation: &'a Invocation,
    pub findings: &'a mut Findings<'f>,
    pub program: Program,
    pub minor: u32,
    config: &'a TrackedConfig<'a>,
}

/// Whether the command line is kubekiln's own, with nothing of the user's in it. The tests have judged those.
pub fn is_untouched(invocation: &Invocation, findings: &Findings) -> bool {
    let provenance = &invocation.file.provenance;
    // The user's drop-ins can give etcd's unit more flags, as variables.
    let has_variables = invocation.program == Program::Etcd && invocation.pod.is_none();
    let causes: [&[&str]; 3] =
        [&["extra_args", invocation.program.key()], &["feature_gates"], &["admission_control_list"]];
    provenance.template.is_some()
        && provenance.place.is_none()
        && findings.parameters.is_some()
        && !has_variables
        && !causes.iter().any(|path| findings.has_parameter(path))
}

impl<'a, 'f> Judge<'a, 'f> {
    /// `None` if a file takes the place of the program's flags.
    pub fn new(
        invocation: &'a Invocation,
        config: &'a TrackedConfig<'a>,
        findings: &'a mut Findings<'f>,
    ) -> Option<Self> {
        let program = invocation.program;
        let names = |flag: &str| invocation.flag(flag).is_some_and(|flag| flag.value.as_deref() != Some(""));
        let is_replaced =
            program == Program::Etcd && names("config-file") || program == Program::Proxy && names("config");
        (!is_replaced).then_some(Self { invocation, config, findings, program, minor: invocation.release.minor })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.invocation.has(flag)
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        let has_field = flag.starts_with("leader-elect") || flag.starts_with("kube");
        let is_in_file = self.program == Program::Scheduler && has_field && self.has("config") && !self.has(flag);
        self.invocation.value(flag).filter(|_| !is_in_file)
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.value(flag).is_some_and(|value| !value.is_empty())
    }

    pub fn is_empty(&self, flag: &str) -> bool {
        self.value(flag) == Some("")
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.value(flag).map(go::switch) == Some(Ok(true))
    }

    pub fn is_off(&self, flag: &str) -> bool {
        self.value(flag).map(go::switch) == Some(Ok(false))
    }

    /// A whole number, a fraction, or a duration in nanoseconds.
    pub fn number(&self, flag: &str) -> Option<f64> {
        let value = self.value(flag)?;
        let whole = go::integer(value, 64).or_else(|_| go::duration(value));
        whole.map(|whole| whole as f64).or_else(|_| go::float(value, 64)).ok()
    }

    pub fn items(&self, flag: &str) -> Option<Vec<String>> {
        self.invocation.items(flag)
    }

    pub fn gate(&self, name: &str) -> Option<bool> {
        // An emulated release has the defaults of its own time.
        if self.has("emulated-version") {
            return None;
        }
        let given = self.invocation.gates()?;
        if self.program == Program::Kubelet && self.has("config") && given.iter().all(|(gate, _)| *gate != name) {
            let file = self.config.file(self.value("config")?)?.text()?;
            if file.contains("featureGates") || self.has("config-dir") {
                return None;
            }
        }
        gates::is_on(self.program, self.minor, name, &given)
    }

    /// Reports that the program exits on `flags`, of which the first is the likeliest to be at fault.
    pub fn refuse(&mut self, rule: &'static Rule, flags: &[&str], message: impl AsRef<str>, help: impl Into<String>) {
        let message = format!("{}: {}", self.program, message.as_ref());
        let finding = if self.minor <= self.program.last_read() {
            Diagnostic::error(message)
        } else {
            Diagnostic::warning(message).note("that is so in the releases that kubekiln knows")
        };
        self.findings.add_for_flags(rule, self.invocation, flags, finding.help(help));
    }

    pub fn require(&mut self, flag: &str) {
        if self.is_empty(flag) {
            self.refuse(FLAG_REQUIRED, &[flag], format!("`--{flag}` is required"), "give it a value");
        }
    }

    pub fn needs(&mut self, flag: &str, other: &str) {
        if self.is_set(flag) {
            self.because(flag, &format!("`--{flag}`"), other);
        }
    }

    /// `cause` describes what it is about `flag` that needs `other`.
    pub fn because(&mut self, flag: &str, cause: &str, other: &str) {
        if self.is_empty(other) {
            let help = format!("set `{other}`, or do without {cause}");
            self.refuse(FLAG_NEEDS, &[flag, other], format!("{cause} needs `--{other}`"), help);
        }
    }

    pub fn together(&mut self, first: &str, second: &str) {
        self.needs(first, second);
        self.needs(second, first);
    }

    pub fn excludes(&mut self, flag: &str, other: &str) {
        if self.is_set(flag) && self.has(other) && self.is_set(other) {
            self.conflict(flag, other);
        }
    }

    pub fn conflict(&mut self, flag: &str, other: &str) {
        let help = format!("keep one; `{other}: null` also removes a flag that kubekiln gives");
        self.refuse(FLAG_CONFLICT, &[flag, other], format!("`--{flag}` and `--{other}` exclude each other"), help);
    }

    /// For a `flag` that is in use.
    pub fn needs_gate(&mut self, flag: &str, gate: &str) {
        if self.gate(gate) == Some(false) {
            let message = format!("this value of `--{flag}` needs the feature gate `{gate}`");
            let help = format!("turn `{gate}` on in `feature_gates`, or remove the flag");
            self.refuse(FLAG_NEEDS, &[flag, "feature-gates"], message, help);
        }
    }

    pub fn gate_needs_gate(&mut self, gate: &str, needed: &str) {
        let message = format!("{}: the feature gate `{gate}` needs `{needed}`", self.program);
        let finding = Diagnostic::error(message).help(format!("turn `{needed}` on, or `{gate}` off"));
        let finding = finding.blame(&["feature_gates", gate]).blame(&["feature_gates", needed]);
        self.findings.add_for_flags(FEATURE_GATE, self.invocation, &["feature-gates"], finding);
    }

    /// Requires `holds` of the two numbers, and describes it as `relation`, such as "more than".
    pub fn compare(&mut self, flag: &str, relation: &str, other: &str, holds: impl Fn(f64, f64) -> bool) {
        if !self.has(flag) && !self.has(other) {
            return;
        }
        if self.number(flag).zip(self.number(other)).is_some_and(|(first, second)| !holds(first, second)) {
            // Both have been read as numbers, so neither is a secret.
            let [first, second] = [flag, other].map(|flag| self.value(flag).unwrap_or_default());
            let message = format!("`--{flag}` ({first}) must be {relation} `--{other}` ({second})");
            let help = format!("raise `{flag}`, or lower `{other}`");
            self.refuse(FLAG_ORDER, &[flag, other], message, help);
        }
    }

    pub fn larger(&mut self, flag: &str, other: &str) {
        self.compare(flag, "more than", other, |first, second| first > second);
    }

    pub fn at_least(&mut self, flag: &str, other: &str) {
        self.compare(flag, "at least", other, |first, second| first >= second);
    }

    /// For a value that is wrong because of the flags in `causes`, or of its default.
    pub fn refuse_value(&mut self, flag: &str, causes: &[&str], help: impl Into<String>) {
        let flags = [&[flag], causes].concat();
        self.refuse(FLAG_VALUE, &flags, format!("`--{flag}` cannot have this value"), help);
    }
}
