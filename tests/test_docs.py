"""Run the code of the README and of docs/, each page in an empty directory.

A page's `python` blocks share one namespace. In its `sh` blocks the `sketchpgm` commands run, and
other programs do not. A comment on the line before a block changes that:

    <!-- file: my.yaml -->      save the block under this name
    <!-- not run: REASON -->    only check that its Python compiles and its commands parse
"""

import re
import shlex
from glob import glob
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
import typer
from command_line import run_cli_successfully

from sketchpgm import Config, Recognizer
from sketchpgm._utils.yaml_document import parse_yaml_value
from sketchpgm.cli import app
from sketchpgm.config.loading import flatten_settings, override

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- (?:file: (?P<file>\S+)|(?P<skip>not run): .+?) -->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>(?s:.*?))^ *```$",
    re.MULTILINE,
)
COMMANDS = typer.main.get_command(app).commands


@pytest.fixture
def low_training_effort(monkeypatch):
    """Reduce `learning.effort`, since the full recogniser otherwise trains for minutes."""
    from sketchpgm.training import full

    train_model = full.train_full_model

    def train_at_low_effort(config, *arguments, **options):
        return train_model(override(config, {"learning.effort": 0.002}), *arguments, **options)

    monkeypatch.setattr(full, "train_full_model", train_at_low_effort)


def parse_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        for command in line.split("&&"):
            if command.split()[:1] == ["sketchpgm"]:
                words = shlex.split(command, comments=True)[1:]
                yield [name for word in words for name in sorted(glob(word)) or [word]]  # noqa: PTH207


def run_page(page):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        code = re.sub(f"(?m)^{block['indent']}", "", block["code"])
        if block["file"]:
            Path(block["file"]).write_text(code, encoding="utf-8")
        elif block["language"] in ("python", "py"):
            # The padding makes a traceback show the page's own lines.
            padding = "\n" * text.count("\n", 0, block.start("code"))
            program = compile(padding + code, page, "exec")
            if not block["skip"]:
                exec(program, namespace)
        elif block["language"] in ("sh", "bash", "shell"):
            for name, *arguments in parse_commands(code):
                if block["skip"]:
                    COMMANDS[name].make_context(name, arguments)
                else:
                    run_cli_successfully(name, *arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_code_runs(page, tmp_path, monkeypatch, low_training_effort):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    run_page(page)
    plt.close("all")


@pytest.mark.parametrize(
    "text",
    [
        "```python\nimport sketchpgm\nsketchpgm.reed\n```",
        "```sh\nsketchpgm recognize missing.jsonl\n```",
        "<!-- not run: slow -->\n```sh\nsketchpgm train paper a.jsonl -o a --fast\n```",
    ],
)
def test_invalid_example_fails(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(Exception, match=r"reed|missing\.jsonl|--fast"):
        run_page(tmp_path / "page.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", re.sub("`[^`\n]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_config_page_lists_actual_defaults():
    text = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `([a-z_.]+)` \| `?([^ `|]+)`? \|", text.partition("## Keys")[2])
    assert len(rows) > 20
    assert override(Config(), {key: parse_yaml_value(value) for key, value in rows}) == Config()


def test_reference_pages_are_complete():
    options = [
        max(parameter.opts, key=len)
        for command in COMMANDS.values()
        for parameter in command.params
        if parameter.param_type_name == "option"
    ]
    methods = [name for name in vars(Recognizer) if not name.startswith("_")]
    keys = [f"`{key}`" for key in flatten_settings(Config().model_dump())]
    for page, names in {"cli": [*COMMANDS, *options], "api": methods, "config": keys}.items():
        text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
        assert [name for name in names if name not in text] == []
