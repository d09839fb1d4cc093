"""Pools, volumes, server groups and the load balancer's settings, in the real Heat engine."""

import re
from functools import partial

import pytest

from harness.heat import HeatRefused
from harness.kubekiln import CHECKOUT
from harness.stack_updates import ReviewedStack, immutable, outcome
from harness.stacks import environments, landed

EXAMPLE = CHECKOUT / "params" / "heat-pools.yaml"
CLOUD_PROVIDER = {
    "cloud_provider": "openstack",
    "cluster_name": "shop",
    "auth_url": "https://keystone.invalid/v3",
    "application_credential_id": "21dced0fd20347869b93710d2b98aae0",
    "application_credential_secret": "unused",
}
EVERYTHING = {
    **CLOUD_PROVIDER,
    "number_of_masters": 1,
    "pools": {"web": {"count": 1, "boot_volume_size": 0, "nodes_affinity_policy": "none"}},
    "availability_zone": "zone-a",
    "boot_volume_type": "fast",
    "zonal_volumes": True,
    "config_drive": True,
    "octavia_provider": "ovn",
    "node_port_allowed_cidr": ["192.0.2.0/25", "192.0.2.128/25"],
}
OLDER = {
    "kube_version": "v1.33.4",
    "image": "flatcar-old",
    "files": {"/etc/own": "plain", "/etc/hush": {"content": "canary", "secret": True}},
}


def some(resource, *names):
    return tuple(resource.properties[name] for name in names)


def sources(stack, group, port):
    rules = stack.resources[group].properties["rules"]
    return {rule["remote_ip_prefix"] for rule in rules if rule["port_range_min"] == port}


def text_of(files):
    return b"".join(content for _, content in files.values()).decode(errors="replace")


def assert_has_everything(kubekiln, stack):
    found = stack.resources
    master, web, gpu = (found[path] for path in sorted(stack.servers, key=_role_then_pool))
    assert some(web, "name", "flavor", "image") == ("shop-web-0", "m1.large", "flatcar-stable")
    assert some(web, "block_device_mapping_v2", "scheduler_hints") == (None, None)
    assert some(gpu, "name", "flavor", "availability_zone") == ("shop-gpu-0", "g1.xlarge", "zone-b")
    assert all(server.properties["config_drive"] for server in (master, web, gpu))

    def volumes(server):
        by_id = {volume.id: volume for volume in stack.of_type("OS::Cinder::Volume")}
        wanted = ("size", "volume_type", "image", "availability_zone")
        mappings = server.properties["block_device_mapping_v2"]
        return {one["boot_index"]: some(by_id[one["volume_id"]], *wanted) for one in mappings}

    assert volumes(gpu) == {0: (100, "fast", "flatcar-stable", "zone-b")}
    assert volumes(master) == {
        0: (40, "fast", "flatcar-stable", "zone-a"),
        -1: (10, "ssd", None, "zone-a"),
    }
    for server, name in ((master, "master"), (gpu, "pool_gpu")):
        group = found[f"server_group_of_{name}"]
        assert group.properties["policies"] == ["soft-anti-affinity"]
        assert server.properties["scheduler_hints"] == {"group": group.id}

    (public,) = stack.of_type("OS::Neutron::FloatingIP")
    assert public.properties["port_id"] == found["api_lb"].attributes["vip_port_id"]
    assert stack.outputs["api_address"] == public.attributes["floating_ip_address"]
    assert found["api_lb"].properties["provider"] == "ovn"
    allowed = {"192.0.2.0/24", "198.51.100.0/24", "10.0.0.0/24"}
    assert sources(stack, "secgroup_master", 6443) == allowed
    assert sources(stack, "secgroup_minion", 30000) == set(EVERYTHING["node_port_allowed_cidr"])

    ip = stack.servers[gpu.path].ip
    listed = {"name": "shop-gpu-0", "id": gpu.id, "ip": ip, "public_ip": ip}
    assert stack.outputs["pools"]["gpu"] == {"0": listed}
    text = text_of(landed(kubekiln, stack.servers[gpu.path]))
    assert "accelerator=a100,node.kubernetes.io/role=minion,node.kubernetes.io/pool=gpu" in text
    assert "--register-with-taints=gpu=true:NoSchedule" in text
    # Four fifths of this pass before a node reports a failure. The stack has 60 minutes.
    assert "WAIT_SECONDS=3600\n" in text
    mount = landed(kubekiln, stack.servers[master.path])["/etc/systemd/system/var-lib-etcd.mount"]
    assert b"What=/dev/disk/by-label/etcd-data\n" in mount[1]


def _role_then_pool(path):
    return ["kube_masters", "pool_web", "pool_gpu"].index(path.split(".")[0])


