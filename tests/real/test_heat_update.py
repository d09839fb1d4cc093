"""Updates of a stack in the real Heat engine leave the running servers and their network alone."""

import base64
import re
import shutil
from collections import defaultdict
from dataclasses import replace
from functools import partial

import pytest
import yaml

from harness.heat import HeatRefused
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.stack_updates import ReviewedStack, apply, immutable, outcome, refused_in, review
from harness.stacks import environments, landed

FROZEN = CHECKOUT / "tests" / "frozen" / "0.1.0"
SMALL = {"format": "heat", "kube_version": "v1.34.3", "master_lb_enabled": True}
CLASSIC = FROZEN / "params" / "environments" / "coreos.yaml"
CERTIFICATE = r"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"

# Another valid value for each setting that an update must refuse, by kubekiln's name for it.
REFUSED = {
    "server_image": "other-image",
    "master_flavor": "m1.xlarge",
    "minion_flavor": "m1.xlarge",
    "ssh_key_name": "other-key",
    "availability_zone": "zone-b",
    "external_network": "other-public",
    "fixed_network_cidr": "10.0.8.0/24",
    "number_of_masters": 5,
    "floating_ip_enabled": False,
    "wait_condition_timeout": 9000,
    "cluster_name": "renamed",
    "kubernetes_port": 443,
    "service_cidr": "10.250.0.0/16",
    "pod_cidr": "10.200.0.0/16",
    "flannel_network_subnetlen": 25,
    "flannel_backend": "host-gw",
    "network_driver": "none",
    "cluster_domain": "other.local",
}
IN_HEAT = {
    "cluster_name": "node_name_prefix",
    "service_cidr": "portal_network_cidr",
    "pod_cidr": "flannel_network_cidr",
    "cluster_domain": "dns_cluster_domain",
}
# Settings that the templates of 0.1.0 lack, so that Heat has no old value to compare with.
NEWER = {
    "boot_volume_size": 40,
    "etcd_volume_size": 10,
    "anti_affinity": True,
    "config_drive": True,
    "master_lb_floating_ip_enabled": True,
    "octavia_provider": "ovn",
}
# The stack parameters that an update takes: another value, and what it does.
TAKEN = {
    "kube_certs_path": ("/srv/other-certs", "new-servers-only"),
    "host_certs_path": ("/etc/other-store", "new-servers-only"),
    "hyperkube_image_repo": ("registry.invalid/other", "new-servers-only"),
    "insecure_registry_url": ("insecure.invalid:5000", "new-servers-only"),
    "http_proxy": ("http://proxy.invalid:3128", "new-servers-only"),
    "https_proxy": ("http://proxy.invalid:3129", "new-servers-only"),
    "no_proxy": ("corp.invalid", "new-servers-only"),
    "openstack_ca": (CERTIFICATE, "new-servers-only"),
    "kube_version": (None, "new-servers-only"),
    "magnum_url": ("https://other-magnum.invalid/v1", "new-servers-only"),
    "auth_url": ("https://other-keystone.invalid/v3", "new-servers-only"),
    "trustee_user_id": ("other-trustee", "new-servers-only"),
    "trustee_password": ("other-password", "new-servers-only"),
    "trust_id": ("other-trust", "new-servers-only"),
    "number_of_minions": ("2", "minions-added 1"),
    "minions_to_remove": ("0", "minions-removed 0, added 2"),
    "create_timeout": ("30", "new-servers-only"),
    "dns_nameserver": ("192.0.2.53", "changed-in-place"),
    "api_allowed_cidr": ("198.51.100.0/24,203.0.113.0/24", "changed-in-place"),
    "ssh_allowed_cidr": ("198.51.100.0/25", "changed-in-place"),
    "node_port_allowed_cidr": ("198.51.100.0/26", "changed-in-place"),
    "discovery_url": ("https://other.invalid", "nothing"),
    "applied_files": ("other", "nothing"),
    "vacant_servers": ("no-such-server", "nothing"),
}
# What a node's files hold of a value, where that is not the value itself.
TRACES = {
    "openstack_ca": b"AAAA",
    "create_timeout": b"WAIT_SECONDS=1800",
}
MASTER, NEWEST = "kube_masters.0.kube-master", "kube_minions.3.kube-minion"


def another_value(name, declaration, current):
    """As text, which is what `--parameter` sends."""
    if name == "kube_version":
        return re.sub(r"^(v1\.\d+)\.\d+", r"\1.99", current)
    if name in TAKEN:
        return TAKEN[name][0]
    if name in REFUSED:
        return str(REFUSED[name])
    if declaration["type"] == "boolean":
        return str(current == "False")
    if name == "nodes_affinity_policy":
        return "anti-affinity"
    # This passes as a name, and as a secret in base64.
    return str(int(current) + 1) if declaration["type"] == "number" else "other000"


