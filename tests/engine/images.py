"""Small image problems for the tests of convolution and batch norm."""

from dataclasses import replace

import numpy as np

from dlx.data.columns import Inputs
from dlx.training.feeds import Feeds
from dlx.training.fit import untrained_fit
from tests.helpers import array_problem, on_arrays

CONV = {"model__conv": [[3], [5, 4]], "model__layers": [6], "model__batch_norm": True}


def on_images(rows=12, image=(9, 8, 2), **settings):
    """A config, data set and split, as from `on_arrays`."""
    config, dataset, split = on_arrays(*array_problem(rows), **settings)
    pixels = np.random.default_rng(0).standard_normal((rows, *image))
    return config, replace(dataset, inputs=Inputs((), image), values=pixels), split


def unsettled(rows=12, image=(9, 8, 2), least_gamma=-1.0, **settings):
    """A member whose biases and statistics are far from their starting values, which would hide mistakes."""
    config, dataset, split = on_images(rows, image, **settings)
    member, rng = untrained_fit(config, split, Feeds(dataset)).networks.learners[0], np.random.default_rng(1)
    for slot in member.plan.layout.slots:
        if slot.parameter.name != "W":
            least = {"gamma": least_gamma, "variance": 0.5}.get(slot.parameter.name, -1)
            slot.view(member.state.theta)[...] = rng.permutation(np.linspace(least, 1.3, slot.size))
    return member
