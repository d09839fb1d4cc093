"""kubekiln refuses an ordering cycle exactly where systemd finds one."""

import pytest

from harness import nodeos
from harness.netns import Netns

BASE = {"kube_version": "v1.34.3", "api_address": "10.0.0.10"}
SERVICE = "[Service]\nExecStart=/bin/true\n"
MOUNT = "[Mount]\nWhat=/dev/sdb\nWhere=/var/data\n"
SOCKET = "[Socket]\nListenStream=9000\nService=containerd.service\n"
TIMER = "[Timer]\nOnBootSec=1\nUnit=containerd.service\n"

UNITS = [
    ("a.service", "After=kubelet.service\nBefore=containerd.service", SERVICE),
    ("a.service", "After=containerd.service\nBefore=kubelet.service", SERVICE),
    ("a.service", "After=multi-user.target", SERVICE),
    ("a.service", "After=multi-user.target\nBefore=kubelet.service", SERVICE),
    ("a.service", "Before=local-fs.target", SERVICE),
    ("a.service", "Before=local-fs.target\nDefaultDependencies=no", SERVICE),
    ("a.service", "Before=systemd-sysctl.service", SERVICE),
    ("a.service", "Before=sockets.target", SERVICE),
    ("a.service", "Before=timers.target", SERVICE),
    ("a.service", "After=network-online.target\nBefore=network.target", SERVICE),
    ("a.socket", "After=containerd.service", SOCKET),
    ("a.timer", "After=kubelet.service", TIMER),
    ("var-data.mount", "After=containerd.service", MOUNT),
    ("var-data.mount", "After=containerd.service", MOUNT + "Options=nofail\n"),
    ("var-data.mount", "After=containerd.service", MOUNT + "Options=_netdev\n"),
    ("var-data.mount", "Before=containerd.service", MOUNT),
]


@pytest.mark.parametrize(("name", "order", "body"), UNITS)
def test_both_agree(kubekiln, name, order, body):
    text = f"[Unit]\n{order}\n{body}[Install]\nWantedBy=multi-user.target\n"
    layers = kubekiln.params(BASE, {"units": {name: {"content": text, "enabled": True}}})
    verdict = kubekiln.run("check", *layers, check=False)
    tree = kubekiln.render(BASE, format="tree") / "minion"

    with Netns(layers=nodeos.layers(), tree=tree) as host:
        host.path(f"/etc/systemd/system/{name}").write_text(text)
        host.run("systemctl", "enable", name, "kubelet.service", "systemd-networkd.service")
        said = host.run("systemd-analyze", "verify", "--man=no", "multi-user.target", check=False)

    assert ("[unit-cycle]" in verdict.stderr) == ("ordering cycle" in said.stdout + said.stderr)
