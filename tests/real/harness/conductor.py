"""Magnum's real conductor handlers for one cluster, with the real Heat engine behind them."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import tools
from harness.diagnostics import Diagnosable
from harness.heat import Heat, HeatRefused, Stack, python_env
from harness.process import tail


class Conductor(Diagnosable):
    """`driver` comes from `magnum.install_driver`. `stack` is what Heat last answered."""

    def __init__(self, heat: Heat, driver: Path, folder: Path) -> None:
        self.stack: Stack | None = None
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
        answer = self._exchange({"operation": operation, "arguments": arguments})
        while "heat" in answer:
            answer = self._exchange(self._ask_heat(answer["heat"], answer["fields"]))
        return answer

    def _exchange(self, message: Mapping[str, Any]) -> dict[str, Any]:
        assert self._runner.stdin and self._runner.stdout
        print(json.dumps(message), file=self._runner.stdin, flush=True)
        line = self._runner.stdout.readline()
        if not line:
            raise RuntimeError(self.diagnostics())
        return dict(json.loads(line))

    def _ask_heat(self, action: str, fields: dict[str, Any]) -> dict[str, Any]:
        try:
            if action == "create":
                self.stack = self._heat.create_from_request(fields)
            elif action == "update":
                assert fields["existing"]
                self.stack = self._heat.set(fields["parameters"])
            else:
                self.stack = self._heat.delete()
        except HeatRefused as refusal:
            return {"refused": str(refusal)}
        return {"outputs": self.stack.outputs, "parameters": self.stack.parameters}

    def diagnostics(self) -> str:
        return f"--- Magnum's conductor\n{tail(self._log.read_text())}"

    def close(self) -> None:
        self._runner.kill()
        self._runner.communicate()
