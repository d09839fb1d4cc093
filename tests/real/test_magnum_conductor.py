"""A cluster's life in the real conductors of Magnum 22 and 23, with the driver and real Heat."""

import re

import pytest

from harness import tls, tools
from harness.heat_faults import Faults
from harness.kubekiln import Kubekiln
from harness.magnum import PREFIX, Conductor, install_driver
from harness.magnum.openstack import CLUSTER
from harness.stacks import landed

OLD, NEW = "v1.33.4", "v1.34.3"
GPU = {"flavor": "g1.large", "taints": ["gpu=true:NoSchedule"], "sysctls": {"vm.swappiness": 7}}
ONLY_ON_MASTERS = ("PRIVATE KEY", "CREDENTIAL_SECRET")


@pytest.fixture(scope="module")
def rendered_ca(tmp_path_factory):
    return tls.self_signed(tmp_path_factory.mktemp("ca"), "127.0.0.1").read_text()


@pytest.fixture(scope="module")
def drivers(tmp_path_factory, rendered_ca):
    folder = tmp_path_factory.mktemp("driver")
    parameters = {
        "cluster_name": "flatcar",
        "kube_version": NEW,
        "kube_minors": ["v1.32", "v1.33"],
        "openstack_ca": rendered_ca,
        "pools": {"gpu": GPU},
    }
    out = Kubekiln(folder).render(parameters, format="magnum", secrets=False)
    return {release: install_driver(out, release, folder / str(release)) for release in (22, 23)}


@pytest.fixture
def conductor(heat, drivers, tmp_path):
    with Conductor(heat, drivers[23], tmp_path) as running:
        yield running


def text_of(kubekiln, server):
    return b"".join(text for _, text in landed(kubekiln, server).values()).decode()


def events(conductor):
    """Since the last call, without the cluster's part of each name or a group's random one."""
    conductor.kubernetes.follow_the_cloud()
    found, conductor.kubernetes.events = conductor.kubernetes.events, []
    return " ".join(re.sub(f"{PREFIX}-|-[0-9a-f]{{4}}(?=-)", "", it) for it in found)


def of_group(conductor, name):
    return [it for short, it in conductor.servers().items() if short.startswith(f"{name}-")]


def properties(conductor, server):
    return conductor.heat.resources()[server.path].properties


@pytest.mark.parametrize("release", [pytest.param(22, marks=pytest.mark.slow), 23])
def test_a_cluster_is_made_resized_upgraded_and_deleted(
    kubekiln, heat, drivers, rendered_ca, tmp_path, release
):
    labels = {
        "kube_tag": OLD,
        "container_infra_prefix": "mirror.invalid/k8s/",
        "delete_volumes": "true",
        "max_node_count": "4",
        # Magnum sends a label as text, though this parameter is an immutable number.
        "flannel_network_subnetlen": "24",
    }
    template = {"labels": labels, "volume_driver": "cinder"}
    with Conductor(heat, drivers[release], tmp_path) as conductor:
        cloud, kubernetes = conductor.openstack, conductor.kubernetes
        cluster = conductor.succeeds("create", template=template)
        assert events(conductor) == "+master-0 +minion-0"
        assert cluster["groups"]["default-worker"]["max_node_count"] == 4
        (credential,) = cloud.credentials.values()
        assert credential["roles"] == [{"name": "member"}, {"name": "reader"}]
        assert not cloud.users
        master, minion = (text_of(kubekiln, it) for it in conductor.servers().values())
        assert conductor.pem("kubernetes") in master
        assert credential["secret"] in master and rendered_ca.splitlines()[1] in minion
        assert [(it in master, it in minion) for it in ONLY_ON_MASTERS] == [(True, False)] * 2
        images = re.findall(r'image: "?([^"\s]+):', master)
        assert {image.rpartition("/")[0] for image in images} == {"mirror.invalid/k8s"}
        assert "mirror.invalid/k8s/cinder-csi-plugin" in images

        taint = {"key": "team", "value": "a", "effect": "NoExecute"}
        own = {"labels": {"node_taints": "team=a:NoExecute", "node_labels": "tier=a100"}}
        own = own if release == 22 else {"node_taints": [taint], "node_labels": {"tier": "a100"}}
        conductor.succeeds("create_group", name="train", role="gpu", **own)
        conductor.succeeds("resize", group="train", count=2)
        first, _ = of_group(conductor, "train")
        kubernetes.pods["web"] = first.name
        cluster = conductor.succeeds("resize", group="train", count=1, remove=[first.id])
        assert events(conductor) == "+train-0 +train-1 -train-0"
        assert kubernetes.records[first.name] == "removed - -"
        assert cluster["groups"]["train"]["flavor_id"] == "g1.large"

        new = {**template, "labels": {**labels, "kube_tag": NEW}}
        new.update(image_id="newer", flavor_id="m1.large", master_flavor_id="m1.xlarge")
        conductor.ask("upgrade", template=new)
        conductor.settle(until=lambda: "master-0" not in conductor.servers())
        conductor.restart()
        upgraded = conductor.succeeds("poll", pause=0)
        assert events(conductor) == (
            "+master-1 +master-2 -master-0 +master-0 -master-2 -master-1"
            " +minion-1 -minion-0 +train-2 -train-1"
        )
        assert (upgraded["version"], upgraded["api_address"]) == (NEW, cluster["api_address"])
        assert {it["version"] for it in upgraded["groups"].values()} == {NEW}
        servers = conductor.servers().values()
        assert {it.name for it in servers} == set(kubernetes.nodes) > {kubernetes.pods["web"]}
        assert kubernetes.members == [f"{PREFIX}-master-0"]
        assert not any(node["spec"].get("unschedulable") for node in kubernetes.nodes.values())
        made = [properties(conductor, it) for it in servers]
        assert sorted(it["flavor"] for it in made) == ["g1.large", "m1.large", "m1.xlarge"]
        assert {it["image"] for it in made} == {"newer"}
        (server,) = of_group(conductor, "train")
        text = text_of(kubekiln, server)
        for expected in (
            "magnum.openstack.org/nodegroup=train,magnum.openstack.org/role=gpu,tier=a100",
            "--register-with-taints=gpu=true:NoSchedule,team=a:NoExecute",
            "vm.swappiness",
            f"kubelet-{NEW}-",
        ):
            assert expected in text
        assert not any(it in text for it in ONLY_ON_MASTERS)

        cloud.use(CLUSTER)
        cloud.use("another")
        assert conductor.succeeds("delete")["stored_certificates"] == []
        assert not heat.resources()
        assert [it.partition("-of-")[2] for it in cloud.left()] == ["another"] * 4


