"""Certificates for the tests' own servers."""

import ssl
from collections.abc import Iterable
from pathlib import Path

from harness.process import run


def self_signed(folder: Path, address: str, hosts: Iterable[str] = ()) -> Path:
    """It is also its server's CA. Its key lies beside it."""
    path = folder / "server.pem"
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
    also = "".join(f",DNS:{host}" for host in hosts)
    names = ("-subj", "/CN=server", "-addext", f"subjectAltName=IP:{address}{also}")
    files = ("-out", path, "-keyout", path.with_suffix(".key"))
    run(["openssl", "req", "-x509", *key, *names, *files])
    return path


def server_context(certificate: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context
