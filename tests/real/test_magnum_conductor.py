"""A cluster's life in Magnum's real conductor handlers, with the rendered driver and real Heat."""

import re

import pytest

from harness import magnum
from harness.conductor import Conductor
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.stacks import landed

TEMPLATE = {"cluster_distro": "flatcar"}
PREFIX = "demo-5d12f6fd"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    layers = (CHECKOUT / "params" / "magnum-driver.yaml", {"kube_version": "v1.34.3"})
    out = Kubekiln(folder).render(*layers, format="magnum", secrets=False)
    return magnum.install_driver(out, folder)


@pytest.fixture
def conductor(heat, driver, tmp_path):
    with Conductor(heat, driver, tmp_path) as running:
        yield running


def create(conductor, labels=None, template=None, **own):
    # Magnum sends a label as text, though this parameter is an immutable number.
    labels = {"flannel_network_subnetlen": "24", **(labels or {})}
    template = {**TEMPLATE, **(template or {})}
    cluster = conductor.run("create", minions=1, labels=labels, template=template, **own)
    assert (cluster["refusal"], cluster["status"]) == (None, "CREATE_COMPLETE")
    return cluster


def succeeds(conductor, operation, **arguments):
    cluster = conductor.run(operation, **arguments)
    assert (cluster["refusal"], cluster["status"].partition("_")[2]) == (None, "COMPLETE"), cluster
    return cluster


def minions(conductor):
    return [path.split(".")[1] for path in conductor.stack.servers if path.startswith("kube_min")]


def of_group(conductor, name):
    """Its servers, by index."""
    servers = conductor.stack.servers.items()
    return {path.split(".")[2]: it for path, it in servers if path.startswith(f"{PREFIX}-{name}")}


def text_of(kubekiln, server):
    return b"".join(text for _, text in landed(kubekiln, server).values()).decode()


def test_a_node_group_comes_changes_and_goes_and_nothing_outlives_the_cluster(kubekiln, conductor):
    labels = {
        "cloud_provider_enabled": "true",
        "boot_volume_size": "30",
        "master_lb_floating_ip_enabled": "true",
        "container_infra_prefix": "mirror.invalid/k8s/",
        "delete_volumes": "true",
    }
    cluster = create(conductor, labels, {"volume_driver": "cinder"}, floating_ip_enabled=False)
    stack = conductor.stack
    (public,) = stack.of_type("OS::Neutron::FloatingIP")
    assert cluster["api_address"] == f"https://{public.attributes['floating_ip_address']}:6443"
    assert [volume.properties["size"] for volume in stack.of_type("OS::Cinder::Volume")] == [30, 30]
    images = re.findall(
        r'image: "?([^"\s]+):', text_of(kubekiln, stack.servers[min(stack.servers)])
    )
    assert {"mirror.invalid/k8s/cinder-csi-plugin", "mirror.invalid/k8s/etcd"} < set(images)
    assert {image.rpartition("/")[0] for image in images} == {"mirror.invalid/k8s"}

    def change_group(operation, **arguments):
        succeeds(conductor, operation, **arguments)
        assert all(call.path.startswith(f"{PREFIX}-gpu") for call in conductor.calls)
        return of_group(conductor, "gpu")

    own = {"boot_volume_size": "80", "node_labels": "accelerator=a100", "kube_tag": "v1.34.1"}
    (server,) = change_group("create_group", name="gpu", labels=own, flavor_id="g1.large").values()
    found, node = conductor.stack.resources, server.path.removesuffix("kube-minion")
    assert found[server.path].properties["flavor"] == "g1.large"
    assert found[f"{node}boot_volume"].properties["size"] == 80
    of_cluster = found["kube_minions.0.port"].properties
    for shared in ("network", "security_groups"):
        assert found[f"{node}port"].properties[shared] == of_cluster[shared]
    text = text_of(kubekiln, server)
    for expected in (
        "magnum.openstack.org/nodegroup=gpu,magnum.openstack.org/role=worker,accelerator=a100",
        f"https://{stack.outputs['api_private_address']}:6443",
        "--cloud-provider=external",
        "mirror.invalid/k8s/pause",
        "kubelet-v1.34.1-",
        'TRUST_ID="trust-id"',
    ):
        assert expected in text

    servers = change_group("resize", group="gpu", count=3, remove=[])
    assert list(servers) == ["0", "1", "2"]
    servers = change_group("resize", group="gpu", count=2, remove=[servers["1"].name])
    assert list(servers) == ["0", "2"]
    assert not change_group("delete_group", name="gpu")
    assert conductor.stack.resources == stack.resources

    succeeds(conductor, "create_group", name="web")
    conductor.run("run_workloads")
    cluster = succeeds(conductor, "delete")
    assert not conductor.stack.resources and not cluster["stored_certificates"]
    assert cluster["outside_heat"] == ["lb of another", "group of another", "volume of another"]


