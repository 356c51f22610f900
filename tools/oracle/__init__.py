"""Compares arrayfuse with NumPy, case by case. `scripts/conformance` runs it.

An operation is one row in `elementwise`, `structure`, `indexing`, `folds`, `products` or `files`:
how to draw its arguments, and what NumPy makes of them. `departures` holds every rule by which the
library may differ. The `conformance` crate applies the operations, and `judge` compares.
"""
