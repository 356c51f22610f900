"""JAX and torch.compile, which compile whole functions."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType

from .catalogue import HEAT_STEPS
from .dialect import JaxDialect, Tensor, TorchDialect
from .formulas import PRODUCTS, Formulas, around, stepped
from .inputs import Array
from .library import Library, Spelling, Spellings, merged, repeated
from .solvers import solvers
from .transforms import transforms


def spellings(
    xp: ModuleType,
    jit: Callable[[Spelling], Spelling],
    gathers: list[Spelling],
    arange: Callable[[int], Tensor],
) -> Spellings:
    plain = Formulas(xp)
    gradients = plain.gradient, clamped_gradient(xp, arange)
    others = {
        "gradient": [jit(gradient) for gradient in gradients],
        "slope": [jit(plain.slope_by(gradient)) for gradient in gradients],
        "gather_rows": gathers,
        "gather_items": gathers,
        "heat": [stepped(jit(plain.heat_step))],
    }
    return merged(
        plain.elementwise(jit), others, PRODUCTS, transforms(xp.fft, jit), solvers(xp.linalg, jit)
    )


def clamped_gradient(xp: ModuleType, arange: Callable[[int], Tensor]) -> Spelling:
    """Reads by clamped index, which a compiler can fuse where it cannot fuse a concatenation."""

    def gradient(height: Tensor) -> tuple[Tensor, Tensor]:
        at = arange(len(height))
        before, after = xp.clip(at - 1, 0, len(height) - 1), xp.clip(at + 1, 0, len(height) - 1)
        inner = after - before == 2
        dy, dx = height[after] - height[before], height[:, after] - height[:, before]
        return xp.where(inner[:, None], 0.5 * dy, dy), xp.where(inner, 0.5 * dx, dx)

    return gradient


def open_jax(gpu: int | None) -> Library:
    # It would otherwise take most of a GPU's memory from the other contestants.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax, jnp = import_module("jax"), import_module("jax.numpy")
    jax.config.update("jax_enable_x64", True)
    # The default on a GPU is TF32, which no other contestant uses.
    jax.config.update("jax_default_matmul_precision", "highest")
    device = jax.devices("cpu")[0] if gpu is None else jax.devices("gpu")[gpu]
    plain = Formulas(jnp)
    jit: Callable[[Spelling], Spelling] = jax.jit

    def upload(array: Array) -> Tensor:
        return jax.device_put(array, device)

    def padded_step(u: Tensor) -> Tensor:
        return plain.relax(u, *around(jnp.pad(u, 1, "wrap")))

    def looped(step: Spelling) -> Spelling:
        return jit(lambda u: jax.lax.fori_loop(0, HEAT_STEPS, lambda _, u: step(u), u, unroll=2))

    gather = jit(lambda table, chosen: table.at[chosen].get(mode="promise_in_bounds"))
    return Library(
        jax.__version__,
        merged(
            spellings(jnp, jit, [gather], jnp.arange),
            {"heat": [looped(plain.heat_step), looped(padded_step)]},
        ),
        JaxDialect(jnp, upload, jit),
        upload=upload,
        download=jax.device_get,
        wait=jax.block_until_ready,
    )


def open_torch(gpu: int | None) -> Library:
    torch = import_module("torch")
    device = torch.empty(1, device="cpu" if gpu is None else f"cuda:{gpu}").device

    jit = partial(torch.compile, dynamic=False, fullgraph=True)

    def upload(array: Array) -> Tensor:
        return torch.from_numpy(array).to(device)

    def gather(table: Tensor, chosen: Tensor) -> Tensor:
        return table.index_select(0, chosen)

    return Library(
        torch.__version__,
        merged(
            spellings(
                torch, jit, [gather, jit(gather)], lambda size: torch.arange(size, device=device)
            ),
            {"small": [repeated(Formulas(torch).small)]},
        ),
        # A step of a program may hold what PyTorch cannot compile.
        TorchDialect(torch, upload, partial(torch.compile, dynamic=False)),
        upload=upload,
        download=lambda tensor: tensor.cpu().numpy(),
        wait=lambda _: gpu is None or torch.cuda.synchronize(device),
        release=torch.cuda.empty_cache,
    )
