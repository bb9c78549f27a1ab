"""Whether train and dev may take turns, for `split.folds` and for cross-validation."""

from dataclasses import replace

import numpy as np

from ..config.config import Config
from ..data.dataset import Dataset
from ..data.splitting.splits import Split, with_folds


def dealt_into_folds(split: Split, dataset: Dataset, config: Config, fingerprints: dict[str, str]) -> Split:
    count = config.split.folds
    if count == split.folds:  # one, or a warm start's own
        return split
    split = replace(split, fold=None)
    if count == 1:
        return split
    by_time = "the split is by time, and a fold would be predicted from its future" if config.split.time else ""
    if reason := by_time or why_no_folds(config, split, fingerprints, count):
        dataset.warnings.append(f"split.folds is not used, since {reason}. All {count} members train on train.")
        return split
    return with_folds(dataset, split, count, config.split.seed)


def why_no_folds(config: Config, split: Split, fingerprints: dict[str, str], count: int) -> str:
    if "dev" in fingerprints:
        return "dev is a separate source, and mixing it into train would hide any mismatch"
    if count < 2 or len(np.unique(split.units[np.concatenate([split.train, split.dev])])) < 2 * count:
        return "it takes at least 2 folds, and 2 distinct rows or groups for each"
    return "the starting weights may have trained on these rows" if config.model.weights else ""
