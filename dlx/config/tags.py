"""What each setting affects. What may be varied, and what a change makes stale, follow from these tags."""

from enum import Enum, IntEnum, auto


class Stage(IntEnum):
    """A change calls for its own stage to be done again, and for all that follow."""

    SPLIT = auto()  # which rows there are, their labels and their parts. Never varied, or scores would not compare
    READ = auto()  # how cells become values
    ENCODE = auto()  # how values become inputs
    TRAIN = auto()
    REPORT = auto()


class Trait(Enum):
    PATH = auto()  # names a file or folder
    MODEL = auto()  # names a pretrained model, or the folder that holds one
    SPELLING = auto()  # tells how a file was saved, so it may differ for new data
    JUDGING = auto()  # says what a score means, so it is never varied
    SHARED = auto()  # the members of a model must agree on it
