"""Runs the binary under test the way that a user does."""

import base64
import itertools
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from harness import tools
from harness.process import Arg, Result, run

CHECKOUT = tools.TESTS.parent
PRODUCTION = [CHECKOUT / f"params/production/{name}.yaml" for name in ("base", "production")]

# One layer of parameters: values, YAML text, or a file that exists.
Layer = Mapping[str, Any] | str | Path


class Kubekiln:
    """Works in `folder`, with one secrets bundle for everything that it renders."""

    def __init__(self, folder: Path) -> None:
        if "KUBEKILN" not in os.environ:
            raise RuntimeError("KUBEKILN is not set: run the tests with tests/run")
        self.binary = Path(os.environ["KUBEKILN"])
        self.folder = folder
        self._serial = itertools.count(1)
        folder.mkdir(parents=True, exist_ok=True)

    def run(self, *args: Arg, check: bool = True, stdin: str = "") -> Result:
        return run([self.binary, *args], check=check, stdin=stdin, cwd=self.folder)

    def params(self, *layers: Layer) -> list[Path]:
        return [layer if isinstance(layer, Path) else self._write(layer) for layer in layers]

    def secrets(self) -> Path:
        bundle = self.folder / "secrets.yaml"
        if not bundle.exists():
            self.run("secrets", "init", bundle)
        return bundle

    def render(
        self, *layers: Layer, format: str, secrets: bool = True, args: tuple[Arg, ...] = ()
    ) -> Path:
        """Renders into a new folder, and returns it."""
        out = self.folder / f"{format}-{next(self._serial)}"
        bundle: list[Arg] = ["--secrets", self.secrets()] if secrets else []
        self.run("render", *self.params(*layers), "--format", format, "--out", out, *bundle, *args)
        return out

    def review(self, old: Sequence[Layer], new: Sequence[Layer], node: str) -> set[str]:
        """What `golden check` says that a change takes on a node: `reboot`, `restart-unit NAME`."""
        golden = ("--dir", f"golden-{next(self._serial)}")
        self.run("golden", "update", *self.params(*old), *golden)
        check = ("golden", "check", *self.params(*new), *golden, "--report", "json")
        groups = json.loads(self.run(*check, check=False).stdout)["running_nodes"]
        steps = [step for group in groups if node in group["nodes"] for step in group["takes"]]
        return {f"{step['action']} {step.get('name') or ''}".strip() for step in steps}

    def kubeconfig(self, *layers: Layer) -> Path:
        """A file with the administrator's credentials."""
        result = self.run(
            "secrets", "kubeconfig", *self.params(*layers), "--secrets", self.secrets()
        )
        return self._write(result.stdout, "kubeconfig")

    def signed_kubeconfig(self, pem: Callable[..., str], server: str) -> Path:
        """What `openstack coe cluster config` gives. `pem` asks Magnum for a certificate."""
        key, subject = self.folder / "key", "/O=system:masters/CN=admin"
        new = ("-new", "-newkey", "rsa:2048", "-nodes", "-subj", subject, "-keyout", key)
        request = run(["openssl", "req", *new]).stdout
        texts = (pem("kubernetes"), pem("kubernetes", request), key.read_text())
        ca, certificate, secret = (base64.b64encode(it.encode()).decode() for it in texts)
        cluster = {"server": server, "certificate-authority-data": ca}
        user = {"client-certificate-data": certificate, "client-key-data": secret}
        config = {
            "clusters": [{"name": "a", "cluster": cluster}],
            "users": [{"name": "a", "user": user}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        return self._write(config, "kubeconfig")

    def _write(self, content: Mapping[str, Any] | str, stem: str = "params") -> Path:
        path = self.folder / f"{stem}-{next(self._serial)}.yaml"
        if not isinstance(content, str):
            content = yaml.dump(dict(content), Dumper=_PlainDumper, sort_keys=False)
        path.write_text(content)
        return path


class _PlainDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True
