//! A changed file restarts what reads it, in the review and in the update script. tests/real runs the script.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::{CURRENT, Folder};

const NOTHING: &[&str] = &[];
const KUBELET: &str = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";

fn service(settings: &str) -> Value {
    json!({"content": format!("[Service]\n{settings}\n[Install]\nWantedBy=multi-user.target\n"), "enabled": true})
}

/// What the master restarts for each file that is added to `readers`, by the review and by the script.
struct Restarts {
    report: Value,
    script: String,
}

impl Restarts {
    fn of(readers: Value, paths: &[&str]) -> Self {
        let folder = Folder::with_cluster(CURRENT);
        let files = |comment: &str| {
            let content = |path: &str| if path.starts_with("/etc/kubelet.d/") { KUBELET } else { "" };
            json!({"files": Value::from_iter(paths.iter().map(|path| (*path, format!("{}{comment}", content(path)))))})
        };
        folder.write("readers.json", readers.to_string());
        folder.write("old.json", files("# old\n").to_string()).write("new.json", files("# new\n").to_string());
        folder.run("golden update cluster.yaml readers.json old.json --dir golden").succeeds();
        let report = folder.run("golden check cluster.yaml readers.json new.json --dir golden --report json").json();
        let script = folder.run("render cluster.yaml readers.json new.json --format script --node master").succeeds();
        Self { report, script: script.stdout }
    }

    fn change(&self, path: &str) -> &Value {
        let is_on_master = |change: &&Value| change["nodes"].as_array().unwrap().contains(&json!("master"));
        self.report["changes"].as_array().unwrap().iter().filter(is_on_master).find(|it| it["path"] == path).unwrap()
    }

    fn in_review(&self, path: &str) -> BTreeSet<&str> {
        self.change(path)["takes"].as_array().unwrap().iter().map(|step| step["name"].as_str().unwrap()).collect()
    }

    fn in_script(&self, path: &str) -> BTreeSet<&str> {
        let is_wanted = |line: &&str| line.replace('\'', "").starts_with(&format!("  want_file {path} 644 "));
        let (_, rest) = self.script.lines().find(is_wanted).unwrap().split_once("root:root").unwrap();
        let (effects, _content) = rest.rsplit_once(' ').unwrap();
        effects
            .split([' ', '\''])
            .filter(|word| !["", "prove:pod"].contains(word))
            .map(|word| word.trim_start_matches("pod:"))
            .collect()
    }
}

#[track_caller]
fn assert_restarts(readers: Value, expected: &[(&str, &[&str])]) {
    let restarts = Restarts::of(readers, &expected.iter().map(|(path, _)| *path).collect::<Vec<_>>());
    for (path, names) in expected {
        let names = BTreeSet::from_iter(names.iter().copied());
        assert_eq!(restarts.in_review(path), names, "the review of {path}");
        assert_eq!(restarts.in_script(path), names, "the script for {path}");
    }
}

#[test]
fn a_relative_path_is_looked_for_beside_the_file_that_names_it() {
    let admission = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\n\
                     plugins:\n- {name: PodSecurity, path: psa.yaml}\n- name: EventRateLimit\n  path: ../limits/events\n";
    let readers = json!({
        "extra_args": {"apiserver": {"admission-control-config-file": "/etc/kubernetes/config/admission.yaml"}},
        "kubelet_config": {"resolvConf": "dns/pods.conf"},
        "files": {
            "/etc/kubernetes/config/admission.yaml": admission,
            "/etc/web/main.conf": "include common\ninclude sites/*.conf\n",
            "/opt/bin/start": {"content": "#!/bin/sh\n. \"$(dirname \"$0\")/start.env\"\ncd /etc\ncat plain.cfg\n", "mode": "0755"},
        },
        "units": {
            "web.service": service("ExecStart=/usr/bin/web -c /etc/web/main.conf"),
            "start.service": service("ExecStart=/opt/bin/start"),
            "work.service": service("WorkingDirectory=/srv\nExecStart=/usr/bin/work --config=work.toml"),
        },
    });
    assert_restarts(
        readers,
        &[
            ("/etc/kubernetes/config/psa.yaml", &["kube-apiserver"]),
            ("/etc/kubernetes/limits/events", &["kube-apiserver"]),
            ("/etc/kubernetes/config/other.yaml", NOTHING),
            ("/etc/kubernetes/dns/pods.conf", &["kubelet.service"]),
            ("/etc/elsewhere/psa.yaml", NOTHING),
            ("/etc/web/common", &["web.service"]),
            ("/etc/web/sites/a.conf", &["web.service"]),
            ("/etc/web/sites/a.off", NOTHING),
            ("/opt/bin/start.env", &["start.service"]),
            ("/etc/plain.cfg", &["start.service"]),
            ("/srv/work.toml", &["work.service"]),
        ],
    );
}

