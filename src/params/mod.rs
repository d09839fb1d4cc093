//! Parameters: their types, their layers, and their values.

mod declared;
mod kinds;
mod reading;
pub mod snapshots;
mod views;

use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::LazyLock;

use ipnet::IpNet;
use shape::{Field, Shape};

pub use declared::access::Hardening;
pub use declared::addons::Apply;
pub use declared::cluster::{Cloud, Cluster, MOST_MASTERS};
pub use declared::disks::Mount;
pub use declared::kubeadm::{Kubeadm, SHARED_FLAGS};
pub use declared::links::{Bond, ExtraNetwork, Route, USUAL_MTU};
pub use declared::machine::{Environment, Flags, Host, Network, Settings};
pub use declared::stack::PoolServers;
pub use declared::updates;
pub use declared::values::{
    CloudProvider, FlannelBackend, KubeProxy, NetworkDriver, Os, Payload, Role, Secret, Signer, Target,
};
pub use kinds::{rules, shape};
pub use reading::addons::{Form, Manifest, objects_of};
pub use reading::convert::{Disclosed, FileCache, Secrets, path_in};
pub use reading::foreign::Foreign;
pub use reading::inventory::Machine;
pub use reading::layers::{Layers, canonical_key, checked_alone};
pub use reading::minimum_version::release_numbers;
pub use reading::profile::Profile;
pub use views::explain::Setting;
pub use views::places::Places;
pub use views::schema;

use crate::diagnostic::{Diagnostics, Refused};
use crate::document::Node;
use crate::kubernetes::Generation;
use crate::source::Span;
use declared::machine::Identity;
use reading::convert::{self, Converter};
use reading::{derive, groups_prefix, guarded, inventory, validate};

/// The shape of a whole parameter file.
pub static ROOT: LazyLock<Shape> = LazyLock::new(|| {
    let scoped = [Settings::fields(), Host::fields()].concat();
    let role = |name, doc| Field { name, doc, shape: shape::record(scoped.clone()).optional() };
    let roles = shape::record(vec![role("master", "For every master."), role("minion", "For every minion.")]);
    let nodes = shape::map(&rules::HOST_NAME, shape::record([Identity::fields(), scoped.clone()].concat()));
    let pools = shape::map(&rules::NAME, shape::record([scoped.clone(), PoolServers::fields()].concat()));
    let inventory = vec![
        Field { name: "roles", doc: "Settings for the nodes of a role.", shape: roles },
        Field { name: "pools", doc: "Named groups of minions, each with settings of its own.", shape: pools },
        Field {
            name: "nodes",
            doc: "The machines, by name. Unset, they are `master`, at `api_address`, and `minion`.",
            shape: nodes,
        },
    ];
    shape::record([Cluster::fields(), scoped, inventory, Cloud::fields()].concat())
});

pub struct Params {
    pub cluster: Cluster,
    pub cloud: Cloud,
    /// For each role, a machine that has no settings of its own.
    pub role_models: [Machine; 2],
    /// For each pool, a machine that has no settings of its own.
    pub pool_models: Vec<Machine>,
    /// What a Heat stack makes of each pool, by its name.
    pub pool_servers: indexmap::IndexMap<String, PoolServers>,
    /// Empty for a Heat stack, which makes its own.
    pub machines: Vec<Machine>,
    pub manifests: Vec<Manifest>,
    /// The parameters of [`Cluster`] and [`Cloud`] as data. Those that are secrets by their type are concealed.
    pub public: serde_json::Map<String, serde_json::Value>,
    pub secrets: Secrets,
    /// The secrets that were read, but for those in files and add-ons.
    pub disclosed: BTreeSet<Disclosed>,
    /// The same parameters with a decoy for each secret in a guarded setting, if there is any such secret.
    pub decoy: Option<Box<Params>>,
    /// Whether a value that templates print as it is, such as a label or a URL, looks like a secret.
    pub has_suspect_text: bool,
    /// The cluster's parameters that are secrets by their type, read or concealed.
    private: std::collections::HashMap<&'static str, Secret>,
    /// The merged layers, with the place of each value.
    pub tree: Node,
    /// The parameters that were refused, and so have their defaults here.
    pub broken: HashSet<String>,
}

