"""Makes the requests for a cluster's stack and for those of its node groups."""

import json
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heatclient.common import template_utils
from magnum.common import short_id
from oslo_config import cfg

from . import labels, rendered
from .labels import refuse

HERE = Path(__file__).parent
GROUP_TEMPLATE = "nodegroup.yaml"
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
INDEX_OR_SERVER_ID = re.compile("0|[1-9][0-9]*|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def host_name(text: str | None, length: int) -> str:
    return re.sub("[^a-z0-9]+", "-", (text or "").lower())[:length].strip("-")


def node_name_prefix(cluster: Any) -> str:
    return f"{host_name(cluster.name, 30) or 'cluster'}-{cluster.uuid[:8]}"


def server_prefix(cluster: Any, group: Any) -> str:
    """A server's name, up to its index. The cloud controller needs each name to be unique."""
    own = "minion" if group.is_default else f"{host_name(group.name, 12)}-{group.uuid[:4]}"
    return f"{node_name_prefix(cluster)}-{own}"


def typed(template: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the template declares, since Heat refuses any other, even a null one.

    Heat would take "24" for a change from 24, and refuse every resize.
    """
    readers = {"number": labels.number, "boolean": labels.switch}
    return {
        name: readers.get(declaration["type"], lambda _, value: value)(name, values[name])
        for name, declaration in template["parameters"].items()
        if values.get(name) is not None
    }


def timeout(minutes: int | None) -> int:
    return minutes or int(cfg.CONF.cluster_heat.create_timeout)


def request(
    name: str, template: dict[str, Any], files: dict[str, Any], values: dict[str, Any], minutes: int
) -> dict[str, Any]:
    # The parameter tells the nodes when to give up, and has a narrower range than Heat's timeout.
    values = {**values, "create_timeout": min(max(minutes, 5), 10080)}
    return {
        "stack_name": f"{name}-{short_id.generate_id()}".lower(),
        "template": template,
        "files": files,
        "environment_files": [],
        "parameters": typed(template, values),
        "timeout_mins": minutes,
    }


def of_cluster(cluster: Any, values: dict[str, Any], minutes: int | None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(HERE / "templates", Path(temporary, "templates")))
        for path, stored in rendered.VARIANTS[labels.variant(cluster)].items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(HERE / stored, folder / path)
        files, template = template_utils.get_template_contents(str(folder / "kubecluster.yaml"))
        # Heat keeps this with the stack, so a later driver still makes groups that fit the cluster.
        of_groups = folder / GROUP_TEMPLATE
        _, parsed = template_utils.get_template_contents(str(of_groups), files=files)
        files[of_groups.as_uri()] = json.dumps(parsed)
    # A stack's name must begin with a letter.
    name = host_name(cluster.name, 30).lstrip("-0123456789") or "cluster"
    return request(name, template, files, values, timeout(minutes))


def minor(version: str) -> int:
    found = re.match(r"v?1\.([0-9]+)", version) or refuse(f"{version} is no Kubernetes release.")
    return int(found[1])


def outputs_of(stack: Any) -> dict[str, Any]:
    return {output["output_key"]: output["output_value"] for output in stack.outputs}


def of_group(heat: Any, cluster: Any, group: Any, secrets: Mapping[str, Any]) -> dict[str, Any]:
    """`secrets` has the values of the hidden parameters, which Heat does not give back."""
    files = heat.stacks.files(cluster.stack_id)
    stored = [text for url, text in files.items() if url.endswith(f"/{GROUP_TEMPLATE}")]
    if not stored:
        refuse("This cluster was made by a driver without node groups. Make a new cluster.")
    template = json.loads(stored[0])
    stack = heat.stacks.get(cluster.stack_id)
    outputs = outputs_of(stack)

    values = dict(stack.parameters)
    for name, declaration in template["parameters"].items():
        if declaration.get("hidden"):
            values[name] = secrets.get(name)
        elif declaration["type"] == "comma_delimited_list":
            # These are the cluster's own, such as its minions_to_remove.
            values.pop(name, None)
    for name, output in FROM_OUTPUTS.items():
        value = outputs.get(output) or refuse("The cluster's stack is not ready for node groups.")
        values[name] = ",".join(value) if isinstance(value, list) else value
    own = {name: it for name, it in (group.labels or {}).items() if name in labels.OF_A_GROUP}
    values.update(
        labels.parameters({name: it for name, it in own.items() if cluster.labels.get(name) != it}),
        number_of_minions=group.node_count,
        minion_flavor=group.flavor_id or values["minion_flavor"],
        server_image=group.image_id or values["server_image"],
        minion_labels=labels.node_labels(group),
        server_prefix=server_prefix(cluster, group),
    )
    of_masters = stack.parameters["kube_version"]
    if not 0 <= minor(of_masters) - minor(values["kube_version"]) <= rendered.MINORS_BEHIND:
        limit = rendered.MINORS_BEHIND
        refuse(f"kube_tag needs the minor of the masters' {of_masters}, or up to {limit} below.")
    name = values["server_prefix"].lstrip("-0123456789")
    return request(name, template, files, values, timeout(cluster.create_timeout))


def members(heat: Any, cluster: Any, group: Any, nodes: list[str]) -> list[str]:
    """Heat ignores a minion that it does not know, and then deletes the one with the last index."""
    if not nodes:
        return []
    # A stack from kubekiln 0.1.0 does not list them.
    servers = outputs_of(heat.stacks.get(group.stack_id)).get("minion_ids")
    found = [node.removeprefix(f"{server_prefix(cluster, group)}-") for node in nodes]
    for node, member in zip(nodes, found, strict=True):
        is_unknown = servers is not None and member not in {*servers, *servers.values()}
        if is_unknown or not INDEX_OR_SERVER_ID.fullmatch(member):
            refuse(f"{node} is not the name, index or server ID of a minion in {group.name}")
    return found
