//! What a node has to show before a file is written, and afterwards.

use super::impact::{Effect, Effects};
use super::record::{KUBELET_FILES, LEDGERS, Record};
use super::{Need, Subject, Workload};
use crate::components::derived::catalogue;
use crate::components::model::{Runner, settings_in};
use crate::document::{Node, parse_yaml};
use crate::layout::{
    ADDON_DIRECTORY, ADDON_PLAN, CONTAINERD_CONFIG, NETWORKD_DIRECTORY, OWN_PROFILES, PKI_DIRECTORY, POD_DIRECTORY,
    UNIT_DIRECTORY, folder_of, stem_of,
};
use crate::node::{File, NodeConfig, UnitState};
use crate::source::Source;

const KUBELET_UNIT: &str = KUBELET_FILES[1];

/// A static pod whose containers are meant to keep running, so that they can be waited for.
pub struct LastingPod {
    pub name: String,
    pub containers: usize,
}

pub fn needs(file: &File, effects: &Effects, config: &NodeConfig) -> Vec<Need> {
    let mut needs = owners(file, config);
    needs.extend(effects.contains(&Effect::unit("kubekiln-download.service")).then_some(Need::Downloads));
    needs.extend(interface(file, config).map(Need::Interface));
    needs.extend(disk(file, config));
    let mut images: Vec<String> = workloads(file).into_iter().flat_map(|workload| workload.images).collect();
    if file.path.starts_with(POD_DIRECTORY) {
        images.extend(settings_in(file).iter().filter_map(|pod| pod.get("spec")).flat_map(images_of));
    } else if file.path == CONTAINERD_CONFIG || (file.path == KUBELET_UNIT && Record(config).is_classic()) {
        images.extend(pause_image(config));
    }
    needs.extend(pulls(images, config));
    let lines = file.text().filter(|_| file.unit().is_some()).unwrap_or_default().lines();
    let of_rkt = lines.filter_map(|line| line.strip_prefix("ExecStartPre=/opt/kubekiln/bin/fetch-image "));
    needs.extend(of_rkt.map(|image| Need::RktImage(image.to_owned())));
    needs
}

/// None where the kubelet has a credential provider, which only it can ask.
pub fn pulls(images: Vec<String>, config: &NodeConfig) -> Vec<Need> {
    let has_provider =
        || Record(config).text(KUBELET_UNIT).replace('_', "-").contains("--image-credential-provider-config");
    if images.is_empty() || has_provider() { Vec::new() } else { images.into_iter().map(Need::Image).collect() }
}

fn owners(file: &File, config: &NodeConfig) -> Vec<Need> {
    let Some((user, group)) = file.owner.as_deref().and_then(|owner| owner.split_once(':')) else { return Vec::new() };
    let is_given = |name: &str| name == "root" || name.parse::<u32>().is_ok() || config.system.users.contains_key(name);
    let user = (!is_given(user)).then(|| Need::User(user.to_owned()));
    user.into_iter().chain((!is_given(group)).then(|| Need::Group(group.to_owned()))).collect()
}

/// The card that one of kubekiln's network files is for, unless the config itself makes or names it.
fn interface(file: &File, config: &NodeConfig) -> Option<String> {
    let text = file.text()?;
    let value = |key| super::record::setting(text, key);
    let (name, mac) = if file.path.starts_with(OWN_PROFILES) {
        value("type").filter(|kind| *kind == "ethernet")?;
        (value("interface-name"), value("mac-address"))
    } else if file.path.starts_with(NETWORKD_DIRECTORY) && file.path.ends_with(".network") {
        catalogue::at(&file.path)?;
        (value("Name"), value("MACAddress"))
    } else {
        return None;
    };
    let Some(name) = name else { return mac.map(str::to_lowercase) };
    let gives_name = |other: &&std::rc::Rc<File>| {
        let endings = [(".netdev", "\nName="), (".link", "\nName="), (".rules", "NAME=\"")];
        let mut starts = endings.into_iter().filter(|(ending, _)| other.path.ends_with(ending));
        starts.any(|(_, start)| other.text().is_some_and(|text| text.contains(&format!("{start}{name}"))))
    };
    config.files.iter().find(gives_name).is_none().then(|| name.to_owned())
}

fn disk(file: &File, config: &NodeConfig) -> Option<Need> {
    file.unit().filter(|(unit, _)| config.system.is_disk_unit(unit))?;
    let value = |key| Some(file.text()?.lines().find_map(|line| line.strip_prefix(key))?.to_owned());
    Some(Need::Disk { device: value("What=")?, format: value("Type=")? })
}

fn images_of(spec: &Node) -> Vec<String> {
    let containers = spec.items_of("initContainers").iter().chain(spec.items_of("containers"));
    let pulled = containers.filter(|container| container.text_of("imagePullPolicy") != Some("Never"));
    pulled.filter_map(|container| container.text_of("image")).map(str::to_owned).collect()
}

/// The value of the first `key = "value"` in containerd's settings, in whichever table.
pub fn containerd_setting(config: &NodeConfig, key: &str) -> Option<String> {
    let mut assignments = Record(config).text(CONTAINERD_CONFIG).lines().filter_map(|line| line.split_once('='));
    let (_, value) = assignments.find(|(name, _)| name.trim() == key)?;
    Some(value.trim().trim_matches(['"', '\'']).to_owned()).filter(|value| !value.is_empty())
}

