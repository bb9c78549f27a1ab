"""From free text to its words, in any script. A word is known by its hash, so no model holds a user's text."""

import re
import unicodedata
import zlib
from array import array
from collections.abc import Sequence
from functools import cache

import numpy as np

from .cells import MISSING, fold

HASHES = 2**24  # which float32 holds exactly. 0 is no word
_FEWEST_SLOTS, _MOST_SLOTS = 32, 1024
_MEASURED_TEXTS = 2000
_CHARACTERS_A_WORD = 40  # at the very most, on average
# Thai, Lao, Tibetan, Burmese, Khmer, kana, Chinese and Hangul. Each character is a word, and pairs do the rest.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"


def words_of(text: str, most: int = _MOST_SLOTS) -> list[str]:
    """Letter case is ignored. A punctuation mark or an emoji is a word too."""
    return _word_pattern().findall(_folded(text, most))[:most]


def spaced_words(text: str) -> float:
    """About how many words a person would count. An address or a code is one, whatever marks it holds."""
    return len(text.split()) + len(re.findall(f"[{_UNSPACED}]", text)) / 2


def slots_for(texts: Sequence[str]) -> int:
    """How many words a row has room for: all of nearly every text, unless a few are far longer than the rest."""
    lengths = [len(words_of(text)) for text in texts[:: 1 + len(texts) // _MEASURED_TEXTS]]
    enough = min(np.quantile(lengths, 0.99), 4 * np.mean(lengths), _MOST_SLOTS)
    return 1 << (int(max(_FEWEST_SLOTS, enough)) - 1).bit_length()


def hash_of(word: str) -> int:
    return 1 + zlib.crc32(word.encode(errors="replace")) % (HASHES - 1)


def word_hashes(texts: Sequence[str], most: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Each text's first words in order, and whether it has more."""

    @cache
    def packed(chunk: str) -> bytes:
        """No word spans a space, and most of what lies between spaces has been seen before."""
        return array("f", map(hash_of, _word_pattern().findall(chunk))).tobytes()

    found = [np.frombuffer(b"".join(map(packed, _folded(text, most).split())), np.float32) for text in texts]
    cut = [len(words) > most or len(text) > most * _CHARACTERS_A_WORD for words, text in zip(found, texts, strict=True)]
    return [words[:most] for words in found], np.array(cut, bool)


def _folded(text: str, most: int) -> str:
    """Enough of it for this many words."""
    folded = fold(text[: most * _CHARACTERS_A_WORD]).replace("’", "'")
    return "" if folded in MISSING else folded


@cache
def _word_pattern() -> re.Pattern[str]:
    # To Python, the vowel signs of Hindi and its relatives are no letters.
    marks = "".join(chr(code) for code in range(0x300, 0xE00) if unicodedata.category(chr(code)).startswith("M"))
    letters = f"[^\\W{_UNSPACED}]+"
    return re.compile(f"{letters}(?:[{marks}']+{letters})*[{marks}]*|\\S")
