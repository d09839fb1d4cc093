//! The settings that any number of machines share. A node's profile costs only what the node sets.

use std::cell::OnceCell;
use std::rc::Rc;

use super::attachments::{Attachments, Unit};
use super::convert::Converter;
use crate::diagnostic::Refused;
use crate::document::{Entry, Node};
use crate::node::File;
use crate::params::declared::cluster::Cluster;
use crate::params::declared::machine::Settings;
use crate::params::declared::values::Role;
use crate::params::shape::Field;
use crate::source::Span;

const FILES: &str = "files";
/// The settings that are read entry by entry.
const ATTACHED: [&str; 2] = [FILES, "units"];

pub struct Profile {
    pub role: Role,
    pub pool: Option<String>,
    /// Without `files` and `units`.
    pub settings: Rc<Settings>,
    /// Those of its units too.
    pub files: Vec<Rc<File>>,
    pub units: Vec<Rc<Unit>>,
    /// Set if this differs from its role's or pool's profile in nothing but `files`, as real nodes and pools often do.
    pub refines: Option<Refinement>,
    /// The same profile in [`crate::params::Params::decoy`].
    pub decoy: OnceCell<Rc<Profile>>,
    /// A node's may lack the `files` and `units` that it inherits. [`Self::tree_with`] finds those too.
    pub tree: Node,
    /// For a node, the tree of its role or pool.
    inherited: Option<Node>,
}

pub struct Refinement {
    pub base: Rc<Profile>,
    /// The paths of the files that it adds, changes or removes.
    pub paths: Vec<String>,
}

impl Profile {
    pub fn place(&self, path: &[&str]) -> Option<&Span> {
        self.tree_with(path).place(path)
    }

    /// The tree in which to look for the setting at `path`.
    pub fn tree_with(&self, path: &[impl AsRef<str>]) -> &Node {
        let [setting, name, ..] = path else { return &self.tree };
        let own = self.tree.get(setting.as_ref()).and_then(Node::as_map);
        let is_inherited =
            ATTACHED.contains(&setting.as_ref()) && own.is_some_and(|it| !it.contains_key(name.as_ref()));
        self.inherited.as_ref().filter(|_| is_inherited).unwrap_or(&self.tree)
    }

    pub fn whole_tree(&self) -> Node {
        let mut whole = self.tree.clone();
        for setting in ATTACHED {
            let inherited = self.inherited.as_ref().and_then(|tree| tree.get(setting));
            if let Some((own, inherited)) = whole.get_mut(setting).zip(inherited) {
                let own_entries = std::mem::replace(own, inherited.clone());
                own.overlay(&own_entries);
            }
        }
        whole
    }

    /// Whether it has units or Ignition settings, which may do anything to the host.
    pub fn has_own_means(&self) -> bool {
        !self.units.is_empty() || !self.settings.ignition.is_null()
    }
}

pub struct Profiles {
    fields: Vec<Field>,
    attachments: Attachments,
    audit_policy: Option<Rc<File>>,
    copied_bytes: usize,
}

impl Profiles {
    /// `tree` has all the parameters.
    pub fn new(tree: &Node, cluster: &Cluster, converter: &mut Converter) -> Self {
        let audit_policy = converter.own_audit_policy(cluster, tree);
        Self { fields: Settings::fields(), attachments: Attachments::new(tree), audit_policy, copied_bytes: 0 }
    }

    /// About what all profiles so far take up.
    pub fn bytes(&self) -> usize {
        self.copied_bytes + self.attachments.bytes
    }

    pub fn of_role(&mut self, role: Role, tree: Node, converter: &mut Converter) -> Result<Profile, Refused> {
        let settings = converter.typed(&tree.select(|key| !ATTACHED.contains(&key)), &self.fields);
        self.with_attachments(role, settings.map(Rc::new), tree, converter)
    }

