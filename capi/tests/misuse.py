"""Calls every function of the C headers with bad and with random arguments.

usage: misuse.py PREFIX [CALLS [SEED]]

First each function gets a sound call, which must succeed. Each of its pointers, handles, enums,
lists of dims, sequences and offsets is then spoiled in turn, which must be refused. Last, it gets
CALLS sets of random arguments, with vast dims, arrays and indices among them. No call may crash or
report an internal error, a failure must name its function and write nothing, and every small array
that is returned must be readable.
"""

import ctypes as c
import faulthandler
import itertools
import math
import os
import random
import re
import resource
import struct
import sys
import tempfile
from pathlib import Path

from sound_calls import COO, CSR, Sample, sound_arguments

SUCCESS, NO_MEMORY, INTERNAL = 0, 101, 998
ON_HOST = ON_CPU = 1
PNG = 13
MEMORY_CAP = 1 << 30
ROOM = 1 << 16
PATTERN = b"\x5a" * ROOM
READABLE_ELEMENTS = 4096

# Where a null is not a mistake: it declines a result, or there is nothing to release.
MAY_BE_NULL = re.compile(
    r"\w+ imag|af_(free_\w+|release_array|release_indexers|delete_event) \w+|af_meanvar weights"
    r"|af_sparse_get_info (?!in$)\w+"
    r"|af_(device_mem_info|get_kernel_cache_directory) \w+|af_print_mem_info message"
)
# Each kind of handle, and the function that releases one.
RELEASES = {
    "af_array": "af_release_array",
    "af_random_engine": "af_release_random_engine",
    "af_event": "af_delete_event",
    "af_features": "af_release_features",
    "saved image": "af_delete_image_memory",
}
BY_VALUE = {
    "bool": c.c_bool,
    "int": c.c_int,
    "unsigned": c.c_uint,
    "float": c.c_float,
    "double": c.c_double,
    "dim_t": c.c_longlong,
    "long long": c.c_longlong,
    "size_t": c.c_size_t,
    "unsigned long long": c.c_ulonglong,
}
EXTREMES = [-1, -2, 4, 5, 100, 2**31 - 1, -(2**31), 2**32, 2**58, 2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 1.0, 2.0, -1.0, 0.5, -2.5, 3.0, 1e300, math.inf, -math.inf, math.nan]
FAR_REALS = [5e-324, 2.0**31, -(2.0**31), 2.0**32, 2.0**58, 2.0**63, -(2.0**63), 2.0**64, -1e300]
# Within the limit on elements, but beyond any memory.
VAST_DIMS = [[2**58, 1, 1, 1], [1, 2**40, 1, 1], [2**29, 2**29, 1, 1], [2, 3, 2**20, 2**33]]
VAST_EMPTY_DIMS = [[0, 2**58, 1, 1], [2**40, 0, 1, 1], [2**29, 2**29, 0, 1]]
# Negative, past the limit, and with products that wrap to 0, 1 or a negative number.
BAD_DIMS = [[2, -1], [-(2**63), 2], [2**58, 2], [2**32] * 2, [2**63 - 1] * 2, [2**62, 3]]
BAD_SEQUENCES = [
    (math.nan, 1, 1),
    (0, math.nan, 1),
    (0, 1, math.nan),
    (0, 1, 0),
    (0, 2.0**64, 1),
    (0, math.inf, 1),
    (-1e300, 0, 1),
]
# By whether the CPU is active. One takes over its caller's memory, and the others need CUDA.
NO_SOUND_CALL = {
    False: re.compile("af_device_array"),
    True: re.compile(r"af_device_array|afcu_\w+"),
}
# These read `*out`, which holds null or an array to update.
UPDATES_OUT = re.compile(r"af_(gemm|(approx\w+|transform|wrap)_v2)")
# These only rearrange or describe an array, so a vast one takes them no time.
TAKES_VAST_ARRAYS = re.compile(
    r"af_(index(_gen)?|assign_\w+|lookup|moddims|flat|tile|reorder|flip|shift|join(_many)?|pad"
    r"|transpose|diag_\w+|lower|upper|select|diff\d|get_(dims|strides|offset|allocated_bytes))"
)


def declarations(include):
    """The name of each function that returns a code, with the type and name of each parameter."""
    text = "".join(header.read_text() for header in sorted(include.glob("af/*.h")))
    for name, parameters in re.findall(r"AFAPI af_err (\w+)\((.*?)\);", text, re.DOTALL):
        split = (re.fullmatch(r"\s*(.*?)\s*(\w+)\s*", part) for part in parameters.split(","))
        pairs = [match.groups() for match in split if match[1]]
        is_saved = {("void *", "saved"), ("const void *", "saved")}
        yield name, [("saved image", pair[1]) if pair in is_saved else pair for pair in pairs]


