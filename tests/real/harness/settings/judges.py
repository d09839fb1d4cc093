"""Starts the real programs with a settings file, on a booted node, and says whether they run."""

import json
import re
import shlex
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import tools
from harness.bed import Bed

FOLDER = "/etc/kubernetes/config"
KUBECONFIG = f"{FOLDER}/nowhere.yaml"
NOWHERE = {
    "apiVersion": "v1",
    "kind": "Config",
    "current-context": "none",
    "contexts": [{"name": "none", "context": {"cluster": "none", "user": "none"}}],
    "clusters": [{"name": "none", "cluster": {"server": "https://127.0.0.1:1"}}],
    "users": [{"name": "none", "user": {"token": "none"}}],
}
ENDED = "the candidate has ended"
# Only systemd can start a process in the node's own control groups.
UNIT = """[Unit]
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/sh /run/candidate.sh
ExecStop=/bin/sh /run/stop-candidate.sh
KillSignal=SIGKILL
Delegate=yes
"""
# Some settings make a program leave the unit's control group, where systemd would not find it.
STOP = "while read -r id </run/candidate.pid; do kill -KILL $id; sleep 0.02; done 2>/dev/null"
NEW_KEY = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca"


class Judge:
    """Each method returns the program's complaint, or "" if it started."""

    def __init__(self, bed: Bed) -> None:
        self.node = bed.boot("judge", '{"ignition": {"version": "3.3.0"}}', "10.77.0.2")
        self._write("/etc/systemd/system/candidate.service", UNIT)
        self._write("/run/stop-candidate.sh", f"{STOP}; true")
        self._write(KUBECONFIG, json.dumps(NOWHERE))
        self._write("/etc/kubernetes/ssl/ca.pem", "")
        self._write("/run/systemd/resolve/resolv.conf", "")
        outputs = ("-keyout", f"{FOLDER}/key.pem", "-out", "/etc/kubernetes/ssl/ca.pem")
        self.node.run("openssl", *NEW_KEY.split(), *outputs)
        self.node.run("systemctl", "daemon-reload")
        self._has_etcd = False
        self._containerd = ""

    def _write(self, path: str, text: str) -> None:
        self.node.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.node.path(path).write_text(text)

    def _set_containerd(self, verb: str) -> None:
        if self._containerd != verb:
            self.node.run("systemctl", verb, "containerd")
            self._containerd = verb

    def _installed(self, program: Path, version: str) -> str:
        inside = f"/opt/{version}/{program.name}"
        if not self.node.path(inside).exists():
            self.node.path(inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program, self.node.path(inside))
        return inside

    def _start(self, argv: Sequence[str], files: Mapping[str, str], started: str) -> str:
        """Runs it until its log matches `started`, and a moment longer. Returns the log."""
        for path, text in files.items():
            self._write(path, text)
        script = f"""exec >/run/candidate.log 2>&1
            {shlex.join(argv)} & echo $! >/run/candidate.pid
            wait; rm /run/candidate.pid; echo {ENDED}"""
        self._write("/run/candidate.sh", script)
        self._write("/run/candidate.log", "")
        self.node.run("systemctl", "start", "candidate")
        deadline = time.monotonic() + 60
        log = ""
        while ENDED not in log and time.monotonic() < deadline:
            time.sleep(0.03)
            log = self.node.path("/run/candidate.log").read_text(errors="replace")
            if re.search(started, log):
                deadline = min(deadline, time.monotonic() + 0.2)
        self.node.run("systemctl", "stop", "candidate")
        for path in files:
            self.node.path(path).unlink()
        return log if re.search(started, log) else f"{log}\n{ENDED}"

    def kubelet(self, version: str, config: Mapping[str, Any], flags: Sequence[str]) -> str:
        self._set_containerd("start")
        for state in self.node.path("/var/lib/kubelet").glob("*_state"):
            state.unlink()
        program = self._installed(tools.kubernetes(version) / "kubelet", version)
        path = "/etc/kubernetes/kubelet.yaml"
        argv = [program, f"--config={path}", f"--kubeconfig={KUBECONFIG}", *flags]
        # The last thing that it starts, after the container and eviction managers.
        return _complaint(self._start(argv, {path: json.dumps(config)}, "Kubelet Plugin Manager"))

    def containerd(self, major: int, config: str) -> tuple[str, bool]:
        """Also whether it says that it ignores a key, which only containerd 2 does."""
        self._set_containerd("stop")
        program = self._installed(tools.containerd(major), str(major))
        path = "/etc/containerd/candidate.toml"
        log = self._start([program, f"--config={path}"], {path: config}, "successfully booted")
        failure = re.search(r"failed to load plugin.*\.cri\b.*", log)
        lacks_cri = "" if "Start subscribing containerd event" in log else "no CRI service"
        complaint = _complaint(log) or (failure[0] if failure else lacks_cri)
        return complaint, "Ignoring unknown key" in log

    def apiserver(self, version: str, files: Mapping[str, str], flags: Sequence[str]) -> str:
        if not self._has_etcd:
            etcd = self._installed(tools.node_root() / "usr/bin/etcd", "etcd")
            self.node.run("systemd-run", etcd, "--data-dir=/run/etcd")
            self._has_etcd = True
        argv = [
            self._installed(tools.kubernetes(version) / "kube-apiserver", version),
            "--etcd-servers=http://127.0.0.1:2379",
            "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
            "--service-account-key-file=/etc/kubernetes/ssl/ca.pem",
            f"--service-account-signing-key-file={FOLDER}/key.pem",
        ]
        return _complaint(self._start([*argv, *flags], files, "Serving securely"))

    def scheduler(self, version: str, files: Mapping[str, str], flags: Sequence[str]) -> str:
        program = self._installed(tools.kubernetes(version) / "kube-scheduler", version)
        return _complaint(self._start([program, *flags], files, "Serving securely"))


def _complaint(log: str) -> str:
    if ENDED not in log:
        return ""
    panic = re.search(r"(?m)^\s*panic: .*", log)
    lines = log.replace(ENDED, "").strip().splitlines() or ["it says nothing"]
    return (panic[0] if panic else lines[-1])[:400]
