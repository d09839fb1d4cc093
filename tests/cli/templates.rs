//! `--templates`: replacing and extending the built-in templates.

use crate::common::{CLASSIC, CURRENT, Files, Folder, Run, checkout};

const KUBELET: &str = "current/kubelet.service";
const SYSCTL: &str = "common/sysctl.conf";
const SYSCTL_FILE: &str = "minion/etc/sysctl.d/90-kubekiln.conf";
const PARAMETERS: &str =
    "vars: {word: plain, phrase: 'a b; $c', switch: 'on'}\nhttp_proxy: http://u:hunter2@proxy.example\n";

fn with(name: &str, template: &str) -> Folder {
    let folder = Folder::with_cluster(&format!("{CURRENT}{PARAMETERS}"));
    folder.write(&format!("own/{name}"), template);
    folder
}

fn tree(name: &str, template: &str) -> Files {
    with(name, template).tree("cluster.yaml --templates own")
}

fn render(name: &str, template: &str) -> Run {
    with(name, template).run("render cluster.yaml --templates own --out out")
}

fn extending(name: &str, block: &str, addition: &str) -> String {
    format!("{{% extends \"builtin/{name}\" %}}\n{{% block {block} %}}{{{{ super() }}}}{addition}{{% endblock %}}\n")
}

