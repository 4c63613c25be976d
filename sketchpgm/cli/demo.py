"""`sketchpgm demo`: the effect of interspersing, and a netlist from ink. It needs no data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchpgm.cli.formatting import print_objects, print_table

if TYPE_CHECKING:
    from sketchpgm.ink import Sketch
    from sketchpgm.recognizer import Recognizer

_TEST_SKETCH_COUNT = 30

_WITHOUT_PAIRS = "without pairs"
_WITH_PAIR = "with the pair"
_WITH_ALL_PAIRS = "every pair (the default)"
_MEASURE_BY_HEADER = {
    "ink right": "ink",
    "symbol F1": "symbol_f1",
    "interrupted, rejoined": "rejoined",
}

_INTRODUCTION_TEXT = """\
People often leave a transistor half drawn, draw a wire, and come back to finish it.
The pair (transistor, wire) lets the DBN suspend the transistor while the wire is drawn.
Here the default recogniser decodes one circuit twice; only `interspersing.pairs` differs.
"""
_SUMMARY_TEXT = f"""\
That circuit has the largest F1 gain of {_TEST_SKETCH_COUNT} with interrupted transistors. They are
unseen circuits from the generator that the model was trained on. On all of them, in percent:"""
_NEXT_STEP_TEMPLATE = """\
By default every pair is allowed, with a probability learnt from the training data:
  sketchpgm recognize {ink_path}
"""
_NETLIST_TEXT = """\
It also traces the wires and reads the handwriting. This is the netlist of a low-pass filter,
recognised from the ink of a simulated writer:
"""


def run_demo(
    output_directory: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="Directory for the outputs."),
    ] = Path("sketchpgm-demo"),
) -> None:
    """Recognise an interspersed circuit, with and without the pairs, and end in a netlist."""
    from sketchpgm.datasets import generate
    from sketchpgm.io.writing import write
    from sketchpgm.metrics import evaluate_sketch, sum_tallies

    print(_INTRODUCTION_TEXT)
    sketches = generate(
        _TEST_SKETCH_COUNT, seed=2008, writers=_TEST_SKETCH_COUNT, interspersing=1.0
    )
    predictions = {
        name: recognizer.predict(sketches) for name, recognizer in _build_recognizers().items()
    }
    tallies = {
        name: list(map(evaluate_sketch, sketches, predictions[name], strict=True))
        for name in predictions
    }

    def compute_f1_gain(index: int) -> tuple[float, float]:
        """Return the gain in symbol F1 from the pair and, to break ties, the F1 with the pair."""
        f1_without_pairs = tallies[_WITHOUT_PAIRS][index].share("symbol_f1") or 0
        f1_with_pair = tallies[_WITH_PAIR][index].share("symbol_f1") or 0
        return f1_with_pair - f1_without_pairs, f1_with_pair

    example_index = max(range(_TEST_SKETCH_COUNT), key=compute_f1_gain)
    examples_by_title = {}
    for name in (_WITHOUT_PAIRS, _WITH_PAIR):
        counts = tallies[name][example_index].counts
        title = f"{name}: {counts['matched'] // 2} of {counts['symbols']} symbols found"
        examples_by_title[title] = predictions[name][example_index]
        print(title)
        print_objects(examples_by_title[title], ["wire"])
        print()

    print(_SUMMARY_TEXT)
    totals = {name: sum_tallies(sketch_tallies) for name, sketch_tallies in tallies.items()}
    print_table(
        [
            {"": name} | {header: total.share(key) for header, key in _MEASURE_BY_HEADER.items()}
            for name, total in totals.items()
        ]
    )
    image_path, ink_path = output_directory / "demo.png", output_directory / "circuit.jsonl"
    write(sketches[example_index], ink_path)
    _save_comparison_image(examples_by_title, image_path)
    print(f"\n{_NEXT_STEP_TEMPLATE.format(ink_path=ink_path)}")
    _show_netlist(output_directory)
    print(f"Wrote demo.png, circuit.jsonl, netlist.cir and schematic.png to {output_directory}")


def _show_netlist(output_directory: Path) -> None:
    """Recognise a circuit that has handwritten values, and export and print it."""
    from sketchpgm.datasets.examples import draw_low_pass_filter
    from sketchpgm.export import export_diagram
    from sketchpgm.recognizer import Recognizer

    result = Recognizer.bundled().predict(draw_low_pass_filter())
    export_diagram(result, output_directory / "schematic.png")
    export_diagram(result, output_directory / "netlist.cir")
    print(_NETLIST_TEXT)
    print((output_directory / "netlist.cir").expanduser().read_text("utf-8"))


def _build_recognizers() -> dict[str, Recognizer]:
    """Return the bundled model with no pairs, with one, and with all. It finds only objects."""
    from sketchpgm.config.loading import override
    from sketchpgm.recognizer import Recognizer

    bundled = Recognizer.bundled()
    bundled = bundled.variant(override(bundled.config_, {"diagram": None}))

    def restrict_pairs(*pairs: tuple[str, str]) -> Recognizer:
        return bundled.variant(override(bundled.config_, {"interspersing.pairs": pairs}))

    return {
        _WITHOUT_PAIRS: restrict_pairs(),
        _WITH_PAIR: restrict_pairs(("transistor", "wire")),
        _WITH_ALL_PAIRS: bundled,
    }


def _save_comparison_image(sketches_by_title: dict[str, Sketch], path: Path) -> None:
    """Plot two predictions for the same ink side by side."""
    import numpy as np
    from matplotlib.figure import Figure

    from sketchpgm.viz.sketch import plot_sketch
    from sketchpgm.viz.style import save_figure

    strokes = next(iter(sketches_by_title.values())).strokes
    width, height = np.ptp(np.hstack([(stroke.x, stroke.y) for stroke in strokes]), axis=1)
    figure = Figure(figsize=(13, min(6 * height / width + 1.5, 8)))
    margins = {"left": 0.01, "right": 0.99, "top": 0.9, "bottom": 0.15, "wspace": 0.04}
    axes = figure.subplots(1, 2, gridspec_kw=margins)
    for ax, (title, sketch) in zip(axes, sketches_by_title.items(), strict=True):
        plot_sketch(sketch, ax, title=title)
    save_figure(figure, path)
