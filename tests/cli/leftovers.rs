//! What a killed run leaves is cleared by the next. tests/real/test_disk.py has the real kills.

use crate::common::{CURRENT, Folder};

#[test]
fn the_next_run_clears_copies_of_secrets_and_nothing_else() {
    for command in [
        "secrets update secrets.yaml",
        "secrets update secrets.yaml --token",
        "secrets status secrets.yaml",
        "render cluster.yaml --node master",
    ] {
        let folder = Folder::with_cluster(CURRENT);
        let old_bundle = std::fs::read(crate::common::checkout("tests/frozen/0.1.0/params/secrets.yaml")).unwrap();
        folder.write(".kubekiln-backup", &old_bundle).write(".kubekiln-Notes1", "mine").write(".kubekiln-golden", "");
        let before = folder.files("");
        folder.write(".kubekiln-staging/1", &old_bundle).run(command).succeeds();
        assert_eq!(folder.files("").paths(), before.paths(), "{command}");
    }
}

#[test]
fn a_copy_stays_while_the_bundle_itself_is_damaged() {
    let folder = Folder::with_cluster(CURRENT);
    let text = folder.read("secrets.yaml");
    folder.write(".kubekiln-staging/1", &text).write("secrets.yaml", &text[..900]);
    folder.run("secrets update secrets.yaml --token").exits(2);
    assert!(folder.exists(".kubekiln-staging/1"));
}

#[test]
fn orphans_are_removed_only_if_the_whole_update_works() {
    let folder = Folder::with_cluster(CURRENT);
    let update = "kubekiln golden update cluster.yaml --dir golden --remove-orphans";
    folder.shell(update).succeeds();
    let before = folder.write("golden/notes/mine", "mine").write("big", "x\n".repeat(100_000)).files("golden");
    folder
        .shell(&format!("trap '' XFSZ; ulimit -f 100; {update} --set files./var/big.source=big"))
        .refuses("cannot write");
    folder.files("golden").assert_same_as(&before);
    folder.shell(update).succeeds();
    assert!(!folder.exists("golden/notes"));
}
