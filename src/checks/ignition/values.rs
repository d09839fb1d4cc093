//! The rules of Ignition 3 that go beyond one field's form, for the parameter `ignition` and for whole configs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::diagnostic::Diagnostic;
use crate::document::Node;
use crate::params::{Os, Params};
use crate::secret_scan::PLACEHOLDER;

const SCHEMES: [&str; 5] = ["http", "https", "tftp", "s3", "gs"];
const RAID_LEVELS: [&str; 15] = [
    "linear", "raid0", "0", "stripe", "raid1", "1", "mirror", "raid4", "4", "raid5", "5", "raid6", "6", "raid10", "10",
];
const RAID_LEVELS_WITHOUT_SPARES: usize = 4;
const LONGEST_LABELS: [(&str, usize); 5] = [("ext4", 16), ("btrfs", 256), ("xfs", 12), ("swap", 15), ("vfat", 11)];

pub fn check_parameter(params: &Params, found: &mut Vec<Diagnostic>) {
    for profile in params.profiles() {
        let Some(root) = profile.tree.get("ignition") else { continue };
        let wanted = profile.tree.items_of("kernel_arguments");
        Review { found, schemes: &SCHEMES }.config(root, wanted, Some(params.cluster.os));
    }
}

/// The same rules for a whole config of version 3, whoever wrote it.
pub fn check_config(root: &Node, found: &mut Vec<Diagnostic>) {
    let minor = root.get("ignition").and_then(|it| it.text_of("version")?.split('.').nth(1)?.parse().ok());
    let schemes = match minor.unwrap_or(0) {
        0 | 1 => &SCHEMES[..4],
        2 | 3 => &SCHEMES,
        _ => &["http", "https", "tftp", "s3", "gs", "arn"][..],
    };
    let mut review = Review { found, schemes };
    review.config(root, items(root, &["kernelArguments", "shouldExist"]), None);
    let replacement = root.get("ignition").and_then(|ignition| ignition.get("config")?.get("replace"));
    replacement.into_iter().for_each(|resource| review.resource(resource, false));
}

impl Review<'_> {
    /// `wanted` are its kernel arguments.
    fn config(&mut self, root: &Node, wanted: &[Node], os: Option<Os>) {
        for path in [&["ignition", "config", "merge"][..], &["ignition", "security", "tls", "certificateAuthorities"]] {
            let resources = items(root, path);
            self.unique(resources.iter().filter_map(|resource| field(resource, "source")), "source");
            resources.iter().for_each(|resource| self.resource(resource, true));
        }
        self.unique(items(root, &["ignition", "proxy", "noProxy"]), "host");
        self.unique_by(items(root, &["passwd", "groups"]), "name");
        let unwanted = items(root, &["kernelArguments", "shouldNotExist"]);
        let contested = wanted.iter().filter(|one| unwanted.iter().any(|other| one.text() == other.text()));
        self.unique(contested.chain(unwanted), "kernel argument");
        if let Some(storage) = root.get("storage") {
            self.devices(storage);
            self.entries(storage, os);
        }
    }
}

fn field<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    node.get(key).filter(|value| !value.is_null())
}

fn items<'a>(node: &'a Node, path: &[&str]) -> &'a [Node] {
    path.iter().try_fold(node, |node, key| node.get(key)).map_or(&[], Node::items)
}

/// Ignition takes 0 for unset.
fn positive(node: &Node, key: &str) -> Option<u128> {
    node.text_of(key)?.parse().ok().filter(|number| *number > 0)
}

fn is_true(node: &Node, key: &str) -> bool {
    node.text_of(key) == Some("true")
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_guid(text: &str) -> bool {
    text.split('-').count() == 5 && text.split('-').zip([8, 4, 4, 4, 12]).all(|(part, length)| is_hex(part, length))
}

fn has_scheme(text: &str, schemes: &[&str]) -> bool {
    url::Url::parse(text).is_ok_and(|url| schemes.contains(&url.scheme()))
}

fn is_source(text: &str, schemes: &[&str]) -> bool {
    let Some(data) = text.strip_prefix("data:") else {
        return has_scheme(text, schemes);
    };
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"%;/?:@&=+$,-_.!~*'()".contains(&byte);
    let starts_with_hex = |rest: &str| rest.get(..2).is_some_and(|digits| is_hex(digits, 2));
    match data.split_once(',') {
        Some((kind, body)) if kind.ends_with(";base64") => STANDARD.decode(body).is_ok(),
        Some((_, body)) => body.bytes().all(is_plain) && body.split('%').skip(1).all(starts_with_hex),
        None => false,
    }
}

/// No message quotes a value, since some are secrets.
struct Review<'a> {
    found: &'a mut Vec<Diagnostic>,
    /// Those that a source may have, besides `data`.
    schemes: &'a [&'a str],
}

