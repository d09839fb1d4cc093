"""Passes requests on to real Heat, and answers for Keystone and the other services.

What the cloud provider makes has the names and marks in the source of cloud-provider-openstack.
"""

import base64
import json
import uuid
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from harness.heat import Heat

CLUSTER = "00000000-0000-4000-8000-000000000000"
KEYSTONE = "https://identity.invalid/v3"
ROLES = ["admin", "member", "reader"]
# Each service's collections, by the path that follows its version.
COLLECTIONS = {
    "/v2.0/networks": "networks",
    "/v2.0/subnets": "subnets",
    "/v2.0/floatingips": "floatingips",
    "/v2.0/security-groups": "security_groups",
    "/v2/lbaas/loadbalancers": "loadbalancers",
    "/v2/images": "images",
    "/v3/volumes/detail": "volumes",
    "/v3/volumes": "volumes",
}
Answer = tuple[int, Any, Any]


def refusal(status: int, message: str) -> Answer:
    return status, [], {"error": {"message": message}}


class FakeOpenStack:
    def __init__(self, heat: Heat) -> None:
        self._heat = heat
        self._tokens: dict[str, dict[str, Any]] = {}
        self.credentials: dict[str, dict[str, Any]] = {}
        self.users: dict[str, dict[str, Any]] = {}
        # Where nodes find these two.
        self.public = {"identity": KEYSTONE, "container-infra": "https://magnum.invalid/v1"}
        self._made: dict[str, list[dict[str, Any]]] = {name: [] for name in COLLECTIONS.values()}
        self._made["networks"] = [{"id": "external-network-id", "name": "public"}]
        self._made["subnets"] = [{"id": "subnet-id", "name": "own", "cidr": "10.9.0.0/24"}]
        self._made["images"] = [
            {"id": name, "name": name, "os_distro": name.partition("-")[0]}
            for name in ("flatcar-gpu", "ubuntu-24")
        ]

    def log_in(self, caller: str, user: str = "") -> tuple[str, dict[str, Any]]:
        """As `tenant`, as `magnum`, or with a restricted application `credential`."""
        project = "service" if caller == "magnum" else self._heat.project
        urls = {
            "orchestration": f"https://heat.invalid/v1/{self._heat.project}",
            "network": "https://neutron.invalid/",
            "load-balancer": "https://octavia.invalid/v2.0",
            "image": "https://glance.invalid",
            "volumev3": "https://cinder.invalid/v3",
            **self.public,
        }
        body = {
            "methods": [caller],
            "expires_at": "2999-01-01T00:00:00Z",
            "user": {"id": user or caller, "name": caller, "domain": {"id": "default"}},
            "project": {"id": project, "name": "project", "domain": {"id": "default"}},
            "roles": [{"id": name, "name": name} for name in ROLES],
            "catalog": [
                {"type": kind, "endpoints": [{"interface": "public", "url": url}]}
                for kind, url in urls.items()
            ],
        }
        token = uuid.uuid4().hex
        self._tokens[token] = body
        return token, {"token": body}

    def use(self, cluster: str) -> None:
        """A Service of the type LoadBalancer, and a claim."""
        service = f"Kubernetes external service default/web from cluster {cluster}"
        for kind, fields in {
            "loadbalancers": {"description": service, "provisioning_status": "ACTIVE"},
            "floatingips": {"description": f"Floating IP for {service}", "port_id": cluster},
            "security_groups": {"description": f"Security Group for web in cluster {cluster}"},
            "volumes": {"metadata": {"cinder.csi.openstack.org/cluster": cluster}},
        }.items():
            common = {"name": "lb-sg-web", "vip_port_id": cluster, "status": "available"}
            self._made[kind].append({"id": f"{kind}-of-{cluster}", **common, **fields})

    def left(self) -> list[str]:
        """Of what a cluster has outside Heat."""
        made = [it["id"] for kind in self._made.values() for it in kind if "-of-" in it["id"]]
        return sorted([*made, *self.credentials, *self.users])

    def answer(self, url: str, verb: str, headers: dict[str, str], body: bytes) -> Answer:
        parts = urlsplit(url)
        if parts.path == "/v3/auth/tokens":
            return self._issue(json.loads(body)["auth"]["identity"])
        caller = self._tokens[headers["X-Auth-Token"]]["methods"][0]
        if parts.hostname == "identity.invalid":
            return self._keystone(caller, verb, parts.path.split("/")[3:], json.loads(body or "{}"))
        if parts.hostname == "heat.invalid":
            return self._ask_heat(caller, url, verb, headers, body)
        if verb == "DELETE":
            path, _, name = parts.path.rpartition("/")
            made = self._made[COLLECTIONS[path]]
            made[:] = [it for it in made if it["id"] != name]
            return 204, [], b""
        kind, query = COLLECTIONS[parts.path], parse_qsl(parts.query)
        found = [it for it in self._made[kind] if all(it.get(k, v) == v for k, v in query)]
        return 200, [], {kind: found}

    def _issue(self, identity: dict[str, Any]) -> Answer:
        if login := identity.get("application_credential"):
            known = self.credentials.get(login["id"])
            if not known or known["secret"] != login["secret"]:
                return refusal(401 if known else 404, "No such application credential.")
            token, body = self.log_in("credential", known["user"])
        else:
            is_magnum = identity["password"]["user"].get("id") == "magnum"
            token, body = self.log_in("magnum" if is_magnum else "trustee")
        return 201, [("X-Subject-Token", token)], body

    def _keystone(self, caller: str, verb: str, path: list[str], body: Any) -> Answer:
        if not path:
            self.users[body["user"]["id"]] = body["user"]
            return 201, [], body
        if caller == "credential":
            return refusal(403, "Using method 'application_credential' is not allowed for that.")
        if verb == "POST":
            assert path == [caller, "application_credentials"]
            made = {**body["application_credential"], "id": uuid.uuid4().hex, "user": caller}
            self.credentials[made["id"]] = made
            return 201, [], {"application_credential": made}
        records = self.users if len(path) == 1 else self.credentials
        found = records.pop(path[-1], None) if verb == "DELETE" else records.get(path[-1])
        return (200, [], {"user": found}) if found else refusal(404, "Not found.")

    def _ask_heat(
        self, caller: str, url: str, verb: str, headers: dict[str, str], body: bytes
    ) -> Answer:
        # Heat would make the servers in the service project, and a trust for a new stack.
        assert verb in ("GET", "DELETE") or caller != "magnum"
        assert verb != "POST" or caller != "credential"
        encoded = base64.b64encode(body).decode()
        status, said, content = self._heat.http(url=url, verb=verb, headers=headers, body=encoded)
        return status, said, base64.b64decode(content)
