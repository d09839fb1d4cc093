"""The real API server takes the cloud provider's manifests. Its own programs do not run here."""

import base64
import json

import pytest
from test_current_components import (
    ADDONS,
    IPV4,
    MANIFESTS,
    VERSIONS,
    Host,
    assert_kubelet_accepts,
    parameters,
)

from harness.kubekiln import Kubekiln
from harness.process import CommandFailed, run, wait_until

PROVIDER = {
    "cluster_name": "shop",
    "api_vip": False,
    "cloud_provider": "openstack",
    "auth_url": "https://keystone.invalid:5000",
    "application_credential_id": "credential-id",
    "application_credential_secret": ' a "b\\c $d `e` ;#f\\',
    "openstack_region": "RegionOne",
    "cloud_config": {"BlockStorage": {"ignore-volume-az": True}},
}
STRICTLY = ("apply", "--validate=strict", "--warnings-as-errors")
WATCH = "get list watch"
LEASES = {"leases.coordination.k8s.io": "get create update", "events": "create patch"}
# The calls in the source of k8s.io/cloud-provider, cloud-provider-openstack and the sidecars.
CALLS = {
    "openstack-cloud-controller-manager": {
        **LEASES,
        "nodes": f"{WATCH} patch update delete",
        "nodes/status": "patch",
        "services": f"{WATCH} patch",
        "services/status": "patch",
    },
    "cinder-csi-controller": {
        **LEASES,
        "nodes": WATCH,
        "persistentvolumes": f"{WATCH} create patch update delete",
        "persistentvolumeclaims": f"{WATCH} update",
        "persistentvolumeclaims/status": "patch",
        "csinodes.storage.k8s.io": WATCH,
        "storageclasses.storage.k8s.io": WATCH,
        "volumeattachments.storage.k8s.io": f"{WATCH} patch",
        "volumeattachments.storage.k8s.io/status": "patch",
    },
}
NEVER = {"secrets": "get list", "pods": "create", "serviceaccounts/token": "create"}


@pytest.fixture(scope="module")
def kiln(tmp_path_factory):
    return Kubekiln(tmp_path_factory.mktemp("cloud"))


@pytest.fixture(scope="module")
def host(kiln):
    trees = kiln.render(parameters(VERSIONS[-1], [IPV4]), PROVIDER, format="tree")
    with Host(VERSIONS[-1], [IPV4], trees / "one") as running:
        for script in ("identify", "certificates", "cloud-config"):
            running.run(f"/opt/kubekiln/bin/{script}")
        for name in ("etcd", "kube-apiserver"):
            running.start_static_pod(name)()
        wait_until("the API", lambda: running.kubectl("get", "namespace/kube-system"), 180)
        assert running.kubectl(*STRICTLY, "-f", ADDONS)
        yield running


def test_the_api_strictly_accepts_the_manifests(host, kiln):
    assert host.kubectl("create", "serviceaccount", "default", "--namespace=kube-system")
    accepted = host.kubectl(*STRICTLY, "--dry-run=server", "-f", MANIFESTS).stdout
    assert all(f"pod/{name} created" in accepted for name in CALLS)
    assert "cinder (default)" in host.kubectl("get", "storageclasses").stdout
    assert_kubelet_accepts(host.kubelet_log())

    # The oldest driver has other flags on the nodes.
    oldest = kiln.render(parameters(VERSIONS[0], [IPV4]), PROVIDER, format="tree")
    manifest = (oldest / f"one{ADDONS}/cinder-csi.yaml").read_text()
    assert "node configured" in host.kubectl(*STRICTLY, "-f-", stdin=manifest).stdout
    misspelt = manifest.replace("mountPropagation", "mountPropogation")
    with pytest.raises(CommandFailed) as refusal:
        host.kubectl(*STRICTLY, "-f-", stdin=misspelt)
    assert "unknown field" in refusal.value.result.stderr


