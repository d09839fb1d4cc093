//! What a changed file takes on a running node. The planner builds on this.
//!
//! A file takes what its component declares or what the system does with its folder. It also takes what each file that
//! reads it takes. Components declare what their files read. Text is searched for what the user has put there.

mod dependent;
mod keys;
mod mentions;
mod pattern;
mod readers;
mod removals;
mod system;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

pub use crate::components::model::Effect;
pub use pattern::Pattern;
pub use removals::Removal;
pub use system::effect_of as system_effect;

use crate::components::derived::catalogue;
use crate::layout::{
    CLOUD_UNIT, DISK_UNIT_START, ONCE_ADDON_DIRECTORY, OWNED_BY_ROLE, POD_DIRECTORY, PROXY_ADDON, UNIT_DIRECTORY,
};
use crate::node::{NodeConfig, UnitState, unit_at};
use dependent::Unread;
use readers::Readers;

pub type Effects = BTreeSet<Effect>;

/// What a change to each file of one config takes.
pub struct Impact {
    config: NodeConfig,
    certain: Readers,
    /// The same, if each secret that was not read reads all of the user's files. `None` if there is no such secret.
    cautious: Option<Readers>,
}

impl Impact {
    fn new(config: &NodeConfig) -> Self {
        let certain = Readers::new(config, Unread::ReadsNothing);
        let cautious = certain.met_unread_secret.then(|| Readers::new(config, Unread::ReadsUsersFiles));
        Self { config: config.clone(), certain, cautious }
    }

    /// `path` is that of one of the config's files.
    pub fn of(&self, path: &str) -> Effects {
        self.cautious.as_ref().unwrap_or(&self.certain).effects(&self.config, path)
    }

    /// The part of [`Self::of`] that rests on no more than caution.
    pub fn assumed(&self, path: &str) -> Effects {
        &self.of(path) - &self.certain.effects(&self.config, path)
    }

    /// Whether `config` has the same files with the same readers, as most nodes of a role do.
    fn holds_for(&self, config: &NodeConfig) -> bool {
        let pairs = || self.config.files.iter().zip(&config.files);
        (Rc::ptr_eq(&self.config.system, &config.system) || self.config.system.units == config.system.units)
            && self.config.files.len() == config.files.len()
            && pairs().all(|(ours, theirs)| ours.path == theirs.path)
            && pairs().all(|(ours, theirs)| ours == theirs || readers::read_the_same(ours, theirs, config))
    }
}

/// Remembers the last few impacts, so that like nodes share one.
#[derive(Default)]
pub struct Impacts(RefCell<Vec<Rc<Impact>>>);

impl Impacts {
    const REMEMBERED: usize = 8;

    pub fn of(&self, config: &NodeConfig) -> Rc<Impact> {
        let mut recent = self.0.borrow_mut();
        let known = recent.iter().position(|impact| impact.holds_for(config));
        let impact = known.map_or_else(|| Rc::new(Impact::new(config)), |at| recent.remove(at));
        recent.truncate(Self::REMEMBERED - 1);
        recent.insert(0, Rc::clone(&impact));
        impact
    }
}

/// Whether kubekiln made the config. In any other, a file at one of kubekiln's paths is the user's.
fn is_rendered(config: &NodeConfig) -> bool {
    config.file(OWNED_BY_ROLE).is_some()
}

/// What the file at `path` takes whoever reads it.
fn own_effects(path: &str, config: &NodeConfig) -> Effects {
    if let Some((unit, _)) = unit_at(path) {
        return restarts(unit, config);
    }
    if let Some(name) = pod_at(path) {
        return Effects::from([Effect::Pod(name.to_owned())]);
    }
    let declared = catalogue::at(path).filter(|_| is_rendered(config)).map(|(name, file)| catalogue::takes(name, file));
    let effects = declared.into_iter().flatten().chain(system::effect_of(path));
    effects.filter(|effect| is_on_node(effect, config)).collect()
}

/// False for one of kubekiln's own units and pods that this node does not have.
fn is_on_node(effect: &Effect, config: &NodeConfig) -> bool {
    let path = match effect {
        Effect::Unit(name) => format!("{UNIT_DIRECTORY}{name}"),
        Effect::Pod(name) => format!("{POD_DIRECTORY}{name}.yaml"),
        Effect::Reboot | Effect::Reprovision => return true,
    };
    config.file(&path).is_some() || catalogue::at(&path).is_none()
}

