"""Writes the inputs from which each parser's fuzzing starts: samples.py KUBEKILN FOLDER."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

FROZEN = Path("tests/frozen/0.1.0")
GOLDEN = Path("tests/golden")


def texts(folder: Path | str, *patterns: str) -> list[str]:
    files = (file for pattern in patterns for file in sorted(Path(folder).rglob(pattern)))
    return [file.read_text() for file in files if file.is_file()]


def cases(name: str) -> Any:
    return yaml.safe_load(Path(f"tests/real/harness/settings/{name}.yaml").read_text())


def literals(*files: str) -> Iterator[str]:
    """The strings in Rust tests, many of which are small inputs."""
    for file in files:
        for literal in re.findall(r'"((?:[^"\\]|\\.){20,})"', Path(file).read_text(), re.S):
            yield re.sub(r"\\\n\s*", "", literal).replace("\\n", "\n").replace('\\"', '"')


def settings() -> Iterator[str]:
    kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    for case in cases("kubelet"):
        yield f"/v1.34.3/kubelet --config=/etc/a\n{json.dumps(kubelet | case)}"
    for kind in cases("named_files"):
        program = "scheduler" if kind["flag"] == "config" else "apiserver"
        for case in kind["cases"]:
            content = json.dumps(kind["base"] | case)
            yield f"/v1.34.3/kube-{program} --{kind['flag']}=/etc/a\n{content}"
    yield from (f"/bin/containerd\n{text}" for text in texts(GOLDEN, "config.toml"))
    for row in Path("src/kubernetes/values/limits.tsv").read_text().splitlines():
        flag, _, rest = row.partition("\t")
        key = re.split("[,\t]", rest)[0].replace("*", "apiserver").replace("_", "-")
        program = key if key in ("kubelet", "etcd") else f"kube-{key}"
        for value in ("1.5s", "a=1Gi,b<2%", "https://[::1]:1/a", "10.0.0.0/8", "1-0x2"):
            yield f"/v{'3.5.21' if key == 'etcd' else '1.34.3'}/{program} --{flag}={value}\n"


def bundles(kubekiln: str) -> Iterator[str]:
    """That of the last release, through a rotation."""
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(shutil.copy(FROZEN / "params/secrets.yaml", folder))
        bundle.chmod(0o600)
        for key in ("ca", "ca", "encryption-key", "service-account-key"):
            yield bundle.read_text()
            subprocess.run([kubekiln, "secrets", "rotate", bundle, key], capture_output=True)
        yield bundle.read_text()


def parameters() -> Iterator[str]:
    cluster = "kube_version: v1.34.3\nnodes: {a: {role: master, ip: 10.0.0.10}}\n"
    yield from texts("params", "*.yaml") + texts(FROZEN / "params", "wide.yaml", "heat-params")
    for page in texts("docs", "*.md"):
        yield from (cluster + block for block in re.findall(r"```yaml.*?\n(.*?)```", page, re.S))


def main() -> None:
    kubekiln, folder = sys.argv[1:]
    samples: dict[str, Iterable[str]] = {
        "yaml": [*texts("params", "*.yaml"), *literals("src/document/properties.rs")],
        "user-data": [
            *literals("src/format/read/properties.rs", "tests/cli/user_data.rs"),
            *texts(FROZEN / "nodes", "faulty.yaml", "wide-minion-0.ign"),
        ],
        "settings": settings(),
        "parameters": parameters(),
        "addons": [
            *texts("params/production/addons", "*.yaml"),
            *literals("tests/cli/kustomize.rs", "tests/cli/addon_entries.rs"),
        ],
        "import": [*texts("tests/inputs/import", "*"), *literals("tests/cli/import.rs")],
        "bundle": bundles(kubekiln),
        "template": [*texts(FROZEN / "templates", "*"), *literals("tests/cli/templates.rs")],
    }
    for parser, inputs in samples.items():
        Path(folder, parser).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(inputs):
            Path(folder, parser, f"sample-{number}").write_text(text)


if __name__ == "__main__":
    main()
