"""Telling whether two PNG files show the same picture."""

import io

import numpy as np
from PIL import Image, ImageFilter

# Another processor moves an edge by a fraction of a pixel, and so can change the whole palette.
# A changed digit or a moved marker changes some 3 x 3 patch by over 60 shades of 255.
_PATCH_SHADES, _MEAN_SHADES = 32, 1.5


def same_picture(first: bytes, second: bytes) -> bool:
    """Whether both are whole images that differ by a few shades at most."""
    try:
        images = []
        for png in (first, second):
            Image.open(io.BytesIO(png)).verify()
            images.append(Image.open(io.BytesIO(png)).convert("RGB"))
    except (OSError, SyntaxError, ValueError):  # Pillow's words for a damaged file
        return False
    if images[0].size != images[1].size:
        return False
    if first == second:
        return True
    one, other = (np.asarray(image.filter(ImageFilter.BoxBlur(1)), np.int16) for image in images)
    gap = np.abs(one - other)
    return bool(gap.max() <= _PATCH_SHADES and gap.mean() <= _MEAN_SHADES)
