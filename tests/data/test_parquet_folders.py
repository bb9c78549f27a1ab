from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dlx import InputError
from tests.helpers import load_file


def write(name, **columns):
    (path := Path("t", name)).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({**columns, "y": ["a", "b"]}), path)


def cells(dataset, name):
    index, column = next((i, column) for i, column in enumerate(dataset.inputs.columns) if column.name == name)
    return [column.levels[int(value)] if column.levels else value for value in dataset.values[:, index]]


@pytest.mark.parametrize("name", ["part.{}.parquet", "month={}/part.parquet"])
def test_parts_come_in_natural_order(name):
    for number in range(12):
        write(name.format(number), x=[2 * number, 2 * number + 1])
    assert cells(load_file("t"), "x") == list(range(24))


def test_parts_whose_schemas_can_agree_are_unified():
    write("0.parquet", x=pa.array([1, 2], pa.int32()), late=[None, None], kind=pa.array(["u", "v"]).dictionary_encode())
    write("1.parquet", kind=pa.array(["w", "u"], pa.large_string()), x=[0.5, 1.5], late=["p", "q"], added=[7, 8])
    dataset = load_file("t")
    assert cells(dataset, "x") == [1, 2, 0.5, 1.5] and cells(dataset, "kind") == list("uvwu")
    assert cells(dataset, "late") == ["", "", "p", "q"]
    np.testing.assert_array_equal(cells(dataset, "added"), [np.nan, np.nan, 7, 8])


def test_parts_that_cannot_agree_name_the_column():
    write("0.parquet", price=[1, 2])
    write("1.parquet", price=["low", "high"])
    with pytest.raises(InputError, match=r"disagree about a column.*price"):
        load_file("t")


def test_a_partition_keeps_its_zeros_and_numbers_are_still_numbers():
    write("zip=02134/year=2020/kept=1/0.parquet", x=[1, 2], kept=[1, 1])
    write("zip=10001/year=__HIVE_DEFAULT_PARTITION__/kept=2/0.parquet", x=[3, 4], kept=[2, 2])
    dataset = load_file("t")
    assert cells(dataset, "zip") == ["02134", "02134", "10001", "10001"] and cells(dataset, "kept") == [1, 1, 2, 2]
    np.testing.assert_array_equal(cells(dataset, "year"), [2020, 2020, np.nan, np.nan])


@pytest.mark.parametrize("path", ["t", "t/year=2020"])
def test_a_delta_table_is_refused(path):
    write("year=2020/0.parquet", x=[1, 2])
    Path("t/_delta_log").mkdir()
    with pytest.raises(InputError, match=r"Delta Lake.*plain Parquet"):
        load_file(path)
