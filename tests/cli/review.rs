//! A review hides no change: what it masks, what it says that it cannot compare, and what it begins with.

use serde_json::json;

use crate::common::{CLASSIC, CURRENT, Folder, Run, decoded};

const BINDING: &str = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: admins}\n\
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}\nsubjects:\n- {kind: User, name: alice}\n";
const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: hunter2}\n";

/// Stores the tree of `layer.yaml` as it is, lets `edit` change the folder, and checks.
fn review_of(folder: &Folder, format: &str, edit: impl FnOnce()) -> Run {
    let arguments = format!("cluster.yaml layer.yaml --format {format} --dir golden-{format}");
    folder.run(&format!("golden update {arguments}")).succeeds();
    edit();
    folder.run(&format!("golden check {arguments}"))
}

fn review(format: &str, old: &str, new: &str) -> Run {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("layer.yaml", old);
    review_of(&folder, format, || _ = folder.write("layer.yaml", new))
}

#[test]
fn a_rule_of_sudo_is_no_password() {
    let rule = |command: &str| format!("files: {{/etc/sudoers.d/bob: \"bob ALL=(ALL) NOPASSWD: {command}\\n\"}}");
    for format in ["ignition", "heat"] {
        review(format, &rule("/bin/journalctl"), &rule("ALL"))
            .exits(1)
            .prints("+bob ALL=(ALL) NOPASSWD: ALL")
            .prints("Changes who has access:\n  master, minion: /etc/sudoers.d/bob, which says who may act as root")
            .omits("secret]");
    }
}

#[test]
fn a_label_is_no_secret() {
    let labels =
        |pass: &str, tier: &str| format!("labels: {{smoke-pass: {pass}, example.com/needs-secret: x, tier: {tier}}}");
    review("ignition", &labels("a", "web"), &labels("b", "db"))
        .exits(1)
        .prints("labels.smoke-pass: a -> b")
        .prints("smoke-pass=b,example.com/needs-secret=x,tier=db")
        .prints("update the Node")
        .omits("secret]");
}

#[test]
fn an_add_on_shows_beside_its_secret() {
    let list = |items: [&str; 2]| {
        let items = items.map(|item| serde_yaml::from_str::<serde_json::Value>(item).unwrap());
        json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
    };
    for (format, text) in [("heat", format!("{SECRET}---\n{BINDING}")), ("ignition", list([SECRET, BINDING]))] {
        let folder = Folder::with_cluster(CURRENT);
        folder.write("layer.yaml", "addons: {manifests: [a.yaml]}").write("a.yaml", &text);
        review_of(&folder, format, || _ = folder.write("a.yaml", text.replace("alice", "mallory")))
            .exits(1)
            .prints(
                "ClusterRoleBinding admins: cluster-admin for User mallory, and no longer cluster-admin for User alice",
            )
            .prints("changed /etc/kubernetes/addons/user/a.yaml on master\n  takes: restart kubekiln-addons.service")
            .omits("hunter2");
        folder.files(&format!("golden-{format}")).assert_nowhere("hunter2");
    }
}

#[test]
fn what_only_looks_like_a_secret_is_shown_and_fits_in_a_driver() {
    let lines =
        ["LoadCredential=db:/etc/db.pw", "proxy_pass api;", "useradd app && mkdir -p /data/app", "secretKey: password"];
    let layer = json!({
        "units": {"a.service": {"content": format!("[Service]\nExecStart=/bin/true\n{}\n", lines[0])}},
        "files": {"/etc/nginx.conf": format!("{}\n", lines[1]), "/etc/setup": format!("{}\n", lines[2])},
        "addons": {"manifests": ["a.yaml"]},
    });
    let external = "apiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {name: a}\nspec:\n  data:\n";
    let folder = Folder::with_cluster(CLASSIC);
    folder.write("layer.yaml", layer.to_string()).write("a.yaml", format!("{external}  - {}\n", lines[3]));
    for format in ["cloud-config", "magnum"] {
        folder
            .run(&format!("golden update cluster.yaml layer.yaml --format {format} --dir {format}"))
            .succeeds()
            .omits("secret]");
        let tree = folder.files(format);
        lines.iter().for_each(|line| assert!(!tree.containing(line).is_empty(), "{format}: {line}"));
    }
}

