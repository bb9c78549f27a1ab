"""Naming what ails a network's layers, and the cure."""

from collections.abc import Sequence

from ..config.config import Config
from ..engine.health import LayerHealth
from ..engine.initializers import LIBRARY_NAMES, suited_initializer
from ..training.layouts import hidden_activations

_FACTOR = 100  # by which a signal must shrink or grow across the hidden layers
_NORMALISED_FACTOR = 10_000  # batch norm itself grows the gradient by about a quarter a layer, until training starts
_WILD = 20  # spread of the untrained logits
_DEEP = 6  # hidden layers, from which batch norm is worth naming as a cure


def health_findings(config: Config, start: Sequence[LayerHealth], kept: Sequence[LayerHealth]) -> list[str]:
    """From the layers at the starting weights and at the kept ones."""
    if not hidden_activations(config):
        return []
    if config.model.initializer == "zeros" and not config.model.weights:
        return [f"Zero weights make gradients vanish, and units stay identical. {_cure(config)}"]

    findings = []
    first, last = start[0], start[-2]
    # An output layer that starts at zero sends no gradient back yet. The activations shrink or grow alike.
    growth = first.signal / last.signal if last.signal else last.activation_spread / (first.activation_spread or 1)
    most = _NORMALISED_FACTOR if config.model.batch_norm else _FACTOR
    if len(start) > 2 and not 1 / _FACTOR < growth < most:
        name = "Vanishing" if growth < 1 else "Exploding"
        findings.append(
            f"{name} gradients: at the start, the gradient at layer 1 is {growth:.1e} times that at "
            f"layer {last.layer}. {_cure(config)}"
        )
    if not findings and start[-1].activation_spread > _WILD and not (starts_soundly(config) or config.model.weights):
        model = config.model
        findings.append(
            f"The starting weights are far too large (model.initializer={model.initializer}, init_gain "
            f"{model.init_gain:g}): the network starts out sure of its wrong answers. {_better_start(config)}"
        )
    if (deadest := max(kept, key=lambda layer: layer.dead)).dead > 0.5:
        units = "channels" if kept.index(deadest) < sum(map(len, config.model.conv)) else "units"
        findings.append(
            f"{deadest.dead:.0%} of layer {deadest.layer}'s {units} are dead. "
            "A lower learning rate, a lighter penalty or leaky_relu keeps them alive."
        )
    if (flattest := max(kept, key=lambda layer: layer.saturated)).saturated > 0.6:
        # Batch norm undoes the scale of the inputs and of the weights.
        cures = "A lower learning rate" if config.model.batch_norm else "Normalised inputs, smaller starting weights"
        findings.append(
            f"{flattest.saturated:.0%} of layer {flattest.layer}'s outputs are saturated. "
            f"{cures} or relu would let gradients through."
        )
    return findings


def divergence_cause(config: Config, start: Sequence[LayerHealth]) -> str:
    if config.data.normalize == "none" and start[0].activation_spread > 20:
        return "The likely cause is inputs on a large scale: set data.normalize=standard."
    if start[-1].activation_spread > 100:
        return f"The likely cause is exploding gradients from large starting weights. {_cure(config)}"
    rate = config.training.learning_rate
    return f"The likely cause is too high a learning rate: try training.learning_rate={min(rate / 10, 0.01):g}."


def starts_soundly(config: Config) -> bool:
    name = LIBRARY_NAMES.get(config.model.initializer, config.model.initializer)
    suited = name == "auto" or all(name == suited_initializer(activation) for activation in hidden_activations(config))
    return suited and config.model.init_gain == 1


def _cure(config: Config) -> str:
    if config.model.initializer == "zeros":
        return _better_start(config)
    deep = len(hidden_activations(config)) >= _DEEP
    if config.model.batch_norm and deep:
        return "Batch norm already undoes the weights' scale, so if training suffers, use fewer layers."
    return _better_start(config) + (" In a network this deep, model.batch_norm=true also helps." if deep else "")


def _better_start(config: Config) -> str:
    activations = hidden_activations(config)
    activation = activations[0] if activations else "linear"
    if activation == "sigmoid" and config.model.initializer != "zeros" and len(activations) > 2:
        return (
            "A sigmoid passes back a quarter of the gradient at most: use model.activation=relu model.initializer=he."
        )
    if starts_soundly(config):
        return "The initializer already suits the activation, so use fewer or wider layers."
    return f"The cure is model.initializer={suited_initializer(activation)} model.init_gain=1."
