"""How a run's tests are shared among its workers."""

from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest

from harness import schedule

CLUSTERS = ("day_two/test_1.py", "five_nodes/test_1.py", "test_cluster_heat.py")
OTHERS = ("test_heat.py", "test_consumers.py", "test_flags.py")
SOLITARY = f"slow/{schedule.SOLITARY}"


class Worker:
    gateway = SimpleNamespace(id="worker")

    def __init__(self):
        self.shutting_down, self.given, self.done = False, [], 0

    def send_runtest_some(self, indexes):
        self.given += indexes

    def shutdown(self):
        self.shutting_down = True


def shared_out(files):
    """The files that each of four workers runs, if all tests are equally long."""
    tests = [f"tests/real/{file}::test_{number}" for file in files for number in range(5)]
    tests.sort(key=schedule.rank_of)
    options = SimpleNamespace(loadscopereorder=False)
    lanes = schedule.Lanes(SimpleNamespace(getvalue=lambda _: ["4*popen"], option=options))
    workers = [Worker() for _ in range(4)]
    for worker in workers:
        lanes.add_node(worker)
        lanes.add_node_collection(worker, tests)
    lanes.schedule()
    while busy := [worker for worker in workers if worker.done < len(worker.given)]:
        for worker in busy:
            worker.done += 1
            lanes.mark_test_complete(worker, worker.given[worker.done - 1])
    assert sorted(index for it in workers for index in it.given) == list(range(len(tests)))
    names = [name.removeprefix("tests/real/").partition("::")[0] for name in tests]
    return [[names[index] for index in worker.given[::5]] for worker in workers]


def test_two_workers_begin_with_clusters_and_the_solitary_one_waits_for_the_rest():
    lanes = shared_out((SOLITARY, *OTHERS, *CLUSTERS))
    assert [lane[0] for lane in lanes] == [*CLUSTERS[:2], *OTHERS[:2]]
    assert [lane[1:] for lane in lanes] == [[CLUSTERS[2]], [OTHERS[2]], [SOLITARY], []]


def test_the_fourth_worker_boots_no_cluster():
    assert shared_out((*CLUSTERS, "test_masters.py"))[3] == []


@pytest.mark.parametrize(("second", "waits"), [(OTHERS[0], False), (SOLITARY, True)])
def test_only_the_solitary_unit_waits_for_another_to_end(tmp_path, second, waits):
    (tmp_path / "lock").touch()
    one, other = schedule.Room(tmp_path / "lock"), schedule.Room(tmp_path / "lock")
    running = f"tests/real/{CLUSTERS[0]}"
    one.enter(f"{running}::test_1")
    one.leave(f"{running}::test_1", f"{running}::test_2")
    with ThreadPoolExecutor(1) as thread:
        entering = thread.submit(other.enter, f"tests/real/{second}::test_1")
        has_waited = bool(wait([entering], timeout=0.5 if waits else 60).not_done)
        one.leave(f"{running}::test_2", None)
    assert has_waited == waits
