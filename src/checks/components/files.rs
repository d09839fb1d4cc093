//! Whether each path that the user's settings name is on the node, and whether its program can see it.

use super::shared_rules::UNMOUNTED_PATH;
use super::world::World;
use crate::components::Name;
use crate::components::derived::{Mount, RenderedPod, innermost};
use crate::components::model::{Access, Need, Part};
use crate::diagnostic::common_rules::READ_ONLY_PATH;
use crate::diagnostic::{Diagnostic, Severity, closest, rules};
use crate::document::parse_yaml;
use crate::layout::{CLASSIC_KUBELET_SEES, ETCD_DATA, folder_of, is_system_path, is_within};
use crate::source::Source;

rules! {
    /// A setting names a file that cannot be on the node. It is a warning if the file might be there.
    MISSING_FILE = ("missing-file", Components, Either);
    /// A program would write to a read-only mount.
    READ_ONLY_MOUNT = ("read-only-mount", Components, Either);
}

/// What Container Linux's wrappers mount, and kubekiln's units add to that, besides `kube_certs_path`.
const UNDER_RKT: [(Name, &[&str]); 2] =
    [(Name::Kubelet, &CLASSIC_KUBELET_SEES), (Name::Etcd, &[ETCD_DATA, "/etc/ssl/certs"])];

pub fn check(world: &World, part: &Part, found: &mut Vec<Diagnostic>) {
    let profile = &world.setup.facts.profile;
    let extra_volumes = profile.settings.extra_volumes.of(part.name.key()).filter(|volumes| !volumes.is_empty());
    if part.needs.is_empty() && extra_volumes.is_none() {
        return;
    }
    let mounts = mounts(world, part);
    for (path, _) in extra_volumes.into_iter().flatten().filter(|(_, volume)| !volume.read_only) {
        if mounts.iter().flatten().any(|mount| mount.path == *path && !mount.is_writable) {
            let error =
                Diagnostic::error(format!("the pod has {path} mounted read-only already")).rule(READ_ONLY_MOUNT);
            let place = profile.place(&["extra_volumes", part.name.key(), path]);
            found.push(error.at(place).help("use a folder below it, or one of its own"));
        }
    }
    for need in &part.needs {
        let check = Check { world, name: part.name, need };
        let finding = match &mounts {
            Some(mounts) => check.in_pod(mounts),
            None => check.on_host(&need.path).or_else(|| check.under_rkt()),
        };
        // `check` cannot see into a secret, and must not pass what `render` refuses.
        let severity = |finding: &Diagnostic| if need.is_from_secret { Severity::Warning } else { finding.severity };
        found.extend(
            finding.map(|finding| Diagnostic { severity: severity(&finding), ..finding }.at(need.place.as_ref())),
        );
    }
}

/// `None` if the component has no pod among this node's files.
fn mounts(world: &World, part: &Part) -> Option<Vec<Mount>> {
    let facts = &world.setup.facts;
    let declared = part.name.component().files.iter().find(|file| file.is_pod && (file.when)(facts))?;
    let parsed = parse_yaml(&Source::new("", world.config.file(&declared.path)?.text()?)).ok()?;
    Some(RenderedPod::find(parsed.documents.iter().map(|(root, _)| root))?.mounts(facts.resolver))
}

struct Check<'a> {
    world: &'a World<'a>,
    name: Name,
    need: &'a Need,
}

