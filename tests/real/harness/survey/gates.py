"""Feature gates. `--help` lists the alpha and beta ones, and the others are found by asking."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.netns import Netns
from harness.process import wait_until
from harness.survey.flags import PROGRAMS, output
from harness.survey.tables import Facts

FIRST_WITH_METRICS = 26
FIRST_WITHOUT_HYPERKUBE = 17
LISTED = re.compile(r"(\w+)=true\|false \((?:(\w+) - )?default=(\w+)\)")
METRIC = re.compile(r'kubernetes_feature_enabled\{name="(\w+)",stage="\w*"\} (\d)')
# What makes each program exit just after it has set its gates.
STOP = {"kubelet": "--config=/none", "proxy": "--kube-api-burst=-1"}
# These came and became stable between two packaged releases, so no `--help` names them.
NEVER_LISTED = (
    *("DynamicProvisioningScheduling", "GCERegionalPersistentDisk", "KubeletPluginsWatcher"),
    *("PodReadinessGates", "ReadOnlyAPIDataVolumes", "StorageObjectInUseProtection"),
    *("VolumeSubpath", "ExecProbeTimeout", "RootCAConfigMap", "WarningHeaders"),
)
NOWHERE = """apiVersion: v1
kind: Config
current-context: none
contexts: [{name: none, context: {cluster: none}}]
clusters: [{name: none, cluster: {server: "http://127.0.0.1:1"}}]
"""


def _from_metrics(host: Netns, scheduler: Path) -> dict[str, bool]:
    host.path("/run/kubeconfig").write_text(NOWHERE)
    flags = ("--kubeconfig=/run/kubeconfig", "--authorization-always-allow-paths=/metrics")
    daemon = host.spawn(scheduler, "--bind-address=127.0.0.1", *flags)
    fetch = ("curl", "--fail", "--insecure", "https://127.0.0.1:10259/metrics")
    metrics = wait_until("the scheduler's metrics", lambda: host.run(*fetch).stdout)
    daemon.stop()
    wait_until("its port", lambda: not host.listening("127.0.0.1", 10259), interval=0.05)
    return {name: value == "1" for name, value in METRIC.findall(metrics)}


def _refused(
    host: Netns, folder: Path, key: str, settings: Mapping[str, bool]
) -> tuple[set[str], set[str]]:
    """The gates that a program does not know, and those that it has locked the other way."""
    unknown: set[str] = set()
    locked: set[str] = set()
    while left := settings.keys() - unknown - locked:
        value = ",".join(f"{name}={str(settings[name]).lower()}" for name in sorted(left))
        stop = STOP.get(key, "--version")
        said = output(host, folder / PROGRAMS[key], f"--feature-gates={value}", stop)
        unknown.update(re.findall(r"unrecognized (?:feature gate|key): (\w+)", said))
        locked.update(re.findall(r"cannot set feature gate (\w+) to \w+, feature is locked", said))
        if not left & (unknown | locked):
            break
    return unknown, locked


def of_kubernetes(host: Netns, folder: Path, minor: int, earlier: Iterable[str]) -> Facts:
    """`earlier` are the gates of the release before, which may have been hidden since."""
    stages: dict[str, str] = {}
    defaults: dict[str, bool] = {}
    owners: dict[str, set[str]] = {}
    for key, program in PROGRAMS.items():
        for name, stage, default in LISTED.findall(output(host, folder / program, "--help")):
            stages[name], defaults[name] = stage.lower() or "-", default == "true"
            owners.setdefault(name, set()).add(key)
    if minor >= FIRST_WITH_METRICS:
        defaults = _from_metrics(host, folder / "kube-scheduler") | defaults

    hidden = {*defaults, *earlier, *NEVER_LISTED} - stages.keys()
    unknown, locked_off = _refused(host, folder, "apiserver", dict.fromkeys(hidden, True))
    hidden -= unknown
    _, locked_on = _refused(host, folder, "apiserver", dict.fromkeys(hidden - locked_off, False))
    defaults |= dict.fromkeys(locked_on, True) | dict.fromkeys(locked_off, False)
    for key in PROGRAMS:
        lacks, _ = _refused(host, folder, key, {name: defaults.get(name, True) for name in hidden})
        for name in hidden - lacks:
            owners.setdefault(name, set()).add(key)

    facts: Facts = {}
    for name, keys in owners.items():
        state = {True: "on", False: "off", None: "?"}[defaults.get(name)]
        if name in locked_on | locked_off:
            state = f"locked-{state}"
        is_shared = len(keys) == len(PROGRAMS) or minor < FIRST_WITHOUT_HYPERKUBE
        facts[name,] = (stages.get(name, "-"), state, "*" if is_shared else ",".join(sorted(keys)))
    return facts
