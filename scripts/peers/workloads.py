"""The workloads of benches/workloads in NumPy, in the same groups."""

import everyday
import fused

# The first group is the default.
GROUPS = {"fused": fused.WORKLOADS, "everyday": everyday.WORKLOADS}
WORKLOADS = {name: make for group in GROUPS.values() for name, make in group.items()}


def tolerance(name: str) -> float:
    """How far the two checksums may differ, as a fraction."""
    return everyday.TOLERANCES.get(name, 1e-5)
