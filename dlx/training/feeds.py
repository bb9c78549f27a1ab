"""The inputs of the members that are fitted on one data set."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..config.config import Config
from ..config.tags import Stage
from ..cores import available_cores, limit_blas_in_helper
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
        key, make = self._recipe(index, config, turn, task)
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def prepare(self, configs: Sequence[Config], split: Split, task: Task) -> None:
        """Each member's, on all cores, since fitting text or codes to each fold can take longer than the training."""
        recipes = dict(self._recipe(index, config, split.turn(index), task) for index, config in enumerate(configs))
        missing = [key for key in recipes if key not in self._made]
        if self.start.feeds or len(missing) < 2:
            return
        threads = ThreadPoolExecutor(available_cores(), initializer=limit_blas_in_helper)
        try:
            self._made.update(zip(missing, threads.map(lambda key: recipes[key](), missing), strict=True))
        finally:
            threads.shutdown(cancel_futures=True)  # or an error or Ctrl-C would wait for every fold

    def _recipe(self, index: int, config: Config, turn: Split, task: Task) -> tuple[Hashable, Callable[[], Feed]]:
        """All that decides a member's feed, and what makes it."""
        given = self.start.encoders[index % len(self.start.encoders)] if self.start.encoders else None
        task = task.continued(config)  # the loss plays no part in the inputs

        def make() -> Feed:
            rows = self._rows.setdefault((turn.digest, task), TrainingRows(self.dataset, turn.train, turn.units, task))
            device = training_device(config.training.device, self.threads)
            return Feed(rows, given or fit_encoder(rows, config.data), config.training.dtype, device)

        return (turn.digest, config.decided_by(Stage.ENCODE), task, given), make
