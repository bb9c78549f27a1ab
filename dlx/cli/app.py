"""The commands."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import dlx

from ..collector import collect_rarely
from .session import Session, fail_usage

app = typer.Typer(
    help="Train a neural network from a YAML file, and learn why it is not better.",
    epilog="Example: dlx train builtin:spirals model.layers=2 && dlx diagnose",
    no_args_is_help=True,
    rich_markup_mode=None,  # plain help appears at once
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

Config = Annotated[str, Argument(metavar="CONFIG", help="A YAML file, or a built-in set such as builtin:digits.")]
Settings = Annotated[
    list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Overrides, such as regularizer.l2=0.7.")
]
Run = Annotated[Path, Argument(metavar="RUN", help="A run directory.")]
NewestRun = Annotated[Path | None, Argument(metavar="[RUN]", help="A run directory. By default, the newest.")]
RunAndPaths = Annotated[
    list[str] | None,
    Argument(
        metavar="[RUN] [KEY=PATH]...",
        help="A run directory; by default the newest. If its data has moved, data.path=PATH says where to.",
    ),
]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Write exactly here, rather than under runs/.")]
Force = Annotated[bool, Option("--force", help="Replace what is there.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, help="Processes to train in. By default, one per core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")]
Budget = Annotated[float, Option(metavar="SECONDS", help="Time to spend.")]
Repeats = Annotated[int, Option(min=1, help="Seeds for each point.")]


def command(example: str) -> Callable[[Any], Any]:
    return app.command(epilog=f"\b\nExample:\n  {example}")


@command("dlx init churn.csv --target churned\n  dlx init sales.csv --target sales --horizon 13")
def init(
    data: Annotated[str, Argument(metavar="DATA", help="A table, image folder, .npz or IDX file.")],
    settings: Settings = None,
    target: Annotated[list[str] | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
    horizon: Annotated[int | None, Option(metavar="N", min=1, help="Forecast its next N steps in time.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="CONFIG", help="By default, ./<stem>.yaml.")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Look at the data, and write a config for it."""
    if len(targets := list(dict.fromkeys(target or ()))) > 1:
        raise typer.BadParameter(
            f"--target was given {len(targets)} times, and a run predicts one column. Make a config for each, "
            "and list the others in its data.drop."
        )
    with Session(json) as session:
        column = targets[0] if targets else None
        session.show(dlx.init(data, column, output, settings or (), horizon=horizon, force=force))


@command("dlx train churn.yaml regularizer.keep_prob=0.8")
def train(config: Config, settings: Settings = None, out: Out = None, force: Force = False, json: Json = False) -> None:
    """Train a model, and write a run directory."""
    with Session(json) as session:
        session.show(dlx.train(config, settings or (), out=out, force=force, progress=session.progress))


