//! The config that each running node should have, and the plan that leads to it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::heat::Live;
use super::node::Node;
use super::registered::Registered;
use super::stack::{self, Stack};
use super::survey::{self, Survey};
use super::variant::{ByName, OfNode, Variant, Wanted};
use super::{Options, Purpose};
use crate::change::facts::{Facts, Knowledge};
use crate::change::impact::Impacts;
use crate::change::marks::NodeObject;
use crate::change::record::setting;
use crate::change::{self, Choices, Host, Plan, Refusal};
use crate::checks;
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::format::script::Probe;
use crate::layout::{PROVISIONED, REGISTRATION_ENV};
use crate::node::NodeConfig;
use crate::params::{FileCache, Layers, Machine, Params, Role, Secrets};
use crate::pipeline::Job;
use crate::resolve::pool_label;
use crate::secret_scan::PLACEHOLDER;
use crate::secrets::Bundle;
use crate::secrets::ticket::Owner;
use crate::text::{digest, joined};

/// The parameters that a node's record has under their own names, and that many of its other files follow.
const FIXED_AT_PROVISIONING: [&str; 7] = [
    "os",
    "certificates",
    "kube_certs_path",
    "service_cidr",
    "pod_cidr",
    "flannel_network_subnetlen",
    "network_driver",
];

pub struct Configs<'a> {
    job: Job<'a>,
    layers: &'a Layers,
    reader: &'a RefCell<FileCache>,
    plain: ByName,
    variants: HashMap<Variant, ByName>,
    impacts: Impacts,
    /// For the machines that the parameters do not name.
    shared_probe: Option<Arc<Probe>>,
    pub stack: Option<Stack<'a>>,
    pub defers_verifying: bool,
}

impl<'a> Configs<'a> {
    /// `layers` and `reader` are what the job's parameters were made from.
    pub fn new(
        job: Job<'a>,
        layers: &'a Layers,
        reader: &'a RefCell<FileCache>,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let is_stack = job.params.cluster.format.is_stack();
        let plain = if is_stack { stack::render_groups(job, diagnostics) } else { render(job, diagnostics) }?;
        let shared: Vec<&Wanted> = plain.values().filter(|wanted| is_stack || !wanted.machine.is_one()).collect();
        let shared_probe = (!shared.is_empty()).then(|| probe(&shared, job.params));
        let impacts = Impacts::default();
        Ok(Self {
            job,
            layers,
            reader,
            plain,
            variants: HashMap::new(),
            impacts,
            shared_probe,
            stack: None,
            defers_verifying: false,
        })
    }

