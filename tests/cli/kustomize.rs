//! Kustomize folders among the add-ons.

use crate::common::{CURRENT, Folder};

const USER: &str = "master/etc/kubernetes/addons/user";
const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: 'r.example/a:1'}]}\n";

/// An overlay with these settings, beside a base with one pod.
fn with_overlay(settings: &str) -> Folder {
    let folder = Folder::with_cluster(&format!("{CURRENT}addons:\n  manifests: [app/overlays/live]\n"));
    folder.write("app/base/kustomization.yaml", "resources: [pod.yaml]\n").write("app/base/pod.yaml", POD);
    folder.write("app/overlays/live/kustomization.yaml", settings);
    folder
}

fn steps(folder: &Folder, arguments: &str) -> Vec<String> {
    let tree = folder.tree(arguments);
    let plan = tree.text("master/etc/kubekiln/addons.plan").lines();
    plan.filter(|line| line.contains("/user/")).map(|line| line.replace("/etc/kubernetes/addons/user/", "")).collect()
}

#[test]
fn the_masters_get_the_files_that_it_names_and_no_others() {
    let folder = with_overlay(
        "resources: [../../base]\npatches: [{path: patch.yaml, target: {kind: Pod}}]\n\
         configMapGenerator: [{name: a, files: [key=conf/a.ini]}]\nimages: [{name: r.example/a, newTag: '2'}]\n",
    );
    for (name, content) in [("patch.yaml", "[{op: remove, path: /a}]\n"), ("conf/a.ini", "[a\n"), ("unused.yaml", "[")]
    {
        folder.write(&format!("app/overlays/live/{name}"), content);
    }
    let tree = folder.tree("cluster.yaml");
    let shipped: Vec<_> = tree.paths().into_iter().filter_map(|path| path.strip_prefix(USER)).collect();
    let expected = [
        "/live/base/kustomization.yaml",
        "/live/base/pod.yaml",
        "/live/overlays/live/conf/a.ini",
        "/live/overlays/live/kustomization.yaml",
        "/live/overlays/live/patch.yaml",
    ];
    assert_eq!(shipped, expected);
    assert_eq!(steps(&folder, "cluster.yaml"), ["add-kustomize always - live/overlays/live"]);
    folder.run("artifacts cluster.yaml").prints("r.example/a:2").omits("r.example/a:1");
}

#[test]
fn a_base_is_not_applied_beside_its_overlay_and_equal_names_do_not_clash() {
    let folder = with_overlay("resources: [../../base]\n");
    let found = steps(&folder, "cluster.yaml --set addons.manifests=app");
    assert_eq!(found, ["add-kustomize always - app/overlays/live/overlays/live"]);

    folder.write("other/base/kustomization.yaml", "resources: [pod.yaml]\n").write("other/base/pod.yaml", POD);
    let found = steps(&folder, "cluster.yaml --set addons.manifests=app/base/kustomization.yaml,other/base");
    assert_eq!(found, ["add-kustomize always - base", "add-kustomize always - base-2"]);
}

#[test]
fn what_goes_into_a_secret_is_for_root_only_and_in_no_review() {
    let folder = with_overlay(
        "namespace: shown\nresources: [secret.yaml]\ngenerators: [generator.yaml]\n\
         secretGenerator:\n- name: a\n  literals: [a=CANARY, 'b=CANARY']\n  files: [b=plain.txt]\n  envs: [values]\n\
         patches:\n- {path: ops.yaml, target: {kind: Secret}}\n\
         - target: {kind: Secret}\n  patch: |\n    - {op: add, path: /data/c, value: CANARY}\n\
         - patch: '{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {d: CANARY}}'\n",
    );
    for (name, content) in [
        ("plain.txt", "CANARY"),
        ("values", "a=CANARY\n"),
        ("ops.yaml", "- {op: add, path: /data/e, value: CANARY}\n"),
        ("secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: b}\nstringData: {a: CANARY}\n"),
        ("generator.yaml", "apiVersion: builtin\nkind: SecretGenerator\nmetadata: {name: c}\nliterals: [a=CANARY]\n"),
    ] {
        folder.write(&format!("app/overlays/live/{name}"), content);
    }
    let tree = folder.tree("cluster.yaml");
    let modes: Vec<_> = tree.containing("CANARY").into_iter().map(|path| tree.file(path).mode).collect();
    assert_eq!(modes, [0o600; 6]);
    folder.run("golden update cluster.yaml --dir golden").succeeds_without_warning().omits("CANARY");
    assert_eq!(folder.files("golden").assert_nowhere("CANARY").containing("namespace: shown").len(), 1);

    let mistaken =
        with_overlay("secretGenerator: [{name: a, literals: [a=CANARY], files: [/a]}]\nsecretGenerators: [CANARY]\n");
    mistaken.run("check cluster.yaml").refuses("did you mean `secretGenerator`").omits("CANARY");
}

#[test]
fn what_the_masters_could_not_build_is_refused_with_its_line() {
    for (settings, message) in [
        ("resources: [gone.yaml]", "cannot read"),
        ("resources: ['https://a.example/a.yaml']", "with `url` and `sha256`"),
        ("resources: ['github.com/a/b//c?ref=v1']", "no digest would pin it"),
        ("resources: [../../base/pod.yaml]", "no file outside"),
        ("resources: [/etc/a.yaml]", "write it relative"),
        ("resources: [.]", "leads back"),
        ("resources: [../../../empty]", "must have one kustomization.yaml"),
        ("helmCharts: [{name: a}]", "needs Helm"),
        ("generators: ['{apiVersion: a.example/v1, kind: Own}']", "no kustomize plugins"),
        ("resorces: []", "did you mean `resources`"),
    ] {
        let run = with_overlay(settings).write("empty/notes", "").run("check cluster.yaml");
        run.refuses(message).says("kustomization.yaml:1:").has_errors(1);
    }
    with_overlay("kind: Component\n").run("check cluster.yaml").refuses("only parts for other kustomizations");
    let folder = with_overlay("resources: [../../base]\n");
    folder.write("app/base/pod.yaml", "apiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {name: a}\n");
    folder.run("check cluster.yaml").refuses("removed in v1.16").says("pod.yaml:1:");
}

#[test]
fn an_old_kubectl_takes_less() {
    let folder = with_overlay("resources: [../../base]\nlabels: []\n");
    let classic = "check cluster.yaml --set kube_version=v1.18.8";
    folder.run(classic).refuses("under `bases`").says("does not take `labels`").has_errors(2);
    folder.run(&format!("{classic} --set addons.kubectl.command=/opt/bin/oc")).succeeds();
    folder.write("app/overlays/live/kustomization.yaml", "bases: [../../base]\n").run(classic).succeeds();
    folder.run("check cluster.yaml --set kube_version=v1.13.12").refuses("the kubectl of v1.13 cannot build");
}

#[test]
fn a_kustomization_of_flux_is_an_ordinary_manifest() {
    let folder = with_overlay("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}\n");
    assert_eq!(steps(&folder, "cluster.yaml"), ["file - - live/kustomization.yaml"]);
}