/// For a template unit, its instances. If the config names none, the template stands for all that run.
fn restarts(unit: &str, config: &NodeConfig) -> Effects {
    if config.system.is_disk_unit(unit) {
        return Effects::from([Effect::Reboot]);
    }
    let mut units = instances(unit, config);
    if units.is_empty() {
        units.insert(unit);
    }
    units.into_iter().filter(|name| keeps_running(name, unit, config)).map(Effect::unit).collect()
}

/// The instances of a template that are enabled, or that a unit names.
fn instances<'a>(template: &str, config: &'a NodeConfig) -> BTreeSet<&'a str> {
    let Some((stem, kind)) = template.split_once("@.") else { return BTreeSet::new() };
    let enabled = config.system.units.iter().filter(|(_, state)| **state == UnitState::Enabled);
    let texts = config.files.iter().filter(|file| file.unit().is_some()).filter_map(|file| file.text());
    let named = texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || c == '='));
    let is_instance = |name: &&str| {
        let instance = name.strip_prefix(stem).and_then(|rest| rest.strip_prefix('@')?.strip_suffix(kind));
        let is_spelt_out = name.chars().all(|c| c.is_ascii_alphanumeric() || "@:._-\\".contains(c));
        is_spelt_out && instance.is_some_and(|instance| instance.len() > 1 && instance.ends_with('.'))
    };
    enabled.map(|(name, _)| name.as_str()).chain(named).filter(is_instance).collect()
}

/// A job that a timer starts reads its files afresh each time. `file_name` differs from `unit` for an instance.
fn keeps_running(unit: &str, file_name: &str, config: &NodeConfig) -> bool {
    let text = config.file(&format!("{UNIT_DIRECTORY}{file_name}")).and_then(|file| file.text()).unwrap_or_default();
    config.system.units.get(unit) == Some(&UnitState::Enabled)
        || !text.contains("Type=oneshot")
        || text.contains("RemainAfterExit=")
}

pub fn pod_at(path: &str) -> Option<&str> {
    path.strip_prefix(POD_DIRECTORY).map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem))
}

/// Whether the change from `old` to `new` leaves the effect's unit or pod with nothing to restart.
pub fn is_stopped(effect: &Effect, old: &NodeConfig, new: &NodeConfig) -> bool {
    match effect {
        Effect::Unit(name) => {
            let path = format!("{UNIT_DIRECTORY}{name}");
            new.system.units.get(name).is_some_and(|state| *state != UnitState::Enabled)
                || (old.file(&path).is_some() && new.file(&path).is_none())
        }
        Effect::Pod(name) => !new.files.iter().any(|file| pod_at(&file.path) == Some(name)),
        Effect::Reboot | Effect::Reprovision => false,
    }
}

/// What no restart brings about.
pub fn caveat(path: &str, is_removed: bool) -> Option<&'static str> {
    let is_disk = unit_at(path).is_some_and(|(unit, dropin)| unit.starts_with(DISK_UNIT_START) && dropin.is_none());
    match path {
        _ if is_disk && is_removed => {
            Some("what is in the folder stays on the disk; update the node again after the reboot, for files below it")
        }
        _ if is_disk => Some(
            "at the reboot an empty disk gets what the folder holds, but not what an earlier disk does; \
             after a change of disk, update the node again for files below it",
        ),
        CLOUD_UNIT if is_removed => Some(
            "without the cloud provider, its load balancers, volumes and provider IDs stay, and nothing looks after them; \
             first delete the Services and claims that use them",
        ),
        CLOUD_UNIT => Some(
            "a node that joined without the cloud provider gets its provider ID only after \
             `kubectl taint node NAME node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule`",
        ),
        PROXY_ADDON if is_removed => {
            Some("with `kube_proxy: none`, the masters delete kube-proxy from the whole cluster")
        }
        _ if !is_removed && path.starts_with(ONCE_ADDON_DIRECTORY) => {
            Some("with `apply: once`, only objects that the cluster never had are created, and none is changed")
        }
        _ => None,
    }
}
