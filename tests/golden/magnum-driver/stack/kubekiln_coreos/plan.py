"""Decides the next update of a stack, from its order and its servers alone.

So any conductor can go on after any step. New servers come before old ones go, and a new server
that fails is deleted again.
"""

from dataclasses import dataclass, field
from typing import Any

from .heat import Server, Stack

# With fewer, etcd cannot do without one.
FEWEST_TO_REPLACE_ONE = 3


@dataclass(frozen=True)
class Step:
    purpose: str
    parameters: dict[str, Any]
    # These must be healthy first.
    witnesses: list[Server] = field(default_factory=list)
    # These are drained first.
    goers: list[Server] = field(default_factory=list)
    # This master leaves etcd first.
    former_member: Server | None = None
    adds_minions: bool = False
    # After this, the cluster cannot go back to its old template without replacing a server.
    replaces: bool = False


def names(servers: list[Server]) -> str:
    return ", ".join(server.name for server in servers)


def outdated(stack: Stack, servers: list[Server]) -> list[Server]:
    known = stack.revisions["outdated"]
    return [server for server in servers if server.id in known]


def without(stack: Stack, goers: list[Server]) -> dict[str, Any]:
    return {
        "number_of_minions": len(stack.minions) - len(goers),
        "minions_to_remove": [str(server.index) for server in goers],
    }


def failed_minions(stack: Stack) -> list[Server]:
    return [server for server in stack.minions if not server.has_signalled]


def masters_after_stop(stack: Stack) -> int:
    return min(stack.order.get("masters_before") or stack.order["masters"], len(stack.masters))


def order_after_stop(stack: Stack) -> dict[str, Any]:
    """It asks for what there is, so that the next request does not bring the failure back."""
    order = {**stack.order, "minions": len(stack.minions), "leaving": []}
    if stack.masters:
        order.update(masters=masters_after_stop(stack), masters_before=None, template=None)
    return order


def of_masters(stack: Stack, batch: int, *, is_undoing: bool) -> Step | None:
    """A master keeps its name and address, so spare ones stand by while it gets a new server."""
    masters, vacant = stack.masters, stack.vacant
    named = [] if is_undoing else stack.order["leaving"]
    running = [it for it in masters if it.has_signalled and it.name not in vacant]
    working = [it for it in running if it.id not in named]
    kept = masters_after_stop(stack) if is_undoing else stack.order["masters"]
    # One that the tenant has named may still be a part of etcd's majority, so it goes last.
    broken = [it for it in masters if it not in running]
    broken += [it for it in running if it.id in named and it.index < kept]
    stale = outdated(stack, masters[:kept]) if batch and stack.order.get("template") else []

    def delete(master: Server, purpose: str, **more: Any) -> Step:
        others = [it for it in working if it != master]
        parameters = {"vacant_servers": sorted({*vacant, master.name})}
        return Step(f"Deleting {master.name}{purpose}", parameters, others, [master], **more)

    def refill(master: Server) -> list[str]:
        return [name for name in vacant if name != master.name]

    last = masters[-1]
    if len(masters) > kept and (last not in running or not (stale or broken)):
        others = [it for it in working if it != last]
        if last.id:
            # One that stays is no majority of two, so there the member must leave first.
            return delete(last, "", former_member=last if len(others) == 1 else None)
        parameters = {"number_of_masters": len(masters) - 1, "vacant_servers": refill(last)}
        return Step(f"Removing {last.name} from etcd", parameters, others, former_member=last)
    for master in broken:
        if master.id or master.name not in vacant:
            return delete(master, " to replace it" if master.id in named else ", which has failed")
        if not is_undoing:
            return Step(f"Making a new {master.name}", {"vacant_servers": refill(master)})
    if is_undoing:
        return None
    if len(masters) < (max(kept + 1, FEWEST_TO_REPLACE_ONE) if stale else kept):
        name = f"{stack.prefix('master')}{len(masters)}"
        purpose = f"Adding {name}" if len(masters) < kept else f"Adding the spare {name}"
        return Step(purpose, {"number_of_masters": len(masters) + 1}, working)
    # Without a load balancer the first master has the API's address, so it comes last.
    return delete(stale[-1], " to replace it", replaces=True) if stale else None


def of_minions(stack: Stack, batch: int) -> Step | None:
    minions, wanted = stack.minions, stack.order["minions"]
    leaving = [it for it in minions if it.id in stack.order["leaving"]]
    stale = outdated(stack, minions) if batch else []
    fresh = [it for it in minions if it not in stale and it not in leaving] if batch else []
    count = wanted + max(len(leaving), min(batch, len(stale)))
    if len(minions) < count:
        purpose = f"Growing from {len(minions)} to {count} minions"
        return Step(purpose, {"number_of_minions": count}, fresh, adds_minions=True)
    ranked = sorted(minions, key=lambda it: (it not in leaving, it not in stale, -it.index))
    if goers := ranked[: len(minions) - wanted]:
        return Step(
            f"Deleting {names(goers)}",
            without(stack, goers),
            [it for it in fresh if it not in goers],
            goers,
            replaces=any(it in stale for it in goers),
        )
    return None


def next_step(stack: Stack, batch: int, *, is_undoing: bool) -> Step | None:
    """`batch` is how many outdated minions go at a time. With 0, no outdated server goes."""
    failed = failed_minions(stack)
    if failed or int(stack.parameters["number_of_minions"]) != len(stack.minions):
        purpose = f"Deleting {names(failed) or 'what Heat did not finish'}"
        return Step(purpose, without(stack, failed), goers=failed)
    step = of_masters(stack, batch, is_undoing=is_undoing) if stack.masters else None
    return step or (None if is_undoing else of_minions(stack, batch))
