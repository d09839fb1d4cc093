"""Times every command on an input and on one ten times its size, along each axis."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MOST_GROWTH = 15
MOST_FLEET_MIB = 120
# Below this, the clock's ticks decide the ratio.
LEAST_SECONDS = 0.02

Settings = dict[str, object]

# Each may use what an earlier one of its list has written.
ANY_CLUSTER = {
    "check": "check cluster.json",
    "explain": "explain cluster.json",
    "artifacts": "artifacts cluster.json",
    "render": "render cluster.json --out out",
    "render tree": "render cluster.json --format tree --out scratch",
    "render script": "render cluster.json --format script --out scratch",
    "netboot": "netboot cluster.json --base-url http://10.0.0.2 --out scratch"
    " --set netboot.os_version=4459.2.0 --set allow=diskless-master",
    "golden update": "golden update cluster.json --dir golden",
    "golden check": "golden check cluster.json --dir golden --set extra_args.kubelet.v=3",
}
ONE_NODE = {
    "render cloud-config": "render cluster.json --format cloud-config --out scratch",
    "show": "show out/node-0.ign",
    "lint": "lint out/node-0.ign",
    "diff": "diff out/node-0.ign out/node-1.ign",
}
STACK = {
    "render heat": "render stack.json --format heat --out scratch",
    "render magnum": "render stack.json --format magnum --out scratch",
    "golden update heat": "golden update stack.json --set format=heat --dir scratch",
}


def nodes(count: int, own: Callable[[int], Settings] = lambda _: {}) -> Settings:
    def node(n: int) -> Settings:
        place = {
            "ip": f"10.0.{1 + n // 250}.{1 + n % 250}",
            "mac": f"52:54:00:00:{n // 256:02x}:{n % 256:02x}",
        }
        return {"role": "minion" if n else "master", **place, **own(n)}

    return {"nodes": {f"node-{n}": node(n) for n in range(count)}}


def unit(n: int) -> Settings:
    after = f"[Unit]\nAfter=job-{n - 1}.service\n" if n else ""
    return {"content": f"{after}[Service]\nExecStart=/usr/bin/echo {n}\n"}


def units(count: int) -> Settings:
    return {"units": {f"job-{n}.service": unit(n) for n in range(count)}}


def kubelet_field(n: int) -> Settings:
    return {"kubelet_config": {"kubeAPIBurst": 100 + n}}


def files(count: int, **more: object) -> Settings:
    return {"files": {f"/etc/site/{n}": {"content": f"{n}\n", **more} for n in range(count)}}


def addons(count: int) -> Settings:
    def addon(n: int) -> Settings:
        digest = hashlib.sha256(str(n).encode()).hexdigest()
        return {"url": f"https://addons.example/{n}/install.yaml", "sha256": digest}

    return {"addons": {"manifests": [addon(n) for n in range(count)]}}


@dataclass
class Axis:
    larger: int
    settings: Callable[[int], Settings]
    commands: dict[str, str]
    most_mib: int | None = None


def fleet(own: Callable[[int], Settings]) -> Axis:
    return Axis(5000, lambda count: nodes(count, own), ANY_CLUSTER, MOST_FLEET_MIB)


AXES = {
    "nodes": fleet(lambda _: {}),
    "own file": fleet(lambda n: {"files": {"/etc/asset": {"content": f"{n}\n"}}}),
    "own unit": fleet(lambda n: {"units": {f"job-{n}.service": unit(0)}}),
    "own kubelet field": fleet(kubelet_field),
    "own flag": fleet(lambda n: {"extra_args": {"kubelet": {"provider-id": f"metal://{n}"}}}),
    "own sysctl": fleet(lambda n: {"sysctls": {"vm.max_map_count": 70000 + n}}),
    "own kubelet field, 250 shared units": Axis(
        5000,
        lambda count: nodes(count, kubelet_field) | units(250),
        {name: ANY_CLUSTER[name] for name in ("check", "render")},
        MOST_FLEET_MIB,
    ),
    "pools": Axis(
        30,
        lambda count: {"pools": {f"p{n}": {"labels": {"kind": f"k{n}"}} for n in range(count)}},
        ANY_CLUSTER | STACK,
    ),
    "files": Axis(2000, files, ANY_CLUSTER | ONE_NODE | STACK),
    "units": Axis(2000, units, ANY_CLUSTER | ONE_NODE | STACK),
    "add-ons": Axis(2000, addons, ANY_CLUSTER | ONE_NODE | STACK),
    "findings": Axis(2000, lambda count: files(count, owner="nobody-here"), ANY_CLUSTER | ONE_NODE),
}


@dataclass
class Cost:
    seconds: float
    mib: float


def cost_of(kubekiln: str, words: str, folder: Path) -> Cost:
    with (folder / "said").open("w") as said:
        command = [kubekiln, *words.split()]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"failed: kubekiln {words}\n{(folder / 'said').read_text()[-2000:]}")
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def costs(kubekiln: str, axis: Axis, count: int) -> dict[str, Cost]:
    common = {"kube_version": "v1.34.3", "pod_cidr": "10.64.0.0/10", "max_user_data_bytes": 0}
    cluster = {**common, "api_address": "10.0.0.5", **nodes(2), **axis.settings(count)}
    # Without hosting, the larger inputs would not fit in user data.
    stack = {**common, "user_data_url": "https://files.example/prod", **axis.settings(count)}
    with tempfile.TemporaryDirectory(prefix="kubekiln-growth-") as name:
        folder = Path(name)
        (folder / "cluster.json").write_text(json.dumps(cluster))
        (folder / "stack.json").write_text(json.dumps(stack))
        cost_of(kubekiln, "secrets init secrets.yaml", folder)
        return {name: cost_of(kubekiln, words, folder) for name, words in axis.commands.items()}


def growth_of(smaller: Cost, larger: Cost) -> float:
    return larger.seconds / max(smaller.seconds, LEAST_SECONDS)


def measure(kubekiln: str, axis: Axis) -> tuple[dict[str, Cost], dict[str, Cost]]:
    """A busy host can double one run's time. So what grew too much gets a second run."""
    smaller, larger = (costs(kubekiln, axis, it) for it in (axis.larger // 10, axis.larger))
    if any(growth_of(smaller[name], cost) > MOST_GROWTH for name, cost in larger.items()):
        for name, again in costs(kubekiln, axis, axis.larger).items():
            larger[name] = min(larger[name], again, key=lambda cost: cost.seconds)
    return smaller, larger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--axis", choices=AXES, action="append")
    chosen, kubekiln = parser.parse_args().axis or AXES, os.environ["KUBEKILN"]
    misses = 0
    print("| Axis | Command | CPU at a tenth | CPU | Growth | Memory | |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name in chosen:
        axis = AXES[name]
        smaller, larger = measure(kubekiln, axis)
        for command, cost in larger.items():
            growth = growth_of(smaller[command], cost)
            is_missed = growth > MOST_GROWTH or cost.mib > (axis.most_mib or cost.mib)
            misses += is_missed
            print(
                f"| {name}, {axis.larger} | {command} | {smaller[command].seconds:.2f} s"
                f" | {cost.seconds:.2f} s | {growth:.1f} | {cost.mib:.0f} MiB"
                f" | {'missed' if is_missed else ''} |",
                flush=True,
            )
    if misses:
        sys.exit(f"{misses} grew over {MOST_GROWTH} times, or took over {MOST_FLEET_MIB} MiB")


if __name__ == "__main__":
    main()
