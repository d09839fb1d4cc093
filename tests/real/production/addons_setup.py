"""What test_addons.py needs of the shared cluster before it boots."""

from pathlib import Path
from typing import Any

from harness.bed import Bed
from harness.lone_master import config_map, crd, publish, thing, write

GROUP = "large.example"
RELEASE = "/releases.example/v1/operator.yaml"


def prepare(bed: Bed, folder: Path) -> dict[str, Any]:
    """Stocks the site, writes files into `folder`, and returns a layer of parameters."""
    widget = thing(f"{GROUP}/v1", "Widget", "one")
    digest = publish(bed.mirror, RELEASE, widget, crd(GROUP, kilobytes=300))
    write(folder / "app/base/map.yaml", config_map("map"))
    write(folder / "app/base/kustomization.yaml", {"resources": ["map.yaml"]})
    write(folder / "app/live/kustomization.yaml", {"resources": ["../base"], "namePrefix": "live-"})
    once = write(folder / "once.yaml", config_map("once", version="1"))
    manifests = [
        {"url": f"https:/{RELEASE}", "sha256": digest, "namespace": "operator"},
        {"path": str(folder / "app/live"), "namespace": "app"},
        {"path": once, "namespace": "app", "apply": "once"},
    ]
    return {"kube_proxy": "nftables", "addons": {"manifests": manifests}}
