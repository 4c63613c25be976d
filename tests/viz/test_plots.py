"""The plots of networks, inference results and learnt parameters."""

import itertools
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, FancyBboxPatch, PathPatch, StepPatch

from sketchpgm import InkObject, Part, Recognizer, Sketch, Stroke, generate, viz
from sketchpgm.dbn import Evidence, History, Mixture, Network, Switch, Table, get_engine, prev
from sketchpgm.errors import SketchpgmError
from sketchpgm.viz.comparison import HIGHLIGHT_COLOUR

MARKUP = "_<b>$\\oops{$"


def make_axes(width=10, height=6):
    return Figure(figsize=(width, height)).subplots()


def list_texts(ax):
    return [text.get_text() for text in ax.texts]


def list_patches(ax, patch_type):
    return [patch for patch in ax.patches if type(patch) is patch_type]


def list_row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.fixture(scope="module")
def circuits():
    """Circuits whose resistor label is invalid math text, with a "_" that legends would skip."""
    sketches = generate(8, interspersing=1)
    for sketch in sketches:
        for ink_object in sketch.objects:
            if ink_object.label == "resistor":
                ink_object.label = MARKUP
    return sketches


@pytest.fixture(scope="module")
def paper_model(circuits):
    return Recognizer.from_config("paper-auto", training__iterations=3).fit(circuits)


@pytest.fixture(scope="module")
def full_model():
    return Recognizer.bundled()


