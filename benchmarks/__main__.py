"""Benchmark sketchpgm against its peers, and print the tables of docs/speed.md as Markdown."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    dbn_growth,
    diagrams,
    drawing,
    growth,
    hmm_grid,
    inference,
    pad,
    processes,
    readers,
    recognition,
)
from benchmarks.reporting import MISSED_MARKER, Rows, describe_machine, format_markdown_table
from benchmarks.workload import Workload
from sketchpgm.errors import SketchpgmError

SECTIONS: dict[str, Callable[[Workload], Rows]] = {
    "machine": describe_machine,
    "recognition": recognition.benchmark_sketch_recognition,
    "primitive": recognition.benchmark_primitive_recognition,
    "drawing": drawing.benchmark_stream_latency,
    "viterbi": inference.benchmark_viterbi,
    "posteriors": inference.benchmark_posteriors,
    "em": inference.benchmark_em_iteration,
    "states": hmm_grid.benchmark_state_counts,
    "families": hmm_grid.benchmark_emission_families,
    "classes": inference.benchmark_class_scaling,
    "limit": inference.benchmark_roofline,
    "reading": growth.benchmark_file_reading,
    "readers": readers.benchmark_readers,
    "diagrams": diagrams.benchmark_diagrams,
    "fine-tuning": diagrams.benchmark_fine_tuning,
    "growth": growth.benchmark_input_scaling,
    "networks": dbn_growth.benchmark_dbn_growth,
    "startup": processes.benchmark_startup,
    "compiling": processes.benchmark_compilation,
    "folds": processes.benchmark_parallel_folds,
    "pad": pad.benchmark_round_trip,
}
DEFAULT_SECTIONS = [name for name in SECTIONS if name != "pad"]  # "pad" requires a browser.


def main() -> int:
    """Run the selected sections, and return the exit status: 1 if a target was missed.

    A section raises AssertionError if the implementations that it compares disagree.
    """
    section_names = ", ".join(SECTIONS)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {section_names}")
    parser.add_argument("--data-dir", type=Path, help="also time analog.jsonl.gz in this directory")
    parser.add_argument("--update", type=Path, metavar="PAGE", help="replace this page's tables")
    options = parser.parse_args()
    if unknown_sections := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown_sections[0]!r}; choose from {section_names}")
    if options.update and not options.update.is_file():
        parser.error(f"{options.update}: no such file")

    missed_count = 0
    with TemporaryDirectory() as working_directory:
        try:
            workload = Workload(Path(working_directory), options.data_dir)
        except SketchpgmError as error:
            parser.error(str(error))
        for section in options.sections or DEFAULT_SECTIONS:
            table = format_markdown_table(SECTIONS[section](workload))
            print(f"{_format_marker(section)}{table}", flush=True)
            missed_count += table.count(MISSED_MARKER)
            if options.update:
                _replace_table(options.update, section, table)
    print(f"Targets missed: {missed_count}")
    return 1 if missed_count else 0


def _format_marker(section: str) -> str:
    return f"<!-- benchmark: {section} -->\n\n"


def _replace_table(page_path: Path, section: str, table: str) -> None:
    marker = _format_marker(section)
    pattern = re.escape(marker) + r"(\|.*\n)+"
    text, match_count = re.subn(pattern, lambda _: marker + table, page_path.read_text("utf-8"))
    if not match_count:
        sys.exit(f"{page_path}: no table follows {marker.strip()}")
    page_path.write_text(text, "utf-8")


if __name__ == "__main__":
    sys.exit(main())
