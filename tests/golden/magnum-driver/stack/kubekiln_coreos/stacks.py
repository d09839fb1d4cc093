"""Makes the requests that create a cluster's stacks, and give them other templates."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from magnum.common import short_id

from . import choices as chosen
from . import credential, labels, rendered, trusts
from .choices import Choices, minor
from .errors import refuse
from .heat import Heat, Server, Stack
from .keys import Keys

HERE = Path(__file__).parent
TIMEOUT_MINUTES = 60
# The parameters of a node group's stack that are outputs of the cluster's.
FROM_OUTPUTS = {
    "api_address": "api_private_address",
    "api_public_address": "api_address",
    "etcd_endpoints": "etcd_endpoints",
    "master_addresses": "kube_masters_private",
    "network": "network",
    "security_groups": "minion_security_groups",
    "subnet": "subnet",
}
# These say which servers a stack has, so new templates leave them alone.
OF_THE_SERVERS = {
    *("number_of_masters", "number_of_minions", "minions_to_remove", "vacant_servers", "order"),
}
SIZES = ("master_flavor", "minion_flavor", "server_image")


@cache
def declared_in(template: str) -> dict[str, Any]:
    return dict(yaml.safe_load(template)["parameters"])


def files_of(kind: str, version: str, pool: str, *, has_masters: bool) -> dict[str, str]:
    """By the names that the templates use. A pool's template takes the place of the minions'."""
    if kind in rendered.MISSING_KINDS:
        refuse(rendered.MISSING_KINDS[kind])
    minors = rendered.MINORS[kind]
    if minor(version) not in minors:
        offered = ", ".join(f"v1.{it}" for it in minors)
        refuse(f"This driver does not offer Kubernetes {version}. It has {offered}.")
    usual = (path.relative_to(HERE) for path in (HERE / "templates").rglob("*") if path.is_file())
    places = {"/".join(path.parts[1:]): str(path) for path in usual}
    places.update(rendered.VARIANTS[minors[minor(version)]])
    minions = f"pool-{pool}" if pool else "minion"
    places["kubeminion.yaml"] = places[f"kube{minions}.yaml"]
    groups = (minions, "master") if has_masters else (minions,)

    def is_needed(name: str) -> bool:
        if name.startswith("fragments/"):
            return name.split("/")[1] in groups
        return not name.startswith("kubepool-")

    return {name: (HERE / it).read_text("utf-8") for name, it in places.items() if is_needed(name)}


def typed(declared: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the template declares, since Heat refuses any other.

    An empty one leaves what the driver was rendered with. To Heat, "24" is a change from 24.
    """
    readers = {"number": labels.number, "boolean": labels.switch}
    return {
        name: readers.get(declaration["type"], lambda _, value: value)(name, values[name])
        for name, declaration in declared.items()
        if values.get(name) not in (None, "")
    }


def revisions_of(stack: Stack) -> dict[str, Any]:
    return trusts.revisions(stack) if trusts.is_old(stack) else stack.revisions


def revision_of(stack: Stack, server: Server) -> str:
    """Its version, and after a blank the digest of all else that it was made from."""
    revisions = revisions_of(stack)
    role = "master" if server in stack.masters else "minion"
    return str(revisions["outdated"].get(server.id, revisions[role]))


def holds_trust(stack: Stack, server: Server) -> bool:
    return revision_of(stack, server).endswith(trusts.MARK)


def minors_of(stack: Stack, servers: list[Server]) -> list[int]:
    return [minor(revision_of(stack, server)) for server in servers if server.id]


def check_fits(of_masters: Stack, version: str) -> None:
    """Whether new minions of this version can join."""
    masters = [server for server in of_masters.masters if server.id]
    if any(holds_trust(of_masters, server) for server in masters):
        refuse("The masters are of an earlier driver. Upgrade the cluster, to any template.")
    minors = minors_of(of_masters, masters)
    if minors and not max(minors) - rendered.MINORS_BEHIND <= minor(version) <= min(minors):
        needed = f"the oldest master's v1.{min(minors)}, or up to {rendered.MINORS_BEHIND} below"
        refuse(f"New minions would run {version}, and need {needed}. Upgrade the masters first.")


