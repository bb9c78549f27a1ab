"""data.weight, against the same table written out row by row, or without its weightless rows."""

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.store.run import Run

pytestmark = pytest.mark.usefixtures("no_plots")
QUICK = {"model.ensemble": 1, "training.epochs": 30}


def initialised(frame, name="t"):
    frame.to_csv(f"{name}.csv", index=False)
    return dlx.init(f"{name}.csv", "y", overrides=["data.weight=w"])


def table(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, 2)).round(3), columns=["a", "b"]), rng


@pytest.mark.parametrize("wild", [999_999.0, "junk"])
def test_rows_of_no_weight_might_as_well_be_absent(wild):
    frame, rng = table(600)
    y = 10 * frame.a + rng.normal(size=600)
    frame = frame.assign(y=np.where(y > 0, "up", "down") if wild == "junk" else y.round(2), w=1)
    padded = pd.concat([frame, frame[:90].assign(a=1e6 * frame.b, y=wild, w=0)])
    clean, run = (dlx.train(initialised(each, name), QUICK) for each, name in ((frame, "clean"), (padded, "padded")))
    assert run.dev == clean.dev and dlx.evaluate(run).scores == dlx.evaluate(clean).scores
    assert dlx.evaluate(run, padded).scores == dlx.evaluate(clean, frame).scores


def test_counts_decide_which_class_is_rare_and_how_inputs_are_scaled():
    frame, rng = table(1000)
    up = np.arange(1000) % 2 == 0
    frame = frame.assign(
        a=frame.a + 3 * up, y=np.where(up, "up", "down"), w=np.where(up, 1, rng.integers(10, 30, 1000))
    )
    written = initialised(frame)
    assert written.classes == frame.groupby("y").w.sum().to_dict()
    assert (load_config(written).metric.name, load_config(written).metric.positive) == ("average_precision", "up")
    run = Run(dlx.train(written, QUICK | {"data.normalize": "standard"}).run)
    train = frame.iloc[run.split().train]
    written_out = train.loc[train.index.repeat(train.w)].a
    numbers = run.model().members[0].encoder.transforms[0]
    assert (numbers.center[0], numbers.scale[0]) == pytest.approx((written_out.mean(), written_out.std()), abs=0.03)
    assert np.sum(dlx.evaluate(run.path).confusion) == frame.w[run.split().test].sum()


def test_ranges_cover_their_share_of_the_weight():
    frame, rng = table(8000)
    heavy = rng.random(8000) < 0.15
    frame = frame.assign(y=5 * frame.a + rng.normal(size=8000) * np.where(heavy, 4, 1), w=np.where(heavy, 100, 1))
    run, new = dlx.train(initialised(frame[:4000]), QUICK), frame[4000:]
    ends = dlx.predict(run, new, range=0.9)
    covered = np.average((ends.low <= new.y) & (new.y <= ends.high), weights=new.w)
    assert covered == pytest.approx(0.9, abs=0.06) and dlx.evaluate(run, new).coverage == pytest.approx(covered)


def test_effects_are_averaged_over_the_rows_as_they_count():
    frame, rng = table(3000)
    frame = frame.assign(y=3 * frame.a + 10 * (frame.b > 0) + rng.normal(size=3000), w=np.where(frame.b > 0, 9, 1))
    effects = {effect.name: effect for effect in dlx.explain(dlx.train(initialised(frame), QUICK)).effects}
    assert np.interp(0, effects["a"].values, effects["a"].predictions) == pytest.approx(9, abs=0.6)
