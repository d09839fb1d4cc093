//! What the driver's Python must know of kubekiln's rules and of these parameters. It all goes into rendered.py.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tera::Context;

use crate::heat::group::Group;
use crate::heat::hidden::{Form, SecretFile};
use crate::heat::restrictions;
use crate::kubernetes::labels::{ALLOWED_DOMAINS, ALLOWED_KEYS, RESERVED_DOMAINS};
use crate::layout::PKI_DIRECTORY;
use crate::params::{MOST_MASTERS, NetworkDriver, Os, Params, Role, rules};
use crate::resolve::{IMAGE_SOURCES, Late, POOL_LABEL, Resolver, as_text};
use crate::secrets::Bundle;

const TOKEN_MANIFEST: &str = "/etc/kubernetes/addons/bootstrap-token.yaml";
/// The masters hold a kubelet to its record in these.
const LABELS_OF_THE_MASTERS: [&str; 3] = [POOL_LABEL, "node.kubernetes.io/role", "kubernetes.io/hostname"];

/// Whether it is one that a bundle would give.
pub fn is_made_by_driver(params: &Params, secret: &SecretFile) -> bool {
    let (bundle, late) = (Bundle::concealed(), Late::new());
    let resolver = Resolver::new(params, &bundle, &late);
    let mut given = [Role::Master, Role::Minion].into_iter().flat_map(|role| resolver.secret_files(role));
    let path = &secret.file.path;
    path == TOKEN_MANIFEST || given.any(|(name, _)| path.strip_prefix(PKI_DIRECTORY) == Some(name))
}

pub fn context(params: &Params, secrets: &[SecretFile]) -> Context {
    let cluster = &params.cluster;
    let version = &params.role_model(Role::Master).profile.settings.kube_version;
    let key = |secret: &SecretFile| {
        let file = secret.file.path.rsplit('/').next();
        (secret.parameter.clone(), json!({"file": file, "is_compressed": secret.form == Form::Compressed}))
    };
    let mut context = Context::new();
    context
        .insert("distro", &if cluster.os == Os::ContainerLinux { "coreos".to_owned() } else { cluster.os.to_string() });
    context.insert("brings_network", &(cluster.network_driver == NetworkDriver::None));
    context.insert("version", &version.to_string());
    context.insert("minors_behind", &version.allowed_lag());
    context.insert("most_masters", &MOST_MASTERS);
    context.insert("cloud_provider", &params.has_cloud_provider());
    context.insert("cinder_csi", &cluster.cinder_csi);
    context.insert("etcd_volume", &(params.cloud.etcd_volume_size > 0));
    context.insert("image_sources", &IMAGE_SOURCES.map(|(_, name)| name));
    context.insert("keys", &secrets.iter().map(key).collect::<BTreeMap<_, _>>());
    context.insert("token_manifest", &token_manifest(secrets));
    context.insert("pools", &pools(params));
    context.insert("restrictions", &restrictions::registry(&[]).to_string());
    context.insert(
        "labels",
        &json!({
            "key": rules::LABEL_KEY.pattern,
            "value": rules::LABEL_VALUE.pattern,
            "taint": rules::TAINT.pattern,
            "reserved_domains": RESERVED_DOMAINS,
            "allowed_domains": ALLOWED_DOMAINS,
            "allowed_keys": ALLOWED_KEYS,
            "of_the_masters": LABELS_OF_THE_MASTERS,
        }),
    );
    context
}

/// As a template for Python's `string`.
fn token_manifest(secrets: &[SecretFile]) -> String {
    let token = Bundle::concealed().bootstrap_token;
    let (id, secret) = token.split_once('.').unwrap_or_default();
    let text = secrets.iter().find(|it| it.file.path == TOKEN_MANIFEST).and_then(|it| it.file.text());
    let text = text.unwrap_or_default().replace('$', "$$");
    text.replace(&STANDARD.encode(id), "$id_base64")
        .replace(&STANDARD.encode(secret), "$secret_base64")
        .replace(id, "$id")
}

/// The settings that each pool has, as text. The minions that are in no pool have the empty name.
fn pools(params: &Params) -> BTreeMap<&str, BTreeMap<String, String>> {
    let settings = |group: Group| {
        let model = group.model(params);
        let servers = json!(group.pool.and_then(|pool| params.pool_servers.get(pool)));
        let mut settings: BTreeMap<String, Value> =
            servers.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())).collect();
        settings.retain(|name, _| !["count", "minions_to_remove"].contains(&name.as_str()));
        settings.insert("taints".to_owned(), json!(model.host.taints));
        let version = group.has_own_version(params).then(|| model.profile.settings.kube_version.to_string());
        settings.insert("kube_tag".to_owned(), json!(version));
        settings.into_iter().map(|(name, value)| (name, as_text(&value))).filter(|(_, text)| !text.is_empty()).collect()
    };
    let minions = Group::all(params).filter(|group| group.role == Role::Minion);
    minions.map(|group| (group.pool.unwrap_or_default(), settings(group))).collect()
}
