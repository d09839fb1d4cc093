"""OpenSSH and sudo for the bed's nodes, set up as on Flatcar, and an operator's ssh client."""

import base64
import hashlib
import shlex
import shutil
from pathlib import Path

from harness import cache, debian, nodeos, tools
from harness.bed import Node
from harness.netns import Netns
from harness.process import Result, run

PACKAGES = ("openssh-server", "openssh-client", "sudo", "libnss-myhostname")
HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"
UNITS = "usr/lib/systemd/system"
FILES = {
    "etc/ssh/sshd_config": f"""\
HostKey {HOST_KEY}
AuthorizedKeysFile .ssh/authorized_keys .ssh/authorized_keys.d/*
AuthenticationMethods publickey
PermitRootLogin no
PrintLastLog no
""",
    "etc/sudoers": """\
Defaults !fqdn
Defaults secure_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
root ALL=(ALL) ALL
core ALL=(ALL) NOPASSWD: ALL
""",
    # Debian's sets limits, which a node on a shared kernel may not raise.
    "etc/pam.d/sudo": "".join(
        f"{stage} required pam_unix.so\n" for stage in ("auth", "account", "session")
    ),
    # As on Flatcar, a node can resolve its own name, which sudo asks for.
    "etc/nsswitch.conf": """\
passwd: files
group: files
shadow: files
hosts: files myhostname dns
""",
    "usr/lib/tmpfiles.d/sshd.conf": "d /run/sshd 0755 root root\n",
    f"{UNITS}/sshd.socket": f"""\
[Socket]
ListenStream=22
Accept=yes
ExecStartPre=/bin/sh -c '[ -e {HOST_KEY} ] || ssh-keygen -q -t ed25519 -N "" -f {HOST_KEY}'
""",
    f"{UNITS}/sshd@.service": """\
[Service]
ExecStart=-/usr/sbin/sshd -i
StandardInput=socket
StandardError=journal
KillMode=process
""",
}
SSHD_ACCOUNT = "sshd:x:204:65534::/run/sshd:/usr/sbin/nologin\n"
# What PKCS #8 puts before the 32 bytes of an Ed25519 key.
ED25519_HEADER = bytes.fromhex("302e020100300506032b657004220420")


def layer() -> Path:
    node_os, root = nodeos.layers()

    def build(folder: Path) -> None:
        debian.unpack_layer(folder, root, PACKAGES)
        for debians in ("usr/lib/systemd", "usr/lib/sysusers.d", "etc/init.d"):
            shutil.rmtree(folder / debians, ignore_errors=True)
        accounts = (node_os / "etc/passwd").read_text() + SSHD_ACCOUNT
        for name, text in {**FILES, "etc/passwd": accounts}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            (folder / name).chmod(0o440 if name == "etc/sudoers" else 0o644)
        (folder / UNITS / "sockets.target.wants").mkdir()
        (folder / UNITS / "sockets.target.wants/sshd.socket").symlink_to("../sshd.socket")

    return cache.entry("openssh", (node_os, PACKAGES, FILES, SSHD_ACCOUNT), build)


def layers() -> list[Path]:
    """A node's root, with sshd listening."""
    return [layer(), *nodeos.layers()]


def write_test_key(path: Path) -> None:
    """The same key in every run, since frozen configs name its public half. It protects nothing."""
    seed = hashlib.sha256(b"kubekiln's tests").digest()
    body = base64.b64encode(ED25519_HEADER + seed).decode()
    path.touch(0o600)
    path.write_text(f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n")


class Client:
    """Debian's ssh, which reads nothing of this machine's, and knows only the hosts given to it.

    `command` starts it where `env` is set.
    """

    def __init__(self, host: Netns, folder: Path) -> None:
        self._host = host
        self.config, self.known_hosts = folder / "config", folder / "known_hosts"
        self.key = folder / "id_ed25519"
        (folder / "bin").mkdir(parents=True)
        for name in ("ssh", "ssh-keygen"):
            _lend(name, folder / "bin" / name)
        write_test_key(self.key)
        self.public_key = run([folder / "bin/ssh-keygen", "-y", "-f", self.key]).stdout.strip()
        self.known_hosts.touch()
        self.config.write_text(
            f"IdentityFile {self.key}\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.known_hosts}\nGlobalKnownHostsFile none\n"
            "StrictHostKeyChecking yes\nUpdateHostKeys no\nBatchMode yes\nConnectTimeout 20\n"
        )
        self.env = {"PATH": f"{folder / 'bin'}:{host.env['PATH']}"}
        self.command = shlex.join(["ssh", "-F", str(self.config)])

    def trust(self, node: Node) -> None:
        """Takes the host key from the machine itself, as from its console."""
        node.wait_for_unit("sshd.socket")
        with self.known_hosts.open("a") as file:
            file.write(f"{node.ip} {node.read(f'{HOST_KEY}.pub')}")

    def run(
        self, address: str, command: str, *, stdin: str = "", check: bool = True, timeout: int = 600
    ) -> Result:
        argv = (*shlex.split(self.command), f"core@{address}", command)
        return self._host.run(*argv, stdin=stdin, check=check, env=self.env, timeout=timeout)


def _lend(name: str, script: Path) -> None:
    """Lets a program of the nodes run on this machine, whose libraries may be older."""
    libraries = [root / "usr/lib/x86_64-linux-gnu" for root in (layer(), tools.node_root())]
    loader = [f"{libraries[1]}/ld-linux-x86-64.so.2", "--library-path"]
    command = shlex.join([*loader, ":".join(map(str, libraries)), f"{layer()}/usr/bin/{name}"])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
