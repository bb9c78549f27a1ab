"""Finding a pretrained model's files, by its name or in a folder, and telling them from any others."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InputError, import_extra, listing
from . import hub, pooling
from .checkpoint import Checkpoint, Kind, kind_of
from .image_encoder import ImageEncoder
from .portable import build_encoder
from .text_encoder import TextEncoder

# A run that has recorded no revision is given the one here.
REPOSITORIES: dict[Kind, dict[str, hub.Snapshot]] = {
    "image": {"dinov2-small": hub.Snapshot("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")},
    "text": {
        "minilm": hub.Snapshot("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
    },
}
_CONFIG, _ARRAYS, _TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
_FILES = {"image": (_CONFIG, _ARRAYS), "text": (_CONFIG, _ARRAYS, _TOKENIZER)}
_LIBRARIES = ("huggingface_hub", "safetensors", "tokenizers")


@dataclass(frozen=True, eq=False)
class Weights:
    """A model's files, found and hashed. Its arrays are read only when they are needed."""

    name: str  # as the user gave it
    files: dict[str, Path]
    config: dict[str, Any]
    digest: str  # SHA-256, in hex
    revision: str = ""  # on the Hugging Face Hub, if it came from there

    @property
    def width(self) -> int:
        return self.config["hidden_size"]

    @property
    def patch(self) -> int:
        """For an image model: the sides of its images are multiples of this."""
        return self.config["patch_size"]

    def checkpoint(self) -> Checkpoint:
        with _explained(self.name, self.files):
            with _open_arrays(self.files[_ARRAYS]) as file:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
            tokenizer = self.files[_TOKENIZER].read_text(encoding="utf-8") if _TOKENIZER in self.files else None
        return Checkpoint(self.config, arrays, tokenizer)

    @cached_property
    def encoder(self) -> ImageEncoder | TextEncoder:
        checkpoint = self.checkpoint()
        with _explained(self.name, self.files):
            return build_encoder(checkpoint)


def is_installed() -> bool:
    return all(find_spec(library) for library in _LIBRARIES)


def why_not_at_hand(name: str, kind: Kind) -> str:
    """Nothing, if a model of REPOSITORIES can be used with no download."""
    if not is_installed():
        return "it needs dlx's pretrained extra"
    try:
        hub.fetch(REPOSITORIES[kind][name], _FILES[kind], download=False)
    except InputError:
        setting = "data.pretrained" if kind == "image" else "data.text_encoder"
        return f"its weights are not downloaded yet: train once with {setting}={name}"
    return ""


def locate(
    name_or_folder: str | Path,
    kind: Kind,
    download: bool,
    expected_digest: str | None = None,
    revision: str = "",
    heeds_pooling: bool = True,
) -> Weights:
    """A name in REPOSITORIES comes before a folder of that name, and a run's `revision` before the one there."""
    name = str(name_or_folder)
    for library in _LIBRARIES:  # before any download
        _library(library)
    if pinned := REPOSITORIES[kind].get(name):
        revision = revision or pinned.revision
        files = hub.fetch(pinned._replace(revision=revision), _FILES[kind], download)
    else:
        revision, files = "", _files_in(name, kind)
    with _explained(name, files):
        config = _read_config(files[_CONFIG], kind)
        if kind == "text":
            path = files[_CONFIG].parent / pooling.FILE
            config["pooling"] = pooling.read_pooling(path) if heeds_pooling and path.is_file() else pooling.USUAL
            if config["pooling"] != pooling.USUAL:  # only then does the file change the features, and so the digest
                files[pooling.FILE] = path
        _check_arrays(files[_ARRAYS])
        digest = _digest(files)
    if expected_digest not in (None, digest):
        raise InputError(
            f"The weights of {name} are not those that the run was trained on: their SHA-256 starts {digest[:12]}, "
            f"not {expected_digest!s:.12}. Put the original files back in {files[_ARRAYS].parent}, or train again."
        )
    return Weights(name, files, config, digest, revision)


def _files_in(name: str, kind: Kind) -> dict[str, Path]:
    folder = Path(name).expanduser().absolute()
    wanted = f"Give {' or '.join(REPOSITORIES[kind])}, or a folder that holds {listing(_FILES[kind])}."
    if not folder.is_dir():
        raise InputError(f"{name!r} is neither a pretrained {kind} model that dlx knows nor a folder. {wanted}")
    files = {file: folder / file for file in _FILES[kind]}
    if missing := [file for file, path in files.items() if not path.is_file()]:
        raise InputError(f"The folder {name} lacks {listing(missing)}. {wanted}")
    return files


def _read_config(path: Path, kind: Kind) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"Its {path.name} is damaged ({error}).") from error
    if (found := kind_of(config)) != kind:
        raise InputError(f"It is for {found} data, and is given {kind} data.")
    return config


def _check_arrays(path: Path) -> None:
    """Reads only the header, which is enough to show that a file was cut short."""
    with _open_arrays(path) as file:
        types = {file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118
    if unreadable := sorted(types - {"F16", "F32", "F64", "I32", "I64"}):
        raise InputError(f"Its weights are stored as {listing(unreadable)}, and dlx needs float32 or float16.")


def _digest(files: dict[str, Path]) -> str:
    """Of the lines that `sha256sum` prints for the files."""
    lines = []
    for name, path in files.items():
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n")
    return hashlib.sha256("".join(lines).encode()).hexdigest()


@contextmanager
def _open_arrays(path: Path) -> Iterator[Any]:
    safetensors = _library("safetensors")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            yield file
    except safetensors.SafetensorError as error:
        raise InputError(f"Its {path.name} is damaged ({error}).") from error


@contextmanager
def _explained(name: str, files: dict[str, Path]) -> Iterator[None]:
    """Adds to a complaint which model it is about, and what to do."""
    try:
        yield
    except (InputError, OSError, UnicodeError) as error:
        if any(name in names for names in REPOSITORIES.values()):
            all_its_files = files[_ARRAYS].parents[2]  # above snapshots/REVISION/
            fix = f"Delete {all_its_files}, and dlx train will download it again."
        else:
            fix = "Replace its files, or choose another model."
        raise InputError(f"The pretrained model {name} cannot be used. {str(error).rstrip('.')}. {fix}") from error


def _library(name: str) -> ModuleType:
    return import_extra(name, "pretrained", "A pretrained model")
