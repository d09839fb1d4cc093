//! Users' own `files` and `units`, read into the files that they become.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use super::convert::{Converter, Secrets, path_in, reference};
use crate::diagnostic::{Diagnostic, Refused};
use crate::document::{Entries, Node};
use crate::layout::AUDIT_POLICY;
use crate::node::{Claim, File, Maker, Provenance, UNIT_DIRECTORY, parse_owner};
use crate::params::Cluster;
use crate::params::declared::machine::{FileSpec, UnitSpec};
use crate::params::declared::values::Secret;
use crate::params::shape::Field;
use crate::secrecy;
use crate::secret_scan::PLACEHOLDER;
use crate::source::decode_text;

/// Whether a file, unit or drop-in is a secret by its own settings.
fn is_secret(spec: &Node) -> bool {
    spec.text_of("secret") == Some("true")
        || spec.text_of("mode").is_some_and(|mode| mode.ends_with("00"))
        || spec.get("content").and_then(reference).is_some()
}

/// An entry of `units`.
pub struct Unit {
    pub name: String,
    pub spec: UnitSpec,
    /// Its own, and its drop-ins.
    pub files: Vec<Rc<File>>,
}

/// The entries that have been read, by name and address. Each is held, so that its address cannot come to mean another.
struct Known<T>(foldhash::HashMap<(String, *const Entries), (Node, T)>);

impl<T: Clone> Known<T> {
    /// Every entry of `map` is tried, so that all faults are reported.
    fn all(
        &mut self,
        map: Option<&Node>,
        mut read: impl FnMut(&String, &Node) -> Result<T, Refused>,
    ) -> Result<Vec<T>, Refused> {
        let mut all = Vec::new();
        let mut outcome = Ok(());
        for (name, entry) in map.into_iter().flat_map(Node::entries) {
            let Some(entries) = entry.node.as_map() else { continue };
            match self.0.entry((name.clone(), std::ptr::from_ref(entries))) {
                Entry::Occupied(known) => all.push(known.get().1.clone()),
                Entry::Vacant(new) => match read(name, &entry.node) {
                    Ok(value) => all.push(new.insert((entry.node.clone(), value)).1.clone()),
                    Err(refused) => outcome = Err(refused),
                },
            }
        }
        outcome.map(|()| all)
    }
}

/// An entry of `files` or `units` that many profiles inherit is read once, and is the same to all.
pub struct Attachments {
    file_fields: Vec<Field>,
    unit_fields: Vec<Field>,
    /// `None` for one that has a fault.
    files: Known<Option<Rc<File>>>,
    units: Known<Rc<Unit>>,
    /// The paths that any API server reads logins from. A minion may get the same file.
    api_logins: Vec<String>,
    /// The size of all their contents.
    pub bytes: usize,
}

impl Attachments {
    /// `tree` has all the parameters.
    pub fn new(tree: &Node) -> Self {
        let inner = ["roles", "nodes"].into_iter().filter_map(|key| tree.get(key)).flat_map(Node::entries);
        let scopes = inner.map(|(_, entry)| &entry.node).chain([tree]);
        let flags = scopes.filter_map(|scope| scope.get("extra_args")?.get("apiserver"));
        let values = flags.flat_map(|flags| secrecy::API_LOGIN_FLAGS.map(|flag| flags.get(flag))).flatten();
        let paths = values.flat_map(|value| value.items().iter().chain([value])).filter_map(Node::text);
        let api_logins = paths.map(str::to_owned).collect();
        Self {
            file_fields: FileSpec::fields(),
            unit_fields: UnitSpec::fields(),
            files: Known(Default::default()),
            units: Known(Default::default()),
            api_logins,
            bytes: 0,
        }
    }

    /// Those of `tree`, which has a profile's settings.
    pub fn files(&mut self, tree: &Node, converter: &mut Converter) -> Result<Vec<Rc<File>>, Refused> {
        let files = self.files.all(tree.get("files"), |path, node| {
            let spec = converter.typed(node, &self.file_fields)?;
            let file = converter.users_file(path, &spec, tree, self.api_logins.contains(path));
            self.bytes += file.as_ref().map_or(0, |file| file.content.len());
            Ok(file)
        })?;
        Ok(files.into_iter().flatten().collect())
    }

    pub fn units(&mut self, tree: &Node, converter: &mut Converter) -> Result<Vec<Rc<Unit>>, Refused> {
        self.units.all(tree.get("units"), |name, node| {
            let spec = converter.typed(node, &self.unit_fields)?;
            let files = converter.unit_files(name, &spec, tree);
            self.bytes += files.iter().map(|file| file.content.len()).sum::<usize>();
            Ok(Rc::new(Unit { name: name.clone(), spec, files }))
        })
    }
}

