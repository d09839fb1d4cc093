//! A node costs what is its own, and what grows without end is refused.

use crate::common::{CURRENT, Folder};

const HEAD: &str = "kube_version: v1.34.3\npod_cidr: 10.64.0.0/10\nmax_user_data_bytes: 0\n";
const MASTER: &str =
    "nodes:\n  master: {role: master, ip: 10.0.0.1, mac: '52:54:00:01:00:00', install_disk: /dev/sda}\n";

/// Each node has `own`, with its number for `N`, and all share a file of 300 kB.
fn fleet(size: usize, own: &str) -> Folder {
    let node = |n: usize| {
        let own = own.replace('N', &n.to_string());
        format!("  n{n}: {{role: minion, mac: '52:54:00:00:{:02x}:{:02x}', {own}}}\n", n / 256, n % 256)
    };
    let nodes: String = (0..size).map(node).collect();
    let folder = Folder::with_cluster(&format!("{HEAD}files: {{/opt/blob: {{source: blob}}}}\n{MASTER}{nodes}"));
    folder.write("blob", crate::stack_user_data::noise(300_000));
    folder
}

#[test]
fn a_shared_file_counts_once() {
    fleet(500, "files: {/etc/own: 'N'}").run("check cluster.yaml").succeeds();
}

#[cfg(target_os = "linux")]
#[test]
fn no_command_holds_all_of_its_output() {
    // Each output is over 90 MB. The limit also counts what the allocator reserves and never touches.
    let folder = fleet(300, "files: {/etc/own: 'N'}");
    for command in ["netboot --base-url http://10.0.0.2", "render", "render --format script"] {
        folder.shell(&format!("ulimit -d 80000 && kubekiln {command} cluster.yaml --out out && rm -r out")).succeeds();
    }
}

/// A setting that changes nothing keeps a node from sharing what its role has rendered.
#[test]
fn a_node_that_only_adds_files_gets_what_it_would_get_alone() {
    let of_all = "files: {/etc/a: one, /etc/b: two}\nos: fedora-coreos\nunits: {a.service: {mask: true}}\n\
                  extra_args: {kubelet: {resolv-conf: /etc/own-resolv.conf}}\nroles: {master: {files: {/etc/own-resolv.conf: ''}}}\n";
    for files in [
        "/etc/c: three, /etc/a: {mode: 0755}, /etc/b: null, /etc/own-resolv.conf: ''",
        "/etc/systemd/zram-generator.conf: '[zram0]', /etc/own-resolv.conf: ''",
        "/etc/systemd/system/a.service: '[Unit]', /etc/own-resolv.conf: ''",
    ] {
        let [shared, alone] = ["", ", sysctls: {}"].map(|idle| {
            let nodes = format!("{MASTER}  n: {{role: minion, ip: 10.0.0.2, files: {{{files}}}{idle}}}\n");
            format!("{HEAD}{of_all}{nodes}")
        });
        let folder = Folder::with_cluster(&shared);
        folder.write("alone.yaml", alone);
        folder.tree("cluster.yaml").assert_same_as(&folder.tree("alone.yaml"));
    }
}

#[test]
fn what_a_node_inherits_and_changes_gives_what_it_would_if_written_out() {
    let unit = |word: &str| format!("{{content: \"[Service]\\nExecStart=/usr/bin/echo {word}\"}}");
    let [a, b, c, d] = ["a", "b", "c", "d"].map(unit);
    let shared = "sysctls: {vm.swappiness: 1}, users: {ann: {groups: [wheel]}}";
    let units = format!("a.service: {a}, b.service: {b}, c.service: {c}");
    let of_pool =
        format!("{shared}, units: {{{units}}}, files: {{/etc/a: a, /etc/b: b}}, kubelet_config: {{maxPods: 9}}");
    let changes = format!(
        "units: {{d.service: {d}, a.service: {{dropins: {{x.conf: '[Unit]'}}}}, b.service: null}}, \
         files: {{/etc/a: {{mode: 0755}}}}, kubelet_config: null"
    );
    let written_out = format!(
        "{shared}, units: {{a.service: {}, c.service: {c}, d.service: {d}}}, files: {{/etc/a: {{content: a, mode: 0755}}, /etc/b: b}}",
        a.replace('}', ", dropins: {x.conf: '[Unit]'}}")
    );
    let cluster = |pool: &str, own: &str| {
        format!("{HEAD}pools: {{p: {{{pool}}}}}\n{MASTER}  n: {{pool: p, ip: 10.0.0.2, {own}}}\n")
    };
    let folder = Folder::with_cluster(&cluster(&of_pool, &changes));
    folder.write("flat.yaml", cluster(&written_out, ""));
    folder.tree("cluster.yaml").assert_same_as(&folder.tree("flat.yaml"));
    let explained = folder.run("explain cluster.yaml --node n").succeeds();
    explained.prints("c.service").prints("d.service").prints("/etc/b").omits("b.service.content");
}

