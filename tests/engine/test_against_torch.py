import numpy as np
import pytest

from dlx.engine.device import NUMPY
from dlx.engine.devices import processor
from tests.engine.torch_oracle import ACTIVATIONS, F, torch
from tests.helpers import array_problem, backpropagated, trained, untrained


def torch_tensors(member):
    return [
        torch.tensor(tensor, requires_grad=True) for tensor in member.plan.layout.tensors(member.state.theta).values()
    ]


def torch_cost(member, tensors, x, y, masks=()):
    a, y, settings, objective = torch.tensor(x), torch.tensor(y), member.hyperparameters, member.plan.objective
    *hidden, _ = layers = member.plan.layout.layers
    if scaling := getattr(layers[0], "speed", 0):
        a, tensors = a * (scaling * tensors[0]).exp(), tensors[1:]
    for layer, name in enumerate(own.activation for own in hidden):
        a = ACTIVATIONS[name](a @ tensors[2 * layer] + tensors[2 * layer + 1])
        a = a * torch.tensor(masks[layer][0] != 0) / settings.keep_probs[layer] if masks else a
    z, smoothing = a @ tensors[-2] + tensors[-1], settings.label_smoothing
    if not getattr(objective, "classes", 0):
        losses = (z[:, 0] - y).abs() if objective.loss == "absolute_error" else (z[:, 0] - y) ** 2 / 2
    elif getattr(objective, "classes", 0) == 2:
        t = y.double() * (1 - smoothing) + smoothing / 2
        squared = (z[:, 0].sigmoid() - t) ** 2 / 2
        losses = (
            squared
            if objective.loss == "squared_error"
            else F.binary_cross_entropy_with_logits(z[:, 0], t, reduction="none")
        )
    elif objective.loss == "squared_error":
        losses = ((z.softmax(1) - F.one_hot(y)) ** 2).sum(1) / 2
    else:
        losses = F.cross_entropy(z, y, label_smoothing=smoothing, reduction="none")
    weights = torch.ones(len(y)) if member.weights is None else torch.tensor(member.weights)
    return (losses * weights).sum() / weights.sum() + settings.l2 / (2 * len(y)) * sum(
        (w**2).sum() for w in tensors[::2]
    )


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        *((3, {"model__activation": name}) for name in ACTIVATIONS),
        *((classes, {"model__loss": "squared_error"}) for classes in (0, 2, 3)),
        *((classes, {"regularizer__label_smoothing": 0.2}) for classes in (2, 3, 70)),
        (0, {"metric__name": "mae"}),
        (2, {"model__layers": []}),
        (3, {"model__input_scaling": 4}),
        (3, {"regularizer__l2": 3, "regularizer__keep_prob": [0.5, 0.8], "model__activation": ["tanh", "relu"]}),
        (3, {"training__class_weight": {"0": 5}}),
    ],
)
@pytest.mark.parametrize("device", [NUMPY, processor()], ids=["whole arrays", "compiled"])
def test_gradients(classes, settings, device):
    x, _, _ = problem = array_problem(80, classes=classes)
    member = untrained(*problem, training__batch_size="full", training__optimizer="sgd", **settings)
    cohort, tensors = backpropagated(member, device), torch_tensors(member)
    drops = "regularizer__keep_prob" in settings
    masks = [work.a.copy() for work in cohort.backprops[80].network.workspaces] if drops else ()
    torch_cost(member, tensors, x, member.source.y, masks).backward()
    cohort.optimizer.step(1, 1e9)  # L2 enters in the step, so the gradient is read off a long one
    gradient = (member.state.theta - cohort.theta[0]) / (1e9 * member.hyperparameters.learning_rate)
    for own, tensor in zip(member.plan.layout.tensors(gradient).values(), tensors, strict=True):
        np.testing.assert_allclose(own, tensor.grad, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
@pytest.mark.parametrize(
    "extras",
    [
        {},
        {"regularizer__l2": 2, "training__clip_norm": 0.1},
        {"training__schedule": "cosine"},
        {"training__schedule": "step"},
    ],
)
def test_optimizer_steps(optimizer, extras):
    x, y, _ = problem = array_problem()
    decay = 0.3 * (optimizer == "adam")
    settings = {
        "optimizer": optimizer,
        "learning_rate": 0.05,
        "epochs": 12,
        "batch_size": "full",
        "betas": [0.8, 0.95],
        "step_every": 5,
    }
    settings = {"training": settings | {"dtype": "float64"}, "regularizer__weight_decay": decay} | extras
    member = untrained(*problem, **settings)
    tensors = torch_tensors(member)
    groups = [{"params": tensors[::2], "weight_decay": decay}, {"params": tensors[1::2], "weight_decay": 0}]
    if optimizer == "adam":
        rule = torch.optim.AdamW(groups, 0.05, (0.8, 0.95))
    else:
        rule = torch.optim.SGD(groups, 0.05, momentum=0.8 * (optimizer == "momentum"))
    schedules = torch.optim.lr_scheduler
    name = extras.get("training__schedule")
    schedule = (
        schedules.CosineAnnealingLR(rule, 12) if name == "cosine" else schedules.StepLR(rule, 5, 0.5 if name else 1)
    )
    costs = []
    for _ in range(12):
        rule.zero_grad()
        (cost := torch_cost(member, tensors, x, y)).backward()
        costs.append(cost.item())
        torch.nn.utils.clip_grad_norm_(tensors, extras.get("training__clip_norm", 1e9))
        rule.step()
        schedule.step()

    member = trained(*problem, **settings)
    np.testing.assert_allclose([figures.cost for figures in member.record.history[:-1]], costs, rtol=1e-8)
    for own, tensor in zip(member.plan.layout.tensors(member.state.theta).values(), tensors, strict=True):
        np.testing.assert_allclose(own, tensor.detach(), rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("kind", ["bins", "cosines"])
@pytest.mark.parametrize("device", [NUMPY, processor()], ids=["whole arrays", "compiled"])
def test_embeddings(kind, device):
    x, y, classes = array_problem(80)
    x[:, 1], x[:, 2] = x[:, 1] > 0, x[:, 2].round()  # a number that is only yes or no, and one with few bins
    settings = {"model__embedding": kind, "data__bins": 6 * (kind == "bins"), "model__layers": [6]}
    member = untrained(x, y, classes, training__batch_size="full", model__input_scaling=2, **settings)
    inputs = torch.tensor(member.source.inputs(np.arange(80), dtype=np.float64))
    *own, s, W1, b1, W2, b2 = tensors = torch_tensors(member)
    if kind == "bins":
        blocks = own[0].split(list(member.plan.layout.layers[0].bins))
        a = torch.cat([inputs[:, :4], inputs[:, 4:] @ torch.block_diag(*blocks)], 1)
    else:
        frequency, phase, E = own
        waves = torch.cos(2 * torch.pi * (inputs[:, [0, 2, 3], None] * frequency + phase))
        a = torch.cat([inputs, torch.einsum("rnw,nws->rns", waves, E).flatten(1)], 1)
    F.cross_entropy(F.relu((a * (2 * s).exp()) @ W1 + b1) @ W2 + b2, torch.tensor(y)).backward()
    gradient = backpropagated(member, device).optimizer.gradient[0]
    assert a.shape[1] == 4 + 3 * 4
    for found, tensor in zip(member.plan.layout.tensors(gradient).values(), tensors, strict=True):
        np.testing.assert_allclose(found, tensor.grad, rtol=1e-9, atol=1e-13)


def test_muon_steps(monkeypatch):
    monkeypatch.setattr(torch, "bfloat16", torch.float64)  # PyTorch's own would round to three digits
    x, y, _ = problem = array_problem()
    training = {"optimizer": "muon", "learning_rate": 0.05, "epochs": 8, "batch_size": "full", "dtype": "float64"}
    settings = {"training": training, "regularizer__weight_decay": 0.3, "regularizer__l2": 2}
    member = untrained(*problem, **settings)
    W1, b1, W2, b2, W3, b3 = tensors = torch_tensors(member)
    rules = [
        torch.optim.Muon([W1, W2], 0.05, weight_decay=0.3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([{"params": [W3], "weight_decay": 0.3}, {"params": [b1, b2, b3], "weight_decay": 0}], 0.05),
    ]
    for _ in range(8):
        torch_cost(member, tensors, x, y).backward()
        for rule in rules:
            rule.step()
            rule.zero_grad()
    theta = trained(*problem, **settings).state.theta
    for own, tensor in zip(member.plan.layout.tensors(theta).values(), tensors, strict=True):
        np.testing.assert_allclose(own, tensor.detach(), atol=1e-6)


def test_weight_averaging():
    x, y, _ = problem = array_problem()
    training = {"optimizer": "sgd", "learning_rate": 0.3, "epochs": 9, "batch_size": "full", "dtype": "float64"}
    member = untrained(*problem, training=training)
    tensors, decay = torch_tensors(member), np.exp(-1 / 2.5)
    rule, averages = torch.optim.SGD(tensors, 0.3), [torch.zeros_like(tensor) for tensor in tensors]
    for step in range(9):
        rule.zero_grad()
        torch_cost(member, tensors, x, y).backward()
        rule.step()
        torch.optim.swa_utils.get_ema_multi_avg_fn(decay)(averages, tensors, step)
    state = trained(*problem, training=training | {"averaging": 2.5}).state
    for own, average in zip(member.plan.layout.tensors(state.predicting).values(), averages, strict=True):
        np.testing.assert_allclose(own, average / (1 - decay**9), rtol=1e-9, atol=1e-12)
