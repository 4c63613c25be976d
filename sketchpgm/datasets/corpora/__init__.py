"""Public corpora of labelled ink, fetched from the git repositories that publish them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sketchpgm.datasets.corpora import conversion
from sketchpgm.datasets.corpora.download import get_cached_checkout
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch

__all__ = ["CORPORA", "Corpus", "fetch_corpus"]


@dataclass(frozen=True)
class Corpus:
    """The location, attribution and converter of a public corpus.

    Attributes
    ----------
    url, commit : str
        The git repository, and the commit that the corpus is pinned to.
    directories : tuple of str
        Directories to check out, relative to the repository's root. The first contains the labels.
    credit, terms : str
        Attribution and licence terms, which are shown on every fetch.
    convert_files : callable
        Takes the local path of each of `directories`, and returns the sketches.
    """

    url: str
    commit: str
    directories: tuple[str, ...]
    credit: str
    terms: str
    convert_files: Callable[..., list[Sketch]]


CORPORA = {
    "analog": Corpus(
        url="https://github.com/logisketchUCSD/Data_1",
        commit="4710c415bb12d6557e077adeda00ef84f20f587f",
        directories=("CircuitsFromMIT/labeled", "CircuitsFromMIT/drs"),
        credit="Drawn at MIT; published with Harvey Mudd College's sketch data",
        terms="none stated",
        convert_files=conversion.convert_analog_corpus,
    ),
    "logic": Corpus(
        url="https://github.com/logisketchUCSD/Data_25",
        commit="703daaa6775623f1eb8232d3496daf5378e30e17",
        directories=("GateStudyData/AllLabeledSketches",),
        credit="Field, Gordon, Peterson, Robinson, Stahovich and Alvarado, "
        "Computers & Graphics 34(5), 2010",
        terms="none stated",
        convert_files=conversion.convert_logic_corpus,
    ),
    "flowcharts": Corpus(
        url="https://github.com/PaulaMihalcea/Flowcharts",
        commit="c2218b3d0550f99c584ab50fbf28c0fdbc938862",
        directories=("FCinkML",),
        credit="Awal, Feng, Mouchère and Viard-Gaudin, 2011; © Université de Nantes",
        terms="CC BY-NC-SA 3.0",
        convert_files=conversion.convert_flowcharts_corpus,
    ),
}


def fetch_corpus(
    name: str, source: str | Path | None = None, log_message: Callable[[str], object] = print
) -> list[Sketch]:
    """Download a corpus with git, unless it is cached, and convert it.

    Parameters
    ----------
    name : str
        A key of `CORPORA`.
    source : str or Path, optional
        URL or path of another git repository with the same layout. If it lacks the pinned commit,
        its HEAD is used.
    log_message : callable
        Receives the corpus's credit and terms, and the origin and cache directory of the files.

    Returns
    -------
    list of Sketch

    Raises
    ------
    InkError
        If `name` is unknown, the download fails, or the repository has no sketch of the corpus.
    """
    if name not in CORPORA:
        raise InkError(f"unknown corpus {name!r}; choose from {', '.join(CORPORA)}")
    corpus = CORPORA[name]
    log_message(f"Credit: {corpus.credit}")
    log_message(f"Terms: {corpus.terms}")
    url = corpus.url if source is None else str(source)
    root = get_cached_checkout(
        url, corpus.commit, corpus.directories, log_message, fall_back_to_head=source is not None
    )
    if sketches := corpus.convert_files(*(root / directory for directory in corpus.directories)):
        return sketches
    raise InkError(f"{url}: no sketches of the {name} corpus in {corpus.directories[0]}")
