"""Training steps on one GPU: a dlx cohort beside the same networks in PyTorch, eager and replayed as a CUDA graph.

All run ReLU, cross-entropy and Adam. dlx's time includes drawing its shuffled batches. PyTorch is given one batch that
is already in place, its networks are stacked for `baddbmm`, and its Adam is the fused one.
"""

from collections.abc import Callable
from itertools import pairwise

import torch

from .common import interleaved, print_table
from .engine import steps_only, untrained

ROWS, EPOCHS = 11_520, 5
# Layer sizes, batch size, networks.
COHORTS = [
    ((784, 256, 128, 10), 128, 32),
    ((64, 256, 256, 256, 2), 256, 8),
    ((64, 256, 256, 256, 2), 256, 64),
    ((300, 512, 256, 20), 64, 4),
    ((30, 128, 128, 5), 128, 1),
]
Work = Callable[[], object]


def torch_step(sizes: tuple[int, ...], batch: int, networks: int) -> Work:
    def tensor(*shape: int) -> torch.Tensor:
        return (torch.randn(networks, *shape, device="cuda") / shape[0] ** 0.5).requires_grad_()

    layers = [(tensor(*fans), tensor(1, fans[1])) for fans in pairwise(sizes)]
    optimizer = torch.optim.Adam([each for layer in layers for each in layer], fused=True, capturable=True)
    x = torch.randn(networks, batch, sizes[0], device="cuda")
    y = torch.randint(sizes[-1], (networks * batch,), device="cuda")

    def step() -> None:
        optimizer.zero_grad()
        a = x
        for W, b in layers[:-1]:
            a = torch.baddbmm(b, a, W).relu()
        W, b = layers[-1]
        torch.nn.functional.cross_entropy(torch.baddbmm(b, a, W).flatten(0, 1), y).backward()
        optimizer.step()

    return step


def as_graph(step: Work) -> Work:
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    return lambda alive=step: graph.replay()


def repeated(work: Work, times: int) -> Work:
    return lambda: ([work() for _ in range(times)], torch.cuda.synchronize())


def compared(sizes: tuple[int, ...], batch: int, networks: int) -> list[str]:
    team = untrained(sizes, batch, ROWS, **{"training.device": "cuda", "model.ensemble": networks})
    steps = EPOCHS * ROWS // batch
    contenders = {
        "dlx": repeated(steps_only(team), EPOCHS),
        "eager": repeated(torch_step(sizes, batch, networks), steps),
        "graph": repeated(as_graph(torch_step(sizes, batch, networks)), steps),
    }
    times = interleaved(contenders, rounds=3)
    leads = [f"{times[peer] / times['dlx']:.2f}×" for peer in ("eager", "graph")]
    name = f"{networks} × {'-'.join(map(str, sizes))}, {batch}"
    return [name, *(f"{1e6 * time / steps:.0f}" for time in times.values()), *leads]


def main() -> None:
    print(torch.cuda.get_device_name())
    contenders = ["dlx", "PyTorch eager", "PyTorch graph"]
    headings = ["Networks, batch (µs a step)", *contenders, "Over eager", "Over the graph"]
    print_table(headings, (compared(*cohort) for cohort in COHORTS))


if __name__ == "__main__":
    main()
