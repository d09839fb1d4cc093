"""URLs, kustomize folders, `namespace` and `apply: once`, against real API servers."""

import base64
import json
import shutil

import pytest

from harness.kubekiln import CHECKOUT, Kubekiln
from harness.lone_master import BIN, LoneMaster, config_map, crd, publish, thing, write
from harness.process import wait_until

CURRENT, CLASSIC, OLDEST = "1.34.3", "1.16.4", "1.9.6"
NO_KUBE_PROXY = {"kube_proxy": "none"}


@pytest.fixture(scope="module")
def master(request, tmp_path_factory):
    lone = LoneMaster(Kubekiln(tmp_path_factory.mktemp("addons")), request.param)
    with lone.host:
        lone.start()
        yield lone


def on(*versions):
    return pytest.mark.parametrize("master", versions, indirect=True, scope="module")


def data(master, name, namespace="default"):
    return master.get("configmap", name, f"--namespace={namespace}")["data"]


def clients(master):
    return ("", "oc") if master.version == CURRENT else ("",)


@on(CURRENT, CLASSIC, pytest.param(OLDEST, marks=pytest.mark.slow))
def test_a_url_arrives_in_its_namespace_whatever_its_order_and_size(master):
    for client in clients(master):
        team = f"url{client}"
        group = f"{team}.example"
        digest = publish(
            master.mirror,
            f"/{team}.yaml",
            thing(f"{group}/v1", "Widget", "one"),
            config_map("elsewhere-" + team, "kube-system"),
            crd(group, kilobytes=300, beta=master.version == OLDEST),
        )
        entry = {"url": f"{master.site}/{team}.yaml", "sha256": digest, "namespace": team}
        master.configure([entry], client=client)
        master.apply()
        assert master.has(f"widgets.{group}", "one", f"--namespace={team}")
        assert data(master, f"elsewhere-{team}", "kube-system")
    master.mirror.extra.clear()
    master.apply()


@on(CURRENT, CLASSIC, pytest.param(OLDEST, marks=pytest.mark.slow))
def test_once_creates_each_object_one_time_and_changes_none(master):
    for client in clients(master):
        check_once(master, client, f"once{client}")


def check_once(master, client, team):
    where = f"--namespace={team}"
    namespace = thing("v1", "Namespace", team)
    namespace["metadata"]["labels"] = {"from": "manifest"}
    role = thing("rbac.authorization.k8s.io/v1", "ClusterRole", f"{team}:view", rules=[])
    widget = thing(f"{team}.example/v1", "Widget", "one")
    definition = crd(f"{team}.example", beta=master.version == OLDEST)
    objects = [config_map("edited"), config_map("deleted"), widget, role, definition, namespace]

    def run(*more):
        # A new name and URL each time, and no download kept: as on a replaced master.
        path = f"/{master.folder().name}.yaml"
        digest = publish(master.mirror, path, *objects, *more)
        entry = {"url": master.site + path, "sha256": digest, "namespace": team}
        master.configure([{**entry, "apply": "once"}], client=client)
        master.apply()
        master.host.run("rm", "-r", "/var/lib/kubekiln/addons")

    run()
    assert master.get("namespace", team)["metadata"]["labels"]["from"] == "manifest"
    assert master.has(f"widgets.{team}.example", "one", where)
    master.kubectl("patch", "configmap", "edited", where, "-p", '{"data": {"a": "newer"}}')
    master.kubectl("delete", "configmap", "deleted", where)
    master.kubectl("create", "configmap", "theirs", where, "--from-literal=a=theirs")
    run(config_map("theirs"), config_map("added"))
    master.mirror.extra.clear()
    master.apply()
    found = master.get("configmaps", where)["items"]
    values = {one["metadata"]["name"]: one["data"]["a"] for one in found}
    assert values == {"edited": "newer", "theirs": "theirs", "added": "b"}


@on(CURRENT, CLASSIC)
def test_a_wrong_digest_fails_by_name_at_once_and_holds_back_no_other(master):
    actual = publish(master.mirror, "/tampered.yaml", config_map("tampered"))
    wrong = {"url": f"{master.site}/tampered.yaml", "sha256": "0" * 64}
    sound = write(master.folder() / "sound.yaml", config_map("sound"))
    master.configure([wrong, sound], timeout=86400)
    assert master.apply(check=False).returncode == 1
    reason = master.host.path("/run/kubekiln/addons.error").read_text()
    assert f"wrong sha256 for {wrong['url']}: expected {'0' * 64}, got {actual}" in reason
    assert data(master, "sound") and not master.has("configmap", "tampered")


@on(CURRENT, CLASSIC)
def test_a_kustomize_folder_is_built_with_its_base_and_its_secrets(master):
    for client in clients(master):
        folder, team = master.folder(), f"built{client}"
        write(folder / "base/map.yaml", config_map("map"))
        write(folder / "base/kustomization.yaml", {"resources": ["map.yaml"]})
        overlay = {
            "bases": ["../../base"],
            "namePrefix": "live-",
            "secretGenerator": [{"name": "login", "files": ["pin"]}],
            "generatorOptions": {"disableNameSuffixHash": True},
        }
        write(folder / "overlays/live/kustomization.yaml", overlay)
        (folder / "overlays/live/pin").write_text("1234")
        entry = {"path": str(folder / "overlays/live"), "namespace": team}
        master.configure([entry], client=client)
        master.apply()
        assert data(master, "live-map", team) == {"a": "b"}
        secret = master.get("secret", "live-login", f"--namespace={team}")
        assert base64.b64decode(secret["data"]["pin"]) == b"1234"


