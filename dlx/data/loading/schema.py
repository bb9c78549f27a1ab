"""How a run's data is read: schema.json. It is settled at the first reading, and every later one just applies it."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from ...config.sections import Data
from ..columns import Column
from ..parsing.cells import fold
from ..readers.table import Dialect
from ..rules import ReadingRules
from .inference import Inference


@dataclass(frozen=True)
class Schema:
    """Whatever it leaves open is inferred. Levels and tags are not kept, since they could be people's names."""

    FILE: ClassVar[str] = "schema.json"
    inference: ClassVar[Inference] = Inference()

    rules: ReadingRules = field(default_factory=ReadingRules)
    dialects: dict[str, Dialect] = field(default_factory=dict)  # by part: train, and perhaps dev
    columns: tuple[Column, ...] = ()  # the inputs
    target: Column | None = None
    times: tuple[Column, ...] = ()  # of split.time
    image: tuple[int, int, int] | None = None
    deep: bool = False  # whether the images have over 8 bits
    pretrained_revision: str = ""  # on the Hugging Face Hub

    def varied(self, before: Data, after: Data) -> Schema:
        """For other settings on the same rows. It leaves open only what they would read differently."""
        if (before.encoding, before.decimal, before.date_order) != (after.encoding, after.decimal, after.date_order):
            return replace(self, dialects={}, columns=())
        relisted = {*before.categorical} ^ {*after.categorical} | {*before.text} ^ {*after.text}
        relisted |= {*before.tags} ^ {*after.tags}
        columns = tuple(column for column in self.columns if fold(column.name) not in set(map(fold, relisted)))
        same_pixels = (before.image_size, before.color) == (after.image_size, after.color)
        return replace(self, columns=columns, image=self.image if same_pixels else None)
