"""Rounds of diagnosing and applying what helps."""

import time

from ..config.schema import Config
from ..config.writing import as_overrides
from ..search.judge import Judge
from .diagnosis import Remedy, Tuning
from .probing import Budget, Probing, situation_of
from .verdict import describe_gain

_MOST_ROUNDS = 12
_ROUND_SHARE = 0.8  # of the time left, since what a round finds must still be trained


def tuned_config(judge: Judge, budget: Budget) -> tuple[Config, Tuning]:
    config, steps = judge.trials.experiment.config, list[Remedy]()

    def ended(why: str) -> Tuning:
        return Tuning(judge.metric.task, judge.metric.name, why, steps)

    for round_number in range(_MOST_ROUNDS):
        (current,) = judge.score([config], 1, "Training the current config", deadline=budget.deadline())
        if not current:
            return config, ended("The budget ran out.")
        outcome = current.outcomes[0]
        epochs = config.training.epochs if current.diverged else outcome.epochs
        situation = situation_of(judge.trials.experiment, config, epochs, outcome.status == "stopped")
        final_training = judge.trials.seconds(judge.trials_for(config, 1)[0], epochs)
        left = budget.deadline() - time.time() - final_training
        probing = Probing(judge, situation, Budget(time.time(), left * _ROUND_SHARE), seeds=2)
        if round_number == 0:
            best = probing.leap()
        elif not (best := (found := probing.run(None)).best):
            which = "remedy that fits in the budget" if found.untried else "remedy"
            return config, ended(f"No further {which} helps.")
        if best:
            config = config.changed(best.change)
            steps.append(best)
            judge.trials.progress.say(_describe_step(len(steps), best, judge))
    return config, ended(f"It stopped after {_MOST_ROUNDS} rounds.")


def _describe_step(number: int, step: Remedy, judge: Judge) -> str:
    reason = step.family.replace("_", " ")
    return f'Step {number}: {reason}. "{step.name}" {describe_gain(step, judge.metric)}: {as_overrides(step.change)}'
