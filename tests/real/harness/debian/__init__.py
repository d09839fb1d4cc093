"""Debian's packages on any Linux host, with neither apt nor root."""

from harness.debian.roots import SUITE, bootstrap, unpack, unpack_layer

__all__ = ["SUITE", "bootstrap", "unpack", "unpack_layer"]
