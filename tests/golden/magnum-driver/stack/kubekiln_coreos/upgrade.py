"""Decides whether a cluster can move to another template, and records that it has."""

from typing import Any

from . import choices as chosen
from . import labels, rendered, stacks
from .choices import Choices, follow, minor
from .errors import refuse
from .heat import Stack
from .kubernetes import Kubernetes


def require_learners(what: str) -> None:
    if rendered.DISTRO == "coreos":
        why = "its etcd loses the majority if a new member fails to start"
        refuse(f"On Container Linux, Magnum cannot {what}: {why}.")


def check_template(cluster: Any, old: Choices, new: Choices, kind: str) -> None:
    template = new.template
    if any(
        getattr(template, name) != getattr(old.template, name)
        for name in ("coe", "cluster_distro", "server_type", "driver")
    ):
        refuse(f"The template {template.name} is for another driver or operating system.")
    labels.check_cluster(cluster, template, new.labels)
    if labels.kind(template, new.labels) != labels.kind(old.template, old.labels):
        refuse("An upgrade cannot turn the cloud provider, Cinder or etcd's volume on or off.")
    declared = stacks.declared_in(
        stacks.files_of(kind, new.version, "", has_masters=False)["kubecluster.yaml"]
    )
    had, has = (chosen.of_cluster(cluster, choices) for choices in (old, new))
    fixed = (name for name, declaration in declared.items() if declaration.get("immutable"))
    changed = [name for name in fixed if (had.get(name) or None) != (has.get(name) or None)]
    if changed:
        refuse(f"The template changes {', '.join(changed)}, which a running cluster must keep.")


def check_masters(api: Kubernetes, stack: Stack, version: str) -> None:
    """The Nodes are asked, since `kubekiln apply` may have upgraded an earlier driver's masters."""
    api.require_ready([it.name for it in stack.masters])
    nodes = (api.nodes[it.name] for it in stack.masters)
    minors = [minor(node["status"]["nodeInfo"]["kubeletVersion"]) for node in nodes]
    wanted = minor(version)
    if wanted < max(minors):
        refuse(f"A master runs v1.{max(minors)}, and Kubernetes cannot go back to {version}.")
    if wanted > min(minors) + 1:
        step = f"v1.{min(minors) + 1}"
        refuse(f"A master runs v1.{min(minors)}, so upgrade to {step} before {version}.")


def check_minions(group: Any, stack: Stack, version: str) -> None:
    """They stay as they are until every master is new."""
    oldest = min(stacks.minors_of(stack, stack.minions), default=minor(version))
    if oldest < minor(version) - rendered.MINORS_BEHIND:
        fix = f"First upgrade to the cluster's present template with --nodegroup {group.name}."
        refuse(f"{group.name} runs v1.{oldest}, too far behind {version}. {fix}")


def commit(cluster: Any, template: Any) -> None:
    """The groups come first, and saving them twice does no harm. So it may be cut off anywhere."""
    if template.uuid == cluster.cluster_template_id:
        return
    old = Choices.of(cluster)
    new = old.upgraded(template)
    for group in cluster.nodegroups:
        own = {} if group.is_default else labels.own_of(cluster, group)
        group.labels = {**new.labels, **own}
        if group.role == "master" and group.is_default:
            group.flavor_id = new.master_flavor
        else:
            group.flavor_id = follow(group.flavor_id, old.flavor, new.flavor)
        group.image_id = follow(group.image_id, old.template.image_id, new.image)
        group.save()
    cluster.cluster_template_id, cluster.labels = template.uuid, new.labels
    cluster.coe_version = new.version
    cluster.master_flavor_id, cluster.flavor_id = new.master_flavor, new.flavor
    cluster.save()
    cluster.cluster_template = template
    cluster.obj_reset_changes()
