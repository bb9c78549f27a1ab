"""The few candidates that clearly explain some of the misses, beyond what their columns explain alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ...checks.faults.fault import Fault
from ...config.sections import Data
from ...data.dataset import Dataset
from .bins import Explained, Misses
from .candidates import Candidate, of_two
from .places import distances
from .shortlist import likeliest_pairs
from .sources import Source, sources_of

_LEAST_ROWS, _MOST_ROWS = 50, 30_000
_RANKED_ROWS = 4000  # on which all candidates are ranked. The finalists are then tested on every row
_MOST_COLUMNS, _MOST_CELLS = 600, 2**21
_MOST_PAIRS = {"number": 600, "date": 50, "category": 200}
_FINALISTS, _MOST_LEADS = 24, 3
_FALSE_ALARMS = 0.05  # the chance that luck gives any lead at all
_LEAST_SHARE = 0.005
_PREFERRED = {"distance": 1.2, "days": 1.2}  # among candidates that explain about as much, since they mean more


@dataclass(frozen=True)
class Lead:
    candidate: Candidate
    share: float  # of the squared misses, after the leads before it

    @property
    def columns(self) -> list[str]:
        return [source.name for source in self.candidate.sources]

    @property
    def sentence(self) -> str:
        share = f"{self.share:.0%}" if self.share > 0.02 else f"{self.share:.1%}"
        return f"{self.candidate.meaning} explains {share} of what the model gets wrong."


def screen(
    dataset: Dataset, rows: np.ndarray, beliefs: np.ndarray, units: np.ndarray, settings: Data, faults: Sequence[Fault]
) -> list[Lead]:
    """The best first. `beliefs` are about these rows, by a model that did not train on them. `units` are a split's."""
    if dataset.inputs.image or len(rows) < _LEAST_ROWS:
        return []
    most = int(np.clip(_MOST_CELLS // len(dataset.inputs.columns), _RANKED_ROWS, _MOST_ROWS))
    chosen = np.random.default_rng(0).permutation(len(rows))[:most]
    rows, beliefs = rows[chosen], beliefs[chosen]
    misses, labels = (
        Misses.of(dataset.task, each, dataset.y[rows], dataset.weights_of(rows), units[rows])
        for each in (beliefs, np.zeros_like(beliefs))
    )
    sources = sources_of(dataset, rows, settings, faults, _MOST_COLUMNS)
    finalists, possible = _finalists(sources, misses.first(_RANKED_ROWS), labels.first(_RANKED_ROWS))
    known = {"".join(formula.split()) for formula in settings.derived.values()}
    finalists = [candidate for candidate in finalists if "".join(candidate.formula.split()) not in known]
    return _leads(finalists, misses, NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(1, possible)))


def _finalists(sources: Sequence[Source], misses: Misses, labels: Misses) -> tuple[list[Candidate], int]:
    """With the number that they were picked from, counting the pairs that were not shortlisted."""
    rows, candidates = len(misses.weights), list(distances(sources))
    possible = len(candidates)
    for source in sources:
        # Taking out a great many idle columns would only add their noise.
        if misses.roughly_explained_by(source.bins[:rows]) > _LEAST_SHARE * np.square(misses.weighted).sum():
            misses = misses.without(source.bins[:rows])
    for kind, most in _MOST_PAIRS.items():
        alike = [source for source in sources if source.kind == kind and (kind != "number" or source.distinct > 2)]
        candidates += [each for pair in likeliest_pairs(alike, misses, labels, most) for each in of_two(*pair)]
        possible += math.comb(len(alike), 2) * (3 if kind == "number" else 1)
    ranked = sorted(candidates, key=lambda candidate: -misses.roughly_explained_by(candidate.bins(rows)))
    # Pairs of many levels are noisy on a sample, so they do not compete with the others for a place.
    pairs = [candidate for candidate in ranked if candidate.operation == "pair"][: _FINALISTS // 3]
    return [candidate for candidate in ranked if candidate.operation != "pair"][:_FINALISTS] + pairs, possible


def _leads(finalists: Sequence[Candidate], misses: Misses, least_evidence: float) -> list[Lead]:
    """Each is taken out of the misses before the next is chosen, so that a ratio does not repeat a difference."""
    bins, leads = {candidate: candidate.bins() for candidate in finalists}, list[Lead]()
    while len(leads) < _MOST_LEADS:
        found = {candidate: _beyond_its_columns(candidate, bins[candidate], misses) for candidate in bins}
        clear = [each for each in found if found[each].evidence > least_evidence and found[each].share > _LEAST_SHARE]
        if not clear:
            break
        best = max(clear, key=lambda each: found[each].share * _PREFERRED.get(each.operation, 1))
        leads.append(Lead(best, found[best].share))
        misses = misses.without(bins[best])
        bins = {each: bins[each] for each in clear if not {*each.sources} <= {*best.sources}}
    return leads


def _beyond_its_columns(candidate: Candidate, bins: np.ndarray, misses: Misses) -> Explained:
    for source in candidate.sources:
        misses = misses.without(source.bins)
    return misses.explained_by(bins)
