import numpy as np
import pytest

from dlx.engine.device import NUMPY
from dlx.engine.devices import processor
from tests.helpers import array_problem, backpropagated, trained, untrained

torch = pytest.importorskip("torch")
F = torch.nn.functional
ACTIVATIONS = {
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "gelu": lambda z: F.gelu(z, approximate="tanh"),
    "linear": lambda z: z,
}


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
    if not objective.classes:
        losses = (z[:, 0] - y).abs() if objective.loss == "absolute_error" else (z[:, 0] - y) ** 2 / 2
    elif objective.classes == 2:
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
