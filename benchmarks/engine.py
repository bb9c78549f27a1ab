"""One epoch of training steps: dlx beside scikit-learn, PyTorch, JAX and the bare matrix products.

All run ReLU, cross-entropy and Adam in float32 on shuffled batches, with no dropout, which scikit-learn lacks.
"""

import statistics
import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dlx.config.loading import load_config
from dlx.data.columns import Column, Inputs
from dlx.data.dataset import Dataset
from dlx.data.splits import split_rows
from dlx.data.target import Target
from dlx.engine.cohort import Cohort
from dlx.workflows.trials.members import Builder, Material

from .common import interleaved, print_table

# Layer sizes, batch size, training rows.
SHAPES = [
    ((16, 64, 64, 26), 32, 11_520),
    ((100, 256, 256, 2), 256, 11_520),
    ((784, 256, 128, 10), 128, 11_520),
    ((784, 1024, 1024, 10), 256, 11_520),
]
Epoch = Callable[[], object]


def problem(sizes: tuple[int, ...], rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, sizes[0]), np.float32)
    return x, (
        x @ rng.standard_normal((sizes[0], sizes[-1])) / sizes[0] ** 0.5 + rng.gumbel(size=(rows, sizes[-1]))
    ).argmax(1)


def cohort(sizes: tuple[int, ...], batch: int, rows: int, **settings: object) -> Cohort:
    x, y = problem(sizes, rows * 5 // 3)  # the default split leaves 60% for training
    inputs = Inputs(tuple(Column(f"x{i}", "number") for i in range(sizes[0])))
    target = Target("y", tuple(map(str, range(sizes[-1]))))
    dataset = Dataset(inputs, target, x, y, len(y), np.zeros(sizes[0]))
    changes = {"model.layers": sizes[1:-1], "training.batch_size": batch, "early_stopping.patience": None}
    config = load_config({"data": {"path": "-"}}, changes | settings)
    trained = Cohort(Builder(Material(dataset)).ensemble(config, split_rows(dataset, config.split, [])).members)
    trained.advance()  # the measurement before any update
    return trained


def steps_only(trained: Cohort) -> Epoch:
    def epoch() -> None:
        state, position = trained.members[0].state, 0
        while position < trained.plan.rows:
            position = trained.stack.train_chunk(state.epoch, position)
        state.epoch += 1

    return epoch


def with_curves(trained: Cohort) -> Epoch:
    def epoch() -> None:
        while not trained.advance():
            pass

    return epoch


def with_sklearn(sizes: tuple[int, ...], batch: int, rows: int) -> Epoch:
    from sklearn.neural_network import MLPClassifier

    x, y = problem(sizes, rows)
    model = MLPClassifier(sizes[1:-1], batch_size=batch, alpha=0)
    return lambda: model.partial_fit(x, y, classes=np.arange(sizes[-1]))


def with_torch(sizes: tuple[int, ...], batch: int, rows: int, fused: bool) -> Epoch:
    import torch

    x, y = map(torch.from_numpy, problem(sizes, rows))
    layers = [layer for fans in pairwise(sizes) for layer in (torch.nn.Linear(*fans), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(model.parameters(), fused=fused or None)

    def epoch() -> None:
        for picked in torch.randperm(rows).split(batch):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(x[picked]), y[picked]).backward()
            optimizer.step()

    return epoch


def with_jax(sizes: tuple[int, ...], batch: int, rows: int) -> Epoch:
    import jax

    from .jax_peer import initial_state, train_epoch

    x, y = map(jax.numpy.asarray, problem(sizes, rows))
    states = [initial_state(sizes, jax.random.key(0))]
    rng = np.random.default_rng(0)
    compiled = jax.jit(train_epoch, donate_argnums=0)
    return lambda: states.append(
        jax.block_until_ready(compiled(states.pop(), x, y, rng.permutation(rows).reshape(-1, batch)))
    )


def bare_products(sizes: tuple[int, ...], batch: int, rows: int) -> Epoch:
    rng, products = np.random.default_rng(0), []
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        a, weights, delta = (
            rng.standard_normal(s, np.float32) for s in ((batch, fan_in), (fan_in, fan_out), (batch, fan_out))
        )
        products += [(a, weights), (a.T, delta), *([(delta, weights.T)] if layer else [])]
    calls = [(left, right, left @ right) for left, right in products] * (rows // batch)
    return lambda: [np.matmul(left, right, out=out) for left, right, out in calls]


def main() -> None:
    warnings.simplefilter("ignore")
    table, leads, against_jax, overheads = [], [], [], []
    for shape in SHAPES:
        times = interleaved(
            {
                "products": bare_products(*shape),
                "dlx": steps_only(cohort(*shape)),
                "dropout": steps_only(cohort(*shape, **{"regularizer.keep_prob": 0.8})),
                "sklearn": with_sklearn(*shape),
                "torch": with_torch(*shape, fused=False),
                "fused": with_torch(*shape, fused=True),
                "jax": with_jax(*shape),
                "curves": with_curves(cohort(*shape)),
            }
        )
        leads.append(min(times["sklearn"], times["torch"]) / times["dlx"])
        against_jax.append(times["jax"] / times["dlx"])
        overheads.append(f"{times.pop('curves') / times['dlx'] - 1:.0%}")
        steps = [f"{1e6 * value * shape[1] / shape[2]:,.0f}" for value in times.values()]
        table.append([f"{'-'.join(map(str, shape[0]))}, {shape[1]}", *steps, f"{leads[-1]:.2f}×"])
    peers = ["scikit-learn", "PyTorch", "PyTorch, fused Adam", "JAX jit + scan"]
    print_table(["Layers, batch (µs a step)", "Products alone", "dlx", "dlx with dropout", *peers, "Lead"], table)
    print(f"Lead over the faster of scikit-learn and PyTorch: {statistics.geometric_mean(leads):.2f}×")
    print(f"Lead over JAX: {statistics.geometric_mean(against_jax):.2f}×")
    print(f"Measuring the curves adds: {', '.join(overheads)}")

    times = interleaved({str(k): steps_only(cohort(*SHAPES[0], **{"model.ensemble": k})) for k in (1, 16)})
    print(f"Each network in a cohort of 16 costs {times['16'] / 16 / times['1']:.2f} of one alone")


if __name__ == "__main__":
    main()
