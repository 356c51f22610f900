"""Whole programs from ten fields, written for NumPy. They have no twins in Rust.

As in `programs`, each makes its inputs with NumPy, uploads them, and returns the run that is timed.
What is marked `jit` is compiled by JAX, and is a plain function for everyone else.
"""

from ..programs import Program
from . import biology, earth, economics, engineering, physics, signals

NEW_PROGRAMS: dict[str, Program] = {
    "condensate": physics.condensate,
    "neutrons": physics.neutrons,
    "genes": biology.genes,
    "neurons": biology.neurons,
    "elasticity": engineering.elasticity,
    "tracking": engineering.tracking,
    "tomography": signals.tomography,
    "speech": signals.speech,
    "savings": economics.savings,
    "kriging": earth.kriging,
}
