"""The thresholds that kernels must meet, and what counts as worse than before."""

from collections.abc import Iterator

from .measure import Row

FOLDS = ("sum", "row sums", "column sums", "min and max", "softmax")
MOST_TOUCHED = dict.fromkeys(("map", "row gather", *FOLDS), 1.15) | dict.fromkeys(
    ("gradient", "matrix by vector"), 1.3
)
# For a transform of lines of up to 4,096 points. Only the cases of longer ones are named "line".
MOST_TRANSFORM_TOUCHED = 1.15
# The instruction with which each type must multiply on sm_90, and for halves on sm_80 too.
UNITS = {"f16": "HMMA", "bf16": "HMMA", "f32": "FFMA", "c32": "FFMA", "f64": "DMMA", "c64": "DMMA"}
TENSOR_UNITS = ("DMMA", "HMMA")
# In percent of a loop's instructions.
LEAST_SHARES = {"FFMA": 80, "HMMA": 50}
# The sign of a change for the worse.
WORSE = {
    "Registers": 1,
    "Spills": 1,
    "Shared": 1,
    "Occupancy": -1,
    "Width": -1,
    "Sectors": -1,
    "In flight": -1,
    "Touched": 1,
    "Tables": 1,
    "Passes": 1,
    "Conflicts": 1,
    "Steps": 1,
    "Share": -1,
}
# The share by which a figure may slip.
SLACK = 0.02


def number(row: Row, column: str) -> float:
    return float(row[column].rstrip("%"))


def name(row: Row) -> str:
    return f"{'GEMM for ' if 'Unit' in row else ''}{row['Kernel']}, {row['Type']}"


def misses(row: Row) -> Iterator[str]:
    demands = []
    if "Touched" in row:
        demands.append(("Spills", "0", row["Spills"] == "0"))
    if most := MOST_TOUCHED.get(row["Kernel"]):
        demands += [
            ("Width", "16", row["Width"] == "16"),
            ("Touched", f"at most {most}", number(row, "Touched") <= most),
        ]
    if "Passes" in row and not row["Kernel"].startswith("line"):
        most = MOST_TRANSFORM_TOUCHED
        demands += [
            ("Passes", "1", row["Passes"] == "1"),
            ("Touched", f"at most {most}", number(row, "Touched") <= most),
        ]
    unit = UNITS[row["Type"]]
    if row["Kernel"].startswith(("sm_80", "sm_90") if unit == "HMMA" else "sm_90"):
        demands += [(column, "0", row[column] == "0") for column in ("Spills", "Conflicts")]
        demands.append(("Unit", unit, row["Unit"] == unit))
        if least := LEAST_SHARES.get(unit):
            demands.append(("Share", f"at least {least}%", number(row, "Share") >= least))
    for column, wanted, is_met in demands:
        if not is_met:
            yield f"{name(row)}: {column} is {row[column]}, and must be {wanted}"


def regressions(rows: list[Row], recorded: list[Row]) -> Iterator[str]:
    now, before = ({name(row): row for row in table} for table in (rows, recorded))
    for odd in sorted(now.keys() ^ before.keys()):
        yield f"{odd}: is not {'recorded' if odd in now else 'measured'}"
    for key in (key for key in now if key in before):
        new, old = now[key], before[key]
        worse = [
            column
            for column, sign in WORSE.items()
            if column in new
            and sign * (number(new, column) - number(old, column)) > SLACK * number(old, column)
        ]
        if old.get("Unit") in TENSOR_UNITS and old["Unit"] != new["Unit"]:
            worse.append("Unit")
        yield from (f"{key}: {column} is {new[column]}, and was {old[column]}" for column in worse)
