"""Reading and writing ink files. Each format is registered below.

`reading.read` and `writing.write` select a format by file suffix. A format's module is imported
only when it is used, so importing this package does not load NumPy.
"""

from sketchpgm.io.registry import register_format

__all__ = ["register_format"]

register_format(
    [".jsonl", ".ndjson"],
    reader="sketchpgm.io.formats.json_reader:read_json",
    writer="sketchpgm.io.formats.json_writer:write_json_lines",
)
register_format(
    [".json"],
    reader="sketchpgm.io.formats.json_reader:read_json",
    writer="sketchpgm.io.formats.json_writer:write_json_array",
)
register_format(
    [".csv"],
    reader="sketchpgm.io.formats.csv_reader:read_csv",
    writer="sketchpgm.io.formats.csv_writer:write_csv",
)
register_format(
    [".tsv"],
    reader="sketchpgm.io.formats.csv_reader:read_csv",
    writer="sketchpgm.io.formats.csv_writer:write_tsv",
)
register_format(
    [".inkml", ".xml"],
    xml_root="ink",
    reader="sketchpgm.io.formats.inkml_reader:read_inkml",
    writer="sketchpgm.io.formats.inkml_writer:write_inkml",
)
register_format([".xml"], xml_root="sketch", reader="sketchpgm.io.formats.mit_reader:read_mit_xml")
register_format(
    [".svg", ".svgz"], xml_root="svg", reader="sketchpgm.io.formats.svg_reader:read_svg"
)
register_format(
    [".excalidraw", ".tldr", ".rnote"], reader="sketchpgm.io.formats.json_reader:read_json"
)
register_format([".docx", ".pptx"], reader="sketchpgm.io.formats.office_reader:read_office")
register_format(
    [".xopp", ".xoj"], xml_root="xournal", reader="sketchpgm.io.formats.xournal_reader:read_xournal"
)
