"""What test_addons.py needs of the shared cluster before it boots."""

from pathlib import Path
from typing import Any

from harness.bed import Bed


def prepare(bed: Bed, folder: Path) -> dict[str, Any]:
    """Stocks the site, writes files into `folder`, and returns a layer of parameters."""
    return {}
