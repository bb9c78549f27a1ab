"""What sweeps, curves over a setting and tune share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..config.loading import load_config
from ..config.schema import Config
from ..errors import InputError, Interrupted
from ..store.run import Run
from .experiment import SPLIT_KEYS
from .signals import interrupt, on_signal


def varied(config: Config, change: Mapping[str, Any]) -> Config:
    """The config with a change that leaves the split as it is: errors on other rows could not be compared."""
    for key in change:
        if key == "data" or any(f"{key}.".startswith(f"{fixed}.") for fixed in SPLIT_KEYS):
            raise InputError(
                f"{key} cannot be varied: it would change the split, and test rows would train. Give it one value."
            )
    return load_config(config, change)


@contextmanager
def resumable(run: Run) -> Iterator[None]:
    """Marks the run finished at the end of the block, or else says how to go on."""
    with run.training(), on_signal(interrupt):
        try:
            yield
        except Interrupted as interruption:
            run.update(status="interrupted")
            message = f"Interrupted. Finished trials are stored. Go on with: dlx resume {run.path}"
            raise Interrupted(message, interruption.signal_number) from None
        run.update(status="finished")
