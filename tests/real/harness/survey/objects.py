"""The fields of the API's built-in objects, from the OpenAPI document that each release serves."""

import json
import sys
from pathlib import Path
from typing import Any

from harness import tools
from harness.netns import Netns
from harness.process import tail, wait_until
from harness.survey import tables
from harness.survey.tables import Facts, minor

HEADING = """The fields of the API's built-in objects, with every API version and feature on.

The columns and types are those of settings.tsv."""
FIRST_WITH_ISSUER = 20
# Go decodes these by rules of their own, which the document does not give.
OWN_DECODING = {
    "Quantity": "quantity",
    "IntOrString": "int-or-text",
    "Time": "time",
    "MicroTime": "time",
}
FORMATS = {"byte": "base64", "int32": "int32", "int64": "int64", "double": "float64"}
TYPES = {"string": "text", "boolean": "bool", "integer": "int64", "number": "float64"}


def _served(host: Netns, folder: Path, release: int) -> dict[str, Any]:
    key, tokens = "/run/service-account.pem", "/run/tokens.csv"
    host.run("openssl", "genrsa", "-out", key, "2048")
    host.path(tokens).write_text("survey,survey,1,system:masters\n")
    flags = [
        *("--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none"),
        *("--etcd-servers=http://127.0.0.1:2379", "--cert-dir=/run/certificates"),
        *(f"--service-account-key-file={key}", f"--token-auth-file={tokens}"),
        *("--runtime-config=api/all=true", "--feature-gates=AllAlpha=true"),
    ]
    if release >= FIRST_WITH_ISSUER:
        flags += ["--service-account-issuer=https://id.example", "--feature-gates=AllBeta=true"]
        flags += [f"--service-account-signing-key-file={key}"]
    else:
        # That one would need an issuer.
        flags += ["--feature-gates=BoundServiceAccountTokenVolume=false"] * (release > 9)
    host.spawn(tools.node_root() / "usr/bin/etcd", "--data-dir=/run/etcd", name="etcd")
    server = host.spawn(folder / "kube-apiserver", *flags, name="kube-apiserver")
    url = "https://127.0.0.1:6443/" + ("swagger.json" if release == 9 else "openapi/v2")

    def whole() -> dict[str, Any]:
        assert server.running, tail(server.log())
        answer = host.run("curl", "-fsSk", "-HAuthorization: Bearer survey", url)
        found: dict[str, Any] = json.loads(answer.stdout)["definitions"]
        # Two servers inside the one program each add their part.
        for kind in ("Pod", "CustomResourceDefinition", "APIService"):
            assert any(name.endswith(f".{kind}") for name in found), kind
        return found

    return wait_until("the OpenAPI document", whole, 60, interval=1)


def _struct(name: str) -> str:
    """Such as `apps/v1.Deployment`."""
    *_, package, version, kind = name.split(".")
    return f"{package}/{version}.{kind}"


def _type(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if own := OWN_DECODING.get(name.rpartition(".")[2]):
            return own
        is_struct = "properties" in definitions[name] and not name.endswith(
            ("RawExtension", "JSON")
        )
        return _struct(name) if is_struct and "PropsOr" not in name else "any"
    if schema.get("type") == "array":
        return "[]" + _type(schema["items"], definitions)
    if "additionalProperties" in schema:
        return "{}" + _type(schema["additionalProperties"], definitions)
    return FORMATS.get(schema.get("format", "")) or TYPES.get(schema.get("type", ""), "any")


def of_kubernetes(version: str) -> Facts:
    with Netns() as host:
        definitions = _served(host, tools.kubernetes(version), minor(version))
    facts: Facts = {}
    reached = set()
    for name, schema in definitions.items():
        if "metadata" not in schema.get("properties", {}) or name.endswith("List"):
            continue
        for it in schema.get("x-kubernetes-group-version-kind", []):
            api_version = f"{it['group']}/{it['version']}".lstrip("/")
            facts[api_version, it["kind"]] = (_struct(name),)
            reached.add(_struct(name))
    structs = {
        _struct(name): it["properties"] for name, it in definitions.items() if "properties" in it
    }
    pending = list(reached)
    while pending:
        struct = pending.pop()
        for field, schema in structs[struct].items():
            facts[struct, field] = (kind := _type(schema, definitions),)
            if (inner := kind.lstrip("[]{}")) in structs and inner not in reached:
                reached.add(inner)
                pending.append(inner)
    return facts


def main() -> None:
    releases = {}
    for version in (*tools.KUBERNETES_VERSIONS, *tools.SURVEYED_KUBERNETES):
        print(f"asking the API of Kubernetes {version}", file=sys.stderr)
        releases[minor(version)] = of_kubernetes(version)
    tables.write("surveyed/objects.tsv", HEADING, tables.merged(releases), 2)


if __name__ == "__main__":
    main()