    /// Under Heat, a master must be asked before any node has a config.
    pub fn find_stack(&mut self, live: Option<&Live>, options: &Options) -> Result<()> {
        if let Some(probe) = self.shared_probe.as_ref().filter(|_| self.job.params.cluster.format.is_stack()) {
            self.stack = Some(Stack::find(self.job.params, probe, live, options)?);
        }
        Ok(())
    }

    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.plain.values().map(|wanted| &wanted.machine)
    }

    pub fn machine(&self, name: &str) -> Option<&Machine> {
        self.plain.get(name).map(|wanted| &wanted.machine)
    }

    /// The name of the config for a machine that the parameters do not name, or else why there is none.
    ///
    /// What the masters have on record decides. Only where they have nothing is a node taken at its word.
    pub fn shared_by(&self, node: &Node, survey: &Survey) -> Result<String, String> {
        let pool = match (&node.record, self.stack.as_ref().and_then(|stack| stack.server(&node.name))) {
            (Some(record), _) if record.owner == Owner::Removed => return Err("it was removed".to_owned()),
            (_, Some(server)) => server.group.pool(),
            (Some(record), None) => record.pool.clone(),
            // The admission policy lets a node with no record give itself no pool.
            (None, None) if self.uses_tickets() => node.registered.as_ref().and_then(|it| it.pool.clone()),
            (None, None) => survey.pool().map(str::to_owned),
        };
        let pool = pool.as_deref();
        if let Some(stack) = &self.stack {
            return stack.config_of(survey, pool);
        }
        let owner = node.record.as_ref().map(|record| &record.owner);
        let of_record = if let Some(Owner::Node(name)) = owner { Some(name.as_str()) } else { None };
        if let Some(name) = of_record.or(survey.given_name()) {
            return Err(format!("it was installed as `{name}`, and the parameters have no such node"));
        }
        // Only a master gives itself this label. A classic minion could too, but it has every right anyway.
        let is_known_master =
            self.job.params.is_classic() || node.registered.as_ref().is_some_and(Registered::is_control_plane);
        let role = if survey.is_master() && is_known_master && owner.is_none() { Role::Master } else { Role::Minion };
        if survey.is_master() && role != Role::Master {
            return Err("it calls itself a master, and the cluster does not know it as one".to_owned());
        }
        let is_shared = |machine: &Machine| !machine.is_one() && machine.role == role;
        if let Some(Owner::Config(name)) = owner
            && self.machine(name).is_some_and(is_shared)
        {
            return Ok(name.clone());
        }
        let fits = |Wanted { machine, .. }: &&Wanted| is_shared(machine) && pool_label(machine) == pool;
        let mut candidates: Vec<&Wanted> = self.plain.values().filter(fits).collect();
        let names = joined(candidates.iter().map(|wanted| format!("`{}`", wanted.machine.name)), ", ");
        if candidates.len() > 1 {
            candidates.retain(|wanted| text_of(wanted, REGISTRATION_ENV) == survey.file(REGISTRATION_ENV));
        }
        match (&candidates[..], pool) {
            ([only], _) => Ok(only.machine.name.clone()),
            (_, Some(pool)) if names.is_empty() => {
                Err(format!("the parameters have no address-free config of its pool `{pool}`"))
            }
            (_, None) if names.is_empty() => {
                Err("the parameters have no address-free config outside the pools".to_owned())
            }
            _ => Err(format!(
                "its labels do not tell which of {names} it booted from; give each config its own label or pool, \
                 and run the right script on it once"
            )),
        }
    }

    pub fn variant(&self, name: &str, survey: &Survey, holds_back: bool) -> Variant {
        let wanted = self.plain.get(name).map_or("", |wanted| text_of(wanted, PROVISIONED));
        let held = |key: &str| {
            let had = setting(survey.file(PROVISIONED), key).filter(|had| setting(wanted, key) != Some(had))?;
            Some(match (key, had, setting(wanted, key)) {
                ("certificates", "none", _) => vec!["tls_disabled=true".to_owned()],
                ("certificates", _, Some("none")) => vec!["tls_disabled=false".to_owned(), format!("{key}={had}")],
                _ => vec![format!("{key}={had}")],
            })
        };
        let is_concealed = self.job.params.secrets == Secrets::Concealed;
        Variant {
            held: FIXED_AT_PROVISIONING.into_iter().filter(|_| holds_back).filter_map(held).flatten().collect(),
            other_cas: if is_concealed && survey.is_master() { survey.trusted_cas().saturating_sub(1) } else { 0 },
            defers_verifying: self.defers_verifying && survey.is_master() && !survey.verifies_kubelets(),
            stack: None,
        }
    }

    /// What to ask a node with this config, or with any shared one. `None` if no config could be for it.
    pub fn probe(&self, name: Option<&str>) -> Option<Arc<Probe>> {
        let own =
            name.and_then(|name| self.plain.get(name)).filter(|wanted| self.stack.is_none() && wanted.machine.is_one());
        own.map(|wanted| probe(&[wanted], self.job.params)).or_else(|| self.shared_probe.clone())
    }

    pub fn wanted(&mut self, node: &Node) -> Result<&Wanted> {
        if let Entry::Vacant(new) = self.variants.entry(node.variant.clone())
            && node.variant != Variant::default()
        {
            new.insert(render_variant(self.job, self.layers, self.reader, &node.variant)?);
        }
        self.rendered(node)
    }

    /// The node's config as it would be if `etcd_backup` were asked for.
    pub fn with_backups(&mut self, node: &Node) -> Result<NodeConfig> {
        let mut variant = node.variant.clone();
        variant.held.extend((!self.job.params.sets_snapshots()).then(|| "etcd_backup.enabled=true".to_owned()));
        Ok(self.wanted(&Node { config: node.config.clone(), variant, ..Node::new(&node.name, None) })?.config.clone())
    }

    pub fn cluster_name(&self) -> &str {
        &self.job.params.cluster.cluster_name
    }

    pub fn sets_snapshots(&self) -> bool {
        self.job.params.sets_snapshots()
    }

    pub fn kubeadm_masters(&self) -> impl Iterator<Item = &std::net::IpAddr> {
        self.job.params.cluster.kubeadm.iter().flat_map(|kubeadm| &kubeadm.masters)
    }

    pub fn uses_tickets(&self) -> bool {
        self.job.params.uses_tickets()
    }

    pub fn has_secrets(&self) -> bool {
        self.job.params.secrets == Secrets::Read
    }

    /// The classic stack's API would send a Secret's data along with its name.
    pub fn may_fetch(&self, kind: &str) -> bool {
        kind != "Secret" || self.has_secrets() || !self.job.params.is_classic()
    }

    fn rendered(&self, node: &Node) -> Result<&Wanted> {
        let name = node.config.as_deref().unwrap_or_default();
        self.variants
            .get(&node.variant)
            .unwrap_or(&self.plain)
            .get(name)
            .ok_or_else(|| anyhow!("there is no config `{name}`"))
    }

    pub fn plan(&mut self, node: &Node, facts: &Facts, options: &Options) -> Result<(Plan, Host), Vec<Refusal>> {
        let unfit = |error: anyhow::Error| vec![Refusal::reprovision(format!("{error:#}"))];
        self.wanted(node).map_err(unfit)?;
        let Wanted { machine, config } = self.rendered(node).map_err(unfit)?;
        let has_secrets = self.job.params.secrets == Secrets::Read;
        let is_known = has_secrets || machine.profile.first_boot_secret().is_none();
        let whole_digest = is_known.then(|| digest(machine.profile.first_boot_settings().as_bytes(), 16));
        let mut now = facts.observed(config, &Knowledge { has_secrets, whole_digest });
        now.host.node = node.registered.as_ref().map(|it| NodeObject::Seen(it.marks.clone())).unwrap_or_default();
        options.ssh.learn_secrets(|mask| {
            mask.learn(config);
            // The node's logs may quote what it has now, too.
            let replaced =
                config.files.iter().filter(|file| file.provenance.secret && now.config.file(&file.path) != Some(file));
            replaced.filter_map(|file| facts.texts.get(&file.path)).for_each(|text| mask.learn_text(text));
        });
        let planned = match options.purpose {
            Purpose::Reboot => change::reboot(&now, config),
            _ => change::plan(&now, config, Choices { holds_back: options.holds_back }, &self.impacts),
        };
        match planned {
            Ok(plan) => Ok((plan, Host { node: NodeObject::Unknown, ..now.host })),
            Err(refused) => Err(refused.reasons),
        }
    }
}

