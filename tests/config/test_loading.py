import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from dlx import InputError
from dlx.config import space, yaml12
from dlx.config.config import Config, setting_is_whole
from dlx.config.loading import load_config
from dlx.config.writing import config_text

DATA = "data:\n  path: d.csv\n"


def load(text, *overrides):
    Path("c.yaml").write_text(text)
    return load_config("c.yaml", overrides)


def test_scalars_read_as_in_yaml_1_2():
    config = load(
        DATA + "  target: no\nseed: 010\nsplit:\n  ratios: 3:1:1\ntraining:\n  learning_rate: 1e-3\n",
        "regularizer.l2=5e-1",
    )
    assert (config.data.target, config.seed, config.split.ratios) == ("no", 10, [0.6, 0.2, 0.2])
    assert (config.training.learning_rate, config.regularizer.l2) == (0.001, 0.5)


def test_defaults_hide_no_regularisation():
    config = load(DATA + "model:\n")
    assert config.name == "c"
    assert (config.regularizer.l1, config.regularizer.l2, config.regularizer.weight_decay, config.keep_probs) == (
        0,
        0,
        0,
        (1, 1),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2\n", "c.yaml, line 4: seed is given twice, first on line 3"),
        (
            "regularizer:\n  keep_porb: 0.5\n",
            "line 4: regularizer.keep_porb is not a setting. Did you mean regularizer.keep_prob?",
        ),
        ("model:\n  keep_prob: 0.5\n", "Did you mean regularizer.keep_prob?"),
        ("split:\n  ratios: [0.6, 0.3, 0.3]\n", "line 4: split.ratios must add up to 1 or 100"),
        ("regularizer:\n  keep_prob: 0\n", "line 4: regularizer.keep_prob must be greater than 0"),
        ("regularizer:\n  keep_prob: [1, 1, 1]\n", "line 4: regularizer.keep_prob has 3 values for 2 hidden layers"),
        ("model:\n  activation: rleu\n", "model.activation must be 'relu', 'sigmoid'"),
        ("training:\n  epochs: true\n", "training.epochs must be a number"),
        ("training:\n  learning_rate: .nan\n", "training.learning_rate must be a finite number"),
        ("model: [1, 2\n", "not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []\n", "is not supported"),
        ("x: " + "[" * 100 + "]" * 100, "limit of 20 levels"),
        (
            "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)),
            "limit of 100,000 values",
        ),
    ],
)
def test_errors_give_place_key_and_fix(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(DATA + text)


def test_paths_follow_the_file_and_overrides_the_working_directory():
    Path("sub").mkdir()
    Path("sub/c.yaml").write_text(DATA)
    config = load_config("sub/c.yaml", ["data.dev_path=dev.csv"])
    assert (Path(config.data.path), Path(config.data.dev_path)) == (Path.cwd() / "sub/d.csv", Path.cwd() / "dev.csv")


@given(st.text(min_size=1), st.floats(1e-12, 1))
def test_written_configs_read_back_the_same(name, rate):
    config = load_config({"name": name, "data": {"path": "d.csv", "drop": [name]}, "training": {"learning_rate": rate}})
    Path("elsewhere").mkdir(exist_ok=True)
    Path("elsewhere/c.yaml").write_text(
        text := config_text(config, Path("elsewhere"), name, {"seed": name}), encoding="utf-8"
    )
    assert load_config("elsewhere/c.yaml") == config
    assert yaml.safe_load(text) == yaml12.parse(text, "").value


def test_the_schema_for_editors_describes_the_settings():
    properties = Config.model_json_schema()["$defs"]["Training"]["properties"]
    assert properties["optimizer"]["enum"] == ["adam", "sgd", "momentum", "muon"]
    assert properties["learning_rate"]["exclusiveMinimum"] == 0


def test_grids_and_ranges():
    grid = space.parse_space(["model.layers=[8],[8,8]", "training.learning_rate=1e-3,1e-2"])
    assert [list(point.values()) for point in space.points(grid, None, 0)] == [
        [[8], 1e-3],
        [[8], 1e-2],
        [[8, 8], 1e-3],
        [[8, 8], 1e-2],
    ]
    ranges = space.parse_space(["training.learning_rate=log:1e-5..1e-1", "training.batch_size=8..64"])
    points = space.points(ranges, 400, 0, filter(setting_is_whole, ranges))
    assert 160 < sum(point["training.learning_rate"] < 1e-3 for point in points) < 240
    assert {type(point["training.batch_size"]) for point in points} == {int}
    with pytest.raises(InputError, match="limit of 10,000"):
        space.points({key: list(range(100)) for key in "abcde"}, None, 0)


@pytest.mark.parametrize(
    ("key", "most"),
    [("model.input_scaling", 100), ("regularizer.augment.rotate", 180), ("regularizer.augment.shear", 80)],
)
def test_a_setting_past_its_limit_is_refused(key, most):
    assert load_config("builtin:digits", {key: most}).get(key) == most
    with pytest.raises(InputError, match=key):
        load_config("builtin:digits", {key: most + 1})