#[test]
fn secrets_in_other_forms_stay_out_of_the_tree() {
    let layer = json!({
        "extra_args": {"apiserver": {"token-auth-file": "/etc/kubernetes/config/people.csv"}},
        "files": {
            "/etc/kubernetes/config/people.csv": "hunter2,alice,1,\"system:masters\"\n",
            "/etc/pod.yaml": "env:\n- value: hunter2\n  name: DB_PASSWORD\n",
            "/etc/app.yaml": "password:\n  hunter2\n",
            "/etc/app/.pgpass": "db:5432:shop:app:hunter2\n",
            "/etc/app.env": "DATABASE=postgres://u:hunter2/b@db\n",
        },
        "addons": {"manifests": ["app"]},
    });
    let patch = |name: &str, path: &str, value: &str| json!({"target": {"name": name}, "patch": format!("- op: add\n  path: {path}\n  value: {value}\n")});
    let from_file = json!({"target": {"name": "db"}, "path": "patch.yaml"});
    let patches = [
        patch("db", "/stringData/x", "hunter2"),
        patch("db", "/data/y", "hunter2a"),
        patch("site", "/data/z", "blue"),
        from_file,
    ];
    let folder = Folder::with_cluster(CURRENT);
    folder
        .write("layer.yaml", layer.to_string())
        .write(
            "app/kustomization.yaml",
            serde_yaml::to_string(&json!({"resources": ["a.yaml"], "patches": patches})).unwrap(),
        )
        .write("app/a.yaml", format!("{SECRET}---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: site}}\n"))
        .write("app/patch.yaml", "- {op: add, path: /data/w, value: hunter2b}\n");
    for format in ["ignition", "heat"] {
        folder
            .run(&format!("golden update cluster.yaml layer.yaml --format {format} --dir {format}"))
            .succeeds()
            .omits("hunter2");
        folder
            .files(format)
            .assert_nowhere("hunter2")
            .assert_has("roles/master/files/etc/kubernetes/config/people.csv", "<secret>,alice,1,\"system:masters\"")
            .assert_has("roles/master/files/etc/app/.pgpass", "db:5432:shop:app:<secret>")
            .assert_has("roles/master/files/etc/kubernetes/addons/user/app/kustomization.yaml", "value: blue");
    }
    folder.run("render cluster.yaml layer.yaml --format heat --out stack").succeeds();
    let stack = folder.files("stack");
    let holds_token = |path: &&str| decoded(stack.text(path)).contains("hunter2,alice");
    assert_eq!(stack.paths().into_iter().filter(holds_token).collect::<Vec<_>>(), ["secrets-environment.yaml"]);
    folder.run("render cluster.yaml layer.yaml --out out").succeeds();
    for node in ["master", "minion"] {
        folder.run(&format!("show out/{node}.ign")).prints("people.csv (0600)").omits("hunter2");
    }
    folder.write("open.yaml", "files: {/etc/kubernetes/config/people.csv: {mode: '0644'}}");
    folder.run("render cluster.yaml layer.yaml open.yaml --out out").succeeds();
    folder.run("show out/master.ign").prints(",alice,1,").omits("hunter2");
}

