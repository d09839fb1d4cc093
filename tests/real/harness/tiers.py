"""The tiers of tests/real: what each needs of the machine, and how each fared."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import pytest

from harness import machine


@dataclass(frozen=True)
class Tier:
    name: str
    # Files and folders in tests/real.
    suites: tuple[str, ...]
    need: Callable[[], None] = machine.need_namespaces


# The longest come first, so that no worker is left alone with one at the end.
TIERS = (
    Tier("slow", ("slow",), machine.need_root),
    Tier("day-two", ("day_two", "test_masters.py", "test_following.py"), machine.need_root),
    Tier("vms", ("test_vm*", "test_try*"), machine.need_root),
    Tier(
        "clusters",
        (
            *("five_nodes", "test_cluster*", "test_update.py", "test_runner.py", "production"),
            *("test_settings.py", "test_host_*", "test_etcd_backup.py"),
        ),
        machine.need_root,
    ),
    Tier("classic", ("test_classic_boot.py",), machine.need_root),
    Tier(
        "heat",
        ("test_heat*", "test_magnum_conductor.py", "test_magnum_driver.py"),
        machine.need_linux_amd64,
    ),
    Tier(
        "validators",
        (
            *("test_*consumers.py", "test_current_passthrough.py"),
            *("test_escaping.py", "test_unit_order.py"),
        ),
    ),
    Tier(
        "tools",
        (
            *("test_action.py", "test_adoption.py", "test_disk.py", "test_harness.py"),
            *("test_reports.py", "test_schedule.py", "test_workflows.py"),
        ),
        machine.need_linux_amd64,
    ),
    Tier("programs", ("test_update_plan.py", "test_addon_forms.py", "test_flags.py", "*")),
)
OUTCOMES = {"passed": "passed", "failed": "failed", "error": "failed", "skipped": "skipped"}


def suite_of(test: str) -> str:
    """The file or folder in tests/real. Its tests share what they boot."""
    parts = Path(test.partition("::")[0]).parts
    return parts[2] if parts[:2] == ("tests", "real") and len(parts) > 2 else parts[-1]


def tier_of(test: str) -> Tier:
    suite = suite_of(test)
    return next(tier for tier in TIERS if any(fnmatch(suite, one) for one in tier.suites))


def summary(reports: dict[str, list[pytest.TestReport]], left_out: Iterable[str]) -> list[str]:
    counts: dict[Tier, Counter[str]] = {tier: Counter() for tier in TIERS}
    reasons: dict[Tier, Counter[str]] = {tier: Counter() for tier in TIERS}
    for category, outcome in OUTCOMES.items():
        for report in reports.get(category, []):
            tier = tier_of(report.nodeid)
            counts[tier][outcome] += 1
            if isinstance(report.longrepr, tuple):
                reasons[tier][report.longrepr[2].removeprefix("Skipped: ")] += 1
    lines = []
    for tier in reversed(TIERS):
        if counts[tier]:
            said = ", ".join(f"{count} {outcome}" for outcome, count in counts[tier].items())
            lines.append(f"{tier.name:<11}{said}")
            lines += [f"{'':<11}  {count}: {reason}" for reason, count in reasons[tier].items()]
        elif tier.name in left_out:
            fix = "add --slow" if tier.name == "slow" else f"drop --without={tier.name}"
            lines.append(f"{tier.name:<11}left out: {fix} to run it")
    return lines