def allowed(host, kubeconfig, calls):
    reviews = []
    for name, verbs in calls.items():
        kind, _, subresource = name.partition("/")
        resource, _, group = kind.partition(".")
        namespace = "kube-system" if resource == "leases" else "default"
        for verb in verbs.split():
            asked = {"resource": resource, "group": group, "subresource": subresource}
            spec = {"resourceAttributes": {**asked, "verb": verb, "namespace": namespace}}
            head = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
            reviews.append(json.dumps({**head, "spec": spec}))
    answer = "{.status.allowed} {.spec.resourceAttributes}{'\\n'}"
    command = ("create", "--validate=false", "-f-", f"-ojsonpath={answer}")
    said = host.run(host.programs / "kubectl", kubeconfig, *command, stdin="\n".join(reviews))
    assert len(said.stdout.splitlines()) == len(reviews)
    return said.stdout


@pytest.mark.parametrize("name", CALLS)
def test_each_pod_has_the_rights_that_its_programs_use_and_no_secrets(host, name):
    container = host.documents(f"{MANIFESTS}/{name}.yaml")[0]["spec"]["containers"][0]
    words = container.get("command") or container["args"]
    (kubeconfig,) = [word for word in words if word.startswith("--kubeconfig=")]
    assert "false" not in allowed(host, kubeconfig, CALLS[name])
    assert "true" not in allowed(host, kubeconfig, NEVER)


def test_cloud_conf_holds_the_secret_as_it_was_given(host):
    path = "/run/kubekiln/cloud/cloud.conf"
    assert host.run("stat", "--format=%a", path).stdout == "600\n"
    # gcfg, the real reader, follows the syntax of Git's settings.
    listed = run(["git", "config", "--file=-", "--list"], stdin=host.run("cat", path).stdout)
    read = dict(line.split("=", 1) for line in listed.stdout.splitlines())
    assert read["global.application-credential-secret"] == PROVIDER["application_credential_secret"]
    assert read["global.auth-url"] == "https://keystone.invalid:5000/v3"
    assert read["blockstorage.ignore-volume-az"] == "true"


def test_a_floating_ip_from_the_controller_is_approved_for_a_serving_certificate(host):
    """The second node's controller has been misled into giving it the first one's address."""
    records = [
        "--from-literal=own=node:own - 10.0.0.21",
        "--from-literal=thief=node:thief - 10.0.0.22",
    ]
    assert host.kubectl(
        "create", "configmap", "kubekiln-nodes", "--namespace=kube-system", *records
    )
    for number, (name, floating) in enumerate([("own", "203.0.113.1"), ("thief", "10.0.0.21")], 1):
        fixed = f"10.0.0.2{number}"
        addresses = [
            {"type": "InternalIP", "address": fixed},
            {"type": "ExternalIP", "address": floating},
            {"type": "Hostname", "address": name},
        ]
        node = {
            "metadata": {"name": name},
            "spec": {"providerID": f"openstack:///{number}"},
            "status": {"addresses": addresses},
        }
        created = json.dumps({"apiVersion": "v1", "kind": "Node", **node})
        assert host.kubectl("create", "-f-", stdin=created)
        request = host.run(
            *("openssl", "req", "-new", "-key", "/etc/kubernetes/ssl/worker-key.pem"),
            *("-subj", f"/O=system:nodes/CN=system:node:{name}"),
            *("-addext", f"subjectAltName=DNS:{name},IP:{',IP:'.join(sorted([fixed, floating]))}"),
        )
        spec = {
            "signerName": "kubernetes.io/kubelet-serving",
            "usages": ["digital signature", "server auth"],
            "request": base64.b64encode(request.stdout.encode()).decode(),
        }
        head = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
        asked = json.dumps({**head, "metadata": {"name": name}, "spec": spec})
        as_node = (f"--as=system:node:{name}", "--as-group=system:nodes")
        assert host.kubectl("create", "--validate=false", *as_node, "-f-", stdin=asked)

    host.run("mkdir", "/run/kubekiln-approver")
    said = host.run("timeout", "8", "/opt/kubekiln/bin/approver", check=False).stdout

    assert sorted(said.splitlines()) == [
        "Approved own ",
        "Denied thief 10.0.0.21 is another machine's",
    ]
