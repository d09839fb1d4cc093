"""The rendered add-on script and real clients, against a real API server."""

import base64
import itertools
import json

import pytest
import yaml

from harness import tools
from harness.classic import ClassicNode, connect, settings
from harness.kubekiln import Kubekiln

VERSION = "1.16.4"
SCRIPT = "/opt/kubekiln/bin/addons"
IMAGE = f"registry.example:5000/hyperkube:v{VERSION}"
CLUSTER = {
    "kube_version": f"v{VERSION}",
    "hyperkube_image_repo": "registry.example:5000/hyperkube",
    "kube_certs_path": "/srv/kube/tls",
    "nodes": {"master": {"role": "master", "ip": "10.0.0.10"}},
}
WRAPPER = '#!/bin/sh\necho "$1" >>/run/wrapped\nshift\nexec /opt/bin/kubectl "$@"\n'
CLIENTS = {
    "hyperkube": {},
    "image": {"image": "registry.example/kubectl:1.18"},
    "kubectl": {"command": ["/opt/bin/kubectl"]},
    "oc": {"command": ["/opt/bin/oc"]},
    "wrapper": {"command": ["/opt/bin/wrapper", "it's $one word"]},
}


class Master(ClassicNode):
    def __init__(self, kubekiln):
        self.kubekiln, self._serial = kubekiln, itertools.count()
        self.kubectl_programs = tools.kubernetes("1.18.8")
        tree = kubekiln.render(CLUSTER, format="tree") / "master"
        super().__init__(tree, VERSION, share=[self.kubectl_programs.parent, tools.oc().parents[1]])

    def configure(self, manifests, client="kubectl", timeout=60, **more):
        """`manifests` holds each file's documents by its name."""
        folder = self.kubekiln.folder / str(next(self._serial)) / "ours"
        folder.mkdir(parents=True)
        for name, documents in manifests.items():
            as_json = name.endswith(".json")
            text = json.dumps(*documents, indent=1) if as_json else yaml.safe_dump_all(documents)
            (folder / name).write_text(text)
        kubectl = CLIENTS[client] if isinstance(client, str) else client
        addons = {"dns": False, "manifests": [str(folder)], "timeout": timeout, "kubectl": kubectl}
        files = {"/opt/bin/wrapper": {"content": WRAPPER, "mode": "0755"}}
        given = {**CLUSTER, "addons": addons, "files": files, **more}
        self.install(self.kubekiln.render(given, format="tree") / "master")
        self.offer({IMAGE: self.programs, CLIENTS["image"]["image"]: self.kubectl_programs})
        self.rkt_calls()

    def failure(self):
        """What the journal gets. Heat is given the same reason."""
        result = self.script("addons", check=False)
        assert result.returncode != 0
        assert self.path("/run/kubekiln/addons.error").read_text() in result.stderr
        return result.stdout + result.stderr


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    with Master(Kubekiln(tmp_path_factory.mktemp("addons"))) as node:
        connect({"10.0.0.10": node})
        node.run("mkdir", "/opt/bin")
        node.run("ln", "-s", node.kubectl_programs / "kubectl", tools.oc(), "/opt/bin")
        node.prepare()
        node.start_api()
        yield node


def thing(api_version, kind, name, namespace=None, **rest):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def config_map(name, namespace="default"):
    return thing("v1", "ConfigMap", name, namespace, data={"a": "b"})


