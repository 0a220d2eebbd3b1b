"""Named random streams: what a stream yields depends on its name alone, in any process."""

import hashlib

import numpy as np

from surrogates.errors import whole_number


def derive_seed(*name: str | int) -> int:
    """A seed below 2³¹, which every library accepts."""
    text = "\x1f".join(map(str, name))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) >> 1


def checked_seed(seed: object, name: str = "seed") -> int:
    return whole_number(name, seed, 0, 2**32 - 1)


def stream(*name: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*name))
