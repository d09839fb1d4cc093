//! How parameter files, in each format and as people save them, combine into one set of values.

use crate::common::{CLASSIC, CURRENT, Folder, Run};

/// The effective value of one key, or `None` if it is not set.
#[track_caller]
fn value(folder: &Folder, arguments: &str, key: &str) -> Option<String> {
    let report = folder.run(&format!("explain {arguments} --report json")).succeeds().json();
    let found = report["parameters"].as_array().unwrap().iter().find(|setting| setting["key"] == key);
    found.map(|setting| setting["value"].as_str().unwrap().to_owned())
}

#[test]
fn maps_merge_lists_and_scalars_replace_and_null_removes() {
    let folder = Folder::empty();
    folder.write(
        "a.yaml",
        format!("{CURRENT}cluster_name: a\nlabels: {{x: '1', y: '1'}}\nno_proxy: [a, b]\napi_vip: true\n"),
    );
    folder.write("b.yaml", "cluster_name: b\nlabels: {y: null, z: '2'}\nno_proxy: [c]\napi_vip:\n");
    for (key, expected) in [
        ("cluster_name", "b"),
        ("labels.x", "1"),
        ("labels.y", "null"),
        ("labels.z", "2"),
        ("no_proxy", "c"),
        ("api_vip", "false"),
    ] {
        assert_eq!(value(&folder, "a.yaml b.yaml", key).as_deref(), Some(expected), "{key}");
    }
}

#[test]
fn a_node_refines_its_role_and_the_role_the_cluster() {
    let folder = Folder::with_cluster(
        "kube_version: v1.34.3
labels: {site: a, tier: any}
files: {/etc/a: cluster, /etc/b: cluster}
roles:
  worker: {labels: {tier: web}, files: {/etc/a: role}, extra_args: {kubelet: {max-pods: 64}}}
nodes:
  m: {role: control-plane, ip: 10.0.0.10}
  plain: {role: worker}
  own: {role: minion, kube_version: v1.33.0, labels: {site: null}, files: {/etc/a: node, /etc/b: null}}
",
    );
    let tree = folder.tree("cluster.yaml");
    assert_eq!(["m", "plain", "own"].map(|node| tree.text(&format!("{node}/etc/a"))), ["cluster", "role", "node"]);
    assert!(tree.has("plain/etc/b") && !tree.has("own/etc/b"));
    tree.assert_has("plain/etc/kubekiln/registration.env", "--node-labels=site=a,tier=web,");
    tree.assert_has("own/etc/kubekiln/registration.env", "--node-labels=tier=web,");
    assert!(tree.containing("v1.33.0").iter().all(|path| path.starts_with("own/")));
    assert_eq!(tree.containing("--max-pods=64").len(), 2);
}

#[test]
fn set_comes_last_and_knows_which_dots_are_part_of_a_key() {
    let folder = Folder::empty();
    folder.write("a.yaml", format!("{CURRENT}no_proxy: [a]\n"));
    for (assignment, key, expected) in [
        ("KUBE_VERSION=1.35.1", "kube_version", Some("v1.35.1")),
        ("no_proxy=x,y", "no_proxy", Some("x, y")),
        ("no_proxy=[x,y]", "no_proxy", Some("x, y")),
        ("no_proxy=null", "no_proxy", None),
        ("no_proxy=", "no_proxy", None),
        ("labels.example.com/tier=no", "labels.example.com/tier", Some("no")),
        ("sysctls.vm.max_map_count=1", "sysctls.vm.max_map_count", Some("1")),
        ("units.a.b.service.mask=yes", "units.a.b.service.mask", Some("true")),
        ("files./etc/a\\.mode=x", "files./etc/a.mode.content", Some("<text>")),
        ("nodes.w.example.role=worker", "nodes.w.example.role", Some("minion")),
        ("extra_args.kubelet.feature-gates=A=true,B=false", "extra_args.kubelet.feature-gates", Some("A=true,B=false")),
        ("vars.a={b}", "vars.a", Some("{b}")),
        ("api_public_address=[fd00::1]", "api_public_address", Some("fd00::1")),
    ] {
        assert_eq!(value(&folder, &format!("--set {assignment} a.yaml"), key).as_deref(), expected, "{assignment}");
    }
    folder.run("check a.yaml --set kube_version").refuses("--set takes KEY=VALUE");
    let twice = Run::of(folder.command("check a.yaml --set").arg("labels={a: b, a: c}"));
    twice.refuses("the key `a` is given twice");
}

