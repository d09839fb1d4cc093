//! `import`, and the parameters for a move from kubeadm. tests/real holds them to real kubeadm.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Folder, Run, checkout};

const MACHINES: &str = "name,role,ip\nm,master,10.0.0.10\nw,minion,10.0.0.20\n";

fn inputs() -> Folder {
    let folder = Folder::empty();
    for name in ["v1beta3.yaml", "v1beta4.yaml", "audit.yaml", "machines.csv"] {
        folder.write(name, fs::read(checkout(&format!("tests/inputs/import/{name}"))).unwrap());
    }
    folder
}

fn written(folder: &Folder) -> Value {
    serde_yaml::from_str(&folder.read("new/cluster.yaml")).unwrap()
}

fn import(name: &str, content: impl AsRef<[u8]>) -> (Folder, Run) {
    let folder = Folder::empty();
    let run = folder.write(name, content).run(&format!("import {name} --out new"));
    (folder, run)
}

#[test]
fn kubeadms_idioms_become_parameters_and_its_defaults_go() {
    let folder = inputs();
    folder.run("import v1beta4.yaml audit.yaml machines.csv --out new").succeeds().omits("canary");
    folder.run("check new/cluster.yaml --set allow=no-login").succeeds_without_warning();
    let expected = json!({
        "cluster_name": "prod",
        "kube_version": "v1.34.3",
        "api_address": "api.example",
        "api_extra_names": ["203.0.113.5"],
        "admission_control_list": ["AlwaysPullImages"],
        "oidc": {"issuer_url": "https://login.example", "client_id": "kubernetes", "groups_claim": "groups", "groups_prefix": "-"},
        "service_cidr": "10.96.0.0/12",
        "pod_cidr": "10.244.0.0/16",
        "flannel_network_subnetlen": 25,
        "network_driver": "none",
        "kube_proxy": "ipvs",
        "extra_args": {
            "apiserver": {"audit-policy-file": "/etc/audit-policy/audit.yaml", "audit-log-path": "/var/log/api/audit.log", "audit-log-maxage": "7"},
            "etcd": {"quota-backend-bytes": "4294967296"},
            "proxy": {"conntrack-max-per-core": "0", "ipvs-strict-arp": "true"},
        },
        "extra_env": {"apiserver": {"GOMEMLIMIT": "2GiB", "VAULT_TOKEN": {"file": "secrets/extra_env.apiserver.VAULT_TOKEN"}}},
        "kubelet_config": {"maxPods": 64, "serializeImagePulls": false},
        "roles": {"master": {
            "labels": {"tier": "control", "ssd": "yes"},
            "files": {"/etc/audit-policy/audit.yaml": {"source": "files/audit.yaml"}},
        }},
        "pools": {"gpu": {}},
        "nodes": {
            "cp-1": {
                "role": "master", "ip": "10.0.0.10", "mac": "52:54:00:00:00:10", "labels": {"rack": "a1"},
                "extra_args": {"etcd": {"listen-metrics-urls": "http://127.0.0.1:2381,http://10.0.0.10:2381"}},
            },
            "worker-1": {"role": "minion", "ip": "10.0.0.20", "mac": "52:54:00:00:00:20", "labels": {"rack": "a2"}},
            "gpu-1": {"pool": "gpu", "ip": "10.0.0.30", "mac": "52:54:00:00:00:30", "labels": {"rack": "007"}},
        },
        "ssh_authorized_keys": [],
    });
    assert_eq!(written(&folder), expected);
    let files = folder.files("new");
    assert_eq!(files.containing("canary"), ["secrets/extra_env.apiserver.VAULT_TOKEN"]);
    assert_eq!(files.file("secrets/extra_env.apiserver.VAULT_TOKEN").mode & 0o777, 0o600);
    files.assert_has(".gitignore", "/secrets/\n");
    folder.run("import v1beta3.yaml --out new").refuses("exists already");
    folder.files("new").assert_same_as(&files);
}

