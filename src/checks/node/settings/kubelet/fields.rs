//! The ranges and choices of the kubelet's fields, and the rules between them.

use std::ops::RangeInclusive;

use super::Kubelet;
use crate::checks::node::settings::field::{Field, UNLIMITED};
use crate::checks::node::settings::names;
use crate::go::{self, SECOND};

const ANY_COUNT: RangeInclusive<i64> = 0..=UNLIMITED;
const RANGES: &[(&str, RangeInclusive<i64>)] = &[
    ("containerLogMaxFiles", 2..=UNLIMITED),
    ("containerLogMaxWorkers", 1..=UNLIMITED),
    ("eventBurst", ANY_COUNT),
    ("eventRecordQPS", ANY_COUNT),
    ("healthzPort", 0..=65535),
    ("imageGCHighThresholdPercent", 0..=100),
    ("imageGCLowThresholdPercent", 0..=100),
    ("iptablesDropBit", 0..=31),
    ("iptablesMasqueradeBit", 0..=31),
    ("kubeAPIBurst", ANY_COUNT),
    ("kubeAPIQPS", ANY_COUNT),
    ("maxOpenFiles", ANY_COUNT),
    ("maxParallelImagePulls", 1..=UNLIMITED),
    ("maxPods", ANY_COUNT),
    ("nodeLeaseDurationSeconds", 1..=UNLIMITED),
    ("nodeStatusMaxImages", -1..=UNLIMITED),
    ("oomScoreAdj", -1000..=1000),
    ("podsPerCore", ANY_COUNT),
    ("port", 1..=65535),
    ("readOnlyPort", 0..=65535),
    ("registryBurst", ANY_COUNT),
    ("registryPullQPS", ANY_COUNT),
    ("tracing.samplingRatePerMillion", 0..=1_000_000),
];
/// In nanoseconds, and then in words.
const DURATIONS: &[(&str, RangeInclusive<i64>, &str)] = &[
    ("containerLogMonitorInterval", 3 * SECOND..=UNLIMITED, "use 3s or more"),
    ("cpuCFSQuotaPeriod", SECOND / 1000..=SECOND, "use 1ms to 1s"),
    ("crashLoopBackOff.maxContainerRestartPeriod", SECOND..=300 * SECOND, "use 1s to 5m"),
    ("fileCheckFrequency", 1..=UNLIMITED, "use more than 0s"),
    ("runtimeRequestTimeout", 1..=UNLIMITED, "use more than 0s"),
    ("imageMaximumGCAge", 0..=UNLIMITED, "use 0s or more"),
    ("syncFrequency", 1..=UNLIMITED, "use more than 0s"),
];
const CHOICES: &[(&str, &[&str])] = &[
    ("authorization.mode", &["Webhook", "AlwaysAllow"]),
    ("cgroupDriver", &["systemd", "cgroupfs"]),
    ("configMapAndSecretChangeDetectionStrategy", &["Watch", "Cache", "Get"]),
    ("hairpinMode", &["promiscuous-bridge", "hairpin-veth", "none"]),
    (
        "imagePullCredentialsVerificationPolicy",
        &["NeverVerify", "NeverVerifyPreloadedImages", "NeverVerifyAllowlistedImages", "AlwaysVerify"],
    ),
    ("logging.format", &["text", "json"]),
    ("topologyManagerPolicy", &["none", "best-effort", "restricted", "single-numa-node"]),
    ("topologyManagerScope", &["container", "pod"]),
];
/// Fields that may be set only with a feature gate on.
const GATED: &[(&str, &str)] = &[
    ("crashLoopBackOff.maxContainerRestartPeriod", "KubeletCrashLoopBackOffMax"),
    ("imageMaximumGCAge", "ImageMaximumGCAge"),
    ("imagePullCredentialsVerificationPolicy", "KubeletEnsureSecretPulledImages"),
    ("memorySwap.swapBehavior", "NodeSwap"),
    ("preloadedImagesVerificationAllowlist", "KubeletEnsureSecretPulledImages"),
    ("shutdownGracePeriod", "GracefulNodeShutdown"),
    ("shutdownGracePeriodByPodPriority", "GracefulNodeShutdownBasedOnPodPriority"),
    ("shutdownGracePeriodCriticalPods", "GracefulNodeShutdown"),
    ("tracing", "KubeletTracing"),
];
/// Switches that may be true only with a feature gate on.
const GATED_SWITCHES: &[(&str, &str)] =
    &[("enableSystemLogQuery", "NodeLogQuery"), ("serverTLSBootstrap", "RotateKubeletServerCertificate")];