impl Params {
    /// The values are not yet compared with each other, as they are by `checks::parameters::load`.
    pub fn unchecked(
        layers: &Layers,
        secrets: Secrets,
        reader: &mut FileCache,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut converter =
            Converter { secrets, reader, diagnostics, broken: &layers.broken, disclosed: BTreeSet::new() };
        let (mut params, has_guarded_secret) = Self::convert(layers, &mut converter, false)?;
        if has_guarded_secret {
            // Whatever is wrong has just been reported.
            let mut converter = Converter { diagnostics: &mut Diagnostics::default(), ..converter };
            params.decoy = Self::convert(layers, &mut converter, true).ok().map(|(decoy, _)| Box::new(decoy));
        }
        for (machine, decoy) in params.all_machines().zip(params.decoy.iter().flat_map(|decoy| decoy.all_machines())) {
            machine.profile.decoy.get_or_init(|| Rc::clone(&decoy.profile));
        }

        let listed = params.machines.iter().filter(|machine| !machine.is_whole_pool());
        if !params.cluster.format.is_stack() && listed.count() < inventory::listed(&params.tree).count() {
            params.broken.insert("nodes".to_owned());
        }
        Ok(params)
    }

    /// Also says whether a guarded setting holds a secret.
    fn convert(layers: &Layers, converter: &mut Converter, use_decoy: bool) -> Result<(Self, bool), Refused> {
        let mut substitution = guarded::Substitution { converter, use_decoy, found: false };
        let mut tree = substitution.apply("", &layers.tree, &ROOT).unwrap_or_else(|| layers.tree.clone());
        let has_guarded_secret = substitution.found;
        derive::fill(&mut tree);
        groups_prefix::fill(&mut tree);

        let cluster_fields = Cluster::fields();
        let cloud_fields = Cloud::fields();
        let secrets = std::mem::replace(&mut converter.secrets, Secrets::Concealed);
        let mut public = converter.record(Some(&tree), &cluster_fields)?;
        public.extend(converter.record(Some(&tree), &cloud_fields)?);

        converter.secrets = secrets;
        let cluster: Cluster = converter.typed(&tree, &cluster_fields)?;
        let mut private = std::collections::HashMap::new();
        for field in cluster_fields.iter().filter(|field| matches!(field.shape.kind, shape::Kind::Secret(_))) {
            let mut values = converter.record(Some(&tree), std::slice::from_ref(field))?;
            private.extend(
                values
                    .remove(field.name)
                    .and_then(|value| serde_json::from_value(value).ok())
                    .map(|secret| (field.name, secret)),
            );
        }
        let cloud = converter.typed(&tree, &cloud_fields)?;
        let inventory::Machines { role_models, pool_models, machines } = inventory::read(&tree, &cluster, converter)?;
        let pool_servers = inventory::pool_servers(&tree, converter)?;
        let masters = machines.iter().chain(&role_models).filter(|machine| machine.role == Role::Master);
        let newest = masters.map(|master| master.profile.settings.kube_version.minor).max().unwrap_or_default();
        let etcd_flags = &role_models[Role::Master as usize].profile.settings.extra_args.etcd;
        let api =
            reading::addons::Api { minor: newest, has_own_size_limit: etcd_flags.contains_key("max-request-bytes") };
        let entries = tree.get("addons").map_or(&[][..], |addons| addons.items_of("manifests"));
        let mut manifests = converter.manifests(entries, &cluster, api);
        if layers.withholds_secrets {
            reading::addons::withhold_secrets(&mut manifests);
        }
        // Templates see each add-on as text.
        let sources = cluster.addons.manifests.iter().filter_map(|addon| addon.path.clone().or(addon.url.clone()));
        public["addons"]["manifests"] = sources.collect();

        let params = Self {
            cluster,
            cloud,
            role_models,
            pool_models,
            pool_servers,
            machines,
            manifests,
            public,
            secrets,
            disclosed: std::mem::take(&mut converter.disclosed),
            decoy: None,
            has_suspect_text: layers.has_suspect_text,
            private,
            tree,
            broken: layers.broken.clone(),
        };
        Ok((params, has_guarded_secret))
    }

    fn all_machines(&self) -> impl Iterator<Item = &Machine> {
        self.groups().chain(&self.machines)
    }

    /// The models of the roles, and then of the pools.
    pub fn groups(&self) -> impl Iterator<Item = &Machine> {
        self.role_models.iter().chain(&self.pool_models)
    }

