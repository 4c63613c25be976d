"""Fixtures for the tests of `sketchpgm.dbn`."""

import importlib.util

import pytest

from sketchpgm.dbn import ENGINES, get_engine


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "viterbi" and not importlib.util.find_spec("pomegranate"):
        pytest.skip("needs the pomegranate extra")
    return get_engine(request.param)
