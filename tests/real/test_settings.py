"""kubekiln refuses the settings files that the real programs refuse, and no others.

A seeded sample of the cases runs. KUBEKILN_ALL_SETTINGS=1 runs them all, which takes about an
hour. `-s` prints the figures.
"""

import os
import random

import pytest

from harness.bed import Bed
from harness.settings import cases
from harness.settings.judges import Judge

VERSIONS = ("1.29.4", "1.34.3")
RUNS_ALL = os.environ.get("KUBEKILN_ALL_SETTINGS") == "1"
# The kubelet starts with a misspelt driver, as if it were cgroupfs. kubekiln still refuses it.
ON_PURPOSE = {'{"cgroupDriver": "bogus"}', '{"cgroupDriver": "system"}'}


@pytest.fixture(scope="module")
def judge():
    with Bed(VERSIONS) as bed:
        yield Judge(bed)


def compare(kubekiln, judge, every_case, sample, may_miss=0.05):
    """The first case must work. It runs again at the end, in case another has spoilt the node."""
    control, *others = every_case
    if not RUNS_ALL:
        # A wrong type is the easy thing to find, so the sample has few of those.
        draw = random.Random(1).sample
        ill_typed = [case for case in others if not case.is_well_typed]
        others = draw([case for case in others if case.is_well_typed], sample)
        others += draw(ill_typed, min(len(ill_typed), sample // 4))
    verdicts = [(case, case.ask(judge), cases.refusal(kubekiln, case)) for case in others]
    assert (control.ask(judge), cases.refusal(kubekiln, control)) == ("", "")

    refused = [case for case, real, _ in verdicts if real]
    missed = {case.name: real for case, real, ours in verdicts if real and not ours}
    print(f"\n{len(verdicts)} cases, {len(refused)} refused, {len(missed)} missed: {missed}")
    too_strict = {case.name: ours for case, real, ours in verdicts if ours and not real}
    assert too_strict.keys() <= ON_PURPOSE, too_strict
    assert refused
    # In a small sample, one miss can be more than that share.
    assert len(missed) <= max(1, len(refused) * may_miss), missed


@pytest.mark.parametrize("version", VERSIONS)
def test_the_kubelet_agrees(kubekiln, judge, version):
    compare(kubekiln, judge, cases.of_kubelet(kubekiln, version), 28)


def test_containerd_agrees(kubekiln, judge):
    compare(kubekiln, judge, cases.of_containerd(kubekiln, (1, 2)), 28, may_miss=0.1)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_control_plane_agrees_on_the_files_that_its_flags_name(kubekiln, judge, version):
    compare(kubekiln, judge, cases.of_named_files(version), 12)
