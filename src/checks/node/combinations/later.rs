//! Flags with which a program starts, and the cluster suffers later.

use crate::checks::node::judge::Judge;
use crate::diagnostic::{Diagnostic, rules};
use crate::kubernetes::Program;
use crate::layout::KUBELET_DATA;

rules! {
    /// Audit logs or etcd revisions kept for ever, controllers turned off by accident, a short grace period for nodes,
    /// a front proxy that does not fit, etcd data that does not last, or another `root-dir`.
    RISKY_FLAG = ("risky-flag", LaterHarm, Warning);
}

const SECOND: f64 = 1e9;

pub fn check(judge: &mut Judge) {
    let found = match judge.program {
        Program::ApiServer => api_server(judge),
        Program::ControllerManager => controller_manager(judge),
        Program::Etcd => etcd(judge),
        Program::Kubelet => kubelet(judge),
        Program::Scheduler | Program::Proxy => Vec::new(),
    };
    for Risk { flag, harm, help, .. } in
        found.into_iter().filter(|risk| risk.holds && judge.invocation.has(risk.flag)).collect::<Vec<_>>()
    {
        let warning = Diagnostic::warning(format!("{}: with this `--{flag}`, {harm}", judge.program)).help(help);
        judge.findings.add_for_flags(RISKY_FLAG, judge.invocation, &[flag], warning);
    }
}

struct Risk {
    flag: &'static str,
    holds: bool,
    harm: &'static str,
    help: &'static str,
}

fn api_server(judge: &Judge) -> Vec<Risk> {
    let is_zero = |flag| judge.number(flag) == Some(0.0);
    let first_address = judge.items("kubelet-preferred-address-types").unwrap_or_default().into_iter().next();
    let names = judge.items("requestheader-allowed-names").unwrap_or_default();
    let has_own_client =
        judge.value("proxy-client-cert-file").is_some_and(|path| path.ends_with("/front-proxy-client.pem"));
    vec![
        Risk {
            flag: "audit-log-path",
            holds: judge
                .value("audit-log-path")
                .is_some_and(|path| path.starts_with('/') && !path.starts_with("/dev/"))
                && judge.is_set("audit-policy-file")
                && is_zero("audit-log-maxage")
                && is_zero("audit-log-maxbackup"),
            harm: "old audit logs are kept until the disk is full",
            help: "limit their number or their age",
        },
        Risk {
            flag: "etcd-compaction-interval",
            holds: is_zero("etcd-compaction-interval"),
            harm: "etcd keeps every old revision, and refuses writes at its quota unless it compacts by itself",
            help: "remove the flag",
        },
        Risk {
            flag: "kubelet-preferred-address-types",
            holds: first_address.as_deref() == Some("Hostname"),
            harm: "`kubectl logs` and `exec` fail unless the masters can resolve each node's name",
            help: "put `InternalIP` first",
        },
        Risk {
            flag: "requestheader-client-ca-file",
            holds: judge.is_set("client-ca-file")
                && judge.value("requestheader-client-ca-file") == judge.value("client-ca-file"),
            harm: "the front proxy has the clients' CA, so clients are refused or can pose as anyone",
            help: "give the front proxy a CA of its own",
        },
        Risk {
            flag: "requestheader-allowed-names",
            holds: has_own_client && !names.is_empty() && names.iter().all(|name| name != "front-proxy-client"),
            harm: "aggregated APIs such as metrics-server refuse the API server",
            help: "add `front-proxy-client`",
        },
    ]
}

fn controller_manager(judge: &Judge) -> Vec<Risk> {
    let controllers = judge.items("controllers").unwrap_or_default();
    let is_complete = |name: &String| name == "*" || name.starts_with("deployment");
    vec![
        Risk {
            flag: "controllers",
            holds: !controllers.is_empty() && !controllers.iter().any(is_complete),
            harm: "every controller that is not named is off",
            help: "begin the list with `*`",
        },
        Risk {
            flag: "node-monitor-grace-period",
            holds: judge.number("node-monitor-grace-period").is_some_and(|period| period < 20.0 * SECOND),
            harm: "one late heartbeat makes a node NotReady, since a kubelet renews its lease every 10 seconds",
            help: "allow 40s, or lower the kubelets' `nodeLeaseDurationSeconds`",
        },
        Risk {
            flag: "terminated-pod-gc-threshold",
            holds: judge.number("terminated-pod-gc-threshold").is_some_and(|count| count <= 0.0),
            harm: "finished pods are never deleted",
            help: "give the number to keep",
        },
    ]
}

fn etcd(judge: &Judge) -> Vec<Risk> {
    let is_in_memory =
        |path: &str| ["/tmp/", "/run/", "/var/run/", "/dev/shm/"].iter().any(|start| path.starts_with(start));
    vec![
        Risk {
            flag: "data-dir",
            holds: judge.value("data-dir").is_some_and(is_in_memory),
            harm: "the member's data is gone after a reboot",
            help: "use a folder on a disk",
        },
        Risk {
            flag: "unsafe-no-fsync",
            holds: judge.is_on("unsafe-no-fsync"),
            harm: "a power cut loses or damages the data",
            help: "remove the flag",
        },
        Risk {
            flag: "force-new-cluster",
            holds: judge.is_on("force-new-cluster"),
            harm: "each restart throws the other members out",
            help: "remove the flag; `kubekiln restore` recovers a cluster",
        },
    ]
}

fn kubelet(judge: &Judge) -> Vec<Risk> {
    vec![Risk {
        flag: "root-dir",
        holds: judge.value("root-dir").is_some_and(|path| path.trim_end_matches('/') != KUBELET_DATA),
        harm: "CSI drivers and device plugins with their usual paths do not find the kubelet",
        help: "mount the disk on /var/lib/kubelet with `mounts`",
    }]
}
