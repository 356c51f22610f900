"""Times every function, from Python, Rust and C, beside NumPy, SciPy and JAX.

Run it as `scripts/time-functions`.

`calls` has a call for each operation of the conformance run, and `numpy_calls` for NumPy's other
functions. `operands` makes their inputs, `libraries` and the two `_interface` modules run them,
and `report` sums up.
"""
