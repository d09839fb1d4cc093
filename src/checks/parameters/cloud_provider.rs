//! Whether the cloud provider can work, and has its credential.

use super::shared_rules::NO_EFFECT;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::CLOUD_SETTING;
use crate::params::{CloudProvider, Params, Target};

const CREDENTIAL: [&str; 2] = ["application_credential_id", "application_credential_secret"];
const OTHER_SETTINGS: [&str; 4] = ["openstack_region", "floating_network_id", "cloud_config", "cinder_csi"];

/// The settings of cloud.conf by section, in any release that kubekiln names. Its readers pass over any other in silence.
const SECTIONS: [(&str, &str); 7] = [
    ("Global", "os-endpoint-type tls-insecure"),
    (
        "LoadBalancer",
        "enabled lb-version subnet-id member-subnet-id network-id floating-subnet-id floating-subnet floating-subnet-tags \
         lb-method lb-provider create-monitor monitor-delay monitor-timeout monitor-max-retries monitor-max-retries-down \
         manage-security-groups internal-lb node-selector cascade-delete flavor-id availability-zone \
         enable-ingress-hostname ingress-hostname-suffix max-shared-lb container-store provider-requires-serial-api-calls \
         default-tls-container-ref",
    ),
    (
        "LoadBalancerClass",
        "floating-network-id floating-subnet-id floating-subnet floating-subnet-tags network-id subnet-id member-subnet-id",
    ),
    ("Networking", "ipv6-support-disabled public-network-name internal-network-name address-sort-order"),
    ("Metadata", "search-order request-timeout"),
    ("Route", "router-id"),
    ("BlockStorage", "node-volume-attach-limit rescan-on-resize ignore-volume-az ignore-volume-microversion"),
];
const SWITCHES: &str = "enabled create-monitor manage-security-groups internal-lb cascade-delete enable-ingress-hostname \
    provider-requires-serial-api-calls ipv6-support-disabled rescan-on-resize ignore-volume-az ignore-volume-microversion";
const NUMBERS: &str = "monitor-max-retries monitor-max-retries-down max-shared-lb node-volume-attach-limit";
const DURATIONS: &str = "monitor-delay monitor-timeout request-timeout";

pub fn provider(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    let is_driver = cluster.format == Target::Magnum;
    if let Some(name) = CREDENTIAL.into_iter().find(|name| is_driver && params.place(name).is_some()) {
        let error = Diagnostic::error("every cluster of a Magnum driver would share this credential");
        found.push(error.at(params.tree.key_place(&[name])).help("remove it: the driver makes one for each cluster"));
    }
    if cluster.cloud_provider == CloudProvider::External && !params.is_classic() {
        found.extend(own_controller(params));
    }
    let is_openstack = cluster.cloud_provider == CloudProvider::Openstack;
    // A driver's clusters can turn the provider on with a label. The classic stack refuses it elsewhere.
    if params.is_classic() || (!is_openstack && !is_driver) {
        let unused = CREDENTIAL.iter().chain(&OTHER_SETTINGS).filter(|name| params.place(name).is_some());
        return found.extend(unused.filter(|_| !is_openstack).map(|name| {
            let warning = Diagnostic::warning(format!("`{name}` has no effect without OpenStack's cloud provider"));
            warning.rule(NO_EFFECT).at(params.tree.key_place(&[name])).help("set `cloud_provider: openstack`")
        }));
    }
    credential(params, found);
    settings(params, found);
    // Under Magnum, the cluster's ID marks them.
    if !is_driver && !params.uses_magnum() && params.place("cluster_name").is_none() {
        let error =
            Diagnostic::error("two clusters with the default name in a project would take each other's load balancers");
        let help = "give a new cluster a `cluster_name` of its own; \
                    a running cluster must keep its name, so there write `cluster_name: kubernetes`";
        found.push(error.rule(CLOUD_SETTING).at(params.place("cloud_provider")).help(help));
    }
    if is_openstack && cluster.cinder_csi && !cluster.kube_allow_priv {
        let error = Diagnostic::error("the Cinder driver is a privileged container, so it needs `kube_allow_priv`");
        found.push(error.at(params.place("kube_allow_priv")).help("leave it on, or set `cinder_csi: false`"));
    }
}

