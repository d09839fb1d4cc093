//! etcd's data, and how its members know each other.

use super::trust::{self, CLIENTS_OF_ETCD};
use super::{is_lowered, is_turned_off};
use crate::change::state::Outcome;
use crate::change::state::read::{Side, programs, variable};
use crate::change::state::rule::{Change, Form, StateRule, Subject};
use crate::change::state::watch::{Syntax, Watch, above, escaped};
use crate::layout::{ETCD_DATA, NODE_ENV, OWNED_BY_NODE, OWNED_BY_ROLE, resolved};
use crate::node::NodeConfig;

const DEFAULT_QUOTA: u64 = 2 << 30;
const QUOTA: &str = "--quota-backend-bytes";

const MOVED_DATA: &str = "and the mounts behind it cannot change, because etcd would start without its data: keep \
    them and use `mounts` for another disk, or replace the masters one at a time";

pub static ETCD: Subject = Subject { name: "etcd", read: programs::etcd, syntax: Syntax::Etcd, rules: RULES };

const RULES: &[StateRule] = &[
    StateRule::refused(&["--data-dir"], MOVED_DATA).form(Form::Folder).watched(folders),
    StateRule::refused(&["--wal-dir"], MOVED_DATA).form(Form::Folder),
    StateRule::compares(&["--config-file"], config_file).form(Form::Path),
    StateRule::refused(
        &["--name"],
        "cannot change, because a restore and a new master find this member by its name: keep it, or replace the \
         master",
    )
    .unset_is("default"),
    StateRule::depends(&["--initial-advertise-peer-urls"], |change| {
        change.refused_if(
            is_same_machine(change),
            "is read only when the member joins, so the others would go on using the old URL: keep it, or replace the \
             master",
        )
    })
    .form(Form::Set),
    StateRule::depends(&["--listen-peer-urls"], peer_listeners).unset_is("http://localhost:2380").form(Form::Set),
    StateRule::depends(&["--listen-client-urls"], client_listeners).unset_is("http://localhost:2379").form(Form::Set),
    StateRule::compares(&["--peer-trusted-ca-file", "--peer-ca-file"], trust::authorities)
        .form(Form::File)
        .watched(|side| trust::watch(side, "--peer-trusted-ca-file")),
    StateRule::compares(&["--trusted-ca-file", "--ca-file"], trust::authorities)
        .form(Form::File)
        .watched(|side| trust::watch(side, "--trusted-ca-file")),
    StateRule::depends(&["--peer-client-cert-file", "--peer-cert-file"], |it| {
        trust::certificate(it, "the other members")
    })
    .form(Form::File),
    StateRule::depends(&["--cert-file"], |change| trust::certificate(change, CLIENTS_OF_ETCD)).form(Form::File),
    StateRule::depends(&["--peer-cert-allowed-cn"], |change| {
        change.refused_if(
            !change.new.is_empty() && !change.new.iter().any(|name| name == "etcd" || change.old.contains(name)),
            "would shut out the other members, whose certificates have the name `etcd`: allow that name",
        )
    })
    .form(Form::Set),
    StateRule::note(&["--peer-cert-allowed-hostname"], "shuts out each member whose certificate lacks that name"),
    StateRule::depends(&["--force-new-cluster"], |change| {
        change.refused_if(
            !is_turned_off(change),
            "would drop every other member at each start, and split the cluster: after a lost majority, restore a \
             snapshot",
        )
    })
    .unset_is("false")
    .form(Form::Switch),
    StateRule::depends(&[QUOTA], |change| {
        change.refused_if(
            quota(change.after) < quota(change.before),
            "cannot be lowered, because etcd refuses all writes if its data is larger: keep it, which costs nothing \
             until it is used, or replace the masters one at a time",
        )
    })
    .watched(larger_quotas),
    StateRule::depends(&["--max-request-bytes"], |change| {
        change.note_if(is_lowered(change), "is lowered, so stored objects that are larger can no longer be changed")
    })
    .unset_is("1572864")
    .unwatched(),
    StateRule::depends(&["--enable-v2"], |change| {
        change.refused_if(
            change.after.is_classic() && is_turned_off(change),
            "cannot be turned off on Container Linux, where flannel keeps its leases in the version 2 store: keep it \
             on",
        )
    })
    .form(Form::Switch)
    .watched(|side| Watch::same_if(side.is_classic())),
    StateRule::depends(&["--experimental-enable-v2v3"], |change| {
        change.refused_if(
            change.after.is_classic(),
            "would hide the version 2 store that has flannel's leases: keep it as it was",
        )
    })
    .watched(|side| Watch::same_if(side.is_classic())),
    StateRule::depends(&["--v2-deprecation"], |change| {
        change
            .irreversible("deletes the version 2 store")
            .filter(|_| matches!(change.new_text(), "write-only-drop-data" | "gone"))
    }),
    StateRule::depends(&["--unsafe-no-fsync"], |change| {
        change.note_if(!is_turned_off(change), "lets a crash or a power cut destroy this member's data")
    })
    .unset_is("false")
    .form(Form::Switch)
    .unwatched(),
];

