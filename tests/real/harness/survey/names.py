"""Admission plugins, controllers and API versions."""

import re
from collections.abc import Iterable
from pathlib import Path

from harness.netns import Netns
from harness.survey.flags import entries, output
from harness.survey.tables import Facts

FIRST_WITH_ALIASES = 28
# Names that only v1.26 and v1.27 listed, of which there is no package.
NEVER_LISTED = ("resource-claim-controller", "legacy-service-account-token-cleaner")
# The API groups that have no domain. The first is the core group.
BARE_GROUPS = ("core", "apps", "autoscaling", "batch", "extensions", "policy")
DOMAINS = {
    "apiserverinternal": "internal.apiserver.k8s.io",
    "flowcontrol": "flowcontrol.apiserver.k8s.io",
    "rbac": "rbac.authorization.k8s.io",
}
API_PACKAGE = re.compile(
    rb"k8s\.io/(?:api|[\w-]+/pkg/apis)/([a-z]+)/(v\d(?:(?:alpha|beta)\d)?)\.(?:addKnownTypes|init)"
)


def _listed(text: str, after: str) -> list[str]:
    match = re.search(rf"{after}:\s+((?:[\w-]+,\s+)+[\w-]+)", text)
    assert match, f"no list follows {after!r}"
    return re.split(r",\s+", match[1])


def _aliases(host: Netns, program: Path, candidates: set[str]) -> set[str]:
    said = output(host, program, f"--controllers={','.join(sorted(candidates))},none")
    unknown = set(re.findall(r'([\w-]+)\\?" is not in the list of known controllers', said))
    assert "none" in unknown, said
    return candidates - unknown


def _api_versions(host: Netns, program: Path) -> set[str]:
    """Those of the API packages in the program that `--runtime-config` takes."""
    left = set()
    for package, version in set(API_PACKAGE.findall(program.read_bytes())):
        name = package.decode()
        group = name if name in BARE_GROUPS else DOMAINS.get(name, f"{name}.k8s.io")
        left.add(f"{group}/{version.decode()}")
    left.remove("core/v1")
    key = "/run/service-account.pem"
    host.run("openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", key)
    flags = (
        *("--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
        "--etcd-servers=http://127.0.0.1:1",
        *("--service-account-issuer=https://id.example", f"--service-account-key-file={key}"),
        f"--service-account-signing-key-file={key}",
        # It exits on this file just after it has read the versions.
        *("--cert-dir=/run/certificates", "--encryption-provider-config=/none"),
    )
    while True:
        said = output(host, program, f"--runtime-config={','.join(sorted(left))}", *flags)
        groups = ",".join(re.findall(r"unknown api groups ([\w.,]+)", said)).split(",")
        versions = re.findall(r"group version (\S+) that has not been registered", said)
        refused = {name for name in left if name in versions or name.split("/")[0] in groups}
        if not refused:
            assert "/none" in said, said
            return left
        left -= refused


def of_kubernetes(host: Netns, folder: Path, minor: int, earlier: Iterable[str]) -> Facts:
    """`earlier` are the controllers of the releases before, whose names may live on as aliases."""
    apiserver, manager = folder / "kube-apiserver", folder / "kube-controller-manager"
    flags = entries(output(host, apiserver, "--help"))
    admission = flags.get("enable-admission-plugins") or flags["admission-control"]
    plugins = _listed(admission[1], "Comma-delimited list of(?: admission plugins)?")
    controllers = set(_listed(output(host, manager, "--help"), "All controllers"))
    versions: set[str] = set()
    if minor >= FIRST_WITH_ALIASES:
        controllers |= _aliases(host, manager, {*earlier, *NEVER_LISTED})
        versions = _api_versions(host, apiserver)
    kinds = {"admission-plugin": plugins, "controller": controllers, "api-version": versions}
    return {(kind, name): () for kind, names in kinds.items() for name in names}
