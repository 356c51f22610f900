"""Diffusion on a ring of ranks, through mpi4py: `mpiexec -n 4 python -m mpi4py diffusion.py`.

mpi4py takes our arrays as they are, by DLPack.
With `-m mpi4py`, an exception on one rank ends the job.
"""

from mpi4py import MPI

import arrayfuse as np

CELLS, STEPS = 1000, 50
world = MPI.COMM_WORLD
left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size


def passed(edge: np.ndarray, to: int, source: int) -> np.ndarray:
    """Sends some cells to one neighbour, and returns as many from the other."""
    # A CUDA-aware MPI needs no copies on the CPU.
    arrived = np.empty_like(edge, device="cpu")
    world.Sendrecv(edge.to_device("cpu"), to, recvbuf=arrived, source=source)
    return arrived.to_device(edge.device)


def step(wide: np.ndarray) -> np.ndarray:
    return 0.25 * (wide[:-2] + wide[2:]) + 0.5 * wide[1:-1]


whole = np.sin(np.arange(CELLS) ** 2.0)
own = slice(CELLS * world.rank // world.size, CELLS * (world.rank + 1) // world.size)
u = whole[own]
for _ in range(STEPS):
    u = step(np.concatenate([passed(u[-1:], right, left), u, passed(u[:1], left, right)]))
    whole = step(np.concatenate([whole[-1:], whole, whole[:1]]))

if not world.allreduce(np.array_equal(u, whole[own]), MPI.LAND):
    raise SystemExit("the ranks' result differs from that of one process")
if world.rank == 0:
    print(f"checked: {world.size} ranks give the bits of one process")
