"""Where a config's train, dev and test data lie, and fingerprints to notice when they change."""

import hashlib
from pathlib import Path

from ...config.config import BUILTIN
from ...config.sections import Data
from ..readers import images
from ..readers.arrays import idx_labels_path, is_array_file
from ..readers.columnar import parquet_parts
from ..readers.opening import existing
from ..rules import ReadingRules


def part_sources(settings: Data, rules: ReadingRules) -> dict[str, str]:
    """The path of each separately supplied part. `train` is the one that the others are cut from if they are not."""
    unlabelled = unlabelled_folders(settings, rules)
    folders = {part: str(folder) for part, folder in _folders(settings, rules).items() if folder not in unlabelled}
    parts = {"train": settings.path} | folders
    return parts | {part: path for part, path in (("dev", settings.dev_path), ("test", settings.test_path)) if path}


def unlabelled_folders(settings: Data, rules: ReadingRules) -> list[Path]:
    """Dev and test folders whose images are not sorted into classes, as in competitions."""
    return [
        folder
        for part, folder in _folders(settings, rules).items()
        if part != "train" and not images.subfolders(folder)
    ]


def _folders(settings: Data, rules: ReadingRules) -> dict[str, Path]:
    path = Path(settings.path)
    of_images = not settings.path.startswith(BUILTIN) and path.is_dir() and not parquet_parts(path)
    return images.folder_parts(path, rules) if of_images else {}


def fingerprint(source: str, rules: ReadingRules) -> str:
    """A hash of the contents, wherever they lie."""
    if source.startswith(BUILTIN):
        return source
    digest, path = hashlib.sha256(), existing(source)
    if path.is_dir() and (files := parquet_parts(path)):
        digest.update("\0".join(file.relative_to(path).as_posix() for file in files).encode(errors="replace"))
    elif path.is_dir():
        listed = images.list_images(path, rules)
        digest.update("\0".join(listed.names).encode(errors="replace"))
        files = [Path(file) for file in listed.paths]
    else:
        files = [path, *filter(None, [idx_labels_path(path) if is_array_file(path) else None])]
    for file in files:
        with file.open("rb") as stream:
            while chunk := stream.read(2**20):
                digest.update(chunk)
    return digest.hexdigest()
