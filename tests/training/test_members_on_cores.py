import threading
from pathlib import Path

import numpy as np
import pytest

from dlx.store import files
from dlx.training.callbacks import Callback
from dlx.training.feeds import Feeds
from dlx.training.fit import fit, untrained_fit
from dlx.training.teams import lockstep
from dlx.training.teams.cohorts import MeasuredCohort
from dlx.training.teams.networks import NetworkTeam
from tests.helpers import array_problem, on_arrays

LEAD = 3
STOPS_SOON = {"early_stopping.patience": 2, "early_stopping.min_delta": 9}
UNLIKE = [{"model.layers": [9]}, {"training.epochs": 5}, {"regularizer.keep_prob": 0.8}, STOPS_SOON, {}]


def team_of(variants, **settings):
    return on_arrays(
        *array_problem(90), model__variants=variants, training__epochs=9, training__batch_size=16, **settings
    )


def outcome(fitted):
    team = fitted.networks
    members = [
        (each.record.status, each.record.history, each.state.theta, each.record.kept_theta) for each in team.learners
    ]
    return [epoch.figures for epoch in team.history], team.rounds, team.best_round, members


@pytest.fixture(autouse=True)
def short_lead(monkeypatch):
    monkeypatch.setattr(lockstep, "_MOST_AHEAD", LEAD)


class HoldingBack(Callback):
    """On threads, the member with one layer takes no step until the others have gone as far as they may."""

    def __init__(self, monkeypatch, then_stop=False):
        self.released, self.then_stop, self.most_ahead = threading.Event(), then_stop, 0
        train = MeasuredCohort.train

        def held_back(cohort):
            if self.is_slow(cohort) and not cohort.learners[0].due:
                assert self.released.wait(60)
            train(cohort)

        monkeypatch.setattr(MeasuredCohort, "train", held_back)
        monkeypatch.setattr(NetworkTeam, "_cores", lambda team: 3)

    def is_slow(self, cohort):
        return len(cohort.plan.layout.layers) == 2

    def should_stop(self, training):
        others = [learner for cohort in training.cohorts if not self.is_slow(cohort) for learner in cohort.learners]
        self.most_ahead = max(self.most_ahead, *(len(each.unreported) for each in training.teams[0].learners))
        if all(len(learner.unreported) > LEAD for learner in others):
            self.released.set()
        return self.then_stop and self.released.is_set()


class Restoring(Callback):
    def start(self, fits):
        fits[0].restore(files.read_bundle(Path("state.npz")))


def test_members_do_not_wait_for_a_slow_one_and_get_what_they_would_in_step(monkeypatch):
    monkeypatch.setattr(lockstep, "_MOST_AHEAD", 0)
    in_step = fit(*team_of(UNLIKE))
    monkeypatch.setattr(lockstep, "_MOST_AHEAD", LEAD)
    holding = HoldingBack(monkeypatch)
    np.testing.assert_equal(outcome(fit(*team_of(UNLIKE), [holding])), outcome(in_step))
    assert holding.most_ahead == LEAD + 1 and len(in_step.networks.history) == 10


@pytest.mark.parametrize("cores", [1, 2])
def test_a_team_that_is_saved_out_of_step_goes_on_as_if_unbroken(monkeypatch, cores):
    task = team_of(UNLIKE, training__dtype="float32")
    whole = fit(*task)
    first = fit(*task, [HoldingBack(monkeypatch, then_stop=True)])
    assert len({learner.state.epoch for learner in first.networks.learners}) > 1
    files.write_bundle(Path("state.npz"), first.saved())
    monkeypatch.setattr(NetworkTeam, "_cores", lambda team: cores)
    np.testing.assert_equal(outcome(fit(*task, [Restoring()])), outcome(whole))


@pytest.mark.parametrize("eval_every", [1, 2])
def test_a_member_that_diverges_stops_the_others_at_the_same_place_on_any_cores(monkeypatch, eval_every):
    variants = [{"model.layers": [9], "training.learning_rate": 1e30}, {}, {"training.batch_size": 32}]
    task = team_of(variants, training__optimizer="sgd", training__dtype="float32", training__eval_every=eval_every)
    on_one_core = fit(*task)
    assert on_one_core.diverged and on_one_core.networks.rounds == 1
    assert [each.state.epoch for each in on_one_core.networks.learners[1:]] == [(1 + LEAD) * eval_every] * 2
    np.testing.assert_equal(outcome(fit(*task, [HoldingBack(monkeypatch)])), outcome(on_one_core))


def test_a_team_that_is_stopped_at_once_has_weights_to_keep(monkeypatch):
    class AtOnce(Callback):
        def should_stop(self, training):
            return True

    monkeypatch.setattr(NetworkTeam, "_cores", lambda team: 2)
    team = fit(*team_of(UNLIKE), [AtOnce()]).networks
    assert len(team.history) == 1 and len(team.members()) == len(UNLIKE)


def test_a_failure_on_a_thread_reaches_the_caller_and_leaves_no_thread(monkeypatch):
    monkeypatch.setattr(NetworkTeam, "_cores", lambda team: 2)
    monkeypatch.setattr(MeasuredCohort, "look", lambda cohort: 1 / 0)
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        fit(*team_of(UNLIKE))
    assert set(threading.enumerate()) <= before


def test_members_that_are_encoded_alike_share_a_feed_though_the_feeds_are_made_side_by_side():
    config, dataset, split = team_of([{"data.bins": 3}, {}, {"data.bins": 3, "model.layers": [4]}, {"data.bins": 5}])
    kept = [learner.source.kept for learner in untrained_fit(config, split, Feeds(dataset)).networks.learners]
    assert kept[0] is kept[2] and len(set(map(id, kept))) == 3
