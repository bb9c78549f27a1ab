"""Sizes past which dlx refuses at once, rather than hang or run out of memory. Each is far above real use."""

import contextlib
import sys
from functools import cache
from pathlib import Path, PurePosixPath

from .errors import InputError, TooLargeError

CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 100_000  # counted after aliases are expanded
CONFIG_DEPTH = 20
LAYERS = 1_000
CONV_STAGES = 10  # which halve the largest image to one pixel
ENSEMBLE = 1_000
BINS = 256
CLASSES = 5_000
COSTED_CLASSES = 300
CATEGORY_LEVELS = 10_000  # one-hot inputs for one column
COLUMNS = 100_000
FORMULAS = 1_000
FORMULA_CHARACTERS = 2_000
FORMULA_DEPTH = 64
STAND_INS = 100  # for one column
LINE_CHARACTERS = 4_000_000
TEXT_WORDS = 200_000  # in one cell, with each punctuation mark counted as a word
IMAGE_FILE_PIXELS = 150_000_000
IMAGE_SIDE = 1_024  # after resizing
SHUFFLES = 1_000
TRIALS = 10_000
HORIZON = 10_000  # steps
SEASONS = 4
SERIES_CELLS = 100_000_000  # series × steps × the columns that vary
FORECAST_ROWS = 20_000_000  # series × horizon

_PROCESS = Path("/proc/self")
# By file system: the files of the limit and the usage, and the prefix of the statistics that include subgroups.
_CGROUP_FILES = {
    "cgroup2": ("memory.max", "memory.current", ""),
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_at_most(count: int, limit: int, what: str, fix: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,} is past the limit of {limit:,}. {fix}")


def require_memory(size: float, what: str, fix: str) -> None:
    free = free_memory()
    if size > free:
        raise TooLargeError(
            f"{what} would need {size / 2**30:,.1f} GiB, past the limit of free memory ({free / 2**30:,.1f} GiB). {fix}"
        )


def free_memory() -> float:
    """Bytes that this process may still take: the least that the machine, its container and `ulimit -v` allow."""
    import psutil  # an exported model has this file, but only NumPy

    bounds = [psutil.virtual_memory().available]
    for kind, folder in _memory_cgroups(_PROCESS):
        with contextlib.suppress(OSError, ValueError):  # no limit at this level
            bounds.append(_cgroup_room(kind, folder))
    if sys.platform != "win32":
        import resource

        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            bounds.append(address_space - psutil.Process().memory_info().vms)
    return max(0, min(bounds))


@cache
def _memory_cgroups(process: Path) -> list[tuple[str, Path]]:
    """The process's control groups and all above them, since each one's limit binds. psutil does not see them."""
    found = []
    with contextlib.suppress(OSError, ValueError):
        groups = {}
        for line in (process / "cgroup").read_text(errors="replace").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
        for line in (process / "mountinfo").read_text(errors="replace").splitlines():
            mount, _, source = (part.split(" ") for part in line.partition(" - "))
            kind, (root, top) = source[0], mount[3:5]
            if kind in groups and (kind == "cgroup2" or "memory" in source[-1].split(",")):
                inner = groups[kind].relative_to(root) if groups[kind].is_relative_to(root) else PurePosixPath()
                found += [(kind, Path(top, level)) for level in (inner, *inner.parents)]
    return found


def _cgroup_room(kind: str, folder: Path) -> int:
    limit_file, usage_file, prefix = _CGROUP_FILES[kind]
    limit = int((folder / limit_file).read_text())
    counts = {name: int(count) for name, count in map(str.split, (folder / "memory.stat").read_text().splitlines())}
    limit = min(limit, counts.get("hierarchical_memory_limit", limit))  # set above what a container can see
    cached = sum(counts.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))  # given back on demand
    return limit - int((folder / usage_file).read_text()) + cached
