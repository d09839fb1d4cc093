"""The cases for each program, and both verdicts on each. A program's first case changes nothing."""

import json
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from harness.kubekiln import Kubekiln
from harness.settings.judges import FOLDER, KUBECONFIG, NOWHERE, Judge
from harness.settings.values import merged, of_type
from harness.survey.tables import facts_at, minor

CLUSTER = {
    "nodes": {"one": {"role": "master", "ip": "10.0.0.10"}},
    # The judge's node has no CA to issue one.
    "kubelet_serving_certificates": False,
}
# The node sees the machine's swap and disk.
KUBELET = {"failSwapOn": False, "evictionHard": {"nodefs.available": "1Mi"}}
PROGRAM_OF_FLAG = {"config": "scheduler"}


@dataclass(frozen=True)
class Case:
    name: str
    layer: Mapping[str, Any]
    # Gives the real program's complaint, or "".
    ask: Callable[[Judge], str]
    # False if a value has the wrong type, which is the easy thing to find.
    is_well_typed: bool = True
    # What stops only containerd 2 gets a warning that says so, since a node may have 1.7.
    is_for_containerd_2: bool = False


def listed(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(name).read_text())


def rendered(kubekiln: Kubekiln, version: str, path: str) -> str:
    tree = kubekiln.render({**CLUSTER, "kube_version": f"v{version}"}, format="tree")
    return (tree / "one" / path).read_text()


def of_kubelet(kubekiln: Kubekiln, version: str) -> Iterator[Case]:
    base = yaml.safe_load(rendered(kubekiln, version, "etc/kubernetes/kubelet.yaml"))
    facts = facts_at("surveyed/settings.tsv", 2, minor(version))
    (struct,) = facts["KubeletConfiguration", base["apiVersion"]]
    chosen = ((one, True) for one in listed("kubelet.yaml"))
    for given, fits in [({}, True), *of_type(facts, struct), *chosen]:
        flags = {key[2:]: value for key, value in given.items() if key.startswith("--")}
        fields = KUBELET | {key: value for key, value in given.items() if key[:2] != "--"}
        layer = {
            "kube_version": f"v{version}",
            "kubelet_config": fields,
            "extra_args": {"kubelet": flags},
        }
        words = [f"--{name}={value}" for name, value in flags.items()]
        ask = partial(Judge.kubelet, version=version, config=merged(base, fields), flags=words)
        yield Case(json.dumps(given), layer, ask, fits)


def toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{json.dumps(key)} = {toml(one)}" for key, one in value.items()) + "}"
        )
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def toml_document(table: Mapping[str, Any], path: str = "") -> str:
    """With a header for each table, as people and kubekiln write it."""

    def is_tables(value: Any) -> bool:
        return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)

    values, tables = "", ""
    for key, value in table.items():
        name = path + json.dumps(key)
        if isinstance(value, Mapping):
            tables += f"[{name}]\n{toml_document(value, f'{name}.')}"
        elif is_tables(value):
            tables += "".join(f"[[{name}]]\n{toml_document(one, f'{name}.')}" for one in value)
        else:
            values += f"{json.dumps(key)} = {toml(value)}\n"
    return values + tables


def ask_containerd(judge: Judge, config: Mapping[str, Any], majors: tuple[int, ...]) -> str:
    """A node may have either release, so a setting is refused only if it works on neither."""
    text = toml_document(config)
    newer, ignores = judge.containerd(2, text) if 2 in majors else ("", True)
    older, _ = judge.containerd(1, text)
    # containerd 2 does not say so when it ignores a whole plugin.
    ignores = ignores or "cri" in config["plugins"]
    if older and (newer or ignores):
        return older
    return newer if 1 not in majors else ""


def of_containerd(kubekiln: Kubekiln, majors: tuple[int, ...]) -> Iterator[Case]:
    base = tomllib.loads(rendered(kubekiln, "1.34.3", "etc/containerd/config.toml"))
    known_to: dict[tuple[str, bool], tuple[int, ...]] = {("{}", True): (1, 2)}
    for major in majors:
        for given, fits in of_type(facts_at("surveyed/containerd.tsv", 2, major), "config"):
            key = (json.dumps(given), fits)
            known_to[key] = (1, 2) if major == 1 else known_to.get(key, (2,))
    known_to |= {(json.dumps(given), True): (1, 2) for given in listed("containerd.yaml")}
    for (name, fits), readers in known_to.items():
        given = json.loads(name)
        asked = tuple(major for major in readers if major in majors)
        ask = partial(ask_containerd, config=merged(base, given), majors=asked)
        layer = {"kube_version": "v1.34.3", "containerd_config": given}
        yield Case(name, layer, ask, fits, is_for_containerd_2=asked == (2,))


def of_named_files(version: str) -> Iterator[Case]:
    for group in listed("named_files.yaml"):
        program = PROGRAM_OF_FLAG.get(group["flag"], "apiserver")
        flags = {group["flag"]: f"{FOLDER}/case.yaml", **group.get("flags", {})}
        if minor(version) < 30 and "gate" in group:
            flags["feature-gates"] = f"{group['gate']}=true"
        for given in [{}, *group["cases"]]:
            document = merged(group["base"], given)
            files = {f"{FOLDER}/case.yaml": yaml.safe_dump(document)}
            files |= {f"{FOLDER}/{name}": text for name, text in group.get("files", {}).items()}
            provided = files | {KUBECONFIG: json.dumps(NOWHERE)}
            layer = {
                "kube_version": f"v{version}",
                "files": {path: {"content": text} for path, text in provided.items()},
                "extra_args": {program: flags},
            }
            words = [f"--{name}={value}" for name, value in flags.items() if value is not None]
            ask = partial(getattr(Judge, program), version=version, files=files, flags=words)
            yield Case(f"--{group['flag']} {json.dumps(given)}", layer, ask)


def refusal(kubekiln: Kubekiln, case: Case) -> str:
    """kubekiln's first error, or ""."""
    result = kubekiln.run("check", *kubekiln.params(CLUSTER, case.layer), check=False)
    assert result.returncode in (0, 2), result.stderr
    lines = result.stderr.splitlines()
    found = [line for line in lines if line.startswith("error")]
    if case.is_for_containerd_2:
        found += [line for line in lines if line.endswith("on a node that has containerd 2")]
    assert found or not result.returncode, result.stderr
    return found[0] if found else ""
