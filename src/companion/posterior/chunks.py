"""Elementwise work on long arrays, in pieces that stay in the processor's cache."""

from collections.abc import Iterator

CHUNK = 1 << 14


def chunks(length: int, size: int = CHUNK) -> Iterator[slice]:
    """Yield consecutive slices of at most `size` entries that cover ``range(length)``."""
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))
