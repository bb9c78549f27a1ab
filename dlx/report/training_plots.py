"""Plots of one training: its curves, its layers and its predictions on dev."""

from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import sample
from ..inspection.inspection import Inspection
from ..model.model import Model
from ..scoring.confusion import MATRIX_CLASSES, commonest_confusions, confusion_matrix, reliability
from ..scoring.scores import Scores
from ..store import files
from ..store.run import PICTURES, PLOTS, DevPredictions, Run
from ..tasks.classification import Classification
from ..tasks.regression import Regression
from . import style
from .axes import GREY
from .boundary import draw_boundary
from .style import BLUE, DEV, GREEN, ORANGE, TRAIN, figure, short
from .threshold_plots import draw_thresholds
from .thumbnails import contact_sheet

_CONFUSED_PAIRS = 12
_CALIBRATION_LOGITS = 2**23


def draw(run: Run) -> None:
    model = run.dev_model()
    dev = run.dev_predictions()
    pictures = files.read_bundle(run / PICTURES)
    folder = run / PLOTS
    _learning_curves(folder / "learning_curves.png", run)
    if (inspection := run.read(Inspection)).health:
        _health(folder / "layer_health.png", inspection)
    _OF_TASK[model.task.kind](folder, run, model, dev)
    if "grid" in pictures:
        with figure(folder / "decision_boundary.png", 4.6) as axes:
            draw_boundary(axes, model, pictures)
    if "augmented" in pictures:
        with files.atomic(folder / "augmented_samples.png") as file:
            contact_sheet(pictures["augmented"]).save(file, "png")


def history_columns(run: Run) -> np.ndarray:
    """The history's epochs, costs and losses, and then its scores."""
    names = "epoch", "cost", "train_loss", "dev_loss", "train_score", "dev_score"
    return np.array([attrgetter(*names)(epoch.figures) for epoch in run.history()]).T


def _learning_curves(path: Path, run: Run) -> None:
    scores = run.read(Scores)
    epoch, cost, train_loss, dev_loss, train_score, dev_score = history_columns(run)
    kept = f"kept: {scores.round_name} {scores.best_epoch}"
    with figure(path, 5.6, panels=2) as (losses, errors):
        if not np.allclose(cost, train_loss):
            losses.plot(epoch, cost, color=GREEN, linestyle=":", label="cost (train + penalty)")
        for axes, train, dev in ((losses, train_loss, dev_loss), (errors, train_score, dev_score)):
            axes.plot(epoch, train, **TRAIN)
            axes.plot(epoch, dev, **DEV)
            axes.axvline(scores.best_epoch, color=GREY, linewidth=1, label=kept)
        losses.set_title("Cost and loss" + " of the networks" * (len(scores.kinds) > 1))
        if train_loss.max() > 10 * train_loss.min() > 0:
            style.log_scale(losses, "y")
        losses.legend(loc="upper right")
        finish_scores(errors, scores.judged_by, [train_score, dev_score])
        errors.set_xlabel(scores.round_name)


def finish_scores(axes: Any, metric: Any, curves: list[np.ndarray]) -> None:
    axes.set(title=metric.title, xlabel="epoch")
    style.error_axis(axes.yaxis, metric)
    style.whole_ticks(axes.xaxis)
    # The untrained network's score would squash the part that matters.
    left = [np.nan_to_num(metric.shortfall(curve)) for curve in curves]
    if worst := 1.05 * min(max(curve.max() for curve in left), 3 * max(np.median(curve) for curve in left)):
        axes.set_ylim(metric.clipped(*sorted(map(metric.from_shortfall, (0, worst)))))


def _health(path: Path, inspection: Inspection) -> None:
    start, kept = inspection.health_at_start, inspection.health
    layers = [layer.layer for layer in kept]
    with figure(path, 5.6, panels=3) as (spread, gradient, units):
        for axes, name, title in (
            (spread, "activation_spread", "Activation spread"),
            (gradient, "gradient_norm", "Gradient norm"),
        ):
            before, after = (np.array([getattr(layer, name) or np.nan for layer in moment]) for moment in (start, kept))
            axes.plot(layers, before, color=GREY, linestyle="--", marker="s", label="at the start")
            axes.plot(layers, after, color=BLUE, marker="o", label="kept weights")
            axes.set_title(title)
            if np.nanmax([0, *before, *after]) > 30 * np.nanmin([np.inf, *before, *after]):
                style.log_scale(axes, "y")
            else:
                axes.set_ylim(bottom=0)
                axes.locator_params("y", nbins=3)
        spread.legend(loc="lower right", bbox_to_anchor=(1, 0.93), ncols=2, frameon=False)
        units.plot(layers[:-1], [layer.dead for layer in kept[:-1]], color=ORANGE, marker="v", label="dead")
        units.plot(
            layers[:-1],
            [layer.saturated for layer in kept[:-1]],
            color=GREEN,
            marker="^",
            linestyle="--",
            label="saturated",
        )
        units.set(title="Idle units", xlabel="layer (the last is the output)", ylim=(-0.08, 1.05))
        units.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
        units.legend(loc="lower right", bbox_to_anchor=(1, 0.93), ncols=2, frameon=False)
        style.whole_ticks(units.xaxis)


