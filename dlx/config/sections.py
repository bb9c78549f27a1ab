"""Every setting, with its default and what it allows, a section at a time."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from .. import limits
from ..engine.formulas.activations import ACTIVATIONS
from .dotted import dotted
from .formulas import FormulaError, parse
from .messages import ConflictError
from .tags import Stage, Trait


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _as_text(value: Any) -> Any:
    """Columns and classes may be called 2024 or true."""
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else [] if value is None else value


def _by_name(value: Any) -> Any:
    """An override nests a name that has dots in it, and takes an entry away with null."""
    flat = dotted(value)
    return {name: entry for name, entry in flat.items() if entry is not None} if isinstance(flat, dict) else flat


def _as_cells(value: Any) -> Any:
    cells = value if isinstance(value, list | tuple) else [value]
    return [str(cell) if isinstance(cell, bool | date) else cell for cell in cells]


_NUMBER = BeforeValidator(_not_boolean)
Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]
StandIns = Annotated[list[int | float | str], Field(max_length=limits.STAND_INS), BeforeValidator(_as_cells)]
Count = Annotated[int, Field(ge=1, le=10**9), _NUMBER]
Seed = Annotated[int, Field(ge=0, lt=2**63), _NUMBER]
Positive = Annotated[float, Field(gt=0, le=1e30), _NUMBER]
Amount = Annotated[float, Field(ge=0, le=1e30), _NUMBER]
Share = Annotated[float, Field(ge=0, lt=1), _NUMBER]
KeepProb = Annotated[float, Field(gt=0, le=1), _NUMBER]
Side = Annotated[int, Field(ge=1, le=limits.IMAGE_SIDE), _NUMBER]
Initializer = Literal["auto", "he", "xavier", "lecun", "bengio", "glorot", "truncated_normal", "normal", "zeros"]
if TYPE_CHECKING:
    Activation = str
else:
    Activation = Literal[*ACTIVATIONS]


class Section(BaseModel):
    stage: ClassVar[Stage] = Stage.TRAIN  # of each setting that is not tagged with its own

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Data(Section):
    stage = Stage.READ

    path: Annotated[str, Stage.SPLIT, Trait.PATH] = Field(
        min_length=1, description="A table, .npz, IDX file, image folder, or builtin:NAME."
    )
    target: Annotated[Name | None, Stage.SPLIT] = Field(None, description="The column to predict.")
    task: Annotated[Literal["auto", "classification", "regression"], Stage.SPLIT] = Field(
        "auto", description="auto decides from the target."
    )
    dev_path: Annotated[str | None, Stage.SPLIT, Trait.PATH] = Field(
        None, description="A separate dev set. With auto ratios, no test part is then cut."
    )
    test_path: Annotated[str | None, Stage.SPLIT, Trait.PATH] = Field(None, description="A separate test set.")
    sheet: Annotated[Names, Stage.SPLIT, Trait.SPELLING] = Field(
        [], description="A workbook's sheet, or a list of sheets to join."
    )
    header: Annotated[bool, Stage.SPLIT, Trait.SPELLING] = Field(True, description="false: the columns are x1, x2, ...")
    drop: Names = Field([], description="Columns that are not inputs.")
    weight: Annotated[Name | None, Trait.JUDGING] = Field(
        None, description="A column of row weights, for training and for every score. It is not an input."
    )
    categorical: Names = Field([], description="Columns to read as categories, though they look like numbers.")
    text: Names = Field([], description="Columns of free text.")
    tags: Names = Field([], description="Columns that hold lists, such as drama;crime.")
    missing: Annotated[dict[Name, StandIns], BeforeValidator(_by_name), Stage.ENCODE, Trait.SHARED] = Field(
        {}, description="Values that mean unknown, by column: {age: [0, 999]}."
    )
    derived: Annotated[
        dict[Name, Name], Field(max_length=limits.FORMULAS), BeforeValidator(_by_name), Stage.ENCODE, Trait.SHARED
    ] = Field({}, description="New inputs, each a name and a formula: {rooms_each: rooms / households}.")
    text_encoder: Annotated[str, Trait.MODEL] = Field(
        "words",
        min_length=1,
        description="words, or words with a pretrained model: minilm, or a folder that holds one.",
    )
    encoding: Annotated[str, Trait.SPELLING] = Field("utf-8", description="The text encoding of a table.")
    decimal: Annotated[Literal["auto", "point", "comma"], Trait.SPELLING] = Field(
        "auto", description="Settles numbers such as 1,234."
    )
    date_order: Annotated[Literal["auto", "dmy", "mdy"], Trait.SPELLING] = Field(
        "auto", description="Settles dates such as 01/02/2024."
    )
    max_levels: Annotated[int, Stage.ENCODE] = Field(
        100, ge=1, le=limits.CATEGORY_LEVELS, description="Levels kept in a category column. The rest are pooled."
    )
    target_statistics: Annotated[bool, Stage.ENCODE] = Field(
        False, description="Also give categories as their levels' mean targets, which suits thousands of levels."
    )
    image_size: tuple[Side, Side] | None = Field(None, description="[height, width] to resize images to.")
    image_fit: Literal["stretch", "crop"] = Field(
        "stretch", description="How an image of other proportions gets that size. crop keeps its middle, undistorted."
    )
    pretrained: Annotated[str | None, Trait.MODEL] = Field(
        None,
        min_length=1,
        description="Images become a frozen model's features: dinov2-small, or a folder that holds one.",
    )
    pretrained_side: Side = Field(224, description="The side at which that model sees them. Half is 4× as quick.")
    color: Literal["auto", "grey", "rgb"] = Field("auto", description="auto is grey if all training images are.")
    normalize: Annotated[Literal["standard", "robust", "none"], Stage.ENCODE] = Field(
        "standard", description="Fitted on training rows alone."
    )
    bins: Annotated[int, Stage.ENCODE] = Field(
        0, ge=0, le=limits.BINS, description="Piecewise-linear inputs added per numeric column."
    )
    target_transform: Annotated[Literal["none", "log"], Stage.ENCODE, Trait.SHARED] = Field(
        "none", description="log learns a regression's logarithm. Predictions stay in the target's units."
    )

    @property
    def known_date_order(self) -> str:
        return "" if self.date_order == "auto" else self.date_order

    @field_validator("derived")
    @classmethod
    def _well_formed(cls, formulas: dict[str, str]) -> dict[str, str]:
        for name, formula in formulas.items():
            if not name or name != name.strip():
                raise ValueError("must give each formula a name, with no space at its ends")
            try:
                parse(formula)
            except FormulaError as error:
                raise ConflictError("data.derived", error.pointing_into(name, formula)) from None
        return formulas


class Split(Section):
    stage = Stage.SPLIT

    ratios: Literal["auto"] | list[Amount] = Field(
        "auto", description="Train, dev and test: [0.6, 0.2, 0.2], [98, 1, 1] or 3:1:1. Two parts mean no test set."
    )
    seed: Seed = Field(0, description="With what the rows hold, decides the split.")
    group: Name | None = Field(None, description="A column whose rows stay together. It is not an input.")
    group_trim: Annotated[int, Field(ge=-8, le=8), _NUMBER] = Field(
        0, description="Parts cut off the end of each name first: with 1, 309_1 and 309_2 are one group. -1: its start."
    )
    time: Name | Annotated[list[Name], Field(min_length=1, max_length=8)] | None = Field(
        None, description="A column to split by, oldest first. Or its parts, the largest first: [year, month]."
    )
    folds: Annotated[int, Field(ge=1, le=limits.ENSEMBLE), _NUMBER] = Field(
        1, description="Train and dev take turns, each member leaving one fold out. Dev figures are then out-of-fold."
    )
    like: Annotated[str | None, Trait.PATH] = Field(
        None, description="A run: rows that it knew keep their parts, and only new rows are dealt."
    )
    train_dev: Literal["auto"] | Share = Field(
        "auto", description="Share of train held out to tell variance from mismatch. 0 is none."
    )

    @property
    def time_columns(self) -> list[str]:
        return [self.time] if isinstance(self.time, str) else self.time or []

    @field_validator(
        "ratios",
        mode="before",
        json_schema_input_type=Literal["auto"] | list[float] | Annotated[str, Field(pattern=r"^[\d. ]+(:[\d. ]+)+$")],
    )
    @classmethod
    def _from_colons(cls, value: Any) -> Any:
        if isinstance(value, str) and ":" in value:
            parts = [float(part) for part in value.split(":")]
            return [part / sum(parts) for part in parts] if sum(parts) > 0 else parts
        return value

    @field_validator("ratios")
    @classmethod
    def _as_shares(cls, value: Any) -> Any:
        if value == "auto":
            return value
        if len(value) not in (2, 3) or value[0] == 0:
            raise ValueError("must be two or three parts (train, dev, test), with train above 0")
        if abs(sum(value) - 100) < 1e-4:
            return [part / 100 for part in value]
        if abs(sum(value) - 1) > 1e-6:
            raise ValueError(f"must add up to 1 or 100 rather than {sum(value):g}, or be written like 3:1:1")
        return value


class Model(Section):
    layers: Annotated[list[Count], Field(max_length=limits.LAYERS), BeforeValidator(_as_list)] = Field(
        [64, 64], description="Hidden layer sizes. [] is logistic or linear regression."
    )
    conv: Annotated[
        list[Annotated[list[Count], Field(min_length=1, max_length=limits.LAYERS), BeforeValidator(_as_list)]],
        Field(max_length=limits.CONV_STAGES),
    ] = Field([], description="Stages of 3×3 convolutions before `layers`, each halving the side: [[24], [48, 48]].")
    batch_norm: bool = Field(False, description="Normalise each hidden layer and convolution over the batch.")
    embedding: Literal["none", "bins", "cosines"] = Field(
        "none",
        description="Gives each number learnt inputs of its own, made from its data.bins or from learnt cosines.",
    )
    embedding_size: Annotated[int, Field(ge=1, le=limits.BINS), _NUMBER] = Field(
        4, description="Learnt inputs for each number."
    )
    embedding_frequency: Annotated[float, Field(gt=0, le=1000), _NUMBER] = Field(
        0.1, description="Spread of the cosines' starting frequencies. Higher finds finer detail, and more noise."
    )
    activation: Activation | list[Activation] = Field("relu", description="One for all hidden layers, or one each.")
    initializer: Initializer = Field("auto", description="auto follows the activation.")
    init_gain: Positive = Field(1.0, description="Multiplies the initializer's standard deviation.")
    zero_output: bool = Field(False, description="Start the last layer at zero.")
    input_scaling: Annotated[float, Field(ge=0, le=100), _NUMBER] = Field(
        0.0, description="Learn a scale per input, this much faster than the weights."
    )
    weights: Annotated[str | None, Stage.SPLIT, Trait.PATH] = Field(
        None, description="Start from a run, or an .npz of W1, b1, W2, ..."
    )
    loss: Annotated[Literal["auto", "cross_entropy", "squared_error", "absolute_error"], Trait.SHARED] = Field(
        "auto", description="auto follows the task and the metric."
    )
    variants: Annotated[
        list[Annotated[dict[str, Any], BeforeValidator(dotted)]],
        Field(max_length=limits.ENSEMBLE),
        BeforeValidator(_as_list),
        Trait.SHARED,
    ] = Field([], description="Overrides, a mapping to a member, for an ensemble of unlike networks.")
    ensemble: Annotated[int, Field(ge=1, le=limits.ENSEMBLE), _NUMBER, Trait.SHARED] = Field(
        1, description="Networks whose predictions are averaged."
    )
    trees: Annotated[bool | Literal["only"], Trait.SHARED] = Field(
        False, description="true: boosted trees join the networks. only: trees alone."
    )
    min_prediction: Annotated[float | None, _NUMBER, Stage.ENCODE, Trait.SHARED] = Field(
        None, description="A regression predicts no lower than this."
    )


class Augment(Section):
    flip: Literal["horizontal", "vertical", "both"] | None = Field(None, description="Mirror half of the images.")
    rotate: Annotated[float, Field(ge=0, le=180), _NUMBER] = Field(0.0, description="Largest angle, in degrees.")
    shear: Annotated[float, Field(ge=0, le=80), _NUMBER] = Field(0.0, description="Largest angle, in degrees.")
    shift: Share = Field(0.0, description="Largest share of the side.")
    crop: Share = Field(0.0, description="Largest share of the side to cut away.")
    zoom: Share = Field(0.0, description="Largest change of size, in or out.")
    distort: Share = Field(0.0, description="Largest elastic displacement, as a share of the side.")
    rgb_shift: Amount = Field(0.0, description="Standard deviation of a shift per channel, in normalised units.")
    pca_color: Amount = Field(0.0, description="Standard deviation of a shift along the main axes of colour.")
    noise: Amount = Field(0.0, description="Standard deviation of noise on each input. Tables can use it too.")

    @property
    def active(self) -> list[str]:
        return [name for name, value in self if value]


class Regularizer(Section):
    l1: Amount = Field(0.0, description="Adds l1/m·Σabs(W) to the cost, for m training rows. Gives exact zeros.")
    l2: Amount = Field(0.0, description="Adds l2/(2m)·ΣW² to the cost.")
    keep_prob: KeepProb | list[KeepProb] = Field(1.0, description="Dropout: one for all hidden layers, or one each.")
    weight_decay: Amount = Field(0.0, description="Decoupled: each step shrinks W by learning_rate × this.")
    label_smoothing: Share = Field(0.0, description="Share of each label spread over all classes.")
    augment: Augment = Field(default_factory=Augment, description="Random changes to the training rows.")


class Training(Section):
    optimizer: Literal["adam", "sgd", "momentum", "muon"] = Field(
        "adam", description="The update rule. muon moves the hidden layers, and leaves the rest to Adam."
    )
    learning_rate: Positive = Field(0.001, description="The rate at the schedule's peak.")
    betas: tuple[Share, Share] = Field((0.9, 0.999), description="Adam's decay rates. The first is also momentum's.")
    schedule: Literal["constant", "cosine", "step"] = Field("constant", description="How the rate falls.")
    step_every: Count = Field(10, description="Epochs between the drops of the step schedule.")
    step_factor: KeepProb = Field(0.5, description="What each drop multiplies the rate by.")
    warmup: Share = Field(0.0, description="Share of the steps over which the rate rises from 0.")
    epochs: Count = Field(100, description="Most passes over the training rows.")
    batch_size: Count | Literal["full"] = Field(128, description="Rows per step, or full.")
    class_weight: Annotated[Literal["balanced"] | dict[Name, Positive] | None, Trait.SHARED] = Field(
        None, description="balanced, or a map from class to weight."
    )
    averaging: Annotated[float, Field(ge=0, le=10**6), _NUMBER] = Field(
        0.0, description="Predict with a moving average of the weights, over about this many epochs."
    )
    clip_norm: Positive | None = Field(None, description="Largest norm of a step's whole gradient.")
    eval_every: Annotated[Count, Trait.SHARED] = Field(1, description="Epochs between measurements.")
    # A large table is kept at this precision too, and encoded inputs are kept on the device.
    dtype: Annotated[Literal["float32", "float64"], Stage.READ] = Field(
        "float32", description="Precision of the weights."
    )
    device: Annotated[Literal["cpu", "cuda"], Stage.ENCODE, Trait.SHARED] = Field(
        "cpu", description="cuda needs the gpu extra."
    )


class EarlyStopping(Section):
    patience: Count | None = Field(10, description="Measurements without improvement. null never stops early.")
    min_delta: Amount = Field(0.0, description="The least change that counts as improvement.")
    monitor: Literal["auto", "loss", "calibrated_loss", "error", "metric"] = Field(
        "auto", description="The dev figure to watch. auto is the metric where that is steadier than the loss."
    )
    restore_best: bool = Field(True, description="Keep the best epoch's weights, rather than the last.")


MetricName = Literal[
    "auto",
    "error",
    "balanced_error",
    "log_loss",
    "auc",
    "average_precision",
    "f1",
    "recall_at_precision",
    "cost",
    "rmse",
    "mae",
    "rmsle",
]


class Metric(Section):
    NAMES: ClassVar[tuple[str, ...]] = get_args(MetricName)

    # It decides how a regression's target is encoded.
    name: Annotated[MetricName, Stage.ENCODE, Trait.JUDGING] = Field(
        "auto", description="auto is error or rmse, but balanced_error under balanced class weights."
    )
    positive: Annotated[Name | None, Trait.JUDGING] = Field(
        None, description="The class that matters. By default, the rarer of two."
    )
    min_precision: Annotated[KeepProb | None, Trait.JUDGING] = Field(None, description="For recall_at_precision.")
    costs: Annotated[dict[Name, dict[Name, Amount]] | None, Trait.JUDGING] = Field(
        None, description="For cost: {actual: {predicted: cost}}. A mistake that is not listed costs 1."
    )
    threshold: Annotated[Literal["auto"] | Annotated[float, Field(ge=0, le=1), _NUMBER], Trait.SHARED] = Field(
        "auto", description="The probability from which the positive class is predicted. auto fits it on dev."
    )


Season = Annotated[int, Field(ge=1, le=10**6), _NUMBER]


class Forecast(Section):
    stage = Stage.SPLIT

    horizon: Annotated[int, Field(ge=1, le=limits.HORIZON), _NUMBER] | None = Field(
        None, description="Steps ahead. Setting it makes the run a forecast, and split.time names the time."
    )
    series: Names = Field([], description="The columns that tell series apart.")
    season: Literal["auto"] | Season | Annotated[list[Season], Field(max_length=limits.SEASONS)] = Field(
        "auto", description="Steps in a season, or a list of them. [] is none."
    )
    known: Names = Field([], description="Columns whose future values will be given, such as a holiday or a price.")
    history: Annotated[int, Field(ge=4, le=10**9), _NUMBER] | None = Field(
        None, description="Only so many of the latest steps are learnt from and looked at. null is all."
    )


class Diagnosis(Section):
    stage = Stage.REPORT

    bayes_error: Amount | None = Field(None, description="Best achievable or human-level error, if known.")
