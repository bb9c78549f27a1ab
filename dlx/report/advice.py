"""What to run next."""

from pathlib import Path
from typing import NamedTuple

from ..diagnosis.diagnosis import Diagnosis
from ..shell import command
from ..store.run import NEXT


class Step(NamedTuple):
    command: str
    purpose: str


def next_step(run: Path, diagnosis: Diagnosis, is_refit: bool = False) -> Step:
    if is_refit:
        return Step(command("predict", run, "DATA"), "applies the model to new rows")
    if diagnosis.next:
        return Step(command("train", run / NEXT), f"applies {diagnosis.next.name}")
    if diagnosis.verdict == "good_fit" or (diagnosis.verdict == "plateau" and diagnosis.has_enough_rows):
        return Step(command("evaluate", run), "scores the test set, once you are done choosing")
    if not diagnosis.tested:
        return Step(command("diagnose", run), "retrains with each remedy, and reports what it gains")
    if diagnosis.ran_out_of_time:
        return Step(command("diagnose", run, "--budget", 600), "goes on with the remedies that there was no time for")
    return Step(command("curve", run), "shows whether more data would help")


def next_forecast_step(run: Path, diagnosis: Diagnosis) -> Step:
    if diagnosis.next or (diagnosis.verdict == "not_learning" and not diagnosis.tested):
        return next_step(run, diagnosis)
    return Step(command("forecast", run, "--range", 0.9, "-o", "forecast.csv"), "writes the coming steps, with ranges")
