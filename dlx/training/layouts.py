"""From a config to the engine's layers."""

from itertools import pairwise

from ..config.schema import Config
from ..data.encoder import InputShape
from ..engine.initializers import suited_initializer
from ..engine.layers import Dense, Layer, ScaledDense
from ..engine.layout import Layout


def make_layout(config: Config, inputs: InputShape, outputs: int) -> Layout:
    activations = (*config.activations, "linear")
    # The output layer has no activation of its own, so its weights start as those before it.
    followed = (*config.activations, activations[max(0, len(activations) - 2)])
    layers: list[Layer] = []
    for fans, activation, like in zip(
        pairwise([inputs.width, *config.model.layers, outputs]), activations, followed, strict=True
    ):
        if config.model.input_scaling and not layers:
            layers.append(ScaledDense(*fans, activation, suited_initializer(like), config.model.input_scaling))
        else:
            layers.append(Dense(*fans, activation, suited_initializer(like)))
    return Layout(tuple(layers))


def keep_probs(config: Config, layout: Layout) -> tuple[float, ...]:
    """One for each of the layout's layers."""
    return (*config.keep_probs, 1.0)