#[test]
fn what_is_left_over_is_listed_with_its_line() {
    let text = inputs().read("v1beta4.yaml");
    for (old, new, message) in [
        ("clusterName: prod", "clustrName: prod", "`clustrName` is not imported"),
        ("maxPods: 64", "maxPod: 64", "did you mean `maxPods`"),
        ("  name: cp-1", "  criSocket: unix:///run/crio/crio.sock", "another runtime"),
        ("  dnsDomain: cluster.local", "  dnsDomain: a b", "`cluster_domain` is not"),
        ("api.example:6443", "api.example:443", "another port"),
        (
            "  certSANs: [api.example, kubernetes.default, 203.0.113.5]",
            "  certSANs: api.example",
            "`apiServer.certSANs`",
        ),
        ("mode: ipvs", "mod: ipvs", "`mod` is not imported"),
        ("/policy/audit.yaml", "/policy/other.yaml", "/etc/audit-policy/other.yaml is not among the inputs"),
    ] {
        let line = 1 + text[..text.find(old).unwrap()].matches('\n').count();
        let folder = inputs();
        let named = if new.contains("other") { "" } else { "audit.yaml" };
        let run = folder.write("k.yaml", text.replace(old, new)).run(&format!("import k.yaml {named} --out new"));
        assert_eq!(
            run.exits(1).says(message).says(&format!("k.yaml:{line}:")).omits("canary").count("warning"),
            1,
            "{new}"
        );
        folder.files("new").assert_has("cluster.yaml", &format!("# - k.yaml:{line}: "));
    }
}

#[test]
fn a_flag_with_a_login_goes_to_a_file_and_reaches_the_node() {
    let folder = inputs();
    let flag = "quota-backend-bytes, value: \"4294967296\"";
    folder.write(
        "k.yaml",
        folder.read("v1beta4.yaml").replace(flag, "discovery-proxy, value: 'https://a:canary@p.example'"),
    );
    folder.run("import k.yaml audit.yaml --out new").succeeds();
    assert!(!folder.read("new/cluster.yaml").contains("canary"));
    folder.run("secrets init new/secrets.yaml").succeeds();
    folder.run("render new/cluster.yaml --format tree --out tree").succeeds().omits("canary");
    folder.files("tree/cp-1").assert_has("etc/kubernetes/manifests/etcd.yaml", "https://a:canary@p.example");
}

#[test]
fn the_files_that_flags_name_come_along() {
    let cluster = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\nscheduler: {extraArgs: {config: /etc/s.yaml}}\n\
        apiServer: {extraArgs: {token-auth-file: /etc/users.csv, admission-control-config-file: /etc/a/a.yaml}}\n";
    let folder = Folder::empty();
    folder.write("k.yaml", cluster).write("m.csv", MACHINES).write("users.csv", "canary,admin,1\n");
    folder.write("a.yaml", "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [{name: PodSecurity, path: p.yaml}]}");
    folder.write("p.yaml", "{apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration}");
    folder.write(
        "s.yaml",
        "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, \
        clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}}",
    );
    folder.run("import k.yaml m.csv users.csv a.yaml p.yaml s.yaml --out new").succeeds().omits("canary");
    assert_eq!(folder.files("new").containing("canary"), ["secrets/users.csv"]);
    folder.run("check new/cluster.yaml --set allow=no-login").succeeds_without_warning();
}

