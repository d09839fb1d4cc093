"""Right and wrong values for every field that a table of src/kubernetes lists."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.survey.tables import Facts

Path = tuple[str, ...]

NUMBERS = [-1, 0, 1, 70000]
# For each type, values that have it, and values that do not.
SINGLE: dict[str, tuple[list[Any], list[Any]]] = {
    "bool": ([True, False], ["true"]),
    "int32": (NUMBERS, ["5", 2**31]),
    "uint32": ([0, 2], [-1, "5"]),
    "int64": (NUMBERS, ["5", 1.5]),
    "float64": ([-1.5, 0.5, 2.5], ["0.5"]),
    "text": (["", "bogus"], [5]),
    "duration": (["0s", "-1s", "90s"], [30, "1d"]),
    "duration-or-int": (["3s", 3000000000], ["3"]),
    "quantity": (["1Mi", 5], ["1MB"]),
    "time": (["2020-01-01T00:00:00Z"], ["today"]),
    "any": ([], []),
}


def of_type(facts: Facts, name: str, path: Path = ()) -> Iterator[tuple[Any, bool]]:
    """Values that each set one field, and whether the value has the field's type."""
    name = name.removeprefix("*")
    if name in SINGLE:
        right, wrong = SINGLE[name]
        yield from ((value, True) for value in right)
        yield from ((value, False) for value in wrong)
        return
    if path:
        yield "bogus", False
    if name.startswith("[]"):
        yield [], True
        yield from (([value], fits) for value, fits in of_type(facts, name[2:], path))
    elif name.startswith("{}"):
        yield from (({"bogus": value}, fits) for value, fits in of_type(facts, name[2:], path))
    else:
        for (struct, key), (of,) in facts.items():
            if struct == name:
                yield from (({key: one}, fits) for one, fits in of_type(facts, of, (*path, key)))


def merged(base: Any, over: Any) -> Any:
    """As kubekiln lays settings over a template: maps merge, and null removes."""
    if not (isinstance(base, Mapping) and isinstance(over, Mapping)):
        return over
    both = {**base, **{key: merged(base.get(key), value) for key, value in over.items()}}
    return {key: value for key, value in both.items() if value is not None}
