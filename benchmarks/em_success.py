"""How often default EM reaches the true model's likelihood, beside hmmlearn.

Run `python -m benchmarks.em_success`. It prints the table of docs/dbn-learning.md.
"""

import argparse
import logging
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.em_problems import Problem, compute_log_likelihood, create_problems
from benchmarks.reporting import MISSED_MARKER, Rows, format_duration, format_markdown_table
from sketchpgm.dbn import Evidence, FullCovarianceMixture, LinearGaussian, Poisson, Table, fit

type Trainer = Callable[[Problem, list[Evidence], int], float]
"""Trains on the sequences with a seed, and returns their log-likelihood."""

_MIN_SUCCESS_RATE = 0.95


def train_sketchpgm(problem: Problem, sequences: list[Evidence], seed: int) -> float:
    """Run `fit` with its defaults."""
    network = problem.build_learner()
    fit(network, sequences, seed=seed)
    return compute_log_likelihood(network, sequences)


def train_hmmlearn(problem: Problem, sequences: list[Evidence], seed: int, **options: int) -> float:
    """Run hmmlearn from its own initialisation, with the same zeros in the tables."""
    from hmmlearn import hmm

    tables = problem.build_learner().distributions
    emission = tables["emission"]
    values = np.concatenate([evidence.observed["Y"] for evidence in sequences])
    settings = {"random_state": seed, "implementation": "scaling", **options}
    if isinstance(emission, Table):
        peer = hmm.CategoricalHMM(emission.row_count, n_features=emission.shape[-1], **settings)
    elif isinstance(emission, Poisson):
        peer = hmm.PoissonHMM(emission.row_count, **settings)
    elif emission.components > 1:
        peer = hmm.GMMHMM(emission.row_count, emission.components, **settings)
    else:
        covariance_type = "full" if isinstance(emission, FullCovarianceMixture) else "diag"
        peer = hmm.GaussianHMM(emission.row_count, covariance_type, **settings)
    if not tables["steps"].allowed.all():
        peer.init_params = peer.init_params.replace("s", "").replace("t", "")
        peer.startprob_ = tables["start"].probabilities.copy()
        peer.transmat_ = tables["steps"].probabilities.copy()
    values = values.reshape(len(values), -1)
    try:
        with warnings.catch_warnings(action="ignore"):
            return peer.fit(values, problem.lengths).score(values, problem.lengths)
    except ValueError:  # A state lost all its frames, or the forward pass underflowed.
        return -np.inf


def measure_success(problems: dict[str, Problem], seeds: range, with_peer: bool) -> Rows:
    """Yield, for each problem and trainer, the number of successful seeds and the median time."""
    trainers: dict[str, Trainer] = {"sketchpgm": train_sketchpgm}
    if with_peer:
        trainers["hmmlearn"] = train_hmmlearn
        trainers["hmmlearn, 500 iterations"] = partial(train_hmmlearn, n_iter=500)
    yield "Problem", *trainers
    for name, problem in problems.items():
        datasets = [problem.sample_sequences(seed) for seed in seeds]
        targets = [problem.compute_target(sequences) for sequences in datasets]
        truth = problem.build_truth()
        has_peer = not (
            problem.label_count
            or problem.missing_fraction
            or len(truth.variables) > 1
            or isinstance(truth.distributions["emission"], LinearGaussian)
        )
        cells = []
        for train in trainers.values():
            if train is not train_sketchpgm and not has_peer:
                cells.append("unsupported")
                continue
            success_count, durations = 0, []
            for seed, sequences, target in zip(seeds, datasets, targets, strict=True):
                start_time = time.process_time()
                success_count += train(problem, sequences, seed) >= target
                durations.append(time.process_time() - start_time)
            cells.append(f"{success_count} ({format_duration(np.median(durations))})")
            if train is train_sketchpgm and success_count < _MIN_SUCCESS_RATE * len(seeds):
                cells[-1] += f": {MISSED_MARKER}"
        print(name, *cells, sep="; ", file=sys.stderr)
        yield name, *cells


def main() -> int:
    """Print the table, and return the exit status: 1 if a problem is below 19 successes of 20."""
    parser = argparse.ArgumentParser("python -m benchmarks.em_success", description=__doc__)
    parser.add_argument("names", nargs="*", help="run the problems whose name contains one")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seed-count", type=int, default=20)
    parser.add_argument("--no-peer", action="store_true", help="omit hmmlearn")
    options = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    problems = {
        name: problem
        for name, problem in create_problems().items()
        if any(part in name for part in options.names or [""])
    }
    seeds = range(options.first_seed, options.first_seed + options.seed_count)
    table = format_markdown_table(measure_success(problems, seeds, not options.no_peer))
    print(table)
    return int(MISSED_MARKER in table)


if __name__ == "__main__":
    sys.exit(main())
