//! `golden update`, `golden check`, and their reports.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::common::{CLASSIC, CURRENT, Files, Folder, checkout};

const UPDATE: &str = "golden update cluster.yaml --dir golden";
const CHECK: &str = "golden check cluster.yaml --dir golden";

fn with_golden(parameters: &str) -> Folder {
    let folder = Folder::with_cluster(parameters);
    folder.run(UPDATE).succeeds();
    folder
}

fn large_cluster(version: &str) -> String {
    let mut text = format!("kube_version: {version}\napi_address: 10.0.0.5\npod_cidr: 10.64.0.0/12\nnodes:\n");
    text.extend((0..3).map(|n| format!("  master-{n}: {{role: master, ip: 10.0.0.{}}}\n", 10 + n)));
    text.extend(
        (0..500).map(|n| format!("  minion-{n}: {{role: minion, ip: 10.0.{}.{}}}\n", 1 + n / 200, 1 + n % 200)),
    );
    text
}

fn differing(before: &Files, after: &Files) -> Vec<String> {
    let is_same = |path: &str| before.has(path) && after.has(path) && before.file(path).bytes == after.file(path).bytes;
    let paths: std::collections::BTreeSet<&str> = before.paths().into_iter().chain(after.paths()).collect();
    paths.into_iter().filter(|path| !is_same(path)).map(str::to_owned).collect()
}

/// To accept a change: `KUBEKILN_ACCEPT=1 cargo test examples_match`.
#[test]
fn examples_match_their_golden_trees() {
    let examples = Files::under(&checkout("params"));
    let is_example = |path: &&str| match path.strip_prefix("production/") {
        Some(name) => name == "production.yaml",
        None => !path.starts_with("addons/"),
    };
    let examples: Vec<&str> = examples.paths().into_iter().filter(is_example).collect();
    assert!(examples.len() >= 7);
    let verb = if std::env::var_os("KUBEKILN_ACCEPT").is_some() { "update" } else { "check" };
    for example in examples {
        let folder = Folder::empty();
        let mut command = folder.command(&format!("golden {verb}"));
        let name = example.trim_end_matches(".yaml").replace("production/", "").replace('/', "-");
        let tree = checkout("tests/golden").join(name);
        if example.starts_with("production/") {
            command.arg(checkout("params/production/base.yaml"));
        }
        command.arg(checkout("params").join(example)).arg("--dir").arg(&tree);
        if example.starts_with("environments/") {
            command.args(["--set", "api_address=10.0.0.10"]);
        }
        crate::common::Run::of(&mut command).succeeds();
        if verb == "update" {
            forget_build(&tree.join(".kubekiln-golden"));
        }
    }
}

/// Every commit is another build, so any two branches that change one of our trees would conflict on its digest.
fn forget_build(record: &std::path::Path) {
    let text = std::fs::read_to_string(record).unwrap();
    let (before, rest) = text.split_once("(sources ").unwrap();
    let (_, after) = rest.split_once(')').unwrap();
    std::fs::write(record, format!("{before}(sources any){after}")).unwrap();
}

#[test]
#[ignore = "long"]
fn a_new_version_for_500_minions_is_a_small_change() {
    for (old, new) in [("v1.33.4", "v1.34.3"), ("v1.15.12", "v1.16.15")] {
        let folder = with_golden(&large_cluster(old));
        let report = folder.run(&format!("{CHECK} --set kube_version={new}")).exits(1);
        assert!(report.stdout.lines().count() < 200, "{}", report.stdout);
        report
            .prints(&format!("kube_version: {old} -> {new}"))
            .prints("minion-0 and 499 more: ")
            .prints("restart kubelet.service");

        let before = folder.files("golden");
        folder.run(&format!("{UPDATE} --set kube_version={new}")).succeeds();
        let changed = differing(&before, &folder.files("golden"));
        assert!((5..=25).contains(&changed.len()), "{changed:?}");
    }
}

#[test]
fn adding_a_minion_touches_no_other_node() {
    let nodes = "nodes:\n  m: {role: master, ip: 10.0.0.10}\n  a: {role: minion, ip: 10.0.0.20}\n";
    let folder = with_golden(&format!("{CURRENT}http_proxy: proxy.example:3128\n{nodes}"));
    let before = folder.files("golden");
    let added = "--set nodes.b.role=minion --set nodes.b.ip=10.0.0.21";
    let report = folder.run(&format!("{CHECK} {added} --report json")).exits(1).json();
    assert_eq!(report["added_nodes"], serde_json::json!(["b"]));
    assert_eq!(report["running_nodes"], serde_json::json!([]));

    folder.run(&format!("{UPDATE} {added}")).succeeds();
    let changed = differing(&before, &folder.files("golden"));
    assert!(changed.iter().all(|path| path.starts_with("nodes/b/") || path == ".kubekiln-golden"), "{changed:?}");
    folder.run(CHECK).exits(1).prints("Nodes removed:\n  b");
    folder.run(UPDATE).succeeds();
    folder.files("golden").assert_same_as(&before);
}

