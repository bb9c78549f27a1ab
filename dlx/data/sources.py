"""Where a config's train, dev and test data lie, and fingerprints to notice when they change."""

import hashlib
from pathlib import Path

from ..config.schema import BUILTIN
from ..config.sections import Data
from .readers import images
from .readers.arrays import idx_labels_path, is_array_file
from .readers.columnar import parquet_parts
from .readers.opening import existing


def part_sources(settings: Data, format_1: bool = False) -> dict[str, str]:
    """The path of each separately supplied part. `train` is the one that the others are cut from if they are not."""
    unlabelled = unlabelled_folders(settings)
    folders = {part: str(folder) for part, folder in _folders(settings, format_1).items() if folder not in unlabelled}
    parts = {"train": settings.path} | folders
    return parts | {part: path for part, path in (("dev", settings.dev_path), ("test", settings.test_path)) if path}


def unlabelled_folders(settings: Data) -> list[Path]:
    """Dev and test folders whose images are not sorted into classes, as in competitions."""
    return [folder for part, folder in _folders(settings).items() if part != "train" and not images.subfolders(folder)]


def _folders(settings: Data, format_1: bool = False) -> dict[str, Path]:
    path = Path(settings.path)
    of_images = not settings.path.startswith(BUILTIN) and path.is_dir() and not parquet_parts(path)
    return images.folder_parts(path, format_1) if of_images else {}


def fingerprint(source: str, format_1: bool = False) -> str:
    """A hash of the contents, wherever they lie."""
    if source.startswith(BUILTIN):
        return source
    digest, path = hashlib.sha256(), existing(source)
    if path.is_dir() and (files := parquet_parts(path)):
        digest.update("\0".join(file.relative_to(path).as_posix() for file in files).encode(errors="replace"))
    elif path.is_dir():
        listed = images.list_images(path, format_1)
        digest.update("\0".join(listed.names).encode(errors="replace"))
        files = [Path(file) for file in listed.paths]
    else:
        files = [path, *filter(None, [idx_labels_path(path) if is_array_file(path) else None])]
    for file in files:
        with file.open("rb") as stream:
            while chunk := stream.read(2**20):
                digest.update(chunk)
    return digest.hexdigest()
