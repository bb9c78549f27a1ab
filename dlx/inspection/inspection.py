"""What a run records about its data and its model, for the report: inspection.json."""

from dataclasses import dataclass, field
from typing import ClassVar

from ..engine.health import LayerHealth


@dataclass(frozen=True)
class DataSummary:
    target: str
    classes: list[str]
    rows: dict[str, int]  # by part
    columns: dict[str, int]  # how many of each kind
    inputs: int
    image: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Mistake:
    row: str
    label: str
    prediction: str
    confidence: float  # the predicted class's probability, or the size of the miss


@dataclass(frozen=True)
class Inspection:
    FILE: ClassVar[str] = "inspection.json"

    data: DataSummary
    health_at_start: list[LayerHealth]
    health: list[LayerHealth]  # at the kept weights
    zero_weights: list[float]  # share by layer
    kept_inputs: list[str] | None = None  # with L1: the columns that still have a weight, strongest first
    unused_inputs: list[str] | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)  # that hold whatever the verdict