/// The hosts of the cluster's members, which are the masters' addresses.
pub fn member_hosts(config: &NodeConfig) -> Vec<String> {
    let side = Side::of(&ETCD, config);
    side.items("--initial-cluster").into_iter().filter_map(Url::parse).map(|url| url.host.to_owned()).collect()
}

pub struct Url<'t> {
    scheme: &'t str,
    pub host: &'t str,
    port: &'t str,
}

impl<'t> Url<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let (host, port) = rest.trim_end_matches('/').rsplit_once(':')?;
        Some(Self { scheme, host: host.trim_matches(['[', ']']), port })
    }

    pub fn is_local(&self) -> bool {
        ["127.0.0.1", "::1", "localhost"].contains(&self.host)
    }

    fn serves(&self, url: &Url) -> bool {
        let has_host =
            self.host == url.host || ["0.0.0.0", "::"].contains(&self.host) || self.is_local() && url.is_local();
        (self.scheme, self.port) == (url.scheme, url.port) && has_host
    }
}

/// A master with another address is provisioned anew, and joins as a new member.
fn is_same_machine(change: &Change) -> bool {
    let [old, new] = [change.before, change.after].map(|side| variable(side.config, NODE_ENV, "NODE_IP"));
    old.is_none() || old == new
}

/// Whether etcd stops answering at a URL that it has advertised.
fn stops_serving(change: &Change, advertised: &str) -> bool {
    let is_served =
        |url: &Url, listeners: &[String]| listeners.iter().filter_map(|it| Url::parse(it)).any(|it| it.serves(url));
    let mut urls = change.before.items(advertised).into_iter().filter_map(Url::parse);
    is_same_machine(change) && urls.any(|url| is_served(&url, change.old) && !is_served(&url, change.new))
}

fn peer_listeners(change: &Change) -> Option<Outcome> {
    change.refused_if(
        stops_serving(change, "--initial-advertise-peer-urls"),
        "must keep the scheme, address and port at which the other members know this one: add URLs beside it, or \
         replace the master",
    )
}

fn client_listeners(change: &Change) -> Option<Outcome> {
    let has_tls = |urls: &[String]| urls.iter().any(|url| url.starts_with("https:"));
    if has_tls(change.old) != has_tls(change.new) {
        return change
            .refused("cannot turn TLS on or off, which etcd's clients and backups expect as it is: keep the scheme");
    }
    let is_lost = stops_serving(change, "--advertise-client-urls");
    if change.after.config.file("/etc/systemd/system/flanneld.service.d/10-kubekiln.conf").is_some() {
        return change
            .refused_if(is_lost, "must keep the URL at which every node's flannel reaches etcd: add URLs beside it");
    }
    change.note_if(is_lost, "drops the URL at which clients on other machines reach this member")
}

/// What a file that can be read says is judged setting by setting.
fn config_file(change: &Change) -> Option<Outcome> {
    let is_hidden = |side: &Side, path: &str| side.settings.unread.iter().any(|unread| unread == path);
    let is_hidden = is_hidden(change.before, change.old_text()) || is_hidden(change.after, change.new_text());
    change.refused_if(
        change.old != change.new && is_hidden,
        "replaces all of etcd's flags, and the file cannot be read to see that the data and the members stay: give it \
         in `files` with `secret: false`, or use flags",
    )
}

fn quota(side: &Side) -> u64 {
    match side.text(QUOTA).and_then(|text| crate::go::integer(text, 64).ok()) {
        None | Some(0) => DEFAULT_QUOTA,
        // A negative quota is none.
        Some(bytes) => u64::try_from(bytes).unwrap_or(u64::MAX),
    }
}

fn larger_quotas(side: &Side) -> Watch {
    match quota(side) {
        u64::MAX => Watch::default(),
        ..DEFAULT_QUOTA => Watch::same(),
        bytes => Watch::pattern(format!(r#"(backend-bytes|BACKEND_BYTES)[=: "]+(-|{})"#, above(bytes))),
    }
}

/// The flag, and each mount and volume that names the data's folders.
fn folders(side: &Side) -> Watch {
    let mut folders = std::collections::BTreeSet::from([ETCD_DATA.to_owned()]);
    for folder in ["--data-dir", "--wal-dir"].into_iter().filter_map(|flag| side.text(flag)) {
        let folder = resolved("", folder);
        folders.extend(side.settings.places_of(&folder).into_iter().filter(|place| place.starts_with('/')));
        folders.insert(folder);
    }
    let folders = crate::text::joined(folders.iter().map(|folder| escaped(folder)), "|");
    let watch = Watch::same().and(format!(r#"([pP]ath: "?|(source|target)=)({folders})[^}}\\]*"#));
    if !side.is_classic() {
        return watch;
    }
    // A drop-in that goes may have had any variable, and only the lists of owned files still name it.
    let own = ["20-kubekiln-proxy", "20-etcd-join"].map(|name| format!("etcd-member.service.d/{name}.conf"));
    let dropins = Watch::pattern(r"etcd-member\.service\.d/.*").or_new().tolerating(own);
    watch.with_contents(vec![OWNED_BY_ROLE.to_owned(), OWNED_BY_NODE.to_owned()], dropins)
}
