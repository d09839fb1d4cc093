"""Prints the interpreter that has pytest and the installers. It needs only the standard library."""

import sys
from pathlib import Path

from harness import cache
from harness.process import run

REQUIREMENTS = Path(__file__).resolve().parents[2] / "requirements.txt"


def _build(folder: Path) -> None:
    # Debian and Ubuntu package `venv` with its own pip apart, but any pip can fill one.
    has_pip = run([sys.executable, "-m", "venv", folder], check=False).returncode == 0
    if not has_pip:
        if run([sys.executable, "-m", "pip", "--version"], check=False).returncode != 0:
            sys.exit("tests/run needs Python's venv or pip: install python3-venv")
        run([sys.executable, "-m", "venv", "--without-pip", "--clear", folder])
    python = folder / "bin/python"
    pip = [python, "-m", "pip"] if has_pip else [sys.executable, "-m", "pip", "--python", python]
    run([*pip, "install", "--no-compile", "pip", "-r", REQUIREMENTS], timeout=1200)


def python() -> Path:
    return cache.entry("python", (sys.version, REQUIREMENTS.read_text()), _build) / "bin/python"


if __name__ == "__main__":
    print(python())