def crd(group, kind):
    plural = f"{kind.lower()}s"
    names = {"kind": kind, "plural": plural}
    spec = {"group": group, "version": "v1", "scope": "Namespaced", "names": names}
    api_version = "apiextensions.k8s.io/v1beta1"
    return thing(api_version, "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def in_the_wrong_order(team):
    """Everything comes before what it needs. Returns the files, and the objects' API paths."""
    group = f"{team}.example"
    files = {
        "a gadget, first.yaml": [thing(f"{group}/v1", "Gadget", "one", team)],
        "b.yaml": [
            thing(f"{group}/v1", "Widget", "one", team),
            crd(group, "Widget"),
            thing("v1", "Namespace", team),
        ],
        "c.json": [crd(group, "Gadget")],
    }
    paths = [
        f"/api/v1/namespaces/{team}",
        *(f"/apis/{group}/v1/namespaces/{team}/{kind}/one" for kind in ("gadgets", "widgets")),
        f"/apis/apiextensions.k8s.io/v1beta1/customresourcedefinitions/widgets.{group}",
    ]
    return files, paths


def versions(master, paths):
    objects = (json.loads(master.kubectl("get", "--raw", path).stdout) for path in paths)
    return [found["metadata"]["resourceVersion"] for found in objects]


@pytest.mark.parametrize("client", ["hyperkube", "kubectl", "oc"])
def test_objects_in_the_wrong_order_arrive_and_a_second_run_changes_nothing(master, client):
    files, paths = in_the_wrong_order(client)
    master.configure(files, client)
    assert "will try again" not in master.script("addons").stderr
    before = versions(master, paths)
    master.script("addons")
    assert versions(master, paths) == before
    assert bool(master.rkt_calls()) == (client == "hyperkube")


@pytest.mark.parametrize("client", CLIENTS)
def test_bad_manifest_is_named_and_holds_back_no_other(master, client):
    # A custom resource whose definition the cluster lacks, which `check` cannot know.
    route = thing("route.example/v1", "Route", "web", "default", spec={"to": {"name": "web"}})
    good = [f"before-{client}", f"after-{client}"]
    files = {
        "a.yaml": [config_map(good[0])],
        "route.yaml": [route],
        "z.yaml": [config_map(good[1])],
    }
    master.configure(files, client, timeout=1)
    master.failure()
    (reason,) = master.path("/run/kubekiln/addons.error").read_text().splitlines()
    assert reason.startswith("cannot apply /etc/kubernetes/addons/user/ours/route.yaml: ")
    assert 'no matches for kind "Route"' in reason
    assert len(master.get("configmaps", *good)["items"]) == 2
    if client == "wrapper":
        assert set(master.path("/run/wrapped").read_text().splitlines()) == {"it's $one word"}


@pytest.mark.parametrize("client", ["hyperkube", "oc"])
def test_client_errors_do_not_show_a_secret(master, client):
    value = base64.b64encode(b"not for the journal").decode()
    secret = thing("v1", "Secret", client, "default", data={"key": value}, type="example/old")
    master.configure({"secret.yaml": [secret]}, client)
    master.script("addons")
    # Clients quote the patch that was refused, and the server the text that it cannot decode.
    retyped = {**secret, "type": "example/new"}
    unencoded = thing("v1", "Secret", "unencoded", "default", data={"key": "hunter22"})
    master.configure({"secret.yaml": [retyped, unencoded]}, client, timeout=1)
    # `check` would refuse this, but a URL can bring it.
    manifest = master.path("/etc/kubernetes/addons/user/ours/secret.yaml")
    manifest.write_text(manifest.read_text().replace("hunter22", "hunter2!"))
    said = master.failure()
    assert "field is immutable" in said and "illegal base64" in said
    assert value not in said and "hunter2" not in said


def test_missing_client_is_reported_at_once(master):
    master.configure({"a.yaml": [config_map("unused")]}, {"command": ["/opt/bin/absent"]}, 86400)
    assert "the client /opt/bin/absent is missing" in master.failure()


def test_client_image_that_cannot_be_fetched_is_named(master):
    master.configure({"a.yaml": [config_map("unused")]}, {"image": "registry.example/absent:1"}, 1)
    assert "cannot fetch docker://registry.example/absent:1" in master.failure()


@pytest.mark.parametrize(
    ("registry", "options"),
    [
        (None, "image"),
        ("other.example:5000", "image"),
        ("registry.example:5000", "image,tls,http"),
        ("http://registry.example:5000/", "image,http"),
        ("https://registry.example:5000", "image,tls"),
    ],
)
def test_only_the_insecure_registry_goes_unverified(master, registry, options):
    master.configure(
        {"a.yaml": [config_map("unused")]}, "hyperkube", insecure_registry_url=registry
    )
    master.script("fetch-image", IMAGE)
    (call,) = master.rkt_calls()
    assert f"--insecure-options={options}" in call and call[-1] == f"docker://{IMAGE}"


def test_client_runs_from_the_clusters_image_also_while_the_registry_is_down(master):
    master.configure({"a.yaml": [config_map("unused")]}, "hyperkube")
    master.script("fetch-image", settings.pod(master, "kube-apiserver").image)
    master.offer({})
    master.rkt_calls()
    assert master.script("client", "get", "--raw", "/healthz").stdout == "ok"
    fetch, run, remove = master.rkt_calls()
    assert (fetch[0], run[0], remove[0]) == ("fetch", "run", "rm")
    start = run.index(f"docker://{IMAGE}")
    assert run[start + 1 : start + 4] == ["--exec=/hyperkube", "--", "kubectl"]


def test_three_runs_at_once_succeed(master):
    files, paths = in_the_wrong_order("crowd")
    master.configure(files)
    runs = [master.spawn(SCRIPT) for _ in range(3)]
    assert [run.wait(300) for run in runs] == [0, 0, 0]
    assert all(versions(master, paths))


def test_late_api_is_waited_for(master):
    master.started.pop("kube-apiserver").stop()
    master.wait("the port to close", lambda: not master.listening("127.0.0.1", 6443))
    master.configure({"a.yaml": [config_map("late")]}, timeout=1)
    assert "cannot reach the API at https://127.0.0.1:6443" in master.failure()

    master.configure({"a.yaml": [config_map("late")]}, "wrapper", timeout=300)
    attempts = master.path("/run/wrapped")
    attempts.write_text("")
    run = master.spawn(SCRIPT)
    master.wait("a second attempt", lambda: attempts.read_text().count("\n") >= 2)
    master.start_pod("kube-apiserver")
    assert run.wait(300) == 0
    assert master.get("configmap", "late")["data"] == {"a": "b"}
    assert not master.path("/run/kubekiln/addons.error").exists()
