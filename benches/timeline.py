"""Where the seconds went, from a node's journal and its pods' logs."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from benches.observer import Observer
from harness.bed import Node

Event = tuple[float, str]

# By the program that logs it: a pattern, and what to print for it.
JOURNAL = {
    "systemd": [
        (r"^(Start(?:ing|ed)|Finished|Stopped) ((?:kube|containerd)[\w-]*)\.service", r"\1 \2"),
        (r"^(kube[\w-]*)\.service: (Failed|Scheduled restart)", r"\1: \2"),
    ],
    "containerd": [
        (r'msg="PullImage \\"\S*/(\S+)\\""', r"pulling \1"),
        (r'ImageCreate event.*?name:\W*\S*/([\w.-]+:[\w.-]+)\\"', r"has \1"),
        (r"RunPodSandbox for \S*?[Nn]ame:\W*([\w-]+).* returns", r"sandbox for \1"),
    ],
    "kubelet": [
        (r"Successfully registered node", "the node is registered"),
        (r"just became ready", "the node is Ready"),
        (r"back-off (\w+) restarting failed container=(\S+)", r"\2 backs off for \1"),
    ],
    **{job: [(r".+", rf"{job}: \g<0>")] for job in ("download", "pull", "certificates", "addons")},
}
POD_LOGS = [
    (r"ready to serve client requests", "serves"),
    (r"Serving securely", "serves"),
    (r"[Aa]ttempting to acquire leader lease", "asks for the lease"),
    (r"[Ss]uccessfully acquired lease", "leads"),
    (r'Caches are synced.*"daemon sets"', "runs DaemonSets"),
]


def show(title: str, node: Node, observer: Observer) -> None:
    print(f"\n{'second':>7}{'gap':>6}  {title}")
    previous = observer.began
    for moment, text in sorted([*observer.events, *_journal(node), *_pods(node)]):
        if observer.began <= moment <= observer.ended:
            print(f"{moment - observer.began:>7.1f}{moment - previous:>6.1f}  {text[:100]}")
            previous = moment


def _journal(node: Node) -> Iterator[Event]:
    fields = "--output-fields=MESSAGE,SYSLOG_IDENTIFIER"
    for line in node.run("journalctl", "--boot", "--output=json", fields).stdout.splitlines():
        entry = json.loads(line)
        for pattern, text in JOURNAL.get(entry.get("SYSLOG_IDENTIFIER"), []):
            if found := re.search(pattern, str(entry["MESSAGE"])):
                yield int(entry["__REALTIME_TIMESTAMP"]) / 1e6, found.expand(text)


def _pods(node: Node) -> Iterator[Event]:
    """Each run of a container has a file, and each pattern counts once in it."""
    for log in node.path("/var/log/pods").glob("*/*/*.log"):
        lines = log.read_text(errors="replace").splitlines()
        for pattern, text in [("", "starts"), *POD_LOGS]:
            if line := next((line for line in lines if re.search(pattern, line)), None):
                moment = datetime.fromisoformat(line.split()[0]).timestamp()
                yield moment, f"{log.parent.name} {text}"
