//! Finds the secrets that reach a rendered file although its template does not declare any.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::layout::{OWN_PROGRAM_DIRECTORY, OWN_SETTINGS_DIRECTORY, UNIT_DIRECTORY};
use crate::node::{Claim, File};
use crate::secrecy;

/// Only root reads what kubekiln renders here. Elsewhere a service's own user may, as systemd-networkd's does.
const READ_BY_ROOT: [&str; 6] = [
    "/etc/kubernetes/",
    OWN_SETTINGS_DIRECTORY,
    OWN_PROGRAM_DIRECTORY,
    "/etc/containerd/",
    UNIT_DIRECTORY,
    "/etc/sysctl.d/",
];

/// Remembers the last output for each path in which no secret was found. A stack renders the same text dozens of times.
#[derive(Default)]
pub struct Exposure(RefCell<HashMap<String, Vec<u8>>>);

impl Exposure {
    /// `file`, as a secret if its text is spelt like one.
    pub fn judged(&self, mut file: File) -> File {
        if self.0.borrow().get(&file.path) == Some(&file.content) {
            return file;
        }
        secrecy::infer(&mut file);
        if file.provenance.claim == Claim::Inferred {
            return as_secret(file);
        }
        self.0.borrow_mut().insert(file.path.clone(), file.content.clone());
        file
    }
}

/// `file` as a secret, closed to other users unless one of them may need it.
pub fn as_secret(mut file: File) -> File {
    file.drop_no_secret();
    file.provenance.secret = true;
    file.provenance.claim = Claim::Inferred;
    if READ_BY_ROOT.iter().any(|folder| file.path.starts_with(folder)) {
        file.mode &= 0o700;
    }
    file
}
