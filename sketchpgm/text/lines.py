"""Split a block of handwriting into lines."""

from collections.abc import Sequence
from statistics import quantiles

import numpy as np

from sketchpgm._utils.arrays import ComplexArray

_MIN_LINE_SPACING = 1.05
"""Between the centres of two lines, in letter heights."""


def split_lines(strokes: Sequence[ComplexArray]) -> list[list[ComplexArray]]:
    """Group `strokes`, each (N,) x + iy with N >= 1, into lines from top to bottom.

    A block is cut at the height that best separates the strokes' centres (Otsu's criterion), if the
    two parts lie above one another and more than a letter apart. Each part is then cut again.
    """
    if len(strokes) < 4:
        return [list(strokes)]
    points, sizes = np.concatenate(strokes), np.array(list(map(len, strokes)))
    x, y, starts = points.real, points.imag, sizes.cumsum() - sizes
    tops, bottoms = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
    centers = np.add.reduceat(y, starts) / sizes
    letter_height = quantiles((bottoms - tops).tolist(), n=20, method="inclusive")[12]
    if centers.max() - centers.min() <= _MIN_LINE_SPACING * letter_height:
        return [list(strokes)]
    lefts, rights = np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)
    weights = np.hypot(bottoms - tops, rights - lefts) + 1e-9 * letter_height + 1e-300
    order = np.argsort(centers, kind="stable")
    shares = np.cumsum(weights[order])[:-1] / weights.sum()
    deviations = centers - np.average(centers, weights=weights)
    moments = np.cumsum((weights * deviations)[order])[:-1] / weights.sum()
    spacings = -moments / (shares * (1 - shares) + 1e-12)
    cut = int(np.argmax(spacings * -moments))
    upper, lower = np.sort(order[: cut + 1]), np.sort(order[cut + 1 :])

    overlap = min(rights[upper].max(), rights[lower].max()) - max(
        lefts[upper].min(), lefts[lower].min()
    )
    smaller_height = min(bottoms[part].max() - tops[part].min() for part in (upper, lower))
    if (
        spacings[cut] <= _MIN_LINE_SPACING * letter_height
        or min(len(upper), len(lower)) < 2
        or overlap < 0.5 * letter_height
        or smaller_height < max(0.7 * letter_height, 0.3 * spacings[cut])
        or min(shares[cut], 1 - shares[cut]) < 0.12
    ):
        return [list(strokes)]
    return [line for part in (upper, lower) for line in split_lines([strokes[k] for k in part])]
