"""The metrics. To add one, write its class, list it in METRICS, and allow its name in the config's `metric.name`.

The truth may hold classes past the model's own, which it can never predict.
"""

from ...tasks import TASKS
from ..metric import MeanMetric, Metric
from .decisions import F1, BalancedError, Cost, ErrorRate, Precision, Recall, RecallAtPrecision
from .numbers import Mae, Rmse, Rmsle, RSquared
from .probabilities import Auc, AveragePrecision, LogLoss

METRICS: dict[str, Metric] = {
    kind.name: kind()
    for kinds in (
        (ErrorRate, BalancedError, Precision, Recall, F1, RecallAtPrecision, Cost),
        (Auc, AveragePrecision, LogLoss),
        (Rmse, Mae, Rmsle, RSquared),
    )
    for kind in kinds
}


def error_metric(task: str) -> MeanMetric:
    """What `error` means in every file: the error rate, or RMSE."""
    metric = METRICS[TASKS[task].error_name]
    assert isinstance(metric, MeanMetric)
    return metric
