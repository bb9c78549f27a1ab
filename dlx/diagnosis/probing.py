"""Trying remedies within a budget: all once, the contenders again, then other doses, then the winners together."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..config.schema import Config
from ..experiment.experiment import Experiment
from ..search.judge import Judge, Scored
from .diagnosis import Remedy, Verdict
from .remedies import Probe, Situation, combine, effective, fresh_starts, probes
from .verdict import choose_next

_CONTENDERS = 6
_CHEAP_SECONDS = 10
_MORE_SEEDS = 3  # times as many
_LIKELIER = 2  # for the family that the first reading points to


@dataclass(frozen=True)
class Budget:
    """Seconds from a start. `pace` is how much slower than the rough guess this machine has been."""

    start: float
    seconds: float
    pace: float = 1.0

    def deadline(self, share: float = 1.0) -> float:
        return self.start + share * self.seconds


@dataclass(frozen=True)
class Findings:
    remedies: list[Remedy]  # best first
    best: Remedy | None  # a remedy, or several together
    untried: list[str]
    baseline: Scored | None


def situation_of(experiment: Experiment, config: Config, epochs_run: int, stopped_early: bool) -> Situation:
    inputs = experiment.dataset.inputs
    numbers = sum(column.kind != "category" for column in inputs.columns)
    rows = len(experiment.split.train)
    return Situation(config, rows, max(1, epochs_run), stopped_early, inputs.image, numbers, experiment.majority)


class Probing:
    def __init__(self, judge: Judge, situation: Situation, budget: Budget, seeds: int) -> None:
        self.judge, self.situation, self.budget, self.seeds = judge, situation, budget, seeds
        self.config = situation.config
        self.baseline: Scored | None = None
        self.tried: dict[str, tuple[Probe, Scored]] = {}  # by key

    def run(self, suspected: Verdict | None) -> Findings:
        singles = self._in_order(suspected)
        cheap = len(self.judge.splits) == 1 and self._work(singles) < _CHEAP_SECONDS
        self._try(singles, self.seeds - 1 if cheap else 1, "Trying each remedy", 0.55)
        if self._untried(singles) and not (self.baseline and any(remedy.helps for _, remedy in self._ranked(singles))):
            self._try(self._untried(singles), 1, "Trying the rest", 0.9)  # with no winner yet, that beats repeating
        untried = [probe.name for probe in self._untried(singles)]
        if not self.baseline:
            return Findings([], None, untried, None)

        self._try(self._contenders(singles), self.seeds, "Repeating the contenders", 0.68)
        self._try(self._unsettled(singles), _MORE_SEEDS * self.seeds, "Adding seeds", 0.76)
        doses = [effective(dose, self.config) for probe in self._promising(singles)[:2] for dose in probe.follow_ups]
        singles += self._untried(doses)
        fresh = fresh_starts(self.situation)
        self._try([*doses, *fresh], self.seeds, "Trying other doses", 0.84)
        combined = self._combinations(self._promising(singles), self._work(singles))
        self._try(combined, self.seeds, "Combining the winners", 0.96)

        remedies = [remedy for _, remedy in self._ranked(singles)]
        fresh = [replace(probe, family=remedies[0].family) for probe in fresh] if remedies else fresh
        candidates = [remedy for _, remedy in self._ranked([*singles, *combined, *fresh])]
        return Findings(remedies, choose_next([*remedies, *candidates], self._least), untried, self.baseline)

    def leap(self) -> Remedy | None:
        """The best fresh start, if one helps. From a config that is far off, it saves several rounds."""
        fresh = fresh_starts(self.situation, thorough=True)
        self._try(fresh, 1, "Trying fresh starts", 1)
        if not self.baseline or not (best := choose_next([remedy for _, remedy in self._ranked(fresh)], self._least)):
            return None
        # Which fault it mends shows in how much of its gain is on the training rows as well.
        on_train = best.train_gain or 0.0
        return replace(best, family="high_bias" if on_train > best.gain / 2 else "high_variance")

    @property
    def _least(self) -> float:
        assert self.baseline
        return self.judge.metric.worthwhile(self.baseline.score)

    def _try(self, probes: Sequence[Probe], seeds: int, label: str, share: float) -> None:
        """What cannot finish by this share of the budget is not started."""
        deadline = self.budget.deadline(share)
        pairs = [(probe, self.config.changed(probe.change)) for probe in probes if probe.change]
        pairs = [(probe, config) for probe, config in pairs if self._affordable(config, deadline)]
        if not pairs:
            return
        # If time is short, one seed of each is worth more than all the seeds of a few.
        work = self._work([probe for probe, _ in pairs]) * self.budget.pace
        short = seeds * work / self.judge.trials.pool.workers > deadline - time.time()
        for count in dict.fromkeys((1, seeds) if short else (seeds,)):
            baseline, *results = self.judge.score(
                [self.config, *(c for _, c in pairs)], count, label, deadline=deadline
            )
            if baseline and baseline.seeds > (self.baseline.seeds if self.baseline else 0):
                self.baseline = baseline
            for (probe, _), scored in zip(pairs, results, strict=True):
                earlier = self.tried.get(probe.key)
                if scored and not (earlier and earlier[1].seeds > scored.seeds):
                    self.tried[probe.key] = probe, scored

    def _in_order(self, suspected: Verdict | None) -> list[Probe]:
        """Likeliest and cheapest first, but each further probe of a family counts for less, so that all get a turn."""
        found = [(p.prior / self._seconds(self.config.changed(p.change)) ** 0.5, p) for p in probes(self.situation)]
        turns: Counter[Verdict] = Counter()
        promise = {}
        for alone, probe in sorted(found, key=lambda pair: -pair[0]):
            turns[probe.family] += 1
            promise[probe.name] = alone * (_LIKELIER if probe.family == suspected else 1) / turns[probe.family]
        return sorted((probe for _, probe in found), key=lambda probe: -promise[probe.name])

    def _untried(self, probes: Sequence[Probe]) -> list[Probe]:
        return [probe for probe in probes if probe.change and probe.key not in self.tried]

    def _contenders(self, probes: Sequence[Probe]) -> list[Probe]:
        """The best few that could still help, and each family's leader if it could."""
        ranked = self._ranked(probes)
        leaders = {remedy.family: probe for probe, remedy in reversed(ranked)}.values()
        hopeful = [probe for probe, remedy in ranked if remedy.interval[1] > self._least and remedy.gain > 0]
        return [probe for place, probe in enumerate(hopeful) if place < _CONTENDERS or probe in leaders]

    def _unsettled(self, probes: Sequence[Probe]) -> list[Probe]:
        """The leaders, if the seeds disagree too much to tell whether they help."""
        assert self.baseline
        leaders = [(probe, remedy) for probe, remedy in self._ranked(probes)[:3] if remedy.gain > self._least / 2]
        first = [self.tried[probe.key][1].tally for probe, _ in leaders[:1]]
        unsure = any(gain.seed_error > gain.gain / 4 for gain in self.judge.bootstrap.gains(self.baseline.tally, first))
        return [probe for probe, _ in leaders] if unsure else []

    def _combinations(self, promising: Sequence[Probe], most_work: float) -> list[Probe]:
        """Costs multiply (a wider network, for longer, five times over), so the total is capped."""
        picks = [promising[:2], promising[:3], *([promising[0], other] for other in promising[2:4]), promising[:5]]
        found: list[Probe] = []
        for probe in (combine(self.config, parts) for parts in picks if len(parts) > 1):
            if not found or self.seeds * self._work([*found, probe]) <= 1.5 * most_work:
                found.append(probe)
        return found

    def _work(self, probes: Sequence[Probe]) -> float:
        distinct = {probe.key: probe.change for probe in probes}
        return len(self.judge.splits) * sum(self._seconds(self.config.changed(change)) for change in distinct.values())

    def _seconds(self, config: Config) -> float:
        stops_alike = (config.training.epochs, config.early_stopping) == (
            self.config.training.epochs,
            self.config.early_stopping,
        )
        return self.judge.trials.seconds(
            self.judge.trials_for(config, 1)[0], self.situation.epochs_run if stops_alike else None
        )

    def _affordable(self, config: Config, deadline: float) -> bool:
        trial = self.judge.trials_for(config, 1)[0]
        stored = self.judge.trials.has(trial)
        return stored or (
            self._seconds(config) * self.budget.pace < deadline - time.time() and self.judge.trials.fits(trial)
        )

    def _ranked(self, probes: Sequence[Probe]) -> list[tuple[Probe, Remedy]]:
        assert self.baseline
        distinct = {probe.key: probe for probe in reversed(probes)}
        tried = [(probe, self.tried[key][1]) for key, probe in distinct.items() if key in self.tried]
        gains = self.judge.bootstrap.gains(self.baseline.tally, [scored.tally for _, scored in tried])
        ranked = []
        for (probe, scored), gain in zip(tried, gains, strict=True):
            helps = gain.gain > self._least and gain.simultaneous[0] > 0 and not scored.diverged
            seeds = min(scored.seeds, self.baseline.seeds)
            figures = gain.gain, gain.interval, gain.simultaneous, gain.corrected
            on_train = self.judge.metric.gain(
                self.baseline.mean("train_score", seeds), scored.mean("train_score", seeds)
            )
            ranked.append(
                (
                    probe,
                    Remedy(
                        probe.name,
                        probe.family,
                        probe.change,
                        *figures,
                        helps,
                        seeds,
                        scored.diverged,
                        on_train,
                        gain.before,
                        gain.after,
                    ),
                )
            )
        return sorted(ranked, key=lambda pair: (pair[1].diverged, -pair[1].gain, pair[1].name))

    def _promising(self, probes: Sequence[Probe]) -> list[Probe]:
        """Best first, and only the best dose of each setting."""
        found: list[Probe] = []
        for probe, remedy in self._ranked(probes):
            gains = remedy.gain > self._least / 3 and remedy.interval[0] > -self._least / 3 and not remedy.diverged
            if gains and all(probe.change.keys() != other.change.keys() for other in found):
                found.append(probe)
        return found