@pytest.mark.slow
def test_an_upgrade_whose_new_master_fails_leaves_the_cluster_as_it_was(kubekiln, heat, conductor):
    created = conductor.succeeds("create", template={"labels": {"kube_tag": "v1.32.9"}})
    for labels, reason in [
        ({"kube_tag": NEW}, "upgrade to v1.33 before"),
        ({"kube_tag": "v1.31.2"}, "cannot go back to v1.31.2"),
        ({"kube_tag": "v1.30.2"}, "v1.32, v1.33, v1.34."),
        ({"kube_tag": OLD, "boot_volume_size": "9"}, "changes boot_volume_size"),
        ({"kube_tag": OLD, "cinder_csi_enabled": "true"}, "cannot turn the cloud provider"),
    ]:
        cluster = conductor.run("upgrade", template={"labels": labels})
        assert (cluster["status"], reason in cluster["refusal"]) == ("CREATE_COMPLETE", True)
    events(conductor)

    heat.set_faults(Faults(failing_nodes=["kube_masters.1.kube-master"]))
    cluster = conductor.run("upgrade", template={"labels": {"kube_tag": OLD}, "image_id": "bad"})

    assert cluster["status"] == "UPDATE_FAILED" and "from the node" in cluster["reason"]
    assert events(conductor) == "+master-1 -master-1" and not conductor.kubernetes.harm
    assert conductor.kubernetes.members == [f"{PREFIX}-master-0"]
    for field in ("template", "version", "labels", "api_address"):
        assert cluster[field] == created[field]
    conductor.succeeds("resize", count=2)
    minion = conductor.servers()["minion-1"]
    assert properties(conductor, minion)["image"] == "image"
    assert "kubelet-v1.32.9-" in text_of(kubekiln, minion)


def test_a_cluster_of_0_2_0_goes_through_magnums_migration(heat, drivers, tmp_path):
    released = install_driver(tools.TESTS / "frozen/0.2.0/driver", 22, tmp_path / "released")
    with Conductor(heat, released, tmp_path) as conductor:
        conductor.succeeds("create")
        conductor.succeeds("create_group", name="web")
        events(conductor)
        conductor.restart(drivers[22])
        conductor.succeeds("resize", count=2)
        conductor.restart(drivers[23])
        conductor.succeeds("resize", count=1, remove=[f"{PREFIX}-minion-0"])
        cluster = conductor.succeeds("resize", group="web", count=2)
        assert events(conductor) == "+minion-1 -minion-0 +web-1"
        assert len(cluster["groups"]["web"]["node_addresses"]) == 2
        assert "Upgrade the cluster" in conductor.run("create_group", name="db")["refusal"]
        assert list(conductor.openstack.users) == ["trustee"]

        assert conductor.succeeds("delete", caller="magnum")["stored_certificates"] == []
        assert not heat.resources() and not conductor.openstack.left()


