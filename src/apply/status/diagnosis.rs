//! What is wrong with a node, and why. It goes down the steps of docs/operate/troubleshooting.md, and leaves out what only follows.

use crate::apply::fleet::Fleet;
use crate::apply::health::{DAY, Health, now};
use crate::apply::members::has_majority;
use crate::apply::node::{Finding, Node};
use crate::apply::problem::Problem;
use crate::change::liveness::Liveness;

/// Kubernetes evicts pods at a tenth.
const LEAST_FREE_PERCENT: u64 = 3;
/// Certificates are valid from five minutes before they are issued.
const MOST_CLOCK_OFFSET: i64 = 300;
const KUBELET: &str = "kubelet.service";
/// What the kubelet cannot start without, and what to look at when each fails.
const BEFORE_KUBELET: [(&str, &str); 5] = [
    ("kubekiln-identify.service", "give the node a route to `api_address`, or an `ip`"),
    ("kubekiln-download.service", "check DNS, the proxy, `download_mirror` and `checksums`, then run `kubekiln apply`"),
    ("kubekiln-certificates.service", "with Magnum, check the trust and `openstack_ca`; then run `kubekiln apply`"),
    ("containerd.service", "run `kubekiln apply`; if it fails again, fix `containerd_config`"),
    ("docker.service", "run `kubekiln apply`; Docker needs flannel, and flannel needs etcd"),
];
/// What a node's request to the API, or its kubelet's log, says. The first row that fits counts.
const REACHING: [(&[&str], &str, &str); 6] = [
    (
        &["has expired", "not yet valid"],
        "a certificate has ended, or a clock is wrong",
        "check the time, then see docs/secure/rotation.md",
    ),
    (
        &["unknown authority", "unable to get local issuer", "self-signed", "signature failure"],
        "it does not trust the API's CA",
        "render it with this cluster's bundle, or see \"A node that missed a step\" in docs/secure/rotation.md",
    ),
    (
        &["certificate is valid for", "no alternative certificate subject"],
        "the API's certificate lacks the address",
        "add it to `api_extra_names`, and apply that to the masters",
    ),
    (
        &["Unauthorized", "error: 401"],
        "the API does not accept its token or certificate",
        "run `kubekiln apply`, which brings both sides to the bundle",
    ),
    (&["resolve host", "no such host"], "it cannot resolve the API's name", "check its name servers"),
    (
        &["curl: (7)", "curl: (28)", "connection refused", "i/o timeout", "no route to host"],
        "it cannot reach the API",
        "check the firewall and the load balancer between it and `api_address`",
    ),
];

struct Patient<'a> {
    node: &'a Node,
    fleet: &'a Fleet<'a>,
    /// Without it, only what a plain probe shows is found.
    health: Option<&'a Health>,
}

pub fn problems(node: &Node, fleet: &Fleet) -> Vec<Problem> {
    let patient = Patient { node, fleet, health: node.condition.health.as_deref() };
    match &node.finding {
        Finding::NotAsked => Vec::new(),
        Finding::Unreachable(reason) => {
            let fix = "check the machine and its network; if it is gone for good, run `kubekiln remove`";
            vec![Problem::new(format!("it cannot be reached: {reason}"), fix)]
        }
        Finding::Foreign(_) => patient.readiness().into_iter().collect(),
        _ if !node.condition.is_provisioned => {
            vec![Problem::new(
                "it has no kubekiln config",
                "install it from its config, or take it out of the parameters",
            )]
        }
        Finding::Refused(_) | Finding::Planned(_) => patient.all(),
    }
}

