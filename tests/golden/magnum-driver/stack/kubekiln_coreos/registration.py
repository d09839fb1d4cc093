"""The labels and taints that a group's nodes register with. A kubelet with a bad one would exit."""

import re
from collections.abc import Iterable
from typing import Any

from . import rendered
from .errors import refuse
from .labels import Labels

OF_MAGNUM = "magnum.openstack.org"


def items(labels: Labels, name: str) -> list[str]:
    return [item for item in re.split(r"[,;\s]+", labels.get(name) or "") if item]


def is_reserved(key: str) -> bool:
    domain = key.rpartition("/")[0]

    def is_within(parents: Iterable[str]) -> bool:
        return any(f".{domain}".endswith(f".{parent}") for parent in parents)

    if key in rendered.KEYS_OF_THE_MASTERS or domain == OF_MAGNUM:
        return True
    is_allowed = is_within(rendered.ALLOWED_DOMAINS) or key in rendered.ALLOWED_KEYS
    return is_within(rendered.RESERVED_DOMAINS) and not is_allowed


def node_labels(group: Any, labels: Labels) -> str:
    own = {it.partition("=")[0]: it.partition("=")[2] for it in items(labels, "node_labels")}
    # Magnum 23 has these fields, and 22 only the labels.
    own.update(getattr(group, "node_labels", None) or {})
    for key in filter(is_reserved, own):
        refuse(f"node_labels has {key}, which a node may not give itself.")
    pairs = {f"{OF_MAGNUM}/nodegroup": group.name, f"{OF_MAGNUM}/role": group.role, **own}
    for key, value in pairs.items():
        if not (
            re.fullmatch(rendered.LABEL_KEY, key) and re.fullmatch(rendered.LABEL_VALUE, value)
        ):
            refuse(f"{key}={value} is not a valid Kubernetes label. Use letters, digits and -_.")
    return ",".join(f"{key}={value}" for key, value in pairs.items())


def taints_flag(group: Any, labels: Labels, of_pool: Labels) -> str:
    """It takes the place of the flag that the pool was rendered with."""
    own = [it if "=" in it else it.replace(":", "=:", 1) for it in items(labels, "node_taints")]
    for taint in getattr(group, "node_taints", None) or []:
        own.append(f"{taint['key']}={taint.get('value') or ''}:{taint['effect']}")
    for taint in own:
        if not re.fullmatch(rendered.TAINT, taint):
            refuse(f"{taint} is not a taint. Write one as gpu=true:NoSchedule.")
    # A node can have a key with an effect only once.
    taints = [*items(of_pool, "taints"), *own]
    unique = {(taint.partition("=")[0], taint.rpartition(":")[2]): taint for taint in taints}
    return f"--register-with-taints={','.join(unique.values())}" if own else ""