/// The beginnings of the sysctls that each pod has its own copy of.
const NAMESPACED_SYSCTLS: [&str; 5] = ["net.", "kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."];

pub fn check(kubelet: &Kubelet) {
    let root = &kubelet.root;
    GATED.iter().for_each(|(path, gate)| kubelet.need_gate(&root.at(path), gate));
    for (path, gate) in GATED_SWITCHES.iter().filter(|(path, _)| root.at(path).switch() == Some(true)) {
        kubelet.need_gate(&root.at(path), gate);
    }
    if root.get("cpuCFSQuotaPeriod").duration().is_some_and(|period| period != SECOND / 10) {
        kubelet.need_gate(&root.get("cpuCFSQuotaPeriod"), "CustomCPUCFSQuotaPeriod");
    }
    RANGES.iter().for_each(|(path, range)| root.at(path).within(range.clone()));
    DURATIONS.iter().for_each(|(path, range, help)| root.at(path).lasts(range.clone(), help));
    CHOICES.iter().for_each(|(path, choices)| root.at(path).choose(choices));
    for check in [serving, images, shutdown, logs, pods, registration] {
        check(kubelet);
    }
}

fn serving(Kubelet { root, .. }: &Kubelet) {
    let is_serving = root.get("enableServer").switch() != Some(false);
    if is_serving {
        root.get("address").parse("an IP address", go::ip);
        let [port, read_only] = ["port", "readOnlyPort"].map(|key| root.get(key));
        if read_only.integer().is_some_and(|number| Some(number) == port.or(Field::integer, 10250)) {
            read_only.refuse_with(&[&port], "is the same as `port`", "give each a port of its own");
        }
        let health = root.get("healthzPort");
        if port.or(Field::integer, 10250).is_some_and(|number| Some(number) == health.or(Field::integer, 10248)) {
            port.refuse_with(&[&health], "is the same as `healthzPort`", "the defaults are 10250 and 10248");
        }
        let [certificate, key] = ["tlsCertFile", "tlsPrivateKeyFile"].map(|key| root.get(key));
        certificate.need(&key);
        key.need(&certificate);
    }
    root.get("tlsMinVersion").parse("a TLS version", go::tls_version);
    for cipher in root.get("tlsCipherSuites").items() {
        cipher.require().parse("a cipher suite", go::tls_cipher);
    }
    for key in ["containerRuntimeEndpoint", "imageServiceEndpoint"] {
        root.get(key).expect("a socket", "write it like `unix:///run/containerd/containerd.sock`", |text| {
            ["unix:", "/", "tcp://"].iter().any(|start| text.starts_with(start))
        });
    }
    root.at("tracing.endpoint").expect("a gRPC address", "write `HOST:PORT`, with no `http://`", |text| {
        text.split_once("://").is_none_or(|(scheme, _)| ["dns", "unix", "unix-abstract"].contains(&scheme))
    });
}

fn images(Kubelet { root, .. }: &Kubelet) {
    let [high, low] = ["imageGCHighThresholdPercent", "imageGCLowThresholdPercent"].map(|key| root.get(key));
    if high.or(Field::integer, 85).zip(low.or(Field::integer, 80)).is_some_and(|(high, low)| high <= low) {
        high.refuse_with(&[&low], "must be above `imageGCLowThresholdPercent`", "set both: the defaults are 85 and 80");
    }
    let [oldest, youngest] = ["imageMaximumGCAge", "imageMinimumGCAge"].map(|key| root.get(key));
    let ages = oldest.duration().zip(youngest.or(Field::duration, 120 * SECOND));
    if ages.is_some_and(|(oldest, youngest)| oldest <= youngest) {
        oldest.refuse_with(&[&youngest], "must be longer than `imageMinimumGCAge`", "the default of that is 2m");
    }
    let [pulls, serial] = ["maxParallelImagePulls", "serializeImagePulls"].map(|key| root.get(key));
    if pulls.integer() > Some(1) && serial.switch() == Some(true) {
        pulls.refuse_with(&[&serial], "is above 1, but pulls are serialised", "set `serializeImagePulls` to false");
    }
    let allowed = root.get("preloadedImagesVerificationAllowlist");
    let policy = root.get("imagePullCredentialsVerificationPolicy");
    if allowed.is_set() && policy.text() != Some("NeverVerifyAllowlistedImages") {
        let help = "set `imagePullCredentialsVerificationPolicy` to that";
        allowed.refuse_with(&[&policy], "is only for the policy NeverVerifyAllowlistedImages", help);
    }
}

