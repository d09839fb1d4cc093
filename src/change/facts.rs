//! What a probe reports of a node, and how that reads as a config.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::hold::ETCD_DISK;
use super::liveness::{self, Liveness};
use super::record::{FIRST_BOOT_DIGEST, LEDGERS, LISTED_ARGUMENTS, Record, fixed_lines, setting};
use super::{Host, Observed, demands, kernel, keys, marks, state};
use crate::components::model::Runner;
use crate::layout::{POD_DIRECTORY, PROVISIONED, folder_of};
use crate::node::{File, NodeConfig, System, UnitState, User};
use crate::text::digest;

/// In a question, this stands for the node's `kube_certs_path`.
const ENCRYPTION_CONFIG: &str = "CERTS/encryption.yaml";

/// What a probe is asked for, besides all that the node lists as kubekiln's.
#[derive(Default)]
pub struct Question {
    pub files: BTreeSet<String>,
    /// The files whose text is needed too.
    pub texts: BTreeSet<String>,
    pub units: BTreeSet<String>,
    /// The units that it says how they run.
    pub watched: BTreeSet<String>,
    pub users: BTreeSet<String>,
    /// Whether it may read files that only root can.
    pub reads_secrets: bool,
}

pub struct Stat {
    pub digest: String,
    pub mode: u32,
    /// Each by number and by name.
    pub user: [String; 2],
    pub group: [String; 2],
}

pub struct Account {
    /// False for one of the system's, which has groups that kubekiln did not give it.
    pub is_kubekilns: bool,
    /// The first is its own.
    pub groups: Vec<String>,
    pub keys: Vec<String>,
    /// The digest of the password's hash.
    pub password: String,
    pub shell: String,
}

#[derive(Default)]
pub struct Facts {
    pub files: BTreeMap<String, Stat>,
    pub texts: BTreeMap<String, String>,
    /// What `systemctl is-enabled` says.
    pub units: BTreeMap<String, String>,
    pub liveness: BTreeMap<String, Liveness>,
    pub users: BTreeMap<String, Account>,
    pub host: Host,
}

/// What is known of the wanted config, besides its files.
pub struct Knowledge {
    /// If not, a secret that the node has counts as the wanted one.
    pub has_secrets: bool,
    /// What a node of 0.1.0 has in its record for these settings: one digest of `ignition` and all kernel arguments.
    /// `None` if a secret that was not read is part of it.
    pub whole_digest: Option<String>,
}

impl Question {
    /// Adds what a plan needs to know for a node that may get `config`.
    pub fn add(&mut self, config: &NodeConfig, has_secrets: bool) {
        self.files.extend(config.files.iter().map(|file| file.path.clone()));
        self.units.extend(config.system.units.keys().cloned());
        self.watched.extend(liveness::watched(config).into_iter().map(str::to_owned));
        self.users.extend(config.system.users.keys().cloned());
        let is_readable = |path: &String| has_secrets || config.file(path).is_none_or(|file| !file.provenance.secret);
        let of_kernel = config.files.iter().map(|file| file.path.as_str()).filter(|path| kernel::is_setting(path));
        let texts = Record::files().chain(marks::FILES).chain(marks::FIRST_FILES).map(str::to_owned);
        self.texts.extend(texts.chain(of_kernel.map(str::to_owned)).chain(state::files(config)).filter(is_readable));
        self.reads_secrets = has_secrets;
        if has_secrets {
            let lists = keys::paths().filter(|path| config.file(path).is_some());
            self.texts.extend(lists.chain([keys::RECORD, ENCRYPTION_CONFIG].map(str::to_owned)));
        }
    }
}

impl Facts {
    /// Empty if the node has no such file.
    pub fn text(&self, path: &str) -> &str {
        self.texts.get(path).map_or("", String::as_str)
    }

    /// Whatever is as `wanted` has it is given in that config's own terms, so that the two compare as equal.
    pub fn observed(&self, wanted: &NodeConfig, knowledge: &Knowledge) -> Observed {
        let owned: BTreeSet<&str> = LEDGERS.iter().flat_map(|path| self.text(path).lines()).collect();
        // The node itself notes the disk's UUID beside the setting.
        let is_setting = |path: &str| path.starts_with(ETCD_DISK) && !path.ends_with(".uuid");
        let is_kubekilns = |path: &str| {
            owned.contains(path) || wanted.file(path).is_some() || LEDGERS.contains(&path) || is_setting(path)
        };
        let (own, others): (Vec<_>, Vec<_>) = self.files.iter().partition(|(path, _)| is_kubekilns(path));
        let files = own.into_iter().map(|(path, stat)| self.file(path, stat, wanted.file(path), knowledge));
        let system = System {
            units: self.units(&owned, wanted),
            users: self.users(&owned, &wanted.system, knowledge),
            ..self.first_boot(wanted, knowledge)
        };
        let strays = others.into_iter().map(|(path, _)| path);
        let strays = strays.filter(|path| folder_of(path) == POD_DIRECTORY.trim_end_matches('/')).cloned();
        let certs = setting(self.text(PROVISIONED), "kube_certs_path").unwrap_or_default();
        let host = Host {
            strays: strays.collect(),
            key_steps: self.text(keys::RECORD).to_owned(),
            encryption_config: self.texts.get(&ENCRYPTION_CONFIG.replace("CERTS", certs)).cloned(),
            troubles: self.troubles(wanted),
            has_applied_addons: self.liveness.get(Runner::ADDON_UNIT) == Some(&Liveness::Active),
            first_marks: marks::of_texts(marks::FIRST_FILES.map(|path| self.text(path))),
            ..self.host.clone()
        };
        Observed { config: NodeConfig::new(files.collect(), Rc::new(system)), host }
    }

