"""Many operations as one, so that a thread can take whole steps while another has the interpreter."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from ..arrays import Operation, run
from . import jit
from .native import Native, call


def chained(operations: Iterable[Operation]) -> Operation:
    """Neighbours that are machine code become one call. Any others run between those, from Python."""
    links: list[Operation] = []
    for native, neighbours in groupby(operations, lambda operation: isinstance(operation, Native)):
        together: list[Any] = list(neighbours)
        links += [_as_one(together)] if native and len(together) > 1 else together
    return links[0] if len(links) == 1 else partial(run, links)


def _as_one(operations: list[Native]) -> Native:
    chain = jit.bind(_call_each, np.dtype(float), np.array([each.addresses for each in operations], np.int64))
    chain.alive = chain.alive, operations
    return chain


def _call_each(addresses: np.ndarray) -> None:
    for n in range(len(addresses)):
        call(addresses[n, 0], (addresses[n, 1],))
