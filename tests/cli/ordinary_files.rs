//! Files as people and other tools really write them.

use crate::common::{CURRENT, Folder};

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
const WITH_ADDON: &str = "kube_version: v1.34.3\napi_address: 10.0.0.10\naddons: {manifests: [addon]}\n";

#[test]
fn brackets_and_quotes_need_no_indentation() {
    let folder = Folder::with_cluster(&format!("{WITH_ADDON}ntp_servers: [\n  \"ntp.example\"\n]\n"));
    folder.write("addon/a.yaml", format!("{CONFIG_MAP}data:\n  a: \"one\n  two\"\n"));
    folder.run("explain cluster.yaml --key ntp_servers").succeeds().prints("ntp.example");
    folder.run("check cluster.yaml").succeeds_without_warning();
    folder.write("data", "#cloud-config\nwrite_files: [\n{path: /etc/a, content: 'one\ntwo'}\n]\n");
    folder.run("show data").succeeds().prints("one two");
}

#[test]
fn a_later_mistake_is_not_blamed_on_such_a_bracket() {
    let folder = Folder::with_cluster(&format!("{CURRENT}ntp_servers: [\n  a\n]\nlabels: {{a: b\nvars: {{}}\n"));
    folder.run("check cluster.yaml").refuses("cluster.yaml:7").says("is not closed");
}

#[test]
fn a_file_for_cloud_init_is_judged_for_cloud_init() {
    let folder = Folder::empty();
    let users = "users:\n- default\n- {name: ops, sudo: 'ALL=(ALL) ALL'}\n";
    let files = "write_files:\n- {path: /usr/local/a, content: a, permissions: 420}\n- {path: /usr/local/a, content: b, append: true}\n";
    folder.write("good", format!("#cloud-config\npackages: [git]\nruncmd: [ls]\n{users}{files}"));
    folder.run("lint good").succeeds().says("has the key `packages`, so it is judged for cloud-init");
    folder.run("lint good --os cloud-init").succeeds().omits("judged");
    folder.run("lint good --os flatcar").exits(1).prints("coreos-cloudinit ignores the key `runcmd`");

    folder
        .write("bad", "#cloud-config\npackages: [git]\nruncmds: [ls]\nwrite_files:\n- {path: /a, permissions: 644}\n");
    folder.run("lint bad").exits(1).prints("did you mean `runcmd`?").prints("reads it as 1204");
    folder.write("mixed", "#cloud-config\nruncmd: [ls]\ncoreos: {update: {reboot_strategy: off}}\n");
    folder.run("lint mixed").exits(1).prints("`runcmd`").omits("judged");
}

fn units(entries: &str) -> String {
    format!("#cloud-config\ncoreos:\n  units: [{entries}]\n")
}

#[test]
fn a_hyphen_in_a_key_counts_only_where_it_is_ignored() {
    let folder = Folder::empty();
    for key in ["drop-ins", "drop_ins"] {
        folder.write(
            key,
            units(&format!("{{name: docker.service, {key}: [{{name: a.conf, content: \"[Service]\\nNice=1\"}}]}}")),
        );
    }
    folder.run("lint drop-ins --os container-linux").succeeds();
    folder.run("lint drop-ins --os flatcar").exits(1).prints("Flatcar silently ignores `drop-ins`");
    folder.run("diff drop_ins drop-ins").exits(1).prints("Flatcar ignores it");
}

#[test]
fn each_command_of_a_unit_that_is_listed_twice_is_kept() {
    let folder = Folder::empty();
    let restart = "{name: a.service, command: restart}";
    folder.write("both", units(&format!("{{name: a.service, command: stop}}, {restart}"))).write("one", units(restart));
    folder.run("show both").succeeds().prints("stop").prints("restart");
    folder.run("diff one both").exits(1).prints("stop");
}