fn own_controller(params: &Params) -> Option<Diagnostic> {
    let finding = if params.is_driver() {
        Diagnostic::error("a driver's clusters have OpenStack's cloud controller, or none").help("write `openstack`")
    } else if params.manifests.is_empty() && params.cluster.kubeadm.is_none() {
        Diagnostic::warning(
            "no pod starts on a node until a cloud controller has completed it, and no add-on brings one",
        )
        .help("give your cloud's controller in `addons.manifests`, or apply it once the API is up")
    } else {
        return None;
    };
    Some(finding.at(params.place("cloud_provider")))
}

fn credential(params: &Params, found: &mut Vec<Diagnostic>) {
    let is_unset = |name: &&str| params.tree.get(name).is_none();
    // A stack can be given its credential when it is created.
    if params.cloud_provider_uses_trust() || params.cluster.format.is_stack() {
        return;
    }
    let missing: Vec<&str> = ["auth_url"].into_iter().chain(CREDENTIAL).filter(is_unset).collect();
    if !missing.is_empty() {
        let error = Diagnostic::error(format!("the cloud provider cannot log in without {}", missing.join(", ")));
        let help =
            "run `openstack application credential create`, and give its secret as `{env: NAME}` or `{file: PATH}`";
        found.push(error.at(params.place("cloud_provider")).help(help));
    }
}

fn settings(params: &Params, found: &mut Vec<Diagnostic>) {
    for (section, settings) in &params.cluster.cloud_config {
        let (kind, class) = section.split_once(' ').unwrap_or((section, ""));
        let known = SECTIONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(kind));
        let Some((kind, known)) = known.filter(|(name, _)| (*name == "LoadBalancerClass") != class.is_empty()) else {
            let error = Diagnostic::error(format!("cloud.conf has no section `{section}`"));
            let help =
                "use Global, LoadBalancer, LoadBalancerClass \"NAME\", Networking, Metadata, Route or BlockStorage";
            found.push(error.at(params.tree.key_place(&["cloud_config", section])).help(help));
            continue;
        };
        for (name, value) in settings {
            let is_in = |names: &str| names.split_whitespace().any(|known| known.eq_ignore_ascii_case(name));
            let finding = if *kind == "Global" && !is_in(known) {
                Diagnostic::error(format!("`cloud_config` cannot set `{name}` of the login"))
                    .help("use `auth_url`, the application credential, `openstack_region` and `openstack_ca`")
            } else if *kind == "LoadBalancer" && is_in("floating-network-id") {
                Diagnostic::error("this setting is a parameter").help("set `floating_network_id`")
            } else if !is_in(known) {
                Diagnostic::warning(format!("no release that kubekiln knows reads `{name}` in [{kind}]"))
                    .rule(CLOUD_SETTING)
                    .help(format!("the settings are: {}", crate::text::joined(known.split_whitespace(), ", ")))
            } else if let Some(form) = wanted_form(is_in, value) {
                Diagnostic::error(format!("`{name}` must be {form}, or the program that reads it exits"))
            } else {
                continue;
            };
            found.push(finding.at(params.tree.key_place(&["cloud_config", section, name])));
        }
    }
}

/// The form that a setting takes, if `value` does not have it.
fn wanted_form(is_in: impl Fn(&str) -> bool, value: &str) -> Option<&'static str> {
    let switches = ["true", "yes", "on", "1", "false", "no", "off", "0"];
    match () {
        () if is_in(SWITCHES) && !switches.contains(&value.to_lowercase().as_str()) => Some("`true` or `false`"),
        () if is_in(NUMBERS) && value.parse::<u32>().is_err() => Some("a whole number"),
        () if is_in(DURATIONS) && crate::go::duration(value).is_err() => Some("a duration, such as `5s`"),
        () => None,
    }
}
