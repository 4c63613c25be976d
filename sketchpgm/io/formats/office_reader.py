"""The reader of PowerPoint and Word files. Each slide or page is a sketch, in centimetres."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

from sketchpgm._utils.arrays import ComplexArray
from sketchpgm.errors import InkError
from sketchpgm.ink import Sketch
from sketchpgm.io.archive import ZipArchive
from sketchpgm.io.formats.office_drawing import (
    EMU_PER_CENTIMETRE,
    OfficePart,
    Transform,
    paint_drawing,
)
from sketchpgm.io.formats.word_layout import WordLayout
from sketchpgm.io.page import Page, build_page_sketches, report_malformed_data
from sketchpgm.io.streams import InkFile, read_file_bytes

_PRESENTATION, _DOCUMENT, _STYLES = "ppt/presentation.xml", "word/document.xml", "word/styles.xml"


def read_office(file: InkFile, default_id: str) -> Iterator[tuple[str, Sketch]]:
    """Yield one sketch per slide or page that has ink or shapes."""
    if not (content := read_file_bytes(file)):
        return iter(())
    archive = ZipArchive(content)
    if _PRESENTATION in archive.member_names:
        return _read_presentation(archive, default_id)
    if _DOCUMENT in archive.member_names:
        return _read_document(archive, default_id)
    raise InkError(f"the zip file has neither {_DOCUMENT} nor {_PRESENTATION}")


def _read_presentation(archive: ZipArchive, default_id: str) -> Iterator[tuple[str, Sketch]]:
    presentation = OfficePart(archive, _PRESENTATION)
    slide_ids = presentation.root.findall("sldIdLst/sldId")

    def paint_slides() -> Iterator[Page]:
        for slide in map(presentation.open_target, slide_ids):
            paint_drawing(page := Page(), slide, slide.root, _build_transform(0))
            yield page

    return build_page_sketches(paint_slides(), len(slide_ids), default_id, "slide")


def _read_document(archive: ZipArchive, default_id: str) -> Iterator[tuple[str, Sketch]]:
    document = OfficePart(archive, _DOCUMENT)
    styles = OfficePart(archive, _STYLES).root if _STYLES in archive.member_names else None
    pages: dict[int, Page] = defaultdict(Page)
    baselines: dict[int, set[float]] = defaultdict(set)
    with report_malformed_data(_DOCUMENT):
        for item in WordLayout(document.root, styles).place_drawings():
            transform = _build_transform(item.position)
            paint_drawing(pages[item.page_index], document, item.element, transform, item.size)
            if item.element.find(".//pic") is None:
                baselines[item.page_index].add(item.estimated_y)
    if any(len(values) > 1 for values in baselines.values()):
        warnings.warn(
            f"{default_id}: the drawing is anchored to several paragraphs, whose heights are "
            "estimated; group it in Word to get exact positions",
            stacklevel=2,
        )
    page_count = max(pages, default=-1) + 1
    return build_page_sketches(
        (pages[index] for index in range(page_count)), page_count, default_id
    )


def _build_transform(origin: complex) -> Transform:
    def transform_points(points: ComplexArray) -> ComplexArray:
        return (points + origin) / EMU_PER_CENTIMETRE

    return transform_points