@command("dlx diagnose runs/churn-001 --bayes-error 0.05")
def diagnose(
    arguments: RunAndPaths = None,
    quick: Annotated[bool, Option("--quick", help="Only read what is stored.")] = False,
    everything: Annotated[bool, Option("--all", help="Show the ladder, every remedy and every note.")] = False,
    bayes_error: Annotated[float | None, Option(metavar="X", help="The best achievable error, if known.")] = None,
    budget: Budget = 120,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Test each remedy by retraining, and write next.yaml."""
    paths, settings = _paths_and_settings(arguments, most=1)
    with Session(json) as session:
        options = session.workers(jobs, cluster, quick=quick, bayes_error=bayes_error, budget=budget)
        session.show(dlx.diagnose(paths[0] if paths else None, settings, **options), everything=everything)


@command("dlx curve runs/churn-001\n  dlx curve churn.yaml --over regularizer.l2=0,0.1,1,10")
def curve(
    sources: Annotated[list[str] | None, Argument(metavar="[RUN or CONFIG]... [KEY=VALUE]...")] = None,
    sizes: Annotated[str | None, Option(metavar="N,N", help="Training rows, or shares of them.")] = None,
    repeats: Repeats = 3,
    over: Annotated[str | None, Option(metavar="KEY=A,B,C", help="Vary this setting, not the rows.")] = None,
    out: Out = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Draw the score against training rows, or one setting."""
    try:
        rows = None if sizes is None else [float(size) for size in sizes.split(",")]
    except ValueError:
        raise typer.BadParameter("--sizes takes numbers, such as 100,200,400") from None
    paths, settings = _paths_and_settings(sources)
    with Session(json) as session:
        options = session.workers(jobs, cluster, out=out, force=force)
        session.show(dlx.curve(*paths, sizes=rows, repeats=repeats, over=over, overrides=settings, **options))


@command("dlx sweep churn.yaml regularizer.l2=0,1,10 training.learning_rate=log:1e-4..1e-2 --samples 30")
def sweep(
    config: Config,
    space: Annotated[list[str], Argument(metavar="KEY=A,B...", help="A list A,B; a range A..B; or log:A..B.")],
    samples: Annotated[int | None, Option(min=1, help="Try this many at random. With a range, 20 by default.")] = None,
    repeats: Repeats = 1,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate over train and dev.")] = None,
    early_drop: Annotated[bool, Option(help="Drop clear losers after a third of their epochs.")] = True,
    out: Out = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Search a grid or at random, and write best.yaml."""
    with Session(json) as session:
        options = session.workers(jobs, cluster, out=out, force=force, early_drop=early_drop)
        session.show(dlx.sweep(config, space, samples=samples, repeats=repeats, folds=folds, **options))


@command("dlx tune churn.yaml --budget 60")
def tune(
    config: Config,
    settings: Settings = None,
    budget: Budget = 300,
    out: Out = None,
    force: Force = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Diagnose and apply, until nothing helps."""
    with Session(json) as session:
        options = session.workers(jobs, cluster)
        session.show(dlx.tune(config, settings or (), budget=budget, out=out, force=force, **options))


@command("dlx resume runs/churn-001")
def resume(arguments: RunAndPaths = None, jobs: Jobs = None, cluster: Cluster = None, json: Json = False) -> None:
    """Finish an interrupted run, sweep or tune."""
    paths, settings = _paths_and_settings(arguments, most=1)
    with Session(json) as session:
        session.show(dlx.resume(paths[0] if paths else None, settings, **session.workers(jobs, cluster)))


@command("dlx explain runs/churn-002")
def explain(
    arguments: RunAndPaths = None,
    repeats: Annotated[int, Option(min=1, help="Shuffles of each column.")] = 5,
    json: Json = False,
) -> None:
    """Show which columns matter, and how."""
    paths, settings = _paths_and_settings(arguments, most=1)
    with Session(json) as session:
        session.show(dlx.explain(paths[0] if paths else None, settings, repeats=repeats, progress=session.progress))


@command("dlx evaluate runs/churn-002")
def evaluate(
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN] [DATA] [KEY=VALUE]...",
            help="A run directory, by default the newest; other labelled data; data.path=PATH if the run's has moved.",
        ),
    ] = None,
    range: Annotated[
        float | None, Option(metavar="P", help="Check a regression's ranges at this level, not 0.9.")
    ] = None,
    json: Json = False,
) -> None:
    """Score the test set, or another labelled file."""
    paths, settings = _paths_and_settings(arguments, most=2)
    run, data, *_ = *paths, None, None
    with Session(json) as session:
        session.show(dlx.evaluate(run, data, settings, range=range, progress=session.progress))


@command("dlx refit runs/churn-002 march.csv")
def refit(
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN] [DATA]... [KEY=PATH]...",
            help="A run directory, by default the newest; more labelled files; data.path=PATH if the run's has moved.",
        ),
    ] = None,
    out: Out = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Train a run's recipe on every row, as a new run."""
    paths, settings = _paths_and_settings(arguments)
    run = paths.pop(0) if paths and not Path(paths[0]).is_file() else None
    with Session(json) as session:
        session.show(dlx.refit(run, *paths, overrides=settings, out=out, force=force, progress=session.progress))


