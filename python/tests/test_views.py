"""Random programs of indexing, views and writes in place, compared with NumPy.

A program is drawn line by line. Each line runs with both libraries, and must fail with both or with
neither. Values are read only now and then, so that expressions wait while their inputs are written.
They are small whole numbers, which every order of arithmetic leaves exact.

ARRAYFUSE_SEEDS=first:last runs other programs.
"""

import copy
import math
import os
import random
import warnings

import numpy
import pytest
from support import assert_same, counted

import arrayfuse

DTYPES = ["int64", "int32", "uint8", "float64", "float32", "complex128"]
# Each of these is past the size from which the library updates an array in place.
LARGE_SHAPES = [(70_000,), (270, 260), (41, 40, 43), (3, 23_000)]
LINES = 30


class Program:
    def __init__(self, seed, is_large):
        self.random = random.Random(seed)
        self.is_large = is_large
        self.theirs, self.ours = {"np": numpy, "numpy": numpy}, {"np": arrayfuse, "numpy": numpy}
        # Through a mask, or between vectors of different strides, NumPy's assignment may read what
        # it has already overwritten. Ours reads all its values first, as NumPy's does elsewhere.
        self.theirs["apart"], self.ours["apart"] = copy.copy, lambda values: values
        self.names, self.lines = [], []

    def run(self, line):
        """Whether the line succeeds."""
        self.lines.append(line)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                exec(line, self.theirs)
        except (AttributeError, IndexError, TypeError, ValueError):
            # A line may have several faults, and either library may find any of them first.
            with pytest.raises((AttributeError, IndexError, TypeError, ValueError)):
                exec(line, self.ours)
            self.lines[-1] += "  # fails"
            return False
        exec(line, self.ours)
        return True

    def define(self, expression):
        name = f"x{len(self.lines)}"
        if self.run(f"{name} = {expression}"):
            ours, theirs = self.ours[name], self.theirs[name]
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            assert isinstance(ours, arrayfuse.ndarray) == isinstance(theirs, numpy.ndarray)
            if theirs.ndim <= 4 and theirs.size <= 300_000:
                self.names.append(name)

    def check(self, name):
        self.lines.append(f"# {name} is read")
        assert_same(self.ours[name], self.theirs[name], tolerance=0)

    def pick(self):
        """One of the arrays, by name and as NumPy has it."""
        names = [name for name in self.names if isinstance(self.theirs[name], numpy.ndarray)]
        name = self.random.choice(names[-3:] if self.chance(0.4) else names)
        return name, self.theirs[name]

    def chance(self, probability):
        return self.random.random() < probability

    def pattern(self, shape, modulus=7):
        """An expression for whole numbers from 0 to below `modulus`."""
        step = self.random.randrange(1, 50)
        return f"(np.arange({math.prod(shape)}) * {step} % 101 % {modulus}).reshape({tuple(shape)})"

    def create(self):
        shape = [
            self.random.choice([0, 1, 2, 3, 3, 4, 4, 5, 5, 6])
            for _ in range(self.random.randint(1, 3))
        ]
        shape = self.random.choice(LARGE_SHAPES) if self.is_large else tuple(shape)
        dtype, order = self.random.choice(DTYPES), self.random.choice("CCCF")
        if self.chance(0.25):
            self.define(f"np.zeros({shape}, '{dtype}', order='{order}')")
        else:
            self.define(f"np.array({self.pattern(shape, 100)}, '{dtype}', order='{order}')")

    def integer(self, length):
        is_wrong = length == 0 or self.chance(0.02)
        return (
            self.random.choice([length, -length - 1])
            if is_wrong
            else self.random.randrange(-length, length)
        )

    def slice(self, length):
        if self.chance(0.6):
            return self.random.choice([":", ":", "1:", ":-1", "1:-1", "::2", "1::2", "::-1"])
        bounds = [
            self.random.randint(-length - 1, length + 1) if self.chance(0.6) else "" for _ in "ab"
        ]
        return f"{bounds[0]}:{bounds[1]}:{self.random.choice([1, 1, 2, 3, -1, -2])}"

    def basic_items(self, shape):
        return [str(self.integer(n)) if self.chance(0.25) else self.slice(n) for n in shape]

    def key(self, items):
        """Some of the items give way to `...` or to nothing, and new axes come between them."""
        first, last = sorted(self.random.randint(0, len(items)) for _ in "ab")
        if self.chance(0.2):
            items[first:last] = ["..."]
        elif self.chance(0.2):
            del items[max(last, 1) :]
        if self.chance(0.15):
            items.insert(self.random.randint(0, len(items)), "None")
        return ", ".join(items) or "..."

    def basic_key(self, shape):
        return self.key(self.basic_items(shape))

    def advanced_key(self, name, array):
        shape, items = array.shape, self.basic_items(array.shape)
        if not shape or self.chance(0.15):
            return f"{name}.real > {self.random.randrange(60)}"
        if self.chance(0.3):
            first = self.random.randrange(len(shape))
            last = self.random.randint(first + 1, len(shape))
            items[first:last] = [f"{self.pattern(shape[first:last])} < {self.random.randrange(8)}"]
            return ", ".join(items)
        count = self.random.choice([0, 1, 2, 3, 4, *[200] * self.is_large])
        for axis in self.random.sample(range(len(shape)), self.random.randint(1, len(shape))):
            if count > 4 or self.chance(0.3):
                lengths = (count, 1) if self.chance(0.3) else (count,)
                items[axis] = (
                    f"{self.pattern(lengths, max(shape[axis], 1))} - {self.random.randrange(2)}"
                )
            else:
                items[axis] = str([self.integer(shape[axis]) for _ in range(count)])
        return self.key(items)

    def factors(self, size):
        lengths = []
        for _ in range(self.random.randrange(3)):
            lengths.append(self.random.choice([n for n in range(1, 50) if size % n == 0]))
            size //= lengths[-1]
        lengths.append(self.random.choice([-1, size, size, size + self.chance(0.1)]))
        return tuple(self.random.sample(lengths, len(lengths)))

    def view(self):
        name, array = self.pick()
        axes = tuple(self.random.sample(range(array.ndim), array.ndim))
        axis = self.random.randrange(max(array.ndim, 1))
        choices = [
            *[f"{name}[{self.basic_key(array.shape)}]"] * 8,
            f"{name}.T",
            f"{name}.transpose({axes})",
            f"{name}.swapaxes({axis}, -1)",
            f"{name}.reshape({self.factors(array.size)})",
            f"{name}.reshape({self.factors(array.size)}, order='F')",
            f"{name}.ravel('{self.random.choice('CFAK')}')",
            f"{name}.squeeze()",
            f"{name}.view()",
            f"{name}.real",
            f"{name}.imag",
            f"{name}.diagonal({self.random.randint(-2, 2)}, {axis}, -1)",
            f"np.flip({name}, {axis})",
            f"np.rot90({name}, {self.random.randrange(4)})",
            f"np.moveaxis({name}, {axis}, 0)",
            f"np.expand_dims({name}, {axis})",
            f"np.broadcast_to({name}, {(2, *array.shape)})",
            f"np.array_split({name}, 2, {axis})[1]",
            f"np.lib.stride_tricks.sliding_window_view({name}, 2, {axis})",
        ]
        self.define(self.random.choice(choices))

    def compute(self):
        """A new array. NumPy promises nothing of its order in memory, so the copy settles that."""
        name, array = self.pick()
        choices = [
            name,
            f"({name} + {self.values(name, array.shape)})",
            f"(3 - {name})",
            f"{name}.sum(0)",
            f"{name}.flat[{self.slice(array.size)}]",
            f"np.roll({name}, 1)",
            *[f"{name}[{self.advanced_key(name, array)}]"] * 3,
        ]
        self.define(f"{self.random.choice(choices)}.copy('{self.random.choice('CCF')}')")

    def values(self, name, shape):
        """An expression that nearly always broadcasts to `shape`. It may well overlap `name`."""
        draw, dtype = self.random.random(), self.theirs[name].dtype
        if draw < 0.25:
            return str(self.random.randrange(5))
        others = [other for other in self.names if self.theirs[other].dtype == dtype]
        for other in self.random.sample(others, len(others)) if draw < 0.8 else []:
            lengths = self.theirs[other].shape
            if len(lengths) == len(shape) and all(map(int.__ge__, lengths, shape)):
                parts = []
                for own, wanted in zip(lengths, shape, strict=True):
                    start = self.random.randint(0, own - wanted)
                    parts.append(f"{start}:{start + wanted}")
                part = f"{other}[{', '.join(parts) or '...'}]"
                return self.random.choice([part, part, f"np.flip({part})", f"({part} + 1)"])
        lengths = [1 if self.chance(0.2) else n + self.chance(0.02) for n in shape]
        return f"{self.pattern(lengths[self.chance(0.3) :])}.astype('{dtype}')"

    def write(self):
        name, array = self.pick()
        key = self.basic_key(array.shape) if self.chance(0.6) else self.advanced_key(name, array)
        try:
            shape = eval(f"{name}[{key}]", self.theirs).shape
        except IndexError:
            shape = ()
        if math.prod(shape) <= 300_000:
            operator = self.random.choice(["=", "=", "+=", "-="])
            values = self.values(name, shape)
            if operator == "=":
                values = f"apart({values})"
            self.run(f"{name}[{key}] {operator} {values}")

    def update(self):
        name, array = self.pick()
        first, second = (self.values(name, array.shape) for _ in "ab")
        mask = f"{self.pattern(array.shape)} < 3"
        choices = [
            f"{name} += {first}",
            f"{name} -= {first}",
            f"{name} *= 2",
            f"{name} %= 11",
            f"np.add({name}, {first}, out={name})",
            f"np.subtract({first}, {name}, out={name}, where={mask})",
            f"np.copyto({name}, apart({second}), where={mask})",
            f"np.putmask({name}, {mask}, [1, 2, 3])",
            f"np.fill_diagonal({name}, [7, 8])",
            f"{name}.real = 4",
            f"{name}.fill(2)",
            f"{name}.sort({self.random.choice([0, -1])})",
            f"{name}.flat[{self.slice(array.size)}] = [5, 6, 7]",
            f"{name}.shape = {self.factors(array.size)}",
        ]
        self.run(self.random.choice(choices))

    def read(self):
        self.check(self.random.choice(self.names))

    def release(self):
        """An array that nothing else needs is updated in place, unless NumPy has its memory."""
        name = self.random.choice(self.names[1:] or ["held"])
        if name != "held" and self.chance(0.7):
            self.check(name)
            self.names.remove(name)
            self.run(f"del {name}")
        else:
            self.run(self.random.choice([f"held = numpy.asarray({self.pick()[0]})", "held = None"]))


def run_program(seed, is_large):
    program = Program(seed, is_large)
    steps = [
        program.create,
        program.view,
        program.compute,
        program.write,
        program.update,
        program.read,
        program.release,
    ]
    try:
        program.create()
        for step in program.random.choices(steps, [1, 8, 4, 8, 4, 3, 2], k=LINES):
            step()
        for name in program.random.sample(program.names, len(program.names)):
            program.check(name)
    except BaseException:
        print(f"# seed {seed}", *program.lines, sep="\n")
        raise


def seeds(count):
    first, last = os.environ.get("ARRAYFUSE_SEEDS", f"0:{count}").split(":")
    return range(int(first), int(last))


@pytest.mark.parametrize("seed", seeds(counted(1, 300)))
def test_small_arrays(seed):
    run_program(seed, is_large=False)


@pytest.mark.parametrize("seed", seeds(counted(1, 40)))
def test_large_arrays(seed):
    run_program(seed, is_large=True)
