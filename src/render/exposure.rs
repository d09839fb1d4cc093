//! Finds the secrets that reach a rendered file although its template does not declare any.

use crate::node::{Claim, File};
use crate::secrecy;

/// Only root reads what kubekiln renders here. Elsewhere a service's own user may, as systemd-networkd's does.
const READ_BY_ROOT: [&str; 6] = [
    "/etc/kubernetes/",
    "/etc/kubekiln/",
    "/opt/kubekiln/",
    "/etc/containerd/",
    "/etc/systemd/system/",
    "/etc/sysctl.d/",
];

/// `file`, as a secret if its text is spelt like one.
pub fn judged(mut file: File) -> File {
    secrecy::infer(&mut file);
    if file.provenance.claim == Claim::Inferred { as_secret(file) } else { file }
}

/// `file` as a secret, closed to other users unless one of them may need it.
pub fn as_secret(mut file: File) -> File {
    file.provenance.secret = true;
    file.provenance.claim = Claim::Inferred;
    if READ_BY_ROOT.iter().any(|folder| file.path.starts_with(folder)) {
        file.mode &= 0o700;
    }
    file
}
