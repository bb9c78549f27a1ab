"""From a config to what early stopping watches, and how patiently."""

from ..config.config import Config
from ..data.dataset import Dataset
from ..data.splitting.splits import Split
from ..scoring.metric import Metric
from .stopping import Stopping

STEADY_ROWS = 300  # of the class that matters, in one member's dev set


def stopping_of(config: Config) -> Stopping:
    return Stopping(**config.early_stopping.model_dump(exclude={"monitor"}))


def monitor_of(config: Config, metric: Metric, dataset: Dataset, split: Split) -> str:
    """With few rows of a class, a metric jumps from epoch to epoch, and the loss finds its best epoch better."""
    if config.early_stopping.monitor != "auto":
        return config.early_stopping.monitor
    if config.metric.name in ("auto", "error", "log_loss"):
        return "loss"
    fewest = dataset.task.scarcest_rows(dataset.y[split.dev], metric.positive)
    return "metric" if fewest / split.folds >= STEADY_ROWS else "loss"
