import math

import numpy as np
import pytest
from scipy import stats

from sketchpgm.experiments import statistics
from sketchpgm.experiments.paper_tables import compute_error_reduction

# The rates of the paper's Table 1.
BASELINE_RATES = [89.4, 89.8, 93.0, 84.6]
MODEL_RATES = [92.9, 92.2, 95.6, 87.7]


def test_error_reduction_reproduces_the_papers_table1():
    reductions = map(compute_error_reduction, MODEL_RATES, BASELINE_RATES, strict=True)
    assert [round(reduction, 1) for reduction in reductions] == [33.0, 23.5, 37.1, 20.1]
    assert math.isnan(compute_error_reduction(100, 100))


def test_paired_t_test_equals_scipy():
    result = statistics.run_paired_tests(MODEL_RATES, BASELINE_RATES)
    expected = stats.ttest_rel(MODEL_RATES, BASELINE_RATES)
    assert (result["t"], result["t_p"]) == pytest.approx((expected.statistic, expected.pvalue))
    interval = (result["difference_low"], result["difference_high"])
    assert interval == pytest.approx(tuple(expected.confidence_interval()))


def test_wilcoxon_test_reproduces_the_papers_figures():
    result = statistics.run_paired_tests([1, 2, 3, -4, 5, 6, 0], [0] * 7)
    assert (result["w_plus"], result["w_minus"], result["untied"]) == (17, 4, 6)
    assert round(result["wilcoxon_p"], 2) == 0.22


@pytest.mark.parametrize("values", [[], [80.0], [80.0, 90.0]])
def test_identical_samples_have_no_p_value(values):
    result = statistics.run_paired_tests(values, values)
    assert math.isnan(result["t_p"]) and math.isnan(result["wilcoxon_p"])


def test_interval_has_nominal_coverage_with_few_heterogeneous_writers():
    rng = np.random.default_rng(0)
    coverage_flags = []
    for _ in range(600):
        symbol_counts = rng.integers(60, 140, 6)
        estimate = statistics.estimate_percentage(
            rng.binomial(symbol_counts, rng.beta(14, 6, 6)), symbol_counts
        )
        coverage_flags.append(estimate.low <= 70 <= estimate.high)
    assert 0.92 < np.mean(coverage_flags) < 0.98


def test_percentage_is_pooled_and_clipped():
    assert statistics.estimate_percentage([1, 9, 0], [1, 10, 0]).value == pytest.approx(1000 / 11)
    assert statistics.estimate_percentage([1, 9], [1, 10]).high == 100
    assert math.isnan(statistics.estimate_percentage([0], [0]).value)


@pytest.mark.parametrize("success_count", [0, 5, 10])
def test_units_with_equal_rates_have_wilsons_interval(success_count):
    estimate = statistics.estimate_percentage([success_count] * 4, [10] * 4)
    expected = stats.binomtest(4 * success_count, 40).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx((100 * expected.low, 100 * expected.high))


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.98])
def test_interval_has_nominal_coverage_for_extreme_rates(rate):
    samples = np.random.default_rng(0).binomial(10, rate, (300, 4))
    estimates = [statistics.estimate_percentage(sample, [10] * 4) for sample in samples]
    assert np.mean([low <= 100 * rate <= high for _, low, high in estimates]) > 0.93


def test_equal_differences_have_no_interval():
    result = statistics.run_paired_tests([5, 6, 7], [4, 5, 6])
    assert result["difference"] == 1 and math.isnan(result["difference_low"])