pub fn pause_image(config: &NodeConfig) -> Option<String> {
    let of_kubelet = || {
        let (_, rest) = Record(config).text(KUBELET_UNIT).split_once("--pod-infra-container-image=")?;
        rest.split(|c: char| c.is_whitespace() || c == '"').next().map(str::to_owned)
    };
    containerd_setting(config, "sandbox_image").or_else(|| containerd_setting(config, "sandbox")).or_else(of_kubelet)
}

/// None unless `file` is one of kubekiln's own add-ons.
pub fn workloads(file: &File) -> Vec<Workload> {
    let is_own_addon = folder_of(&file.path) == ADDON_DIRECTORY.trim_end_matches('/');
    let text = file.text().filter(|_| is_own_addon && catalogue::at(&file.path).is_some());
    let documents = text.and_then(|text| parse_yaml(&Source::new("", text)).ok()).map(|parsed| parsed.documents);
    documents.unwrap_or_default().iter().filter_map(|(object, _)| workload(object)).collect()
}

fn workload(object: &Node) -> Option<Workload> {
    let kind = object.text_of("kind").filter(|kind| ["DaemonSet", "Deployment"].contains(kind))?;
    let (metadata, spec) = (object.get("metadata")?, object.get("spec")?);
    let (name, namespace) = (metadata.text_of("name")?, metadata.text_of("namespace").unwrap_or("default"));
    let labels = spec.get("selector")?.get("matchLabels")?.entries();
    let labels = labels.filter_map(|(key, entry)| Some(format!("{key}%3D{}", entry.node.text()?)));
    let pod = spec.get("template")?.get("spec")?;
    let mut selectors = pod.get("nodeSelector").into_iter().flat_map(Node::entries);
    Some(Workload {
        name: name.to_owned(),
        is_daemon_set: kind == "DaemonSet",
        is_only_on_masters: selectors.any(|(key, _)| key == "node-role.kubernetes.io/control-plane"),
        path: format!("/apis/{}/namespaces/{namespace}/{}s/{name}", object.text_of("apiVersion")?, kind.to_lowercase()),
        pods_path: format!("/api/v1/namespaces/{namespace}/pods?labelSelector={}", crate::text::joined(labels, ",")),
        images: images_of(pod),
    })
}

pub fn lasting_pod(file: &File) -> Option<LastingPod> {
    let is_read = folder_of(&file.path) == POD_DIRECTORY.trim_end_matches('/') && !stem_of(&file.path).starts_with('.');
    let manifest = settings_in(Some(file).filter(|_| is_read)?)?;
    let spec = manifest.get("spec").filter(|spec| spec.text_of("restartPolicy").is_none_or(|it| it == "Always"))?;
    let name = manifest.get("metadata")?.text_of("name")?.to_owned();
    Some(LastingPod { name, containers: spec.items_of("containers").len() })
}

/// The units that run the node's pods, with what others depend on first. None if the config turns one of them off.
pub fn pod_runners(config: &NodeConfig) -> Vec<&'static str> {
    let record = Record(config);
    let runtime = if record.is_classic() { "docker.service" } else { "containerd.service" };
    let etcd = (record.is_classic() && record.is_master()).then_some("etcd-member.service");
    let units: Vec<&str> = [runtime].into_iter().chain(etcd).chain(["kubelet.service"]).collect();
    let is_off = |unit: &&str| config.system.units.get(*unit).is_some_and(|state| *state != UnitState::Enabled);
    if units.iter().any(is_off) { Vec::new() } else { units }
}

/// Whether a static pod can show that the node starts pods.
pub fn can_prove_pods(config: &NodeConfig) -> bool {
    let names_folder = |path| {
        Record(config).text(path).lines().any(|line| {
            (line.contains("staticPodPath") || line.contains("pod-manifest-path"))
                && line.contains(POD_DIRECTORY.trim_end_matches('/'))
        })
    };
    pause_image(config).is_some()
        && !pod_runners(config).is_empty()
        && [crate::layout::KUBELET_CONFIG, KUBELET_UNIT].into_iter().any(names_folder)
}

/// Any unit may be one that pods depend on, and no unit reads the network plugin's files.
pub fn may_break_pods(subject: &Subject) -> bool {
    matches!(subject, Subject::Unit(name) if name != Runner::ADDON_UNIT)
}

pub fn is_of_network_plugin(path: &str) -> bool {
    ["/etc/cni/", "/opt/cni/"].iter().any(|folder| path.starts_with(folder))
}

pub(super) fn is_own_unit(name: &str) -> bool {
    catalogue::at(&format!("{UNIT_DIRECTORY}{name}")).is_some()
}

/// Anything could lock the operator out, except for kubekiln's own files for Kubernetes.
pub(super) fn may_break_login(path: &str, effects: &Effects) -> bool {
    let is_own = catalogue::at(path).is_some()
        || [PKI_DIRECTORY, ADDON_DIRECTORY].iter().any(|folder| path.starts_with(folder))
        || path == ADDON_PLAN
        || LEDGERS.contains(&path);
    !is_own || effects.iter().any(|effect| matches!(effect, Effect::Unit(name) if name.starts_with("systemd-")))
}
