"""What decides a reading besides the file and the config. A run is always read again by its own rules."""

from dataclasses import dataclass, field
from datetime import date


@dataclass(frozen=True)
class Rules:
    format_1: bool = False  # read and split as the first release did
    format_2: bool = False  # labels such as hid and hId are one class
    year: int = field(default_factory=lambda: date.today().year)  # settles years that have two digits
