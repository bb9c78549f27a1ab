"""Sizes past which dlx refuses at once, rather than hang or run out of memory. Each is far above real use."""

import contextlib
import os
import sys
from pathlib import Path

from .errors import InputError

CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 100_000  # counted after aliases are expanded
CONFIG_DEPTH = 20
LAYERS = 1_000
ENSEMBLE = 1_000
BINS = 256
CLASSES = 5_000
CATEGORY_LEVELS = 10_000  # one-hot inputs for one column
COLUMNS = 100_000
LINE_CHARACTERS = 4_000_000
IMAGE_FILE_PIXELS = 150_000_000
IMAGE_SIDE = 1_024  # after resizing
TRIALS = 10_000


def require_at_most(count: int, limit: int, what: str, fix: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,} is past the limit of {limit:,}. {fix}")


def require_memory(size: float, what: str, fix: str) -> None:
    free = free_memory()
    if size > free:
        raise InputError(
            f"{what} would need {size / 2**30:,.1f} GiB, past the limit of free memory ({free / 2**30:,.1f} GiB). {fix}"
        )


def free_memory() -> float:
    """Bytes that this process may still take: the least that the machine, its container and `ulimit -v` allow."""
    if sys.platform == "win32":
        return 2.0**40
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    bounds = [page * os.sysconf("SC_PHYS_PAGES")]
    with contextlib.suppress(OSError, IndexError):
        bounds.append(1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]))
    with contextlib.suppress(OSError):
        mapped, resident = (page * int(pages) for pages in Path("/proc/self/statm").read_text().split()[:2])
        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            bounds.append(address_space - mapped)
        if (container := Path("/sys/fs/cgroup/memory.max").read_text().strip()).isdigit():
            bounds.append(int(container) - resident)
    return max(0, min(bounds))
