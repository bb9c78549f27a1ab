"""A whole config: its sections, the rules between them, and its members."""

import json
import os
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple, Self, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo

from ..errors import suggest
from .dotted import set_dotted
from .messages import ConflictError, explain
from .sections import (
    Data,
    Diagnosis,
    EarlyStopping,
    Forecast,
    Metric,
    Model,
    Name,
    Regularizer,
    Section,
    Seed,
    Split,
    Training,
)
from .tags import Stage, Trait

_NOT_IN_A_FORECAST = {
    "data.dev_path": "It is scored by backtests on its own history, so put all rows in data.path",
    "data.test_path": "To score it on later rows, run dlx evaluate RUN FILE",
    "data.derived": "Add the column to the table itself",
    "split.group": "Name the columns that tell series apart in forecast.series",
    "split.folds": "It is scored by backtests. For several members, set model.ensemble",
    **dict.fromkeys(("data.weight", "data.text", "data.tags", "data.pretrained"), "Remove it"),
    **dict.fromkeys(("split.like", "model.weights", "model.conv", "training.class_weight"), "Remove it"),
}


class Config(Section):
    """A dlx experiment."""

    name: Annotated[Name | None, Stage.REPORT] = Field(
        None, description="Names the run directory. The default is the file's stem."
    )
    seed: Seed = Field(0, description="Decides weights, order, dropout and augmentation, never the split.")
    data: Data
    split: Split = Field(default_factory=Split)
    forecast: Forecast = Field(default_factory=Forecast)
    model: Model = Field(default_factory=Model)
    regularizer: Regularizer = Field(default_factory=Regularizer)
    training: Training = Field(default_factory=Training)
    early_stopping: EarlyStopping = Field(default_factory=EarlyStopping)
    metric: Metric = Field(default_factory=Metric)
    diagnosis: Diagnosis = Field(default_factory=Diagnosis)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        depth = len(self.model.layers)
        for key in ("model.activation", "regularizer.keep_prob"):
            if isinstance(values := self.get(key), list) and len(values) != depth:
                raise ConflictError(key, f"has {len(values)} values for {depth} hidden layers. Give one, or one each")
        for name, key in (("recall_at_precision", "metric.min_precision"), ("cost", "metric.costs")):
            if self.metric.name == name and not self.get(key):
                raise ConflictError(key, f"is required when metric.name is {name}")
            if self.metric.name == "auto" and self.get(key):
                raise ConflictError(key, f"is used only by {name}. Set metric.name to that, or remove it")
        if self.model.embedding == "bins" and self.data.bins < 2:
            raise ConflictError("model.embedding", "is bins, which needs data.bins. Set that, or model.embedding=none")
        if self.model.trees == "only" and self.model.weights:
            raise ConflictError("model.weights", "starts networks, and model.trees: only leaves none. Remove one")
        self._check_members()
        self._check_forecast()
        return self

    def _check_forecast(self) -> None:
        if not self.forecast.horizon:
            if given := [name for name, value in self.forecast if value != getattr(Forecast(), name)]:
                raise ConflictError(f"forecast.{given[0]}", "is used only by a forecast. Set forecast.horizon too")
            return
        for key, instead in _NOT_IN_A_FORECAST.items():
            if self.get(key) != _settings()[key].field.default:
                raise ConflictError(key, f"does not apply to a forecast. {instead}")
        if self.metric.name not in ("auto", "mae", "rmse", "rmsle"):
            raise ConflictError("metric.name", "must be mae, rmse or rmsle in a forecast")
        if self.data.task == "classification":
            raise ConflictError("data.task", "must be regression in a forecast, which predicts a number")

    def _check_members(self) -> None:
        counted = "model.variants lists" if self.model.variants else "split.folds makes"
        if self.model.ensemble not in (1, self.members):
            problem = f"is {self.model.ensemble}, but {counted} {self.members} members. Make them agree"
            raise ConflictError("model.ensemble", problem)
        if self.members % self.split.folds:
            counted = "model.variants lists" if self.model.variants else "model.ensemble is"
            problem = f"is {self.split.folds}, but {counted} {self.members} members. Give each fold as many"
            raise ConflictError("split.folds", problem)
        for number, variant in enumerate(self.model.variants, 1):
            for key in variant:
                if (setting := _settings().get(key)) is None:
                    problem = f"which is not a setting. {suggest(key, setting_keys()).removesuffix('.')}"
                elif setting.stage not in (Stage.ENCODE, Stage.TRAIN) or setting.traits:
                    problem = "which all members share. A variant can change only its own encoding and training"
                else:
                    continue
                raise ConflictError("model.variants", f"number {number} sets {key}, {problem}")
            try:
                self.member(number - 1)
            except ValidationError as error:
                key, problem = next(iter(explain(error, setting_keys()).items()))
                raise ConflictError("model.variants", f"number {number}: {key} {problem.removesuffix('.')}") from None

    @property
    def members(self) -> int:
        return len(self.model.variants) or max(self.split.folds, self.model.ensemble)

    def member(self, index: int) -> Config:
        """The config that one member trains by."""
        return self.alone(index) if self.model.variants else self

    def alone(self, index: int) -> Config:
        """A config for that member and no other."""
        return _alone(self.model_dump_json(), index)

    @property
    def member_configs(self) -> list[Config]:
        return [self.member(index) for index in range(self.members)]

    def penalties_for(self, share: float) -> dict[str, Any]:
        """The changes that keep L1 and L2 as strong per row, on this share of the training rows."""
        return {f"regularizer.{key}": getattr(self.regularizer, key) * share for key in ("l1", "l2")}

    @property
    def activations(self) -> tuple[str, ...]:
        return self._per_layer(self.model.activation)

    @property
    def keep_probs(self) -> tuple[float, ...]:
        return self._per_layer(self.regularizer.keep_prob)

    @property
    def needed_paths(self) -> dict[str, str]:
        """Those that a run goes on needing, by setting. It keeps its own copy of a split."""
        return {key: path for key in keys_with(Trait.PATH) if key != "split.like" and (path := self.get(key))}

    @property
    def paths(self) -> list[str]:
        return list(self.needed_paths.values())

    def _per_layer(self, value: Any) -> tuple[Any, ...]:
        return tuple(value) if isinstance(value, list) else (value,) * len(self.model.layers)

    def get(self, key: str) -> Any:
        """The plain value of a dotted key."""
        value: Any = self
        for part in key.split("."):
            value = value[part] if isinstance(value, dict) else getattr(value, part)
        return value.model_dump() if isinstance(value, BaseModel) else list(value) if type(value) is tuple else value

    def flat(self) -> dict[str, Any]:
        """Every setting, under its dotted key."""
        return {key: self.get(key) for key in setting_keys()}

    def decided_by(self, stage: Stage) -> str:
        """Equal between configs for which this stage, and those before it, come out alike on the same files."""
        keys = [key for key, tags in _settings().items() if tags.stage <= stage and Trait.PATH not in tags.traits]
        return repr([self.get(key) for key in keys])

    def changed(self, changes: Mapping[str, Any]) -> Config:
        """A copy with these dotted keys set."""
        settings = self.model_dump()
        for key, value in changes.items():
            set_dotted(settings, key, value)
        return Config.model_validate(settings)

    def differences(self, other: Config) -> dict[str, Any]:
        """The changes that turn this config into the other."""
        settings = self.flat()
        return {key: value for key, value in other.flat().items() if value != settings[key]}


