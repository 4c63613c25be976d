"""`sketchpgm dbn sample`, `fit` and `infer`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchpgm.cli.formatting import escape_for_terminal, format_count
from sketchpgm.cli.options import QuietOption
from sketchpgm.errors import NetworkError

if TYPE_CHECKING:
    from sketchpgm.dbn import Network

dbn_app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Sample from, train and query a network that is declared in YAML.",
)

NetworkArgument = Annotated[
    str, typer.Argument(metavar="NETWORK", help="A YAML file, or a built-in name such as casino.")
]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A CSV file: a row per frame, a column per node.")
]
CsvOutputOption = Annotated[Path, typer.Option("--output", "-o", help="CSV file to write.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="Random seed.")]
HideOption = Annotated[
    list[str] | None,
    typer.Option("--hide", metavar="NODE", help="Leave out this node's values. Repeatable."),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADING",
        help="Read the column NAME, such as Y, Y[0] or sequence, from HEADING. Repeatable.",
    ),
]


@dbn_app.command("sample")
def sample_network(
    source: NetworkArgument,
    frame_count: Annotated[
        int, typer.Option("--frames", "-n", min=1, help="Number of frames in each sequence.")
    ],
    output_path: CsvOutputOption,
    sequence_count: Annotated[
        int, typer.Option("--sequences", min=1, help="Number of sequences.")
    ] = 1,
    seed: SeedOption = 0,
    hidden_names: HideOption = None,
    inputs_path: Annotated[
        Path | None, typer.Option("--inputs", help="CSV file with a column for each input.")
    ] = None,
) -> None:
    """Sample sequences from a network."""
    import numpy as np

    from sketchpgm._utils.limits import check_limit
    from sketchpgm.cli import dbn_data
    from sketchpgm.dbn import build_dataframe

    network = _load_command_network(source, output_path, inputs_path)
    hidden_columns = dbn_data.list_hidden_columns(network, hidden_names)
    cell_count = frame_count * sequence_count * len(dbn_data.list_columns(network))
    check_limit(cell_count, dbn_data.MAX_SAMPLED_CELLS, "cells; lower --frames or --sequences")
    inputs = dbn_data.read_inputs(network, inputs_path, frame_count)
    _warn_if_untrained(source, network)
    rng = np.random.default_rng(seed)
    samples = [inputs | network.sample(frame_count, rng, inputs) for _ in range(sequence_count)]
    data = build_dataframe(network, samples if sequence_count > 1 else samples[0])
    dbn_data.write_data(data.drop(columns=hidden_columns), output_path)
    sequences, frames = format_count(sequence_count, "sequence"), format_count(frame_count, "frame")
    print(f"Wrote {sequences} of {frames} to {output_path}")


@dbn_app.command("fit")
def fit_network(
    source: NetworkArgument,
    data_path: DataArgument,
    output_path: Annotated[Path, typer.Option("--output", "-o", help="YAML file to write.")],
    hidden_names: HideOption = None,
    assignments: ColumnOption = None,
    is_reinitializing: Annotated[
        bool, typer.Option("--reinitialize", help="Discard the file's learnable parameters first.")
    ] = False,
    iterations: Annotated[
        int | None, typer.Option("--iterations", min=1, help="Maximum number of EM iterations.")
    ] = None,
    restarts: Annotated[
        int | None, typer.Option("--restarts", min=0, help="Number of starting points for EM.")
    ] = None,
    seed: SeedOption = 0,
    quiet: QuietOption = False,
) -> None:
    """Train a network by EM, starting from the parameters that its file gives."""
    from sketchpgm._utils.limits import check_limit
    from sketchpgm.cli import dbn_data
    from sketchpgm.dbn import compute_information_criteria, fit, save_network
    from sketchpgm.dbn.serialization.schema import MAX_NETWORK_VALUES

    network = _load_command_network(source, output_path, data_path)
    value_count = sum(int((array != 0).sum()) for array in network.to_arrays().values())
    check_limit(value_count, MAX_NETWORK_VALUES, f"parameters that can be saved, in {source}")
    dataset = dbn_data.read_dataset(network, data_path, hidden_names, assignments)
    dataset.print_summary()
    if is_reinitializing:
        _discard_parameters(network)
    requested = {"iterations": iterations, "restarts": restarts}
    options: dict = {key: value for key, value in requested.items() if value is not None}
    with dataset.locate_errors():
        history = fit(network, dataset.sequences, seed=seed, progress=not quiet, **options)
        criteria = compute_information_criteria(network, dataset.sequences)
    save_network(network, output_path)
    outcome = "converged" if history.converged else "stopped without converging"
    print(f"EM {outcome} after {format_count(len(history.objective), 'iteration')}")
    print(
        f"Log-likelihood {criteria.log_likelihood:.3f} with "
        f"{format_count(criteria.parameter_count, 'free parameter')}; "
        f"AIC {criteria.aic:.1f}, BIC {criteria.bic:.1f}"
    )
    print(f"Wrote {output_path}")


@dbn_app.command("infer")
def infer_states(
    source: NetworkArgument,
    data_path: DataArgument,
    output_path: CsvOutputOption,
    hidden_names: HideOption = None,
    assignments: ColumnOption = None,
    is_filtering: Annotated[
        bool, typer.Option("--filter", help="Use only the evidence up to each frame.")
    ] = False,
    is_imputing: Annotated[
        bool, typer.Option("--impute", help="Also estimate the missing observations.")
    ] = False,
) -> None:
    """Write each variable's best path, and the probability of each state in each frame."""
    import pandas as pd

    from sketchpgm.cli import dbn_data
    from sketchpgm.dbn import Evidence, get_engine
    from sketchpgm.dbn.compiler.batches import map_sequences

    if is_filtering and is_imputing:
        raise typer.BadParameter("--impute uses all the evidence, so it excludes --filter")
    network = _load_command_network(source, output_path, data_path)
    dataset = dbn_data.read_dataset(network, data_path, hidden_names, assignments)
    dataset.print_summary()
    _warn_if_untrained(source, network)
    chain, engine = network.compile(), get_engine()

    def infer_sequence(evidence: Evidence) -> tuple[pd.DataFrame, float]:
        scores = chain.scores(evidence)
        posteriors = (engine.filter_states if is_filtering else engine.posteriors)(chain, scores)
        if is_filtering:
            states = dbn_data.build_mode_dataframe(posteriors)
        else:
            states = engine.best_path(chain, scores).to_dataframe()
        distributions = engine.impute(chain, scores) if is_imputing else posteriors
        return states.join(distributions.to_dataframe()), posteriors.log_likelihood

    with dataset.locate_errors():
        results = map_sequences(infer_sequence, dataset.sequences)
    estimates = pd.concat([data for data, _ in results]).sort_index()
    copied = dataset.cells.loc[:, ~dataset.cells.columns.isin(estimates.columns)]
    dbn_data.write_data(pd.concat([copied, estimates], axis=1), output_path)
    print(f"Log-likelihood {sum(log_likelihood for _, log_likelihood in results):.3f}")
    print(f"Wrote {output_path}")


