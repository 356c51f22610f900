"""Text, small set-up work and polynomials, which no kernel would speed up.

NumPy's own functions do it on the host, with copies. So each call reads its operands at once.
"""

import types

import numpy
from numpy import poly1d, polynomial

from ._base import on_host

__all__ = [
    "apply_over_axes",
    "emath",
    "fromfile",
    "fromregex",
    "fromstring",
    "genfromtxt",
    "loadtxt",
    "packbits",
    "poly",
    "poly1d",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polynomial",
    "polysub",
    "roots",
    "savetxt",
    "unpackbits",
]

apply_over_axes = on_host(numpy.apply_over_axes)
emath = types.SimpleNamespace(
    **{name: on_host(getattr(numpy.emath, name)) for name in numpy.emath.__all__}
)
fromfile = on_host(numpy.fromfile)
fromregex = on_host(numpy.fromregex)
fromstring = on_host(numpy.fromstring)
genfromtxt = on_host(numpy.genfromtxt)
loadtxt = on_host(numpy.loadtxt)
packbits = on_host(numpy.packbits)
poly = on_host(numpy.poly)
polyadd = on_host(numpy.polyadd)
polyder = on_host(numpy.polyder)
polydiv = on_host(numpy.polydiv)
polyfit = on_host(numpy.polyfit)
polyint = on_host(numpy.polyint)
polymul = on_host(numpy.polymul)
polysub = on_host(numpy.polysub)
roots = on_host(numpy.roots)
savetxt = on_host(numpy.savetxt)
unpackbits = on_host(numpy.unpackbits)