@lru_cache(maxsize=4096)
def _alone(config: str, index: int) -> Config:
    """Kept, since planning many trials asks for the same members over and over."""
    settings = json.loads(config)
    variant = settings["model"]["variants"][index] if settings["model"]["variants"] else {}
    for key, value in (variant | {"model.variants": [], "split.folds": 1, "model.ensemble": 1}).items():
        set_dotted(settings, key, value)
    return Config.model_validate(settings)


BUILTIN = "builtin:"
MODEL_NAMES = ("words", "minilm", "dinov2-small")


def is_path(key: str, value: Any) -> bool:
    """Whether this value of a setting names a file or a folder, rather than something built in."""
    traits = _settings()[key].traits
    if not isinstance(value, str | os.PathLike) or not str(value) or str(value).startswith(BUILTIN):
        return False
    return Trait.PATH in traits or (Trait.MODEL in traits and value not in MODEL_NAMES)


class _Setting(NamedTuple):
    field: FieldInfo
    stage: Stage
    traits: list[Trait]


@cache
def _settings(section: type[Section] = Config) -> dict[str, _Setting]:
    """By dotted key."""
    found: dict[str, _Setting] = {}
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            found |= {f"{name}.{key}": setting for key, setting in _settings(field.annotation).items()}
        else:
            stage = next((tag for tag in field.metadata if isinstance(tag, Stage)), section.stage)
            found[name] = _Setting(field, stage, [tag for tag in field.metadata if isinstance(tag, Trait)])
    return found


def setting_keys() -> list[str]:
    return list(_settings())


def keys_with(tag: Stage | Trait) -> list[str]:
    return [key for key, setting in _settings().items() if tag is setting.stage or tag in setting.traits]


def setting_is_whole(key: str) -> bool:
    """Whether a dotted key takes whole numbers."""
    return key in _settings() and _mentions_int(_settings()[key].field.annotation)


def _mentions_int(annotation: Any) -> bool:
    return annotation is int or any(map(_mentions_int, get_args(annotation)))
