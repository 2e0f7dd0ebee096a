"""How far apart the two detection limits are, over random Sobolev problems."""

import numpy as np

from companion.additive import Sobolev, detection_limits

if __name__ == "__main__":
    rng, gaps = np.random.default_rng(2), []
    for draw in range(1000):
        p = round(10 ** rng.uniform(2, 12))
        # Half of the draws are near s = sqrt(p), where the gap is widest.
        s = round(p ** (rng.uniform(0, 1) if draw % 2 else rng.uniform(0.4, 0.55)))
        limits = detection_limits(Sobolev(rng.uniform(0.5, 3)), p=p, s=s, n=10 ** rng.uniform(3, 8))
        gaps.append(limits.upper / limits.lower)
    print(
        "upper / lower: least {:.3f}, median {:.3f}, most {:.3f}".format(
            *np.quantile(gaps, [0, 0.5, 1])
        )
    )
