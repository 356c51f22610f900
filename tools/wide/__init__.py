"""Times every function of the Python package beside NumPy, SciPy and JAX: `scripts/time-functions`.

`calls` has a call for each operation of the conformance run, and `numpy_calls` for NumPy's other
functions. `operands` makes their inputs, `libraries` runs them, and `report` sums up.
"""