def test_the_tenant_reads_why_a_cluster_cannot_be_made(heat, conductor):
    for labels, template, reason in [
        ({"auto_healing_enabled": "true"}, {}, "does not offer auto_healing_enabled=true"),
        ({"boot_volume_sise": "10"}, {}, "Did you mean boot_volume_size?"),
        ({"boot_volume_size": "10G"}, {}, "boot_volume_size must be a whole number"),
        ({"cloud_provider_enabled": "ture"}, {}, "must be true or false"),
        ({"cloud_provider_enabled": "false"}, {"volume_driver": "cinder"}, "cannot work with"),
        ({}, {"volume_driver": "rexray"}, "no volume_driver rexray"),
        ({}, {"docker_volume_size": 5}, "Use the label boot_volume_size"),
        ({}, {"external_network_id": "pubic"}, "0 networks have the name pubic"),
        ({"flannel_backend": "host-gw"}, {}, "render the stack again"),
        ({"kube_tag": "v1.30.1"}, {}, "does not offer Kubernetes v1.30.1"),
        ({"min_node_count": "2"}, {}, "not within min_node_count"),
        ({"node_taints": "gpu=100%:Never"}, {}, "gpu=100%:Never is not a taint"),
        ({"node_labels": "node-role.kubernetes.io/gpu="}, {}, "a node may not give itself"),
        ({"node_labels": "node.kubernetes.io/pool=gpu"}, {}, "a node may not give itself"),
    ]:
        cluster = conductor.run("create", template={**template, "labels": labels})
        assert (cluster["status"], reason in cluster["reason"]) == ("CREATE_FAILED", True), cluster
        assert conductor.run("delete")["status"] == "gone"
        assert not heat.resources() and not conductor.openstack.left()
    assert "unrestricted" in conductor.run("create", caller="credential")["reason"]


@pytest.mark.slow
def test_what_is_refused_leaves_the_cluster_as_it_was(kubekiln, conductor):
    created = conductor.succeeds("create", template={"fixed_network": "n", "fixed_subnet": "own"})
    cluster = conductor.run("rotate_ca")
    assert cluster["refusal"].startswith("NotSupported")
    assert cluster["certificates"] == cluster["stored_certificates"] == created["certificates"]
    for stranger in ("10.0.0.11", "7", ""):
        assert "index or server ID" in conductor.run("resize", count=0, remove=[stranger])["reason"]
    assert "no load balancer" in conductor.run("resize", count=3, group="default-master")["reason"]
    events(conductor)

    # Magnum has marked the cluster as failed. Any resize that works clears that.
    conductor.openstack.credentials.clear()
    conductor.heat.mark("kube_masters.0.kube-master")
    conductor.succeeds("resize", count=1, remove=["0"])
    assert events(conductor) == "+minion-1 -minion-0" and conductor.openstack.credentials

    for own, reason in [
        ({"labels": {"kube_tag": "v1.35.0"}}, "need the oldest master's v1.34"),
        ({"labels": {"cloud_provider_enabled": "true"}}, "cannot differ from its cluster"),
        ({"image_id": "ubuntu-24"}, "needs os_distro=flatcar"),
    ]:
        group = conductor.run("create_group", name="web", **own)["groups"]["web"]
        assert (group["status"], reason in group["status_reason"]) == ("CREATE_FAILED", True), group
        conductor.succeeds("delete_group", name="web")

    labels = {"kube_tag": OLD, "boot_volume_size": "80", "node_labels": "node.kubernetes.io/a=b"}
    conductor.succeeds("create_group", name="web", labels=labels, image_id="flatcar-gpu")
    assert f"kubelet-{OLD}-" in text_of(kubekiln, *of_group(conductor, "web"))
    conductor.succeeds("update_group", name="web", max_node_count=5)
    conductor.succeeds("upgrade")
    assert events(conductor) == "+web-0"
    conductor.kubernetes.pods["bare"] = of_group(conductor, "web")[0].name
    conductor.ask("update_group", name="web", node_labels={"tier": "b"})
    conductor.settle(until=lambda: "make the pod default/bare again" in conductor.told[-1])
    del conductor.kubernetes.pods["bare"]
    conductor.succeeds("poll", pause=0)
    conductor.succeeds("upgrade", group="web")
    text = text_of(kubekiln, *of_group(conductor, "web"))
    assert "tier=b" in text and f"kubelet-{NEW}-" in text
    conductor.succeeds("delete_group", name="web")
    assert events(conductor) == "+web-1 -web-0 +web-2 -web-1 -web-2"
    assert len(conductor.kubernetes.nodes) == 2

    conductor.kubernetes.is_reachable = False
    assert "cannot reach" in conductor.run("upgrade")["refusal"]
    conductor.ask("resize", count=0)
    assert "cannot reach" in conductor.settle(until=lambda: True)["reason"]
    cluster = conductor.settle(minutes_later=2)
    assert cluster["status"] == "UPDATE_COMPLETE" and "without a drain" in cluster["reason"]


