"""kubekiln refuses the flags that the real programs refuse, and no others."""

import random

import pytest

from harness import tools
from harness.differential import answers, questions
from harness.netns import Netns
from harness.survey import flags, gates, names, objects, tables

SEED = 1
# Of each suite and release. `tests/run --module harness.differential` asks them all.
SINGLE_FLAGS, COMBINATIONS = 60, 12


def is_quick(question):
    # The controller manager of v1.29 sleeps for ten seconds in each start.
    return (question.version, question.program) != ("1.29.4", "controller_manager")


@pytest.mark.parametrize(
    "version",
    [pytest.param(questions.VERSIONS[0], marks=pytest.mark.slow), *questions.VERSIONS[1:]],
)
def test_a_sample_of_flags_and_combinations_gets_the_programs_verdicts(kubekiln, version):
    chance = random.Random(SEED)
    single = questions.single_flags(version, answers.rendered(kubekiln, version))
    asked = chance.sample(list(filter(is_quick, single)), SINGLE_FLAGS)
    asked += chance.sample(list(filter(is_quick, questions.combinations(version))), COMBINATIONS)
    score = answers.Score(list(answers.answers(kubekiln, version, asked)))
    assert len(asked) / 4 < len(score.refused) < len(asked), str(score)
    assert not score.wrongly_refused, str(score)
    assert score.caught >= 0.95, str(score)


@pytest.mark.parametrize("version", questions.VERSIONS)
def test_what_other_installers_ship_passes(kubekiln, version):
    for question in questions.shipped(version):
        refuses, said = answers.ask_kubekiln(kubekiln, question)
        assert not refuses, f"{question}\n{said}"


def test_the_tables_are_what_the_newest_programs_say():
    version = questions.VERSIONS[-1]
    folder, minor = tools.kubernetes(version), tables.minor(version)
    earlier_gates = [name for (name,) in tables.facts_at("surveyed/gates.tsv", 1, minor - 1)]
    rows = tables.read("surveyed/names.tsv")
    earlier = [name for kind, name, first, _ in rows if kind == "controller" and int(first) < minor]
    with Netns() as host:
        surveyed = flags.of_kubernetes(host, folder, minor)
        assert surveyed == tables.facts_at("surveyed/flags.tsv", 2, minor)
        surveyed = gates.of_kubernetes(host, folder, minor, earlier_gates)
        assert surveyed == tables.facts_at("surveyed/gates.tsv", 1, minor)
        surveyed = names.of_kubernetes(host, folder, minor, earlier)
        assert surveyed == tables.facts_at("surveyed/names.tsv", 2, minor)
    assert objects.of_kubernetes(version) == tables.facts_at("surveyed/objects.tsv", 2, minor)


def test_the_table_is_what_etcd_says():
    with Netns() as host:
        table = tables.facts_at("surveyed/flags.tsv", 2, 5)
        candidates = [name for program, name in table if program == "etcd"]
        assert flags.of_etcd(host, tools.node_root() / "usr/bin/etcd", candidates) == table
