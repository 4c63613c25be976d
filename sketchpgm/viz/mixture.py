"""Plot the components of a Gaussian mixture."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse

from sketchpgm._utils.arrays import FloatArray
from sketchpgm._utils.text import truncate_text
from sketchpgm.dbn import Mixture
from sketchpgm.errors import NetworkError
from sketchpgm.viz import canvas
from sketchpgm.viz.argument_adapters import build_type_error
from sketchpgm.viz.canvas import NORMAL_FONT_SIZE
from sketchpgm.viz.palette import PALETTE
from sketchpgm.viz.style import LITERAL_TEXT


def plot_mixture(
    mixture: Mixture,
    ax: Axes | None = None,
    *,
    features: Sequence[str] = (),
    states: Mapping[int, str] | None = None,
    colour: str | None = None,
) -> Axes:
    """Plot each Gaussian as an ellipse at two standard deviations in the first two features.

    A mixture over a single feature is plotted as one density curve per row.

    Parameters
    ----------
    mixture : Mixture
        The distribution to plot.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    features : sequence of str
        The names of the first two features.
    states : mapping of int to str, optional
        The labels of the rows to plot, by flat row index. By default, all rows.
    colour : str, optional
        One colour for all rows. By default each row has a different one.

    Returns
    -------
    Axes

    Raises
    ------
    ModelError
        If `mixture` is not a Mixture.
    NetworkError
        If a key of `states` is not a row index.
    """
    if not isinstance(mixture, Mixture):
        raise build_type_error(mixture, "a dbn.Mixture")
    weights = mixture.weights.reshape(-1, mixture.components)
    means = mixture.means.reshape(*weights.shape, -1)
    deviations = np.sqrt(mixture.variances).reshape(means.shape)
    row_count = len(weights)
    states = states or {row: f"state {row}" for row in range(row_count)}
    if invalid_rows := [row for row in states if row not in range(row_count)]:
        raise NetworkError(
            f"states has the key {invalid_rows[0]!r}, "
            f"but the rows of {mixture.name} are 0 to {row_count - 1}"
        )
    ax = canvas.get_or_create_axes(ax, 5.5, 4)
    is_univariate = mixture.features == 1
    legend_handles: dict[str, Artist] = {}
    for index, (row, label) in enumerate(states.items()):
        row_colour = colour or PALETTE[index % len(PALETTE)]
        if is_univariate:
            _draw_density(ax, weights[row], means[row, :, 0], deviations[row, :, 0], row_colour)
            legend_handles[truncate_text(label)] = Line2D([], [], color=row_colour)
        else:
            _draw_ellipses(ax, weights[row], means[row], deviations[row], row_colour, label)
    if legend_handles:
        canvas.add_legend_below(ax, legend_handles, offset=28)
    feature_names = features or ("feature 0", "feature 1")
    y_label = "density" if is_univariate else "".join(feature_names[1:2])
    ax.set_xlabel(feature_names[0], size=NORMAL_FONT_SIZE, **LITERAL_TEXT)
    ax.set_ylabel(y_label, size=NORMAL_FONT_SIZE, **LITERAL_TEXT)
    ax.autoscale_view()
    canvas.hide_spines(ax)
    return ax


def _draw_density(
    ax: Axes, weights: FloatArray, means: FloatArray, deviations: FloatArray, colour: str
) -> None:
    """Draw the density of a univariate mixture; each array has shape (components,)."""
    from scipy.stats import norm

    x = np.sort(np.linspace(means - 4 * deviations, means + 4 * deviations, 81), axis=None)
    ax.plot(x, norm.pdf(x[:, None], means, deviations) @ weights, color=colour)


def _draw_ellipses(
    ax: Axes,
    weights: FloatArray,
    means: FloatArray,
    deviations: FloatArray,
    colour: str,
    label: str,
) -> None:
    """Draw one ellipse per component, and `label` on the component with the largest weight."""
    for weight, (x, y, *_), deviation in zip(weights, means, deviations, strict=True):
        face_colour = (colour, 0.05 + 0.25 * weight)
        ax.add_patch(Ellipse((x, y), 4 * deviation[0], 4 * deviation[1], fc=face_colour, ec=colour))
    dominant = weights.argmax()
    x, y = means[dominant, :2]
    canvas.draw_text(ax, x, y + 0.4 * deviations[dominant, 1], truncate_text(label), va="bottom")
