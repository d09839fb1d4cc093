"""Runs in Heat's environment. Answers each line of JSON from harness.heat with one of its own."""

import json
import logging
import os
import sys
import warnings
from typing import Any

from harness.offline import forbid_network


def gather(template: str, environments: list[str], parameters: dict[str, Any]) -> dict[str, Any]:
    """The request that a client makes from files on disk."""
    from heatclient.common import template_utils

    files, parsed = template_utils.get_template_contents(template)
    names: list[str] = []
    more_files, _ = template_utils.process_multiple_environments_and_files(
        env_paths=environments, env_list_tracker=names
    )
    return {
        "template": parsed,
        "files": {**files, **more_files},
        "environment_files": names,
        "parameters": parameters,
    }


def main() -> None:
    # Keep the answers apart from anything that Heat prints.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    forbid_network()

    # Heat picks eventlet when it is imported, unless this has been settled.
    from oslo_service import backend

    backend.init_backend(backend.BackendType.THREADING)
    from oslo_serialization import jsonutils

    from harness.heat_engine import Engine

    def ask_test(event: str, **details: Any) -> Any:
        print(json.dumps({"event": event, "details": details}), file=answers, flush=True)
        return json.loads(sys.stdin.readline())

    engine = Engine(ask_test)
    while line := sys.stdin.readline():
        question = json.loads(line)
        try:
            if "files" in question:
                question["body"] = gather(**question.pop("files"))
            answer = getattr(engine, question.pop("method"))(**question)
        except Exception as error:
            answer = {"refused": f"{type(error).__name__}: {error}", "calls": []}
        print(jsonutils.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