    /// Before the kubelet's first start, the units are still waiting for each other.
    pub fn troubles(&self, wanted: &NodeConfig) -> Vec<(String, Liveness)> {
        let runners = demands::pod_runners(wanted);
        let trouble = |name: &str| {
            let liveness = *self.liveness.get(name).filter(|_| self.host.is_live)?;
            let is_enabled = wanted.system.units.contains_key(name) || runners.contains(&name);
            liveness.is_trouble(is_enabled).then(|| (name.to_owned(), liveness))
        };
        liveness::watched(wanted).into_iter().filter_map(trouble).collect()
    }

    fn file(&self, path: &str, stat: &Stat, wanted: Option<&Rc<File>>, knowledge: &Knowledge) -> Rc<File> {
        let text = self.texts.get(path);
        let mut file =
            File::new(path, text.cloned().unwrap_or_else(|| format!("<unread {}>\n", stat.digest)), stat.mode);
        file.owner = Some(format!("{}:{}", stat.user[0], stat.group[0]));
        let Some(wanted) = wanted else { return Rc::new(file) };
        let is_unknown = if path == PROVISIONED {
            knowledge.whole_digest.is_none()
                && fixed_lines(self.text(path)).eq(fixed_lines(wanted.text().unwrap_or_default()))
        } else {
            !knowledge.has_secrets && wanted.provenance.secret
        };
        if is_unknown || stat.digest == digest(&wanted.content, 64) {
            file.content.clone_from(&wanted.content);
        }
        let (user, group) = wanted.owner.as_deref().and_then(|owner| owner.split_once(':')).unwrap_or(("root", "root"));
        if stat.user.iter().any(|it| it == user) && stat.group.iter().any(|it| it == group) {
            file.owner.clone_from(&wanted.owner);
        }
        if file == **wanted { Rc::clone(wanted) } else { Rc::new(file) }
    }

    /// The states that the node was given, without those wanted ones that systemd no longer has.
    fn units(&self, owned: &BTreeSet<&str>, wanted: &NodeConfig) -> BTreeMap<String, UnitState> {
        // No list names the units that only a Heat stack has.
        let listed: BTreeSet<&str> =
            Record(wanted).lines(&LEDGERS).filter_map(|line| Some(line.split_once(' ')?.1)).collect();
        let wanted = &wanted.system;
        let unlisted = wanted.units.iter().filter(|(name, _)| !listed.contains(name.as_str()));
        let given = owned.iter().filter_map(|line| {
            let (word, name) = line.split_once(' ')?;
            Some((name.to_owned(), UnitState::named(word)?))
        });
        let holds = |(name, state): &(String, UnitState)| {
            let actual = self.units.get(name).map_or("", String::as_str);
            wanted.units.get(name).is_none_or(|wanted| {
                wanted == state
                    && match state {
                        UnitState::Enabled => {
                            actual.starts_with("enabled") || ["static", "alias", "indirect"].contains(&actual)
                        }
                        UnitState::Disabled => !["enabled", "masked"].contains(&actual),
                        UnitState::Masked => actual == "masked",
                    }
            })
        };
        given.chain(unlisted.map(|(name, state)| (name.clone(), *state))).filter(holds).collect()
    }

    /// The users that the node was given, without those wanted ones whose account falls short.
    fn users(&self, owned: &BTreeSet<&str>, wanted: &System, knowledge: &Knowledge) -> BTreeMap<String, User> {
        let user = |name: &str| {
            let account = self.users.get(name)?;
            let Some(wanted) = wanted.users.get(name) else { return Some((name.to_owned(), User::default())) };
            let is_set = |hash: &&String| !knowledge.has_secrets || digest(hash.as_bytes(), 64) == account.password;
            let counts = |(index, group): &(usize, &String)| {
                wanted.groups.contains(group) || (account.is_kubekilns && *index > 0)
            };
            let had = User {
                ssh_authorized_keys: account.keys.clone(),
                groups: account.groups.iter().enumerate().filter(counts).map(|(_, group)| group.clone()).collect(),
                shell: Some(account.shell.clone()),
                password_hash: wanted.password_hash.as_ref().filter(is_set).cloned(),
            };
            super::users::fulfils(name, &had, wanted).then(|| (name.to_owned(), wanted.clone()))
        };
        owned.iter().filter_map(|line| line.strip_prefix("user ")).filter_map(user).collect()
    }

    /// Of `ignition` a node has only a digest. So has it of its kernel arguments, if one is a secret or 0.1.0 gave them.
    fn first_boot(&self, wanted: &NodeConfig, knowledge: &Knowledge) -> System {
        let value = |key| (setting(self.text(PROVISIONED), key), Record(wanted).setting(PROVISIONED, key));
        let ((had_digest, wanted_digest), (listed, to_list)) = (value(FIRST_BOOT_DIGEST), value(LISTED_ARGUMENTS));
        let is_whole =
            listed.is_none() && (knowledge.whole_digest.is_none() || had_digest == knowledge.whole_digest.as_deref());
        let mut system = System { other: wanted.system.other.clone(), ..System::default() };
        if is_whole || (listed == to_list && had_digest == wanted_digest) {
            system.kernel_arguments.clone_from(&wanted.system.kernel_arguments);
        } else {
            system.kernel_arguments = listed.unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        }
        if !is_whole && knowledge.whole_digest.is_some() && had_digest != wanted_digest {
            system.other.insert(FIRST_BOOT_DIGEST.to_owned(), had_digest.into());
        }
        system
    }
}