#[test]
fn each_guess_asks_the_user_who_can_decide_either_way() {
    let config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  token: guess";
    let waived = |text: &str| format!("{text} # kubekiln:public");
    let in_parameter = |text: &str| (text.to_owned(), waived(text));
    let in_file = |entry: &str| (format!("files: {{{entry}}}}}"), format!("files: {{{entry}, secret: false}}}}"));
    for (guessed, decided) in [
        in_parameter("vars: {db_token: guess}"),
        in_parameter("kernel_arguments: [app.token=guess]"),
        in_parameter("annotations: {example.com/token: guess}"),
        in_file("/etc/a: {content: guess, mode: '0640'"),
        in_file("/etc/app-token: {content: guess"),
        ("addons: {manifests: [a.yaml]}".to_owned(), "addons: {manifests: [b.yaml]}".to_owned()),
    ] {
        let folder = Folder::with_cluster(CURRENT);
        folder.write("a.yaml", format!("{SECRET}---\n{config_map}\n"));
        folder.write("b.yaml", format!("{SECRET}---\n{}\n", waived(config_map)));
        let update =
            |layer| folder.write("layer.yaml", layer).run("golden update cluster.yaml layer.yaml --dir golden");
        update(&guessed).succeeds().says("warning[guessed-secret]");
        folder.files("golden").assert_nowhere("guess");
        update(&decided).succeeds_without_warning();
        assert!(!folder.files("golden").containing("guess").is_empty(), "{decided}");
    }
}

#[test]
fn a_report_names_the_secrets_that_it_did_not_compare() {
    let secrets = |text: &str| {
        format!(
            "registries: {{r.example: {{username: u, password: {text}}}}}\nfiles: {{/etc/a: {{content: {text}, secret: true}}}}"
        )
    };
    for format in ["ignition", "heat"] {
        let report = review(format, &secrets("hunter2"), &secrets("letmein3")).succeeds().omits("No differences.");
        let named = report.stdout.split_once("Not compared").unwrap().1;
        for place in ["registries.r.example.password", "/etc/a", "the secrets bundle"] {
            assert!(named.contains(&format!("  {place}\n")), "{report}");
        }
    }
}

#[test]
fn diff_shows_a_changed_secret_in_every_format() {
    let folder = Folder::with_cluster(CURRENT);
    let hosted = "heat --set user_data_url=https://files.example/a";
    for (index, format) in ["ignition", "cloud-config", "script", "tree", "heat", hosted].into_iter().enumerate() {
        for secret in ["hunter2", "letmein3"] {
            let layer = format!(
                "files: {{/etc/a: {{content: {secret}, secret: true}}}}\nhttp_proxy: http://u:{secret}@p.example"
            );
            folder.write("layer.yaml", layer);
            folder.run(&format!("render cluster.yaml layer.yaml --format {format} --out {index}-{secret}")).succeeds();
        }
        folder.run(&format!("diff {index}-hunter2 {index}-hunter2")).succeeds().prints("No differences.");
        let report = folder
            .run(&format!("diff {index}-hunter2 {index}-letmein3"))
            .exits(1)
            .omits("hunter2\n")
            .omits(":letmein3");
        let report = report.prints("changed /etc/a on master, minion").prints("a secret changed");
        assert!(report.stdout.to_lowercase().contains("http_proxy"), "{report}");
    }
    folder.run("golden update cluster.yaml --dir golden").succeeds();
    folder.run("diff golden 0-hunter2").refuses("wrote only one");
}

#[test]
#[ignore = "long"]
fn a_stacks_report_is_at_most_twice_as_long_as_that_of_bare_metal() {
    let folder = Folder::with_cluster(CURRENT);
    for format in ["ignition", "heat"] {
        folder.run(&format!("golden update cluster.yaml --format {format} --dir {format}")).succeeds();
    }
    for change in [
        "pools: {gpu: {labels: {accelerator: a100}}}",
        "kube_version: v1.34.4",
        "extra_args: {kubelet: {max-pods: 64}}",
        "labels: {tier: web}",
        "files: {/etc/motd: hello}",
        "users: {bob: {groups: [sudo]}}",
        "sysctls: {vm.max_map_count: 262144}",
        "http_proxy: http://proxy.example:3128",
        "registries: {r.example: {username: u, password: hunter2}}",
        "audit: metadata",
    ] {
        folder.write("layer.yaml", change);
        let [plain, stack] = ["ignition", "heat"].map(|format| {
            folder.run(&format!("golden check cluster.yaml layer.yaml --format {format} --dir {format}")).exits(1)
        });
        assert!(stack.stdout.lines().count() <= 2 * plain.stdout.lines().count(), "{plain}\n{stack}");
        stack.omits("fragments/").omits("userdata-").prints("On an existing stack").prints("On running nodes");
    }
}

