"""Boots rendered configs as a cluster of systemd containers.

The bed gives only what the operating system and the site would: see harness.nodeos and
harness.bed.site. Everything else has to come from the config.
"""

from harness.bed.bed import Bed
from harness.bed.kubectl import Kubectl
from harness.bed.node import Node
from harness.bed.parameters import BUSYBOX, bed_parameters
from harness.bed.turns import turn_to_boot

__all__ = ["BUSYBOX", "Bed", "Kubectl", "Node", "bed_parameters", "turn_to_boot"]
