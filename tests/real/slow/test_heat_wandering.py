"""Longer random sequences of what operators do to a stack."""

import pytest

from harness.stack_life import wander


@pytest.mark.parametrize("seed", range(2, 8))
def test_random_operations_delete_only_what_was_named_or_counted_out(kubekiln, heat, seed):
    wander(kubekiln, heat, seed, steps=25)
