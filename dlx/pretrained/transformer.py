"""A transformer's forward pass, in float32.

Sequences lie end to end in one (tokens, width) matrix, and attend only to themselves. So nothing is padded or masked.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from .checkpoint import Checkpoint

_CACHED_VALUES = 100_000  # elementwise work takes about this many at a time, so that each pass finds them in cache
# Φ(x) = 1 / (1 + exp(x·P(x²))). These are P's coefficients, highest first, fitted to keep GELU within 4e-6.
_GELU_POLYNOMIAL = (-2.22526525e-06, 6.09344280e-05, 2.50952247e-04, -7.29398613e-02, -1.59565515e00)
_LOWEST_SCORE = -60.0  # the exponentials of lower ones lead to subnormal numbers, which are slow to multiply


@dataclass(frozen=True)
class Dense:
    weight: np.ndarray  # (outputs, inputs)
    bias: np.ndarray  # (outputs,)

    @classmethod
    def read(cls, checkpoint: Checkpoint, name: str, outputs: int | None, inputs: int, biased: bool = True) -> Self:
        weight = checkpoint.array(f"{name}.weight", outputs, inputs)
        bias = checkpoint.array(f"{name}.bias", len(weight)) if biased else np.zeros(len(weight), np.float32)
        return cls(weight, bias)

    def scaled(self, scale: np.ndarray | float) -> Dense:
        """With a scale for each output, or one for all, folded in."""
        scale = np.asarray(scale, np.float32)
        return Dense(self.weight * scale[..., None], self.bias * scale)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        y = x @ self.weight.T
        y += self.bias
        return y


@dataclass(frozen=True)
class LayerNorm:
    gain: np.ndarray  # (width,)
    bias: np.ndarray  # (width,)
    epsilon: float

    @classmethod
    def read(cls, checkpoint: Checkpoint, name: str) -> Self:
        width, epsilon = checkpoint.config["hidden_size"], checkpoint.config["layer_norm_eps"]
        return cls(checkpoint.array(f"{name}.weight", width), checkpoint.array(f"{name}.bias", width), epsilon)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        y = x - x.mean(axis=1, keepdims=True)
        variance = np.vecdot(y, y) / y.shape[1]
        y *= 1 / np.sqrt(variance + self.epsilon)[:, None]
        y *= self.gain
        y += self.bias
        return y


@dataclass(frozen=True)
class Attention:
    heads: int
    query: Dense  # with 1/√(a head's width) folded in
    key: Dense
    value: Dense
    output: Dense

    @classmethod
    def read(cls, checkpoint: Checkpoint, name: str, output: Dense) -> Self:
        config = checkpoint.config
        width, heads = config["hidden_size"], config["num_attention_heads"]
        query, key, value = (
            Dense.read(checkpoint, f"{name}.{part}", width, width, config.get("qkv_bias", True))
            for part in ("query", "key", "value")
        )
        return cls(heads, query.scaled(1 / math.sqrt(width // heads)), key, value, output)

    def __call__(self, x: np.ndarray, lengths: Sequence[int], first_only: bool) -> np.ndarray:
        """(tokens, width), or (sequences, width) if only the first token of each is wanted."""
        queries = self.query(first_tokens(x, lengths) if first_only else x)
        mixed = np.empty_like(queries)
        q, k, v, out = (self._by_head(matrix) for matrix in (queries, self.key(x), self.value(x), mixed))
        for sequence, (start, end) in enumerate(pairwise(accumulate(lengths, initial=0))):
            asking = slice(sequence, sequence + 1) if first_only else slice(start, end)
            step = max(1, _CACHED_VALUES // ((asking.stop - asking.start) * (end - start)))
            for head in range(0, self.heads, step):
                heads = slice(head, head + step)
                _attend(q[heads, asking], k[heads, start:end], v[heads, start:end], out[heads, asking])
        return self.output(mixed)

    def _by_head(self, matrix: np.ndarray) -> np.ndarray:
        """A view of shape (heads, tokens, a head's width)."""
        return matrix.reshape(len(matrix), self.heads, -1).transpose(1, 0, 2)


@dataclass(frozen=True)
class Block:
    attention: Attention
    attention_norm: LayerNorm
    expand: Dense
    contract: Dense
    mlp_norm: LayerNorm
    norm_first: bool  # DINOv2 normalises what goes into each branch; BERT, the sum that comes after it

    def __call__(self, x: np.ndarray, lengths: Sequence[int], first_only: bool = False) -> np.ndarray:
        """(tokens, width), or (sequences, width) if only the first token of each is wanted."""
        attended = self.attention(self.attention_norm(x) if self.norm_first else x, lengths, first_only)
        attended += first_tokens(x, lengths) if first_only else x
        x = attended if self.norm_first else self.attention_norm(attended)

        hidden = self.expand(self.mlp_norm(x) if self.norm_first else x)
        gelu_in_place(hidden)
        y = self.contract(hidden)
        y += x
        return y if self.norm_first else self.mlp_norm(y)


def first_tokens(x: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
    return x[np.cumsum(lengths) - lengths]


def gelu_in_place(matrix: np.ndarray) -> None:
    """x·Φ(x). NumPy has no erf, and the usual tanh formula is off by 5e-4 in every layer."""
    highest, *lower = _GELU_POLYNOMIAL
    rows = max(1, _CACHED_VALUES // (2 * matrix.shape[1]))
    with np.errstate(over="ignore"):  # far below zero the divisor is infinite, which rightly gives 0
        for start in range(0, len(matrix), rows):
            x = matrix[start : start + rows]
            squares = x * x
            divisor = squares * highest
            for coefficient in lower[:-1]:
                divisor += coefficient
                divisor *= squares
            divisor += lower[-1]
            divisor *= x
            np.exp(divisor, out=divisor)
            divisor += 1
            x /= divisor


def _attend(queries: np.ndarray, keys: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """softmax(QKᵀ)·V, for arrays of shape (heads, tokens, a head's width)."""
    scores = keys @ queries.mT  # (heads, keys, queries), since NumPy reduces down columns faster than along rows
    scores -= scores.max(axis=1, keepdims=True)
    np.maximum(scores, _LOWEST_SCORE, out=scores)
    np.exp(scores, out=scores)
    np.divide(scores.mT @ values, scores.sum(axis=1)[..., None], out=out)
