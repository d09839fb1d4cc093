//! What is taken for a secret without being declared one, and how it is masked.

use crate::common::{CLASSIC, CURRENT, Files, Folder, checkout};

const UPDATE: &str = "golden update cluster.yaml --dir golden";

fn cloud_config(content: &str) -> String {
    format!("#cloud-config\nwrite_files:\n- path: /etc/app.conf\n  content: {}\n", serde_json::json!(content))
}

#[test]
fn an_update_script_is_read_as_the_files_that_it_carries() {
    let folder = Folder::with_cluster(&format!("{CURRENT}users: {{ops: {{groups: [sudo], shell: /bin/sh}}}}\n"));
    folder.run("render cluster.yaml --out out").succeeds();
    folder.run("render cluster.yaml --format script --out scripts").succeeds();
    folder.run("diff out/master.ign scripts/master.sh").succeeds();
    folder
        .run("show scripts/master.sh")
        .prints("==> /etc/kubekiln/pki/ca-key.pem (0600) <==\n<secret ")
        .omits("want_file");

    let script = folder.read("scripts/master.sh");
    folder
        .write("cut.sh", &script[..script.len() - 2000])
        .run("show cut.sh")
        .refuses("is cut short")
        .omits("want_file");
    folder.write("bad.sh", script.replace(" 600 ", " 900 ")).run("show bad.sh").refuses("is damaged");
}

#[test]
fn a_file_that_others_may_not_read_is_a_secret_everywhere() {
    let file = "files: {/etc/app.conf: {content: \"hunter2\\n\", mode: 0640, owner: 'root:core'}}\n";
    let folder = Folder::with_cluster(&format!("{CLASSIC}{file}"));
    folder.tree("cluster.yaml").assert_has("master/etc/app.conf", "hunter2");
    folder.run(UPDATE).succeeds().says("its mode suggests a secret");
    folder.files("golden").assert_nowhere("hunter2");
    folder.run("render cluster.yaml --format heat --out stack").succeeds();
    folder.files("stack").assert_nowhere("hunter2");
    folder.run("render cluster.yaml --format magnum --out driver").succeeds().says("the driver publishes it");

    folder.run(&format!("{UPDATE} --set files./etc/app\\.conf.secret=false")).succeeds_without_warning();
    folder.files("golden").assert_has("roles/master/files/etc/app.conf", "hunter2");
    folder.run("golden check cluster.yaml --dir golden").exits(1).omits("hunter2");
}

#[test]
fn a_reviewer_still_reads_sudoers_and_the_lines_around_a_secret() {
    let files = "files:\n  /etc/sudoers.d/ops: {content: \"ops ALL=(ALL) ALL\\n\", mode: 0440}\n  \
        /etc/app.conf: \"port = 80\\npassword = hunter2\\ntoken = example # kubekiln:public\\n\"\n";
    let folder = Folder::with_cluster(&format!("{CURRENT}{files}"));
    folder.run(UPDATE).succeeds().says("every user can read it").omits("hunter2");
    folder
        .files("golden")
        .assert_has("roles/master/files/etc/sudoers.d/ops", "ops ALL")
        .assert_has("roles/master/files/etc/app.conf", "port = 80\npassword = <secret>\ntoken = example");
    folder.run("check cluster.yaml --format magnum").refuses("/etc/app.conf holds a secret").omits("hunter2");
}

#[test]
fn a_secret_in_an_add_on_or_a_flag_stays_out_of_the_tree() {
    let settings = "addons: {manifests: [a.yaml]}\nextra_args: {etcd: {proxy-password: hunter2}}\n";
    let folder = Folder::with_cluster(&format!("{CURRENT}{settings}"));
    folder.write("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  DB_PASSWORD: hunter2\n");
    folder.run(UPDATE).succeeds().says("move it to a Secret").omits("hunter2");
    folder.files("golden").assert_nowhere("hunter2");
    assert_eq!(folder.tree("cluster.yaml").file("master/etc/kubernetes/manifests/etcd.yaml").mode, 0o600);
}

#[test]
fn a_report_shows_the_line_that_brings_a_secret() {
    let folder = Folder::with_cluster(CURRENT);
    folder.run(UPDATE).succeeds();
    let check = "golden check cluster.yaml --dir golden --set containerd_config.debug.token=hunter2";
    folder
        .run(check)
        .exits(1)
        .prints("+token = \"<secret>\"")
        .prints("0644 -> 0600")
        .omits("hunter2")
        .omits("not shown");
}

#[test]
fn a_secret_in_a_value_that_takes_none_stays_out_of_the_tree() {
    const TOKEN: &str = "glpat-0hunter2hunter2hunter2";
    for setting in
        ["annotations: {api-token: hunter2}".to_owned(), format!("download_mirror: https://mirror.example/{TOKEN}")]
    {
        let folder = Folder::with_cluster(&format!("{CURRENT}{setting}\n"));
        folder.run(UPDATE).succeeds();
        folder.files("golden").assert_nowhere("hunter2");
    }
}

#[test]
fn a_finding_does_not_quote_a_value_that_was_given_as_a_secret() {
    let folder = Folder::with_cluster(&format!("{CURRENT}kubelet_config: {{tlsCertFile: {{file: path}}}}\n"));
    folder.write("path", "/etc/hunter2\n").run("render cluster.yaml --out out").refuses("names ***").omits("hunter2");
}

#[test]
fn a_switch_is_checked_although_its_name_ends_like_a_secrets() {
    let setting = "--set extra_args.controller_manager.use-service-account-credentials=maybe";
    Folder::with_cluster(CURRENT).run(&format!("check cluster.yaml {setting}")).refuses("[flag-value]");
}

