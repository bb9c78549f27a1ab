"""32 Fashion-MNIST networks on one GPU: dlx's cohort, PyTorch eager one after another, and PyTorch with vmap."""

import copy

import torch

from dlx.config.loading import load_config
from dlx.engine.cohort import Cohort
from dlx.workflows.experiment import prepare
from dlx.workflows.trials.members import Builder

from .common import ROOT, interleaved
from .engine import steps_only

NETWORKS, BATCH = 32, 128


def network() -> torch.nn.Module:
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    return torch.nn.Sequential(linear(784, 256), relu(), linear(256, 128), relu(), linear(128, 10)).cuda()


def main() -> None:
    settings = {"training.device": "cuda", "model.ensemble": NETWORKS, "training.batch_size": BATCH, "regularizer": {}}
    experiment = prepare(load_config(ROOT / "configs" / "fashion_mnist_quick.yaml", settings))
    ensemble, rows = Builder(experiment.material).ensemble(experiment.config, experiment.split), experiment.split.train
    x, y = torch.from_numpy(ensemble.feed.inputs(rows)).cuda(), torch.from_numpy(ensemble.feed.y[rows]).cuda()
    own_epoch, models = steps_only(Cohort(ensemble.members)), [network() for _ in range(NETWORKS)]
    optimizers = [torch.optim.Adam(model.parameters()) for model in models]
    stacked, template = torch.func.stack_module_state(models)[0], copy.deepcopy(models[0]).to("meta")
    together = torch.optim.Adam(stacked.values())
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
        print(f"{name}: {time:.2f} s an epoch ({time / times['dlx']:.1f}×)")


if __name__ == "__main__":
    main()
