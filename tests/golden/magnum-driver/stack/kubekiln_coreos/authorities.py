"""Picks the CAs that the nodes need from `openstack_ca_file`, which is often a system's bundle."""

import re
import socket
import ssl
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from .errors import refuse

# What the largest kind of master has room for.
MAX_BYTES = 6000
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
FIX = "The cloud's operator must name a file with just the cloud's own CA there."


def verifies(certificates: list[str], host: str, port: int) -> bool:
    context = ssl.create_default_context(cadata="\n".join(certificates))
    # Like curl and Go on the nodes, this takes any of them as an anchor.
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        with socket.create_connection((host, port), timeout=10) as connection:
            context.wrap_socket(connection, server_hostname=host).close()
    except ssl.SSLCertVerificationError:
        return False
    return True


def anchor(certificates: list[str], host: str, port: int) -> str | None:
    if not verifies(certificates, host, port):
        return None
    while len(certificates) > 1:
        middle = len(certificates) // 2
        first, second = certificates[:middle], certificates[middle:]
        certificates = first if verifies(first, host, port) else second
    return certificates[0]


def needed(bundle: str, urls: Callable[[], Iterable[str]]) -> str:
    """All of a small file. Of a large one, those that the cloud's APIs are signed by."""
    certificates = ["\n".join(it.splitlines()) for it in CERTIFICATE.findall(bundle)]
    if bundle.strip() and not certificates:
        refuse(f"Magnum's openstack_ca_file holds no certificate in PEM. {FIX}")
    if sum(map(len, certificates)) <= MAX_BYTES:
        return "\n".join(certificates)

    too_large = f"Magnum's openstack_ca_file has {len(bundle)} bytes, too many for Nova's user data"
    parts = [urlsplit(url) for url in urls()]
    servers = {(url.hostname or "", url.port or 443) for url in parts if url.scheme == "https"}
    anchors: list[str] = []
    for host, port in sorted(servers):
        try:
            if not (anchors and verifies(anchors, host, port)):
                # With none in the file, the nodes' own public CAs may still do.
                anchors += filter(None, [anchor(certificates, host, port)])
        except OSError as error:
            refuse(f"{too_large}, and {host}:{port} does not say which it needs: {error}. {FIX}")
    if sum(map(len, anchors)) > MAX_BYTES:
        refuse(f"{too_large}, even with only the CAs that the cloud's APIs need.")
    return "\n".join(anchors)
