//! The files of certificates and keys that running nodes and pods depend on.

use std::rc::Rc;

use crate::change::state::Outcome;
use crate::change::state::read::{Side, known_text};
use crate::change::state::rule::{CERTIFICATES, Change};
use crate::change::state::watch::Watch;
use crate::layout::PKI_DIRECTORY;
use crate::node::File;
use crate::secret_scan::PLACEHOLDER;

pub const CLIENTS_OF_ETCD: &str = "etcd's clients";
const UNREAD: &str = "names a file that changes and cannot be read: it must keep what the cluster uses now";

/// The file that `path`, as a rule has it, names in the config.
pub fn file<'c>(side: &Side<'c>, path: &str) -> Option<&'c Rc<File>> {
    side.config.file(&path.replace(CERTIFICATES, side.certificates_folder()))
}

/// Whether the node makes the file from the bundle.
pub fn is_kubekilns(side: &Side, path: &str) -> bool {
    path.starts_with(PKI_DIRECTORY) || path.starts_with(CERTIFICATES) && file(side, path).is_none()
}

/// Whether the setting names another file, or a file of the user's whose content changes.
pub fn is_changed(change: &Change) -> bool {
    let content = |side, path| file(side, path).map(|file| &file.content);
    let differs = |path| content(change.before, path) != content(change.after, path);
    change.old != change.new || change.new.iter().any(|path| !path.starts_with(PKI_DIRECTORY) && differs(path))
}

/// The certificates or keys in a file. For one that the node makes, those in the bundle's file of the same name.
fn blocks(side: &Side, path: &str) -> Option<Vec<Vec<u8>>> {
    let of_bundle =
        || side.config.file(&format!("{PKI_DIRECTORY}{}", path.strip_prefix(CERTIFICATES)?.strip_prefix('/')?));
    let text = known_text(file(side, path).or_else(of_bundle)?).filter(|text| !text.contains(PLACEHOLDER))?;
    Some(pem::parse_many(text).ok()?.into_iter().map(pem::Pem::into_contents).collect())
}

/// For a file of CAs. It may grow, and then lose what has been replaced.
pub fn authorities(change: &Change) -> Option<Outcome> {
    const LOST: &str = "must keep the CA that signed the certificates in use: replace it with `kubekiln secrets \
        rotate`, or name a file in `files` that has both it and yours";
    if change.old.is_empty() || !is_changed(change) {
        return None;
    }
    let is_own = is_kubekilns(change.before, change.old_text());
    // A running node's bundle is not read, and the one that it is to get shares a CA with it.
    let old =
        blocks(change.before, change.old_text()).or_else(|| blocks(change.after, change.old_text()).filter(|_| is_own));
    match (old, blocks(change.after, change.new_text())) {
        _ if change.new.is_empty() => change.refused(LOST),
        (Some(old), Some(new)) if !old.iter().any(|block| new.contains(block)) => change.refused(LOST),
        // A review has no bundle, so it can only count. `apply` counts too, so that both give one answer.
        (_, Some(new)) if is_own && new.len() > 1 => {
            change.note("must have the cluster's own CA among its certificates, and no rotation updates that file")
        }
        _ if is_own => change.refused(LOST),
        (Some(old), Some(new)) => change.note_if(
            !old.iter().all(|block| new.contains(block)),
            "drops a CA, so the certificates that it signed stop working",
        ),
        _ => change.note(UNREAD),
    }
}

/// For the certificate that a program shows to `peers`.
pub fn certificate(change: &Change, peers: &str) -> Option<Outcome> {
    let is_own = is_kubekilns(change.before, change.old_text());
    if change.old.is_empty() || change.new.is_empty() || is_own {
        return change.refused(&format!(
            "cannot leave the certificate that {peers} trust, or turn TLS on or off: keep it, and replace its CA with \
             `kubekiln secrets rotate`"
        ));
    }
    change.note(&format!("must name a certificate that {peers} trust"))
}

/// For a file of the public keys that verify tokens.
pub fn verifying_keys(change: &Change) -> Option<Outcome> {
    const LOST: &str = "must keep the key that signed the pods' tokens: replace it with `kubekiln secrets rotate`, or \
        list yours beside it";
    if change.old.is_empty() || !is_changed(change) {
        return None;
    }
    let signer = change.before.text("--service-account-signing-key-file");
    let is_own_signing = signer.is_none_or(|path| path.starts_with(change.before.certificates_folder()));
    let is_kept = |path: &String| {
        let (old, new) = (blocks(change.before, path), blocks(change.after, path));
        change.new.contains(path) && old.zip(new).is_none_or(|(old, new)| old.iter().any(|block| new.contains(block)))
    };
    let lost: Vec<&String> = change.old.iter().filter(|path| !is_kept(path)).collect();
    if lost.len() == change.old.len() || is_own_signing && lost.iter().any(|path| is_kubekilns(change.before, path)) {
        return change.refused(LOST);
    }
    let is_only_added = lost.is_empty() && change.old != change.new;
    change.note_if(!is_only_added, "changes, and the tokens of a key that it no longer has stop working")
}

/// For a private key that signs. Another is sound only where the masters accept a second key.
pub fn signing_key(change: &Change, is_second_accepted: bool, signed: &str) -> Option<Outcome> {
    if change.old.is_empty() || !is_changed(change) {
        return None;
    }
    let [old, new] = [(change.before, change.old_text()), (change.after, change.new_text())]
        .map(|(side, path)| blocks(side, path).filter(|_| !is_kubekilns(side, path)));
    match (&old, &new) {
        (Some(old), Some(new)) if old == new => None,
        (None, _) | (_, None) if change.old == change.new => change.note(UNREAD),
        _ if is_second_accepted && !change.new.is_empty() => {
            change.note(&format!("changes, so every master must already accept the {signed} that the new key signs"))
        }
        _ => change.refused(&format!(
            "cannot change, because the cluster would reject the {signed} that another key signs: replace the key \
             with `kubekiln secrets rotate`"
        )),
    }
}

/// The flag, and the start of each line of the certificates in the user's own file. That file may grow.
pub fn watch(side: &Side, key: &str) -> Watch {
    let is_public = |file: &&Rc<File>| !file.provenance.secret && file.text().is_some_and(|it| !it.contains("PRIVATE"));
    let file = side.text(key).filter(|path| !path.starts_with(PKI_DIRECTORY)).and_then(|path| side.config.file(path));
    Watch::same().with_content(file.filter(is_public), Watch::pattern("^[A-Za-z0-9+/]{6}").or_new())
}
