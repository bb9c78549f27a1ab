"""Generated files of any size, kept in the cache."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from PIL import Image

from .common import CACHE


def table(rows: int, columns: int, classes: int = 2, levels: int = 0) -> Path:
    """Numbers with four decimals and a target y. With `levels`, five more columns of that many categories."""
    path = CACHE / f"table-{rows}-{columns}-{classes}-{levels}.csv"
    if not path.exists():
        rng = np.random.default_rng(0)
        x = rng.standard_normal((columns, rows)).round(4)
        score = np.sin(2 * x[0]) + x[1] * x[2] + 0.3 * rng.standard_normal(rows)
        named = {f"x{index}": column for index, column in enumerate(x)}
        named |= {
            f"c{i}": np.char.add("level", rng.integers(levels, size=rows).astype(str)) for i in range(5 * bool(levels))
        }
        named["y"] = np.char.add("class", (score.argsort().argsort() * classes // rows).astype(str))
        CACHE.mkdir(exist_ok=True)
        pyarrow.csv.write_csv(pa.table(named), path)
    return path


def image_folder(count: int, side: int = 96) -> Path:
    root = CACHE / f"images-{count}-{side}"
    rng = np.random.default_rng(0)
    for index in range(0 if root.exists() else count):
        (folder := root / f"class{index % 4}").mkdir(parents=True, exist_ok=True)
        coarse = (rng.uniform(0, 200, (6, 6, 3)) + 10 * (index % 4)).astype(np.uint8)
        Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC).save(folder / f"{index}.jpg")
    return root
