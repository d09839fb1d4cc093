"""Times one master's first boot and minor upgrade in the tests' bed, beside kubeadm's."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benches import timeline
from benches.masters import NEW, OLD, KubeadmMaster, KubekilnMaster, Master
from benches.observer import Observer
from harness import machine, openssh
from harness.bed import Bed

MASTERS: dict[str, type[Master]] = {"kubeadm": KubeadmMaster, "kubekiln": KubekilnMaster}
# What is left of the boot must not count toward the upgrade, nor be cut off: a container that runc
# has frozen on cgroup v1 outlives its node.
SETTLING_SECONDS = 20
# A new kubelet may restart the API's pod after everything has looked ready.
AFTERMATH_SECONDS = 30

Seconds = dict[str, float]


def measure(kind: type[Master], folder: Path, options: argparse.Namespace) -> Seconds:
    with Bed([NEW, OLD], layers=openssh.layers()) as bed:
        master = kind(bed, folder)
        with Observer(master, OLD) as boot:
            master.boot()
            boot.wait_until_ready()
        seconds = {"boot": boot.seconds}
        if options.timeline:
            timeline.show("boot", master.node, boot)
        time.sleep(SETTLING_SECONDS)
        if options.boot_only:
            return seconds

        master.prepare_upgrade()
        with Observer(master, NEW) as upgrade:
            master.upgrade()
            upgrade.wait_until_ready()
            time.sleep(AFTERMATH_SECONDS)
        if options.timeline:
            timeline.show("upgrade", master.node, upgrade)
        return seconds | {"upgrade": upgrade.seconds, "API away": upgrade.away}


def report(rounds: dict[str, list[Seconds]]) -> None:
    compared = len(rounds) == len(MASTERS)
    print(f"\n{'median':<10}", *(f"{name:>10}" for name in rounds), "     ratio" * compared)
    for figure in next(iter(rounds.values()))[0]:
        medians = [statistics.median(one[figure] for one in runs) for runs in rounds.values()]
        cells = [f"{median:>8.1f} s" for median in medians]
        if compared and medians[1]:
            cells.append(f"{medians[0] / medians[1]:>10.2f}")
        print(f"{figure:<10}", *cells)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run cluster", description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="how often to measure each side")
    parser.add_argument("--only", choices=MASTERS, help="measure one side")
    parser.add_argument("--boot-only", action="store_true", help="leave out the upgrade")
    parser.add_argument("--timeline", action="store_true", help="show where the seconds go")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    rounds: dict[str, list[Seconds]] = {
        name: [] for name in MASTERS if options.only in (None, name)
    }
    for _ in range(options.rounds):
        for name, runs in rounds.items():
            with tempfile.TemporaryDirectory() as folder:
                runs.append(measure(MASTERS[name], Path(folder), options))
            figures = (f"{figure} {value:.1f} s" for figure, value in runs[-1].items())
            print(f"{name}: {', '.join(figures)}", flush=True)
    report(rounds)


if __name__ == "__main__":
    try:
        main()
    except machine.Unavailable as error:
        raise SystemExit(f"this benchmark {error}") from None
