"""Columns of lists, such as drama;crime."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MultiLabelBinarizer

import dlx
from dlx.config.loading import load_config
from dlx.data.encoding.fitting import encoded_rows, fit_encoder
from dlx.data.encoding.statistics import TrainingRows
from dlx.recipes.lists import are_tags
from tests.helpers import exported_predictions, load_file

pytestmark = pytest.mark.usefixtures("no_plots")

GENRES = [
    "drama",
    "crime",
    "film noir",
    "sci-fi",
    "children's",
    "comédie",
    "c++",
    "fussball",
    *(f"genre{n}" for n in range(15)),
]
QUICK = {"data.target": "y", "training.epochs": 20, "training.learning_rate": 0.02, "model.layers": [8]}
SPELLINGS = {
    **{mark: mark.join for mark in (";", ", ", "|", " | ")},
    "capitals": lambda tags: ";".join(tags).upper(),
    "json": json.dumps,
    "python": str,
    "tuple": lambda tags: str(tuple(tags)),
    "numpy": lambda tags: str(np.array(tags)),
    "postgres": lambda tags: "{" + ",".join(tags) + "}",
}


def films(rows, seed=0):
    rng = np.random.default_rng(seed)
    lists = [rng.choice(GENRES, rng.integers(0, 6), replace=False).tolist() for _ in range(rows)]
    liked = [bool({*tags} & {*GENRES[:5]}) for tags in lists]
    return pd.DataFrame({"genres": lists, "length": rng.normal(size=rows).round(2), "y": np.where(liked, "up", "down")})


def spelt(frame, spelling=";"):
    return frame.assign(genres=frame.genres.map(SPELLINGS[spelling]))


@pytest.mark.parametrize("spelling", [*SPELLINGS, "parquet"])
def test_each_tag_is_an_input_however_the_lists_are_written(spelling):
    frame = films(300)[["genres", "y"]]
    frame.at[7, "genres"] = GENRES  # more than a row has slots for
    if spelling == "parquet":
        frame.to_parquet("t.parquet")
        dataset = load_file("t.parquet")
    else:
        spelt(frame, spelling).to_csv("t.csv", index=False)
        dataset = load_file("t.csv", tags="genres")
        assert are_tags(list(set(spelt(frame, spelling).genres)))
    rows = TrainingRows(dataset, np.arange(300))
    encoder = fit_encoder(rows, load_config({"data": {"path": "-"}}).data)
    expected = MultiLabelBinarizer(classes=encoder.inputs.columns[0].tags).fit_transform(frame.genres)
    assert expected.shape[1] == len(GENRES)
    np.testing.assert_array_equal(encoded_rows(rows, encoder), expected)


@pytest.mark.parametrize(("vocabulary", "sizes", "order"), [(200, (3, 4), list), (12, (1, 4), sorted)])
def test_commas_part_tags_that_are_alike_in_number_or_sorted(vocabulary, sizes, order):
    rng, tags = np.random.default_rng(0), [f"tag{number}" for number in range(vocabulary)]
    assert are_tags(sorted({",".join(order(rng.choice(tags, rng.integers(*sizes), False))) for _ in range(900)}))


def test_names_places_and_sentences_are_not_tags():
    rng = np.random.default_rng(0)

    def drawn(form, *sizes):
        return {form.format(*rng.integers(0, sizes)) for _ in range(600)}

    for levels in (
        drawn("Smith{}, John{}", 40, 30),
        drawn("Name{}, Name{}", 100, 100),
        drawn("Smith{}, John{}", 40, 30) | drawn("Smith{}, John{}, Jr.", 10, 10),
        drawn("Town{}, State{}, Land{}", 90, 20, 3) | drawn("Town{}, State{}", 90, 20),
        drawn("good food{}, slow service{}, fair price{}", 9, 9, 9),
        drawn("we waited for {} minutes; the soup was number {} on the menu", 30, 30),
        {"Married, spouse present", "Married, spouse absent", "Single", "Widowed"},
    ):
        assert not are_tags(sorted(levels))


@pytest.mark.parametrize("as_lists", [False, True])
def test_init_finds_tags_and_every_verb_takes_them(as_lists):
    frame, new = films(600), films(100, seed=1)
    frame.at[3, "genres"] = ["drama", "someone rare"]
    config = dlx.init(frame if as_lists else spelt(frame), "y", overrides=["training.epochs=20"])
    assert load_config(config).data.tags == ["genres"]
    run = dlx.train(config)
    assert dlx.evaluate(run, new).error < 0.03 and dlx.explain(run).columns[0].name == "genres"
    assert dlx.diagnose(run, quick=True).verdict
    assert b"someone" not in np.load(run.run / "model.npz")["description"].tobytes()
    assert "someone" not in Path(run.run / "schema.json").read_text()

    expected = dlx.predict(run, new).probabilities
    unseen = [f"new{number}" for number in range(40)]
    shuffled = new.assign(genres=[[*unseen[: row % 41], *tags[::-1]] for row, tags in enumerate(new.genres)])
    np.testing.assert_array_equal(dlx.predict(run, spelt(shuffled, "|")).probabilities, expected)


def test_both_exports_read_the_raw_lists():
    frame = films(400).assign(y=lambda films: [sum(map(GENRES.index, tags)) + 50.5 for tags in films.genres])
    run = dlx.train(None, QUICK | {"data.tags": "genres"}, data=spelt(frame))
    new = pd.concat([spelt(films(20, seed=1), spelling) for spelling in SPELLINGS if spelling != "json"])
    new["genres"] = new.genres.str.replace("fussball", "Fußball")
    for exported in exported_predictions(run, new):
        np.testing.assert_allclose(exported, dlx.predict(run, new).prediction, rtol=1e-4)


def test_an_estimator_finds_tags():
    frame, new = spelt(films(500)), spelt(films(100, seed=1))
    fitted = dlx.Classifier({"training.epochs": 20}).fit(frame.drop(columns="y"), frame.y)
    assert fitted.score(new.drop(columns="y"), new.y) > 0.95


def test_tags_that_are_all_empty_or_unique_do_no_harm():
    frame = films(200).assign(genres=["", *(f"a{n};b{n}" for n in range(199))], y=lambda films: films.length > 0)
    assert dlx.train(None, QUICK | {"data.tags": "genres"}, data=frame).dev.error < 0.15


@pytest.mark.parametrize(("settings", "message"), [({"tags": "y"}, "is the target"), ({"text": "genres"}, "both name")])
def test_a_setting_that_makes_no_sense_is_refused(settings, message):
    spelt(films(50)).to_csv("t.csv", index=False)
    with pytest.raises(dlx.InputError, match=message):
        load_file("t.csv", **{"tags": "genres"} | settings)
