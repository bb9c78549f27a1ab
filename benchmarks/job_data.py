"""Generated data for each kind of job, of any size. Each table's target is y."""

from pathlib import Path

import numpy as np
import pandas as pd

from . import synthetic
from .common import CACHE


def rare(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """About 4% of the rows are cases."""
    frame, signal = _mixed(rows, rng)
    return frame.assign(y=np.where(rng.logistic(size=rows) < 1.5 * signal - 5, "fraud", "fine"))


def prices(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    frame, signal = _mixed(rows, rng)
    return frame.assign(y=np.exp(12 + 0.3 * signal + rng.normal(0, 0.1, rows)).round())


def visits(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Eight to a patient, with much the same measurements."""
    patients, signal = _mixed(rows // 8, rng)
    patients = patients.assign(patient=[f"p{number}" for number in patients.index])
    frame = patients.assign(y=rng.logistic(size=len(signal)) < 2 * signal).loc[patients.index.repeat(8)]
    numbers = frame.select_dtypes("float")
    return frame.assign(**(numbers + rng.normal(0, 0.1, numbers.shape)).round(3))


def codes(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    frame, signal = _mixed(rows, rng)
    for number, levels in enumerate((rows // 5, rows // 20, rows // 50)):
        drawn = _often_the_first(levels, rows, rng)
        frame[f"code{number}"] = rng.permutation(levels)[drawn] + 10_000
        signal += rng.normal(0, 1, levels)[drawn]
    return frame.assign(y=rng.logistic(size=rows) < signal)


def texts(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Of 5 to 80 words, from a vocabulary of 30,000."""
    moods, lengths = rng.normal(0, 0.6, 30_000), rng.integers(5, 80, rows)
    words = np.split(_often_the_first(len(moods), lengths.sum(), rng), lengths.cumsum()[:-1])
    signal = np.array([moods[own].sum() for own in words])
    reviews = [" ".join(f"w{word}" for word in own) for own in words]
    return pd.DataFrame({"review": reviews, "y": rng.logistic(size=rows) < signal - np.median(signal)})


TABLES = {job.__name__: job for job in (rare, prices, visits, codes, texts)}


def data_for(job: str, size: int) -> Path:
    """Images are a tenth as many as rows."""
    if job == "images":
        return synthetic.image_folder(size // 10, side=48)
    if not (path := CACHE / f"{job}-{size}.csv").exists():
        CACHE.mkdir(exist_ok=True)
        TABLES[job](size, np.random.default_rng(0)).to_csv(path, index=False)
    return path


def _mixed(rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Sixteen numbers and four categories, with what they say about the target."""
    x, kinds = rng.standard_normal((16, rows)).round(3), rng.integers(6, size=(4, rows))
    frame = pd.DataFrame(x.T).add_prefix("x").join(pd.DataFrame(np.array(list("abcdef"))[kinds.T]).add_prefix("kind"))
    return frame, np.sin(2 * x[0]) + x[1] * x[2] + 0.5 * x[3] + 0.5 * (kinds[0] % 2)


def _often_the_first(levels: int, count: int, rng: np.random.Generator) -> np.ndarray:
    shares = 1 / np.arange(3, levels + 3)
    return rng.choice(levels, count, p=shares / shares.sum())