@command("dlx predict runs/churn-002 new.csv --id customer -o scored.csv")
def predict(
    run: Run,
    data: Annotated[str, Argument(metavar="DATA", help="Raw rows or images, as for training.")],
    settings: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Such as data.encoding=cp1252.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    id: Annotated[list[str] | None, Option("--id", metavar="COLUMN", help="Copy this column to the output.")] = None,
    range: Annotated[
        float | None, Option(metavar="P", help="For a regression, add `low` and `high`: 0.9 gives 90% ranges.")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Predict for new rows, with calibrated probabilities or ranges."""
    with Session(json) as session:
        destination = output or (None if json else sys.stdout.buffer)
        # A live bar would be drawn among rows that go to the terminal.
        progress = session.progress if output or not sys.stdout.isatty() else dlx.Progress()
        options: dict[str, Any] = {"id": id or (), "range": range, "force": force, "progress": progress}
        session.show(dlx.predict(run, data, destination, settings or (), **options))


@command("dlx forecast --range 0.9 -o next_quarter.csv\n  dlx forecast runs/sales-001 newer.csv --future prices.csv")
def forecast(
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN] [HISTORY] [KEY=VALUE]...",
            help="A forecast's run, by default the newest; a history, by default its own; such as data.decimal=comma.",
        ),
    ] = None,
    future: Annotated[
        Path | None, Option(metavar="FILE", help="The coming values of the columns in forecast.known.")
    ] = None,
    range: Annotated[float | None, Option(metavar="P", help="Add `low` and `high`: 0.9 gives 90% ranges.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Forecast the steps that follow a history."""
    paths, settings = _paths_and_settings(arguments, most=2)
    run = paths.pop(0) if len(paths) == 2 or (paths and not Path(paths[0]).is_file()) else None
    with Session(json) as session:
        destination = output or (None if json else sys.stdout.buffer)
        options: dict[str, Any] = {"future": future, "range": range, "force": force}
        session.show(dlx.forecast(run, paths[0] if paths else None, destination, settings, **options))


@command("dlx compare runs/churn-001 runs/churn-002")
def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="Each is compared with the first.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="PNG", help="Where to draw the curves.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Show what differs between runs, and if it matters."""
    with Session(json) as session:
        session.show(dlx.compare(*runs, output=output, force=force))


@command("dlx runs --sort dev_score")
def runs(
    folder: Annotated[Path, Argument(metavar="[FOLDER]")] = Path("runs"),
    sort: Annotated[str, Option(metavar="COLUMN", help="Such as dev_score (best first), seconds or run.")] = "created",
    reverse: Annotated[bool, Option("--reverse", help="The other way round.")] = False,
    json: Json = False,
) -> None:
    """List the runs, with the kept epoch's figures."""
    with Session(json) as session:
        session.show(dlx.runs(folder, sort=sort, reverse=reverse))


@command("dlx export runs/churn-002 --format onnx -o churn.onnx")
def export(
    format: Annotated[str, Option(metavar="onnx|numpy", help="A file for any ONNX runtime, or a NumPy-only folder.")],
    output: Annotated[Path, Option("--output", "-o", metavar="PATH")],
    run: NewestRun = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a model that runs without dlx."""
    with Session(json) as session:
        session.show(dlx.export(run, format, output, force=force))


@command("dlx gradcheck churn.yaml model.activation=tanh")
def gradcheck(
    arguments: Annotated[list[str] | None, Argument(metavar="[CONFIG] [KEY=VALUE]...")] = None,
    plant: Annotated[
        str | None, Option(metavar="TENSOR", help="Spoil this gradient, such as W2, to see it found.")
    ] = None,
    json: Json = False,
) -> None:
    """Check backprop against finite differences.

    With no config, it checks every activation, loss and regularizer.
    """
    paths, settings = _paths_and_settings(arguments, most=1)
    with Session(json) as session:
        session.show(result := dlx.gradcheck(paths[0] if paths else None, settings, plant=plant))
    raise typer.Exit(0 if result.passed else 1)


@command("dlx schema > dlx.schema.json")
def schema(json: Json = False) -> None:
    """Print the config's JSON Schema, for editors."""
    from ..config.config import Config

    with Session(json=True) as session:
        session.show(Config.model_json_schema())


def _show_version(asked: bool) -> None:
    if asked:
        print(f"dlx {dlx.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _paths_and_settings(arguments: list[str] | None, most: int | None = None) -> tuple[list[str], list[str]]:
    settings = [
        text
        for text in arguments or ()
        if "=" in text
        and not text.startswith("builtin:")
        and not any(os.path.lexists(Path(folder, text)) for folder in (".", "runs"))
    ]
    paths = [text for text in arguments or () if text not in settings]
    if most is not None and len(paths) > most:
        raise typer.BadParameter(f"{paths[most]!r} is one argument too many. Settings are written KEY=VALUE.")
    return paths, settings


def main() -> None:
    collect_rarely()
    try:
        app(prog_name="dlx")
    except SystemExit as ending:
        # The parser has told a person what is wrong with the arguments. A script wants its one object too.
        if "--json" in sys.argv and hasattr(ending.__context__, "format_message"):
            fail_usage(ending.__context__.format_message())  # type: ignore[union-attr]
        raise
