"""Times kubekiln and its peers by turns, and prints the medians and their ratios."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

VERSION = "1.34.3"
ROUNDS = 9
SIZES = (3, 500, 5000)
COMPARED = ("check 3", "render 3", "render 5000", "golden check 5000")


@dataclass
class Case:
    command: list[str | Path]
    # Removed after each run, so that every run writes all of it.
    output: Path | None = None
    # What the output folder holds at the start. With none, it does not exist.
    earlier: Path | None = None
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0

    def run(self, env: dict[str, str]) -> None:
        if self.earlier and self.output:
            subprocess.run(["cp", "-a", self.earlier, self.output], check=True)
            os.sync()
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(self.command, stdout=quiet, stderr=quiet, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        self.seconds.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"failed: {' '.join(map(str, self.command))}")
        self.peak_mib = max(self.peak_mib, usage.ru_maxrss / 1024)
        if self.output:
            shutil.rmtree(self.output)
        os.sync()

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def parameters(nodes: int) -> str:
    masters = 1 if nodes == 3 else 3
    lines = [
        f"kube_version: v{VERSION}",
        "pod_cidr: 10.64.0.0/10",
        "api_address: 10.0.0.5",
        "nodes:",
    ]
    for n in range(nodes):
        role = "master" if n < masters else "minion"
        lines.append(f"  {role}-{n}: {{role: {role}, ip: 10.0.{1 + n // 250}.{1 + n % 250}}}")
    return "\n".join(lines) + "\n"


def varied_parameters(nodes: int) -> str:
    """Each node has its own labels, MAC address, VLAN and one small file."""
    lines = parameters(nodes).splitlines()[:3]
    lines += [
        "network: {interface: eno1, subnet: 10.0.0.0/16, gateway: 10.0.0.1, dns: [10.0.0.2]}",
        "nodes:",
    ]
    for n in range(nodes):
        role = "master" if n < 3 else "minion"
        lines += [
            f"  {role}-{n}:",
            f"    role: {role}",
            f"    ip: 10.0.{1 + n // 250}.{1 + n % 250}",
            f'    mac: "52:54:00:00:{n // 256:02x}:{n % 256:02x}"',
            f"    labels: {{rack: r{n // 40}, serial: s{n}}}",
            f"    network: {{vlan: {1 + n % 4000}}}",
            f'    files: {{/etc/asset: {{content: "tag={n}\\n"}}}}',
        ]
    return "\n".join(lines) + "\n"


def varied_cases(kubekiln: str, work: Path) -> dict[str, Case]:
    params, kept, golden, out = (work / name for name in ("varied", "kept", "golden", "out"))
    params.write_text(varied_parameters(SIZES[-1]))
    for command in (
        ("render", params, "--out", kept),
        ("golden", "update", params, "--dir", golden),
    ):
        subprocess.run([kubekiln, *command], check=True, capture_output=True)
    settings = ("--set", "netboot.os_version=4459.2.0", "--set", "allow=diskless-master")
    netboot = ("--base-url", "http://10.0.0.2", *settings)
    change = ("--set", "kubernetes_port=443")
    return {
        "replace varied": Case([kubekiln, "render", params, *change, "--out", out], out, kept),
        "render varied": Case([kubekiln, "render", params, "--out", out], out),
        "cp -r varied": Case(["cp", "-r", kept, out], out),
        "golden check varied": Case([kubekiln, "golden", "check", params, "--dir", golden]),
        "script varied": Case([kubekiln, "render", params, "--format=script", "--out", out], out),
        "netboot varied": Case([kubekiln, "netboot", params, *netboot, "--out", out], out),
    }


def prepare(kubekiln: str, kubeadm: str, work: Path) -> dict[str, Case]:
    def once(*command: str | Path) -> None:
        subprocess.run([kubekiln, *command], check=True, capture_output=True)

    phase = ["init", "phase", "control-plane", "all", "--dry-run"]
    settings = [f"--kubernetes-version=v{VERSION}", "--apiserver-advertise-address=10.0.0.10"]
    cases = {"kubeadm": Case([kubeadm, *phase, *settings])}
    once("secrets", "init", work / "secrets.yaml")
    out = work / "out"
    for size in SIZES:
        params, kept, golden = (work / f"{name}-{size}" for name in ("params", "kept", "golden"))
        params.write_text(parameters(size))
        cases[f"render {size}"] = Case([kubekiln, "render", params, "--out", out], out)
        if size == 3:
            cases["check 3"] = Case([kubekiln, "check", params])
        else:
            once("render", params, "--out", kept)
            once("golden", "update", params, "--dir", golden)
            cases[f"cp -r {size}"] = Case(["cp", "-r", kept, out], out)
            cases[f"golden check {size}"] = Case(
                [kubekiln, "golden", "check", params, "--dir", golden]
            )
    return cases | varied_cases(kubekiln, work)


def baseline_cases(baseline: str, cases: dict[str, Case]) -> dict[str, Case]:
    """The same work for another build of kubekiln."""
    return {
        f"{name}, baseline": Case([baseline, *cases[name].command[1:]], cases[name].output)
        for name in COMPARED
    }


def report(cases: dict[str, Case]) -> None:
    print(f"{'case':<28}{'median ms':>10}{'least':>9}{'most':>9}{'peak MiB':>10}")
    for name, case in cases.items():
        times = [1000 * value for value in (case.median, min(case.seconds), max(case.seconds))]
        print(f"{name:<28}{times[0]:>10.1f}{times[1]:>9.1f}{times[2]:>9.1f}{case.peak_mib:>10.0f}")

    def ratio(first: str, second: str) -> float:
        return cases[first].median / cases[second].median

    print()
    for what, value in [
        ("kubeadm / render 3", ratio("kubeadm", "render 3")),
        ("kubeadm / one of 5000", 5000 * ratio("kubeadm", "render 5000")),
        ("render 5000 / 500", ratio("render 5000", "render 500")),
        ("golden check 5000 / 500", ratio("golden check 5000", "golden check 500")),
        ("render / cp -r, 500", ratio("render 500", "cp -r 500")),
        ("render / cp -r, 5000", ratio("render 5000", "cp -r 5000")),
        ("render / cp -r, varied", ratio("render varied", "cp -r varied")),
    ]:
        print(f"{what:<26}{value:>8.1f}")
    for name in COMPARED:
        if f"{name}, baseline" in cases:
            print(f"{name + ' / baseline':<30}{ratio(name, f'{name}, baseline'):>5.2f}")


def main() -> None:
    if sys.argv[1:] == ["--find-kubeadm"]:
        from harness import tools

        print(tools.kubernetes(VERSION) / "kubeadm")
        return
    kubekiln, kubeadm, folder = sys.argv[1:]
    with tempfile.TemporaryDirectory(dir=folder) as name:
        work = Path(name)
        cases = prepare(kubekiln, kubeadm, work)
        if baseline := os.environ.get("KUBEKILN_BASELINE"):
            cases |= baseline_cases(baseline, cases)
        # Otherwise a dry run writes under /etc/kubernetes.
        env = {"PATH": os.environ["PATH"], "KUBEADM_INIT_DRYRUN_DIR": str(work / "kubeadm")}
        for _ in range(ROUNDS):
            for case in cases.values():
                case.run(env)
        report(cases)


if __name__ == "__main__":
    main()
