"""The cluster's parameters, and what its tests have of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.bed import Bed, Kubectl, addresses
from harness.bed.registry import Registry
from harness.kubekiln import CHECKOUT, Kubekiln
from harness.process import Result

API = "10.77.0.5"
MASTERS = {f"master-{index}": f"10.77.0.1{index}" for index in range(3)}
MINION, MINION_IP = "minion-0", "10.77.0.20"
# Its config has no address, and nothing gives it a name.
UNLISTED, UNLISTED_IP = "minion-10-77-0-21", "10.77.0.21"
ADDRESSES = {**MASTERS, MINION: MINION_IP, UNLISTED: UNLISTED_IP}
CERTS = "/etc/kubernetes/ssl"
ROLE = "node-role.kubernetes.io/"

PARAMETERS = {
    "kube_version": "v1.34.3",
    "api_address": API,
    "addons": {"manifests": [str(CHECKOUT / "params/addons")]},
    "pools": {
        "web": {"labels": {"tier": "web"}, "files": {"/etc/pool": "web\n"}},
        # It lists no nodes, so its one config serves any machine.
        "batch": {"taints": ["batch=yes:PreferNoSchedule"], "files": {"/etc/pool": "batch\n"}},
        "vault": {"files": {"/etc/vault": {"content": "the vault's own\n", "secret": True}}},
    },
    "nodes": {
        **{name: {"role": "master", "ip": ip} for name, ip in MASTERS.items()},
        MINION: {"pool": "web", "ip": MINION_IP},
        "minion": {"role": "minion"},
    },
}
# Both have a private CA. The first wants a password, and the second is only ever a mirror.
PRIVATE_PORT, MIRROR_PORT = 5443, 5444
PRIVATE = f"{addresses.SITE}:{PRIVATE_PORT}"
PASSWORD = 'p"a$s:w\\d'


def registry_settings(authority: str) -> dict[str, Any]:
    mirrors = [f"http://{addresses.SITE}:1", f"https://{addresses.SITE}:{MIRROR_PORT}"]
    return {
        "images": {"pause": f"{PRIVATE}/pause:3"},
        "registries": {
            PRIVATE: {"ca": authority, "username": "nodes", "password": PASSWORD},
            "registry.example": {"ca": authority, "mirrors": mirrors},
        },
    }


@dataclass
class Cluster:
    bed: Bed
    kubectl: Kubectl
    configs: Path
    private: Registry
    mirror: Registry
    kubekiln: Kubekiln
    layers: list[Path]

    def run(self, command: str, *options: str) -> Result:
        reach = ("--ssh", self.bed.console_ssh())
        return self.kubekiln.run(command, *self.layers, *reach, *options, check=False)
