"""Recording a step's launches as a CUDA graph, which then costs one launch, however many kernels it has."""

import gc
import threading
from collections.abc import Sequence
from typing import Any

from ..arrays import Namespace, Operation, run

_recording = threading.local()  # `streams`: those that the graph's branches have taken so far


class Replayed:
    """The first call runs the operations, which compiles and loads what they need. The second records them."""

    def __init__(self, cupy: Namespace, operations: Sequence[Operation]) -> None:
        self.cupy, self.operations = cupy, operations
        self._has_run = False
        self._graph: Any = None
        self._memory = cupy.cuda.MemoryPool()  # for their temporary arrays, whose addresses the graph goes on using

    def __call__(self) -> None:
        if not self._has_run:
            run(self.operations)
            self._has_run = True
            return
        if self._graph is None:
            self._record()
        self._graph.launch()

    def _record(self) -> None:
        cuda, collecting = self.cupy.cuda, gc.isenabled()
        gc.disable()  # freeing another graph's memory would wait for the device, which spoils a recording
        with cuda.Stream(non_blocking=True) as stream, cuda.using_allocator(self._memory.malloc):
            _recording.streams = []
            stream.begin_capture()
            try:
                run(self.operations)
            finally:
                if collecting:
                    gc.enable()
                graph = stream.end_capture()
                del _recording.streams
        self._graph = graph


def run_side_by_side(cupy: Namespace, branches: Sequence[Sequence[Operation]]) -> None:
    """In a graph, each branch waits only for what came before them all. Outside one, they take turns."""
    if not hasattr(_recording, "streams"):
        for branch in branches:
            run(branch)
        return
    trunk = cupy.cuda.get_current_stream()
    fork = trunk.record()
    run(branches[0])
    for branch in branches[1:]:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            _recording.streams.append(stream)
            stream.wait_event(fork)
            try:
                run(branch)
            finally:
                trunk.wait_event(stream.record())
