"""Noticing that a data frame has lost a difference that the training file had, as between `NA` and an empty cell."""

from collections.abc import Sequence

# What pandas.read_csv turns into NaN by default.
_READ_AS_MISSING = frozenset(
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>"}
    | {"N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)


class MissingSpellings:
    def __init__(self) -> None:
        self._known: dict[str, list[str]] = {}  # by column, the levels that pandas would read as missing
        self._met: dict[str, set[str]] = {}

    def note(self, name: str, levels: Sequence[str], values: Sequence[str]) -> None:
        if name not in self._known:
            self._known[name] = sorted(_READ_AS_MISSING.intersection(levels))
        self._met.setdefault(name, set()).update(_READ_AS_MISSING.intersection(values))

    def merged(self) -> list[str]:
        """The columns that had several such levels in training, and now have only empty cells."""
        return [
            f"{name} ({' and '.join(level or 'empty cells' for level in levels)})"
            for name, levels in self._known.items()
            if len(levels) > 1 and self._met[name] == {""}
        ]