#[test]
fn a_stacks_report_does_not_depend_on_how_user_data_is_packed() {
    for base in [CURRENT, CLASSIC] {
        let folder = Folder::with_cluster(base);
        folder.write("layer.yaml", "max_user_data_bytes: 0");
        let report =
            review_of(&folder, "heat", || _ = folder.write("layer.yaml", "user_data_url: https://files.example/a"));
        report.exits(1).prints("2 parameters changed.");
    }
}

#[test]
fn a_change_shows_that_only_other_values_of_a_stack_would_bring_out() {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("layer.yaml", "templates: own");
    for name in ["common/proxy.env", "heat/user-data-expression.yaml"] {
        folder.run(&format!("templates export {name} --dir own")).succeeds();
    }
    let append = |path: &str, line: &str| _ = folder.write(path, folder.read(path) + line);
    review_of(&folder, "heat", || append("own/common/proxy.env", "ALL_PROXY=socks5://a.example\n"))
        .exits(1)
        .prints("changed alternatives/master/with-proxy/etc/kubekiln/proxy.env")
        .prints("+ALL_PROXY=");
    let edit = || {
        folder.write("layer.yaml", "{templates: own, labels: {a: b}}");
        let path = "own/heat/user-data-expression.yaml";
        folder.write(path, folder.read(path).replace("# Each fragment", "# Every fragment"));
    };
    review_of(&folder, "heat", edit).exits(1).prints("# Every fragment");
}

#[test]
fn the_summary_begins_with_what_goes_what_is_final_and_who_has_access() {
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB bob@example";
    let folder = Folder::with_cluster(CURRENT);
    folder.write("layer.yaml", "{addons: {manifests: [a.yaml]}, number_of_minions: 3}").write("a.yaml", BINDING);
    let new = json!({
        "kube_version": "v1.35.1",
        "ssh_authorized_keys": [key],
        "ssh_allowed_cidr": "192.0.2.0/24",
        "extra_args": {"apiserver": {"oidc-username-claim": "email"}},
        "oidc": {"issuer_url": "https://id.example", "client_id": "k"},
    });
    let report = review_of(&folder, "heat", || _ = folder.write("layer.yaml", new.to_string()))
        .exits(1)
        .prints("the user core: gains the key ...AAAAAAAB bob@example")
        .prints("ssh_allowed_cidr is now 192.0.2.0/24")
        .prints("ClusterRoleBinding admins: no longer cluster-admin for User alice")
        .prints("--oidc-username-claim in /etc/kubernetes/manifests/kube-apiserver.yaml");
    let headings: Vec<_> = report.stdout.lines().filter(|line| line.ends_with(':') && !line.starts_with(' ')).collect();
    let starts = [
        "On an existing stack, this update DELETES",
        "Deleted from",
        "Cannot be undone",
        "Changes who has",
        "Parameters",
    ];
    assert!(headings.iter().zip(starts).all(|(heading, start)| heading.starts_with(start)), "{headings:#?}");
}

#[test]
fn the_lists_of_deletions_and_of_access_are_never_cut() {
    let bindings = (0..40).map(|number| BINDING.replace("admins", &format!("team-{number}")));
    let folder = Folder::with_cluster(CURRENT);
    folder.write("layer.yaml", "addons: {manifests: [a.yaml]}").write("a.yaml", Vec::from_iter(bindings).join("---\n"));
    let report = review_of(&folder, "ignition", || _ = folder.write("layer.yaml", "{}")).exits(1).stdout;
    for heading in ["Deleted from the cluster", "Changes who has access"] {
        let list = report.split("\n\n").find(|list| list.starts_with(heading)).unwrap();
        assert_eq!(list.matches("team-").count(), 40, "{list}");
    }
}
