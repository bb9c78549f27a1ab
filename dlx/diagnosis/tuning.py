"""Rounds of diagnosing and applying what helps."""

import time
from dataclasses import replace

import numpy as np

from ..config.config import Config
from ..search.judge import Judge
from ..search.trial import Trial
from .budget import Clock
from .diagnosis import NO_TIME, Remedy, Tuning
from .enlarging import best_guess, with_more_members
from .probing import Findings, Probing
from .remedies.probe import Situation
from .verdict import describe_gain

_MOST_ROUNDS = 12
# Of the time left, since what a round finds must still be trained. A team seldom gains as much from a remedy as
# from more members, so it keeps more back until one has helped.
_ROUND_SHARE, _FIRST_SHARE_OF_A_TEAM = 0.8, 0.4
_BUSY, _SECONDS_TO_REPORT = 0.8, 3.0  # the share of the cores' time that a training uses; and what follows it


class Tuner:
    def __init__(self, judge: Judge, budget: Clock) -> None:
        self.judge, self.trials, self.budget = judge, judge.trials, budget
        self.config, self.steps = judge.trials.experiment.config, list[Remedy]()
        self.epochs: int | None = None  # after which a network of the current config stops

    def run(self) -> tuple[Config, Tuning]:
        why, found = self._rounds()
        proven, notes = self.config, []
        if (guess := best_guess(found.candidates)) and self._affordable(proven.changed(guess.change)) >= 1:
            self.config = proven.changed(guess.change)
            notes.append(f"Its best guess, {guess.name}, is applied though the gain is unconfirmed.")
        if (larger := with_more_members(self.config, self._affordable(self.config))) is not self.config:
            notes.append(f"The time that was left goes into {larger.members // self.config.members} times the members.")
        metric = self.judge.metric
        return larger, Tuning(metric.task, metric.name, " ".join([why, *notes]), self.steps, proven.differences(larger))

    def _rounds(self) -> tuple[str, Findings]:
        """Why they ended, and what the last of them found."""
        for number in range(_MOST_ROUNDS):
            if not (situation := self._situation()):
                return "The budget ran out.", Findings()
            share = _FIRST_SHARE_OF_A_TEAM if self.config.members > 1 and not self.steps else _ROUND_SHARE
            left = self.budget.deadline() - time.time() - self._training_seconds(self.config)
            probing = Probing(self.judge, situation, Clock(time.time(), left * share, self._pace))
            best = probing.leap() if number == 0 else None
            if not best and not ((best := (found := probing.run(None)).best) and best.confirmed):
                hurried = found.lead or NO_TIME in found.untried.values()
                return f"No further remedy {'that fits in the budget ' * bool(hurried)}helps.", found
            self.config = self.config.changed(best.change)
            self.steps.append(best)
            reason, gain = best.family.replace("_", " "), describe_gain(best, self.judge.metric)
            self.trials.progress.say(f"Step {len(self.steps)}, for {reason}: with {best.name}, {gain}.")
        return f"It stopped after {_MOST_ROUNDS} rounds.", Findings()

    def _situation(self) -> Situation | None:
        """From one member of the current config, on the judge's rows."""
        wanted = [Trial(self.config.alone(0), split, split.dev) for split in self.judge.splits]
        outcomes = self.trials.run(wanted, "Training the current config", deadline=self.budget.deadline())
        if not all(outcomes) or not (first := outcomes[0]):
            return None
        diverged = first.status == "diverged"
        self.epochs = self.config.training.epochs if diverged else max(1, first.epochs)
        situation = Situation(self.trials.experiment, self.config, self.epochs, first.status == "stopped")
        beliefs = np.concatenate([outcome.beliefs for outcome in outcomes if outcome and outcome.beliefs is not None])
        order = np.argsort(self.judge.rows)
        usable = not diverged and np.isfinite(beliefs).all()
        return replace(situation, held_out=(self.judge.rows[order], beliefs[order])) if usable else situation

    def _affordable(self, config: Config) -> float:
        """How many times over this config could still be trained."""
        return (self.budget.deadline() - time.time() - _SECONDS_TO_REPORT) / self._training_seconds(config)

    def _training_seconds(self, config: Config) -> float:
        epochs = self.epochs if config.training.epochs == self.config.training.epochs else None
        cores = max(1, _BUSY * min(self.trials.pool.workers, config.members))
        return self._pace * self.trials.seconds(Trial(config, self.trials.experiment.split), epochs) / cores

    @property
    def _pace(self) -> float:
        return self.trials.pace or 1.0
