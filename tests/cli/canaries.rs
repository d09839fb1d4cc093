//! A canary in every place that can hold a secret reaches the node, and no output that is meant for review.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::{Folder, decoded};

/// Each place, with a layer in which `@` stands for the value, and the value in which `#` stands for the canary.
#[rustfmt::skip]
const PLACES: &[(&str, &str, &str)] = &[
    ("http_proxy", "http_proxy: @", "http://user:#@proxy.example:3128"),
    ("https_proxy", "https_proxy: @", "http://user:#@proxy.example:3128"),
    ("registries.*.password", "registries: {r.example: {username: u, password: @}}", "#"),
    ("application_credential_secret", "{cloud_provider: openstack, cluster_name: a, auth_url: 'https://keystone.example/v3', application_credential_id: a, application_credential_secret: @}", "#"),
    ("addons.kubectl.command[]", "addons: {kubectl: {command: [/opt/bin/kubectl, @]}}", "--token=#"),
    ("etcd_backup.hook", "etcd_backup: {hook: @}", "upload # \"$1\""),
    ("extra_args.apiserver.*", "extra_args: {apiserver: {api-audiences: @}}", "token=#"),
    ("extra_env.apiserver.*", "extra_env: {apiserver: {API_TOKEN: @}}", "#"),
    ("extra_args.controller_manager.*", "extra_args: {controller_manager: {cluster-name: @}}", "token=#"),
    ("extra_env.controller_manager.*", "extra_env: {controller_manager: {API_TOKEN: @}}", "#"),
    ("extra_args.etcd.*", "extra_args: {etcd: {discovery-proxy: @}}", "token=#"),
    ("extra_env.etcd.*", "extra_env: {etcd: {API_TOKEN: @}}", "#"),
    ("extra_args.kubelet.*", "extra_args: {kubelet: {provider-id: @}}", "token=#"),
    ("extra_env.kubelet.*", "extra_env: {kubelet: {API_TOKEN: @}}", "#"),
    ("extra_args.proxy.*", "extra_args: {proxy: {ipvs-scheduler: @}}", "token=#"),
    ("extra_env.proxy.*", "extra_env: {proxy: {API_TOKEN: @}}", "#"),
    ("extra_args.scheduler.*", "extra_args: {scheduler: {leader-elect-resource-name: @}}", "token=#"),
    ("extra_env.scheduler.*", "extra_env: {scheduler: {API_TOKEN: @}}", "#"),
    ("vars.*", "vars: {db_password: @}", "#"),
    ("kubelet_config", "kubelet_config: {staticPodURL: 'https://pods.example', staticPodURLHeader: {X-Site: [@]}}", "#"),
    ("containerd_config", "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {registry: {configs: {s.example: {auth: {password: @}}}}}}}", "#"),
    ("files.*.content", "files: {/etc/a.conf: {content: @, secret: true}}", "#"),
    ("units.*.content", "units: {a.service: {content: @, secret: true}}", "[Service]\nExecStart=/bin/echo #\n"),
    ("units.*.dropins.*.content", "units: {kubelet.service: {dropins: {a.conf: {content: @}}}}", "[Service]\nEnvironment=AWS_SECRET_ACCESS_KEY=#\n"),
    ("users.*.password_hash", "users: {ops: {password_hash: @}}", "$6$salt$#"),
    ("kernel_arguments[]", "kernel_arguments: [quiet, @]", "rd.iscsi.password=#"),
];

