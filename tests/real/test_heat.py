"""The real Heat engine creates the rendered stacks."""

import re

import pytest
import yaml

from harness import consumers
from harness.heat import HeatRefused
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.stacks import assert_equals_direct_render, environments

ENVIRONMENT = CHECKOUT / "params" / "environments" / "coreos.yaml"
CREDENTIALS = {
    "magnum_url": "https://magnum.invalid:9511/v1",
    "auth_url": "https://keystone.invalid:5000/v3",
    "cluster_uuid": "5d12f6fd-a196-4bf0-ae4c-1f639a523a52",
    "trustee_user_id": "trustee",
    "trustee_password": "a\"b$NODE_IP\\c%41 `d` 'e' #f{g}",
    "trust_id": "trust",
}
CHANGED = {
    "kube_certs_path": "/srv/cluster/certs",
    "host_certs_path": "/etc/host-certs",
    "insecure_registry_url": "registry.invalid:5000/",
    "https_proxy": "http://user:p%5Fx%24@proxy.invalid:3128",
    "no_proxy": "*.corp.invalid,192.0.2.7",
    "fixed_network_cidr": "10.0.0.0/22",
}
# Files that hold what Heat and coreos-cloudinit would replace, if they could see it.
TRAPS = {
    "files": {
        "/etc/trap": {"content": "$KUBE_VERSION $NODE_IP %index% $private_ipv4\n"},
        "/etc/hush": {"content": "hush-canary", "secret": True},
    }
}
STACKS = {
    "classic": ({"kube_version": "v1.9.6_coreos.0"}, "v1.9.11_coreos.0"),
    "flatcar": ({"kube_version": "v1.34.3"}, "v1.34.11"),
}


@pytest.mark.parametrize("signer", ["local", "magnum"])
@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("masters", [1, 3])
def test_user_data_equals_a_direct_render(kubekiln, heat, stack, signer, masters):
    """One master keeps the defaults. Three have every late value changed at creation."""
    params, other_version = STACKS[stack]
    params = {**params, **TRAPS, "certificates": signer}
    out = kubekiln.render(params, format="heat")
    values = dict(CREDENTIALS) if signer == "magnum" else {}
    if masters == 3:
        values |= CHANGED | {"kube_version": other_version}
        if stack == "classic":
            values["hyperkube_image_repo"] = "registry.invalid:5000/hyperkube"
    secrets = [out / "secrets-environment.yaml"]

    created = heat.create(
        out / "kubecluster.yaml", secrets, {**values, "number_of_masters": masters}
    )

    assert len(created.servers) == masters + 1
    assert len(created.of_type("OS::Octavia::PoolMember")) == (3 if masters == 3 else 0)
    assert_equals_direct_render(kubekiln, created, params, values)


def test_a_difference_from_the_direct_render_is_seen(kubekiln, heat):
    params = {"kube_version": "v1.9.6_coreos.0"}
    out = kubekiln.render(params, format="heat")
    created = heat.create(out / "kubecluster.yaml", environments(out), {"number_of_minions": 0})
    with pytest.raises(AssertionError):
        assert_equals_direct_render(kubekiln, created, params, {"host_certs_path": "/etc/other"})


@pytest.fixture(scope="module")
def classic(tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("classic"))
    return kubekiln.render(ENVIRONMENT, format="heat", secrets=False)


@pytest.fixture(scope="module")
def flatcar(tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("flatcar"))
    return kubekiln.render(CHECKOUT / "params" / "heat.yaml", TRAPS, format="heat")


def test_magnums_environment_serves_as_input_and_as_environment(heat, classic):
    created = heat.create(classic / "kubecluster.yaml", [ENVIRONMENT])

    by_role = {
        role: sorted(server.ip for server in created.servers.values() if role in server.name)
        for role in ("master", "minion")
    }
    assert sorted(created.outputs["kube_masters_private"]) == by_role["master"]
    assert sorted(created.outputs["kube_minions_private"]) == by_role["minion"]
    assert len(by_role["minion"]) == 2
    assert created.outputs["api_address"] == created.outputs["kube_masters"][0]
    assert created.outputs["api_address"].startswith("203.0.113.")

    opened = {
        (group.path, rule["protocol"], rule["port_range_min"], rule["remote_ip_prefix"])
        for group in created.of_type("OS::Neutron::SecurityGroup")
        for rule in group.properties["rules"]
        if rule["remote_mode"] != "remote_group_id"
    }
    assert opened == {
        ("secgroup_node", "tcp", 22, "0.0.0.0/0"),
        ("secgroup_master", "tcp", 6443, "0.0.0.0/0"),
        ("secgroup_master", "tcp", 6443, "10.0.0.0/24"),
    }