def _confusion(path: Path, model: Model, dev: DevPredictions) -> None:
    classes, predicted, title = model.task.classes, model.task.decisions(dev.logits), "Confusion on dev"
    shown = np.arange(len(classes))
    if len(classes) > MATRIX_CLASSES:
        pairs = commonest_confusions(dev.y, predicted, _CONFUSED_PAIRS)
        shown = np.unique([pair[:2] for pair in pairs]) if pairs else shown[:_CONFUSED_PAIRS]
        title = f"Most confused on dev, of {len(classes):,} classes"
    places = np.full(len(classes), len(shown))  # the classes that are not shown share a last row and column
    places[shown] = np.arange(len(shown))
    counts = confusion_matrix(places[dev.y], places[predicted], len(shown) + 1, dev.weights)
    counts, shares = counts[:-1, :-1], (counts / np.maximum(1e-300, counts.sum(axis=1, keepdims=True)))[:-1, :-1]
    classes = tuple(classes[index] for index in shown)
    ticks = range(0, len(classes), -(-len(classes) // 26))
    names = [short(classes[index], 14) for index in ticks]
    room = 0.075 * max(map(len, names))
    slanted = len(names) * room > 3.5
    with figure(
        path, min(5.6, 2.6 + 0.3 * len(classes)) + room * slanted / 2, left=0.6 + room, bottom=0.55 + room * slanted
    ) as axes:
        # On a square-root scale, or the mistakes would be too pale to see beside the diagonal.
        axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        axes.set(title=title, xlabel="predicted", ylabel="true")
        axes.set_xticks(ticks, names, rotation=90 * slanted, fontsize=9)
        axes.set_yticks(ticks, names, fontsize=9)
        axes.grid(False)
        for row, column in zip(*counts.nonzero(), strict=True) if len(classes) <= 12 else ():
            color = "white" if shares[row, column] > 0.35 else style.INK
            count = f"{counts[row, column]:,.0f}" if counts.max() > 100 else f"{counts[row, column]:.3g}"
            axes.text(column, row, count, ha="center", va="center", color=color, fontsize=9)


def _calibration(path: Path, model: Model, dev: DevPredictions) -> None:
    shown = sample(np.arange(len(dev.y)), _CALIBRATION_LOGITS // dev.logits.shape[1])
    y, weights, _ = dev.truth.at(shown)
    stated, observed, rows = np.array(reliability(model.task.probabilities(dev.logits[shown]), y, weights)).T
    classes = model.task.classes
    with figure(path) as axes:
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=1)
        axes.scatter(stated, observed, s=15 + 200 * rows / rows.max(), color=BLUE, zorder=3, clip_on=False)
        of = repr(short(classes[1])) if len(classes) == 2 else "the predicted class"
        axes.set(title="Calibration on dev", xlabel=f"stated probability of {of}", ylabel="how often it was so")


def _residuals(path: Path, model: Model, dev: DevPredictions) -> None:
    rows = sample(np.arange(len(dev.y)), 3000)
    predicted = model.task.decisions(dev.logits[rows])
    with figure(path, left=1.15) as axes:
        axes.axhline(0, color=GREY, linewidth=1)
        axes.plot(predicted, dev.y[rows] - predicted, ".", color=BLUE, alpha=0.4, markeredgewidth=0, markersize=7)
        axes.set(
            title="Residuals on dev", xlabel=f"predicted {short(model.task.target, 40)}", ylabel="true − predicted"
        )
        axes.locator_params(nbins=5)


def _of_classes(folder: Path, run: Run, model: Model, dev: DevPredictions) -> None:
    _confusion(folder / "confusion.png", model, dev)
    _calibration(folder / "calibration.png", model, dev)
    draw_thresholds(folder, run.read(Scores), model, dev)


def _of_a_number(folder: Path, run: Run, model: Model, dev: DevPredictions) -> None:
    _residuals(folder / "residuals.png", model, dev)


_OF_TASK = {Classification.kind: _of_classes, Regression.kind: _of_a_number}