def _load_command_network(source: str, output_path: Path, data_path: Path | None) -> "Network":  # noqa: UP037
    """Load the network, after checking that the command can write its output."""
    from sketchpgm._utils.paths import is_writable_directory
    from sketchpgm.dbn.dataframes import SEQUENCE_COLUMN
    from sketchpgm.dbn.serialization.reader import find_network_file, load_network
    from sketchpgm.io.overwrite import reject_input_overwrite

    path = find_network_file(source)
    reject_input_overwrite(output_path, [path, data_path] if data_path else [path])
    output_path = output_path.expanduser()
    if output_path.is_dir() or not is_writable_directory(output_path.parent):
        raise NetworkError(f"{output_path}: --output must be a file in a writable directory")
    network = load_network(path)
    if not network.variables:
        raise NetworkError(f"{path}: the network needs at least one entry in `variables`")
    if SEQUENCE_COLUMN in network.nodes:
        raise NetworkError(f"{path}: {SEQUENCE_COLUMN!r} is a reserved column; rename that node")
    return network


def _discard_parameters(network: "Network") -> None:  # noqa: UP037
    """Mark every learnable distribution for initialisation, with its free entries made equal."""
    from sketchpgm.dbn import Table

    for distribution in network.learnable.values():
        if isinstance(distribution, Table):
            distribution.update_parameters(1 + distribution.prior.max() - distribution.prior)
        distribution.is_initialized = False


def _warn_if_untrained(source: str, network: "Network") -> None:  # noqa: UP037
    """Warn of placeholder parameters, which make a node independent of its parents."""
    learnable = network.learnable.values()
    if names := [item.name for item in learnable if item.parent_shape and not item.is_initialized]:
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        warnings.warn(
            f"{source} is untrained: {escape_for_terminal(names[0])}{others} will use uniform or "
            "placeholder parameters; train it with `sketchpgm dbn fit`",
            stacklevel=1,
        )
