"""The kinds of layer. A new one is a file here, and a line in LAYERS."""

from .dense import Dense, ScaledDense
from .layer import Layer

LAYERS: dict[str, type[Layer]] = {"dense": Dense, "scaled_dense": ScaledDense}  # by the name that a saved model uses
