"""Plots of time series, for the lessons on HMMs and on regimes."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sketchpgm.viz.canvas import hide_spines
from sketchpgm.viz.palette import PALETTE, TEXT_COLOUR


def plot_curves(
    curves: pd.DataFrame, y_label: str, is_shaded: ArrayLike | None = None, shading_label: str = ""
) -> None:
    """Plot each column of `curves` against its evenly spaced index, shaded where `is_shaded`."""
    ax = _create_axes(curves.index.name, y_label)
    if is_shaded is not None:
        times = curves.index.to_numpy()
        step = times[1] - times[0]
        edges = np.append(times, times[-1] + step) - step / 2
        style = {"fill": True, "color": "#E6E6E6", "transform": ax.get_xaxis_transform()}
        ax.stairs(np.asarray(is_shaded, float), edges, label=shading_label, **style)
    for colour, (name, values) in zip(PALETTE, curves.items(), strict=False):
        ax.plot(values, color=colour, label=name)
    _add_legend(ax)


def plot_criteria(criteria: pd.DataFrame) -> None:
    """Plot the log-likelihood and BIC of `criteria`, which is indexed by regimes and lags."""
    axes = plt.subplots(1, 2, figsize=(10, 3), layout="constrained")[1]
    labels = {"log_likelihood": "log-likelihood (higher is better)", "bic": "BIC (lower is better)"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        table = criteria[column].unstack("lags")
        table.plot(ax=ax, marker="o", color=PALETTE, xticks=table.index, ylabel=label)
        ax.legend(title="lags", frameon=False)
        hide_spines(ax)


def plot_forecast(actual: pd.Series, means: pd.Series, variances: pd.Series) -> None:
    """Plot `actual` growth, and a forecast with a band of two standard deviations."""
    ax = _create_axes(actual.index.name, "growth in a quarter, %")
    margins = 2 * np.sqrt(variances)
    ax.plot(actual, color=TEXT_COLOUR, label="actual")
    ax.plot(means, color=PALETTE[0], label="forecast")
    style = {"color": PALETTE[0], "alpha": 0.2, "lw": 0, "label": "two standard deviations"}
    ax.fill_between(means.index, means - margins, means + margins, **style)
    _add_legend(ax)


def _create_axes(x_label: object, y_label: str) -> Axes:
    ax = plt.subplots(figsize=(10, 2.8), layout="constrained")[1]
    ax.set(xlabel=x_label, ylabel=y_label, xmargin=0)
    hide_spines(ax)
    return ax


def _add_legend(ax: Axes) -> None:
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False)
