"""Finds the files that kubekiln masks, among files that were not written for it.

tests/run --module harness.masks KUBEKILN FOLDER... prints each masked line of the manifests there
that hold no Secret, for a reader to judge.
"""

import base64
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

# `show` accepts 16 MiB.
BATCH_BYTES = 8 << 20
BATCH_FILES = 2000
HEADING = re.compile(r"^==> (/.*) \(\d{4}\) <==$", re.MULTILINE)
SECRET_OBJECT = re.compile(r"kind\W+Secret\b|secretGenerator")


@dataclass
class Sample:
    path: str
    mode: int
    content: bytes


def _sections(kubekiln: Path, config: str, *options: str) -> dict[str, str]:
    shown = subprocess.run(
        [kubekiln, "show", "-", *options], input=config.encode(), capture_output=True, check=True
    )
    parts = HEADING.split(shown.stdout.decode())
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _batches(samples: list[Sample]) -> list[list[Sample]]:
    batches: list[list[Sample]] = [[]]
    size = 0
    for sample in samples:
        size += len(sample.content)
        if size > BATCH_BYTES or len(batches[-1]) == BATCH_FILES:
            batches.append([])
            size = len(sample.content)
        batches[-1].append(sample)
    return batches


def masked_lines(kubekiln: Path, samples: list[Sample]) -> dict[str, list[str]]:
    """By path, the lines that `show` hides or changes."""
    masked = {}
    for batch in _batches(samples):
        files = [
            {
                "path": sample.path,
                "mode": sample.mode,
                "contents": {"source": f"data:;base64,{base64.b64encode(sample.content).decode()}"},
            }
            for sample in batch
        ]
        config = json.dumps({"ignition": {"version": "3.3.0"}, "storage": {"files": files}})
        shown = _sections(kubekiln, config)
        whole = _sections(kubekiln, config, "--show-secrets")
        assert all(sample.path in shown for sample in batch)
        for path in (sample.path for sample in batch if shown[sample.path] != whole[sample.path]):
            kept = set(shown[path].splitlines())
            masked[path] = [line for line in whole[path].splitlines() if line not in kept]
    return masked


def _regular_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def of_root(root: Path, folders: list[str]) -> list[Sample]:
    """The files of a system's root, with their own paths and modes."""
    return [
        Sample(f"/{path.relative_to(root)}", path.stat().st_mode & 0o777, path.read_bytes())
        for folder in folders
        for path in _regular_files(root / folder)
    ]


def _is_manifest(text: str) -> bool:
    """A chart's template is none, and kubekiln refuses it as an add-on."""
    try:
        documents = list(yaml.load_all(text, yaml.CBaseLoader))
    except yaml.YAMLError:
        return False
    return any(isinstance(it, dict) and {"apiVersion", "kind"} <= it.keys() for it in documents)


def manifests(folder: Path) -> list[Sample]:
    """Those that hold no Secret, as add-ons."""
    found = []
    for path in _regular_files(folder):
        text = path.read_text(errors="replace")
        if (
            path.suffix in (".yaml", ".yml")
            and not SECRET_OBJECT.search(text)
            and _is_manifest(text)
        ):
            on_masters = f"/etc/kubernetes/addons/user/{folder.name}/{path.relative_to(folder)}"
            found.append(Sample(on_masters, 0o644, path.read_bytes()))
    return found


def main() -> None:
    samples = [sample for folder in sys.argv[2:] for sample in manifests(Path(folder))]
    masked = masked_lines(Path(sys.argv[1]), samples)
    for path, lines in masked.items():
        print(path, *(f"    {line.strip()[:200]}" for line in dict.fromkeys(lines)), sep="\n")
    print(f"{len(masked)} of {len(samples)} manifests have a mask")


if __name__ == "__main__":
    main()
