"""next.yaml: the config that a diagnosis says to run next."""

import hashlib
import itertools

from ..config.writing import config_text
from ..experiment.repeating import repeating_config
from ..store import files
from ..store.run import NEXT, Run
from .diagnosis import Diagnosis
from .verdict import describe_gain


def write_next(run: Run, diagnosis: Diagnosis) -> None:
    config, best = repeating_config(run), diagnosis.next
    heading = "No remedy was shown to help, so these are the same settings."
    if best:
        gain = "dev got better" if best.before is None else describe_gain(best, diagnosis.judged_by)
        heading = f"With {best.name}, {gain}."
        heading += " That was only screened, and is unconfirmed." * (not best.confirmed)
    was = {key: f"was {config.get(key)}" for key in best.change} if best else {}
    text = config_text(config.changed(best.change if best else {}), run.path, heading, was)

    path = run / NEXT
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() != run.record.written.get(NEXT):
        names = (path.with_name(f"next-edited-{number}.yaml") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))  # the user's edits are not ours to lose
    files.write_text(path, text)
    run.update(written={NEXT: hashlib.sha256(path.read_bytes()).hexdigest()})
