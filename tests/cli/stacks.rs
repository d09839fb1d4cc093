//! What `--format heat` and `--format magnum` refuse. tests/real has Heat create what they accept.

use crate::common::Folder;

const CLASSIC: &str = "kube_version: v1.9.6_coreos.0\nformat: heat\n";

fn version_pattern(parameters: &str) -> String {
    let folder = Folder::with_cluster(parameters);
    folder.run("render cluster.yaml --out out").succeeds();
    let constraint =
        folder.files("out").yaml("kubecluster.yaml")["parameters"]["kube_version"]["constraints"][0].clone();
    serde_yaml::to_string(&constraint).unwrap()
}

#[test]
fn the_version_is_free_just_where_the_same_files_fit() {
    assert!(version_pattern("kube_version: v1.13.5\nformat: heat\n").contains("(?:12|13|14)"));
    // The flag arrived in v1.13.
    assert!(
        version_pattern("kube_version: v1.13.5\nformat: heat\nextra_args: {apiserver: {api-audiences: a}}\n")
            .contains("(?:13|14)")
    );
    assert!(version_pattern(&format!("{CLASSIC}hyperkube_tag: v1.9.6_coreos.7\n")).contains("allowed_values"));
    assert!(
        version_pattern(&format!("{CLASSIC}roles: {{minion: {{kube_version: v1.8.9_coreos.0}}}}\n"))
            .contains("allowed_values")
    );
}

#[test]
fn a_template_may_print_a_late_value_but_not_compute_from_it() {
    let folder = Folder::with_cluster(CLASSIC);
    let check = |line: &str| folder.write("t/common/update.conf", line).run("check cluster.yaml --templates t");
    check("A={{ params.kube_certs_path }}{% if cluster.insecure_registry.host %} yes{% endif %}").succeeds();
    for computed in [
        "A={{ params.kube_certs_path | lower }}",
        "A={% if machine.kube_version == 'v1.9.6_coreos.0' %}1{% endif %}",
        "A={{ node.ip }} $KUBE_VERSION",
    ] {
        check(computed).refuses("would not be what a direct render gives").says("update.conf:1");
    }
}

#[test]
fn secrets_that_cannot_be_parameters_are_refused() {
    let folder = Folder::with_cluster(CLASSIC);
    folder.run("check cluster.yaml --set users.ops.password_hash=$6$a").refuses("Heat templates hold no secrets");
    folder
        .run("check cluster.yaml --format magnum --set files./etc/a.content=a --set files./etc/a.secret=true")
        .refuses("a Magnum driver holds none");
    folder.run("check cluster.yaml --format magnum --set certificates=local").refuses("would share the CAs");
    folder.run("check cluster.yaml --format magnum --set kubernetes_port=443").refuses("port 6443");
    folder.run("render cluster.yaml --node master").refuses("no --node");
}

#[test]
fn every_form_of_report_says_what_an_update_does_to_a_stack() {
    let folder = Folder::with_cluster(CLASSIC);
    folder.run("golden update cluster.yaml --dir old").succeeds();
    assert!(folder.run("golden check cluster.yaml --dir old --report json").json()["existing_stack"].is_null());

    let changes = "--set cluster_name=other --set files./etc/motd.content=new";
    folder.run(&format!("golden update cluster.yaml --dir new {changes}")).succeeds();
    for command in [format!("golden check cluster.yaml --dir old {changes}"), "diff old new".to_owned()] {
        for form in ["text", "markdown"] {
            let report = folder.run(&format!("{command} --report {form}")).exits(1);
            report.prints("Heat refuses this update").prints("name: refused").prints(": new servers only");
        }
        let stack = &folder.run(&format!("{command} --report json")).json()["existing_stack"];
        assert_eq!(stack["verdict"], "refused");
        assert_eq!(stack["changes"][0]["heat_parameter"], "node_name_prefix");
        assert_eq!(stack["changes"][1]["verdict"], "new-servers-only");
    }
}

#[test]
fn a_report_does_not_call_the_templates_of_0_1_0_safe() {
    let folder = Folder::with_examples();
    folder.run("golden update params/heat.yaml --dir today --set server_image=other").succeeds();
    let released = crate::common::checkout("tests/frozen/0.1.0/golden/heat");
    folder.run(&format!("diff today {}", released.display())).prints("server_image: unsafe");
}

#[test]
fn a_new_driver_does_nothing_to_existing_clusters() {
    let folder = Folder::with_examples();
    folder.run("golden update params/magnum-driver.yaml --dir golden").succeeds();
    folder
        .run("golden check params/magnum-driver.yaml --dir golden --set flannel_backend=udp")
        .prints("(the driver): nothing");
}

#[test]
fn a_renamed_pool_is_loudly_deleted_and_older_templates_are_unsafe_for_volumes() {
    let folder = Folder::with_cluster(&format!("{CLASSIC}boot_volume_size: 20\npools: {{a: {{count: 2}}}}\n"));
    folder.run("golden update cluster.yaml --dir golden").succeeds();
    for form in ["text", "markdown"] {
        let renamed = "--set pools.a=null --set pools.b.count=2";
        let report = folder.run(&format!("golden check cluster.yaml --dir golden {renamed} --report {form}"));
        report.prints("this update DELETES SERVERS").prints("Heat DELETES 2 servers").prints("Heat makes 2 servers");
    }
    let released = crate::common::checkout("tests/frozen/0.1.0/golden/heat");
    folder.run(&format!("diff golden {}", released.display())).prints("boot_volume_size: unsafe");
}

#[test]
fn templates_that_outgrow_a_request_to_heat_are_a_warning() {
    let pools: String = (0..30).map(|pool| format!("  p{pool}: {{}}\n")).collect();
    let folder =
        Folder::with_cluster(&format!("{CLASSIC}files: {{/etc/large: {}}}\npools:\n{pools}", "a".repeat(20_000)));
    folder.run("check cluster.yaml").succeeds().says("max_json_body_size").says("cluster.yaml:4");
}