@on(CURRENT)
@pytest.mark.parametrize("client", ["kubectl", "oc"])
def test_what_the_first_release_applied_is_taken_over(master, client):
    folder = master.folder()
    script = folder / "templates/common/addons.sh"
    script.parent.mkdir(parents=True)
    shutil.copy(CHECKOUT / "tests/frozen/0.1.0/templates/common/addons.sh", script)
    path = write(folder / "a.yaml", config_map(client, kept="1", dropped="2"))
    master.configure([path], client=client, args=("--templates", folder / "templates"))
    assert f"configmap/{client} created" in master.apply().stdout
    master.kubectl("patch", "configmap", client, "-p", '{"data": {"theirs": "3", "kept": "4"}}')

    write(folder / "a.yaml", config_map(client, kept="1"))
    master.configure([path], client=client)
    master.apply()
    assert data(master, client) == {"kept": "1", "theirs": "3"}


@on(CURRENT)
def test_a_variable_that_is_set_twice_is_still_applied(master):
    container = {"name": "a", "image": "a", "env": [{"name": "A", "value": it} for it in "12"]}
    template = thing("v1", "PodTemplate", "twice", template={"spec": {"containers": [container]}})
    master.configure([write(master.folder() / "a.yaml", template)])
    master.apply()
    assert master.has("podtemplate", "twice")


@on(CURRENT)
def test_failures_are_named_and_show_no_secret(master):
    typed = thing("v1", "Secret", "typed", stringData={"key": ["hunter2"]})
    unencoded = thing("v1", "Secret", "unencoded", data={"key": "hunter2!"})

    def fetched(name, *objects):
        """`check` would refuse these in a file."""
        digest = publish(master.mirror, f"/{name}", *objects)
        return {"url": f"{master.site}/{name}", "sha256": digest}

    entries = [
        fetched("typed.yaml", typed),
        fetched("unencoded.yaml", unencoded),
        {**fetched("secrets.yaml", typed, unencoded), "apply": "once"},
        {"url": f"{master.site}/absent.yaml", "sha256": "1" * 64},
    ]
    master.configure(entries, timeout=1)
    said = master.apply(check=False).stderr
    for name in ("typed", "unencoded", "secrets", "absent"):
        assert f"/{name}.yaml.url: " in said
    assert "404" in said and "hunter2" not in said


@on(CURRENT)
def test_a_url_is_fetched_through_the_proxy(master):
    digest = publish(master.mirror, "/proxied.yaml", config_map("proxied"))
    entry = {"url": "http://releases.example/proxied.yaml", "sha256": digest}
    master.configure([entry], http_proxy=master.site)
    master.apply()
    assert data(master, "proxied")


@on(CURRENT)
def test_an_object_waits_for_its_webhook_while_three_masters_apply_it(master):
    hook = {
        "name": "down.example.com",
        "clientConfig": {"url": "https://127.0.0.1:1/"},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["*"]}
        ],
        "objectSelector": {"matchLabels": {"guarded": "a"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = "ValidatingWebhookConfiguration"
    hooks = thing("admissionregistration.k8s.io/v1", kind, "down", webhooks=[hook])
    guarded = config_map("guarded")
    guarded["metadata"]["labels"] = {"guarded": "a"}
    for name, content in (("hooks", hooks), ("guarded", guarded)):
        master.host.path(f"/run/{name}").write_text(json.dumps(content))
    master.kubectl("create", "-f", "/run/hooks")
    trial = ("create", "--dry-run=server", "-f", "/run/guarded")
    wait_until("the webhook", lambda: master.kubectl(*trial, check=False).returncode)

    folder = master.folder()
    once = {"path": write(folder / "a.yaml", guarded), "namespace": "crowd", "apply": "once"}
    master.configure([once, write(folder / "b.yaml", config_map("unguarded"))])
    runs = [master.host.spawn(f"{BIN}/addons") for _ in range(3)]
    wait_until("a refusal", lambda: "failed calling webhook" in runs[0].log(), 180)
    assert data(master, "unguarded")
    master.kubectl("delete", "-f", "/run/hooks")
    assert [run.wait(300) for run in runs] == [0, 0, 0]
    assert data(master, "guarded", "crowd")


@on(CURRENT)
def test_kube_proxy_none_deletes_kubekilns_own_and_no_other(master):
    proxy = ("daemonset", "kube-proxy", "--namespace=kube-system")
    master.configure([])
    master.apply()
    own = thing("apps/v1", "DaemonSet", "kube-proxy", spec=master.get(*proxy)["spec"])
    master.configure([], **NO_KUBE_PROXY)
    master.apply()
    assert not master.has(*proxy)
    endpoint = data(master, "kubernetes-services-endpoint", "kube-system")
    assert endpoint["KUBERNETES_SERVICE_HOST"] == "10.0.0.10"

    master.host.path("/run/own").write_text(json.dumps(own))
    master.kubectl("create", "--namespace=kube-system", "-f", "/run/own")
    master.apply()
    assert master.has(*proxy)
