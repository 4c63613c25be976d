"""Each export format, read back by the program that consumes it."""

import csv
import json
import shutil
import subprocess
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command_line import get_cli_error, run_cli, run_cli_successfully
from drawn_diagrams import draw_divider, draw_flowchart, draw_gate_circuit

import sketchpgm
from sketchpgm import export_diagram, infer_structure
from sketchpgm.errors import DiagramError, DiagramWarning

pytestmark = pytest.mark.filterwarnings("ignore::sketchpgm.errors.DiagramWarning")
MERMAID_DIRECTORY = Path(__file__).parent / "mermaid"
MARKUP_TEXTS = (
    'a "b" \\N',
    "<b>x</b> &amp;",
    "%%{init}%% #35; `y`",
    "$x^2$ end",
    "a|b]) --> c",
    "direction TB",
)


def require_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is absent")


def run_program(*command, directory=None):
    process = subprocess.run(command, capture_output=True, text=True, cwd=directory, timeout=120)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def export_drawing(builder, path):
    export_diagram(infer_structure(builder.sketch), path)
    return path


@require_program("ngspice")
def test_spice_reads_mega_and_keeps_text_out_of_the_deck(tmp_path):
    builder = draw_divider(values=("V7=10V", "1M", "3MΩ"))
    builder.sketch.id = "x\n.control\nshell touch created\n.endc"
    builder.add_text("\n*# shell touch created", 100 + 25j)
    path = export_drawing(builder, tmp_path / "divider.cir")
    output = run_program("ngspice", "-b", path, directory=tmp_path)
    assert "7.49999" in output and "v7#branch" in output
    assert "* WARNING:" in path.read_text()
    assert not (tmp_path / "created").exists()


@require_program("iverilog")
@pytest.mark.parametrize("names", [("A", "B", "C", "Y"), ("`a b", "input", "n1", 'y"//')])
def test_verilog_computes_the_function(tmp_path, names):
    path = export_drawing(draw_gate_circuit("nand_gate", "xor_gate", names), tmp_path / "gates.v")
    (tmp_path / "bench.v").write_text(
        "module bench; reg [2:0] x; wire y; integer i; drawn gates(x[2], x[1], x[0], y);\n"
        'initial for (i = 0; i < 8; i = i + 1) begin x = i; #1 $write("%b", y); end endmodule\n'
    )
    run_program("iverilog", "-o", tmp_path / "bench", path, tmp_path / "bench.v")
    expected = "".join(str((1 - (a & b)) ^ (1 - c)) for a, b, c in product((0, 1), repeat=3))
    assert run_program("vvp", tmp_path / "bench") == expected


def test_truth_table_csv_and_its_problem_report(tmp_path):
    builder = draw_gate_circuit(names=("=1+1", "B", "C", "Y"))
    builder.sketch.objects[0].confidence = 0.2
    path, report_path = tmp_path / "table.csv", tmp_path / "table.csv.problems.txt"
    with pytest.warns(DiagramWarning, match="confidence of only 0.20"):
        export_drawing(builder, path)
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["'=1+1", "B", "C", "Y"]
    assert "".join(row[-1] for row in rows) == "10101011"
    assert "and_gate" in report_path.read_text()
    export_drawing(draw_gate_circuit(), path)
    assert not report_path.exists()


@pytest.mark.skipif(not (MERMAID_DIRECTORY / "node_modules").is_dir(), reason="Mermaid is absent")
def test_mermaid_renders_the_same_chart(tmp_path):
    builder = draw_flowchart(MARKUP_TEXTS)
    builder.sketch.objects[2].confidence = 0.2
    path = export_drawing(builder, tmp_path / "chart.mmd")
    image = ElementTree.fromstring(run_program("node", MERMAID_DIRECTORY / "render.mjs", path))
    texts = {
        group.get("data-id"): "".join(group.itertext()) for group in image.findall(".//*[@data-id]")
    }
    keys = ["n0", "n1", "n2", "n3", "L_n1_n2_0", "L_n1_n3_0", "L_n0_n1_0", "L_n2_n1_0"]
    expected = dict(zip(keys, [*MARKUP_TEXTS, "", ""], strict=True))
    # Mermaid wraps long lines, which drops spaces.
    assert {key: text.replace(" ", "") for key, text in texts.items()} == {
        key: text.replace(" ", "") for key, text in expected.items()
    }


