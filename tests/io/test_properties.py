"""Property tests: every sketch round-trips, and a corrupt file raises only `SketchpgmError`."""

import gzip
import random
import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchpgm import read, write
from sketchpgm._utils.text import normalize_label
from sketchpgm.errors import SketchpgmError
from sketchpgm.ink import InkObject, Part, Sketch, Stroke

FIXTURES = sorted(Path(__file__).with_name("fixtures").iterdir())
NUMBERS = st.floats(-1e30, 1e30) | st.integers(-9999, 9999)
SPECIAL_STRINGS = [
    "NA",
    "none",
    "x",
    "1.0",
    "'",
    '"',
    "=1",
    " ",
    "\r\n",
    "\0",
    ",",
    "]]>",
    "_x0041",
    "_",
]
TEXTS = st.text(min_size=1) | st.lists(st.sampled_from(SPECIAL_STRINGS), min_size=1).map("".join)
LABELS = TEXTS.map(normalize_label).filter(str.strip)


@st.composite
def draw_sketch(draw):
    strokes, parts_by_object = [], [[], [], []]
    for index in range(draw(st.integers(0, 3))):
        size = draw(st.integers(1, 4))
        values = st.lists(NUMBERS, min_size=size, max_size=size)
        strokes.append(Stroke(draw(values), draw(values), draw(st.none() | values)))
        bounds = sorted(draw(st.sets(st.integers(0, size))))
        for parts, span in zip(
            draw(st.permutations(parts_by_object)), pairwise(bounds), strict=False
        ):
            parts.append(Part(index, *span))
    objects = [
        InkObject(
            draw(LABELS), tuple(parts), draw(st.none() | st.floats(0, 1)), draw(st.booleans())
        )
        for parts in parts_by_object
        if parts
    ]
    return Sketch(strokes, objects, draw(TEXTS), draw(st.none() | LABELS))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json.gz", "a.inkml", "a.csv", "a.tsv"])
@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(draw_sketch(), min_size=1, max_size=3, unique_by=lambda sketch: sketch.id))
def test_round_trip(tmp_path_factory, name, sketches):
    path = tmp_path_factory.getbasetemp() / name
    write(sketches, path)
    assert read(path) == sketches


REPLACEMENT_TOKENS = [
    b"",
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"9" * 400,
    b"null",
    b"[]",
    b"{}",
    b"#",
    b"\xff",
]


def mutate_content(content, rng):
    """Replace one or two tokens, mostly words or numbers, so that the syntax often stays valid."""
    tokens = re.findall(rb"[\w.#-]+|.", content, re.DOTALL)
    word_indices = [index for index, token in enumerate(tokens) if token[:1].isalnum()]
    for _ in range(rng.randint(1, 2)):
        index = rng.choice(word_indices if rng.random() < 0.8 else range(len(tokens)))
        tokens[index] = (
            rng.choice(REPLACEMENT_TOKENS)
            if rng.random() < 0.5
            else tokens[rng.choice(word_indices)]
        )
    content = b"".join(tokens)
    content = gzip.compress(content, mtime=0) if rng.random() < 0.1 else content
    return content[: rng.randrange(len(content))] if rng.random() < 0.1 else content


@pytest.mark.filterwarnings("error", "ignore::UserWarning")
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_mutated_files(tmp_path, fixture):
    assert read(fixture)[0].n_points
    rng, path, rejected_count = random.Random(0), tmp_path / fixture.name, 0
    for _ in range(150):
        path.write_bytes(mutate_content(fixture.read_bytes(), rng))
        try:
            assert all(sketch._repr_svg_().startswith("<svg") for sketch in read(path))
        except SketchpgmError as error:
            assert str(error).startswith(str(path))
            assert "\n" not in str(error)
            rejected_count += 1
    assert 0 < rejected_count < 150
