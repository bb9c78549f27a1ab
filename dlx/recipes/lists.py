"""Whether a category's levels are lists of tags, rather than sentences, or records such as "Smith, John"."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ..data.parsing.tags import is_enclosed, tags_of
from ..data.parsing.words import spaced_words

_SAMPLE = 5000
_LEAST_LISTS = 0.15  # share of the levels that hold several tags
_MOST_WORDS = 3.5  # in a tag, on average
_LEAST_SHARED = 0.6  # share of the tags met that other levels hold too
_MOST_FIXED = 0.85  # share of those that stand in their tag's usual place
_FEW_LEVELS = 30


def are_tags(levels: Sequence[str]) -> bool:
    """Tags are short, and turn up in many combinations."""
    levels = [level for level in levels[:: 1 + len(levels) // _SAMPLE] if tags_of(level)]
    lists = list(map(tags_of, levels))
    if not lists or np.mean([len(tags) > 1 for tags in lists]) < _LEAST_LISTS:
        return False
    counts = Counter(tag for tags in lists for tag in tags)
    shared = {tag for tag, count in counts.items() if count > 1}
    words = np.average(list(map(spaced_words, counts)), weights=list(counts.values()))
    if words > _MOST_WORDS or sum(counts[tag] for tag in shared) < _LEAST_SHARED * counts.total():
        return False
    if len(lists) < _FEW_LEVELS and len(lists) <= len(counts):
        return False
    if np.mean([is_enclosed(level) or ";" in level or "|" in level for level in levels]) >= _LEAST_LISTS:
        return True
    # Commas also join the parts of a name, an address or a sentence. Those come in pairs, or keep their places.
    are_pairs = np.mean([len(tags) == 2 for tags in lists]) > _MOST_FIXED
    if are_pairs and len(counts) > len(lists) / 10:
        return False
    return max(_fixed_share(lists, shared), _fixed_share([tags[::-1] for tags in lists], shared)) < _MOST_FIXED


def _fixed_share(lists: Sequence[Sequence[str]], among: set[str]) -> float:
    places: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for tags in lists:
        for place, tag in enumerate(tags):
            places[tag][place] += 1
    return sum(max(places[tag].values()) for tag in among) / sum(places[tag].total() for tag in among)
