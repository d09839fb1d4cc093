//! Where Flatcar and Fedora CoreOS differ from the Debian that the real tests boot.

use serde_json::{Value, json};

use crate::common::{CURRENT, Folder};

fn fedora() -> Folder {
    Folder::with_cluster(&format!("{CURRENT}os: fedora-coreos\n"))
}

#[test]
fn no_unit_asks_systemd_to_run_a_program_that_selinux_may_keep_from_it() {
    let tree = fedora().tree("cluster.yaml");
    let units: Vec<&str> = tree.paths().into_iter().filter(|path| path.contains("/etc/systemd/system/")).collect();
    let commands: Vec<&str> =
        units.iter().flat_map(|path| tree.text(path).lines()).filter(|line| line.starts_with("Exec")).collect();
    assert!(commands.iter().any(|line| line.contains("/opt/bin/kubelet")));
    for line in commands {
        let program = line.split_once('=').unwrap().1.trim_start_matches('-');
        assert!(program.is_empty() || program.starts_with("/usr/"), "{line}");
    }
}

#[test]
fn the_users_own_programs_get_the_same_advice_and_checks() {
    let check = |folder: &Folder, command: &str, mode: &str| {
        let layer = json!({
            "units": {"agent.service": {"content": format!("[Service]\nExecStart={command}\n")}},
            "files": {"/opt/bin/agent": {"content": "#!/bin/sh\n", "mode": mode}},
        });
        folder.write("layer.json", layer.to_string()).run("check cluster.yaml layer.json")
    };
    check(&fedora(), "/opt/bin/agent", "0755").succeeds().says("selinux-program").says("/usr/bin/env /opt/bin/agent");
    check(&fedora(), "/usr/bin/env /opt/bin/agent", "0755").succeeds_without_warning();
    check(&fedora(), "/usr/bin/env /opt/bin/agent", "0644").refuses("has the mode 0644");
    check(&Folder::with_cluster(CURRENT), "/opt/bin/agent", "0755").succeeds_without_warning();
}

#[test]
fn fedora_reads_its_trusted_cas_again_when_one_comes_or_goes() {
    let folder = fedora();
    let bundle: serde_yaml::Value = serde_yaml::from_str(&folder.read("secrets.yaml")).unwrap();
    folder.write("ca.json", json!({"ca_certificates": [bundle["ca"]["certificate"].as_str()]}).to_string());
    for (old, new) in [("", "ca.json"), ("ca.json", "")] {
        folder.run(&format!("golden update cluster.yaml {old} --dir golden")).succeeds();
        let report = folder.run(&format!("golden check cluster.yaml {new} --dir golden --report json")).json();
        let is_anchor = |change: &&Value| change["path"] == "/etc/pki/ca-trust/source/anchors/kubekiln.pem";
        let change = report["changes"].as_array().unwrap().iter().find(is_anchor).unwrap();
        let takes = change["takes"].as_array().unwrap();
        assert!(takes.iter().any(|step| step["name"] == "kubekiln-trust.service"), "{change}");
        let tree = folder.tree(&format!("cluster.yaml {new}"));
        let unit = tree.text("minion/etc/systemd/system/kubekiln-trust.service");
        assert!(unit.contains("ExecStart=/usr/bin/update-ca-trust extract") && !unit.contains("Condition"));
    }
}
