import json
from pathlib import Path

import numpy as np
import pytest

import dlx
from dlx.config.loading import load_config
from tests.helpers import cli, customers, image_folder


def test_ids_text_constants_and_leaks_are_dropped_with_their_reasons():
    frame, rng = customers(500), np.random.default_rng(1)
    frame = frame.assign(
        row=np.arange(500),
        code=[f"C{i:05}" for i in range(500)],
        comment=[" ".join(rng.choice(list("abcdefgh"), 9)) for _ in range(500)],
        country="NL",
        outcome=frame.churned.map({"yes": "gone", "no": "here"}),
        fee=np.where(frame.churned == "yes", rng.random(500), np.nan),
        hint=(frame.churned == "yes") + rng.normal(0, 0.2, 500),
    )
    frame.to_csv("my data.csv", index=False)
    result = dlx.init("my data.csv", "Churned")
    notes = {column.name: column.note for column in result.columns if column.note}
    assert load_config("my data.yaml").data.drop == ["row", "code", "comment", "country", "outcome", "fee"]
    assert (
        "ID" in notes["row"]
        and "words predict nothing" in notes["comment"]
        and "gives the target away" in notes["hint"]
    )
    assert len(notes) == 7 and all(name in Path("my data.yaml").read_text() for name in notes)


def test_the_config_trains_from_its_own_place(no_plots):
    customers(300).to_csv("t.csv", index=False)
    result = dlx.init("t.csv", "age", "configs/t.yaml", ["training.epochs=3"])
    assert result.task == "regression" and "path: ../t.csv" in result.config.read_text()
    assert dlx.train(result).epochs == 3
    with pytest.raises(dlx.InputError, match="--force"):
        dlx.init("t.csv", "age", "configs/t.yaml")


def test_with_a_rare_class_the_model_still_ranks_the_rows(no_plots):
    frame = customers(1500)
    frame["churned"] = np.random.default_rng(3).random(1500) < 0.2 * (frame.age > 60)
    assert dlx.evaluate(dlx.train(dlx.init(frame, "churned"))).auc > 0.75


def test_a_frame_is_saved_beside_its_config(no_plots):
    assert dlx.train(dlx.init(customers(100), "churned"), ["training.epochs=1"]).train.rows == 80


def test_without_a_target_the_columns_are_listed():
    Path("t.csv").write_text("Report\n\n" + customers(30).to_csv(index=False, sep=";"))
    assert "'age', 'spend', 'plan'" in json.loads(cli("init", "t.csv", "--json", status=2).stdout)["message"]


def test_an_image_folder_goes_through_every_verb():
    image_folder("pets/train", side=40)
    image_folder("pets/test", count=5, side=25, seed=1)
    run = dlx.train(dlx.init("pets"), ["training.epochs=10", "model.layers=[8]"]).run
    assert (run / "plots/augmented_samples.png").exists()
    assert dlx.evaluate(run).error == 0
    predicted = dlx.predict(run, "pets/test")
    assert list(predicted.prediction) == [name.split("/")[0] for name in predicted.carried["file"]]
    assert dlx.curve(run, sizes=[8, 16], repeats=1).points[-1].dev_error == 0
    found = dlx.diagnose(run, budget=4, jobs=1)  # what there is time for depends on the machine
    assert any("moving the images" in name for name in (*found.untried, *(own.name for own in found.remedies)))
