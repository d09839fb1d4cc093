//! The flags on which kubekiln's masters and kubeadm's must agree.

use crate::components::Name;
use crate::components::model::{Facts, Setup};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::KUBEADM;
use crate::kubernetes::{Program, Release, flags};
use crate::params::{Kubeadm, SHARED_FLAGS};
use crate::text::joined;

const ENCRYPTION: &str = "encryption-provider-config";

const VERIFICATION: &str = "kubelet-certificate-authority";

const MASK: &str = "node-cidr-mask-size";

pub fn check(setup: &Setup, found: &mut Vec<Diagnostic>) {
    let facts = &setup.facts;
    let Some(kubeadm) = facts.given.kubeadm.as_ref().filter(|_| Facts::current_master(facts)) else { return };
    let disagreements = SHARED_FLAGS.into_iter().filter_map(|shared| disagreement(setup, kubeadm, shared));
    let rotation = facts.resolver.is_rotating_keys().then(|| {
        let error = Diagnostic::error("the bundle is in the middle of a rotation, and kubeadm's nodes get no new keys");
        error.at(facts.params.place("kubeadm")).help("call it off with `kubekiln secrets rotate --back`")
    });
    found.extend(disagreements.chain(other_etcd(facts, kubeadm)).chain(rotation).map(|error| error.rule(KUBEADM)));
}

fn disagreement(setup: &Setup, kubeadm: &Kubeadm, (program, flag, harm): (Program, &str, &str)) -> Option<Diagnostic> {
    let params = setup.facts.params;
    let name = if program == Program::ApiServer { Name::ApiServer } else { Name::ControllerManager };
    let line = setup.part(name).line.as_ref()?;
    let of_ours = |flag: &str| line.get(flag).map(|_| joined(line.items(flag), ","));
    let of_theirs = |flag: &str| kubeadm.flags.get(flag).cloned();
    let in_force = |given: &dyn Fn(&str) -> Option<String>| {
        let default = || Some(flags::fact(program, flag, kubeadm.version.minor)?.default?.to_owned());
        let allocates = given("allocate-node-cidrs").is_some_and(|value| crate::go::switch(&value) == Ok(true));
        match flag {
            "allocate-node-cidrs" => allocates.to_string(),
            _ if program == Program::ControllerManager && !allocates => String::new(),
            MASK => given(&format!("{MASK}-ipv4")).or_else(|| given(MASK)).unwrap_or("24".to_owned()),
            _ => given(flag).or_else(default).unwrap_or_default(),
        }
    };
    let (is_agreed, help) = match (flag, of_theirs(flag)) {
        // kubekiln's own file writes in the clear until `kubeadm` goes.
        (ENCRYPTION, None) => {
            (!line.is_users(flag) || line.get(flag).is_none(), "remove the flag until they have gone")
        }
        (ENCRYPTION, Some(_)) => (
            line.is_users(flag) && line.get(flag).is_some(),
            "put their file in `files`, and name it in `extra_args.apiserver`",
        ),
        (VERIFICATION, theirs) => (
            theirs.is_some() || line.get(flag).is_none(),
            "do without `kubelet_serving_certificates` and `hardening` until kubeadm's nodes have gone",
        ),
        _ => (in_force(&of_ours) == in_force(&of_theirs), "give the new masters the value that kubeadm's have"),
    };
    let parameter = match flag {
        "service-cluster-ip-range" => "service_cidr",
        "cluster-cidr" => "pod_cidr",
        "secure-port" => "kubernetes_port",
        "service-account-issuer" => "cluster_domain",
        MASK => "flannel_network_subnetlen",
        VERIFICATION => "kubelet_serving_certificates",
        _ => "",
    };
    let theirs = params.place_at(&["kubeadm", "flags", flag]).or(params.place("kubeadm"));
    let error = Diagnostic::error(format!("`--{flag}` of {program} differs from that of kubeadm's masters, so {harm}"));
    (!is_agreed).then(|| error.at(line.place(flag)).at(params.place(parameter)).also(theirs, "kubeadm's").help(help))
}

/// An older minor cannot join. A newer one would move the whole cluster to it, with none of an upgrade's checks.
fn other_etcd(facts: &Facts, kubeadm: &Kubeadm) -> Option<Diagnostic> {
    let ours = (Name::Etcd.component().images)(facts).pop()?.tag;
    let minor = |tag: &str| Release::parse(Program::Etcd, tag).map(|release| release.minor);
    let error = Diagnostic::error(format!("etcd {ours} would join members of {}", kubeadm.etcd_version));
    let error = error.at(facts.params.place_at(&["images", "etcd"]));
    let error = error.also(facts.params.place_at(&["kubeadm", "etcd_version"]), "kubeadm's");
    (minor(&ours)? != minor(&kubeadm.etcd_version)?)
        .then(|| error.help("name an image of the same minor in `images.etcd`"))
}
