"""The benchmarks' input sketches, and functions that scale them up."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

import sketchpgm
from sketchpgm import InkObject, Part, Sketch, Stroke

GENERATED_SKETCH_COUNT = 80


class Workload:
    """Generated analog circuits and, optionally, the real analog corpus.

    Parameters
    ----------
    working_directory : Path
        A temporary directory for the benchmarks' files.
    data_directory : Path or None
        The directory that contains the real corpus, `analog.jsonl.gz`, and perhaps real circuits
        with text, `annotated.jsonl.gz`.

    Attributes
    ----------
    corpus_paths : dict of str to Path
        The gzipped JSON Lines file of each corpus.
    corpora : dict of str to list of Sketch
        The sketches of each corpus.
    corpus_name : str
        "analog" if `data_directory` is given, otherwise "generated".
    corpus : list of Sketch
        The sketches of `corpus_name`.
    text_corpus_name : str
        "annotated" if `data_directory` has that corpus, otherwise "generated".
    text_corpus : list of Sketch
        The sketches of `text_corpus_name`.
    median_sketch : Sketch
        The sketch of `corpus` with the median stroke count.
    """

    def __init__(self, working_directory: Path, data_directory: Path | None) -> None:
        self.working_directory = working_directory
        self.corpus_paths = {"generated": working_directory / "generated.jsonl.gz"}
        generated_sketches = sketchpgm.generate(GENERATED_SKETCH_COUNT, domain="analog")
        sketchpgm.write(generated_sketches, self.corpus_paths["generated"])
        if data_directory:
            self.corpus_paths["analog"] = data_directory.resolve() / "analog.jsonl.gz"
        self.corpora = {name: sketchpgm.read(path) for name, path in self.corpus_paths.items()}
        self.corpus_name = "analog" if data_directory else "generated"
        self.corpus = self.corpora[self.corpus_name]
        self.text_corpus_name, self.text_corpus = "generated", self.corpora["generated"]
        if data_directory and (path := data_directory / "annotated.jsonl.gz").exists():
            self.text_corpus_name, self.text_corpus = "annotated", sketchpgm.read(path)
        sorted_sketches = sorted(self.corpus, key=lambda sketch: len(sketch.strokes))
        self.median_sketch = sorted_sketches[len(sorted_sketches) // 2]


def repeat_corpus(sketches: list[Sketch], copy_count: int) -> list[Sketch]:
    """Return `copy_count` copies of `sketches`, with unique ids."""
    return [
        replace(sketch, id=f"{sketch.id}-{copy_index}")
        for copy_index in range(copy_count)
        for sketch in sketches
    ]


def tile_sketch(sketch: Sketch, copy_count: int) -> Sketch:
    """Return one sketch with `copy_count` copies of `sketch` in a grid, drawn consecutively."""
    x, y, t = np.hstack([(stroke.x, stroke.y, stroke.t) for stroke in sketch.strokes])
    # Integer offsets preserve integer coordinates, so file size stays proportional to point count.
    tile_size = math.ceil(1.2 * max(np.ptp(x), np.ptp(y)))
    period = math.ceil(np.ptp(t)) + 1000
    tiled_sketch = Sketch([], id=sketch.id)
    for copy_index in range(copy_count):
        row, column = divmod(copy_index, math.ceil(copy_count**0.5))
        dx, dy, dt = column * tile_size, row * tile_size, copy_index * period
        stroke_offset = len(tiled_sketch.strokes)
        tiled_sketch.strokes += [
            Stroke(stroke.x + dx, stroke.y + dy, stroke.t + dt) for stroke in sketch.strokes
        ]
        for ink_object in sketch.objects:
            parts = (Part(stroke_offset + i, start, stop) for i, start, stop in ink_object.parts)
            tiled_sketch.objects.append(InkObject(ink_object.label, tuple(parts)))
    return tiled_sketch