@require_program("dot")
def test_graphviz_draws_the_texts_literally(tmp_path):
    path = export_drawing(draw_flowchart(MARKUP_TEXTS), tmp_path / "chart.dot")
    image = ElementTree.fromstring(run_program("dot", "-Tsvg", path))
    assert sorted(element.text for element in image.findall(".//{*}text")) == sorted(MARKUP_TEXTS)
    assert len(image.findall(".//{*}g[@class='edge']")) == 4


@require_program("dot")
def test_graphviz_circuit_has_an_edge_for_each_terminal(tmp_path):
    graph = json.loads(
        run_program("dot", "-Tjson0", export_drawing(draw_divider(), tmp_path / "a.dot"))
    )
    assert sorted(edge["label"] for edge in graph["edges"]) == [
        "1",
        "1",
        "1",
        "2",
        "2",
        "minus",
        "plus",
    ]


def test_drawio_keeps_layout_edges_and_plain_text(tmp_path):
    path = export_drawing(draw_flowchart(MARKUP_TEXTS), tmp_path / "chart.drawio")
    cells = {cell.get("id"): cell for cell in ElementTree.parse(path).iter("mxCell")}
    assert [cells[f"n{k}"].get("value") for k in range(4)] == list(MARKUP_TEXTS[:4])
    assert not any("html" in cell.get("style", "") for cell in cells.values())
    edges = [
        (cell.get("source"), cell.get("target")) for cell in cells.values() if cell.get("edge")
    ]
    assert sorted(edges) == [("n0", "n1"), ("n1", "n2"), ("n1", "n3"), ("n2", "n1")]
    x, y = ([int(cells[f"n{k}"][0].get(axis)) for k in range(4)] for axis in "xy")
    assert y[0] < y[2] < y[3] and x[0] == x[3] < x[2]


def test_schematic_svg_keeps_text_as_text(tmp_path):
    path = export_drawing(draw_divider(values=("12V", "$a$<b>", "3k")), tmp_path / "a.svg")
    texts = [element.text for element in ElementTree.parse(path).findall(".//{*}text")]
    assert {"12V", "$a$<b>", "3k"} <= set(texts)
    assert any("neither a name nor a value" in text for text in texts)


@pytest.mark.parametrize(("suffix", "signature"), [(".png", b"\x89PNG"), (".PDF", b"%PDF")])
@pytest.mark.parametrize("draw_diagram", [draw_gate_circuit, draw_flowchart])
def test_schematic_images(tmp_path, draw_diagram, suffix, signature):
    assert (
        export_drawing(draw_diagram(), tmp_path / f"a{suffix}").read_bytes().startswith(signature)
    )


@pytest.mark.parametrize("name", ["a.v", "a.csv", "a.mmd", "a.txt"])
def test_wrong_format_leaves_the_file_alone(tmp_path, name):
    (tmp_path / name).write_text("kept")
    with pytest.raises(DiagramError):
        export_drawing(draw_divider(), tmp_path / name)
    assert (tmp_path / name).read_text() == "kept"


def test_command_writes_a_directory_and_goes_on_past_a_failure(tmp_path):
    sketches = [draw_gate_circuit().sketch, draw_divider().sketch]
    sketches[0].id, sketches[1].id = "gates", "../divider"
    sketchpgm.write(sketches, ink_path := tmp_path / "ink.jsonl")
    result = run_cli("export", ink_path, "--labelled", "--format", "spice", "-o", tmp_path / "out")
    assert result.exit_code == 1 and "sketch 'gates': found no analog component" in result.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["divider.cir"]
    assert "DC 12" in (tmp_path / "out" / "divider.cir").read_text()
    assert "holds one sketch" in get_cli_error("export", ink_path, "-o", tmp_path / "a.cir")


def test_command_recognises_and_exports(tmp_path):
    (sketch,) = sketchpgm.generate(1, seed=4)
    sketchpgm.write(sketch, tmp_path / "ink.jsonl")
    run_cli_successfully("export", tmp_path / "ink.jsonl", "-o", tmp_path / "a.cir")
    elements = [line[0] for line in (tmp_path / "a.cir").read_text().splitlines()]
    assert elements.count("R") == sum(obj.label == "resistor" for obj in sketch.objects) > 0
