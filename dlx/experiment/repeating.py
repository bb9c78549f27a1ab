"""A run's config, in a form that gives its split again."""

from ..config.config import Config
from ..store.run import Run


def repeating_config(run: Run) -> Config:
    """The run that a split was taken from may since have gone, and the oldest splits follow from no config."""
    config = run.config()
    if not run.is_forecast and (config.split.like or not run.stored_split().rows):
        return config.changed({"split.like": str(run.path.resolve())})
    return config
