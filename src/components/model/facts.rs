//! What a declaration may depend on.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use crate::kubernetes::Version;
use crate::node::File;
use crate::params::{Cluster, Hardening, Params, Profile};
use crate::resolve::{ClusterView, MachineView, Resolver};

pub type When = fn(&Facts) -> bool;

/// The cluster, and the settings that some of its machines share.
pub struct Facts<'a> {
    pub resolver: &'a Resolver<'a>,
    pub params: &'a Params,
    /// The cluster's parameters. One that may be late is read with [`Resolver::text`] instead.
    pub given: &'a Cluster,
    pub cluster: &'a ClusterView,
    pub profile: Rc<Profile>,
    pub machine: MachineView,
    /// The paths for which [`Self::users_file`] has been asked.
    asked: RefCell<HashSet<String>>,
}

impl<'a> Facts<'a> {
    pub fn new(resolver: &'a Resolver<'a>, profile: &Rc<Profile>) -> Self {
        Self {
            resolver,
            params: resolver.params,
            given: &resolver.params.cluster,
            cluster: &resolver.cluster,
            profile: Rc::clone(profile),
            machine: resolver.machine_view(profile),
            asked: RefCell::default(),
        }
    }
}

// These are functions, and not methods, so that each is a `When` for any lifetime.
impl Facts<'_> {
    pub fn always(_: &Facts) -> bool {
        true
    }

    pub fn master(facts: &Facts) -> bool {
        facts.machine.master
    }

    pub fn classic(facts: &Facts) -> bool {
        facts.cluster.classic
    }

    pub fn current(facts: &Facts) -> bool {
        !facts.cluster.classic
    }

    pub fn current_master(facts: &Facts) -> bool {
        facts.machine.master && !facts.cluster.classic
    }

    pub fn admits_minions(facts: &Facts) -> bool {
        facts.machine.master && facts.params.uses_tickets()
    }

    pub fn fedora(facts: &Facts) -> bool {
        facts.cluster.fedora
    }

    pub fn hardened(facts: &Facts) -> bool {
        facts.given.hardening == Hardening::Cis && !facts.cluster.classic
    }

    pub fn applies_addons(facts: &Facts) -> bool {
        facts.machine.master && (!facts.cluster.classic || facts.given.addons.dns || !facts.params.manifests.is_empty())
    }

    /// One of the user's `files`.
    pub fn users_file(&self, path: &str) -> Option<&File> {
        if !self.has_asked_for(path) {
            self.asked.borrow_mut().insert(path.to_owned());
        }
        self.profile.files.iter().find(|file| file.path == path).map(Rc::as_ref)
    }

    /// Whether anything so far has depended on a file of the user's at `path`.
    pub fn has_asked_for(&self, path: &str) -> bool {
        self.asked.borrow().contains(path)
    }

    pub fn version(&self) -> &Version {
        &self.profile.settings.kube_version
    }
}
