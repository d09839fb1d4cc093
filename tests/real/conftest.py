"""Fixtures for every suite, the tiers, and the rule that CI skips nothing."""

import contextlib
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import diagnostics, schedule, tiers, tools
from harness.heat import Heat
from harness.kubekiln import Kubekiln
from harness.machine import Unavailable

_ROOM = schedule.Room()


@pytest.fixture
def kubekiln(tmp_path: Path) -> Kubekiln:
    return Kubekiln(tmp_path / "kubekiln")


@pytest.fixture(scope="session")
def heat() -> Iterator[Heat]:
    with Heat() as engine:
        yield engine


@pytest.fixture(scope="session", autouse=True)
def _lent_programs() -> None:
    with contextlib.suppress(Unavailable):
        os.environ["PATH"] += f":{tools.host_env()['PATH']}"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--slow", action="store_true", help="add the tests that are too long for CI")
    names = [tier.name for tier in tiers.TIERS]
    parser.addoption("--tier", action="append", choices=names, help="run only this tier")
    parser.addoption("--without", action="append", choices=names, default=[], help="leave it out")


def _left_out(config: pytest.Config) -> set[str]:
    names = {tier.name for tier in tiers.TIERS}
    if config.option.tier:
        return names - set(config.option.tier)
    is_named = any(tiers.tier_of(argument).name == "slow" for argument in config.args)
    return {*config.option.without, *(() if config.option.slow or is_named else ["slow"])}


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    left_out = _left_out(config)
    items[:] = [item for item in items if tiers.tier_of(item.nodeid).name not in left_out]
    if not config.option.slow:
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    items.sort(key=lambda item: schedule.rank_of(item.nodeid))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    tiers.tier_of(item.nodeid).need()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(
    item: pytest.Item, nextitem: pytest.Item | None
) -> Generator[None, object, object]:
    _ROOM.enter(item.nodeid)
    try:
        return (yield)
    finally:
        _ROOM.leave(item.nodeid, nextitem.nodeid if nextitem else None)


def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> schedule.Lanes:
    return schedule.Lanes(config, log)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    terminalreporter.section("tiers")
    left_out = () if config.option.tier else _left_out(config)
    for line in tiers.summary(terminalreporter.stats, left_out):
        terminalreporter.line(line)


def _forbid_skip_in_ci(report: pytest.TestReport | pytest.CollectReport) -> None:
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"CI may not skip a test: {reason}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        report.outcome = "skipped"
        line = (item.location[1] or 0) + 1
        report.longrepr = (str(item.path), line, str(call.excinfo.value))
    elif report.failed and (logs := diagnostics.of_everything_open()):
        report.sections.append(("Logs", logs))
    _forbid_skip_in_ci(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _forbid_skip_in_ci(report)
    return report
