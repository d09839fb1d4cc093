"""Runs in Magnum's environment: gives the driver's plan random orders, on servers that may fail."""

import itertools
import json
import random
from typing import Any

from kubekiln_coreos import plan
from kubekiln_coreos.heat import Server, Stack

SEEDS, ORDERS, MOST_STEPS = 300, 12, 80


class Model:
    """A stack, and etcd's members."""

    def __init__(self, seed: int) -> None:
        self.random, self.serials = random.Random(seed), itertools.count()
        self.failing = 0.0
        count = self.random.choice([1, 3])
        self.order: dict[str, Any] = {"masters": count, "minions": 2, "leaving": []}
        self.masters = [self._new("master", index) for index in range(count)]
        self.minions = [self._new("minion", next(self.serials)) for _ in range(2)]
        self.members = {it.name for it in self.masters}
        self.vacant: list[str] = []
        self.outdated: list[str] = []

    def _new(self, role: str, index: int) -> Server:
        works = self.random.random() >= self.failing
        return Server(f"a-{role}-{index}", index, f"id-{next(self.serials)}", works)

    def stack(self) -> Stack:
        parameters = {
            "node_name_prefix": "a",
            "number_of_minions": str(len(self.minions)),
            "vacant_servers": ",".join(self.vacant),
            "order": json.dumps(self.order),
            "revisions": json.dumps({"outdated": dict.fromkeys(self.outdated)}),
        }
        return Stack("", "", "", "", "", parameters, [*self.masters], [*self.minions])

    def take(self, step: plan.Step) -> None:
        given = step.parameters
        assert not {*step.witnesses} & {*step.goers}
        self.members -= {step.former_member.name} if step.former_member else set()
        self.vacant = given.get("vacant_servers", self.vacant)
        count = given.get("number_of_masters", len(self.masters))
        self.masters = [*self.masters, Server(f"a-master-{count - 1}", count - 1, "", False)][
            :count
        ]
        for index, master in enumerate(self.masters):
            if master.name in self.vacant:
                self.masters[index] = Server(master.name, index, "", False)
            elif not master.id:
                self.masters[index] = self._new("master", index)
                self.members |= {master.name} if self.masters[index].has_signalled else set()
        gone = given.get("minions_to_remove", [])
        self.minions = [it for it in self.minions if str(it.index) not in gone]
        count = given.get("number_of_minions", len(self.minions))
        assert count >= len(self.minions), "Heat would pick a minion itself"
        while len(self.minions) < count:
            self.minions.append(self._new("minion", next(self.serials)))
        alive = [it for it in self.masters if it.has_signalled and it.name in self.members]
        assert 2 * len(alive) > len(self.members), step

    def ask(self) -> int:
        """Returns the batch."""
        choice, working = self.random, [it for it in self.masters if it.has_signalled]
        self.order.update(masters_before=None, leaving=[])
        match choice.randrange(4):
            case 0:
                self.order.update(
                    masters_before=self.order["masters"], masters=choice.choice([1, 3, 5])
                )
            case 1:
                goers = choice.sample(self.minions, choice.randint(0, len(self.minions)))
                self.order.update(minions=choice.randrange(5), leaving=[it.id for it in goers])
            case 2 if self.order["masters"] > 1:
                self.order["leaving"] = [choice.choice(working).id]
            case _ if len(working) == len(self.masters):
                self.order["template"] = "new"
                self.outdated = [it.id for it in (*self.masters, *self.minions)]
                return choice.randint(1, 3)
        return 0

    def carry_out(self, batch: int) -> None:
        had, is_undoing = sum(it.has_signalled for it in self.masters), False
        for _ in range(MOST_STEPS):
            servers = (*self.masters, *self.minions)
            is_undoing |= any(it.id and not it.has_signalled for it in servers)
            step = plan.next_step(self.stack(), 0 if is_undoing else batch, is_undoing=is_undoing)
            if not step:
                break
            self.take(step)
        else:
            raise AssertionError("it does not end")
        working = [it for it in self.masters if it.has_signalled]
        assert all(it.has_signalled for it in self.minions)
        if is_undoing:
            assert not batch or len(working) >= had
            self.order = plan.order_after_stop(self.stack())
            return
        assert len(working) == len(self.masters) == len(self.members) == self.order["masters"]
        assert len(self.minions) == self.order["minions"]
        left = {it.id for it in (*self.masters, *self.minions)}
        assert not left & {*self.order["leaving"], *(self.outdated if batch else ())}


for seed in range(SEEDS):
    print("seed", seed)
    model = Model(seed)
    for _ in range(ORDERS):
        model.failing = model.random.choice([0, 0, 0.3])
        model.carry_out(model.ask())
