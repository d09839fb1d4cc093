use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::diagnostic::{Diagnostics, Refused};
use crate::params::{FileCache, Layers};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::secret_scan::{PLACEHOLDER, conceal};
use crate::secrets::{Adopted, Key, Move};
use crate::{checks, testing};

const PASSWORD: &str = "Tr0ub\"4dor \\&<e>/3$x";

const CLUSTER: &str = r#"
kube_version: v1.34.3
max_user_data_bytes: 0
nodes:
  master-0: {role: master, ip: 10.0.0.10}
  minion-0: {role: minion, ip: 10.0.0.20}
http_proxy: http://walter:canary%2F01@proxy.example:3128
https_proxy: http://open-proxy.example:3128
registries: {r.example: {username: robot, password: {file: password}}}
cloud_provider: openstack
cluster_name: a
auth_url: https://keystone.example/v3
application_credential_id: 21dced0fd20347869b93710d2b98aae0
application_credential_secret: canaryplain
addons: {kubectl: {command: [/opt/bin/kubectl, --token=canary03]}, manifests: [app.yaml, folder]}
etcd_backup: {hook: 'upload canary04 "$1"'}
vars: {db_password: canary05, api_token: schön😀, site: {file: site}}
kubelet_config: {staticPodURL: 'https://pods.example', staticPodURLHeader: {X-Site: [canary07]}}
containerd_config: {plugins: {io.containerd.grpc.v1.cri: {registry: {configs: {s.example: {auth: {password: canary08}}}}}}}
users: {ops: {password_hash: $6$salt$canary09}}
kernel_arguments: [quiet, rd.iscsi.password=canary10]
units:
  a.service: {content: "[Service]\nType=oneshot\nExecStart=/bin/echo canary11\n", secret: true}
  kubelet.service: {dropins: {a.conf: {content: "[Service]\nEnvironment=AWS_SECRET_ACCESS_KEY=canary12\nNice=-15\n"}}}
files:
  /etc/word: {content: swordfish, secret: true}
  /etc/a.conf:
    secret: true
    content: |
      one=canary13
      two: 'canary14'
      three = "canary15"
      "four": "canary16",
      level=debug
      peer=db-1.corp.example:5432
      correct horse battery staple
  /etc/b.conf: {content: "listen_on = everything\npassword = canary17\n"}
ignition:
  ignition:
    config: {merge: [{source: 'https://u:canary18@a.example/a.ign', httpHeaders: [{name: X-Site, value: canary19}]}]}
  storage:
    luks: [{name: a, device: /dev/sdb, keyFile: {source: 'data:,canary20'}}]
    files: [{path: /etc/c.conf, contents: {source: {file: ignited}}}]
"#;

const APP: &str = "\
apiVersion: v1
kind: Secret
metadata: {name: app-login2, namespace: default}
stringData: {username: administrator, first: canary22}
data: {second: Y2FuYXJ5MjM=}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app-settings7, namespace: default}
data: {greeting: hello2you}
";

#[track_caller]
fn passed<T>(outcome: Result<T, Refused>, found: &Diagnostics) -> T {
    outcome.unwrap_or_else(|_| panic!("{:?}", Vec::from_iter(found.iter().map(|finding| &finding.message))))
}

struct Cluster {
    params: Params,
    bundle: Bundle,
    configs: Vec<NodeConfig>,
}

impl Cluster {
    fn new(text: &str, secrets: Secrets) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("folder")).unwrap();
        for (name, text) in [
            ("cluster.yaml", text),
            ("password", PASSWORD),
            ("site", "canary06"),
            ("ignited", "a=canary21\nb=2\n"),
            ("app.yaml", APP),
            ("folder/kustomization.yaml", "secretGenerator: [{name: made, literals: [a=canary24], envs: [a.env]}]\n"),
            ("folder/a.env", "b=canary25\n"),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let found = &mut Diagnostics::default();
        let layers = passed(Layers::read(&[folder.path().join("cluster.yaml")], &[], found), found);
        let params = passed(checks::parameters::load(&layers, secrets, &mut FileCache::default(), found), found);
        let templates = passed(Templates::load(None, found), found);
        let bundle = match secrets {
            Secrets::Read if params.needs_bundle() => Bundle::new(Adopted::default(), None).unwrap(),
            _ => Bundle::concealed(),
        };
        let rendered = Job { params: &params, templates: &templates, bundle: &bundle }.render(found, &|| {});
        let configs = passed(rendered, found).nodes.into_iter().map(|node| node.config).collect();
        Self { params, bundle, configs }
    }

    fn mask(&self) -> Mask {
        let mut mask = Mask::new(&self.params, &self.bundle);
        self.configs.iter().for_each(|config| mask.learn(config));
        mask
    }

    fn files(&self) -> impl Iterator<Item = &File> {
        self.configs.iter().flat_map(|config| &config.files).map(|file| &**file)
    }

    /// A mask that knows only the text of kubekiln's secret files.
    fn mask_from_nodes(&self) -> Mask {
        let mut mask = Mask::default();
        let own = self.files().filter(|file| matches!(file.provenance.maker, Maker::Component | Maker::Bundle));
        own.filter(|file| file.is_declared_secret()).for_each(|file| mask.learn_text(file.text().unwrap()));
        mask
    }
}

