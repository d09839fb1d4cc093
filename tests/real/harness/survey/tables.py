"""The tables' format: sorted rows of tab-separated cells, one for each run of releases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness import tools

FOLDER = tools.TESTS.parent / "src/kubernetes"

Row = tuple[str, ...]
# What one release says: for each key, such as a program and a flag, the other cells.
Facts = dict[Row, Row]


def minor(version: str) -> int:
    return int(version.split(".")[1])


def read(name: str) -> list[Row]:
    lines = (FOLDER / name).read_text().splitlines()
    return [tuple(line.split("\t")) for line in lines if not line.startswith("#")]


def facts_at(name: str, key_cells: int, release: int) -> Facts:
    """What a table says of one minor."""
    return {
        row[:key_cells]: row[key_cells + 2 :]
        for row in read(name)
        if int(row[key_cells]) <= release <= int(row[key_cells + 1])
    }


def merged(releases: Mapping[int, Facts]) -> list[Row]:
    """Rows of key, first minor, last minor and facts. Neighbours that agree share a row."""
    runs: dict[Row, list[tuple[int, int, Row]]] = defaultdict(list)
    previous = None
    for release in sorted(releases):
        for key, cells in releases[release].items():
            first = release
            if runs[key] and runs[key][-1][1:] == (previous, cells):
                first = runs[key].pop()[0]
            runs[key].append((first, release, cells))
        previous = release
    return [(*key, str(a), str(b), *cells) for key in runs for a, b, cells in runs[key]]


def write(name: str, heading: str, rows: Iterable[Row], key_cells: int) -> Path:
    notice = "Written by `tests/run --module harness.survey`. Do not edit."
    lines = [f"# {line}".rstrip() for line in (*heading.splitlines(), "", notice)]
    lines += ["\t".join(row) for row in sorted(rows, key=lambda row: row[:key_cells])]
    path = FOLDER / name
    path.write_text("\n".join(lines) + "\n")
    return path
