"""Asks every question, and prints each disagreement and the figures."""

import os
import tempfile
from pathlib import Path

from harness.differential import answers, questions
from harness.kubekiln import CHECKOUT, Kubekiln


def main() -> None:
    os.environ.setdefault("KUBEKILN", str(CHECKOUT / "target/debug/kubekiln"))
    with tempfile.TemporaryDirectory() as folder:
        kubekiln = Kubekiln(Path(folder))
        for version in questions.VERSIONS:
            suites = {
                "single flags": questions.single_flags(
                    version, answers.rendered(kubekiln, version)
                ),
                "combinations": questions.combinations(version),
                "shipped settings": questions.shipped(version),
            }
            for name, asked in suites.items():
                score = answers.Score(list(answers.answers(kubekiln, version, asked)))
                print(f"== {version}, {name}\n{score}", flush=True)


if __name__ == "__main__":
    main()
