"""The fields of settings files and their types, read from the programs that decode them."""

import re
import sys
import tomllib
from collections.abc import Iterator

from harness import tools
from harness.process import run
from harness.survey import tables
from harness.survey.gotypes import Program, Type
from harness.survey.tables import Facts, minor

FIRST_MINOR = 29
TYPES = """
A type is a struct of this table or a single value, after `[]` for a list or `{}` for a map.
`*` marks a single value whose zero is not replaced by the default."""
KUBERNETES = f"""The fields of Kubernetes's settings files.

Columns: struct, field, first minor, last minor, type.
A `kind` has a row for each `apiVersion`, whose type is the file's struct.{TYPES}"""
CONTAINERD = f"""The fields of containerd's configuration.

Columns: struct, field, first major, last major, type. `config` is the whole file.{TYPES}"""

# For each program, the packages that define its files, with their API groups and kinds.
DOCUMENTS = {
    "kubelet": [("k8s.io/kubelet/config", "kubelet.config.k8s.io", "KubeletConfiguration")],
    "kube-scheduler": [
        (
            "k8s.io/kube-scheduler/config",
            "kubescheduler.config.k8s.io",
            r"KubeSchedulerConfiguration|\w+Args",
        )
    ],
    "kube-apiserver": [
        ("k8s.io/apiserver/pkg/apis/audit", "audit.k8s.io", "Policy"),
        (
            "k8s.io/apiserver/pkg/apis/apiserver",
            "apiserver.config.k8s.io",
            "(Admission|Authentication|Authorization|Encryption)Configuration",
        ),
        ("k8s.io/apiserver/pkg/apis/config", "apiserver.config.k8s.io", "EncryptionConfiguration"),
        (
            "k8s.io/pod-security-admission/admission/api",
            "pod-security.admission.config.k8s.io",
            "PodSecurityConfiguration",
        ),
        (
            "k8s.io/kubernetes/plugin/pkg/admission/eventratelimit/apis/eventratelimit",
            "eventratelimit.admission.k8s.io",
            "Configuration",
        ),
    ],
}
# The one kind whose older version is in another group than its package's.
OTHER_GROUPS = {("AdmissionConfiguration", "v1alpha1"): "apiserver.k8s.io"}
# Types that decode themselves.
SPECIAL = {
    "time.Duration": "duration-or-int",
    "v1.TimeOrMetaDuration": "duration-or-int",
    "v1.Time": "time",
    "resource.Quantity": "quantity",
    "resource.QuantityValue": "quantity",
    "v1.ObjectMeta": "{}any",
    "runtime.RawExtension": "any",
    "runtime.Unknown": "any",
    "toml.Tree": "{}any",
    "[]uint8": "base64",
}
SCALARS = {"string": "text", "interface": "any", "int": "int64", "uint": "uint64"}

CRI = "io.containerd.grpc.v1.cri"
# What containerd 2 moves from a version 2 file to its image plugin. The rest goes to the others.
IMAGE_KEYS = (
    *("registry", "image_decryption", "max_concurrent_downloads", "image_pull_progress_timeout"),
    *("image_pull_with_sync_fs", "stats_collect_period"),
)
IMAGE_KEYS_OF_RUNTIMES = ("snapshotter", "disable_snapshot_annotations", "discard_unpacked_layers")


def members(struct: Type, tag: str) -> Iterator[tuple[str, Type]]:
    """A struct's fields by their keys in a file. Those of an embedded struct count as its own."""
    for field in struct.fields():
        key = field.tags.get(tag, "").split(",")[0]
        inner = field.type.element if field.type.kind == "pointer" else field.type
        if field.is_embedded and not key and inner.kind == "struct":
            yield from members(inner, tag)
        elif key != "-":
            yield key or field.name, field.type


