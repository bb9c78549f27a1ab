import json
import os
import pty
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import dlx
from dlx.cli.app import app
from dlx.engine.formulas import updates
from tests.helpers import DLX, cli, customers

COMMANDS = [command.callback.__name__ for command in app.registered_commands]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_and_each_command_a_verb(name):
    text = CliRunner().invoke(app, [name, "--help"]).output
    assert f"dlx {name}" in text.split("Example:")[1] and "--json" in text
    assert name == "schema" or callable(getattr(dlx, name))


def test_help_imports_nothing_heavy():
    script = "import sys, dlx.cli.app; print(*{'numpy', 'pydantic', 'rich', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_shell_completion():
    assert (
        cli(env=os.environ | {"_DLX_COMPLETE": "complete_bash", "COMP_WORDS": "dlx di", "COMP_CWORD": "1"}).stdout
        == "diagnose\n"
    )


def test_json_is_one_object_on_stdout():
    customers(100).to_csv("t.csv", index=False)
    commands = {
        "init t.csv --target churned": "columns",
        "train t.yaml training.epochs=3": "dev",
        "diagnose --quick": "verdict",
        "curve --sizes 20,40 --repeats 1": "forecast",
        "evaluate": "auc",
        "predict runs/t-001 t.csv": "prediction",
        "sweep t.yaml seed=0,1 training.epochs=2": "best",
        "compare runs/t-001 runs/t-001": "settings",
        "resume runs/t-001": "run",
        "runs": "runs",
        "export runs/t-001 --format numpy -o m": "output",
        "gradcheck": "passed",
    }
    for command, key in commands.items():
        result = CliRunner().invoke(app, [*command.split(), "--json"])
        assert key in json.loads(result.stdout), command


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("train nowhere.yaml", 2, "nowhere.yaml"),
        ("train", 2, "CONFIG"),
        ("curve --sizes a,b", 2, "--sizes"),
        ("diagnose", 2, "no finished run"),
        ("train builtin:moons training.learning_rate=1e9", 1, "diverged"),
    ],
)
def test_failures_have_a_status_and_a_message(command, status, words):
    done = cli(*command.split(), "--json", status=status)
    assert json.loads(done.stdout).keys() == {"error", "message"} and words in done.stdout and words in done.stderr


def test_a_second_target_is_refused():
    customers(100).to_csv("c.csv", index=False)
    result = CliRunner().invoke(app, ["init", "c.csv", "--target", "churned", "--target", "age"])
    assert result.exit_code == 2 and "one column" in result.output and not Path("c.yaml").exists()


def test_refit_takes_a_file_for_the_newest_run(no_plots):
    customers(300)[:200].to_csv("c.csv", index=False)
    customers(300)[200:].to_csv("more.csv", index=False)
    dlx.train({"data": {"path": "c.csv", "target": "churned"}, "training": {"epochs": 2}})
    assert "dlx refit runs" in CliRunner().invoke(app, ["evaluate"]).output
    result = CliRunner().invoke(app, ["refit", "more.csv", "--json"])
    assert json.loads(result.stdout)["final_model"]["rows"] == 300


def test_a_failed_gradient_check_names_the_layer(edit_engine):
    edit_engine(updates, "with_l2", lambda g, w, l2: g)
    result = CliRunner().invoke(app, ["gradcheck", "builtin:moons", "regularizer.l2=50", "model.layers=[3]"])
    assert result.exit_code == 1 and "wrong in layer 2" in result.output


@pytest.mark.parametrize(
    "command",
    [
        "train builtin:moons model.layers=[1000000,1000000]",
        "train builtin:moons model.layers=[12000,12000]",
        "train builtin:moons data.max_levels=99999999",
        "train builtin:digits data.image_size=[90000,90000]",
        "train builtin:moons?rows=9999999999",
        "train builtin:regression?rows=9000 data.task=classification",
        "sweep builtin:moons seed=0..1e9 --samples 99999999",
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(command):
    assert (
        "limit"
        in cli(
            *command.split(), status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
        ).stderr
    )
    assert not Path("runs").exists()


def test_labels_cannot_steer_the_terminal():
    customers(60).replace({"yes": "[bold]:smile:", "no": "\x1b[31mred"}).to_csv("t.csv", index=False)
    shown = cli("init", "t.csv", "--target", "churned").stdout
    assert "[bold]:smile:" in shown and "\x1b" not in shown


def test_progress_is_live_in_a_terminal_and_plain_in_a_pipe():
    piped = cli("train", "builtin:penguins")
    assert "epoch 20" in piped.stderr and "\x1b" not in piped.stderr and "Next: dlx" in piped.stdout
    ours, theirs = pty.openpty()
    subprocess.run(
        [*DLX, "train", "builtin:penguins"],
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    assert "\x1b[" in os.read(ours, 10_000).decode(errors="replace")
