"""The categories and tags that a further training file brings."""

from dataclasses import replace

from ..columns import UNSEEN, Column, Inputs
from ..parsing.cells import Text, merge_spellings
from ..parsing.tags import tags_of
from ..readers.table import Table
from .steering import whole_column


def with_new_levels(inputs: Inputs, table: Table) -> Inputs:
    """New levels are numbered after the known ones, so the rows that have been read stay as they are."""
    names = inputs.find(table.names, table.label)
    columns = (
        _extended(column, whole_column(table, name)) if column.kind in ("category", "tags") else column
        for column, name in zip(inputs.columns, names, strict=True)
    )
    return replace(inputs, columns=tuple(columns))


def _extended(column: Column, text: Text) -> Column:
    if column.kind == "tags":
        tags = {tag for cell in text.values for tag in tags_of(cell, column.style)}
        return replace(column, tags=tuple(sorted(tags.union(column.tags))))
    levels = merge_spellings(text, column.apart).values
    new = (level for level, code in zip(levels, column.codes_of(levels), strict=True) if code == UNSEEN)
    return replace(column, levels=(*column.levels, *new))
