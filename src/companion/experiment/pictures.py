"""Telling whether two PNG files show the same picture."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

# Another processor can change the whole palette, or round a marker to the next pixel. So a pixel
# must match some blend of the other picture's pixels around it, within these shades of 255.
_MOST_SHADES, _MEAN_SHADES = 48, 0.5


def same_picture(first: bytes, second: bytes) -> bool:
    """Whether both are whole images that differ by a few shades, or a pixel's shift, at most."""
    try:
        for png in (first, second):
            Image.open(io.BytesIO(png)).verify()
        if first == second:
            return True
        one, other = (
            np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), np.int16)
            for png in (first, second)
        )
    except (OSError, SyntaxError, ValueError):  # Pillow's words for a damaged file
        return False
    if one.shape != other.shape:
        return False
    gaps = [
        (sign * a - ndimage.maximum_filter(sign * b, (3, 3, 1))).clip(0)
        for a, b in ((one, other), (other, one))
        for sign in (1, -1)
    ]
    return all(gap.max() <= _MOST_SHADES and gap.mean() <= _MEAN_SHADES for gap in gaps)
