"""Whether two runs are judged on the same rows."""

import numpy as np

from ..store.run import Run


def share_test_set(first: Run, second: Run) -> bool:
    """The same separate test set, or the same data with over half of the first's test rows among the second's."""
    own, other = first.record.fingerprints, second.record.fingerprints
    if "test" in own or "test" in other:
        return own.get("test") == other.get("test")
    if own["train"] != other["train"]:
        return False
    rows = first.split().test
    return 2 * int(np.isin(rows, second.split().test).sum()) > len(rows)
