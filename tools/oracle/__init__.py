"""Compares the Python package with NumPy, case by case. `scripts/conformance` runs it.

An operation is one row in its family's file: how to draw its arguments, and one call that is made
with each library as `np`. What NumPy lacks is held to SciPy or to a formula. `departures` has every
rule by which the package may differ, and `judge` compares.
"""
