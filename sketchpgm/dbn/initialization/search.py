"""The choice of a starting point for EM, by short runs from several proposals."""

import itertools
from typing import NamedTuple

import numpy as np

from sketchpgm.dbn.compiler.batches import SequenceBatch
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.distributions.table import Table
from sketchpgm.dbn.em import run_em
from sketchpgm.dbn.initialization.proposals import (
    Snapshot,
    StartProposer,
    load_snapshot,
    take_snapshot,
)
from sketchpgm.dbn.initialization.symmetry import find_symmetric_rows, list_hidden_variables

_RESTARTS_PER_VARIABLE, _MAX_DEFAULT_RESTARTS = 12, 24
_SHORT_ITERATIONS, _SHORT_TOLERANCE = 20, 1e-4
_LONG_ITERATIONS, _LONG_TOLERANCE = 80, 1e-5
_MIN_IMPROVEMENT = 0.5  # In nats. A smaller one may be further progress towards the same optimum.


class _Run(NamedTuple):
    objective: float
    start: Snapshot
    end: Snapshot


def select_starting_point(
    chain: Chain,
    batches: list[SequenceBatch],
    restarts: int | None,
    iterations: int,
    seed: int,
    progress: bool,
) -> None:
    """Give values to the parameters that have none. The arguments are those of `fit`.

    If the search fails or is interrupted, the parameters are left as they were.
    """
    given = take_snapshot(chain)
    placeholders = [distribution for distribution in given if not distribution.is_initialized]
    hidden = list_hidden_variables(chain, batches) if restarts != 0 else []
    unset = find_symmetric_rows(chain, batches, hidden) if restarts != 0 else {}
    # Beside equal rows, a table that is written out as uniform is no starting point either.
    uniform = [item for item in given if unset and isinstance(item, Table) and _is_uniform(item)]
    unset |= {item: np.ones(item.row_count, bool) for item in placeholders + uniform}
    if not unset:
        return
    try:
        proposer = StartProposer(chain, batches, unset, np.random.default_rng(seed))
        if hidden:
            restarts = restarts or min(_RESTARTS_PER_VARIABLE * len(hidden), _MAX_DEFAULT_RESTARTS)
            search = _Search(chain, batches, proposer, iterations)
            load_snapshot(search.find_best_start(restarts, not placeholders, progress))
        else:
            proposer.propose_start(0)
    except BaseException:
        load_snapshot(given)
        for distribution in placeholders:
            distribution.is_initialized = False
        raise


def _is_uniform(table: Table) -> bool:
    maxima = table.probabilities.max(axis=-1, keepdims=True)
    return bool(np.isclose(table.probabilities, maxima)[table.allowed].all())


class _Search:
    """Compares starting points by the objective that EM reaches from them."""

    def __init__(
        self, chain: Chain, batches: list[SequenceBatch], proposer: StartProposer, iterations: int
    ) -> None:
        self._chain, self._batches = chain, batches
        self._proposer, self._iterations = proposer, iterations

    def find_best_start(self, restarts: int, is_given_complete: bool, progress: bool) -> Snapshot:
        """Run every proposal briefly, extend the best quarter, and then try moves from the best."""
        from tqdm import tqdm

        runs = [self._start_run()] if is_given_complete else []
        for index in tqdm(range(restarts), desc="Restarts", disable=not progress):
            self._proposer.propose_start(index)
            runs.append(self._start_run())
        runs.sort(key=lambda run: -run.objective)
        finalists = map(self._extend_run, runs[: 1 + (restarts - 1) // 4])
        best = max(finalists, key=lambda run: run.objective)
        for _ in range(restarts):
            if not (improved := self._find_better_neighbor(best, restarts)):
                break
            best = improved
        return best.start

    def _find_better_neighbor(self, best: _Run, move_count: int) -> _Run | None:
        """Return the extended run of a move that improves on `best`, if there is one."""
        runs, target = [], best.objective + _MIN_IMPROVEMENT
        for _ in itertools.islice(self._proposer.iterate_moves(best.end), move_count):
            runs.append(self._start_run())
            if runs[-1].objective > target:
                break
        if not runs:
            return None
        extended = self._extend_run(max(runs, key=lambda run: run.objective))
        return extended if extended.objective > target else None

    def _start_run(self) -> _Run:
        start = take_snapshot(self._chain)
        iterations = min(self._iterations, _SHORT_ITERATIONS)
        history = run_em(self._chain, self._batches, iterations, _SHORT_TOLERANCE)
        return _Run(history.objective[-1], start, take_snapshot(self._chain))

    def _extend_run(self, run: _Run) -> _Run:
        if (iterations := min(self._iterations - _SHORT_ITERATIONS, _LONG_ITERATIONS)) <= 0:
            return run
        load_snapshot(run.end)
        history = run_em(self._chain, self._batches, iterations, _LONG_TOLERANCE)
        return _Run(history.objective[-1], run.start, take_snapshot(self._chain))
