"""The tested diagnosis of a run: its first reading, put to the proof by retraining."""

from dataclasses import replace

from ..experiment.experiment import Experiment
from ..scoring.scores import Scores
from ..search.judge import Judge, automatic_folds
from ..search.runner import Trials
from ..search.trial import Outcome, Trial
from ..store.run import Run
from .diagnosis import Diagnosis, Remedy
from .inspection import Inspection
from .probing import Budget, Probing, situation_of
from .reading import curve_findings
from .subsets import with_subsets
from .verdict import tested_verdict


def retrained(run: Run, trials: Trials, reading: Diagnosis, budget: Budget) -> Diagnosis:
    experiment = trials.experiment
    scores = run.read(Scores)
    diverged = run.record.status == "diverged"
    config, own = experiment.config, Trial(experiment.config, experiment.split)
    if not diverged:
        # The run itself is the first seed of the unchanged config.
        predictions = run.dev_predictions().held_out_predictions
        trials.remember(
            own,
            Outcome(
                "finished", predictions, scores.train.score, scores.train.error, scores.dev.honest_error, scores.epochs
            ),
        )
        if scores.seconds > 1:
            budget = replace(budget, pace=scores.seconds / trials.seconds(own, scores.epochs))

    judge = Judge(trials, automatic_folds(experiment))
    situation = situation_of(
        experiment,
        config,
        config.training.epochs if diverged else scores.epochs,
        scores.stopped_early and not diverged,
    )
    found = Probing(judge, situation, budget, seeds=4 if len(judge.splits) == 1 else 2).run(reading.verdict)
    if found.baseline:
        reading = replace(reading, worthwhile=judge.metric.worthwhile(found.baseline.score))
    diagnosis = tested_verdict(reading, scores, found.remedies, found.best, len(judge.rows), not found.untried)
    # The first reading's other verdicts were guesses, which the remedies have now answered.
    findings = curve_findings(scores, [epoch.figures for epoch in run.history()]) + run.read(Inspection).findings
    findings += _photograph_limit(experiment, scores, found.best)
    diagnosis = replace(diagnosis, untried=found.untried, method=judge.method, findings=findings)
    return diagnosis if diverged else with_subsets(run, trials, diagnosis, budget.deadline())


def _photograph_limit(experiment: Experiment, scores: Scores, best: Remedy | None) -> list[str]:
    image, left = (
        experiment.dataset.inputs.image,
        scores.judged_by.shortfall(scores.dev.honest.score) - (best.gain if best else 0),
    )
    if not image or min(image[:2]) < 16 or left < 0.15 * scores.judged_by.shortfall(scores.baselines.constant.score):
        return []
    return [
        f"Even with the best remedy, about {scores.judged_by.show(left)} {scores.judged_by.label} remains. "
        "On photographs a dense network is itself the limit, as it must learn each pattern anew at every position. "
        "A convolutional or pretrained model is the likely next step."
    ]