def follows_the_token(name):
    return "bootstrap_token" in name or name == "master_join_key"


def change_each_parameter(kubekiln, heat, out, stack):
    """Returns the stack, with every change that it took. Changes of one kind share an update."""
    declared = yaml.safe_load((out / "kubecluster.yaml").read_text())["parameters"]
    by_outcome = defaultdict(dict)
    for name, declaration in declared.items():
        current = stack.parameters.get(name, declaration.get("default"))
        value = another_value(name, declaration, current)
        assert value != current
        if name in TAKEN or follows_the_token(name):
            by_outcome[TAKEN[name][1] if name in TAKEN else "new-servers-only"][name] = value
            continue
        assert outcome(partial(heat.set, {name: value})) == "refused", name
        if name == "wait_condition_timeout":
            # A nested template refused it, so the stack holds the new value until it is undone.
            assert outcome(partial(heat.set, {name: current})) == "nothing"

    for expected, values in by_outcome.items():
        assert outcome(partial(heat.set, values)) == expected, values
    updated = heat.set({"number_of_minions": "3"})

    # The master's user data is what Heat would give its replacement.
    master = updated.resources[MASTER].properties["user_data"]
    servers = [replace(updated.servers[MASTER], user_data=master), updated.servers[NEWEST]]
    files = b"".join(text for server in servers for _, text in landed(kubekiln, server).values())
    for name, value in by_outcome["new-servers-only"].items():
        trace = base64.b64decode(value) if follows_the_token(name) else value.encode()
        assert TRACES.get(name, trace) in files, name
    in_place = [found for found in updated.resources.values() if found.type != "OS::Nova::Server"]
    for name, value in by_outcome["changed-in-place"].items():
        for part in value.split(","):
            assert any(f"'{part}'" in str(found.properties) for found in in_place), name
    return updated


@pytest.mark.slow
def test_each_parameter_changes(kubekiln, heat):
    out = kubekiln.render(SMALL, format="heat")
    created = heat.create(out / "kubecluster.yaml", environments(out))

    updated = change_each_parameter(kubekiln, heat, out, created)

    assert updated.resources[MASTER].id == created.resources[MASTER].id
    assert updated.outputs["api_address"] == created.outputs["api_address"]
    assert not heat.delete().resources


@pytest.mark.slow
def test_a_stack_of_0_1_0_takes_todays_templates_and_then_each_parameter(kubekiln, heat):
    """This one is classic, and has Magnum as its signer."""
    old = FROZEN / "stacks" / "classic"
    balanced = {"master_lb_enabled": True}
    created = heat.create(old / "kubecluster.yaml", environments(old), balanced)
    out = kubekiln.render(CLASSIC, balanced, format="heat", secrets=False)

    assert outcome(partial(apply, heat, out)) in ("nothing", "new-servers-only")
    assert outcome(lambda: heat.set({"number_of_minions": "1"})) == "minions-removed 1"
    shrunk = replace(created, parameters=created.parameters | {"number_of_minions": "1"})
    updated = change_each_parameter(kubekiln, heat, out, shrunk)

    assert updated.outputs["api_address"] == created.outputs["api_address"]
    assert len(updated.servers) == 4
    assert not heat.delete().resources


@pytest.mark.slow
def test_the_first_update_of_a_stack_of_0_1_0_is_guarded_too(kubekiln, heat):
    old = FROZEN / "stacks" / "flatcar"
    base = FROZEN / "params" / "heat.yaml"
    golden = shutil.copytree(FROZEN / "golden" / "heat", kubekiln.folder / "golden")
    shutil.copy(FROZEN / "params" / "secrets.yaml", kubekiln.folder)
    heat.create(old / "kubecluster.yaml", environments(old))

    def update(change):
        return partial(apply, heat, kubekiln.render(base, change, format="heat"))

    # Heat and the review each name every parameter that they refuse.
    timeout = {"wait_condition_timeout": REFUSED["wait_condition_timeout"]}
    at_once = {name: value for name, value in REFUSED.items() if name not in timeout}
    names = {IN_HEAT.get(name, name) for name in at_once}
    assert immutable(update(at_once)) == names
    assert refused_in(review(kubekiln, golden, [base, REFUSED])) == {*names, *timeout}
    for name, value in NEWER.items():
        assert immutable(update({name: value})) == {"discovery_url"}, name
    guarded = kubekiln.render(base, NEWER, format="heat")
    with pytest.raises(HeatRefused, match="must not be set"):
        heat.update(guarded / "kubecluster.yaml", environments(guarded), {"discovery_url": ""})
    said = review(kubekiln, golden, [base, NEWER])["changes"]
    assert sum(change["verdict"] == "refused" for change in said) == len(NEWER)
    assert outcome(update(timeout)) == "refused"

    # What the cluster cannot get, a new pool can.
    grown = {"number_of_minions": 3, "pools": {"big": {"boot_volume_size": 40}}}
    assert outcome(update(grown)) == "minions-added 2 big-0"
    said = review(kubekiln, golden, [base, grown])
    assert said["verdict"] == "minions-added"
    assert "changed-in-place" not in {change["verdict"] for change in said["changes"]}