@pytest.mark.slow
def test_masters_are_resized_and_an_upgrade_stops_at_what_is_unwell(heat, conductor):
    kubernetes = conductor.kubernetes
    labels = {"kube_tag": OLD, "control_plane_availability_zones": "a,b", "etcd_volume_size": "5"}
    conductor.succeeds("create", template={"labels": labels}, master_lb_enabled=True)
    heat.set_faults(Faults(over_quota=["kube_masters.2.kube-master"]))
    cluster = conductor.run("resize", count=3, group="default-master")
    assert "Quota exceeded" in cluster["reason"]
    assert cluster["groups"]["default-master"]["node_count"] == len(kubernetes.members) == 1
    heat.set_faults(Faults())
    conductor.succeeds("resize", count=3, group="default-master")
    zones = [properties(conductor, it)["availability_zone"] for it in of_group(conductor, "master")]
    assert zones == ["a", "b", "a"]
    events(conductor)

    new = {"labels": {**labels, "kube_tag": NEW}}
    conductor.ask("upgrade", template=new)
    conductor.settle(until=lambda: "master-2" not in conductor.servers())
    # A refusal must not end the polling while a master has no server.
    assert not conductor.ask("resize", count=0, remove=["stranger"])["refusal"]
    refused = conductor.ask("create_group", name="web")["groups"]["web"]
    assert refused["status"] == "CREATE_FAILED" and "being upgraded" in refused["status_reason"]
    conductor.ask("delete_group", name="web")
    cluster = conductor.settle(until=lambda: "master-2" in conductor.servers())
    workers = cluster["groups"]["default-worker"]
    assert workers["node_count"] == 1 and "stranger is not" in workers["status_reason"]
    kubernetes.unready.add(f"{PREFIX}-master-2")
    conductor.settle(until=lambda: "waited too long" in conductor.told[-1], minutes_later=8)
    kubernetes.unready.clear()
    cluster = conductor.settle()
    assert cluster["status"] == "UPDATE_FAILED" and "master-2 is not Ready" in cluster["reason"]
    assert events(conductor) == "+master-3 -master-2 +master-2 -master-3"
    assert "Upgrade the masters first" in conductor.run("resize", count=2)["reason"]

    conductor.succeeds("resize", count=1)
    kubernetes.pods["web"] = f"{PREFIX}-minion-0"
    kubernetes.held.add("web")
    conductor.ask("upgrade")
    cluster = conductor.settle(minutes_later=8)
    assert "default/web is held by its disruption budget" in cluster["reason"]
    assert (
        events(conductor) == "+master-3 -master-1 +master-1 -master-0 +master-0 -master-3 +minion-1"
    )
    assert not any(node["spec"].get("unschedulable") for node in kubernetes.nodes.values())

    kubernetes.held.clear()
    kubernetes.unready.add(f"{PREFIX}-master-1")
    conductor.ask("resize", count=3, group="default-master", remove=[f"{PREFIX}-master-1"])
    conductor.settle(until=lambda: "master-1" not in conductor.servers())
    kubernetes.unready.clear()
    conductor.succeeds("poll", pause=0)
    assert events(conductor) == "-master-1 +master-1"

    conductor.succeeds("resize", count=1, remove=["0"])
    cluster = conductor.succeeds("resize", count=1, group="default-master")
    assert events(conductor) == "-minion-0 -master-2 -master-1" and len(kubernetes.members) == 1
    assert {it["version"] for it in cluster["groups"].values()} == {NEW}


@pytest.mark.slow
def test_an_upgrade_takes_the_trust_from_a_cluster_of_0_2_0(kubekiln, heat, drivers, tmp_path):
    released = install_driver(tools.TESTS / "frozen/0.2.0/driver", 22, tmp_path / "released")
    template = {"labels": {"cloud_provider_enabled": "true"}}
    with Conductor(heat, released, tmp_path) as conductor:
        conductor.succeeds("create", template=template)
        conductor.succeeds("create_group", name="web")
        key = "/etc/kubekiln/pki/encryption.key"
        before = landed(kubekiln, conductor.servers()["master-0"])[key]
        events(conductor)
        conductor.restart(drivers[23])

        conductor.succeeds("upgrade", template={**template, "flavor_id": "m1.large"})

        assert events(conductor).endswith("-master-1 +minion-1 -minion-0 +web-1 -web-0")
        assert landed(kubekiln, conductor.servers()["master-0"])[key] == before
        assert not any("TRUST" in text_of(kubekiln, it) for it in conductor.servers().values())
        assert not conductor.openstack.users
        conductor.succeeds("create_group", name="db")
