"""Probes against the unchanged config, before one judge: what each gained, and so which fault it mends."""

from collections.abc import Sequence

from ..config.config import Config
from ..scoring.bootstrap import Gain
from ..search.judge import Judge, Scored
from ..search.sketch import Sketch
from ..training.teams.trees import grow_alike
from .budget import Clock, Until
from .diagnosis import NO_MEMORY, Remedy, Verdict
from .remedies.probe import Probe, Situation

_ABOUT_AS_MUCH = 0.4  # of dev's gain


class Contest:
    def __init__(self, judge: Judge, situation: Situation, clock: Clock) -> None:
        self.judge, self.situation, self.clock, self.config = judge, situation, clock, situation.config
        self.baseline: Scored | None = None
        self.tried: dict[str, Scored] = {}  # by the probe's key
        self.excuses: dict[str, str] = {}
        self._seconds: dict[str, float] = {}

    @property
    def least(self) -> float:
        """δ."""
        assert self.baseline
        return self.judge.metric.worthwhile(self.baseline.score)

    def seconds(self, probe: Probe | None = None) -> float:
        """Roughly, for one seed on one core, of a probe or of the unchanged config."""
        if (key := probe.key if probe else "") not in self._seconds:
            config, epochs = self._with_epochs(probe)
            if probe and grow_alike(config, self.config):  # they are grown once, for the unchanged config
                config = config.changed({"model.trees": False})
            self._seconds[key] = self.judge.seconds(config, epochs)
        return self._seconds[key]

    def training_seconds(self, probe: Probe | None = None) -> float:
        return self.judge.training_seconds(*self._with_epochs(probe))

    def _with_epochs(self, probe: Probe | None) -> tuple[Config, int | None]:
        """Its config, and the epochs after which that should stop, if the run tells."""
        config, base = self.config.changed(probe.change if probe else {}), self.config
        stops_alike = (config.training.epochs, config.early_stopping) == (base.training.epochs, base.early_stopping)
        return config, self.situation.epochs_run if stops_alike else None

    def run(self, probes: Sequence[Probe], seeds: int, label: str, until: Until) -> None:
        """What cannot finish in time is not started."""
        configs = {probe.key: self.config.changed(probe.change) for probe in probes}
        probes = [probe for probe in probes if self._affordable(probe, configs[probe.key], until)]
        if not probes:
            return
        # If time is short, one seed of each is worth more than all the seeds of a few.
        short = seeds * sum(map(self.seconds, probes)) / self.judge.trials.pool.workers > self.clock.left(until)
        wanted = [configs[probe.key] for probe in probes]
        for count in dict.fromkeys((1, seeds) if short else (seeds,)):
            baseline, *results = self._with_baseline(wanted, count, label, until)
            if baseline and baseline.seeds > (self.baseline.seeds if self.baseline else 0):
                self.baseline = baseline
            for probe, scored in zip(probes, results, strict=True):
                earlier = self.tried.get(probe.key)
                if scored and self.baseline and not (earlier and earlier.seeds > scored.seeds):
                    self.tried[probe.key] = scored

    def reseed_baseline(self, seeds: int, until: Until) -> None:
        """Its spread over seeds tells how far to trust the probes that have only one."""
        (baseline,) = self._with_baseline([], seeds, "Repeating the run", until)
        if baseline and self.baseline and baseline.seeds > self.baseline.seeds:
            self.baseline = baseline

    def ranked(self, probes: Sequence[Probe], picked_from: int = 0) -> list[tuple[Probe, Remedy]]:
        """Those of them that have been tried, best first."""
        tried = [probe for probe in {probe.key: probe for probe in probes}.values() if probe.key in self.tried]
        if not self.baseline:
            return []
        tallies = [self.tried[probe.key].tally for probe in tried]
        gains = self.judge.bootstrap.gains(self.baseline.tally, tallies, picked_from, retrained=True)
        ranked = [(probe, self._remedy(probe, gain)) for probe, gain in zip(tried, gains, strict=True)]
        return sorted(ranked, key=lambda pair: (pair[1].diverged, -pair[1].gain, pair[1].name))

    def seeds_disagree(self, probe: Probe) -> bool:
        assert self.baseline
        (gain,) = self.judge.bootstrap.gains(self.baseline.tally, [self.tried[probe.key].tally])
        return gain.seed_error > gain.gain / 4

    def _with_baseline(self, configs: list[Config], seeds: int, label: str, until: Until) -> list[Scored | None]:
        """The unchanged config's scores, and then theirs."""
        deadline = self.clock.deadline(until)
        if seeds == 1 or not self.situation.died_on_its_seed:
            return self.judge.score([self.config, *configs], seeds, label, deadline=deadline)
        (failure,) = self.judge.score([self.config], 1, label, deadline=deadline)
        repeated = self.judge.scored(failure.outcomes * seeds) if failure else None
        return [repeated, *self.judge.score(configs, seeds, label, deadline=deadline)]

    def _affordable(self, probe: Probe, config: Config, until: Until) -> bool:
        trials = self.judge.trials_for(config, 1)
        if all(map(self.judge.trials.has, trials)):
            return True
        if not self.judge.trials.fits(trials[0]):
            self.excuses[probe.key] = NO_MEMORY
            return False
        if isinstance(self.judge, Sketch):  # cut to fit the budget, and there is nothing cheaper to do instead
            return True
        return self.seconds(probe) / min(len(trials), self.judge.trials.pool.workers) < self.clock.left(until)

    def _remedy(self, probe: Probe, gain: Gain) -> Remedy:
        assert self.baseline
        scored, metric, confirmed = self.tried[probe.key], self.judge.metric, not isinstance(self.judge, Sketch)
        seeds = min(scored.seeds, self.baseline.seeds)
        before, after = self.baseline.mean("train_score", seeds), scored.mean("train_score", seeds)
        gap = metric.gain(gain.before, self.baseline.mean("last_train_score", seeds))
        mended = fault_mended(probe.family, gain.gain, metric.gain(before, after), gap)
        return Remedy(
            name=probe.name,
            family=probe.family if probe.of_the_inputs else mended,
            change=probe.change,
            gain=gain.gain,
            interval=gain.interval,
            simultaneous_interval=gain.simultaneous,
            corrected_gain=gain.corrected,
            helps=confirmed and gain.gain > self.least and gain.simultaneous[0] > 0 and not scored.diverged,
            seeds=seeds,
            diverged=scored.diverged,
            train_gain=metric.gain(before, after),
            before=gain.before,
            after=gain.after,
            train_before=before,
            train_after=after,
            confirmed=confirmed,
            finding=probe.finding,
        )


def fault_mended(meant_for: Verdict, gain: float, train_gain: float, gap: float) -> Verdict:
    """`gap` is how much better the unchanged config did on train at its last epoch than on dev."""
    if gain <= 0:
        return meant_for
    if train_gain < _ABOUT_AS_MUCH * gain:
        return "high_variance"
    if meant_for != "high_variance":
        return meant_for
    # A network that memorises is stopped early, with a high train error, and a regulariser can then improve both.
    return "high_variance" if gap > gain / 2 else "high_bias"
