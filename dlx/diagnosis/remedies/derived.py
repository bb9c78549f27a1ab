"""Remedies in the data itself: inputs that are derived from the columns, and cells that mean unknown."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...checks.faults.fault import Fault
from ...errors import listing
from ..screening.screen import Lead, screen
from .probe import Change, Probe, Situation

_probe = partial(Probe, "high_bias", of_the_inputs=True)
_MOST_BLANKED_ALONE = 2
_PRIOR = 8.0  # the screen has seen that it explains something, which is more than any setting can say


def probes(situation: Situation) -> Iterator[Probe]:
    if situation.config.model.weights:  # those weights were fitted to the inputs as they are
        return
    mendable = [fault for fault in situation.faults if fault.missing]
    yield from _of_derived_inputs(situation, mendable)
    alone = [[fault] for fault in mendable[:_MOST_BLANKED_ALONE]]
    for faults in [mendable, *alone] if len(mendable) > 1 else alone:
        columns = listing(dict.fromkeys(name for fault in faults for name in fault.columns), 3)
        yield _probe(_blanking(situation, faults), 2, name=f"suspect values in {columns} read as unknown")


def can_screen(situation: Situation) -> bool:
    columns = situation.experiment.dataset.inputs.columns
    return situation.held_out is not None and len(columns) > 1 and not situation.config.model.weights


def _of_derived_inputs(situation: Situation, mendable: Sequence[Fault]) -> Iterator[Probe]:
    if not (leads := _leads(situation, mendable)):
        return
    best, *others = leads
    yield replace(_deriving(situation, [best], mendable), foreseen=True)
    yield from (_deriving(situation, [lead], mendable) for lead in others)
    if others:
        yield _deriving(situation, leads, mendable)


def _leads(situation: Situation, mendable: Sequence[Fault]) -> list[Lead]:
    if situation.held_out is None:
        return []
    experiment, settings = situation.experiment, situation.config.changed(_blanking(situation, mendable)).data
    dataset = experiment.dataset_for(situation.config)
    return screen(dataset, *situation.held_out, experiment.split.units, settings, situation.faults)


def _deriving(situation: Situation, leads: Sequence[Lead], mendable: Sequence[Fault]) -> Probe:
    data, dataset = situation.config.data, situation.experiment.dataset_for(situation.config)
    taken = [*(column.name for column in dataset.inputs.columns), *data.drop, dataset.task.target]
    taken += filter(None, [data.weight, situation.experiment.config.split.group])
    added: dict[str, str] = {}
    for lead in leads:
        added[lead.candidate.name([*taken, *data.derived, *added])] = lead.candidate.formula
    sources = {name for lead in leads for name in lead.columns}
    change = {"data.derived": data.derived | added} | _blanking(situation, mendable, sources)
    if any(lead.candidate.levels > data.max_levels for lead in leads):
        change["data.target_statistics"] = True
    name = f"the derived input{'s' * (len(added) > 1)} {listing(added)}"
    return _probe(change, _PRIOR, name=name, finding=" ".join(lead.sentence for lead in leads))


def _blanking(situation: Situation, faults: Sequence[Fault], only: Collection[str] | None = None) -> Change:
    """The config's data.missing with these faults' values too, in all their columns or only in some."""
    missing = dict(situation.config.data.missing)
    for fault in faults:
        for name, values in fault.missing.items():
            if only is None or name in only:
                missing[name] = [*missing.get(name, []), *values]
    return {"data.missing": missing}
