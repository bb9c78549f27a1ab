"""Where a config's train, dev and test data lie, and fingerprints to notice when they change."""

import hashlib
from pathlib import Path

from ..config.schema import BUILTIN, Data
from .readers import images
from .readers.arrays import idx_labels_path, is_array_file
from .readers.opening import existing


def part_sources(settings: Data) -> dict[str, str]:
    """The path of each separately supplied part. `train` is the one that the others are cut from if they are not."""
    parts = {"train": settings.path}
    if not settings.path.startswith(BUILTIN) and Path(settings.path).is_dir():
        parts = {part: str(folder) for part, folder in images.folder_parts(Path(settings.path)).items()}
    return parts | {part: path for part, path in (("dev", settings.dev_path), ("test", settings.test_path)) if path}


def fingerprint(source: str) -> str:
    """A hash of the contents, wherever they lie."""
    if source.startswith(BUILTIN):
        return source
    digest, path = hashlib.sha256(), existing(source)
    if path.is_dir():
        listed = images.list_images(path)
        digest.update("\0".join(listed.names).encode(errors="replace"))
        files = [Path(file) for file in listed.paths]
    else:
        files = [path, *filter(None, [idx_labels_path(path) if is_array_file(path) else None])]
    for file in files:
        with file.open("rb") as stream:
            while chunk := stream.read(2**20):
                digest.update(chunk)
    return digest.hexdigest()