#[test]
fn a_fault_in_what_a_node_inherits_is_shown_where_it_was_written() {
    let pool = "pools:\n  p:\n    units: {a.service: {mask: true, enabled: true}}\n    files: {/etc/a: {content: a, owner: nobdy}}\n";
    let node = "  n: {pool: p, ip: 10.0.0.2, units: {b.service: {mask: true}}, files: {/etc/b: b}}\n";
    let folder = Folder::with_cluster(&format!("{HEAD}{pool}{MASTER}{node}"));
    folder.run("check cluster.yaml").refuses("a.service is masked").says("cluster.yaml:6:");
    folder.write("cluster.yaml", folder.read("cluster.yaml").replace(", enabled: true", ""));
    folder.run("check cluster.yaml").succeeds().says("cluster.yaml:7:41");
}

#[test]
fn inherited_entries_count_little_against_the_limit_and_large_settings_much() {
    let folder = fleet(600, "files: {/etc/own: 'N'}");
    folder.write("many.yaml", (0..2500).fold("files:\n".to_owned(), |text, n| text + &format!("  /etc/{n}: a\n")));
    folder.run("explain cluster.yaml many.yaml --node n1").succeeds();

    let folder = fleet(600, "sysctls: {vm.swappiness: N}");
    folder.write("large.yaml", format!("containerd_config: {{note: {}}}\n", "x".repeat(300_000)));
    folder.run("check cluster.yaml large.yaml").refuses("own settings are over the limit of 128 MiB");
}

/// An override, even one that changes nothing, turns off what pools and a driver's stacks share.
#[test]
#[ignore = "long"]
fn pools_and_a_drivers_stacks_get_what_they_would_get_alone() {
    let pools = "pools: {a: {labels: {x: y}}, b: {files: {/etc/b: b}}, c: {sysctls: {vm.swappiness: 1}}}\n";
    let folder = Folder::with_cluster(&format!("kube_version: v1.34.3\nkube_minors: []\n{pools}"));
    folder.write("own/common/hostname", "{% extends \"builtin/common/hostname\" %}");
    for format in ["heat", "magnum"] {
        folder.run(&format!("render cluster.yaml --format {format} --out shared-{format}")).succeeds();
        folder.run(&format!("render cluster.yaml --format {format} --out alone-{format} --templates own")).succeeds();
        folder.files(&format!("shared-{format}")).assert_same_as(&folder.files(&format!("alone-{format}")));
    }
    folder.write("own/common/sysctl.conf", "# {{ machine.pool }}\n");
    let tree = folder.tree("cluster.yaml --set api_address=10.0.0.1 --templates own");
    assert_eq!(tree.containing("# a\n").len(), 1);
}

#[test]
fn each_nodes_own_files_are_checked() {
    let flag = "extra_args: {kubelet: {config-dir: null, client-ca-file: /etc/own/ca.pem}}\n";
    let nodes = "  a: {role: minion, ip: 10.0.0.2, files: {/etc/own/ca.pem: x}}\n  b: {role: minion, ip: 10.0.0.3, files: {/etc/other: x}}\n";
    let folder = Folder::with_cluster(&format!("{HEAD}roles:\n  minion:\n    {flag}{MASTER}{nodes}"));
    folder.run("check cluster.yaml").refuses("missing-file");
    folder.run("check cluster.yaml --set nodes.b=null").succeeds();
}

#[test]
fn an_override_that_doubles_a_text_is_refused_at_its_line() {
    let folder = Folder::with_cluster(CURRENT);
    let start = "{% set text = 'x %}' -%}\n{% raw %}# {% set a = 1 %}{% endraw %}\n{% for n in range(end=COUNT) -%}\n";
    let template = format!("{start}{{% set_global text = text ~ text -%}}\n{{% endfor %}}# {{{{ text | length }}}}\n");
    folder.write("own/common/node.env", template.replace("COUNT", "64"));
    folder.run("check cluster.yaml --templates own").refuses("over the limit of 4 MiB").says("node.env:4:");
    folder.write("own/common/node.env", template.replace("COUNT", "2"));
    assert_eq!(
        folder.tree("cluster.yaml --templates own").text("minion/etc/kubekiln/node.env"),
        "# {% set a = 1 %}\n# 16\n"
    );
}

#[test]
fn files_far_too_large_for_a_stack_get_the_size_error_alone() {
    let folder = Folder::with_cluster("kube_version: v1.34.3\nformat: heat\nfiles: {/opt/blob: {source: blob}}\n");
    folder.write("blob", crate::stack_user_data::noise(15 << 20));
    let run = folder.run("check cluster.yaml").refuses("before compression, the user data of a master");
    assert_eq!(run.says("/opt/blob").stderr.matches("error[").count(), 1);
}
