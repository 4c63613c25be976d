"""Plot the objective of expectation-maximisation (EM) against the iteration."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sketchpgm._utils.text import truncate_text
from sketchpgm.dbn import History
from sketchpgm.errors import ModelError
from sketchpgm.recognizer import Recognizer
from sketchpgm.viz import canvas
from sketchpgm.viz.argument_adapters import get_fitted_model
from sketchpgm.viz.canvas import GRID_COLOUR, NORMAL_FONT_SIZE
from sketchpgm.viz.palette import PALETTE
from sketchpgm.viz.style import disable_math_text


def plot_convergence(
    source: History | Recognizer | Mapping[str, History | Recognizer], ax: Axes | None = None
) -> Axes:
    """Plot the EM objective at each iteration, for one training run or several.

    A curve ends in a dot if its run converged, and in an arrowhead if it hit the iteration limit.

    Parameters
    ----------
    source : History, Recognizer, or mapping of str to either
        The result of `dbn.fit`, a recognizer trained by EM, or several of those by name.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    Axes

    Raises
    ------
    ModelError
        If a run has no EM history.
    """
    runs = source if isinstance(source, Mapping) else {"": source}
    histories = {name: _get_history(run) for name, run in runs.items()}
    ax = canvas.get_or_create_axes(ax, 5.5, 3.2)
    lines, labels = [], []
    for index, (name, history) in enumerate(histories.items()):
        iterations = range(1, len(history.objective) + 1)
        marker, status = ("o", "converged") if history.converged else (">", "stopped")
        colour = PALETTE[index % len(PALETTE)]
        lines += ax.plot(iterations, history.objective, color=colour, marker=marker, markevery=[-1])
        prefix = f"{truncate_text(str(name))}: " if name else ""
        labels.append(f"{prefix}{status} at iteration {len(iterations)}")
    legend = ax.legend(
        lines, labels, loc="lower right", frameon=False, fontsize=NORMAL_FONT_SIZE - 1
    )
    disable_math_text(legend.get_texts())
    ax.set_xlabel("EM iteration", size=NORMAL_FONT_SIZE)
    ax.set_ylabel("log-likelihood + log prior", size=NORMAL_FONT_SIZE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.grid(axis="y", color=GRID_COLOUR)
    canvas.hide_spines(ax)
    return ax


def _get_history(run: History | Recognizer) -> History:
    history = run if isinstance(run, History) else get_fitted_model(run).history
    if history is None or not history.objective:
        raise ModelError(
            "source has no EM history; pass the result of dbn.fit, "
            "or a recognizer that uses the paper's model"
        )
    return history
