"""One epoch of training steps: dlx beside scikit-learn, PyTorch, JAX and the bare matrix products.

All run ReLU, cross-entropy and Adam in float32 on shuffled batches, with no dropout, which scikit-learn lacks.
PyTorch's Adam is the fused one, and JAX compiles a whole epoch with jit and scan.
"""

import statistics
import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dlx.config.loading import load_config
from dlx.cores import one_blas_thread, usable_threads
from dlx.data.columns import Column, Inputs
from dlx.data.dataset import Dataset
from dlx.data.splitting.splits import split_rows
from dlx.engine.cohort import Cohort
from dlx.tasks.classification import Classification
from dlx.training.feeds import Feeds
from dlx.training.fit import untrained_fit
from dlx.training.fitted import Fit
from dlx.training.teams.lockstep import Lockstep

from .common import interleaved, print_table

# Layer sizes, batch size, training rows.
SHAPES = [
    ((16, 64, 64, 26), 32, 11_520),
    ((100, 256, 256, 2), 256, 11_520),
    ((784, 256, 128, 10), 128, 11_520),
    ((784, 1024, 1024, 10), 256, 11_520),
]
OTHER_SHAPES = [
    ((8, 32, 32, 3), 64, 11_520),
    ((54, 128, 128, 128, 7), 128, 11_520),
    ((300, 512, 256, 20), 64, 11_520),
    ((3072, 512, 10), 192, 11_520),
]
Epoch = Callable[[], object]


def problem(sizes: tuple[int, ...], rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, sizes[0]), np.float32)
    return x, (
        x @ rng.standard_normal((sizes[0], sizes[-1])) / sizes[0] ** 0.5 + rng.gumbel(size=(rows, sizes[-1]))
    ).argmax(1)


def untrained(sizes: tuple[int, ...], batch: int, rows: int, **settings: object) -> Fit:
    x, y = problem(sizes, rows * 5 // 3)  # the default split leaves 60% for training
    inputs = Inputs(tuple(Column(f"x{i}", "number") for i in range(sizes[0])))
    target = Classification("y", tuple(map(str, range(sizes[-1]))))
    dataset = Dataset(inputs, target, x, y, len(y), np.zeros(sizes[0]))
    changes = {"model.layers": sizes[1:-1], "training.batch_size": batch, "early_stopping.patience": None}
    config = load_config({"data": {"path": "-"}}, changes | settings)
    return untrained_fit(config, split_rows(dataset, config.split, []), Feeds(dataset, threads=usable_threads()))


def steps_only(fit: Fit) -> Epoch:
    cohort = Cohort(fit.networks.learners, fit.networks.feeds[0].device)

    @one_blas_thread()
    def epoch() -> None:
        while not cohort.train_chunk():
            pass

    return epoch


def with_curves(fit: Fit) -> Epoch:
    training = Lockstep([fit.networks])
    training.train()
    training.measure()  # before any update

    @one_blas_thread()
    def epoch() -> None:
        training.train()
        while not training.measure():
            training.train()

    return epoch


def with_sklearn(sizes: tuple[int, ...], batch: int, rows: int) -> Epoch:
    from sklearn.neural_network import MLPClassifier

    x, y = problem(sizes, rows)
    model = MLPClassifier(sizes[1:-1], batch_size=batch, alpha=0)
    return lambda: model.partial_fit(x, y, classes=np.arange(sizes[-1]))


def with_torch(sizes: tuple[int, ...], batch: int, rows: int) -> Epoch:
    import torch

    x, y = map(torch.from_numpy, problem(sizes, rows))
    layers = [layer for fans in pairwise(sizes) for layer in (torch.nn.Linear(*fans), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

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


def compare(shapes: list) -> None:
    table, leads, against_jax = [], [], []
    for shape in shapes:
        sizes, batch, rows = shape
        times = interleaved(
            {
                "products": bare_products(*shape),
                "dlx": steps_only(untrained(*shape)),
                "dropout": steps_only(untrained(*shape, **{"regularizer.keep_prob": 0.8})),
                "curves": with_curves(untrained(*shape)),
                "sklearn": with_sklearn(*shape),
                "torch": with_torch(*shape),
                "jax": with_jax(*shape),
            },
            rounds=7,
        )
        leads.append(min(times["sklearn"], times["torch"]) / times["dlx"])
        against_jax.append(times["jax"] / times["dlx"])
        steps = [f"{1e6 * value * batch / rows:,.0f}" for value in times.values()]
        table.append([f"{'-'.join(map(str, sizes))}, {batch}", *steps, f"{leads[-1]:.2f}×", f"{against_jax[-1]:.2f}×"])
    own, peers = ["dlx", "with dropout", "with curves"], ["scikit-learn", "PyTorch", "JAX"]
    print_table(["Layers, batch (µs a step)", "Products alone", *own, *peers, "Lead", "Over JAX"], table)
    print(f"Lead over the faster of scikit-learn and PyTorch: {statistics.geometric_mean(leads):.2f}×")
    print(f"Lead over JAX: {statistics.geometric_mean(against_jax):.2f}×")


def main() -> None:
    warnings.simplefilter("ignore")
    compare(SHAPES)
    compare(OTHER_SHAPES)
    times = interleaved({str(k): steps_only(untrained(*SHAPES[0], **{"model.ensemble": k})) for k in (1, 16)})
    print(f"Each network in a cohort of 16 costs {times['16'] / 16 / times['1']:.2f} of one alone")


if __name__ == "__main__":
    main()
