import numpy as np
import pytest

from dlx.engine.device import NUMPY
from dlx.engine.devices import processor
from dlx.engine.layers import Conv
from dlx.engine.predictor import Predictor
from tests.engine.images import CONV, unsettled
from tests.engine.torch_oracle import ACTIVATIONS, F, torch
from tests.helpers import backpropagated

DEVICES = pytest.mark.parametrize("device", [NUMPY, processor(2)], ids=["whole arrays", "compiled"])


def torch_outputs(layout, tensors, x, training, masks=None):
    """Each layer's. Training changes the running statistics in `tensors`."""
    a, outputs = torch.tensor(x), []
    for number, (layer, own) in enumerate(zip(layout.layers, tensors, strict=True)):
        if "s" in own:
            a = a * (layer.speed * own["s"]).exp()
        if isinstance(layer, Conv):
            images = a.reshape(len(a), layer.height, layer.width, -1).permute(0, 3, 1, 2)
            z = F.conv2d(images, own["W"].permute(3, 2, 0, 1).contiguous(), padding=1)
            z = F.max_pool2d(z, 2) if layer.pooled else z
        else:
            z = a @ own["W"]
        if "gamma" in own:
            z = F.batch_norm(z, own["mean"], own["variance"], own["gamma"], training=training)
        a = ACTIVATIONS[layer.activation](z.movedim(1, -1) + own["b"]).flatten(1)
        outputs.append(a := a * masks[number] if masks else a)
    return outputs


def torch_tensors(member):
    return [
        {name: torch.tensor(values, requires_grad=name not in ("mean", "variance")) for name, values in own.items()}
        for own in member.plan.layout.by_layer(member.state.theta)
    ]


@DEVICES
@pytest.mark.parametrize(
    ("image", "settings"),
    [
        ((9, 8, 2), CONV),
        ((9, 8, 2), CONV | {"model__batch_norm": False}),
        ((9, 8, 2), CONV | {"model__activation": ["tanh"], "regularizer__keep_prob": 0.6}),
        ((7, 7, 1), {"model__conv": [[3]], "model__layers": [], "regularizer__keep_prob": 0.5}),
        ((19, 21, 3), CONV | {"model__conv": [[9, 24], [35, 17]]}),
        ((2, 2, 1), {"model__batch_norm": True, "regularizer__keep_prob": [0.5, 0.8], "model__activation": "tanh"}),
        ((2, 2, 1), {"model__batch_norm": True, "model__input_scaling": 2}),
    ],
)
def test_outputs_gradients_and_running_statistics(image, settings, device):
    member = unsettled(20, image, training__batch_size="full", **settings)
    layout, tensors, cohort = member.plan.layout, torch_tensors(member), backpropagated(member, device)
    backprop, keep_probs = cohort.backprops[20], member.hyperparameters.keep_probs
    own_outputs = [work.a[0] for work in backprop.network.workspaces]
    masks = [torch.tensor((a != 0) / p) if p < 1 else 1 for a, p in zip(own_outputs, keep_probs, strict=True)]
    outputs = torch_outputs(layout, tensors, backprop.x[0], training=True, masks=masks)
    F.cross_entropy(outputs[-1], torch.tensor(member.source.y)).backward()

    for own, output in zip(own_outputs, outputs, strict=True):
        np.testing.assert_allclose(own, output.detach(), rtol=1e-9, atol=1e-11)
    for slot in layout.slots:
        tensor = tensors[slot.layer - 1][slot.parameter.name]
        own, wanted = (cohort.optimizer.gradient, tensor.grad) if tensor.requires_grad else (cohort.theta, tensor)
        np.testing.assert_allclose(slot.view(own[0]), wanted, rtol=1e-8, atol=1e-11, err_msg=slot.name)

    logits = Predictor(layout, np.dtype(float), 20, device).logits(cohort.theta, np.arange(20), member.source.fill)
    wanted = torch_outputs(layout, tensors, backprop.x[0], training=False)[-1].detach()
    np.testing.assert_allclose(logits[0], wanted, rtol=1e-9, atol=1e-11)


@DEVICES
def test_a_lone_row_is_normalised_by_the_running_statistics(device):
    member = unsettled(image=(2, 2, 1), model__batch_norm=True, training__batch_size=1)
    layout, tensors, cohort = member.plan.layout, torch_tensors(member), backpropagated(member, device)
    backprop = cohort.backprops[1]
    logits = torch_outputs(layout, tensors, backprop.x[0], training=False)[-1]
    F.cross_entropy(logits, torch.tensor(backprop.labels.y[0]).long()).backward()
    np.testing.assert_array_equal(cohort.theta[0], member.state.theta)
    for name in ("W", "b", "gamma"):
        np.testing.assert_allclose(layout.by_layer(cohort.optimizer.gradient[0])[0][name], tensors[0][name].grad)
