import pytest

import dlx
from dlx.config.loading import load_config, varied
from dlx.config.tags import Stage

CONFIG = load_config("builtin:penguins")


@pytest.mark.parametrize(
    ("change", "first_stale"),
    [
        ({"split.seed": 1}, Stage.SPLIT),
        ({"data.drop": ["island"]}, Stage.READ),
        ({"training.dtype": "float64"}, Stage.READ),
        ({"data.bins": 4}, Stage.ENCODE),
        ({"seed": 1}, Stage.TRAIN),
        ({"regularizer.augment.noise": 0.1}, Stage.TRAIN),
        ({"diagnosis.bayes_error": 0.1}, Stage.REPORT),
    ],
)
def test_a_change_makes_its_own_stage_and_the_later_ones_stale(change, first_stale):
    stale = [stage for stage in Stage if CONFIG.changed(change).decided_by(stage) != CONFIG.decided_by(stage)]
    assert stale == [stage for stage in Stage if stage >= first_stale]


@pytest.mark.parametrize(
    "change", [{"split.ratios": "1:1"}, {"split": {"seed": 3}}, {"data.target": "sex"}, {"model": {"weights": "w.npz"}}]
)
def test_what_decides_the_split_cannot_be_varied_even_through_its_section(change):
    with pytest.raises(dlx.InputError, match="cannot be varied"):
        varied(CONFIG, change)
