"""Says whether a real program accepts given flags and files.

The program runs as a rendered master would start it, in a namespace with no route out, beside
whichever of etcd, the API server and containerd it needs. It is stopped as soon as it has
logged the line that follows its last check of its settings.

    with Oracle(kubekiln, "1.34.3") as oracle:
        verdict = oracle.ask("kubelet", {"max-pods": "lots"})
        assert not verdict.accepted, verdict.said
"""

import contextlib
import itertools
import json
import os
import re
import shlex
import ssl
import subprocess
import time
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness import nodeos, tools
from harness.kubekiln import Kubekiln, Layer
from harness.netns import Daemon, Netns
from harness.process import tail, wait_until

NODE, ADDRESS = "master-0", "10.0.0.10"
CERTIFICATES = "/etc/kubernetes/ssl"
KUBELET_CONFIG = "/etc/kubernetes/kubelet.yaml"
ADMINISTRATOR = "/etc/kubernetes/config/admin-kubeconfig.yaml"
BINARIES = {
    "etcd": "etcd",
    "apiserver": "kube-apiserver",
    "controller_manager": "kube-controller-manager",
    "scheduler": "kube-scheduler",
    "proxy": "kube-proxy",
    "kubelet": "kubelet",
}
NEEDS = {
    "etcd": (),
    "apiserver": ("etcd",),
    "controller_manager": ("etcd", "apiserver"),
    "scheduler": ("etcd", "apiserver"),
    "proxy": ("etcd", "apiserver"),
    "kubelet": ("containerd",),
}
# The kubelet goes on until it finds that it cannot make cgroups here.
# This machine's kernel may lack what kube-proxy's other modes need.
# The controller manager fills its caches only when every controller has taken its settings.
STARTED = {
    "etcd": r"now serving peer/client/metrics",
    "apiserver": r"Serving securely on",
    "controller_manager": r"Caches are synced\W+(for |controller\W+)(deployment|job|TTL|node)",
    "scheduler": r"acquire leader lease",
    "proxy": r"Starting service config controller|Using (ipvs|nftables) Proxier|the IPVS proxier",
    "kubelet": r"Failed to start ContainerManager.*(read-only|systemd not running|no such file)",
    "containerd": r"containerd successfully booted",
}
# At its usual rate of requests, the controller manager takes ten seconds to start.
HASTE = {"controller_manager": ("--kube-api-qps=2000", "--kube-api-burst=2000")}
LEASES = "apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
NODE_OBJECT = {
    "metadata": {"name": NODE},
    "spec": {"podCIDR": "10.100.0.0/24"},
    "status": {"addresses": [{"type": "InternalIP", "address": ADDRESS}]},
}
# Some settings keep a program from logging its line. If it lasts this long, it has not refused.
PATIENCE = 30
POLL = 0.1

# As in `extra_args`: None removes a flag, and a list repeats it.
Flags = Mapping[str, str | Sequence[str] | None]


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    log: str

    @property
    def said(self) -> str:
        """The end of the log, or the start of a crash."""
        crash = re.search(r"^(panic: |F\d{4} |Error: |invalid |flag provided).*", self.log, re.M)
        return crash[0][:500] if crash else tail(self.log, 3)


def cluster(version: str) -> dict[str, object]:
    """The parameters that every question starts from."""
    return {"kube_version": f"v{version}", "nodes": {NODE: {"role": "master", "ip": ADDRESS}}}


def command_line(tree: Path, program: str) -> list[str]:
    """A program's flags in a master's folder from `--format tree`."""
    if program == "kubelet":
        unit = (tree / "etc/systemd/system/kubelet.service").read_text().replace("\\\n", "")
        line = unit.partition("/usr/bin/env /opt/bin/kubelet")[2].partition("\n")[0]
        line = line.replace("${NODE_NAME}", NODE).replace("${NODE_IPS}", ADDRESS)
        words = shlex.split(line.replace("$REGISTRATION_FLAGS", ""))
        return [word.replace("%%", "%").replace("$$", "$") for word in words]
    folder = "addons" if program == "proxy" else "manifests"
    manifest = tree / f"etc/kubernetes/{folder}/{BINARIES[program]}.yaml"
    pod = list(yaml.safe_load_all(manifest.read_text()))[-1]
    words = pod["spec"].get("template", pod)["spec"]["containers"][0]["command"][1:]
    return [word.replace("$(NODE)", NODE).replace("$$", "$") for word in words]


