"""The plots of the smallest dynamic network: one narrow variable with numbered states."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex

from sketchpgm import viz
from sketchpgm.dbn import Evidence, Network, Table, get_engine, prev
from sketchpgm.viz.palette import PALETTE

STATES = [0, 0, 1, 2, 1, 0]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def build_hmm(**first_slice):
    network = Network()
    network.variable("X", 3, Table.uniform("steps", (3, 3)).given(prev("X")), **first_slice)
    network.observation("Y", Table.copy("seen", 3).given("X"), 3)
    return network


def list_bar_colours(ax, row):
    return [
        to_hex(collection.get_facecolor()[0])
        for t in range(len(STATES))
        for collection in ax.collections
        if type(collection) is PolyCollection
        and any(bar.contains_point((t, row)) for bar in collection.get_paths())
    ]


@pytest.mark.parametrize("first_slice", [{"primed": 0}, {"first": Table.uniform("start", 3)}])
def test_network_headings_are_inside_the_figure_and_do_not_overlap(first_slice):
    ax = viz.plot_network(build_hmm(**first_slice))
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts if "slice" in text.get_text()]
    assert len(boxes) == 2 and not boxes[0].overlaps(boxes[1])
    # Jupyter crops a figure to its tight bounding box.
    bounds = ax.figure.get_tightbbox().transformed(ax.figure.dpi_scale_trans)
    for box in boxes:
        assert all(bounds.contains(*corner) for corner in box.corners())


def test_numbered_states_have_distinct_colours_that_match_the_truth_and_the_posteriors():
    engine, chain, evidence = get_engine(), build_hmm(primed=0).compile(), Evidence({"Y": STATES})
    ax = viz.plot_timeline(engine.best_path(chain, evidence), truth=np.array(STATES))
    colours = list_bar_colours(ax, row=1)
    assert colours == [to_hex(PALETTE[state]) for state in STATES]
    assert list_bar_colours(ax, row=0) == colours
    ax = viz.plot_posteriors(engine.posteriors(chain, evidence))
    state_colours = [to_hex(patch.get_facecolor()) for patch in ax.patches[1::2]]
    assert [state_colours[state] for state in STATES] == colours
