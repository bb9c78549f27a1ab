"""The kinds of thing to predict. A new one is a file here, and a line in TASKS. They need only NumPy."""

from .classification import Classification
from .regression import Regression
from .task import Task

# By the name that configs and saved runs use.
TASKS: dict[str, type[Task]] = {task.kind: task for task in (Classification, Regression)}