class Request:
    """The templates and values of one stack. `of_masters` is the cluster's, for another group."""

    def __init__(
        self, context: Any, heat: Heat, cluster: Any, group: Any, of_masters: Stack | None
    ) -> None:
        self._context, self._heat, self._cluster = context, heat, cluster
        self._group, self._of_masters = group, of_masters

    def create(self, minutes: int | None) -> dict[str, Any]:
        cluster, choices = self._cluster, Choices.of(self._cluster)
        minutes = minutes or TIMEOUT_MINUTES
        kind = self._of_masters.order["kind"] if self._of_masters else None
        kind = kind or labels.kind(choices.template, choices.labels)
        order = {"kind": kind, "minions": self._group.node_count, "leaving": []}
        values = chosen.of_group(cluster, choices, self._group)
        # The parameter tells the nodes when to give up, and has a narrower range than the timeout.
        values.update(
            create_timeout=min(max(minutes, 5), 10080), number_of_minions=order["minions"]
        )
        if self._of_masters:
            check_fits(self._of_masters, values["kube_version"])
            name = values["server_prefix"]
        else:
            count = cluster.default_ng_master.node_count
            # Magnum 22 makes a trust for every cluster, which is deleted as soon as it stands.
            order.update(masters=count, trustee=getattr(cluster, "trustee_user_id", None))
            values.update(chosen.of_networks(self._heat.cloud, cluster), number_of_masters=count)
            name = chosen.host_name(cluster.name, 30)
        request = self._request(kind, {**values, "order": order}, None)
        # A stack's name must begin with a letter.
        name = f"{name.lstrip('-0123456789') or 'cluster'}-{short_id.generate_id()}".lower()
        return {**request, "stack_name": name, "timeout_mins": minutes}

    def update(self, stack: Stack, choices: Choices, **order: Any) -> dict[str, Any]:
        """It changes no server, and notes which are outdated."""
        values = chosen.of_group(self._cluster, choices, self._group)
        values["create_timeout"] = stack.parameters.get("create_timeout")
        had = stack.order
        if trusts.is_old(stack):
            kind = self._of_masters.order["kind"] if self._of_masters else trusts.kind_of(stack)
            had = {"kind": kind, "minions": len(stack.minions), "leaving": []}
            if stack.masters:
                had.update(
                    masters=len(stack.masters), trustee=stack.parameters.get("trustee_user_id")
                )
            # Its servers must first note the flavor and image that they have, or Heat resizes them.
            values.update({name: stack.parameters.get(name) for name in SIZES})
        order = {**had, "masters_before": None, **order}
        request = self._request(order["kind"], {**values, "order": order}, stack)
        kept = {*request["parameters"], *OF_THE_SERVERS, *rendered.SECRET_FILES}
        request["clear_parameters"] = sorted(set(declared_in(request["template"])) - kept)
        return request

    def _request(self, kind: str, values: dict[str, Any], stack: Stack | None) -> dict[str, Any]:
        has_masters, pool = not self._of_masters, chosen.pool_of(self._group)
        files = files_of(kind, values["kube_version"], pool, has_masters=has_masters)
        template = files["kubecluster.yaml" if has_masters else "nodegroup.yaml"]
        declared = declared_in(template)
        values.update(chosen.of_cloud(self._heat.cloud))
        if login := credential.of(self._context, self._cluster):
            values["application_credential_id"] = login.id
            values["application_credential_secret"] = login.secret
        fixed = self._fixed(declared, stack)
        values.update(fixed)
        values["floating_network_id"] = values["external_network"]
        # An empty value that cannot change must not give way to a new default.
        parameters = {**fixed, **typed(declared, values)}
        parameters["revisions"] = self._revisions(files, declared, {**values, **parameters}, stack)
        if self._of_masters:
            parameters.update(typed(declared, self._outputs(self._of_masters)))
        # Heat keeps the keys that it has, and would refuse even another compression of them.
        lacking = set(declared) - set(stack.parameters if stack else ())
        is_converted = stack and has_masters and trusts.is_old(stack)
        given = trusts.files_of(self._heat, stack) if stack and is_converted else {}
        parameters.update(Keys(self._context, self._cluster).parameters(lacking, given))
        return {
            "template": template,
            "files": files,
            "parameters": parameters,
            "environment": {"resource_registry": json.loads(rendered.RESTRICTIONS)},
        }

    def _fixed(self, declared: Mapping[str, Any], stack: Stack | None) -> dict[str, Any]:
        """What cannot change stays as the stack has it, and a new group gets the cluster's."""
        source = stack or self._of_masters
        names = {
            name for name, it in declared.items() if it.get("immutable") and not it.get("hidden")
        }
        if not stack:
            pool = rendered.POOLS[chosen.pool_of(self._group)]
            names -= set(labels.parameters({**pool, **labels.own_of(self._cluster, self._group)}))
        had = source.parameters if source else {}
        return {name: had[name] for name in names & set(had)}

    def _outputs(self, of_masters: Stack) -> dict[str, str]:
        outputs, values = self._heat.outputs(of_masters), {}
        for name, output in FROM_OUTPUTS.items():
            value = outputs.get(output) or refuse("The cluster's stack is not ready for groups.")
            values[name] = ",".join(value) if isinstance(value, list) else value
        return values

    def _revisions(
        self,
        files: Mapping[str, str],
        declared: Mapping[str, Any],
        values: Mapping[str, Any],
        stack: Stack | None,
    ) -> dict[str, Any]:
        def revision(role: str) -> str:
            template = files[f"kube{role}.yaml"]
            named = [
                text for name, text in sorted(files.items()) if f"get_file: {name}" in template
            ]
            names = {*declared_in(template), f"{role}_flavor", "server_image"} & set(declared)
            names -= {*OF_THE_SERVERS, *rendered.SECRET_FILES, "create_timeout"}
            changing = (name for name in sorted(names) if not declared[name].get("immutable"))
            given = [
                str(values.get(name) or declared[name].get("default", "")) for name in changing
            ]
            digest = hashlib.sha256(json.dumps([template, named, given]).encode()).hexdigest()
            return f"{values['kube_version']} {digest[:12]}"

        roles = ("minion",) if self._of_masters else ("master", "minion")
        revisions: dict[str, Any] = {role: revision(role) for role in roles}
        outdated = {}
        for role in roles if stack else ():
            assert stack
            for server in stack.masters if role == "master" else stack.minions:
                if server.id and revision_of(stack, server) != revisions[role]:
                    outdated[server.id] = revision_of(stack, server)
        return {**revisions, "outdated": outdated}
