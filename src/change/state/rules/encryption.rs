//! Whether the API server can still read what is in etcd, after its encryption settings change.

use serde_json::Value;

use super::trust;
use crate::change::state::Outcome;
use crate::change::state::read::{Side, known_text, yaml};
use crate::change::state::rule::{CERTIFICATES, Change};
use crate::change::state::watch::Watch;
use crate::layout::PKI_DIRECTORY;
use crate::secret_scan::PLACEHOLDER;

pub const FLAGS: &[&str] = &["--encryption-provider-config", "--experimental-encryption-provider-config"];

const DROPPED: &str = "drops the provider or key that stored objects were written with, so they could not be read: \
    list the new one first and keep the old, rewrite the objects, and only then drop it";
const MOVED: &str = "cannot be removed or name another file, because stored Secrets may be unreadable without the \
    keys in this one: keep the flag and change that file, or use `kubekiln secrets rotate`";

/// One way to read and write a stored object.
#[derive(Clone)]
struct Key {
    provider: String,
    name: String,
    /// `None` if it is concealed, or the provider has none.
    secret: Option<String>,
}

impl Key {
    fn plain() -> Self {
        Self { provider: "identity".to_owned(), name: String::new(), secret: None }
    }

    fn is_among(&self, keys: &[Self]) -> bool {
        keys.iter().any(|key| {
            let has_secret = key.secret.as_ref().zip(self.secret.as_ref()).is_none_or(|(one, other)| one == other);
            key.provider == self.provider && key.name == self.name && has_secret
        })
    }
}

/// Each resource or wildcard in order, with its keys. The first key writes.
#[derive(Default)]
struct Encryption(Vec<(String, Vec<Key>)>);

impl Encryption {
    /// `None` if it cannot be read.
    fn of(change: &Change, side: &Side, path: &str) -> Option<Self> {
        match trust::file(side, path) {
            Some(file) => Self::parse(&yaml(known_text(file)?)?),
            None if path.is_empty() => Some(Self::default()),
            None if path.strip_prefix(CERTIFICATES) == Some("/encryption.yaml") => {
                Some(Self::of_kubekiln(change.after))
            }
            None => None,
        }
    }

    /// What templates/common/certificates.sh writes.
    fn of_kubekiln(side: &Side) -> Self {
        let keys = side.config.file(&format!("{PKI_DIRECTORY}encryption.key")).and_then(|file| known_text(file));
        let secret = keys.and_then(|keys| keys.lines().next()).filter(|key| !key.starts_with('$')).map(str::to_owned);
        let key = Key { provider: "secretbox".to_owned(), name: "key1".to_owned(), secret };
        Self(vec![("secrets".to_owned(), vec![key, Key::plain()])])
    }

    fn parse(document: &Value) -> Option<Self> {
        let mut resources = Vec::new();
        for entry in document["resources"].as_array()? {
            let mut keys = Vec::new();
            for (provider, settings) in entry["providers"].as_array()?.iter().filter_map(Value::as_object).flatten() {
                let listed = settings["keys"].as_array().map_or(std::slice::from_ref(settings), Vec::as_slice);
                keys.extend(listed.iter().map(|key| Key {
                    provider: provider.clone(),
                    name: key["name"].as_str().unwrap_or_default().to_owned(),
                    secret: key["secret"].as_str().filter(|secret| !secret.contains(PLACEHOLDER)).map(str::to_owned),
                }));
            }
            let names = entry["resources"].as_array()?.iter().filter_map(Value::as_str);
            resources.extend(names.map(|name| (name.to_owned(), keys.clone())));
        }
        Some(Self(resources))
    }

    fn keys_of(&self, resource: &str) -> Vec<Key> {
        let group = resource.split_once('.').map_or("", |(_, group)| group);
        let covers = |name: &str| name == resource || name == "*.*" || name.strip_prefix("*.") == Some(group);
        self.0.iter().find(|(name, _)| covers(name)).map_or_else(|| vec![Key::plain()], |(_, keys)| keys.clone())
    }
}

pub fn judge(change: &Change) -> Option<Outcome> {
    if !trust::is_changed(change) {
        return None;
    }
    let sides = Encryption::of(change, change.before, change.old_text()).zip(Encryption::of(
        change,
        change.after,
        change.new_text(),
    ));
    // A review cannot read a secret file, and `apply` must refuse what the review does.
    let is_moved = change.old != change.new && !change.old.is_empty();
    let is_secret = trust::file(change.after, change.new_text()).is_some_and(|file| file.provenance.secret);
    let Some((old, new)) = sides.filter(|_| !(is_moved && is_secret)) else { return unread(change) };
    let resources = old.0.iter().chain(&new.0).map(|(name, _)| (old.keys_of(name), new.keys_of(name)));
    let resources: Vec<(Vec<Key>, Vec<Key>)> = resources.collect();
    let writer_is_among = |keys: &[Key], others: &[Key]| keys.first().is_none_or(|key| key.is_among(others));
    if resources.iter().any(|(old, new)| !writer_is_among(old, new)) {
        return change.refused(if is_moved { MOVED } else { DROPPED });
    }
    if resources.iter().any(|(old, new)| old.iter().any(|key| !key.is_among(new))) {
        return change
            .irreversible("drops a provider or key, so any object that was not rewritten since it was in use is lost");
    }
    let is_switched = resources.iter().any(|(old, new)| !writer_is_among(new, old.get(..1).unwrap_or_default()));
    change
        .irreversible("writes objects with another key, which the earlier settings may not be able to read")
        .filter(|_| is_switched)
}

fn unread(change: &Change) -> Option<Outcome> {
    if change.old.is_empty() {
        change.irreversible("encrypts objects from now on, and must list `identity` to read those that are stored")
    } else if change.old == change.new {
        change
            .note("names a file that changes and cannot be read: it must keep each key that objects were written with")
    } else {
        change.refused(MOVED)
    }
}

/// The flag, and the resources, providers and keys' names in the user's own file. No secret matches.
pub fn watch(side: &Side) -> Watch {
    let file = FLAGS.iter().find_map(|flag| side.config.file(side.text(flag)?));
    let shape = concat!(
        r#"(aescbc|aesgcm|secretbox|kms|identity)"?:|name"?: *"?[-A-Za-z0-9_.]+"#,
        r#"|resources"?: *\[[-a-z0-9*.,"' ]*|^ *- *["']?[-a-z0-9*.]+["']?$"#
    );
    Watch::same().with_content(file, Watch::pattern(shape))
}
