"""PyTorch, for the tests that check against it. Without it, a test module that imports this one is skipped."""

import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional
ACTIVATIONS = {
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "gelu": lambda z: F.gelu(z, approximate="tanh"),
    "silu": F.silu,
    "linear": lambda z: z,
}
