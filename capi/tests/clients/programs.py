"""Programs for the `arrayfire` package from PyPI, which finds libaf through AF_PATH."""

import array
import ctypes
import math
import os

import arrayfire as af


def monte_carlo_pi() -> None:
    points = 200_000
    af.set_seed(1)
    x, y = af.randu(points), af.randu(points)
    estimate = 4 * af.sum(x * x + y * y < 1) / points
    print(f"pi is about {estimate:.4f}")
    standard_error = math.sqrt(math.pi * (4 - math.pi) / points)
    assert abs(estimate - math.pi) < 4 * standard_error


def conjugate_gradient() -> None:
    n, f64 = 64, af.Dtype.f64
    noise = af.randu(n, n, dtype=f64) - 0.5
    a = af.matmulTN(noise, noise) + af.identity(n, n, dtype=f64)
    solution = [math.sin(i) for i in range(n)]
    # The right-hand side is made on the host, so a wrong product cannot cancel itself out.
    rows = a.to_list(row_major=True)
    products = [math.fsum(v * s for v, s in zip(row, solution, strict=True)) for row in rows]
    b = af.Array(array.array("d", products))

    x, residual, direction = af.constant(0, n, dtype=f64), b, b
    energy = af.dot(residual, residual, return_scalar=True)
    steps = 0
    while energy > 1e-22 and steps < 2 * n:
        image = af.matmul(a, direction)
        length = energy / af.dot(direction, image, return_scalar=True)
        x += length * direction
        residual = residual - length * image
        previous, energy = energy, af.dot(residual, residual, return_scalar=True)
        direction = residual + (energy / previous) * direction
        steps += 1

    errors = [abs(got - want) for got, want in zip(x.to_list(), solution, strict=True)]
    print(f"conjugate gradient: {steps} steps, error {max(errors):.1e}")
    assert all(error < 1e-10 for error in errors)


def spectrum_of_a_tone() -> None:
    n, pitch = 48, 5
    tone = af.Array([math.cos(2 * math.pi * pitch * i / n) for i in range(n)])
    heights = af.abs(af.fft(tone)).to_list()
    expected = [n / 2 if i in (pitch, n - pitch) else 0 for i in range(n)]
    assert all(abs(got - want) < 1e-4 for got, want in zip(heights, expected, strict=True))


def direct_solve() -> None:
    # The columns of the matrix follow one another.
    a = af.Array([0.0, 1.0, 2.0, 3.0, 1.0, 0.0, 1.0, 1.0, 4.0], (3, 3))
    x = af.solve(a, af.Array([9.0, 6.0, 14.0])).to_list()
    assert all(abs(got - want) < 1e-5 for got, want in zip(x, [1, 2, 3], strict=True))


def speck_removal() -> None:
    pixels = [255.0 if at == 12 else 7.0 for at in range(25)]
    clean = af.medfilt(af.Array(pixels, (5, 5)), 3, 3, af.PAD.SYM)
    assert af.flat(clean).to_list() == [7.0] * 25


if __name__ == "__main__":
    revision = af.backend.get().af_get_revision
    revision.restype = ctypes.c_char_p
    assert b"arrayfuse" in revision(), "another libaf was loaded"
    assert af.get_active_backend() == os.environ["ARRAYFUSE_DEVICE"]
    monte_carlo_pi()
    conjugate_gradient()
    spectrum_of_a_tone()
    direct_solve()
    speck_removal()
