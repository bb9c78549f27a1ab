"""A table as Spark and Dask write it: a folder of Parquet parts, with any key=value folders as columns."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from ...errors import InputError
from ..rules import ReadingRules
from .columnar import ParquetTable, TypedTable, parquet_parts

# The log by which each kind of table knows which of its files are current.
_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


class ParquetFolder(ParquetTable):
    def __init__(self, path: Path, rules: ReadingRules) -> None:
        import pyarrow.dataset

        if rules.refuses_logged_tables:
            _refuse_logged_table(path)
        parts = parquet_parts(path)
        if rules.part_order == "natural":
            parts.sort(key=lambda part: [_natural_key(name) for name in part.relative_to(path).parts])
        schema = _unified_schema(path, parts) if rules.part_columns == "of all parts" else None
        partitioning = "hive"
        if schema is not None and rules.partition_values == "text":
            keys = _partition_fields(path, parts, schema)
            schema = pa.unify_schemas([schema, keys])
            partitioning = pyarrow.dataset.partitioning(keys, flavor="hive")
        self.parts = pyarrow.dataset.dataset(
            list(map(str, parts)), schema, partitioning=partitioning, partition_base_dir=str(path)
        )
        TypedTable.__init__(self, str(path), self.parts.schema, self.parts.count_rows(), rules)

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        return filter(len, self.parts.to_batches(columns=columns, batch_size=self.block_rows(), use_threads=False))


def _refuse_logged_table(folder: Path) -> None:
    root = folder.resolve()
    while "=" in root.name and not any(any(root.glob(log)) for log in _LOGS):  # one partition of a table
        root = root.parent
    for log, kind in _LOGS.items():
        if any(root.glob(log)):
            raise InputError(
                f"{root} is {kind} table. Its folder keeps deleted and outdated rows, which dlx cannot tell from "
                "the current ones. Read it with its own library, and save the rows as plain Parquet."
            )


def _natural_key(name: str) -> list[tuple[str, int]]:
    """So that part.2 comes before part.10."""
    return [(letters, int(digits or -1)) for letters, digits in re.findall(r"(\D*)(\d*)", name)]


def _unified_schema(folder: Path, parts: Sequence[Path]) -> pa.Schema:
    """With every part's columns, each of a type that holds all its values."""
    from pyarrow.parquet import read_schema

    schemas = list(map(read_schema, parts))
    plain = {field.name for schema in schemas for field in schema if not pa.types.is_dictionary(field.type)}
    try:
        return pa.unify_schemas([_decoded(schema, plain) for schema in schemas], promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The parts of {folder} disagree about a column ({error}). Save it with one type in all of them."
        ) from error


def _decoded(schema: pa.Schema, names: set[str]) -> pa.Schema:
    """Arrow does not unify a dictionary with the plain type of its values."""
    fields = [
        field.with_type(field.type.value_type) if field.name in names and pa.types.is_dictionary(field.type) else field
        for field in schema
    ]
    return pa.schema(fields, schema.metadata)


def _partition_fields(folder: Path, parts: Sequence[Path], stored: pa.Schema) -> pa.Schema:
    """As text, so that zip=02134 keeps its zero. A key that the parts hold too is read from them."""
    names = (name for part in parts for name in part.relative_to(folder).parent.parts if "=" in name)
    keys = dict.fromkeys(unquote(name.partition("=")[0]) for name in names)
    return pa.schema([(key, pa.string()) for key in keys if key not in stored.names])