@pytest.fixture(scope="module", params=["paper_model", "full_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def result(model, circuits):
    return model.explain(circuits[0])


@pytest.fixture
def job_path():
    """The best path of a counter that reaches 1, 2, 3 as it runs, paused in frames 2 and 3."""
    network = Network()
    network.variable("MODE", ["off", "run", "pause"], Table.uniform("mode", 3))
    step = Table("step", np.eye(4)[[1, 2, 3, 3]]).given(prev("JOB"))
    cases = {
        "off": Table.constant("reset", 4, 0),
        "pause": Table.copy("copy", 4).given(prev("JOB")),
    }
    network.variable("JOB", 4, Switch("MODE", cases, default=step), primed=0)
    evidence = Evidence({"MODE": ["run", "run", "pause", "pause", "run", "off"]})
    return get_engine().best_path(network.compile(), evidence)


def list_arrows(ax):
    """Return (parent text, child text, is_dashed) for each arrow."""
    boxes = [patch.get_bbox().padded(0.01) for patch in list_patches(ax, FancyBboxPatch)]

    def find_node_text(point):
        box = min((box for box in boxes if box.contains(*point)), key=lambda box: box.height)
        inside = [text.get_text() for text in ax.texts if box.contains(*text.get_position())]
        return "+".join(inside)

    return [
        (*map(find_node_text, patch.get_path().vertices[[0, -1]]), patch.get_linestyle() != "solid")
        for patch in list_patches(ax, PathPatch)
    ]


def test_network_plot_has_the_declared_arcs_with_switching_arcs_dashed(job_path):
    arrows = list_arrows(viz.plot_network(job_path.chain.network, make_axes()))
    expected = [("MODE", "JOB", True)] * 2 + [("JOB", "JOB", False), ("JOB\N{PRIME}", "JOB", False)]
    assert sorted(arrows) == sorted(expected)


def test_unrolled_path_has_only_the_selected_parent_arcs(job_path):
    arrows = list_arrows(viz.plot_unrolled(job_path, make_axes(), frames=range(3, 6)))
    assert [arrow[:2] for arrow in arrows if not arrow[2]] == [("JOB = 2", "JOB = 3")]
    assert ("MODE\noff", "JOB = 0", True) in arrows


def test_plate_arrows_expand_to_the_declared_arcs(model):
    declared = model.model_.network.dbn.arcs()
    drawn = {
        (parent, child, dashed)
        for parents, children, dashed in list_arrows(
            viz.plot_unrolled(model, make_axes(), frames=range(1, 3))
        )
        for parent, child in itertools.product(parents.split("+"), children.split("+"))
    }
    assert drawn == {(arc.parent, arc.child, arc.switching) for arc in declared}


def test_node_labels_overlap_neither_arrows_nor_each_other(model):
    ax = viz.plot_network(model, make_axes())
    ax.figure.draw_without_rendering()
    text_boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(text_boxes, 2))
    for patch in list_patches(ax, PathPatch):
        curve, _ = next(itertools.islice(patch.get_path().iter_bezier(), 1, None))
        points = ax.transData.transform(curve(np.linspace(0, 1, 100)))
        assert not any(box.count_contains(points) for box in text_boxes)


def test_timeline_hatches_suspended_frames_and_omits_reset_frames(job_path):
    ax = viz.plot_timeline(job_path, make_axes())
    bars = sorted(
        (round(box.x0 + 0.5), round(box.x1 + 0.5), bool(collection.get_hatch()))
        for collection in ax.collections
        for box in (path.get_extents() for path in collection.get_paths())
        if box.y0 > 0.5
    )
    assert list_row_labels(ax) == ["MODE", "JOB"]
    assert bars == [(0, 1, False), (1, 2, False), (2, 4, True), (4, 5, False)]
    assert list_texts(ax) == ["run", "pause", "run", "off", "1", "2", "2", "3"]


def test_timeline_colours_match_plot_sketch(paper_model, circuits):
    sketch_ax = viz.plot_sketch(paper_model.predict(circuits[0]), make_axes())
    legend = sketch_ax.get_legend()
    labels = [text.get_text() for text in legend.texts]
    handles = dict(zip(labels, legend.legend_handles, strict=True))
    ax = viz.plot_timeline(
        paper_model.explain(circuits[0]), make_axes(), variables=[f"C[{MARKUP}]"]
    )
    assert to_hex(ax.collections[0].get_facecolor()[0]) == to_hex(handles[MARKUP].get_color())


def test_posterior_bar_height_is_proportional_to_probability(paper_model, circuits):
    result = paper_model.explain(circuits[0])
    ax = viz.plot_posteriors(result, make_axes(), frames=range(5, 1000))
    steps = [patch.get_data() for patch in list_patches(ax, StepPatch)]
    heights = {
        name: step.baseline - step.values
        for name, step in zip(list_row_labels(ax), steps, strict=True)
    }
    wire = result.trace.mux_posteriors[5:, result.trace.network.mux_values.index(("wire",))]
    assert np.allclose(heights["wire"], 0.84 * wire)
    assert np.allclose(heights["END"], 0.84 * result.trace.end_posteriors[5:, 1])


def test_table_hatches_fixed_entries_and_never_rounds_to_zero_or_one():
    table = Table("t", [[0.999, 0.001, 0], [0.2, 0.3, 0.5]], fixed=[[0, 0, 0], [1, 0, 0]])
    ax = viz.plot_table(table, make_axes())
    hatched = [
        path.vertices[:4].mean(axis=0).round().tolist() for path in ax.collections[1].get_paths()
    ]
    assert hatched == [[2, 0], [0, 1]]
    assert list_texts(ax) == [">.99", "<.01", ".20", ".30", ".50"]


def test_interruption_rows_are_the_suspended_classes(paper_model):
    ax = viz.plot_interruptions(paper_model, make_axes())
    cells = {
        (list_row_labels(ax)[y], list_row_labels(ax)[x])
        for x, y in (text.get_position() for text in ax.texts)
    }
    assert cells == set(paper_model.model_.pairs)


def test_emission_vectors_have_the_stroke_direction():
    def make_diagonal(k):
        stroke = Stroke(np.linspace(0, 100, 9), np.linspace(0, 100 + k, 9))
        return Sketch([stroke], [InkObject("slash", (Part(0, 0, 9),))], str(k))

    sketches = list(map(make_diagonal, range(6)))
    model = Recognizer.from_config("paper-auto", sizes__states=1).fit(sketches)
    for decoded_sketches in (None, sketches):
        ax = viz.plot_emissions(model, make_axes(), sketches=decoded_sketches)
        dx, dy = np.median([end - start for start, end in ax.collections[0].get_segments()], axis=0)
        assert dx > 0 and dy == pytest.approx(dx, rel=0.15) and ax.yaxis_inverted()


def test_mixture_is_drawn_as_ellipses_or_a_density():
    mixture = Mixture("m", 1, features=2, components=1)
    mixture.assign(1, [3, -1], [4, 0.25])
    (ellipse,) = list_patches(viz.plot_mixture(mixture, make_axes()), Ellipse)
    assert (*ellipse.center, ellipse.width, ellipse.height) == (3, -1, 8, 2)
    univariate = Mixture("m", 1, features=1, components=2)
    univariate.assign([0.3, 0.7], [[0], [5]], 1)
    x, y = viz.plot_mixture(univariate, make_axes()).lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.01)


