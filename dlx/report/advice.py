"""What to run next."""

import shlex
from pathlib import Path
from typing import NamedTuple

from ..diagnosis.diagnosis import Diagnosis
from ..store.run import NEXT


class Step(NamedTuple):
    command: str
    purpose: str


def next_step(run: Path, diagnosis: Diagnosis) -> Step:
    def command(verb: str, path: Path = run) -> str:
        return f"dlx {verb} {shlex.quote(str(path))}"

    if diagnosis.next:
        return Step(command("train", run / NEXT), f"applies {diagnosis.next.name}")
    if diagnosis.verdict == "good_fit":
        return Step(command("evaluate"), "scores the test set, once you are done choosing")
    if not diagnosis.tested:
        return Step(command("diagnose"), "retrains with each remedy, and reports what it gains")
    if diagnosis.untried:
        return Step(f"{command('diagnose')} --budget 600", "goes on with the remedies that there was no time for")
    return Step(command("curve"), "shows whether more data would help")
