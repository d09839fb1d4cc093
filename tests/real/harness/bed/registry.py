"""A read-only OCI registry over plain HTTP. Images are built when they are first pulled."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from harness import machine
from harness.bed import images
from harness.bed.static_server import Reply, StaticServer, sha256_of

OCI = "application/vnd.oci.image"
IMAGE_ENV = {"PATH": machine.SYSTEM_PATH, **machine.THRIFTY_GO}
# Only the last part of a repository's name counts, so coredns/coredns is coredns.
ROUTE = re.compile(r"/v2/(?:.+/)?(?P<name>[^/]+)/(?:manifests|blobs)/(?P<reference>[^/]+)")


class Registry(StaticServer):
    """`extra` holds images by name, which come under any tag and in place of the usual ones."""

    def __init__(self) -> None:
        super().__init__()
        self.extra: dict[str, images.Image] = {}
        self._by_digest: dict[str, Reply] = {}

    def find(self, path: str) -> Reply | None:
        if path == "/v2/":
            return Reply(b"{}")
        route = ROUTE.fullmatch(path)
        if not route:
            return None
        if route["reference"].startswith("sha256:"):
            return self._by_digest.get(route["reference"])
        image = self.extra.get(route["name"]) or images.find(route["name"], route["reference"])
        return self._manifest(image) if image else None

    def _manifest(self, image: images.Image) -> Reply:
        layer = self._store(image.layer(), f"{OCI}.layer.v1.tar")
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {
                "Env": [f"{name}={value}" for name, value in IMAGE_ENV.items()],
                "Entrypoint": image.entrypoint,
                "User": image.user,
            },
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
        }
        media_type = f"{OCI}.manifest.v1+json"
        manifest = {
            "schemaVersion": 2,
            "mediaType": media_type,
            "config": self._store(json.dumps(config).encode(), f"{OCI}.config.v1+json"),
            "layers": [layer],
        }
        return self._by_digest[self._store(json.dumps(manifest).encode(), media_type)["digest"]]

    def _store(self, content: bytes | Path, media_type: str) -> dict[str, Any]:
        """Makes `content` available by its digest, and returns its descriptor."""
        if isinstance(content, Path):
            digest, size = f"sha256:{sha256_of(content)}", content.stat().st_size
        else:
            digest, size = f"sha256:{hashlib.sha256(content).hexdigest()}", len(content)
        headers = {"Content-Type": media_type, "Docker-Content-Digest": digest}
        self._by_digest[digest] = Reply(content, headers)
        return {"mediaType": media_type, "digest": digest, "size": size}
