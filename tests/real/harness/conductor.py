"""Magnum's real conductor handlers for one cluster, with the real Heat engine behind them."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import tools
from harness.diagnostics import Diagnosable
from harness.heat import Call, Heat, HeatRefused, Stack, python_env
from harness.process import tail


class Conductor(Diagnosable):
    """`driver` comes from `magnum.install_driver`.

    `stack` is what Heat last answered, with the resources of all stacks. `calls` are those that
    Heat made to the cloud during the last operation.
    """

    def __init__(self, heat: Heat, driver: Path, folder: Path) -> None:
        self.stack: Stack | None = None
        self.calls: list[Call] = []
        self._heat = heat
        self._log = folder / "conductor.log"
        with self._log.open("w") as log:
            # Magnum cannot share a process with Heat: both own oslo's global configuration.
            self._runner = subprocess.Popen(
                [str(tools.heat_python()), "-P", "-m", "harness.conductor_runner"],
                env={**python_env(driver), "XDG_CACHE_HOME": str(folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def run(self, operation: str, **arguments: Any) -> dict[str, Any]:
        """Runs a method of `conductor_runner.Operations`. Returns its `refusal` and `state()`."""
        self.calls = []
        answer = self._exchange({"operation": operation, "arguments": arguments})
        while "heat" in answer:
            answer = self._exchange(self._ask_heat(**answer["heat"]))
        return answer

    def _exchange(self, message: Mapping[str, Any]) -> dict[str, Any]:
        assert self._runner.stdin and self._runner.stdout
        print(json.dumps(message), file=self._runner.stdin, flush=True)
        line = self._runner.stdout.readline()
        if not line:
            raise RuntimeError(self.diagnostics())
        return dict(json.loads(line))

    def _ask_heat(self, action: str, name: str, fields: dict[str, Any]) -> dict[str, Any]:
        try:
            if action == "files":
                return {"result": self._heat.files(name)}
            if action == "create" and self.stack and self.stack.resources:
                self.stack = self._heat.add_from_request(fields)
            elif action == "create":
                self.stack = self._heat.create_from_request(fields)
            elif action == "update":
                assert fields["existing"]
                self.stack = self._heat.set(fields["parameters"], name=name)
            else:
                self.stack = self._heat.delete(name)
        except HeatRefused as refusal:
            return {"refused": str(refusal)}
        self.calls += self.stack.calls
        return {"outputs": self.stack.outputs, "parameters": self.stack.parameters}

    def diagnostics(self) -> str:
        return f"--- Magnum's conductor\n{tail(self._log.read_text())}"

    def close(self) -> None:
        self._runner.kill()
        self._runner.communicate()