fn built_in_names(folder: &Folder) -> Vec<String> {
    let list = folder.run("templates list").succeeds().stdout;
    list.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn an_override_replaces_its_template_and_nothing_else() {
    let folder = with(SYSCTL, "# {{ params.vars.word }} on {{ machine.role }}\n");
    let mut before = folder.tree("cluster.yaml");
    let mut after = folder.tree("cluster.yaml --templates own");
    assert_eq!(after.text(SYSCTL_FILE), "# plain on minion\n");
    for tree in [&mut before, &mut after] {
        tree.0.retain(|path, _| !path.ends_with("90-kubekiln.conf"));
    }
    after.assert_same_as(&before);
}

#[test]
fn an_override_that_prints_nothing_removes_the_file() {
    assert!(!tree(SYSCTL, "{# not here #}\n").has(SYSCTL_FILE));
}

#[test]
fn an_override_extends_a_named_block_or_the_whole() {
    let unit = tree(KUBELET, &extending(KUBELET, "service", "\nNice=-5"));
    unit.assert_has("minion/etc/systemd/system/kubelet.service", "\nNice=-5\n\n[Install]");
    let whole = tree(SYSCTL, &extending(SYSCTL, "all", "vm.swappiness = 1\n"));
    whole.assert_has(SYSCTL_FILE, "ip_forward").assert_has(SYSCTL_FILE, "\nvm.swappiness = 1\n");
}

#[test]
fn an_override_of_a_parent_reaches_every_pod() {
    let tree = tree("common/pod.yaml", &extending("common/pod.yaml", "spec", "\n  dnsPolicy: Default"));
    for pod in ["etcd", "kube-apiserver", "kube-scheduler"] {
        assert_eq!(tree.yaml(&format!("master/etc/kubernetes/manifests/{pod}.yaml"))["spec"]["dnsPolicy"], "Default");
    }
}

#[test]
fn an_included_file_may_use_each_nodes_values() {
    let folder = with(SYSCTL, "{% set mark = '#' %}{% include \"parts/note\" %}");
    folder.write("own/parts/note", "{{ mark | line }} at {{ node.ip }}\n");
    let tree = folder.tree("cluster.yaml --templates own");
    assert_eq!(tree.text("master/etc/sysctl.d/90-kubekiln.conf"), "# at 10.0.0.10\n");
    assert_eq!(tree.text(SYSCTL_FILE), "# at \n");
}

#[test]
fn an_override_that_would_do_nothing_is_refused() {
    render("common/sysctl.cnf", "").refuses("did you mean `common/sysctl.conf`?");
    render("sysctl.conf", "").refuses("did you mean `common/sysctl.conf`?");
    render(KUBELET, &extending(KUBELET, "servcie", "")).refuses("servcie").says("kubelet.service:2");
    render(KUBELET, &format!("{}Nice=1\n", extending(KUBELET, "service", ""))).refuses("would be ignored");
    Folder::with_cluster(CURRENT)
        .run("check cluster.yaml --templates gone")
        .refuses("cannot list the templates in gone");
}

#[test]
fn a_misspelt_name_is_refused_wherever_it_stands() {
    for (template, meant) in [
        ("{{ machine.rloe }}", "role"),
        ("{% if cluster.clasic %}{% endif %}", "classic"),
        ("{% if clsuter.classic %}{% endif %}", "cluster"),
        ("{% if false %}{% elif not machine.has.rbak %}{% endif %}", "rbac"),
        ("{% if machine['mastr'] %}{% endif %}", "master"),
        ("{% if machine?.mastr %}{% endif %}", "master"),
        ("{% if params.os != params.formt %}{% endif %}", "format"),
        ("{% for flag in machine.flags.kublet %}{% endfor %}", "kubelet"),
        ("{% for link in node.links %}{% if link.is_tpo %}{% endif %}{% endfor %}", "is_top"),
        ("{% set images = machine.images %}{% if images.etdc %}{% endif %}", "etcd"),
        ("{% set ip = node.pi %}", "ip"),
        ("{% set mine = 1 %}{% if mien %}{% endif %}", "mine"),
        ("{{ 'a' ~ params.vars.wrod }}", "word"),
        ("{{ params.clustr_name | default(value='a') }}", "cluster_name"),
    ] {
        let run = render(SYSCTL, &format!("# first\n{template}\n"));
        run.refuses(&format!("did you mean `{meant}`?")).says("sysctl.conf:2:").has_errors(1);
    }
    render("common/link.network", "{% if item.is_tpo %}{% endif %}").refuses("did you mean `is_top`?");
    let folder = with(SYSCTL, "{% include \"note\" %}");
    folder.write("own/note", "{% if clsuter.classic %}{% endif %}");
    folder.run("check cluster.yaml --templates own").refuses("did you mean `cluster`?").says("note:1:");
}

#[test]
fn sound_templates_raise_no_false_alarm() {
    for template in [
        "{% if params.vars.absent is defined %}{{ params.vars.absent }}{% endif %}",
        "{{ params.vars.absent | default(value='a') }}",
        "{# machine.typo #}{% raw %}{{ machine.typo }}{% endraw %}{{ 'machine.typo' }}",
        "{% for name, value in machine.sysctls %}{{ name }}{{ loop.index }}{% endfor %}",
        "{% for node in ['a'] %}{{ node | upper }}{% endfor %}{{ node.ip }}",
        "{% for x in node.links %}{% endfor %}{% for name, x in machine.images %}{{ x.tag }}{% endfor %}",
        "{% set all = {'a': 1} %}{{ all.a }}{{ machine.flags.kubelet[0] | length }}{{ machine.role[0] }}",
        "{% if 'vm.swappiness' in machine.sysctls %}{{ machine.sysctls['vm.swappiness'] }}{% endif %}",
        "{{ [x for x in cluster.families if x > 4] | length }}",
    ] {
        render(SYSCTL, &format!("# {template}\n")).succeeds_without_warning();
    }
}

#[test]
fn a_template_that_tera_refuses_is_shown_with_its_line() {
    for template in
        ["{% if %}", "{{ 1 | no_such_filter }}", "{% include \"gone\" %}", "{{ 1 + 'a' }}", "{{ machine | sh }}"]
    {
        render(SYSCTL, &format!("# é\n{template}\n")).refuses("sysctl.conf:2:").has_errors(1);
    }
    render(SYSCTL, "{% extends \"common/sysctl.conf\" %}").refuses("name it \"builtin/common/sysctl.conf\"");
}

#[test]
fn an_unsafe_value_needs_a_filter() {
    render(SYSCTL, "# a\n# {{ params.vars.word }}\n# b {{ params.vars.phrase }}\n")
        .refuses("must be escaped")
        .says("sysctl.conf:3:");
    render(SYSCTL, "{% set a %}{{ params.vars.phrase }}{% endset %}{{ a | sh }}").refuses("without an escaping filter");
    tree(SYSCTL, "# {{ params.vars.phrase | sh }}").assert_has(SYSCTL_FILE, "# 'a b; $c'");

    let name = "current/kubelet.yaml";
    render(name, &extending(name, "all", "a: {{ params.vars.switch }}\n")).refuses("must be escaped");
    let quoted = tree(name, &extending(name, "all", "a: {{ params.vars.switch | yaml }}\n"));
    quoted.assert_has("minion/etc/kubernetes/kubelet.yaml", "a: \"on\"");
}

#[test]
fn what_an_override_prints_is_checked_like_the_rest() {
    render(KUBELET, &extending(KUBELET, "service", "\nRestrat=always")).refuses("did you mean `Restart`?");
    let padded = Folder::empty().run(&format!("templates export {KUBELET}")).stdout.replace('\n', " \n");
    render(KUBELET, &padded).refuses("a blank follows the backslash");
    let name = "current/kubelet.yaml";
    render(name, &extending(name, "all", "kind: Other\n")).refuses("the key `kind` is given twice");
}

#[test]
fn secrets_are_for_secret_files_only() {
    render(SYSCTL, "{{ secrets.http_proxy | env }}").refuses("is not a secret file").omits("hunter2");
    let folder = with(SYSCTL, "{% include \"note\" %}");
    folder
        .write("own/note", "{{ secrets.trust_id }}")
        .run("check cluster.yaml --templates own")
        .refuses("is not a secret file");
    tree(SYSCTL, "# {{ 'secrets' in __tera_context }}").assert_has(SYSCTL_FILE, "# false");
    let name = "common/proxy.env";
    let tree = tree(name, &extending(name, "all", "ALL_PROXY={{ secrets.http_proxy | env }}\n"));
    tree.assert_has("minion/etc/kubekiln/proxy.env", "ALL_PROXY=\"http://u:hunter2@");
}

#[test]
fn a_failing_template_does_not_print_the_secret_that_it_failed_on() {
    let folder = Folder::with_examples();
    for template in ["{{ secrets.trustee_password | int }}", "{{ machine[secrets.trustee_password] }}"] {
        folder.write("own/common/heat-params", template);
        let run = folder.run("render params/magnum.yaml --templates own --node minion");
        run.refuses("heat-params:1:").omits("example-password");
    }
}

#[test]
#[ignore = "long"]
fn exporting_every_template_changes_nothing() {
    let folder = Folder::with_examples();
    for name in built_in_names(&folder) {
        folder.run(&format!("templates export {name} --dir own")).succeeds();
    }
    for example in ["classic", "fedora-coreos", "flatcar", "magnum"] {
        let before = folder.tree(&format!("params/{example}.yaml"));
        folder.run(&format!("check params/{example}.yaml --templates own")).succeeds_without_warning();
        folder.tree(&format!("params/{example}.yaml --templates own")).assert_same_as(&before);
    }
}

#[test]
fn extending_every_template_changes_nothing() {
    for parameters in [CLASSIC, CURRENT] {
        let folder = Folder::with_cluster(parameters);
        for name in built_in_names(&folder) {
            folder.write(&format!("own/{name}"), extending(&name, "all", ""));
        }
        folder.tree("cluster.yaml --templates own").assert_same_as(&folder.tree("cluster.yaml"));
    }
}

#[test]
fn export_never_overwrites_and_suggests_a_name() {
    let folder = with(KUBELET, "mine");
    folder.run(&format!("templates export {KUBELET} --dir own")).refuses("exists already");
    assert_eq!(folder.read(&format!("own/{KUBELET}")), "mine");
    folder.run("templates export kubelet.service").refuses("classic/kubelet.service, current/kubelet.service");
    folder.run("templates export ../Cargo.toml").refuses("there is no template");
}

#[test]
fn the_page_on_templates_names_the_whole_view_and_every_block() {
    let page = std::fs::read_to_string(checkout("docs/configure/templates.md")).unwrap();
    let quoted: Vec<&str> = page.split('`').flat_map(|code| code.split('.')).collect();
    let mut names = Vec::new();
    for module in ["src/resolve/view.rs", "src/resolve/links.rs"] {
        let source = std::fs::read_to_string(checkout(module)).unwrap();
        let lines: Vec<&str> = source.lines().map(str::trim).collect();
        let shown = lines.windows(2).filter(|pair| pair[0] != "#[serde(skip)]");
        let fields = shown.filter_map(|pair| Some(pair[1].strip_prefix("pub ")?.split_once(": ")?.0.to_owned()));
        names.extend(fields.filter(|name| !name.contains(' ')));
    }
    for (_, template) in Files::under(&checkout("templates")).0.iter().filter(|(path, _)| path.starts_with('c')) {
        let text = String::from_utf8_lossy(&template.bytes);
        let tags = text.split("{%").filter_map(|tag| tag.trim_start_matches(['-', ' ']).strip_prefix("block "));
        names.extend(tags.filter_map(|rest| rest.split(' ').next()).map(str::to_owned));
    }
    assert!(names.len() > 100);
    names.retain(|name| !quoted.contains(&name.as_str()));
    assert!(names.is_empty(), "docs/configure/templates.md does not name {names:?}");
}

#[test]
fn the_parameter_names_the_folder_and_the_option_goes_over_it() {
    let folder = Folder::with_cluster(CURRENT);
    folder.write("site/more.yaml", "templates: own\n");
    folder.write("site/own/common/sysctl.conf", "vm.swappiness = 11\n");
    folder.write("trial/common/sysctl.conf", "vm.swappiness = 22\n");
    let layers = "cluster.yaml site/more.yaml";
    let sysctls = "minion/etc/sysctl.d/90-kubekiln.conf";
    folder.tree(layers).assert_has(sysctls, "= 11").assert_same_as(&folder.tree("cluster.yaml --templates site/own"));
    folder.tree(&format!("{layers} --templates trial")).assert_has(sysctls, "= 22");
    folder.tree(&format!("{layers} --set templates=null")).assert_nowhere("swappiness");
    folder.run(&format!("golden update {layers} --dir golden")).succeeds();
    assert!(!folder.files("golden").containing("swappiness = 11").is_empty());

    folder.run(&format!("check {layers} --templates ./site/own/")).succeeds_without_warning();
    let both = folder.run(&format!("check {layers} --templates trial --deny-warnings"));
    both.refuses("--templates trial replaces this folder").says("more.yaml:1:");
    folder.write("site/more.yaml", "templates: gone\n");
    folder.run(&format!("check {layers}")).refuses("there is no folder site/gone").says("more.yaml:1:");
}
