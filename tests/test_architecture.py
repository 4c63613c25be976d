"""Rules about the source tree that the import contract in pyproject.toml does not express."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_modules_have_no_import_cycle():
    graph = grimp.build_graph("sketchpgm", cache_dir=None)
    # The root package is the composition root: it names every public object, lazily.
    imports = {
        module: graph.find_modules_directly_imported_by(module) - {"sketchpgm"}
        for module in graph.modules
    }
    assert len(imports) > 100
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"import cycle: {' <- '.join(error.args[1])}")
