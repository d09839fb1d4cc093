"""Asks the real programs what they accept, and writes the tables in src/kubernetes/surveyed.

Run it with `tests/run --module harness.survey`.
"""
