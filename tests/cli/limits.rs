//! Input past a limit is refused by name, in 1 GiB of memory. A run that takes a minute of processor time is killed.

use std::io::Write;

use crate::common::{CURRENT, Folder, Run};

const MIB: usize = 1 << 20;

fn capped(folder: &Folder, line: &str) -> Run {
    folder.shell(&format!("ulimit -v 1048576; ulimit -t 60; exec kubekiln {line}"))
}

fn check(parameters: &str) -> Run {
    capped(Folder::empty().write("a.yaml", parameters), "check a.yaml")
}

fn check_template(template: &str) -> Run {
    capped(
        Folder::empty().write("a.yaml", CURRENT).write("own/common/sysctl.conf", template),
        "check a.yaml --templates own",
    )
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
fn an_endless_file_is_refused() {
    capped(&Folder::empty(), "check /dev/zero").refuses("over the limit of 16 MiB");
    check(&format!("{CURRENT}files: {{/etc/a: {{source: /dev/zero}}}}")).refuses("over the limit of 16 MiB");
}

#[test]
fn deep_nesting_is_refused() {
    check(&"- ".repeat(10_000)).refuses("64 levels of nesting");
    check(&format!("a: {}", "[".repeat(10_000))).refuses("64 levels of nesting");
    let through_aliases = numbered(100, |level| format!("a{}: &a{0} [*a{level}]\n", level + 1));
    check(&format!("a0: &a0 x\n{through_aliases}")).refuses("64 levels of nesting");
    capped(Folder::empty().write("a.yaml", CURRENT), &format!("check a.yaml --set {}=1", "a.".repeat(20_000))).exits(2);
}

#[test]
fn aliases_that_multiply_are_refused() {
    let doubling = numbered(40, |level| format!("a{}: &a{0} [*a{level}, *a{level}]\n", level + 1));
    check(&format!("a0: &a0 x\n{doubling}")).refuses("1000000 values, with aliases expanded");
    check(&format!("a: &a [{}]\nb: [{}]", "x,".repeat(10_000), "*a,".repeat(10_000))).refuses("1000000 values");
    check(&format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(10_000))).refuses("64 MiB of text");
}

#[test]
fn millions_of_values_are_refused_in_any_form() {
    check(&format!("[{}]", "1,".repeat(7 * MIB))).refuses("1000000 punctuation marks");
    check(&"A=1\n".repeat(MIB)).refuses("1000000 lines");
    check(&format!("NO_PROXY={}", "a,".repeat(MIB))).refuses("1000000 values");
}

#[test]
fn too_many_nodes_are_refused() {
    let nodes = numbered(20_001, |index| format!(" n{index}: *a\n"));
    check(&format!("{CURRENT}x-a: &a {{}}\nnodes:\n{nodes}")).refuses("20001 nodes are over the limit of 20000");
}

#[test]
fn a_large_file_that_many_nodes_share_is_held_once() {
    let nodes = numbered(250, |index| format!(" n{index}: {{role: minion, sysctls: {{vm.a: {index}}}}}\n"));
    let folder = Folder::empty();
    folder
        .write("big", vec![b'x'; 8 * MIB])
        .write("a.yaml", format!("{CURRENT}files: {{/etc/a: {{source: big}}}}\nnodes:\n{nodes}"));
    capped(&folder, "check a.yaml").succeeds();
}

#[test]
#[ignore = "long"]
fn a_large_file_that_many_nodes_each_name_is_refused() {
    let nodes =
        numbered(250, |index| format!(" n{index}: {{role: minion, files: {{/etc/a{index}: {{source: big}}}}}}\n"));
    let folder = Folder::empty();
    folder.write("big", vec![b'x'; 8 * MIB]).write("a.yaml", format!("{CURRENT}nodes:\n{nodes}"));
    capped(&folder, "check a.yaml").refuses("over the limit of");
}

#[test]
fn a_flood_of_errors_on_one_line_gives_a_short_report() {
    let run = check(&format!("{{{}trust_id: hunter2}}", numbered(20_000, |index| format!("k{index}: x, "))));
    assert!(run.refuses("more are not shown").omits("hunter2").stderr.len() < 50_000);
    check(&format!("{CURRENT}{}", "taints: [a]\n".repeat(20_000))).refuses("`taints` is given twice");
    assert!(check(&format!("? {}\n: 1", "k".repeat(100_000))).refuses("unknown parameter").stderr.len() < 10_000);
}

#[test]
fn many_secrets_on_one_line_are_found_in_one_pass() {
    for piece in ["password:", "password:{", "password=x ", "://a:b@", "-----BEGIN  é"] {
        let folder = Folder::empty();
        folder.write("long", piece.repeat(10_000) + "\nhttp://u:p@host");
        folder.write("a.yaml", format!("{CURRENT}max_user_data_bytes: 0\nfiles: {{/etc/a: {{source: long}}}}"));
        capped(&folder, "check a.yaml").refuses("a password in a URL");
    }
}

#[test]
fn a_runaway_template_is_refused() {
    let endless = "{% for a in range(end=100000) %}{% for b in range(end=100000) %}{% endfor %}{% endfor %}";
    check_template(endless).refuses("1000000 steps");
    check_template(&format!("{{% for a in range(end=100000) %}}{}{{% endfor %}}", "x".repeat(1000)))
        .refuses("4 MiB of output");
}

#[test]
fn a_folder_that_links_to_itself_is_refused() {
    let folder = Folder::empty();
    folder.write("a.yaml", CURRENT).shell("mkdir own && ln -s . own/a && ln -s . own/b").succeeds();
    capped(&folder, "check a.yaml --templates own").refuses("folders deep");
    capped(&folder, "check a.yaml --set addons.manifests=own").refuses("folders deep");
}

#[test]
fn user_data_past_a_limit_is_refused() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&[b'#'; MIB]).unwrap();
    let files = numbered(5001, |index| format!("- path: /etc/a{index}\n"));
    for (user_data, message) in [
        (encoder.finish().unwrap().repeat(2000), "over the limit of 64 MiB"),
        (format!("{{\"a\": [{}1]}}", "1,".repeat(MIB)).into(), "1000000 lines and punctuation marks"),
        (format!("Content-Type: multipart/mixed; boundary=b\n{}", "\n--b\n\n#!".repeat(5001)).into(), "5000 parts"),
        (format!("#cloud-config\nwrite_files:\n{files}").into(), "5000 files and units"),
    ] {
        capped(Folder::empty().write("a", user_data), "show a").refuses(message);
    }
}