@pytest.mark.slow
def test_a_pool_comes_grows_shrinks_and_goes_and_no_other_server_is_touched(kubekiln, heat):
    stack = ReviewedStack(kubekiln, heat, EXAMPLE, EVERYTHING)
    created = stack.now
    assert_has_everything(kubekiln, created)

    def change(settings):
        done = stack.change({"pools": {"old-kind": settings}})
        # Not even the user data that Heat notes for the others is new.
        assert all("pool_old_kind" in call.path for call in stack.now.calls), stack.now.calls
        return done

    assert change(OLDER) == "minions-added old_kind-0"
    files = landed(kubekiln, stack.now.servers["pool_old_kind.0.kube-minion"])
    assert (files["/etc/own"][1], files["/etc/hush"][1]) == (b"plain", b"canary")
    assert set(re.findall(r"v1\.3\d\.\d+", text_of(files))) == {"v1.33.4"}
    assert stack.now.resources["pool_old_kind.0.boot_volume"].properties["image"] == "flatcar-old"

    assert change({"count": 3}) == "minions-added old_kind-1 old_kind-2"
    middle = stack.now.outputs["pools"]["old-kind"]["1"]["id"]
    with pytest.raises(HeatRefused, match="by index") as refusal:
        heat.set({"pool_old_kind_count": 2, "pool_old_kind_minions_to_remove": "shop-old-kind-1"})
    assert not refusal.value.calls
    assert change({"count": 2, "minions_to_remove": [middle]}) == "minions-removed old_kind-1"
    assert change({"count": 1}) == "minions-removed old_kind-2"

    of_pool = {
        "flavor": "other",
        "image": "other",
        "availability_zone": "other",
        "boot_volume_size": 50,
        "boot_volume_type": "other",
        "nodes_affinity_policy": "anti-affinity",
    }
    of_stack = {
        "boot_volume_size": 50,
        "boot_volume_type": "other",
        "etcd_volume_size": 0,
        "etcd_volume_type": "other",
        "zonal_volumes": False,
        "config_drive": False,
        "nodes_affinity_policy": "anti-affinity",
        "master_lb_floating_ip_enabled": False,
        "octavia_provider": "amphora",
    }
    refused = stack.refuses({**of_stack, "pools": {"old-kind": of_pool}})
    assert refused == {*of_stack, *(f"pool_old_kind_{name}" for name in of_pool)}
    assert immutable(partial(heat.set, {"etcd_volume_size": 20})) == {"etcd_volume_size"}

    assert change(None) == "minions-removed old_kind-0"
    assert stack.now.resources == created.resources

    # A new image under the old name must not replace a volume that was made from the old one.
    grow = partial(heat.set, {"pool_gpu_count": "2"}, ids={"flatcar-stable": "new-image-id"})
    assert outcome(grow) == "minions-added gpu-1"
    assert not heat.delete().resources


def test_a_classic_pool_takes_what_is_set_at_creation(kubekiln, heat):
    pools = {"plain": {}, "own": {"kube_version": "v1.8.9_coreos.0", "count": 0}}
    params = {"kube_version": "v1.9.6_coreos.0", "number_of_minions": 0, "pools": pools}
    out = kubekiln.render(params, {"etcd_volume_size": 5}, format="heat")
    values = {
        "kube_version": "v1.9.11_coreos.0",
        "minion_flavor": "m1.huge",
        "boot_volume_size": 20,
        "master_lb_enabled": True,
        "api_allowed_cidr": "192.0.2.0/24,10.0.0.0/24,198.51.100.0/24",
    }
    secrets = [out / "secrets-environment.yaml"]
    created = heat.create(out / "kubecluster.yaml", secrets, values)

    assert created.resources["pool_plain.0.kube-minion"].properties["flavor"] == "m1.huge"
    assert created.resources["pool_plain.0.boot_volume"].properties["size"] == 20
    assert not created.of_type("OS::Nova::ServerGroup")
    allowed = created.resources["api_listener"].properties["allowed_cidrs"]
    assert allowed == values["api_allowed_cidr"].split(",")

    grown = heat.set({"pool_own_count": "1", "pool_plain_count": "1"})
    assert {call.path.split(".")[0] for call in grown.calls} == {"pool_own"}
    for pool, version in {"plain": "v1.9.11_coreos.0", "own": "v1.8.9_coreos.0"}.items():
        files = landed(kubekiln, grown.servers[f"pool_{pool}.0.kube-minion"])
        # It records what was rendered, so that `apply` can tell what the stack changed.
        del files["/opt/kubekiln/late-defaults"]
        assert set(re.findall(r"v1\.\d+\.\d+_coreos\.0", text_of(files))) == {version}

    # These masters could not do without the volume.
    with pytest.raises(HeatRefused, match="rendered to mount the volume"):
        heat.create(out / "kubecluster.yaml", secrets, {"etcd_volume_size": 0})


def test_the_load_balancers_of_services_reach_the_node_ports(kubekiln, heat):
    params = {
        "kube_version": "v1.34.3",
        "number_of_minions": 0,
        "fixed_network_cidr": "10.7.0.0/24",
    }
    for provider, expected in (({}, set()), (CLOUD_PROVIDER, {"10.7.0.0/24"})):
        out = kubekiln.render(params, provider, format="heat")
        created = heat.create(out / "kubecluster.yaml", environments(out))
        assert sources(created, "secgroup_node", 30000) == expected
