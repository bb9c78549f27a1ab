"""Rounds of diagnosing and applying what helps."""

import time

from ..config.config import Config
from ..search.judge import Judge
from .budget import Clock
from .diagnosis import NO_TIME, Remedy, Tuning
from .probing import Probing
from .remedies.probe import Situation
from .verdict import describe_gain

_MOST_ROUNDS = 12
_ROUND_SHARE = 0.8  # of the time left, since what a round finds must still be trained


def tuned_config(judge: Judge, budget: Clock) -> tuple[Config, Tuning]:
    config, steps = judge.trials.experiment.config, list[Remedy]()

    def ended(why: str) -> Tuning:
        return Tuning(judge.metric.task, judge.metric.name, why, steps)

    for round_number in range(_MOST_ROUNDS):
        (current,) = judge.score([config], 1, "Training the current config", deadline=budget.deadline())
        if not current:
            return config, ended("The budget ran out.")
        outcome = current.outcomes[0]
        epochs = config.training.epochs if current.diverged else outcome.epochs
        situation = Situation(judge.trials.experiment, config, max(1, epochs), outcome.status == "stopped")
        final_training = judge.trials.seconds(judge.trials_for(config, 1)[0], epochs)
        left = budget.deadline() - time.time() - final_training
        probing = Probing(judge, situation, Clock(time.time(), left * _ROUND_SHARE))
        if round_number == 0:
            best = probing.leap()
        elif not ((best := (found := probing.run(None)).best) and best.confirmed):
            which = "remedy that fits in the budget" if found.lead or NO_TIME in found.untried.values() else "remedy"
            return config, ended(f"No further {which} helps.")
        if best:
            config = config.changed(best.change)
            steps.append(best)
            judge.trials.progress.say(_describe_step(len(steps), best, judge))
    return config, ended(f"It stopped after {_MOST_ROUNDS} rounds.")


def _describe_step(number: int, step: Remedy, judge: Judge) -> str:
    reason = step.family.replace("_", " ")
    return f"Step {number}, for {reason}: with {step.name}, {describe_gain(step, judge.metric)}."
