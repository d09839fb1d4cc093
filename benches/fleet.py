"""Measures `status` and `apply --dry-run` on many nodes, which a stand-in for ssh plays."""

import argparse
import base64
import collections
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_MIB = 200
MASTERS = 3
PAGE = 500
# A node answers from files. What only masters are asked, they answer for the whole cluster.
SSH = r"""
address=${1#core@}
echo "$6 $address" >>calls
case $6 in
  probe | health) cat >/dev/null; cat "own/$address" "role/$address" ;;
  members) cat >/dev/null; cat members ;;
  api)
    call=$(tail -n 1)
    case $call in
      *'/nodes?'*) page=${call##*continue=}; cat "pages/${page%%\'*}.json" ;;
      */kubekiln-nodes*) cat records ;;
      *) for word in $call; do case $word in \'/*) echo '#kubekiln api 200' ;; esac; done ;;
    esac ;;
esac
"""


def address_of(index: int) -> str:
    return f"10.1.{index // 250}.{index % 250 + 1}"


def name_of(index: int) -> str:
    return f"master-{index}" if index < MASTERS else f"minion-{index}"


def facts_of(tree: Path, file: Path) -> str:
    """As the probe gives them. It sends the text of only some files, and this of every one."""
    path, content = f"/{file.relative_to(tree)}", file.read_bytes()
    mode = file.stat().st_mode & 0o777
    lines = [f"file {hashlib.sha256(content).hexdigest()} {mode:o} 0 root 0 root {path}"]
    lines.append(f"text {base64.b64encode(content).decode()} {path}")
    if file.name == "owned":
        enabled = (it for it in content.decode().splitlines() if it.startswith("enabled "))
        lines += (f"unit {line.split()[1]} enabled" for line in enabled)
    return "".join(f"#kubekiln {line}\n" for line in lines)


def node_object(index: int) -> dict[str, object]:
    is_master = index < MASTERS
    labels = {"node.kubernetes.io/role": "master" if is_master else "minion"}
    labels |= {f"example.com/found-{n}": "a-value-of-some-length" for n in range(10)}
    taint = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
    images = [{"names": [f"registry.example/image-{n}@sha256:{n:064}"]} for n in range(50)]
    return {
        "metadata": {"name": name_of(index), "labels": labels},
        "spec": {"taints": [taint] if is_master else []},
        "status": {
            "addresses": [{"type": "InternalIP", "address": address_of(index)}],
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3"},
            "images": images,
        },
    }


def prepare(kubekiln: str, folder: Path, count: int) -> None:
    nodes = {
        name_of(index): {"role": name_of(index).split("-")[0], "ip": address_of(index)}
        for index in range(count)
    }
    ranges = {"pod_cidr": "100.64.0.0/10", "api_address": "10.0.0.5"}
    parameters = {"kube_version": "v1.34.3", **ranges, "allow": ["no-login"], "nodes": nodes}
    (folder / "cluster.json").write_text(json.dumps(parameters))
    for words in ("secrets init secrets.yaml", "render cluster.json --format tree --out tree"):
        subprocess.run([kubekiln, *words.split()], cwd=folder, check=True, capture_output=True)
    for name in ("own", "role", "pages"):
        (folder / name).mkdir()
    ending = ("seen system flatcar 4593.2.5", "seen api", "live", "has-certificates", "probed 0")
    for index in range(count):
        tree = folder / "tree" / name_of(index)
        paths = ("hostname", "kubekiln/node.env", "kubekiln/ticket")
        own = [it for it in (tree / "etc" / path for path in paths) if it.exists()]
        (folder / "own" / address_of(index)).write_text("".join(facts_of(tree, it) for it in own))
        role = folder / "role" / address_of(index)
        if index > MASTERS:
            role.symlink_to(address_of(MASTERS))
            continue
        shared = (it for it in tree.rglob("*") if it.is_file() and it not in own)
        lines = [*(facts_of(tree, it) for it in shared), *(f"#kubekiln {it}\n" for it in ending)]
        role.write_text("".join(lines))
    for first in range(0, count, PAGE):
        items = [node_object(index) for index in range(first, min(first + PAGE, count))]
        following = {"continue": str(first + PAGE) if first + PAGE < count else ""}
        page = json.dumps({"metadata": following, "items": items})
        (folder / f"pages/{first or ''}.json").write_text(
            f"#kubekiln api {page}\n#kubekiln api 200\n"
        )
    claims = {name_of(n): f"node:{name_of(n)} - {address_of(n)}" for n in range(MASTERS, count)}
    (folder / "records").write_text(
        f"#kubekiln api {json.dumps({'data': claims})}\n#kubekiln api 200\n"
    )
    members = (f"#kubekiln member {name_of(n)} up up {n} - voter\n" for n in range(MASTERS))
    (folder / "members").write_text("".join(members))
    (folder / "ssh").write_text(SSH)


def measure(kubekiln: str, folder: Path, count: int, words: str) -> bool:
    (folder / "calls").write_text("")
    began = time.monotonic()
    with (folder / "said").open("w") as said:
        command = [kubekiln, *words.split(), "cluster.json", "--ssh", "sh ./ssh"]
        process = subprocess.Popen(command, cwd=folder, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, mib = time.monotonic() - began, usage.ru_maxrss / 1024
    if status != 0:
        sys.exit((folder / "said").read_text()[-3000:])
    calls = [line.split() for line in (folder / "calls").read_text().splitlines()]
    to_nodes = collections.Counter(to for what, to in calls if what in ("probe", "health"))
    is_once = len(to_nodes) == count and set(to_nodes.values()) == {1}
    for_cluster = len(calls) - to_nodes.total()
    print(f"| `{words}` | {to_nodes.total()} | {for_cluster} | {mib:.0f} MiB | {seconds:.1f} s |")
    return is_once and mib <= MOST_MIB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    count, kubekiln = parser.parse_args().nodes, os.environ["KUBEKILN"]
    with tempfile.TemporaryDirectory(prefix="kubekiln-fleet-") as name:
        prepare(kubekiln, Path(name), count)
        print("| Command | Calls to nodes | For the cluster, to one master | Memory | Time |")
        print("| --- | --- | --- | --- | --- |")
        met = [measure(kubekiln, Path(name), count, it) for it in ("status", "apply --dry-run")]
    if not all(met):
        sys.exit(f"a node was not asked exactly once, or a run took over {MOST_MIB} MiB")


if __name__ == "__main__":
    main()
