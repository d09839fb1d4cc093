//! The kubelet's settings: its file, the drop-ins over that, and the flags over both.

mod fields;
mod flags;
mod host;
mod later;
mod managers;
mod resources;

use super::field::{Cause, Faults, Field};
use super::reader::FieldReader;
use super::report::is_built_in;
use super::schema::Decoder;
use crate::checks::node::commands::Invocation;
use crate::checks::node::findings::Findings;
use crate::checks::node::tracked::TrackedConfig;
use crate::diagnostic::Severity;
use crate::document::{Node, Origin};
use crate::go::Scalar;
use crate::kubernetes::settings::{FIRST_MINOR, KUBELET as STRUCT, Structs};
use crate::kubernetes::{Program, Release, gates};

const PARAMETER: &str = "kubelet_config";
const KIND: &str = "KubeletConfiguration";

/// The settings in force. A field is absent where the kubelet will use its default.
struct Kubelet<'a> {
    root: Field<'a>,
    release: Release,
    gates: Vec<(&'a str, bool)>,
}

pub fn check(invocation: &Invocation, config: &TrackedConfig, findings: &mut Findings) {
    let Some(path) = invocation.flag("config").and_then(|flag| flag.value.as_deref()) else { return };
    let Some(file) = config.file(path).filter(|_| invocation.release.minor >= FIRST_MINOR) else { return };
    let structs = Structs::of_kubernetes(invocation.release.minor);
    let host = host::Host::of(config);
    let overrides = flags::overrides(invocation, structs);
    let has_dropins = invocation.has("config-dir");
    if is_built_in(file, PARAMETER, findings) && overrides.is_empty() && !has_dropins && host.is_usual() {
        return;
    }

    let faults = Faults::default();
    let reader = FieldReader::new(invocation, config, &faults);
    if let Some(mut settings) = read_files(path, &reader, config, &faults) {
        drop_zeros(&mut settings, structs);
        flags::apply(overrides, &mut settings);
        let root = Field::root(&settings, &faults);
        let entries = root.get("featureGates").entries();
        let mut gates: Vec<_> = entries.iter().filter_map(|(name, gate)| Some((*name, gate.switch()?))).collect();
        gates.extend(invocation.gates().unwrap_or_default());
        let kubelet = Kubelet { root, release: invocation.release, gates };
        kubelet.check_gates();
        fields::check(&kubelet);
        resources::check(&kubelet);
        managers::check(&kubelet);
        host.check(&kubelet, config);
        later::check(&kubelet, invocation);
    }
    let mut faults = faults.take();
    // A flag that is not in sight may replace the value.
    for fault in faults.iter_mut().filter(|fault| invocation.is_partial && fault.cause == Cause::Value) {
        fault.severity = Severity::Warning;
    }
    reader.sources(Some(PARAMETER)).report(faults, findings);
}

/// The main file with the drop-ins laid over it. `None` if one of them cannot be understood.
fn read_files(path: &str, reader: &FieldReader, config: &TrackedConfig, faults: &Faults) -> Option<Node> {
    let read =
        |path: &str| reader.read(path).filter(|node| reader.decode(&Field::root(node, faults), KIND, Decoder::Lenient));
    let mut settings = read(path)?;
    if let Some(folder) = reader.invocation.flag("config-dir").filter(|flag| flag.value.as_deref() != Some("")) {
        let dropins = config.files_under(&format!("{}/", folder.value.as_deref()?.trim_end_matches('/')));
        for dropin in dropins.iter().filter(|file| file.path.ends_with(".conf")) {
            settings.overlay(&read(&dropin.path)?);
        }
    }
    Some(settings)
}

/// Go cannot tell a zero in the file from a field that is absent, unless the field is a pointer.
fn drop_zeros(settings: &mut Node, structs: Structs) {
    let unused = Faults::default();
    let root = Field::root(settings, &unused);
    let is_default = |key: &str| {
        let field = root.get(key);
        match structs.type_of(STRUCT, key) {
            Some("duration") => field.duration() == Some(0),
            Some("int32" | "int64") => field.scalar() == Some(Scalar::Integer(0)),
            Some(_) => false,
            None => true,
        }
    };
    *settings = settings.select(|key| !is_default(key));
}

impl Kubelet<'_> {
    fn minor(&self) -> u32 {
        self.release.minor
    }

    /// Beyond the last release that was asked, a gate that was off by default may be on.
    fn is_off(&self, gate: &str) -> bool {
        let is_certain = Program::Kubelet.is_surveyed(self.minor()) || self.gates.iter().any(|(name, _)| *name == gate);
        is_certain && gates::is_on(Program::Kubelet, self.minor(), gate, &self.gates) == Some(false)
    }

    fn need_gate(&self, field: &Field, gate: &str) {
        if field.is_set() && self.is_off(gate) {
            let setting = self.root.get("featureGates").get(gate);
            let help = format!("set `featureGates.{gate}` to true, or remove the field");
            field.refuse_with(&[&setting], &format!("needs the feature gate {gate}"), help);
        }
    }

    fn check_gates(&self) {
        for (name, gate) in self.root.get("featureGates").entries() {
            if let Some(finding) =
                gate.switch().and_then(|value| gates::check(Program::Kubelet, self.release, name, value))
            {
                let problem = format!("cannot be set: {}", finding.message);
                gate.add(Cause::Gate, finding.severity, &[], &problem, finding.help.unwrap_or_default());
            }
        }
    }
}

fn empty_map(origin: &Origin) -> Node {
    Node::map(Default::default(), origin.clone())
}
