//! The type and the form of each field of a config. For the parameter `ignition`, its shape sees to these.

use super::IGNITION;
use crate::diagnostic::Diagnostic;
use crate::document::{Node, Value};
use crate::node::is_unit_name;

/// A field has the same type wherever it is, but for those that [`kind_of`] names. Any other is text.
const MAPS: &str = "ignition storage systemd passwd kernelArguments networkd timeouts security proxy tls verification \
    user group replace keyFile clevis custom cex mount create";
const LISTS_OF_MAPS: &str = "disks raid filesystems files directories links luks partitions units dropins users merge \
    certificateAuthorities httpHeaders tang";
const LISTS_OF_TEXT: &str = "devices options mountOptions openOptions sshAuthorizedKeys noProxy shouldNotExist";
const NUMBERS: &str =
    "mode id uid gid number sizeMiB startMiB size start spares threshold httpResponseHeaders httpTotal";
const SWITCHES: &str = "overwrite hard enabled enable mask wipeTable wipePartitionEntry wipeFilesystem wipeVolume resize \
    tpm2 needsNetwork discard noCreateHome noUserGroup noLogInit system force";
const FORMATS: [&str; 6] = ["ext4", "xfs", "btrfs", "vfat", "swap", "none"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Map,
    Maps,
    Texts,
    Number,
    Switch,
    Text,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Map => "an object",
            Self::Maps => "a list of objects",
            Self::Texts => "a list of strings",
            Self::Number => "a whole number, without quotes",
            Self::Switch => "true or false, without quotes",
            Self::Text => "a string",
        }
    }

    fn fits(self, node: &Node) -> bool {
        match (self, &node.value) {
            (_, Value::Null) | (Self::Map, Value::Map(_)) => true,
            (Self::Maps, Value::List(items)) => items.iter().all(|item| Self::Map.fits(item)),
            (Self::Texts, Value::List(items)) => items.iter().all(|item| Self::Text.fits(item)),
            (Self::Number, Value::Scalar { text, plain }) => *plain && text.parse::<i64>().is_ok(),
            (Self::Switch, Value::Scalar { text, plain }) => *plain && matches!(&**text, "true" | "false"),
            (Self::Text, Value::Scalar { plain, .. }) => !plain,
            _ => false,
        }
    }
}

/// `None` for a key that is not known to be a field, which Ignition ignores whatever it holds.
fn kind_of(parent: &str, key: &str, is_version_2: bool) -> Option<Kind> {
    const TEXTS: &str = "version source compression hash name value device label level format path uuid guid typeGuid \
        target url thumbprint pin passwordHash gecos homeDir primaryGroup shell httpProxy httpsProxy filesystem";
    let is_among = |names: &str| names.split_whitespace().any(|name| name == key);
    Some(match (parent, key) {
        ("files", "contents") | ("ignition", "config") => Kind::Map,
        (_, "contents" | "config") => Kind::Text,
        ("files", "append") if is_version_2 => Kind::Switch,
        (_, "append") | ("passwd", "groups") => Kind::Maps,
        (_, "groups") | ("kernelArguments", "shouldExist") => Kind::Texts,
        (_, "shouldExist") => Kind::Switch,
        _ if is_among(MAPS) => Kind::Map,
        _ if is_among(LISTS_OF_MAPS) => Kind::Maps,
        _ if is_among(LISTS_OF_TEXT) => Kind::Texts,
        _ if is_among(NUMBERS) => Kind::Number,
        _ if is_among(SWITCHES) => Kind::Switch,
        _ if is_among(TEXTS) => Kind::Text,
        _ => return None,
    })
}

pub fn check_user_data(root: &Node, version: &str) -> Vec<Diagnostic> {
    let mut rules = Rules { version, found: Vec::new() };
    rules.object("", root);
    if !rules.is_version_2() {
        super::values::check_config(root, &mut rules.found);
    }
    rules.found.into_iter().map(|finding| finding.rule(IGNITION)).collect()
}

/// No message quotes a value, since some are secrets.
struct Rules<'a> {
    version: &'a str,
    found: Vec<Diagnostic>,
}

