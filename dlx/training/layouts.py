"""From a config to the engine's layers."""

import math
from itertools import pairwise

from ..config.config import Config
from ..data.encoding.transforms.input_shape import InputShape
from ..engine.initializers import suited_initializer
from ..engine.layers import (
    BinEmbedding,
    Conv,
    CosineEmbedding,
    Dense,
    Layer,
    NormalisedDense,
    ScaledDense,
    ScaledNormalisedDense,
)
from ..engine.layout import Layout
from ..errors import InputError

_WAVES = 16


def make_layout(config: Config, inputs: InputShape, outputs: int) -> Layout:
    model = config.model
    layers: list[Layer] = [*_convolutions(config, inputs.image)] if inputs.image else _embedding(config, inputs)
    widths = [layers[-1].outputs if layers else inputs.width, *model.layers, outputs]
    activations = (*config.activations, "linear")
    # The output layer has no activation of its own, so its weights start as those before it.
    followed = (*config.activations, (hidden_activations(config) or activations)[-1])
    normalised = (*[model.batch_norm] * len(model.layers), False)
    for fans, activation, like, norm in zip(pairwise(widths), activations, followed, normalised, strict=True):
        # A convolution treats every pixel alike, so no layer of its network scales the inputs.
        if model.input_scaling and not model.conv and not any(isinstance(layer, Dense) for layer in layers):
            scaled = ScaledNormalisedDense if norm else ScaledDense
            layers.append(scaled(*fans, activation, suited_initializer(like), model.input_scaling))
        else:
            layers.append((NormalisedDense if norm else Dense)(*fans, activation, suited_initializer(like)))
    return Layout(tuple(layers))


def keep_probs(config: Config, layout: Layout) -> tuple[float, ...]:
    """One for each of the layout's layers. Only the last convolution drops out, as the first hidden layer does."""
    before_dense = [1.0 for layer in layout.layers if not isinstance(layer, Dense)]
    if config.model.conv:
        given = config.regularizer.keep_prob
        before_dense[-1] = next(iter(given), 1.0) if isinstance(given, list) else given
    return (*before_dense, *config.keep_probs, 1.0)


def hidden_activations(config: Config) -> tuple[str, ...]:
    """Of every layer but the output. Convolutions take the first hidden layer's."""
    given = config.model.activation
    first = next(iter(given), "relu") if isinstance(given, list) else given
    return (*(first for stage in config.model.conv for _ in stage), *config.activations)


def _embedding(config: Config, inputs: InputShape) -> list[Layer]:
    """None, if the data has no numbers for it."""
    model, size = config.model, config.model.embedding_size
    if model.embedding == "bins" and inputs.bins:
        outputs = inputs.width - sum(inputs.bins) + len(inputs.bins) * size
        return [BinEmbedding(inputs.width, outputs, inputs.bins_start, inputs.bins, size)]
    if model.embedding == "cosines" and inputs.numbers:
        outputs = inputs.width + len(inputs.numbers) * size
        return [CosineEmbedding(inputs.width, outputs, inputs.numbers, _WAVES, size, model.embedding_frequency)]
    return []


def _convolutions(config: Config, image: tuple[int, int, int]) -> list[Conv]:
    stages, (height, width, channels) = config.model.conv, image
    if len(stages) > (most := min(height, width).bit_length() - 1):
        raise InputError(
            f"model.conv: each stage halves the side, so images of {height}×{width} have room for {most}, "
            f"not {len(stages)}. Use fewer stages, or larger images."
        )
    layers = []
    for stage in stages:
        activation = hidden_activations(config)[0]
        settings = config.model.batch_norm, activation, suited_initializer(activation)
        for number, channels_out in enumerate(stage):
            pooled = number == 0
            after = (height // 2, width // 2, channels_out) if pooled else (height, width, channels_out)
            layers.append(Conv(height * width * channels, math.prod(after), height, width, pooled, *settings))
            height, width, channels = after
    return layers
