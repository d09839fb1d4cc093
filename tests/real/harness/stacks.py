"""Compares what Heat resolved with a direct render of the same values."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import consumers
from harness.heat import Server, Stack
from harness.kubekiln import Kubekiln, Layer

ON_EVERY_NODE_OF_A_STACK = {
    "/etc/kubekiln/signal.env",
    "/opt/kubekiln/bin/signal",
    "/opt/kubekiln/late-defaults",
    "/etc/systemd/system/kubekiln-signal.service",
}
ONLY_IN_A_STACK = ON_EVERY_NODE_OF_A_STACK | {
    "/opt/kubekiln/bin/roster",
    "/etc/systemd/system/kubekiln-roster.service",
    "/etc/systemd/system/kubekiln-roster.timer",
}
# A stack's nodes have only a part of each, since Heat gives each its name and address.
SHORTENED = ("/opt/kubekiln/bin/approver", "/opt/kubekiln/bin/identify")
OWNED = "/etc/kubekiln/owned"
MADE_BY_THE_STACK = {
    "service_account_key": "/etc/kubekiln/pki/service-account.key",
    "encryption_key": "/etc/kubekiln/pki/encryption.key",
}


def environments(out: Path) -> list[Path]:
    return [out / "environment.yaml", out / "secrets-environment.yaml"]


def landed(
    kubekiln: Kubekiln, server: Server, prepare: consumers.Prepare = None
) -> dict[str, tuple[int, bytes]]:
    """The files that the real consumer writes from a server's user data."""
    folder = Path(tempfile.mkdtemp(dir=kubekiln.folder))
    config = folder / "user-data"
    config.write_text(server.user_data)
    if server.user_data.startswith("#cloud-config"):
        return consumers.files_in(consumers.cloud_init_files(config, folder / "root", prepare))
    consumers.ignition_validate(config)
    files = consumers.files_in(consumers.ignition_files(config, folder / "root", prepare))
    return {path: file for path, file in files.items() if "ignition" not in path}


def without_the_stacks_own(files: Mapping[str, Any], direct: Mapping[str, Any]) -> dict[str, Any]:
    """A stack's only master can get others, so it has the script that joins etcd too."""
    joining = {path for path in files if "etcd-join" in path and path not in direct}
    own = {path: file for path, file in files.items() if path not in ONLY_IN_A_STACK | joining}
    for path in set(SHORTENED) & set(own):
        assert len(own[path][1]) < len(direct[path][1])
        own[path] = direct[path]
    mode, owned = own[OWNED]
    lines = (line for line in owned.decode().splitlines(True) if line.strip() not in joining)
    return own | {OWNED: (mode, "".join(lines).encode())}


def assert_equals_direct_render(
    kubekiln: Kubekiln,
    stack: Stack,
    params: Layer,
    values: Mapping[str, Any],
    prepare: consumers.Prepare = None,
) -> None:
    """`values` are those that were set when the stack was created."""
    servers = sorted(stack.servers.values(), key=lambda server: server.name)
    masters = [server for server in servers if "master" in server.name]
    # The last master has an index that is not 0, and stands for the others.
    resolved = {
        server.name: landed(kubekiln, server, prepare) for server in servers[len(masters) - 1 :]
    }
    balancers = stack.of_type("OS::Octavia::LoadBalancer")
    known = {
        "fixed_network_cidr": "10.0.0.0/24",
        "api_address": balancers[0].attributes["vip_address"] if balancers else masters[0].ip,
        "api_public_address": stack.outputs["api_address"],
        "nodes": {
            server.name: {"role": "master" if server in masters else "minion", "ip": server.ip}
            for server in servers
        },
    }
    if "magnum_url" in values:
        files = resolved[masters[-1].name]
        for name, path in MADE_BY_THE_STACK.items():
            if path in files:
                known[name] = files[path][1].decode()

    tree = kubekiln.render(params, known, values, format="tree")

    for name, files in resolved.items():
        assert set(files) >= ON_EVERY_NODE_OF_A_STACK
        direct = consumers.files_in(tree / name)
        assert without_the_stacks_own(files, direct) == direct
        assert b'WAIT_URL="https://heat.invalid:8004/' in files["/etc/kubekiln/signal.env"][1]
