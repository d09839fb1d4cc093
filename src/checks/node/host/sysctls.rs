//! Kernel parameters that the kernel refuses, or that work against Kubernetes. The boot only logs a refusal.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::Survey;
use crate::diagnostic::common_rules::SYSCTL;
use crate::diagnostic::{Diagnostic, closest};
use crate::layout::{KUBELET_CONFIG, KUBELET_SERVICE};
use crate::node::File;

const SECTIONS: [&str; 10] = ["abi", "crypto", "debug", "dev", "fs", "kernel", "net", "sunrpc", "user", "vm"];

/// The ones that people set. Each takes only numbers. A name is a fault only if it is a letter or two from one of them.
const COMMON: &str = "vm.max_map_count vm.swappiness vm.overcommit_memory vm.overcommit_ratio vm.panic_on_oom vm.nr_hugepages \
    vm.dirty_ratio vm.dirty_background_ratio vm.min_free_kbytes vm.vfs_cache_pressure fs.file-max fs.aio-max-nr \
    fs.inotify.max_user_watches fs.inotify.max_user_instances fs.inotify.max_queued_events kernel.panic kernel.panic_on_oops \
    kernel.pid_max kernel.threads-max kernel.dmesg_restrict kernel.kptr_restrict kernel.keys.root_maxkeys \
    kernel.keys.root_maxbytes net.core.somaxconn net.core.netdev_max_backlog net.core.rmem_max net.core.wmem_max \
    net.core.rmem_default net.core.wmem_default net.ipv4.ip_forward net.ipv4.ip_local_port_range net.ipv4.ip_nonlocal_bind \
    net.ipv4.tcp_max_syn_backlog net.ipv4.tcp_tw_reuse net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_rmem \
    net.ipv4.tcp_wmem net.ipv4.tcp_mem net.ipv4.udp_mem net.ipv4.tcp_syncookies net.ipv6.ip_nonlocal_bind \
    net.netfilter.nf_conntrack_max net.bridge.bridge-nf-call-iptables net.bridge.bridge-nf-call-ip6tables \
    net.bridge.bridge-nf-call-arptables user.max_user_namespaces";

const NEEDED_ON: [(&str, &str); 3] = [
    ("net.ipv4.ip_forward", "pods have no way out of the node"),
    ("net.ipv4.conf.all.forwarding", "pods have no way out of the node"),
    ("net.bridge.bridge-nf-call-iptables", "a pod cannot reach a Service whose pod is on the same node"),
];
const NEEDED_ON_FOR_IPV6: &str = "net.ipv6.conf.all.forwarding";

/// The kubelet sets these when it starts. With `protectKernelDefaults` it exits instead, if one has another value.
const SET_BY_KUBELET: [(&str, &str); 6] = [
    ("vm.overcommit_memory", "1"),
    ("kernel.panic", "10"),
    ("kernel.panic_on_oops", "1"),
    ("vm.panic_on_oom", "0"),
    ("kernel.keys.root_maxkeys", "1000000"),
    ("kernel.keys.root_maxbytes", "25000000"),
];
/// So many of those, from the start, differ from the kernel's own defaults.
const NOT_DEFAULT: usize = 3;

struct Sysctl<'a> {
    file: &'a File,
    line: usize,
    written: &'a str,
    /// With dots, however it was written.
    name: String,
    value: &'a str,
}

pub fn check(host: &Survey) {
    let files = host.config.files.iter().filter(|file| file.path.starts_with("/etc/sysctl.d/"));
    let all: Vec<Sysctl> = files.flat_map(|file| read(file)).collect();
    let is_node = host.parameters.is_some();
    for (index, sysctl) in all.iter().enumerate() {
        let was_on = || all[..index].iter().any(|earlier| earlier.name == sysctl.name && earlier.value != "0");
        let found = misspelt(sysctl)
            .or_else(|| unreadable(sysctl))
            .or_else(|| against_pods(sysctl, was_on).filter(|_| is_node));
        if let Some(warning) = found {
            host.report(SYSCTL, sysctl.file, Some(sysctl.line), warning.blame(&["sysctls", sysctl.written]));
        }
    }
    if is_node {
        protected_defaults(host, &all);
        limits(host, &all);
    }
}

fn read(file: &File) -> impl Iterator<Item = Sysctl<'_>> {
    let lines = file.text().unwrap_or_default().lines().enumerate();
    // A leading dash says that failure is expected.
    lines.filter(|(_, line)| !line.trim_start().starts_with(['#', ';', '-'])).filter_map(move |(index, line)| {
        let (written, value) = line.split_once('=')?;
        let written = written.trim_ascii();
        Some(Sysctl { file, line: index + 1, written, name: written.replace('/', "."), value: value.trim_ascii() })
    })
}

fn is_common(name: &str) -> bool {
    static NAMES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| COMMON.split_whitespace().collect());
    NAMES.contains(name)
}