#[test]
fn lint_finds_what_ignition_refuses() {
    let folder = Folder::empty();
    let storage = r#"{"filesystems": [{"device": "sdb1", "format": "xfs"}],
        "files": [{"path": "/opt/a", "contents": {"source": "htps://files.example/a"}}]}"#;
    folder.write("a.ign", format!(r#"{{"ignition": {{"version": "3.3.0"}}, "storage": {storage}}}"#));
    folder.run("lint a.ign").exits(1).prints("this `device`").prints("this `source`").prints("a.ign:2");
}

#[test]
fn cloud_inits_other_kinds_of_user_data_are_read() {
    let folder = Folder::empty();
    let archive = "#cloud-config-archive\n- type: text/cloud-config\n  content: 'write_files: [{path: /etc/a, content: inside}]'\n\
                   - \"#!/bin/sh\\necho script\"\n";
    for (text, shown) in [
        (archive, "inside"),
        (archive, "echo script"),
        ("#include\nhttps://files.example/a\n", "files.example/a"),
        ("#cloud-boothook\n#!/bin/sh\necho early\n", "echo early"),
    ] {
        folder.write("data", text).run("show data").succeeds().prints(shown);
        folder.run("lint data").succeeds().says("judged for cloud-init");
        folder.run("lint data --os flatcar").exits(1).prints("only Canonical's cloud-init reads");
    }
}

#[test]
fn the_input_of_another_tool_gets_one_message() {
    let folder = Folder::with_cluster(WITH_ADDON);
    folder.write("a.bu", "variant: flatcar\nversion: 1.0.0\npasswd: {users: [{name: core}]}\nstorage: {}\n");
    folder.run("lint a.bu").refuses("run `butane --strict a.bu` first").has_errors(1);
    folder.run("check a.bu").refuses("a Butane config").has_errors(1);

    folder
        .write("addon/Chart.yaml", "name: a\n")
        .write("addon/templates/a.yaml", "{{- if .Values.a }}\na: b\n{{- end }}\n");
    folder.write("a.tgz", "").write("copied.yaml", folder.read("addon/templates/a.yaml"));
    for path in ["addon", "addon/templates", "addon/Chart.yaml", "a.tgz", "copied.yaml"] {
        folder
            .run(&format!("check cluster.yaml --set addons.manifests={path}"))
            .refuses("`helm template`")
            .has_errors(1);
    }
}

#[test]
fn an_annotation_that_names_a_secret_is_none() {
    let folder = Folder::with_cluster(WITH_ADDON);
    for annotation in [
        "cert-manager.io/inject-ca-from-secret: ns/ca",
        "cert-manager.io/inject-ca-from-secret: \"cert-manager/cert-manager-webhook-ca\"",
        "nginx.ingress.kubernetes.io/auth-secret: ns/basic-auth",
        "nginx.ingress.kubernetes.io/auth-tls-secret: default/ca",
    ] {
        folder.write("addon/a.yaml", format!("{CONFIG_MAP}  annotations:\n    {annotation}\n"));
        folder.run("check cluster.yaml").succeeds_without_warning();
    }
    folder.write("addon/a.yaml", format!("{CONFIG_MAP}  annotations:\n    example.com/password: x9Kq/2mZ7Lw4Tb8R\n"));
    folder.run("check cluster.yaml").succeeds().says("readable-secret");
}

#[test]
fn a_resource_registry_is_not_ignored_in_silence() {
    let folder = Folder::with_cluster("kube_version: v1.34.3\nformat: heat\n");
    let registry = "resource_registry:\n  Magnum::Optional::KubeMinion::Neutron::FloatingIP: OS::Heat::None\n";
    folder
        .write("env.yaml", registry)
        .run("check cluster.yaml env.yaml")
        .succeeds()
        .says("`floating_ip_enabled: false`");
    folder.write("env.yaml", format!("{registry}parameters: {{floating_ip_enabled: false}}\n"));
    folder.run("check cluster.yaml env.yaml").succeeds_without_warning();
    folder.write("env.yaml", "resource_registry: {OS::Nova::Server: mine.yaml}\n");
    folder.run("check cluster.yaml env.yaml").succeeds().says("does not read `resource_registry`");
}

#[test]
fn kernel_arguments_arrive_intact() {
    let folder =
        Folder::with_cluster(&format!("{CURRENT}kernel_arguments: ['memmap=4G$8G', 'acpi_osi=!', 'a=\\$b']\n"));
    let run = folder.run("render cluster.yaml --node minion").succeeds().says("GRUB expands the `$`");
    assert_eq!(run.count("warning"), 1);
    assert_eq!(
        run.json()["kernelArguments"]["shouldExist"],
        serde_json::json!(["memmap=4G$8G", "acpi_osi=!", "a=\\$b"])
    );

    let nodes = "--set nodes.a.role=master --set nodes.a.ip=10.0.0.10 --set nodes.a.mac=52:54:00:00:00:01";
    folder
        .run(&format!("netboot cluster.yaml {nodes} --set allow=diskless-master --out net --base-url http://10.0.0.2"))
        .succeeds();
    folder.files("net").assert_has("machines/52-54-00-00-00-01.ipxe", " memmap=4G$8G acpi_osi=! a=$b\n");
    // iPXE would expand the first, and the second would end GRUB's quotes.
    for argument in ["a=${b}", "a=\"b"] {
        folder.write("bad.yaml", format!("kernel_arguments: ['{argument}']\n"));
        folder.run("check cluster.yaml bad.yaml").refuses("is not a kernel argument");
    }
}

#[test]
fn what_cannot_be_a_secret_is_shown() {
    let folder = Folder::with_cluster(CURRENT);
    folder
        .run("check cluster.yaml --set roles.gpu.labels.a=hunter2")
        .refuses("roles.gpu.labels.a=***")
        .omits("hunter2");

    folder.write("a.yaml", "x-labels: &common {a: b}\nlabels: *comon\n");
    folder
        .run("check cluster.yaml a.yaml")
        .refuses("labels: *comon")
        .says("did you mean `*common`?")
        .omits("indentation");
    folder.write("a.yaml", "labels: *base\n").run("check cluster.yaml a.yaml").refuses("no anchor `base`");
    folder
        .write("a.yaml", "trustee_password: *hunter\n")
        .run("check cluster.yaml a.yaml")
        .refuses("quote it")
        .omits("hunter");
}

#[test]
fn the_size_warning_fits_the_machine() {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("blob", crate::stack_user_data::noise(60_000));
    let check = "check cluster.yaml --set files./opt/blob.source=blob";
    folder.run(check).succeeds().says("files./opt/blob.source=blob").says("`max_user_data_bytes: 0`").omits("Nova");
    folder.run(&format!("{check} --set install_disk=/dev/sda")).succeeds_without_warning();
}

#[test]
fn files_that_git_left_out_of_a_golden_tree_are_named_as_missing() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run("golden update cluster.yaml --dir golden").succeeds();
    folder
        .shell("cp -r golden whole && rm -r golden/roles/*/files/opt/kubekiln/bin && find golden -name '*.env' -delete")
        .succeeds();
    for command in ["golden check cluster.yaml --dir golden", "diff golden whole"] {
        folder
            .run(command)
            .exits(1)
            .prints("recorded files missing")
            .prints("git may ignore them")
            .omits("restart")
            .omits("added");
    }
    folder.run("golden update cluster.yaml --dir golden").succeeds();
    folder.run("golden check cluster.yaml --dir golden").succeeds();
}

