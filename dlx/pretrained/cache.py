"""Features kept on disk by their items' hashes. SQLite makes that safe under other processes and kills."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ..errors import import_extra

_FLOAT = np.dtype("<f4")
_KEYS_A_QUERY = 500
_LOCK_SECONDS = 10
_SETUP = """
    PRAGMA page_size = 16384;  -- small pages would be a quarter empty
    PRAGMA synchronous = OFF;  -- a power cut may then damage it, which costs only time
    CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER);
"""


def cache_folder() -> Path:
    if chosen := os.environ.get("DLX_CACHE_DIR"):
        return Path(chosen).expanduser() / "features"
    constants = import_extra("huggingface_hub.constants", "pretrained", "A pretrained model")
    return Path(constants.HF_ASSETS_CACHE) / "dlx" / "features"  # where the hub has libraries keep their own files


class FeatureCache:
    """One encoder's features. It never fails: what it cannot give is computed again. With no path it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._was_replaced = False

    def read(self, keys: Sequence[bytes]) -> Iterator[tuple[bytes, np.ndarray]]:
        """Each of these keys that it has, with its (width,) features."""
        for start in range(0, len(keys), _KEYS_A_QUERY):
            wanted, rows = keys[start : start + _KEYS_A_QUERY], []
            query = f"SELECT key, vector, checksum FROM features WHERE key IN ({','.join('?' * len(wanted))})"
            with self._forgiving():
                if connection := self._connect():
                    rows = connection.execute(query, wanted).fetchall()
            for key, vector, checksum in rows:
                # SQLite notices damage to its own structure, but not to the values.
                if isinstance(key, bytes) and isinstance(vector, bytes) and zlib.crc32(key + vector) == checksum:
                    yield key, np.frombuffer(vector, _FLOAT)

    def write(self, keys: Sequence[bytes], features: np.ndarray) -> None:
        """`features` is (keys, width)."""
        vectors = (row.tobytes() for row in features.astype(_FLOAT, copy=False))
        rows = ((key, vector, zlib.crc32(key + vector)) for key, vector in zip(keys, vectors, strict=True))
        with self._forgiving():
            if connection := self._connect():
                with connection:
                    connection.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection | None:
        if self._path and not self._connection:
            with suppress(OSError):  # a cache that cannot be written may still be read
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.touch(mode=0o600)  # features tell much about the data; SQLite's journal copies this mode
            self._connection = sqlite3.connect(self._path, timeout=_LOCK_SECONDS)
            self._connection.executescript(_SETUP)
        return self._connection

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """A damaged file is replaced, once. After any other failure the cache is done without."""
        try:
            yield
        except (sqlite3.Error, UnicodeError) as error:  # SQLite's complaint can quote the damaged bytes
            self.close()
            if self._path and _is_damage(error) and not self._was_replaced:
                self._was_replaced = True
                with suppress(OSError):
                    self._path.unlink()
            else:
                logging.getLogger(__name__).warning(
                    f"Features cannot be kept in {self._path} ({error}), so they will be computed again next time. "
                    "DLX_CACHE_DIR can name another folder."
                )
                self._path = None


def _is_damage(error: Exception) -> bool:
    """Rather than a lock, a full disk or a lack of permission."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF  # the upper bits give details
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