#[test]
fn the_usual_spellings_are_masked() {
    let folder = Folder::empty();
    for text in [
        "kubeadm join --token hunter2 --certificate-key hunter2",
        "[Interface]\nPrivateKey = hunter2\n",
        "SECRET_KEY_BASE=hunter2\n",
        "password hunter2\n",
    ] {
        folder.write("a.yaml", cloud_config(text)).run("show a.yaml").succeeds().prints("<secret>").omits("hunter2");
    }
}

#[test]
fn a_mask_shows_a_change_and_confirms_no_guess() {
    let folder = Folder::empty();
    folder.write("real.yaml", cloud_config("password=hunter2")).write("wrong.yaml", cloud_config("password=letmein"));
    folder.write("mine", [1; 32]).write("theirs", [2; 32]).write("short", "a");
    let shown = |arguments: &str| folder.run(&format!("show {arguments}")).succeeds().stdout;
    assert_eq!(shown("real.yaml"), shown("wrong.yaml"));
    assert_ne!(shown("real.yaml --mask-key mine"), shown("wrong.yaml --mask-key mine"));
    assert_ne!(shown("real.yaml --mask-key mine"), shown("real.yaml --mask-key theirs"));
    folder.run("show real.yaml --mask-key short").refuses("fewer than 16 bytes");

    let report = folder.run("diff real.yaml wrong.yaml").exits(1).prints("a secret changed").stdout;
    assert_eq!(report, folder.run("diff wrong.yaml real.yaml").stdout);
}

#[test]
fn two_clusters_mask_one_password_differently() {
    let masks = [(), ()].map(|()| {
        let folder = Folder::with_cluster(&format!("{CURRENT}files: {{/etc/a: {{content: hunter2, secret: true}}}}\n"));
        folder.run("render cluster.yaml --out out").succeeds();
        let shown = folder.run("show out/minion.ign").succeeds().stdout;
        shown.split_once("==> /etc/a (0600) <==\n").unwrap().1.lines().next().unwrap().to_owned()
    });
    assert_ne!(masks[0], masks[1]);
}

#[test]
fn a_later_layer_replaces_a_reference_whole() {
    let folder =
        Folder::with_cluster(&format!("{CURRENT}kernel_arguments: [{{file: gone}}]\nvars: {{a: {{file: gone}}}}\n"));
    folder.run("check cluster.yaml").succeeds();
    folder.run("explain cluster.yaml --key vars").prints("<secret> from the file gone");
    folder.run("render cluster.yaml --out out").refuses("cannot read gone").says("cluster.yaml:3");
    let script =
        "A='a hunter2' kubekiln render cluster.yaml --out out --set 'vars.a={env: A}' --set 'kernel_arguments=";
    folder.shell(&format!("{script}quiet'")).succeeds();
    folder.shell(&format!("{script}[{{env: A}}]'")).refuses("is not a kernel argument").omits("hunter2");
}

#[test]
fn an_ignition_source_takes_the_content_itself() {
    let ignition = "ignition: {storage: {files: [{path: /etc/app.conf, contents: {source: {file: app.conf}}}]}}\n";
    let folder = Folder::with_cluster(&format!("{CURRENT}{ignition}"));
    folder.write("app.conf", "two\nlines\n").run("render cluster.yaml --out out").succeeds();
    folder.run("show out/minion.ign --show-secrets").prints("==> /etc/app.conf (0600) <==\ntwo\nlines\n");
    folder.run("show out/minion.ign").omits("two\nlines");
}

#[test]
fn blank_text_is_an_empty_file() {
    let blanks = "files: {/etc/x: \"\", /etc/y: \"\\n\"}\nunits: {kubelet.service: {dropins: {a.conf: \"\"}}}\n";
    let tree = Folder::with_cluster(&format!("{CURRENT}{blanks}")).tree("cluster.yaml --set files./etc/z=");
    let paths = ["x", "y", "z", "systemd/system/kubelet.service.d/a.conf"];
    assert_eq!(paths.map(|path| tree.text(&format!("minion/etc/{path}"))), ["", "\n", "", ""]);
}

/// `leaky` is a tree of 0.1.0's, with secrets that it did not recognise.
fn with_leaky_tree() -> Folder {
    let folder = Folder::empty();
    for (path, file) in Files::under(&checkout("tests/frozen/0.1.0/leaky")).0 {
        folder.write(&path, file.bytes);
    }
    folder.run("secrets init secrets.yaml").succeeds();
    folder
}

#[test]
fn a_report_does_not_repeat_what_an_older_tree_leaked() {
    let folder = with_leaky_tree();
    assert!(folder.files("golden").containing("hunter2").len() > 3);
    folder.run("golden check cluster.yaml --dir golden").exits(1).omits("hunter2").omits("reprovision");
    folder.run("golden check stack.yaml --dir golden-stack").exits(1).omits("hunter2");
    let without = "--set ignition=null --set kernel_arguments=null --set files=null --set units=null";
    folder.run(&format!("golden check cluster.yaml --dir golden {without}")).exits(1).omits("hunter2");
    folder.run(UPDATE).succeeds();
    folder.files("golden").assert_nowhere("hunter2");
}

#[test]
fn nodes_with_such_secrets_need_no_reprovisioning() {
    let folder = with_leaky_tree();
    let provisioned = folder.read("provisioned");
    assert_eq!(folder.tree("cluster.yaml").text("minion/etc/kubekiln/provisioned"), provisioned);
}
