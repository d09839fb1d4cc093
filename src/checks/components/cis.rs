//! The user's settings that fail an automated check of the benchmark in spite of `hardening: cis`.

use crate::components::Name;
use crate::components::model::{CommandLine, Facts, Setup, settings_in};
use crate::diagnostic::{Diagnostic, rules};
use crate::resolve::as_text;
use crate::source::Span;

rules! {
    /// With `hardening: cis`, a setting fails one of the benchmark's checks.
    CIS = ("cis", Components, Warning);
}

/// What a check wants of a setting.
#[derive(Clone, Copy)]
enum Wants {
    Set,
    Unset,
    /// A switch that must be given, with this value.
    Switch(bool),
    /// A switch that may also be left out.
    NotSwitch(bool),
    AtLeast(u64),
    Item(&'static str),
    NoItem(&'static str),
    /// If it is given at all.
    Loopback,
}

use Wants::*;

#[rustfmt::skip]
const FLAGS: [(&str, Name, &str, Wants); 42] = [
    ("1.2.2", Name::ApiServer, "token-auth-file", Unset),
    ("1.2.4", Name::ApiServer, "kubelet-client-certificate", Set),
    ("1.2.4", Name::ApiServer, "kubelet-client-key", Set),
    ("1.2.5", Name::ApiServer, "kubelet-certificate-authority", Set),
    ("1.2.6", Name::ApiServer, "authorization-mode", NoItem("AlwaysAllow")),
    ("1.2.7", Name::ApiServer, "authorization-mode", Item("Node")),
    ("1.2.8", Name::ApiServer, "authorization-mode", Item("RBAC")),
    ("1.2.10", Name::ApiServer, "enable-admission-plugins", NoItem("AlwaysAdmit")),
    ("1.2.12", Name::ApiServer, "disable-admission-plugins", NoItem("ServiceAccount")),
    ("1.2.13", Name::ApiServer, "disable-admission-plugins", NoItem("NamespaceLifecycle")),
    ("1.2.14", Name::ApiServer, "enable-admission-plugins", Item("NodeRestriction")),
    ("1.2.15", Name::ApiServer, "profiling", Switch(false)),
    ("1.2.16", Name::ApiServer, "audit-log-path", Set),
    ("1.2.17", Name::ApiServer, "audit-log-maxage", AtLeast(30)),
    ("1.2.18", Name::ApiServer, "audit-log-maxbackup", AtLeast(10)),
    ("1.2.19", Name::ApiServer, "audit-log-maxsize", AtLeast(100)),
    ("1.2.21", Name::ApiServer, "service-account-lookup", NotSwitch(false)),
    ("1.2.22", Name::ApiServer, "service-account-key-file", Set),
    ("1.2.23", Name::ApiServer, "etcd-certfile", Set),
    ("1.2.23", Name::ApiServer, "etcd-keyfile", Set),
    ("1.2.24", Name::ApiServer, "tls-cert-file", Set),
    ("1.2.24", Name::ApiServer, "tls-private-key-file", Set),
    ("1.2.25", Name::ApiServer, "client-ca-file", Set),
    ("1.2.26", Name::ApiServer, "etcd-cafile", Set),
    ("1.2.30", Name::ApiServer, "service-account-extend-token-expiration", Switch(false)),
    ("1.3.2", Name::ControllerManager, "profiling", Switch(false)),
    ("1.3.3", Name::ControllerManager, "use-service-account-credentials", Switch(true)),
    ("1.3.4", Name::ControllerManager, "service-account-private-key-file", Set),
    ("1.3.5", Name::ControllerManager, "root-ca-file", Set),
    ("1.3.6", Name::ControllerManager, "feature-gates", NoItem("RotateKubeletServerCertificate=false")),
    ("1.3.7", Name::ControllerManager, "bind-address", Item("127.0.0.1")),
    ("1.4.1", Name::Scheduler, "profiling", Switch(false)),
    ("1.4.2", Name::Scheduler, "bind-address", Item("127.0.0.1")),
    ("2.1", Name::Etcd, "cert-file", Set),
    ("2.1", Name::Etcd, "key-file", Set),
    ("2.2", Name::Etcd, "client-cert-auth", Switch(true)),
    ("2.3", Name::Etcd, "auto-tls", NotSwitch(true)),
    ("2.4", Name::Etcd, "peer-cert-file", Set),
    ("2.4", Name::Etcd, "peer-key-file", Set),
    ("2.5", Name::Etcd, "peer-client-cert-auth", Switch(true)),
    ("2.6", Name::Etcd, "peer-auto-tls", NotSwitch(true)),
    ("4.3.1", Name::Proxy, "metrics-bind-address", Loopback),
];

/// Each with its flag, and the field of `kubelet_config` that the flag goes over.
#[rustfmt::skip]
const KUBELET: [(&str, &str, &[&str], Wants); 5] = [
    ("4.2.1", "anonymous-auth", &["authentication", "anonymous", "enabled"], NotSwitch(true)),
    ("4.2.2", "authorization-mode", &["authorization", "mode"], NoItem("AlwaysAllow")),
    ("4.2.3", "client-ca-file", &["authentication", "x509", "clientCAFile"], Set),
    ("4.2.6", "make-iptables-util-chains", &["makeIPTablesUtilChains"], NotSwitch(false)),
    ("4.2.10", "rotate-certificates", &["rotateCertificates"], NotSwitch(false)),
];

/// The parameters that decide a flag, where `extra_args` does not name it.
const DECIDED_BY: [(&str, &[&str]); 5] = [
    ("kubelet-certificate-authority", &["kubelet_serving_certificates"]),
    ("enable-admission-plugins", &["admission_control_list"]),
    ("audit-log-maxage", &["audit", "max_age"]),
    ("audit-log-maxbackup", &["audit", "max_backups"]),
    ("audit-log-maxsize", &["audit", "max_size"]),
];

/// The user's flags that make kubekiln drop one of its own.
const DROPPED_FOR: [(&str, &str); 4] = [
    ("authorization-mode", "authorization-config"),
    ("enable-admission-plugins", "disable-admission-plugins"),
    ("enable-admission-plugins", "admission-control"),
    ("service-account-key-file", "service-account-signing-endpoint"),
];

impl Wants {
    /// `value` is empty for a setting that is not there.
    fn is_met_by(self, value: &str) -> bool {
        let switch = crate::go::switch(value).ok().filter(|_| !value.is_empty());
        let has = |item| value.split(',').any(|other| other.trim() == item);
        match self {
            Set => !value.is_empty(),
            Unset => value.is_empty(),
            Switch(wanted) => switch == Some(wanted),
            NotSwitch(unwanted) => switch != Some(unwanted),
            AtLeast(least) => value.parse::<u64>().is_ok_and(|number| number >= least),
            Item(item) => has(item),
            NoItem(item) => !has(item),
            Loopback => value.is_empty() || value.split(':').next() == Some(crate::layout::LOOPBACK),
        }
    }

    fn described(self) -> String {
        match self {
            Set => "to be set".to_owned(),
            Unset => "to be left out".to_owned(),
            Switch(wanted) => format!("to be {wanted}"),
            NotSwitch(unwanted) => format!("to be {}", !unwanted),
            AtLeast(least) => format!("to be at least {least}"),
            Item(item) => format!("to have {item}"),
            NoItem(item) => format!("not to have {item}"),
            Loopback => "to be on 127.0.0.1".to_owned(),
        }
    }
}

fn finding(facts: &Facts, number: &str, setting: &str, wants: Wants, place: Option<&Span>) -> Diagnostic {
    let message = format!("this fails CIS check {number}, which needs {setting} {}", wants.described());
    let warning = Diagnostic::warning(message).rule(CIS).at(place);
    warning.also(facts.params.place("hardening"), "asked for here").help("remove it, or accept it with `allow: [cis]`")
}

fn value_of(line: &CommandLine, flag: &str) -> String {
    match line.get(flag) {
        Some(arg) if line.text(flag).is_none() => line.value(arg, None),
        _ => line.items(flag).join(","),
    }
}

pub fn check(setup: &Setup, found: &mut Vec<Diagnostic>) {
    let facts = &setup.facts;
    let line_of = |name| Some(setup.part(name)).filter(|part| part.runs).and_then(|part| part.line.as_ref());
    for (number, name, flag, wants) in FLAGS {
        let Some(line) = line_of(name).filter(|line| !wants.is_met_by(&value_of(line, flag))) else { continue };
        let mut others = DROPPED_FOR.iter().filter(|(ours, _)| *ours == flag);
        let parameter = DECIDED_BY.iter().find(|(decided, _)| *decided == flag);
        let place = line
            .place(flag)
            .or_else(|| others.find_map(|(_, other)| line.place(other)).filter(|_| !matches!(wants, NoItem(_))))
            .or_else(|| facts.params.place_at(parameter?.1))
            .or_else(|| facts.profile.place(&["feature_gates"]));
        found.push(finding(facts, number, &format!("`--{flag}`"), wants, place));
    }
    found.extend(line_of(Name::Scheduler).and_then(|line| scheduler_file(facts, line)));
    found.extend(line_of(Name::Kubelet).into_iter().flat_map(|line| kubelet(facts, line)));
}

/// With a file the scheduler ignores `--profiling`, and profiles unless the file says not to.
fn scheduler_file(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let file = facts.users_file(line.text("config")?).filter(|file| !file.is_declared_secret())?;
    let is_off = settings_in(file)?.text_of("enableProfiling") == Some("false");
    let warning = finding(facts, "1.4.1", "`enableProfiling` in this file", Switch(false), line.place("config"));
    (!is_off).then(|| warning.help("add `enableProfiling: false` to the file"))
}

fn kubelet(facts: &Facts, line: &CommandLine) -> Vec<Diagnostic> {
    let defeated = |(number, flag, field, wants): (&str, &str, &[&str], Wants)| {
        let (setting, value, place) = if line.is_users(flag) && line.get(flag).is_some() {
            (format!("`--{flag}`"), value_of(line, flag), line.place(flag))
        } else {
            let (value, depth) = given_field(&facts.profile.settings.kubelet_config, field)?;
            let keys = [&["kubelet_config"], field].concat();
            let place = (1..=depth + 1).rev().find_map(|length| facts.profile.place(&keys[..length]));
            (format!("`{}`", field.join(".")), value, place)
        };
        (!wants.is_met_by(&value)).then(|| finding(facts, number, &setting, wants, place))
    };
    KUBELET.into_iter().filter_map(defeated).collect()
}

/// What the user has put at `field`, and how many of its keys they wrote. A null on the way takes the field away.
fn given_field(settings: &serde_json::Value, field: &[&str]) -> Option<(String, usize)> {
    let mut value = settings;
    for (index, key) in field.iter().enumerate() {
        value = value.get(key)?;
        if value.is_null() {
            return Some((String::new(), index + 1));
        }
    }
    Some((as_text(value), field.len()))
}