impl Review<'_> {
    fn refuse(&mut self, node: &Node, key: &str, what: &str, help: &str) {
        let place = node.key_place(&[key]).or(node.span());
        self.found.push(Diagnostic::error(format!("Ignition refuses {what}")).at(place).help(help));
    }

    /// Checks the text under `key`, if there is any.
    fn expect(&mut self, node: &Node, key: &str, is_good: impl Fn(&str) -> bool, help: &str) {
        if node.text_of(key).is_some_and(|text| !text.contains(PLACEHOLDER) && !is_good(text)) {
            self.refuse(node, key, &format!("this `{key}`"), help);
        }
    }

    fn label(&mut self, node: &Node, longest: usize) {
        self.expect(node, "label", |label| label.len() <= longest, &format!("use at most {longest} bytes"));
    }

    fn unique<'n>(&mut self, values: impl IntoIterator<Item = &'n Node>, what: &str) {
        let mut seen = std::collections::HashMap::new();
        for value in values {
            if let Some(first) =
                value.text().filter(|text| !text.contains(PLACEHOLDER)).and_then(|text| seen.insert(text, value))
            {
                let error = Diagnostic::error(format!("Ignition refuses the same {what} twice")).at(value.span());
                self.found.push(error.also(first.span(), "first given here").help("remove one of them"));
            }
        }
    }

    fn unique_by(&mut self, objects: &[Node], key: &str) {
        self.unique(objects.iter().filter_map(|object| field(object, key)), key);
    }

    fn resource(&mut self, resource: &Node, needs_source: bool) {
        let help = "write an http, https, tftp, s3 or gs URL, or `data:,` and percent-encoded text";
        let schemes = self.schemes;
        self.expect(resource, "source", |source| is_source(source, schemes), help);
        let verification = field(resource, "verification").filter(|node| field(node, "hash").is_some());
        if let Some(verification) = verification {
            let is_hash = |text: &str| match text.split_once('-') {
                Some(("sha256", digits)) => is_hex(digits, 64),
                Some(("sha512", digits)) => is_hex(digits, 128),
                _ => false,
            };
            self.expect(verification, "hash", is_hash, "write `sha256-` or `sha512-`, then the digest in hexadecimal");
        }
        let headers = resource.items_of("httpHeaders");
        self.unique_by(headers, "name");
        for header in headers {
            self.expect(header, "value", |value| !value.is_empty(), "give a value, or remove the header");
        }
        if field(resource, "source").is_none() && (needs_source || verification.is_some() || !headers.is_empty()) {
            self.refuse(resource, "source", "this without a `source`", "add `source`");
        } else if !headers.is_empty() {
            let help = "with `httpHeaders`, write an http or https URL";
            self.expect(resource, "source", |source| has_scheme(source, &["http", "https"]), help);
        }
    }

    fn devices(&mut self, storage: &Node) {
        for (list, key) in [("disks", "device"), ("raid", "name"), ("filesystems", "device"), ("luks", "name")] {
            self.unique_by(storage.items_of(list), key);
        }
        storage.items_of("disks").iter().for_each(|disk| self.partitions(disk.items_of("partitions")));
        storage.items_of("raid").iter().for_each(|array| self.raid(array));
        storage.items_of("luks").iter().for_each(|volume| self.luks(volume));
        for filesystem in storage.items_of("filesystems") {
            let limit = LONGEST_LABELS.iter().find(|(format, _)| filesystem.text_of("format") == Some(format));
            limit.into_iter().for_each(|(_, longest)| self.label(filesystem, *longest));
        }
    }

    fn partitions(&mut self, partitions: &[Node]) {
        let numbered = partitions.iter().filter(|partition| positive(partition, "number").is_some());
        self.unique(numbered.filter_map(|partition| partition.get("number")), "number");
        self.unique_by(partitions, "label");
        let mut taken: Vec<(u128, u128)> = Vec::new();
        for partition in partitions {
            self.label(partition, 36);
            self.expect(partition, "label", |label| !label.contains(':'), "remove the colon");
            for key in ["guid", "typeGuid"] {
                self.expect(partition, key, is_guid, "write a GUID, such as 0fc63daf-8483-4772-8e79-3d69d8477de4");
            }
            let has = |key| field(partition, key).is_some();
            if positive(partition, "number").is_none() && !has("label") {
                self.refuse(partition, "number", "a partition that it cannot name", "add `number` or `label`");
            }
            let is_described = ["label", "guid", "typeGuid", "startMiB", "sizeMiB"].into_iter().any(has);
            if partition.text_of("shouldExist") == Some("false") && is_described {
                self.refuse(partition, "shouldExist", "details of a partition to delete", "give only its `number`");
            }
            if let Some(start) = positive(partition, "startMiB").filter(|_| has("sizeMiB")) {
                let end = start + positive(partition, "sizeMiB").unwrap_or(1);
                if taken.iter().any(|(other_start, other_end)| start < *other_end && *other_start < end) {
                    self.refuse(partition, "startMiB", "partitions that overlap", "change `startMiB` or `sizeMiB`");
                }
                taken.push((start, end));
            }
        }
    }

    fn raid(&mut self, array: &Node) {
        let help = "write linear, raid0, raid1, raid4, raid5, raid6 or raid10";
        self.expect(array, "level", |level| RAID_LEVELS.contains(&level), help);
        self.unique(array.items_of("devices"), "device");
        if array.get("devices").is_some_and(|devices| devices.items().is_empty()) {
            self.refuse(array, "devices", "an array of no devices", "list its devices");
        }
        let level = array.text_of("level").unwrap_or_default();
        if positive(array, "spares").is_some() && RAID_LEVELS[..RAID_LEVELS_WITHOUT_SPARES].contains(&level) {
            self.refuse(array, "spares", "spares at this level", "remove `spares`");
        }
    }

    fn luks(&mut self, volume: &Node) {
        self.expect(volume, "name", |name| !name.contains('/'), "remove the slash");
        self.label(volume, 47);
        field(volume, "keyFile").into_iter().for_each(|key| self.resource(key, false));
        let Some(clevis) = field(volume, "clevis") else { return };
        let servers = clevis.items_of("tang");
        self.unique_by(servers, "url");
        for server in servers {
            self.expect(server, "url", |url| has_scheme(url, &["http", "https"]), "write an http or https URL");
        }
        let Some(custom) = field(clevis, "custom").filter(|custom| field(custom, "pin").is_some()) else { return };
        self.expect(custom, "pin", |pin| ["tpm2", "tang", "sss"].contains(&pin), "write tpm2, tang or sss");
        if !servers.is_empty() || is_true(clevis, "tpm2") || positive(clevis, "threshold").is_some() {
            self.refuse(clevis, "custom", "`custom` beside `tang`, `tpm2` or `threshold`", "keep one or the other");
        }
    }

    fn entries(&mut self, storage: &Node, os: Option<Os>) {
        let entries = || ["files", "directories", "links"].into_iter().flat_map(|kind| storage.items_of(kind));
        let paths = |kind| storage.items_of(kind).iter().filter_map(|entry| entry.text_of("path"));
        self.unique(entries().filter_map(|entry| field(entry, "path")), "path");
        for entry in entries() {
            for account in ["user", "group"].into_iter().filter_map(|key| field(entry, key)) {
                if field(account, "id").is_some() && field(account, "name").is_some() {
                    self.refuse(account, "id", "both `id` and `name`", "keep one of them");
                }
            }
            // Such as Flatcar's OEM partition, at /usr/share/oem.
            let is_mounted =
                |path: &&str| paths("filesystems").any(|mount| std::path::Path::new(path).starts_with(mount));
            if let Some(advice) =
                entry.text_of("path").filter(|path| !is_mounted(path)).and_then(|path| os?.unwritable(path))
            {
                let error = Diagnostic::error("nothing can be provisioned here").at(entry.place(&["path"]));
                self.found.push(error.help(advice));
            }
            let is_clear = |path: &str| !paths("links").any(|link| path.starts_with(&format!("{link}/")));
            self.expect(entry, "path", is_clear, "it lies beneath a link; name the link's target instead");
        }
        for file in storage.items_of("files") {
            let contents = field(file, "contents");
            contents.into_iter().chain(file.items_of("append")).for_each(|resource| self.resource(resource, false));
            if is_true(file, "overwrite") && contents.and_then(|contents| field(contents, "source")).is_none() {
                self.refuse(file, "overwrite", "`overwrite` without contents", "add `contents.source`");
            }
        }
        for link in storage.items_of("links").iter().filter(|link| is_true(link, "hard")) {
            let is_no_directory = |target: &str| paths("directories").all(|directory| directory != target);
            self.expect(link, "target", is_no_directory, "a link to a directory cannot be `hard`");
        }
    }
}