#[test]
fn the_tree_holds_the_files_as_they_land() {
    let folder = with_golden(&format!(
        "{CLASSIC}files:\n  /etc/x: {{content: \"a\\r\\n\", mode: \"0750\", owner: core, secret: false}}\n"
    ));
    let golden = folder.files("golden");
    let tree = folder.tree("cluster.yaml");
    for path in tree.paths().into_iter().filter(|path| !path.contains("/pki/")) {
        let (node, rest) = path.split_once('/').unwrap();
        let stored = [format!("nodes/{node}/files/{rest}"), format!("roles/{node}/files/{rest}")];
        let stored = stored.iter().find(|stored| golden.has(stored)).unwrap();
        assert_eq!(golden.file(stored).bytes, tree.file(path).bytes, "{path}");
    }
    let index = golden.yaml("roles/minion/role.yaml");
    assert_eq!(index["files"]["/etc/x"], "0750 core:root");
    assert_eq!(index["system"]["units"]["kubelet.service"], "enabled");
}

#[test]
fn the_report_says_what_each_change_takes() {
    let folder = with_golden(&format!("{CURRENT}network: {{interface: eth0, subnet: 10.0.0.0/24}}\n"));
    for (setting, on_master) in [
        ("files./etc/motd=hello", "nothing"),
        ("kubelet_config.maxPods=50", "restart kubelet.service"),
        ("containerd_config.oom_score=-500", "restart containerd.service"),
        ("extra_args.scheduler.v=2", "restart the static pod kube-scheduler"),
        ("api_extra_names=api.example", "restart kubekiln-approver.service, restart kubekiln-certificates.service"),
        ("sysctls.vm.swappiness=0", "restart systemd-sysctl.service"),
        ("network.mtu=9000 --set roles.minion.network=null", "reboot"),
        ("service_cidr=10.253.0.0/16", "reprovision"),
        ("kernel_arguments=quiet", "reboot"),
    ] {
        let report = folder.run(&format!("{CHECK} --set {setting}")).exits(1).stdout;
        let line = report.lines().find(|line| line.starts_with("  master")).unwrap();
        assert_eq!(line.split_once(": ").unwrap().1, on_master, "{setting}");
    }
}

#[test]
fn check_sees_edits_losses_and_orphans_and_writes_nothing() {
    let folder = with_golden(CURRENT);
    folder.run(CHECK).succeeds().prints("No differences in what was compared.");
    folder
        .write("golden/roles/minion/files/etc/kubernetes/kubelet.yaml", "edited\n")
        .write("golden/nodes/gone/notes.txt", "mine");
    std::fs::remove_file(folder.path("golden/nodes/master/files/etc/hostname")).unwrap();
    let before = folder.files("golden");

    folder
        .run(CHECK)
        .exits(1)
        .prints("-edited")
        .prints("  nodes/master/files/etc/hostname")
        .prints("  nodes/gone/notes.txt");
    folder.files("golden").assert_same_as(&before);

    folder.run(UPDATE).succeeds().says("left 1 orphaned file");
    folder.run(CHECK).exits(1).prints("1 file orphaned.");
    folder.run(&format!("{UPDATE} --remove-orphans")).succeeds();
    folder.run(CHECK).succeeds();
}

#[test]
fn only_a_golden_tree_of_a_known_format_is_touched() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run(CHECK).refuses("not a golden tree");
    assert!(!folder.exists("golden"));
    folder.write("golden/thesis.txt", "mine").run(UPDATE).refuses("not empty");
    assert_eq!(folder.files("golden").paths(), ["thesis.txt"]);
    folder.write("golden/.kubekiln-golden", "format: 3\n").run(UPDATE).refuses("format 3");
}

#[test]
fn two_golden_trees_compare_like_a_check() {
    let folder = with_golden(CLASSIC);
    folder.run("golden update cluster.yaml --set kube_version=v1.17.5 --dir other").succeeds();
    let checked = folder.run(&format!("{CHECK} --set kube_version=v1.17.5")).exits(1).stdout;
    assert_eq!(folder.run("diff golden other").exits(1).stdout, checked);
    folder.run("diff golden golden").succeeds();
    folder.run("diff golden cluster.yaml").refuses("both");
}

