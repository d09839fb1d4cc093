//! A golden tree records which kubekiln wrote it.

use crate::common::{CURRENT, Folder};

const UPDATE: &str = "golden update cluster.yaml --dir golden";
const RECORD: &str = "golden/.kubekiln-golden";

#[test]
fn the_writer_is_rewritten_for_another_version_or_with_a_change_and_is_no_difference() {
    let folder = Folder::with_cluster(CURRENT);
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(folder.run("-V").stdout, format!("kubekiln {version}\n"));
    let ours = format!("# Written by {}", folder.run("--version").prints("(sources ").stdout);
    folder.run(UPDATE).succeeds();
    let record = folder.read(RECORD);
    assert!(record.contains(&ours), "{record}");

    let other_build = format!("# Written by kubekiln {version} (sources 000000000000)\n");
    for (line, is_rewritten) in
        [("", true), ("# Written by kubekiln 0.1.9 (sources 000000000000)\n", true), (&other_build, false)]
    {
        folder.write(RECORD, record.replace(&ours, line));
        folder.run("golden check cluster.yaml --dir golden").succeeds();
        folder.run(UPDATE).succeeds();
        assert_eq!(folder.read(RECORD) == record, is_rewritten, "{line}");
    }
    folder.run(&format!("{UPDATE} --set extra_args.scheduler.v=2")).succeeds();
    assert!(folder.read(RECORD).contains(&ours));
}

#[test]
fn every_report_says_when_another_kubekiln_wrote_the_tree() {
    let folder = Folder::with_cluster(CURRENT);
    let version = env!("CARGO_PKG_VERSION");
    let check = "golden check cluster.yaml --dir golden";
    let changed = format!("{check} --set extra_args.scheduler.v=2");
    folder.run(UPDATE).succeeds();
    folder.run("golden update cluster.yaml --dir new --set extra_args.scheduler.v=2").succeeds();
    folder.run(&changed).exits(1).omits("another kubekiln");
    assert_eq!(folder.run("diff golden new --report json").json()["written_by"]["differs"], false);

    let record = folder.read(RECORD);
    let ours = record.lines().find(|line| line.starts_with("# Written by")).unwrap();
    let other_build = format!("{version} (sources 000000000000)");
    for (line, writer) in [(String::new(), "0.1.0"), (format!("# Written by kubekiln {other_build}"), &other_build)] {
        folder.write(RECORD, record.replace(ours, &line));
        for command in [changed.as_str(), "diff golden new"] {
            folder.run(command).exits(1).prints(&format!("{writer} -> {version} (sources ")).prints("not the author's");
            folder.run(&format!("{command} --report markdown")).prints("Written by another kubekiln");
            let written_by = &folder.run(&format!("{command} --report json")).json()["written_by"];
            assert!(written_by["old"] == *writer && written_by["differs"] == true, "{written_by}");
        }
        let report = folder.run(check).succeeds().prints("No differences").omits("the author's");
        assert_eq!(report.stdout.contains("another kubekiln"), writer == "0.1.0");
    }
}
