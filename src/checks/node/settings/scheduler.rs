//! The scheduler's `KubeSchedulerConfiguration`.

use super::field::{Cause, Field, UNLIMITED, refuse_repeats};
use super::names;
use super::reader::FieldReader;
use super::schema::Decoder;
use crate::diagnostic::{Severity, suggest};
use crate::go::SECOND;

const API_VERSION: &str = "kubescheduler.config.k8s.io/v1";
/// Those of any release from v1.29 to v1.34.
const PLUGINS: [&str; 23] = [
    "AzureDiskLimits",
    "CinderLimits",
    "DefaultBinder",
    "DefaultPreemption",
    "DynamicResources",
    "EBSLimits",
    "GCEPDLimits",
    "ImageLocality",
    "InterPodAffinity",
    "NodeAffinity",
    "NodeName",
    "NodePorts",
    "NodeResourcesBalancedAllocation",
    "NodeResourcesFit",
    "NodeUnschedulable",
    "NodeVolumeLimits",
    "PodTopologySpread",
    "PrioritySort",
    "SchedulingGates",
    "TaintToleration",
    "VolumeBinding",
    "VolumeRestrictions",
    "VolumeZone",
];

pub fn check(root: &Field, reader: &FieldReader) {
    if !reader.decode(root, "KubeSchedulerConfiguration", Decoder::Strict) {
        return;
    }
    root.get("parallelism").within(1..=UNLIMITED);
    root.get("percentageOfNodesToScore").within(0..=100);
    root.at("clientConnection.burst").within(0..=UNLIMITED);
    let [first, longest] = ["podInitialBackoffSeconds", "podMaxBackoffSeconds"].map(|key| root.get(key));
    first.within(1..=UNLIMITED);
    if first.or(Field::integer, 1).zip(longest.or(Field::integer, 10)).is_some_and(|(first, longest)| longest < first) {
        longest.refuse_with(&[&first], "is less than `podInitialBackoffSeconds`", "the defaults are 10 and 1");
    }
    // Flags for the election go over the file.
    if !reader
        .invocation
        .flags
        .iter()
        .any(|flag| flag.name.starts_with("leader-elect") && flag.value.as_deref() != Some("true"))
    {
        leader_election(&root.get("leaderElection"));
    }
    let profiles = root.get("profiles").items();
    for one in &profiles {
        if profiles.len() > 1 {
            one.get("schedulerName").require();
        }
        profile(one, reader);
    }
    refuse_repeats(profiles.iter().map(|profile| profile.get("schedulerName")));
    extenders(&root.get("extenders").items());
}

fn leader_election(election: &Field) {
    if election.get("leaderElect").switch() == Some(false) {
        return;
    }
    let [lease, renew, retry] = ["leaseDuration", "renewDeadline", "retryPeriod"].map(|key| election.get(key));
    [&lease, &renew, &retry].iter().for_each(|field| field.lasts(0..=UNLIMITED, "use more than 0s"));
    let or_default = |field: &Field, seconds| {
        field.or(Field::duration, 0).map(|given| if given == 0 { seconds * SECOND } else { given })
    };
    if or_default(&lease, 15).zip(or_default(&renew, 10)).is_some_and(|(lease, renew)| lease <= renew) {
        lease.refuse_with(&[&renew], "must be longer than `renewDeadline`", "the defaults are 15s and 10s");
    }
    election.get("resourceLock").choose(&["leases"]);
}

fn profile(profile: &Field, reader: &FieldReader) {
    let schema = reader.schema(Decoder::Strict);
    profile.get("percentageOfNodesToScore").within(0..=100);
    let points = profile.get("plugins").entries();
    for name in points.iter().flat_map(|(_, point)| point.get("enabled").items()).map(|plugin| plugin.get("name")) {
        if let Some(unknown) = name.text().filter(|text| !PLUGINS.contains(text)) {
            // Somebody else's manifest may run a scheduler that was built with more plugins.
            let is_sure = schema.structs.is_surveyed() && reader.invocation.file.provenance.template.is_some();
            let severity = if is_sure { Severity::Error } else { Severity::Warning };
            name.add(Cause::Value, severity, &[], "is not a plugin of kube-scheduler", suggest(unknown, PLUGINS));
        }
    }
    let configs = profile.get("pluginConfig").items();
    refuse_repeats(configs.iter().map(|config| config.get("name")));
    for config in &configs {
        let Some(plugin) = config.get("name").text() else { continue };
        if let Some(of_args) = schema.structs.type_of(&format!("{plugin}Args"), API_VERSION) {
            schema.check(&config.get("args"), of_args);
            arguments(plugin, &config.get("args"));
        }
    }
}

fn arguments(plugin: &str, args: &Field) {
    match plugin {
        "DefaultPreemption" => {
            args.get("minCandidateNodesPercentage").within(0..=100);
            args.get("minCandidateNodesAbsolute").within(0..=UNLIMITED);
        }
        "InterPodAffinity" => args.get("hardPodAffinityWeight").within(0..=100),
        "VolumeBinding" => args.get("bindTimeoutSeconds").within(0..=UNLIMITED),
        "NodeResourcesFit" if args.get("scoringStrategy").is_given() => {
            let strategy = args.get("scoringStrategy");
            strategy.get("type").require().choose(&["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]);
            strategy.get("resources").items().iter().for_each(|resource| resource.get("weight").within(0..=100));
            for point in strategy.at("requestedToCapacityRatio.shape").items() {
                point.get("utilization").within(0..=100);
                point.get("score").within(0..=10);
            }
        }
        "PodTopologySpread" => {
            let [kind, constraints] = ["defaultingType", "defaultConstraints"].map(|key| args.get(key));
            kind.choose(&["System", "List"]);
            if constraints.is_set() && kind.or(Field::text, "System") == Some("System") {
                constraints.refuse_with(&[&kind], "needs `defaultingType: List`", "set it");
            }
            for constraint in constraints.items() {
                constraint.get("maxSkew").require().within(1..=UNLIMITED);
                names::label_key(constraint.get("topologyKey").require());
                constraint.get("whenUnsatisfiable").require().choose(&["DoNotSchedule", "ScheduleAnyway"]);
                if constraint.get("labelSelector").is_given() {
                    constraint.get("labelSelector").refuse("is worked out for each pod", "remove it");
                }
            }
        }
        _ => {}
    }
}

fn extenders(extenders: &[Field]) {
    for extender in extenders.iter().filter(|extender| extender.get("prioritizeVerb").is_set()) {
        extender.get("weight").require().within(1..=UNLIMITED);
    }
    for verb in extenders.iter().map(|extender| extender.get("bindVerb")).filter(Field::is_set).skip(1) {
        verb.refuse("is set for a second extender", "only one may bind");
    }
    refuse_repeats(extenders.iter().flat_map(|one| one.get("managedResources").items()).map(|one| one.get("name")));
}