    pub fn generation(&self) -> Generation {
        self.cluster.os.generation()
    }

    pub fn is_classic(&self) -> bool {
        self.generation() == Generation::Classic
    }

    pub fn role_model(&self, role: Role) -> &Machine {
        &self.role_models[role as usize]
    }

    pub fn masters(&self) -> impl Iterator<Item = &Machine> {
        self.machines.iter().filter(|machine| machine.role == Role::Master)
    }

    /// The machines that are rendered. In a Heat stack those are the models, which stand for its servers.
    pub fn rendered(&self) -> Vec<&Machine> {
        if self.machines.is_empty() { self.groups().collect() } else { self.machines.iter().collect() }
    }

    /// Each profile that a rendered machine has, once.
    pub fn profiles(&self) -> Vec<&Rc<Profile>> {
        let mut seen = std::collections::HashSet::new();
        let profiles = self.rendered().into_iter().map(|machine| &machine.profile);
        profiles.filter(|profile| seen.insert(Rc::as_ptr(profile))).collect()
    }

    pub fn needs_bundle(&self) -> bool {
        self.cluster.certificates == Signer::Local && !self.cluster.tls_disabled
    }

    pub fn is_driver(&self) -> bool {
        self.cluster.format == Target::Magnum
    }

    /// Whether the masters have the CAs' keys: from a bundle, or from Magnum's store through a driver.
    pub fn masters_sign(&self) -> bool {
        !self.cluster.tls_disabled && !self.uses_magnum()
    }

    /// Whether minions join with a ticket, and the masters keep a record of each.
    pub fn uses_tickets(&self) -> bool {
        self.masters_sign() && !self.is_classic()
    }

    /// The path that the parameter `secrets` gives. Templates and reviews see it only as it was written.
    pub fn named_bundle(&self) -> Option<std::path::PathBuf> {
        self.cluster.secrets.as_ref().and(self.tree.get("secrets")).map(convert::path_in)
    }

    /// The folder that the parameter `templates` gives.
    pub fn named_templates(&self) -> Option<std::path::PathBuf> {
        self.tree.get("templates").map(convert::path_in)
    }

    /// The range of the network that a Heat stack makes.
    pub fn stack_network(&self) -> IpNet {
        self.cluster.fixed_network_cidr.unwrap_or(IpNet::new_assert(IpAddr::from([10, 0, 0, 0]), 24))
    }

    /// Whether Magnum signs the nodes' certificates.
    pub fn uses_magnum(&self) -> bool {
        self.cluster.certificates == Signer::Magnum && !self.cluster.tls_disabled && !self.is_driver()
    }

    pub fn has_cloud_provider(&self) -> bool {
        self.cluster.cloud_provider == CloudProvider::Openstack && !self.is_classic()
    }

    /// Whether a cloud controller completes the Nodes, be it OpenStack's or the user's own.
    pub fn has_cloud_controller(&self) -> bool {
        self.cluster.cloud_provider != CloudProvider::None && !self.is_classic()
    }

    /// Whether the cloud provider logs in with Magnum's trust, for want of an application credential.
    pub fn cloud_provider_uses_trust(&self) -> bool {
        let cluster = &self.cluster;
        self.uses_magnum()
            && cluster.application_credential_id.is_none()
            && cluster.application_credential_secret.is_none()
    }

    pub fn secret(&self, name: &str) -> Option<&Secret> {
        self.private.get(name)
    }

    /// Where a parameter was set, unless it has its default.
    pub fn place(&self, key: &str) -> Option<&Span> {
        self.tree.place(&[key])
    }

    /// The same for a field inside one.
    pub fn place_at(&self, keys: &[&str]) -> Option<&Span> {
        self.tree.place(keys)
    }
}

/// The address `offset` places into `range`, if it has that many.
pub fn nth_address(range: IpNet, offset: u8) -> Option<IpAddr> {
    let address = match range.network() {
        IpAddr::V4(first) => IpAddr::V4(first.to_bits().checked_add(offset.into())?.into()),
        IpAddr::V6(first) => IpAddr::V6(first.to_bits().checked_add(offset.into())?.into()),
    };
    range.contains(&address).then_some(address)
}

/// Whether `name` is a top-level parameter, in any of its spellings.
pub fn is_parameter(name: &str) -> bool {
    validate::field_named(&ROOT, name).is_some()
}