impl Patient<'_> {
    fn log(&self, subject: &str) -> Vec<String> {
        self.health.map(|health| health.log(subject)).unwrap_or_default()
    }

    fn all(&self) -> Vec<Problem> {
        let troubles = &self.node.condition.troubles;
        let is_early = |name: &str| BEFORE_KUBELET.iter().any(|(unit, _)| *unit == name);
        // systemd keeps trying a kubelet that waits for one of these.
        let waits = self.node.condition.is_joining || troubles.iter().any(|(name, _)| is_early(name));
        let follows = |name: &str, liveness| {
            waits && liveness == Liveness::Crashing && [KUBELET, "etcd-member.service"].contains(&name)
        };
        let units = troubles.iter().filter(|(name, liveness)| !follows(name, *liveness));
        let mut found: Vec<Problem> = units.map(|(name, liveness)| self.of_unit(name, *liveness)).collect();
        let is_down = troubles.iter().any(|(name, it)| !follows(name, *it) && (is_early(name) || name == KUBELET));
        let first =
            if is_down { None } else { self.starting().or_else(|| self.control_plane()).or_else(|| self.joining()) };
        let is_explained = is_down || first.is_some() || self.fleet.unlisted.is_some();
        found.extend(first);
        found.iter_mut().for_each(|problem| problem.is_drift = true);
        if let Some(health) = self.health {
            found.extend(self.readiness().filter(|_| !is_explained));
            found.extend(self.of_host(health));
        }
        found
    }

    fn of_unit(&self, name: &str, liveness: Liveness) -> Problem {
        let script = name.trim_start_matches("kubekiln-").trim_end_matches(".service");
        let reason = self.health.and_then(|health| health.steps.get(script)).map(|reason| format!(": {reason}"));
        let early = BEFORE_KUBELET.iter().find(|(unit, _)| *unit == name).map(|(_, fix)| (*fix).to_owned());
        let fix = match (name, liveness) {
            _ if name.ends_with(".mount") || name.starts_with(crate::layout::DISK_UNIT_START) => {
                "check the disk, then run `kubekiln reboot` for this node".to_owned()
            }
            (_, Liveness::Stopped) => "`kubekiln apply` starts it".to_owned(),
            (KUBELET, _) => "fix the setting that its log names, in `extra_args.kubelet` or `kubelet_config`, and run `kubekiln apply`".to_owned(),
            ("kubekiln-addons.service", _) => "fix the add-on that it names, and run `kubekiln apply`".to_owned(),
            _ => early.unwrap_or_else(|| format!("see `journalctl -u {name}` on the node")),
        };
        Problem::new(format!("{name} {liveness}{}", reason.unwrap_or_default()), fix).with_log(self.log(name))
    }

    fn starting(&self) -> Option<Problem> {
        let condition = &self.node.condition;
        // While no master has come up, that a node has not either is no news to `apply`.
        if !condition.runs_pods || (self.fleet.unlisted.is_some() && self.health.is_none()) {
            return None;
        }
        let step = |name: &str| self.health.and_then(|health| health.steps.get(name));
        if !condition.is_live && step("etcd").is_none() {
            let fix = "wait for its boot; `systemctl list-jobs` there shows what it waits for. A netbooted master needs `kubekiln apply`";
            return Some(Problem::new("its kubelet has not started", fix));
        }
        condition.is_joining.then(|| {
            let reason = step("etcd").map(|reason| format!(": {reason}")).unwrap_or_default();
            let fix = "wait for it; if that does not help, see docs/operate/nodes.md";
            Problem::new(format!("it has not joined etcd{reason}"), fix).with_log(self.log("etcd"))
        })
    }

    fn control_plane(&self) -> Option<Problem> {
        let node =
            Some(self.node).filter(|node| node.is_master && node.condition.is_live && node.condition.runs_pods)?;
        let pod = |name: &str| {
            let log = self.log(name);
            let says = |words: &[&str]| log.iter().any(|line| words.iter().any(|word| line.contains(word)));
            let fix = if says(&["cluster ID mismatch", "permanently removed", "already been bootstrapped", "tocommit"])
            {
                "its data is not that of a member: install the master again with a blank disk, and it joins by itself"
            } else if says(&["ErrImagePull", "ImagePullBackOff"]) {
                "its image cannot be pulled: see docs/deploy/bare-metal.md"
            } else {
                "fix what its log names; `kubekiln apply --dry-run` shows whether its files were changed"
            };
            (fix, log)
        };
        let broken = |cause: &str, name: &str| {
            let (fix, log) = pod(name);
            Some(Problem::new(cause, fix).with_log(log))
        };
        let is_down = |name: &str| self.health.is_some_and(|health| health.down.iter().any(|it| it == name));
        if is_down("etcd") {
            return broken("the static pod etcd does not run", "etcd");
        }
        let members = self.fleet.members.as_deref().unwrap_or_default();
        let has_alarm = self.health.is_some_and(|health| !health.alarms.is_empty());
        // That is the cluster's problem, and is told once.
        if self.health.is_some() && !members.is_empty() && (has_alarm || !has_majority(members)) {
            return None;
        }
        match members.iter().find(|member| member.is_on(node)) {
            None if !members.is_empty() => return broken("it is no member of etcd", "etcd"),
            Some(member) if !member.is_healthy => return broken("its member of etcd is not healthy", "etcd"),
            _ => {}
        }
        let serves_api = match self.health {
            Some(health) => health.serves_api,
            None => self.fleet.unlisted.is_none() && members.iter().all(|it| !it.is_on(node) || it.serves_api),
        };
        if is_down("kube-apiserver") {
            return broken("the static pod kube-apiserver does not run", "kube-apiserver");
        } else if !serves_api && self.health.is_some_and(|health| health.etcd.is_none()) {
            return broken("its etcd does not answer; it may be waiting for the other masters on port 2380", "etcd");
        } else if !serves_api {
            return broken("its API server is not ready", "kube-apiserver");
        }
        let name = self.health?.down.first()?;
        broken(&format!("the static pod {name} does not run"), name)
    }

    fn joining(&self) -> Option<Problem> {
        if self.fleet.unlisted.is_some() || !self.node.condition.runs_pods {
            return None;
        }
        let of_join = self.health.and_then(|health| health.steps.get("node-join"));
        if let Some(reason) = of_join.and_then(|said| said.strip_prefix("the masters refuse it: ")) {
            return Some(Problem::new(
                format!("it may not join: {reason}"),
                super::refusals::fix(&self.node.name, reason),
            ));
        }
        let has_node = self.node.registered.is_some();
        let said = self
            .health
            .and_then(|health| health.reach.as_ref())
            .filter(|said| !has_node || !said.contains("error: 404"));
        if has_node && said.is_none() {
            return None;
        }
        let lead = if has_node { "its kubelet is cut off" } else { "it has no Node" };
        let log: Vec<String> = self.log("reach").into_iter().chain(of_join.or(said).cloned()).collect();
        let fits = |signs: &[&str]| log.iter().any(|line| signs.iter().any(|sign| line.contains(sign)));
        let problem = match REACHING.iter().find(|(signs, ..)| fits(signs)) {
            _ if said.is_some_and(|said| said.contains("error: 404")) => {
                Problem::new(lead, "if its Node was deleted, `systemctl restart kubelet` there registers it again")
            }
            Some((_, cause, fix)) => Problem::new(format!("{lead}: {cause}"), *fix),
            None => Problem::new(lead, "see `journalctl -u kubelet` on the node"),
        };
        Some(problem.with_log(log))
    }

    fn readiness(&self) -> Option<Problem> {
        let reason = self.node.registered.as_ref()?.unready.as_ref()?;
        let fix = if reason.contains("cni plugin not initialized") || reason.contains("cni config uninitialized") {
            "read the log of its flannel pod; with `network_driver: none`, install a network plugin"
        } else {
            "see `kubectl describe node`, and `journalctl -u kubelet` on the node"
        };
        Some(Problem::new(format!("it is not Ready: {reason}"), fix))
    }

    fn of_host(&self, health: &Health) -> Vec<Problem> {
        let is_named = |unit: &&String| self.node.condition.troubles.iter().any(|(name, _)| name == *unit);
        let failed = health.failed_units.iter().filter(|unit| !is_named(unit));
        let mut found: Vec<Problem> = failed.map(|unit| self.of_unit(unit, Liveness::Failed)).collect();
        if let Some((folder, free)) = health.fullest.as_ref().filter(|(_, free)| *free < LEAST_FREE_PERCENT) {
            found.push(Problem::new(format!("the disk of {folder} is {}% full", 100 - free), "free some room there"));
        }
        if health.clock_offset.abs() > MOST_CLOCK_OFFSET {
            let minutes = health.clock_offset.abs() / 60;
            found.push(Problem::new(
                format!("its clock is {minutes} minutes off this machine's"),
                "check `ntp_servers`",
            ));
        }
        // Each is renewed long before this.
        if let Some(it) =
            health.certificate.as_ref().filter(|it| it.ends - now() < (14 * DAY).min((it.ends - it.begins) / 20))
        {
            let when = if it.ends < now() {
                "has ended".to_owned()
            } else {
                format!("ends in {}", super::span(it.ends - now()))
            };
            let fix = "on a master, run `systemctl start kubekiln-renew`; for the bundle's certificates, see `kubekiln secrets status`";
            found.push(Problem::new(format!("{} {when}", it.path), fix));
        }
        if let Some(registered) = &self.node.registered {
            let fix = "see `kubectl describe node`";
            found.extend(
                registered
                    .pressures
                    .iter()
                    .map(|pressure| Problem::new(format!("its kubelet reports {pressure}"), fix)),
            );
            if registered.awaits_uncordon() && !health.is_updating {
                found.push(Problem::new("a run of kubekiln has left it cordoned", "`kubekiln apply` uncordons it"));
            }
        }
        found
    }
}
