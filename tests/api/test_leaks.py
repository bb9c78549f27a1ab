"""Tables whose rows give each other away under a random split, and tables whose rows do not."""

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.store.run import Run
from tests.helpers import customers

pytestmark = pytest.mark.usefixtures("no_plots")
QUICK = {"model.ensemble": 1, "training.epochs": 30}
DAYS = pd.date_range("2018-01-01", periods=900)


def initialised(frame, target="y"):
    frame.to_csv("t.csv", index=False)
    return dlx.init("t.csv", target, force=True)


def split_of(frame, target="y"):
    """The settings that init writes, and the parts that they give."""
    written = initialised(frame, target)
    run = dlx.train(written, {"model.ensemble": 1, "training.epochs": 1})
    return load_config(written).split, Run(run.run).stored_split().split


def parts_share(split, keys):
    train, dev, test = ({*np.asarray(keys)[rows].tolist()} for rows in (split.train, split.dev, split.test))
    return bool(train & dev or train & test or dev & test)


def patients(count=120, visits=6):
    rng, who = np.random.default_rng(0), np.arange(count).repeat(visits)
    tests = pd.DataFrame(rng.normal(size=(count, 4))[who] + rng.normal(0, 0.05, (len(who), 4))).add_prefix("test")
    weekday = rng.choice(["Mon", "Tue", "Wed", "Thu", "Fri"], len(who))
    return tests.round(3).assign(who=1000 + who, weekday=weekday, y=rng.permutation(np.arange(count) % 2)[who])


def wandering(seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"x": rng.normal(size=900).round(3), "y": rng.normal(size=900).cumsum().round(2)})


def test_a_subject_is_grouped_and_the_leak_is_sized():
    written = initialised(patients())
    assert load_config(written).split.group == "who" and "remove this line" in written.config.read_text()
    at_random, on_new = (float(word.rstrip("%;.")) for word in written.warnings[0].split() if "%" in word)
    assert at_random < 10 and on_new > 35
    honest = dlx.train(written, QUICK)
    assert honest.dev.expected_error > 0.3 and not honest.warnings
    leaky = dlx.train(written, QUICK | {"split.group": None, "data.drop": ["who"]})
    assert "'who'" in leaky.warnings[0] and "split.group=who" in leaky.diagnosis.findings[0]


@pytest.mark.parametrize(("count", "visits"), [(9, 6), (9, 40), (300, 2)])
def test_subjects_are_found_however_many_and_in_any_order(count, visits):
    frame = patients(count, visits).sample(frac=1, random_state=0)
    assert load_config(initialised(frame.assign(who="case " + frame.who.astype(str)))).split.group == "who"


@pytest.mark.parametrize(
    "form", ["{0}_{1}", "S-{0}-{1}", "P{0}V{1}", "img_{0}_{1}.png", "{1}_{0}", "{0}.{1}", "{0}0{1}"]
)
def test_ids_are_grouped_by_their_stem(form):
    frame = patients(80)
    who, visit = frame.pop("who"), np.arange(len(frame)) % 6 + 1
    settings, split = split_of(frame.assign(sample=[form.format(*pair) for pair in zip(who, visit, strict=True)]))
    assert settings.group == "sample" and not parts_share(split, who)


def test_a_panel_says_which_question_its_split_answers():
    rng, worker = np.random.default_rng(0), np.arange(200).repeat(8)
    frame = pd.DataFrame({"nr": 7 * worker, "year": 1980 + np.arange(1600) % 8, "hours": rng.normal(size=1600)})
    written = initialised(frame.assign(y=rng.normal(size=200)[rng.permutation(200)][worker] + rng.normal(0, 0.5, 1600)))
    assert load_config(written).split.group == "nr"
    assert "on new 'nr'" in written.warnings[1] and "split.group=null split.time=year" in written.warnings[1]


def test_a_code_keeps_the_random_split_and_both_figures_are_shown():
    rng = np.random.default_rng(0)
    code = rng.zipf(1.3, 3000) % 150
    frame = pd.DataFrame({"sku": [f"p{n}" for n in code], "x": rng.normal(size=3000)})
    written = initialised(frame.assign(y=rng.normal(size=150)[code] + rng.normal(0, 0.5, 3000))[code != 1])
    assert load_config(written).split.group is None
    town = rng.integers(80, size=2000)
    frame = customers(2000).assign(town=[f"T{n}" for n in town], county=[f"C{n // 8}" for n in town], zip=5000 + town)
    settings = load_config(initialised(frame, "churned")).split
    assert settings.group is settings.time is None

    code = rng.integers(150, size=3000)
    frame = pd.DataFrame({"sku": [f"p{n}" for n in code], "y": rng.normal(size=150)[code] + rng.normal(0, 0.5, 3000)})
    written = initialised(frame.assign(x=rng.normal(size=3000)))
    assert load_config(written).split.group is None
    assert "a random split would say" in written.warnings[0] and "split.group=sku" in written.warnings[0]