#[track_caller]
fn assert_hides(mask: &Mask, secret: &str) {
    assert_eq!(mask.cover(&format!("cannot use {secret} here")), "cannot use <secret> here", "{secret}");
}

#[track_caller]
fn assert_keeps(mask: &Mask, line: &str) {
    assert_eq!(mask.cover(line), conceal(line));
}

fn body(pem: &str) -> impl Iterator<Item = &str> {
    pem.lines().filter(|line| !line.starts_with("-----") && line.len() >= 8)
}

#[test]
fn a_secret_from_any_place_in_the_parameters_is_hidden_alone() {
    let cluster = Cluster::new(CLUSTER, Secrets::Read);
    let mask = Mask::new(&cluster.params, &cluster.bundle);
    (3..=25).for_each(|number| assert_hides(&mask, &format!("canary{number:02}")));
    for secret in ["canary%2F01", "canary/01", PASSWORD, "canaryplain", "swordfish", "$6$salt$canary09"] {
        assert_hides(&mask, secret);
    }
    for line in ["correct horse battery staple", "level=debug", "one=canary13"] {
        assert_hides(&mask, line);
    }
}

#[test]
fn magnums_credentials_are_hidden() {
    let key = Bundle::new(Adopted::default(), None).unwrap();
    let text = json!({
        "kube_version": "v1.34.3", "nodes": {"master-0": {"role": "master", "ip": "10.0.0.10"}}, "cluster_uuid": "a",
        "magnum_url": "https://magnum.example/v1", "auth_url": "https://keystone.example/v3", "trustee_user_id": "b",
        "trustee_password": "canary01", "trust_id": "canary02",
        "encryption_key": key.encryption_key, "service_account_key": key.service_account_key,
    });
    let cluster = Cluster::new(&text.to_string(), Secrets::Read);
    for mask in [Mask::new(&cluster.params, &cluster.bundle), cluster.mask_from_nodes()] {
        let secrets = ["canary01", "canary02", &key.encryption_key].into_iter().chain(body(&key.service_account_key));
        secrets.for_each(|secret| assert_hides(&mask, secret));
        assert_keeps(&mask, "POST https://magnum.example/v1 failed: <secret-id>");
    }
}

#[test]
fn every_key_of_the_bundle_is_hidden_also_around_a_rotation() {
    let Cluster { params, mut bundle, .. } = Cluster::new(CLUSTER, Secrets::Read);
    let mut keys =
        vec![bundle.netboot_secret.clone(), bundle.minion_etcd.key.clone(), bundle.etcd_ca.issuing.key.clone()];
    for key in [Key::Ca, Key::Encryption] {
        // Leaves one key withdrawn, one retired, one in use and one to come.
        for step in [Move::On, Move::Back, Move::On, Move::On, Move::On, Move::On] {
            bundle.rotate(key, step).unwrap();
            keys.extend(bundle.rotation(key).other().map(|pair| pair.key.clone()));
        }
    }
    let mask = Mask::new(&params, &bundle);
    keys.iter().flat_map(|key| body(key)).for_each(|line| assert_hides(&mask, line));
    let (id, secret) = bundle.bootstrap_token.split_once('.').unwrap();
    assert_hides(&mask, secret);
    assert_keeps(&mask, &format!("user system:bootstrap:{id} is forbidden"));
}

#[test]
fn a_config_or_a_nodes_files_are_enough() {
    let cluster = Cluster::new(CLUSTER, Secrets::Read);
    let mut from_configs = Mask::default();
    cluster.configs.iter().for_each(|config| from_configs.learn(config));
    ["canary08", "canary09", "canary13", "canary23"].into_iter().for_each(|secret| assert_hides(&from_configs, secret));
    let bundle = &cluster.bundle;
    for mask in [from_configs, cluster.mask_from_nodes()] {
        let secrets = [PASSWORD, "canary/01", "canaryplain", &bundle.encryption_key, &bundle.bootstrap_token[7..]];
        secrets.into_iter().chain(body(&bundle.ca.issuing.key)).for_each(|secret| assert_hides(&mask, secret));
    }
}