impl Rules<'_> {
    fn is_version_2(&self) -> bool {
        self.version.starts_with('2')
    }

    fn refuse(&mut self, node: &Node, key: &str, help: &str) {
        let what = if node.get(key).is_some() { format!("this `{key}`") } else { format!("this without a `{key}`") };
        let place = node.key_place(&[key]).or(node.span());
        self.found.push(Diagnostic::error(format!("Ignition refuses {what}")).at(place).help(help));
    }

    /// Checks the text under `key`. An unset one counts as empty.
    fn expect(&mut self, node: &Node, key: &str, is_good: impl Fn(&str) -> bool, help: &str) {
        if !is_good(node.text_of(key).unwrap_or_default()) {
            self.refuse(node, key, help);
        }
    }

    /// `name` is the key of `node`, or of the list that it is in.
    fn object(&mut self, name: &str, node: &Node) {
        for (key, entry) in node.entries() {
            match kind_of(name, key, self.is_version_2()) {
                // `decimal-mode` says more about a file's mode.
                Some(kind) if !kind.fits(&entry.node) && (name, key.as_str()) != ("files", "mode") => {
                    self.refuse(node, key, &format!("write {}", kind.name()));
                }
                Some(Kind::Map) => self.object(key, &entry.node),
                Some(Kind::Maps) => entry.node.items().iter().for_each(|item| self.object(key, item)),
                _ => {}
            }
        }
        self.fields(name, node);
        if !self.is_version_2() {
            self.repeats(name, node);
        }
    }

    fn fields(&mut self, name: &str, node: &Node) {
        const ABSOLUTE: &str = "write an absolute path with no `..`, no `//` and no slash at the end";
        let is_version_2 = self.is_version_2();
        let is_clean = |path: &str| path == "/" || path[1..].split('/').all(|part| !matches!(part, "" | "." | ".."));
        let is_path = |path: &str| path.starts_with('/') && (is_version_2 || is_clean(path));
        let is_set = |text: &str| !text.is_empty();
        match name {
            "disks" | "luks" | "mount" => self.expect(node, "device", is_path, ABSOLUTE),
            "filesystems" if !is_version_2 => {
                self.expect(node, "device", is_path, ABSOLUTE);
                self.expect(node, "path", |path| path.is_empty() || is_path(path), ABSOLUTE);
                let has_details =
                    ["path", "label", "uuid", "options", "mountOptions"].iter().any(|key| node.get(key).is_some())
                        || node.text_of("wipeFilesystem") == Some("true");
                let is_format = |format: &str| FORMATS.contains(&format) || (format.is_empty() && !has_details);
                self.expect(node, "format", is_format, "write ext4, xfs, btrfs, vfat, swap or none");
            }
            "files" | "directories" | "links" => {
                // A file's relative path is reported by the rule `read-only-path`.
                let is_reported =
                    |path: &str| name == "files" && is_set(path) && !path.starts_with('/') && is_inline(node);
                self.expect(node, "path", |path| is_path(path) || is_reported(path), ABSOLUTE);
                let is_mode = |mode: &str| mode.parse().map_or(true, |mode: i64| (0..=0o7777).contains(&mode));
                self.expect(node, "mode", is_mode, "write the mode as a decimal number, such as 420 for 0644");
                if name == "links" && self.version >= "3.3" {
                    self.expect(node, "target", is_set, "add `target`");
                }
            }
            "raid" => {
                self.expect(node, "level", is_set, "add `level`");
                if node.items_of("devices").iter().any(|device| !is_path(device.text().unwrap_or_default())) {
                    self.refuse(node, "devices", ABSOLUTE);
                }
            }
            "contents" | "append" | "merge" | "replace" | "keyFile" | "certificateAuthorities" => {
                let source = node.text_of("source").unwrap_or_default();
                // What is inline and cannot be decoded is reported by the rule `encoding`.
                let is_known = |compression: &str| matches!(compression, "" | "gzip") || source.starts_with("data:");
                self.expect(node, "compression", is_known, "write `gzip`, or leave it out");
                let schemes = ["http:", "https:", "tftp:", "s3:", "oem:", "data:"];
                let is_source = |source: &str| source.is_empty() || schemes.iter().any(|it| source.starts_with(it));
                if is_version_2 {
                    self.expect(node, "source", is_source, "write an http, https, tftp, s3, oem or data URL");
                }
            }
            "httpHeaders" => self.expect(node, "name", is_set, "add `name`"),
            "tang" => self.expect(node, "thumbprint", is_set, "add the thumbprint of the server's key"),
            "proxy" => {
                let is_proxy = |url: &str| url.is_empty() || url.starts_with("http://") || url.starts_with("https://");
                for key in ["httpProxy", "httpsProxy"] {
                    self.expect(node, key, is_proxy, "write an http or https URL");
                }
            }
            "units" => {
                let is_network =
                    |name: &str| is_version_2 && [".network", ".netdev", ".link"].iter().any(|it| name.ends_with(it));
                let is_unit = |name: &str| is_unit_name(name) || name.ends_with(".snapshot") || is_network(name);
                self.expect(node, "name", is_unit, "end it in the unit's type, such as `.service`");
            }
            "dropins" => self.expect(node, "name", |name| name.ends_with(".conf"), "end it in `.conf`"),
            _ => {}
        }
    }

    /// The lists that `values` does not see, since kubekiln's own parameters make them.
    fn repeats(&mut self, name: &str, node: &Node) {
        let lists: &[&str] = match name {
            "systemd" => &["units"],
            "units" => &["dropins"],
            "passwd" => &["users"],
            "users" => &["sshAuthorizedKeys", "groups"],
            "kernelArguments" => &["shouldExist"],
            _ => &[],
        };
        for list in lists {
            let mut seen = std::collections::HashMap::new();
            for item in node.items_of(list) {
                let identity = item.get("name").unwrap_or(item);
                if let Some(first) = identity.text().and_then(|text| seen.insert(text, identity)) {
                    let error = Diagnostic::error(format!("Ignition refuses the same entry twice in `{list}`"));
                    self.found
                        .push(error.at(identity.span()).also(first.span(), "first given here").help("merge them"));
                }
            }
        }
    }
}

fn is_inline(file: &Node) -> bool {
    file.get("contents")
        .and_then(|contents| contents.text_of("source"))
        .is_some_and(|source| source.starts_with("data:"))
}
