"""Asks kubekiln and the real programs the same questions about flags, and compares the answers.

test_flags.py asks a sample. `tests/run --module harness.differential` asks them all.
"""