/// Lists do not merge across layers, so the places within `ignition` share one. `@N` stands for the value of place N.
const IGNITION: &str = "\
ignition:
  ignition:
    config: {merge: [{source: @0}, {source: 'https://a.example/a.ign', httpHeaders: [{name: X-Site, value: @1}]}]}
    security:
      tls:
        certificateAuthorities: [{source: @2}, {source: 'https://a.example/a.pem', httpHeaders: [{name: X-Site, value: @3}]}]
    proxy: {httpProxy: @4, httpsProxy: @5}
  storage:
    luks:
    - {name: a, device: /dev/sdb, keyFile: {source: @6}}
    - {name: b, device: /dev/sdc, keyFile: {source: 'https://a.example/key', httpHeaders: [{name: X-Site, value: @7}]}}
    - {name: c, device: /dev/sdd, clevis: {custom: {pin: sss, config: @8}}}
    files:
    - {path: /etc/b.conf, mode: 0600, contents: {source: @9}, append: [{source: @10}]}
    - path: /etc/c.conf
      contents: {source: 'https://a.example/c', httpHeaders: [{name: X-Site, value: @11}]}
      append: [{source: 'https://a.example/d', httpHeaders: [{name: X-Site, value: @12}]}]
";

const IN_IGNITION: &[(&str, &str)] = &[
    (
        "ignition.config.merge[].source",
        "data:,%7B%22ignition%22:%7B%22version%22:%223.3.0%22%7D,%22storage%22:%7B%22files%22:%5B%7B%22path%22:%22/etc/d%22,\
         %22mode%22:384,%22contents%22:%7B%22source%22:%22data:,#%22%7D%7D%5D%7D%7D",
    ),
    ("ignition.config.merge[].httpHeaders[].value", "#"),
    ("ignition.security.tls.certificateAuthorities[].source", "https://user:#@a.example/b.pem"),
    ("ignition.security.tls.certificateAuthorities[].httpHeaders[].value", "#"),
    ("ignition.proxy.httpProxy", "http://user:#@proxy.example:3128"),
    ("ignition.proxy.httpsProxy", "http://user:#@proxy.example:3128"),
    ("storage.luks[].keyFile.source", "data:,#"),
    ("storage.luks[].keyFile.httpHeaders[].value", "#"),
    ("storage.luks[].clevis.custom.config", "{\"token\": \"#\"}"),
    ("storage.files[].contents.source", "data:,#"),
    ("storage.files[].append[].source", "data:,#"),
    ("storage.files[].contents.httpHeaders[].value", "#"),
    ("storage.files[].append[].httpHeaders[].value", "#"),
];

/// These need Magnum as the signer.
const WITH_MAGNUM: &[(&str, &str, &str)] = &[
    ("trustee_password", "trustee_password: @", "#"),
    ("trust_id", "trust_id: @", "#"),
    ("encryption_key", "encryption_key: @", "#0000000000000000000000000000000000="),
    ("service_account_key", "service_account_key: @", "-----BEGIN PRIVATE KEY-----\n#000\n-----END PRIVATE KEY-----\n"),
];

const BASE: &str = "\
kube_version: v1.34.3
install_disk: /dev/sda
max_user_data_bytes: 0
nodes:
  master-0: {role: master, ip: 10.0.0.10, mac: '52:54:00:00:00:10'}
";
const MAGNUM: &str = "\
{magnum_url: 'https://magnum.example/v1', auth_url: 'https://keystone.example/v3', cluster_uuid: a, trustee_user_id: b}";

/// The places below `schema` that take `{file: ...}`, and the maps that take anything.
fn places_in(schema: &Value, root: &Value, path: &str, found: &mut BTreeSet<String>) {
    let takes_file =
        |schema: &Value| schema["properties"]["file"].is_object() && schema["properties"]["env"].is_object();
    let below = |key: &str| format!("{path}.{key}").trim_start_matches('.').to_owned();
    if let Some(target) = schema["$ref"].as_str() {
        return places_in(root.pointer(&target[1..]).unwrap(), root, path, found);
    }
    let is_free = schema["type"] == json!(["object", "null"]) && schema.get("additionalProperties").is_none();
    if is_free || schema["anyOf"].as_array().is_some_and(|forms| forms.iter().any(takes_file)) {
        found.insert(path.to_owned());
    }
    let mut seen = Vec::new();
    for (key, field) in schema["properties"].as_object().into_iter().flatten() {
        // An alias repeats the schema of the field before it, and roles and nodes repeat the cluster's settings.
        let is_alias = seen.contains(&field) && field.get("description").or(field.get("properties")).is_some();
        if !is_alias && !["roles", "nodes", "pools"].contains(&key.as_str()) {
            places_in(field, root, &below(key), found);
        }
        seen.push(field);
    }
    for (inner, path) in [(&schema["items"], format!("{path}[]")), (&schema["additionalProperties"], below("*"))] {
        if inner.is_object() {
            places_in(inner, root, &path, found);
        }
    }
}