def describe(of: Type, tag: str, facts: Facts, name: str = "") -> str:
    """The type as the tables write it. Its structs go into `facts`, this one under `name`."""
    if of.kind == "pointer":
        inner = describe(of.element, tag, facts, name)
        return inner if "." in inner or inner[0] in "[{" else f"*{inner}"
    if of.name in SPECIAL:
        return SPECIAL[of.name]
    if of.kind in ("slice", "map"):
        inner = describe(of.element, tag, facts, name).removeprefix("*")
        return ("[]" if of.kind == "slice" else "{}") + inner
    if of.name.lower().endswith(".duration"):
        return "duration"
    if of.kind != "struct":
        return SCALARS.get(of.kind, of.kind)
    is_toml = tag == "toml"
    name = name or f"{of.package.split('/')[-2]}/{of.name}"
    for key, member in members(of, tag):
        facts[name, key] = (describe(member, tag, facts, f"{name}.{key}" if is_toml else ""),)
    return name


def of_kubernetes(version: str) -> Facts:
    facts: Facts = {}
    for binary, documents in DOCUMENTS.items():
        program = Program(tools.kubernetes(version) / binary)
        for package, group, kinds in documents:
            for struct in program.structs(rf"v1\w*\.({kinds})"):
                api, kind = struct.name.split(".")
                if struct.package.endswith(f"{package}/{api}"):
                    api_version = f"{OTHER_GROUPS.get((kind, api), group)}/{api}"
                    facts[kind, api_version] = (describe(struct, "json", facts),)
    return facts


def of_containerd(major: int) -> Facts:
    binary = tools.containerd(major)
    program = Program(binary)
    structs = [
        struct
        for struct in program.structs(r"\w+\.\w*([cC]onfig|Options)")
        if re.search(r"github.com/containerd/", struct.package)
    ]

    def struct_with(keys: set[str]) -> Type:
        fitting = [one for one in structs if keys <= dict(members(one, "toml")).keys()]
        return min(fitting, key=lambda one: len(list(members(one, "toml"))))

    facts: Facts = {}
    defaults = tomllib.loads(run([binary, "config", "default"]).stdout)
    describe(struct_with(set(defaults)), "toml", facts, "config")
    facts["config", "plugins"] = ("config.plugins",)
    for plugin, settings in defaults["plugins"].items():
        name = plugin.removeprefix("io.containerd.")
        of_plugin = settings and describe(struct_with(set(settings)), "toml", facts, name)
        facts["config.plugins", plugin] = (of_plugin or "{}any",)
    describe(struct_with({"SystemdCgroup", "BinaryName"}), "toml", facts, "runc.options")
    if major > 1:
        add_migrated(facts)
    return facts


def add_migrated(facts: Facts) -> None:
    """Makes `grpc.v1.cri` what containerd 2 takes there in version 2. `cri.server` is the rest."""
    old = CRI.removeprefix("io.containerd.")
    for (struct, key), (of,) in list(facts.items()):
        if struct == old:
            facts["cri.server", key] = (of,)
        if struct == "cri.v1.images" and key in IMAGE_KEYS_OF_RUNTIMES:
            facts[f"{old}.containerd", key] = (of,)
        for new in ("cri.v1.runtime", "cri.v1.images"):
            top_key = (f"{struct}.{key}").removeprefix(f"{new}.").split(".")[0]
            if struct.startswith(new) and (new == "cri.v1.runtime" or top_key in IMAGE_KEYS):
                facts[struct.replace(new, old), key] = (of.replace(new, old),)
    facts[old, "sandbox_image"] = ("text",)
    facts[f"{old}.containerd.runtimes", "sandbox_mode"] = ("text",)


def main() -> None:
    packaged = (*tools.KUBERNETES_VERSIONS, *tools.SURVEYED_KUBERNETES)
    kubernetes = {}
    for version in (version for version in packaged if minor(version) >= FIRST_MINOR):
        print(f"reading the settings of Kubernetes {version}", file=sys.stderr)
        kubernetes[minor(version)] = of_kubernetes(version)
    tables.write("surveyed/settings.tsv", KUBERNETES, tables.merged(kubernetes), 2)
    containerd = {major: of_containerd(major) for major in (1, 2)}
    tables.write("surveyed/containerd.tsv", CONTAINERD, tables.merged(containerd), 2)


if __name__ == "__main__":
    main()
