"""Random changes to a batch of training images. All the geometric ones become one resampling."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy import maximum, minimum

from ..config.sections import Augment
from ..engine.arrays import Array, Namespace, Value
from ..engine.device import Device

GEOMETRIC = frozenset({"flip", "rotate", "shear", "shift", "crop", "zoom", "distort"})
_KNOTS = 4  # per side, of the grid that an elastic distortion is drawn on


class Augmenter:
    def __init__(self, settings: Augment, color_axes: np.ndarray | None = None) -> None:
        """`color_axes` (channels, channels) are the main axes of the normalised colours, scaled by their spread."""
        self.settings, self.color_axes = settings, color_axes
        self.moves = bool(GEOMETRIC & set(settings.active))

    def move(self, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Images (n, height, width, channels), each moved in its own way."""
        if not self.moves:
            return pixels
        count, height, width, _ = pixels.shape
        return resample(pixels, *self._draw_moves(count, height, width, rng))

    def move_on(self, device: Device, images: Array, rows: np.ndarray, out: Array, rng: np.random.Generator) -> None:
        """The same for these rows of the images that a GPU keeps, into out (rows, values)."""
        xp, (_, height, width, channels) = device.xp, images.shape
        weights = _weights(*self._draw_moves(len(rows), height, width, rng), height, width)
        basis = _basis(height, width)[: weights.shape[2]]
        places = xp.empty((len(rows), 2, height * width), out.dtype)
        device.thin_product(xp.asarray(weights), xp.asarray(basis), out=places)()
        index = (
            xp.asarray(rows[:, None, None]),
            places[:, 1, :, None],
            places[:, 0, :, None],
            xp.asarray(np.arange(channels)),
        )
        device.fused(_interpolate, images, index, (height - 1.0, width - 1.0), out.reshape(len(rows), -1, channels))()

    def recolor(self, inputs: Array, channels: int, rng: np.random.Generator, xp: Namespace = np) -> None:
        """Shift the colours of normalised inputs (n, features), and add noise, in place."""
        settings = self.settings
        if settings.rgb_shift or settings.pca_color:
            shift = settings.rgb_shift * rng.standard_normal((len(inputs), channels))
            if self.color_axes is not None:
                shift += settings.pca_color * rng.standard_normal(shift.shape) @ self.color_axes
            inputs += xp.tile(xp.asarray(shift.astype(inputs.dtype)), inputs.shape[1] // channels)
        if settings.noise:
            noise = rng.standard_normal(inputs.shape, np.float32)
            noise *= settings.noise
            inputs += xp.asarray(noise)

    def _draw_moves(
        self, count: int, height: int, width: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The affine maps, and the knots if there is any distortion."""
        knots = None
        if self.settings.distort:
            knots = rng.uniform(-1, 1, (count, 2, _KNOTS**2)) * self.settings.distort * np.array([[width], [height]])
        return self.draw_affines(count, height, width, rng), knots

    def draw_affines(self, count: int, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
        """(n, 2, 3) maps from an output pixel (x, y, 1) to where it is read from, both measured from the centre."""
        settings, size = self.settings, np.array([width, height])
        draws = rng.uniform(-1, 1, (count, 10))
        angle = np.radians(settings.rotate * draws[:, 0])
        slant = np.tan(np.radians(settings.shear * draws[:, 1]))
        cut = settings.crop * np.abs(draws[:, 2:3])
        scale = (1 - cut) / (1 + settings.zoom * draws[:, 3:4])
        may_flip = np.array([settings.flip in ("horizontal", "both"), settings.flip in ("vertical", "both")])
        mirror = np.where(may_flip & (draws[:, 4:6] < 0), -scale, scale)
        cos, sin = np.cos(angle), np.sin(angle)
        affines = np.empty((count, 2, 3))
        affines[:, 0, 0], affines[:, 0, 1] = cos, cos * slant - sin  # rotation · shear
        affines[:, 1, 0], affines[:, 1, 1] = sin, sin * slant + cos
        affines[:, :, :2] *= mirror[:, None]
        affines[:, :, 2] = size * (settings.shift * draws[:, 6:8] + cut / 2 * draws[:, 8:10])
        return affines


def resample(pixels: np.ndarray, affines: np.ndarray, knots: np.ndarray | None = None) -> np.ndarray:
    """Bilinear, as float32. Past the edge, the nearest pixel repeats. `knots` (n, 2, 16) add a smooth displacement."""
    from ..engine.kernels import jit  # Numba is slow to import, and only training needs it

    count, height, width, channels = pixels.shape
    weights = _weights(affines, knots, height, width)
    images = np.ascontiguousarray(pixels, np.uint8 if pixels.dtype == np.uint8 else np.float32).reshape(count, -1)
    out = np.empty((count, height * width * channels), np.float32)
    scratch = np.empty((2, height * width), np.float32), np.empty(height * width, np.uint32)
    room = np.zeros((height + 1) * (width + 1) * channels + channels, np.float32)
    jit.bind(
        _resampling(channels), out.dtype, images, height, width, weights, _basis(height, width), *scratch, room, out
    )()
    return out.reshape(pixels.shape)


def _weights(affines: np.ndarray, knots: np.ndarray | None, height: int, width: int) -> np.ndarray:
    """(n, 2, terms), whose product with the basis is the x and y at which each pixel is read."""
    weights = np.concatenate([affines] if knots is None else [affines, knots], axis=2).astype(np.float32)
    weights[:, :, 2] += (width - 1) / 2, (height - 1) / 2
    return weights


def color_axes(inputs: np.ndarray, channels: int) -> np.ndarray:
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(inputs.reshape(-1, channels).T, bias=True)))
    return (axes * np.sqrt(np.maximum(0, variances))).T


@cache
def _resampling(channels: int) -> Callable[..., None]:
    """The loop is made for the number of channels, so that the compiler can unroll it."""

    def resample(
        images: np.ndarray,
        height: int,
        width: int,
        weights: np.ndarray,
        basis: np.ndarray,
        places: np.ndarray,
        corners: np.ndarray,
        image: np.ndarray,
        out: np.ndarray,
    ) -> None:
        x, y, line = places[0], places[1], np.uint32(width * channels)
        for n in range(len(images)):
            for i in range(images.shape[1]):
                image[i] = images[n, i]
            for p in range(len(x)):
                x[p] = y[p] = 0.0
            for term in range(weights.shape[2]):
                across, along = weights[n, 0, term], weights[n, 1, term]
                for p in range(len(x)):
                    x[p] += across * basis[term, p]
                    y[p] += along * basis[term, p]

            # Each place becomes its upper left pixel, and the way from there to the right and down.
            for p in range(len(x)):
                own_x = _clamped(x[p], np.float32(width - 1))
                own_y = _clamped(y[p], np.float32(height - 1))
                left, top = np.floor(own_x), np.floor(own_y)
                x[p], y[p] = own_x - left, own_y - top
                corners[p] = (np.int32(top) * width + np.int32(left)) * channels

            # At an edge a neighbour is arbitrary, or lies in the room after the image, and its weight is zero.
            for p in range(len(x)):
                right, down = x[p], y[p]
                for channel in range(channels):
                    at = corners[p] + channel
                    upper = _mixed(image[at], image[at + channels], right)
                    lower = _mixed(image[at + line], image[at + line + channels], right)
                    out[n, p * channels + channel] = _mixed(upper, lower, down)

    return resample


def _interpolate(images: Array, index: tuple[Array, ...], last: tuple[float, float], out: Array) -> None:
    """On a GPU: out = images[image, y, x, channel], at places that lie between the pixels."""
    image, y, x, channel = index
    y, x = _clamped(y, last[0]), _clamped(x, last[1])
    top, left = np.floor(y), np.floor(x)
    bottom, right = minimum(top + 1.0, last[0]), minimum(left + 1.0, last[1])
    upper = _mixed(images[image, top, left, channel], images[image, top, right, channel], x - left)
    lower = _mixed(images[image, bottom, left, channel], images[image, bottom, right, channel], x - left)
    out[...] = _mixed(upper, lower, y - top)


def _clamped(place: Value, last: Value) -> Value:
    return minimum(maximum(place, 0.0), last)


def _mixed(start: Value, end: Value, share: Value) -> Value:
    return start + share * (end - start)


@cache
def _basis(height: int, width: int) -> np.ndarray:
    """Rows over the pixels: x and y from the centre, ones, then each knot's share of a smooth displacement."""
    y, x = np.mgrid[:height, :width]
    bumps = [
        np.exp(-2 * np.subtract.outer(np.arange(_KNOTS), np.linspace(0, _KNOTS - 1, n)) ** 2) for n in (height, width)
    ]
    shares = np.einsum("ah,bw->abhw", *(bump / bump.sum(axis=0) for bump in bumps)).reshape(-1, height, width)
    rows = np.concatenate([[x - (width - 1) / 2, y - (height - 1) / 2, np.ones_like(x)], shares])
    return rows.reshape(len(rows), -1).astype(np.float32)