fn misspelt(Sysctl { name, .. }: &Sysctl) -> Option<Diagnostic> {
    if is_common(name) {
        return None;
    }
    let is_slip = |meant: &&str| {
        // Many names differ from another in their family alone.
        let has_same_family = meant.contains("ipv6") == name.contains("ipv6");
        has_same_family && strsim::osa_distance(&meant.replace('-', "_"), &name.replace('-', "_")) <= 1
    };
    let section = name.split('.').next().unwrap_or_default();
    let help = match closest(name, COMMON.split_whitespace()).filter(is_slip) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if SECTIONS.contains(&section) => return None,
        None => format!("a name begins with one of {}", SECTIONS.join(", ")),
    };
    Some(Diagnostic::warning(format!("the kernel has no parameter `{name}`")).help(help))
}

fn unreadable(Sysctl { name, value, .. }: &Sysctl) -> Option<Diagnostic> {
    let is_number = |word: &str| {
        word.parse::<i128>().is_ok()
            || word.strip_prefix("0x").is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok())
    };
    let has_unit = value.starts_with(|first: char| first.is_ascii_digit())
        && is_number(value.trim_end_matches(['k', 'K', 'm', 'M', 'g', 'G', 'i', 'B', 's']));
    let is_switch = ["true", "false", "yes", "no"].contains(&value.to_lowercase().as_str());
    ((is_common(name) || has_unit || is_switch) && !value.split_ascii_whitespace().all(is_number)).then(|| {
        Diagnostic::warning(format!("the kernel refuses this value for `{name}`, and keeps its default"))
            .help("write whole numbers with no unit, with blanks between several, and 1 or 0 for a switch")
    })
}

fn against_pods(Sysctl { name, value, .. }: &Sysctl, was_on: impl Fn() -> bool) -> Option<Diagnostic> {
    let needed = NEEDED_ON.iter().find(|(needed, _)| needed == name).map(|(_, outcome)| *outcome);
    let needed =
        needed.or((name == NEEDED_ON_FOR_IPV6 && was_on()).then_some("pods have no way out of the node in IPv6"));
    if let Some(outcome) = needed.filter(|_| *value == "0") {
        return Some(Diagnostic::warning(format!("with `{name}` at 0, {outcome}")).help("remove this setting"));
    }
    let (_, wanted) = SET_BY_KUBELET.iter().find(|(set, wanted)| set == name && wanted != value)?;
    let warning = Diagnostic::warning(format!("the kubelet sets `{name}` to {wanted} when it starts"));
    Some(warning.help("remove this setting; with `protectKernelDefaults`, the kubelet would exit over it"))
}

/// Values that hold until the node is busy.
fn limits(host: &Survey, all: &[Sysctl]) {
    const NODE_PORTS: (u64, u64) = (30_000, 32_767);
    let last = |name: &str| all.iter().rfind(|sysctl| sysctl.name == name);
    let numbers =
        |sysctl: &Sysctl| Vec::from_iter(sysctl.value.split_whitespace().filter_map(|it| it.parse::<u64>().ok()));
    let warn = |sysctl: &Sysctl, message: &str, help: &str| {
        let warning = Diagnostic::warning(message).help(help).blame(&["sysctls", sysctl.written]);
        host.report(SYSCTL, sysctl.file, Some(sysctl.line), warning);
    };
    let has_node_ports =
        |it: &&Sysctl| matches!(numbers(it)[..], [low, high] if low <= NODE_PORTS.1 && high >= NODE_PORTS.0);
    if let (Some(range), None) =
        (last("net.ipv4.ip_local_port_range").filter(has_node_ports), last("net.ipv4.ip_local_reserved_ports"))
    {
        let help = "begin the range at 32768, or add `net.ipv4.ip_local_reserved_ports: 30000-32767`";
        warn(range, "outgoing connections may get a node port, and then fail at random", help);
    }
    if let Some(few) =
        last("fs.inotify.max_user_instances").filter(|it| matches!(numbers(it)[..], [count] if count < 128))
    {
        warn(few, "with so few watchers, pods and `kubectl logs -f` fail with \"too many open files\"", "use 8192");
    }
}

fn protected_defaults(host: &Survey, all: &[Sysctl]) {
    const SPELLINGS: [&str; 3] =
        ["protectKernelDefaults: true", "--protect-kernel-defaults=true", "--protect-kernel-defaults \\"];
    let files = [KUBELET_CONFIG, KUBELET_SERVICE].into_iter().filter_map(|path| host.config.file(path));
    for file in
        files.filter(|file| file.text().is_some_and(|text| SPELLINGS.iter().any(|spelling| text.contains(spelling))))
    {
        let unset =
            SET_BY_KUBELET[..NOT_DEFAULT].iter().filter(|(name, _)| all.iter().all(|sysctl| sysctl.name != *name));
        let unset: Vec<String> = unset.map(|(name, value)| format!("{name}: {value}")).collect();
        if !unset.is_empty() {
            let warning = Diagnostic::warning(
                "with `protectKernelDefaults`, the kubelet exits unless the kernel has the values that it wants",
            );
            let warning = warning.help(format!("add `sysctls: {{{}}}`", unset.join(", ")));
            let warning = warning.blame(&["kubelet_config", "protectKernelDefaults"]);
            host.report(SYSCTL, file, None, warning.blame(&["extra_args", "kubelet", "protect-kernel-defaults"]));
        }
    }
}
