"""A change to a config in plain words. The name is made from the change, so it cannot claim more than that."""

from collections.abc import Callable, Mapping
from typing import Any

from ...config.config import Config
from ...errors import listing

Phrase = Callable[[Any, Any], str]  # from the new value and the old
_MOST_PHRASES = 3
_TITLES = {"adam": "Adam", "muon": "Muon", "sgd": "SGD", "he": "He", "relu": "ReLU", "silu": "SiLU"}


def _amount(what: str) -> Phrase:
    return lambda new, old: (
        f"no {what}" if not new else f"{_more(new, old, 'more ', 'less ') if old else ''}{what} ({new:g})"
    )


def _more(new: Any, old: Any, more: str, less: str) -> str:
    return more if new > old else less


def _layers(new: list[int], old: list[int]) -> str:
    sizes = "-".join(map(str, new))
    if not new or not old:
        return f"hidden layers ({sizes})" if new else "no hidden layer"
    if len(new) != len(old) and (max(new) == max(old) or len(new) < len(old)):
        return f"{_more(len(new), len(old), 'more', 'fewer')} layers ({sizes})"
    return f"{'more and ' * (len(new) > len(old))}{_more(max(new), max(old), 'wider', 'narrower')} layers ({sizes})"


def _dropout(new: float, old: float | list[float]) -> str:
    before = min(old, default=1.0) if isinstance(old, list) else old
    return (
        "no dropout"
        if new == 1
        else f"{_more(before, new, 'more ', 'less ') * (before < 1)}dropout (keep_prob {new:g})"
    )


# In the order of how much they say. A setting that is not here only goes along with one that is.
_PHRASES: dict[str, Phrase] = {
    "data.pretrained": lambda new, old: "a pretrained model's features",
    "model.trees": lambda new, old: "networks beside the trees" if old else "boosted trees beside the network",
    "data.text_encoder": lambda new, old: "a pretrained model for the text",
    "data.text": lambda new, old: f"{listing(name for name in new if name not in old)} as free text",
    "data.tags": lambda new, old: f"{listing(name for name in new if name not in old)} as lists of tags",
    "data.categorical": lambda new, old: f"{listing(name for name in new if name not in old)} as codes",
    "data.image_size": lambda new, old: f"larger images ({new[0]}×{new[1]})",
    "data.pretrained_side": lambda new, old: f"larger images ({new}×{new})",
    "data.target_statistics": lambda new, old: "categories by their mean targets",
    "data.target_transform": lambda new, old: "the target's logarithm" if new == "log" else "the target as it is",
    "data.normalize": lambda new, old: "normalised inputs" if old == "none" else f"{new} normalisation",
    "model.embedding": lambda new, old: f"numbers embedded by {new}",
    "data.bins": lambda new, old: f"{new} bins for each number",
    "model.conv": lambda new, old: (
        f"more channels ({'-'.join(str(stage[0]) for stage in new)})" if old else "convolution"
    ),
    "model.layers": _layers,
    "model.batch_norm": lambda new, old: "batch norm",
    "model.activation": lambda new, old: f"{_TITLES.get(new, new)} units",
    "model.initializer": lambda new, old: f"{_TITLES.get(new, 'standard')} starting weights",
    "model.init_gain": lambda new, old: f"{_more(new, old, 'larger', 'smaller')} starting weights",
    "model.input_scaling": lambda new, old: "a learnt scale for each input",
    "model.ensemble": lambda new, old: f"an ensemble of {new}",
    "training.optimizer": lambda new, old: _TITLES.get(new) or new,
    "training.epochs": lambda new, old: f"{_more(new, old, 'more', 'fewer')} epochs ({new:,})",
    "training.learning_rate": lambda new, old: f"a {_more(new, old, 'higher', 'lower')} learning rate ({new:g})",
    "training.schedule": lambda new, old: f"a {new} schedule",
    "training.batch_size": lambda new, old: f"batches of {new}",
    "training.averaging": lambda new, old: "averaged weights",
    "training.class_weight": lambda new, old: "balanced class weights" if new else "no class weights",
    "early_stopping.restore_best": lambda new, old: f"the {'best' if new else 'last'} epoch's weights",
    "early_stopping.patience": lambda new, old: "more patience" if old and (not new or new > old) else "early stopping",
    "regularizer.l1": _amount("L1"),
    "regularizer.l2": _amount("L2"),
    "regularizer.keep_prob": _dropout,
    "regularizer.weight_decay": _amount("weight decay"),
    "regularizer.label_smoothing": _amount("label smoothing"),
    "regularizer.augment.noise": _amount("noise on the inputs"),
    "regularizer.augment.flip": lambda new, old: "mirrored images" if new else "no augmentation",
    "regularizer.augment.shift": lambda new, old: f"moving the images by up to {new:.0%}" if new else "no augmentation",
    "regularizer.augment.rotate": lambda new, old: f"turning them by up to {new:g}°" if new else "no augmentation",
    "regularizer.augment.rgb_shift": lambda new, old: "random changes of colour" if new else "no augmentation",
}
# The first of each pair says all that the second would.
_IMPLIED = (("model.embedding", "data.bins"), ("model.initializer", "model.init_gain"))


def name_of(change: Mapping[str, Any], config: Config) -> str:
    keys = [key for key in _PHRASES if key in change and not any(a in change and key == b for a, b in _IMPLIED)]
    phrases = list(dict.fromkeys(_PHRASES[key](change[key], config.get(key)) for key in keys)) or list(change)
    if len(phrases) > _MOST_PHRASES:
        phrases[_MOST_PHRASES - 1 :] = [f"{len(phrases) - _MOST_PHRASES + 1} other changes"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