def test_convergence_shows_the_objective_and_status_of_each_run():
    runs = {MARKUP: History(objective=[-9, -4, -3], converged=True), "b": History(objective=[-8])}
    ax = viz.plot_convergence(runs, make_axes())
    ax.figure.draw_without_rendering()
    assert [list(line.get_ydata()) for line in ax.lines] == [[-9, -4, -3], [-8]]
    names = [text.get_text() for text in ax.get_legend().texts]
    assert names == [f"{MARKUP}: converged at iteration 3", "b: stopped at iteration 1"]


def test_comparison_highlights_only_the_differing_ink():
    strokes = [Stroke(np.arange(5), np.full(5, y)) for y in (0, 3, 6)]
    truth = Sketch(strokes, [InkObject("a", (Part(0, 0, 5), Part(1, 0, 5)))])
    predicted = replace(
        truth, objects=[InkObject(label, (Part(k, 0, 5),)) for k, label in enumerate("abb")]
    )

    def list_highlighted_ys(ax):
        (highlights,) = (artist for artist in ax.collections if artist.get_zorder() == 0)
        assert to_hex(highlights.get_edgecolor()[0]) == HIGHLIGHT_COLOUR.lower()
        return [segment[0, 1] for segment in highlights.get_segments()]

    assert list(map(list_highlighted_ys, viz.plot_comparison(truth, predicted, make_axes()))) == [
        [3, 6],
        [3, 6],
    ]
    pair = Figure().subplots(1, 2)
    # The third stroke has no true label, so it cannot be misclassified.
    assert list(
        map(list_highlighted_ys, viz.plot_comparison(truth, predicted, pair, truth=truth))
    ) == [[], [3]]


def render_plot(plot, source, **options):
    """Call `plot` on new axes and render them, which raises if MARKUP is parsed as math text."""
    ax = make_axes()
    assert plot(source, ax, **options) is ax
    ax.figure.draw_without_rendering()
    return ax


def assert_cell_texts_match(ax, expected):
    """Assert that the numbers written in a heat map equal `expected` to two decimals."""
    actual = np.zeros_like(expected)
    for text in ax.texts:
        x, y = text.get_position()
        actual[y, x] = float(text.get_text().lstrip("<>"))
    assert np.array_equal(actual > 0, expected > 0)
    assert np.allclose(actual, expected, rtol=0, atol=0.0101)


def test_network_plot_has_every_node_in_both_slices(model):
    network = model.model_.network.dbn
    texts = list_texts(render_plot(viz.plot_network, model))
    assert {texts.count(name) for name in (*network.variables, *network.observations)} == {2}


def test_unrolled_result_shows_the_mux_value_of_each_frame(result):
    texts = list_texts(render_plot(viz.plot_unrolled, result, frames=range(4, 7)))
    expected = ["MUX\n" + " > ".join(stack) for stack in result.trace.stacks[4:7]]
    assert [text for text in texts if text.startswith("MUX")] == expected


def test_timeline_has_the_active_class_and_the_end_flag_of_each_frame(result):
    trace = result.trace
    colours = viz.class_colours(trace.network.classes)
    ax = render_plot(viz.plot_timeline, trace, colours=colours, title=MARKUP)
    assert (ax.get_title(), list_row_labels(ax)[:2]) == (MARKUP, ["MUX", "END"])
    mux_colours = [
        to_hex(collection.get_facecolor()[0])
        for t in range(len(trace.stacks))
        for collection in ax.collections
        if type(collection) is PolyCollection
        and any(bar.contains_point((t, 0.2)) for bar in collection.get_paths())
    ]
    assert mux_colours == [to_hex(colours[stack[-1]]) for stack in trace.stacks]
    (end_ticks,) = (artist for artist in ax.collections if type(artist) is LineCollection)
    end_frames = [segment[0, 0] for segment in end_ticks.get_segments()]
    assert end_frames == np.flatnonzero(trace.path["END"]).tolist()


def test_posterior_rows_are_the_mux_values_that_reach_two_percent(result):
    trace = result.trace
    maxima = zip(trace.network.mux_values, trace.mux_posteriors.max(axis=0), strict=True)
    expected = [" > ".join(mux) for mux, maximum in maxima if maximum >= 0.02]
    assert list_row_labels(render_plot(viz.plot_posteriors, result)) == [*expected, "END"]