#[test]
fn two_spellings_of_a_key_may_agree_but_not_differ() {
    let folder = Folder::empty();
    folder.write("a.yaml", format!("{CURRENT}kube_tag: 1.34.3\n")).run("check a.yaml").succeeds();
    folder.write("a.yaml", format!("{CURRENT}kube_tag: v1.33.0\n")).run("check a.yaml").refuses("under two spellings");
}

const CLEAN: &str = "\
kube_version: v1.18.8
api_address: 10.0.0.10
kubernetes_port: 8443
service_cidr: 10.3.0.0/24
schedulable_masters: true
http_proxy: http://proxy.example:3128
no_proxy: [a.example, b.example]
";

#[test]
fn every_way_to_write_the_same_values_gives_the_same_files() {
    let utf16 =
        |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    let json = serde_json::to_string_pretty(&serde_yaml::from_str::<serde_json::Value>(CLEAN).unwrap()).unwrap();
    let anchors =
        "x-a: &a {kubernetes_port: 1, schedulable_masters: yes}\nx-b: &b {<<: *a, kubernetes_port: 8443}\n<<: *b\n";
    let environment = "\
parameter_defaults: {kube_tag: v1.9.6, schedulable_masters: 'True'}
parameters:
  kube_tag: 1.18.8
  api_address: 10.0.0.10
  kubernetes_port: '8443'
  portal_network_cidr: 10.3.0.0/24
  http_proxy: proxy.example:3128
  https_proxy: ''
  no_proxy: a.example, b.example
resource_registry: {}
";
    let heat_params = "\
# written by Heat
export KUBE_VERSION=\"v1.18.8\"
KUBE_MASTER_IP='10.0.0.10'  # the master
KUBE_API_PORT = 8443;
PORTAL_NETWORK_CIDR=10.3.0.0/24

SCHEDULABLE_MASTERS=\"True\"
INSECURE_REGISTRY_URL=\"$INSECURE_REGISTRY_URL\"
HTTP_PROXY=\"http://proxy.example:3128\"
HTTPS_PROXY=
NO_PROXY=\"a.example,\\
b.example,\"
";
    let spellings: [(&str, Vec<u8>); 9] = [
        ("windows", format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into()),
        ("utf-16le", utf16(u16::to_le_bytes)),
        ("utf-16be", utf16(u16::to_be_bytes)),
        ("markers", format!("%YAML 1.1\n---\n{CLEAN}...\n---\n").into()),
        ("json", json.replace("  ", "\t").into()),
        ("anchors", format!("{anchors}{}", CLEAN.replace("kubernetes_port: 8443\n", "")).into()),
        ("environment", environment.into()),
        ("heat-params", heat_params.into()),
        ("heat-params-crlf", heat_params.replace('\n', "\r\n").into()),
    ];
    let folder = Folder::with_cluster(CLEAN);
    let expected = folder.run("render cluster.yaml --node master").succeeds().stdout;
    for (name, bytes) in spellings {
        let run = folder.write(name, bytes).run(&format!("render {name} --node master")).succeeds_without_warning();
        assert!(run.stdout == expected, "{name} renders differently");
    }
}

