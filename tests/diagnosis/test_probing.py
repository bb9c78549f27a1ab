"""Which remedies are tried, confirmed and chosen, with scripted trainings and a clock that only they move."""

from types import SimpleNamespace

import numpy as np
import pytest

from dlx.config.loading import load_config
from dlx.diagnosis import budget, probing
from dlx.diagnosis.budget import Clock, Until
from dlx.diagnosis.diagnosis import NO_TIME
from dlx.diagnosis.probing import Probing
from dlx.diagnosis.remedies.probe import Situation
from dlx.experiment.experiment import prepare
from dlx.search.judge import Judge
from dlx.search.runner import Trials, Workers
from dlx.search.trial import Outcome

ROWS = 20_000


class ScriptedTrials(Trials):
    """A config is wrong on the rows whose difficulty is under its error rate, give or take its seed's luck."""

    def __init__(self, experiment, error_of, seconds_each):
        super().__init__(experiment, Workers(jobs=1))
        self.error_of, self.seconds_each, self.now, self.log = error_of, seconds_each, 0.0, []
        self.difficulty = np.random.default_rng(0).random(ROWS)

    def seconds(self, trial, epochs=None):
        return self.seconds_each * len(trial.split.train) / len(self.experiment.split.train)

    def _train(self, trials, label, until, deadline):
        for trial in trials:
            self.now = min(deadline, finish := self.now + self.seconds(trial))
            if finish > deadline:
                return
            whole = len(trial.split.train) == len(self.experiment.split.train)
            error, dev = self.error_of(trial.config, whole), trial.split.dev
            luck = np.random.default_rng(len(self.log)).normal(0, 0.02, len(dev))
            predictions = self.experiment.dataset.y[dev] ^ (self.difficulty[dev] + luck < error)
            self.known[trial.key()] = Outcome("finished", predictions, 0.05, 0.05, error, 10, 0.05)
            self.log.append(label)


@pytest.fixture(scope="module")
def experiment():
    return prepare(load_config(f"builtin:moons?rows={ROWS}"))


@pytest.fixture
def probed(experiment, monkeypatch):
    def probed(error_of, seconds=120.0, seconds_each=0.05):
        trials = ScriptedTrials(experiment, error_of, seconds_each)
        for module in (budget, probing):
            monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: trials.now))
        situation = Situation(experiment, experiment.config, epochs_run=10, stopped_early=True)
        return Probing(Judge(trials), situation, Clock(0.0, seconds)).run(None), trials

    return probed


def helped_by_l2(config, whole):
    return 0.2 if config.regularizer.l2 else 0.3


def test_the_one_remedy_that_helps_is_confirmed_with_its_true_gain(probed):
    found, _ = probed(helped_by_l2)
    assert list(found.best.change) == ["regularizer.l2"] and found.best.confirmed and found.best.seeds > 1
    assert found.best.interval[0] < 0.1 < found.best.interval[1] and found.best.family == "high_variance"
    assert all(remedy.helps == ("regularizer.l2" in remedy.change) for remedy in found.remedies if remedy.confirmed)
    assert not found.untried


def test_remedies_that_add_up_are_chosen_together(probed):
    found, _ = probed(lambda config, whole: 0.3 - 0.06 * bool(config.regularizer.l2) - 0.06 * (config.members > 1))
    assert {"regularizer.l2", "model.ensemble"} == set(found.best.change)
    assert found.best.gain == pytest.approx(0.12, abs=0.015)


def test_where_nothing_helps_nothing_is_chosen(probed):
    found, _ = probed(lambda config, whole: 0.3)
    assert found.best is found.lead is None and len(found.remedies) > 10
    assert not any(remedy.helps for remedy in found.remedies)


def test_a_gain_that_only_the_screening_shows_is_not_chosen(probed):
    found, trials = probed(lambda config, whole: 0.2 if config.regularizer.l2 and not whole else 0.3, seconds_each=5)
    assert found.screening and "Confirming the best" in trials.log and found.best is None


@pytest.mark.parametrize("seconds", [0.5, 3, 20, 120])
def test_the_budget_is_kept_and_what_was_left_out_is_named(probed, seconds):
    every_remedy = {remedy.name for remedy in probed(lambda config, whole: 0.3)[0].remedies}
    found, trials = probed(helped_by_l2, seconds, seconds_each=2)
    assert trials.now <= Until.LAST_TRIALS * seconds
    assert every_remedy <= {remedy.name for remedy in found.remedies} | found.untried.keys()
    assert set(found.untried.values()) <= {NO_TIME}


def test_a_training_longer_than_the_budget_gives_a_lead_that_is_not_called_confirmed(probed):
    found, _ = probed(helped_by_l2, seconds=120, seconds_each=150)
    assert "regularizer.l2" in found.lead.change and not any(remedy.confirmed for remedy in found.remedies)
