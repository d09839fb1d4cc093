//! Findings as GitHub's annotations and as SARIF. tests/real/test_reports.py gives the SARIF to real readers.

use serde_json::{Value, json};

use crate::common::{CURRENT, Folder, Run};

const UNKNOWN_OWNER: &str = "files: {/etc/é: {content: x, owner: deploy}}\n";
const QUIET: &str = "allow: [no-login]\n";
const DECIMAL_MODE: &str = "#cloud-config\nwrite_files:\n- path: /etc/a\n  content: x\n  permissions: 420\n";

/// The path and the first line of each result.
fn places(run: Run) -> Vec<(String, u64)> {
    let place = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        (place["artifactLocation"]["uri"].as_str().unwrap().to_owned(), place["region"]["startLine"].as_u64().unwrap())
    };
    run.json()["runs"][0]["results"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_finding_has_its_rule_its_fix_and_its_exact_place() {
    let folder = Folder::with_cluster(&format!("{CURRENT}{UNKNOWN_OWNER}"));
    let run = folder.run("check cluster.yaml --report github").succeeds().prints("%0Ahelp: ");
    run.prints("::warning file=cluster.yaml,line=3,endLine=3,col=37,endColumn=42,title=kubekiln unknown-owner::");
    let log = folder.run("check cluster.yaml --report sarif").succeeds().json();
    let result = &log["runs"][0]["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["unknown-owner", "warning"]);
    let region = json!({"startLine": 3, "startColumn": 37, "endLine": 3, "endColumn": 43});
    assert_eq!(result["locations"][0]["physicalLocation"]["region"], region);
}

#[test]
fn the_exit_status_is_that_of_the_text_report() {
    let folder = Folder::with_cluster(&format!("{CURRENT}{QUIET}"));
    folder
        .write("owner.yaml", UNKNOWN_OWNER)
        .write("mode.yaml", DECIMAL_MODE)
        .write("fine.yaml", "#cloud-config\nhostname: a\n");
    for (command, status, count) in [
        ("check cluster.yaml", 0, 0),
        ("check cluster.yaml owner.yaml", 0, 1),
        ("check cluster.yaml owner.yaml --deny-warnings", 2, 1),
        ("check gone.yaml", 2, 1),
        ("lint fine.yaml", 0, 0),
        ("lint mode.yaml", 1, 1),
        ("lint mode.yaml gone.yaml", 2, 2),
    ] {
        folder.run(command).exits(status);
        assert_eq!(folder.run(&format!("{command} --report github")).exits(status).stdout.lines().count(), count);
        assert_eq!(places(folder.run(&format!("{command} --report sarif")).exits(status)).len(), count, "{command}");
    }
    folder.run("explain cluster.yaml --report sarif").refuses("invalid value");
}

#[test]
fn paths_start_at_the_root_of_the_repository() {
    let folder = Folder::empty();
    folder
        .write("repo/.git/HEAD", "")
        .write("repo/site/cluster.yaml", format!("{CURRENT}{QUIET}"))
        .write("repo/base.yaml", UNKNOWN_OWNER);
    for command in [
        "cd repo/site && kubekiln check cluster.yaml ./../base.yaml",
        "cd repo/site && kubekiln check cluster.yaml $PWD/../base.yaml",
        "cd repo/site && ln -s ../base.yaml link.yaml && kubekiln check cluster.yaml link.yaml",
        "kubekiln check repo/site/cluster.yaml repo/base.yaml",
        "rm -r repo/.git && cd repo/site && GITHUB_WORKSPACE=$PWD/.. kubekiln check cluster.yaml ../base.yaml",
    ] {
        assert_eq!(
            places(folder.shell(&format!("{command} --report sarif"))),
            [("base.yaml".to_owned(), 1)],
            "{command}"
        );
    }
    let outside = "cd repo/site && kubekiln check cluster.yaml ../base.yaml --report";
    assert!(places(folder.shell(&format!("{outside} sarif")))[0].0.starts_with("file:///"));
    folder.shell(&format!("{outside} github")).prints("::warning title=").prints("at ../base.yaml:1");
}

#[test]
fn no_line_is_given_that_the_file_does_not_have() {
    let folder = Folder::with_cluster(CURRENT);
    folder
        .run("check cluster.yaml --set pod_cidr=x --report github")
        .prints("file=cluster.yaml,title=")
        .prints("at --set");
    folder.write("mode.yaml", DECIMAL_MODE);
    let run = folder.shell("base64 < mode.yaml > packed && kubekiln lint mode.yaml packed --report sarif");
    assert_eq!(places(run.prints("at packed:5")), [("mode.yaml".to_owned(), 5), ("packed".to_owned(), 1)]);
    folder.shell("kubekiln lint - --report github < mode.yaml").exits(1).omits("line=");
}

#[test]
fn names_and_messages_are_escaped_for_each_reader() {
    let folder = Folder::with_cluster(CURRENT);
    let name = "a b,c:50%\n#é.yaml";
    folder.write(name, "\"{0}[x](y)%0A\\n\\e\": 1\n");
    let check = |form: &str| Run::of(folder.command(&format!("check --report {form} cluster.yaml")).arg(name)).exits(2);
    let run = check("github").prints("file=a b%2Cc%3A50%25%0A#é.yaml,line=1,").prints("`{0}[x](y)%250A%0A\u{fffd}`");
    assert_eq!(run.stdout.lines().count(), 1);
    let run = check("sarif").prints(r"`{{0}}\\[x\\](y)%0A\n");
    assert_eq!(places(run), [("a%20b%2Cc%3A50%25%0A%23%C3%A9.yaml".to_owned(), 1)]);
}

#[test]
fn neither_holds_a_secret() {
    let folder = Folder::with_cluster(&format!(
        "{CURRENT}registries: {{r.example: {{username: u, pasword: hunter2}}}}\nhttp_proxy: 'http://u:hunter2@ bad'\n"
    ));
    folder.write(
        "user-data",
        "#cloud-config\nwrite_files:\n- {path: /etc/a, content: 'PASSWORD=hunter2', permissions: 420}\n",
    );
    for form in ["github", "sarif"] {
        let run = folder.run(&format!("check cluster.yaml --set tokn=hunter2 --report {form}"));
        run.exits(2).prints("pasword").prints("tokn").omits("hunter2");
        folder.run(&format!("lint user-data --report {form}")).exits(1).prints("decimal-mode").omits("hunter2");
    }
}
