"""A cluster's keys: the CAs in Magnum's store, and secrets that follow from the conductor's key."""

import base64
import gzip
import hmac
import string
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from magnum.common.x509 import operations as x509
from magnum.conductor.handlers.common import cert_manager
from oslo_utils.encodeutils import safe_decode

from . import rendered

# Magnum's name for the CA in each file.
AUTHORITIES = {"ca": "kubernetes", "etcd-ca": "etcd", "front-proxy-ca": "front-proxy"}
# What the minions of Container Linux share: each certificate's CA, user and group.
CLIENTS = {"worker": ("ca", "minion", "system:nodes"), "etcd-client": ("etcd-ca", "flannel", None)}


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def key_from(digits: str) -> str:
    """The P-256 key that is this number."""
    key = ec.derive_private_key(int(digits, 16), ec.SECP256R1())
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
    return str(key.private_bytes(*form, serialization.NoEncryption()).decode())


class Keys:
    def __init__(self, context: Any, cluster: Any) -> None:
        self._context, self._cluster = context, cluster
        self._pairs: dict[str, tuple[str, str]] = {}

    @cached_property
    def _root(self) -> bytes:
        stored = cert_manager.get_cluster_magnum_cert(self._cluster, self._context)
        key: Any = serialization.load_pem_private_key(stored.get_decrypted_private_key(), None)
        return str(key.private_numbers().d).encode()

    def derived(self, purpose: str) -> bytes:
        """No node has the conductor's key, so none can work out another of these."""
        return hmac.digest(self._root, purpose.encode(), "sha256")

    def _pair(self, name: str) -> tuple[str, str]:
        """A certificate and its key."""
        if name not in self._pairs and name in AUTHORITIES:
            stored = cert_manager.get_cluster_ca_certificate(
                self._cluster, self._context, AUTHORITIES[name]
            )
            pair = (stored.get_certificate(), stored.get_decrypted_private_key())
            self._pairs[name] = (safe_decode(pair[0]), safe_decode(pair[1]))
        elif name not in self._pairs:
            authority, user, group = CLIENTS[name]
            issuer = self._cluster.name or self._cluster.uuid
            made = x509.generate_client_certificate(issuer, user, group, self._pair(authority)[1])
            self._pairs[name] = (safe_decode(made["certificate"]), safe_decode(made["private_key"]))
        return self._pairs[name]

    def _file(self, name: str) -> str:
        if name.endswith(".pem"):
            certificate, key = self._pair(name.removesuffix(".pem").removesuffix("-key"))
            return key if name.endswith("-key.pem") else certificate
        digits = self.derived("bootstrap token").hex()
        token_id, secret = digits[:6], digits[6:22]
        manifest = string.Template(rendered.JOIN_MANIFEST).substitute(
            id=token_id,
            id_base64=encoded(token_id.encode()),
            secret_base64=encoded(secret.encode()),
        )
        return {
            "bootstrap-token": f"{token_id}.{secret}",
            "bootstrap-token.yaml": manifest,
            "encryption.key": encoded(self.derived("encryption key")),
            "join-key": self.derived("join key").hex(),
            "service-account.key": key_from(self.derived("service account key").hex()),
        }[name]

    def parameters(self, names: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
        """The values of those that hold a file. `given` has the files that exist already."""
        found = {}
        for parameter in set(names) & set(rendered.SECRET_FILES):
            name, is_compressed = rendered.SECRET_FILES[parameter]
            content = f"{(given.get(name) or self._file(name)).strip()}\n".encode()
            found[parameter] = encoded(gzip.compress(content) if is_compressed else content)
        return found
