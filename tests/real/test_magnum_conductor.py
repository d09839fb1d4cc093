"""A cluster's life in Magnum's real conductor handlers, with the rendered driver and real Heat."""

import pytest

from harness import magnum
from harness.conductor import Conductor
from harness.kubekiln import CHECKOUT, Kubekiln


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    example = CHECKOUT / "params" / "magnum-driver.yaml"
    out = Kubekiln(folder).render(example, format="magnum", secrets=False)
    return magnum.install_driver(out, folder)


@pytest.fixture
def conductor(heat, driver, tmp_path):
    with Conductor(heat, driver, tmp_path) as running:
        yield running


def create(conductor):
    # Magnum sends a label as text, though this parameter is an immutable number.
    labels = {"flannel_network_subnetlen": "24"}
    cluster = conductor.run("create", os_distro="coreos", minions=1, labels=labels)
    assert (cluster["refusal"], cluster["status"]) == (None, "CREATE_COMPLETE")
    return cluster


def minions(conductor):
    return [path.split(".")[1] for path in conductor.stack.servers if "minion" in path]


def test_the_stack_is_deleted_after_resizes_and_a_refused_node_group(conductor):
    cluster = create(conductor)
    assert cluster["api_address"] == f"https://{conductor.stack.outputs['api_address']}:6443"

    assert conductor.run("resize", count=3, remove=[])["status"] == "UPDATE_COMPLETE"
    server = conductor.stack.resources["kube_minions.0.kube-minion"]
    assert conductor.run("resize", count=2, remove=[server.id])["minions"] == 2
    assert minions(conductor) == ["1", "2"]

    assert conductor.run("create_group", name="gpu")["refusal"].startswith("NotSupported")
    cluster = conductor.run("delete")

    assert not conductor.stack.resources
    assert (cluster["refusal"], cluster["status"]) == (None, "DELETE_COMPLETE")


def test_what_is_refused_leaves_the_cluster_as_it_was(conductor):
    created = create(conductor)

    cluster = conductor.run("upgrade")
    assert cluster["refusal"].startswith("NotSupported")
    assert cluster["status"] == "CREATE_COMPLETE"

    cluster = conductor.run("rotate_ca")
    assert cluster["refusal"].startswith("NotSupported")
    assert cluster["certificates"] == cluster["stored_certificates"] == created["certificates"]

    assert "index or server ID" in conductor.run("resize", count=0, remove=["10.0.0.11"])["refusal"]
    assert conductor.run("resize", count=3, remove=[], group="default-master")["refusal"]
    assert minions(conductor) == ["0"]

    # Magnum has marked the cluster as failed. Any resize that works clears that.
    assert conductor.run("resize", count=1, remove=[])["status"] == "UPDATE_COMPLETE"
    name = conductor.stack.servers["kube_minions.0.kube-minion"].name
    assert conductor.run("resize", count=1, remove=[name])["minions"] == 1
    assert minions(conductor) == ["1"]

    assert conductor.run("create_group", name="gpu")["status"] == "UPDATE_FAILED"
    assert conductor.run("delete_group", name="gpu")["status"] == "UPDATE_COMPLETE"
