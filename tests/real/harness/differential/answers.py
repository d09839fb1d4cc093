"""Puts questions to kubekiln and to the real programs, and counts where they differ."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import oracle
from harness.differential.questions import Question
from harness.kubekiln import Kubekiln
from harness.oracle import BINARIES, Oracle, Verdict

LINGER = 4
LARGEST_BATCH = 16
# These rules refuse what a program accepts on its own, but that does not fit the cluster.
CLUSTER_RULES = {"api-port", "cluster-range", "ignored-setting", "own-folder", "port-clash"}


@dataclass(frozen=True)
class Answer:
    question: Question
    program_refuses: bool
    program_said: str
    kubekiln_refuses: bool
    kubekiln_said: str

    @property
    def is_about_the_cluster(self) -> bool:
        return set(re.findall(r"^error\[?([-a-z]*)", self.kubekiln_said, re.M)) <= CLUSTER_RULES

    def __str__(self) -> str:
        said = self.program_said if self.program_refuses else self.kubekiln_said
        return (
            f"{self.question}\n    {said.strip().splitlines()[-1 if self.program_refuses else 0]}"
        )


@dataclass(frozen=True)
class Score:
    answers: Sequence[Answer]

    @property
    def refused(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.program_refuses]

    @property
    def missed(self) -> list[Answer]:
        return [answer for answer in self.refused if not answer.kubekiln_refuses]

    @property
    def wrongly_refused(self) -> list[Answer]:
        alone = [one for one in self.answers if one.kubekiln_refuses and not one.program_refuses]
        return [answer for answer in alone if not answer.is_about_the_cluster]

    @property
    def caught(self) -> float:
        return 1 - len(self.missed) / max(1, len(self.refused))

    def __str__(self) -> str:
        lines = [f"missed: {answer}" for answer in self.missed]
        lines += [f"wrongly refused: {answer}" for answer in self.wrongly_refused]
        lines.append(
            f"{len(self.answers)} asked, {len(self.refused)} refused by the program, "
            f"{len(self.refused) - len(self.missed)} of those by kubekiln ({self.caught:.1%}), "
            f"{len(self.wrongly_refused)} by kubekiln alone"
        )
        return "\n".join(lines)


def rendered(kubekiln: Kubekiln, version: str) -> dict[str, list[str]]:
    tree = kubekiln.render(oracle.cluster(version), format="tree") / oracle.NODE
    return {program: oracle.command_line(tree, program) for program in BINARIES}


def parameters(question: Question) -> str:
    changes = {"extra_args": {question.program: question.flags}, "files": question.files}
    return json.dumps(oracle.cluster(question.version) | changes)


def ask_kubekiln(kubekiln: Kubekiln, question: Question) -> tuple[bool, str]:
    path = kubekiln.folder / "question.yaml"
    path.write_text(parameters(question))
    result = kubekiln.run("check", path, check=False)
    assert result.returncode in (0, 2) and "panicked" not in result.stderr, result.stderr
    return result.returncode == 2, result.stderr[max(0, result.stderr.find("error")) :]


def ask_program(kubekiln: Kubekiln, host: Oracle, question: Question, refuses: bool) -> Verdict:
    """`refuses` is kubekiln's answer. It decides only how the program is run, not the verdict."""
    if refuses:
        return host.ask(question.program, question.flags, question.files, linger=LINGER)
    verdict = host.ask(question.program, question.flags, question.files)
    if verdict.accepted:
        return verdict
    # kubekiln may have changed its own flags to suit the user's.
    tree: Path = kubekiln.render(parameters(question), format="tree") / oracle.NODE
    words = oracle.command_line(tree, question.program)
    return host.ask_command_line(question.program, words, question.files)


def _together(kubekiln: Kubekiln, host: Oracle, batch: Sequence[Question]) -> Iterator[Answer]:
    """Asks about values that kubekiln accepts in one run, and halves a batch that is refused."""
    flags = {name: value for question in batch for name, value in question.flags.items()}
    if len(batch) == 1:
        verdict = ask_program(kubekiln, host, batch[0], refuses=False)
        yield Answer(batch[0], not verdict.accepted, verdict.said, False, "")
    elif host.ask(batch[0].program, flags).accepted:
        yield from (Answer(question, False, "", False, "") for question in batch)
    else:
        yield from _together(kubekiln, host, batch[: len(batch) // 2])
        yield from _together(kubekiln, host, batch[len(batch) // 2 :])


def _of_program(kubekiln: Kubekiln, host: Oracle, asked: Iterable[Question]) -> Iterator[Answer]:
    batches: list[list[Question]] = []
    for question in asked:
        refuses, said = ask_kubekiln(kubekiln, question)
        if refuses or not question.family:
            verdict = ask_program(kubekiln, host, question, refuses)
            yield Answer(question, not verdict.accepted, verdict.said, refuses, said)
            continue
        for batch in batches:
            is_alike = batch[0].family == question.family and len(batch) < LARGEST_BATCH
            if is_alike and all(other.flags.keys() != question.flags.keys() for other in batch):
                batch.append(question)
                break
        else:
            batches.append([question])
    for batch in batches:
        yield from _together(kubekiln, host, batch)


def answers(kubekiln: Kubekiln, version: str, questions: Iterable[Question]) -> Iterator[Answer]:
    questions = list(questions)
    with Oracle(kubekiln, version) as host:
        for program in BINARIES:
            asked = (question for question in questions if question.program == program)
            yield from _of_program(kubekiln, host, asked)
