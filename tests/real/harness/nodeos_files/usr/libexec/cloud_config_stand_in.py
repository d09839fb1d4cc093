#!/usr/bin/python3 -BI
"""Plays coreos-cloudinit, which is not packaged. Canonical's cloud-init writes the files.

It keeps coreos-cloudinit's order: host name, keys, files, every unit's files, one reload if
any unit had content, then the commands, each of which waits for its job. It does not play
`coreos.etcd2`, `coreos.flannel`, `coreos.update` or the other sections that generate files.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml
from cloudinit.config import cc_write_files

NETWORK_SUFFIXES = (".network", ".netdev", ".link")
UNKNOWN_UNIT = 5  # systemctl's exit status.


def load(path: Path) -> dict[str, Any]:
    text = path.read_text(encoding="utf-8")
    if text.partition("\n")[0].rstrip() != "#cloud-config":
        sys.exit("the first line is not #cloud-config")
    # Replaced before parsing, and with nothing when the data source knows no address.
    token = r"(\$(?:private|public)_ipv[46])"
    text = re.sub(rf"\\{token}|{token}", lambda found: found[1] or "", text)
    return yaml.safe_load(text) or {}


def run(*argv: str | Path) -> None:
    subprocess.run(argv, check=True)


def write(path: Path, content: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")


def authorize(user: str, keys: list[str]) -> None:
    if keys:
        folder = Path(f"~{user}/.ssh").expanduser()
        write(folder / "authorized_keys.d/coreos-cloudinit", "".join(f"{key}\n" for key in keys))
        run("chown", "-R", f"{user}:", folder)
        run("chmod", "-R", "go=", folder)


def add_user(user: dict[str, Any]) -> None:
    if subprocess.run(["id", user["name"]], capture_output=True).returncode != 0:
        shell = ("--shell", user["shell"]) if "shell" in user else ()
        account = (
            "--groups",
            ",".join(user.get("groups", [])),
            "--password",
            user.get("passwd", "*"),
        )
        run("useradd", "--create-home", *account, *shell, user["name"])
    authorize(user["name"], user.get("ssh_authorized_keys", []))


def is_network(unit: dict[str, Any]) -> bool:
    return bool(unit["name"].endswith(NETWORK_SUFFIXES))


def place(unit: dict[str, Any]) -> bool:
    """Writes, masks and enables a unit. Returns whether systemd has to reload."""
    base = Path("/run/systemd" if unit.get("runtime") else "/etc/systemd")
    path = base / ("network" if is_network(unit) else "system") / unit["name"]
    files = {path: unit.get("content")}
    for drop_in in unit.get("drop-ins") or unit.get("drop_ins") or []:
        files[Path(f"{path}.d") / drop_in["name"]] = drop_in.get("content")
    for target, content in files.items():
        if content:
            if target.is_symlink():
                target.unlink()
            write(target, content)
    if unit.get("mask"):
        path.unlink(missing_ok=True)
        path.symlink_to("/dev/null")
    if unit.get("enable") and not is_network(unit):
        runtime = ["--runtime"] if unit.get("runtime") else []
        run("systemctl", "enable", "--no-reload", *runtime, unit["name"])
    return any(files.values())


def apply_units(units: list[dict[str, Any]]) -> None:
    written = [place(unit) for unit in units]
    if any(written):
        run("systemctl", "daemon-reload")
    if any(map(is_network, units)):
        run("systemctl", "restart", "systemd-networkd.service")
    for unit in units:
        if unit.get("command") and not is_network(unit):
            print(unit["command"], unit["name"], flush=True)
            # A failed job is only logged. An unknown unit ends the run.
            job = subprocess.run(["systemctl", unit["command"], unit["name"]])
            if job.returncode == UNKNOWN_UNIT:
                sys.exit(f"unknown unit {unit['name']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--files-only", action="store_true")
    args = parser.parse_args()
    config = load(args.config)
    if not args.files_only:
        if config.get("hostname"):
            run("hostnamectl", "set-hostname", config["hostname"])
        for user in config.get("users", []):
            add_user(user)
        authorize("core", config.get("ssh_authorized_keys", []))
    cc_write_files.write_files("write_files", config.get("write_files", []), "root:root")
    if not args.files_only:
        apply_units(config.get("coreos", {}).get("units", []))


if __name__ == "__main__":
    main()
