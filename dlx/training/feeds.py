"""The inputs of the members that are fitted on one data set."""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..config.config import Config
from ..config.tags import Stage
from ..cores import available_cores
from ..data.dataset import Dataset
from ..data.encoding.fitting import fit_encoder
from ..data.encoding.statistics import TrainingRows
from ..data.splitting.splits import Split
from ..engine.devices import training_device
from ..tasks.task import Task
from .feed import Feed
from .starts import COLD, WarmStart


class Feeds:
    """Members with the same rows and preprocessing share one feed."""

    def __init__(self, dataset: Dataset, start: WarmStart = COLD, threads: int = 1) -> None:
        self.dataset, self.start, self.threads = dataset, start, threads
        self._made: dict[Hashable, Feed] = {}
        self._rows: dict[Hashable, TrainingRows] = {}

    def of_member(self, index: int, config: Config, turn: Split, task: Task) -> Feed:
        if self.start.feeds:
            return self.start.feeds[index]
        given = self.start.encoders[index % len(self.start.encoders)] if self.start.encoders else None
        task = task.continued(config)  # the loss plays no part in the inputs
        key = turn.digest, config.decided_by(Stage.ENCODE), task, given
        if key not in self._made:
            rows = self._rows.setdefault((turn.digest, task), TrainingRows(self.dataset, turn.train, turn.units, task))
            device = training_device(config.training.device, self.threads)
            self._made[key] = Feed(rows, given or fit_encoder(rows, config.data), config.training.dtype, device)
        return self._made[key]

    def prepare(self, configs: Sequence[Config], split: Split, task: Task) -> None:
        """Each member's, on all cores, since fitting text or codes to each fold can take longer than the training."""
        threads = ThreadPoolExecutor(available_cores())
        try:
            list(threads.map(lambda at: self.of_member(at, configs[at], split.turn(at), task), range(len(configs))))
        finally:
            threads.shutdown(cancel_futures=True)  # or an error or Ctrl-C would wait for every fold
