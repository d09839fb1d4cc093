//! A node that does what a plan says. It knows nothing of how plans are made.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::change::facts::{Account, Facts, Question, Stat};
use crate::change::marks::{self, Kind, Marks, NodeObject};
use crate::change::{Host, NodeStep, Plan, Subject, UnitChange};
use crate::layout::{NETWORKD_DIRECTORY, POD_DIRECTORY, UNIT_DIRECTORY, stem_of};
use crate::node::{File, NodeConfig, UnitState, User};
use crate::text::digest;

type Files = BTreeMap<String, Rc<File>>;

#[derive(Default)]
pub struct Model {
    files: Files,
    units: BTreeMap<String, UnitState>,
    users: BTreeMap<String, User>,
    /// Its Node, which also has what somebody else put there.
    marks: Marks,
    /// The lines that the kernel has had since the last boot, by the sysctl's name.
    sysctls: BTreeMap<String, String>,
    kernel_arguments: BTreeSet<String>,
    /// What runs, with the files that it read when it started.
    running: BTreeMap<Subject, Files>,
    /// The kernel arguments and network files of the last boot.
    booted_with: (BTreeSet<String>, Files),
}

impl Model {
    pub fn booted(config: &NodeConfig) -> Self {
        let mut marks = marks::of_config(config);
        marks.insert((Kind::Label, "theirs".to_owned()), "1".to_owned());
        let mut node = Self {
            files: config.files.iter().map(|file| (file.path.clone(), Rc::clone(file))).collect(),
            units: config.system.units.clone(),
            users: config.system.users.clone(),
            marks,
            kernel_arguments: config.system.kernel_arguments.iter().cloned().collect(),
            ..Self::default()
        };
        node.boot();
        node
    }

    fn files_where(&self, is_meant: impl Fn(&str) -> bool) -> Files {
        self.files
            .iter()
            .filter(|(path, _)| is_meant(path))
            .map(|(path, file)| (path.clone(), Rc::clone(file)))
            .collect()
    }

    fn boot(&mut self) {
        let is_network = |path: &str| path.starts_with(NETWORKD_DIRECTORY) || path.starts_with("/etc/NetworkManager/");
        self.booted_with = (self.kernel_arguments.clone(), self.files_where(is_network));
        let enabled = self.units.iter().filter(|(_, state)| **state == UnitState::Enabled);
        let units = enabled.map(|(name, _)| Subject::Unit(name.clone()));
        let manifests = self.files.keys().filter(|path| path.starts_with(POD_DIRECTORY));
        let subjects: Vec<Subject> =
            units.chain(manifests.map(|path| Subject::Pod(stem_of(path).to_owned()))).collect();
        self.running.clear();
        self.sysctls.clear();
        self.set_sysctls();
        subjects.into_iter().for_each(|subject| self.start(subject));
    }