impl Check<'_> {
    /// Such as "`--config` names /etc/x".
    fn subject(&self) -> String {
        let path = if self.need.is_from_secret { "a path" } else { &self.need.path };
        format!("{} names {path}", self.need.named_by)
    }

    fn in_pod(&self, mounts: &[Mount]) -> Option<Diagnostic> {
        let need = self.need;
        let Some(mount) = innermost(mounts, &need.path) else { return self.outside_mounts() };
        if need.access == Access::Writes && !mount.is_writable {
            let message = format!("{}, but the pod has {} mounted read-only", self.subject(), mount.path);
            return Some(Diagnostic::error(message).rule(READ_ONLY_MOUNT).help("use a folder of its own"));
        }
        let on_host = format!("{}{}", mount.on_host.as_ref()?, &need.path[mount.path.len()..]);
        let config = self.world.config;
        if config.file(&need.path).is_some() && config.file(&on_host).is_none() {
            let message = format!("{}, but the pod has another folder mounted at {}", self.subject(), mount.path);
            let help = "put the file in a folder of its own, or in /etc/kubernetes/config";
            return Some(Diagnostic::error(message).rule(UNMOUNTED_PATH).help(help));
        }
        self.on_host(&on_host)
    }

    fn outside_mounts(&self) -> Option<Diagnostic> {
        let need = self.need;
        let (consequence, help) = match need.access {
            Access::Writes => (
                "what is written there goes with the container",
                "use a folder of its own that the host can write to, such as /var/log/kubernetes".to_owned(),
            ),
            _ if is_system_path(&need.path) => return None,
            _ if !self.world.has(&need.path, need.is_folder) && need.access != Access::Connects => {
                return self.on_host(&need.path);
            }
            _ => ("the program cannot see it", format!("add it to `extra_volumes.{}`", self.name.key())),
        };
        let message = format!("{}, which the pod does not mount, so {consequence}", self.subject());
        Some(Diagnostic::warning(message).rule(UNMOUNTED_PATH).help(help))
    }

    /// `path` is where the host has what the program sees at the need's path.
    fn on_host(&self, path: &str) -> Option<Diagnostic> {
        let world = self.world;
        let need = self.need;
        match need.access {
            Access::Writes => {
                let advice = world.setup.facts.given.os.unwritable(path)?;
                let warning = Diagnostic::warning(format!("{}, which cannot be written", self.subject()));
                return Some(warning.rule(READ_ONLY_PATH).help(advice));
            }
            _ if world.has(path, need.is_folder) => return None,
            Access::MayRead if need.is_folder => return None,
            // Only the folder can be told from a server's unit or pod.
            Access::Connects if world.users_mention(folder_of(path)) => return None,
            Access::Reads | Access::MayRead | Access::Connects => {}
        }
        let maker = world.maker_of(path);
        let message = match &maker {
            Some(maker) => format!("{}, which the node has only if {maker} makes it", self.subject()),
            None => format!("{}, which nothing puts on the node", self.subject()),
        };
        let is_fatal = maker.is_none() && need.access == Access::Reads;
        let finding = if is_fatal { Diagnostic::error(message) } else { Diagnostic::warning(message) };
        Some(finding.rule(MISSING_FILE).help(self.advice(path)))
    }

    fn advice(&self, path: &str) -> String {
        let facts = &self.world.setup.facts;
        let certificates = self.world.certificates();
        let rendered = self.world.config.files.iter().map(|file| file.path.as_str());
        let known: Vec<&str> = rendered.chain(certificates.iter().map(String::as_str)).collect();
        let has_same_name = |other: &&str| other.rsplit('/').next() == path.rsplit('/').next();
        let meant = known.iter().copied().find(has_same_name).or_else(|| closest(path, known.iter().copied()));
        let is_on_others = facts.params.role_models.iter().any(|it| it.profile.files.iter().any(|it| it.path == path));
        match meant {
            _ if self.need.access == Access::Connects => "run the server of that socket with a unit".to_owned(),
            _ if is_on_others => format!("another role has it in `files`; give it to this {} too", facts.machine.role),
            Some(meant) => format!("did you mean {meant}? If not, add it to `files`"),
            None => "add it to `files`".to_owned(),
        }
    }

    fn under_rkt(&self) -> Option<Diagnostic> {
        let facts = &self.world.setup.facts;
        let (_, mounted) = UNDER_RKT.iter().find(|(name, _)| *name == self.name).filter(|_| facts.cluster.classic)?;
        let path = &self.need.path;
        let is_seen = is_system_path(path)
            || mounted.iter().chain([&facts.given.kube_certs_path.as_str()]).any(|folder| is_within(path, folder))
            || self.world.has_overrides
            || self.world.users_mention("RKT_RUN_ARGS");
        let message = format!("{}, which rkt does not mount for {}", self.subject(), self.name.key());
        let help = format!("use a path in {}, or add a volume to RKT_RUN_ARGS with a drop-in", mounted[0]);
        (!is_seen).then(|| Diagnostic::warning(message).rule(UNMOUNTED_PATH).help(help))
    }
}