def test_what_is_refused_leaves_the_cluster_as_it_was(heat, conductor):
    created = create(conductor)

    cluster = conductor.run("upgrade")
    assert cluster["refusal"].startswith("NotSupported")
    assert cluster["status"] == "CREATE_COMPLETE"

    cluster = conductor.run("rotate_ca")
    assert cluster["refusal"].startswith("NotSupported")
    assert cluster["certificates"] == cluster["stored_certificates"] == created["certificates"]

    for stranger in ("10.0.0.11", "7"):
        group = conductor.run("resize", count=0, remove=[stranger])["groups"]["default-worker"]
        assert "index or server ID" in group["reason"]
    assert conductor.run("resize", count=3, remove=[], group="default-master")["refusal"]
    assert minions(conductor) == ["0"]

    # Magnum has marked the cluster as failed. Any resize that works clears that.
    server = conductor.stack.resources["kube_minions.0.kube-minion"]
    assert succeeds(conductor, "resize", count=1, remove=[server.id])["minions"] == 1
    assert minions(conductor) == ["1"]

    for labels, reason in [
        ({"kube_tag": "v1.35.0"}, "the minor of the masters' v1.34.3"),
        ({"cloud_provider_enabled": "true"}, "cannot differ from its cluster"),
        ({"node_labels": "node-role.kubernetes.io/gpu="}, "a node may not give itself"),
    ]:
        group = conductor.run("create_group", name="gpu", labels=labels)["groups"]["gpu"]
        assert (group["status"], reason in group["reason"]) == ("CREATE_FAILED", True), group
        succeeds(conductor, "delete_group", name="gpu")

    # With no cloud controller, the masters learn from this list which nodes still have a server.
    succeeds(conductor, "create_group", name="web")
    listed = {entry["name"] for entry in heat.deployments("kubekiln-roster")}
    assert listed == {server.name for server in conductor.stack.servers.values()}

    # A refused group has no stack, and must not pass for a cluster that is gone.
    conductor.run("create_group", name="gpu", docker_volume_size=10)
    succeeds(conductor, "delete")
    assert not conductor.stack.resources


def test_the_tenant_reads_why_a_cluster_cannot_be_made(conductor):
    for labels, template, reason in [
        ({"auto_healing_enabled": "true"}, {}, "does not offer auto_healing_enabled=true"),
        ({"boot_volume_sise": "10"}, {}, "Did you mean boot_volume_size?"),
        ({"boot_volume_size": "10G"}, {}, "boot_volume_size must be a whole number"),
        ({"cloud_provider_enabled": "ture"}, {}, "must be true or false"),
        ({"cloud_provider_enabled": "false"}, {"volume_driver": "cinder"}, "cannot work with"),
        ({}, {"volume_driver": "rexray"}, "no volume_driver rexray"),
        ({}, {"docker_volume_size": 5}, "Use the label boot_volume_size"),
        ({"flannel_backend": "host-gw"}, {}, "render the stack again"),
    ]:
        settings = {"labels": labels, "template": {**TEMPLATE, **template}}
        cluster = conductor.run("create", minions=1, **settings)
        assert (cluster["status"], reason in cluster["reason"]) == ("CREATE_FAILED", True), cluster
        assert not conductor.calls
        assert conductor.run("delete")["status"] == "gone"