#[test]
fn json_may_escape_characters_as_surrogate_pairs() {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("a.json", r#"{"files": {"\/etc\/motd": "\ud83d\ude00 \u00e9"}}"#);
    assert_eq!(folder.tree("cluster.yaml a.json").text("minion/etc/motd"), "😀 é");
}

#[test]
fn keys_that_only_magnum_uses_share_one_warning_and_others_are_refused() {
    let folder = Folder::empty();
    folder.write("a.yaml", CLASSIC).write("params", "DOCKER_VOLUME=a\nWAIT_CURL=\"curl -H 'X-Auth: hunter2'\"\n");
    let run = folder.run("check a.yaml params").succeeds().says("DOCKER_VOLUME, WAIT_CURL").omits("hunter2");
    assert_eq!(run.count("warning"), 1);
    folder.write("params", "KUBE_VERSOIN=v1.9.6\n").run("check a.yaml params").refuses("did you mean `kube_version`?");
    folder.write("b.yaml", "docker_volume: a\n").run("check a.yaml b.yaml").refuses("unknown parameter");
}

#[test]
fn a_file_that_is_no_layer_is_told_apart() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("check cluster.yaml secrets.yaml").refuses("pass it with --secrets");
    for (content, message) in [
        (&b"a: ENC[x]\nsops: {version: 3}\n"[..], "<(sops -d FILE)"),
        (b"parameters: {}\nkube_version: v1.9.6\n", "indent it under `parameters`"),
        (b"labels: {}\n---\nlabels: {}\n", "holds one YAML document"),
        (b"- a\n", "a parameter file must be a map"),
        (b"labels: {}\n# caf\xe9\n", "line 2 is not UTF-8"),
        (b"labels:\n\ta: b\n", "replace the tabs"),
        ("os:\u{a0}flatcar\nlabels: {}\n".as_bytes(), "no-break space"),
        (b"```yaml\nlabels: {}\n```\n", "remove the Markdown fence"),
        (b"// note\n{\"labels\": {}}\n", "a comment begins with `#`"),
        (b"A=1\nB=\"2\n", "never closed"),
        (b"A=1\nB=2 3\n", "put a value that has spaces in double quotes"),
        (b"KUBE_VERSION=v1.34.3\nKUBE_VERSION=v1.35.0\n", "given twice, with different values"),
        (b"cluster_name: !vault a\n", "YAML tags are not supported"),
        (b"kubernetes_port: 0443\n", "leading zero"),
    ] {
        folder.write("odd", content).run("check cluster.yaml odd").refuses(message).has_errors(1);
    }
    folder.write("odd", "# nothing\n").run("check cluster.yaml odd").succeeds().says("odd sets no parameters");
}

#[test]
fn a_layer_may_be_a_pipe_or_standard_input() {
    let folder = Folder::with_cluster(CURRENT);
    let line =
        "echo 'files: {/etc/a: {source: a}}' | kubekiln render <(cat cluster.yaml) - --secrets <(cat secrets.yaml)";
    folder.write("a", "piped").shell(&format!("{line} --format tree --out out")).succeeds();
    assert_eq!(folder.read("out/minion/etc/a"), "piped");
}

#[test]
fn a_secret_comes_inline_from_a_file_or_from_the_environment() {
    let folder = Folder::with_cluster(&format!("{CURRENT}http_proxy: {{file: gone}}\n"));
    folder.run("check cluster.yaml").succeeds();
    folder.run("render cluster.yaml --out out").refuses("cannot read gone").says("cluster.yaml:3:");

    folder.write("site/a.yaml", "http_proxy: {file: proxy}\n").write("site/proxy", "http://u:a@from-file:1\r\n");
    folder.tree("cluster.yaml site/a.yaml").assert_has("minion/etc/kubekiln/proxy.env", "\"http://u:a@from-file:1\"");

    let mut render = folder.command("render cluster.yaml --format tree --out out --set");
    Run::of(render.arg("http_proxy={env: PROXY}")).refuses("the environment variable PROXY is not set");
    Run::of(render.env("PROXY", "http://u:hunter2@not a host")).refuses("is not a proxy's URL").omits("hunter2");
    Run::of(render.env("PROXY", "http://u:a b@from-env:1")).succeeds();
    folder.files("out").assert_has("minion/etc/kubekiln/proxy.env", "\"http://u:a%20b@from-env:1\"");
}

#[test]
fn the_reference_lists_an_alias_of_a_common_word_only_where_it_is_meant() {
    let folder = Folder::with_cluster(&format!("{CURRENT}files: {{/etc/a: {{content: x, Permissions: 0640}}}}\n"));
    folder.run("explain cluster.yaml --key files").prints("mode").prints("0640");
    folder.run("check cluster.yaml --set units.a.service.drop-ins.a.conf=null").succeeds();
    let reference = folder.run("schema --report markdown").stdout;
    let listing: Vec<&str> = reference.lines().filter(|line| line.contains("Also `permissions`")).collect();
    assert!(!listing.is_empty() && listing.iter().all(|line| !line.contains("802.3ad")), "{listing:?}");
}
