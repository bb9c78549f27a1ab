"""How a long call tells its caller how far it is."""


class Progress:
    """Silent. Subclass it, and pass it as `progress=`, to follow a long call."""

    def start(self, label: str, total: float) -> None:
        """A new stage begins."""

    def update(self, done: float, note: str = "") -> None:
        """This much of the stage's total is done."""

    def say(self, line: str) -> None:
        """Something worth keeping on the screen."""


SILENT = Progress()
