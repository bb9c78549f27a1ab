"""The tested diagnosis of a run: its first reading, put to the proof by retraining."""

from dataclasses import replace

from ..inspection.inspection import Inspection
from ..scoring.scores import Scores
from ..search.runner import Trials
from ..search.trial import Outcome, Trial
from ..search.whole_model import remedies_judge
from ..store.run import Run
from .budget import Clock
from .diagnosis import Diagnosis
from .first_reading import curve_findings
from .probing import Probing
from .remedies.probe import Situation
from .subsets import with_subsets
from .verdict import some_learnt, tested_verdict

_SLOWEST_PACE = 3.0  # to expect. The machine may have been busy then, and the first trials will show


def retrained(run: Run, trials: Trials, reading: Diagnosis, clock: Clock) -> Diagnosis:
    experiment, scores, history = trials.experiment, run.read(Scores), [epoch.figures for epoch in run.history()]
    config, diverged = experiment.config, run.record.status == "diverged"
    if not diverged:  # the run itself is the first seed of the unchanged config
        itself, train = Trial(config, experiment.split), scores.train
        figures = train.score, train.error, scores.dev.honest_error, scores.epochs, history[-1].train_score
        trials.remember(itself, Outcome("finished", run.dev_predictions().held_out_predictions, *figures))
        if scores.seconds > 1:  # it had more cores than a trial does, though it also measured more
            pace = scores.seconds * min(1.5, trials.pool.workers) / trials.seconds(itself, scores.epochs)
            clock.pace = min(pace, _SLOWEST_PACE)

    judge = remedies_judge(trials)
    epochs = config.training.epochs if diverged else max(1, scores.epochs)
    behind_linear = experiment.metric.gain(scores.dev.honest.score, scores.baselines.linear.honest.score)
    beliefs = run.dev_model().task.beliefs(run.dev_predictions().logits)
    situation = Situation(
        experiment,
        config,
        epochs,
        stopped_early=scores.stopped_early and not diverged,
        beaten_by_linear=behind_linear > reading.worthwhile and reading.verdict == "high_variance",
        held_out=None if diverged else (experiment.split.dev, beliefs),
    )
    probing = Probing(judge, situation, clock)
    found = probing.run(reading.verdict)
    if reading.verdict == "not_learning" and not found.best and some_learnt(found, scores):
        # The spread between seeds that learn and seeds that die has hidden every gain.
        found = Probing(judge, replace(situation, died_on_its_seed=True), clock).run(reading.verdict)
    diagnosis = tested_verdict(reading, scores, found, len(judge.rows))
    # The first reading's other signs were guesses, which the remedies have now answered.
    memorising = curve_findings(scores, history) if diagnosis.verdict == "high_variance" else []
    diagnosis = replace(diagnosis, method=judge.method, findings=memorising + run.read(Inspection).findings)
    diagnosis = replace(diagnosis, data_faults=[fault.described for fault in situation.faults])
    return diagnosis if diverged else with_subsets(run, trials, diagnosis, beliefs, clock, probing.effort, epochs)
