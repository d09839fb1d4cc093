//! What `--out` guarantees, and that equal input gives equal bytes.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::common::{Folder, Run};

const RENDER: &str = "render cluster.yaml --out out";
const TREE: &str = "render cluster.yaml --out out --format tree";

fn cluster() -> Folder {
    Folder::with_cluster("kube_version: v1.34.3\nnodes:\n  m: {role: master, ip: 10.0.0.10}\n  w: {role: minion}\n")
}

#[test]
fn a_run_removes_what_it_no_longer_renders_and_nothing_else() {
    let folder = cluster();
    folder.run(TREE).succeeds();
    folder.write("out/notes", "mine").write("out/w/etc/notes", "mine");
    folder.run(&format!("{RENDER} --set nodes.w=null")).succeeds();
    assert_eq!(folder.files("out").paths(), [".kubekiln-output", "m.ign", "notes", "w/etc/notes"]);
    assert!(!folder.exists("out/m") && !folder.exists("out/w/opt"));
}

#[test]
fn rendering_one_node_leaves_the_others() {
    let folder = cluster();
    folder.run(&format!("{TREE} --set files./etc/a=x")).succeeds();
    folder.run(&format!("{TREE} --node w")).succeeds();
    assert!(folder.exists("out/m/etc/a") && !folder.exists("out/w/etc/a"));
    folder.run(&format!("{TREE} --node x")).refuses("there is no node `x`");
}

#[test]
fn a_second_run_writes_nothing() {
    let folder = cluster();
    folder.run(RENDER).says("2 files written");
    folder.run(RENDER).says("0 files written, 2 unchanged, 0 removed");
}

#[test]
fn a_file_and_a_folder_can_take_each_others_place() {
    let folder = cluster();
    for path in ["/etc/a", "/etc/a/b/c", "/etc/a"] {
        folder.run(&format!("{TREE} --set files.{path}=x")).succeeds();
        assert_eq!(folder.read(&format!("out/w{path}")), "x");
    }
}

#[test]
fn whatever_of_the_users_is_in_the_way_stops_the_run_before_it_writes() {
    for (line, mine) in [(RENDER, "out/w.ign"), (RENDER, "out/w.ign/notes"), (TREE, "out/w/etc")] {
        let folder = cluster();
        let before = folder.write(mine, "mine").files("out");
        folder.run(line).refuses("is in the way, and kubekiln did not write it");
        folder.files("out").assert_same_as(&before);
    }
    let folder = cluster();
    fs::create_dir_all(folder.path("out/w.ign")).unwrap();
    folder.run(RENDER).refuses("is in the way");
    assert!(!folder.exists("out/m.ign"));
}

#[test]
fn refused_input_leaves_the_folder_as_it_was() {
    let folder = cluster();
    folder.run(RENDER).succeeds();
    let before = folder.files("out");
    folder.run(&format!("{RENDER} --set cluster_name=b --set nodes.w.files./usr/a=x")).exits(2);
    folder.files("out").assert_same_as(&before);
}

#[test]
fn no_name_leads_outside() {
    let folder = cluster();
    for layer in [
        "nodes: {../a: {role: minion}}",
        "nodes: {/a: {role: minion}}",
        "files: {/../../a: x}",
        "files: {/etc/../../../a: x}",
        "units: {../../../../../a.service: {content: x}}",
        "units: {a.service: {dropins: {../../../../../../a.conf: x}}}",
        "registries: {..: {}}",
    ] {
        folder.write("more.yaml", layer).run(&format!("{TREE} more.yaml")).refuses("more.yaml:1:");
    }
    assert_eq!(folder.files("").paths(), ["cluster.yaml", "more.yaml", "secrets.yaml"]);
}

#[test]
fn no_link_leads_outside() {
    // Whether to write through it, or to prune through it.
    for line in [TREE, RENDER] {
        let folder = cluster();
        folder.run(TREE).succeeds();
        fs::rename(folder.path("out/w/etc"), folder.path("outside")).unwrap();
        symlink("../../outside", folder.path("out/w/etc")).unwrap();
        let before = folder.files("outside");
        folder.run(&format!("{line} --set kubernetes_port=443")).refuses("is a link");
        folder.files("outside").assert_same_as(&before);
    }
}

#[test]
fn a_link_in_place_of_an_output_is_replaced_not_followed() {
    let folder = cluster();
    folder.write("outside/mine", "mine").run(RENDER).succeeds();
    fs::remove_file(folder.path("out/w.ign")).unwrap();
    symlink("../outside/mine", folder.path("out/w.ign")).unwrap();
    symlink("../outside", folder.path("out/.kubekiln-staging")).unwrap();
    folder.run(RENDER).succeeds();
    assert_eq!(folder.files("outside").paths(), ["mine"]);
    assert_eq!(folder.read("outside/mine"), "mine");
    assert!(folder.files("out").has("w.ign"));
}

#[test]
fn a_record_that_points_outside_is_refused() {
    let folder = cluster();
    for path in ["../cluster.yaml", folder.path("cluster.yaml").to_str().unwrap()] {
        folder.write("out/.kubekiln-output", format!("format: 1\n{path}\n")).run(RENDER).refuses("is damaged");
        assert!(folder.exists("cluster.yaml"));
    }
}