#[test]
fn what_cannot_be_read_is_refused_and_nothing_is_written() {
    for (name, content, message) in [
        ("a.yaml", "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\n", "kubeadm config migrate"),
        ("a.yaml", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkind: A\n", "given twice"),
        ("a.yaml", "kube_version: v1.34.3\n", "nothing that `import` reads"),
        ("a.xlsx", "PK\x03\x04", "save the sheet as CSV"),
        ("a.csv", "m,master,10.0.0.10\n", "no header"),
        ("a.csv", "name,role\n", "lists no machine"),
        ("a.csv", "name,host,role\na,b,master\n", "same meaning"),
        ("a.csv", "name,role,ip\nm,master\n", "2 cells"),
        ("a.csv", "name,role,ip\nm,master,10.0.0.1,x\n", "4 cells"),
        ("a.csv", "name,role,ip\nm,boss,10.0.0.1\n", "no role"),
        ("a.csv", "name,role,ip\nm,,10.0.0.1\n", "has no role"),
        ("a.csv", "name,role,ip\nm,master,10.000.001.010\n", "a.csv:2:"),
        ("a.csv", "name,role,mac\nm,master,5.254E+11\n", "a.csv:2:"),
        ("a.csv", "name,role,ip\nm,master,10.0.0.1\nM,minion,10.0.0.2\n", "given twice"),
        ("a.csv", "name,role,note\nm,master,\"open\nw,minion,b\n", "never closed"),
    ] {
        let (folder, run) = import(name, content);
        run.refuses(message);
        assert!(!folder.exists("new"), "{content}");
    }
}

#[test]
fn a_table_is_read_as_spreadsheets_save_it() {
    let clean = written(&import("a.csv", MACHINES).0);
    let utf16 = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    for content in [
        format!("\u{feff}{}", MACHINES.replace('\n', "\r\n")).into_bytes(),
        format!("sep=;\n{}", MACHINES.replace(',', ";")).into_bytes(),
        utf16(&MACHINES.replace(',', "\t")),
        format!("Our machines,,\n,,\n{MACHINES},,\nTotal,2,\n").into_bytes(),
        MACHINES.replace('\n', ",,\n").replace(',', " ,\u{a0}").into_bytes(),
        "\"IP address\",\"Host Name\",Role\n=\"10.0.0.10\",M,Control Plane\n'10.0.0.20,\"w\",WORKER".into(),
    ] {
        for name in ["a.csv", "a.txt"] {
            let (folder, run) = import(name, &content);
            run.succeeds();
            assert_eq!(written(&folder), clean, "{}", String::from_utf8_lossy(&content));
        }
    }
    let wide = "name,role,ip,netmask,gateway,labels,BMC password\nm,master,10.0.0.10,255.255.255.0,10.0.0.1,\"a=b, c=d\",x: canary\n";
    let (folder, run) = import("a.csv", wide);
    run.exits(1).says("`BMC password` is no parameter").omits("canary");
    folder.files("new").assert_nowhere("canary");
    let node = &written(&folder)["nodes"]["m"];
    assert_eq!(node["network"], json!({"subnet": ["10.0.0.0/24"], "gateway": ["10.0.0.1"]}));
    assert_eq!(node["labels"], json!({"a": "b", "c": "d"}));
    import("a.csv", wide.replace("10.0.0.10", "10.0.0")).1.refuses("a.csv:2:").omits("canary");
}

#[test]
fn user_data_gives_the_same_files_and_keeps_its_secrets_apart() {
    let cloud_config = "#cloud-config\nusers: [{name: ops, passwd: $6$salt$canary, groups: [sudo]}]\nwrite_files:\n\
        - {path: /etc/sysctl.d/9.conf, content: \"net.ipv4.ip_forward=1\\nvm.swappiness = 5\\n\"}\n\
        - {path: /etc/modules-load.d/9.conf, content: \"br_netfilter\\nsctp\\n\"}\n\
        - {path: /etc/app/key, permissions: '0600', content: canary}\n\
        - {path: /opt/bin/key, permissions: '0755', content: \"#!/bin/sh\\n\"}\n\
        - {path: /opt/join, content: kubeadm join --token canary}\n\
        coreos: {units: [{name: a.service, command: start, content: \"[Service]\\nExecStart=/opt/bin/key\\n[Install]\\nWantedBy=multi-user.target\\n\"}]}\n";
    let folder = Folder::empty();
    folder.write("a.csv", MACHINES).write("a.yaml", cloud_config);
    let run = folder.run("import a.yaml a.csv --out new").exits(1).says("/opt/join is for kubeadm").says("a.yaml:8:");
    assert_eq!(run.omits("canary").count("warning"), 1);
    let parameters = written(&folder);
    assert_eq!(
        [&parameters["sysctls"], &parameters["kernel_modules"]],
        [&json!({"vm.swappiness": "5"}), &json!(["sctp"])]
    );
    assert_eq!(parameters["units"]["a.service"]["enabled"], true);
    assert_eq!(folder.files("new").containing("canary"), ["secrets/key", "secrets/ops.password-hash"]);
    folder.run("secrets init new/secrets.yaml").succeeds();
    folder.run("render new/cluster.yaml --format tree --out tree").succeeds();
    let files = folder.files("tree/w");
    assert_eq!((files.text("etc/app/key"), files.file("opt/bin/key").mode & 0o777), ("canary", 0o755));

    let ignition = json!({"ignition": {"version": "3.4.0"}, "storage": {
        "files": [{"path": "/etc/hostname", "contents": {"source": "data:,w"}}, {"path": "/etc/motd", "contents": {"source": "data:,hi"}}],
        "links": [{"path": "/etc/localtime", "target": "/usr/share/zoneinfo/UTC"}],
    }});
    folder.write("w.ign", ignition.to_string()).run("import w.ign a.csv --out other").succeeds();
    let parameters: Value = serde_yaml::from_str(&folder.read("other/cluster.yaml")).unwrap();
    assert_eq!(parameters["nodes"]["w"]["files"], json!({"/etc/motd": {"source": "files/motd"}}));
    assert_eq!(parameters["nodes"]["w"]["ignition"]["storage"]["links"], ignition["storage"]["links"]);
    for name in ["a.csv", "a.yaml", "w.ign"] {
        folder.run(&format!("check {name}")).refuses(&format!("kubekiln import {name}")).has_errors(1).omits("canary");
    }
    inputs().run("check v1beta4.yaml").refuses("kubekiln import v1beta4.yaml").has_errors(1);
}

const BESIDE: &str = "\
kube_version: v1.33.4
api_address: 10.0.0.5
network_driver: none
cluster_dns: {port: 53}
nodes: {master: {role: master, ip: 10.0.0.10}}
kubeadm:
  masters: [10.0.0.30]
  version: v1.33.1
  etcd_version: 3.5.21-0
  flags:
    service-account-issuer: https://kubernetes.default.svc.cluster.local
    service-cluster-ip-range: 10.254.0.0/16
    allocate-node-cidrs: 'true'
    cluster-cidr: 10.100.0.0/16
";

#[test]
fn what_would_break_kubeadms_masters_is_refused() {
    let folder = Folder::with_cluster(BESIDE);
    let files = folder.tree("cluster.yaml");
    files.assert_has("master/etc/kubernetes/manifests/etcd.yaml", "kubeadm-0=https://10.0.0.30:2380");
    assert!(
        !files.has("master/etc/kubernetes/addons/coredns.yaml")
            && !files.has("master/etc/kubernetes/addons/kube-proxy.yaml")
    );
    for (setting, message) in [
        ("kube_version=v1.34.3", "a node at a time"),
        ("network_driver=flannel", "a second one"),
        ("cluster_domain=other.example", "refuse the tokens"),
        ("extra_args.apiserver.api-audiences=a", "refuse the tokens"),
        ("service_cidr=10.96.0.0/16", "two ranges"),
        ("pod_cidr=10.244.0.0/16", "not in its range"),
        ("flannel_network_subnetlen=25", "two sizes"),
        ("kubernetes_port=8443", "take turns"),
        ("kubeadm.flags.encryption-provider-config=/etc/a.yaml", "could not read the Secrets"),
        ("kubelet_serving_certificates=true", "`kubectl logs`"),
        ("images.etcd=r.example/etcd:3.6.5-0", "would join members of"),
        ("api_address=10.0.0.30", "lose it with that master"),
        ("cluster_dns.port=1053", "stop DNS"),
    ] {
        folder.run(&format!("check cluster.yaml --set {setting}")).refuses("error[kubeadm]").says(message);
    }
}

#[test]
fn leaving_kubeadm_is_for_good() {
    let folder = Folder::with_cluster(BESIDE);
    folder.run("golden update cluster.yaml --dir beside").succeeds();
    folder.run("golden update cluster.yaml --set kubeadm=null --dir alone").succeeds();
    let ended = folder.run("golden check cluster.yaml --set kubeadm=null --dir beside --report json").json();
    assert!(
        ended["irreversible"].to_string().contains("Secrets are encrypted") && ended["refused"] == json!([]),
        "{ended}"
    );
    let again = folder.run("golden check cluster.yaml --dir alone --report json").json();
    assert!(again["refused"].to_string().contains("kubeadm cannot be added"), "{again}");
}

#[test]
fn init_finds_a_public_key_and_refuses_a_private_one() {
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g a: #b";
    let folder = Folder::empty();
    folder
        .write(".ssh/id_ed25519.pub", format!("{key}\r\n"))
        .write("id", "-----BEGIN OPENSSH PRIVATE KEY-----\ncanary\n");
    Run::of(folder.command("init new").env("HOME", folder.path(""))).succeeds().says("id_ed25519.pub may log in");
    assert_eq!(written(&folder)["ssh_authorized_keys"], json!([key]));
    folder.run("check new/cluster.yaml").succeeds_without_warning();
    folder.run("init other --ssh-key id").refuses("is a private key").omits("canary");
    assert!(!folder.exists("other"));
}
