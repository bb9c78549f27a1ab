"""32 networks of 784-256-128-10 on one GPU: a dlx cohort, PyTorch one after another, and PyTorch with vmap."""

import copy

import torch

from .common import interleaved
from .engine import steps_only, untrained

SIZES, ROWS = (784, 256, 128, 10), 11_520
NETWORKS, BATCH = 32, 128


def network() -> torch.nn.Module:
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    return torch.nn.Sequential(linear(784, 256), relu(), linear(256, 128), relu(), linear(128, 10)).cuda()


def main() -> None:
    fit = untrained(SIZES, BATCH, ROWS, **{"training.device": "cuda", "model.ensemble": NETWORKS})
    rows = fit.learners[0].train_rows
    x, y = torch.from_numpy(fit.feed.inputs(rows)).cuda(), torch.from_numpy(fit.feed.y[rows]).cuda()
    own_epoch, models = steps_only(fit), [network() for _ in range(NETWORKS)]
    optimizers = [torch.optim.Adam(model.parameters(), fused=True) for model in models]
    stacked, template = torch.func.stack_module_state(models)[0], copy.deepcopy(models[0]).to("meta")
    together = torch.optim.Adam(stacked.values(), fused=True)
    forward = torch.vmap(lambda parameters, inputs: torch.func.functional_call(template, parameters, (inputs,)))

    def eager() -> None:
        for model, optimizer in zip(models, optimizers, strict=True):
            for picked in torch.randperm(len(y), device="cuda").split(BATCH):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(x[picked]), y[picked]).backward()
                optimizer.step()

    def vmapped() -> None:
        for picked in torch.rand(NETWORKS, len(y), device="cuda").argsort(dim=1).split(BATCH, dim=1):
            together.zero_grad()
            torch.nn.functional.cross_entropy(forward(stacked, x[picked]).flatten(0, 1), y[picked].flatten()).backward()
            together.step()

    contenders = {"dlx": own_epoch, "PyTorch eager": eager, "PyTorch vmap": vmapped}
    times = interleaved(
        {name: lambda work=work: (work(), torch.cuda.synchronize()) for name, work in contenders.items()}, 3
    )
    for name, time in times.items():
        print(f"{name}: {1e3 * time * BATCH / ROWS:.2f} ms a step of all {NETWORKS} ({time / times['dlx']:.1f}×)")


if __name__ == "__main__":
    main()
