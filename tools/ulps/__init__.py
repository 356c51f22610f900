"""The error of each real function, in units in the last place. See docs/accuracy.md."""