    fn set_sysctls(&mut self) {
        for file in self.files_where(|path| path.starts_with("/etc/sysctl.d/")).values() {
            let lines = file.text().unwrap().lines().filter_map(|line| line.split_once(" = "));
            self.sysctls.extend(lines.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
    }

    /// It reads its own definition, and the files of the user's and the kubelet's settings where that names them.
    fn start(&mut self, subject: Subject) {
        let mut read = self.files_where(|path| match &subject {
            Subject::Unit(name) => {
                path.strip_prefix(UNIT_DIRECTORY).is_some_and(|it| it == name || it.starts_with(&format!("{name}.d/")))
            }
            Subject::Pod(name) => path == format!("{POD_DIRECTORY}{name}.yaml"),
        });
        let names = |path: &str| read.values().any(|file| file.text().is_some_and(|text| text.contains(path)));
        let named =
            self.files_where(|path| ["/etc/own.conf", "/etc/kubernetes/kubelet.yaml"].contains(&path) && names(path));
        read.extend(named);
        self.running.insert(subject, read);
    }

    pub fn carry_out(&mut self, plan: &Plan, wanted: &NodeConfig) {
        for step in &plan.steps {
            match step {
                NodeStep::Snapshot | NodeStep::ResetKubelet(_) | NodeStep::Start(_) => {}
                NodeStep::UpdateUser(name) => {
                    self.users.insert(name.clone(), wanted.system.users.get(name).cloned().unwrap_or_default());
                }
                NodeStep::KernelArguments { gone, new } => {
                    self.kernel_arguments.retain(|argument| !gone.contains(argument));
                    self.kernel_arguments.extend(new.iter().cloned());
                }
                NodeStep::Write(path) => drop(self.files.insert(path.clone(), Rc::clone(wanted.file(path).unwrap()))),
                NodeStep::Remove(path) => {
                    self.files.remove(path).unwrap();
                    if path.starts_with(POD_DIRECTORY) {
                        self.running.remove(&Subject::Pod(stem_of(path).to_owned()));
                    }
                }
                NodeStep::SetUnit { name, change, is_of_disk } => {
                    match change {
                        UnitChange::Enable => self.units.insert(name.clone(), UnitState::Enabled),
                        UnitChange::Disable => self.units.insert(name.clone(), UnitState::Disabled),
                        UnitChange::Mask => self.units.insert(name.clone(), UnitState::Masked),
                        UnitChange::Unmask | UnitChange::Retire => self.units.remove(name),
                    };
                    if *change != UnitChange::Enable && !is_of_disk {
                        self.running.remove(&Subject::Unit(name.clone()));
                    }
                }
                NodeStep::Restart(Subject::Unit(name)) if name == "systemd-sysctl.service" => self.set_sysctls(),
                NodeStep::Restart(Subject::Unit(name)) if self.units.get(name) != Some(&UnitState::Enabled) => {}
                NodeStep::Restart(subject) => self.start(subject.clone()),
            }
        }
        for change in &plan.marks.changes {
            let mark = (change.kind, change.key.clone());
            match &change.value {
                Some(value) => self.marks.insert(mark, value.clone()),
                None => self.marks.remove(&mark),
            };
        }
        if plan.needs_reboot {
            self.boot();
        }
    }

    pub fn probe(&self, wanted: &NodeConfig) -> Facts {
        let mut question = Question::default();
        question.add(wanted, true);
        let stat = |file: &File| {
            let (user, group) =
                file.owner.as_deref().and_then(|owner| owner.split_once(':')).unwrap_or(("root", "root"));
            let [user, group] = [user, group].map(|name| ["1".to_owned(), name.to_owned()]);
            Stat { digest: digest(&file.content, 64), mode: file.mode, user, group }
        };
        let text = |path: &String| Some((path.clone(), self.files.get(path)?.text()?.to_owned()));
        let account = |user: &User| Account {
            is_kubekilns: true,
            keys: user.ssh_authorized_keys.clone(),
            groups: ["own".to_owned()].into_iter().chain(user.groups.clone()).collect(),
            password: String::new(),
            shell: user.shell.clone().unwrap_or_default(),
        };
        let leaving = self.files.keys().filter(|path| wanted.file(path).is_none());
        let node = NodeObject::Seen(self.marks.clone());
        Facts {
            files: self.files.iter().map(|(path, file)| (path.clone(), stat(file))).collect(),
            texts: question.texts.iter().chain(leaving).filter_map(text).collect(),
            units: self.units.iter().map(|(name, state)| (name.clone(), state.name().to_owned())).collect(),
            users: self.users.iter().map(|(name, user)| (name.clone(), account(user))).collect(),
            liveness: BTreeMap::new(),
            host: Host { is_live: true, has_certificates: true, node, ..Host::default() },
        }
    }

    /// The names of what differs. A disabled unit is as good as one with no state, and a user with nothing as none.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        fn differing<K: Ord + std::fmt::Debug, V: PartialEq>(
            one: &BTreeMap<K, V>,
            other: &BTreeMap<K, V>,
        ) -> Vec<String> {
            one.keys()
                .chain(other.keys())
                .filter(|key| one.get(key) != other.get(key))
                .map(|key| format!("{key:?}"))
                .collect()
        }
        let [our_units, their_units] = [self, other]
            .map(|node| BTreeMap::from_iter(node.units.iter().filter(|(_, state)| **state != UnitState::Disabled)));
        let [our_users, their_users] = [self, other]
            .map(|node| BTreeMap::from_iter(node.users.iter().filter(|(_, user)| **user != User::default())));
        let boot = (self.booted_with != other.booted_with).then(|| "the boot".to_owned());
        let lists = [
            differing(&self.files, &other.files),
            differing(&our_units, &their_units),
            differing(&our_users, &their_users),
            differing(&self.marks, &other.marks),
            differing(&self.sysctls, &other.sysctls),
            differing(&self.running, &other.running),
        ];
        lists.into_iter().flatten().chain(boot).collect()
    }
}
