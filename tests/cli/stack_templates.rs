//! Overrides of the Heat templates. tests/real has Heat create such a stack.

use crate::common::Folder;

const CLUSTER: &str =
    "kube_version: v1.16.4\nformat: heat\ntemplates: own\npools: {gpu: {count: 1}}\nvars: {team: blue}\n";

fn extending(name: &str, block: &str, lines: &str) -> Folder {
    let folder = Folder::with_cluster(CLUSTER);
    let text = format!("{{% extends \"builtin/heat/{name}\" %}}\n{{% block {block} %}}\n{lines}\n{{%- endblock %}}\n");
    folder.write(&format!("own/heat/{name}"), text);
    folder
}

#[test]
fn exporting_every_heat_template_changes_nothing() {
    let folder = Folder::with_cluster(CLUSTER);
    folder.run("render cluster.yaml --set templates=null --out before").succeeds();
    let list = folder.run("templates list").succeeds().stdout;
    for name in list.lines().filter_map(|line| line.split(' ').next()).filter(|name| name.starts_with("heat/")) {
        folder.run(&format!("templates export {name} --dir own")).succeeds();
    }
    folder.run("render cluster.yaml --out after").succeeds_without_warning();
    folder.files("after").assert_same_as(&folder.files("before"));
}

#[test]
fn an_override_extends_every_node_and_brings_its_own_files() {
    let resource = "  dns:\n    type: parts/record.yaml\n    properties: {name: {{ (pool or role) | yaml }} }";
    let folder = extending("kubenode.yaml", "resources", resource);
    let record = "heat_template_version: queens\nparameters: {name: {type: string}}\noutputs: {note: {value: {get_file: note}}}\n";
    folder.write("own/heat/parts/record.yaml", record).write("own/heat/parts/note", "{{ params.vars.team }}\n");
    folder.run("render cluster.yaml --out out").succeeds_without_warning();
    let out = folder.files("out");
    assert_eq!(out.yaml("kubepool-gpu.yaml")["resources"]["dns"]["properties"]["name"], "gpu");
    assert_eq!(out.yaml("kubemaster.yaml")["resources"]["dns"]["properties"]["name"], "master");
    assert_eq!(out.text("parts/note"), "blue\n");
}

#[test]
#[ignore = "long"]
fn what_heat_would_refuse_is_refused_at_the_line_of_the_override() {
    let (cluster, node) = ("kubecluster.yaml", "kubenode.yaml");
    for (name, block, line, message) in [
        (node, "server", "      metadata: {get_param: nmae}", "no parameter `nmae`"),
        (node, "server", "      flavor: big", "given twice"),
        (node, "server", "      tags: [{% if params.vars.taem %}a{% endif %}]", "no `taem`"),
        (node, "server", "      tags: [{% if rloe %}a{% endif %}]", "no `rloe`"),
        (node, "parameters", "  size: {type: number}", "no value for `size`"),
        (node, "parameters", "  size: {type: integer, default: 1}", "no parameter type `integer`"),
        (cluster, "resources", "  a: {type: mine.yaml}", "no file mine.yaml"),
        (cluster, "resources", "  a: {type: OS::Heat::None, condition: sunny}", "no condition `sunny`"),
        (cluster, "resources", "  a: {type: OS::Heat::None, depends_on: [netwrok]}", "no resource `netwrok`"),
        (
            cluster,
            "resources",
            "  a: {type: removals.yaml, properties: {minions_to_remove: '', b: c}}",
            "no parameter `b`",
        ),
        (cluster, "resources", "  a: {propertys: {}}", "no key `propertys`"),
        (cluster, "resources", "  a: b: c", "stack-template"),
        (cluster, "outputs", "  a: {value: {get_attr: [nothing, id]}}", "no resource `nothing`"),
    ] {
        let folder = extending(name, block, line);
        folder.run("check cluster.yaml").refuses(message).says(&format!("own/heat/{name}:3"));
    }
}

#[test]
fn a_replaced_template_must_still_fit_the_others() {
    let folder = Folder::with_cluster(CLUSTER);
    let node = folder.run("templates export heat/kubenode.yaml").succeeds().stdout;
    let check = |name: &str, text: &str| folder.write(&format!("own/heat/{name}"), text).run("check cluster.yaml");
    check("kubenode.yaml", &node.replace("policy: IGNORE", "policy: REPLACE")).succeeds().says("would replace");
    check("kubenode.yaml", &node.replace("format: RAW", "format: HEAT_CFNTOOLS")).refuses("in MIME");
    check("kubenode.yaml", &node.replace("  flavor: {type: string}\n", "")).refuses("has no parameter `flavor`");
    check("kubenode.yaml", &node).succeeds_without_warning();
    check("kubecluster.yaml", "heat_template_version: queens\n").refuses("which an environment file sets");
    check("kubeclustre.yaml", "").refuses("did you mean `heat/kubecluster.yaml`");
}

#[test]
fn a_heat_template_cannot_print_a_secret() {
    let folder = extending("kubenode.yaml", "server", "      tags: [{{ params.vars.key | yaml }}]");
    folder.write("key", "canary").write("more.yaml", "vars: {key: {file: key}}\n");
    let run = folder.run("render cluster.yaml more.yaml --out out").exits(2).says("kubenode.yaml:3");
    assert!(!run.stderr.contains("canary") && !folder.exists("out"));
}
