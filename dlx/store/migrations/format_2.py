"""Reading what format 2 wrote. It judged everything by error, so each `score` is the `error` beside it."""

from collections.abc import Iterator
from typing import Any

from ...config.config import Config

_JUDGED_BY_ERROR = ("0.1.0", "0.2.0")
_ERRORS = {
    "error": "score",
    "train_error": "train_score",
    "dev_error": "dev_score",
    "corrected_error": "corrected_score",
}


def record(file: str, values: Any) -> Any:
    """A JSON record, by the name of its file."""
    for part in _scored_parts(file, values):
        part |= {score: part[error] for error, score in _ERRORS.items() if error in part and score not in part}
        if file in ("metrics.json", "evaluation.json"):
            part.setdefault("score_interval", part["interval"])
        if "expected_error" in part and "expected_score" not in part:
            shift = part["expected_error"] - part["error"]
            part["expected_score"] = part["expected_error"]
            part["expected_interval"] = [max(0.0, end + shift) for end in part["interval"]]
    return values


def _scored_parts(file: str, values: Any) -> Iterator[dict[str, Any]]:
    if file == "metrics.json":
        yield from (values[part] for part in ("train", "train_dev", "dev") if part in values)
        yield from (*values["baselines"].values(), *values.get("at_last_epoch", ()))
    elif file == "evaluation.json":
        yield values
    elif file == "diagnosis.json":
        yield from values["ladder"]
    elif file == "curve.json":
        for curve in (values, *values.get("curves", ())):
            yield from (*curve["points"], *curve["forecast"])
    elif file == "sweep.json":
        yield from (values, values["best"], *values["trials"])


def figures(line: list[Any]) -> list[Any]:
    """A line of a checkpoint's history, which ended with the two errors."""
    return line + line[-2:] if len(line) == 6 else line


def learner(saved: dict[str, Any]) -> dict[str, Any]:
    """A member's part of checkpoint.npz, in which each half of dev held only its own rows' held-out logits."""
    held_out = saved.get("held_out_logits")
    return {"odd_logits": held_out, "even_logits": held_out, "average": None} | saved


def config(release: str, stored: Config) -> Config:
    """Balanced class weights did not yet bring a metric of their own."""
    if release in _JUDGED_BY_ERROR and stored.training.class_weight == "balanced":
        return stored.changed({"metric.name": "error"})
    return stored
