"""What a plot shows, told from its own figures."""

from collections.abc import Sequence

from ..training.stopping import Figures

_CLEAR = 0.03  # change, as a share of the loss


def learning_curves_caption(history: Sequence[Figures], kept_epoch: int, round_name: str = "epoch") -> str:
    last, lowest = history[-1], min(history, key=lambda figures: figures.dev_loss)
    earlier = history[min(len(history) - 2, int(0.75 * len(history)))]
    if not last.train_loss < (1 - _CLEAR) * history[0].train_loss:
        shape = "Train loss ended no lower than it began, so training made no headway."
    elif last.dev_loss > (1 + _CLEAR) * lowest.dev_loss:
        train = "went on falling" if last.train_loss < lowest.train_loss else "rose too"
        shape = f"Dev loss was lowest at {round_name} {lowest.epoch} and then rose, while train loss {train}."
    elif last.dev_loss < (1 - _CLEAR) * earlier.dev_loss:
        shape = "Dev loss was still falling at the end."
    else:
        shape = "Dev loss had levelled off by the end."
    return f"{shape} The upright line is at {round_name} {kept_epoch}, which was kept."
