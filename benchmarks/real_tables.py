"""Real tables as data frames whose last column is `target`.

The main ones are listed in DATA/index.json. The further ones come from R packages, as Debian ships them:
apt-get install r-cran-mlbench r-cran-kernlab r-cran-modeldata
"""

import json
import lzma
import os
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from .common import CACHE, DATA

R_LIBRARY = Path(os.environ.get("DLX_BENCH_R_LIBRARY", "/usr/lib/R/site-library"))
# Name: package, target, task, columns to drop.
FURTHER = {
    "DNA": ("mlbench", "Class", "classification", []),
    "Satellite": ("mlbench", "classes", "classification", []),
    "Vehicle": ("mlbench", "Class", "classification", []),
    "income": ("kernlab", "HOME.TYPE", "classification", []),
    "ames": ("modeldata", "Sale_Price", "regression", []),
    "attrition": ("modeldata", "Attrition", "classification", []),
    "cells": ("modeldata", "class", "classification", ["case"]),
    "credit_data": ("modeldata", "Status", "classification", []),
    "hpc_data": ("modeldata", "class", "classification", []),
    "mlc_churn": ("modeldata", "churn", "classification", []),
    "Sacramento": ("modeldata", "price", "regression", []),
    "stackoverflow": ("modeldata", "Salary", "regression", []),
    "wa_churn": ("modeldata", "churn", "classification", []),
}
# No setting was chosen on these.
UNSEEN = {
    "BostonHousing2": ("mlbench", "cmedv", "regression", ["medv", "b"]),
    "PimaIndiansDiabetes2": ("mlbench", "diabetes", "classification", []),
    "Soybean": ("mlbench", "Class", "classification", []),
    "Vowel": ("mlbench", "Class", "classification", []),
    "musk": ("kernlab", "Class", "classification", []),
    "ticdata": ("kernlab", "CARAVAN", "classification", []),
    "car_prices": ("modeldata", "Price", "regression", []),
    "Chicago": ("modeldata", "ridership", "regression", ["date"]),
    "lending_club": ("modeldata", "int_rate", "regression", ["sub_grade"]),
}


def main_tables() -> dict[str, dict]:
    entries = json.loads((DATA / "index.json").read_text(encoding="utf-8"))
    return {entry["file"].split(".")[0]: entry for entry in entries if entry["rows"] >= 1000}


def names(group: str) -> list[str]:
    """A group's tables, or those that are named with commas between."""
    groups = {"main": main_tables(), "further": FURTHER, "unseen": UNSEEN}
    groups["all"] = groups["main"] | FURTHER
    return list(groups.get(group) or group.split(","))


def load(name: str) -> tuple[pd.DataFrame, str]:
    """The table and its task."""
    if name in FURTHER | UNSEEN:
        package, target, task, drop = (FURTHER | UNSEEN)[name]
        frame = from_r(package, name)
    else:
        entry = main_tables()[name]
        target, task, drop = entry["target"], entry["task"], entry["drop"]
        separator = ";" if name == "bank-additional" else ","
        frame = pd.read_csv(DATA / entry["file"], sep=separator, skipinitialspace=True, na_values=["?"])
    frame = frame.drop(columns=drop).dropna(subset=[target])
    frame["target"] = frame.pop(target)
    return frame, task


def write_split(name: str, seed: int = 0) -> tuple[Path, str]:
    """A folder of train.csv, dev.csv and test.csv, cut 60/20/20, and known.csv, the first two in one; and the task."""
    frame, task = load(name)
    folder = CACHE / "splits" / f"{name}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    order = np.random.RandomState(seed).permutation(len(frame))
    parts = np.split(order, [int(0.6 * len(frame)), int(0.8 * len(frame))])
    for part, rows in zip(("train", "dev", "test"), parts, strict=True):
        frame.iloc[rows].to_csv(folder / f"{part}.csv", index=False)
    frame.iloc[np.concatenate(parts[:2])].to_csv(folder / "known.csv", index=False)
    return folder, task


def from_r(package: str, name: str) -> pd.DataFrame:
    import rdata

    homes = (R_LIBRARY, R_LIBRARY.with_name("library"))  # R's own packages lie beside the others
    folder = next(home / package / "data" for home in homes if (home / package).exists())
    with warnings.catch_warnings(action="ignore"):
        if (folder / f"{name}.rda").exists():
            frame = rdata.read_rda(folder / f"{name}.rda", default_encoding="latin1")[name]
        else:  # a lazy-load database: an index, and each object compressed on its own after its 4-byte size
            start, size = rdata.read_rds(folder / "Rdata.rdx")["variables"][name]
            raw = _unpacked((folder / "Rdata.rdb").read_bytes()[start + 4 : start + size])
            frame = rdata.conversion.convert(rdata.parser.parse_data(raw, extension=".rds"), default_encoding="utf8")
    return frame.rename(columns=str)


def _unpacked(packed: bytes) -> bytes:
    if packed.startswith(b"Z"):
        return lzma.decompress(packed[1:], lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2}])
    return zlib.decompress(packed)
