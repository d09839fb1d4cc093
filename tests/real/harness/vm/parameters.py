"""What a cluster needs in order to run in the lab, as ordinary kubekiln parameters."""

from typing import Any

from harness.bed import bed_parameters
from harness.bed.parameters import CNI_TEMPLATE, CNI_TEMPLATE_PATH
from harness.kubekiln import Kubekiln, Layer

SITE_PARAMETERS = (
    "image_repository",
    "insecure_registry_url",
    "download_mirror",
    "allow",
    "pod_cidr",
)


def vm_parameters() -> dict[str, Any]:
    """The bed's site and its pod network within a node, but nothing that a shared kernel needs."""
    bed = bed_parameters()
    cri = {"cni": {"conf_template": CNI_TEMPLATE_PATH}}
    return {
        **{name: bed[name] for name in SITE_PARAMETERS},
        "network_driver": "none",
        "files": {CNI_TEMPLATE_PATH: {"content": CNI_TEMPLATE}},
        "containerd_config": {"plugins": {"io.containerd.grpc.v1.cri": cri}},
    }


def images_of(kubekiln: Kubekiln, *layers: Layer) -> list[str]:
    """The images that `kubekiln artifacts` says the nodes will pull."""
    listing = kubekiln.run("artifacts", *kubekiln.params(*layers)).stdout
    return [line.split()[1] for line in listing.splitlines() if line.startswith("image ")]
