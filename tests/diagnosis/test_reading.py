import numpy as np
import pytest

from dlx.diagnosis.first_reading import first_reading
from dlx.scoring.metrics import ErrorRate
from dlx.scoring.scores import Baselines, Predicted, Score, Scores, Truth
from dlx.training.stopping import Figures


def read(train, train_dev, dev, floor=0.0, rows=10_000, dev_losses=(1, 0.5, 0.5, 0.5, 0.5)):
    def score(percent):
        wrong = np.arange(rows) < rows * percent / 100
        return Score.of(ErrorRate(), Truth(np.zeros(rows)), Predicted(wrong, wrong), percent / 100)

    metrics = Scores(
        "classification",
        "error",
        score(train),
        score(dev),
        4,
        4,
        False,
        True,
        Baselines(score(50), score(40)),
        1,
        0,
        score(train_dev),
    )
    reading = first_reading(
        metrics, [Figures(epoch, 0, 0, loss, 0, 0) for epoch, loss in enumerate(dev_losses)], floor, False
    )
    return [reading.verdict, *reading.also]


@pytest.mark.parametrize(
    ("errors", "verdicts"),
    [
        ((1, 5, 5), ["high_variance", "high_bias"]),
        ((10, 10.3, 10.5), ["high_bias"]),
        ((10, 10.3, 20), ["data_mismatch", "high_bias"]),
        ((0.1, 0.3, 0.3), ["good_fit"]),
        ((49, 50, 50), ["not_learning"]),
    ],
)
def test_the_ladder_with_floor_zero(errors, verdicts):
    assert read(*errors) == verdicts


def test_the_ladder_does_not_claim_what_it_cannot_know():
    assert read(16, 16, 16, floor=None) == ["inconclusive"]
    assert read(16, 16, 16, floor=0.158) == read(0, 16, 16, floor=0.158) == ["good_fit"]
    assert read(10, 12, 14, floor=None, rows=100) == ["inconclusive"]


def test_a_dev_loss_that_is_still_falling_means_undertrained():
    assert read(20, 20, 20, dev_losses=(1, 0.9, 0.8, 0.7, 0.6))[0] == "undertrained"