#[test]
fn files_that_hold_secrets_are_for_their_owner_only() {
    let folder = cluster();
    for format in ["ignition", "cloud-config", "script"] {
        folder.shell(&format!("umask 0; kubekiln {RENDER} --format {format}")).succeeds();
        let files = folder.files("out");
        let modes: Vec<_> =
            files.0.iter().filter(|(path, _)| !path.starts_with('.')).map(|(_, file)| file.mode).collect();
        assert_eq!(modes, [0o600; 2], "{format}");
    }
    let tree = folder.tree("cluster.yaml");
    let keys = tree.containing("-----BEGIN PRIVATE KEY-----\n");
    assert!(!keys.is_empty() && keys.iter().all(|path| tree.file(path).mode == 0o600 && path.starts_with("m/")));
}

/// A later render, whose last file passes the shell's limit on file size.
fn overflowing(prelude: &str) -> (Folder, Run) {
    let folder = cluster();
    folder.write("out/notes", "mine").run(TREE).succeeds();
    folder.shell("cp -a out before").succeeds();
    folder
        .write("big", "x".repeat(200_000))
        .write("more.yaml", "kubernetes_port: 443\nnodes: {w: {files: {/var/big: {source: big}}}}");
    let run = folder.shell(&format!("{prelude} ulimit -c 0 -f 100; umask 0; exec kubekiln {TREE} more.yaml"));
    (folder, run)
}

#[test]
fn a_failed_write_changes_nothing() {
    let (folder, run) = overflowing("trap '' XFSZ;");
    run.refuses("cannot write out/w/var/big");
    folder.files("out").assert_same_as(&folder.files("before"));
}

#[test]
fn a_kill_in_mid_write_changes_nothing_and_the_next_run_clears_up() {
    let (folder, run) = overflowing("");
    assert_eq!(run.status, None, "{run}");
    let mut left = folder.files("out");
    let half_written = left.0.values().find(|file| file.bytes.starts_with(b"xxxx")).unwrap();
    assert_eq!(half_written.mode, 0o600);
    left.0.retain(|path, _| !path.starts_with(".kubekiln-staging/"));
    left.assert_same_as(&folder.files("before"));

    folder.run(&format!("{TREE} more.yaml")).succeeds();
    assert!(folder.exists("out/w/var/big") && !folder.exists("out/.kubekiln-staging"));
}

#[test]
fn a_new_folder_appears_whole_or_not_at_all() {
    let folder = cluster();
    folder.write("big", "x".repeat(200_000)).write("more.yaml", "nodes: {w: {files: {/var/big: {source: big}}}}");
    let overflow = |prelude| folder.shell(&format!("{prelude} ulimit -c 0 -f 100; exec kubekiln {TREE} more.yaml"));
    overflow("trap '' XFSZ;").refuses("cannot write out/w/var/big");
    assert!(!folder.exists("out") && !folder.exists(".kubekiln-staging"));

    for prelude in ["", "mkdir out;"] {
        assert_eq!(overflow("").status, None);
        assert!(!folder.exists("out") && folder.read(".kubekiln-staging/.gitignore") == "*\n");
        folder.shell(&format!("{prelude} kubekiln {TREE} more.yaml")).succeeds();
        assert!(folder.exists("out/w/var/big") && !folder.exists(".kubekiln-staging"));
        folder.run(&format!("{TREE} more.yaml")).succeeds().says("0 files written");
        folder.shell("rm -r out").succeeds();
    }
}

#[test]
fn runs_at_once_take_turns() {
    let folder = cluster();
    let line = |port: u16| format!("--set kubernetes_port={port} --set files./etc/of-{port}=x");
    let start = |port| folder.command(&format!("{TREE} {}", line(port))).stderr(Stdio::null()).spawn().unwrap();
    for mut child in [7001, 7002, 7003, 7004].map(start) {
        assert!(child.wait().unwrap().success());
    }
    let mut files = folder.files("out");
    files.0.remove(".kubekiln-output");
    let last = (7001..=7004).find(|port| files.has(&format!("m/etc/of-{port}"))).unwrap();
    files.assert_same_as(&folder.tree(&format!("cluster.yaml {}", line(last))));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = cluster();
    for line in ["render cluster.yaml --node m", "explain cluster.yaml", "schema", "completions bash", "--help", RENDER]
    {
        let (_, writer) = std::io::pipe().unwrap();
        Run::of(folder.command(line).stdout(writer.try_clone().unwrap()).stderr(writer)).succeeds();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_a_failure() {
    cluster().shell("kubekiln render cluster.yaml --node m >/dev/full").refuses("cannot write to standard output");
}

#[test]
fn the_bytes_depend_on_no_folder_time_zone_or_proxy_variable() {
    let folder = Folder::with_examples();
    folder.shell("mkdir far && cp -r params far/away").succeeds();
    for (example, format) in [("classic", "cloud-config"), ("flatcar", "ignition"), ("fedora-coreos", "script")] {
        folder.run(&format!("render params/{example}.yaml --format {format} --out here")).succeeds();
        let ambient = "TZ=Pacific/Kiritimati LC_ALL=tr_TR.UTF-8 HTTP_PROXY=http://p.example https_proxy=http://p.example NO_PROXY=x";
        let line = format!("{ambient} kubekiln render $PWD/{example}.yaml --format {format} --out ../../there");
        folder.shell(&format!("cd far/away; umask 077; {line}")).succeeds();
        folder.files("there").assert_same_as(&folder.files("here"));
    }
}