#[test]
fn folders_globs_instances_and_variables_name_files_too() {
    let readers = json!({
        "extra_args": {"kubelet": {"config-dir": "/etc/kubelet.d"}},
        "units": {
            "folder.service": service("ExecStart=/usr/bin/a --rules /etc/rules.d/ /etc"),
            "glob.service": service("EnvironmentFile=-/etc/default/glob-[0-9]*\nExecStart=/usr/bin/b"),
            "known.service": service("Environment=\"NAME=web\"\nExecStart=/usr/bin/c /etc/${NAME}.ini"),
            "unknown.service": service("ExecStart=/usr/bin/d ${ROOT}/d.cfg %E/d-%H.cfg \"/etc/a b\""),
            "vpn@.service": {"content": "[Service]\nExecStart=/usr/bin/vpn /etc/vpn/%i.conf\n[Install]\nWantedBy=multi-user.target\n"},
            "vpn@east.service": {"enabled": true},
            "vpn@west.service": {"enabled": true},
            "any@.service": {"content": "[Service]\nExecStart=/usr/bin/any /etc/any/%i.conf\n"},
        },
    });
    assert_restarts(
        readers,
        &[
            ("/etc/kubelet.d/10-own.conf", &["kubelet.service"]),
            ("/etc/rules.d/deep/rule", &["folder.service"]),
            ("/etc/default/glob-1a", &["glob.service"]),
            ("/etc/web.ini", &["known.service"]),
            ("/etc/mail.ini", NOTHING),
            ("/var/lib/d/d.cfg", &["unknown.service"]),
            ("/etc/d-master.cfg", &["unknown.service"]),
            ("/etc/a b", &["unknown.service"]),
            ("/etc/vpn/east.conf", &["vpn@east.service"]),
            ("/etc/any/one.conf", &["any@.service"]),
            ("/etc/motd", NOTHING),
        ],
    );
}

#[test]
fn the_script_reads_a_secret_and_the_review_assumes_the_most() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: own}\nspec:\n  containers: [{name: own, image: a}]\n  \
               volumes: [{name: a, hostPath: {path: /etc/pod.conf}}]\n";
    let mut unit = service("ExecStart=/usr/bin/cat /etc/unit.conf");
    unit["secret"] = true.into();
    let readers = json!({
        "files": {
            "/etc/kubernetes/manifests/own.yaml": {"content": pod, "secret": true},
            "/opt/bin/job": {"content": "#!/bin/sh\ncat /etc/job.conf\n", "mode": "0700"},
            "/etc/tls.key": {"content": "key", "secret": true},
        },
        "units": {
            "hidden.service": unit,
            "job.service": service("ExecStart=/opt/bin/job"),
            "tls.service": service("ExecStart=/usr/bin/tls /etc/tls.key"),
        },
    });
    let expected = [("/etc/unit.conf", "hidden.service"), ("/etc/pod.conf", "own"), ("/etc/job.conf", "job.service")];
    let restarts = Restarts::of(readers, &expected.map(|(path, _)| path));
    for (path, reader) in expected {
        assert_eq!(restarts.in_script(path), BTreeSet::from([reader]));
        assert_eq!(restarts.in_review(path), BTreeSet::from(expected.map(|(_, reader)| reader)));
        assert!(restarts.change(path)["notes"].to_string().contains("only if its secret names this file"));
    }
}

#[test]
fn a_secret_unit_is_not_taken_to_read_kubekilns_own_files() {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("unit.yaml", "units: {a.service: {secret: true, content: \"[Service]\\nExecStart=/bin/a\\n\"}}\n");
    folder.run("golden update cluster.yaml unit.yaml --dir golden").succeeds();
    let report = folder.run("golden check cluster.yaml unit.yaml --dir golden --set kubelet_config.maxPods=50");
    report.prints("restart kubelet.service").omits("restart a.service");
}