#[test]
fn every_place_that_the_schema_has_gets_a_canary() {
    let schema = Folder::empty().run("schema").succeeds().json();
    let mut places = BTreeSet::new();
    places_in(&schema, &schema, "", &mut places);
    let own = PLACES.iter().chain(WITH_MAGNUM).map(|(place, ..)| (*place).to_owned());
    let tried: BTreeSet<_> = own.chain(IN_IGNITION.iter().map(|(place, _)| format!("ignition.{place}"))).collect();
    let unmatched: Vec<_> = places.symmetric_difference(&tried).collect();
    assert!(unmatched.is_empty(), "{unmatched:#?}");
}

#[derive(Clone, Copy)]
enum Way {
    Inline,
    File,
    Variable,
}

/// A folder of layers, each with its canaries.
struct Aviary {
    folder: Folder,
    way: Way,
    layers: Vec<String>,
    canaries: Vec<(&'static str, String)>,
    variables: Vec<(String, String)>,
}

impl Aviary {
    fn new(way: Way) -> Self {
        let folder = Folder::with_cluster(BASE);
        // Nothing of kubekiln's prints `vars`, and this template gives no hint of what it prints.
        folder.write("own/common/sysctl.conf", "# {{ params.vars.db_password | default(value='') | line }}\n");
        Self { folder, way, layers: vec!["cluster.yaml".into()], canaries: Vec::new(), variables: Vec::new() }
    }

    fn value(&mut self, place: &'static str, text: &str) -> String {
        let canary = format!("canary{:03}", self.canaries.len());
        let text = text.replace('#', &canary);
        let name = format!("SECRET_{}", self.canaries.len());
        self.canaries.push((place, canary));
        match self.way {
            Way::Inline => return json!(text).to_string(),
            Way::File => drop(self.folder.write(&name, text)),
            Way::Variable => self.variables.push((name.clone(), text)),
        }
        format!("{{{}: {name}}}", if matches!(self.way, Way::File) { "file" } else { "env" })
    }

    fn add_layer(&mut self, text: &str) {
        self.layers.push(format!("layer-{}.yaml", self.layers.len()));
        self.folder.write(self.layers.last().unwrap(), text);
    }

