"""Training by expectation maximisation, with any subset of the variables observed."""

from collections.abc import Callable, Hashable, Iterable

import numpy as np

from sketchpgm._utils.arrays import FloatArray
from sketchpgm.dbn.compiler.batches import SequenceBatch
from sketchpgm.dbn.compiler.chain import Chain
from sketchpgm.dbn.dataframes import SEQUENCE_COLUMN, list_sequences
from sketchpgm.dbn.distributions.base import EmissionFamily
from sketchpgm.dbn.distributions.probability import validate_size
from sketchpgm.dbn.em import History, run_em
from sketchpgm.dbn.evidence import Evidence
from sketchpgm.dbn.expectation import batch_training_sequences, list_observed_values
from sketchpgm.dbn.initialization.search import select_starting_point
from sketchpgm.dbn.network import Network
from sketchpgm.errors import NetworkError


def fit(
    network: Network,
    sequences: Iterable[Evidence],
    iterations: int = 500,
    tolerance: float = 1e-6,
    seed: int = 0,
    progress: bool = False,
    callback: Callable[[History], object] | None = None,
    *,
    restarts: int | None = None,
    sequence_column: Hashable = SEQUENCE_COLUMN,
) -> History:
    """Train the network's distributions in place by EM.

    EM starts from the parameters that were given. For those that were not, and for rows so nearly
    equal that they cannot distinguish hidden states, short runs first compare starting points.

    Parameters
    ----------
    network : Network
    sequences : iterable of Evidence, or DataFrame
        See `split_dataframe` for the columns.
    iterations : int
        The maximum number of iterations of each run.
    tolerance : float
        Stop when an iteration improves the objective by less than this value per frame, and by no
        more than the iteration before.
    seed : int
        Seeds the starting points.
    progress : bool
        Whether to show progress bars.
    callback : callable, optional
        Called with the history after each iteration of the final run.
    restarts : int, optional
        The number of starting points to compare: by default 12, or 24 if several variables are
        hidden. With 0, parameters without values are initialised once, and equal rows are kept.
    sequence_column : str
        The column of a data frame that identifies each row's sequence.

    Returns
    -------
    History
        Of the final run, from the selected starting point.

    Raises
    ------
    NetworkError
        If `iterations`, `tolerance` or `restarts` is invalid, `sequences` is empty, or a sequence
        is invalid or impossible.
    """
    from tqdm import tqdm

    if iterations < 0:
        raise NetworkError(f"iterations must not be negative, got {iterations}")
    if np.isnan(tolerance):
        raise NetworkError(f"tolerance must be a number, got {tolerance}")
    if restarts is not None:
        validate_size("fit", "restarts", restarts, minimum=0)
    chain = network.compile()
    batches = batch_training_sequences(chain, list_sequences(network, sequences, sequence_column))
    _adapt_families_to_data(chain, batches)
    select_starting_point(chain, batches, restarts if iterations else 0, iterations, seed, progress)
    with tqdm(total=iterations, desc="EM", disable=not progress) as progress_bar:

        def report_iteration(history: History) -> None:
            progress_bar.set_postfix(objective=f"{history.objective[-1]:.1f}", refresh=False)
            progress_bar.update()
            if callback is not None:
                callback(history)

        history = run_em(chain, batches, iterations, tolerance, report_iteration)
        progress_bar.total = progress_bar.n
    return history


def _adapt_families_to_data(chain: Chain, batches: list[SequenceBatch]) -> None:
    """Call `adapt_to_data`, with the same frames for families whose statistics are pooled."""
    groups: list[tuple[set[EmissionFamily], list[FloatArray]]] = []
    for name, emission in chain.emissions.items():
        members = emission.conditional.row_offsets
        families = {member for member in members if isinstance(member, EmissionFamily)}
        arrays = list_observed_values(batches, name)
        for index in reversed(range(len(groups))):
            if groups[index][0] & families:
                tied_families, tied_arrays = groups.pop(index)
                families, arrays = families | tied_families, tied_arrays + arrays
        groups.append((families, arrays))
    for families, arrays in groups:
        if families and arrays:
            frames = np.concatenate(arrays)
            frames = frames[next(iter(families)).find_observed_frames(frames)]
            for family in families if len(frames) else ():
                family.adapt_to_data(frames)