MONTHS = pd.date_range("1950-01-01", periods=900, freq="MS")
TIMES = {
    "a date": {"day": DAYS},
    "one missing": {"day": DAYS.where(np.arange(900) != 850)},
    "unix seconds": {"at": (DAYS - pd.Timestamp(0)).total_seconds().astype(int)},
    "unix milliseconds": {"created": 1000 * (DAYS - pd.Timestamp(0)).total_seconds().astype(int)},
    "parts": {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day},
    "named parts": {"Sale Year": MONTHS.year, "Sale Month": MONTHS.strftime("%B")},
    "padded parts": {"yr": MONTHS.year, "mo": MONTHS.strftime("%m")},
    "month names": {"period": MONTHS.strftime("%b %Y")},
    "months as numbers": {"ym": MONTHS.year * 100 + MONTHS.month},
    "steps": {"step": np.arange(900)},
}


@pytest.mark.parametrize("form", TIMES)
def test_times_in_every_usual_form_put_the_latest_rows_last(form):
    frame = wandering().assign(**TIMES[form]).sample(frac=1, random_state=0)
    settings, split = split_of(frame)
    assert settings.time_columns == list(TIMES[form])
    trains, dev, test = (
        frame.index[rows] for rows in (np.union1d(split.train, split.train_dev), split.dev, split.test)
    )
    timeless = [850] if form == "one missing" else []
    assert {*timeless} <= {*trains} and trains.drop(timeless).max() < dev.min() and dev.max() < test.min()
    assert len(test) == 180


def test_drift_is_told_from_a_season_and_from_a_birthday():
    rng, days = np.random.default_rng(0), np.arange(900)
    frame, noise = pd.DataFrame({"when": DAYS, "x": rng.normal(size=900)}), rng.normal(size=900)
    shops = pd.concat([frame.assign(shop=name, y=rng.normal(size=900).cumsum()) for name in "abcdef"])
    weekends = frame.assign(y=0.25 * noise.cumsum() + 8 * (days % 7 < 2) - 20 * (rng.random(900) < 0.03))
    for table in (shops, weekends, frame.assign(y=days / 200 + frame.x + noise)):
        assert load_config(initialised(table)).split.time == "when"
    age = rng.integers(7000, 25_000, 900)
    born = pd.DataFrame({"born": pd.Timestamp("2020") - pd.to_timedelta(age, "D"), "y": age / 2000 + noise})
    for table in (born, frame.assign(y=3 * np.sin(days / 365.25 * 2 * np.pi) + frame.x**2 + noise)):
        assert load_config(initialised(table)).split.time is None


@pytest.mark.parametrize("distinct", [2, 25])
def test_the_copies_of_a_balanced_table_stay_together(distinct):
    frame = customers(2000)
    no, yes = frame[frame.churned == "no"], frame[frame.churned == "yes"][:distinct]
    balanced = pd.concat([no, yes.sample(len(no), replace=True, random_state=0)])
    assert f"Only {distinct} distinct rows stand behind" in initialised(balanced, "churned").warnings[0]
    run = dlx.train({"data": {"path": "t.csv", "target": "churned"}}, ["training.epochs=1"])
    assert not parts_share(Run(run.run).split(), balanced.index)


def test_copies_are_seen_in_columns_of_few_values_too():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(6, size=(1010, 3))).add_prefix("code").assign(y=np.arange(1010) < 10)
    balanced = pd.concat([frame[10:], frame[:10].sample(1000, replace=True, random_state=0)])
    assert not parts_share(split_of(balanced)[1], balanced.index)
    assert "distinct" not in str(initialised(frame.assign(y=frame.sum(axis=1) > 12)).warnings)


def test_rows_that_share_a_long_text_stay_together_whether_or_not_it_is_an_input():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in rng.integers(500, size=14)) for _ in range(300)]
    frame = pd.DataFrame({"text": texts + [text.upper() for text in texts], "x": rng.normal(size=600)})
    frame.assign(y=np.tile(rng.integers(2, size=300), 2)).to_csv("t.csv", index=False)
    config = {"data": {"path": "t.csv", "target": "y"}, "training": {"epochs": 1}}
    read, dropped = (Run(dlx.train(config, {key: ["text"]}).run).split() for key in ("data.text", "data.drop"))
    assert not parts_share(read, np.arange(600) % 300) and np.array_equal(read.test, dropped.test)


def test_train_names_an_id_that_has_become_an_input():
    written = initialised(customers(300).assign(customer_id=[f"C{n:04}" for n in range(300)]), "churned")
    assert not dlx.train(written, QUICK).warnings
    assert "'customer_id'" in dlx.train(written, QUICK | {"data.drop": ["region"]}).warnings[0]
