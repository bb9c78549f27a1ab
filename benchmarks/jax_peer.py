"""The same network and Adam in JAX, an epoch to one `scan`."""

from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp


def initial_state(sizes: tuple[int, ...], key: jax.Array) -> Any:
    fans = zip(pairwise(sizes), jax.random.split(key, len(sizes) - 1), strict=True)
    layers = [(jax.random.normal(own, shape) * (2 / shape[0]) ** 0.5, jnp.zeros(shape[1])) for shape, own in fans]
    return layers, jax.tree.map(jnp.zeros_like, layers), jax.tree.map(jnp.zeros_like, layers), jnp.zeros(())


def logits(layers: Any, a: jax.Array, keep_prob: Any = None, step: Any = 0) -> jax.Array:
    for index, (weights, bias) in enumerate(layers[:-1]):
        a = jax.nn.relu(a @ weights + bias)
        if keep_prob is not None:
            key = jax.random.fold_in(jax.random.key(index), step.astype(int))
            a = a * jax.random.bernoulli(key, keep_prob, a.shape) / keep_prob
    return a @ layers[-1][0] + layers[-1][1]


def train_epoch(
    state: Any, x: Any, y: Any, batches: Any, rate: Any = 1e-3, l2: Any = None, keep_prob: Any = None
) -> Any:
    def cost(layers: Any, rows: jax.Array, step: Any) -> jax.Array:
        log_p = jax.nn.log_softmax(logits(layers, x[rows], keep_prob, step))
        loss = -jnp.take_along_axis(log_p, y[rows, None], axis=1).mean()
        return loss if l2 is None else loss + l2 / (2 * len(x)) * sum((weights**2).sum() for weights, _ in layers)

    def step(state: Any, rows: jax.Array) -> tuple[Any, None]:
        layers, m, v, t = state
        gradient, t = jax.grad(cost)(layers, rows, t), t + 1
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, gradient)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, gradient)
        size = rate * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        return (jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v) + 1e-8), layers, m, v), m, v, t), None

    return jax.lax.scan(step, state, batches)[0]