fn probe(configs: &[&Wanted], params: &Params) -> Arc<Probe> {
    let mut question = Survey::question();
    configs.iter().for_each(|wanted| question.add(&wanted.config, params.secrets == Secrets::Read));
    if params.cluster.format.is_stack() {
        question.texts.extend(super::stack_values::paths(params.secrets).map(str::to_owned));
    }
    Arc::new(Probe::new(&question))
}

fn text_of<'w>(wanted: &'w Wanted, path: &str) -> &'w str {
    wanted.config.file(path).and_then(|file| file.text()).unwrap_or_default()
}

fn render(job: Job, diagnostics: &mut Diagnostics) -> Result<ByName, Refused> {
    let nodes = job.render_machines(&job.params.machines, None, diagnostics, &|| {})?.nodes.into_iter();
    Ok(nodes
        .map(|node| (node.machine.name.clone(), Wanted { machine: node.machine.clone(), config: node.config }))
        .collect())
}

fn render_variant(job: Job, layers: &Layers, reader: &RefCell<FileCache>, variant: &Variant) -> Result<ByName> {
    let mut bundle: Bundle = job.bundle.clone();
    if variant.other_cas > 0 {
        bundle.ca.others = vec![PLACEHOLDER.to_owned(); variant.other_cas];
    }
    let diagnostics = &mut Diagnostics::default();
    let of_stack = variant.stack.iter().filter_map(OfNode::assignment);
    let unverifying = variant.defers_verifying.then(|| format!("extra_args.apiserver.{}=null", survey::VERIFYING_FLAG));
    let assignments: Vec<String> = variant.held.iter().cloned().chain(of_stack).chain(unverifying).collect();
    let rendered = layers.with_assignments(&assignments, diagnostics).and_then(|layers| {
        let params = checks::parameters::load(&layers, job.params.secrets, &mut reader.borrow_mut(), diagnostics)?;
        let own = Job { params: &params, bundle: &bundle, ..job };
        match &variant.stack {
            Some(node) => node.render(own, job.params, diagnostics),
            None => render(own, diagnostics),
        }
    });
    rendered.map_err(|Refused| {
        let errors = diagnostics.iter().filter(|found| found.severity == Severity::Error);
        let errors = joined(errors.map(|error| &error.message), "; ");
        if assignments.is_empty() {
            return anyhow!("{errors}");
        }
        anyhow!("the other parameters do not fit this node's {}: {errors}", assignments.join(" "))
    })
}
