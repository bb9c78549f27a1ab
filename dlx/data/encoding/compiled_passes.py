"""The same passes as compiled loops, for training. Large ones are shared among a processor's threads."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numpy import ndarray

from ...engine.kernels import jit
from ...engine.kernels.jit import Rows, contiguous
from ...engine.kernels.processor import Processor
from ..parsing.sparse import Sparse
from .passes import Curving, Passes, imputed, rescaled, standardised


class CompiledPasses(Passes):
    def __init__(self, processor: Processor) -> None:
        self.processor = processor

    def rescale(self, curve: Curving, values: ndarray, of: ndarray, constants: ndarray, out: ndarray) -> None:
        values, unsigned = np.ascontiguousarray(values), of.astype(np.uint32)  # none counts from the end
        cuts = self.processor.cut_rows(out)
        self._run(
            _rescaling(curve),
            constants.dtype,
            [(values[at], unsigned, constants, out[at], np.empty(len(of))) for at in cuts],
        )

    def standardise(self, values: ndarray, center: ndarray, factor: ndarray, out: ndarray) -> None:
        values = np.ascontiguousarray(values, np.uint8 if values.dtype == np.uint8 else out.dtype)
        cuts = self.processor.cut_rows(out)
        self._run(_standardise, out.dtype, [(values[at], center, factor, out[at]) for at in cuts])

    def sparse_product(self, left: Sparse, right: ndarray) -> ndarray:
        return left.in_scipy() @ right

    def _run(self, loop: Callable[..., None], real: np.dtype, pieces: Sequence[tuple[ndarray, ...]]) -> None:
        kernel = jit.kernel(loop, real, *pieces[0])
        self.processor.helpers.run([partial(kernel, piece) for piece in pieces])


@cache
def _rescaling(curve: Curving) -> Callable[..., None]:
    def rescale(values: ndarray, of: ndarray, constants: ndarray, out: Rows, x: ndarray) -> None:
        """A row is first gathered into x, since a loop that gathers does not become vector instructions."""
        impute, center, scale, offset = constants[0], constants[1], constants[2], constants[3]
        for i in range(len(values)):
            inputs = contiguous(out[i])
            for j in range(len(x)):
                x[j] = values[i, of[j]]
            for j in range(len(x)):
                inputs[j] = curve(rescaled(imputed(x[j], impute[j]), center[j], scale[j])) - offset[j]

    return rescale


def _standardise(values: ndarray, center: ndarray, factor: ndarray, out: Rows) -> None:
    for i in range(len(values)):
        inputs = contiguous(out[i])
        for j in range(len(center)):
            inputs[j] = standardised(values[i, j], center[j], factor[j])
