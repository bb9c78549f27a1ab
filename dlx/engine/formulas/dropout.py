"""Inverted dropout. A mask is never stored: each unit's share of it is a hash of the step's key and its position."""

from typing import NamedTuple

import numpy as np
from numpy import where

from ..arrays import Array, Value

_WORD = 0xFFFFFFFF


class Dropout(NamedTuple):
    """One layer's, with a value per member (K,)."""

    key: Array  # uint32, drawn anew for every step
    cutoff: Array  # uint32: the largest hash that keeps a unit
    scale: Array  # 1/keep_prob, so that the mean is unchanged


def cutoffs(keep_probs: np.ndarray) -> np.ndarray:
    return (np.ceil(keep_probs * 2.0**32) - 1).astype(np.uint32)


def mask(position: Value, key: Value, cutoff: Value, scale: Value) -> Value:
    """0 for a dropped unit, and `scale` for a kept one."""
    return where(scrambled((position + key) & _WORD) <= cutoff, scale, 0.0)


def scrambled(bits: Value) -> Value:
    """32 bits that look random, by the finaliser of MurmurHash3 (Appleby, 2011)."""
    bits = ((bits ^ (bits >> 16)) * 0x85EBCA6B) & _WORD
    bits = ((bits ^ (bits >> 13)) * 0xC2B2AE35) & _WORD
    return bits ^ (bits >> 16)