fn judged(mut file: File) -> Rc<File> {
    if !file.provenance.secret && file.provenance.claim != Claim::Waived {
        secrecy::infer(&mut file);
    }
    Rc::new(file)
}

impl Converter<'_> {
    fn users_file(&mut self, path: &str, spec: &FileSpec, tree: &Node, has_api_logins: bool) -> Option<Rc<File>> {
        let mut file = self.attachment(path.to_owned(), tree, &["files", path], spec.content.as_ref(), None)?;
        // In a minion's user data, only the mode tells `show` and `diff` that the file holds logins.
        let usual_mode = if has_api_logins && file.provenance.claim != Claim::Waived { 0o600 } else { file.mode };
        file.mode = spec.mode.as_ref().and_then(|mode| u32::from_str_radix(mode, 8).ok()).unwrap_or(usual_mode);
        file.owner = spec.owner.as_deref().and_then(parse_owner);
        file.provenance.has_api_logins = has_api_logins;
        Some(judged(file))
    }

    fn unit_files(&mut self, name: &str, unit: &UnitSpec, tree: &Node) -> Vec<Rc<File>> {
        let mut files = Vec::new();
        let path = format!("{UNIT_DIRECTORY}{name}");
        if unit.content.is_some() || unit.source.is_some() {
            files.extend(self.attachment(path.clone(), tree, &["units", name], unit.content.as_ref(), unit.secret));
        }
        for (dropin, spec) in &unit.dropins {
            let keys = ["units", name, "dropins", dropin];
            files.extend(self.attachment(
                format!("{path}.d/{dropin}"),
                tree,
                &keys,
                spec.content.as_ref(),
                unit.secret,
            ));
        }
        files.into_iter().map(judged).collect()
    }

    /// The masters' file for an audit policy of the user's own. `tree` has the cluster's parameters.
    pub fn own_audit_policy(&mut self, cluster: &Cluster, tree: &Node) -> Option<Rc<File>> {
        let policy = cluster.audit.as_ref().map(|audit| &audit.policy).filter(|policy| policy.is_own())?;
        let mut file =
            self.attachment(AUDIT_POLICY.to_owned(), tree, &["audit", "policy"], policy.content.as_ref(), None)?;
        secrecy::infer(&mut file);
        Some(Rc::new(file))
    }

    fn attachment(
        &mut self,
        path: String,
        tree: &Node,
        keys: &[&str],
        content: Option<&Secret>,
        unit_is_secret: Option<bool>,
    ) -> Option<File> {
        let spec = keys.iter().try_fold(tree, |node, key| node.get(key))?;
        let place = tree.key_place(keys);
        let secret = unit_is_secret == Some(true) || is_secret(spec);
        let is_waived = !secret && (unit_is_secret == Some(false) || spec.text_of("secret") == Some("false"));
        let content = match (content, spec.get("source")) {
            (Some(_), Some(source)) => Err(Diagnostic::error(format!("{path} has both `content` and `source`"))
                .at(source.span())
                .also(spec.key_place(&["content"]), "the content")
                .help("keep one; a later layer takes one away with `null`")),
            (None, None) if self.broken.contains(&path) || self.broken.contains("content") => return None,
            (None, None) => Err(Diagnostic::error(format!("{path} has no content"))
                .at(place)
                .help("add `content` or `source`; `content: \"\"` is an empty file")),
            _ if secret && self.secrets == Secrets::Concealed => Ok(format!("{PLACEHOLDER}\n").into_bytes()),
            (Some(content), None) => Ok(content.expose().into()),
            (None, Some(source)) => self
                .reader
                .read(path_in(source))
                // systemd reads neither a byte order mark nor UTF-16.
                .and_then(|bytes| {
                    if keys[0] == "units" { decode_text(&bytes).map(String::into_bytes) } else { Ok(bytes.to_vec()) }
                })
                .map_err(|error| {
                    Diagnostic::error(format!("{error:#}"))
                        .at(source.span())
                        .help("the path is relative to the file that names it")
                }),
        };
        let content = content.map_err(|error| self.diagnostics.push(error)).ok()?;
        let claim = if is_waived { Claim::Waived } else { Claim::Declared };
        let provenance =
            Provenance { place: place.cloned(), maker: Maker::User, secret, claim, ..Provenance::default() };
        Some(File { provenance, ..File::new(path, content, if secret { 0o600 } else { 0o644 }) })
    }
}
