"""Trying remedies within a budget: screen them all cheaply, race the survivors, and confirm the finalists."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..errors import InputError, TooLargeError
from ..search.judge import Judge
from ..search.sketch import Sketch
from .budget import Clock, Until
from .contest import Contest
from .diagnosis import NO_MEMORY, NO_TIME, Remedy, Verdict
from .remedies import examined, fresh_starts, optimisation, probes
from .remedies.probe import Probe, Situation, combine, effective

# The effort is in seconds of one core, by a guess from counts alone, so what is tried seldom depends on a clock.
_TRAININGS, _LEAST_EFFORT = 7, 16.0
_USUAL_BUDGET = 120.0  # a larger one buys more effort
_USABLE = 0.85  # of the cores' time that is left
_SCREENING, _RACING, _CONFIRMING = 0.4, 0.12, 0.36  # shares of the effort. The rest measures bias and variance
_MOST_FINALISTS, _MOST_SEEDS = 6, 4
_LIKELIER = 2  # for the family that the first reading points to
_FAITHFUL = 0.25  # of a member's training, for a screening to speak for the real config


@dataclass(frozen=True)
class Findings:
    remedies: list[Remedy] = field(default_factory=list)  # single changes: those that help, and then the best first
    best: Remedy | None = None  # a remedy, or several together. It is confirmed, unless there was no time for that
    chief: Remedy | None = None  # if the best is many changes: a single one that does much of their work
    lead: Remedy | None = None  # one that screened clearly well, and that there was no time to confirm
    untried: dict[str, str] = field(default_factory=dict)  # with the reason, by name
    least: float | None = None  # δ
    screening: str = ""
    candidates: list[Remedy] = field(default_factory=list)  # all that were measured, combinations too
    ruled_out: list[str] = field(default_factory=list)  # the kinds of change that were looked at, in words


class Probing:
    def __init__(self, judge: Judge, situation: Situation, clock: Clock) -> None:
        self.situation, self.config, self.clock = situation, situation.config, clock
        self.screen = self.real = Contest(judge, situation, clock)
        self.workers = judge.trials.pool.workers
        self.unread: dict[str, str] = {}  # why the data was not read for a probe, by its name
        # A config that hardly trains says little about how long its remedies take.
        sound = effective(Probe("undertrained", optimisation.sound_training(situation)), self.config)
        one_network = self.real.training_seconds(sound) / self.config.members
        wanted = max(_TRAININGS * max(self.real.training_seconds(), one_network), _LEAST_EFFORT)
        wanted *= max(1, clock.seconds / _USUAL_BUDGET)
        self.effort = min(wanted, _USABLE * self.workers * max(clock.left(), 0.05))

    def run(self, suspected: Verdict | None) -> Findings:
        singles, fresh = self._readable(probes(self.situation)), fresh_starts(self.situation)
        self._screen(self._in_order([*singles, *fresh], suspected))
        skipped = [probe for probe in singles if probe.key not in self.screen.tried]
        untried = {probe.name: self.screen.excuses.get(probe.key, NO_TIME) for probe in skipped}
        if not self.screen.baseline:
            return Findings(untried=untried | self.unread)
        if _MOST_SEEDS * self.screen.seconds() < _RACING * self.effort / 2:
            self.screen.reseed_baseline(_MOST_SEEDS, Until.REPEATING_THE_RUN)
        strengths, combined = self._race(singles)
        singles += strengths
        self._confirm(singles, [*fresh, *combined])
        return self._findings(singles, [*fresh, *combined], untried | self.unread)

    def leap(self) -> Remedy | None:
        """The best fresh start, if one helps. From a config that is far off, it saves several rounds."""
        self.real.run(fresh := fresh_starts(self.situation), 1, "Trying fresh starts", Until.THE_END)
        found = [remedy for _, remedy in self.real.ranked(fresh)]
        return choose_next(found, self.real.least) if found else None

    def _readable(self, found: list[Probe]) -> list[Probe]:
        """Reads the data anew for those that need it, if there is time."""
        experiment = self.situation.experiment
        for probe in sorted(
            (each for each in found if each.lacking or each.reading_seconds), key=lambda each: -each.prior
        ):
            if probe.lacking or probe.reading_seconds > self.clock.deadline(Until.READING) - time.time():
                self.unread[probe.name] = probe.lacking or NO_TIME
                continue
            try:
                experiment.dataset_for(self.config.changed(probe.change), self.real.judge.trials.progress)
            except TooLargeError:
                self.unread[probe.name] = NO_MEMORY
            except InputError as error:
                self.unread[probe.name] = str(error).rstrip(".")
        return [probe for probe in found if probe.name not in self.unread]

    def _screen(self, found: list[Probe]) -> None:
        confirmable = self.real.seconds() / min(self.workers, len(self.real.judge.splits)) < self.clock.left() / 2
        share, until = (_SCREENING, Until.SCREENING) if confirmable else (1 - _RACING, Until.SCREENING_ALONE)
        if (affordable := self._rounds(share, found)) < 1:
            self.screen = Contest(Sketch(self.real.judge, self.config, affordable), self.situation, self.clock)
        self.screen.run(found, 1, "Trying each remedy", until)
        self.clock.pace = self.real.judge.trials.pace or self.clock.pace
        if (rest := [probe for probe in found if probe.key not in self.screen.tried]) and not self._promising(found):
            self.screen.run(rest, 1, "Trying the rest", Until.LAST_TRIALS)  # with no winner yet, that beats repeating

    def _race(self, singles: list[Probe]) -> tuple[list[Probe], list[Probe]]:
        """Tries other strengths of the best remedies, and then the best together. Returns both kinds."""
        others = (Probe(probe.family, change) for probe in self._promising(singles)[:2] for change in probe.follow_ups)
        strengths = [each for each in (effective(probe, self.config) for probe in others) if each.change]
        strengths = self._within(
            [probe for probe in strengths if probe.key not in self.screen.tried], self.screen, _RACING / 2
        )
        self.screen.run(strengths, 1, "Trying other strengths", Until.OTHER_STRENGTHS)
        best = self._promising([*singles, *strengths])
        picks = [best[:2], best[:3], *([best[0], other] for other in best[2:4]), best[:5]]
        combined = list({probe.key: probe for parts in picks if (probe := combine(self.config, parts))}.values())
        self.screen.run(
            combined := self._within(combined, self.screen, _RACING), 1, "Combining the best", Until.COMBINING
        )
        return strengths, combined

    def _confirm(self, singles: list[Probe], wholes: list[Probe]) -> None:
        hopeful = self._hopeful([*singles, *wholes])
        leaders = {remedy.family: probe for probe, remedy in reversed(hopeful) if probe in singles}.values()
        ranked = [probe for probe, _ in hopeful]
        # The best single change tells the fault, and the best of all goes into next.yaml.
        foreseen = [probe for probe in singles if probe.foreseen]
        telling = [probe for probe in ranked if probe in singles and not probe.whole_recipe]
        first = [*telling[:1], *ranked[:1], *foreseen]
        order = {each.key: each for each in (*first, *(probe for probe in ranked if probe in leaders), *ranked)}
        if not order:
            return
        # A winner that is plain already takes little to confirm.
        plain = bool(hopeful) and hopeful[0][1].simultaneous_interval[0] > self.screen.least
        most = _MOST_FINALISTS // 2 if plain else _MOST_FINALISTS
        finalists = self._within(list(order.values())[:most], self.real, _CONFIRMING / 2, least=2 + len(foreseen))
        affordable = int(self._rounds(_CONFIRMING, finalists))
        # Members and folds each have a seed of their own, so they need fewer repeats.
        lone = self.config.members == len(self.real.judge.splits) == 1
        seeds = min(_MOST_SEEDS if lone and not plain else 2, max(2 if lone else 1, affordable))
        self.real.run(finalists, seeds, "Confirming the best", Until.CONFIRMING)

        confirmed = self.real.ranked(finalists)
        unsettled = [probe for probe, remedy in confirmed[:2] if remedy.gain > self.real.least / 2]
        settled = bool(confirmed) and confirmed[0][1].simultaneous_interval[0] > self.real.least
        if unsettled and not settled and self.real.seeds_disagree(unsettled[0]):
            spare = int(self._rounds(_CONFIRMING, unsettled))
            self.real.run(unsettled, min(3 * seeds, seeds + spare), "Adding seeds", Until.CONFIRMING)
        if not any(remedy.helps for _, remedy in confirmed):
            passed_over = [
                probe for probe, remedy in hopeful if probe not in finalists and self._screened_clearly(remedy)
            ]
            self.real.run(passed_over[: self.workers], seeds, "Confirming the next best", Until.LAST_TRIALS)

    def _findings(self, singles: list[Probe], wholes: list[Probe], untried: dict[str, str]) -> Findings:
        everything = [*singles, *wholes]
        measured = {probe.key: remedy for probe, remedy in self.screen.ranked(everything)}
        measured |= {probe.key: remedy for probe, remedy in self.real.ranked(everything, len(measured))}
        remedies = [measured[key] for key in dict.fromkeys(probe.key for probe in singles) if key in measured]
        remedies.sort(key=lambda remedy: (not remedy.helps, remedy.diverged, not remedy.confirmed, -remedy.gain))
        judged = self.real if self.real.baseline else self.screen
        best = choose_next(list(measured.values()), judged.least)

        sketch = self.screen.judge if isinstance(self.screen.judge, Sketch) else None
        leads = [remedy for remedy in remedies if not remedy.confirmed and self._screened_clearly(remedy)]
        # Once better-looking ones have failed the real test, the screening's other hopes count for little.
        lead = leads[0] if leads and not best and not any(remedy.confirmed for remedy in measured.values()) else None
        best = best or (lead if sketch and sketch.share >= _FAITHFUL else None)
        if lead:
            untried = untried | {"the best of these on the whole config": NO_TIME}
        recipes = [probe.change for probe in singles if probe.whole_recipe]
        chief = best and _chief_part(best, [remedy for remedy in remedies if remedy.change not in recipes])
        best = replace(best, family=chief.family) if best and chief else best
        screening, ruled_out = sketch.method if sketch else "", examined(self.situation, remedies)
        return Findings(remedies, best, chief, lead, untried, judged.least, screening, [*measured.values()], ruled_out)

    def _screened_clearly(self, remedy: Remedy) -> bool:
        return remedy.gain > self.screen.least and remedy.simultaneous_interval[0] > 0 and not remedy.diverged

    def _in_order(self, found: list[Probe], suspected: Verdict | None) -> list[Probe]:
        """Likeliest and cheapest first, but each further probe of a family counts for less, so that all get a turn."""
        turns: Counter[Verdict] = Counter()
        promise = {}
        for probe in sorted(found, key=self._worth, reverse=True):
            turns[probe.family] += 1
            promise[probe.key] = (
                self._worth(probe) * (_LIKELIER if probe.family == suspected else 1) / turns[probe.family]
            )
        return sorted(found, key=lambda probe: -promise[probe.key])

    def _worth(self, probe: Probe) -> float:
        return probe.prior / self.real.seconds(probe) ** 0.5

    def _rounds(self, share: float, found: Sequence[Probe]) -> float:
        """How many real trainings of each probe, and of the unchanged config, this share of the effort pays for."""
        return share * self.effort / (self.real.seconds() + sum(map(self.real.seconds, found)))

    def _within(self, found: Sequence[Probe], contest: Contest, share: float, least: int = 1) -> list[Probe]:
        """The first few, and any others that this share of the effort pays for."""
        chosen = list(found[:least])
        for probe in found[least:]:
            if sum(map(contest.seconds, [*chosen, probe])) <= share * self.effort:
                chosen.append(probe)
        return chosen

    def _hopeful(self, found: Sequence[Probe]) -> list[tuple[Probe, Remedy]]:
        """Those that could still turn out to help, best first."""
        ranked = [(probe, remedy) for probe, remedy in self.screen.ranked(found) if not remedy.diverged]
        return [
            (probe, remedy)
            for probe, remedy in ranked
            if remedy.gain > self.screen.least / 3 and remedy.interval[1] > self.screen.least
        ]

    def _promising(self, found: Sequence[Probe]) -> list[Probe]:
        """Best first, and only the best strength of each setting."""
        chosen: list[Probe] = []
        for probe, remedy in self.screen.ranked(found):
            gains = min(remedy.gain, 2 * self.screen.least / 3 + remedy.interval[0]) > self.screen.least / 3
            if gains and not remedy.diverged and all(probe.change.keys() != other.change.keys() for other in chosen):
                chosen.append(probe)
        return chosen


def choose_next(candidates: Sequence[Remedy], least: float) -> Remedy | None:
    """The simplest change that gains about as much as any: remedies piled up can be close to failing altogether."""
    helping = [remedy for remedy in candidates if remedy.helps]
    most = max((remedy.gain for remedy in helping), default=0)
    near = [remedy for remedy in helping if remedy.gain >= most - least / 3]
    return min(near, key=lambda each: ("model.trees" in each.change, len(each.change), -each.gain), default=None)


def _chief_part(best: Remedy, singles: Sequence[Remedy]) -> Remedy | None:
    """Many changes at once blur the evidence, so they take the family of a single one that does much of their work.

    That is unless their own figures contradict it: only what fits the training rows better mends bias.
    """
    leaders = (remedy for remedy in singles if remedy.gain > best.gain / 3 and remedy.confirmed and not remedy.diverged)
    if best in singles or not (single := next(leaders, None)):
        return None
    contradicted = single.family != "high_variance" and (best.train_gain or 0) < best.gain / 10
    return None if contradicted else single
