"""Type aliases for arrays and sources of randomness."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | None