@pytest.mark.slow
def test_a_stack_of_0_2_0_with_pools_keeps_its_servers_under_todays_templates(kubekiln, heat):
    release = FROZEN.with_name("0.2.0")
    old, base = release / "stacks" / "pools", release / "params" / "heat-pools.yaml"
    shutil.copy(release / "params" / "secrets.yaml", kubekiln.folder)
    heat.create(old / "kubecluster.yaml", environments(old))

    def update(*changes):
        return outcome(partial(apply, heat, kubekiln.render(base, *changes, format="heat")))

    said = review(kubekiln, release / "golden" / "heat-pools", [base])
    assert update() == said["verdict"]
    assert said["verdict"] in ("nothing", "new-servers-only", "changed-in-place")
    assert update({"pools": {"web": {"count": 3}}}) == "minions-added web-2"
    assert update({"pools": {"gpu": {"flavor": "other"}}}) == "refused"


@pytest.mark.slow
def test_the_review_says_what_heat_does_with_new_templates(kubekiln, heat):
    stack = ReviewedStack(kubekiln, heat, SMALL)
    refused = {
        "server_image": "other-image",
        "master_lb_enabled": False,
        "fixed_network": "net",
        "fixed_subnet": "subnet",
        "os": "fedora-coreos",
        "dns_service_ip": "10.254.0.53",
    }
    assert stack.refuses(refused) == set(refused)

    for change, expected in [
        ({"wait_condition_timeout": 9000}, "refused"),
        ({"max_user_data_bytes": 49000}, "nothing"),
        ({"files": {"/etc/motd": "new"}, "system_pods_timeout": 9}, "new-servers-only"),
        ({"http_proxy": "http://user:word@proxy.invalid"}, "new-servers-only"),
        ({"ssh_allowed_cidr": ["198.51.100.0/24", "192.0.2.0/24"]}, "changed-in-place"),
        ({"number_of_minions": 2}, "minions-added 1"),
        ({"number_of_minions": 1, "minions_to_remove": ["0"]}, "minions-removed 0"),
    ]:
        assert stack.change(change) == expected, change

    stranger = Kubekiln(kubekiln.folder / "other-bundle").render(*stack.layers, format="heat")
    assert "master_ca_pem" in immutable(partial(apply, heat, stranger))


def test_scaling_after_the_things_that_operators_do(kubekiln, heat):
    out = kubekiln.render({"kube_version": "v1.34.3"}, format="heat")
    as_text = {"floating_ip_enabled": "false", "wait_condition_timeout": "900"}
    heat.create(out / "kubecluster.yaml", environments(out), as_text)

    # Heat takes the text of an immutable switch for a change. Giving it once in YAML fixes that.
    with pytest.raises(HeatRefused, match=r"immutable.*: floating_ip_enabled$"):
        heat.set({"number_of_minions": "2"})
    assert outcome(lambda: heat.set({"floating_ip_enabled": False})) == "nothing"

    # A new image under the old name reaches new servers only.
    uploaded = {"flatcar": "new-image-id"}
    assert outcome(lambda: heat.set({"number_of_minions": "2"}, ids=uploaded)) == "minions-added 1"

    # Heat would skip this name and delete minion 1.
    shrink = {"number_of_minions": "1", "minions_to_remove": "kubernetes-minion-0"}
    with pytest.raises(HeatRefused, match="by index") as refusal:
        heat.set(shrink)
    assert not refusal.value.calls

    resources = heat.set({"number_of_minions": "2", "minions_to_remove": ""}).resources
    old, new = (resources[f"kube_minions.{index}.kube-minion"] for index in (0, 1))
    assert (old.properties["image"], new.properties["image"]) == ("flatcar", "new-image-id")
    assert outcome(lambda: heat.set({**shrink, "minions_to_remove": old.id})) == "minions-removed 0"