def enumerators(include):
    text = re.sub(r"/\*.*?\*/", "", (include / "af/defines.h").read_text(), flags=re.DOTALL)
    enums = re.findall(r"typedef enum\s*{(.*?)}\s*(\w+);", text, re.DOTALL)
    return {name: [int(n) for n in re.findall(r"=\s*(\d+)", body)] for body, name in enums}


def lengths(*values):
    return (c.c_longlong * 4)(*values)


class Caller:
    """Makes arguments, calls with them, checks the outcome, and releases what it made."""

    def __init__(self, prefix, seed):
        self.af = c.CDLL(str(prefix / "lib/libaf.so.3"))
        self.enums = enumerators(prefix / "include")
        self.dice = random.Random(seed)
        self.folder = tempfile.TemporaryDirectory()
        self.made, self.faults = [], []
        self.backend = c.c_int()
        assert self.af.af_get_active_backend(c.byref(self.backend)) == SUCCESS
        self.usual_dims, self.usual_dtype, self.is_wild = [], 0, False
        self.vast_dims, self.cause = [], ""
        picture = os.path.join(self.folder.name, "a.png").encode()
        assert self.af.af_save_image(picture, self.array(Sample())) == SUCCESS

    def pick(self, usual, others, chance=0.3):
        return self.dice.choice(others) if self.is_wild and self.dice.random() < chance else usual

    def random_dims(self):
        rank = self.dice.randint(1, 4)
        return self.dice.choices([0, 1, 2, 3, 5], [1, 6, 6, 6, 2], k=rank) + [1] * (4 - rank)

    def vast_array(self):
        single, vast = c.c_void_p(), c.c_void_p()
        dims = self.dice.choice(self.vast_dims)
        if 0 in dims:
            code = self.af.af_create_handle(c.byref(vast), 4, lengths(*dims), self.usual_dtype)
        else:
            assert self.af.af_range(c.byref(single), 4, lengths(*dims), 0, 0) == SUCCESS
            code = self.af.af_cast(c.byref(vast), single, self.usual_dtype)
        assert code == SUCCESS
        self.made += [single, vast]
        return vast

    def real(self, usual, chance):
        return self.pick(self.pick(usual, REALS, chance), FAR_REALS, 0.1)

    def dims(self, function, name):
        dims = self.pick(self.usual_dims, [self.random_dims()])
        if name == "strides":
            # One that is taken spans more than the limit, rather than leave the caller's data.
            return [self.pick(n, [-1, 0, 2**59, 2**63 - 1], 0.1) for n in (1, 5, 25, 125)]
        if not re.match("af_(create_(strided_)?array|device_array)", function):
            dims = self.pick(dims, VAST_DIMS + VAST_EMPTY_DIMS, 0.2)
        return self.pick(dims, [[*bad, 1, 1] for bad in BAD_DIMS], 0.05)

    def array(self, sample=None):
        if self.vast_dims and self.pick(False, [True], 0.15):
            return self.vast_array()
        usual = Sample(self.usual_dims, self.usual_dtype)
        sample = self.pick(sample or usual, [usual], 0.1)
        dims = self.pick(sample.dims, [self.random_dims()])
        repeated = itertools.islice(itertools.cycle(sample.values), math.prod(dims))
        values = [self.real(value, 0.8) for value in repeated]
        plain, cast, view = c.c_void_p(), c.c_void_p(), c.c_void_p()
        data = (c.c_double * len(values))(*values)
        assert self.af.af_create_array(c.byref(plain), data, 4, lengths(*dims), 2) == SUCCESS
        dtype = self.pick(sample.dtype, [*self.enums["af_dtype"], 4, 4, 5, 6])
        assert self.af.af_cast(c.byref(cast), plain, dtype) == SUCCESS
        assert self.af.af_flip(c.byref(view), cast, self.pick(3, [0, 1])) == SUCCESS
        self.made += [plain, cast, view]
        return self.pick(view, [plain], 0.1)

    def sparse_array(self):
        sparse = c.c_void_p()
        storage = self.pick(CSR, [COO])
        if self.af.af_create_sparse_array_from_dense(c.byref(sparse), self.array(), storage):
            return self.array()
        self.made.append(sparse)
        return sparse

    def handle(self, kind):
        made = c.c_void_p()
        match kind:
            case "af_array":
                return self.array()
            case "af_random_engine":
                code = self.af.af_create_random_engine(c.byref(made), 100, c.c_ulonglong(1))
            case "af_event":
                code = self.af.af_create_event(c.byref(made))
            case "af_features":
                code = self.af.af_create_features(c.byref(made), c.c_longlong(self.pick(2, [0])))
            case "saved image":
                image = c.c_void_p()
                assert self.af.af_range(c.byref(image), 2, lengths(2, 3), 0, 0) == SUCCESS
                self.made.append(image)
                code = self.af.af_save_image_memory(c.byref(made), image, PNG)
        assert code == SUCCESS
        return made

    def sequence(self):
        bounds = [self.real(0.0, 0.5) for _ in range(2)]
        return struct.pack("3d", *self.pick([*bounds, self.real(1.0, 0.3)], [[1, 1, 0]]))

    def indexer(self):
        if self.pick(True, [False], 0.5):
            return self.sequence() + struct.pack("?7x", True)
        return struct.pack("P24x", self.array().value)

    def argument(self, function, kind, name):
        """A value that is valid as memory, though it need not make sense."""
        sound = sound_arguments(function).get(name)
        if isinstance(sound, Sample) and kind == "af_array":
            return self.array(sound)
        if kind in BY_VALUE:
            if name.endswith(("dims", "count")):
                return BY_VALUE[kind](self.pick(2, [0, 1, 1, 3, 4, 4], 0.8))
            if name == "offset":  # It must stay inside the caller's data.
                return c.c_longlong(self.pick(0, [-1, 1, 7, 2**63 - 1]))
            if function.endswith("_from_ptr"):  # So must these.
                return c.c_longlong(self.pick(sound, [-1, 0, 1, 7, 100, -(2**63)]))
            usual = self.pick(4 if name == "bytes" else 0, [1, 1, 2, 3], 0.7)
            usual = self.pick(sound or usual, [usual], 0.15)
            extremes = REALS + FAR_REALS if kind in ("float", "double") else EXTREMES
            return BY_VALUE[kind](self.pick(usual, extremes, 0.15))
        if kind == "af_source":
            return c.c_int(ON_HOST)  # Memory on the device would be given away.
        if kind in self.enums:
            return c.c_int(self.pick(sound or self.enums[kind][0], self.enums[kind], 0.7))
        takes_sparse = re.match("af_sparse_", function) is not None
        if kind == "af_array" and self.pick(takes_sparse, [not takes_sparse], 0.05):
            return self.sparse_array()
        if kind in RELEASES:
            return self.handle(kind)
        match kind:
            case "af_array *" | "const af_array *" if name in ("inputs", "arrays"):
                return (c.c_void_p * 4)(*(self.array() for _ in range(4)))
            case "af_array *" if UPDATES_OUT.fullmatch(function):
                return c.pointer(self.pick(c.c_void_p(), [self.array()]))
            case "af_random_engine *" if "_set_" in function:
                return c.pointer(self.handle("af_random_engine"))
            case "const dim_t *" if function.endswith("_nn"):
                return lengths(*(self.pick(1, [0, 2, 3, *EXTREMES], 0.15) for _ in range(4)))
            case "const dim_t *":
                return lengths(*self.dims(function, name))
            case "const af_seq *":
                return b"".join(self.sequence() for _ in range(4))
            case "const af_index_t *":
                return b"".join(self.indexer() for _ in range(4))
            case "const char *":
                usual = "a.png" if "image" in function else "a"
                return os.path.join(self.folder.name, self.pick(usual, ["a", "b"])).encode()
            case "const void *" | "const int *":
                return bytes(ROOM)
            case "af_index_t *" if function == "af_release_indexers":
                return None
            case "void *" if re.match("af_(free|device_array)", function):
                return None  # Any other pointer would be given away.
            case "size_t *" if function == "af_get_kernel_cache_directory":
                return c.pointer(c.c_size_t(ROOM))
        assert kind.endswith("*"), f"{function}: no argument is known for {kind} {name}"
        return c.create_string_buffer(PATTERN, ROOM)

    def spoiled(self, function, kind, name):
        """Each value that must be refused."""
        is_handle = kind in RELEASES
        if (is_handle or kind.endswith("*")) and not MAY_BE_NULL.fullmatch(f"{function} {name}"):
            yield None
        if is_handle:
            released = self.handle(kind)
            getattr(self.af, RELEASES[kind])(released)
            yield released
            yield from (self.handle(other) for other in RELEASES if other != kind)
            yield from map(c.c_void_p, (1, 0x100000001, 0xDEADBEEF, 2**64 - 1, id(self)))
        if kind in self.enums:
            yield from map(c.c_int, (-1, 12345))
        if kind == "const dim_t *" and function.endswith("_nn"):
            yield from (lengths(1, -1), lengths(-(2**63), 1))
        elif kind == "const dim_t *":
            bad = [[1, -1], [1, 0], [1, 2**58], [1, 2**63 - 1]] if name == "strides" else BAD_DIMS
            yield from (lengths(*dims) for dims in bad)
        if kind == "dim_t" and name == "offset":
            yield from map(c.c_longlong, (-1, 2**58, 2**63 - 1))
        if kind in ("const af_seq *", "const af_index_t *") and "indexer" not in function:
            flag = struct.pack("?7x", True) if "index_t" in kind else b""
            yield from ((struct.pack("3d", *bad) + flag) * 4 for bad in BAD_SEQUENCES)

    def call(self, function, parameters, replacement=None):
        self.usual_dims = self.pick([3, 3, 1, 1], [self.random_dims()], 0.9)
        self.usual_dtype = self.pick(0, self.enums["af_dtype"], 0.7)
        self.vast_dims = VAST_EMPTY_DIMS + VAST_DIMS * bool(TAKES_VAST_ARRAYS.fullmatch(function))
        arguments = [self.argument(function, *parameter) for parameter in parameters]
        blame = function
        if replacement:
            position, arguments[position] = replacement
            blame += f" with a bad {parameters[position][1]}"
        outputs = [
            (kind, argument)
            for (kind, _), argument in zip(parameters, arguments, strict=True)
            if getattr(argument, "raw", None) == PATTERN
        ]
        code = getattr(self.af, function)(*arguments)
        cause = self.cause = self.last_error()
        if code == INTERNAL or (code != SUCCESS and not cause.startswith(function + ": ")):
            self.faults.append(f"{blame}: code {code}, {cause!r}")
        if code != SUCCESS and any(output.raw != PATTERN for _, output in outputs):
            self.faults.append(f"{blame}: failed, but wrote a result")
        if code == SUCCESS and replacement:
            self.faults.append(f"{blame}: was not refused")
        for kind, output in outputs:
            if code == SUCCESS and kind == "af_array *":
                self.read(blame, c.c_void_p.from_buffer_copy(output))
        self.af.af_set_backend(self.backend)
        self.af.af_set_device(0)
        return code

    def read(self, blame, array):
        self.made.append(array)
        is_sparse, elements = c.c_bool(), c.c_longlong()
        if self.af.af_is_sparse(c.byref(is_sparse), array) == SUCCESS and is_sparse:
            sparse, array = array, c.c_void_p()
            self.af.af_sparse_get_values(c.byref(array), sparse)
            self.made.append(array)
        code = self.af.af_get_elements(c.byref(elements), array)
        if code == SUCCESS and elements.value <= READABLE_ELEMENTS:
            code = self.af.af_get_data_ptr(c.create_string_buffer(ROOM), array)
        # A small part of a vast array may need all of it.
        if code not in (SUCCESS, NO_MEMORY):
            self.faults.append(f"{blame}: its result cannot be read: {self.last_error()}")

    def last_error(self):
        message = c.c_char_p()
        self.af.af_get_last_error(c.byref(message), None)
        cause = message.value.decode()
        self.af.af_free_host(message)
        return cause

    def release(self):
        while self.made:
            self.af.af_release_array(self.made.pop())


def main(prefix, calls="40", seed="1"):
    faulthandler.enable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Some functions print.
    caller = Caller(Path(prefix), int(seed))
    if caller.backend.value == ON_CPU:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    functions = list(declarations(Path(prefix, "include")))
    refusals = successes = 0
    for function, parameters in functions:
        caller.is_wild = False
        is_refused = caller.call(function, parameters) != SUCCESS
        if is_refused != bool(NO_SOUND_CALL[caller.backend.value == ON_CPU].fullmatch(function)):
            caller.faults.append(f"{function}: its sound call gave {caller.cause!r}")
        for position, parameter in enumerate(parameters):
            for value in caller.spoiled(function, *parameter):
                refusals += caller.call(function, parameters, (position, value)) != SUCCESS
        caller.is_wild = True
        for _ in range(int(calls)):
            successes += caller.call(function, parameters) == SUCCESS
            caller.release()
    summary = (
        f"{len(functions)} functions: {refusals} bad calls were refused; "
        f"{successes} of {len(functions) * int(calls)} random ones succeeded"
    )
    print(*sorted(set(caller.faults)), summary, sep="\n", file=sys.stderr)
    return bool(caller.faults) or not refusals


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
