"""Each flag's type and default, from `--help` and from how a program refuses a value."""

import re
from collections.abc import Iterable
from pathlib import Path

from harness.netns import Netns
from harness.survey import tables
from harness.survey.tables import Facts

PROGRAMS = {
    "kubelet": "kubelet",
    "apiserver": "kube-apiserver",
    "controller_manager": "kube-controller-manager",
    "scheduler": "kube-scheduler",
    "proxy": "kube-proxy",
}
# pflag's names, and the tables'. A usage text can put any word in the type's place.
TYPES = {
    "": "bool",
    **{name: name for name in ("string", "strings", "duration", "quantity", "ip", "ipport")},
    **{name: name for name in ("int32", "uint16", "uint32", "float32")},
    **dict.fromkeys(("int", "int64"), "int64"),
    **dict.fromkeys(("uint", "uint64"), "uint64"),
    **dict.fromkeys(("float", "float64"), "float64"),
    "stringSlice": "strings",
    "stringArray": "repeated",
    "mapStringString": "map",
    "stringToString": "pairs",
    "mapStringBool": "gates",
    "colonSeparatedMultimapStringString": "gates",
    "portRange": "port-range",
    "ipNet": "cidr",
    "Level": "level",
    "namedCertKey": "cert-key",
    "pattern=N,...": "vmodule",
    "[]v1.Taint": "taints",
    "[]api.Taint": "taints",
    "reserved-memory": "reserved-memory",
    "RuntimeDefault": "bool",
}
# What a program says when a hidden flag is given the value `@`.
COMPLAINTS = {
    "ParseBool": "bool",
    "ParseInt": "int64",
    "ParseUint": "uint64",
    "ParseFloat": "float64",
    "invalid duration": "duration",
}
ENTRY = re.compile(r"^ +(?:-\w, )?--([\w.-]+)(?: (\S+))?(\[=\S*\])?(?:  +|\t|$)(.*)")
DEFAULT = re.compile(r'\(default ("(?:[^"\\]|\\.)*"|\[.*?\]|[^\s()]+)\)(?: \(DEPRECATED: .*)?\s*$')


def output(host: Netns, *argv: str | Path) -> str:
    result = host.run(*argv, check=False)
    return result.stdout + result.stderr


def entries(usage: str) -> dict[str, tuple[str, str]]:
    """Each flag of a `--help`, with the word for its type and its description."""
    found: dict[str, tuple[str, str]] = {}
    name = None
    for line in usage.splitlines():
        if (entry := ENTRY.match(line)) and len(line) - len(line.lstrip()) <= 6:
            name = entry[1].replace("_", "-")
            found[name] = (entry[2] or "", entry[4])
        elif name and line.startswith((" ", "\t")):
            found[name] = (found[name][0], f"{found[name][1]}\n{line.strip()}")
        elif line:
            name = None
    return found


def _default(description: str) -> str:
    match = DEFAULT.search(description)
    if not match:
        return "-"
    text = match[1][1:-1] if match[1][0] in '"[' else match[1]
    return text if text and text != "<nil>" else "-"


def _hidden_type(host: Netns, program: Path, name: str) -> str | None:
    said = output(host, program, f"--{name}=@", "--help")
    if "unknown flag" in said:
        return None
    complaint = re.search(r'invalid argument "@".*', said)
    kinds = (kind for text, kind in COMPLAINTS.items() if complaint and text in complaint[0])
    return next(kinds, "other")


def of_kubernetes(host: Netns, folder: Path, minor: int) -> Facts:
    facts: Facts = {}
    for key, program in PROGRAMS.items():
        for name, (word, text) in entries(output(host, folder / program, "--help")).items():
            kind = "optional" if "[=" in word else TYPES.get(word, "other")
            if kind == "gates" and name != "feature-gates":
                kind = "other"
            facts[key, name] = (kind, "-" if kind == "gates" else _default(text))
        # Before v1.17 most of what is hidden belongs to libraries, and asking takes minutes.
        for owner, name, added, removed in tables.read("flags.tsv") if minor >= 17 else ():
            is_alive = int(added) <= minor and (removed == "-" or minor < int(removed))
            is_hidden = owner in (key, "*") and is_alive and (key, name) not in facts
            if is_hidden and (hidden := _hidden_type(host, folder / program, name)):
                facts[key, name] = (hidden, "?")
    return facts


def etcd_usage(host: Netns, etcd: Path) -> dict[str, str]:
    """The flags in etcd's usage text, which is written by hand and lacks some, with defaults."""
    found = re.findall(r"^\s+--([\w-]+)(?: +'(.*?)')?", output(host, etcd, "--help"), re.MULTILINE)
    return dict(found)


def of_etcd(host: Netns, etcd: Path, candidates: Iterable[str]) -> Facts:
    def takes(name: str, value: str) -> bool:
        return host.run(etcd, f"--{name}={value}", "--version", check=False).returncode == 0

    samples = {"1s": "duration", "0.5": "float64", "-1": "int64", "1": "uint64"}
    samples["http://127.0.0.1:1"] = "urls"
    defaults = etcd_usage(host, etcd)
    facts: Facts = {}
    for name in {*defaults, *candidates}:
        result = host.run(etcd, f"--{name}=@", "--version", check=False)
        if "not defined" in result.stderr:
            continue
        if result.returncode == 0:
            kind = "string"
        elif "invalid boolean" in result.stderr:
            kind = "bool"
        else:
            kind = next((kind for value, kind in samples.items() if takes(name, value)), "other")
        default = defaults.get(name, "?")
        facts["etcd", name] = (kind, "?" if "$" in default else default or "-")
    return facts
