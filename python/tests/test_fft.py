"""Fourier transforms."""

import pytest
from samples import gives_the_same, is_refused_alike
from support import counted

EXPRESSIONS = [
    "np.fft.fft(waves)",
    "np.fft.fft(single, 6, 0, 'ortho')",
    "np.fft.ifft(counts, 8, norm='forward')",
    "np.fft.rfft(signal)",
    "np.fft.irfft(waves)",
    "np.fft.irfft(waves, 9, 0, 'ortho')",
    "np.fft.hfft(waves, 5)",
    "np.fft.ihfft(signal, norm='forward')",
    "np.fft.fft2(stack)",
    "np.fft.ifft2(waves, (3, 5))",
    "np.fft.rfft2(wide)",
    "np.fft.irfft2(waves, (5, 7))",
    "np.fft.fftn(stack, (-1, 4), (0, 2))",
    "np.fft.ifftn(waves, axes=(1, 1))",
    "np.fft.rfftn(stack, norm='ortho')",
    "np.fft.irfftn(stack, axes=(2, 0))",
    "np.fft.fft(vector, out=np.zeros(4, complex))",
    "np.fft.fftfreq(5, 0.1)",
    "np.fft.fftfreq(4)",
    "np.fft.rfftfreq(7, 2)",
    "np.fft.fftshift(wide)",
    "np.fft.ifftshift(wide, 0)",
]

MISTAKES = [
    "np.fft.fft(vector, 0)",
    "np.fft.fft(vector, norm='unit')",
    "np.fft.fft(vector, axis=1)",
    "np.fft.rfft(waves)",
    "np.fft.fftn(wide, (2,), (0, 1))",
    "np.fft.fftfreq(2.5)",
]


@pytest.mark.parametrize("expression", EXPRESSIONS[:: counted(9, 1)])
def test_results_are_numpys(expression):
    gives_the_same(expression)


@pytest.mark.parametrize("expression", MISTAKES[: counted(2, None)])
def test_errors_are_numpys(expression):
    is_refused_alike(expression)
