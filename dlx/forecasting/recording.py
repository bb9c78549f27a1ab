"""Training a forecast into its run directory, in two fits that each survive Ctrl-C, a kill or a power cut."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..config.writing import config_text
from ..data.readers.builtin import TARGETS
from ..errors import DivergedError, Interrupted
from ..experiment.snapshots import keep_data
from ..model.arrays import from_arrays
from ..model.model import Model
from ..progress import Progress
from ..scoring.metric import Metric
from ..shell import command
from ..store import directory, files
from ..store.checkpoints import Checkpoints
from ..store.directory import Destination
from ..store.migrations import FORMAT
from ..store.run import BACKTESTS, CHECKPOINT, CONFIG, DEV_MODEL, MODEL, Run, RunRecord
from ..training.callbacks import Callback
from ..training.fitted import Fit
from ..training.teams.team import Team, Training
from .backtests import Backtests
from .history.history import History
from .learning import learnt_members
from .model.forecaster import Forecaster
from .model.plan import Cases
from .outcomes import Outcomes
from .study import Study


def create_run(study: Study, destination: Destination) -> Run:
    config, schema = study.config, study.whole.schema
    resolved = {"data.target": config.data.target or TARGETS.get(config.data.path), "metric.name": study.metric.name}
    config = config.changed(resolved | {"data.task": "regression", "forecast.season": list(study.plan.seasons)})

    def fill(run: Run, place: Path) -> None:
        kept, rewritten = keep_data(config, run.path, place, prune=True)
        run.write(schema)
        files.write_text(run / CONFIG, config_text(kept, place))
        prints = {"train": study.fingerprint} | rewritten
        record = RunRecord(FORMAT, "forecast", "running", directory.now(), directory.versions(), 1, prints)
        same_test = (each.record for each in destination.earlier_runs() if study.history is not study.whole)
        looks = [look for each in same_test if each.fingerprints == prints for look in each.all_looks]
        run.write(replace(record, warnings=study.whole.warnings, earlier_looks=looks))

    return destination.create(str(config.name), fill)


@contextmanager
def recording_the_ending(run: Run) -> Iterator[None]:
    with run.training():
        try:
            yield
        except KeyboardInterrupt as interruption:
            run.update(status="interrupted")
            number = getattr(interruption, "signal_number", 2)
            raise Interrupted(f"Interrupted. Go on with: {command('resume', run.path)}", number) from None
        except DivergedError:
            run.update(status="diverged")
            raise
        run.update(status="finished")
        (run / CHECKPOINT).unlink(missing_ok=True)


def trained_forecaster(run: Run, study: Study, progress: Progress) -> tuple[Backtests, Forecaster]:
    """From wherever the run had got to."""

    def learnt(history: History, label: str) -> Model | None:
        progress.start(label, 0)
        return learnt_members(study.config, history, study.plan, [_Following(run, progress)])

    members = backtested_members(run)
    if not members and (members := learnt(study.before_backtests, "Training for the backtests")):
        (run / CHECKPOINT).unlink(missing_ok=True)  # first, so that it is never taken for the next fit's
        run.write_model(members, DEV_MODEL)
    backtests, final = Backtests(study, members), None
    if members and not backtests.fallback and backtests.trust_at(study.history.length - 1):
        progress.say("The backtests are scored. Training again, up to the last row.")
        final = learnt(study.history, "Training")
    forecaster, outcomes = backtests.forecaster(final), backtests.outcomes
    files.write_bundle(run / MODEL, forecaster.arrays(), durable=True)
    stored = {"series": outcomes.cases.series, "origins": outcomes.cases.origins, "truth": outcomes.truth}
    files.write_bundle(run / BACKTESTS, stored | {"predictions": backtests.predictions})
    return backtests, forecaster


def backtested_members(run: Run) -> Model | None:
    if not (run / DEV_MODEL).exists():
        return None
    with files.reading(run / DEV_MODEL):
        return from_arrays(files.read_bundle(run / DEV_MODEL))


def stored_forecaster(run: Run) -> Forecaster:
    with files.reading(run / MODEL):
        return Forecaster.from_arrays(files.read_bundle(run / MODEL))


def stored_backtests(run: Run, metric: Metric) -> tuple[Outcomes, np.ndarray]:
    """With the model's predictions."""
    with files.reading(run / BACKTESTS):
        stored = files.read_bundle(run / BACKTESTS)
        cases = Cases.of_every_step(stored["series"], stored["origins"], stored["truth"].shape[1])
        return Outcomes(cases, stored["truth"], metric), stored["predictions"]


class _Following(Callback):
    """Saves checkpoints, and shows how far a fit is. Its own figures are of examples, and would only mislead."""

    def __init__(self, run: Run, progress: Progress) -> None:
        self.run, self.progress = run, progress

    def measured(self, team: Team) -> None:
        self.progress.update(0, f"{team.kind}, round {team.progress[0]}")

    def start(self, fits: Sequence[Fit]) -> None:
        (self.fit,) = fits
        self.checkpoints = Checkpoints(self.run, self.fit)
        self.checkpoints.restore()

    def should_stop(self, training: Training) -> bool:
        if self.checkpoints.due:
            training.save_states()
            self.checkpoints.save()
        return False
