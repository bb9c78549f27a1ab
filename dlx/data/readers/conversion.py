"""From a block's Arrow or NumPy column to raw cells.

Arrow's own bridges to NumPy and Python values import pandas if it is installed, which takes longer than reading
most tables. So these functions go through the buffers.
"""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..parsing.cells import MISSING_NUMBER, CellError, Cells, Text, cell_text

_PROBE = 32  # cells tried first, since a failing cast is slow


def cells_of(column: Any, kind: str, decimal: str) -> Cells:
    """For a column of known kind: its numbers if they are plain ones, and otherwise its text."""
    numbers = plain_numbers(column, decimal) if kind == "number" else None
    return text_of([strings(column)]) if numbers is None else numbers


def plain_numbers(column: Any, decimal: str) -> np.ndarray | None:
    """The column as float64, if every cell is missing or a number that can be read only one way."""
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "fiub":
            return column.astype(np.float64)
        column = strings(column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return _floats(column)
    if not pa.types.is_string(column.type):
        return None
    if decimal in ("comma", "unsure"):
        if (text_parts(column)[1] == ord(".")).any():
            return None
        if decimal == "comma":
            column = pc.replace_substring(column, ",", ".")
    for prepare in (lambda cells: cells, _with_nulls):
        with contextlib.suppress(pa.ArrowInvalid):
            pc.cast(prepare(column[:_PROBE]), pa.float64())
            return _floats(prepare(column))
    return None


def looks_like_codes(column: Any, numbers: np.ndarray) -> bool:
    """Whether whole numbers are written with leading zeros, as in 007."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
        return False
    if (numbers[:_PROBE] > np.floor(numbers[:_PROBE])).any() or not (
        isinstance(column, np.ndarray) or pa.types.is_string(column.type)
    ):
        return False
    offsets, data = text_parts(pc.utf8_ltrim_whitespace(strings(column)))
    starts = offsets[:-1][np.diff(offsets) > 1]
    after_zero = data[starts[data[starts] == ord("0")] + 1]
    return bool(((after_zero >= ord("0")) & (after_zero <= ord("9"))).any())


def strings(column: Any) -> pa.Array:
    """Any column as Arrow text."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        column = number_array(column.astype(np.int64))
    if isinstance(column, np.ndarray):
        return string_array(list(map(cell_text, _python_cells(column))))
    if pa.types.is_boolean(column.type):
        return pc.utf8_capitalize(pc.cast(column, pa.string()))
    if pa.types.is_floating(column.type):  # as Python writes them, so that a label 1.0 stays 1.0
        return pc.replace_substring_regex(pc.cast(column, pa.string()), r"^(-?\d+)$", r"\1.0")
    if pa.types.is_dictionary(column.type):
        return strings(column.dictionary).take(column.indices)
    if holds_tags(column.type):
        return _joined(column)
    try:
        return pc.cast(column, pa.string())
    except pa.ArrowException:
        raise CellError(0, f"its type, {column.type}, cannot be an input. List it in data.drop.") from None


def holds_tags(kind: pa.DataType) -> bool:
    """Whether cells of this type are lists of names or codes. A list of fractions is a vector."""
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind)):
        return False
    item = kind.value_type.value_type if pa.types.is_dictionary(kind.value_type) else kind.value_type
    return item in (pa.string(), pa.large_string(), pa.string_view(), pa.null()) or pa.types.is_integer(item)


def _joined(lists: pa.Array) -> pa.Array:
    """As [a, b], so that a list of one is still known for a list."""
    nothing, comma, opening, closing = string_array(["", ", ", "[", "]"])
    first, last = lists.offsets[0], lists.offsets[-1]  # a block shares its table's items
    items = pc.coalesce(strings(lists.values[first.as_py() : last.as_py()]), nothing)
    inside = pc.binary_join(type(lists).from_arrays(pc.subtract(lists.offsets, first), items), comma)
    return pc.if_else(lists.is_valid(), pc.binary_join_element_wise(opening, inside, closing, nothing), nothing)


def text_of(chunks: Sequence[pa.Array]) -> Text:
    """One Text from chunks of Arrow text, which may each be dictionary-encoded already."""
    codes, values = codes_and_values(chunks)
    return Text(values.to_pylist(), codes)


def codes_and_values(chunks: Sequence[pa.Array]) -> tuple[np.ndarray, pa.Array]:
    encoded = pa.chunked_array([dictionary_encoded(chunk) for chunk in chunks]).combine_chunks()
    codes = np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, len(encoded), 4 * encoded.indices.offset)
    return codes, encoded.dictionary


def dictionary_encoded(text: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(text.type):
        return text
    return pc.dictionary_encode(pc.coalesce(text, string_array([""])[0]) if text.null_count else text)


def string_array(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(encoded), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def number_array(values: np.ndarray) -> pa.Array:
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def _python_cells(column: np.ndarray) -> list[Any]:
    return column.astype(str).tolist() if column.dtype.kind in "MSf" else column.tolist()


def _with_nulls(text: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), _MISSING), pa.nulls(len(text), pa.string()), trimmed)


def _floats(column: pa.Array) -> np.ndarray:
    numbers = pc.cast(column, pa.float64(), safe=False)
    if numbers.null_count:
        numbers = pc.coalesce(numbers, number_array(np.array([np.nan]))[0])
    return np.frombuffer(numbers.buffers()[1], np.float64, len(numbers), 8 * numbers.offset)


def text_parts(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts, and the bytes of all cells."""
    _, offsets, data = text.buffers()
    return np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset), np.frombuffer(data or b"", np.uint8)


_MISSING = string_array(sorted(MISSING_NUMBER))
