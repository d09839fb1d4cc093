//! `min_kubekiln_version`.

use crate::common::{CURRENT, Folder};

const OWN: &str = env!("CARGO_PKG_VERSION");
const TOO_OLD: &str = "this cluster needs kubekiln 99.1";

#[test]
fn an_older_kubekiln_says_so_and_nothing_else() {
    let folder =
        Folder::with_cluster(&format!("{CURRENT}from_the_future: 1\nos: a\nos: b\nmin_kubekiln_version: 99.1.0\n"));
    folder.write("broken.yaml", "a: [");
    for command in
        ["check", "explain", "artifacts", "render --out out", "golden update --dir out", "secrets kubeconfig"]
    {
        let run = folder.run(&format!("{command} gone.yaml cluster.yaml broken.yaml --set nor_this=1"));
        run.refuses(TOO_OLD).says(OWN).says("cluster.yaml:6").has_errors(1);
        assert!(!folder.exists("out"));
    }
}

#[test]
fn it_is_found_in_every_form_of_layer_and_in_one_that_does_not_parse() {
    let folder = Folder::with_cluster(CURRENT);
    for layer in [
        "min-kubekiln-version: v99.1",
        "{\"min_kubekiln_version\": \"99.1.0\"}",
        "MIN_KUBEKILN_VERSION=\"99.1.0\"",
        "parameters: {min_kubekiln_version: 99.1.0}",
        "a: !future [\nmin_kubekiln_version: '99.1.0' # for the tag\n",
    ] {
        folder.write("layer", layer).run("check cluster.yaml layer").refuses(TOO_OLD).has_errors(1);
    }
    folder.run("check cluster.yaml --set min_kubekiln_version=99.1").refuses(TOO_OLD);
}

#[test]
fn versions_compare_as_numbers_and_the_last_layer_decides() {
    let folder = Folder::with_cluster(&format!("{CURRENT}min_kubekiln_version: 99.1.0\n"));
    let check = |version: &str| folder.run(&format!("check cluster.yaml --set min_kubekiln_version={version}"));
    for version in [OWN, "0.1.100", "v0.1", "null"] {
        check(version).succeeds_without_warning();
    }
    let later_minor = format!("{}.1000", env!("CARGO_PKG_VERSION_MAJOR"));
    check(&later_minor).refuses("this cluster needs");
    for version in ["latest", ">=0.2.0", "2", "0.2.0.1", "99999999999.0"] {
        check(version).refuses("a version of kubekiln");
    }
}

#[test]
fn it_changes_nothing_on_a_node() {
    let folder = Folder::with_cluster(CURRENT);
    folder.tree("cluster.yaml --set min_kubekiln_version=0.1.0").assert_same_as(&folder.tree("cluster.yaml"));
}