class Oracle(Netns):
    """`layers` go over `cluster(version)`. To judge what they render, ask with no flags."""

    def __init__(self, kubekiln: Kubekiln, version: str, *layers: Layer) -> None:
        self._programs = tools.kubernetes(version)
        self._etcd = tools.node_root() / "usr/bin/etcd"
        tree = kubekiln.render(cluster(version), *layers, format="tree") / NODE
        self._rendered = {program: command_line(tree, program) for program in BINARIES}
        share = [self._programs.parent, self._etcd.parent]
        super().__init__(ADDRESS, tree=tree, hostname=NODE, layers=nodeos.layers(), share=share)
        self._running: dict[str, Daemon] = {}
        self._serial = itertools.count()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        self.run("sh", "-ec", _PREPARE)
        self.run("/opt/kubekiln/bin/identify")
        self.run("/opt/kubekiln/bin/certificates")
        # The kubelet must not start the static pods.
        self.run("mv", "/etc/kubernetes/manifests", "/run/manifests")
        self.run("mkdir", "/etc/kubernetes/manifests")
        self.run("cp", ADMINISTRATOR, "/etc/kube-proxy/kubeconfig")

    def rendered(self, program: str) -> list[str]:
        """The flags that kubekiln gives a program, which is named as in `extra_args`."""
        return list(self._rendered[program])

    def ask(
        self,
        program: str,
        flags: Flags | None = None,
        files: Mapping[str, str] | None = None,
        linger: float = 0,
    ) -> Verdict:
        """Runs `program` with `flags` over the rendered ones. `files` last for this one run.

        A value can also crash a program just after its start. To see that, `linger` for some
        seconds. The kubelet never lasts here, so it does not linger.
        """
        flags = flags or {}
        words = [word for word in self.rendered(program) if word[2:].split("=")[0] not in flags]
        for name, value in flags.items():
            values = [value] if isinstance(value, str) else value or []
            words += [f"--{name}={one}" for one in values]
        return self.ask_command_line(program, words, files, linger)

    def ask_command_line(
        self,
        program: str,
        words: Sequence[str],
        files: Mapping[str, str] | None = None,
        linger: float = 0,
    ) -> Verdict:
        """The same for a whole list of flags."""
        self._keep_running(NEEDS[program])
        before = {path: self._swap(path, text) for path, text in (files or {}).items()}
        try:
            daemon = self._start(program, [*HASTE.get(program, ()), *words])
            accepted = self._has_started(program, daemon)
            if accepted and linger and program != "kubelet":
                with contextlib.suppress(subprocess.TimeoutExpired):
                    daemon.wait(linger)
                accepted = daemon.running
            verdict = Verdict(accepted, daemon.log())
            self._stop(daemon)
            return verdict
        finally:
            for path, text in before.items():
                self._swap(path, text)

    def _swap(self, inside: str, text: str | None) -> str | None:
        path = self.path(inside)
        before = path.read_text() if path.exists() else None
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return before

    def _keep_running(self, needed: Sequence[str]) -> None:
        for name in [name for name in self._running if name not in needed]:
            self._stop(self._running.pop(name))
        for name in (name for name in needed if name not in self._running):
            words = [] if name == "containerd" else self.rendered(name)
            daemon = self._running[name] = self._start(name, words)
            assert self._has_started(name, daemon), f"{name} did not start:\n{tail(daemon.log())}"
            if name == "apiserver":
                wait_until("the API server", lambda: self._call("GET", "readyz"), 180)

    def _start(self, program: str, words: Sequence[str]) -> Daemon:
        if program in ("controller_manager", "scheduler"):
            # The last run never gave its lease back.
            self._call("DELETE", LEASES)
            self._call("DELETE", "api/v1/nodes")
        if program == "proxy":
            self._call("POST", "api/v1/nodes", NODE_OBJECT)
        binary: str | Path = program
        if program in BINARIES:
            binary = self._etcd if program == "etcd" else self._programs / BINARIES[program]
        state = {"etcd": "/var/lib/etcd", "kubelet": "/var/lib/kubelet/*_state"}.get(program, "")
        # Relative paths land in a folder that no other run sees.
        script = f'{_STAY_NICE}; rm -rf {state}; mkdir "$0"; cd "$0"; exec "$@"'
        folder = f"/run/question-{next(self._serial)}"
        return self.spawn("sh", "-ec", script, folder, binary, *words, name=program)

    def _has_started(self, program: str, daemon: Daemon) -> bool:
        waited = 0.0
        while waited < PATIENCE:
            is_running = daemon.running
            if re.search(STARTED[program], daemon.log()):
                return True
            if not is_running:
                return False
            time.sleep(POLL)
            # On a crowded machine, the program gets less of each second.
            waited += POLL / max(1, os.getloadavg()[0] / (4 * (os.cpu_count() or 1)))
        return True

    def _stop(self, daemon: Daemon) -> None:
        daemon.stop_and_free_ports()
        self._daemons.remove(daemon)

    def _call(self, method: str, path: str, body: object = None) -> bool:
        """Whether the API server took a request from the administrator."""
        context = ssl.create_default_context(cafile=self.path(f"{CERTIFICATES}/ca.pem"))
        admin = self.path(f"{CERTIFICATES}/admin")
        context.load_cert_chain(f"{admin}.pem", f"{admin}-key.pem")
        data = json.dumps(body).encode() if body else None
        headers = {"Content-Type": "application/json"}
        url = f"https://{ADDRESS}:6443/{path}"
        request = urllib.request.Request(url, data, headers, method=method)
        direct = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        try:
            with self.call(lambda: urllib.request.build_opener(*direct).open(request, timeout=30)):
                return True
        except OSError:
            return False


# A daemon has a session of its own, which the kernel schedules with no regard to `nice`.
_STAY_NICE = "[ ! -w /proc/self/autogroup ] || nice > /proc/self/autogroup || true"
_PREPARE = """
mkdir -p /run/systemd/resolve /etc/kube-proxy
# A value may be taken for a host's name. It is looked up here, where nothing answers.
rm -f /etc/resolv.conf
echo nameserver 127.0.0.1 | tee /etc/resolv.conf /run/systemd/resolve/resolv.conf
echo 0123456789abcdef0123456789abcdef > /etc/machine-id
# The kubelet reads cgroups. It cannot change these. A user namespace may see only its own.
groups="mount -t cgroup2 -o ro none /sys/fs/cgroup"
$groups 2>/dev/null || unshare --cgroup $groups
# kube-proxy sets the size of the connection table, which is the machine's.
echo 0 > /run/conntrack-max
limit=/proc/sys/net/netfilter/nf_conntrack_max
[ ! -e $limit ] || mount --bind /run/conntrack-max $limit
# It also reads this, which only the real root may. A size that is large enough is left alone.
size=/sys/module/nf_conntrack/parameters/hashsize
echo 16777216 > /run/conntrack-size
[ ! -e $size ] || [ -r $size ] || mount --bind /run/conntrack-size $size
"""