    /// `base` with `own`, which has only settings.
    fn refined(&mut self, base: &Rc<Profile>, own: &Node, converter: &mut Converter) -> Result<Profile, Refused> {
        let mut tree = base.tree.clone();
        tree.overlay(own);
        let is_own = |key: &str| !ATTACHED.contains(&key) && own.as_map().is_some_and(|own| own.contains_key(key));
        let mut settings = Ok(Rc::clone(&base.settings));
        if own.entries().any(|(key, _)| is_own(key)) {
            // No settings are whole without the version.
            let changed = tree.select(|key| is_own(key) || key == "kube_version");
            self.copied_bytes += weight(&changed, size_of::<Entry>());
            settings = converter.typed(&changed, &self.fields).map(|mut settings: Settings| {
                settings.inherit(&base.settings, is_own);
                Rc::new(settings)
            });
        }
        let has_only_files = own.entries().all(|(key, entry)| key == FILES && !entry.node.is_null());
        let paths = own.get(FILES).into_iter().flat_map(Node::entries).map(|(path, _)| path.clone());
        let refines = has_only_files.then(|| Refinement { base: Rc::clone(base), paths: paths.collect() });
        let profile = self.with_attachments(base.role, settings, tree, converter)?;
        let profile = Profile { pool: base.pool.clone(), refines, ..profile };
        self.copied_bytes += rendered_again(&profile, own);
        Ok(profile)
    }

    pub fn of_pool(
        &mut self,
        name: &str,
        base: &Rc<Profile>,
        own: &Node,
        converter: &mut Converter,
    ) -> Result<Profile, Refused> {
        let profile = self.refined(base, own, converter)?;
        let copied = ATTACHED.iter().filter_map(|setting| own.get(setting).and(profile.tree.get(setting)));
        self.copied_bytes += copied.map(|all| all.entries().count() * size_of::<Entry>()).sum::<usize>();
        Ok(Profile { pool: Some(name.to_owned()), ..profile })
    }

    /// Nothing inherits from a node, so its tree can do without a copy of every inherited entry.
    pub fn of_node(&mut self, base: &Rc<Profile>, own: &Node, converter: &mut Converter) -> Result<Profile, Refused> {
        let mut profile = self.refined(base, own, converter)?;
        for setting in ATTACHED {
            if let Some((all, own)) = profile.tree.get_mut(setting).zip(own.get(setting).and_then(Node::as_map)) {
                *all = all.select(|name| own.contains_key(name));
            }
        }
        Ok(Profile { inherited: Some(base.tree.clone()), ..profile })
    }

    /// They are read even if the `settings` could not be, so that all faults are reported.
    fn with_attachments(
        &mut self,
        role: Role,
        settings: Result<Rc<Settings>, Refused>,
        tree: Node,
        converter: &mut Converter,
    ) -> Result<Profile, Refused> {
        let (files, units) = (self.attachments.files(&tree, converter), self.attachments.units(&tree, converter));
        let (settings, mut files, units) = (settings?, files?, units?);
        files.extend(units.iter().flat_map(|unit| &unit.files).cloned());
        files.extend(self.audit_policy.clone().filter(|_| role == Role::Master));
        self.copied_bytes += (files.len() + units.len()) * size_of::<Rc<File>>();
        let (pool, refines, decoy, inherited) = Default::default();
        Ok(Profile { role, pool, settings, files, units, refines, decoy, tree, inherited })
    }
}

/// About how many bytes of its config `profile` may be unable to share, because of its `own` settings.
fn rendered_again(profile: &Profile, own: &Node) -> usize {
    const OF_EACH: usize = 16;
    let mut bytes = 0;
    if profile.refines.is_none() {
        bytes += weight(&profile.tree.select(|key| !ATTACHED.contains(&key)), OF_EACH);
    }
    // A node lists the files that it owns, and the units that it enables.
    if ATTACHED.iter().any(|setting| own.get(setting).is_some()) {
        bytes += profile.files.iter().map(|file| file.path.len()).sum::<usize>();
        bytes += profile.units.iter().map(|unit| OF_EACH + 2 * unit.name.len()).sum::<usize>();
    }
    bytes
}

/// The bytes of all text in `node`, and `of_each` more for each value.
pub fn weight(node: &Node, of_each: usize) -> usize {
    let entries = node.entries().map(|(key, entry)| key.len() + weight(&entry.node, of_each));
    let items = node.items().iter().map(|item| weight(item, of_each));
    of_each + node.text().map_or(0, str::len) + items.chain(entries).sum::<usize>()
}