#[test]
fn quoting_and_encoding_hide_nothing_from_the_mask() {
    let mask = Cluster::new(CLUSTER, Secrets::Read).mask();
    let inner = |text: &str| json!(text).to_string().strip_prefix('"').unwrap().strip_suffix('"').unwrap().to_owned();
    for spelling in [
        inner(PASSWORD),
        inner(&inner(PASSWORD)),
        inner(PASSWORD).replace('&', "\\u0026").replace('<', "\\u003c"),
        "sch\\xc3\\xb6n\\U0001f600".to_owned(),
        "sch\\u00f6n\\ud83d\\ude00".to_owned(),
        PASSWORD.replace('$', "$$"),
        utf8_percent_encode(PASSWORD, NON_ALPHANUMERIC).to_string(),
        url::form_urlencoded::byte_serialize(PASSWORD.as_bytes()).collect(),
        STANDARD.encode(PASSWORD),
        STANDARD.encode(format!("a{PASSWORD}\n")),
        STANDARD.encode(format!("robot:{PASSWORD}")),
        STANDARD.encode("walter:canary/01"),
        base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(format!("ab{PASSWORD}")),
        crate::text::hex(PASSWORD.as_bytes()),
    ] {
        assert_hides(&mask, &spelling);
    }
}

#[test]
fn a_secret_that_is_cut_off_is_hidden() {
    let cluster = Cluster::new(CLUSTER, Secrets::Read);
    let mask = cluster.mask();
    let encoded = [STANDARD.encode(PASSWORD), utf8_percent_encode(PASSWORD, NON_ALPHANUMERIC).to_string()];
    for secret in encoded.iter().chain([&cluster.bundle.encryption_key]) {
        for length in 12..secret.len() {
            assert_eq!(mask.cover(&format!("bad: {}", &secret[..length])), "bad: <secret>");
        }
    }
    assert_eq!(mask.cover("cannot unmarshal `Tr0ub...` into int"), "cannot unmarshal `<secret>...` into int");
    assert_eq!(mask.cover("bad: \"swordf…"), "bad: \"<secret>…");
    assert_keeps(&mask, "drew a sword");
}

#[test]
fn ordinary_words_stay() {
    let cluster = Cluster::new(CLUSTER, Secrets::Read);
    let id = &cluster.bundle.bootstrap_token[..6];
    for mask in [cluster.mask(), cluster.mask_from_nodes()] {
        for line in [
            "apiVersion: v1",
            "kind: Secret",
            "type: bootstrap.kubernetes.io/token",
            "proxyconnect tcp: lookup proxy.example: no such host, as walter",
            "via http://open-proxy.example:3128",
            "AUTH_URL=\"https://keystone.example/v3\"",
            "no credential 21dced0fd20347869b93710d2b98aae0",
            "robot cannot pull r.example/pause:3.10 from https://r.example",
            "[Service] of the type oneshot cannot run /bin/echo or /opt/bin/kubectl",
            "debug: no route to db-1.corp.example:5432",
            "Nice=-15 and listen_on = everything",
            "administrator cannot get app-login2 or app-settings7 in default: hello2you",
            "the swordfishes upload",
            &format!("secrets bootstrap-token-{id} not found in kube-system"),
        ] {
            assert_keeps(&mask, line);
        }
        cluster.bundle.ca.trusted.lines().for_each(|line| assert_keeps(&mask, line));
        assert_keeps(&mask, &STANDARD.encode(&cluster.bundle.ca.trusted));
        // All but the lines that hold a secret, of every file that kubekiln makes.
        let own = cluster.files().filter(|file| file.provenance.maker == Maker::Component);
        let lines: HashSet<_> = own.flat_map(|file| file.text().unwrap().lines()).collect();
        lines.into_iter().filter(|line| !line.contains("canary")).for_each(|line| assert_keeps(&mask, line));
    }
}

#[test]
fn concealed_parameters_teach_nothing() {
    let mask = Cluster::new(CLUSTER, Secrets::Concealed).mask();
    assert_keeps(&mask, "canary17 swordfish <secret> from the file site");
    assert_eq!(mask.cover("password=canary17"), format!("password={PLACEHOLDER}"));
}

#[test]
fn a_mask_goes_to_other_threads_and_reads_a_file_once() {
    let cluster = Cluster::new(CLUSTER, Secrets::Read);
    let mut mask = cluster.mask();
    std::thread::scope(|scope| drop(scope.spawn(|| assert_hides(&mask, "canary13"))));
    mask.known = Known::default();
    cluster.configs.iter().for_each(|config| mask.learn(config));
    std::thread::spawn(move || assert_keeps(&mask, "canary13")).join().unwrap();
}

proptest! {
    #![proptest_config(testing::seeded(300))]

    #[test]
    fn any_text_can_be_learnt_and_covered(
        file in testing::text_of(&["a=", "password: ", "://", "@", "-----BEGIN ", "-----", "data:,", "x7Kq9z", "\\u"]),
        line in testing::text(),
    ) {
        let mut mask = Mask::default();
        mask.learn_text(&file);
        mask.learn_text("q8Zr2LmX");
        let covered = mask.cover(&format!("q8Zr2LmX {line}{file}"));
        prop_assert!(covered.starts_with(PLACEHOLDER));
    }
}
