import numpy as np
import pytest

from dlx.engine.cohort import Cohort, Stack
from tests.helpers import array_problem, members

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
    a, y, settings, objective = torch.tensor(x), torch.tensor(y), member.settings, member.plan.objective
    if scaling := member.plan.layout.scaling:
        a, tensors = a * (scaling * tensors[0]).exp(), tensors[1:]
    for layer, name in enumerate(member.plan.layout.activations):
        a = ACTIVATIONS[name](a @ tensors[2 * layer] + tensors[2 * layer + 1])
        a = a * torch.tensor(masks[layer][0] != 0) / settings.keep_probs[layer] if masks else a
    z, smoothing = a @ tensors[-2] + tensors[-1], settings.label_smoothing
    if not objective.classes:
        losses = (z[:, 0] - y) ** 2 / 2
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
    weights = torch.ones(len(y)) if member.class_weights is None else torch.tensor(member.class_weights)[y]
    return (losses * weights).sum() / weights.sum() + settings.l2 / (2 * len(y)) * sum(
        (w**2).sum() for w in tensors[::2]
    )


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        *((3, {"model__activation": name}) for name in ACTIVATIONS),
        *((classes, {"model__loss": "squared_error"}) for classes in (0, 2, 3)),
        *((classes, {"regularizer__label_smoothing": 0.2}) for classes in (2, 3, 70)),
        (2, {"model__layers": []}),
        (3, {"model__input_scaling": 4}),
        (3, {"regularizer__l2": 3, "regularizer__keep_prob": [0.5, 0.8], "model__activation": ["tanh", "relu"]}),
        (3, {"training__class_weight": {"0": 5}}),
    ],
)
def test_gradients(classes, settings):
    x, _, _ = problem = array_problem(80, classes=classes)
    (member,) = members(*problem, training__batch_size="full", **settings)
    stack, tensors = Stack([member]), torch_tensors(member)
    batch = next(stack.batches.chunk(0))
    stack.backpropagate(batch)
    stack.optimizer.add_l2_gradient()
    torch_cost(member, tensors, x, member.source.y, batch.dropout).backward()
    for own, tensor in zip(member.plan.layout.tensors(stack.optimizer.gradient[0]).values(), tensors, strict=True):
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
    (member,) = members(*problem, training=settings | {"dtype": "float64"}, regularizer__weight_decay=decay, **extras)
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

    Cohort([member]).train()
    np.testing.assert_allclose([figures.cost for figures in member.state.record.history[:-1]], costs, rtol=1e-8)
    for own, tensor in zip(member.plan.layout.tensors(member.state.theta).values(), tensors, strict=True):
        np.testing.assert_allclose(own, tensor.detach(), rtol=1e-7, atol=1e-9)
