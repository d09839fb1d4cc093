"""Heat templates of the user's own, around kubekiln's user data or over its stack."""

import re

import pytest
import yaml

from harness import consumers
from harness.heat import HeatRefused
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.process import run
from harness.stacks import environments, landed, without_the_stacks_own

PAGE = (CHECKOUT / "docs/deploy/heat-fragments.md").read_text()
MASTERS = {"a": "10.0.0.11", "b": "10.0.0.12", "c": "10.0.0.13"}


def follow(kubekiln: Kubekiln, block: int) -> None:
    """Runs one of the page's `sh` blocks."""
    (kubekiln.folder / "params").mkdir()
    (kubekiln.folder / "params/heat.yaml").write_text((CHECKOUT / "params/heat.yaml").read_text())
    # The comparison with a direct render needs the same bundle.
    (kubekiln.folder / "params/secrets.yaml").symlink_to(kubekiln.secrets())
    commands = re.findall(r"\n```sh\n(.*?)\n```", PAGE, re.S)[block]
    run(["bash", "-ec", f'kubekiln() {{ "$KUBEKILN" "$@"; }}\n{commands}'], cwd=kubekiln.folder)


def assert_same_files(kubekiln, server, tree):
    files = landed(kubekiln, server)
    direct = consumers.files_in(tree / server.name)
    assert without_the_stacks_own(files, direct) == direct
    return files


def test_the_template_on_the_page_creates(kubekiln, heat):
    follow(kubekiln, 0)
    folder = kubekiln.folder

    created = heat.create(folder / "own.yaml", [folder / "own-secrets.yaml"], {"network": "net"})

    (server,) = created.servers.values()
    known = {"api_address": server.ip, "nodes": {"solo": {"role": "master", "ip": server.ip}}}
    counts = {"number_of_masters": None, "number_of_minions": None}
    tree = kubekiln.render(folder / "params/heat.yaml", known, counts, format="tree")
    files = assert_same_files(kubekiln, server, tree)
    assert b'WAIT_URL="https://heat.invalid:8004/' in files["/etc/kubekiln/signal.env"][1]


def own_stack(out, nodes):
    """A server for each name, with the nested template and the properties that `nodes` give it."""
    resources = {}
    for name, (template, properties) in nodes.items():
        nested = {"type": template, "properties": {"node_name": name, **properties}}
        server = {"name": name, "image": "a", "flavor": "a", "networks": [{"network": "net"}]}
        server |= {"user_data_format": "RAW", "user_data": {"get_attr": [name, "user_data"]}}
        resources |= {
            name: nested,
            f"{name}_vm": {"type": "OS::Nova::Server", "properties": server},
        }
    secrets = yaml.safe_load((out / "secrets-environment.yaml").read_text())["parameters"]
    (out / "defaults.yaml").write_text(yaml.dump({"parameter_defaults": secrets}))
    (out / "own.yaml").write_text(
        yaml.dump({"heat_template_version": "queens", "resources": resources})
    )
    return out / "own.yaml", [out / "defaults.yaml"]


def test_one_of_several_masters_and_a_pools_minion(kubekiln, heat):
    params = {"kube_version": "v1.16.4", "pools": {"gpu": {"labels": {"a": "b"}}}}
    out = kubekiln.render(params, format="heat")
    shared = {"api_address": "10.0.0.5", "http_proxy": "http://proxy.invalid:3128"}
    of_both = {**shared, "master_addresses": ",".join(MASTERS.values())}
    master = {**of_both, "node_ip": MASTERS["b"], "master_names": ",".join(MASTERS)}
    nodes = {
        "b": ("userdata-master.yaml", master),
        "d": ("userdata-pool-gpu.yaml", {**of_both, "node_ip": "10.0.0.20"}),
    }

    created = heat.create(*own_stack(out, nodes))

    known = {name: {"role": "master", "ip": ip} for name, ip in MASTERS.items()}
    known["d"] = {"pool": "gpu", "ip": "10.0.0.20"}
    rest = {"nodes": known, "fixed_network_cidr": "10.0.0.0/24"}
    tree = kubekiln.render(params, shared, rest, format="tree")
    for server in created.servers.values():
        assert_same_files(kubekiln, server, tree)

    with pytest.raises(HeatRefused, match="must be an IPv4 address"):
        heat.create(*own_stack(out, {"b": ("userdata-master.yaml", {"node_ip": '1"'})}))


def test_the_override_on_the_page_reaches_every_server(kubekiln, heat):
    follow(kubekiln, 1)
    out = kubekiln.folder / "stack"
    counts = {"parameters": {"number_of_masters": 1, "number_of_minions": 1}}

    created = heat.create(out / "kubecluster.yaml", environments(out) + kubekiln.params(counts))

    metadata = [server.properties["metadata"] for server in created.of_type("OS::Nova::Server")]
    assert sorted(data["group"] for data in metadata) == ["master", "minion"]
    assert {data["team"] for data in metadata} == {"platform"}