def test_existing_network_without_floating_ips(heat, flatcar):
    values = {
        "fixed_network": "net",
        "fixed_subnet": "subnet",
        "floating_ip_enabled": False,
        "api_allowed_cidr": "192.0.2.0/24",
        "node_port_allowed_cidr": "192.0.2.0/25",
        "minions_to_remove": "0",
    }
    created = heat.create(flatcar / "kubecluster.yaml", environments(flatcar), values)

    for absent in ("Net", "Router", "FloatingIP"):
        assert not created.of_type(f"OS::Neutron::{absent}")
    assert {port.properties["network"] for port in created.of_type("OS::Neutron::Port")} == {"net"}
    (balancer,) = created.of_type("OS::Octavia::LoadBalancer")
    assert created.outputs["api_address"] == balancer.attributes["vip_address"]
    (listener,) = created.of_type("OS::Octavia::Listener")
    assert listener.properties["allowed_cidrs"] == ["192.0.2.0/24", "10.0.0.0/24"]
    members = {
        member.properties["address"] for member in created.of_type("OS::Octavia::PoolMember")
    }
    assert members == set(created.outputs["kube_masters"])
    assert len(created.resources["secgroup_minion"].properties["rules"]) == 2
    names = sorted(server.name for server in created.servers.values() if "minion" in server.name)
    assert names == ["cloud-minion-1", "cloud-minion-2"]


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("kube_version", "v1.16.4", "which the rendered flags fit"),
        ("kube_version", "v1.50.2", "which the rendered flags fit"),
        ("flannel_backend", "udp", "render the stack again"),
        ("tls_disabled", True, "render the stack again"),
        ("kube_certs_path", "/usr/certs", "a folder of its own"),
        ("kube_certs_path", "/etc/kubernetes/manifests/ssl", "a folder of its own"),
        ("kube_certs_path", '/etc/a"b', "a folder of its own"),
        ("fixed_network_cidr", "10.100.7.0/24", "overlaps"),
        ("fixed_network_cidr", "10.0.0.0/8", "overlaps"),
        ("http_proxy", "http://u:can$ary@proxy.invalid", "percent-encoded"),
        ("trustee_password", "canary\nline", "printable"),
        ("trustee_password", "canary%index%", "printable"),
        ("trust_id", "", "cluster_user_trust"),
    ],
)
def test_heat_refuses_what_would_not_boot(heat, classic, name, value, reason):
    with pytest.raises(HeatRefused, match=reason) as refusal:
        heat.create(classic / "kubecluster.yaml", [], {**CREDENTIALS, name: value})
    assert "ary" not in str(refusal.value)


def test_no_placeholder_is_unused_or_unknown(classic, flatcar):
    for out in (classic, flatcar):
        for role in ("master", "minion"):
            template = yaml.safe_load((out / f"kube{role}.yaml").read_text())
            wiring = template["resources"][f"kube-{role}"]["properties"]["user_data"]["str_replace"]
            texts = [path.read_text() for path in (out / "fragments" / role).iterdir()]
            found = set(re.findall(r"\$[A-Z][A-Z0-9_]+", "".join(texts) + str(wiring["template"])))
            of_the_node = {"$WORK", "$RUN", "$SECONDS", "$REGISTRATION_FLAGS", "$RKT_RUN_ARGS"}
            assert found - of_the_node == set(wiring["params"])


def test_each_fragment_is_valid_on_its_own(classic, flatcar):
    for path in classic.glob("fragments/*/*"):
        assert path.read_text().startswith("#cloud-config\n")
        assert all(entry["content"] for entry in yaml.safe_load(path.read_text())["write_files"])
    # A secret's placeholder is not base64 until Heat has filled it in.
    fragments = [path for path in flatcar.glob("fragments/*/*") if ",$" not in path.read_text()]
    assert len(fragments) > 10
    consumers.ignition_validate(*fragments)


def test_only_the_secrets_environment_holds_secrets(flatcar):
    secrets = flatcar / "secrets-environment.yaml"
    values = yaml.safe_load(secrets.read_text())["parameters"]
    declared = yaml.safe_load((flatcar / "kubecluster.yaml").read_text())["parameters"]
    others = "".join(
        path.read_text() for path in flatcar.rglob("*") if path.is_file() and path != secrets
    )

    assert secrets.stat().st_mode & 0o777 == 0o600
    assert "master_ca_key_pem" in values
    assert not any(name.startswith("minion") and "key" in name for name in values)
    assert all(declared[name]["hidden"] for name in values)
    assert not any(value in others for value in values.values())
    assert "hush-canary" not in others
    assert all(parameter["description"] for parameter in declared.values())