def test_primitives_are_numbered_by_frame_and_coloured_by_class(result):
    colours, frames = viz.class_colours(result.trace.network.classes), range(3, 15)
    ax = render_plot(viz.plot_primitives, result, frames=frames, colours=colours, title=MARKUP)
    all_primitives, selected, _ = ax.collections
    assert len(all_primitives.get_segments()) == len(result.primitives)
    vectors = [end - start for start, end in selected.get_segments()]
    assert np.allclose(vectors, result.primitives.vectors[frames])
    labels = [result.objects[index].label for index in result.grouping.group[frames]]
    assert list(map(to_hex, selected.get_colors())) == [to_hex(colours[label]) for label in labels]
    assert list_texts(ax) == list(map(str, frames))


def test_class_transitions_show_the_mux_table_after_end(model):
    network = model.model_.network
    class_count = len(network.classes)
    ax = render_plot(viz.plot_transitions, model)
    assert list_row_labels(ax) == list(network.classes)
    assert_cell_texts_match(ax, network.mux_after_end.probabilities[:class_count, :class_count])


def test_state_transitions_show_the_process_and_end_tables(model):
    network, label = model.model_.network, model.classes_[0]
    end_probabilities = np.append(0, network.end[label].probabilities[1:, 1])
    expected = np.column_stack([network.transition[label].probabilities[:, 1:], end_probabilities])
    assert_cell_texts_match(render_plot(viz.plot_transitions, model, label=label), expected)


def test_table_view_is_labelled_with_state_names(paper_model):
    network = paper_model.model_.network
    ax = render_plot(viz.plot_table, network.dbn.table("mux_prior"))
    column_labels = [label.get_text() for label in ax.get_xticklabels()]
    assert column_labels == [" > ".join(mux) for mux in network.mux_values]
    assert_cell_texts_match(ax, network.mux_prior.probabilities[None])


def test_decoded_emissions_have_the_directions_of_the_primitives_of_their_class(
    model, result, circuits
):
    label = next(stack[-1] for stack in result.trace.stacks if stack[-1] != "wire")
    ax = render_plot(viz.plot_emissions, model, labels=label, sketches=circuits[:1])
    drawn = [end - start for artist in ax.collections for start, end in artist.get_segments()]
    expected = result.primitives.vectors[[stack[-1] == label for stack in result.trace.stacks]]
    drawn_angles, expected_angles = (np.angle(np.dot(xy, (1, 1j))) for xy in (drawn, expected))
    assert np.allclose(np.sort(drawn_angles), np.sort(expected_angles))


def test_emissions_plot_has_a_literal_label_for_every_class(model, circuits):
    ax = render_plot(viz.plot_emissions, model, sketches=circuits[:1])
    assert set(model.classes_) <= {*list_row_labels(ax), *list_texts(ax)}


def test_invalid_arguments_raise_descriptive_errors(paper_model, full_model, circuits):
    result = paper_model.explain(circuits[0])
    calls_by_message = {
        "not trained": lambda: viz.plot_network(Recognizer("paper"), make_axes()),
        "Recognizer.explain": lambda: viz.plot_timeline(circuits[0], make_axes()),
        "no ink": lambda: viz.plot_posteriors(paper_model.explain(Sketch([])), make_axes()),
        "none of the": lambda: viz.plot_timeline(result, make_axes(), frames=range(900, 999)),
        "12 slices": lambda: viz.plot_unrolled(paper_model, make_axes(), frames=100),
        "did you mean 'wire'": lambda: viz.plot_transitions(paper_model, make_axes(), label="wira"),
        "sketches=": lambda: viz.plot_emissions(full_model, make_axes()),
        "no EM history": lambda: viz.plot_convergence(full_model, make_axes()),
        "same ink": lambda: viz.plot_comparison(*circuits[:2], make_axes()),
        "at most 120 rows": lambda: viz.plot_table(Table.uniform("t", (500, 2)), make_axes()),
    }
    for message, plot in calls_by_message.items():
        with pytest.raises(SketchpgmError, match=message):
            plot()


def test_importing_viz_does_not_import_matplotlib_or_anywidget():
    assert all(callable(getattr(viz, name)) for name in viz.__all__)
    code = "import sys, sketchpgm.viz; print({'matplotlib', 'anywidget'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
