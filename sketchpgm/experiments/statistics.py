"""Confidence intervals and paired significance tests."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

CONFIDENCE_LEVEL = 0.95


class IntervalEstimate(NamedTuple):
    """A point estimate and its confidence interval. An undefined value is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def to_columns(self, name: str) -> dict[str, float]:
        """Return the table columns `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def estimate_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> IntervalEstimate:
    """Estimate sum(numerators) / sum(denominators), with a Student's t interval.

    The variance is that of the ratio estimator in cluster sampling. It is preferred to a bootstrap
    interval, which is too narrow when there are few units.

    Parameters
    ----------
    numerators, denominators : sequence of float, length N
        The totals of N independent units. Units with a zero denominator are ignored.

    Returns
    -------
    IntervalEstimate
        The value requires at least one unit, and the interval at least two.
    """
    y, x = np.asarray(numerators, float), np.asarray(denominators, float)
    y, x = y[x > 0], x[x > 0]
    unit_count = len(x)
    if not unit_count:
        return IntervalEstimate()
    ratio = float(y.sum() / x.sum())
    if unit_count < 2:
        return IntervalEstimate(ratio)
    standard_error = stats.sem(y - ratio * x) / x.mean()
    margin = float(stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, unit_count - 1) * standard_error)
    return IntervalEstimate(ratio, ratio - margin, ratio + margin)


def estimate_mean(values: Sequence[float]) -> IntervalEstimate:
    """Estimate the mean of independent `values`, with a Student's t interval.

    Equal values give no estimate of the variance, so their interval is undefined.
    """
    estimate = estimate_ratio(values, [1] * len(values))
    return estimate if len(set(values)) > 1 else IntervalEstimate(estimate.value)


def estimate_percentage(
    numerators: Sequence[float],
    denominators: Sequence[float],
    trial_count: float | None = None,
    is_bounded: bool = True,
) -> IntervalEstimate:
    """Return `estimate_ratio` as a percentage, with its interval widened to include Wilson's.

    The t interval reflects only the variation between units, so it has zero width when they all
    have the same rate, as with 0 of 40. The Wilson score interval treats the trials as independent,
    which is the least uncertainty that their number allows.

    Parameters
    ----------
    numerators, denominators : sequence of float, length N
        The totals of N independent units.
    trial_count : float, optional
        The number of trials. By default, the sum of `denominators`.
    is_bounded : bool
        Whether the percentage cannot exceed 100.

    Returns
    -------
    IntervalEstimate
        The value requires at least one unit, and the interval at least two.
    """
    value, low, high = estimate_ratio(numerators, denominators)
    if not math.isnan(low) and value <= 1:
        # `scipy.stats.binomtest` requires integers, but these counts are averaged over seeds.
        trial_count = trial_count or sum(denominators)
        prior = float(stats.norm.ppf((1 + CONFIDENCE_LEVEL) / 2)) ** 2 / trial_count
        centre = (value + prior / 2) / (1 + prior)
        margin = math.sqrt(prior * value * (1 - value) + prior**2 / 4) / (1 + prior)
        low, high = min(low, centre - margin), max(high, centre + margin)
    percentages = 100 * np.array([value, low, high])
    return IntervalEstimate(*np.clip(percentages, 0, 100 if is_bounded else None).tolist())


def run_paired_tests(values: Sequence[float], baseline_values: Sequence[float]) -> dict[str, float]:
    """Run two-sided paired t and Wilcoxon signed-rank tests on `values - baseline_values`.

    Parameters
    ----------
    values, baseline_values : sequence of float, length N
        The paired observations.

    Returns
    -------
    dict
        The columns of `tests.csv`: `n`; the mean `difference` and its interval; `t` and `t_p`; the
        number of non-zero differences, `untied`; the rank sums `w_plus` and `w_minus`; and
        `wilcoxon_p`. An undefined statistic is NaN.
    """
    # Rounding makes equal differences tie, regardless of floating-point summation order.
    differences = np.round(np.subtract(values, baseline_values), 9)
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(np.abs(nonzero))
    t_test = stats.ttest_1samp(differences, 0) if len(np.unique(differences)) > 1 else None
    return {
        "n": len(differences),
        **estimate_mean(differences.tolist()).to_columns("difference"),
        "t": float(t_test.statistic) if t_test else math.nan,
        "t_p": float(t_test.pvalue) if t_test else math.nan,
        "untied": len(nonzero),
        "w_plus": float(ranks[nonzero > 0].sum()),
        "w_minus": float(ranks[nonzero < 0].sum()),
        "wilcoxon_p": float(stats.wilcoxon(nonzero).pvalue) if len(nonzero) else math.nan,
    }
