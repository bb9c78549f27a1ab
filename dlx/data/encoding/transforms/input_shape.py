"""What a network's first layers must know of their inputs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InputShape:
    width: int = 0
    image: tuple[int, int, int] | None = None  # if the inputs are pixels, row by row with the channels last
    numbers: tuple[int, ...] = ()  # the places of the scaled numbers, less those that are only yes or no
    bins_start: int = 0
    bins: tuple[int, ...] = ()  # how many each binned number has. They lie side by side

    def __add__(self, following: InputShape) -> InputShape:
        """These inputs, and then those."""
        return InputShape(
            width=self.width + following.width,
            image=self.image or following.image,
            numbers=(*self.numbers, *(self.width + place for place in following.numbers)),
            bins_start=self.width + following.bins_start if following.bins else self.bins_start,
            bins=self.bins or following.bins,
        )
