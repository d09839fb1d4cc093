"""What Nova, Cinder and Octavia refuse, where Heat's own schemas let it through."""

from collections.abc import Mapping
from typing import Any

Records = Mapping[str, dict[str, Any]]  # The resources that exist, by ID.


def _require(holds: object, reason: str) -> None:
    if not holds:
        raise ValueError(reason)


def _attached(existing: Records) -> set[str]:
    mappings = (record["properties"].get("block_device_mapping_v2") for record in existing.values())
    return {mapping["volume_id"] for found in mappings for mapping in found or []}


def check_boot(request: Mapping[str, Any], existing: Records) -> None:
    """`request` is what Heat asks of Nova."""
    mappings = request["block_device_mapping_v2"] or []
    volumes = [mapping for mapping in mappings if mapping["source_type"] == "volume"]
    for mapping in volumes:
        _require(mapping["uuid"] in existing, "Cinder has no such volume")
        _require(mapping["uuid"] not in _attached(existing), "the volume is in use")
        is_bootable = existing[mapping["uuid"]]["properties"]["image"]
        _require(is_bootable or mapping["boot_index"] != 0, "the volume is not bootable")
    roots = [mapping for mapping in mappings if mapping["boot_index"] == 0]
    _require(len(roots) + bool(request["image"]) == 1, "a server boots from one image or volume")
    group = (request["scheduler_hints"] or {}).get("group")
    _require(group is None or group in existing, "Nova has no such server group")


def check_delete(identifier: str | None, existing: Records) -> None:
    _require(identifier not in _attached(existing), "Cinder deletes no volume that is in use")


def check_load_balancers(existing: Records) -> None:
    for record in existing.values():
        properties = record["properties"]
        listener = existing.get(properties.get("listener"), record)["properties"]
        balancer = existing.get(listener.get("loadbalancer"))
        if balancer and balancer["properties"]["provider"] == "ovn":
            _require(not properties.get("allowed_cidrs"), "OVN takes no allowed_cidrs")
            algorithm = properties.get("lb_algorithm", "SOURCE_IP_PORT")
            _require(algorithm == "SOURCE_IP_PORT", f"OVN does not take {algorithm}")