    fn add(&mut self, places: &[(&'static str, &str, &str)]) {
        for (place, layer, text) in places {
            let value = self.value(place, text);
            self.add_layer(&layer.replace('@', &value));
        }
    }

    fn add_ignition(&mut self) {
        let values: Vec<_> = IN_IGNITION.iter().map(|(place, text)| self.value(place, text)).collect();
        let fill = |layer: String, (index, value): (usize, &String)| {
            layer.replace(&format!(" @{index}"), &format!(" {value}"))
        };
        self.add_layer(&values.iter().enumerate().rev().fold(IGNITION.to_owned(), fill));
    }

    /// Runs a command in which `PARAMS` stands for the layers, and checks all that it prints.
    #[track_caller]
    fn review(&self, line: &str, status: i32) {
        let parameters = format!("{} --templates own", self.layers.join(" "));
        let mut command = self.folder.command(&line.replace("PARAMS", &parameters));
        let run = crate::common::Run::of(command.envs(self.variables.iter().cloned())).exits(status);
        self.assert_none_in(line, &(run.stdout + &run.stderr));
    }

    #[track_caller]
    fn assert_none_in(&self, what: &str, text: &str) {
        let text = decoded(text);
        let leaked: Vec<_> = self.canaries.iter().filter(|(_, canary)| text.contains(canary)).collect();
        assert!(leaked.is_empty(), "{what} holds {leaked:?}");
    }

    #[track_caller]
    fn assert_none_under(&self, folder: &str) {
        let files = self.folder.files(folder);
        for path in files.paths().into_iter().filter(|path| *path != "secrets-environment.yaml") {
            self.assert_none_in(&format!("{folder}/{path}"), files.text(path));
        }
    }

    #[track_caller]
    fn assert_all_in(&self, path: &str) {
        let text = decoded(&self.folder.read(path));
        let lost: Vec<_> = self.canaries.iter().filter(|(_, canary)| !text.contains(canary)).collect();
        assert!(lost.is_empty(), "{path} lacks {lost:?}");
    }

    fn try_on_bare_metal(&self) {
        self.folder.run("golden update cluster.yaml --dir before").succeeds();
        self.review("render PARAMS --out out", 0);
        self.assert_all_in("out/master-0.ign");
        self.review("golden update PARAMS --dir golden", 0);
        self.assert_none_under("golden");
        self.review("golden check PARAMS --dir before", 1);
        self.review("diff golden before --report json", 1);
        self.review("explain PARAMS --report json", 0);
        self.review("explain PARAMS --node master-0", 0);
        self.review("artifacts PARAMS", 0);
    }

    fn try_under_heat(&self) {
        self.review("render PARAMS --format heat --set user_data_url=https://a.example --out stack", 0);
        self.assert_all_in("stack/secrets-environment.yaml");
        self.assert_none_under("stack");
        self.review("golden update PARAMS --format heat --set user_data_url=https://a.example --dir golden-stack", 0);
        self.assert_none_under("golden-stack");
    }
}

fn with_every_place(way: Way) -> Aviary {
    let mut aviary = Aviary::new(way);
    aviary.add(PLACES);
    aviary.add_ignition();
    aviary
}

#[test]
#[ignore = "long"]
fn inline_secrets_reach_the_node_and_no_review() {
    let aviary = with_every_place(Way::Inline);
    aviary.try_on_bare_metal();
    aviary.try_under_heat();
    aviary.review("render PARAMS --format script --out scripts", 0);
    aviary.review("show out/master-0.ign", 0);
    aviary.review("show scripts/master-0.sh", 0);
    aviary.review("diff out/master-0.ign scripts/master-0.sh --report markdown", 1);
    aviary.review("lint out/master-0.ign", 1);
}

#[test]
fn secrets_from_files_reach_the_node_and_no_review() {
    let aviary = with_every_place(Way::File);
    aviary.try_on_bare_metal();
    aviary.try_under_heat();
}

#[test]
fn secrets_from_variables_reach_the_node_and_no_review() {
    with_every_place(Way::Variable).try_on_bare_metal();
}

#[test]
fn magnums_credentials_reach_the_node_and_no_review() {
    for way in [Way::Inline, Way::File] {
        let mut aviary = Aviary::new(way);
        aviary.add_layer(MAGNUM);
        aviary.add(WITH_MAGNUM);
        aviary.try_on_bare_metal();
        aviary.review("show out/master-0.ign", 0);
    }
}

#[test]
fn a_masters_public_netboot_config_holds_none() {
    const NETBOOT: &str = "netboot PARAMS --out www --base-url http://boot.example";
    let is_for_first_boot = |place: &&(&str, &str, &str)| place.0.starts_with("kernel_arguments");
    for way in [Way::Inline, Way::Variable] {
        let mut aviary = Aviary::new(way);
        aviary.add(&PLACES.iter().filter(|place| !is_for_first_boot(place)).copied().collect::<Vec<_>>());
        aviary.review(NETBOOT, 0);
        aviary.assert_none_under("www/nodes/master-0");
        aviary.assert_none_under("www/machines");

        aviary.add(&PLACES.iter().filter(is_for_first_boot).copied().collect::<Vec<_>>());
        aviary.review(NETBOOT, 2);
    }
}