fn shutdown(Kubelet { root, .. }: &Kubelet) {
    let [whole, critical] = ["shutdownGracePeriod", "shutdownGracePeriodCriticalPods"].map(|key| root.get(key));
    for period in [&whole, &critical] {
        period.lasts(SECOND..=UNLIMITED, "use 1s or more, or 0s for none");
        period.exclude(&root.get("shutdownGracePeriodByPodPriority"));
    }
    if critical.duration().zip(whole.or(Field::duration, 0)).is_some_and(|(critical, whole)| critical > whole) {
        let help = "it is a part of that time, so make that longer";
        critical.refuse_with(&[&whole], "is longer than `shutdownGracePeriod`", help);
    }
}

fn logs(kubelet: &Kubelet) {
    let root = &kubelet.root;
    root.get("containerLogMaxSize").parse("a quantity", go::quantity);
    // A relative path is joined to the file's folder, which tidies it.
    root.get("podLogsDir").expect("a plain path", "write it in ASCII, like `/var/log/pods`", |text| {
        let is_plain = |rest: &str| rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
        text.is_ascii() && (text == "/" || text.strip_prefix('/').is_none_or(is_plain))
    });
    let [query, handler] = ["enableSystemLogQuery", "enableSystemLogHandler"].map(|key| root.get(key));
    if query.switch() == Some(true) && handler.switch() == Some(false) {
        query.refuse_with(&[&handler], "needs `enableSystemLogHandler`", "set that to true");
    }
    let [modules, format] = ["logging.vmodule", "logging.format"].map(|path| root.at(path));
    if modules.is_set() && format.text() == Some("json") {
        modules.refuse_with(&[&format], "is only for the text format", "remove it");
    }
    for module in modules.items() {
        module
            .get("filePattern")
            .require()
            .expect("a pattern", "leave out `=` and `,`", |text| !text.contains(['=', ',']));
    }
    for size in ["json", "text"].map(|format| root.at("logging.options").get(format).get("infoBufferSize")) {
        if size.amount().is_some_and(|bytes| bytes != 0.0) {
            kubelet.need_gate(&size, "LoggingAlphaOptions");
        }
    }
    root.get("showHiddenMetricsForVersion").choose(&[&format!("1.{}", kubelet.minor() - 1)]);
}

fn pods(kubelet: &Kubelet) {
    let root = &kubelet.root;
    let help =
        "pods can set only net.*, kernel.shm*, kernel.msg*, kernel.sem and fs.mqueue.*; use `sysctls` for others";
    for sysctl in root.get("allowedUnsafeSysctls").items() {
        sysctl.require().expect("a sysctl that a pod can set", help, |text| {
            let name = text.replace('/', ".");
            let whole = name.strip_suffix('*').map_or(name.clone(), |start| format!("{start}x"));
            NAMESPACED_SYSCTLS.iter().any(|start| name.starts_with(start))
                && whole.split('.').all(|part| names::is_lower_case_word(part, "-_"))
        });
    }
    let unlimited_or_none = if kubelet.minor() < 30 { "UnlimitedSwap" } else { "NoSwap" };
    root.at("memorySwap.swapBehavior").choose(&[unlimited_or_none, "LimitedSwap"]);
    let factor = root.get("memoryThrottlingFactor");
    if factor.amount().is_some_and(|factor| factor <= 0.0 || factor > 1.0) {
        factor.refuse("is out of range", "use more than 0, and up to 1");
    }
    let ids = root.at("userNamespaces.idsPerPod");
    if ids.integer().is_some_and(|ids| ids <= 0 || ids % 65536 != 0 || ids > i64::from(u32::MAX)) {
        ids.refuse("is not a multiple of 65536", "use one below 2^32");
    }
    if root.get("runOnce").switch() == Some(true) {
        root.get("runOnce").refuse("makes the kubelet exit", "remove it");
    }
}

fn registration(Kubelet { root, .. }: &Kubelet) {
    for taint in root.get("registerWithTaints").items() {
        names::label_key(taint.get("key").require());
        names::label_value(&taint.get("value"));
        taint.get("effect").choose(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        if taint.get("timeAdded").is_given() {
            taint.get("timeAdded").refuse("is the API server's to set", "remove it");
        }
    }
    for server in root.get("clusterDNS").items() {
        if server.text().is_some_and(|text| go::ip(text).is_err()) {
            server.warn("is not an IP address, so pods do not get it", "give the DNS service's address");
        }
    }
}
