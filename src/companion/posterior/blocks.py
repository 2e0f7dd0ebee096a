"""Elementwise work on long arrays, in pieces that stay in the processor's cache."""

from collections.abc import Iterator

BLOCK = 1 << 14


def blocks(length: int, size: int = BLOCK) -> Iterator[slice]:
    """Yield consecutive slices of at most `size` entries that cover ``range(length)``."""
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))
