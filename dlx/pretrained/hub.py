"""A model's files from the Hugging Face Hub, by way of its client's cache."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, import_extra, listing, printable

_ANSWER_SECONDS = 10


class Snapshot(NamedTuple):
    repository: str
    revision: str  # a commit, whose files never change


def fetch(snapshot: Snapshot, names: Sequence[str], download: bool) -> dict[str, Path]:
    """The path of each file. The network is used only for those that are not on this machine yet."""
    repository, revision = snapshot
    client = import_extra("huggingface_hub", "pretrained", "A pretrained model")
    found = {name: client.try_to_load_from_cache(repository, name, revision=revision) for name in names}
    if missing := [name for name, path in found.items() if not isinstance(path, str)]:
        if not download:
            raise InputError(
                f"{repository} is not on this machine, and this command does not download. "
                "Run dlx train with it once, with a network, to fetch it."
            )
        try:
            # Asking for the sizes also finds out promptly that there is no network, where a download would retry.
            urls = [client.hf_hub_url(repository, name, revision=revision) for name in missing]
            size = sum(client.get_hf_file_metadata(url, timeout=_ANSWER_SECONDS).size or 0 for url in urls)
            logging.getLogger(__name__).info(
                f"Downloading {repository} ({size / 1e6:,.1f} MB) from the Hugging Face Hub. It is kept for next time."
            )
            found |= {name: client.hf_hub_download(repository, name, revision=revision) for name in missing}
        except Exception as error:  # the client's errors, and its HTTP library, differ between versions
            reason = printable(str(error).strip().partition("\n")[0]) or type(error).__name__
            raise InputError(
                f"{repository} is not on this machine, and could not be downloaded ({reason}). "
                f"Try again with a network, or give in its place a folder that holds its {listing(names)}."
            ) from error
    return {name: Path(path) for name, path in found.items()}
