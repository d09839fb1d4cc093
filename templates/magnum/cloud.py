"""Calls OpenStack's services. Magnum 22 and 23 have different clients, so it uses neither's."""

import re
from collections.abc import Iterator
from typing import Any

from keystoneauth1 import exceptions as keystone_errors
from magnum.common import context as contexts
from magnum.common import keystone
from oslo_config import cfg

from .errors import NotYet, refuse

TIMEOUT = 300
# Each service's section in magnum.conf, and the version that its paths begin with.
SERVICES = {
    "orchestration": ("heat_client", ""),
    "network": ("neutron_client", "/v2.0"),
    "load-balancer": ("octavia_client", "/v2"),
    "block-storage": ("cinder_client", ""),
    "image": ("glance_client", "/v2"),
}

# Magnum 23 has dropped this section, and the operator's settings in it still hold.
if "heat_client" not in cfg.CONF:
    OPTIONS = ("region_name", "endpoint_type", "ca_file")
    cfg.CONF.register_opts([*map(cfg.StrOpt, OPTIONS), cfg.BoolOpt("insecure")], "heat_client")


def with_version(url: str, version: str) -> str:
    """A catalog may give an address with its version or without."""
    return re.sub(r"/(v[0-9.]+/?)?$", "", url) + version if version else url.rstrip("/")


def reason_of(response: Any) -> str:
    """Each service has its own name for the object with the message."""
    try:
        parts = response.json().values()
        return str(next(it["message"] for it in parts if isinstance(it, dict) and "message" in it))
    except (ValueError, AttributeError, StopIteration):
        return f"HTTP {response.status_code}"


class Cloud:
    """`is_owner` says that it acts in the cluster's project, so that what it makes lands there."""

    def __init__(self, session: Any, keystone_url: str, *, is_owner: bool) -> None:
        self.session, self.keystone_url, self.is_owner = session, keystone_url, is_owner

    @classmethod
    def of_caller(cls, context: Any, cluster: Any) -> "Cloud":
        # Where Magnum itself logs in, which the conductor is sure to reach.
        url = keystone.KeystoneClientV3(contexts.make_admin_context()).session.auth.auth_url
        session = keystone.KeystoneClientV3(context).session
        is_owner = context.project_id == cluster.project_id
        return cls(session, with_version(url, "/v3"), is_owner=is_owner)

    @classmethod
    def of_magnum(cls, cluster: Any) -> "Cloud":
        return cls.of_caller(contexts.make_admin_context(), cluster)

    def endpoint(self, service: str, interface: str | None, region: str | None) -> str | None:
        where = {"service_type": service, "interface": interface or "public", "region_name": region}
        try:
            return self.session.get_endpoint(**where)
        except keystone_errors.EndpointNotFound:
            return None

    def url_of(self, service: str) -> str | None:
        if service == "identity":
            return self.keystone_url
        section, version = SERVICES[service]
        url = self.endpoint(service, cfg.CONF[section].endpoint_type, cfg.CONF[section].region_name)
        return url and with_version(url, version)

    def find(self, service: str, path: str, method: str = "GET", **options: Any) -> Any:
        """None if there is no such thing."""
        base = self.url_of(service) or refuse(f"The cloud has no {service} service.")
        settings = dict(cfg.CONF[SERVICES[service][0]]) if service in SERVICES else {}
        if settings.get("insecure") or settings.get("ca_file"):
            options["verify"] = not settings.get("insecure") and settings["ca_file"]
        # Bodies hold secrets, so they stay out of the log.
        options.update(raise_exc=False, log=False, timeout=TIMEOUT)
        try:
            response = self.session.request(base + path, method, **options)
        except keystone_errors.ConnectionError as error:
            raise NotYet(f"The {service} service does not answer.") from error
        if response.status_code == 404:
            return None
        if response.status_code in (409, 429) or response.status_code >= 500:
            raise NotYet(f"The {service} service says: {reason_of(response)}")
        if not response.ok:
            refuse(f"The {service} service refuses: {reason_of(response)}")
        return response.json() if response.content.startswith(b"{") else {}

    def call(self, service: str, path: str, method: str = "GET", **options: Any) -> Any:
        answer = self.find(service, path, method, **options)
        return refuse(f"The {service} service has no {path}.") if answer is None else answer

    def delete(self, service: str, path: str, **query: Any) -> None:
        self.find(service, path, "DELETE", params=query)

    def each(self, service: str, path: str, key: str, **query: Any) -> Iterator[dict[str, Any]]:
        while True:
            page = self.call(service, path, params=query)
            yield from page[key]
            links = page.get(f"{key}_links", [])
            if not page[key] or all(link["rel"] != "next" for link in links):
                return
            query["marker"] = page[key][-1]["id"]

    def one(self, service: str, key: str, name: str, **query: Any) -> dict[str, Any]:
        """A network, subnet or image, by its ID or its name."""
        for field in ("id", "name"):
            is_id = re.fullmatch("[0-9a-f-]{32,36}", name)
            if field == "name" or is_id:
                found = self.call(service, f"/{key}", params={field: name, **query})[key]
                if len(found) == 1:
                    return dict(found[0])
        refuse(f"{len(found)} {key} have the name {name}. Give the ID of one.")