#[test]
#[ignore = "long"]
fn no_canary_reaches_a_golden_file_or_a_report() {
    let parameters = |canary: &str| {
        format!(
            "{CURRENT}http_proxy: http://user:{canary}@proxy.example:3128\nhttps_proxy: {{env: ABSENT}}\n\
             registries: {{registry.example: {{username: u, password: {canary}}}}}\n\
             files:\n  /etc/a: {{content: {canary}, secret: true}}\n  /etc/b: {{content: {canary}, mode: \"0400\"}}\n  \
             /etc/c: {{source: absent, secret: true}}\n\
             units: {{a.service: {{secret: true, dropins: {{a.conf: \"[Service]\\nEnvironment=A={canary}\"}}}}}}\n\
             addons: {{manifests: secret.yaml}}\n"
        )
    };
    let of_nodes = "files: {/etc/d: {content: canary-node}}\nusers: {ops: {password_hash: $6$canary}}\n\
                    nodes: {m: {role: master, ip: 10.0.0.10, files: {/etc/d: {secret: true}}}}\n";
    let magnum = "magnum_url: https://m.example\nauth_url: https://k.example\ncluster_uuid: c\ntrustee_user_id: u\n\
                  trustee_password: canary-trustee\ntrust_id: canary-trust\n";
    for (layer, format) in [(of_nodes, "ignition"), ("", "heat"), (magnum, "ignition"), (magnum, "heat")] {
        let folder = Folder::empty();
        let manifest =
            |canary| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{a: {canary}}}}}\n");
        folder.write("secrets.yaml", "never opened: canary").write("layer.yaml", format!("format: {format}\n{layer}"));
        folder.write("cluster.yaml", parameters("canary-old")).write("secret.yaml", manifest("canary-old"));
        folder.run(&format!("{UPDATE} layer.yaml")).succeeds().omits("canary");
        let golden = folder.files("golden");
        assert!(!golden.containing("<secret>").is_empty());
        for hidden in ["canary".to_owned(), STANDARD.encode("canary"), STANDARD.encode("u:canary-")] {
            golden.assert_nowhere(&hidden);
        }

        folder.write("cluster.yaml", parameters("canary-new")).write("secret.yaml", manifest("canary-new"));
        folder.run(&format!("{CHECK} layer.yaml")).succeeds();
        for report in ["text", "markdown", "json"] {
            folder
                .run(&format!("{CHECK} layer.yaml --set http_proxy=http://other:canary@p.example --report {report}"))
                .exits(1)
                .omits("canary");
        }
    }
}

#[test]
fn markdown_fits_a_comment_and_keeps_content_in_its_fences() {
    let folder = with_golden(CURRENT);
    let hostile = "```\n````````\n</details>\n@everyone\n";
    let files: String = (0..60).map(|n| format!("  /etc/<b>`{n}: {{source: big}}\n")).collect();
    folder
        .write("big", hostile.to_owned() + &"a line of filler\n".repeat(400))
        .write("more.yaml", format!("max_user_data_bytes: 0\nfiles:\n{files}"));

    let report = folder
        .run(&format!("{CHECK} more.yaml --report markdown"))
        .exits(1)
        .prints("**Cut to fit a comment:**")
        .omits("<b>")
        .stdout;

    assert!((40_000..=65_000).contains(&report.len()), "{}", report.len());
    let mut fence = None;
    let mut folds = 0;
    for line in report.lines() {
        let ticks = line.trim_start().chars().take_while(|c| *c == '`').count();
        match fence {
            Some(open) => fence = Some(open).filter(|open| ticks < *open),
            None if ticks >= 3 => fence = Some(ticks),
            None => {
                assert!(!line.contains("@everyone"));
                folds += line.matches("<details>").count() as i32 - line.matches("</details>").count() as i32;
                assert!((0..=1).contains(&folds));
            }
        }
    }
    assert_eq!((fence, folds), (None, 0));
}

#[test]
fn colour_follows_the_terminal() {
    let folder = with_golden(CURRENT);
    let line = format!("{CHECK} --set kube_version=v1.34.4");
    folder.run(&line).omits("\x1b[");
    crate::common::Run::of(folder.command(&line).env("CLICOLOR_FORCE", "1")).prints("\x1b[32m+");
}
