"""Updates of a stack in the real Heat engine leave the running servers and their network alone."""

import json
import re
import shutil
from functools import partial

import pytest
import yaml

from harness.heat import HeatRefused
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.stack_updates import outcome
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
    "number_of_minions": ("3", "minions-added"),
    "minions_to_remove": ("0", "minions-removed 0"),
    "dns_nameserver": ("192.0.2.53", "changed-in-place"),
    "api_allowed_cidr": ("198.51.100.0/24", "changed-in-place"),
    "ssh_allowed_cidr": ("198.51.100.0/25", "changed-in-place"),
    "node_port_allowed_cidr": ("198.51.100.0/26", "changed-in-place"),
    "discovery_url": ("https://other.invalid", "nothing"),
}


def apply(heat, out):
    return heat.update(out / "kubecluster.yaml", environments(out))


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
    # This passes as a name, and as a secret in base64.
    return str(int(current) + 1) if declaration["type"] == "number" else "other000"


def change_each_parameter(heat, out, stack):
    """Returns the stack, with every change that it took."""
    declared = yaml.safe_load((out / "kubecluster.yaml").read_text())["parameters"]
    for name, declaration in declared.items():
        current = stack.parameters.get(name, declaration.get("default"))
        value = another_value(name, declaration, current)
        assert value != current
        expected = TAKEN[name][1] if name in TAKEN else "refused"
        if "bootstrap_token" in name:
            expected = "new-servers-only"

        assert outcome(partial(heat.set, {name: value})).startswith(expected), name
        if name == "wait_condition_timeout":
            # A nested template refused it, so the stack holds the new value until it is undone.
            assert outcome(partial(heat.set, {name: current})) == "nothing"
    return heat.set({"number_of_minions": "4"})


def test_each_parameter_changes_in_turn(kubekiln, heat):
    out = kubekiln.render(SMALL, format="heat")
    created = heat.create(out / "kubecluster.yaml", environments(out))

    updated = change_each_parameter(heat, out, created)

    master = "kube_masters.0.kube-master"
    assert updated.resources[master].id == created.resources[master].id
    assert updated.outputs["api_address"] == created.outputs["api_address"]
    files = landed(kubekiln, updated.servers["kube_minions.4.kube-minion"])
    assert b'KUBE_CERTS_PATH="/srv/other-certs"' in files["/etc/kubekiln/cluster.env"][1]
    assert not heat.delete().resources


def test_a_stack_of_0_1_0_takes_todays_templates_and_then_each_parameter(kubekiln, heat):
    """This one is classic, has Magnum as its signer, and runs in Heat's legacy engine."""
    old = FROZEN / "stacks" / "classic"
    balanced = {"master_lb_enabled": True}
    created = heat.create(old / "kubecluster.yaml", environments(old), balanced, legacy=True)
    out = kubekiln.render(CLASSIC, balanced, format="heat", secrets=False)

    assert outcome(partial(apply, heat, out)) in ("nothing", "new-servers-only")
    updated = change_each_parameter(heat, out, created)

    assert updated.outputs["api_address"] == created.outputs["api_address"]
    assert len(updated.servers) == 5
    assert not heat.delete().resources


def review(kubekiln, golden, layers):
    check = ("golden", "check", *kubekiln.params(*layers), "--dir", golden, "--report", "json")
    report = json.loads(kubekiln.run(*check, check=False).stdout)
    return (report["existing_stack"] or {"verdict": "nothing"})["verdict"]


def test_the_first_update_of_a_stack_of_0_1_0_is_guarded_too(kubekiln, heat):
    old = FROZEN / "stacks" / "flatcar"
    base = FROZEN / "params" / "heat.yaml"
    golden = shutil.copytree(FROZEN / "golden" / "heat", kubekiln.folder / "golden")
    shutil.copy(FROZEN / "params" / "secrets.yaml", kubekiln.folder)
    heat.create(old / "kubecluster.yaml", environments(old))

    for name, value in REFUSED.items():
        out = kubekiln.render(base, {name: value}, format="heat")
        assert outcome(partial(apply, heat, out)) == "refused", name
        assert review(kubekiln, golden, [base, {name: value}]) == "refused", name

    out = kubekiln.render(base, {"number_of_minions": 3}, format="heat")
    assert outcome(partial(apply, heat, out)) == "minions-added 2"


def test_the_review_says_what_heat_does_with_new_templates(kubekiln, heat):
    refused = [
        {"server_image": "other-image"},
        {"wait_condition_timeout": 9000},
        {"master_lb_enabled": False},
        {"fixed_network": "net", "fixed_subnet": "subnet"},
        {"os": "fedora-coreos", "server_image": "flatcar"},
        {"dns_service_ip": "10.254.0.53"},
    ]
    taken = [
        ({"max_user_data_bytes": 49000}, "nothing"),
        ({"files": {"/etc/motd": "new"}, "system_pods_timeout": 9}, "new-servers-only"),
        ({"http_proxy": "http://user:word@proxy.invalid"}, "new-servers-only"),
        ({"ssh_allowed_cidr": "198.51.100.0/24"}, "changed-in-place"),
        ({"number_of_minions": 2}, "minions-added"),
        ({"number_of_minions": 1, "minions_to_remove": ["0"]}, "minions-removed"),
    ]
    layers = [SMALL]
    out = kubekiln.render(*layers, format="heat")
    heat.create(out / "kubecluster.yaml", environments(out))
    record = ("golden", "update", "--dir", "golden")
    kubekiln.run(*record, *kubekiln.params(*layers))

    for change, expected in [(change, "refused") for change in refused] + taken:
        out = kubekiln.render(*layers, change, format="heat")
        said = review(kubekiln, "golden", [*layers, change])
        done = outcome(partial(apply, heat, out))
        assert (said, done.split()[0]) == (expected, expected), change
        if expected != "refused":
            layers.append(change)
            kubekiln.run(*record, *kubekiln.params(*layers))

    stranger = Kubekiln(kubekiln.folder / "other-bundle").render(*layers, format="heat")
    with pytest.raises(HeatRefused, match=r"immutable.*master_ca_pem"):
        apply(heat, stranger)


def test_scaling_after_the_things_that_operators_do(kubekiln, heat):
    out = kubekiln.render({"kube_version": "v1.34.3"}, format="heat")
    as_text = {"floating_ip_enabled": "false", "wait_condition_timeout": "900"}
    heat.create(out / "kubecluster.yaml", environments(out), as_text)

    # Heat takes the text of an immutable switch for a change. Giving it once in YAML mends that.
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
