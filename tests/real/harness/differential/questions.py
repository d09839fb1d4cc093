"""The questions: one flag with one value, or a combination of flags."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from harness.oracle import BINARIES, Flags
from harness.survey import tables

VERSIONS = ("1.29.4", "1.34.3")
# The only etcd of the current stack that is packaged is the one that v1.29 has.
ETCD = {"1.29.4": 5}
CONFIG, SSL = "/etc/kubernetes/config", "/etc/kubernetes/ssl"
# For each type, the values that every flag gets, and wrong spellings of which it gets two.
WHOLE = ["7", "0", "-1", "70000"], ["lots", "1.5", "10k", "08", "1e3", "", "1 ", "9" * 20]
FRACTION = ["0.01", "0", "-1", "2"], ["50%", "0,5", "half", ""]
BY_TYPE = {
    "bool": ([], ["yes", "no", "on", "enabled", "tRUE", "2", ""]),
    "duration": (["2m30s", "0", "-1s", "5ms"], ["40", "1d", "5 m", "1S", "never", "1h30", ""]),
    "quantity": (["64Ki", "0"], ["64KB", "1K", "lots", ""]),
    **dict.fromkeys(("int32", "int64", "uint16", "uint32", "uint64"), WHOLE),
    **dict.fromkeys(("float32", "float64"), FRACTION),
}
SPELLINGS = {True: ["true", "True", "1", "t"], False: ["false", "FALSE", "0", "f"]}


def _load(name: str) -> Any:
    """Every scalar stays text, but for `~`, which removes a flag."""
    text = Path(__file__).with_name(name).read_text()
    loaded = json.dumps(yaml.load(text, yaml.BaseLoader))
    for short, long in (('"~"', "null"), ("CONFIG/", f"{CONFIG}/"), ("SSL/", f"{SSL}/")):
        loaded = loaded.replace(short, long)
    return json.loads(loaded)


SAMPLES: dict[str, list[str]] = _load("samples.yaml")
FILES: dict[str, str] = {f"{CONFIG}/{name}": text for name, text in _load("files.yaml").items()}
PATHS = {(program, flag): use for program, flag, use in tables.read("paths.tsv")}


@dataclass(frozen=True)
class Question:
    version: str
    program: str
    flags: Flags
    # Questions with the same word here are about plain values of one kind, such as numbers.
    family: str = ""

    def __str__(self) -> str:
        return f"{self.version} {self.program} {json.dumps(self.flags)}"

    @property
    def files(self) -> dict[str, str]:
        return {path: text for path, text in FILES.items() if path in str(self)}


def _programs(version: str) -> list[str]:
    return [program for program in BINARIES if program != "etcd" or version in ETCD]


def _values(program: str, flag: str, kind: str, default: str) -> list[str]:
    chance = random.Random(f"{program} {flag}")
    samples = SAMPLES.get(f"{program}.{flag}", SAMPLES.get(flag))
    if samples and (kind not in BY_TYPE or flag == "version"):
        return samples
    if kind in BY_TYPE:
        values, misspelt = BY_TYPE[kind]
        if kind == "bool":
            values = [chance.choice(SPELLINGS[default != "true"])]
        if "concurrent" in flag or "workers" in flag:
            values = [value.replace("70000", "70") for value in values]
        return [*values, *chance.sample(misspelt, 2)]
    use = PATHS.get((program, flag), "")
    if use.startswith("writes"):
        return [f"/var/lib/sample-{flag}", ""]
    return [f"{CONFIG}/absent", ""] if use else ["lots", ""]


def _family(flag: str, kind: str, value: str) -> str:
    if kind in BY_TYPE:
        return "switch" if kind == "bool" else f"number {value}"
    return "" if flag in SAMPLES or "absent" in value else "text"


def single_flags(version: str, rendered: dict[str, list[str]]) -> Iterator[Question]:
    """Every flag with right and wrong values, and each `rendered` flag taken away."""
    for program in _programs(version):
        minor = ETCD[version] if program == "etcd" else tables.minor(version)
        facts = tables.facts_at("surveyed/flags.tsv", 2, minor)
        for (owner, flag), (kind, default) in facts.items():
            for value in _values(program, flag, kind, default) if owner == program else ():
                yield Question(version, program, {flag: value}, _family(flag, kind, value))
        for word in rendered[program]:
            yield Question(version, program, {word[2:].split("=")[0]: None})


def combinations(version: str) -> Iterator[Question]:
    for programs, listed in _load("combinations.yaml").items():
        for program in (name for name in programs.split() if name in _programs(version)):
            yield from (Question(version, program, flags) for flags in listed)


def shipped(version: str) -> Iterator[Question]:
    for programs in _load("shipped.yaml").values():
        for program in (name for name in programs if name in _programs(version)):
            yield Question(version, program, programs[program])
