//! A config that remembers what was read of it, so that a check is repeated only for a node that differs there.

use std::cell::RefCell;
use std::rc::Rc;

use crate::kubernetes::Release;
use crate::node::{File, NodeConfig, System};

/// What a check of a program's command line sees of the node.
pub struct TrackedConfig<'a> {
    config: &'a NodeConfig,
    reads: RefCell<Reads>,
}

/// All that the outcome of some checks depends on.
#[derive(Default)]
pub struct Reads {
    release: Option<Release>,
    files: Vec<(String, Option<Rc<File>>)>,
    folders: Vec<(String, Vec<Rc<File>>)>,
    system: Option<Rc<System>>,
}

impl Reads {
    pub fn are_same_in(&self, config: &NodeConfig, release: Option<Release>) -> bool {
        self.release == release
            && self.files.iter().all(|(path, file)| config.file(path) == file.as_ref())
            && self.folders.iter().all(|(prefix, files)| under(config, prefix) == files)
            && self.system.as_ref().is_none_or(|system| Rc::ptr_eq(system, &config.system) || *system == config.system)
    }
}

fn under<'a>(config: &'a NodeConfig, prefix: &str) -> &'a [Rc<File>] {
    let rest = &config.files[config.files.partition_point(|file| file.path.as_str() < prefix)..];
    &rest[..rest.partition_point(|file| file.path.starts_with(prefix))]
}

impl<'a> TrackedConfig<'a> {
    pub(super) fn new(config: &'a NodeConfig, release: Option<Release>) -> Self {
        Self { config, reads: RefCell::new(Reads { release, ..Reads::default() }) }
    }

    pub(super) fn into_reads(self) -> Reads {
        self.reads.into_inner()
    }

    /// The machine's `kube_version`. `None` for foreign user data, of which kubekiln may see only a part.
    pub fn release(&self) -> Option<Release> {
        self.reads.borrow().release
    }

    pub fn file(&self, path: &str) -> Option<&'a Rc<File>> {
        let file = self.config.file(path);
        self.reads.borrow_mut().files.push((path.to_owned(), file.cloned()));
        file
    }

    /// The files whose paths begin with `prefix`. Keep it narrow: a node that differs in any of them is checked anew.
    pub fn files_under(&self, prefix: &str) -> &'a [Rc<File>] {
        let files = under(self.config, prefix);
        self.reads.borrow_mut().folders.push((prefix.to_owned(), files.to_vec()));
        files
    }

    pub fn system(&self) -> &'a System {
        self.reads.borrow_mut().system = Some(Rc::clone(&self.config.system));
        &self.config.system
    }
}
