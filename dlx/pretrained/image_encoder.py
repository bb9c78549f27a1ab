"""DINOv2: an image's features are its class token, after the last norm."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .checkpoint import Checkpoint
from .transformer import Attention, Block, Dense, LayerNorm

_IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)
_CUBIC_SLOPE = -0.75  # PyTorch's choice for Keys' kernel; Pillow's is -0.5


class ImageEncoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        config = checkpoint.config
        self.width: int = config["hidden_size"]
        self.patch: int = config["patch_size"]

        projection = "embeddings.patch_embeddings.projection"
        kernels = checkpoint.array(f"{projection}.weight", self.width, 3, self.patch, self.patch)
        channels_last = kernels.transpose(0, 2, 3, 1).reshape(self.width, -1)
        self._embed = Dense(channels_last, checkpoint.array(f"{projection}.bias", self.width))

        positions = checkpoint.array("embeddings.position_embeddings", 1, None, self.width)[0]
        side = math.isqrt(len(positions[1:]))
        if not side or side * side != len(positions[1:]):
            raise InputError("Its position embeddings do not form a square.")
        self._class_token = checkpoint.array("embeddings.cls_token", 1, 1, self.width)[0] + positions[0]
        self._trained_positions = positions[1:].reshape(side, side, self.width)
        self._positions_by_grid: dict[tuple[int, int], np.ndarray] = {}

        self._blocks = [_read_block(checkpoint, f"encoder.layer.{n}") for n in range(config["num_hidden_layers"])]
        self._norm = LayerNorm.read(checkpoint, "layernorm")

    def features(self, images: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
        """(n, width) float32. Each image is RGB bytes of shape (height, width, 3), and their sizes may differ."""
        features = np.empty((len(images), self.width), np.float32)
        # One image has tokens enough for fast products, and alone it is rounded the same in any company.
        for index, image in enumerate(images):
            features[index] = self._encode(self._checked(np.asarray(image)))
        return features

    def _checked(self, image: np.ndarray) -> np.ndarray:
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
            raise InputError(
                f"Each image must be uint8 of shape (height, width, 3), not {image.dtype} of {image.shape}."
            )
        for side in image.shape[:2]:
            check_side(side, self.patch)
        return image

    def _encode(self, image: np.ndarray) -> np.ndarray:
        rows, columns = image.shape[0] // self.patch, image.shape[1] // self.patch
        pixels = (image - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
        patches = pixels.reshape(rows, self.patch, columns, -1).transpose(0, 2, 1, 3).reshape(rows * columns, -1)
        tokens = np.concatenate([self._class_token, self._embed(patches) + self._positions(rows, columns)])
        for block in self._blocks:
            tokens = block(tokens, [len(tokens)], first_only=block is self._blocks[-1])
        return self._norm(tokens)[0]

    def _positions(self, rows: int, columns: int) -> np.ndarray:
        """(rows × columns, width): the trained grid of positions, resized."""
        if (rows, columns) not in self._positions_by_grid:
            side = len(self._trained_positions)
            resized_down = np.tensordot(_bicubic(side, rows), self._trained_positions, axes=1)
            resized = _bicubic(side, columns) @ resized_down
            self._positions_by_grid[rows, columns] = resized.reshape(-1, self.width).astype(np.float32)
        return self._positions_by_grid[rows, columns]


def check_side(side: int, patch: int) -> None:
    if side < patch or side % patch:
        nearest = max(1, round(side / patch)) * patch
        raise InputError(
            f"This model needs images whose sides are multiples of {patch}, such as {nearest}, not {side}."
        )


def _read_block(checkpoint: Checkpoint, name: str) -> Block:
    width = checkpoint.config["hidden_size"]
    attention_scale, mlp_scale = (checkpoint.array(f"{name}.layer_scale{n}.lambda1", width) for n in (1, 2))
    output = Dense.read(checkpoint, f"{name}.attention.output.dense", width, width).scaled(attention_scale)
    expand = Dense.read(checkpoint, f"{name}.mlp.fc1", None, width)
    return Block(
        attention=Attention.read(checkpoint, f"{name}.attention.attention", output),
        attention_norm=LayerNorm.read(checkpoint, f"{name}.norm1"),
        expand=expand,
        contract=Dense.read(checkpoint, f"{name}.mlp.fc2", width, len(expand.bias)).scaled(mlp_scale),
        mlp_norm=LayerNorm.read(checkpoint, f"{name}.norm2"),
        norm_first=True,
    )


def _bicubic(old: int, new: int) -> np.ndarray:
    """The (new, old) matrix that resizes one axis as PyTorch does, with no antialiasing and the edges repeated."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    neighbours = np.floor(centres).astype(int) + np.arange(-1, 3)
    distance = np.abs(centres - neighbours)
    near = (_CUBIC_SLOPE + 2) * distance**3 - (_CUBIC_SLOPE + 3) * distance**2 + 1
    far = _CUBIC_SLOPE * (distance**3 - 5 * distance**2 + 8 * distance - 4)
    matrix = np.zeros((new, old))
    np.add.at(matrix, (np.arange(new)[:, None], neighbours.clip(0, old - 1)), np.where(distance <= 1, near, far))
    return matrix
