"""The owner of a Magnum cluster that runs in the bed."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.bed import Bed, bed_parameters, turn_to_boot
from harness.bed.heat_mock import heat_api
from harness.bed.nova import Nova
from harness.bed.parameters import BUSYBOX
from harness.heat import BED_CLOUD, Heat
from harness.kubekiln import Kubekiln
from harness.magnum.conductor import PREFIX, Conductor, install_driver
from harness.process import wait_until
from harness.writer import Writer

OLD, NEW = "v1.33.4", "v1.34.3"
TLS = "/etc/kubernetes/ssl"


class Tenant:
    def __init__(self, conductor: Conductor, bed: Bed, kubekiln: Kubekiln) -> None:
        self.conductor, self.bed = conductor, bed
        server = conductor.ask("state")["api_address"]
        self.kubeconfig = kubekiln.signed_kubeconfig(conductor.pem, server)
        self.kubectl = bed.kubectl(self.kubeconfig)

    def boot(self, signals: list[Any]) -> None:
        """Heat here waits for one server at a time, so the first ones boot after it is done."""
        servers = self.conductor.servers().values()
        with turn_to_boot():
            for it in servers:
                self.bed.boot(it.name, it.user_data, it.ip, dhcp_hostname=it.hostname)
            wait_until("each node's signal", lambda: len(signals) >= len(servers), 400)
        assert {body["status"] for *_, body in signals} == {"SUCCESS"}, signals

    def writer(self) -> Writer:
        return Writer(self.bed.site, self.kubeconfig, self.kubectl)

    def versions(self) -> dict[str, str]:
        """Of each Node, all of which must be Ready and take pods."""
        nodes = {it["metadata"]["name"]: it for it in self.kubectl.get("nodes")["items"]}
        self.kubectl.wait_ready(*(f"node/{name}" for name in nodes))
        assert not any(node["spec"].get("unschedulable") for node in nodes.values())
        return {name: it["status"]["nodeInfo"]["kubeletVersion"][:7] for name, it in nodes.items()}

    def members(self) -> list[str]:
        master = self.bed.nodes[f"{PREFIX}-master-0"]
        tls = ("--cacert", f"{TLS}/etcd-ca.pem", "--cert", f"{TLS}/etcd.pem")
        url = "https://127.0.0.1:2379/v3/cluster/member/list"
        listed = master.run("curl", "-fsS", *tls, "--key", f"{TLS}/etcd-key.pem", "-d", "{}", url)
        return sorted(it.get("name", "") for it in json.loads(listed.stdout)["members"])

    def start_web(self) -> None:
        command = ("--", "sh", "-c", "trap exit TERM; echo here; sleep 9999 & wait")
        self.kubectl("create", "deployment", "web", f"--image={BUSYBOX}", *command)
        self.assert_web_runs()

    def assert_web_runs(self) -> None:
        self.kubectl("rollout", "status", "deployment/web", "--timeout=100s")
        assert self.kubectl("logs", "deployment/web").stdout == "here\n"


def template(version: str, **labels: str) -> dict[str, Any]:
    return {"labels": {"fixed_subnet_cidr": "10.77.0.0/24", "kube_tag": version, **labels}}


@contextlib.contextmanager
def in_magnum_23(heat: Heat, folder: Path, **cluster: Any) -> Iterator[Tenant]:
    """A new cluster. From then on, each server that Heat makes boots in the bed."""
    kubekiln, signals = Kubekiln(folder), list[Any]()
    own = {"kube_version": NEW, "kube_minors": ["v1.33"]}
    package = kubekiln.render(bed_parameters(), own, format="magnum", secrets=False)
    driver = install_driver(package, 23, folder)
    pinned = {f"master_ports.{index}.port": f"10.77.0.3{index}" for index in range(4)}
    cloud = replace(BED_CLOUD, pinned=pinned)
    with (
        Bed([OLD, NEW]) as bed,
        Conductor(heat, driver, folder, site=bed.site, cloud=cloud) as conductor,
    ):
        bed.site.serve(heat_api(signals, [], None), 8004)
        if cluster.get("master_lb_enabled"):
            bed.load_balancer([*pinned.values()], cloud.first_vip)
        conductor.succeeds("create", floating_ip_enabled=False, **cluster)
        tenant = Tenant(conductor, bed, kubekiln)
        tenant.boot(signals)
        Nova(heat, bed, None, signals)
        yield tenant
