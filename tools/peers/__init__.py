"""Times arrayfuse beside other array libraries. `scripts/compare --help` says how."""