#[test]
fn a_no_break_space_is_no_blank_in_a_unit_or_a_sysctl() {
    let folder = Folder::with_cluster(&format!("{CURRENT}units: {{a.service: {{source: unit}}}}\n"));
    for line in ["\u{a0}Restart=always", "Restart\u{a0}=always"] {
        folder.write("unit", format!("[Service]\nExecStart=/usr/bin/true\n{line}\n"));
        folder.run("check cluster.yaml").refuses("line 3: systemd cannot read this line");
    }
    let folder = Folder::with_cluster(&format!("{CURRENT}files: {{/etc/sysctl.d/a.conf: {{source: sysctl}}}}\n"));
    folder.write("sysctl", "vm.swappiness =\u{a0}10\n");
    folder.run("check cluster.yaml").succeeds().says("the kernel refuses this value for `vm.swappiness`");
}

#[test]
fn blanks_around_a_password_in_a_file_are_pointed_out() {
    let login = "registries: {r.example: {username: a, password: {file: password}}}\n";
    let folder = Folder::with_cluster(&format!("{CURRENT}{login}"));
    let render = |password| folder.write("password", password).run("render cluster.yaml --out out");
    render("two words\r\n").succeeds_without_warning();
    render("swordfish \n").succeeds().says("begins or ends with a blank").omits("swordfish");
    render("swordfish\n  \n").refuses("has more than one line").omits("swordfish");
}
