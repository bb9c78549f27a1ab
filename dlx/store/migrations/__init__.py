"""Older runs, brought up to date as they are read. Nothing above the store knows that they exist.

A later release may have added its own files to an older run, so each step leaves alone what is newer than it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...config.config import Config
from ...engine.layout import Layout
from ...model.arrays import saved_under
from . import format_1, format_2, format_3

FORMAT = 4


def record(version: int, file: str, values: Any) -> Any:
    """A JSON record, by the name of its file."""
    return values if version == FORMAT else format_2.record(file, format_1.record(values))


def model(version: int, arrays: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    return arrays if version == FORMAT else format_3.model(format_1.model(arrays))


def dev_predictions(version: int, values: dict[str, Any]) -> dict[str, Any]:
    return values if version == FORMAT else format_1.dev_predictions(values)


def config(version: int, release: str, stored: Config) -> Config:
    return stored if version == FORMAT else format_2.config(release, stored)


def checkpoint(values: dict[str, Any], layout: Layout | None) -> dict[str, Any]:
    """It has a format number of its own."""
    if (version := values.pop("format", 1)) == FORMAT:
        return values
    history = [(format_2.figures(line), seconds) for line, seconds in values.pop("history")]
    learners = [saved_under(f"{index}/", values) for index in range(len({key.split("/")[0] for key in values}))]
    if version == 1 and layout:
        learners = [format_1.learner(saved, layout) for saved in learners]
    return format_3.checkpoint(history, list(map(format_2.learner, learners)))
