//! Allowing and denying warnings, and findings as a report.

use serde_json::json;

use crate::common::{CURRENT, Folder};

fn with_two_warnings() -> Folder {
    let settings = "files: {/etc/a: {content: x, owner: deploy}}\nnetwork: {interface: a, subnet: 10.0.0.0/24, gateway: 10.0.0.1}\n";
    Folder::with_cluster(&format!("{CURRENT}{settings}"))
}

#[test]
fn allow_silences_warnings_and_no_error() {
    let folder = with_two_warnings();
    assert_eq!(folder.run("check cluster.yaml").succeeds().count("warning"), 2);
    folder.run("check cluster.yaml --set allow=unknown-owner").says("[no-name-server]").omits("deploy");
    folder.run("check cluster.yaml --set allow=unknown-owners").says("did you mean `unknown-owner`?").says("deploy");
    folder.write("empty.yaml", "");
    folder
        .run("check cluster.yaml empty.yaml --set allow=unknown-owner,no-name-server,empty-layer")
        .succeeds_without_warning();
    folder.run("check cluster.yaml --set allow=read-only-path --set files./usr/a=x").refuses("[read-only-path]");
}

#[test]
fn denied_warnings_are_all_shown_and_nothing_is_written() {
    let folder = with_two_warnings();
    for command in [
        "check cluster.yaml",
        "render cluster.yaml --out out",
        "render cluster.yaml --format heat --set network=null --out out",
        "golden update cluster.yaml --dir out",
    ] {
        folder
            .run(&format!("{command} --deny-warnings"))
            .refuses("[unknown-owner]")
            .says("and --deny-warnings")
            .omits("no errors");
        assert!(!folder.exists("out"), "{command}");
    }
    folder.run("render cluster.yaml --out out --deny-warnings --set allow=unknown-owner,no-name-server").succeeds();
}

#[test]
fn the_report_has_each_finding_with_its_place() {
    let folder = with_two_warnings();
    let run = folder.run("check cluster.yaml --report json --set allow=no-name-server").succeeds();
    let finding = &run.json()["findings"][0];
    let summary = ["file", "line", "column", "rule", "severity"].map(|key| finding[key].clone());
    assert_eq!(summary, [json!("cluster.yaml"), json!(3), json!(37), json!("unknown-owner"), json!("warning")]);
    assert_eq!(run.count("warning"), 0);
    folder.run("check cluster.yaml --report markdown").prints("| cluster.yaml:3 | unknown-owner |");

    for arguments in ["gone.yaml", "cluster.yaml --set pod_cidr=x", "cluster.yaml --templates gone"] {
        let report = folder.run(&format!("check {arguments} --report json")).exits(2).json();
        let errors = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
        assert_eq!(errors.map(|finding| &finding["rule"]).collect::<Vec<_>>(), ["input"], "{arguments}");
    }
    let clean =
        Folder::with_cluster(CURRENT).run("check cluster.yaml --set allow=no-login --report json").succeeds().json();
    assert_eq!(clean["findings"], json!([]));
}
